"""Fits the speech detector, on speech and noise that are mixed afresh for every window."""

import numpy as np
from numpy.random import Generator
from rich.progress import Progress
from scipy.special import expit

from tracker.audio import simulate
from tracker.features.bands import BANDS, CENTRES_HZ, clip_power, log_bands
from tracker.features.speech import DILATIONS, STEP_FRAMES, activations, steps
from tracker.lab.corpus import Corpus, voiced
from tracker.lab.distractors import distractor
from tracker.units import RATE, WINDOW_FRAMES, Floats

WIDTH = 48
BATCH = 48
BRIDGED_FRAMES = 14  # a pause shorter than this is still speech


def _unit_power(samples: Floats) -> Floats:
    """Bands of the sound at unit variance, so that mixing them sets a true SNR."""
    return clip_power(samples / (samples.std() + 1e-9))


class Examples:
    """Holds bands rather than samples: adding their powers is far cheaper than analysing a mix."""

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
            heard = simulate.in_room(clean * gate, rng) if rng.random() < 0.6 else clean * gate
            self._speech.append(_unit_power(simulate.coloured(heard, rng, 4, rng.uniform(-2, 3))))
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
        return steps(log_bands(power.astype(np.float32))), target


def gradients(weights: list[Floats], inputs: Floats, targets: Floats) -> list[Floats]:
    """Of the mean cross-entropy, by back-propagation through `activations`."""

    def linear(x: Floats, slope: Floats) -> Floats:
        return x.reshape(-1, x.shape[-1]).T @ slope.reshape(-1, slope.shape[-1])

    *layers, logits = activations(weights, inputs)
    slope: Floats = (expit(logits) - targets[..., None]) / targets.size
    found = [linear(layers[-1], slope), slope.sum(axis=(0, 1))]
    slope = slope * weights[-2][:, 0]
    for index, dilation in reversed(list(enumerate(DILATIONS))):
        total = slope * (layers[index + 1] > layers[index])
        earlier, later = np.zeros_like(total), np.zeros_like(total)
        earlier[:, :-dilation], later[:, dilation:] = total[:, dilation:], total[:, :-dilation]
        taps = np.concatenate([total, earlier, later], axis=-1)
        found = [linear(layers[index], taps), total.sum(axis=(0, 1)), *found]
        slope = slope + taps @ weights[2 + 2 * index].T.copy()
    slope = slope * (layers[0] > 0)
    return [linear(inputs, slope), slope.sum(axis=(0, 1)), *found]


def initial_weights(rng: Generator) -> list[Floats]:
    shapes = [(STEP_FRAMES * BANDS, WIDTH), *[(WIDTH, 3 * WIDTH)] * len(DILATIONS), (WIDTH, 1)]
    layers = [(rng.normal(0, 0.05, shape), np.zeros(min(shape))) for shape in shapes]
    return [array.astype(np.float32) for layer in layers for array in layer]


def train_detector(corpus: Corpus, updates: int, progress: Progress) -> list[Floats]:
    """Adam with weight decay and a cosine schedule."""
    rng = np.random.default_rng(0)
    examples, weights = Examples(corpus, rng, progress), initial_weights(rng)
    means, squares = ([np.zeros_like(array) for array in weights] for _ in range(2))
    for update in progress.track(range(updates), description="Fitting the speech detector"):
        frames = min(
            WINDOW_FRAMES, 25 * int(rng.integers(1, 32))
        )  # a stream starts on short windows
        inputs, targets = zip(*(examples.window(frames) for _ in range(BATCH)), strict=True)
        rate = 0.002 * min(1, update / 300) * (0.5 + 0.5 * np.cos(np.pi * update / updates))
        slopes = gradients(weights, np.array(inputs), np.array(targets))
        for array, mean, square, slope in zip(weights, means, squares, slopes, strict=True):
            mean += 0.1 * (slope - mean)
            square += 0.01 * (slope**2 - square)
            array -= np.float32(rate) * (mean / (np.sqrt(square) + 1e-8) + 0.05 * array)
    return weights
