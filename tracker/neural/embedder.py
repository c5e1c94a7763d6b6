"""Runs the network on some log bands."""

import numpy as np

from tracker.features.bands import centred_bands, clip_power
from tracker.machine import cores
from tracker.neural.runtime import INPUT, session
from tracker.units import Floats

SIZE = 192
MOST_THREADS = 4


class Embedder:
    def __init__(self, model: bytes, projection: Floats, bias: Floats) -> None:
        self._projection, self._bias = projection, bias
        self._thrifty, self._quick = session(model), session(model, min(cores(), MOST_THREADS))

    def __call__(self, centred: Floats, hurry: bool = False) -> Floats:
        """(192,) from (time, 80) log bands less their mean. `hurry` spends CPU to save time."""
        network = self._quick if hurry else self._thrifty
        frames: Floats = network.run(None, {INPUT: centred[None]})[0][0, :, 0]
        mean = frames.mean(axis=0)
        deviation = np.sqrt(((frames - mean) ** 2).sum(axis=0) / max(1, len(frames) - 1))
        embedding: Floats = np.concatenate([mean, deviation]) @ self._projection + self._bias
        return embedding

    def of_samples(self, samples: Floats) -> Floats:
        return self(centred_bands(clip_power(samples)), hurry=True)
