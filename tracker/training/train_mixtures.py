"""Fits background mixtures, and finds the directions in which conditions move them."""

from collections.abc import Hashable, Sequence

import numpy as np
from rich.progress import Progress
from sklearn.mixture import GaussianMixture
from sklearn.utils.extmath import randomized_svd

from tracker.audio import simulate
from tracker.embedding.extractor import unit
from tracker.embedding.gmm import PARTS
from tracker.embedding.mixture import Mixture
from tracker.frontend.cepstra import cepstra
from tracker.frontend.tagger import all_speech
from tracker.training.corpus import Corpus
from tracker.units import RATE, Floats

COMPONENTS = {"high": 64, "low": 16}
NUISANCE_DIRECTIONS, TAKES = 40, 8


def fit_mixture(frames: Floats, components: int) -> Mixture:
    """By EM, with fewer components if there are too few frames for them."""
    count = max(1, min(components, len(frames) // 10))
    fitted = GaussianMixture(
        count, covariance_type="diag", tol=0.003, init_params="k-means++", random_state=0
    ).fit(frames.astype(float))
    return Mixture(
        *(np.asarray(x, "f") for x in (fitted.weights_, fitted.means_, fitted.covariances_))
    )


def nuisance_directions(vectors: Floats, speakers: Sequence[Hashable], count: int) -> Floats:
    """Where one speaker's vectors differ most, each as long as the deviation along it."""
    drifts, names = vectors.copy(), np.array(speakers)
    for speaker in set(speakers):
        drifts[names == speaker] -= vectors[names == speaker].mean(axis=0)
    _, lengths, directions = randomized_svd(drifts, count, random_state=0)
    return np.asarray(directions * lengths[:, None] / np.sqrt(len(drifts)), np.float32)


def train_mixtures(corpus: Corpus, progress: Progress) -> dict[str, Floats]:
    """On 5 s of each speaker, once clean and once in noise, the latter half the time at 8 kHz."""
    rng, tagged = np.random.default_rng(0), []
    for clips in progress.track(corpus.speakers.values(), description="Gathering frames"):
        clean = simulate.excerpt(clips[0], 5 * RATE, rng)
        noisy = simulate.mixed(clean, corpus.place(rng)[: len(clean)], rng.uniform(3, 20))
        noisy = simulate.narrowed(noisy) if rng.random() < 0.5 else noisy
        tagged += [all_speech(clean), all_speech(noisy)]
    values = np.concatenate([cepstra(frames.logs) for frames in tagged])
    high = np.concatenate([frames.high for frames in tagged])
    mixtures = {
        energy: fit_mixture(values[high == (energy == "high")], count)
        for energy, count in progress.track(COMPONENTS.items(), description="Fitting the mixtures")
    }
    return {
        **{f"{name}_{part}": getattr(mixtures[name], part) for name in mixtures for part in PARTS},
        "high_nuisance": _nuisance(corpus, mixtures["high"], progress),
        # In low-energy frames, the noise is the very thing to hear.
        "low_nuisance": np.empty((0, mixtures["low"].means.size), np.float32),
    }


def _nuisance(corpus: Corpus, mixture: Mixture, progress: Progress) -> Floats:
    """The directions in which noise, rooms and a narrow band move a voice's adapted means most."""
    rng, shifts = np.random.default_rng(1), []
    for clips in progress.track(corpus.speakers.values(), description="Finding nuisance"):
        for take in range(TAKES):
            degraded = simulate.excerpt(clips[0], 4 * RATE, rng)
            if take % 3 == 1:
                degraded = simulate.in_room(degraded, rng)
            if take > 1:
                degraded = simulate.mixed(
                    degraded, corpus.place(rng)[: len(degraded)], rng.uniform(3, 20)
                )
            frames = all_speech(simulate.narrowed(degraded) if take > 5 else degraded)
            shifts.append(mixture.shifts(mixture.accumulate(cepstra(frames.logs[frames.high]))))
    speakers = [name for name in corpus.speakers for _ in range(TAKES)]
    return unit(nuisance_directions(np.array(shifts), speakers, NUISANCE_DIRECTIONS))
