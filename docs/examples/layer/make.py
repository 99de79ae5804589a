#!/usr/bin/python3
"""Writes layer.onnx, one transformer layer with random weights, and tokens.npy, an input for it,
into the present folder."""
import numpy as np
from onnx import TensorProto, helper, numpy_helper

TOKENS, WIDTH, HEADS, HIDDEN = 128, 256, 4, 1024

random = np.random.default_rng(1)
nodes, constants = [], []


def node(kind: str, name: str, *inputs: str, **attributes: object) -> str:
    nodes.append(helper.make_node(kind, inputs, [name], name, **attributes))
    return name


def constant(name: str, values: object, dtype: str = "float32") -> str:
    constants.append(numpy_helper.from_array(np.array(values, dtype), name))
    return name


def linear(name: str, x: str, rows: int, columns: int) -> str:
    weights = random.normal(0, rows ** -0.5, (rows, columns))
    return node("MatMul", name, x, constant(f"{name}_weights", weights))


def split_heads(name: str, order: list[int]) -> str:
    shape = constant(f"{name}_shape", [TOKENS, HEADS, WIDTH // HEADS], "int64")
    heads = node("Reshape", f"{name}_heads", linear(name, "x", WIDTH, WIDTH), shape)
    return node("Transpose", f"{name}_by_head", heads, perm=order)


def add_and_normalise(name: str, x: str, change: str) -> str:
    scale = constant(f"{name}_scale", np.ones(WIDTH))
    return node("LayerNormalization", name, node("Add", f"{name}_sum", x, change), scale)


scores = node("MatMul", "scores", split_heads("query", [1, 0, 2]), split_heads("key", [1, 2, 0]))
scaled = node("Mul", "scaled", scores, constant("temperature", (WIDTH // HEADS) ** -0.5))
mixed = node("MatMul", "mixed", node("Softmax", "weights", scaled), split_heads("value", [1, 0, 2]))
joined = node("Reshape", "joined", node("Transpose", "by_token", mixed, perm=[1, 0, 2]),
              constant("joined_shape", [TOKENS, WIDTH], "int64"))
attended = add_and_normalise("attended", "x", linear("project", joined, WIDTH, WIDTH))
hidden = node("Relu", "hidden", linear("expand", attended, WIDTH, HIDDEN))
add_and_normalise("y", attended, linear("contract", hidden, HIDDEN, WIDTH))

ends = [[helper.make_tensor_value_info(name, TensorProto.FLOAT, [TOKENS, WIDTH])] for name in "xy"]
model = helper.make_model(helper.make_graph(nodes, "layer", *ends, constants), ir_version=8,
                          opset_imports=[helper.make_opsetid("", 17)], producer_name="make.py")
with open("layer.onnx", "wb") as file:
    file.write(model.SerializeToString())
np.save("tokens.npy", random.normal(size=(TOKENS, WIDTH)).astype(np.float32))
