"""Fits the constants of `tracker.scoring.confusability` to recorded voices."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.special import expit

from tracker.embedding.engine import Engine
from tracker.scoring.confusability import (
    COSINE_TERMS,
    RISK_FEATURES,
    ROLES,
    cosine_terms,
    risk_features,
)
from tracker.training.fit_calibration import minimum, named
from tracker.training.recordings import NOISY_HOMES, RecordedSpeaker
from tracker.units import Doubles

SHRINKAGE = 1e-6
SHORT_S = 4
# The forecast is for everyday conditions, in equal shares.
WAYS, CLIPS = ("clean", "home", "home 8 kHz", "later", "away", "room", "phone"), 6
HARDEST = 0.2  # of clean enrolments count as hard to recognise
STRANGERS_PASSING = 0.01  # a clip is missed if more of the others' clips are as like its owner


def _logistic_fit(rows: Doubles, ceiling: float) -> Doubles:
    """The last column is the share to be foreseen."""
    inputs, shares = rows[:, :-1], rows[:, -1]

    def loss(constants: Doubles) -> tuple[float, Doubles]:
        rising = expit(inputs @ constants).clip(1e-9, 1 - 1e-9)
        chances = ceiling * rising
        value = -(shares * np.log(chances) + (1 - shares) * np.log1p(-chances)).mean()
        return value, (chances - shares) * (1 - rising) / (1 - chances) @ inputs / len(inputs)

    return minimum(loss, np.full(inputs.shape[1], SHRINKAGE)).round(4)


def _outcomes(engine: Engine, voices: list[RecordedSpeaker]) -> Iterator[tuple[Doubles, Doubles]]:
    """For each enrolment: a row for every other one that it may be taken for, and its own row."""
    owned = [
        (at, entry)
        for at, voice in enumerate(voices)
        for kind, entry in voice.enrolments.items()
        if kind == "clean" or voice.home < NOISY_HOMES  # quiet rooms would hide what noise does
    ]
    owners, entries = np.array([at for at, _ in owned]), [entry for _, entry in owned]
    embeddings, risks = (
        np.array([entry.embedding for entry in entries]),
        risk_features(engine, entries),
    )
    clips = [
        (at, engine.embedding(test.sums))
        for at, voice in enumerate(voices)
        for test in (test for way in WAYS for test in voice.tests[way][:CLIPS])
        if test.seconds < SHORT_S
    ]
    talkers, cosines = (
        np.array([at for at, _ in clips]),
        np.array([k for _, k in clips]) @ embeddings.T,
    )
    for own, owner in enumerate(owners):
        if len(theirs := cosines[talkers == owner]):
            mistaken = (theirs > theirs[:, own, None]).mean(axis=0)
            talker = np.broadcast_to(risks[own], risks.shape)
            pairs = np.column_stack(
                [cosine_terms(embeddings @ embeddings[own]), talker, risks, mistaken]
            )
            threshold = np.quantile(cosines[talkers != owner, own], 1 - STRANGERS_PASSING)
            # Their own other enrolments stand in for twins, whom no corpus has.
            yield (
                np.delete(pairs, own, 0),
                np.append(risks[own], (theirs[:, own] < threshold).mean()),
            )


def fit_confusability(engine: Engine, draws: list[list[RecordedSpeaker]]) -> dict[str, Any]:
    """Pairs are of one family, as the people whom somebody enrols tend to be."""
    families = sorted({voice.family for draw in draws for voice in draw})
    groups = [[v for v in draw if v.family == family] for draw in draws for family in families]
    outcomes = [own for voices in groups if len(voices) > 1 for own in _outcomes(engine, voices)]
    mistaken = _logistic_fit(np.concatenate([pairs for pairs, _ in outcomes]), 0.5)
    similarities, talker, target = np.split(
        mistaken, [-2 * len(RISK_FEATURES), -len(RISK_FEATURES)]
    )
    missed = _logistic_fit(np.array([own for _, own in outcomes]), 1)
    clean = [v.enrolments["clean"] for draw in draws for v in draw if "clean" in v.enrolments]
    often = expit(np.quantile(risk_features(engine, clean) @ missed, 1 - HARDEST)).round(4)
    by_role = zip(ROLES, (talker, target, missed), strict=True)
    return {
        "cosine": named(COSINE_TERMS, similarities),
        "often_missed": float(often),
        **{role: named(RISK_FEATURES, weights) for role, weights in by_role},
    }
