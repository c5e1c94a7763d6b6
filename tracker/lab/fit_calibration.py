"""Fits the constants of `tracker.tracking.calibration` to trials."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.optimize import Bounds, minimize
from scipy.special import expit, logsumexp

from tracker.lab.trials import Trial
from tracker.tracking.calibration import MODIFIERS, rarity, terms
from tracker.tracking.engine import Engine
from tracker.tracking.gallery import CONTEXT_NAMES, SHORTLIST, SURROUNDINGS_NAMES, likeness_names
from tracker.units import Doubles

SHRINKAGE, VOICE_SHRINKAGE, MODIFIER_SHRINKAGE = 2e-5, 1e-3, 1e-2
VOICE_SCALE = 10  # cosines are small beside log-odds
FALSE_ACCEPT_LEVELS = np.array([0.005, 0.01, 0.02, 0.05, 0.1])
# Not fitted. The training voices are Opus-coded, and on lossless audio the mixtures' cosines are
# about a third larger, for strangers too. Added noise hides the difference.
CLEAN_DISCOUNTS = {"builtin": 0.25, "neural": 0}
# A name must also be likely, which turns away some strangers who pass the bar. The neural bar lets
# this many times the rate through, so that together they name 2% of ordinary strangers.
BAR_ALLOWANCES = {"builtin": 1, "neural": 1.35}
BAR_SOFTNESS = 0.03
# Both spectra tell of the same place, so together they may count once. More harms those who move.
MOST_SURROUNDINGS = 1 / len(SURROUNDINGS_NAMES)


class Table:
    """Trials as arrays of (trials, shortlist, ...). Short shortlists are padded with repeats."""

    def __init__(self, trials: list[Trial]) -> None:
        def column(name: str) -> Doubles:
            parts = (getattr(trial.evidence, name) for trial in trials)
            return np.array([part[np.arange(SHORTLIST) % len(part)] for part in parts], float)

        self.context, self.surroundings = column("context"), column("surroundings")
        self.terms = VOICE_SCALE * terms(column("likeness"), self.context).astype(float)
        self.enrolled = np.array([trial.enrolled for trial in trials])[:, None]
        self.listed = np.arange(SHORTLIST) < self.enrolled
        speakers = np.array([-1 if trial.speaker is None else trial.speaker for trial in trials])
        self.right = (column("speakers") == speakers[:, None]) & self.listed
        self.stranger = speakers < 0


def _minimum(
    loss: Callable[[Doubles], tuple[float, Doubles]],
    shrinkage: Doubles,
    bounds: Bounds | None = None,
) -> Doubles:
    def shrunk(constants: Doubles) -> tuple[float, Doubles]:
        value, slope = loss(constants)
        return value + float(shrinkage @ constants**2), slope + 2 * shrinkage * constants

    return np.asarray(
        minimize(
            shrunk,
            0 * shrinkage,
            jac=True,
            method="L-BFGS-B",
            bounds=bounds,
            options={"maxiter": 400},
        ).x
    )


def _fit_odds(table: Table) -> list[Doubles]:
    """By the likelihood of who was really talking."""
    inputs = table.terms, table.context, table.context, table.surroundings
    splits = np.cumsum([part.shape[-1] for part in inputs])

    def loss(constants: Doubles) -> tuple[float, Doubles]:
        parts = zip(inputs, np.split(constants, splits[:-1]), strict=True)
        voice, log_gain, offset, surroundings = (np.tensordot(x, part, 1) for x, part in parts)
        gain = np.exp(log_gain)
        odds = voice * gain + offset + surroundings - np.log(table.enrolled)
        odds = np.where(table.listed, odds, -99)
        everyone = np.logaddexp(0, logsumexp(odds, axis=1))
        error = np.exp(odds - everyone[:, None]) - table.right
        slopes = error * gain, error * gain * voice, error, error
        slope = np.concatenate([np.tensordot(s, x, 2) for s, x in zip(slopes, inputs, strict=True)])
        return (everyone.sum() - odds[table.right].sum()) / len(odds), slope / len(odds)

    bounds = Bounds(np.full(splits[-1], -np.inf), np.full(splits[-1], np.inf))
    bounds.lb[splits[-2] :], bounds.ub[splits[-2] :] = 0, MOST_SURROUNDINGS
    bounds.lb[splits[0]] = bounds.ub[splits[0]] = 0  # or the gain would undo the shrinkage
    shrinkage = np.full(splits[-1], SHRINKAGE)
    shrinkage[: splits[0]] = MODIFIER_SHRINKAGE
    shrinkage[: splits[0] : len(MODIFIERS)] = VOICE_SHRINKAGE
    return np.split(_minimum(loss, shrinkage, bounds), splits[:-1])


def _fit_bar(table: Table, voice_weights: Doubles, allowance: float) -> list[Doubles]:
    """By quantile regression on strangers' best scores, at several rates at once."""
    voices = (table.terms @ voice_weights)[table.stranger]
    best = np.arange(len(voices)), voices.argmax(axis=1)
    voice, context = voices[best][:, None], table.context[table.stranger][best]
    rarities = rarity(FALSE_ACCEPT_LEVELS / table.enrolled[table.stranger])
    levels = allowance * FALSE_ACCEPT_LEVELS

    def loss(constants: Doubles) -> tuple[float, Doubles]:
        bar, log_slope = constants.reshape(2, -1) @ context.T
        rise = np.exp(log_slope)[:, None] * rarities
        excess = (voice - bar[:, None] - rise) / BAR_SOFTNESS
        value = BAR_SOFTNESS * (np.logaddexp(0, excess) - levels * excess) / np.sqrt(levels)
        error = (levels - expit(excess)) / np.sqrt(levels)
        slope = np.array([error.sum(axis=1), (error * rise).sum(axis=1)]) @ context
        return value.sum() / len(voice), slope.ravel() / len(voice)

    return np.split(_minimum(loss, np.full(2 * context.shape[1], SHRINKAGE)), 2)


def fit_calibration(engine: Engine, trials: list[Trial], halves: list[float]) -> dict[str, Any]:
    """What `Calibration.load` reads."""

    def named(names: tuple[str, ...], values: Doubles) -> dict[str, Any]:
        return dict(zip(names, values.round(4).tolist(), strict=True))

    table = Table(trials)
    voice, log_gain, offset, surroundings = _fit_odds(table)
    context = np.array([log_gain, offset, *_fit_bar(table, voice, BAR_ALLOWANCES[engine.name])])
    return {
        "voice": named(likeness_names(engine), VOICE_SCALE * voice.reshape(-1, len(MODIFIERS))),
        "surroundings": named(SURROUNDINGS_NAMES, surroundings),
        "context": named(CONTEXT_NAMES, context.T),
        "clean_discount": CLEAN_DISCOUNTS[engine.name],
        "one_voice": round(float(np.quantile(halves, 0.01)), 4),
    }
