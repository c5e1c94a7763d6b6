"""The overlapped-speech detector: a small network that says whether two people talk at once."""

from pathlib import Path

import numpy as np

from tracker.assets import MODELS
from tracker.features.tagger import Frames
from tracker.neural.ear import uncentred
from tracker.neural.embedder import Embedder, Parts

WINDOW_FRAMES = 75


class OverlapDetector:
    def __init__(self, path: Path = MODELS / "overlap.npz") -> None:
        with np.load(path) as arrays:
            self._network = Embedder(Parts.of(arrays))

    def log_odds(self, frames: Frames, start: int) -> float:
        """For the window that begins at frame `start`."""
        return float(self._network(uncentred(frames, start)[:WINDOW_FRAMES])[0])
