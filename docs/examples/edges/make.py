#!/usr/bin/python3
"""Writes model.onnx, which measures the vertical and horizontal edges of a batch of images, and
x.npy: an image with a vertical edge and one with a horizontal edge."""
from pathlib import Path

import numpy as np
from onnx import TensorProto, helper, numpy_helper

sobel = np.array([[-1, 0, 1], [-2, 0, 2], [-1, 0, 1]], np.float32)
graph = helper.make_graph(
    [helper.make_node("Conv", ["x", "filters"], ["slopes"], "sobel"),
     helper.make_node("Abs", ["slopes"], ["edges"], "magnitude"),
     helper.make_node("ReduceMean", ["edges"], ["y"], "mean", axes=[2, 3], keepdims=0)],
    "edges",
    [helper.make_tensor_value_info("x", TensorProto.FLOAT, ["batch", 1, 18, 18])],
    [helper.make_tensor_value_info("y", TensorProto.FLOAT, ["batch", 2])],
    [numpy_helper.from_array(np.stack([sobel, sobel.T])[:, None], "filters")])
model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8,
                          producer_name="make.py")

image = np.zeros((18, 18), np.float32)
image[:, 9:] = 1
folder = Path(__file__).parent
(folder / "model.onnx").write_bytes(model.SerializeToString())
np.save(folder / "x.npy", np.stack([image, image.T])[:, None])
