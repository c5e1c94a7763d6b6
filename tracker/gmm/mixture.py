"""A background mixture of diagonal Gaussians, and its MAP adaptation to a voice."""

import numpy as np

from tracker.units import Floats

RELEVANCE = 8


class Mixture:
    def __init__(self, weights: Floats, means: Floats, variances: Floats) -> None:
        """(components,), (components, dimensions) and the same again."""
        self._means, self._deviations = means, np.sqrt(variances)
        self._linear, self._quadratic = (means / variances).T, (-0.5 / variances).T
        self._constant = np.log(weights) - 0.5 * (means**2 / variances + np.log(variances)).sum(1)
        self.size = len(means) + means.size

    def accumulate(self, frames: Floats) -> Floats:
        """Each component's share of the frames, then its weighted sum of them. Additive."""
        shares = frames @ self._linear + (frames * frames) @ self._quadratic + self._constant
        # The limit keeps denormal numbers, which are very slow, out of the products.
        shares = np.exp(np.maximum(shares - shares.max(axis=1, keepdims=True), -30))
        shares /= shares.sum(axis=1, keepdims=True)
        sums: Floats = np.append(shares.sum(axis=0), shares.T @ frames)
        return sums

    def shifts(self, accumulated: Floats) -> Floats:
        """How far MAP adaptation moves each mean, in standard deviations, as one vector."""
        counts = accumulated[: len(self._means), None]
        sums = accumulated[len(self._means) :].reshape(self._means.shape)
        moved = (sums - counts * self._means) / (counts + RELEVANCE)
        return np.asarray(moved / self._deviations, np.float32).ravel()
