"""Sets something heard beside the enrolled voices, and lists what speaks for the likeliest."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from tracker.features.conditions import Conditions, same_place
from tracker.tracking.engine import Engine, Heard, Part
from tracker.units import Floats, Places

SHORTLIST = 3
CROWD_PRIOR = 2  # the other speakers' scores count as if this many more had scored zero
KINSHIP_SCALE = 5  # brings the mean cosine among the enrolled to the size of the other context
LONG_S = 20  # beyond this, more speech makes nothing more certain
STRAY = 0.05  # the chance that a place fails to match itself

QUALITIES = ("brevity", "choppiness", "low_contrast", "mid_contrast", "top_contrast", "narrow")
SETTING = ("one", "alone", "kinship")
CONTEXT_NAMES = (*SETTING, *QUALITIES, *(f"its_{name}" for name in QUALITIES), "mismatch")
_NARROW = QUALITIES.index("narrow")


def likeness_names(engine: Engine) -> list[str]:
    return [
        f"{part.ear.name}.{name}"
        for part in engine.parts
        for name in ("key", "to_others", "its_to_others", *part.ear.likeness_names)
    ]


@dataclass(frozen=True, slots=True)
class Entry:
    """An enrolled voice, ready to be compared."""

    key: Floats
    voiceprint: Floats
    qualities: Floats
    place: Floats

    @classmethod
    def of(cls, engine: Engine, voiceprint: Heard) -> "Entry":
        return cls(engine.enrolled_key(voiceprint.voice), voiceprint.voice, *_described(voiceprint))


@dataclass(frozen=True, slots=True)
class Findings:
    """One row for each speaker on the shortlist."""

    speakers: Places
    likeness: Floats
    context: Floats
    same_place: Floats  # from 0 to 1: whether the surroundings are those of each one's enrolment
    crowding: float  # the log of the share of all the enrolled for whom they are


def _described(heard: Heard) -> tuple[Floats, Floats]:
    conditions = Conditions.of(heard.spectra)
    brevity = 1 / math.sqrt(min(heard.seconds, LONG_S) + 0.2) - 0.6
    contrast = np.log(conditions.contrast + 0.5) - 1
    choppiness = math.sqrt(heard.windows / heard.seconds) - 0.7
    qualities = np.array([brevity, choppiness, *contrast, conditions.narrow], np.float32)
    return qualities, conditions.place


class Gallery:
    def __init__(self, engine: Engine, entries: Sequence[Entry]) -> None:
        def copies(part: Part, some: slice) -> Floats:
            return part.copies(np.array([entry.voiceprint for entry in entries[some]]))

        self._parts = engine.parts
        self._comparisons = [
            part.ear.comparison(len(entries), partial(copies, part)) for part in self._parts
        ]
        keys = np.array([entry.key for entry in entries])
        self._keys = [keys[:, part.key] / part.share for part in self._parts]
        self._shares = np.array([part.share for part in self._parts], np.float32)
        self._places = np.array([entry.place for entry in entries])
        self._qualities = np.array([entry.qualities for entry in entries])
        # Voices that share an accent or a microphone are all alike, and so will strangers be.
        self._crowd = len(entries) - 1 + CROWD_PRIOR
        self._to_others = (self._cosines(keys.sum(axis=0)) - 1) / self._crowd
        self._kinship = KINSHIP_SCALE * float(self._shares @ self._to_others.mean(axis=1))

    def findings(self, heard: Heard, key: Floats) -> Findings:
        cosines = self._cosines(key)
        best = np.argsort(-self._shares @ cosines)[:SHORTLIST]
        to_others = (cosines.sum(axis=1, keepdims=True) - cosines[:, best]) / self._crowd
        of_keys, likeness = np.stack([cosines[:, best], to_others, self._to_others[:, best]], 1), []
        for part, compare, own in zip(self._parts, self._comparisons, of_keys, strict=True):
            likeness.append(own)
            if compare:
                voice, own_key = heard.voice[part.voice], key[part.key] / math.sqrt(part.share)
                likeness.append(compare(voice, own_key, best))

        qualities, place = _described(heard)
        matches, theirs = same_place(self._places, place), self._qualities[best]
        context = np.empty((len(best), len(CONTEXT_NAMES)), np.float32)
        context[:] = 1, CROWD_PRIOR / self._crowd, self._kinship, *qualities, *qualities, 0
        context[:, -1 - len(QUALITIES) : -1] = theirs
        context[:, -1] = np.abs(theirs[:, _NARROW] - qualities[_NARROW])
        crowding = math.log(matches.sum() / len(matches) + STRAY)
        return Findings(best, np.concatenate(likeness).T, context, matches[best], crowding)

    def _cosines(self, key: Floats) -> Floats:
        """(ears, speakers)"""
        by_ear = zip(self._keys, self._parts, strict=True)
        return np.array([keys @ key[part.key] for keys, part in by_ear])
