"""Compares a test with the enrolled voiceprints, and gives score features for the nearest few."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from tracker.embedding.engine import Engine, Part
from tracker.embedding.statistics import Statistics
from tracker.frontend.conditions import Conditions, environment_match
from tracker.units import Floats, Places

SHORTLIST = 3
COHORT_PRIOR = 2  # the other speakers' cosines count as if this many more had been zero
HOMOGENEITY_SCALE = 5  # brings the mean cosine among the enrolled to the size of the other context
LONG_S = 20  # beyond this, more speech makes nothing more certain
MISMATCH_FLOOR = 0.05  # the chance that an environment fails to match itself


class Quality(NamedTuple):
    """The quality measures of a test or an enrolment, each near 0 for a usual one."""

    brevity: float
    fragmentation: float  # windows for each second of speech
    low_contrast: float  # between high- and low-energy frames, in three frequency ranges
    mid_contrast: float
    top_contrast: float
    narrow: float
    reverberance: float

    @classmethod
    def of(cls, statistics: Statistics, conditions: Conditions) -> "Quality":
        brevity = 1 / math.sqrt(min(statistics.seconds, LONG_S) + 0.2) - 0.6
        fragmentation = math.sqrt(statistics.windows / statistics.seconds) - 0.7
        low, middle, top = (np.log(conditions.contrast + 0.5) - 1).tolist()
        narrow = float(np.float32(conditions.narrow))
        return cls(brevity, fragmentation, low, middle, top, narrow, conditions.reverberance)


class Mismatch(NamedTuple):
    """How a test's channel differs from an enrolment's. Each is lowest if they are the same."""

    bandwidth: float
    contrast: float
    reverberance: float
    environment: float
    spectrum: float

    @classmethod
    def of(cls, test: "Entry", enrolled: "Entry") -> "Mismatch":
        def log_gap(gaps: Floats) -> float:
            return math.log(float(gaps @ gaps) / len(gaps) + 0.05) / 2

        ours, theirs = test.quality, enrolled.quality
        return cls(
            abs(ours.narrow - theirs.narrow),
            abs(ours.mid_contrast - theirs.mid_contrast),
            abs(ours.reverberance - theirs.reverberance),
            log_gap(test.conditions.environment - enrolled.conditions.environment),
            log_gap(test.conditions.spectrum - enrolled.conditions.spectrum),
        )


CONTEXT_NAMES = (
    "bias",
    "smallness",  # 1 with one enrolled, and towards 0 with many
    "homogeneity",  # how alike the enrolled are
    *Quality._fields,
    *(f"enrolled_{name}" for name in Quality._fields),
    *(f"{name}_mismatch" for name in Mismatch._fields),
)
"""The side information of one trial."""


def similarity_names(engine: Engine) -> list[str]:
    """Of the columns of `ScoreFeatures.similarities`."""
    return [
        f"{part.name}.{name}"
        for part in engine.parts
        for name in ("cosine", "to_others", "enrolled_to_others", *part.extractor.similarity_names)
    ]


@dataclass(frozen=True, slots=True)
class Entry:
    """An enrolled speaker's voiceprint, ready to be compared."""

    embedding: Floats
    sums: Floats
    quality: Quality
    conditions: Conditions

    @classmethod
    def of(cls, engine: Engine, voiceprint: Statistics) -> "Entry":
        embedding = engine.enrolled_embedding(voiceprint.sums)
        conditions = Conditions.of(voiceprint.spectra)
        quality = Quality.of(voiceprint, conditions)
        return cls(embedding, voiceprint.sums, quality, conditions)


@dataclass(frozen=True, slots=True)
class ScoreFeatures:
    """What calibration weighs. Each array has a row for each speaker on the shortlist."""

    speakers: Places
    similarities: Floats
    context: Floats
    environment_match: Floats  # from 0 to 1, with each one's enrolment
    crowding: float  # the log of the share of all the enrolled whose environment matches


class Gallery:
    def __init__(self, engine: Engine, entries: Sequence[Entry]) -> None:
        def voiceprints(part: Part, some: slice) -> Floats:
            return part.augmentations(np.array([entry.sums for entry in entries[some]]))

        self._parts, self._entries = engine.parts, entries
        self._comparisons = [
            part.extractor.comparison(len(entries), partial(voiceprints, part))
            for part in self._parts
        ]
        embeddings = np.array([entry.embedding for entry in entries])
        self._embeddings = [embeddings[:, part.embedding] / part.weight for part in self._parts]
        self._weights = np.array([part.weight for part in self._parts], np.float32)
        self._environments = np.array([entry.conditions.environment for entry in entries])
        # Voices that share an accent or a microphone are all alike, and so will strangers be.
        self._others = len(entries) - 1 + COHORT_PRIOR
        self._to_others = (self._cosines(embeddings.sum(axis=0)) - 1) / self._others
        self._homogeneity = HOMOGENEITY_SCALE * float(self._weights @ self._to_others.mean(axis=1))

    def features(self, test: Statistics, embedding: Floats) -> ScoreFeatures:
        """`embedding` is the engine's for the test."""
        cosines = self._cosines(embedding)
        best = np.argsort(-self._weights @ cosines)[:SHORTLIST]
        to_others = (cosines.sum(axis=1, keepdims=True) - cosines[:, best]) / self._others
        common, rows = np.stack([cosines[:, best], to_others, self._to_others[:, best]], 1), []
        for part, compare, shared in zip(self._parts, self._comparisons, common, strict=True):
            rows.append(shared)
            if compare:
                own_embedding = embedding[part.embedding] / math.sqrt(part.weight)
                rows.append(compare(test.sums[part.sums], own_embedding, best))

        conditions = Conditions.of(test.spectra)
        own = Entry(embedding, test.sums, Quality.of(test, conditions), conditions)
        general = 1, COHORT_PRIOR / self._others, self._homogeneity, *own.quality
        shortlist = (self._entries[at] for at in best.tolist())
        context = [(*general, *entry.quality, *Mismatch.of(own, entry)) for entry in shortlist]
        matches = environment_match(self._environments, conditions.environment)
        crowding = math.log(matches.sum() / len(matches) + MISMATCH_FLOOR)
        return ScoreFeatures(
            best, np.concatenate(rows).T, np.array(context, np.float32), matches[best], crowding
        )

    def _cosines(self, embedding: Floats) -> Floats:
        """(extractors, speakers)"""
        by_part = zip(self._embeddings, self._parts, strict=True)
        return np.array([enrolled @ embedding[part.embedding] for enrolled, part in by_part])
