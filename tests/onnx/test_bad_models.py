"""Each bad model or input is refused with a message that names the node or tensor."""
import os

import numpy as np
import pytest

from conftest import SANITIZED
from models import Runner, helper, ints, make_model, node, normal, numpy_helper, onnx

X = normal(1, 2, 4, 4)
WEIGHTS = {"w": normal(3, 2, 3, 3), "v": normal(3), "pair": ints(5, 7), "wide": ints(2 ** 40),
           "nine": ints(9), "zero": ints(0), "double": np.float64(1)}


@pytest.fixture
def runner(ipusim, tmp_path):
    return Runner(ipusim, tmp_path)


def add_model(**details):
    return make_model([node("Add", "x w")], {"x": X}, {"w": X}, **details)


def test_every_unsupported_operator_is_listed(runner, tmp_path):
    branch = helper.make_graph([node("Det", "x", "z")], "branch", [], [])
    nodes = [node("Unique", "x", "a", name="wave"), node("Unique", "a", "b"),
             node("Relu", "b", "c"),
             node("Relu", "c", "d", domain="com.example"), node("If", "d", then_branch=branch)]
    message = runner.refusal(make_model(nodes, {"x": X}), {"x": X}, "--out", "y=y.npy")
    assert message.splitlines()[1:] == ["  Unique: 2 nodes, such as 'wave'",
                                        "  com.example.Relu: 1 node",
                                        "  Det: 1 node"]
    assert not (tmp_path / "y.npy").exists()


@pytest.mark.parametrize("opset", [6, 27])
def test_other_opsets(runner, opset):
    assert f"opset {opset}, but opsets 7 to 26" in runner.refusal(add_model(opset=opset), {"x": X})


@pytest.mark.parametrize("bad, words", [
    (node("Add", "x"), "input 1 is missing"),
    (node("Relu", "x x"), "takes at most 1"),
    (node("Relu", "later"), "'later' is no input"),
    (node("Relu", "x", "w"), "'w' is defined twice"),
    (node("Relu", "x", "y z"), "its output 'z'"),
    (node("Relu", "x", colour=1), "the attribute 'colour'"),
    (node("Softmax", "x", axis=1.0), "'axis' is not an integer"),
    (node("Softmax", "x", axis=4), "has no axis 4"),
    (node("Add", "x v"), "[1, 2, 4, 4] and [3] do not broadcast"),
    (node("Add", "x pair"), "'x' is float32, but 'pair' is int64"),
    (node("Einsum", "x v", equation="ij,j"), "the equation 'ij,j' does not suit"),
    (node("LSTM", "w w w"), "has too many axes"),
    (node("Resize", "x - - pair"), "'pair' does not have 4 entries"),
    (node("TopK", "v nine"), "k is 9"),
    (node("GatherND", "v pair"), "do not suit"),
    (node("ConvTranspose", "x w"), "[C, M / group, ...]"),
    (node("DepthToSpace", "x"), "'blocksize' is missing"),
    (node("Loop", "nine -"), "'body' is missing"),
    (node("Exp", "double"), "'double' is float64"),
    (node("MatMul", "x w"), "[1, 2, 4, 4] by [3, 2, 3, 3]"),
    (node("MatMul", "pair pair"), "'pair' is int64"),
    (node("Gemm", "x w"), "'x' of shape [1, 2, 4, 4] is not a matrix"),
    (node("Conv", "x w", group=2), "the weights 'w'"),
    (node("Conv", "x w w"), "the bias 'w'"),
    (node("Conv", "x w", dilations=[2, 2]), "does not fit axis 2"),
    (node("Conv", "x w", strides=[0, 1]), "strides holds 0"),
    (node("Conv", "x w", pads=[1]), "pads has 1 entries, not 4"),
    (node("Conv", "x w", auto_pad="SAME"), "the auto_pad 'SAME'"),
    (node("MaxPool", "x"), "kernel_shape is missing"),
    (node("BatchNormalization", "x v v v v"), "does not match the channels"),
    (node("Reshape", "x pair"), "cannot be reshaped to [5, 7]"),
    (node("Expand", "x pair"), "cannot be expanded"),
    (node("Expand", "x wide"), "which is not a size"),
    (node("Squeeze", "v zero"), "has the size 3, not 1"),
    (node("Transpose", "x", perm=[0, 1, 1, 2]), "axis 1 is listed twice"),
    (node("Split", "x", "y z u", axis=2), "do not add up"),
    (node("Slice", "x zero nine zero zero"), "a step is 0"),
    (node("Gather", "v nine"), "element 0 of 'nine' is 9"),
    (node("Pad", "v pair", mode="reflect"), "too short for its padding"),
    (node("Clip", "x v"), "is not a scalar"),
], ids=lambda value: getattr(value, "op_type", ""))
def test_bad_nodes(runner, bad, words):
    bad.name = "culprit"
    message = runner.refusal(make_model([bad], {"x": X}, WEIGHTS), {"x": X})
    assert f"the node 'culprit' ({bad.op_type})" in message and words in message


