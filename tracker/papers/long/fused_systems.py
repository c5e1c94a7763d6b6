"""All the systems for long recordings, one of our engines, and their fusions."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tracker.assets import MODELS
from tracker.embedding.engine import Engine
from tracker.errors import TrackerError
from tracker.papers.long.fusion import fit_fusion, fused
from tracker.papers.long.systems import Systems, fit_systems
from tracker.papers.long.transcript import Transcript
from tracker.service.clip_scorer import ClipScorer
from tracker.units import Doubles

FUSION = "Fusion of all"

Transcripts = Sequence[Transcript]


def same_speaker(enrolments: Transcripts, tests: Transcripts) -> NDArray[np.bool_]:
    return np.array(
        [[test.take.speaker == own.take.speaker for own in enrolments] for test in tests]
    )


def _by_voiceprint(engine: Engine, enrolments: Transcripts, tests: Transcripts) -> Doubles:
    scorer = ClipScorer(engine)
    entries = [scorer.enrol(own.samples) for own in enrolments]
    return scorer.log_likelihood_ratios(entries, (own.samples for own in tests))


def fit_fused_systems(
    cohort: Transcripts, enrolments: Transcripts, tests: Transcripts, engines: Sequence[Engine]
) -> dict[str, NDArray[Any]]:
    """The cohort's speakers must be others than those of the trials."""
    arrays, same = fit_systems(cohort), same_speaker(enrolments, tests)
    scores = [*Systems(arrays).scores(enrolments, tests).values()]
    arrays["fusion"] = fit_fusion(scores, same)
    for engine in engines:
        own = _by_voiceprint(engine, enrolments, tests)
        arrays[f"{engine.name}_fusion"] = fit_fusion([*scores, own], same)
    return arrays


class FusedSystems:
    def __init__(self, engine: Engine, fitted: Path = MODELS) -> None:
        with np.load(fitted / "long.npz") as stored:
            self._arrays = dict(stored)
        if f"{engine.name}_fusion" not in self._arrays:
            raise TrackerError("no_model", "The fusion is fitted to the shipped engines alone.")
        self._systems, self._engine = Systems(self._arrays), engine

    def scores(self, enrolments: Transcripts, tests: Transcripts) -> dict[str, Doubles]:
        """(tests, enrolments) by system. The last three are log likelihood ratios."""
        papers, name = self._systems.scores(enrolments, tests), self._engine.name
        own = _by_voiceprint(self._engine, enrolments, tests)
        return papers | {
            "Fusion of those five": fused(self._arrays["fusion"], [*papers.values()]),
            f"The {name} engine": own,
            FUSION: fused(self._arrays[f"{name}_fusion"], [*papers.values(), own]),
        }
