"""Error rates, with intervals from resampling the speakers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from tracker.papers.experiments.protocol import TrialSet
from tracker.units import Doubles, Flags

RESAMPLES = 300
FALSE_ALARM_COST = 9.9  # of NIST's 2008 evaluation, in misses: 0.99 x 1 over 0.01 x 10


@dataclass(frozen=True)
class Figure:
    value: float
    low: float  # of the 95% interval
    high: float

    @classmethod
    def of(cls, values: Doubles, digits: int = 2) -> "Figure":
        """From the real value, followed by the resampled ones."""
        low, high = np.nanquantile(values[1:], [0.025, 0.975])
        return cls(*(round(float(value), digits) for value in (values[0], low, high)))


def resampled(speakers: Sequence[str]) -> Doubles:
    """(1 + resamples, trials) weights. A speaker's trials are not independent, so go together."""
    names, owners = np.unique(speakers, return_inverse=True)
    counts = np.random.default_rng(0).poisson(size=(RESAMPLES, len(names)))
    return np.vstack([np.ones(len(names)), counts])[:, owners]


@dataclass(frozen=True)
class Detection:
    """Trials in which a high score should mean a target."""

    scores: Doubles
    target: Flags
    speakers: list[str]

    @classmethod
    def of_members(
        cls, trial_sets: list[TrialSet], score: Callable[[TrialSet], Doubles]
    ) -> "Detection":
        """Member or stranger, by the best score among the enrolled."""
        return cls(
            np.concatenate([score(trial_set).max(axis=1) for trial_set in trial_sets]),
            np.concatenate([trial_set.member for trial_set in trial_sets]),
            [speaker for trial_set in trial_sets for speaker in trial_set.speakers],
        )

    def curves(self, weights: Doubles | None = None) -> tuple[Doubles, Doubles]:
        """Shares of misses and of false alarms, as the threshold rises past each distinct score."""
        order = np.argsort(self.scores)
        weights = np.ones((1, len(order))) if weights is None else weights[:, order]
        steps = np.append(np.diff(self.scores[order]) > 0, True)

        def below(kind: Flags) -> Doubles:
            sums = np.pad(np.cumsum(weights * kind[order], axis=1)[:, steps], [(0, 0), (1, 0)])
            shares: Doubles = sums / np.where(sums[:, -1:] > 0, sums[:, -1:], np.nan)
            return shares

        return below(self.target), 1 - below(~self.target)

    def eer(self) -> float:
        return float(_equal_errors(*self.curves())[0])

    def figures(self) -> dict[str, Figure]:
        curves = self.curves(resampled(self.speakers))
        return {
            "eer": Figure.of(_equal_errors(*curves)),
            "min_dcf": Figure.of(least_costs(*curves), 3),
        }


def least_costs(misses: Doubles, false_alarms: Doubles) -> Doubles:
    """minDCF."""
    least: Doubles = (misses + FALSE_ALARM_COST * false_alarms).min(axis=1)
    return least


def _equal_errors(misses: Doubles, false_alarms: Doubles) -> Doubles:
    """In percent."""
    nearest = np.abs(misses - false_alarms).argmin(axis=1)
    rates: Doubles = 50 * (misses + false_alarms)[np.arange(len(misses)), nearest]
    return rates
