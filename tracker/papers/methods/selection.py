"""Which frames a model is shown: by energy, by the energy-frequency grid, or by a detector."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tracker.frontend.tagger import log_energy_scale
from tracker.papers.methods.front_end import FrontEnd, Take
from tracker.units import Flags, Floats, Places

LOW_HZ, HIGH_HZ, LOW_ENERGY, HIGH_ENERGY = 300, 600, 0.1, 0.3
NOISE_CELLS, SPEAKER_CELLS, MIXED_CELLS = (1, 2), (3, 4), (5,)

Choice = Callable[[Take], Flags]


def _over_range(values: Floats) -> Floats:
    scaled: Floats = (values - values.min()) / (np.ptp(values) + 1e-12)
    return scaled


# The paper does not say how energy is brought to between 0 and 1.
SCALES: dict[str, Callable[[Floats], Floats]] = {
    "power": _over_range,
    "amplitude": lambda energy: _over_range(np.sqrt(energy)),
    "log": log_energy_scale,
}


def everything(take: Take) -> Flags:
    return np.ones(len(take.energy), bool)


def above(threshold: float, scale: str = "log") -> Choice:
    return lambda take: SCALES[scale](take.energy) > threshold


def above_own_threshold(take: Take) -> Flags:
    """A threshold that follows the noise: the cut that best parts this clip's log energies."""
    ordered = np.sort(np.log(take.energy))
    below, sums = np.arange(1, len(ordered)), np.cumsum(ordered - ordered.mean())[:-1]
    flags: Flags = np.log(take.energy) > ordered[np.argmax(sums**2 / (below * below[::-1]))]
    return flags


def others(choice: Choice) -> Choice:
    return lambda take: ~choice(take)


def cells(take: Take) -> Places:
    """Each frame's cell, 1 to 5. docs/experiments.md draws the grid."""
    energy, hertz = log_energy_scale(take.energy), take.centroid_hz
    loud, low, high = energy > HIGH_ENERGY, hertz < LOW_HZ, hertz >= HIGH_HZ
    return np.select([low & loud, low, ~high & loud, high & (energy > LOW_ENERGY)], range(1, 5), 5)


def in_cells(*numbers: int) -> Choice:
    return lambda take: np.isin(cells(take), numbers)


def signature(take: Take) -> Floats:
    """A unit vector: the root of each cell's share of the frames."""
    shares = np.bincount(cells(take), minlength=6)[1:] / len(take.energy)
    return np.sqrt(shares, dtype=np.float32)


@dataclass(frozen=True)
class View:
    """What one model sees of a clip."""

    front_end: FrontEnd
    choice: Choice

    def __call__(self, take: Take) -> Floats:
        return take.features(self.front_end)[self.choice(take)]
