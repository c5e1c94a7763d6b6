"""Sufficient statistics of some speech. Adding two gives the statistics of both."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from operator import add

import numpy as np

from tracker.frontend import conditions
from tracker.units import Floats

HEADER_SIZE = 2 + conditions.SIZE  # the numbers that `packed` puts before `sums`


@dataclass(frozen=True, slots=True)
class Statistics:
    seconds: float
    windows: float  # how many it was embedded in: short ones say less, second for second
    spectra: Floats  # from `conditions.spectra`, weighted by duration
    sums: Floats  # every extractor's own statistics, concatenated

    def __add__(self, other: "Statistics") -> "Statistics":
        return Statistics(
            self.seconds + other.seconds,
            self.windows + other.windows,
            self.spectra + other.spectra,
            self.sums + other.sums,
        )

    def __mul__(self, weight: float) -> "Statistics":
        return Statistics(
            weight * self.seconds, weight * self.windows, weight * self.spectra, weight * self.sums
        )

    def packed(self) -> Floats:
        """As one vector, for the store."""
        parts = [self.seconds, self.windows], self.spectra, self.sums
        return np.concatenate(parts, dtype=np.float32)

    @classmethod
    def unpacked(cls, numbers: Floats) -> "Statistics":
        spectra, sums = numbers[2:HEADER_SIZE], numbers[HEADER_SIZE:]
        return cls(float(numbers[0]), float(numbers[1]), spectra, sums)


def total(parts: Sequence[Statistics]) -> Statistics:
    return reduce(add, parts)
