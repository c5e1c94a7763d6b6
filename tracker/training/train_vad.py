"""Fits the voice activity detector, on speech and noise that are mixed afresh for every window."""

from typing import cast

import numpy as np
import torch
from numpy.random import Generator
from rich.progress import Progress
from torch import Tensor, nn
from torch.nn import functional

from tracker.audio import simulate
from tracker.frontend.filterbanks import CENTRES_HZ, MEL_BINS, clip_power, log_filterbanks
from tracker.frontend.vad import DILATIONS, STEP_FRAMES, steps
from tracker.training.corpus import Corpus, voiced
from tracker.training.distractors import distractor
from tracker.training.train_network import descend
from tracker.units import RATE, WINDOW_FRAMES, Floats

WIDTH = 48
BATCH, PEAK_RATE = 48, 0.002
BRIDGED_FRAMES = 14  # a pause shorter than this is still speech


def _unit_power(samples: Floats) -> Floats:
    """Filterbanks of the sound at unit variance, so that mixing them sets a true SNR."""
    return clip_power(samples / (samples.std() + 1e-9))


class Examples:
    """Holds filterbank powers, since adding them is far cheaper than analysing a mix."""

    def __init__(self, corpus: Corpus, rng: Generator, progress: Progress) -> None:
        self._rng, self._speech, self._labels = rng, [], []
        clips = [clip for clip in corpus.clips() if len(clip) > 3 * RATE]
        for clip in progress.track(clips * 5, description="Placing speech in rooms"):
            clean = simulate.at_speed(simulate.excerpt(clip, 25 * RATE, rng), rng.uniform(0.8, 1.3))
            near = np.convolve(voiced(clean), np.ones(BRIDGED_FRAMES + 1), "same") > 0
            label = np.convolve(~near, np.ones(BRIDGED_FRAMES - 3), "same") == 0
            gate = np.ones(len(clean), np.float32)
            for start in rng.integers(len(label), size=3):  # talk that starts and stops abruptly
                end = start + rng.integers(30, 200)
                label[start:end], gate[start * 160 : end * 160] = False, 0
            degraded = simulate.in_room(clean * gate, rng) if rng.random() < 0.6 else clean * gate
            self._speech.append(
                _unit_power(simulate.coloured(degraded, rng, 4, rng.uniform(-2, 3)))
            )
            self._labels.append(label)
        talk = np.concatenate([clip[: 5 * RATE] / clip.std() for clip in clips])
        self._noises = [
            _unit_power(self._noise(corpus, talk))
            for _ in progress.track(range(14 * len(clips)), description="Making noises")
        ]

    def _noise(self, corpus: Corpus, talk: Floats) -> Floats:
        rng, kind = self._rng, self._rng.random()
        if kind < 0.5:
            return distractor(rng)
        if kind < 0.58:  # far too high or low for a person, yet as lively: it stands in for animals
            speed = rng.uniform(2.3, 3.5) if rng.random() < 0.75 else rng.uniform(0.3, 0.4)
            sound = simulate.at_speed(simulate.excerpt(talk, int(8 * RATE * speed), rng), speed)
            return simulate.coloured(sound, rng, 6)
        if kind < 0.62:
            near, far = (simulate.babble(talk, 8 * RATE, rng) for _ in range(2))
            return simulate.in_room(near + far, rng)
        return simulate.at_speed(corpus.place(rng)[: 8 * RATE], 2 ** rng.uniform(-1, 1))

    def _background(self, frames: int) -> Floats:
        noise = self._noises[self._rng.integers(len(self._noises))]
        start = self._rng.integers(len(noise) - frames)
        return noise[start : start + frames]

    def window(self, frames: int) -> tuple[Floats, Floats]:
        rng, target = self._rng, np.zeros(frames // STEP_FRAMES, np.float32)
        power = self._background(frames) + self._background(frames) * 10 ** rng.uniform(-6, 0)
        if rng.random() < 0.6:
            which = rng.integers(len(self._speech))
            start = rng.integers(len(self._speech[which]) - frames)
            snr_db = rng.uniform(-3, 14) if rng.random() < 0.7 else rng.uniform(15, 70)
            power = power * 10 ** (-snr_db / 10) + self._speech[which][start : start + frames]
            target[:] = self._labels[which][start + 2 : start + frames : STEP_FRAMES]
        if rng.random() < 0.25:
            low_hz, high_hz = rng.uniform(20, 350), rng.uniform(3400, 4000)
            power = power * ((high_hz > CENTRES_HZ) / (1 + (low_hz / CENTRES_HZ) ** 8))
        return steps(log_filterbanks(power.astype(np.float32))), target


class Learner:
    """The network of `tracker.frontend.vad`, in torch."""

    def __init__(self) -> None:
        self._first, self._last = (
            nn.Conv1d(STEP_FRAMES * MEL_BINS, WIDTH, 1),
            nn.Conv1d(WIDTH, 1, 1),
        )
        self._blocks = [nn.Conv1d(WIDTH, WIDTH, 3, padding=d, dilation=d) for d in DILATIONS]
        self.modules = nn.ModuleList([self._first, *self._blocks, self._last])

    def log_odds(self, inputs: Tensor) -> Tensor:
        """(batch, steps) from (batch, steps, 400)."""
        x = self._first(inputs.transpose(1, 2)).relu()
        for block in self._blocks:
            x = x + block(x).relu()
        return cast(Tensor, self._last(x)[:, 0])

    def weights(self) -> list[Floats]:
        """For the runtime, which wants a kernel's taps side by side: now, earlier and later."""
        arrays = []
        for conv in (self._first, *self._blocks, self._last):
            kernel, bias = (one.detach().numpy() for one in conv.parameters())
            taps = (1, 0, 2) if kernel.shape[2] == 3 else (0,)
            arrays += [np.concatenate([kernel[..., tap].T for tap in taps], axis=1), bias]
        return arrays


def train_vad(corpus: Corpus, updates: int, progress: Progress) -> list[Floats]:
    torch.manual_seed(0)
    rng, learner = np.random.default_rng(0), Learner()
    examples = Examples(corpus, rng, progress)
    optimiser = torch.optim.AdamW(
        learner.modules.parameters(), betas=(0.9, 0.99), weight_decay=0.05
    )
    for update in progress.track(range(1, updates + 1), description="Fitting voice activity"):
        # A stream starts on short windows.
        frames = min(WINDOW_FRAMES, 25 * int(rng.integers(1, 32)))
        batch = zip(*(examples.window(frames) for _ in range(BATCH)), strict=True)
        inputs, targets = (torch.as_tensor(np.array(part)) for part in batch)
        loss = functional.binary_cross_entropy_with_logits(learner.log_odds(inputs), targets)
        descend(optimiser, loss, PEAK_RATE, update / updates)
    return learner.weights()
