"""Short crops of the training voices in endless conditions, to fit the small network to.

Everything is mixed as band powers, which is far cheaper than analysing mixed samples.
"""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import count

import numpy as np
import torch
from numpy.typing import NDArray
from rich.progress import Progress
from torch import Tensor

from tracker.audio import simulate
from tracker.frontend.filterbanks import CENTRES_HZ, FILTERS, FLOOR, MEL_BINS, clip_power
from tracker.machine import cores
from tracker.training.corpus import Corpus
from tracker.training.distractors import distractor
from tracker.units import RATE, WINDOW_FRAMES, Floats

SPEEDS = (0.82, 0.88, 0.94, 1, 1.07, 1.14, 1.22)  # each makes another speaker
ROOMS = 2
LONGEST_TAKE = 40 * RATE
NOISES_PER_SPEAKER, NOISE_FRAMES = 10, 800
# From longer crops the network learns the sentences rather than the voices.
CROP_FRAMES = 32
LEVEL_FRAMES = 16  # more, from the surrounding window, which only set the level
TEMPO = 0.2
KNOTS = 11  # of the random curves that colour and warp the bands


def _logs(samples: Floats) -> NDArray[np.float16]:
    return np.asarray(np.log(clip_power(samples / (samples.std() + 1e-9)) + 1e-9), np.float16)


def _takes(seed: int, clips: list[Floats]) -> list[NDArray[np.float16]]:
    """For each speed, (dry and in rooms, frames, 80)."""
    rng, speech, takes = np.random.default_rng(seed), np.concatenate(clips), []
    for speed in SPEEDS:
        length = min(len(speech), LONGEST_TAKE) + 4 * RATE  # wraps round, so every part is used
        dry = simulate.at_speed(simulate.excerpt(speech, length, rng), speed)
        versions = [dry, *(simulate.in_room(dry, rng) for _ in range(ROOMS))]
        takes.append(np.array([_logs(take) for take in versions]))
    return takes


def _noise(corpus: Corpus, seed: int) -> NDArray[np.float16]:
    rng, length = np.random.default_rng(seed), 8 * RATE
    if rng.random() < 0.15:
        return _logs(distractor(rng))
    speed = 2 ** rng.uniform(-0.7, 0.7)
    return _logs(simulate.at_speed(corpus.hard_noise(rng)[: 2 * length], speed)[:length])


class Crops:
    def __init__(self, corpus: Corpus, device: str, progress: Progress) -> None:
        speakers, seeds = corpus.speakers.values(), range(NOISES_PER_SPEAKER * len(corpus.speakers))
        with ThreadPoolExecutor(cores()) as pool:
            made = pool.map(_takes, count(), speakers)
            shown = progress.track(made, len(speakers), description="Making more speakers")
            takes = [take for own in shown for take in own]
            noises = np.array(list(pool.map(partial(_noise, corpus), seeds)))
        tensor = partial(torch.as_tensor, device=device)
        self.speakers = len(takes)
        self._speech, self._noises = tensor(np.concatenate(takes, axis=1)), tensor(noises)
        self._lengths = tensor([take.shape[1] for take in takes])
        self._starts = self._lengths.cumsum(0) - self._lengths
        octaves, knots = np.log2(np.maximum(CENTRES_HZ / 62.5, 1)), np.linspace(0, 7, KNOTS)
        self._curves = tensor(np.array([np.interp(octaves, knots, k) for k in np.eye(KNOTS)], "f"))
        self._hertz, self._bands = tensor(CENTRES_HZ).float(), tensor(np.arange(MEL_BINS))
        self._bins = tensor(FILTERS.sum(0) ** 2 / (FILTERS**2).sum(0) / 2).clamp(min=1)
        self._around = tensor(np.linspace(CROP_FRAMES, WINDOW_FRAMES, LEVEL_FRAMES).astype(int))
        self._offsets = torch.cat([tensor(np.arange(CROP_FRAMES)), self._around])
        self._uniform = partial(torch.rand, device=device)
        self._normal = partial(torch.randn, device=device)
        self._choose = partial(torch.randint, device=device)

    def draw(self, size: int) -> tuple[Tensor, Tensor]:
        """(size, 32, 80) log filterbanks, and whose each is."""
        who = self._choose(self.speakers, (size,))
        speech, noise = self._voices(who), self._background(size)
        # Powers add only on average. In one band of one frame, the two may cancel or swell.
        total = speech + noise
        spread = 2 * speech * noise / (self._bins * total**2)
        power = total * torch.exp(self._normal(total.shape) * spread.sqrt() - spread / 2)
        power = power * self._line(size)
        level = power[:, CROP_FRAMES:].mean((1, 2), keepdim=True)
        return torch.log(power[:, :CROP_FRAMES] / level + FLOOR), who

    def _between(self, low: float, high: float, size: int) -> Tensor:
        return low + (high - low) * self._uniform(size, 1, 1)

    def _voices(self, who: Tensor) -> Tensor:
        size, tempo = len(who), self._between(-TEMPO, TEMPO, len(who))[:, 0].exp()
        spare = self._lengths[who, None] - WINDOW_FRAMES * tempo - 1
        frames = (self._uniform(size, 1) * spare + tempo * self._offsets).long()
        room = self._choose(2, (size, 1)) * self._choose(1, 1 + ROOMS, (size, 1))
        logs = self._speech[room, self._starts[who, None] + frames].float()
        warp, colour = self._normal(2, size, 1, KNOTS) @ self._curves
        places = self._bands + 0.5 * warp * (self._bands / 40).clamp(max=1)
        places = places.clamp(0, MEL_BINS - 1.01).expand_as(logs)
        below, above = logs.gather(2, places.long()), logs.gather(2, places.long() + 1)
        return torch.exp(below.lerp(above, places.frac()) + 0.25 * colour)

    def _background(self, size: int) -> Tensor:
        which = self._choose(len(self._noises), (2, size, 1))
        starts = self._choose(NOISE_FRAMES - WINDOW_FRAMES, (2, size, 1))
        main, other = self._noises[which, starts + self._offsets].float().exp()
        noisy = self._uniform(size, 1, 1) < 0.72
        snr_db = torch.where(noisy, self._between(0, 16, size), self._between(16, 60, size))
        return torch.mul(main + other * 10 ** self._between(-3, 0, size), 10 ** (-snr_db / 10))

    def _line(self, size: int) -> Tensor:
        """The response of a telephone, of sampling at 8 kHz, or of neither."""
        kind, hertz = self._uniform(size, 1, 1), self._hertz
        low, high = self._between(200, 350, size), self._between(3300, 3700, size)
        phone = torch.where(kind < 0.16, 1 / (1 + (low / hertz) ** 8 + (hertz / high) ** 16), 1)
        return phone * torch.where(kind < 0.35, torch.sigmoid((3830 - hertz) / 25), 1)
