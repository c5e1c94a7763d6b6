"""Simulated enrolment clips: of one voice and of two, and pairs from one person and from two."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from numpy.random import Generator

from tracker.audio import simulate
from tracker.embedding.engine import Engine
from tracker.enrolment.assessment import LEAST_SPEECH_S
from tracker.enrolment.checks import pair_features
from tracker.enrolment.overlap import OverlapDetector
from tracker.enrolment.purity import purity_features
from tracker.enrolment.voiceprint import make_voiceprint
from tracker.frontend.clip import find_speech
from tracker.frontend.vad import VoiceActivityDetector
from tracker.scoring.gallery import Entry
from tracker.training.corpus import Corpus, family_of, without_pauses
from tracker.units import RATE, Floats

ONE, AT_ONCE, IMPOSTOR = "one voice", "at once", "impostor"
KINDS = (*[ONE] * 6, "in turn", "alternating", "overlapping", AT_ONCE)
NOISES = 40


@dataclass(frozen=True)
class Trial:
    speaker: str
    kind: str
    noisy: bool
    features: dict[str, float]


def two_voices(first: Floats, second: Floats, kind: str, rng: Generator) -> Floats:
    if kind == "in turn":
        return np.concatenate([first, second])
    if kind == "alternating":
        count = round(len(first) / RATE / rng.uniform(1, 1.6))
        turns = zip(np.array_split(first, count), np.array_split(second, count), strict=True)
        return np.concatenate([turn for both in turns for turn in both])
    if kind == AT_ONCE:
        shortest = min(len(first), len(second))
        return first[:shortest] + second[:shortest]
    shared = int(RATE * rng.uniform(0.5, 1.5))
    return np.pad(first, (0, len(second) - shared)) + np.pad(second, (len(first) - shared, 0))


class Simulation:
    """An impostor is from the more alike half of a speaker's family, and so mostly of their sex."""

    def __init__(
        self, engine: Engine, vad: VoiceActivityDetector, overlap: OverlapDetector, corpus: Corpus
    ) -> None:
        self._overlap = overlap
        self._engine, self._vad, rng = engine, vad, np.random.default_rng(0)
        self._sessions = {
            name: [without_pauses(clip) for clip in clips]
            for name, clips in corpus.speakers.items()
        }
        self._noises = [corpus.hard_noise(rng) for _ in range(NOISES)]
        self.speakers = list(self._sessions)
        excerpts = (self._excerpt(name, 5, rng) for name in self.speakers)
        pieces = (find_speech(one, vad, assume_speech=True).pieces for one in excerpts)
        embeddings = np.array(
            [engine.embedding(engine.clip_statistics(own).sums) for own in pieces]
        )
        self.impostors: dict[str, list[str]] = {}
        for name, cosines in zip(self.speakers, embeddings @ embeddings.T, strict=True):
            ranked = [self.speakers[at] for at in np.argsort(-cosines) if self.speakers[at] != name]
            family = [other for other in ranked if family_of(other) == family_of(name)] or ranked
            self.impostors[name] = family[: (len(family) + 1) // 2]

    def clip(self, seed: int) -> Trial | None:
        """None if it has too little speech to be enrolled from."""
        rng, kind = np.random.default_rng(seed), KINDS[seed % len(KINDS)]
        name = self.speakers[rng.integers(len(self.speakers))]
        if kind == ONE:
            samples = self._excerpt(name, rng.choice([2.5, 3, 3, 4, 5, 5, 5, 6, 8, 15]), rng)
            if rng.random() < 0.3:  # people talk less evenly than they read, and they move
                start, rest = np.split(samples, [int(len(samples) * rng.uniform(0.3, 0.7))])
                rest = simulate.at_speed(rest, rng.lognormal(0, 0.03))
                samples = np.concatenate([start, simulate.coloured(rest, rng, 2)])
        else:
            first = self._excerpt(name, rng.choice([3, 3, 3, 5, 8]), rng)
            second = self._excerpt(rng.choice(self.impostors[name]), rng.choice([3, 3, 3, 5]), rng)
            samples = two_voices(first, second * float(10 ** rng.normal(0, 0.1)), kind, rng)
        noisy = rng.random() < (0.6 if kind == ONE else 0.3)
        samples = self._recorded(samples, noisy, rng.random() < 0.3, rng)
        if (speech := find_speech(samples, self._vad)).seconds < LEAST_SPEECH_S:
            return None
        return Trial(name, kind, noisy, purity_features(self._engine, self._overlap, speech.pieces))

    def voiceprints(self, seed: int, name: str) -> dict[str, Entry]:
        """Of a clip as it was recorded, and of later ones from elsewhere."""
        rng, entries = np.random.default_rng(seed), {}
        for place in ("as recorded", "another room", "noise", "a room and noise"):
            later = place != "as recorded"
            samples = self._excerpt(name, rng.choice([3, 5, 5, 5, 10]), rng, later)
            if later and len(self._sessions[name]) == 1:
                samples = simulate.at_speed(samples, rng.lognormal(0, 0.025))
            samples = self._recorded(samples, "noise" in place, "room" in place, rng)
            if (speech := find_speech(samples, self._vad)).seconds >= LEAST_SPEECH_S:
                entries[place] = Entry.of(
                    self._engine, make_voiceprint(self._engine, speech.pieces)
                )
        return entries

    def pairs(self, voiceprints: dict[str, dict[str, Entry]]) -> list[Trial]:
        """Their `kind` is the second clip's place, or `IMPOSTOR`."""
        trials = []
        for name, own in voiceprints.items():
            pairs = [(a, b, own[a], own[b], b) for a, b in combinations(own, 2)]
            for other in filter(voiceprints.__contains__, self.impostors[name]):
                theirs = voiceprints[other].items()
                pairs += [(a, b, own[a], entry, IMPOSTOR) for a in own for b, entry in theirs]
            for a, b, first, second, kind in pairs:
                features = pair_features(self._engine, first, second)
                trials.append(Trial(name, kind, "noise" in a + b, features))
        return trials

    def _excerpt(self, name: str, seconds: float, rng: Generator, later: bool = False) -> Floats:
        """A `later` one is from the speaker's last session, or the end of their only one."""
        sessions = self._sessions[name]
        talk = sessions[-1 if later else 0]
        if later and len(sessions) == 1:
            talk = talk[len(talk) // 2 :]
        length = min(len(talk), int(seconds * RATE))
        room = len(talk) - length if later or len(sessions) > 1 else max(0, len(talk) // 2 - length)
        excerpt = talk[rng.integers(room + 1) :][:length]
        return excerpt / np.float32(excerpt.std())

    def _recorded(self, samples: Floats, noisy: bool, in_room: bool, rng: Generator) -> Floats:
        if in_room:
            far = simulate.in_room(samples, rng, direct_db=rng.uniform(-5, 8))
            samples = simulate.coloured(far, rng, rng.uniform(1, 6))
        if noisy:
            noise = simulate.excerpt(self._noises[rng.integers(NOISES)], len(samples), rng)
            samples = simulate.mixed(samples, noise, 5)
        return simulate.narrowed(samples) if rng.random() < (0.35 if noisy else 0.1) else samples
