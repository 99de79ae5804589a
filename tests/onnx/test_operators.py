"""What Debian's node tests leave out: newer operators, and the harder cases of older ones."""
import numpy as np
import pytest

from models import RANDOM, Runner, ints, make_model, node, normal, onnx

E4M3FN, E5M2, INT4 = 17, 19, 22  # Debian's schema has no names for them


@pytest.fixture
def runner(ipusim, tmp_path):
    return Runner(ipusim, tmp_path)


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


@pytest.mark.parametrize("dtype", [np.float32, np.int64])
@pytest.mark.parametrize("equation, shapes", [
    ("bhqd,bhkd->bhqk", [(2, 3, 4, 5), (2, 3, 6, 5)]), ("...ii->...i", [(2, 3, 3)]),
    ("ij,jk,kl", [(2, 3), (3, 4), (4, 5)]), ("i,j->ji", [(3,), (4,)]), ("ij->", [(3, 4)]),
    ("...a, ...aZ", [(2, 1, 3), (4, 3, 5)]), ("abc,cd->db", [(2, 3, 4), (4, 5)])])
def test_einsum(runner, equation, shapes, dtype):
    inputs = {f"x{i}": (3 * normal(*shape)).round().astype(dtype) for i, shape in enumerate(shapes)}
    runner.check([node("Einsum", " ".join(inputs), equation=equation)], inputs,
                 np.asarray(np.einsum(equation, *inputs.values())))


def recurrent_step(operator, x, h, c, w, r, b, resets_after):
    given, kept = x @ w.T + b[:len(w)], h @ r.T + b[len(w):]
    if operator == "RNN":
        return np.tanh(given + kept), c
    if operator == "LSTM":
        i, o, f, g = np.split(given + kept, 4)
        c = sigmoid(f) * c + sigmoid(i) * np.tanh(g)
        return sigmoid(o) * np.tanh(c), c
    size = len(h)
    update, reset, _ = np.split(sigmoid(given + kept), 3)
    memory = reset * kept[-size:] if resets_after else (reset * h) @ r[-size:].T + b[-size:]
    return (1 - update) * np.tanh(given[-size:] + memory) + update * h, c


@pytest.mark.parametrize("options, tolerance", [((), 1e-5), (("--half",), 1e-2)])
@pytest.mark.parametrize("operator, gates, attributes", [
    ("RNN", 1, {}), ("GRU", 3, {}), ("GRU", 3, {"linear_before_reset": 1}), ("LSTM", 4, {})])
def test_both_directions_of_ragged_sequences(runner, operator, gates, attributes, options,
                                             tolerance):
    x, lengths, first = normal(4, 2, 3), np.array([4, 2], np.int32), normal(2, 2, 5)
    w, r, b = normal(2, 5 * gates, 3), normal(2, 5 * gates, 5) / 2, normal(2, 10 * gates)
    y, last = np.zeros((4, 2, 2, 5), np.float32), first.copy()
    for side, row in np.ndindex(2, 2):
        h, c = first[side, row], np.zeros(5)
        for t in range(lengths[row])[::-1 if side else 1]:
            h, c = recurrent_step(operator, x[t, row], h, c, w[side], r[side], b[side], attributes)
            y[t, side, row] = last[side, row] = h
    layer = node(operator, "x w r b n h", "y last", direction="bidirectional", hidden_size=5,
                 **attributes)
    runner.check([layer], {"x": x, "n": lengths, "h": first}, [y, last], {"w": w, "r": r, "b": b},
                 tolerance, options, outputs="y last")


@pytest.mark.parametrize("options, tolerance", [((), 1e-5), (("--half",), 1e-2)])
def test_causal_attention_with_shared_heads_and_a_past(runner, options, tolerance):
    inputs = {"q": normal(1, 4, 2, 6), "k": normal(1, 2, 2, 6), "v": normal(1, 2, 2, 6),
              "pk": normal(1, 2, 3, 6), "pv": normal(1, 2, 3, 6)}
    k, v = (np.concatenate([inputs["p" + name], inputs[name]], 2) for name in "kv")
    weights = np.tril(np.exp(inputs["q"] @ k.repeat(2, 1).swapaxes(2, 3) / 6**0.5), 3)
    y = weights / weights.sum(3, keepdims=True) @ v.repeat(2, 1)
    runner.check([node("Attention", "q k v - pk pv", "y keys", is_causal=1)], inputs, [y, k], None,
                 tolerance, options, outputs="y keys", opset=23)


def test_a_rotary_embedding(runner):
    x, angles, places = normal(1, 2, 3, 4), normal(5, 2), np.array([[4, 0, 2]])
    turned = (x[..., :2] + 1j * x[..., 2:]) * np.exp(1j * angles[places[0]])
    runner.check([node("RotaryEmbedding", "x c s p")], {"x": x, "p": places},
                 np.concatenate([turned.real, turned.imag], 3).astype(np.float32),
                 {"c": np.cos(angles), "s": np.sin(angles)}, opset=23)


X, SCALE = normal(2, 4, 3), normal(4)
GROUPS = X.reshape(2, 2, 6)
STANDARD = (GROUPS - GROUPS.mean(2, keepdims=True)) / np.sqrt(GROUPS.var(2, keepdims=True) + 1e-5)
INNER = 0.7978845608 * (X + 0.044715 * X**3)


