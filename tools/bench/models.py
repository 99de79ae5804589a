"""MobileNetV2 at 224 x 224, with random weights, as an ONNX model."""
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from onnx import TensorProto, helper, numpy_helper

# Of each stage: expansion, channels, blocks, and the first block's stride.
STAGES = [(1, 16, 1, 1), (6, 24, 2, 2), (6, 32, 3, 2), (6, 64, 4, 2), (6, 96, 3, 1),
          (6, 160, 3, 2), (6, 320, 1, 1)]


class Network:
    """Builds the nodes, and works out each one's value with NumPy as it goes."""

    def __init__(self) -> None:
        self.random = np.random.default_rng(4)
        self.nodes: list[Any] = []
        self.weights: list[Any] = []
        self.values = {"x": self.random.normal(size=(1, 3, 224, 224)).astype(np.float32)}

    def constant(self, values: Any) -> str:
        name = f"w{len(self.weights)}"
        self.weights.append(numpy_helper.from_array(np.asarray(values, np.float32), name))
        return name

    def node(self, operator: str, inputs: list[str], value: Any, **attributes: Any) -> str:
        name = f"t{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [name], **attributes))
        self.values[name] = value
        return name

    def convolve(self, x: str, channels: int, side: int = 1, stride: int = 1,
                 is_depthwise: bool = False, clips: bool = True) -> str:
        depth = 1 if is_depthwise else self.values[x].shape[1]
        spread = (depth * side * side) ** -0.5
        weights = self.random.normal(0, spread, (channels, depth, side, side))
        bias = self.random.normal(0, 0.1, channels)
        padded = np.pad(self.values[x][0], [(0, 0), *[(side // 2, side // 2)] * 2])
        windows = sliding_window_view(padded, (1, side, side))[:, :, :, 0]
        value = np.einsum("cyxij,coij->cyx" if is_depthwise else "cyxij,ocij->oyx",
                          windows[:, ::stride, ::stride], weights, optimize=True)
        y = self.node("Conv", [x, self.constant(weights), self.constant(bias)],
                      (value + bias[:, None, None])[None], strides=[stride] * 2,
                      pads=[side // 2] * 4, group=channels if is_depthwise else 1)
        if not clips:
            return y
        return self.node("Clip", [y, self.constant(0), self.constant(6)], self.values[y].clip(0, 6))

    def block(self, x: str, expansion: int, channels: int, stride: int) -> str:
        wide = expansion * self.values[x].shape[1]
        y = self.convolve(x, wide) if expansion > 1 else x
        y = self.convolve(self.convolve(y, wide, 3, stride, True), channels, clips=False)
        if self.values[y].shape != self.values[x].shape:
            return y
        return self.node("Add", [x, y], self.values[x] + self.values[y])


def write_mobilenet(folder: Path) -> Any:
    """Writes mobilenet.onnx and its input, image.npy. Gives the right output."""
    network = Network()
    x = network.convolve("x", 32, 3, 2)
    for expansion, channels, blocks, stride in STAGES:
        for block in range(blocks):
            x = network.block(x, expansion, channels, stride if block == 0 else 1)
    x = network.convolve(x, 1280)
    x = network.node("GlobalAveragePool", [x], network.values[x].mean((2, 3), keepdims=True))
    x = network.node("Flatten", [x], network.values[x].reshape(1, -1))
    weights = network.random.normal(0, 1280 ** -0.5, (1000, 1280))
    network.nodes.append(helper.make_node("Gemm", [x, network.constant(weights)], ["y"], transB=1))
    graph = helper.make_graph(
        network.nodes, "mobilenet",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, (1, 3, 224, 224))],
        [helper.make_empty_tensor_value_info("y")], network.weights)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)])
    (folder / "mobilenet.onnx").write_bytes(model.SerializeToString())
    np.save(folder / "image.npy", network.values["x"])
    return network.values[x] @ weights.T
