"""An engine is some ears. Their numbers lie end to end in all that it has heard."""

import hashlib
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import accumulate, pairwise
from operator import add

import numpy as np

from tracker.features import conditions
from tracker.features.clip import Piece
from tracker.features.tagger import Frames
from tracker.tracking.copies import COPIES, degraded
from tracker.tracking.ear import Ear
from tracker.units import FRAME_RATE, Floats

# Raise this with any change that alters a voiceprint's numbers. A test notices such changes.
VOICEPRINT_VERSION = 1
COPIED_PIECES = 3


@dataclass(frozen=True, slots=True)
class Heard:
    """Sums over some speech, so two of them add up to the record of both."""

    seconds: float
    windows: float  # how many it was heard in: short ones say less, second for second
    spectra: Floats
    voice: Floats  # the engine's own numbers

    @classmethod
    def of(cls, frames: Frames, seconds: float, voice: Floats) -> "Heard":
        return cls(seconds, 1, seconds * conditions.spectra(frames), voice)

    def __add__(self, other: "Heard") -> "Heard":
        return Heard(
            self.seconds + other.seconds,
            self.windows + other.windows,
            self.spectra + other.spectra,
            self.voice + other.voice,
        )

    def __mul__(self, weight: float) -> "Heard":
        return Heard(
            weight * self.seconds, weight * self.windows, weight * self.spectra, weight * self.voice
        )

    def packed(self) -> Floats:
        return np.concatenate(
            [[self.seconds, self.windows], self.spectra, self.voice], dtype=np.float32
        )

    @classmethod
    def unpacked(cls, numbers: Floats) -> "Heard":
        return cls(float(numbers[0]), float(numbers[1]), *np.split(numbers[2:], [conditions.SIZE]))


def total(parts: Sequence[Heard]) -> Heard:
    return reduce(add, parts)


@dataclass(frozen=True, slots=True)
class Part:
    """An ear, and where its numbers are."""

    ear: Ear
    share: float  # of the cosine between two of the engine's keys
    voice: slice
    key: slice
    voiceprint: slice

    def copies(self, voiceprints: Floats) -> Floats:
        """(..., copies, size) from the engine's voiceprints."""
        own = voiceprints[..., self.voiceprint]
        return own.reshape(*own.shape[:-1], -1, self.ear.size)


def _end_to_end(sizes: Iterable[int]) -> list[slice]:
    return [slice(*span) for span in pairwise(accumulate(sizes, initial=0))]


class Engine:
    def __init__(self, name: str, shares: Mapping[Ear, float]) -> None:
        self.name = name
        models = hashlib.sha256("".join(ear.model_hash for ear in shares).encode()).hexdigest()
        self.version = f"{name}-{VOICEPRINT_VERSION}-{models[:16]}"  # of its voiceprints
        voices = _end_to_end(ear.size for ear in shares)
        keys = _end_to_end(ear.key_size for ear in shares)
        prints = _end_to_end(ear.size * (1 + ear.hears_copies * len(COPIES)) for ear in shares)
        self.parts = list(map(Part, shares, shares.values(), voices, keys, prints))
        self.packed_size = 2 + conditions.SIZE + prints[-1].stop

    def measure(self, frames: Frames, start: int, hurry: bool) -> Floats:
        return np.concatenate([part.ear.measure(frames, start, hurry) for part in self.parts])

    def key(self, voice: Floats) -> Floats:
        return self._joined([part.ear.key(voice[part.voice]) for part in self.parts])

    def enrolled_key(self, voiceprint: Floats) -> Floats:
        return self._joined([part.ear.enrolled_key(part.copies(voiceprint)) for part in self.parts])

    def hear(self, frames: Frames, start: int = 0, hurry: bool = False) -> Heard:
        seconds = (len(frames.logs) - start) / FRAME_RATE
        return Heard.of(frames, seconds, self.measure(frames, start, hurry))

    def hear_all(self, pieces: Sequence[Piece]) -> Heard:
        return total([self.hear(piece.frames, hurry=True) for piece in pieces])

    def voiceprint(self, pieces: Sequence[Piece], heard: Heard) -> Heard:
        """For an enrolment clip, of which `heard` is `hear_all`."""
        rng, rows = np.random.default_rng(0), []
        chosen = [pieces[at] for at in rng.permutation(len(pieces))[:COPIED_PIECES]]
        scale = len(pieces) / len(chosen)
        by_condition = list(zip(*(degraded(piece.samples, rng) for piece in chosen), strict=True))
        for part in self.parts:
            rows.append(heard.voice[part.voice])
            for copies in by_condition if part.ear.hears_copies else ():
                rows.append(scale * np.sum([part.ear.measure(c, 0, True) for c in copies], axis=0))
        return replace(heard, voice=np.concatenate(rows))

    def _joined(self, keys: list[Floats]) -> Floats:
        weighted = zip(self.parts, keys, strict=True)
        return np.concatenate([math.sqrt(part.share) * key for part, key in weighted])
