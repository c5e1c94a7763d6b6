"""Conversations simulated from the training voices: overlaps, interjections and uneven levels."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.random import Generator

from tracker.audio import simulate
from tracker.training.corpus import Corpus, family_of, without_pauses
from tracker.units import RATE, Floats

SHORTEST_S, LONGEST_S, ABSENT = 40, 180, 10
ENOUGH_S = 30  # of speech. Those with less are cast less often, and fall silent when it runs out.
INTERJECTIONS = 0.25  # at most, for each second of a turn
SETTINGS = {"close": 0.2, "call": 0.15, "room": 0.5, "call in a room": 0.15}

Span = tuple[float, float, str]
"""The start and the end in seconds, and who is talking."""
Channel = Callable[[Floats], Floats]


@dataclass(frozen=True)
class Conversation:
    samples: Floats
    turns: list[Span]
    enrolments: dict[str, Floats]  # of all the talkers but one, and of some who are absent


def _script(supply_s: dict[str, float], rng: Generator) -> list[Span]:
    """Nobody says more than their supply, so no audio is heard twice."""
    turns: list[Span] = []
    length_s = SHORTEST_S * (LONGEST_S / SHORTEST_S) ** rng.random()
    left, typical_s, liveliness = dict(supply_s), rng.uniform(1.5, 4.5), rng.uniform(0.1, 1)
    arrivals = {
        one: rng.uniform(0, length_s) * (at > 1) * (rng.random() < 0.4)
        for at, one in enumerate(left)
    }
    keenness = dict(zip(left, rng.gamma(2, size=len(left)), strict=True))

    def speak(start: float, seconds: float, after: str) -> Span | None:
        present = (one for one in left if one != after and arrivals[one] <= start)
        if not (able := [one for one in present if left[one] > 0.5]):
            return None
        talker = max(able, key=lambda one: keenness[one] * rng.exponential())
        seconds = min(seconds, left[talker], length_s - 1 - start)
        left[talker] -= seconds
        turns.append((start, start + seconds, talker))
        return turns[-1]

    start, talker = 0.5, ""
    while start < length_s - 2 and (
        turn := speak(start, min(15, 0.4 + typical_s * rng.lognormal(0, 0.9)), talker)
    ):
        _, end, talker = turn
        for _ in range(rng.poisson(INTERJECTIONS * liveliness * max(0, end - start - 1))):
            speak(rng.uniform(start + 0.5, end - 0.5), min(3, rng.lognormal(-0.5, 0.6)), talker)
        start = end + max(-2, (start - end) / 2, rng.normal(0.6 - 0.6 * liveliness, 0.7))
    return turns


def _in_another_mood(line: Floats, moodiness: float, rng: Generator) -> Floats:
    """People vary more from turn to turn than readers do."""
    changed = simulate.at_speed(line, rng.lognormal(0, 0.015 * moodiness))
    changed = simulate.coloured(changed, rng, moodiness, rng.normal(0, 0.7 * moodiness))
    return changed[: len(line)] * float(10 ** rng.normal(0, 0.1))


def _channel(corpus: Corpus, setting: str, seed: int) -> Channel:
    """The same seed gives the same line, room and microphone."""

    def through(samples: Floats) -> Floats:
        rng = np.random.default_rng(seed)
        room = corpus.room(rng)
        samples = simulate.coloured(samples, rng, 2.5)
        samples = simulate.over_phone(samples, rng) if "call" in setting else samples
        return simulate.convolved(samples, room) if "room" in setting else samples

    return through


def _conversation(corpus: Corpus, rng: Generator) -> Conversation:
    """The talkers share an accent and a microphone, if enough speakers do."""
    seconds = {name: max(map(len, clips)) / RATE for name, clips in corpus.speakers.items()}
    order = {name: rng.exponential() / min(1, own / ENOUGH_S) ** 4 for name, own in seconds.items()}
    weights = {name: len(clips) ** 3 for name, clips in corpus.speakers.items()}
    family = family_of(min(order, key=lambda name: order[name] / weights[name]))
    names = sorted(order, key=lambda name: (family_of(name) != family, order[name]))
    setting = str(rng.choice(list(SETTINGS), p=list(SETTINGS.values())))
    count = 2 if "call" in setting else int(rng.choice([2, 3, 3, 4, 4, 5]))
    seed, noise = int(rng.integers(1 << 30)), partial(simulate.excerpt, corpus.hard_noise(rng))
    channel = _channel(corpus, setting, seed)
    snr_db = rng.uniform(8, 22) if "room" in setting else rng.uniform(15, 45)

    speech: dict[str, Floats] = {}
    enrolments, enrolled_there = {}, rng.random() < 0.4
    for name in names[: count + ABSENT]:
        sessions = [without_pauses(clip) for clip in sorted(corpus.speakers[name], key=len)]
        split = min(int(rng.choice([5, 5, 10])) * RATE, max(5 * RATE, len(sessions[0]) // 3))
        clip, later = sessions[0][:split], sessions[-1][0 if sessions[1:] else split :]
        if len(speech) < count and len(later):
            speech[name] = later * float(10 ** rng.normal(0, 0.15) / later.std())
            if enrolled_there:
                clip = simulate.mixed(channel(clip), noise(len(clip), rng), snr_db)
            elif "call" in setting and rng.random() < 0.5:
                clip = _channel(corpus, "call", seed)(clip)
        enrolments[name] = clip if name in speech else clip[: 5 * RATE]

    turns = _script({name: len(own) / RATE for name, own in speech.items()}, rng)
    samples = np.zeros(int(RATE * (2 + max(end for _, end, _ in turns))), np.float32)
    moodiness = rng.uniform(0.2, 1.6)
    for start, end, talker in turns:
        line, speech[talker] = np.split(speech[talker], [int((end - start) * RATE)])
        line = _in_another_mood(line, moodiness, rng)
        samples[int(start * RATE) :][: len(line)] += line
    del enrolments[str(rng.choice(list(speech)))]
    samples = simulate.mixed(channel(samples), noise(len(samples), rng), snr_db)
    return Conversation(samples, turns, enrolments)


def simulated_conversations(
    corpus: Corpus, count: int, seed: Sequence[int] = (0,)
) -> list[Conversation]:
    return [_conversation(corpus, np.random.default_rng([*seed, at])) for at in range(count)]
