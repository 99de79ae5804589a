"""Whole models, and what ONNX's node tests leave out. NumPy gives the expected values."""
import json

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from conftest import SANITIZED, shared_file
from models import Runner, ints, make_model, node, normal, numpy_helper, onnx


@pytest.fixture
def runner(ipusim, tmp_path):
    return Runner(ipusim, tmp_path)


def windows(x, size, stride, pad, fill=0.0):
    x = np.pad(x, [(0, 0), (0, 0), (pad, pad), (pad, pad)], constant_values=fill)
    return sliding_window_view(x, (size, size), (2, 3))[:, :, ::stride, ::stride]


def convolve(x, w, stride=1, pad=0):
    return np.einsum("ncyxij,mcij->nmyx", windows(x, w.shape[2], stride, pad), w)


def softmax(x):
    powers = np.exp(x - x.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)


@pytest.mark.parametrize("number, tiles", [(0, 64 if SANITIZED else 1472), (1, 4), (2, 46)])
def test_mnist(ipusim, tmp_path, number, tiles):
    data = shared_file(f"models/mnist/test_data_set_{number}")
    ipusim("run", data.parent / "model.onnx", "--in", f"Input3={data}/input_0.pb",
           "--out", "Plus214_Output_0=y.npy", "--set", f"tiles={tiles}")
    expected = numpy_helper.to_array(onnx.load_tensor(str(data / "output_0.pb")))
    np.testing.assert_allclose(np.load(tmp_path / "y.npy"), expected, rtol=1e-3)


@pytest.mark.parametrize("options, tolerance", [(["--check"], 1e-4), (["--half"], 2e-2)])
def test_a_residual_network(runner, options, tolerance):
    x = normal(2, 3, 11, 9)
    weights = {"w": normal(6, 3, 3, 3) / 5, "b": normal(6), "v": normal(6, 6, 3, 3) / 7,
               "gain": normal(6), "variance": normal(6) ** 2 + 1, "fc": normal(5, 12)}
    nodes = [node("Conv", "x w b", "a", pads=[1] * 4, strides=[2, 2]),
             node("BatchNormalization", "a gain b b variance", "n"), node("Relu", "n", "r"),
             node("Conv", "r v", "c", pads=[1] * 4), node("Add", "c a", "s"),
             node("MaxPool", "s", "p", kernel_shape=[3, 3], pads=[1] * 4),
             node("AveragePool", "s", "q", kernel_shape=[3, 3], pads=[1] * 4),
             node("Concat", "p q", "both", axis=1), node("GlobalAveragePool", "both", "g"),
             node("Flatten", "g", "f"), node("Gemm", "f fc", transB=1)]
    b, gain, variance = (weights[name][:, None, None] for name in ("b", "gain", "variance"))
    a = convolve(x, weights["w"], 2, 1) + b
    r = np.maximum((a - b) * gain / np.sqrt(variance + 1e-5) + b, 0)
    s = convolve(r, weights["v"], 1, 1) + a
    both = np.concatenate([windows(s, 3, 1, 1, -np.inf).max((4, 5)),
                           np.nanmean(windows(s, 3, 1, 1, np.nan), (4, 5))], 1)
    runner.check(nodes, {"x": x}, [both, both.mean((2, 3)) @ weights["fc"].T], weights, tolerance,
                 options, outputs="both y")


