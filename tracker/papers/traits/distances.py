"""How far apart each two voices are, by every measure. Each gives (voices, voices)."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial.distance import cdist

from tracker.embedding.mixture import Mixture
from tracker.papers.traits.profile import Profile
from tracker.units import Doubles

IN_DECIBELS = ("energy", "spectrum", "slope")


def between_profiles(profiles: Sequence[Profile]) -> dict[str, Doubles]:
    """Frequencies are compared as ratios, and so are levels, which are logarithms already."""
    columns = {name: [own.values[name] for own in profiles] for name in profiles[0].values}
    distances = {}
    for name, values in columns.items():
        logs = values if name.startswith(IN_DECIBELS) else np.log(np.maximum(values, 1e-9))
        distances[name] = np.abs(np.subtract.outer(logs, logs))
    for statistic in ("mean", "median"):
        points = np.transpose([columns[f"F{number} {statistic}"] for number in (1, 2, 3)])
        distances[f"F1-F3 {statistic}s"] = cdist(points, points)
    for name in profiles[0].histograms:
        histograms = [own.histograms[name] for own in profiles]
        distances[name] = cdist(histograms, histograms, "correlation")
    return distances


def between_mixtures(mixtures: Sequence[Mixture]) -> Doubles:
    """The symmetric KL divergence, by the unscented transform: each Gaussian is stood in for by
    two points on each of its axes, which have its mean and covariance."""

    def expected_likelihoods(own: Mixture) -> list[float]:
        dimensions = own.means.shape[1]
        axes = np.sqrt(dimensions * own.variances)[:, None] * np.eye(dimensions, dtype=np.float32)
        points = own.means[:, None] + np.concatenate([axes, -axes], axis=1)
        weights = own.weights.repeat(2 * dimensions) / (2 * dimensions)
        return [
            weights @ other.log_likelihoods(points.reshape(-1, dimensions)) for other in mixtures
        ]

    expected = np.array([expected_likelihoods(own) for own in mixtures], float)
    one_way: Doubles = expected.diagonal()[:, None] - expected
    return one_way + one_way.T
