"""The speaker-and-environment paper's trials: a quarter enrolled from 5 s, and tests of 2 s."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np
from numpy.random import Generator
from rich.progress import Progress

from tracker.audio import simulate
from tracker.machine import cores
from tracker.papers.experiments.dataset import Dataset
from tracker.papers.methods.front_end import Take
from tracker.papers.methods.likelihood import Scorer
from tracker.units import RATE, Doubles, Flags, Floats, Places

ENROLMENT, TEST, TESTS_EACH = 5 * RATE, 2 * RATE, 6
SNR_DB, ASSIGNMENTS = 5, 8

Whereabouts = Literal["own", "moved", "shared"]


@dataclass(frozen=True)
class TrialSet:
    """The scores from one assignment of noises and of who is enrolled."""

    speakers: list[str]  # of the tests
    member: Flags  # (tests,)
    same_noise: Flags  # (tests, enrolments)
    scores: dict[str, Doubles]  # (tests, enrolments), by system


def _heard(speech: Floats, noise: Floats | None, half: int, rng: Generator) -> Floats:
    """Enrolments draw on the first half of a noise, and tests on the second."""
    if noise is None:
        return speech
    sound = simulate.excerpt(np.array_split(noise, 2)[half], len(speech), rng)
    return simulate.mixed(speech, sound, SNR_DB)


def _trial_set(
    talk: Mapping[str, Floats],
    systems: Mapping[str, Scorer],
    noises: Sequence[Floats | None],
    whereabouts: Whereabouts,
    seed: int,
) -> TrialSet:
    rng, names = np.random.default_rng(seed), list(talk)
    homes: Places = rng.permutation(len(names)) % len(noises)
    if whereabouts == "shared":
        homes[:] = seed % len(noises)
    members = rng.permutation(len(names))[: max(2, len(names) // 4)]
    enrolments = [
        Take.of(names[at], _heard(talk[names[at]][:ENROLMENT], noises[homes[at]], 0, rng))
        for at in members
    ]
    tests, places = [], []
    for name, home in zip(names, homes, strict=True):
        for start in range(ENROLMENT, len(talk[name]) - TEST + 1, TEST)[:TESTS_EACH]:
            away = rng.integers(1, len(noises)) if whereabouts == "moved" else 0
            places.append(place := (home + away) % len(noises))
            tests.append(Take.of(name, _heard(talk[name][start:][:TEST], noises[place], 1, rng)))
    speakers = [test.speaker for test in tests]
    return TrialSet(
        speakers,
        np.isin(speakers, [own.speaker for own in enrolments]),
        np.equal.outer(places, homes[members]),
        {name: score(enrolments, tests) for name, score in systems.items()},
    )


def run_trials(
    dataset: Dataset, systems: Mapping[str, Scorer], progress: Progress
) -> dict[str, list[TrialSet]]:
    """Clean; in each set of noises; each in another noise than before; and all in one noise."""
    run_one = partial(_trial_set, dataset.talk(ENROLMENT + TEST), systems)
    conditions: dict[str, Callable[[int], TrialSet]] = {"clean": partial(run_one, [None], "own")}
    conditions |= {name: partial(run_one, noises, "own") for name, noises in dataset.noises.items()}
    everywhere = [noise for noises in dataset.noises.values() for noise in noises]
    if len(everywhere) > 1:
        conditions |= {kind: partial(run_one, everywhere, kind) for kind in ("moved", "shared")}
    seeds = range(dataset.repeats(ASSIGNMENTS))
    with ThreadPoolExecutor(cores()) as pool:
        return {
            name: list(progress.track(pool.map(run, seeds), len(seeds), description=name))
            for name, run in conditions.items()
        }
