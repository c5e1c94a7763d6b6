"""The synthetic voices that ship with the package."""

from functools import cache

import numpy as np

from tracker.assets import SAMPLES
from tracker.audio.decode import decode
from tracker.units import Floats

VOICES = ("amber", "indigo", "olive", "slate", "coral")
LINES = 4  # line 0 is the long one, to enrol from


@cache
def line(voice: str, index: int) -> Floats:
    return decode(SAMPLES / f"{voice}-{index}.opus")


def speech(voice: str) -> Floats:
    return np.concatenate([line(voice, index) for index in range(LINES)])


@cache
def everyone() -> Floats:
    return np.concatenate([speech(voice) for voice in VOICES])
