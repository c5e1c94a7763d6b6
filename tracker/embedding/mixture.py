"""A background mixture of diagonal Gaussians, and its MAP adaptation to a voice."""

import numpy as np

from tracker.units import Floats

RELEVANCE = 8


def _below_best(densities: Floats) -> tuple[Floats, Floats]:
    """Each frame's best log density, and all its densities as shares of that."""
    best = densities.max(axis=1, keepdims=True)
    # The limit keeps denormal numbers, which are very slow, out of the products.
    return best[:, 0], np.exp(np.maximum(densities - best, -30))


class Mixture:
    def __init__(self, weights: Floats, means: Floats, variances: Floats) -> None:
        """(components,), (components, dimensions) and the same again."""
        self.weights, self.means, self.variances = weights, means, variances
        self._deviations = np.sqrt(variances)
        self._linear, self._quadratic = (means / variances).T, (-0.5 / variances).T
        self._constant = np.log(weights) - 0.5 * (means**2 / variances + np.log(variances)).sum(1)
        self.size = len(means) + means.size

    def log_likelihoods(self, frames: Floats) -> Floats:
        """Of each frame, less a constant that depends only on the number of dimensions."""
        best, shares = _below_best(self._densities(frames))
        likelihoods: Floats = best + np.log(shares.sum(axis=1))
        return likelihoods

    def accumulate(self, frames: Floats) -> Floats:
        """Each component's share of the frames, then its weighted sum of them. Additive."""
        _, shares = _below_best(self._densities(frames))
        shares /= shares.sum(axis=1, keepdims=True)
        sums: Floats = np.append(shares.sum(axis=0), shares.T @ frames)
        return sums

    def statistics(self, accumulated: Floats) -> tuple[Floats, Floats]:
        """The counts, as a column, and the summed distances from each mean in its deviations."""
        counts = accumulated[: len(self.means), None]
        sums = accumulated[len(self.means) :].reshape(self.means.shape)
        return counts, np.divide(sums - counts * self.means, self._deviations)

    def shifts(self, accumulated: Floats, relevance: float = RELEVANCE) -> Floats:
        """How far MAP adaptation moves each mean, in standard deviations, as one vector."""
        counts, distances = self.statistics(accumulated)
        return np.asarray(distances / (counts + relevance), np.float32).ravel()

    def adapted(self, frames: Floats, relevance: float = RELEVANCE) -> "Mixture":
        shifts = self.shifts(self.accumulate(frames), relevance).reshape(self.means.shape)
        return Mixture(self.weights, self.means + shifts * self._deviations, self.variances)

    def _densities(self, frames: Floats) -> Floats:
        logs: Floats = frames @ self._linear + (frames * frames) @ self._quadratic + self._constant
        return logs
