"""One stream of audio: samples in, decisions and turns out."""

import math
from collections.abc import Callable
from dataclasses import replace
from enum import Enum, auto

import numpy as np

from tracker.audio.ring import Ring
from tracker.features.bands import BANDS, OVERLAP, band_power
from tracker.features.speech import SpeechDetector
from tracker.features.tagger import tag
from tracker.messages import Decision, Turn
from tracker.tracking.activity import Window
from tracker.tracking.follower import Follower, Talker
from tracker.tracking.roster import NO_OPINION, Roster
from tracker.tracking.turns import Turns
from tracker.units import FRAME_RATE, HOP_FRAMES, HOP_SAMPLES, WINDOW_FRAMES, Floats


class Effort(Enum):
    FULL = auto()
    SPARING = auto()  # the voice is checked less often
    SPEECH_ONLY = auto()  # nobody is named


class Stream:
    """All work is done a whole hop at a time, so the way audio is cut never changes a result."""

    def __init__(
        self, roster: Callable[[], Roster], follower: Follower, detector: SpeechDetector
    ) -> None:
        """`roster` gives the speakers as they are at that moment."""
        self.effort = Effort.FULL
        self._current_roster, self._follower, self._detector = roster, follower, detector
        self._roster = roster()
        self._audio = Ring(OVERLAP + HOP_SAMPLES, np.float32)
        self._power = Ring(WINDOW_FRAMES, np.float32, (BANDS,))
        self._turns = Turns()
        self._talker: Talker | None = None
        self._last_hop_speech: list[tuple[int, int]] = []

    @property
    def samples(self) -> int:
        return self._audio.end

    def push(self, samples: Floats) -> list[Decision | Turn]:
        """Takes any number of 16 kHz mono samples."""
        events: list[Decision | Turn] = []
        while len(samples):
            missing = HOP_SAMPLES - self.samples % HOP_SAMPLES
            self._audio.write(samples[:missing])
            if len(samples) >= missing:
                events += self._step(self._slide())
            samples = samples[missing:]
        return events

    def finish(self) -> list[Turn]:
        """The turns that were still held back."""
        while self._last_hop_speech:
            self._turns.add_speech(*self._last_hop_speech.pop(0))
        return self._settled(math.inf)

    def _slide(self) -> Window:
        self._power.write(band_power(self._audio.since(self.samples - OVERLAP - HOP_SAMPLES)))
        now = self._power.end
        frames = tag(self._power.since(max(0, now - WINDOW_FRAMES)), self._detector)
        return Window.of(frames, now)

    def _step(self, window: Window) -> list[Decision | Turn]:
        newest = window.end - HOP_FRAMES
        # Turns take each hop's speech one hop late, when the detector has heard what followed.
        for start, end in window.spoken_since(newest - HOP_FRAMES):
            if start < newest:
                self._turns.add_speech(start, min(end, newest))
        self._last_hop_speech = window.spoken_since(newest)
        return [self._decide(window), *self._settled(window.end)]

    def _decide(self, window: Window) -> Decision:
        start, end = window.start / FRAME_RATE, window.end / FRAME_RATE
        if (roster := self._current_roster()) is not self._roster:
            self._roster = roster
            if self._talker:
                self._talker = replace(self._talker, opinion=roster.judge(self._talker.heard))
        if not window.talking:
            return Decision(start=start, end=end, speech=False)
        if self.effort is Effort.SPEECH_ONLY:
            self._talker = None
        elif talker := self._follower.step(window, roster, self.effort is Effort.SPARING):
            if self._talker and self._talker.number == talker.number:
                talker = replace(talker, opinion=talker.opinion.after(self._talker.opinion))
            self._talker = talker
        if not (talker := self._talker):
            self._turns.attribute(window.end - HOP_FRAMES, 0, window.end)
            return NO_OPINION.decision(start, end)
        self._turns.attribute(talker.since, talker.opinion.speaker_id or talker.number, window.end)
        return talker.opinion.decision(max(start, talker.since / FRAME_RATE), end)

    def _settled(self, now: float) -> list[Turn]:
        turns = []
        for span in self._turns.settled(now):
            name = self._roster.names.get(str(span.who))  # none, too, for someone since removed
            start, end = span.start / FRAME_RATE, span.end / FRAME_RATE
            turns.append(
                Turn(start=start, end=end, speaker=name, speaker_id=name and str(span.who))
            )
        return turns
