"""Learns how a network's embeddings move with conditions, from voices that nobody will enrol."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tracker.audio import simulate
from tracker.features.tagger import all_speech
from tracker.neural.ear import Bands
from tracker.neural.embedder import SIZE, Embedder, Parts
from tracker.neural.whitener import Whitener
from tracker.tracking.copies import degraded
from tracker.tracking.ear import unit
from tracker.units import RATE, Floats

CENTRING, WHITENING = 0.5, 0.4  # full strength of either gives more errors
COHORT_VOICES = 50

Built = dict[str, NDArray[Any]]


def with_backend(parts: Parts, bands: Bands, voices: Sequence[Floats]) -> Built:
    """All that a `NetworkEar` reads."""
    embed = Embedder(parts)

    def variants(seed: int, speech: Floats) -> Floats:
        """(2, copies, 192): two excerpts of one voice, as they are and in every condition."""
        rng = np.random.default_rng(seed)
        excerpts = [simulate.excerpt(speech, 2 * RATE, rng) for _ in range(2)]
        takes = [[all_speech(clean), *degraded(clean, rng)] for clean in excerpts]
        return unit(np.array([[embed(bands(copy, 0)) for copy in copies] for copies in takes]))

    with ThreadPoolExecutor(4) as pool:
        heard = np.array(list(pool.map(variants, count(), voices)))
    whitener = Whitener.of(heard.reshape(len(heard), -1, SIZE), CENTRING, WHITENING)
    return {
        **parts.arrays(),
        "centre": whitener.centre,
        "whitening": whitener.matrix,
        "cohort": unit(heard[:COHORT_VOICES].sum(axis=1)).reshape(-1, SIZE),
    }
