"""A pipeline as callers see it: it checks their samples, and turns its records into messages."""

from itertools import count

from tracker.audio.mixing import as_floats, checked
from tracker.diarization.attribution import SettledTurn
from tracker.errors import TrackerError
from tracker.frontend.window import Window
from tracker.messages import Candidate, Decision, Evidence, FrameTags, Moved, Turn
from tracker.pipeline import Hop, Pipeline
from tracker.scoring.roster import Match
from tracker.units import FRAME_RATE, HOP_FRAMES, Floats

StreamEvent = Decision | Turn | FrameTags | Moved


def decision(
    start_s: float,
    end_s: float,
    match: Match | None,
    stranger: str | None = None,
    level: float | None = None,
) -> Decision:
    """`match` is None without speech."""
    if not (match and match.parts):
        speech = match is not None
        return Decision(start=start_s, end=end_s, speech=speech, stranger=stranger, level=level)
    best, parts = match.candidates[0], match.parts
    return Decision(
        start=start_s,
        end=end_s,
        speech=True,
        accepted=match.accepted,
        speaker=best.name if match.accepted else None,
        speaker_id=match.speaker_id,
        stranger=stranger,
        probability=best.probability,
        score=match.score,
        candidates=[
            Candidate(speaker=one.name, speaker_id=one.speaker_id, probability=one.probability)
            for one in match.candidates
        ],
        evidence=Evidence(
            voice_score=round(parts.voice, 3),
            environment_score=round(parts.environment, 3),
            environment_weight=round(parts.environment_weight, 3),
            same_surroundings=parts.environment_weight > 0.5,
        ),
        level=level,
    )


def _newest_tags(window: Window) -> FrameTags:
    high, speech = window.frames.high[-HOP_FRAMES:], window.frames.speech[-HOP_FRAMES:] > 0
    speech &= bool(window.speech)
    return FrameTags(end=window.end / FRAME_RATE, high=high.tolist(), speech=speech.tolist())


class Stream:
    def __init__(self, pipeline: Pipeline) -> None:
        self.pipeline, self.show_frames, self._turn_ids = pipeline, False, count(1)

    def push(self, samples: Floats) -> list[StreamEvent]:
        """Takes any number of 16 kHz mono samples."""
        if (samples := checked(as_floats(samples))).ndim != 1 and samples.shape[1:] != (1,):
            raise TrackerError(
                "bad_audio",
                f"A stream takes mono samples, shaped (n,), not {samples.shape}. "
                "Pick a channel, or make a stream for each.",
            )
        return [event for hop in self.pipeline.push(samples.ravel()) for event in self.events(hop)]

    def finish(self) -> list[Turn]:
        """The turns that were still held back."""
        return [*map(self._turn, self.pipeline.finish())]

    def speech_of(self, stranger: str) -> Floats:
        """What the voice with this label said last, to enrol them from."""
        return self.pipeline.speech_of(stranger)

    def events(self, hop: Hop) -> list[StreamEvent]:
        """The messages for one of the pipeline's records."""
        end_s, level, talker = hop.window.end / FRAME_RATE, round(hop.level_dbfs, 1), hop.talker
        return [
            decision(talker.start / FRAME_RATE, end_s, talker.match, talker.stranger, level),
            *([_newest_tags(hop.window)] if self.show_frames else []),
            *([Moved(end=end_s)] if hop.environment_changed else []),
            *map(self._turn, hop.turns),
        ]

    def _turn(self, turn: SettledTurn) -> Turn:
        return Turn(
            id=next(self._turn_ids),
            start=turn.start / FRAME_RATE,
            end=turn.end / FRAME_RATE,
            speaker=turn.name,
            speaker_id=turn.speaker_id,
            stranger=turn.stranger,
        )
