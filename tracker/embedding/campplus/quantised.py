"""The same operations on 8-bit integers.

Each channel has its own step. The runtime allows one step a tensor, so it is told that every step
is 1 and the real ones are folded into the kernels on either side.
"""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from tracker.embedding.graph import Graph
from tracker.runtime import INPUT
from tracker.units import Floats

# Without VNNI, x86 adds pairs of products in 16 bits. 2 x 255 x 64 fits, so all CPUs agree.
WEIGHT_LIMIT = 64
MEAN_STEP = np.float32(0.4)  # of the step of what is averaged
MICROSOFT = "com.microsoft"
ONE = np.float32(1)


@dataclass(frozen=True)
class Spread:
    """What the float graph gave at one result on sample audio, channel by channel."""

    mean: Floats
    reach: Floats  # the largest magnitude to allow for


@dataclass(frozen=True)
class Grid:
    steps: Floats  # (channels,)
    zero: np.uint8


class QuantisedGraph(Graph):
    """Inside, channels come last."""

    def __init__(self, spreads: dict[str, Spread]) -> None:
        super().__init__()
        self._spreads = spreads
        self._grids: dict[str, Grid] = {}

    def start(self) -> str:
        grid, x = self._new_grid(signed=True), self._node("Unsqueeze", [INPUT, np.array([3])])
        return self._on(grid, "QuantizeLinear", [x, grid.steps[0], grid.zero])

    def bound(self, x: str, kind: Literal["Max", "Min"], limits: Floats) -> str:
        grid = self._grids[x]
        if kind == "Max":  # a channel that never reaches its floor is a constant, of any size
            grid = Grid(np.maximum(grid.steps, limits / 127), grid.zero)
        levels = np.clip(np.round(limits / grid.steps) + grid.zero, 0, 255).astype(np.uint8)
        return self._on(grid, kind, [x, levels])

    def add_relu(self, x: str, y: str) -> str:
        grid = self._new_grid(signed=False)
        inputs = [*self._uniform(x), *self._uniform(y), grid.steps[0], grid.zero]
        return self._on(grid, "QLinearAdd", inputs, domain=MICROSOFT)

    def mean(self, x: str) -> str:
        zero = self._grids[x].zero
        grid, inputs = Grid(self._grids[x].steps * MEAN_STEP, zero), [x, ONE, zero, MEAN_STEP, zero]
        return self._on(grid, "QLinearGlobalAveragePool", inputs, domain=MICROSOFT, channels_last=1)

    def gate(self, x: str, logits: str) -> str:
        """In float, since many masks are far below 1/255. It is only 32 channels."""
        grid = self._new_grid(signed=True)
        mask = self._node("Sigmoid", [self._node("DequantizeLinear", self._uniform(logits))])
        mask = self._node("Mul", [mask, self._grids[x].steps / grid.steps])
        gated = self._node("Mul", [self._levels(x), mask])
        return self._on(grid, "QuantizeLinear", [gated, ONE, grid.zero])

    def concat(self, x: str, y: str) -> str:
        first, second = self._grids[x], self._grids[y]
        grid = Grid(np.concatenate([first.steps, second.steps]), first.zero)
        return self._on(grid, "Concat", [x, y], axis=3)

    def finish(self, x: str) -> str:
        return self._node("Mul", [self._levels(x), self._grids[x].steps])

    def _conv(self, x: str, kernel: Floats, bias: Floats, relu: bool, **shape: Any) -> str:
        source, grid = self._grids[x], self._new_grid(signed=not relu)
        kernel, means = kernel * source.steps[:, None, None], self._spreads[x].mean / source.steps
        steps = np.abs(kernel).max(axis=(1, 2, 3)) / WEIGHT_LIMIT
        exact = kernel / steps[:, None, None, None]
        levels = np.round(exact)
        # Rounding shifts the output's mean, which the bias takes back.
        shift = (exact - levels).sum(axis=(2, 3)) @ means
        if kernel.shape[1] == 1:  # the fast kernels take channels in fours
            x = self._node("Pad", [x, np.array([0, 0, 0, 0, 0, 0, 0, 3])])
            levels = np.pad(levels, [(0, 0), (0, 3), (0, 0), (0, 0)])
        weights = [levels.astype(np.int8), steps / grid.steps, np.int8(0)]
        counts = np.round(bias / steps + shift).astype(np.int32)
        inputs = [x, ONE, source.zero, *weights, ONE, grid.zero, counts]
        return self._on(grid, "QLinearConv", inputs, domain=MICROSOFT, channels_last=1, **shape)

    def _new_grid(self, signed: bool) -> Grid:
        """An unsigned grid saturates at zero, which is a ReLU for free."""
        reach = self._spreads[self._next_result].reach
        levels, zero = (127, 128) if signed else (255, 0)
        return Grid(reach / np.float32(levels), np.uint8(zero))

    def _on(self, grid: Grid, kind: str, inputs: list[Any], **attributes: Any) -> str:
        self._grids[self._next_result] = grid
        return self._result(kind, inputs, **attributes)

    def _levels(self, x: str) -> str:
        return self._node("DequantizeLinear", [x, ONE, self._grids[x].zero])

    def _uniform(self, x: str) -> list[Any]:
        """The operands for a tensor whose channels all have one step."""
        (step,) = np.unique(self._grids[x].steps)
        return [x, step, self._grids[x].zero]
