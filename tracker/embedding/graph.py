"""The operations that CAM++ needs, as float ONNX nodes. A tensor is known by its name."""

from typing import Any, Literal

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from tracker.frontend.filterbanks import MEL_BINS
from tracker.runtime import INPUT
from tracker.units import Floats


class Graph:
    """Takes (batch, time, 80) and gives (batch, time / 2, 1, 512). Inside, channels come second."""

    def __init__(self) -> None:
        self.results: list[str] = []  # of each operation; every kind of graph names them alike
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[TensorProto] = []

    def start(self) -> str:
        return self._result("Unsqueeze", [INPUT, np.array([1])])

    def conv(
        self,
        x: str,
        kernel: Floats,
        bias: Floats,
        *,
        stride: tuple[int, int] = (1, 1),
        dilation: int = 1,
        relu: bool = False,
    ) -> str:
        """Time is padded to keep its length; so are the bands, if the kernel has a middle."""
        times, bands = kernel.shape[2:]
        pads = [dilation * (times // 2), bands // 2 * (bands % 2)] * 2
        return self._conv(x, kernel, bias, relu, strides=stride, dilations=(dilation, 1), pads=pads)

    def bound(self, x: str, kind: Literal["Max", "Min"], limits: Floats) -> str:
        return self._result(kind, [x, limits[:, None, None]])

    def add_relu(self, x: str, y: str) -> str:
        return self._result("Relu", [self._node("Add", [x, y])])

    def mean(self, x: str) -> str:
        return self._result("GlobalAveragePool", [x])

    def gate(self, x: str, logits: str) -> str:
        return self._result("Mul", [x, self._node("Sigmoid", [logits])])

    def concat(self, x: str, y: str) -> str:
        return self._result("Concat", [x, y], axis=1)

    def finish(self, x: str) -> str:
        return self._node("Transpose", [x], perm=(0, 2, 3, 1))

    def model(self, outputs: list[str]) -> bytes:
        bands = helper.make_tensor_value_info(INPUT, TensorProto.FLOAT, ["batch", "time", MEL_BINS])
        results = [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs]
        graph = helper.make_graph(self._nodes, "campplus", [bands], results, self._constants)
        opsets = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=8)
        return bytes(model.SerializeToString())

    def _conv(self, x: str, kernel: Floats, bias: Floats, relu: bool, **shape: Any) -> str:
        if relu:
            return self._result("Relu", [self._node("Conv", [x, kernel, bias], **shape)])
        return self._result("Conv", [x, kernel, bias], **shape)

    @property
    def _next_result(self) -> str:
        return f"result{len(self.results)}"

    def _result(self, kind: str, inputs: list[Any], **attributes: Any) -> str:
        self.results.append(self._node(kind, inputs, self._next_result, **attributes))
        return self.results[-1]

    def _node(self, kind: str, inputs: list[Any], name: str = "", **attributes: Any) -> str:
        """Inputs are tensors' names or numpy constants."""
        names = [x if isinstance(x, str) else self._constant(x) for x in inputs]
        name = name or f"node{len(self._nodes)}"
        self._nodes.append(helper.make_node(kind, names, [name], **attributes))
        return name

    def _constant(self, value: Any) -> str:
        name = f"constant{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name