@pytest.mark.parametrize("batch, tokens, half", [(1, 5, False), (3, 4, True)])
def test_attention_with_symbolic_sizes(runner, batch, tokens, half):
    ids = np.arange(batch * tokens).reshape(batch, tokens) * 3 % 10
    mask = ids != 3
    weights = {"table": normal(10, 8), "w": normal(8, 8) / 3, "zero": np.int64(0), "first": ints(0),
               "rest": ints(-1, 2, 4), "middle": ints(1, 2), "low": np.float32(-3e38),
               "gain": normal(8)}
    nodes = [node("Gather", "table ids", "e"), node("MatMul", "e w", "q"),
             node("Shape", "q", "shape"), node("Gather", "shape zero", "n"),
             node("Unsqueeze", "n first", "ns"), node("Concat", "ns rest", "split", axis=0),
             node("Reshape", "q split", "heads"),
             node("Transpose", "heads", "h", perm=[0, 2, 1, 3]),
             node("Transpose", "heads", "k", perm=[0, 2, 3, 1]), node("MatMul", "h k", "scores"),
             node("Unsqueeze", "mask middle", "m"), node("Where", "m scores low", "masked"),
             node("Softmax", "masked", "p"), node("MatMul", "p h", "c"),
             node("Transpose", "c", "t", perm=[0, 2, 1, 3]), node("Reshape", "t shape", "merged"),
             node("LayerNormalization", "merged gain")]
    h = (weights["table"][ids] @ weights["w"]).reshape(batch, tokens, 2, 4).swapaxes(1, 2)
    c = softmax(np.where(mask[:, None, None], h @ h.swapaxes(2, 3), -np.inf)) @ h
    c = c.swapaxes(1, 2).reshape(batch, tokens, 8)
    y = (c - c.mean(-1, keepdims=True)) / np.sqrt(c.var(-1, keepdims=True) + 1e-5) * weights["gain"]
    runner.check(nodes, {"ids": ids, "mask": mask}, y, weights, 3e-2 if half else 1e-4,
                 ["--half"] * half, shapes=dict.fromkeys(["ids", "mask"], ["batch", "tokens"]))


def test_arithmetic_on_shapes_is_folded_and_takes_no_cycles(runner, tmp_path):
    x = normal(6, 9)
    weights = {"one": ints(1), "two": ints(2), "open": ints(-1, -1), "end": ints(2 ** 63 - 1),
               "scalar": np.int64(1)}
    ones = numpy_helper.from_array(ints(1))
    nodes = [node("Shape", "x", "shape"), node("Slice", "shape one end", "width"),
             node("Cast", "width", "real", to=1), node("Sqrt", "real", "root"),
             node("Floor", "root", "floor"), node("Cast", "floor", "three", to=7),
             node("Div", "width two", "four"), node("Sub", "four three", "start"),
             node("Max", "end four", "far"), node("Slice", "x start far one three", "picked"),
             node("ConstantOfShape", "two", "ones", value=ones), node("Neg", "ones", "minus"),
             node("Equal", "open minus", "is_open"), node("Where", "is_open ones open", "unit"),
             node("Pad", "two ones scalar", "padded"), node("Mul", "padded one", "repeats"),
             node("Expand", "picked unit", "same"), node("Unsqueeze", "same one", "deep"),
             node("Tile", "deep repeats")]
    runner.check(nodes, {"x": x}, np.tile(x[:, None, 1::3], (1, 2, 1)), weights,
                 options=["--trace", "t.json"])
    steps = json.loads((tmp_path / "t.json").read_text())["supersteps"]
    assert {step["name"].split("/")[0] for step in steps if "name" in step} == {"(outputs)"}


def test_arithmetic_on_weights_runs_on_the_tiles(runner):
    model = make_model([node("MatMul", "w w")], {}, {"w": normal(4, 4)})
    assert json.loads(runner.command(model, {}, "--json").stdout)["flop"] >= 2 * 4 ** 3


X, INTEGERS = normal(2, 3, 4), np.arange(-9, 15, dtype=np.int32).reshape(2, 3, 4)
SCATTERED = np.arange(200) ** 2 % 7 % 4


