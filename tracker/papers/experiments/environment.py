"""The speaker-and-environment paper's experiments, and what it left as future work."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from rich.progress import Progress

from tracker.papers.experiments import best
from tracker.papers.experiments.background import Background
from tracker.papers.experiments.dataset import Dataset
from tracker.papers.experiments.errors import Detection
from tracker.papers.experiments.protocol import TrialSet, run_trials
from tracker.papers.experiments.report import Combination, Report, alone, weighted
from tracker.papers.methods import selection
from tracker.papers.methods.front_end import FrontEnd, Take
from tracker.papers.methods.likelihood import Scorer, divergences, likelihood_ratio
from tracker.papers.methods.selection import View, above, above_own_threshold, in_cells, others
from tracker.papers.methods.verification import by_signature, by_spectrum
from tracker.units import Doubles

WEIGHTS = np.arange(1, 21) / 20  # of the low-energy score
FIXED_WEIGHT = 0.25  # chosen on the training voices
SAME_SIGNATURE = 0.98
SCALE = "amplitude"

SPLITS = {
    **{f"{scale} {at}": above(at, scale) for scale in selection.SCALES for at in (0.1, 0.3)},
    "own threshold": above_own_threshold,
}
PAPERS = f"{SCALE} 0.3"
# A speaker's model and an environment's, whose weight is swept.
PAIRS = {
    **{f"Split at {name}": (f"high, {name}", f"low, {name}") for name in SPLITS},
    "Mixtures 128 and 32": ("high, 128", f"low, {PAPERS}"),
    "Mixtures 128 and 8": ("high, 128", "low, 8"),
    "Cells 3 and 4 with 1 and 2": ("speaker cells", "noise cells"),
    "Cells 3 and 4 with 1": ("speaker cells", "cell 1"),
}
SWEPT = (f"Split at {PAPERS}", f"Split at {SCALE} 0.1", "Cells 3 and 4 with 1 and 2")


def _systems(background: Background) -> Iterator[tuple[str, Scorer]]:
    def model(choice: selection.Choice, components: int = 32) -> Scorer:
        return likelihood_ratio(background.takes, View(FrontEnd(), choice), components, relevance=8)

    for name, choice in SPLITS.items():
        yield f"high, {name}", model(choice)
        yield f"low, {name}", model(others(choice))
    yield "high, 128", model(SPLITS[PAPERS], 128)
    yield "low, 8", model(others(SPLITS[PAPERS]), 8)
    yield "speaker cells", model(in_cells(*selection.SPEAKER_CELLS))
    yield "noise cells", model(in_cells(*selection.NOISE_CELLS), 8)
    yield "cell 1", model(in_cells(1), 8)
    yield "mixed cell", model(in_cells(*selection.MIXED_CELLS), 8)
    yield from {"signature": by_signature, "spectrum": by_spectrum}.items()
    yield from best.systems(background)


def _adaptive(trial_set: TrialSet) -> Doubles:
    """The environment counts where it is verified, and as far as it tells the enrolled apart."""
    verified = trial_set.scores["signature"] > SAME_SIGNATURE
    weights = verified * (1 - verified.mean(axis=1, keepdims=True))
    high, low = (trial_set.scores[f"{energy}, {PAPERS}"] for energy in ("high", "low"))
    adapted: Doubles = high + FIXED_WEIGHT * weights * low
    return adapted


def _sweep(trial_sets: list[TrialSet], high: str, low: str) -> dict[str, Any]:
    def eer(weight: float) -> float:
        return round(Detection.of_members(trial_sets, weighted({high: 1, low: weight})).eer(), 2)

    rates = [eer(weight) for weight in WEIGHTS]
    return {
        "baseline": eer(0),
        "mean": round(float(np.mean(rates)), 2),
        "best": min(rates),
        "best_weight": WEIGHTS[np.argmin(rates)],
        "by_weight": rates,
    }


def _verification(trial_sets: list[TrialSet], system: str) -> float:
    """The EER of telling whether a test and an enrolment were in the same noise."""
    scores = np.concatenate([trial_set.scores[system].ravel() for trial_set in trial_sets])
    same = np.concatenate([trial_set.same_noise.ravel() for trial_set in trial_sets])
    return round(Detection(scores, same, []).eer(), 2)


def _draw_sweeps(report: Report, sweeps: Mapping[str, Mapping[str, Any]]) -> None:
    conditions = list(sweeps[SWEPT[0]])
    panels = report.panels("weights", conditions, "weight of the environment", "EER, %")
    for panel, condition in zip(panels, conditions, strict=True):
        for name in SWEPT:
            sweep = sweeps[name][condition]
            panel.plot([0, *WEIGHTS], [sweep["baseline"], *sweep["by_weight"]], label=name)


def run(dataset: Dataset, progress: Progress) -> Report:
    fitting = _systems(Background.of(dataset.others(), progress))
    systems = dict(progress.track(fitting, description="Fitting systems"))
    report, trial_sets = Report(), run_trials(dataset, systems, progress)

    headline: dict[str, Combination] = {
        "The paper's baseline": alone(f"high, {PAPERS}"),
        "Tuned baseline": alone(best.BASELINE),
        "Best GMM system": best.fusion,
    }
    rows = {
        **headline,
        "Adaptive weight": _adaptive,
        **{name: weighted({high: 1, low: FIXED_WEIGHT}) for name, (high, low) in PAIRS.items()},
        **{
            f"Only the {name}": alone(name)
            for name in ("speaker cells", "noise cells", "mixed cell")
        },
    }
    for name, score in rows.items():
        report.add(name, trial_sets, score)
    report.draw_det(trial_sets, headline)

    report.findings["sweeps"] = sweeps = {
        name: {condition: _sweep(own, *pair) for condition, own in trial_sets.items()}
        for name, pair in PAIRS.items()
    }
    _draw_sweeps(report, sweeps)
    several = {name: noises for name, noises in dataset.noises.items() if len(noises) > 1}
    report.findings["verification_eer"] = {
        system: {name: _verification(trial_sets[name], system) for name in several}
        for system in ("signature", "spectrum", f"low, {PAPERS}")
    }
    report.findings["divergences"] = {
        name: divergences([Take.of(name, noise) for noise in noises]).round(2).tolist()
        for name, noises in several.items()
    }
    return report
