"""The enrolled speakers at one moment, and which of them some speech matches."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

from tracker.embedding.engine import Engine
from tracker.embedding.statistics import Statistics
from tracker.scoring.calibration import Calibration, ScoreParts
from tracker.scoring.gallery import Entry, Gallery
from tracker.units import Floats


class Candidate(NamedTuple):
    speaker_id: str
    name: str
    probability: float


@dataclass(frozen=True, slots=True)
class Match:
    candidates: list[Candidate]  # best first
    score: float | None = None
    likely: bool = False  # enough to keep a name, though not to give one
    accepted: bool = False
    parts: ScoreParts | None = None
    odds: Mapping[str, float] = field(default_factory=dict)  # of each candidate against a stranger

    @property
    def speaker_id(self) -> str | None:
        return self.candidates[0].speaker_id if self.accepted else None

    def after(self, earlier: "Match") -> "Match":
        """Hysteresis within one cluster, so that a score near the threshold does not flicker."""
        kept = self.likely and self.candidates[0].speaker_id == earlier.speaker_id
        return replace(self, accepted=True) if kept and not self.accepted else self


NO_MATCH = Match([])


@dataclass(frozen=True, eq=False)
class Roster:
    engine: Engine
    calibration: Calibration
    false_accepts: float
    names: Mapping[str, str] = field(default_factory=dict)  # by id
    entries: Mapping[str, Entry] = field(default_factory=dict)

    @cached_property
    def _gallery(self) -> tuple[list[str], Gallery]:
        return list(self.entries), Gallery(self.engine, list(self.entries.values()))

    def only(self, ids: Collection[str]) -> "Roster":
        kept = sorted(key for key in ids if key in self.entries)
        return replace(self, entries={key: self.entries[key] for key in kept})

    def without(self, speaker_id: str) -> "Roster":
        return replace(self, entries={k: v for k, v in self.entries.items() if k != speaker_id})

    def built(self) -> "Roster":
        """With its gallery made now, so that no stream has to."""
        if self.entries:
            _ = self._gallery
        return self

    def match(self, test: Statistics, embedding: Floats | None = None) -> Match:
        """`embedding` is the engine's for the test, if it is at hand."""
        if not self.entries:
            return NO_MATCH
        ids, gallery = self._gallery
        embedding = self.engine.embedding(test.sums) if embedding is None else embedding
        scores = self.calibration.scores(
            gallery.features(test, embedding), len(ids), self.false_accepts
        )
        candidates = [
            Candidate(ids[at], self.names[ids[at]], round(probability, 4))
            for at, probability in zip(scores.speakers, scores.probabilities, strict=True)
        ]
        odds = {one.speaker_id: own for one, own in zip(candidates, scores.odds, strict=True)}
        return Match(
            candidates, round(scores.score, 3), scores.likely, scores.accepted, scores.parts, odds
        )
