"""How a calibration does on voices that it was not fitted to."""

import math

import numpy as np

from tracker.lab.recordings import SCENARIOS, Voice
from tracker.lab.trials import Trial, group_trials
from tracker.settings import FALSE_ACCEPTS
from tracker.tracking.calibration import Calibration
from tracker.tracking.engine import Engine

ENROLLED, GROUPS = 15, 100


def _rates(calibration: Calibration, trials: list[Trial]) -> str:
    member = np.array([trial.speaker is not None for trial in trials])
    verdicts = (calibration.judge(t.evidence, t.enrolled, FALSE_ACCEPTS) for t in trials)
    named = np.array([verdict.accepted for verdict in verdicts])
    return (
        f"{100 * (~named[member]).mean():.1f} / {100 * named[~member].mean():.1f}"
        if trials
        else "-"
    )


def held_out_report(
    engine: Engine, calibration: Calibration, voices: list[Voice], effort: float
) -> str:
    """A Markdown table."""
    rng, families = np.random.default_rng(1), sorted({voice.family for voice in voices})
    rows = [["Condition", *(f"`{name}*` voices" if name else "Other voices" for name in families)]]
    rows.append(["---"] * len(rows[0]))
    for scenario in SCENARIOS:
        rows.append([scenario])
        for family in families:
            own, groups = (
                [v for v in voices if v.family == family],
                range(math.ceil(GROUPS * effort)),
            )
            trials = [t for _ in groups for t in group_trials(engine, own, scenario, ENROLLED, rng)]
            rows[-1].append(_rates(calibration, trials))
    legend = (
        f"Percent of members missed / of strangers named, with up to {ENROLLED} enrolled, on "
        "0.4 to 20 s of speech."
    )
    return "\n".join([legend, "", *(f"| {' | '.join(row)} |" for row in rows)])
