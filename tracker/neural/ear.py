"""Voiceprints from a network, each with copies of the voice in noise, in rooms and on the phone."""

import math
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

import numpy as np

from tracker.features.tagger import FAINT_SPEECH, Frames
from tracker.neural.embedder import SIZE, Embedder, Parts
from tracker.neural.whitener import Whitener
from tracker.tracking.copies import WIDE_COPIES
from tracker.tracking.ear import Comparison, Ear, unit
from tracker.units import FRAME_RATE, Floats, Places

LEVEL = -3  # of a typical log band
NEAREST_OTHERS = 20
OWN_CENTRING, OWN_WHITENING, FEW_SPEAKERS = 0.9, 0.6, 4
WHITENED_SPEAKERS, BLOCK_SPEAKERS = 500, 64

Bands = Callable[[Frames, int], Floats]
"""A network's input, for the frames from some place on."""


def centred(frames: Frames, start: int) -> Floats:
    """For CAM++. A short window's own mean would take its vowels out along with the microphone."""
    spoken = frames.speech > FAINT_SPEECH
    spoken[start:] = True
    bands: Floats = frames.logs[start:] - frames.logs[spoken].mean(axis=0)
    return bands


def uncentred(frames: Frames, start: int) -> Floats:
    """For our small network, which thereby hears the steady colour that CAM++ is not shown."""
    return frames.logs[start:] - LEVEL


class NetworkEar(Ear):
    size = key_size = SIZE
    hears_copies = True
    likeness_names = (
        "clean", "wide", "whitened_clean", "best_copy", "among_enrolled",
        "cohort", "its_cohort", "its_spread",
    )  # fmt: skip

    def __init__(self, name: str, built: Mapping[str, Any], bands: Bands, model_hash: str) -> None:
        """`built` holds what `tracker.neural.backend` made."""
        self.name, self.model_hash, self._bands = name, model_hash, bands
        self._embed = Embedder(Parts.of(built))
        self._whitened = Whitener(built["centre"], built["whitening"])
        self._cohort: Floats = built["cohort"]

    def measure(self, frames: Frames, start: int, hurry: bool) -> Floats:
        bands = self._bands(frames, start)
        return unit(self._embed(bands, hurry)) * (len(bands) / FRAME_RATE)

    def key(self, voice: Floats) -> Floats:
        return self._whitened(unit(voice))

    def enrolled_key(self, voiceprint: Floats) -> Floats:
        return self._whitened(unit(voiceprint).mean(axis=0))

    def comparison(self, count: int, voiceprints: Callable[[slice], Floats]) -> Comparison:
        # A second view, learnt from these very speakers, and the gentler the fewer they are.
        trust, stride = count / (count + FEW_SPEAKERS), math.ceil(count / WHITENED_SPEAKERS)
        some = unit(voiceprints(slice(0, count, stride)))
        own = Whitener.of(some, trust * OWN_CENTRING, trust * OWN_WHITENING)
        shapes = (2, SIZE), some.shape[1:], (SIZE,), (), ()
        plain, whitened, own_keys, its_cohort, its_spread = (
            np.empty((count, *shape), np.float32) for shape in shapes
        )

        @cache
        def fill(block: int) -> None:
            """Only once one of them is shortlisted, so that a large gallery is quick to make."""
            at = slice(block * BLOCK_SPEAKERS, (block + 1) * BLOCK_SPEAKERS)
            copies = unit(voiceprints(at))
            middles, wide = copies.mean(axis=1), copies[:, : 1 + len(WIDE_COPIES)].sum(axis=1)
            plain[at] = unit(np.stack([copies[:, 0], wide], axis=1))
            whitened[at], own_keys[at] = self._whitened(copies), own(middles)
            its_cohort[at] = self._commonness(unit(middles))
            its_spread[at] = 1 - np.linalg.norm(middles, axis=1)

        def compare(voice: Floats, key: Floats, speakers: Places) -> Floats:
            for speaker in speakers.tolist():
                fill(speaker // BLOCK_SPEAKERS)
            voice, each_copy = unit(voice), whitened[speakers] @ key
            clean, wide = (plain[speakers] @ voice).T
            whitened_clean, best_copy = each_copy[:, 0], each_copy.max(axis=1)
            among_enrolled = own_keys[speakers] @ own(voice)
            cohort = self._commonness(voice).repeat(len(speakers))
            return np.array([
                clean, wide, whitened_clean, best_copy, among_enrolled,
                cohort, its_cohort[speakers], its_spread[speakers],
            ])  # fmt: skip

        return compare

    def _commonness(self, voices: Floats) -> Floats:
        """Noise makes all voices alike. This much, judging by voices that are nobody's."""
        nearest = np.sort(voices @ self._cohort.T)[..., -NEAREST_OTHERS:]
        mean: Floats = nearest.sum(axis=-1) / NEAREST_OTHERS
        return mean
