"""Small files that ask for vast work are refused, within 1 GB (docs/limits.md).

`pytest -s` prints the processor time and the memory that each refusal takes."""
import gzip
import json
import os
import resource
import subprocess

import pytest
from conftest import BUILD, SOURCE, full_size
from programs import copy, place

pytestmark = full_size
HALT = ".supervisor; .globl _start; _start: br $lr\n"
LARGEST_POD = {"parameters": {"pod": {"x": 256, "y": 256}}}
TRACE = (SOURCE / "traces/ring.json").read_bytes()


def doubling(first, step, last, count=40):
    return "\n".join([first, *(step.format(n + 1, n) for n in range(count)), last.format(count)])


def job(tiles="0", **keys):
    return json.dumps({"programs": [{"tiles": tiles, "sources": ["halt.s"]}], **keys})


def npy(header):
    return b"\x93NUMPY\1\0" + len(header).to_bytes(2, "little") + header


def sparse(size):
    return lambda path: (path.touch(), os.truncate(path, size))


AS = "as {} -o a.o"
CASES = {
    "repeat.s": (AS, ".rept 1 << 40\nnop\n.endr", "1000000"),
    "repeats.s": (AS, ".rept 1000\n" * 5 + ".endr\n" * 5, "limit"),
    "macro.s": (AS, ".macro m\nm\n.endm\nm", "200"),
    "macros.s": (AS, doubling(".macro m0\n.endm", ".macro m{0}\nm{1}\nm{1}\n.endm", "m{}"),
                 "limit"),
    "argument.s": (AS, ".macro m a\nm \\a\\a\n.endm\nm x", "limit"),
    "symbols.s": (AS, doubling("s0 = later", "s{0} = s{1} + s{1}", ".long s{}\nlater = 1"),
                  "limit"),
    "include.s": (AS, '.include "include.s"\n' * 2, "200"),
    "parentheses.s": (AS, ".long " + "(" * 100000, "200"),
    "space.s": (AS, ".rept 1000\n.space 1 << 23\n.endr", "MiB"),
    "large.s": (AS, sparse(1 << 33), "limit"),
    "text.S": (AS, doubling("#define m0 nop;", "#define m{0} m{1} m{1}", "m{}"), "limit"),
    "nothing.S": (AS, doubling("#define m0", "#define m{0} m{1} m{1}", "m{}"), "limit"),
    "include.S": (AS, '#include "include.S"\n' * 2, "limit|depth"),
    "device.S": (AS, '#include "/dev/zero"', "limit"),
    "large.json": ("run {}", sparse(3 << 30), "limit"),
    "large.S": ("run {}", sparse(3 << 30), "limit"),
    "large.o": ("inspect {}", sparse(3 << 30), "limit"),
    "large.bin": ("run {}", sparse(3 << 30), "limit"),
    "device": ("run /dev/zero", "", "limit"),
    "device.json": ("run {}", job().replace("halt.s", "/dev/zero"), "limit"),
    "nested.json": ("run {}", '{"a":' * 100000, "depth"),
    "lists.json": ("run {}", '{"programs": [' + "{}," * 5000000 + "{}]}", "limit"),
    "tiles.json": ("run {}", job("0-4294967295"), "1471"),
    "values.json": ("run {}", '{"programs": [' + "{}," * 499000 + "{}]}", "missing"),
    "pod.json": ("run {}", job("all", target=LARGEST_POD), "more than"),
    "tiles-of-pod.json": ("run {}", job("0-15000000", target=LARGEST_POD), "limit|more than"),
    "chips.json": ("run halt.s --target {}", '{"parameters": {"pod": {"x": 65536, "y": 65536}}}',
                   "65536"),
    "fill.json": ("run {}", job(inputs={"x": place(0, "0x60000", dtype="uint8", shape=[1 << 35],
                                                   fill="random")}), "do not fit"),
    "exchange.json": ("run {}", job("all", exchanges={"e": [
        copy((0, "0x50000"), ("all", "0x80000"), 200000)] * 2000}),
        "limit|more than|overlap|twice"),
    "shape.npy": ("run halt.s --in _start={}",
                  npy(b"{'descr': '<f4', 'fortran_order': True, 'shape': (1000000000, 8)}"), "cut"),
    "large.npy": ("run halt.s --in _start={}", sparse(3 << 30), "not a"),
    "device.npy": ("run halt.s --in _start=/dev/zero", "", "not a"),
    "trace.json": ("report {}", TRACE[:-2] + b', "a": ' + b"[" * 100000, "32"),
    "trace.json.gz": ("report {}", lambda path: path.write_bytes(
        gzip.compress(b'{"format": "') + gzip.compress(b"a" * (1 << 20)) * 4000), "long"),
    "sweep": ("sweep halt.s --vary sync.internal=130..4000000000+1", "", "4096|4,096"),
}


def within_limits():
    resource.setrlimit(resource.RLIMIT_AS, (10**9, 10**9))
    resource.setrlimit(resource.RLIMIT_CPU, (20, 20))


@pytest.mark.parametrize("name", CASES)
def test_refusal(tmp_path, name):
    command, contents, causes = CASES[name]
    (tmp_path / "halt.s").write_text(HALT)
    if callable(contents):
        contents(tmp_path / name)
    else:
        (tmp_path / name).write_bytes(contents.encode() if isinstance(contents, str) else contents)
    with subprocess.Popen([BUILD / "ipusim", *command.format(name).split()], cwd=tmp_path,
                          stderr=subprocess.PIPE, text=True, preexec_fn=within_limits) as process:
        message = process.stderr.read()
        _, status, usage = os.wait4(process.pid, 0)
    (tmp_path / name).unlink()
    print(f"{name}: {usage.ru_utime + usage.ru_stime:.2f} s, {usage.ru_maxrss >> 10} MiB")
    assert os.waitstatus_to_exitcode(status) == 2 and "host is out of" not in message, message[:300]
    assert any(cause in message for cause in causes.split("|")), message[:300]
