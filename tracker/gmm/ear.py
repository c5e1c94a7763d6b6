"""The speaker-and-environment method: one mixture for high-energy frames and one for low."""

from pathlib import Path
from typing import Literal

import numpy as np

from tracker.assets import file_hash
from tracker.features.cepstra import cepstra
from tracker.features.tagger import Frames
from tracker.gmm.mixture import Mixture
from tracker.tracking.ear import Ear, unit
from tracker.units import Floats

PARTS = ("weights", "means", "variances")


class MixtureEar(Ear):
    """Compares adapted mixtures by the cosine of their shifts: all speakers in one product."""

    def __init__(self, energy: Literal["high", "low"], file: Path) -> None:
        self.name, self._high = f"{energy}_energy", energy == "high"
        self.model_hash = file_hash(file)
        with np.load(file) as arrays:
            self.mixture = Mixture(*(arrays[f"{energy}_{part}"] for part in PARTS))
            self._nuisance = arrays[f"{energy}_nuisance"]
        self.size, self.key_size = self.mixture.size, self._nuisance.shape[1]

    def measure(self, frames: Frames, start: int, hurry: bool) -> Floats:
        own = frames.logs[start:][frames.high[start:] == self._high]
        return self.mixture.accumulate(cepstra(own))

    def key(self, voice: Floats) -> Floats:
        shifts = self.mixture.shifts(voice)
        return unit(shifts - (self._nuisance @ shifts) @ self._nuisance)
