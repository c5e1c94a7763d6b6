"""Fits the constants of `tracker.scoring.calibration` to trials."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit, logsumexp

from tracker.embedding.engine import Engine
from tracker.scoring.calibration import (
    CONTEXT_OUTPUTS,
    ENVIRONMENT_NAMES,
    MODIFIERS,
    environment_terms,
    tail_deviations,
    voice_terms,
)
from tracker.scoring.gallery import CONTEXT_NAMES, SHORTLIST, ScoreFeatures, similarity_names
from tracker.training.trials import Trial
from tracker.units import Doubles

SHRINKAGE, VOICE_SHRINKAGE, MODIFIER_SHRINKAGE = 2e-5, 2e-4, 2e-3
GAIN_SHRINKAGE, ENVIRONMENT_SHRINKAGE = 1e-2, 2e-4
VOICE_SCALE = 10  # cosines are small beside log-odds
# A shared channel is no evidence of the person. It can only raise the threshold.
CHANNEL_LIKENESS = (
    "contrast_mismatch", "reverberance_mismatch", "environment_mismatch", "spectrum_mismatch",
)  # fmt: skip
RATES = np.array([0.005, 0.01, 0.02, 0.05, 0.1])
THRESHOLD_SOFTNESS, THRESHOLD_SHRINKAGE, BALANCING_ROUNDS = 0.1, 3e-4, 2


class Table:
    """Trials as arrays of (trials, shortlist, ...). Short shortlists are padded with repeats."""

    def __init__(self, trials: list[Trial]) -> None:
        def column(of: Callable[[ScoreFeatures], NDArray[Any]]) -> Doubles:
            parts = (of(trial.features) for trial in trials)
            return np.array([part[np.arange(SHORTLIST) % len(part)] for part in parts], float)

        self.context = column(lambda found: found.context)
        self.terms = VOICE_SCALE * column(voice_terms)
        self.environment_terms = column(
            lambda found: found.environment_match[:, None] * environment_terms(found)
        )
        self.enrolled = np.array([trial.enrolled for trial in trials])[:, None]
        self.listed = np.arange(SHORTLIST) < self.enrolled
        speakers = np.array([-1 if trial.speaker is None else trial.speaker for trial in trials])
        self.right = (column(lambda found: found.speakers) == speakers[:, None]) & self.listed
        self.stranger = speakers < 0
        self.family = np.array([trial.family for trial in trials])

    def cross_entropy(self, scores: Doubles) -> tuple[float, Doubles]:
        """The mean negative log-likelihood of who was really talking, and its slope by score."""
        odds = np.where(self.listed, scores - np.log(self.enrolled), -99)
        everyone = np.logaddexp(0, logsumexp(odds, axis=1))
        slope = (np.exp(odds - everyone[:, None]) - self.right) / len(odds)
        return (everyone.sum() - odds[self.right].sum()) / len(odds), slope


def minimum(loss: Callable[[Doubles], tuple[float, Doubles]], shrinkage: Doubles) -> Doubles:
    def shrunk(constants: Doubles) -> tuple[float, Doubles]:
        value, slope = loss(constants)
        return value + float(shrinkage @ constants**2), slope + 2 * shrinkage * constants

    return np.asarray(
        minimize(shrunk, 0 * shrinkage, jac=True, method="L-BFGS-B", options={"maxiter": 400}).x
    )


def _fit_voice(table: Table) -> list[Doubles]:
    """The similarities' weights, the log gain and the offset."""
    inputs = table.terms, table.context, table.context
    splits = np.cumsum([part.shape[-1] for part in inputs])

    def loss(constants: Doubles) -> tuple[float, Doubles]:
        parts = zip(inputs, np.split(constants, splits[:-1]), strict=True)
        similarities, log_gain, offset = (np.tensordot(x, part, 1) for x, part in parts)
        gain = np.exp(log_gain)
        value, slope = table.cross_entropy(similarities * gain + offset)
        slopes = zip((slope * gain, slope * gain * similarities, slope), inputs, strict=True)
        return value, np.concatenate([np.tensordot(own, x, 2) for own, x in slopes])

    shrinkage = np.full(splits[-1], SHRINKAGE)
    shrinkage[: splits[0]] = MODIFIER_SHRINKAGE
    shrinkage[: splits[0] : len(MODIFIERS)] = VOICE_SHRINKAGE
    shrinkage[splits[0] : splits[1]] = GAIN_SHRINKAGE  # or the gain would undo the others
    shrinkage[splits[0]] = 1
    for first in splits[:2]:
        shrinkage[first + np.flatnonzero(np.isin(CONTEXT_NAMES, CHANNEL_LIKENESS))] = 1
    return np.split(minimum(loss, shrinkage), splits[:-1])


