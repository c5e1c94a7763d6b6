"""Maximum-likelihood linear regression: one affine map moves all of a mixture's means."""

import numpy as np

from tracker.embedding.mixture import Mixture
from tracker.units import Floats

PRIOR_FRAMES = 0.5  # for each component, unmoved, which keeps the equations solvable


def regressed_shifts(mixture: Mixture, frames: Floats) -> Floats:
    """How far each mean moves, in standard deviations, as one vector."""
    counts, distances = mixture.statistics(mixture.accumulate(frames))
    extended = np.column_stack([mixture.means, np.ones(len(counts))])
    # With diagonal covariances, each dimension is a weighted least-squares problem of its own.
    inputs = extended / np.sqrt(mixture.variances).T[..., None]
    products = inputs.swapaxes(1, 2) @ ((counts + PRIOR_FRAMES) * inputs)
    maps = np.linalg.pinv(products) @ inputs.swapaxes(1, 2) @ distances.T[..., None]
    return np.asarray((inputs @ maps)[..., 0].T.ravel(), np.float32)
