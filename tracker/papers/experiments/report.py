"""An experiment's results, as tables, JSON and plots."""

import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure as Plot
from scipy.special import ndtri

from tracker.papers.experiments.errors import Detection, Figure
from tracker.papers.experiments.protocol import TrialSet
from tracker.units import Doubles

DET_PERCENTS = (1, 2, 5, 10, 20, 40, 60, 80)
_LABELS = {
    "eer": "EER %",
    "min_dcf": "minDCF",
    "error": "Error %",
    "false_alarms": "False alarms %",
    "min_dcf_change": "Change in minDCF",
}

Combination = Callable[[TrialSet], Doubles]


def alone(system: str) -> Combination:
    return lambda trial_set: trial_set.scores[system]


def weighted(weights: Mapping[str, float]) -> Combination:
    def combined(trial_set: TrialSet) -> Doubles:
        first, *rest = (weight * trial_set.scores[system] for system, weight in weights.items())
        return sum(rest, first)

    return combined


@dataclass
class Report:
    figures: dict[str, dict[str, dict[str, Figure]]] = field(default_factory=dict)
    """By system, condition and measure."""
    findings: dict[str, Any] = field(default_factory=dict)
    plots: dict[str, Plot] = field(default_factory=dict)

    def add(
        self, system: str, trial_sets: Mapping[str, list[TrialSet]], score: Combination
    ) -> None:
        self.figures[system] = {
            condition: Detection.of_members(own, score).figures()
            for condition, own in trial_sets.items()
        }

    def panels(self, name: str, titles: list[str], x: str, y: str) -> list[Axes]:
        self.plots[name] = plot = Plot((max(6, 1 + 3.3 * len(titles)), 4.2), layout="constrained")
        panels = list(plot.subplots(1, len(titles), sharey=True, squeeze=False)[0])
        for panel, title in zip(panels, titles, strict=True):
            panel.set_title(title, parse_math=False)
            panel.set(xlabel=x)
            panel.grid(alpha=0.3)
        panels[0].set(ylabel=y)
        return panels

    def draw_det(
        self, trial_sets: Mapping[str, list[TrialSet]], systems: Mapping[str, Combination]
    ) -> None:
        self.draw_curves({
            condition: {name: Detection.of_members(own, score) for name, score in systems.items()}
            for condition, own in trial_sets.items()
        })  # fmt: skip

    def draw_curves(self, trials: Mapping[str, Mapping[str, Detection]]) -> None:
        """A panel of DET curves for each condition."""
        panels = self.panels("det", list(trials), "strangers accepted, %", "members missed, %")
        ticks, labels = ndtri([p / 100 for p in DET_PERCENTS]), list(map(str, DET_PERCENTS))
        for panel, own in zip(panels, trials.values(), strict=True):
            for system, detection in own.items():
                misses, false_alarms = ndtri(np.clip(detection.curves(), 1e-4, 1 - 1e-4))
                panel.plot(false_alarms[0], misses[0], label=system)
            panel.set_xticks(ticks, labels)
            panel.set_yticks(ticks, labels)
            panel.set(xlim=(ndtri(0.005), ticks[-1]), ylim=(ndtri(0.005), ticks[-1]))

    def table(self) -> Iterator[str]:
        """In Markdown."""
        first = next(iter(self.figures.values()))
        heads = [
            f"{condition}: {_LABELS[name]}" for condition in first for name in first[condition]
        ]
        rows = [["System", *heads], ["---"] * (1 + len(heads))]
        for system, conditions in self.figures.items():
            cells = [figure for own in conditions.values() for figure in own.values()]
            rows.append([system, *(f"{f.value:g} ({f.low:g}-{f.high:g})" for f in cells)])
        return (f"| {' | '.join(row)} |" for row in rows)

    def save(self, folder: Path, name: str) -> list[Path]:
        paths = [folder / f"{name}.json"]
        results = {"systems": self.figures, **self.findings}
        paths[0].write_text(json.dumps(results, indent=1, default=asdict) + "\n")
        for kind, plot in self.plots.items():
            lines, labels = plot.axes[0].get_legend_handles_labels()
            plot.legend(lines, labels, loc="outside lower center", ncols=3, frameon=False)
            paths.append(folder / f"{name}-{kind}.png")
            plot.savefig(paths[-1], dpi=90)
        return paths
