"""Recording conditions, apart from who is talking: noise, echoes, bandwidth and the channel."""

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
SIZE = 2 * (1 + GROUPS) + 1
FALL_FRAMES = 6  # echoes keep the level from falling far within this time
TOLERANCE = 0.5  # nats by which two spectra may differ and still be from one environment


def spectra(frames: Frames) -> Floats:
    """For high and for low energy, the share of frames and their sum of spectra. Additive.

    The last number is the mean square by which the level falls.
    """
    shares = np.array([frames.high, ~frames.high], np.float32) / len(frames.high)
    groups = frames.logs @ _GROUPING
    falls = np.maximum(groups[:-FALL_FRAMES, :_SHARED] - groups[FALL_FRAMES:, :_SHARED], 0).ravel()
    by_energy = np.concatenate([shares.sum(axis=1, keepdims=True), shares @ groups], axis=1)
    return np.append(by_energy, falls @ falls / max(1, len(falls)))


@dataclass(frozen=True, slots=True)
class Conditions:
    contrast: Floats  # (3,) nats between high and low energy: under 1 kHz, to 3.5 kHz, and above
    narrow: float  # 1 with nothing above 4 kHz, 0 for full band
    reverberance: float  # from about -1 for dry, clean speech to 1 in an echoing room
    environment: Floats  # (groups,) the low-energy spectrum, less its level
    spectrum: Floats  # the same for high energy: the voice and its channel

    @classmethod
    def of(cls, summed: Floats) -> "Conditions":
        rows = summed[:-1].reshape(2, -1)
        means = rows[:, 1:] / (rows[:, :1] + 1e-6)
        loud, quiet = means @ _REGIONS
        above_floor = float(loud[2]) - math.log(FLOOR)
        shapes = means[:, :_SHARED] - means[:, :_SHARED].sum(axis=1, keepdims=True) / _SHARED
        return cls(
            contrast=np.maximum(loud - quiet, 0),
            narrow=min(1.0, max(0.0, 2 - above_floor)),
            reverberance=0.3 - math.log(summed[-1] / (rows[0, 0] + rows[1, 0]) + 0.05),
            environment=shapes[1],
            spectrum=shapes[0],
        )


def environment_match(enrolled: Floats, environment: Floats) -> Floats:
    """From 0 to 1, between each of some `Conditions.environment` and another."""
    gaps = enrolled - environment
    match: Floats = 1 / (1 + ((gaps * gaps).sum(axis=-1) / (_SHARED * TOLERANCE**2)) ** 2)
    return match
