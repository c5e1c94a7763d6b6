"""Sets something heard beside the enrolled voices, and lists what speaks for the likeliest."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tracker.features.conditions import Conditions
from tracker.tracking.engine import Engine, Heard
from tracker.units import Flags, Floats, Places

SHORTLIST = 3
CROWD_PRIOR = 2  # the other speakers' scores count as if this many more had scored zero
LONG_S = 20  # beyond this, more speech makes nothing more certain
TOLERANCE = 0.5  # nats by which two spectra may differ and still be from one place
STAYS = 0.5  # the chance that somebody is heard where they enrolled

QUALITIES = ("brevity", "choppiness", "low_contrast", "mid_contrast", "top_contrast", "narrow")
SETTING = ("one", "alone", "known_place", "shared_place", "mismatch")
CONTEXT_NAMES = (*SETTING, *QUALITIES, *(f"its_{name}" for name in QUALITIES))
SURROUNDINGS_NAMES = ("high_energy", "low_energy")


def likeness_names(engine: Engine) -> tuple[str, ...]:
    return ("key", "to_others", "its_to_others", "among_all", *engine.similarity_names)


@dataclass(frozen=True, slots=True)
class Entry:
    """An enrolled voice, ready to be compared."""

    key: Floats
    template: Floats
    qualities: Floats
    shapes: Floats

    @classmethod
    def of(cls, engine: Engine, voiceprint: Heard) -> "Entry":
        return cls(*engine.template(voiceprint), *_described(voiceprint))


@dataclass(frozen=True, slots=True)
class Evidence:
    """One row for each speaker on the shortlist."""

    speakers: Places
    likeness: Floats
    context: Floats
    surroundings: Floats
    comparable: Flags


def _described(heard: Heard) -> tuple[Floats, Floats]:
    conditions = Conditions.of(heard.spectra)
    brevity = 1 / math.sqrt(min(heard.seconds, LONG_S) + 0.2) - 0.6
    contrast = np.log(conditions.contrast + 0.5) - 1
    choppiness = math.sqrt(heard.windows / heard.seconds) - 0.7
    return np.array(
        [brevity, choppiness, *contrast, conditions.narrow], np.float32
    ), conditions.shapes


class Gallery:
    def __init__(self, engine: Engine, entries: Sequence[Entry]) -> None:
        self._engine = engine
        self._compare = engine.comparison([entry.template for entry in entries])
        self._keys = np.array([entry.key for entry in entries])
        self._shapes = np.stack([entry.shapes for entry in entries], axis=-1)
        self._qualities = np.array([entry.qualities for entry in entries])
        # Voices that share an accent or a microphone are all alike, and so will strangers be.
        self._crowd = len(entries) - 1 + CROWD_PRIOR
        self._to_others = (self._keys @ self._keys.sum(axis=0) - 1) / self._crowd
        self._among_all = self._to_others.mean()

    def __len__(self) -> int:
        return len(self._keys)

    def evidence(self, heard: Heard) -> Evidence:
        key = self._engine.key(heard.voice)
        cosines = self._keys @ key
        best = np.argpartition(-cosines, min(SHORTLIST, len(self)) - 1)[:SHORTLIST]
        qualities, shapes = _described(heard)

        likeness = np.empty((len(best), 4 + len(self._engine.similarity_names)), np.float32)
        likeness[:, 0] = cosines[best]
        likeness[:, 1] = (cosines.sum() - cosines[best]) / self._crowd
        likeness[:, 2] = self._to_others[best]
        likeness[:, 3] = self._among_all
        likeness[:, 4:] = self._compare(heard.voice, key, best)

        gaps = self._shapes - shapes[..., None]
        squares = (gaps * gaps).sum(axis=1) / shapes.shape[1]
        matches = 0.05 + 1 / (1 + (squares / TOLERANCE**2) ** 2)  # (2, speakers)
        typical = matches.sum(axis=1) / len(self)
        # A match counts only as far as it tells the enrolled apart: not at all if all share it.
        surroundings = np.log(STAYS * matches[:, best].T / typical + (1 - STAYS))

        context = np.empty((len(best), len(CONTEXT_NAMES)), np.float32)
        context[:, :4] = 1, CROWD_PRIOR / self._crowd, matches[1].max(), typical[1]
        context[:, len(SETTING) : -len(QUALITIES)] = qualities
        context[:, -len(QUALITIES) :] = self._qualities[best]
        context[:, 4] = np.abs(context[:, -1] - qualities[-1])
        comparable = (context[:, 4] < 0.5) | self._engine.crosses_bandwidths
        likeness[~comparable] = surroundings[~comparable] = 0
        return Evidence(best, likeness, context, surroundings, comparable)
