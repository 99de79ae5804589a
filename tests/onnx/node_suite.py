"""Runs ONNX's own node tests through the command.

As a script, it rewrites the manual's table. With IPUSIM_ONNX_TESTS set to the folder
backend/test/data of another onnx package, it prints that one's counts instead.
"""
import os
import subprocess
import sys
import tempfile
from collections import Counter, namedtuple
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
from conftest import BUILD, SOURCE  # noqa: E402

DATA = Path(os.environ.get("IPUSIM_ONNX_TESTS", "/usr/share/libonnx-testdata/data"))
MANUAL = SOURCE / "docs" / "onnx.md"
START, END = "<!-- coverage -->\n", "<!-- end of coverage -->\n"
RTOL, ATOL = 1e-3, 1e-7  # those of ONNX's test runner
TILES = 8

Result = namedtuple("Result", "name model verdict detail")


def read_tensor(path):
    return numpy_helper.to_array(onnx.load_tensor(str(path)))


def difference(actual, expected):
    if actual.dtype != expected.dtype or actual.shape != expected.shape:
        return f"{actual.dtype}{actual.shape} is not {expected.dtype}{expected.shape}"
    exact = expected.dtype.kind != "f"
    if np.allclose(actual, expected, 0 if exact else RTOL, 0 if exact else ATOL, equal_nan=True):
        return None
    return f"{actual} is not {expected}"


def run_case(folder, scratch):
    """The verdict is "passed", "refused", "wrong" or "crashed"."""
    model = onnx.load(str(folder / "model.onnx"))
    data = folder / "test_data_set_0"
    command = [BUILD / "ipusim", "run", folder / "model.onnx", "--set", f"tiles={TILES}",
               "--jobs", "1"]
    weights = {tensor.name for tensor in model.graph.initializer}
    for index, port in enumerate(port for port in model.graph.input if port.name not in weights):
        command += ["--in", f"{port.name}={data}/input_{index}.pb"]
    for index, port in enumerate(model.graph.output):
        command += ["--out", f"{port.name}={scratch}/{index}.npy"]
    run = subprocess.run(command, capture_output=True, text=True, timeout=300)
    if run.returncode:
        verdict = "refused" if run.returncode == 2 else "crashed"
        return Result(folder.name, model, verdict, run.stderr)
    for index in range(len(model.graph.output)):
        problem = difference(np.load(f"{scratch}/{index}.npy"),
                             read_tensor(data / f"output_{index}.pb"))
        if problem:
            return Result(folder.name, model, "wrong", f"output {index}: {problem}")
    return Result(folder.name, model, "passed", "")


def run_suite(suite="node", stride=1):
    with tempfile.TemporaryDirectory() as scratch:
        return [run_case(folder, scratch) for folder in sorted((DATA / suite).iterdir())[::stride]]


def operators_of(result):
    return {node.op_type for node in result.model.graph.node}


def coverage_table(results):
    """A row for each operator of a test that passed, counting tests of those operators alone."""
    passed = Counter(name for result in results if result.verdict == "passed"
                     for name in operators_of(result))
    refused = Counter(name for result in results if result.verdict == "refused"
                      and operators_of(result) <= set(passed) for name in operators_of(result))
    cells = [f"{name} | {passed[name]} | {refused[name] or ''}" for name in sorted(passed)]
    height = -(-len(cells) // 3)
    cells += [" | | "] * (3 * height - len(cells))
    lines = ["| operator | passed | refused " * 3 + "|", "|---|--:|--:" * 3 + "|"]
    lines += ["| " + " | ".join(cells[row::height]) + " |" for row in range(height)]
    verdicts = Counter(result.verdict for result in results)
    others = sum(not operators_of(result) <= set(passed) for result in results)
    lines += ["", f"Of all {len(results)} tests, {verdicts['passed']} pass, {others} are refused "
              f"for another operator and {verdicts['refused'] - others} for a type or a mode;",
              f"{verdicts['wrong']} give a wrong answer and {verdicts['crashed']} crash."]
    return "\n".join(lines) + "\n"


def split_manual():
    head, rest = MANUAL.read_text().split(START)
    table, tail = rest.split(END)
    return head + START, table, END + tail


if __name__ == "__main__":
    table = coverage_table(run_suite())
    if "IPUSIM_ONNX_TESTS" in os.environ:
        print(table, end="")
    else:
        before, _, after = split_manual()
        MANUAL.write_text(before + table + after)
