"""Conversations simulated from the training voices: overlaps, interjections and uneven levels."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from tracker.audio import simulate
from tracker.training.corpus import Corpus, family_of, without_pauses
from tracker.units import RATE, Floats

LENGTH_S, ENROLMENT_S, ABSENT = 45, 5, 4
INTERJECTIONS = 0.25  # for each turn

Span = tuple[float, float, str]
"""The start and the end in seconds, and who is talking."""


@dataclass(frozen=True)
class Conversation:
    samples: Floats
    turns: list[Span]
    enrolments: dict[str, Floats]  # of all the talkers but one, and of some who are absent


def _script(talkers: list[str], rng: Generator) -> list[Span]:
    turns: list[Span] = []
    start, talker = 0.5, talkers[0]
    while (end := start + min(12, 0.6 + rng.lognormal(0.8, 0.8))) < LENGTH_S - 1:
        turns.append((start, end, talker))
        others = [other for other in talkers if other != talker]
        if end - start > 2 and rng.random() < INTERJECTIONS:
            at = rng.uniform(start + 0.5, end - 1)
            turns.append((at, at + rng.uniform(0.3, 0.8), str(rng.choice(others))))
        start, talker = end + max(-0.5, rng.normal(0.25, 0.45)), str(rng.choice(others))
    return turns


def _conversation(corpus: Corpus, rng: Generator) -> Conversation:
    """The talkers share an accent and a microphone, if enough speakers do."""
    names = [str(name) for name in rng.permutation(list(corpus.speakers))]
    family = family_of(names[0])
    names.sort(key=lambda name: family_of(name) != family)
    count, enrolments, speech = int(rng.integers(2, 5)), {}, {}
    for name in names[: count + ABSENT]:
        sessions = [without_pauses(clip) for clip in sorted(corpus.speakers[name], key=len)]
        enrolments[name] = sessions[0][: ENROLMENT_S * RATE]
        later = (
            sessions[-1]
            if sessions[1:]
            else sessions[0][min(ENROLMENT_S * RATE, len(sessions[0]) // 2) :]
        )
        speech[name] = later * float(10 ** rng.normal(0, 0.15) / later.std())
    turns, samples = _script(names[:count], rng), np.zeros(LENGTH_S * RATE, np.float32)
    for start, end, talker in turns:
        line = simulate.excerpt(speech[talker], int((end - start) * RATE), rng)
        samples[int(start * RATE) :][: len(line)] += line
    if rng.random() < 0.7:
        samples = simulate.in_room(samples, rng, direct_db=rng.uniform(-6, 8))
    noise = simulate.excerpt(corpus.place(rng), len(samples), rng)
    samples = simulate.mixed(simulate.coloured(samples, rng, 3), noise, rng.uniform(8, 30))
    del enrolments[names[rng.integers(count)]]
    return Conversation(samples, turns, enrolments)


def simulated_conversations(corpus: Corpus, count: int, seed: int = 0) -> list[Conversation]:
    return [_conversation(corpus, np.random.default_rng([seed, number])) for number in range(count)]
