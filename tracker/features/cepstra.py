"""Mel-frequency cepstra, from the log bands."""

import numpy as np

from tracker.features.bands import BANDS
from tracker.units import Floats

CEPSTRA = 32
_ANGLES = np.outer(np.arange(BANDS) + 0.5, np.arange(1, CEPSTRA + 1)) * np.pi / BANDS
_COSINES = (np.sqrt(2 / BANDS) * np.cos(_ANGLES)).astype(np.float32)


def cepstra(logs: Floats) -> Floats:
    """(frames, 32). The zeroth, which is only the level, is left out."""
    values: Floats = logs @ _COSINES
    return values