@pytest.mark.parametrize("one, opset, x, weights, expected", [
    (node("Softmax", "x"), 11, X, {}, softmax(X.reshape(2, 12)).reshape(X.shape)),
    (node("Clip", "x", min=-0.5, max=0.25), 7, X, {}, X.clip(-0.5, 0.25)),
    (node("Slice", "x", starts=[1], ends=[-1], axes=[2]), 9, X, {}, X[:, :, 1:-1]),
    (node("Pad", "x", pads=[0, 1, -1, 0, 0, 2], value=2.0), 10, X, {},
     np.pad(X[:, :, 1:], [(0, 0), (1, 0), (0, 2)], constant_values=2)),
    (node("Split", "x", "y z", split=[1, 2], axis=1), 11, X, {}, X[:, :1]),
    (node("Squeeze", "x"), 11, X[:1], {}, X[0]),
    (node("ReduceSum", "x", axes=[0, 2], keepdims=0), 11, X, {}, X.sum((0, 2))),
    (node("ReduceMean", "x", axes=[2]), 13, INTEGERS, {},
     INTEGERS.mean(2, keepdims=True).astype(np.int32)),
    (node("Sum", "x " * 20), 13, INTEGERS, {}, INTEGERS * 20),
    (node("Div", "x w"), 14, INTEGERS.astype(np.int64), {"w": ints(-4)},
     (INTEGERS / -4).astype(np.int64)),
    (node("Pow", "x w"), 15, X, {"w": np.float32(2)}, X * X),
    (node("Gather", "x w", axis=2), 13, X, {"w": ints(3, -4, 1, 1)}, X[:, :, [3, 0, 1, 1]]),
    (node("Gather", "x w", axis=2), 13, X, {"w": SCATTERED}, X[:, :, SCATTERED]),
    (node("MatMul", "x w"), 13, X.astype(np.float16), {"w": np.eye(4, 2, dtype=np.float16)},
     X.astype(np.float16)[:, :, :2]),
    (node("MaxPool", "x", kernel_shape=[5], strides=[2], ceil_mode=1), 12, X, {},
     X.max(2, keepdims=True)),
    (node("Relu", "x"), 14, X[:0], {}, X[:0]),
    (node("Constant", "", value_floats=[1.5, 2]), 13, X, {}, np.float32([1.5, 2])),
    (node("Constant", "", value_int=7), 13, X, {}, np.array(7)),
], ids=lambda value: getattr(value, "op_type", ""))
def test_older_opsets_and_rarer_cases(runner, one, opset, x, weights, expected):
    runner.check([one], {"x": x}, expected, weights, opset=opset)


def test_an_input_overrides_its_initializer(runner):
    model = make_model([node("Add", "x w")], {"x": X, "w": X}, {"w": X})
    np.testing.assert_array_equal(runner.outputs(model, {"x": X})[0], 2 * X)
    np.testing.assert_array_equal(runner.outputs(model, {"x": X, "w": -X})[0], 0 * X)


def test_half_warns_of_weights_beyond_its_range(runner):
    model = make_model([node("Min", "x huge")], {"x": X}, {"huge": np.float32(1e9)})
    assert "'huge' has values beyond" in runner.command(model, {"x": X}, "--half").stderr


def test_the_report_gives_cycles_and_memory_by_node(runner, ipusim):
    x, w = normal(16, 64), normal(64, 64)
    nodes = [node("Abs", "x", "a", name="/block/abs"), node("MatMul", "a w", "b", name="dense"),
             node("Softmax", "b", "c", name="dense"), node("Tanh", "c")]
    run = runner.command(make_model(nodes, {"x": x}, {"w": w}), {"x": x}, "--trace", "t.json")
    used = int(run.stdout.split("fits: the fullest tile uses ")[1].split()[0].replace(",", ""))
    assert w.nbytes / 8 < used < 100000
    report = json.loads(ipusim("report", "t.json", "--json").stdout)
    rows = {row["name"]: row for row in report["nodes"] if row["name"] != "(outputs)"}
    assert set(rows) == {"/block/abs", "dense", "dense_2", "Tanh_3"}
    assert all(row["cycles"] > 0 and row["bytes"] >= x.nbytes for row in rows.values())
    assert sum(row["cycles"] for row in report["nodes"]) == report["cycles"]
    assert rows["dense"]["bytes"] > w.nbytes and rows["dense"]["flop"] >= 2 * 16 * 64 * 64


def test_inspect(ipusim, tmp_path):
    def inspect(nodes, *options, **details):
        onnx.save(make_model(nodes, {"x": X}, {"w": X}, **details), str(tmp_path / "m.onnx"))
        run = ipusim("inspect", "m.onnx", "--json", "--set", "tiles=2", *options)
        return json.loads(run.stdout)

    description = inspect([node("Add", "x w")])
    assert description["inputs"] == [{"name": "x", "type": "float32[2, 3, 4]"}]
    assert (description["opset"], description["parameters"], description["fits"]) == (17, 24, True)
    description = inspect([node("Det", "x", "a"), node("Det", "a")])
    assert description["operators"] == [{"operator": "Det", "nodes": 2, "supported": False}]
    assert "Det" in description["problem"] and "fits" not in description
    description = inspect([node("Relu", "x")], shapes={"x": ["batch", None, 4]})
    assert "float32[batch, ?, 4], so its shape is open" in description["problem"]
    np.save(tmp_path / "x.npy", X)
    assert inspect([node("Relu", "x")], "--in", "x=x.npy", "--half", shapes={"x": None})["fits"]
    assert "ONNX model" in ipusim("inspect", "m.onnx").stdout
