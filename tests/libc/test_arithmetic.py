"""The tile's software arithmetic, libm and printf, against the host's."""
import json
import math
import random
from fractions import Fraction

import numpy as np
import pytest
from conftest import needs_compiler

pytestmark = needs_compiler

PROGRAM = """
#include <math.h>
#include <stdint.h>
#include <stdio.h>
typedef union { uint64_t u; int64_t s; double d; float f; __fp16 h; uint32_t w; int32_t i; } cell;
cell in[ROWS][3], out[ROWS][COLUMNS];
int main(void) {
    for (int row = 0; row < ROWS; row++) {
        cell a = in[row][0], b = in[row][1], c = in[row][2], *o = out[row];
        %s
    }
}
"""
MEMBERS = dict(u=np.uint64, s=np.int64, d=np.float64, f=np.float32, h=np.float16, w=np.uint32,
               i=np.int32)


@pytest.fixture
def evaluate(ipusim, tmp_path):
    """Gives the column of each statement, such as "d = a.d + b.d", for the operands' rows."""
    def run(statements, *operands):
        rows, tiles = len(operands[0]), 8
        cells = np.zeros((rows, 3, 8), np.uint8)
        for index, operand in enumerate(operands):
            cells[:, index, :operand.itemsize] = operand.view(np.uint8).reshape(rows, -1)
        np.save(tmp_path / "in.npy", cells)
        (tmp_path / "a.c").write_text(PROGRAM % "".join(
            f"o[{column}].{statement};" for column, statement in enumerate(statements)))
        defines = dict(ROWS=rows // tiles, COLUMNS=len(statements))
        shape = [rows, len(statements), 8]
        (tmp_path / "job.json").write_text(json.dumps(dict(
            format="ipusim-job/1", programs=[dict(tiles="0-7", sources="a.c", defines=defines)],
            inputs=dict(x=dict(tiles="0-7", at="in", file="in.npy")),
            outputs=dict(y=dict(tiles="0-7", at="out", dtype="uint8", shape=shape, file="y.npy")))))
        ipusim("run", "job.json")
        results = np.load(tmp_path / "y.npy")
        return [results[:, column].copy().view(MEMBERS[statement[0]])[:, 0]
                for column, statement in enumerate(statements)]
    return run


def assert_same(found, expected, what):
    """Bit for bit, except that any NaN will do for another."""
    expected = np.asarray(expected).astype(found.dtype)
    bits = f"u{found.itemsize}"
    wrong = (found.view(bits) != expected.view(bits)) & ~((found != found) & (expected != expected))
    assert not wrong.any(), (what, np.flatnonzero(wrong)[0], found[wrong][0], expected[wrong][0])


def awkward_bits(draw, width):
    """Long runs of equal bits make ties, carries and cancellations."""
    bits = 0
    for _ in range(draw.randrange(4)):
        bits ^= (1 << draw.randrange(width + 1)) - 1
    return bits ^ (draw.getrandbits(width) >> draw.choice([0, 0, width - 2, width, width // 2]))


def doubles(seed, count):
    draw = random.Random(seed)
    exponents = [0, 0, 1, 2, 52, 511, 512, 874, 897, 999, 1008, 1038, 1054, 1086, 1150,
                 1535, 2046, 2047]
    values = []
    for _ in range(count):
        exponent = draw.choice([draw.choice(exponents), draw.randrange(2048), 1023,
                                draw.randrange(995, 1090), draw.randrange(1021, 1026)])
        values.append(draw.getrandbits(1) << 63 | exponent << 52 | awkward_bits(draw, 52))
    return np.array(values, np.uint64).view(np.float64)


def integers(seed, count):
    draw = random.Random(seed)
    return np.array([awkward_bits(draw, 64) >> draw.choice([0, 0, 32, draw.randrange(64)])
                     for _ in range(count)], np.uint64)


def check(evaluate, cases, *operands):
    for statement, found in zip(cases, evaluate(list(cases), *operands)):
        assert_same(found, cases[statement], statement)


@np.errstate(all="ignore")
def test_double_operations(evaluate):
    special = np.array([0, -0.0, 1, -1, np.inf, -np.inf, np.nan, 5e-324, 1.7976931348623157e308,
                        2.2250738585072014e-308, -5e-324, 3])
    a = np.concatenate([np.repeat(special, 12), doubles(1, 24000)])
    b = np.concatenate([np.tile(special, 12), doubles(2, 24000)])
    check(evaluate, {
        "d = a.d + b.d": a + b, "d = a.d - b.d": a - b, "d = a.d * b.d": a * b,
        "d = a.d / b.d": a / b, "d = sqrt(a.d)": np.sqrt(a), "i = a.d < b.d": a < b,
        "i = a.d <= b.d": a <= b, "i = a.d > b.d": a > b, "i = a.d >= b.d": a >= b,
        "i = a.d == b.d": a == b, "i = isunordered(a.d, b.d)": np.isnan(a) | np.isnan(b)}, a, b)


@np.errstate(all="ignore")
def test_conversions(evaluate):
    a, b = doubles(3, 16000), integers(4, 16000)
    single, signed = a.astype(np.float32), b.view(np.int64)
    check(evaluate, {
        "f = a.d": single, "h = a.d": a.astype(np.float16), "d = c.f": single,
        "d = b.u": b, "d = b.s": signed, "d = b.w": b.astype(np.uint32),
        "d = b.i": b.astype(np.int32), "f = b.u": b, "f = b.s": signed,
        "i = fabs(a.d) < 0x1p31 ? (int32_t)a.d : 0": np.where(abs(a) < 2**31, a, 0),
        "w = a.d > -1 && a.d < 0x1p32 ? (uint32_t)a.d : 0": np.where((a > 0) & (a < 2**32), a, 0),
        "s = fabs(a.d) < 0x1p63 ? (int64_t)a.d : 0": np.where(abs(a) < 2.**63, a, 0),
        "u = a.d > -1 && a.d < 0x1p64 ? (uint64_t)a.d : 0": np.where((a > 0) & (a < 2.**64), a, 0),
        "s = fabsf(c.f) < 0x1p63f ? (int64_t)c.f : 0": np.where(abs(single) < 2.**63, single, 0)},
        a, b, single)


def test_64_bit_integers(evaluate):
    a, b = integers(5, 24000), integers(6, 24000)
    b[(b == 0) | (b == 2**64 - 1)] = 3
    x, y, places = a.view(np.int64), b.view(np.int64), b % np.uint64(64)
    check(evaluate, {
        "u = a.u * b.u": a * b, "u = a.u / b.u": a // b, "u = c.u % b.u": a % b,
        "s = a.s / b.s": (x - np.fmod(x, y)) // y, "s = c.s % b.s": np.fmod(x, y),
        "u = a.u << b.u % 64": a << places, "s = a.s >> b.u % 64": x >> places.view(np.int64)},
        a, b, a)


def rounded(exact):
    try:
        return float(exact)
    except OverflowError:
        return math.inf if exact > 0 else -math.inf


@np.errstate(all="ignore")
def test_fma_rounds_once(evaluate):
    a, b, c = (np.nan_to_num(doubles(seed, 4000)) for seed in (7, 8, 9))
    c[::2] = np.nan_to_num(-a * b)[::2]
    found, = evaluate(["d = fma(a.d, b.d, c.d)"], a, b, c)
    assert found.tolist() == [rounded(Fraction(x) * Fraction(y) + Fraction(z))
                              for x, y, z in zip(a, b, c)]


# A function, its reference, the range of its arguments, and the errors in docs/c-library.md.
LIBM = [("sin", np.sin, -100, 100, 1, None), ("cos", np.cos, -100, 100, 1, None),
        ("tan", np.tan, -100, 100, 1, 2), ("asin", np.arcsin, -1, 1, 1, 1),
        ("acos", np.arccos, -1, 1, 1, 1), ("atan", np.arctan, -20, 20, 1, 1),
        ("sinh", np.sinh, -20, 20, 2, 2), ("cosh", np.cosh, -20, 20, 2, 2),
        ("tanh", np.tanh, -5, 5, 2.5, 1), ("asinh", np.arcsinh, -20, 20, 2, 2),
        ("acosh", np.arccosh, 1, 20, 2.5, 2.5), ("atanh", np.arctanh, -1, 1, 2, 2),
        ("exp", np.exp, -80, 80, 1, 1), ("exp2", np.exp2, -100, 100, 1, 1),
        ("expm1", np.expm1, -5, 5, 1, 1), ("log", np.log, 0, 100, 1, 1),
        ("log2", np.log2, 0, 100, 1, 1), ("log10", np.log10, 0, 100, 2, 2),
        ("log1p", np.log1p, -1, 5, 1, 1), ("cbrt", np.cbrt, -100, 100, 1, 3),
        ("pow", np.power, 0, 20, 1, 4), ("atan2", np.arctan2, -20, 20, 2, 2),
        ("hypot", np.hypot, -20, 20, 1.5, 1.5), ("fmod", np.fmod, -20, 20, 0, 0),
        ("floor", np.floor, -20, 20, 0, 0), ("rint", np.rint, -20, 20, 0, 0)]


@pytest.mark.skipif(np.finfo(np.longdouble).nmant < 63, reason="the host has no wider reference")
@pytest.mark.parametrize("member, suffix", [("d", ""), ("f", "f")])
def test_errors_of_libm(evaluate, member, suffix):
    real = MEMBERS[member]
    x, y = np.random.default_rng(10).random((2, 4000)).astype(real)
    rows = [row for row in LIBM if row[5 if suffix else 4] is not None]
    statements = []
    for name, exact, low, high, *_ in rows:
        operands = [f"{low} + {high - low} * {cell}.{member}" for cell in "ab"[:exact.nin]]
        statements.append(f"{member} = {name}{suffix}({', '.join(operands)})")
    errors = {}
    for (name, exact, low, high, *_), found in zip(rows, evaluate(statements, x, y)):
        operands = [real(low) + real(high - low) * each for each in (x, y)[:exact.nin]]
        wanted = exact(*map(np.longdouble, operands))
        errors[name] = float(np.max(abs(found - wanted) / np.spacing(abs(wanted).astype(real))))
    print({name: round(error, 2) for name, error in errors.items()})
    assert [row[0] for row in rows if not errors[row[0]] <= row[5 if suffix else 4]] == []


def test_printf_agrees_with_python(ipusim, tmp_path):
    reals = [*filter(math.isfinite, doubles(11, 60).tolist()), 0.5, 2.5, 9.9999995, 999999.5, 0.0,
             1e-5, 0.0001, 100000.0, 1e6, 0.05, 9999.5]
    cases = [(form, value.hex(), value) for value in reals
             for form in ("%f", "%.0f", "%+012.3e", "%g", "%#.3g", "%-14.17G", "%.1f", "%.0e")]
    cases += [(form, f"{value}", value) for value in (0, 7, -1234567, 2**31 - 1)
              for form in ("%d", "%+5d", "%-6d", "%08d", "% .4d")]
    cases += [("%#x", "255", 255), ("%5.2s", '"abc"', "abc"), ("%-3c", "'x'", "x"),
              ("%5.1f", "1.0 / 0", math.inf), ("%o", "8", 8)]
    lines = [f'printf("{form}|\\n", {text});' for form, text, _ in cases]
    lines.append('printf("%lld %llu %hhd %zu %*d %a %.1a %% %p\\n", '
                 '(long long)(1ULL << 63), -1ULL, (char)200, '
                 'sizeof(int), -3, 1, 0.1, 1.96875, (void *)16);')
    (tmp_path / "a.c").write_text("#include <stdio.h>\nint main(void) {%s}" % "\n".join(lines))
    assert ipusim("run", "a.c", "--json").stderr.splitlines() == [
        *(form % value + "|" for form, _, value in cases),
        f"{-2**63} {2**64 - 1} -56 4 1   0x1.999999999999ap-4 0x2.0p+0 % 0x10"]
