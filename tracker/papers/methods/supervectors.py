"""Systems that score a clip's accumulated statistics, and take the channel out of them."""

from collections.abc import Callable, Sequence

import numpy as np

from tracker.embedding.mixture import Mixture
from tracker.papers.methods.likelihood import Scorer, Takes, background_model
from tracker.papers.methods.selection import View
from tracker.papers.methods.vectors import Space, Vectors, VectorScorer
from tracker.units import Doubles, Floats

RELEVANCE = 4


def kernel_scale(mixture: Mixture) -> Floats:
    """For shifts of the means: each component counts by its weight."""
    return np.sqrt(mixture.weights * len(mixture.weights)).repeat(mixture.means.shape[1])


class Supervectors:
    """One background model, and the systems that stand on it."""

    def __init__(self, mixture: Mixture, known: Vectors, speakers: Sequence[str]) -> None:
        """`known` is what the mixture accumulated from the background's clips."""
        self._mixture = mixture
        self._space = Space(self._shifts(known), speakers, kernel_scale(mixture))

    def factor_analysis(self, corank: int) -> VectorScorer:
        """Each clip's session factors are taken out. The likelihood ratio is to first order."""
        loadings = self._space.nuisance[:corank]
        by_component = loadings.reshape(len(loadings), *self._mixture.means.shape).swapaxes(0, 1)
        products = by_component @ by_component.swapaxes(1, 2)

        def compensated(clips: Vectors) -> tuple[Floats, Floats]:
            counts, distances = self._statistics(clips)
            precisions = np.eye(len(loadings), dtype="f") + np.tensordot(counts, products, 1)
            factors = np.linalg.solve(precisions, (distances @ loadings.T)[..., None])[..., 0]
            counts = counts.repeat(self._mixture.means.shape[1], axis=1)
            return counts, np.subtract(distances, counts * (factors @ loadings))

        def score(enrolments: Vectors, tests: Vectors) -> Doubles:
            counts, distances = compensated(enrolments)
            shifts = distances / (counts + RELEVANCE)
            counts, distances = compensated(tests)
            frames = counts.sum(axis=1, keepdims=True) / self._mixture.means.shape[1] + 1e-6
            return np.asarray(distances @ shifts.T / frames, float)

        return score

    def cosine(self, corank: int) -> VectorScorer:
        return self._of_shifts(self._space.cosine(corank))

    def svm(self, corank: int) -> VectorScorer:
        return self._of_shifts(self._space.svm(corank))

    def _of_shifts(self, score: VectorScorer) -> VectorScorer:
        return lambda enrolments, tests: score(self._shifts(enrolments), self._shifts(tests))

    def _shifts(self, clips: Vectors) -> Floats:
        return np.array([self._mixture.shifts(own, RELEVANCE) for own in clips])

    def _statistics(self, clips: Vectors) -> tuple[Floats, Floats]:
        parts = [self._mixture.statistics(own) for own in clips]
        return np.array([n.ravel() for n, _ in parts]), np.array([f.ravel() for _, f in parts])


def fitted(
    background: Takes, view: View, components: int
) -> tuple[Supervectors, Callable[[VectorScorer], Scorer]]:
    """With what makes one of its systems take clips."""
    mixture = background_model(background, view, components)

    def accumulated(takes: Takes) -> Vectors:
        return [mixture.accumulate(view(take)) for take in takes]

    def of_takes(score: VectorScorer) -> Scorer:
        return lambda enrolments, tests: score(accumulated(enrolments), accumulated(tests))

    speakers = [take.speaker for take in background]
    return Supervectors(mixture, accumulated(background), speakers), of_takes
