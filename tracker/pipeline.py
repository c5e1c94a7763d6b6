"""One stream of audio: samples in, and plain records out. It has no socket, clock or database."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import Enum, auto

import numpy as np

from tracker.audio.ring import Ring
from tracker.diarization.config import DiarizerConfig
from tracker.diarization.segments import Segment
from tracker.diarization.strangers import Strangers
from tracker.diarization.turns import Span, Turns
from tracker.frontend.environment import EnvironmentMonitor
from tracker.frontend.filterbanks import MEL_BINS, OVERLAP, filterbank_power
from tracker.frontend.tagger import tag
from tracker.frontend.vad import VoiceActivityDetector
from tracker.frontend.window import Window
from tracker.scoring.roster import NO_MATCH, Match, Roster
from tracker.units import HOP_FRAMES, HOP_SAMPLES, WINDOW_FRAMES, Floats

SILENT_DBFS = -100


class Effort(Enum):
    FULL = auto()
    SPARING = auto()  # speech is embedded less often
    SPEECH_ONLY = auto()  # nobody is named


@dataclass(frozen=True, slots=True)
class SettledTurn:
    start: int  # frames
    end: int
    speaker_id: str | None
    name: str | None
    stranger: str | None


@dataclass(frozen=True, slots=True)
class Hop:
    """All that is known at `window.end`."""

    window: Window
    start: int  # the first frame that `match` is about
    match: Match | None  # none without speech
    stranger: str | None
    level_dbfs: float
    environment_changed: bool
    turns: list[SettledTurn]  # those that this hop has settled


def _level_dbfs(hop: Floats) -> float:
    centred = hop - hop.sum() / len(hop)
    return 10 * math.log10(float(centred @ centred) / len(hop) + 10 ** (SILENT_DBFS / 10))


class Pipeline:
    """All work is done a whole hop at a time, so the way audio is cut never changes a result."""

    def __init__(
        self, roster: Callable[[], Roster], config: DiarizerConfig, vad: VoiceActivityDetector
    ) -> None:
        """`roster` gives the speakers as they are at that moment."""
        self.effort, self.vad = Effort.FULL, vad
        self._current_roster, self._roster, self._diarizer = roster, roster(), config.new()
        self._audio = Ring(OVERLAP + HOP_SAMPLES, np.float32)
        self._power = Ring(WINDOW_FRAMES, np.float32, (MEL_BINS,))
        self._turns, self._environment = Turns(), EnvironmentMonitor()
        self._strangers = Strangers(self._turns, config.clustering.new_stranger_s)
        self._segment = Segment(0, 0, None, None)
        self._last_hop_speech: list[tuple[int, int]] = []
        self._unchecked_until = 0  # a segment that reaches back must not cover unchecked speech

    @property
    def samples(self) -> int:
        """How many have been pushed."""
        return self._audio.end

    def push(self, samples: Floats) -> list[Hop]:
        """Takes any number of 16 kHz mono samples, and gives a record for each whole hop."""
        hops = []
        while len(samples):
            missing = HOP_SAMPLES - self.samples % HOP_SAMPLES
            self._audio.write(samples[:missing])
            if len(samples) >= missing:
                hops.append(self._step(self._slide()))
            samples = samples[missing:]
        return hops

    def finish(self) -> list[SettledTurn]:
        """The turns that were still held back."""
        while self._last_hop_speech:
            self._turns.add_speech(*self._last_hop_speech.pop(0))
        return self._settled(math.inf)

    def speech_of(self, stranger: str) -> Floats:
        """What the voice with this label said last, to enrol them from."""
        return self._strangers.speech(stranger)

    def _slide(self) -> Window:
        self._power.write(filterbank_power(self._audio.since(self.samples - OVERLAP - HOP_SAMPLES)))
        now = self._power.end
        return Window.of(tag(self._power.since(max(0, now - WINDOW_FRAMES)), self.vad), now)

    def _step(self, window: Window) -> Hop:
        newest = window.end - HOP_FRAMES
        # Turns take each hop's speech one hop late, when voice activity has some right context.
        for start, end in window.spoken_since(newest - HOP_FRAMES):
            if start < newest:
                self._turns.add_speech(start, min(end, newest))
        self._last_hop_speech = window.spoken_since(newest)
        self._update_roster()
        start, match, stranger = window.start, None, None
        if window.talking:
            start, match, stranger = self._diarize(window)
        samples = self._audio.since(self.samples - HOP_SAMPLES)
        self._strangers.keep(samples if self._last_hop_speech else None, window.end)
        changed, turns = self._environment.changed(window), self._settled(window.end)
        return Hop(window, start, match, stranger, _level_dbfs(samples), changed, turns)

    def _update_roster(self) -> None:
        if (roster := self._current_roster()) is not self._roster:
            self._roster = roster
            if cluster := self._segment.cluster:
                rescored = replace(cluster, match=roster.match(cluster.statistics))
                self._segment = replace(self._segment, cluster=rescored)

    def _diarize(self, window: Window) -> tuple[int, Match, str | None]:
        """Gives a `Hop`'s start, match and stranger."""
        earlier = self._segment
        if self.effort is Effort.SPEECH_ONLY:
            self._segment = Segment(window.end - HOP_FRAMES, window.end, None, None)
            self._unchecked_until = window.end
        elif segment := self._diarizer.step(window, self._roster, self.effort is Effort.SPARING):
            self._segment = _with_hysteresis(segment, earlier)
        if not (cluster := self._segment.cluster):
            self._turns.attribute(window.end - HOP_FRAMES, None, window.end)
            return window.start, NO_MATCH, None
        start = max(self._segment.start, self._unchecked_until)
        self._turns.attribute(start, cluster.match.speaker_id or cluster.id, window.end)
        if self._segment is not earlier and not cluster.match.accepted:
            self._strangers.update(cluster)
        stranger = None if cluster.match.accepted else self._strangers.label(cluster.id)
        return max(window.start, start), cluster.match, stranger

    def _settled(self, now: float) -> list[SettledTurn]:
        return [self._turn(span) for span in self._turns.settled(now)]

    def _turn(self, span: Span) -> SettledTurn:
        who, end = span.who, min(span.end, self._power.end)
        if isinstance(who, int):
            return SettledTurn(span.start, end, None, None, self._strangers.label_for_turn(who))
        name = self._roster.names.get(who or "")  # none, too, for somebody since removed
        return SettledTurn(span.start, end, who if name else None, name, None)


def _with_hysteresis(segment: Segment, earlier: Segment) -> Segment:
    if (now := segment.cluster) and (before := earlier.cluster) and now.id == before.id:
        return replace(segment, cluster=replace(now, match=now.match.after(before.match)))
    return segment
