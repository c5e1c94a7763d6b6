"""Predicts, from enrolments alone, who will be taken for whom and who will be missed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tracker.embedding.engine import Engine
from tracker.embedding.extractor import unit
from tracker.scoring.gallery import Entry, Quality
from tracker.scoring.perceptron import logistic
from tracker.units import Doubles

# Fragmentation says only how a clip was cut.
CLIP_QUALITIES = tuple(name for name in Quality._fields if name != "fragmentation")
RISK_FEATURES = ("bias", *CLIP_QUALITIES, "spread")
COSINE_TERMS = ("linear", "cubic")
ROLES = ("talker", "target", "missed")
AT_RISK = 0.05  # of short clips in mixed conditions, which would sound more like the other person
NEAREST = 3  # others listed for each talker, so that the answer grows only as the roster does
BLOCK = 256


def risk_features(engine: Engine, entries: Sequence[Entry]) -> Doubles:
    """(speakers, `RISK_FEATURES`). `spread` is how far the augmentations move a voiceprint."""
    each = unit(engine.parts[0].augmentations(np.array([entry.sums for entry in entries])))
    spread = 1 - np.linalg.norm(each.mean(axis=1), axis=1)
    qualities = [[getattr(entry.quality, name) for name in CLIP_QUALITIES] for entry in entries]
    return np.column_stack([np.ones(len(entries)), qualities, spread])


def cosine_terms(cosines: Doubles) -> Doubles:
    """(..., `COSINE_TERMS`). Confusions rise slowly with the cosine at first, and then steeply."""
    return np.stack([cosines, cosines * cosines * cosines], axis=-1)


@dataclass(frozen=True)
class Confusability:
    """The weights of two logistic models, for confusions and for misses."""

    cosine: Doubles  # of `cosine_terms`
    often_missed: float  # few clean enrolments are missed more than this
    talker: Doubles  # of the `risk_features` of the one who is mistaken
    target: Doubles  # of the one they are taken for
    missed: Doubles  # and of one who goes unnamed

    @classmethod
    def of(cls, fitted: dict[str, Any]) -> "Confusability":
        weights = (np.array([fitted[role][name] for name in RISK_FEATURES]) for role in ROLES)
        cosine = np.array([fitted["cosine"][name] for name in COSINE_TERMS])
        return cls(cosine, fitted["often_missed"], *weights)


class Forecast:
    """The models' predictions for some speakers, who are known by their places in `entries`."""

    def __init__(self, engine: Engine, model: Confusability, entries: Sequence[Entry]) -> None:
        self._model, self._features = model, risk_features(engine, entries)
        self._embeddings = np.array([entry.embedding for entry in entries])

    def mistakes(self, talkers: Sequence[int]) -> Doubles:
        """(talkers, everyone) chances. Between identical voices it would be one half."""
        model, cosines = self._model, self._embeddings[talkers] @ self._embeddings.T
        risk = (self._features[talkers] @ model.talker)[:, None] + self._features @ model.target
        chances = logistic(cosine_terms(cosines) @ model.cosine + risk) / 2
        chances[range(len(talkers)), talkers] = 0
        return chances

    def worst_pairs(self) -> Iterator[tuple[float, int, int]]:
        """A chance, a talker, and whom they may be taken for: each talker's `NEAREST` worst."""
        for first in range(0, len(self._embeddings), BLOCK):
            talkers = range(len(self._embeddings))[first : first + BLOCK]
            for talker, chances in zip(talkers, self.mistakes(talkers), strict=True):
                for other in np.argpartition(-chances, min(NEAREST, len(chances) - 1))[:NEAREST]:
                    yield float(chances[other]), talker, int(other)

    def misses(self) -> Doubles:
        """The share of each one's speech that will go unnamed."""
        return logistic(self._features @ self._model.missed)
