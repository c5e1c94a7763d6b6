"""An extractor that stands on a speaker network, with WCCN and a cohort as its back end."""

import math
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from tracker.embedding.augmentations import AUGMENTATIONS, WIDEBAND
from tracker.embedding.extractor import Comparison, Extractor, unit
from tracker.embedding.network import Network, NetworkParts
from tracker.embedding.wccn import Wccn
from tracker.frontend.tagger import FAINT_SPEECH, Frames
from tracker.units import FRAME_RATE, Floats, Places

LEVEL = -3  # of a typical log filterbank
NEAREST_IN_COHORT = 20
GALLERY_CENTRING, GALLERY_WHITENING, FEW_SPEAKERS = 0.9, 0.6, 4
WHITENED_SPEAKERS, BLOCK_SPEAKERS = 500, 64

_KINDS = {
    "reverberant": [bool(one.room or one.hard_room) and not one.line for one in AUGMENTATIONS],
    "noisy": [not (one.room or one.hard_room or one.line) for one in AUGMENTATIONS],
    "narrowband": [bool(one.line) for one in AUGMENTATIONS],
}
_BY_KIND = np.array([[0, *np.divide(own, sum(own))] for own in _KINDS.values()], np.float32)

Normalisation = Callable[[Frames, int], Floats]
"""Gives a network's input for the frames from some place on."""


def mean_normalised(frames: Frames, start: int) -> Floats:
    """By the mean of all the speech in the context: a short window's own would hold its vowels."""
    spoken = frames.speech > FAINT_SPEECH
    spoken[start:] = True
    features: Floats = frames.logs[start:] - frames.logs[spoken].mean(axis=0)
    return features


def level_normalised(frames: Frames, start: int) -> Floats:
    """Keeps the long-term spectrum, which mean normalisation takes out."""
    return frames.logs[start:] - LEVEL


class _Similarities(NamedTuple):
    """Each is (speakers,). The first eight are cosines of the test with their voiceprints."""

    clean: Floats
    wideband: Floats  # with the mean of the wideband augmentations
    whitened_clean: Floats
    best_augmentation: Floats
    reverberant: Floats  # the mean over the augmentations of that kind
    noisy: Floats
    narrowband: Floats
    among_enrolled: Floats  # after WCCN on the gallery's own speakers
    cohort: Floats  # the test's mean cosine with its nearest in the cohort
    enrolled_cohort: Floats
    enrolled_spread: Floats  # how far the augmentations move the voiceprint


class NeuralExtractor(Extractor):
    augmented = True
    similarity_names = _Similarities._fields

    def __init__(
        self, built: Mapping[str, Any], normalised: Normalisation, model_hash: str
    ) -> None:
        """`built` holds what `with_backend` gave."""
        self.model_hash, self._normalised = model_hash, normalised
        self._network = Network(NetworkParts.of(built))
        self._whitened = Wccn(built["centre"], built["whitening"])
        self._cohort: Floats = built["cohort"]
        self.size = self.dimensions = self._cohort.shape[1]

    def accumulate(self, frames: Frames, start: int, multithreaded: bool) -> Floats:
        features = self._normalised(frames, start)
        return unit(self._network(features, multithreaded)) * (len(features) / FRAME_RATE)

    def is_slow(self, frames: int) -> bool:
        return frames > self._network.slow_frames

    def embedding(self, sums: Floats) -> Floats:
        return self._whitened(unit(sums))

    def enrolled_embedding(self, voiceprint: Floats) -> Floats:
        return self._whitened(unit(voiceprint).mean(axis=0))

    def comparison(self, count: int, voiceprints: Callable[[slice], Floats]) -> Comparison:
        # A second WCCN, fitted to these very speakers, and the gentler the fewer they are.
        trust, stride = count / (count + FEW_SPEAKERS), math.ceil(count / WHITENED_SPEAKERS)
        some = unit(voiceprints(slice(0, count, stride)))
        gallery_wccn = Wccn.of(some, trust * GALLERY_CENTRING, trust * GALLERY_WHITENING)
        shapes = (2, self.size), some.shape[1:], (self.size,), (), ()
        plain, whitened, among_enrolled, cohort_scores, spreads = (
            np.empty((count, *shape), np.float32) for shape in shapes
        )

        @cache
        def fill(block: int) -> None:
            """Only once one of them is shortlisted, so that a large gallery is quick to make."""
            at = slice(block * BLOCK_SPEAKERS, (block + 1) * BLOCK_SPEAKERS)
            each = unit(voiceprints(at))
            means, wideband = each.mean(axis=1), each[:, : 1 + len(WIDEBAND)].sum(axis=1)
            plain[at] = unit(np.stack([each[:, 0], wideband], axis=1))
            whitened[at], among_enrolled[at] = self._whitened(each), gallery_wccn(means)
            cohort_scores[at] = self._cohort_score(unit(means))
            spreads[at] = 1 - np.linalg.norm(means, axis=1)

        def compare(sums: Floats, embedding: Floats, speakers: Places) -> Floats:
            for speaker in speakers.tolist():
                fill(speaker // BLOCK_SPEAKERS)
            test, by_augmentation = unit(sums), whitened[speakers] @ embedding
            clean, wideband = (plain[speakers] @ test).T
            found = _Similarities(
                clean=clean,
                wideband=wideband,
                whitened_clean=by_augmentation[:, 0],
                best_augmentation=by_augmentation.max(axis=1),
                **dict(zip(_KINDS, _BY_KIND @ by_augmentation.T, strict=True)),
                among_enrolled=among_enrolled[speakers] @ gallery_wccn(test),
                cohort=self._cohort_score(test).repeat(len(speakers)),
                enrolled_cohort=cohort_scores[speakers],
                enrolled_spread=spreads[speakers],
            )
            return np.array(found)

        return compare

    def _cohort_score(self, embeddings: Floats) -> Floats:
        """As in adaptive score normalisation: noise raises the cosine with every voice."""
        nearest = np.sort(embeddings @ self._cohort.T)[..., -NEAREST_IN_COHORT:]
        mean: Floats = nearest.sum(axis=-1) / NEAREST_IN_COHORT
        return mean
