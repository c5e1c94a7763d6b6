"""Fits the builtin engine's background mixtures."""

import numpy as np
from rich.progress import Progress
from sklearn.mixture import GaussianMixture
from sklearn.utils.extmath import randomized_svd

from tracker.audio import simulate
from tracker.features.bands import clip_power, log_bands
from tracker.features.cepstra import cepstra
from tracker.features.tagger import high_energy
from tracker.gmm.engine import PARTS
from tracker.gmm.mixture import Mixture
from tracker.lab.corpus import Corpus
from tracker.units import RATE, Floats

COMPONENTS = {"high": 64, "low": 16}
NUISANCE_DIRECTIONS = 40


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
    mixture = Mixture(*(fitted[f"high_{part}"] for part in PARTS))
    return fitted | {"nuisance": _nuisance(corpus, mixture, progress)}


def _nuisance(corpus: Corpus, mixture: Mixture, progress: Progress) -> Floats:
    """The directions in which noise, rooms and a narrow band move a voice's adapted means most."""
    rng, drifts = np.random.default_rng(1), []
    for clips in progress.track(corpus.speakers.values(), description="Finding nuisance"):
        shifts = []
        for take in range(8):
            heard = simulate.excerpt(clips[0], 4 * RATE, rng)
            if take % 3 == 1:
                heard = simulate.in_room(heard, rng)
            if take > 1:
                heard = simulate.mixed(heard, corpus.place(rng)[: len(heard)], rng.uniform(3, 20))
            power = clip_power(simulate.narrowed(heard) if take > 5 else heard)
            frames = cepstra(log_bands(power))[high_energy(power)]
            shifts.append(mixture.shifts(mixture.accumulate(frames)))
        drifts.append(shifts - np.mean(shifts, axis=0))
    directions = randomized_svd(np.concatenate(drifts), NUISANCE_DIRECTIONS, random_state=0)[2]
    return np.asarray(directions, np.float32)
