"""Runs the diarizer over simulated conversations again and again, and scores what comes out."""

from collections import Counter
from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from pyannote.core import Segment, Timeline
from pyannote.metrics.diarization import DiarizationErrorRate

from tracker.diarization.attribution import Attribution, SettledTurn
from tracker.diarization.hops import HopEmbedder
from tracker.diarization.online import OnlineDiarizer
from tracker.embedding.engine import Engine
from tracker.embedding.statistics import Statistics
from tracker.enrolment.voiceprint import make_voiceprint
from tracker.frontend.clip import find_speech
from tracker.frontend.tagger import Frames
from tracker.frontend.vad import VoiceActivityDetector
from tracker.frontend.window import Activity, windows_of
from tracker.scoring.calibration import Calibration
from tracker.scoring.gallery import Entry
from tracker.scoring.roster import Roster
from tracker.settings import FALSE_ACCEPTS
from tracker.training.conversations import Conversation
from tracker.training.diarization_error import COLLAR_S, annotation
from tracker.units import FRAME_RATE, FRAME_SAMPLES, HOP_FRAMES, Flags

GRACE_FRAMES = 50  # at the start of a turn, in which no decision is expected to be right yet
STRANGER = "?"


class Errors(NamedTuple):
    """In percent of the speech, but for the last."""

    der: float  # of turns, with nobody enrolled
    decisions: float  # that are wrong, with members enrolled
    wrong_names: float  # the part of those that shows a name
    lone_decisions: float  # that are wrong, with one of the talkers enrolled
    lone_strangers: float  # then, the part of the others' speech that gets that name
    work: float  # seconds that the whole engine embeds for each second of audio

    @classmethod
    def of(cls, counts: Counter[str]) -> "Errors":
        def percent(part: str, whole: str = "scored") -> float:
            return 100 * counts[part] / max(1, counts[whole])

        return cls(
            percent("turn_errors", "turns"), percent("wrong"), percent("misnamed"),
            percent("lone_wrong", "lone_scored"), percent("lone_misnamed", "lone_strangers"),
            counts["embedded"] / counts["frames"],
        )  # fmt: skip


class Replay:
    """One conversation after the front end. A window is embedded once, however often it is used."""

    def __init__(
        self, engine: Engine, vad: VoiceActivityDetector, hop_extractor: str, talk: Conversation
    ) -> None:
        self._turns, self._engine = talk.turns, engine
        self._known: dict[int, Statistics] = {}
        self.embedded_frames = 0
        embedder = HopEmbedder(engine.part(hop_extractor).extractor)
        self.hops = [
            (Activity(one.start, one.end, one.speech, one.certain), embedder(one))
            for one in windows_of(talk.samples, vad)
        ]
        self.talkers = sorted({who for *_, who in talk.turns})
        self.talking: Flags = np.zeros(
            (len(self.talkers), len(talk.samples) // FRAME_SAMPLES), bool
        )
        for start, stop, who in talk.turns:
            frames = slice(round(FRAME_RATE * start), round(FRAME_RATE * stop))
            self.talking[self.talkers.index(who), frames] = True
        self.rosters: dict[str, Roster] = {}

    @property
    def engine(self) -> Engine:
        remembering = copy(self._engine)
        remembering.statistics = self._statistics  # type: ignore[method-assign]
        return remembering

    def enrol(self, entries: dict[str, Entry]) -> None:
        """Makes the rosters that `errors` needs: nobody, everybody, and one of the talkers."""
        nobody = Roster(self._engine, Calibration.of(self._engine), FALSE_ACCEPTS)
        everybody = replace(nobody, names={name: name for name in entries}, entries=entries)
        lone = everybody.only([name for name in self.talkers if name in entries][:1])
        self.rosters = {"nobody": nobody, "": everybody, "lone_": lone}

    def errors(self, diarizer: OnlineDiarizer) -> Counter[str]:
        """Counts for `Errors.of`, which add up over conversations."""
        self.embedded_frames, attributions = 0, {k: Attribution(diarizer) for k in self.rosters}
        shown = {kind: np.full(self.talking.shape[1], "", object) for kind in self.rosters}
        turns: dict[str, list[SettledTurn]] = {kind: [] for kind in self.rosters}
        for activity, hop in self.hops:
            diarizer.step(hop, activity.end)
            for kind, roster in self.rosters.items():
                if match := attributions[kind].talker(activity, roster).match:
                    shown[kind][activity.end - HOP_FRAMES : activity.end] = (
                        match.speaker_id or STRANGER
                    )
                turns[kind] += attributions[kind].settled(roster)
        counts = Counter(embedded=self.embedded_frames, frames=self.talking.shape[1])
        for kind in ("", "lone_"):
            own = self._decision_errors(shown[kind], self.rosters[kind])
            counts.update({kind + name: int(flags.sum()) for name, flags in own.items()})
        last = attributions["nobody"].finish(self.rosters["nobody"])
        counts.update(self._turn_errors([*turns["nobody"], *last]))
        return counts

    def _statistics(
        self, frames: Frames, start: int = 0, multithreaded: bool = False
    ) -> Statistics:
        if (key := hash(frames.logs[::5].tobytes())) not in self._known:
            self._known[key] = self._engine.statistics(frames, start, multithreaded)
        self.embedded_frames += len(frames.logs)
        return self._known[key]

    def _decision_errors(self, shown: np.ndarray, roster: Roster) -> dict[str, Flags]:
        """Frames of one talker's speech, past the start of a turn."""
        scored = self.talking.sum(axis=0) == 1
        for _, start in np.argwhere(np.diff(self.talking, prepend=False) & self.talking):
            scored[start : start + GRACE_FRAMES] = False
        names = [name if name in roster.entries else STRANGER for name in self.talkers]
        truth = np.array(names, object)[self.talking.argmax(axis=0)]
        wrong = scored & (shown != truth)
        return {
            "scored": scored,
            "strangers": scored & (truth == STRANGER),
            "wrong": wrong,
            "misnamed": wrong & (shown != STRANGER) & (shown != ""),
        }

    def _turn_errors(self, turns: Sequence[SettledTurn]) -> dict[str, int]:
        """Frames, for the diarization error rate."""
        spans = [(t.start / FRAME_RATE, t.end / FRAME_RATE, t.stranger or "") for t in turns]
        everything = Timeline([Segment(0, self.talking.shape[1] / FRAME_RATE)])
        seconds = DiarizationErrorRate(collar=COLLAR_S)(
            annotation(self._turns), annotation(spans), uem=everything, detailed=True
        )
        frames = FRAME_RATE * seconds["total"]
        return {
            "turns": round(frames),
            "turn_errors": round(frames * seconds["diarization error rate"]),
        }


def enrol_all(
    engine: Engine, vad: VoiceActivityDetector, talks: Sequence[Conversation]
) -> Iterator[dict[str, Entry]]:
    """Each conversation's enrolments. A clip that several have is embedded once."""
    known: dict[bytes, Entry] = {}
    for talk in talks:
        for clip in talk.enrolments.values():
            if clip.tobytes() not in known:
                pieces = find_speech(clip, vad, assume_speech=True).pieces
                known[clip.tobytes()] = Entry.of(engine, make_voiceprint(engine, pieces))
        yield {name: known[clip.tobytes()] for name, clip in talk.enrolments.items()}
