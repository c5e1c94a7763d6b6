"""Z-, T- and ZT-norm: a score in deviations from those of impostors."""

from collections.abc import Callable, Sequence
from typing import Literal, TypeVar

from tracker.units import Doubles

Clip = TypeVar("Clip")
Scoring = Callable[[Sequence[Clip], Sequence[Clip]], Doubles]


def normalised(
    scorer: Scoring[Clip],
    kind: Literal["Z", "T", "ZT"],
    models: Sequence[Clip],
    clips: Sequence[Clip],
) -> Scoring[Clip]:
    """Z sets each enrolment against a cohort of `clips`, and T each test against `models`."""

    def standard(scores: Doubles, cohort: Doubles, axis: int) -> Doubles:
        mean, deviation = cohort.mean(axis, keepdims=True), cohort.std(axis, keepdims=True)
        result: Doubles = (scores - mean) / (deviation + 1e-9)
        return result

    def score(enrolments: Sequence[Clip], tests: Sequence[Clip]) -> Doubles:
        everything = scorer([*enrolments, *models], [*tests, *clips])
        scores, impostors = everything[: len(tests)], everything[len(tests) :]
        if "Z" in kind:
            scores = standard(scores, impostors, axis=0)
        own, others = scores[:, : len(enrolments)], scores[:, len(enrolments) :]
        return standard(own, others, axis=1) if "T" in kind else own

    return score
