#!/usr/bin/python3
"""Writes this example's files: an untrained two-layer network, and three spirals to tell apart."""
import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

SAMPLES, HIDDEN, CLASSES = 256, 32, 3


def main() -> None:
    random = np.random.RandomState(1)
    labels = random.randint(CLASSES, size=SAMPLES)
    radius = random.uniform(0.2, 2, SAMPLES)
    angle = 2 * np.pi * labels / CLASSES + 1.5 * radius + random.normal(0, 0.2, SAMPLES)
    points = np.stack([radius * np.cos(angle), radius * np.sin(angle)], axis=1)
    np.save("points.npy", points.astype(np.float32))
    np.save("labels.npy", labels.astype(np.int64))

    weights = {
        "w1": random.normal(0, 0.7, (2, HIDDEN)),
        "b1": random.normal(0, 0.3, HIDDEN),
        "w2": random.normal(0, 0.2, (HIDDEN, CLASSES)),
        "b2": random.normal(0, 0.1, CLASSES),
    }
    graph = helper.make_graph(
        [helper.make_node("Gemm", ["x", "w1", "b1"], ["sums"], "hidden"),
         helper.make_node("Relu", ["sums"], ["features"], "relu"),
         helper.make_node("Gemm", ["features", "w2", "b2"], ["y"], "scores")],
        "spirals",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, ["batch", 2])],
        [helper.make_tensor_value_info("y", TensorProto.FLOAT, ["batch", CLASSES])],
        [numpy_helper.from_array(value.astype(np.float32), name)
         for name, value in weights.items()])
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]), "model.onnx")


if __name__ == "__main__":
    main()
