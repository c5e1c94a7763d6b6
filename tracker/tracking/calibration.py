"""Turns evidence into a probability, and into a bar that strangers pass as rarely as was asked."""

import json
import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tracker.settings import FALSE_ACCEPTS
from tracker.tracking.gallery import CONTEXT_NAMES, Evidence
from tracker.units import Doubles, Floats

# How much each likeness counts depends on these.
MODIFIERS = ("one", "narrow", "mid_contrast", "its_mid_contrast")
_MODIFIER_COLUMNS = [CONTEXT_NAMES.index(name) for name in MODIFIERS]
_CONTRAST_COLUMNS = [CONTEXT_NAMES.index(name) for name in ("low_contrast", "its_low_contrast")]
CLEAN = 0.4  # most recordings without added noise have this contrast


def rarity(share: float | Doubles) -> Doubles:
    """Grows as a Gaussian's tail does, from about zero at one in a hundred."""
    tail: Doubles = np.sqrt(-2 * np.log(share)) - 3
    return tail


def terms(likeness: Floats | Doubles, context: Floats | Doubles) -> Floats | Doubles:
    """(..., likenesses x modifiers): what the voice score is a weighted sum of."""
    products = likeness[..., :, None] * context[..., None, _MODIFIER_COLUMNS]
    return products.reshape(*likeness.shape[:-1], -1)


@dataclass(frozen=True, slots=True)
class Verdict:
    speakers: list[int]  # the shortlist, best first
    probabilities: list[float]
    score: float
    likely: bool
    accepted: bool


@dataclass(frozen=True)
class Calibration:
    """Fitted by `tracker train`; docs/method.md has the formulae."""

    voice: Doubles  # (likenesses x modifiers,)
    surroundings: Doubles
    context: Doubles  # (4, context): log gain, offset, the bar, and the log of its slope
    clean_discount: float  # the share of a likeness that is not trusted in clean audio
    one_voice: float  # the halves of a clip of one voice are nearly always this alike

    @classmethod
    def load(cls, path: Path) -> "Calibration":
        fitted = json.loads(path.read_text())
        voice, context = (np.array(list(fitted[part].values())) for part in ("voice", "context"))
        surroundings = np.array(list(fitted["surroundings"].values()))
        return cls(
            voice.ravel(), surroundings, context.T, fitted["clean_discount"], fitted["one_voice"]
        )

    def judge(self, evidence: Evidence, enrolled: int, false_accepts: float) -> Verdict:
        voice = terms(evidence.likeness, evidence.context) @ self.voice
        if self.clean_discount:
            clean = evidence.context[:, _CONTRAST_COLUMNS].min(axis=1).clip(0, CLEAN) / CLEAN
            voice *= 1 - self.clean_discount * clean
        log_gain, offset, bar, log_slope = self.context @ evidence.context.T
        odds = voice * np.exp(log_gain) + offset + evidence.surroundings @ self.surroundings
        odds -= math.log(enrolled)
        order = np.argsort(-odds)
        probabilities = np.exp(odds - np.logaddexp.reduce(odds, initial=0))[order].tolist()
        # The bar is on the voice alone, so sitting in a member's car does not help a stranger.
        best = order[0]
        needed = bar[best] + math.exp(log_slope[best]) * rarity(false_accepts / enrolled)
        # At the default setting, a name must also be more likely right than wrong.
        likely = probabilities[0] >= FALSE_ACCEPTS / (FALSE_ACCEPTS + false_accepts)
        likely = likely and bool(evidence.comparable[best])
        accepted = bool(voice[best] >= needed and likely)
        return Verdict(
            evidence.speakers[order].tolist(), probabilities, float(odds[best]), likely, accepted
        )
