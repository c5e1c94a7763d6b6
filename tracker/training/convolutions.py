"""The stack of convolutions that our own networks share, and the step that trains them."""

from collections.abc import Sequence
from typing import NamedTuple, cast

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from tracker.embedding.graph import Graph
from tracker.units import Floats


class Layer(NamedTuple):
    channels: int
    kernel: tuple[int, int]  # frames and bands
    stride: tuple[int, int] = (1, 1)
    dilation: int = 1  # in time


def values(tensor: Tensor) -> Floats:
    return np.asarray(tensor.detach().cpu().contiguous(), np.float32)


def gain_and_offset(norm: nn.BatchNorm1d | nn.BatchNorm2d) -> tuple[Floats, Floats]:
    mean, variance = (values(norm.get_buffer(f"running_{name}")) for name in ("mean", "var"))
    gain = values(norm.weight) / np.sqrt(variance + norm.eps)
    return gain, values(norm.bias) - gain * mean


def _convolved(conv: nn.Conv2d, x: Tensor) -> Tensor:
    """A kernel that spans all the bands is a matrix product, which a CPU does twice as quickly."""
    (times, bands), (*_, frames, width), step = conv.kernel_size, x.shape, conv.dilation[0]
    if bands < width:
        return cast(Tensor, conv(x))
    reach = step * (times // 2)
    rows = functional.pad(x.permute(0, 2, 3, 1).flatten(2), (0, 0, reach, reach))
    patches = torch.cat([rows[:, at * step :][:, :frames] for at in range(times)], dim=2)
    product = functional.linear(patches, conv.weight.permute(0, 2, 3, 1).flatten(1))
    return product[:, :, None].permute(0, 3, 1, 2)


class Convolutions:
    """A layer that keeps its input's shape is added to it."""

    def __init__(self, layers: Sequence[Layer]) -> None:
        self._layers, self.channels = [], 1
        for layer in layers:
            (times, bands), dilation = layer.kernel, layer.dilation
            padding = dilation * (times // 2), bands // 2 * (bands % 2)
            shape = layer.kernel, layer.stride, padding, (dilation, 1)
            conv = nn.Conv2d(self.channels, layer.channels, *shape, bias=False)
            conv.weight.data = conv.weight.data.to(memory_format=torch.channels_last)  # quicker
            residual = self.channels == layer.channels and layer.stride == (1, 1)
            self._layers.append((layer, conv, nn.BatchNorm2d(layer.channels), residual))
            self.channels = layer.channels
        self.modules = [module for _, conv, norm, _ in self._layers for module in (conv, norm)]

    def __call__(self, inputs: Tensor) -> Tensor:
        """(batch, steps, channels) from (batch, frames, 80)."""
        x = inputs[:, None]
        for _, conv, norm, residual in self._layers:
            y = norm(_convolved(conv, x)).relu_()
            x = x + y if residual else y
        return x[..., 0].transpose(1, 2)

    def draw(self, graph: Graph) -> str:
        """For the runtime, with the batch norms folded away. Gives the last tensor's name."""
        x = graph.start()
        for layer, conv, norm, residual in self._layers:
            gain, offset = gain_and_offset(norm)
            kernel = values(conv.weight) * gain[:, None, None, None]
            y = graph.conv(
                x, kernel, offset, stride=layer.stride, dilation=layer.dilation, relu=True
            )
            x = graph.add_relu(x, y) if residual else y
        return x


def descend(optimiser: torch.optim.Optimizer, loss: Tensor, peak_rate: float, done: float) -> None:
    """One update. The learning rate warms up, holds, and falls to 0 when all are `done`."""
    optimiser.param_groups[0]["lr"] = peak_rate * min(done / 0.08, 1, (1 - done) / 0.6)
    optimiser.zero_grad()
    torch.autograd.backward(loss)
    optimiser.step()
