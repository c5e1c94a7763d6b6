"""Fits the voice activity detector, on speech and noise that are mixed afresh for every window."""

import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray
from rich.progress import Progress
from torch import Tensor, nn
from torch.nn import functional

from tracker.audio import simulate
from tracker.embedding.graph import Graph
from tracker.frontend.filterbanks import CENTRES_HZ, clip_power, log_filterbanks
from tracker.frontend.vad import STEP_FRAMES, network_input
from tracker.training.convolutions import Convolutions, Layer, descend, values
from tracker.training.corpus import Corpus, voiced
from tracker.training.distractors import calls, distractor
from tracker.units import FRAME_SAMPLES, RATE, WINDOW_FRAMES, Flags, Floats

LAYERS = (
    Layer(16, (7, 5), (STEP_FRAMES, 2)),
    Layer(16, (3, 3), (1, 2)),
    Layer(16, (3, 3), (1, 2)),
    Layer(64, (1, 10)),
    *(Layer(64, (3, 1), dilation=dilation) for dilation in (1, 2, 4, 8, 12)),
)
BATCH, PEAK_RATE = 48, 0.004
BRIDGED_FRAMES = 14  # a pause shorter than this is still speech
TAKES, NOISES = 4, 10  # for each clip


def _unit_power(samples: Floats) -> Floats:
    """Filterbanks of the sound at unit variance, so that mixing them sets a true SNR."""
    return clip_power(samples / (samples.std() + 1e-9))


def _take(corpus: Corpus, clip: Floats, rng: Generator) -> tuple[Floats, Flags]:
    """Filterbank powers of some talk that stops, starts and changes level, and its labels."""
    clean = simulate.at_speed(simulate.excerpt(clip, 20 * RATE, rng), rng.uniform(0.8, 1.3))
    near = np.convolve(voiced(clean), np.ones(BRIDGED_FRAMES + 1), "same") > 0
    label = np.convolve(~near, np.ones(BRIDGED_FRAMES - 3), "same") == 0
    gain = np.ones(len(label), np.float32)
    for start in np.sort(rng.integers(len(label), size=4)):
        end = start + rng.integers(10, 200)
        label[start:end], gain[start:end], gain[end:] = False, 0, 10 ** rng.normal(0, 0.2)
    talk = clean[: len(gain) * FRAME_SAMPLES] * gain.repeat(FRAME_SAMPLES)
    talk = simulate.over_phone(talk, rng) if rng.random() < 0.15 else talk
    talk = simulate.convolved(talk, corpus.room(rng)) if rng.random() < 0.7 else talk
    return _unit_power(simulate.coloured(talk, rng, 4, rng.uniform(-2, 3))), label


def _pace(frames: int, rng: Generator) -> NDArray[np.intp]:
    """Offsets that hurry and drawl, as spontaneous talk does and read speech does not."""
    steps = np.exp(rng.normal(-0.05, 0.15) + 0.2 * simulate.wander(frames, 4 * FRAME_SAMPLES, rng))
    if rng.random() < 0.25:
        steps[rng.integers(frames) :][: rng.integers(20, 60)] *= 0.25
    return np.cumsum(steps).astype(np.intp)


class Examples:
    """Holds filterbank powers, since adding them is far cheaper than analysing a mix."""

    def __init__(self, corpus: Corpus, rng: Generator, progress: Progress) -> None:
        self._rng, clips = rng, [clip for clip in corpus.clips() if len(clip) > 3 * RATE]
        shown = progress.track(clips * TAKES, description="Placing speech in rooms")
        self._speech = [_take(corpus, clip, rng) for clip in shown]
        talk = np.concatenate([clip[: 5 * RATE] / clip.std() for clip in clips])
        self._noises = [
            _unit_power(self._noise(corpus, talk))
            for _ in progress.track(range(NOISES * len(clips)), description="Making noises")
        ]

    def _noise(self, corpus: Corpus, talk: Floats) -> Floats:
        rng, kind = self._rng, self._rng.random()
        if kind < 0.42:
            return distractor(rng)
        if kind < 0.52:
            sound = calls(talk, rng).astype(np.float32)
            return simulate.in_room(sound, rng) if rng.random() < 0.6 else sound
        if kind < 0.58:  # far too high or low for a person, yet as lively: it stands in for animals
            speed = rng.uniform(2.3, 3.5) if rng.random() < 0.75 else rng.uniform(0.3, 0.4)
            sound = simulate.at_speed(simulate.excerpt(talk, int(8 * RATE * speed), rng), speed)
            return simulate.coloured(sound, rng, 6)
        if kind < 0.64:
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
            speech, label = self._speech[rng.integers(len(self._speech))]
            offsets = _pace(frames, rng)
            places = offsets + rng.integers(len(label) - offsets[-1])
            snr_db = rng.uniform(-3, 16) if rng.random() < 0.7 else rng.uniform(15, 70)
            power = power * 10 ** (-snr_db / 10) + speech[places]
            target[:] = label[places[STEP_FRAMES // 2 :: STEP_FRAMES]]
        if rng.random() < 0.25:
            low_hz, high_hz = rng.uniform(20, 350), rng.uniform(3400, 4000)
            power = power * ((high_hz > CENTRES_HZ) / (1 + (low_hz / CENTRES_HZ) ** 8))
        return network_input(log_filterbanks(power.astype(np.float32))), target


class Learner:
    """The network of `tracker.frontend.vad`, in torch."""

    def __init__(self) -> None:
        self._convolutions = Convolutions(LAYERS)
        self._last = nn.Linear(self._convolutions.channels, 1)
        self.modules = nn.ModuleList([*self._convolutions.modules, self._last])

    def log_odds(self, inputs: Tensor) -> Tensor:
        """(batch, steps) from a batch of what `network_input` gives."""
        odds: Tensor = self._last(self._convolutions(inputs))[..., 0]
        return odds

    def model(self) -> bytes:
        x = self._convolutions.draw(graph := Graph())
        kernel, bias = values(self._last.weight)[..., None, None], values(self._last.bias)
        return graph.model([graph.finish(graph.conv(x, kernel, bias))])


def train_vad(corpus: Corpus, updates: int, progress: Progress) -> bytes:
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
    return learner.model()
