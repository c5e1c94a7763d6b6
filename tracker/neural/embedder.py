"""Runs a network on some log bands."""

from collections.abc import Mapping
from contextlib import nullcontext
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tracker import turnstile
from tracker.machine import cores
from tracker.neural.runtime import INPUT, session
from tracker.units import Floats

SIZE = 192
MOST_THREADS = 4
BRIEF = 150e6  # frames times bytes of model: about a millisecond, not worth a change of thread


class Parts(NamedTuple):
    """A network: a graph from bands to frames, then a projection of their mean and deviation."""

    model: bytes
    projection: Floats
    bias: Floats
    variance_floor: float = 0

    @classmethod
    def of(cls, arrays: Mapping[str, Any]) -> "Parts":
        floor = float(arrays["variance_floor"])
        return cls(arrays["model"].tobytes(), arrays["projection"], arrays["bias"], floor)

    def arrays(self) -> dict[str, NDArray[Any]]:
        model = np.frombuffer(self.model, np.uint8)
        return {name: np.asarray(value) for name, value in self._asdict().items()} | {
            "model": model
        }


class Embedder:
    def __init__(self, parts: Parts) -> None:
        model, self._projection, self._bias, self._floor = parts
        self._thrifty, self._quick = session(model), session(model, min(cores(), MOST_THREADS))
        self._brief_frames = BRIEF / len(model)

    def __call__(self, bands: Floats, hurry: bool = False) -> Floats:
        """(192,) from (time, 80). `hurry` spends CPU to save time."""
        network = self._quick if hurry else self._thrifty
        with turnstile.aside() if len(bands) > self._brief_frames else nullcontext():
            frames: Floats = network.run(None, {INPUT: bands[None]})[0][0, :, 0]
        mean = frames.mean(axis=0)
        variance = ((frames - mean) ** 2).sum(axis=0) / max(1, len(frames) - 1) + self._floor
        embedding: Floats = np.append(mean, np.sqrt(variance)) @ self._projection + self._bias
        return embedding
