"""Fits our own small speaker network."""

from collections.abc import Sequence
from typing import cast

import numpy as np
import torch
from rich.progress import Progress
from torch import Tensor, nn
from torch.nn import functional

from tracker.embedding.graph import Graph
from tracker.embedding.network import NetworkParts
from tracker.embedding.neural import LEVEL
from tracker.machine import cores
from tracker.training.corpus import Corpus
from tracker.training.crops import Crops
from tracker.units import Floats

Layer = tuple[int, tuple[int, int], tuple[int, int]]
"""Channels out, and the kernel and stride, each as (frames, bands)."""
LAYERS = (
    (16, (5, 5), (2, 2)),
    (24, (3, 3), (1, 2)),
    (32, (3, 3), (1, 2)),
    (192, (1, 10), (1, 1)),
    (192, (3, 1), (1, 1)),
    (192, (3, 1), (1, 1)),
    (384, (1, 1), (1, 1)),
)
SIZE, VARIANCE_FLOOR = 192, 1e-4
BATCH, RATE, DECAY = 384, 0.012, 0.1
MARGIN, SCALE = 0.1, 30


def _values(tensor: Tensor) -> Floats:
    return np.asarray(tensor.detach().cpu().contiguous(), np.float32)


def _gain_and_offset(norm: nn.BatchNorm1d | nn.BatchNorm2d) -> tuple[Floats, Floats]:
    mean, variance = (_values(norm.get_buffer(f"running_{name}")) for name in ("mean", "var"))
    gain = _values(norm.weight) / np.sqrt(variance + norm.eps)
    return gain, _values(norm.bias) - gain * mean


def _convolved(conv: nn.Conv2d, x: Tensor) -> Tensor:
    """A kernel that spans all the bands is a matrix product, which a CPU does twice as quickly."""
    (times, bands), (*_, frames, width) = conv.kernel_size, x.shape
    if bands < width:
        return cast(Tensor, conv(x))
    rows = functional.pad(x.permute(0, 2, 3, 1).flatten(2), (0, 0, times // 2, times // 2))
    patches = torch.cat([rows[:, at : at + frames] for at in range(times)], dim=2)
    product = functional.linear(patches, conv.weight.permute(0, 2, 3, 1).flatten(1))
    return product[:, :, None].permute(0, 3, 1, 2)


class Learner:
    """A layer that keeps its width is added to its input."""

    def __init__(self, device: str, layers: Sequence[Layer] = LAYERS, size: int = SIZE) -> None:
        self._layers, width = [], 1
        for channels, (times, bands), stride in layers:
            padding = times // 2, bands // 2 * (bands % 2)
            conv = nn.Conv2d(width, channels, (times, bands), stride, padding, bias=False)
            conv.weight.data = conv.weight.data.to(memory_format=torch.channels_last)  # quicker
            self._layers.append((conv, nn.BatchNorm2d(channels), stride))
            width = channels
        self._top = nn.BatchNorm1d(2 * width), nn.Linear(2 * width, size), nn.BatchNorm1d(size)
        self.modules = nn.ModuleList([*(m for *own, _ in self._layers for m in own), *self._top])
        self.modules.to(device)

    def embed(self, logs: Tensor) -> Tensor:
        x = (logs - LEVEL)[:, None]
        for conv, norm, _ in self._layers:
            y = norm(_convolved(conv, x)).relu_()
            x = x + y if conv.in_channels == conv.out_channels else y
        frames = x[..., 0].transpose(1, 2)
        mean = frames.mean(dim=1)  # torch.var_mean would take a tenth of all the time
        variance = (frames - mean[:, None]).square().sum(dim=1) / (frames.shape[1] - 1)
        x = torch.cat([mean, (variance + VARIANCE_FLOOR).sqrt()], dim=1)
        for layer in self._top:
            x = layer(x)
        return x

    def parts(self) -> NetworkParts:
        """For the runtime, with the batch norms folded away."""
        x = (graph := Graph()).start()
        for conv, norm, stride in self._layers:
            gain, offset = _gain_and_offset(norm)
            kernel = _values(conv.weight) * gain[:, None, None, None]
            y = graph.conv(x, kernel, offset, stride=stride, relu=True)
            x = graph.add_relu(x, y) if conv.in_channels == conv.out_channels else y
        first, linear, last = self._top
        (gain, offset), (last_gain, last_offset) = _gain_and_offset(first), _gain_and_offset(last)
        matrix = _values(linear.weight).T * last_gain
        bias = offset @ matrix + _values(linear.bias) * last_gain + last_offset
        return NetworkParts(
            graph.model([graph.finish(x)]), gain[:, None] * matrix, bias, VARIANCE_FLOOR
        )


def descend(optimiser: torch.optim.Optimizer, loss: Tensor, peak_rate: float, done: float) -> None:
    """One update. The learning rate warms up, holds, and falls to 0 when all are `done`."""
    optimiser.param_groups[0]["lr"] = peak_rate * min(done / 0.08, 1, (1 - done) / 0.6)
    optimiser.zero_grad()
    torch.autograd.backward(loss)
    optimiser.step()


def train_network(corpus: Corpus, updates: int, progress: Progress) -> NetworkParts:
    """By softmax over the speakers, with an additive margin. A GPU only makes it quicker."""
    torch.manual_seed(0)
    torch.set_num_threads(cores())  # the command keeps BLAS to one, and torch would follow
    device = "cuda" if torch.cuda.is_available() else "cpu"
    crops, learner = Crops(corpus, device, progress), Learner(device)
    speakers = nn.Parameter(0.05 * torch.randn(crops.speakers, SIZE, device=device))
    optimiser = torch.optim.AdamW(
        [*learner.modules.parameters(), speakers], betas=(0.9, 0.98), weight_decay=DECAY, fused=True
    )
    for update in progress.track(range(1, updates + 1), description="Fitting the small network"):
        done = update / updates
        logs, who = crops.draw(BATCH)
        cosines = functional.normalize(learner.embed(logs)) @ functional.normalize(speakers).T
        margins = torch.zeros_like(cosines).scatter_(1, who[:, None], MARGIN * min(1, 3 * done))
        descend(optimiser, functional.cross_entropy(SCALE * (cosines - margins), who), RATE, done)
    return learner.parts()
