"""The overlapped-speech detector: a small network that says whether two people talk at once."""

from pathlib import Path

import numpy as np

from tracker.assets import MODELS
from tracker.embedding.network import Network, NetworkParts
from tracker.embedding.neural import level_normalised
from tracker.frontend.tagger import Frames

WINDOW_FRAMES = 75


class OverlapDetector:
    def __init__(self, path: Path = MODELS / "overlap.npz") -> None:
        with np.load(path) as arrays:
            self._network = Network(NetworkParts.of(arrays))

    def log_odds(self, frames: Frames, start: int) -> float:
        """For the window that begins at frame `start`."""
        return float(self._network(level_normalised(frames, start)[:WINDOW_FRAMES])[0])