def _fit_environment(table: Table, voice_scores: Doubles) -> Doubles:
    """Afterwards, so that the voice score stands on its own."""

    def loss(constants: Doubles) -> tuple[float, Doubles]:
        value, slope = table.cross_entropy(
            voice_scores + np.tensordot(table.environment_terms, constants, 1)
        )
        return value, np.tensordot(slope, table.environment_terms, 2)

    return minimum(loss, np.full(table.environment_terms.shape[-1], ENVIRONMENT_SHRINKAGE))


def _fit_threshold(table: Table, scores: Doubles, caution: float) -> list[Doubles]:
    """By quantile regression on strangers' best voice scores, at several rates at once.

    Strangers of a family that shares a microphone pass more often than the context foretells. So
    each family's rates are lowered or raised, in rounds, until they all come out alike.
    """
    voices = scores[table.stranger]
    best = np.arange(len(voices)), voices.argmax(axis=1)
    voice, context = voices[best][:, None], table.context[table.stranger][best]
    deviations = tail_deviations(RATES / table.enrolled[table.stranger])
    shares, families = np.tile(caution * RATES, (len(voice), 1)), table.family[table.stranger]

    def excess_and_rise(constants: Doubles) -> tuple[Doubles, Doubles]:
        threshold, log_slope = constants.reshape(2, -1) @ context.T
        rise = np.exp(log_slope)[:, None] * deviations
        return (voice - threshold[:, None] - rise) / THRESHOLD_SOFTNESS, rise

    def loss(constants: Doubles) -> tuple[float, Doubles]:
        excess, rise = excess_and_rise(constants)
        value = THRESHOLD_SOFTNESS * (np.logaddexp(0, excess) - shares * excess) / np.sqrt(RATES)
        error = (shares - expit(excess)) / np.sqrt(RATES)
        slope = np.array([error.sum(axis=1), (error * rise).sum(axis=1)]) @ context
        return value.sum() / len(voice), slope.ravel() / len(voice)

    shrinkage = np.tile([0] + [THRESHOLD_SHRINKAGE] * (len(CONTEXT_NAMES) - 1), 2)
    for _ in range(BALANCING_ROUNDS):
        passed = excess_and_rise(minimum(loss, shrinkage))[0] > 0
        for own in (families == family for family in set(families)):
            found = (passed[own].sum(axis=0) + 1) / (own.sum() * caution * RATES + 1)
            shares[own] /= found.mean()
    return np.split(minimum(loss, shrinkage), 2)


def named(names: Sequence[str], values: Doubles) -> dict[str, float]:
    return dict(zip(names, values.round(4).tolist(), strict=True))


def fit_calibration(engine: Engine, trials: list[Trial]) -> dict[str, Any]:
    """All that `Calibration.of` reads but the confusability."""
    table, names = Table(trials), similarity_names(engine)
    voice, log_gain, offset = _fit_voice(table)
    scores = table.terms @ voice * np.exp(table.context @ log_gain) + table.context @ offset
    context = log_gain, offset, *_fit_threshold(table, scores, engine.manifest.false_accept_margin)
    by_similarity = zip(names, VOICE_SCALE * voice.reshape(len(names), -1), strict=True)
    by_context = zip(CONTEXT_NAMES, np.transpose(context), strict=True)
    return {
        "voice": {name: named(MODIFIERS, weights) for name, weights in by_similarity},
        "environment": named([*ENVIRONMENT_NAMES, *names], _fit_environment(table, scores)),
        "context": {name: named(CONTEXT_OUTPUTS, weights) for name, weights in by_context},
    }