def test_a_shape_that_depends_on_the_tiles(runner):
    nodes = [node("ArgMax", "v", "size", name="best"), node("Reshape", "x size")]
    assert "'best' (ArgMax): its result determines a shape" in runner.refusal(
        make_model(nodes, {"x": X}, WEIGHTS), {"x": X})


@pytest.mark.parametrize("inputs, words", [
    ({"a": X[0], "b": X}, "the input 'a' is float32[n, 2, 4, 4], but was given float32[2, 4, 4]"),
    ({"a": X.swapaxes(1, 2), "b": X}, "but was given float32[1, 4, 2, 4]"),
    ({"a": X.astype(np.float64), "b": X}, "but was given float64[1, 2, 4, 4]"),
    ({"a": X, "b": X.repeat(3, 0)}, "the dimension 'n' is 3 in the input 'b', but 1 in 'a'"),
    ({"a": X, "c": X}, "no input 'c' (it has 'a', 'b')"),
    ({"a": X}, "the input 'b' has no contents"),
    ({}, "its shape is open until it is given (--in a=FILE)"),
])
def test_bad_inputs(runner, inputs, words):
    shape = ["n", 2, 4, 4]
    model = make_model([node("Add", "a b")], {"a": X, "b": X}, shapes={"a": shape, "b": shape})
    assert words in runner.refusal(model, inputs)


@pytest.mark.parametrize("operator, inputs, words", [
    ("Gather", {"i": ints(0, 2 ** 31)}, "element 1 of the input 'i' is 2147483648, but"),
    ("Gather", {"i": ints(-3, 3)}, "element 1 of the input 'i' is 3, but the node 'n' (Gather)"),
    ("Reshape", {}, "the input 'i' determines a shape in the node 'n'"),
])
def test_bad_integers(runner, operator, inputs, words):
    model = make_model([node(operator, "v i", name="n")], {"i": ints(0, 0)}, WEIGHTS)
    assert words in runner.refusal(model, inputs)


@pytest.mark.parametrize("nodes, weights, words", [
    ([node("Neg", "w", name="n")], {"w": np.zeros(1400000, np.float32)}, "the weights up to 'w'"),
    ([node("Neg", "w", name="n")], {"w": np.zeros(800000, np.float32)}, "400000  n/neg"),
    ([node("Expand", "w shape")], {"w": normal(1), "shape": ints(2 ** 19, 2 ** 19)},
     "the tensor 'y'"),
    ([node("MatMul", "a b")], {"a": normal(9000, 1), "b": normal(1, 9000)}, "the product 'y'"),
])
def test_too_large(runner, nodes, weights, words):
    message = runner.refusal(make_model(nodes, {}, weights))
    assert "the model does not fit gc200" in message and words in message


def test_corrupt_files(runner, ipusim, tmp_path):
    whole = add_model().SerializeToString()
    assert "the file is empty" in runner.refusal(b"")
    assert "not a valid ONNX model: at byte 0" in runner.refusal(b"version https://git-lfs")
    assert "in the TensorProto 'w': the data ends too soon" in runner.refusal(
        whole[:whole.index(X.tobytes()) + 9])
    assert "a name is not printable" in runner.refusal(whole.replace(b"Add", b"A\xffd"))
    assert "a field is given twice" in runner.refusal(whole + whole)
    model = add_model()
    model.graph.initializer[0].dims[0] = 2
    assert "'w': its shape needs 256 bytes of float32, but it has 128" in runner.refusal(model)
    (tmp_path / "x.pb").write_bytes(numpy_helper.from_array(X).SerializeToString()[:-1])
    assert "the input 'x': x.pb: neither" in runner.refusal(whole, {}, "--in", "x=x.pb")


