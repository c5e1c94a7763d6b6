"""When, in a sliding window, somebody has been talking."""

from dataclasses import dataclass

import numpy as np

from tracker.frontend.tagger import Frames
from tracker.units import Flags

HANGOVER_FRAMES = 70  # a shorter silence is still the same speech
CLEAR_SPEECH = 3.0  # log-odds that the window must reach somewhere: a bark or a note seldom does


def runs(flags: Flags, offset: int) -> list[tuple[int, int]]:
    """Start and end of each run of set flags."""
    padded = np.zeros(len(flags) + 2, bool)
    padded[1:-1] = flags
    edges = (np.flatnonzero(padded[1:] != padded[:-1]) + offset).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


@dataclass(frozen=True, slots=True)
class Window:
    """The last 2 s of a stream. Places are counted in frames from the stream's start."""

    frames: Frames
    start: int
    end: int
    speech: list[tuple[int, int]]

    @classmethod
    def of(cls, frames: Frames, end: int) -> "Window":
        start = end - len(frames.speech)
        clear = frames.speech.max() > CLEAR_SPEECH
        return cls(frames, start, end, runs(frames.speech > 0, start) if clear else [])

    @property
    def talking(self) -> bool:
        return bool(self.speech) and self.end - self.speech[-1][1] < HANGOVER_FRAMES

    def spoken_since(self, frame: int) -> list[tuple[int, int]]:
        return [(max(start, frame), end) for start, end in self.speech if end > frame]

    def until(self, end: int) -> Frames:
        frames, length = self.frames, end - self.start
        return Frames(frames.logs[:length], frames.speech[:length], frames.high[:length])
