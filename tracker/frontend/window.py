"""The sliding window over a stream's frames, and when somebody has been talking in it."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tracker.audio.ring import Ring
from tracker.frontend.filterbanks import MEL_BINS, clip_power
from tracker.frontend.tagger import Frames, tag
from tracker.frontend.vad import VoiceActivityDetector
from tracker.units import FRAME_RATE, HOP_FRAMES, WINDOW_FRAMES, Flags, Floats

HANGOVER_FRAMES = 70  # a shorter silence is still the same speech
CLEAR_SPEECH = 3.0  # log-odds that a window must reach somewhere: a bark or a note seldom does
# Soon after this many frames with these log-odds, a faint sound is likely to be speech too.
SUSTAINED_SPEECH, SUSTAINED_FRAMES = 3.5, 40
CONVERSATION_FRAMES, FAINT_IN_CONVERSATION = 8 * FRAME_RATE, -0.5
# Speech is certain once a window's log-odds above the first add up to the second.
CERTAIN_FLOOR, CERTAIN_SUM = 2.5, 160


def runs(flags: Flags, offset: int) -> list[tuple[int, int]]:
    """Start and end of each run of set flags."""
    padded = np.zeros(len(flags) + 2, bool)
    padded[1:-1] = flags
    edges = (np.flatnonzero(padded[1:] != padded[:-1]) + offset).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


@dataclass(frozen=True, slots=True)
class Activity:
    """The speech in the last 2 s of a stream. Places are frames from the stream's start."""

    start: int
    end: int
    speech: list[tuple[int, int]]
    certain: bool  # that some of it is speech, and no other sound

    @property
    def talking(self) -> bool:
        return bool(self.speech) and self.end - self.speech[-1][1] < HANGOVER_FRAMES

    def spoken_since(self, frame: int) -> list[tuple[int, int]]:
        return [(max(start, frame), end) for start, end in self.speech if end > frame]


@dataclass(frozen=True, slots=True)
class Window(Activity):
    """With those frames. `power` holds only until the next hop."""

    power: Floats
    frames: Frames

    def until(self, end: int) -> Frames:
        frames, length = self.frames, end - self.start
        return Frames(frames.logs[:length], frames.speech[:length], frames.high[:length])


class SlidingWindow:
    def __init__(self, vad: VoiceActivityDetector) -> None:
        self._vad, self._power = vad, Ring(WINDOW_FRAMES, np.float32, (MEL_BINS,))
        self._conversation_until = 0

    def slide(self, hop: Floats) -> Window:
        """Takes a hop's filterbank power."""
        self._power.write(hop)
        end = self._power.end
        power = self._power.since(start := max(0, end - WINDOW_FRAMES))
        odds = (frames := tag(power, self._vad)).speech
        if np.count_nonzero(odds > SUSTAINED_SPEECH) >= SUSTAINED_FRAMES:
            self._conversation_until = end + CONVERSATION_FRAMES
        if end < self._conversation_until:
            speech = runs(odds > FAINT_IN_CONVERSATION, start)
        else:
            speech = runs(odds > 0, start) if odds.max() > CLEAR_SPEECH else []
        certain = bool(np.maximum(odds - CERTAIN_FLOOR, 0).sum() >= CERTAIN_SUM)
        return Window(start, end, speech, certain, power, frames)


def windows_of(samples: Floats, vad: VoiceActivityDetector) -> Iterator[Window]:
    """For each whole hop of a clip, as a stream would have them."""
    power, sliding = clip_power(samples), SlidingWindow(vad)
    for end in range(HOP_FRAMES, len(power) + 1, HOP_FRAMES):
        yield sliding.slide(power[end - HOP_FRAMES : end])
