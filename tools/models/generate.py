#!/usr/bin/python3
"""Writes ResNet-18 or a BERT-base encoder layer with seeded random weights, and an input for it.

usage: generate.py resnet18|bert FOLDER      (needs the onnx package)
"""
import sys
from pathlib import Path
from typing import Any, Callable

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto, checker, helper, numpy_helper

Shape = tuple[int, ...]


class Builder:
    def __init__(self) -> None:
        self.random = np.random.default_rng(1)
        self.nodes: list[Any] = []
        self.initializers: list[Any] = []

    def constant(self, name: str, values: NDArray[Any]) -> str:
        self.initializers.append(numpy_helper.from_array(values, name))
        return name

    def normal(self, name: str, shape: Shape, deviation: float, mean: float = 0) -> str:
        return self.constant(name, self.random.normal(mean, deviation, shape).astype(np.float32))

    def node(self, name: str, operator: str, *inputs: str, **attributes: Any) -> str:
        self.nodes.append(helper.make_node(operator, inputs, [name], name, **attributes))
        return name

    def convolve(self, name: str, x: str, inputs: int, outputs: int, size: int, stride: int) -> str:
        """A convolution and its batch normalisation."""
        weights = self.normal(f"{name}.weight", (outputs, inputs, size, size),
                              (inputs * size * size) ** -0.5)
        x = self.node(name, "Conv", x, weights, strides=[stride] * 2, pads=[size // 2] * 4)
        parameters = [self.normal(f"{name}.{what}", (outputs,), 0.1, mean)
                      for what, mean in [("scale", 1), ("bias", 0), ("mean", 0), ("variance", 1)]]
        return self.node(f"{name}.norm", "BatchNormalization", x, *parameters)

    def dense(self, name: str, x: str, inputs: int, outputs: int) -> str:
        weights = self.normal(f"{name}.weight", (inputs, outputs), inputs ** -0.5)
        return self.node(f"{name}.add", "Add", self.node(name, "MatMul", x, weights),
                         self.normal(f"{name}.bias", (outputs,), 0.1))

    def add_and_normalise(self, name: str, x: str, residual: str, width: int) -> str:
        return self.node(name, "LayerNormalization", self.node(f"{name}.add", "Add", x, residual),
                         self.normal(f"{name}.scale", (width,), 0.1, 1),
                         self.normal(f"{name}.bias", (width,), 0.1), epsilon=1e-12)


def residual_block(model: Builder, name: str, x: str, inputs: int, outputs: int) -> str:
    stride = outputs // inputs
    y = model.convolve(f"{name}.conv1", x, inputs, outputs, 3, stride)
    y = model.convolve(f"{name}.conv2", model.node(f"{name}.relu1", "Relu", y), outputs, outputs,
                       3, 1)
    if stride > 1:
        x = model.convolve(f"{name}.downsample", x, inputs, outputs, 1, stride)
    return model.node(f"{name}.relu2", "Relu", model.node(f"{name}.add", "Add", x, y))


def resnet18(model: Builder) -> tuple[Shape, Shape]:
    x = model.node("relu", "Relu", model.convolve("conv1", "x", 3, 64, 7, 2))
    x = model.node("maxpool", "MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    inputs = 64
    for layer, outputs in enumerate([64, 128, 256, 512], 1):
        for block in range(2):
            x = residual_block(model, f"layer{layer}.{block}", x, inputs, outputs)
            inputs = outputs
    x = model.node("flatten", "Flatten", model.node("avgpool", "GlobalAveragePool", x))
    model.node("fc", "Gemm", x, model.normal("fc.weight", (1000, 512), 512 ** -0.5),
               model.normal("fc.bias", (1000,), 0.1), transB=1)
    return (1, 3, 224, 224), (1, 1000)


def bert(model: Builder) -> tuple[Shape, Shape]:
    tokens, width, heads = 128, 768, 12
    by_head = model.constant("by_head", np.array([0, 0, heads, -1]))

    def scalar(name: str, value: float) -> str:
        return model.constant(name, np.array(value, np.float32))

    def project(name: str, order: list[int]) -> str:
        x = model.node(f"{name}.heads", "Reshape", model.dense(name, "x", width, width), by_head)
        return model.node(f"{name}.transpose", "Transpose", x, perm=order)

    x = model.node("scores", "MatMul", project("query", [0, 2, 1, 3]), project("key", [0, 2, 3, 1]))
    x = model.node("softmax", "Softmax", model.node("scale", "Div", x, scalar("eight", 8)))
    x = model.node("context", "MatMul", x, project("value", [0, 2, 1, 3]))
    x = model.node("context.transpose", "Transpose", x, perm=[0, 2, 1, 3])
    x = model.node("merge", "Reshape", x, model.constant("merged", np.array([0, 0, width])))
    attended = model.add_and_normalise("norm1", model.dense("output", x, width, width), "x", width)

    x = model.dense("expand", attended, width, 4 * width)
    gate = model.node("gelu.erf", "Erf", model.node("gelu.div", "Div", x, scalar("root", 2 ** 0.5)))
    x = model.node("gelu.mul", "Mul", x, model.node("gelu.add", "Add", gate, scalar("one", 1)))
    x = model.node("gelu.half", "Mul", x, scalar("half", 0.5))
    model.add_and_normalise("norm2", model.dense("contract", x, 4 * width, width), attended, width)
    return (1, tokens, width), (1, tokens, width)


MODELS: dict[str, Callable[[Builder], tuple[Shape, Shape]]] = {"resnet18": resnet18, "bert": bert}


def main(name: str, folder: Path) -> None:
    builder = Builder()
    x_shape, y_shape = MODELS[name](builder)
    builder.nodes[-1].output[0] = "y"
    graph = helper.make_graph(
        builder.nodes, name, [helper.make_tensor_value_info("x", TensorProto.FLOAT, x_shape)],
        [helper.make_tensor_value_info("y", TensorProto.FLOAT, y_shape)], builder.initializers)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    checker.check_model(model)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "model.onnx").write_bytes(model.SerializeToString())
    np.save(folder / "x.npy", builder.random.normal(0, 1, x_shape).astype(np.float32))


if __name__ == "__main__":
    if len(sys.argv) != 3 or sys.argv[1] not in MODELS:
        sys.exit(__doc__)
    main(sys.argv[1], Path(sys.argv[2]))
