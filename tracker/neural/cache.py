"""Builds the neural engine once, and keeps it under a key of all that it was made from."""

import io
import logging
from pathlib import Path

import numpy as np

from tracker.assets import fingerprint
from tracker.files import write_whole
from tracker.neural import checkpoint
from tracker.neural.engine import NeuralEngine

log = logging.getLogger(__name__)


def load_neural(models: Path, url: str, cache: Path) -> NeuralEngine:
    published = checkpoint.fetch(models, url)
    key = fingerprint("neural/*.py", "samples/*.opus", "features/bands.py", "audio/simulate.py")
    path = cache / f"campplus-{key}.npz"
    if not path.exists():
        from tracker.neural.build import build  # onnx is slow to import, and needed only here

        log.info("Preparing the network for this machine. This happens once.")
        np.savez(
            content := io.BytesIO(), allow_pickle=False, **build(checkpoint.read_weights(published))
        )
        write_whole(path, content.getvalue())
    with np.load(path) as built:
        return NeuralEngine(built, key)
