"""One stream of audio: samples in, decisions and turns out."""

import math
from collections.abc import Callable
from dataclasses import replace
from enum import Enum, auto

import numpy as np

from tracker.audio.channels import as_floats, checked
from tracker.audio.ring import Ring
from tracker.errors import TrackerError
from tracker.features.bands import BANDS, OVERLAP, band_power
from tracker.features.speech import SpeechDetector
from tracker.features.tagger import tag
from tracker.messages import Decision, FrameTags, Moved, Turn
from tracker.tracking.activity import Window
from tracker.tracking.follower import Follower, Talker
from tracker.tracking.roster import NO_OPINION, Roster
from tracker.tracking.strangers import Strangers
from tracker.tracking.surroundings import Surroundings
from tracker.tracking.turns import Span, Turns
from tracker.units import FRAME_RATE, HOP_FRAMES, HOP_SAMPLES, WINDOW_FRAMES, Floats

StreamEvent = Decision | Turn | FrameTags | Moved
SILENT_DBFS = -100


class Effort(Enum):
    FULL = auto()
    SPARING = auto()  # the voice is checked less often
    SPEECH_ONLY = auto()  # nobody is named


def _level_dbfs(hop: Floats) -> float:
    centred = hop - hop.sum() / len(hop)
    return round(10 * math.log10(float(centred @ centred) / len(hop) + 10 ** (SILENT_DBFS / 10)), 1)


def _newest_tags(window: Window) -> FrameTags:
    high, speech = window.frames.high[-HOP_FRAMES:], window.frames.speech[-HOP_FRAMES:] > 0
    speech &= bool(window.speech)
    return FrameTags(end=window.end / FRAME_RATE, high=high.tolist(), speech=speech.tolist())


class Stream:
    """All work is done a whole hop at a time, so the way audio is cut never changes a result."""

    def __init__(
        self, roster: Callable[[], Roster], follower: Follower, detector: SpeechDetector
    ) -> None:
        """`roster` gives the speakers as they are at that moment."""
        self.effort = Effort.FULL
        self.show_frames = False
        self.detector = detector
        self._current_roster, self._follower = roster, follower
        self._roster = roster()
        self._audio = Ring(OVERLAP + HOP_SAMPLES, np.float32)
        self._power = Ring(WINDOW_FRAMES, np.float32, (BANDS,))
        self._turns = Turns()
        self._strangers = Strangers(self._turns)
        self._surroundings = Surroundings()
        self._talker: Talker | None = None
        self._last_hop_speech: list[tuple[int, int]] = []
        self._unchecked_until = 0  # hindsight must not give anyone speech that was never embedded

    @property
    def samples(self) -> int:
        return self._audio.end

    def push(self, samples: Floats) -> list[StreamEvent]:
        """Takes any number of 16 kHz mono samples."""
        if (samples := checked(as_floats(samples))).ndim != 1:
            if samples.shape[1:] != (1,):
                raise TrackerError(
                    "bad_audio",
                    f"A stream takes mono samples, shaped (n,), not {samples.shape}. "
                    "Pick a channel, or make a stream for each.",
                )
            samples = samples[:, 0]
        events: list[StreamEvent] = []
        while len(samples):
            missing = HOP_SAMPLES - self.samples % HOP_SAMPLES
            self._audio.write(samples[:missing])
            if len(samples) >= missing:
                self.window = self._slide()
                events += self._step(self.window)
            samples = samples[missing:]
        return events

    def finish(self) -> list[Turn]:
        """The turns that were still held back."""
        while self._last_hop_speech:
            self._turns.add_speech(*self._last_hop_speech.pop(0))
        return self._settled(math.inf)

    def speech_of(self, stranger: str) -> Floats:
        """What the voice with this label said last, to enrol them from."""
        return self._strangers.speech(stranger)

    def _slide(self) -> Window:
        self._power.write(band_power(self._audio.since(self.samples - OVERLAP - HOP_SAMPLES)))
        now = self._power.end
        frames = tag(self._power.since(max(0, now - WINDOW_FRAMES)), self.detector)
        return Window.of(frames, now)

    def _step(self, window: Window) -> list[StreamEvent]:
        newest = window.end - HOP_FRAMES
        # Turns take each hop's speech one hop late, when the detector has heard what followed.
        for start, end in window.spoken_since(newest - HOP_FRAMES):
            if start < newest:
                self._turns.add_speech(start, min(end, newest))
        self._last_hop_speech = window.spoken_since(newest)
        decision, hop = self._decide(window), self._audio.since(self.samples - HOP_SAMPLES)
        self._strangers.keep(hop if self._last_hop_speech else None, window.end)
        unnamed = self._talker if decision.speech and not decision.accepted else None
        stranger = self._strangers.label(unnamed.number) if unnamed else None
        decision = decision.model_copy(update={"stranger": stranger, "level": _level_dbfs(hop)})
        tags = [_newest_tags(window)] if self.show_frames else []
        moved = [Moved(end=decision.end)] if self._surroundings.changed(window) else []
        return [decision, *tags, *moved, *self._settled(window.end)]

    def _decide(self, window: Window) -> Decision:
        start, end = window.start / FRAME_RATE, window.end / FRAME_RATE
        if (roster := self._current_roster()) is not self._roster:
            self._roster = roster
            if self._talker:
                self._talker = replace(self._talker, opinion=roster.judge(self._talker.heard))
        if not window.talking:
            return Decision(start=start, end=end, speech=False)
        earlier = self._talker
        if self.effort is Effort.SPEECH_ONLY:
            self._talker, self._unchecked_until = None, window.end
        elif talker := self._follower.step(window, roster, self.effort is Effort.SPARING):
            if earlier and earlier.number == talker.number:
                talker = replace(talker, opinion=talker.opinion.after(earlier.opinion))
            self._talker = talker
        if not (talker := self._talker):
            self._turns.attribute(window.end - HOP_FRAMES, None, window.end)
            return NO_OPINION.decision(start, end)
        since = max(talker.since, self._unchecked_until)
        self._turns.attribute(since, talker.opinion.speaker_id or talker.number, window.end)
        if talker is not earlier and not talker.opinion.accepted:
            self._strangers.recognise(talker, roster)
        return talker.opinion.decision(max(start, since / FRAME_RATE), end)

    def _settled(self, now: float) -> list[Turn]:
        return [self._turn(span) for span in self._turns.settled(now)]

    def _turn(self, span: Span) -> Turn:
        name = self._roster.names.get(str(span.who))  # none, too, for someone since removed
        return Turn(
            start=span.start / FRAME_RATE,
            end=min(span.end, self._power.end) / FRAME_RATE,
            speaker=name,
            speaker_id=name and str(span.who),
            stranger=self._strangers.label_for_turn(span.who)
            if isinstance(span.who, int)
            else None,
        )
