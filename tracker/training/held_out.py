"""How a calibration does on voices that it was not fitted to."""

import math
from collections.abc import Sequence
from itertools import cycle

import numpy as np

from tracker.embedding.engine import Engine
from tracker.scoring.calibration import Calibration
from tracker.settings import FALSE_ACCEPTS
from tracker.training.recordings import SCENARIOS, RecordedSpeaker
from tracker.training.trials import group_trials

ENROLLED, GROUPS = 15, 150

Fold = tuple[Calibration, list[RecordedSpeaker]]
"""A calibration, and voices that had no part in it."""


def _rates(engine: Engine, folds: Sequence[Fold], scenario: str, groups: int) -> str:
    rng, outcomes = np.random.default_rng(1), []
    for _, (calibration, voices) in zip(range(groups), cycle(folds)):
        for trial in group_trials(engine, voices, scenario, ENROLLED, rng):
            scores = calibration.scores(trial.features, trial.enrolled, FALSE_ACCEPTS)
            outcomes.append((trial.speaker is not None, scores.accepted))
    if not outcomes:
        return "-"
    member, named = np.array(outcomes).T
    return f"{100 * (~named[member]).mean():.1f} / {100 * named[~member].mean():.1f}"


def held_out_report(engine: Engine, folds: Sequence[Fold], effort: float) -> str:
    """A Markdown table."""
    columns = [["Condition", "---", *SCENARIOS]]
    for family in sorted({voice.family for _, voices in folds for voice in voices}):
        own = [(fitted, [v for v in voices if v.family == family]) for fitted, voices in folds]
        own = [(fitted, voices) for fitted, voices in own if voices]
        rates = [_rates(engine, own, name, math.ceil(GROUPS * effort)) for name in SCENARIOS]
        columns.append([f"`{family}*` voices" if family else "Other voices", "---", *rates])
    legend = (
        f"Percent of members missed / of strangers named, with up to {ENROLLED} enrolled, on "
        "0.4 to 20 s of speech."
    )
    return "\n".join(
        [legend, "", *(f"| {' | '.join(row)} |" for row in zip(*columns, strict=True))]
    )
