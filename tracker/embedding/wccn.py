"""Within-class covariance normalisation: shrinks the directions in which one speaker varies."""

from dataclasses import dataclass

import numpy as np

from tracker.embedding.extractor import unit
from tracker.units import Floats


@dataclass(frozen=True)
class Wccn:
    centre: Floats
    matrix: Floats

    @classmethod
    def of(cls, embeddings: Floats, centring: float, whitening: float) -> "Wccn":
        """From (speakers, variants, dimensions) unit vectors. A strength of 0 changes nothing."""
        within = embeddings - embeddings.mean(axis=1, keepdims=True)
        within = within.reshape(-1, embeddings.shape[-1])
        scatter = within.T @ within
        softened = np.eye(len(scatter)) + scatter * (whitening * len(scatter) / np.trace(scatter))
        matrix = np.linalg.cholesky(np.linalg.inv(softened)).astype(np.float32)
        return cls(centring * embeddings.mean(axis=(0, 1)), matrix)

    def __call__(self, embeddings: Floats) -> Floats:
        return unit((embeddings - self.centre) @ self.matrix)
