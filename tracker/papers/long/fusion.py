"""A small perceptron that makes one likelihood ratio of several systems' scores."""

from collections.abc import Sequence

import numpy as np
from sklearn.neural_network import MLPClassifier
from sklearn.utils.class_weight import compute_sample_weight

from tracker.units import Doubles, Flags

HIDDEN = 4
DECAY = 0.01  # strong, since few training voices have two sessions
SCALE = 0.1  # keeps the hidden units from saturating


def fit_fusion(scores: Sequence[Doubles], same: Flags) -> Doubles:
    """(systems + 3, hidden) weights. Both answers weigh alike, so the log-odds are a ratio."""
    inputs, answers = SCALE * np.stack(scores, axis=-1).reshape(same.size, -1), same.ravel()
    machine = MLPClassifier(
        (HIDDEN,), "tanh", solver="lbfgs", alpha=DECAY * same.size, max_iter=2000, random_state=0
    ).fit(inputs, answers, sample_weight=compute_sample_weight("balanced", answers))
    (first, second), (offsets, offset) = machine.coefs_, machine.intercepts_
    return np.vstack([SCALE * first, offsets, second.T, offset.repeat(HIDDEN) / HIDDEN])


def fused(weights: Doubles, scores: Sequence[Doubles]) -> Doubles:
    """The natural log of the likelihood ratio."""
    offsets, second, last_offsets = weights[-3:]
    hidden = np.tanh(np.stack(scores, axis=-1) @ weights[:-3] + offsets)
    ratios: Doubles = hidden @ second + last_offsets.sum()
    return ratios
