"""Open-set trials: random groups of recorded voices, tried with members and with strangers."""

from dataclasses import dataclass
from itertools import cycle

import numpy as np
from numpy.random import Generator

from tracker.embedding.engine import Engine
from tracker.scoring.gallery import Gallery, ScoreFeatures
from tracker.training.recordings import SCENARIOS, RecordedSpeaker

GROUP_SIZES = (1, 1, 2, 3, 3, 5, 8, 15, 15, 15, 30, 48)
TRIALS_PER_GROUP = 24
FEW = 3  # with no more enrolled, strangers are from the more alike half
REAL_SESSION_WEIGHT = 4  # few voices have a real second session, and they teach the most


@dataclass(frozen=True)
class Trial:
    scenario: str
    family: str
    enrolled: int
    features: ScoreFeatures
    speaker: int | None  # the talker's place in the gallery; None for a stranger


def _pick(voices: list[RecordedSpeaker], count: int, rng: Generator) -> list[int]:
    weights = np.array([REAL_SESSION_WEIGHT if voice.two_sessions else 1 for voice in voices])
    return list(rng.choice(len(voices), count, replace=False, p=weights / weights.sum()))


def group_trials(
    engine: Engine, voices: list[RecordedSpeaker], scenario: str, size: int, rng: Generator
) -> list[Trial]:
    """As many members as strangers, all of one family and as many as it can fill."""
    enrolled_as, tested_as, _, one_home = SCENARIOS[scenario]
    like = voices[rng.integers(len(voices))]
    pool = [
        voice
        for voice in voices
        if voice.family == like.family
        and (voice.home == like.home or not one_home)
        and enrolled_as in voice.enrolments
        and voice.tests[tested_as]
    ]
    if len(pool) < 2:
        return []
    chosen = _pick(pool, min(size, 3 * len(pool) // 4), rng)
    gallery = Gallery(engine, [pool[at].enrolments[enrolled_as] for at in chosen])
    strangers = sorted(set(range(len(pool))) - set(chosen))
    if len(chosen) <= FEW:
        embeddings = np.array([voice.enrolments[enrolled_as].embedding for voice in pool])
        nearness = (embeddings @ embeddings[chosen].T).max(axis=1)
        strangers = sorted(strangers, key=lambda at: -nearness[at])[: len(strangers) // 2 + 1]
    trials = []
    for at in [
        *rng.choice(chosen, TRIALS_PER_GROUP // 2),
        *rng.choice(strangers, TRIALS_PER_GROUP // 2),
    ]:
        tests = pool[at].tests[tested_as]
        test = tests[rng.integers(len(tests))]
        features = gallery.features(test, engine.embedding(test.sums))
        speaker = chosen.index(at) if at in chosen else None
        trials.append(Trial(scenario, like.family, len(chosen), features, speaker))
    return trials


def mixed_trials(
    engine: Engine, draws: list[list[RecordedSpeaker]], groups: int, rng: Generator
) -> list[Trial]:
    """Each draw is a recording of all the speakers, in its own places."""
    shares = np.array([scenario.share for scenario in SCENARIOS.values()])
    scenarios = rng.choice(list(SCENARIOS), groups, p=shares / shares.sum()).tolist()
    return [
        trial
        for scenario, voices in zip(scenarios, cycle(draws))
        for trial in group_trials(engine, voices, scenario, rng.choice(GROUP_SIZES), rng)
    ]
