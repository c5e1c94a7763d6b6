"""Weighted sums of embeddings. Adding two gives the centroid of both.

A centroid is one vector: the total weight, the total squared weight, and then the sum. Functions
take any stack of them.
"""

import numpy as np

from tracker.units import Floats

TINY = np.float32(1e-6)


def centroid(embedding: Floats, weight: float) -> Floats:
    return np.concatenate([[weight, weight * weight], weight * embedding], dtype=np.float32)


def weight(centroids: Floats) -> Floats:
    return centroids[..., 0]


def _squared_length(centroids: Floats) -> Floats:
    squares: Floats = np.vecdot(centroids[..., 2:], centroids[..., 2:])
    return squares


def mean_cosines(some: Floats, others: Floats) -> Floats:
    """(some, others) mean cosines between their embeddings, as in average linkage."""
    means: Floats = some[:, 2:] @ others[:, 2:].T / (some[:, :1] * others[:, 0] + TINY)
    return means


def cosines(some: Floats, others: Floats) -> Floats:
    """(some, others) cosines between their sums, which rise as more speech is summed."""
    lengths = np.sqrt(_squared_length(some)[:, None] * _squared_length(others)) + TINY
    between: Floats = some[:, 2:] @ others[:, 2:].T / lengths
    return between


def consistency(centroids: Floats) -> Floats:
    """The mean cosine among a centroid's own embeddings, or 0 if it has but one."""
    squares = centroids[..., 1]
    pairs = weight(centroids) ** 2 - squares
    within: Floats = (_squared_length(centroids) - squares) / (pairs + 1e-2)
    return within
