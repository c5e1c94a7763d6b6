"""Enrols and re-records the training voices in simulated conditions."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from tracker.audio import simulate
from tracker.embedding.engine import Engine
from tracker.embedding.statistics import Statistics, total
from tracker.enrolment.voiceprint import make_voiceprint
from tracker.frontend.clip import find_speech
from tracker.frontend.filterbanks import clip_power
from tracker.frontend.tagger import tag
from tracker.frontend.vad import VoiceActivityDetector
from tracker.scoring.gallery import Entry
from tracker.training.corpus import family_of
from tracker.units import FRAME_RATE, RATE, WINDOW_FRAMES, Floats

HOMES = 5  # places in which people enrol, and among which they move
PLACES = 3 * HOMES  # the rest are new to everyone
# How someone enrolled, how they are heard later, and how often that is taken to happen.
SCENARIOS = {
    "clean": ("clean", "clean", 0.5),
    "later": ("clean", "later", 1),
    "own noise": ("home", "home", 1),
    "own noise, 8 kHz": ("home 8 kHz", "home 8 kHz", 1.5),
    "shared noise": ("home", "home", 1.5),
    "moved": ("home", "away", 2.5),
    "room and noise": ("clean", "room", 3.5),
    "phone": ("clean", "phone", 2),
    "enrolled at 8 kHz": ("home 8 kHz", "later", 0.5),
}
_SAME_SESSION = ("clean", "home", "home 8 kHz")


@dataclass(frozen=True)
class RecordedSpeaker:
    family: str  # voices with the same accent and microphone
    home: int
    two_sessions: bool
    enrolments: dict[str, Entry]
    tests: dict[str, list[Statistics]]


class RecordingSimulator:
    def __init__(self, engine: Engine, vad: VoiceActivityDetector, places: list[Floats]) -> None:
        self._engine, self._vad, self._places = engine, vad, places

    def record(self, seed: int, name: str, clips: list[Floats]) -> RecordedSpeaker:
        """The shortest clip is the enrolment session, and the longest the later one."""
        rng, home = np.random.default_rng(seed), seed % HOMES
        first, last = min(clips, key=len), max(clips, key=len)
        enrolled_s = rng.choice([3, 5, 5, 5, 5, 10, 20])
        split = int(RATE * min(enrolled_s, max(5, len(first) / RATE / 3)))
        rest = first[split:] if len(first) - split > 2 * RATE else last[split:]
        treatments = self._treatments(home, rng)

        enrolments = {}
        for kind in _SAME_SESSION:
            if pieces := find_speech(treatments[kind](first[:split]), self._vad).pieces:
                enrolments[kind] = Entry.of(self._engine, make_voiceprint(self._engine, pieces))

        tests = {}
        for kind, treat in treatments.items():
            source, session = (rest, True) if kind in _SAME_SESSION else (last, len(clips) > 1)
            source = source if len(clips) > 1 else rest
            takes = [
                self._take(source, session, rng)
                for _ in range(4 + min(8, len(source) // RATE // 15))
            ]
            tests[kind] = [test for take in takes if (test := self._statistics(treat(take), rng))]
        return RecordedSpeaker(family_of(name), home, len(clips) > 1, enrolments, tests)

    def _treatments(self, home: int, rng: Generator) -> dict[str, Callable[[Floats], Floats]]:
        def at(place: int, speech: Floats, snr_db: float) -> Floats:
            noise = simulate.excerpt(self._places[place], len(speech), rng)
            return simulate.mixed(speech, noise, snr_db)

        def away(speech: Floats) -> Floats:
            other_home = (home + rng.integers(1, HOMES)) % HOMES
            place = other_home if rng.random() < 0.5 else rng.integers(HOMES, PLACES)
            return at(int(place), speech, 1 + rng.gamma(2, 3.5))

        def across_a_room(speech: Floats) -> Floats:
            """Its resonances and another microphone colour the voice, too."""
            far = simulate.in_room(speech, rng, direct_db=rng.uniform(-5, 8))
            return simulate.coloured(far, rng, rng.uniform(1, 7), rng.normal(0, 1))

        home_snr_db = 2 + rng.gamma(2, 2.5)
        return {
            "clean": lambda speech: speech,
            "home": lambda speech: at(home, speech, home_snr_db),
            "home 8 kHz": lambda speech: simulate.narrowed(at(home, speech, home_snr_db)),
            "later": lambda speech: across_a_room(speech) if rng.random() < 0.4 else speech,
            "away": away,
            "room": lambda speech: away(across_a_room(speech)),
            "phone": lambda s: simulate.over_phone(away(s) if rng.random() < 0.25 else s, rng),
        }

    @staticmethod
    def _take(source: Floats, real_session: bool, rng: Generator) -> Floats:
        """Without a real other session, the voice's pitch and the microphone are changed."""
        length = min(len(source), int(RATE * np.clip(rng.lognormal(0.6, 0.8), 0.4, 20)))
        take = source[rng.integers(len(source) - length + 1) :][:length]
        if real_session:
            return take
        return simulate.coloured(simulate.at_speed(take, rng.lognormal(0, 0.025)), rng, 2)

    def _statistics(self, samples: Floats, rng: Generator) -> Statistics | None:
        """As a clip, or in the short windows of a stream."""
        pieces = find_speech(samples, self._vad).pieces
        if (
            not pieces
            or len(samples) < RATE
            or rng.random() < (0.75 if len(samples) < 3 * RATE else 0.4)
        ):
            return self._engine.clip_statistics(pieces) if pieces else None
        power = clip_power(np.concatenate([piece.samples for piece in pieces]))
        stride, length = (50, 75) if len(power) < 300 or rng.random() < 0.4 else (150, 150)
        ends = range(stride, len(power) + 1, stride)
        windows = [tag(power[max(0, end - WINDOW_FRAMES) : end], self._vad) for end in ends]
        parts = [
            self._engine.statistics(frames, max(0, len(frames.logs) - length)) for frames in windows
        ]
        return (
            total([part * (stride / FRAME_RATE / part.seconds) for part in parts])
            if parts
            else None
        )
