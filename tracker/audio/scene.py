"""A car journey, staged with the shipped voices: three to enrol, and a stranger."""

from dataclasses import dataclass

import numpy as np

from tracker.audio import samples, simulate
from tracker.units import RATE, Floats

MEMBERS = ("amber", "indigo", "olive")
SCRIPT = (
    ("amber", 1), ("indigo", 1), ("olive", 1), ("slate", 1), ("amber", 2),
    ("slate", 2), ("olive", 2), ("indigo", 3),
)  # fmt: skip
SNR_DB = 18
LEVEL = 0.05
PAUSE_S = 0.6


@dataclass(frozen=True)
class Line:
    start: float
    end: float
    name: str | None  # None for the stranger


def _in_car(speech: Floats, seed: int) -> Floats:
    hiss = np.random.default_rng(seed).standard_normal(len(speech), np.float32)
    rumble = simulate.coloured(hiss, np.random.default_rng(0), 2, 5)
    return simulate.mixed(speech * (LEVEL / speech.std()), rumble, SNR_DB)


def enrolments() -> dict[str, Floats]:
    return {v.title(): _in_car(samples.line(v, 0), seed) for seed, v in enumerate(MEMBERS, 1)}


def conversation() -> tuple[Floats, list[Line]]:
    pause = np.zeros(int(PAUSE_S * RATE), np.float32)
    parts, lines = [pause], []
    for voice, index in SCRIPT:
        speech, start = samples.line(voice, index), sum(map(len, parts)) / RATE
        lines.append(
            Line(start, start + len(speech) / RATE, voice.title() if voice in MEMBERS else None)
        )
        parts += [speech / speech.std(), pause]
    return _in_car(np.concatenate([*parts, pause]), 0), lines
