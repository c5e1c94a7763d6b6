"""A perceptron with one hidden layer, whose weights a manifest holds by the names of its inputs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tracker.units import Doubles


def logistic(odds: Doubles | float) -> Doubles:
    chance: Doubles = np.exp(-np.logaddexp(0, -odds))
    return chance


@dataclass(frozen=True)
class Perceptron:
    weights: Doubles  # (inputs, hidden)
    biases: Doubles
    output: Doubles
    output_bias: float

    @classmethod
    def of(cls, fitted: Mapping[str, Any], names: Sequence[str]) -> "Perceptron":
        """`names` are those of the columns that it will be given."""
        weights = np.array([fitted["weights"][name] for name in names], float)
        biases, output = (np.reshape(fitted[key], weights.shape[1]) for key in ("biases", "output"))
        return cls(weights, biases, output, float(fitted["output_bias"]))

    def __call__(self, features: Doubles) -> Doubles:
        """Natural log-odds, one for each row."""
        hidden = np.maximum(features @ self.weights + self.biases, 0)
        odds: Doubles = hidden @ self.output + self.output_bias
        return odds
