"""The CAM++ architecture, stated once for the float and the int8 graph.

Every batch norm is folded into a convolution, so the network needs only the few operations of
`Graph`, all of which onnxruntime can run on 8-bit integers. Kernels are (out, in, time, band).
"""

import numpy as np

from tracker.embedding.graph import Graph
from tracker.units import Floats

Weights = dict[str, Floats]
BLOCKS = ((12, 1), (24, 2), (16, 2))  # layers, dilation
EPSILON = 1e-5


def batch_norm(weights: Weights, name: str) -> tuple[Floats, Floats]:
    """The gain and offset that the named batch norm amounts to."""
    gain = weights.get(f"{name}.weight", 1) / np.sqrt(weights[f"{name}.running_var"] + EPSILON)
    return gain, weights.get(f"{name}.bias", 0) - gain * weights[f"{name}.running_mean"]


def projection(weights: Weights) -> tuple[Floats, Floats]:
    """Matrix (1024, 192) and bias from the frames' mean and deviation to an embedding."""
    gain, offset = batch_norm(weights, "xvector.dense.nonlinear.batchnorm")
    return weights["xvector.dense.linear.weight"][:, :, 0].T * gain, offset


def _scaled(kernel: Floats, gain: Floats) -> Floats:
    return kernel * gain[:, None, None, None]


class Architecture:
    """Draws the network on a graph: 80 bands every 10 ms in, 512 channels every 20 ms out."""

    def __init__(self, weights: Weights, graph: Graph) -> None:
        self._weights, self._graph = weights, graph

    def draw(self) -> str:
        graph = self._graph
        kernel = self._weights["xvector.tdnn.linear.weight"].reshape(128, 32, 10, 5).swapaxes(2, 3)
        gain, offset = batch_norm(self._weights, "xvector.tdnn.nonlinear.batchnorm")
        x = graph.conv(self._head(graph.start()), _scaled(kernel, gain), offset, stride=(2, 1))
        x = graph.bound(x, "Max", np.zeros_like(gain))  # a ReLU that stays signed, like its block
        for block, (layers, dilation) in enumerate(BLOCKS, 1):
            for layer in range(1, layers + 1):
                name = f"xvector.block{block}.tdnnd{layer}"
                x = graph.concat(x, self._dense_layer(x, name, dilation))
            name = f"xvector.transit{block}"
            x, kernel, bias = self._activate(x, f"{name}.nonlinear", f"{name}.linear")
            if block < len(BLOCKS):
                x = graph.conv(x, kernel, bias)
        return graph.finish(self._normed(x, kernel, bias, "xvector.out_nonlinear.batchnorm"))

    def _head(self, x: str) -> str:
        x = self._head_conv(x, "head.conv1", "head.bn1")
        for name in ("head.layer1.0", "head.layer1.1", "head.layer2.0", "head.layer2.1"):
            halves = name.endswith("0")
            y = self._head_conv(x, f"{name}.conv1", f"{name}.bn1", 1 + halves)
            y = self._head_conv(y, f"{name}.conv2", f"{name}.bn2", relu=False)
            if halves:
                x = self._head_conv(x, f"{name}.shortcut.0", f"{name}.shortcut.1", 2, relu=False)
            x = self._graph.add_relu(x, y)
        return self._head_conv(x, "head.conv2", "head.bn2", 2)

    def _head_conv(self, x: str, name: str, norm: str, stride: int = 1, relu: bool = True) -> str:
        gain, offset = batch_norm(self._weights, norm)
        kernel = _scaled(self._weights[f"{name}.weight"].swapaxes(2, 3), gain)
        return self._graph.conv(x, kernel, offset, stride=(1, stride), relu=relu)

    def _dense_layer(self, x: str, name: str, dilation: int) -> str:
        graph, cam = self._graph, f"{name}.cam_layer"
        activated = self._activate(x, f"{name}.nonlinear1", f"{name}.linear1")
        x = self._normed(*activated, f"{name}.nonlinear2.batchnorm")

        # The published context is the clip's mean plus its segment's; we keep to one segment.
        first, second = f"{cam}.linear1", f"{cam}.linear2"
        mask = graph.conv(graph.mean(x), 2 * self._kernel(first), self._bias(first), relu=True)
        mask = graph.conv(mask, self._kernel(second), self._bias(second))

        kernel = self._kernel(f"{cam}.linear_local")
        local = graph.conv(x, kernel, np.zeros(len(kernel), np.float32), dilation=dilation)
        return graph.gate(local, mask)

    def _activate(self, x: str, norm: str, conv: str) -> tuple[str, Floats, Floats]:
        """relu(a x + b) is a max(x, -b / a) + b: one operation, and the rest joins the kernel."""
        gain, offset = batch_norm(self._weights, f"{norm}.batchnorm")
        x = self._graph.bound(x, "Max", np.where(gain > 0, -offset / gain, -np.inf))
        if (gain < 0).any():
            x = self._graph.bound(x, "Min", np.where(gain < 0, -offset / gain, np.inf))
        kernel = self._kernel(conv)
        return x, kernel * gain[:, None, None], kernel[:, :, 0, 0] @ offset

    def _normed(self, x: str, kernel: Floats, bias: Floats, norm: str) -> str:
        gain, offset = batch_norm(self._weights, norm)
        return self._graph.conv(x, _scaled(kernel, gain), gain * bias + offset, relu=True)

    def _kernel(self, name: str) -> Floats:
        return self._weights[f"{name}.weight"][..., None]

    def _bias(self, name: str) -> Floats:
        return self._weights[f"{name}.bias"]
