"""Closed-set identification from the frames that tell the speakers apart, and its baselines."""

from collections.abc import Callable, Sequence

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from tracker.embedding.mixture import Mixture
from tracker.training.train_mixtures import fit_mixture
from tracker.units import Floats

COMPONENTS = 16

FrameScorer = Callable[[Floats], Floats]
"""From frames to (frames, speakers) scores, to be summed over a test."""


def _likelihoods(models: Sequence[Mixture], frames: Floats) -> Floats:
    return np.column_stack([model.log_likelihoods(frames) for model in models])


def plain(models: Sequence[Mixture]) -> FrameScorer:
    return lambda frames: _likelihoods(models, frames)


def with_lda(training: Sequence[Floats]) -> FrameScorer:
    labels = np.arange(len(training)).repeat([len(frames) for frames in training])
    project = LinearDiscriminantAnalysis().fit(np.concatenate(training), labels).transform
    models = [fit_mixture(project(frames), COMPONENTS) for frames in training]
    return lambda frames: _likelihoods(models, project(frames))


def selective(training: Sequence[Floats], models: Sequence[Mixture]) -> FrameScorer:
    """Frames that `models` get wrong make overlap models, and a frame like those scores nothing."""
    distinct, overlapping = [], []
    for speaker, frames in enumerate(training):
        right = _likelihoods(models, frames).argmax(axis=1) == speaker
        distinct.append(fit_mixture(frames[right], COMPONENTS))
        if (~right).sum() > 1:
            overlapping.append(fit_mixture(frames[~right], COMPONENTS))

    def score(frames: Floats) -> Floats:
        scores = _likelihoods(distinct, frames)
        if overlapping:
            scores[scores.max(axis=1) <= _likelihoods(overlapping, frames).max(axis=1)] = 0
        return scores

    return score
