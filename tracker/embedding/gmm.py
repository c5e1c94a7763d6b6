"""An extractor of GMM supervectors, from the high-energy frames or from the low-energy ones."""

from collections.abc import Mapping
from typing import Any

from tracker.embedding.extractor import Extractor, unit
from tracker.embedding.mixture import Mixture
from tracker.frontend.cepstra import cepstra
from tracker.frontend.tagger import Frames
from tracker.units import Floats

PARTS = ("weights", "means", "variances")


class GmmExtractor(Extractor):
    """Its embedding is the shift of the MAP-adapted means, after nuisance attribute projection."""

    def __init__(self, arrays: Mapping[str, Any], high_energy: bool, model_hash: str) -> None:
        energy, self._high, self.model_hash = (
            "high" if high_energy else "low",
            high_energy,
            model_hash,
        )
        self.mixture = Mixture(*(arrays[f"{energy}_{part}"] for part in PARTS))
        self._nuisance: Floats = arrays[f"{energy}_nuisance"]
        self.size, self.dimensions = self.mixture.size, self._nuisance.shape[1]

    def accumulate(self, frames: Frames, start: int, multithreaded: bool) -> Floats:
        own = frames.logs[start:][frames.high[start:] == self._high]
        return self.mixture.accumulate(cepstra(own))

    def embedding(self, sums: Floats) -> Floats:
        shifts = self.mixture.shifts(sums)
        return unit(shifts - (self._nuisance @ shifts) @ self._nuisance)
