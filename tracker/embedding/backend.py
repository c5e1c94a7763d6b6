"""Fits a network's back end, WCCN and a cohort, to voices that nobody will enrol."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tracker.audio import simulate
from tracker.embedding.augmentations import Augmenter
from tracker.embedding.extractor import unit
from tracker.embedding.network import Network, NetworkParts
from tracker.embedding.neural import Normalisation
from tracker.embedding.wccn import Wccn
from tracker.frontend.tagger import all_speech
from tracker.units import RATE, Floats

CENTRING, WHITENING = 0.5, 0.4  # full strength of either gives more errors
COHORT_VOICES = 50

Built = dict[str, NDArray[Any]]


def with_backend(
    parts: NetworkParts, normalised: Normalisation, voices: Sequence[Floats], augment: Augmenter
) -> Built:
    """All the arrays that a `NeuralExtractor` reads."""
    embed = Network(parts)

    def variants(seed: int, speech: Floats) -> Floats:
        """(2, augmentations, dimensions): two excerpts of one voice, as they are and augmented."""
        rng = np.random.default_rng(seed)
        excerpts = [simulate.excerpt(speech, 2 * RATE, rng) for _ in range(2)]
        takes = [[all_speech(clean), *augment(clean, rng)] for clean in excerpts]
        return unit(np.array([[embed(normalised(frames, 0)) for frames in own] for own in takes]))

    with ThreadPoolExecutor(4) as pool:
        embeddings = np.array(list(pool.map(variants, count(), voices)))
    dimensions = embeddings.shape[-1]
    wccn = Wccn.of(embeddings.reshape(len(voices), -1, dimensions), CENTRING, WHITENING)
    return {
        **parts.arrays(),
        "centre": wccn.centre,
        "whitening": wccn.matrix,
        "cohort": unit(embeddings[:COHORT_VOICES].sum(axis=1)).reshape(-1, dimensions),
    }
