"""Fits the constants of `tracker.tracking.confusion` to recorded voices."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.special import expit

from tracker.lab.fit_calibration import minimum
from tracker.lab.recordings import SCENARIOS, Voice
from tracker.tracking.confusion import FRAILTIES, closeness, frailties
from tracker.tracking.engine import Engine
from tracker.units import Doubles

SHRINKAGE = 1e-6
SHORT_S = 4
HARDEST = 0.1  # of clean enrolments count as hard to recognise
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


def _outcomes(engine: Engine, voices: list[Voice]) -> Iterator[tuple[Doubles, Doubles]]:
    """For each enrolment: a row for every other one that it may be taken for, and its own row."""
    owned = [(at, entry) for at, voice in enumerate(voices) for entry in voice.enrolments.values()]
    owners, entries = np.array([at for at, _ in owned]), [entry for _, entry in owned]
    keys, frail = np.array([entry.key for entry in entries]), frailties(engine, entries)
    ways = sorted({heard_as for _, heard_as, _ in SCENARIOS.values()})
    clips = [
        (at, engine.key(heard.voice))
        for at, voice in enumerate(voices)
        for heard in (heard for way in ways for heard in voice.tests[way])
        if heard.seconds < SHORT_S
    ]
    talkers, cosines = np.array([at for at, _ in clips]), np.array([k for _, k in clips]) @ keys.T
    for own, owner in enumerate(owners):
        if len(theirs := cosines[talkers == owner]):
            mistaken = (theirs > theirs[:, own, None]).mean(axis=0)
            talker = np.broadcast_to(frail[own], frail.shape)
            pairs = np.column_stack([closeness(keys @ keys[own]), talker, frail, mistaken])
            bar = np.quantile(cosines[talkers != owner, own], 1 - STRANGERS_PASSING)
            # Their own other enrolments stand in for twins, whom no corpus has.
            yield np.delete(pairs, own, 0), np.append(frail[own], (theirs[:, own] < bar).mean())


def fit_confusion(engine: Engine, towns: list[list[Voice]]) -> dict[str, Any]:
    """Pairs are of one family, as the people whom somebody enrols tend to be."""
    families = sorted({voice.family for town in towns for voice in town})
    groups = [[v for v in town if v.family == family] for town in towns for family in families]
    outcomes = [own for voices in groups if len(voices) > 1 for own in _outcomes(engine, voices)]
    mistaken = _logistic_fit(np.concatenate([pairs for pairs, _ in outcomes]), 0.5)
    likeness, talker, target = np.split(mistaken, [-2 * len(FRAILTIES), -len(FRAILTIES)])
    missed = _logistic_fit(np.array([own for _, own in outcomes]), 1)
    clean = [v.enrolments["clean"] for town in towns for v in town if "clean" in v.enrolments]
    often = expit(np.quantile(frailties(engine, clean) @ missed, 1 - HARDEST)).round(4)
    columns = np.column_stack([talker, target, missed]).tolist()
    frail = dict(zip(FRAILTIES, columns, strict=True))
    return {"likeness": likeness.tolist(), "often_missed": often, "frailties": frail}
