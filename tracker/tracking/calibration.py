"""Turns findings into a probability, and into a bar that strangers pass as rarely as was asked."""

import json
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from tracker.messages import Evidence
from tracker.settings import FALSE_ACCEPTS
from tracker.tracking.confusion import Confusion
from tracker.tracking.engine import Engine
from tracker.tracking.gallery import CONTEXT_NAMES, Findings, likeness_names
from tracker.units import Doubles, Floats

# How much each likeness counts depends on these.
MODIFIERS = ("one", "narrow", "mid_contrast", "its_mid_contrast")
_MODIFIER_COLUMNS = [CONTEXT_NAMES.index(name) for name in MODIFIERS]
PLACE_NAMES = ("one", "crowding")


def rarity(share: float | Doubles) -> Doubles:
    """Grows as a Gaussian's tail does, from about zero at one in a hundred."""
    tail: Doubles = np.sqrt(-2 * np.log(share)) - 3
    return tail


def terms(likeness: Floats | Doubles, context: Floats | Doubles) -> Floats | Doubles:
    """(..., likenesses x modifiers): what the likeness of two voices is a weighted sum of."""
    products = likeness[..., :, None] * context[..., None, _MODIFIER_COLUMNS]
    return products.reshape(*likeness.shape[:-1], -1)


def place_terms(findings: Findings) -> Floats:
    """What the environment score is a weighted sum of.

    In the place of the enrolment, the same voice is far more alike than it need be elsewhere.
    """
    general = np.array([(1, findings.crowding)] * len(findings.speakers), np.float32)
    return np.concatenate([general, findings.likeness], axis=1)


@dataclass(frozen=True, slots=True)
class Verdict:
    speakers: list[int]  # the shortlist, best first
    probabilities: list[float]
    score: float
    likely: bool
    accepted: bool
    evidence: Evidence


@dataclass(frozen=True)
class Calibration:
    """Fitted by `tracker train`; docs/method.md has the formulae."""

    voice: Doubles  # (likenesses x modifiers,)
    environment: Doubles
    context: Doubles  # (4, context): log gain, offset, the bar, and the log of its slope
    confusion: Confusion

    @classmethod
    def load(cls, path: Path, engine: Engine) -> "Calibration":
        return cls.of(json.loads(path.read_bytes()), engine)

    @classmethod
    def of(cls, fitted: dict[str, Any], engine: Engine) -> "Calibration":
        likenesses = likeness_names(engine)
        voice = np.array([fitted["voice"][name] for name in likenesses])
        environment = np.array([fitted["environment"][n] for n in (*PLACE_NAMES, *likenesses)])
        context = np.array([fitted["context"][name] for name in CONTEXT_NAMES])
        return cls(
            voice.ravel(),
            environment,
            context.T,
            Confusion.of(fitted["confusion"]),
        )

    def judge(self, findings: Findings, enrolled: int, false_accepts: float) -> Verdict:
        likeness = terms(findings.likeness, findings.context) @ self.voice
        log_gain, offset, bar, log_slope = self.context @ findings.context.T
        voice = likeness * np.exp(log_gain) + offset
        environment = place_terms(findings) @ self.environment
        odds = voice + findings.same_place * environment - math.log(enrolled)
        order = np.argsort(-odds)
        probabilities = np.exp(odds - np.logaddexp.reduce(odds, initial=0))[order].tolist()
        # The bar is on the voice alone, so sitting in a member's car does not help a stranger.
        best = order[0]
        needed = bar[best] + math.exp(log_slope[best]) * rarity(false_accepts / enrolled)
        # At the default setting, a name must also be more likely right than wrong.
        likely = probabilities[0] >= FALSE_ACCEPTS / (FALSE_ACCEPTS + false_accepts)
        evidence = Evidence(
            voice_score=round(float(voice[best]) - math.log(enrolled), 3),
            environment_score=round(float(environment[best]), 3),
            environment_weight=round(float(findings.same_place[best]), 3),
            same_surroundings=bool(findings.same_place[best] > 0.5),
        )
        accepted, speakers = bool(voice[best] >= needed and likely), findings.speakers[order]
        return Verdict(
            speakers.tolist(), probabilities, float(odds[best]), likely, accepted, evidence
        )
