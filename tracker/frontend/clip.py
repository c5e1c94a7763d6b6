"""Finds the speech in a whole recording, and cuts it into pieces that an engine can take."""

import math
from dataclasses import dataclass

import numpy as np

from tracker.frontend.filterbanks import clip_power
from tracker.frontend.tagger import FAINT_SPEECH, Frames, near_speech
from tracker.frontend.vad import VoiceActivityDetector
from tracker.units import FRAME_RATE, FRAME_SAMPLES, Floats

PIECE_FRAMES = 500
MOST_PIECES = 12  # a minute says all there is to say about a voice
LEAST_SPEECH_FRAMES = 15


@dataclass(frozen=True)
class Piece:
    """Up to 5 s of speech with the long pauses left out."""

    samples: Floats
    frames: Frames


@dataclass(frozen=True)
class Speech:
    seconds: float
    pieces: list[Piece]  # spread evenly over the recording; none without speech

    @property
    def used_seconds(self) -> float:
        """Of speech in the pieces."""
        counts = (np.count_nonzero(piece.frames.speech > FAINT_SPEECH) for piece in self.pieces)
        return int(sum(counts)) / FRAME_RATE


def find_speech(samples: Floats, vad: VoiceActivityDetector, assume_speech: bool = False) -> Speech:
    """With `assume_speech`, a recording in which none is found is taken whole."""
    power = clip_power(samples)
    odds = vad.clip(power)
    spoken = int((odds > FAINT_SPEECH).sum()) if (odds > 0).sum() >= LEAST_SPEECH_FRAMES else 0
    if not spoken and not assume_speech:
        return Speech(0, [])
    kept = np.flatnonzero(near_speech(odds) | (not spoken))
    cuts = np.array_split(kept, math.ceil(len(kept) / PIECE_FRAMES))
    chosen = np.linspace(0, len(cuts) - 1, min(len(cuts), MOST_PIECES)).round().astype(int)
    by_frame = samples[: len(power) * FRAME_SAMPLES].reshape(-1, FRAME_SAMPLES)
    pieces = [
        Piece(by_frame[at].ravel(), Frames.of(power[at], odds[at]))
        for at in (cuts[index] for index in chosen)
    ]
    return Speech(spoken / FRAME_RATE, pieces)
