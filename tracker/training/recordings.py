"""Enrols and re-records the training voices in simulated conditions."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from tracker.audio import simulate
from tracker.embedding.engine import Engine
from tracker.embedding.statistics import Statistics, total
from tracker.enrolment.voiceprint import make_voiceprint
from tracker.frontend.clip import find_speech
from tracker.frontend.vad import VoiceActivityDetector
from tracker.scoring.gallery import Entry
from tracker.training.corpus import Corpus, family_of
from tracker.units import RATE, Floats

HOMES = 6  # places in which people enrol, and among which they move. The last two are rooms.
NOISY_HOMES, PLACES = 4, 3 * HOMES  # the other places are new to everyone
CLIPS_PER_SESSION = 4


class Scenario(NamedTuple):
    enrolled: str
    tested: str
    share: float  # how often it is taken to happen
    one_home: bool = False  # everybody shares a room, its noise and a microphone


SCENARIOS = {
    "clean": Scenario("clean", "clean", 1),
    "later": Scenario("clean", "later", 1),
    "own place": Scenario("home", "home", 1),
    "own place, 8 kHz": Scenario("home 8 kHz", "home 8 kHz", 1.5),
    "shared place": Scenario("home", "home", 2, one_home=True),
    "shared place, 8 kHz": Scenario("home 8 kHz", "home 8 kHz", 1, one_home=True),
    "moved": Scenario("home", "away", 2.5),
    "room and noise": Scenario("clean", "room", 4.5),
    "phone": Scenario("clean", "phone", 2),
    "enrolled at 8 kHz": Scenario("home 8 kHz", "later", 0.5),
    "call in a room": Scenario("home 8 kHz", "call in a room", 0.7),
}
_SAME_SESSION = ("clean", "home", "home 8 kHz")

Treatment = Callable[[Floats], Floats]


@dataclass(frozen=True)
class RecordedSpeaker:
    family: str  # voices with the same accent and microphone
    home: int
    two_sessions: bool
    enrolments: dict[str, Entry]
    tests: dict[str, list[Statistics]]


class RecordingSimulator:
    def __init__(
        self, engine: Engine, vad: VoiceActivityDetector, corpus: Corpus, rng: Generator
    ) -> None:
        self._engine, self._vad, self._corpus = engine, vad, corpus
        self._noises = [corpus.hard_noise(rng) for _ in range(PLACES)]
        self._rooms = {home: corpus.room(rng) for home in range(NOISY_HOMES, HOMES)}

    def record(self, seed: int, name: str, clips: list[Floats]) -> RecordedSpeaker:
        """The shortest clip is the enrolment session, and the longest the later one."""
        rng, home = np.random.default_rng(seed), seed % HOMES
        first, last = min(clips, key=len), max(clips, key=len)
        enrolled_s = rng.choice([3, 5, 5, 5, 5, 5, 10, 10])
        split = int(RATE * min(enrolled_s, max(5, len(first) / RATE / 3)))
        rest = first[split:] if len(first) - split > 2 * RATE else last[split:]
        treatments = self._treatments(home, rng)

        enrolments = {}
        for kind in _SAME_SESSION:
            if pieces := find_speech(treatments[kind](first[:split]), self._vad).pieces:
                enrolments[kind] = Entry.of(self._engine, make_voiceprint(self._engine, pieces))

        tests: dict[str, list[Statistics]] = {kind: [] for kind in treatments}
        for kind, treat in treatments.items():
            another_day = kind not in _SAME_SESSION
            source = last if another_day and len(clips) > 1 else rest
            sessions = (1 + min(4, len(source) // RATE // 30)) * (1 + (kind == "room"))
            for _ in range(sessions if source is last else 1 + (kind == "room")):
                changed = source is rest and (another_day or rng.random() < 0.4)
                tests[kind] += self._session(source, changed, treat, rng)
        return RecordedSpeaker(family_of(name), home, len(clips) > 1, enrolments, tests)

    def _treatments(self, home: int, rng: Generator) -> dict[str, Treatment]:
        def at(place: int, speech: Floats, snr_db: float) -> Floats:
            noise = simulate.excerpt(self._noises[place], len(speech), rng)
            return simulate.mixed(speech, noise, snr_db)

        home_snr_db = rng.uniform(12, 40) if home in self._rooms else 2 + rng.gamma(2, 3)

        def at_home(speech: Floats) -> Floats:
            far = simulate.convolved(speech, self._rooms[home]) if home in self._rooms else speech
            return at(home, far, home_snr_db)

        def away(speech: Floats, least_snr_db: float = 1) -> Floats:
            other_home = (home + rng.integers(1, HOMES)) % HOMES
            place = other_home if rng.random() < 0.5 else rng.integers(HOMES, PLACES)
            return at(int(place), speech, least_snr_db + rng.gamma(2, 3.5))

        def across_a_room(speech: Floats) -> Floats:
            """Its resonances and another microphone colour the voice, too."""
            far = simulate.convolved(speech, self._corpus.room(rng))
            return simulate.coloured(far, rng, rng.uniform(0, 6), rng.normal(0, 1))

        return {
            "clean": lambda speech: speech,
            "home": at_home,
            "home 8 kHz": lambda speech: simulate.narrowed(at_home(speech)),
            "later": lambda speech: across_a_room(speech) if rng.random() < 0.4 else speech,
            "away": away,
            "room": lambda speech: away(across_a_room(speech), 3),
            "phone": lambda s: simulate.over_phone(away(s) if rng.random() < 0.25 else s, rng),
            "call in a room": lambda speech: away(across_a_room(simulate.narrowed(speech)), 8),
        }

    def _session(
        self, source: Floats, changed: bool, treat: Treatment, rng: Generator
    ) -> list[Statistics]:
        """A few clips in one condition, and their running sums, as a stream's cluster has them.

        With `changed`, the voice's pitch and colour stand in for another day or mood.
        """
        lengths_s = np.clip(rng.lognormal(0.55, 0.7, CLIPS_PER_SESSION), 0.45, 5)
        ends = np.minimum(np.cumsum(RATE * lengths_s).astype(int), len(source))
        talk = source[rng.integers(len(source) - ends[-1] + 1) :][: ends[-1]]
        if changed:
            talk = simulate.coloured(simulate.at_speed(talk, rng.lognormal(0, 0.025)), rng, 2)
        clips = [clip for clip in np.split(treat(talk), ends[:-1]) if len(clip) > RATE // 3]
        found = [find_speech(clip, self._vad).pieces for clip in clips]
        each = [self._engine.clip_statistics(pieces) for pieces in found if pieces]
        return [*each, *list(accumulate(each))[1::2]]


def without_mislabelled(engine: Engine, speakers: list[RecordedSpeaker]) -> list[RecordedSpeaker]:
    """Leaves out those whose own clean recordings are not half as alike as most people's are."""

    def likeness(speaker: RecordedSpeaker) -> float:
        own = [speaker.tests[kind] for kind in ("clean", "later")]
        if not all(own) or not (entry := speaker.enrolments.get("clean")):
            return math.nan
        return min(float(engine.embedding(total(one).sums) @ entry.embedding) for one in own)

    cosines = np.array([likeness(speaker) for speaker in speakers])
    doubtful = cosines < np.nanmedian(cosines) / 2
    return [speaker for speaker, flag in zip(speakers, doubtful, strict=True) if not flag]