@pytest.mark.parametrize("options, tolerance", [((), 1e-5), (("--half",), 1e-2)])
@pytest.mark.parametrize("one, expected", [
    (node("Gelu", "x", approximate="tanh"), X / 2 * (1 + np.tanh(INNER))),
    (node("Mish", "x"), X * np.tanh(np.log1p(np.exp(X)))),
    (node("Swish", "x", alpha=2.0), X * sigmoid(2 * X)),
    (node("RMSNormalization", "x three"), X / np.sqrt((X * X).mean(2, keepdims=True) + 1e-5) * 2),
    (node("GroupNormalization", "x s s", num_groups=2),
     (STANDARD.reshape(X.shape) + 1) * SCALE[:, None]),
    (node("Pad", "x pads - last", mode="wrap"), np.pad(X, [(0, 0), (0, 0), (2, 3)], "wrap")),
    (node("Split", "x", "y z", axis=2, num_outputs=2), X[..., :2]),
    (node("CumProd", "x last", reverse=1), X[..., ::-1].cumprod(2)[..., ::-1]),
    (node("ReduceL2", "x last", keepdims=0), np.sqrt((X * X).sum(2))),
    (node("CenterCropPad", "x pads", axes=[1, 2]), X[:, 1:3]),
    (node("Resize", "x - - pads", axes=[1, 2], mode="linear"), (X[:, ::2] + X[:, 1::2]) / 2),
], ids=lambda value: getattr(value, "op_type", ""))
def test_newer_operators(runner, one, expected, options, tolerance):
    weights = {"s": SCALE, "three": np.full(3, 2, np.float32), "pads": ints(2, 3), "last": ints(-1)}
    runner.check([one], {"x": X}, expected, weights, tolerance, options, opset=26)


def test_a_grouped_transposed_convolution(runner):
    x, w, b = normal(2, 4, 5), normal(4, 3, 4), normal(6)
    y = np.zeros((2, 6, 20), np.float32)
    for channel, place, tap in np.ndindex(4, 5, 4):
        group = slice(channel // 2 * 3, channel // 2 * 3 + 3)
        y[:, group, 3 * place + 2 * tap] += np.outer(x[:, channel, place], w[channel, :, tap])
    layer = node("ConvTranspose", "x w b", group=2, strides=[3], dilations=[2], pads=[1, 2],
                 output_padding=[1])
    runner.check([layer], {"x": x}, y[..., 1:-2] + b[:, None], {"w": w, "b": b})


def coded(model, name, element):
    """Gives an initializer of bytes a type that NumPy lacks."""
    next(tensor for tensor in model.graph.initializer if tensor.name == name).data_type = element
    return model


@pytest.mark.parametrize("element, saturate, expected", [
    (E4M3FN, 1, [0.3125, -448, 448, 2**-9, 16]), (E4M3FN, 0, [0.3125, np.nan, np.nan, 2**-9, 16]),
    (E5M2, 0, [0.3125, -1024, np.inf, 2**-9, 16]),
    (onnx.TensorProto.BFLOAT16, 1, [0.30078125, -1000, 999424, 2**-9, 17])])
def test_rounding_through_small_floats(runner, element, saturate, expected):
    x = np.array([0.3, -1000, 1e6, 2**-9, 17], np.float32)
    nodes = [node("Cast", "x", "small", to=element, saturate=saturate),
             node("CastLike", "small x")]
    runner.check(nodes, {"x": x}, np.array(expected, np.float32), tolerance=0, opset=21)
    assert "the output 'small'" in runner.refusal(
        make_model(nodes, {"x": x}, outputs="small", opset=21), {"x": x})


def test_blocks_of_four_bit_weights(runner):
    weights = {"w": np.array([0x8f, 0x71, 0x02], np.uint8), "s": np.array([1, 10], np.float32)}
    model = coded(make_model([node("DequantizeLinear", "w s", axis=0, block_size=3)], {}, weights,
                             opset=21), "w", INT4)
    model.graph.initializer[0].dims[0] = 5
    assert runner.outputs(model, {})[0].tolist() == [-1, -8, 1, 70, 20]


def test_long_products_of_bytes_are_exact(runner):
    a, b = (RANDOM.integers(200, 256, shape).astype(np.uint8) for shape in [(3, 700), (700, 2)])
    actual = runner.outputs(make_model([node("MatMulInteger", "a b")], {"a": a}, {"b": b}),
                            {"a": a})[0]
    assert actual.tolist() == (a.astype(np.int64) @ b).tolist()


@pytest.mark.parametrize("element", [E4M3FN, E4M3FN + 1, E5M2, E5M2 + 1])
def test_fp8_products_on_a_c600(runner, element):
    x, w = (RANDOM.integers(-4, 5, shape).astype(np.float32) * 0.75 for shape in [(8, 64)] * 2)
    nodes = [node("Gemm", "xf wf", name="dense", transB=1)]
    for name in "xw":
        nodes += [node("QuantizeLinear", f"{name} s", f"{name}q", output_dtype=element),
                  node("DequantizeLinear", f"{name}q s", f"{name}f")]
    model = make_model(nodes, {"x": x}, {"w": w, "s": np.float32(0.375)}, opset=21)
    for target, is_fp8 in ("c600", True), ("gc200", False):
        y = runner.outputs(model, {"x": x}, "--target", target, "--trace", "t.json",
                           "--trace-level", "instructions")[0]
        np.testing.assert_allclose(y, x @ w.T, 2e-3, 1e-4)
        runner.ipusim("export", "t.json", "--format", "csv", "--table", "instructions",
                      "-o", "t.csv")
        assert ("f8v8hihov4amp" in (runner.folder / "t.csv").read_text()) == is_fp8
