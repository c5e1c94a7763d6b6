"""An engine combines embedding extractors. Their statistics are concatenated into one vector."""

import hashlib
import math
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from itertools import accumulate, pairwise

import numpy as np

from tracker.embedding.augmentations import AUGMENTATIONS, Augmenter
from tracker.embedding.extractor import Extractor
from tracker.embedding.manifest import Manifest
from tracker.embedding.statistics import HEADER_SIZE, Statistics, total
from tracker.frontend import conditions
from tracker.frontend.clip import Piece
from tracker.frontend.tagger import Frames
from tracker.units import FRAME_RATE, Floats

# Raise this with any change to the code that alters a voiceprint. A test notices such changes.
RECIPE_VERSION = 2


@dataclass(frozen=True, slots=True)
class Part:
    """An extractor, and its slices of the engine's vectors."""

    extractor: Extractor
    name: str
    weight: float  # its share of the cosine between two of the engine's embeddings
    sums: slice
    embedding: slice
    voiceprint: slice

    def augmentations(self, voiceprints: Floats) -> Floats:
        """(..., augmentations, size) from the sums of the engine's voiceprints."""
        own = voiceprints[..., self.voiceprint]
        return own.reshape(*own.shape[:-1], -1, self.extractor.size)

    def cosine(self, first: Floats, second: Floats) -> float:
        """This extractor's alone, between two of the engine's embeddings."""
        return float(first[self.embedding] @ second[self.embedding] / self.weight)


def _slices(sizes: Iterable[int]) -> list[slice]:
    return [slice(*span) for span in pairwise(accumulate(sizes, initial=0))]


class Engine:
    def __init__(
        self, manifest: Manifest, extractors: Sequence[Extractor], augmenter: Augmenter
    ) -> None:
        """`extractors` are the manifest's, loaded."""
        self.manifest, self.name, self.augmenter = manifest, manifest.name, augmenter
        models = hashlib.sha256("".join(one.model_hash for one in extractors).encode()).hexdigest()
        self.version = f"{self.name}-{RECIPE_VERSION}.{manifest.version}-{models[:16]}"
        # A caller with threads of its own may run them during a network's long calls.
        self.during_slow_call: Callable[[], AbstractContextManager[None]] = nullcontext
        names = [spec.name for spec in manifest.extractors]
        weights = [spec.weight for spec in manifest.extractors]
        sums = _slices(one.size for one in extractors)
        embeddings = _slices(one.dimensions for one in extractors)
        prints = _slices(one.size * (1 + one.augmented * len(AUGMENTATIONS)) for one in extractors)
        self.parts = list(map(Part, extractors, names, weights, sums, embeddings, prints))
        self.packed_size = HEADER_SIZE + prints[-1].stop  # of a voiceprint
        self.dimensions = embeddings[-1].stop

    def part(self, name: str) -> Part:
        return {part.name: part for part in self.parts}[name]

    def statistics(self, frames: Frames, start: int = 0, multithreaded: bool = False) -> Statistics:
        """Of one window: the frames from `start` on. Earlier frames are context."""
        count, sums = len(frames.logs) - start, []
        for part in self.parts:
            with self.during_slow_call() if part.extractor.is_slow(count) else nullcontext():
                sums.append(part.extractor.accumulate(frames, start, multithreaded))
        seconds = count / FRAME_RATE
        return Statistics(seconds, 1, seconds * conditions.spectra(frames), np.concatenate(sums))

    def clip_statistics(self, pieces: Sequence[Piece]) -> Statistics:
        return total([self.statistics(piece.frames, multithreaded=True) for piece in pieces])

    def embedding(self, sums: Floats) -> Floats:
        """A unit vector: the extractors' embeddings, weighted and concatenated."""
        return self._joined([part.extractor.embedding(sums[part.sums]) for part in self.parts])

    def enrolled_embedding(self, voiceprint: Floats) -> Floats:
        """The same for the sums of a voiceprint."""
        return self._joined(
            [
                part.extractor.enrolled_embedding(part.augmentations(voiceprint))
                for part in self.parts
            ]
        )

    def _joined(self, embeddings: list[Floats]) -> Floats:
        weighted = zip(self.parts, embeddings, strict=True)
        return np.concatenate([math.sqrt(part.weight) * own for part, own in weighted])
