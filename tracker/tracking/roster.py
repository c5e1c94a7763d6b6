"""The enrolled speakers at one moment, and the decisions that name them."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from tracker.messages import Candidate, Decision, Evidence
from tracker.tracking.calibration import Calibration
from tracker.tracking.engine import Engine, Heard
from tracker.tracking.gallery import Entry, Gallery
from tracker.units import Floats


@dataclass(frozen=True, slots=True)
class Opinion:
    """Whose voice something is."""

    candidates: list[Candidate]
    score: float | None = None
    likely: bool = False  # enough to keep a name, though not to give one
    accepted: bool = False
    evidence: Evidence | None = None

    @property
    def speaker_id(self) -> str | None:
        return self.candidates[0].speaker_id if self.accepted else None

    def after(self, earlier: "Opinion") -> "Opinion":
        """For one voice: a score that hovers at the bar must not make its name flicker."""
        kept = self.likely and self.candidates[0].speaker_id == earlier.speaker_id
        return replace(self, accepted=True) if kept and not self.accepted else self

    def decision(self, start: float, end: float) -> Decision:
        return Decision(
            start=start,
            end=end,
            speech=True,
            accepted=self.accepted,
            speaker=self.candidates[0].speaker if self.accepted else None,
            speaker_id=self.speaker_id,
            probability=self.candidates[0].probability if self.candidates else None,
            score=self.score,
            candidates=self.candidates,
            evidence=self.evidence,
        )


NO_OPINION = Opinion([])


@dataclass(frozen=True, eq=False)
class Roster:
    engine: Engine
    calibration: Calibration
    false_accepts: float
    names: Mapping[str, str]  # by id
    entries: Mapping[str, Entry]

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

    def judge(self, heard: Heard, key: Floats | None = None) -> Opinion:
        """`key` is the engine's for this voice, if it is at hand."""
        if not self.entries:
            return NO_OPINION
        ids, gallery = self._gallery
        findings = gallery.findings(heard, self.engine.key(heard.voice) if key is None else key)
        verdict = self.calibration.judge(findings, len(ids), self.false_accepts)
        candidates = [
            Candidate(speaker=self.names[ids[at]], speaker_id=ids[at], probability=round(chance, 4))
            for at, chance in zip(verdict.speakers, verdict.probabilities, strict=True)
        ]
        score = round(verdict.score, 3)
        return Opinion(candidates, score, verdict.likely, verdict.accepted, verdict.evidence)
