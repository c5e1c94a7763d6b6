"""Fits the builtin engine's background mixtures."""

import numpy as np
from rich.progress import Progress
from sklearn.mixture import GaussianMixture

from tracker.audio import simulate
from tracker.features.bands import clip_power, log_bands
from tracker.features.cepstra import cepstra
from tracker.features.tagger import high_energy
from tracker.gmm.engine import PARTS
from tracker.lab.corpus import Corpus
from tracker.units import RATE, Floats

COMPONENTS = {"high": 64, "low": 16}


def train_mixtures(corpus: Corpus, progress: Progress) -> dict[str, Floats]:
    """On 5 s of each speaker, once clean and once in noise, the latter half the time at 8 kHz."""
    rng, powers = np.random.default_rng(0), []
    for clips in progress.track(corpus.speakers.values(), description="Gathering frames"):
        clean = simulate.excerpt(clips[0], 5 * RATE, rng)
        noisy = simulate.mixed(clean, corpus.place(rng)[: len(clean)], rng.uniform(3, 20))
        noisy = simulate.narrowed(noisy) if rng.random() < 0.5 else noisy
        powers += [clip_power(clean), clip_power(noisy)]
    frames = np.concatenate([cepstra(log_bands(power)) for power in powers], dtype=float)
    high = np.concatenate([high_energy(power) for power in powers])
    fitted = {}
    for energy, count in progress.track(COMPONENTS.items(), description="Fitting the mixtures"):
        mixture = GaussianMixture(
            count, covariance_type="diag", tol=0.003, init_params="k-means++", random_state=0
        ).fit(frames[high == (energy == "high")])
        arrays = mixture.weights_, mixture.means_, mixture.covariances_
        for part, array in zip(PARTS, arrays, strict=True):
            fitted[f"{energy}_{part}"] = array.astype(np.float32)
    return fitted
