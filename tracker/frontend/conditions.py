"""Recording conditions, apart from who is talking: the noise, the bandwidth and the channel."""

import math
from dataclasses import dataclass

import numpy as np

from tracker.frontend.filterbanks import CENTRES_HZ, FLOOR, MEL_BINS
from tracker.frontend.tagger import Frames
from tracker.units import Floats

GROUPS = 20
_GROUPING = np.eye(GROUPS, dtype=np.float32).repeat(MEL_BINS // GROUPS, axis=0) * (
    GROUPS / MEL_BINS
)
_HERTZ = CENTRES_HZ @ _GROUPING
_REGIONS = np.array([_HERTZ < 1000, (_HERTZ > 1000) & (_HERTZ < 3500), _HERTZ > 4400], np.float32).T
_REGIONS /= _REGIONS.sum(axis=0)
_SHARED = int((_HERTZ < 3500).sum())  # groups that even a phone line carries
SIZE = 2 * (1 + GROUPS)
TOLERANCE = 0.5  # nats by which two spectra may differ and still be from one environment


def spectra(frames: Frames) -> Floats:
    """For high and for low energy, the share of frames and their sum of spectra. Additive."""
    shares = np.array([frames.high, ~frames.high], np.float32) / len(frames.high)
    sums = shares @ frames.logs @ _GROUPING
    return np.concatenate([shares.sum(axis=1, keepdims=True), sums], axis=1).ravel()


@dataclass(frozen=True, slots=True)
class Conditions:
    contrast: Floats  # (3,) nats between high and low energy: under 1 kHz, to 3.5 kHz, and above
    narrow: float  # 1 with nothing above 4 kHz, 0 for full band
    environment: Floats  # (groups,) the low-energy spectrum, less its level

    @classmethod
    def of(cls, summed: Floats) -> "Conditions":
        rows = summed.reshape(2, -1)
        means = rows[:, 1:] / (rows[:, :1] + 1e-6)
        loud, quiet = means @ _REGIONS
        above_floor = float(loud[2]) - math.log(FLOOR)
        background = means[1, :_SHARED]
        return cls(
            contrast=np.maximum(loud - quiet, 0),
            narrow=min(1.0, max(0.0, 2 - above_floor)),
            environment=background - background.sum() / _SHARED,
        )


def environment_match(enrolled: Floats, environment: Floats) -> Floats:
    """From 0 to 1, between each of some `Conditions.environment` and another."""
    gaps = enrolled - environment
    match: Floats = 1 / (1 + ((gaps * gaps).sum(axis=-1) / (_SHARED * TOLERANCE**2)) ** 2)
    return match
