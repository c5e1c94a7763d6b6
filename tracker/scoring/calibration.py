"""Turns score features into probabilities, and into a threshold for a given false-accept rate."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from tracker.embedding.engine import Engine
from tracker.scoring.confusability import Confusability
from tracker.scoring.gallery import CONTEXT_NAMES, ScoreFeatures, similarity_names
from tracker.settings import FALSE_ACCEPTS
from tracker.units import Doubles, Floats

# Each similarity's weight is a linear function of this part of the context.
MODIFIERS = (
    "bias", "smallness", "brevity", "narrow", "mid_contrast", "reverberance",
    "enrolled_mid_contrast",
)  # fmt: skip
_MODIFIER_COLUMNS = [CONTEXT_NAMES.index(name) for name in MODIFIERS]
ENVIRONMENT_NAMES = ("bias", "crowding")
CONTEXT_OUTPUTS = ("log_gain", "offset", "threshold", "log_slope")


def tail_deviations(share: float | Doubles) -> Doubles:
    """Grows as a Gaussian's upper quantile does, from about zero at one in a hundred."""
    deviations: Doubles = np.sqrt(-2 * np.log(share)) - 3
    return deviations


def least_probability(false_accepts: float) -> float:
    """For a name. At the default setting, it must be more likely right than wrong."""
    return FALSE_ACCEPTS / (FALSE_ACCEPTS + false_accepts)


def voice_terms(features: ScoreFeatures) -> Floats:
    """(speakers, similarities x modifiers): what the raw voice score is a weighted sum of."""
    products = features.similarities[:, :, None] * features.context[:, None, _MODIFIER_COLUMNS]
    return products.reshape(len(products), -1)


def environment_terms(features: ScoreFeatures) -> Floats:
    """What the environment score is a weighted sum of.

    In the enrolment's own environment, the same voice is far more similar than elsewhere.
    """
    general = np.array([(1, features.crowding)] * len(features.speakers), np.float32)
    return np.concatenate([general, features.similarities], axis=1)


class ScoreParts(NamedTuple):
    """The score is `voice + environment_weight * environment`."""

    voice: float
    environment: float
    environment_weight: float


@dataclass(frozen=True, slots=True)
class Scores:
    speakers: list[int]  # the shortlist, best first
    probabilities: list[float]
    odds: list[float]  # natural log-odds against a stranger
    likely: bool
    accepted: bool
    parts: ScoreParts

    @property
    def score(self) -> float:
        return self.odds[0]


@dataclass(frozen=True)
class Calibration:
    """Fitted by `tracker train` and `tracker calibrate`. docs/method.md has the formulae."""

    voice: Doubles  # the weights of `voice_terms`
    environment: Doubles  # of `environment_terms`
    context: Doubles  # (`CONTEXT_OUTPUTS`, `CONTEXT_NAMES`)
    confusability: Confusability

    @classmethod
    def of(cls, engine: Engine, fitted: dict[str, Any] | None = None) -> "Calibration":
        """From the engine's manifest, unless other constants are given."""
        fitted, names = fitted or engine.manifest.calibration, similarity_names(engine)
        context = [
            [fitted["context"][n][output] for n in CONTEXT_NAMES] for output in CONTEXT_OUTPUTS
        ]
        return cls(
            np.array([fitted["voice"][name][modifier] for name in names for modifier in MODIFIERS]),
            np.array([fitted["environment"][name] for name in (*ENVIRONMENT_NAMES, *names)]),
            np.array(context),
            Confusability.of(fitted["confusability"]),
        )

    def scores(self, features: ScoreFeatures, enrolled: int, false_accepts: float) -> Scores:
        """For a gallery of `enrolled` speakers."""
        log_gain, offset, threshold, log_slope = self.context @ features.context.T
        voice = voice_terms(features) @ self.voice * np.exp(log_gain) + offset
        environment = environment_terms(features) @ self.environment
        odds = voice + features.environment_match * environment - math.log(enrolled)
        order = np.argsort(-odds)
        probabilities = np.exp(odds - np.logaddexp.reduce(odds, initial=0))[order].tolist()
        # The threshold is on the voice alone, so a member's car does not help a stranger.
        best, deviations = order[0], tail_deviations(false_accepts / enrolled)
        passes = voice[best] >= threshold[best] + math.exp(log_slope[best]) * deviations
        likely = probabilities[0] >= least_probability(false_accepts)
        parts = ScoreParts(
            voice=float(voice[best]) - math.log(enrolled),
            environment=float(environment[best]),
            environment_weight=float(features.environment_match[best]),
        )
        speakers = features.speakers[order].tolist()
        return Scores(
            speakers, probabilities, odds[order].tolist(), likely, bool(passes and likely), parts
        )
