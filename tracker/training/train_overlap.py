"""Fits the overlapped-speech detector, on one voice and on two in the same conditions."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch
from numpy.typing import NDArray
from rich.progress import Progress
from torch.nn import functional

from tracker.audio import simulate
from tracker.embedding.network import NetworkParts
from tracker.enrolment.overlap import WINDOW_FRAMES
from tracker.frontend.filterbanks import clip_power, log_filterbanks
from tracker.machine import cores
from tracker.training.convolutions import Layer, descend
from tracker.training.corpus import Corpus, without_pauses
from tracker.training.train_network import Learner
from tracker.units import RATE

LAYERS = (
    Layer(8, (5, 5), (2, 1)),
    Layer(16, (3, 3), (1, 2)),
    Layer(24, (3, 3), (2, 2)),
    Layer(32, (3, 3), (1, 2)),
    Layer(64, (1, 10)),
    Layer(64, (3, 1)),
)
CLIP_SAMPLES, CLIPS_PER_UPDATE, NOISES = 3 * RATE, 5, 200
BATCH, PEAK_RATE = 96, 0.008


def train_overlap(corpus: Corpus, updates: int, progress: Progress) -> NetworkParts:
    rng, voices = np.random.default_rng(0), [without_pauses(clip) for clip in corpus.clips()]
    noises = [corpus.hard_noise(rng) for _ in range(min(NOISES, updates))]

    def clip(seed: int) -> NDArray[np.float16]:
        """Log filterbanks. Odd seeds give two voices."""
        rng, samples = np.random.default_rng(seed), np.zeros(CLIP_SAMPLES, np.float32)
        for which in rng.choice(len(voices), 1 + seed % 2, replace=False):
            longer = simulate.excerpt(voices[which], 4 * RATE, rng)
            voice = simulate.at_speed(longer, rng.uniform(0.85, 1.2))[:CLIP_SAMPLES]
            samples += voice * float(10 ** rng.normal(0, 0.1) / (voice.std() + 1e-9))
        if rng.random() < 0.4:
            samples = simulate.in_room(samples, rng, direct_db=rng.uniform(-8, 10))
        samples = simulate.coloured(samples, rng, rng.uniform(0, 5))
        snr_db = rng.uniform(2, 12) if rng.random() < 0.45 else rng.uniform(15, 60)
        noise = simulate.excerpt(noises[rng.integers(len(noises))], CLIP_SAMPLES, rng)
        samples = simulate.mixed(samples, noise, snr_db)
        samples = simulate.narrowed(samples) if rng.random() < 0.2 else samples
        return log_filterbanks(clip_power(samples)).astype(np.float16)

    with ThreadPoolExecutor(cores()) as pool:
        made = pool.map(clip, seeds := range(CLIPS_PER_UPDATE * updates))
        clips = torch.as_tensor(np.array([*progress.track(made, len(seeds), description="Mixing")]))

    torch.manual_seed(0)
    torch.set_num_threads(cores())  # the command keeps BLAS to one, and torch would follow
    learner = Learner("cpu", LAYERS, size=1)
    optimiser = torch.optim.AdamW(learner.modules.parameters(), weight_decay=0.05)
    for update in progress.track(range(1, updates + 1), description="Fitting the overlap detector"):
        which = torch.randint(len(clips), (BATCH, 1))
        starts = torch.randint(clips.shape[1] - WINDOW_FRAMES, (BATCH, 1))
        odds = learner.embed(clips[which, starts + torch.arange(WINDOW_FRAMES)].float())
        loss = functional.binary_cross_entropy_with_logits(odds, which % 2.0)
        descend(optimiser, loss, PEAK_RATE, update / updates)
    return learner.parts()
