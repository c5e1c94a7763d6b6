"""Tunes a diarizer's constants by coordinate descent on simulated conversations."""

from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from pyannote.core import Segment, Timeline
from pyannote.metrics.diarization import DiarizationErrorRate
from pyannote.metrics.identification import IdentificationErrorRate
from rich.progress import Progress

from tracker.diarization.config import DiarizerConfig
from tracker.embedding.engine import Engine
from tracker.embedding.statistics import Statistics
from tracker.enrolment.voiceprint import make_voiceprint
from tracker.frontend.clip import find_speech
from tracker.frontend.tagger import Frames
from tracker.frontend.vad import VoiceActivityDetector
from tracker.pipeline import Pipeline
from tracker.scoring.calibration import Calibration
from tracker.scoring.gallery import Entry
from tracker.scoring.roster import Roster
from tracker.settings import FALSE_ACCEPTS
from tracker.training.conversations import Conversation, Span
from tracker.training.diarization_error import COLLAR_S, annotation
from tracker.units import FRAME_RATE, HOP_FRAMES, RATE, WINDOW_FRAMES, Doubles

STEP, COSINE_STEP, ODDS_STEP = 1.25, 0.05, 1  # a factor, but for cosines and log-odds
LEAST_GAIN = 0.15  # percentage points
STRANGER = "?"


class Errors(NamedTuple):
    """The first three are in percent of the speech."""

    der: float  # of turns, with nobody enrolled
    turns: float  # the identification error rate of turns, with members enrolled
    decisions: float  # the same for live decisions
    work: float  # seconds embedded for each second of audio


WEIGHTS = Errors(der=1 / 3, turns=1 / 3, decisions=1 / 3, work=3)


class Evaluation:
    """Runs the pipeline on conversations. A window is embedded once, however often it is used."""

    def __init__(
        self, engine: Engine, vad: VoiceActivityDetector, conversations: Sequence[Conversation]
    ) -> None:
        self._engine, self._vad, self._conversations = engine, vad, conversations
        self._known: dict[tuple[int, int], Statistics] = {}
        self._embedded_s = 0.0
        remembering = copy(engine)
        remembering.statistics = self._statistics  # type: ignore[method-assign]
        self._nobody = Roster(remembering, Calibration.of(engine), FALSE_ACCEPTS)
        self._rosters = [self._roster(conversation) for conversation in conversations]

    def errors(self, config: DiarizerConfig) -> Doubles:
        """(conversations, `Errors`)"""
        both = zip(self._conversations, self._rosters, strict=True)
        return np.array([self._errors(config, *one) for one in both])

    def _roster(self, conversation: Conversation) -> Roster:
        entries = {}
        for name, samples in conversation.enrolments.items():
            pieces = find_speech(samples, self._vad, assume_speech=True).pieces
            entries[name] = Entry.of(self._engine, make_voiceprint(self._engine, pieces))
        return replace(self._nobody, names={name: name for name in entries}, entries=entries)

    def _statistics(
        self, frames: Frames, start: int = 0, multithreaded: bool = False
    ) -> Statistics:
        if (key := (hash(frames.logs.tobytes()), start)) not in self._known:
            self._known[key] = self._engine.statistics(frames, start, multithreaded=True)
        self._embedded_s += self._known[key].seconds
        return self._known[key]

    def _errors(self, config: DiarizerConfig, conversation: Conversation, roster: Roster) -> Errors:
        def follow(enrolled: Roster) -> tuple[list[Span], list[Span], list[Span]]:
            """Turns by label, turns by name, and decisions by name."""
            pipeline = Pipeline(lambda: enrolled, config, self._vad)
            hops = pipeline.push(conversation.samples)
            turns = [*(turn for hop in hops for turn in hop.turns), *pipeline.finish()]
            spans = [(turn.start / FRAME_RATE, turn.end / FRAME_RATE, turn) for turn in turns]
            live = [(hop.window.end, hop.match) for hop in hops if hop.match]
            return (
                [(start, end, turn.stranger or "") for start, end, turn in spans],
                [(start, end, turn.name or STRANGER) for start, end, turn in spans],
                [
                    ((at - HOP_FRAMES) / FRAME_RATE, at / FRAME_RATE, m.speaker_id or STRANGER)
                    for at, m in live
                ],
            )

        self._embedded_s, seconds = 0, len(conversation.samples) / RATE
        (labelled, _, _), (_, named, live) = follow(self._nobody), follow(roster)
        scored = Timeline([Segment(0, seconds)])
        diarization = DiarizationErrorRate(collar=COLLAR_S)
        identification = IdentificationErrorRate(collar=COLLAR_S)
        truth = [
            (a, b, who if who in roster.names else STRANGER) for a, b, who in conversation.turns
        ]
        return Errors(
            der=100 * diarization(annotation(conversation.turns), annotation(labelled), uem=scored),
            turns=100 * identification(annotation(truth), annotation(named), uem=scored),
            decisions=100
            * identification(annotation(truth), annotation(live).support(0.01), uem=scored),
            work=self._embedded_s / seconds / 2,
        )


def _neighbours(config: DiarizerConfig, section: str, name: str) -> Iterator[DiarizerConfig]:
    """With one constant a step higher, and a step lower."""
    value = getattr(constants := getattr(config, section), name)
    for sign in (1, -1):
        if name.endswith(("_odds", "_score")):
            moved = value + sign * ODDS_STEP
        elif name.endswith("_cosine"):
            moved = round(value + sign * COSINE_STEP, 2)
        elif name.endswith("_frames"):
            moved = min(WINDOW_FRAMES, round(value * STEP**sign))
        else:
            moved = round(value * STEP**sign, 2)
        yield config.model_copy(update={section: replace(constants, **{name: moved})})


def tune_diarizer(
    engine: Engine, vad: VoiceActivityDetector, talks: Sequence[Conversation], progress: Progress
) -> tuple[DiarizerConfig, str]:
    """Starts from the manifest's constants. Gives the tuned ones, and a Markdown table."""
    evaluation, config = Evaluation(engine, vad, talks), DiarizerConfig(**engine.manifest.diarizer)
    before = best = evaluation.errors(config)
    constants = [
        (s, name) for s, own in config.model_dump(exclude_none=True).items() for name in own
    ]
    for section, name in progress.track(constants, description="Tuning the diarizer"):
        for candidate in _neighbours(config, section, name):
            gains = (best - (errors := evaluation.errors(candidate))) @ WEIGHTS
            if min(gains[::2].mean(), gains[1::2].mean()) > LEAST_GAIN:
                config, best = candidate, errors
                break
    heads = "| Constants | DER | Turns wrong | Decisions wrong | Seconds embedded a second |"
    rows = (
        f"| {title} | {' | '.join(f'{value:.1f}' for value in own.mean(axis=0))} |"
        for title, own in (("Before", before), ("After", best))
    )
    return config, "\n".join([heads, "| --- " * 5 + "|", *rows])
