"""Open-set trials: random groups of recorded voices, tried with members and with strangers."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from tracker.lab.recordings import PLACES, SCENARIOS, TOWN, Voice
from tracker.tracking.engine import Engine
from tracker.tracking.gallery import Evidence, Gallery

GROUP_SIZES = (1, 1, 2, 3, 3, 5, 8, 15, 15, 15, 30, 80)
TRIALS_PER_GROUP = 24
REAL_SESSION_WEIGHT = 8  # few voices have a real second session, and they teach the most


@dataclass(frozen=True)
class Trial:
    scenario: str
    family: str
    enrolled: int
    evidence: Evidence
    speaker: int | None  # the talker's place in the gallery; None for a stranger


def _pick(voices: list[Voice], count: int, rng: Generator) -> list[int]:
    weights = np.array([REAL_SESSION_WEIGHT if voice.two_sessions else 1 for voice in voices])
    return list(rng.choice(len(voices), count, replace=False, p=weights / weights.sum()))


def group_trials(
    engine: Engine, voices: list[Voice], scenario: str, size: int, rng: Generator
) -> list[Trial]:
    """As many members as strangers, all of one family and as many as it can fill."""
    enrolled_as, heard_as, _ = SCENARIOS[scenario]
    like = voices[rng.integers(len(voices))]
    spread = TOWN if enrolled_as != "clean" and size < 30 and rng.random() < 0.6 else PLACES
    places = 1 if scenario == "shared noise" else spread
    pool = [
        voice
        for voice in voices
        if voice.family == like.family
        and voice.home // places == like.home // places
        and enrolled_as in voice.enrolments
        and voice.tests[heard_as]
    ]
    if len(pool) < 2:
        return []
    chosen = _pick(pool, min(size, 3 * len(pool) // 4), rng)
    gallery = Gallery(engine, [pool[at].enrolments[enrolled_as] for at in chosen])
    strangers = sorted(set(range(len(pool))) - set(chosen))
    trials = []
    for at in [
        *rng.choice(chosen, TRIALS_PER_GROUP // 2),
        *rng.choice(strangers, TRIALS_PER_GROUP // 2),
    ]:
        tests = pool[at].tests[heard_as]
        evidence = gallery.evidence(tests[rng.integers(len(tests))])
        speaker = chosen.index(at) if at in chosen else None
        trials.append(Trial(scenario, like.family, len(gallery), evidence, speaker))
    return trials


def mixed_trials(engine: Engine, voices: list[Voice], groups: int, rng: Generator) -> list[Trial]:
    shares = np.array([share for *_, share in SCENARIOS.values()])
    scenarios = rng.choice(list(SCENARIOS), groups, p=shares / shares.sum()).tolist()
    return [
        trial
        for scenario in scenarios
        for trial in group_trials(engine, voices, scenario, rng.choice(GROUP_SIZES), rng)
    ]
