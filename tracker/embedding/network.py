"""Runs a speaker network on log filterbanks."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tracker.machine import cores
from tracker.runtime import session
from tracker.units import Floats

MOST_THREADS = 4
SLOW = 150e6  # frames times bytes of model: about a millisecond
FEWEST_FRAMES = 32  # a published network's pooling may give NaN for fewer


class NetworkParts(NamedTuple):
    """An ONNX graph, which gives either the embedding or frame-level features.

    For the latter, the embedding is a `projection` of their mean and standard deviation.
    """

    model: bytes
    projection: Floats | None = None
    bias: Floats | float = 0
    variance_floor: float = 0

    @classmethod
    def of(cls, arrays: Mapping[str, Any]) -> "NetworkParts":
        model, floor = arrays["model"].tobytes(), float(arrays["variance_floor"])
        return cls(model, arrays.get("projection"), arrays["bias"], floor)

    def arrays(self) -> dict[str, NDArray[Any]]:
        """For `np.savez`. `of` reads them."""
        values = self._asdict() | {"model": np.frombuffer(self.model, np.uint8)}
        return {name: np.asarray(value) for name, value in values.items() if value is not None}


class Network:
    def __init__(self, parts: NetworkParts) -> None:
        model, self._projection, self._bias, self._floor = parts
        self._sessions = session(model), session(model, min(cores(), MOST_THREADS))
        self._input = self._sessions[0].get_inputs()[0].name
        self.slow_frames = SLOW / len(model)

    def __call__(self, features: Floats, multithreaded: bool = False) -> Floats:
        """(dimensions,) from (frames, 80). With `multithreaded`, it uses up to four cores."""
        if self._projection is None and len(features) < FEWEST_FRAMES:
            features = np.resize(features, (FEWEST_FRAMES, features.shape[1]))
        output: Floats = self._sessions[multithreaded].run(None, {self._input: features[None]})[0]
        if self._projection is None:
            return output.ravel()
        frames = output[0, :, 0]
        mean = frames.mean(axis=0)
        variance = ((frames - mean) ** 2).sum(axis=0) / max(1, len(frames) - 1) + self._floor
        embedding: Floats = np.append(mean, np.sqrt(variance)) @ self._projection + self._bias
        return embedding
