"""Runs the network on some log bands."""

import numpy as np

from tracker.features.bands import centred_bands, clip_power
from tracker.neural.runtime import INPUT, session
from tracker.units import Floats

SIZE = 192


class Embedder:
    def __init__(self, model: bytes, projection: Floats, bias: Floats) -> None:
        self._session, self._projection, self._bias = session(model), projection, bias

    def __call__(self, centred: Floats) -> Floats:
        """(192,) from (time, 80) log bands less their mean."""
        frames: Floats = self._session.run(None, {INPUT: centred[None]})[0][0, :, 0]
        mean = frames.mean(axis=0)
        deviation = np.sqrt(((frames - mean) ** 2).sum(axis=0) / max(1, len(frames) - 1))
        embedding: Floats = np.concatenate([mean, deviation]) @ self._projection + self._bias
        return embedding

    def of_samples(self, samples: Floats) -> Floats:
        return self(centred_bands(clip_power(samples)))
