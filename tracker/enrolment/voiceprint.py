"""The one recipe for a voiceprint: a clip's statistics, with those of its augmentations."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tracker.embedding.engine import Engine
from tracker.embedding.statistics import Statistics
from tracker.frontend.clip import Piece

AUGMENTED_PIECES = 3


def make_voiceprint(engine: Engine, pieces: Sequence[Piece]) -> Statistics:
    """Voiceprints of one person's clips add up to that person's."""
    plain, rng, rows = engine.clip_statistics(pieces), np.random.default_rng(0), []
    chosen = [pieces[at] for at in rng.permutation(len(pieces))[:AUGMENTED_PIECES]]
    scale = len(pieces) / len(chosen)
    augmented = list(zip(*(engine.augmenter(piece.samples, rng) for piece in chosen), strict=True))
    for part in engine.parts:
        rows.append(plain.sums[part.sums])
        for takes in augmented if part.extractor.augmented else ():
            sums = [part.extractor.accumulate(frames, 0, multithreaded=True) for frames in takes]
            rows.append(scale * np.sum(sums, axis=0))
    return replace(plain, sums=np.concatenate(rows))


def unaugmented(engine: Engine, voiceprint: Statistics) -> Statistics:
    """The statistics of the clip itself, to score it as a test."""
    sums = [part.augmentations(voiceprint.sums)[0] for part in engine.parts]
    return replace(voiceprint, sums=np.concatenate(sums))
