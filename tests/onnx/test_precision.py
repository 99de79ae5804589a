"""Masks, casts and integers in half, and exact powers. NumPy and Python give the values."""
import numpy as np
import pytest

from models import Runner, ints, node, normal, numpy_helper

HALF = ["--half"]
FLOAT, INT64, FLOAT16 = 1, 7, 10
INF = np.inf


@pytest.fixture
def runner(ipusim, tmp_path):
    return Runner(ipusim, tmp_path)


def floats(*values):
    return np.array(values, np.float32)


def softmax(x):
    with np.errstate(invalid="ignore"):
        powers = np.exp(x - x.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)


@pytest.mark.parametrize("dtype, low", [(np.float32, -INF), (np.float32, -1e9), (np.float16, -INF)])
def test_every_form_of_mask(runner, dtype, low):
    """The last row is masked whole, which is NaN with -inf and uniform with -1e9."""
    q, k = normal(5, 4).astype(dtype), normal(4, 5).astype(dtype)
    keep = np.tri(5, dtype=bool)
    keep[-1] = False
    mask = np.where(keep, 0, low).astype(dtype)
    weights = {"k": k, "mask": mask, "keep": keep, "low": dtype(low), "two": dtype(2),
               "shape": ints(5, 5), "zero": dtype(0), "ceiling": np.where(keep, INF, mask)}
    fill = numpy_helper.from_array(np.array([low], dtype))
    forms = {"added": [node("Add", "s mask", "added")],
             "input": [node("Add", "given s", "input")],
             "chosen": [node("Where", "keep s low", "w"), node("Mul", "w two", "w2"),
                        node("Div", "w2 two", "chosen")],
             "least": [node("Min", "s ceiling", "l"), node("Sum", "l mask zero", "least")],
             "filled": [node("ConstantOfShape", "shape", "f", value=fill),
                        node("Where", "keep zero f", "m"), node("Neg", "m", "n"),
                        node("Sub", "s n", "filled")],
             "biased": [node("Gemm", "q k given", "biased")]}
    nodes = [node("MatMul", "q k", "s")]
    for name, form in forms.items():
        nodes += form + [node("Softmax", name, f"y_{name}")]
    expected = softmax(q.astype(np.float32) @ k + mask).astype(dtype)
    runner.check(nodes, {"q": q, "given": mask}, [expected] * len(forms), weights, 1e-2,
                 HALF * (dtype == np.float32), outputs=" ".join(f"y_{name}" for name in forms))


@pytest.mark.parametrize("low", [-INF, -1e9])
def test_padding_as_a_mask(runner, low):
    nodes = [node("Relu", "x", "r"), node("Pad", "r", "p", pads=[0, 0, 1, 1], value=low),
             node("Add", "p p", "s"), node("Softmax", "s")]
    expected = softmax(np.pad(floats([2, 2]), (0, 1), constant_values=low))
    runner.check(nodes, {"x": floats([1, 1])}, expected, {}, 1e-3, HALF, opset=10)


def test_infinities_pass_through_half(runner):
    x = floats(-INF, INF, np.nan, -0.5, 0, 3, -INF)
    nodes = [node("Cast", "x", "h", to=FLOAT16), node("Exp", "h", "e"),
             node("LeakyRelu", "h", "l", alpha=0.5), node("Reciprocal", "h", "r"),
             node("ReduceSum", "rows second", "s", keepdims=0)]
    h, rows = x.astype(np.float16), np.array([[1, 2, -INF, 3], [1, 2, 3, 4]], np.float16)
    with np.errstate(divide="ignore"):
        expected = [h, np.exp(h), np.where(h < 0, h / 2, h), 1 / h, rows.sum(1)]
    runner.check(nodes, {"x": x, "rows": rows}, expected, {"second": ints(1)}, 1e-3,
                 outputs="h e l r s")


@pytest.mark.parametrize("dtype, code", [(np.float16, FLOAT16), (np.float32, FLOAT)])
def test_half_keeps_a_cast_to_float(runner, dtype, code):
    x, w = np.array([[700, 2, -3, 1]], dtype), np.full((4, 1), 0.25, np.float32)
    nodes = [node("Cast", "x", "f", to=FLOAT), node("Mul", "f f", "p"), node("MatMul", "p w", "m"),
             node("Transpose", "large", "t"), node("Add", "m t", "v"), node("Sqrt", "v", "s"),
             node("Div", "f s", "q"), node("Cast", "q", to=code)]
    f = x.astype(np.float32)
    runner.check(nodes, {"x": x}, (f / np.sqrt(f * f @ w + 1e5)).astype(dtype),
                 {"w": w, "large": floats([1e5])}, 1e-3, HALF)


def test_half_does_not_round_integers(runner):
    k, x = ints(2049, 70001, -4099), floats(2049, 4097, 100003)
    nodes = [node("Cast", "k", "f", to=FLOAT), node("Add", "f x", "sum"),
             node("Range", "start limit one", "r"), node("Mul", "r one", "range"),
             node("Add", "x one", "next"), node("Cast", "next", "index", to=INT64),
             node("Shape", "long", "shape"), node("Cast", "shape", "size", to=FLOAT)]
    weights = {"start": np.float32(4097), "limit": np.float32(4100), "one": np.float32(1)}
    expected = [k.astype(np.float32) + x, floats(4097, 4098, 4099), ints(2050, 4098, 100004),
                floats(2051)]
    runner.check(nodes, {"k": k, "x": x, "long": np.zeros(2051, bool)}, expected, weights, 0, HALF,
                 outputs="sum range index size")


