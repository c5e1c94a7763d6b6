"""The recordings that the long systems are fitted to."""

import numpy as np
from numpy.random import Generator

from tracker.audio import simulate
from tracker.errors import TrackerError
from tracker.training.corpus import Corpus, family_of
from tracker.units import RATE, Floats

COHORT, COHORT_TAKE, TEST_TAKE = 80, 20 * RATE, 30 * RATE
FEWEST = 4

Named = list[tuple[str, Floats]]


def far_away(speech: Floats, noise: Floats, rng: Generator) -> Floats:
    """In a room, at 5 dB SNR."""
    return simulate.mixed(
        simulate.in_room(speech, rng), simulate.excerpt(noise, len(speech), rng), 5
    )


def cohort(corpus: Corpus) -> Named:
    """Two takes each of those with the most speech, from the largest family of voices."""
    rng, families = np.random.default_rng(0), list(map(family_of, corpus.speakers))
    largest = max(sorted(families), key=families.count)
    talk = {n: max(c, key=len) for n, c in corpus.speakers.items() if family_of(n) == largest}
    takes = []
    for name in sorted(talk, key=lambda name: -len(talk[name]))[:COHORT]:
        far = far_away(talk[name][-COHORT_TAKE:], corpus.hard_noise(rng), rng)
        takes += [(name, talk[name][:COHORT_TAKE]), (name, far)]
    return takes


def trials(corpus: Corpus) -> tuple[Named, Named]:
    """Enrolments and tests, from different sessions. Two tests in three are far away."""
    rng, enrolments, tests = np.random.default_rng(1), [], []
    for name, clips in corpus.speakers.items():
        if len(clips) > 1:
            *_, shorter, longer = sorted(clips, key=len)
            near, *far = (part[:TEST_TAKE] for part in np.array_split(longer, 3))
            enrolments.append((name, shorter[:TEST_TAKE]))
            tests += [
                (name, near),
                *((name, far_away(f, corpus.hard_noise(rng), rng)) for f in far),
            ]
    if len(enrolments) < FEWEST:
        raise TrackerError(
            "no_data",
            f"The fusion needs {FEWEST} speakers with two recordings each, not {len(enrolments)}.",
        )
    return enrolments, tests
