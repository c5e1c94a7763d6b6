"""One stream of audio: samples in, and plain records out. It has no socket, clock or database."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from tracker.audio.ring import Ring
from tracker.diarization.attribution import Attribution, SettledTurn, Talker
from tracker.diarization.config import DiarizerConfig
from tracker.diarization.hops import HopEmbedder
from tracker.diarization.online import OnlineDiarizer
from tracker.frontend.environment import EnvironmentMonitor
from tracker.frontend.filterbanks import OVERLAP, filterbank_power
from tracker.frontend.vad import VoiceActivityDetector
from tracker.frontend.window import SlidingWindow, Window
from tracker.scoring.roster import Roster
from tracker.units import HOP_FRAMES, HOP_SAMPLES, Floats

SILENT_DBFS = -100


class Effort(Enum):
    FULL = auto()
    SPARING = auto()  # speech is embedded less often
    SPEECH_ONLY = auto()  # nobody is named


@dataclass(frozen=True, slots=True)
class Hop:
    """All that is known at `window.end`."""

    window: Window
    talker: Talker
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
        self.effort, self.vad, self._roster, engine = Effort.FULL, vad, roster, roster().engine
        self._audio, self._window = Ring(OVERLAP + HOP_SAMPLES, np.float32), SlidingWindow(vad)
        self._embedder = HopEmbedder(engine.part(config.hop_extractor).extractor)
        self._diarizer = OnlineDiarizer(engine, config)
        self._attribution, self._environment = Attribution(self._diarizer), EnvironmentMonitor()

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
                hops.append(self._step())
            samples = samples[missing:]
        return hops

    def finish(self) -> list[SettledTurn]:
        """The turns that were still held back."""
        self._diarizer.step(None, math.inf)
        return self._attribution.finish(self._roster())

    def speech_of(self, stranger: str) -> Floats:
        """What the voice with this label said last, to enrol them from."""
        return self._attribution.strangers.speech(stranger)

    def _step(self) -> Hop:
        audio, roster = self._audio.since(self.samples - OVERLAP - HOP_SAMPLES), self._roster()
        window = self._window.slide(filterbank_power(audio))
        if checked := self.effort is not Effort.SPEECH_ONLY:
            self._diarizer.step(self._embedder(window), window.end, self.effort is Effort.SPARING)
        talker, samples = self._attribution.talker(window, roster, checked), audio[OVERLAP:]
        spoke = window.spoken_since(window.end - HOP_FRAMES)
        self._attribution.strangers.keep(samples if spoke else None, window.end)
        changed, turns = self._environment.changed(window), self._attribution.settled(roster)
        return Hop(window, talker, _level_dbfs(samples), changed, turns)
