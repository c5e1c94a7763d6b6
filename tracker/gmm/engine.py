"""The speaker-and-environment method: one mixture for high-energy frames and one for low."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from tracker.assets import fingerprint
from tracker.features.cepstra import cepstra
from tracker.features.tagger import Frames
from tracker.gmm.mixture import Mixture
from tracker.tracking.engine import Comparison, Engine, Heard, unit
from tracker.units import Floats

PARTS = ("weights", "means", "variances")


class BuiltinEngine(Engine):
    """Compares adapted mixtures by the cosine of their shifts: all speakers in one product."""

    name = "builtin"
    crosses_bandwidths = False
    similarity_names = ("low_energy",)

    def __init__(self, path: Path) -> None:
        self.version = fingerprint("gmm/*.py", models=(path,))
        with np.load(path) as arrays:
            self._high, self._low = (
                Mixture(*(arrays[f"{energy}_{part}"] for part in PARTS))
                for energy in ("high", "low")
            )
            self._nuisance = arrays["nuisance"]

    def measure(self, frames: Frames, start: int, hurry: bool) -> Floats:
        values, high = cepstra(frames.logs[start:]), frames.high[start:]
        parts = self._high.accumulate(values[high]), self._low.accumulate(values[~high])
        return np.concatenate(parts)

    def key(self, voice: Floats) -> Floats:
        shifts = self._high.shifts(voice[: self._high.size])
        return unit(shifts - (self._nuisance @ shifts) @ self._nuisance)

    def template(self, voiceprint: Heard) -> tuple[Floats, Floats]:
        return self.key(voiceprint.voice), self._low_key(voiceprint.voice)

    def comparison(self, templates: Sequence[Floats]) -> Comparison:
        low_keys = np.array(templates)
        return lambda voice, _, speakers: (low_keys[speakers] @ self._low_key(voice))[:, None]

    def _low_key(self, voice: Floats) -> Floats:
        return unit(self._low.shifts(voice[self._high.size :]))
