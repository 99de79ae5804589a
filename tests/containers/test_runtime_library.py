"""The routines that compiled code calls, against Python's own arithmetic and slices."""
import json
import random

import numpy as np
import pytest

MEMORY, AREA = 0x60000, 64

# For each row of four words: calls the routine with the first three, and stores $m0 in the fourth.
CALLER = """
    .supervisor
    .globl _start
_start:
    .if {in_worker}
    setzi $m0, work
    runall $m0, $mzero, 0
    sync 2
    br $lr
    .worker
work:
    get $m0, $WSR
    and $m0, $m0, 7
    brnz $m0, done
    mov $sp, $mworker_base
    .endif
    mov $m9, $lr
    setzi $m7, 0x70000
    setzi $m8, {count} - 1
next:
    ld32 $m0, $m7, $mzero, 0
    ld32 $m1, $m7, $mzero, 1
    ld32 $m2, $m7, $mzero, 2
    {float_argument}
    call $lr, {routine}
    st32 {result}, $m7, $mzero, 3
    add $m7, $m7, 16
    brnzdec $m8, next
done:
    .if {in_worker}
    exitz $mzero
    .else
    br $m9
    .endif
"""


@pytest.fixture
def call(ipusim, tmp_path):
    def call_routine(routine, rows, memory=bytes(4), in_worker=1, status=0):
        is_float = routine.startswith(("__st16f", "__st32f", "sinf", "cosf"))
        (tmp_path / "a.s").write_text(CALLER.format(
            routine=routine, count=len(rows), in_worker=in_worker,
            result="$a0" if is_float else "$m0",
            float_argument="ld32 $a0, $m7, $mzero, 1; zero $m1" if is_float else ""))
        table = np.array([[*row, 0, 0, 0][:4] for row in rows], np.int64).astype(np.uint32)
        arrays = {"rows": (0x70000, table), "memory": (MEMORY, np.frombuffer(memory, np.uint8))}
        job = dict(format="ipusim-job/1", programs=[dict(tiles="0", sources=["a.s"])], inputs={},
                   outputs={})
        for name, (address, array) in arrays.items():
            np.save(tmp_path / f"{name}.npy", array)
            place = dict(tiles="0", at=hex(address))
            job["inputs"][name] = dict(place, file=f"{name}.npy")
            job["outputs"][name] = dict(place, dtype=str(array.dtype), shape=array.shape)
        (tmp_path / "job.json").write_text(json.dumps(job))
        result = ipusim("run", "job.json", "--out", "rows=r.npy", "--out", "memory=m.npy",
                        status=status)
        if status:
            return result.stderr
        return np.load(tmp_path / "r.npy")[:, 3].tolist(), np.load(tmp_path / "m.npy").tobytes()
    return call_routine


def signed(value):
    return value - (value >> 31 << 32)


def quotient(a, b):
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


@pytest.mark.parametrize("prefix", ["__", "__supervisor_"])
@pytest.mark.parametrize("name, expected", [
    ("udivsi3", lambda a, b: a // b),
    ("umodsi3", lambda a, b: a % b),
    ("divsi3", lambda a, b: quotient(signed(a), signed(b))),
    ("modsi3", lambda a, b: signed(a) - quotient(signed(a), signed(b)) * signed(b)),
])
def test_division(call, prefix, name, expected):
    draw = random.Random(1)
    values = [0, 1, 2, 3, 7, 2**31 - 1, 2**31, 2**31 + 1, 2**32 - 7, 2**32 - 1]
    values += [draw.getrandbits(bits) for bits in range(4, 33)]
    values += [2**23 - 1, 2**23, 2**24 - 1, 2**24 + 1, 4095, 4096, 2**32 - 129]
    rows = [(a, b) for a in values for b in values if b]
    results, _ = call(prefix + name, rows, in_worker=int(prefix == "__"))
    assert results == [expected(a, b) % 2**32 for a, b in rows]


@pytest.mark.parametrize("routine, exact", [("sinf", np.sin), ("cosf", np.cos)])
def test_sine_and_cosine_of_every_exponent(call, routine, exact):
    draw = np.random.default_rng(4)
    anything = draw.integers(0, 2**32, 3000, np.uint32).view(np.float32)
    angles = np.float32([*anything[np.isfinite(anything)], *draw.uniform(-7, 7, 3000), np.inf])
    results = np.uint32(call(routine, [(0, bits) for bits in angles.view(np.uint32)])[0])
    results = results.view(np.float32)
    np.testing.assert_allclose(results[:-1], exact(np.float64(angles[:-1])), rtol=2e-7, atol=1e-8)
    assert np.isnan(results[-1])


def test_traps_name_their_cause(call):
    assert "divided by zero" in call("__divsi3", [(1, 0)], status=1)
    assert "called abort" in call("__cxa_pure_virtual", [()], status=1)


@pytest.mark.parametrize("routine, size, step", [
    ("__st8", 1, 1), ("__st16", 2, 2), ("__st16f", 2, 2), ("__st16_misaligned", 2, 1),
    ("__st16f_misaligned", 2, 1), ("__st32_align1", 4, 1), ("__st32f_align2", 4, 2),
])
def test_stores_leave_their_neighbours(call, routine, size, step):
    before = random.Random(2).randbytes(16 * 8)
    places = [16 * index + offset for index, offset in enumerate(range(0, 8, step))]
    expected = bytearray(before)
    for place in places:
        expected[place:place + size] = b"\xa1\xb2\xc3\xd4"[:size]
    assert call(routine, [(MEMORY + place, 0xd4c3b2a1) for place in places], before)[1] == expected


@pytest.mark.parametrize("in_worker", [0, 1])
@pytest.mark.parametrize("routine, sources", [
    ("memcpy", range(32, 37)), ("memmove", range(0, 12)), ("memset", [0x1a5])])
def test_copies_at_every_alignment(call, routine, sources, in_worker):
    cases = [(to, source, size) for to in range(4, 9) for source in sources
             for size in (0, 1, 3, 4, 7, 16, 21, 28)]
    before = random.Random(3).randbytes(AREA * len(cases))
    rows, expected = [], bytearray(before)
    for index, (to, source, size) in enumerate(cases):
        to, start = to + AREA * index, source + AREA * index
        rows.append((MEMORY + to, source if routine == "memset" else MEMORY + start, size))
        expected[to:to + size] = b"\xa5" * size if routine == "memset" else before[start:][:size]
    assert call(routine, rows, before, in_worker) == ([row[0] for row in rows], expected)


def test_memcmp_and_strlen(call):
    text = b"abc\xf0e\0abcde\0"
    rows = [(MEMORY + a, MEMORY + b, size) for a, b, size in [(0, 6, 3), (0, 6, 4), (6, 0, 5),
                                                              (0, 1, 0)]]
    assert [np.sign(signed(value)) for value in call("memcmp", rows, text)[0]] == [0, 1, -1, 0]
    assert call("strlen", [(MEMORY,), (MEMORY + 5,), (MEMORY + 7,)], text)[0] == [5, 0, 4]


def test_a_program_may_bring_its_own_routine(ipusim, tmp_path):
    (tmp_path / "a.s").write_text(
        ".supervisor; .globl _start; _start: brnz $m0, memset; bri memcpy")
    (tmp_path / "b.s").write_text(".supervisor\n.globl memcpy\nmemcpy: br $lr")
    (tmp_path / "job.json").write_text(json.dumps(
        dict(format="ipusim-job/1", programs=[dict(tiles="0", sources=["a.s", "b.s"])])))
    assert json.loads(ipusim("run", "job.json", "--json").stdout)["instructions"] == 3