def test_half_resumes_after_a_softmax_of_an_integer_mask(runner):
    nodes = [node("Cast", "k", "f", to=FLOAT), node("Softmax", "f", "p"), node("Mul", "p one")]
    third = np.float32(np.float16(1 / 3))
    runner.check(nodes, {"k": ints(1, 1, 1)}, floats(third, third, third), {"one": floats(1)}, 0,
                 HALF)


def test_half_sums_are_scaled_before_they_saturate(runner):
    def full(value, *shape):
        return np.full(shape, value, np.float16)
    weights = {"w": full(80, 16, 1), "c": full(-51200, 1), "filter": full(80, 1, 1, 16),
               "first": ints(0)}
    nodes = [node("Gemm", "x w", "scaled", alpha=2**-10), node("Gemm", "x w c", "shifted"),
             node("Gemm", "x w c", "both", alpha=2**-30 * 5, beta=2**-30 * 10),
             node("Unsqueeze", "x first", "u"), node("Conv", "u filter c", "convolved"),
             node("ReduceMean", "big", "mean"),
             node("AveragePool", "big", "pooled", kernel_shape=[8], pads=[4, 0], strides=[8])]
    expected = [full(100, 1, 1), full(51200, 1, 1), full(0, 1, 1), full(51200, 1, 1, 1),
                full(60000, 1, 1, 1), full(60000, 1, 1, 2)]
    runner.check(nodes, {"x": full(80, 1, 16), "big": full(60000, 1, 1, 12)}, expected, weights, 0,
                 outputs="scaled shifted both convolved mean pooled")


def test_half_keeps_a_large_variance(runner):
    weights = {"one": floats(1), "zero": floats(0), "variance": floats(1e6)}
    runner.check([node("BatchNormalization", "x one zero zero variance")], {"x": floats([2000])},
                 floats([2]), weights, 1e-3, HALF)


def exact_powers(roots, limit):
    """Each (root ** d, n / d, root ** n) whose numbers are below the limit."""
    return [(root**d, n / d, root**n) for root in roots for d in (1, 2, 4, 8, 16) for n in range(32)
            if max(abs(root)**d, abs(root)**n) < limit and (root > 0 or d == 1)]


def test_float_powers_are_exact(runner):
    rows = exact_powers([*range(-41, 256, 2), 4095], 2**24)
    rows += [(x * 2.0**-16, y, z * 2.0**(-16 * y)) for x, y, z in rows if y < 7]
    rows += [(2, 100, 2.0**100), (-2, -101, -2.0**-101), (2.0**-64, -17 / 32, 2.0**34)]
    x, y, z = np.array(rows, np.float32).T.copy()
    runner.check([node("Pow", "x e")], {"x": x, "e": y}, z, tolerance=0)


@pytest.mark.parametrize("exponent", [np.float32(1), np.int64(5), np.float32(2.5), np.float32(15)])
def test_constant_powers_are_exact(runner, exponent):
    x = floats(2.25, 625, 0.5625) if exponent == 2.5 else floats(-3, 1.5, 0.375, -6)
    runner.check([node("Pow", "x e")], {"x": x}, np.float32(np.float64(x)**float(exponent)),
                 {"e": exponent}, 0)


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
def test_a_large_odd_exponent_keeps_the_sign(runner, dtype):
    runner.check([node("Pow", "x e")],
                 {"x": np.array([-1, -1, -1], dtype), "e": ints(2049, 2**24 + 1, 2**24 + 2)},
                 np.array([-1, -1, 1], dtype), tolerance=0)


@pytest.mark.parametrize("options", [[], HALF])
def test_integer_powers_are_exact(runner, options):
    rows = exact_powers([*range(-12, 60), 1290, 4097, 46339, 46340, 2**31 - 1], 2**31)
    x, y, z = zip(*rows, (10, 0.5, 3), (-1, -3, -1), (2, -1, 0), (-1, 2049, -1))
    runner.check([node("Pow", "x e")], {"x": ints(*x), "e": floats(*y)}, ints(*z), {}, 0, options)


@pytest.mark.parametrize("options", [[], HALF])
@pytest.mark.parametrize("x", [
    floats([5e9, -5e9, 2**31, -2**32], [-2**63, 9e18, -7.9, -0.5]), np.float32(-3e12), floats(),
    np.array([[2**32 - 1, 3]], np.uint32)])
def test_a_cast_to_int64_keeps_all_its_bits(runner, x, options):
    nodes = [node("Cast", "x", to=INT64), node("Transpose", "y", "t"),
             node("Cast", "t", "f", to=FLOAT)]
    y = np.asarray(x).astype(np.int64)
    runner.check(nodes, {"x": x}, [y, y.T, y.T.astype(np.float32)], {}, 0, options, outputs="y t f")