def test_deep_nesting(runner):
    def wrap(tag, inner):
        return bytes([tag, len(inner) & 127 | 128, len(inner) >> 7]) + inner
    graph = b""
    for _ in range(1000):
        graph = wrap(0x0a, wrap(0x2a, wrap(0x32, graph)))  # a node, its attribute, its graph
    assert "nested more than 64 deep" in runner.refusal(wrap(0x3a, graph))


def test_too_many_outputs(runner):
    assert "10000 inputs or outputs" in runner.refusal(add_model(outputs="y " * 10001))


def test_no_prefix_of_a_model_runs(runner):
    whole = add_model().SerializeToString()
    for length in range(1, len(whole), 29 if SANITIZED else 7):
        assert "not a valid ONNX model" in runner.refusal(whole[:length])


def external_model(**entries):
    model = add_model()
    tensor = model.graph.initializer[0]
    tensor.ClearField("raw_data")
    tensor.data_location = onnx.TensorProto.EXTERNAL
    for key, value in entries.items():
        tensor.external_data.add(key=key, value=str(value))
    return model


def test_external_weights_in_the_models_folder(runner, tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / "w.bin").write_bytes(b"odd" + X.tobytes())
    model = external_model(location="data/w.bin", offset=3, length=X.nbytes)
    np.testing.assert_array_equal(runner.outputs(model, {"x": X})[0], 2 * X)
    for entries, words in [
        ({"offset": 4}, "which has only 131"), ({"length": 4}, "its length is 4"),
        ({"offset": -1}, "is not a number"), ({"location": "data"}, "not a regular file"),
        ({"location": "lost"}, "cannot be read"), ({"location": ""}, "no location"),
    ]:
        message = runner.refusal(external_model(**{"location": "data/w.bin", **entries}))
        assert "the tensor 'w'" in message and words in message


def test_external_weights_elsewhere(ipusim, tmp_path):
    (tmp_path / "model").mkdir()
    outside = tmp_path / "model.bin"
    outside.write_bytes(X.tobytes())
    os.symlink(outside, tmp_path / "model" / "link")
    for location in ["../model.bin", outside, "link"]:
        model = external_model(location=location)
        (tmp_path / "model" / "m.onnx").write_bytes(model.SerializeToString())
        assert "is outside the model's folder" in ipusim("run", "model/m.onnx", status=2).stderr


@pytest.mark.parametrize("blobs", [("blobs/1", "blobs/2"), ("objects/a/b/1", "objects/c/d/2")])
def test_a_model_and_its_weights_as_links_into_a_cache(ipusim, tmp_path, blobs):
    model, weights = (tmp_path / "cache" / blob for blob in blobs)
    snapshot = tmp_path / "cache" / "snapshots" / "main"
    for folder in model.parent, weights.parent, snapshot:
        folder.mkdir(parents=True, exist_ok=True)
    weights.write_bytes(X.tobytes())
    (tmp_path / "cache" / "private").write_bytes(X.tobytes())
    for name, target in {"m.onnx": model, "w": weights, "out": tmp_path / "cache/private"}.items():
        os.symlink(os.path.relpath(target, snapshot), snapshot / name)
    np.save(tmp_path / "x.npy", X)
    command = "run", snapshot / "m.onnx", "--set", "tiles=2", "--in", "x=x.npy", "--out", "y=y.npy"
    model.write_bytes(external_model(location="w").SerializeToString())
    ipusim(*command)
    np.testing.assert_array_equal(np.load(tmp_path / "y.npy"), 2 * X)
    for location in ["out", "../../private", weights]:
        model.write_bytes(external_model(location=location).SerializeToString())
        assert "is outside the model's folder" in ipusim(*command, status=2).stderr
