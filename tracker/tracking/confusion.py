"""Foresees, from enrolments alone, who will be taken for whom and who will go unnamed."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tracker.tracking.ear import unit
from tracker.tracking.engine import Engine
from tracker.tracking.gallery import QUALITIES, Entry
from tracker.units import Doubles

_TELLING = [name for name in QUALITIES if name != "choppiness"]  # that is only how a clip was cut
FRAILTIES = ("one", *_TELLING, "spread")
AT_RISK = 0.05  # of short clips in mixed conditions, which would sound more like the other person


def frailties(engine: Engine, entries: Sequence[Entry]) -> Doubles:
    """(speakers, `FRAILTIES`). The last is how far a voiceprint moves with the conditions."""
    copies = unit(engine.parts[0].copies(np.array([entry.voiceprint for entry in entries])))
    spread = 1 - np.linalg.norm(copies.mean(axis=1), axis=1)
    qualities = np.array([entry.qualities for entry in entries])[:, np.isin(QUALITIES, _TELLING)]
    return np.column_stack([np.ones(len(entries)), qualities, spread])


def closeness(cosines: Doubles) -> Doubles:
    """(..., 2) from the cosines of voiceprints. Mix-ups rise slowly at first, and then steeply."""
    return np.stack([cosines, cosines * cosines * cosines], axis=-1)


def _logistic(odds: Doubles) -> Doubles:
    chance: Doubles = np.exp(-np.logaddexp(0, -odds))
    return chance


@dataclass(frozen=True)
class Confusion:
    """Logistic models, fitted by `tracker train`."""

    likeness: Doubles  # the weights of `closeness`
    often_missed: float  # few clean enrolments are missed more than this
    talker: Doubles  # the weights of the frailties of the one who is mistaken
    target: Doubles  # of the one they are taken for
    missed: Doubles  # and of one who goes unnamed

    @classmethod
    def of(cls, fitted: dict[str, Any]) -> "Confusion":
        weights = np.transpose([fitted["frailties"][name] for name in FRAILTIES])
        return cls(np.array(fitted["likeness"]), fitted["often_missed"], *weights)

    def mistakes(self, cosines: Doubles, talkers: Doubles, targets: Doubles) -> Doubles:
        """(talkers, targets) chances. Between identical voices it would be a toss-up."""
        frailty = (talkers @ self.talker)[:, None] + targets @ self.target
        return _logistic(closeness(cosines) @ self.likeness + frailty) / 2

    def misses(self, talkers: Doubles) -> Doubles:
        return _logistic(talkers @ self.missed)
