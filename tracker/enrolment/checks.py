"""The fitted checks that keep another person's voice out of an enrolment."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, Self

from pydantic import BaseModel

from tracker.embedding.engine import Engine
from tracker.enrolment.overlap import OverlapDetector
from tracker.enrolment.purity import noise_margin, purity_features
from tracker.frontend.clip import Piece
from tracker.scoring.confusability import CLIP_QUALITIES
from tracker.scoring.gallery import Entry


class Logistic(BaseModel):
    bias: float
    weights: dict[str, float]

    def log_odds(self, features: Mapping[str, float]) -> float:
        return self.bias + sum(weight * features[name] for name, weight in self.weights.items())


def pair_features(engine: Engine, one: Entry, other: Entry) -> dict[str, float]:
    """The cosines of two voiceprints, and the recording conditions that bear on them."""
    features = {f"{p.name}.cosine": p.cosine(one.embedding, other.embedding) for p in engine.parts}
    for name in CLIP_QUALITIES:
        both = getattr(one.quality, name), getattr(other.quality, name)
        features |= {f"least_{name}": min(both), f"most_{name}": max(both)}
    return features


class Checks(BaseModel):
    """Fitted by `tracker train`. Thresholds are in log-odds."""

    taking_turns: Logistic  # on `purity_features`
    talking_at_once: Logistic
    second_voice_advised: float
    second_voice_refused: float
    same_speaker: Logistic  # on `pair_features`
    same_speaker_needed: float

    @classmethod
    def of(cls, engine: Engine) -> Self:
        return cls.model_validate(engine.manifest.enrolment)

    def second_voice(self, features: Mapping[str, float]) -> float:
        return max(self.taking_turns.log_odds(features), self.talking_at_once.log_odds(features))


@dataclass(frozen=True)
class Checker:
    """The checks, with the models whose features they weigh."""

    checks: Checks
    engine: Engine
    overlap: OverlapDetector

    def second_voice(self, pieces: Sequence[Piece]) -> Literal["no", "doubtful", "yes"]:
        features = purity_features(self.engine, self.overlap, pieces)
        odds = self.checks.second_voice(features)
        if odds > self.checks.second_voice_refused + noise_margin(features):
            return "yes"
        return "doubtful" if odds > self.checks.second_voice_advised else "no"

    def same_speaker(self, one: Entry, other: Entry) -> bool:
        odds = self.checks.same_speaker.log_odds(pair_features(self.engine, one, other))
        return odds >= self.checks.same_speaker_needed
