"""Builds small models and runs them."""
import numpy as np
import pytest

numpy_helper = pytest.importorskip("onnx.numpy_helper")
onnx = pytest.importorskip("onnx")
helper = onnx.helper

RANDOM = np.random.default_rng(7)


def normal(*shape):
    return RANDOM.normal(size=shape).astype(np.float32)


def ints(*values):
    return np.array(values, np.int64)


def node(operator, inputs, outputs="y", **attributes):
    """Names are separated by spaces, and "-" leaves one out."""
    def split(names):
        return [name.strip("-") for name in names.split()]
    return helper.make_node(operator, split(inputs), split(outputs), **attributes)


def make_model(nodes, inputs, weights=None, outputs="y", opset=17, shapes=None):
    """`inputs` are arrays, whose shapes are declared unless `shapes` has another."""
    ports = [helper.make_tensor_value_info(name, onnx.mapping.NP_TYPE_TO_TENSOR_TYPE[array.dtype],
                                           (shapes or {}).get(name, array.shape))
             for name, array in inputs.items()]
    results = [helper.make_empty_tensor_value_info(name) for name in outputs.split()]
    initializers = [numpy_helper.from_array(np.asarray(array), name)
                    for name, array in (weights or {}).items()]
    graph = helper.make_graph(nodes, "test", ports, results, initializers)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)])


class Runner:
    def __init__(self, ipusim, folder):
        self.ipusim, self.folder = ipusim, folder

    def command(self, model, inputs, *options, status=0):
        (self.folder / "model.onnx").write_bytes(
            model if isinstance(model, bytes) else model.SerializeToString())
        for name, array in inputs.items():
            np.save(self.folder / f"{name}.npy", array)
            options += ("--in", f"{name}={name}.npy")
        return self.ipusim("run", "model.onnx", "--set", "tiles=8", "--jobs", 1, *options,
                           status=status)

    def outputs(self, model, inputs, *options):
        for port in model.graph.output:
            options += ("--out", f"{port.name}=out_{port.name}.npy")
        self.command(model, inputs, *options)
        return [np.load(self.folder / f"out_{port.name}.npy") for port in model.graph.output]

    def check(self, nodes, inputs, expected, weights=None, tolerance=1e-5, options=(), **details):
        """The last output, or each of a list, must have the expected type, shape and values."""
        expected = expected if isinstance(expected, list) else [expected]
        outputs = self.outputs(make_model(nodes, inputs, weights, **details), inputs, *options)
        for actual, wanted in zip(outputs, expected, strict=True):
            assert (actual.dtype, actual.shape) == (wanted.dtype, wanted.shape)
            np.testing.assert_allclose(actual, wanted, tolerance, tolerance)

    def refusal(self, model, inputs=None, *options):
        return self.command(model, inputs or {}, *options, status=2).stderr
