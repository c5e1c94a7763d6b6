"""Scores clips that are each one vector: NAP, and then a cosine or an SVM."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
from sklearn.svm import SVC

from tracker.embedding.extractor import unit
from tracker.training.train_mixtures import nuisance_directions
from tracker.units import Doubles, Floats

MOST_CORANK = 32
SVM_IMPOSTORS = 1200

Vectors = Sequence[Floats] | Floats
VectorScorer = Callable[[Vectors, Vectors], Doubles]


class Space:
    def __init__(self, known: Floats, speakers: Sequence[str], scale: Floats | float = 1) -> None:
        """From the background's vectors, and whose each is. The SVM's kernel weighs by `scale`."""
        self._known, self._speakers, self._scale = known, speakers, scale

    @cached_property
    def nuisance(self) -> Floats:
        """Directions, each as long as the deviation along it."""
        return nuisance_directions(self._known, self._speakers, MOST_CORANK)

    def cosine(self, corank: int) -> VectorScorer:
        """As the builtin engine scores its mixtures."""
        project = self._projection(corank, 1)
        return lambda enrolments, tests: np.asarray(project(tests) @ project(enrolments).T, float)

    def svm(self, corank: int) -> VectorScorer:
        """Each enrolment against the background's clips, under the paper's linear kernel."""
        project = self._projection(corank, self._scale)
        impostors = project(self._known[:: 1 + len(self._known) // SVM_IMPOSTORS])
        kernel, labels = np.pad(impostors @ impostors.T, (0, 1)), [0] * len(impostors) + [1]

        def plane(vector: Floats) -> Doubles:
            points, own = np.vstack([impostors, vector]), kernel.astype(float)
            own[-1] = own[:, -1] = points @ vector
            machine = SVC(kernel="precomputed").fit(own, labels)
            return np.append(machine.dual_coef_ @ points[machine.support_], machine.intercept_)

        def score(enrolments: Vectors, tests: Vectors) -> Doubles:
            planes = np.array([plane(vector) for vector in project(enrolments)])
            scores: Doubles = project(tests) @ planes[:, :-1].T + planes[:, -1]
            return scores

        return score

    def _projection(self, corank: int, scale: Floats | float) -> Callable[[Vectors], Floats]:
        """Nuisance attribute projection."""
        directions, centre = unit(self.nuisance[:corank]), self._known.mean(axis=0)

        def project(vectors: Vectors) -> Floats:
            centred = np.asarray(vectors) - centre
            return unit((centred - centred @ directions.T @ directions) * scale)

        return project
