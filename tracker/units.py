"""The time grid and the array types that every stage shares."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
Flags = NDArray[np.bool_]
Places = NDArray[np.intp]

RATE = 16_000
FRAME_SAMPLES = 160
FRAME_RATE = RATE // FRAME_SAMPLES
HOP_FRAMES = 25
HOP_SAMPLES = HOP_FRAMES * FRAME_SAMPLES
WINDOW_FRAMES = 200
