"""What the tracking code asks of an engine, and the record of something heard."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import add

import numpy as np

from tracker.features import conditions
from tracker.features.clip import Piece
from tracker.features.tagger import Frames
from tracker.units import FRAME_RATE, Floats, Places

Comparison = Callable[[Floats, Floats, Places], Floats]
"""From a voice, its key and some speakers to more likenesses: (speakers, `similarity_names`)."""


def unit(vectors: Floats) -> Floats:
    """Scaled to length 1 along the last axis."""
    scaled: Floats = vectors / np.sqrt((vectors * vectors).sum(axis=-1, keepdims=True) + 1e-12)
    return scaled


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


class Engine(ABC):
    name: str
    version: str  # of all that the engine adds to a voiceprint
    similarity_names: tuple[str, ...]
    crosses_bandwidths: bool  # whether a voice on the phone can be matched to a full-band one

    @abstractmethod
    def measure(self, frames: Frames, start: int, hurry: bool) -> Floats:
        """Additive numbers for the voice from frame `start` on. Earlier frames are context.

        With `hurry`, somebody is waiting, and more cores may be used for the same result.
        """

    @abstractmethod
    def key(self, voice: Floats) -> Floats:
        """A unit vector for what `measure` gave. The same voice gives a similar one."""

    @abstractmethod
    def template(self, voiceprint: Heard) -> tuple[Floats, Floats]:
        """An enrolled speaker's key, and whatever else `comparison` needs."""

    @abstractmethod
    def comparison(self, templates: Sequence[Floats]) -> Comparison:
        """For one set of speakers."""

    def hear(self, frames: Frames, start: int = 0, hurry: bool = False) -> Heard:
        seconds = (len(frames.logs) - start) / FRAME_RATE
        return Heard.of(frames, seconds, self.measure(frames, start, hurry))

    def hear_all(self, pieces: Sequence[Piece]) -> Heard:
        return total([self.hear(piece.frames, hurry=True) for piece in pieces])

    def voiceprint(self, pieces: Sequence[Piece], heard: Heard) -> Heard:
        """For an enrolment clip, of which `heard` is `hear_all`."""
        return heard
