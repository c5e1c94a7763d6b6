"""The interface of an embedding extractor."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from tracker.frontend.tagger import Frames
from tracker.units import Floats, Places

Comparison = Callable[[Floats, Floats, Places], Floats]
"""From a test's sums, its embedding and some speakers to (`similarity_names`, speakers)."""


def unit(vectors: Floats) -> Floats:
    """Scaled to length 1 along the last axis."""
    scaled: Floats = vectors / np.sqrt((vectors * vectors).sum(axis=-1, keepdims=True) + 1e-12)
    return scaled


class Extractor(ABC):
    model_hash: str  # of its weights as published, not as built for this machine
    size: int  # of what `accumulate` gives
    dimensions: int  # of an embedding
    augmented = False  # whether its voiceprints also hold the clip's augmentations
    similarity_names: tuple[str, ...] = ()  # of what its `comparison` adds to the cosine

    @abstractmethod
    def accumulate(self, frames: Frames, start: int, multithreaded: bool) -> Floats:
        """(size,) additive statistics of the frames from `start` on. Earlier ones are context.

        With `multithreaded`, a network uses up to four cores for the same result.
        """

    @abstractmethod
    def embedding(self, sums: Floats) -> Floats:
        """A (dimensions,) unit vector, from one result of `accumulate` or the sum of several."""

    def enrolled_embedding(self, voiceprint: Floats) -> Floats:
        """From (augmentations, size) sums, of which the first is the clip itself."""
        return self.embedding(voiceprint[0])

    def comparison(self, count: int, voiceprints: Callable[[slice], Floats]) -> Comparison | None:
        """For `count` speakers. `voiceprints` gives some as (speakers, augmentations, size)."""
        return None

    def is_slow(self, frames: int) -> bool:
        """Whether accumulating this many frames is one long native call."""
        return False
