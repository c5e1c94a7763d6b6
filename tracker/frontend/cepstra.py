"""Mel-frequency cepstra, from the log filterbanks."""

import numpy as np

from tracker.frontend.filterbanks import MEL_BINS
from tracker.units import Floats

CEPSTRA = 32
_ANGLES = np.outer(np.arange(MEL_BINS) + 0.5, np.arange(1, CEPSTRA + 1)) * np.pi / MEL_BINS
_COSINES = (np.sqrt(2 / MEL_BINS) * np.cos(_ANGLES)).astype(np.float32)


def cepstra(logs: Floats) -> Floats:
    """(frames, 32). The zeroth, which is only the level, is left out."""
    values: Floats = logs @ _COSINES
    return values
