"""Whether a clip holds one voice or two."""

from collections.abc import Sequence

import numpy as np

from tracker.features.clip import Piece
from tracker.features.tagger import Frames
from tracker.tracking.engine import Engine

PART_FRAMES = 110
MOST_PARTS = 24


def likeness_of_halves(engine: Engine, pieces: Sequence[Piece]) -> float:
    """Sorts parts of about a second into the two least alike groups, and gives their cosine."""
    parts = [
        Frames(frames.logs[at], frames.speech[at], frames.high[at])
        for frames in (piece.frames for piece in pieces)
        for at in np.array_split(np.arange(len(frames.logs)), len(frames.logs) // PART_FRAMES or 1)
    ]
    if len(parts) < 4:
        return 1
    voices = np.array(
        [engine.measure(part, 0, hurry=True) for part in parts[:: -(-len(parts) // MOST_PARTS)]]
    )
    keys = np.array([engine.key(voice) for voice in voices])
    order = np.argsort(np.linalg.svd(keys - keys.mean(axis=0), full_matrices=False)[0][:, 0])
    return min(
        float(engine.key(voices[order[:cut]].sum(0)) @ engine.key(voices[order[cut:]].sum(0)))
        for cut in range(2, len(order) - 1)
    )
