"""Runs small programs in both engines, which must agree on everything that they report."""
import json
from types import SimpleNamespace

import numpy as np
from conftest import run_ipusim

RESULTS = 0x90000  # where a program may leave words for the test
HALT = "br $lr"

# The hazard on $m0 puts the launch in cycle 7, so the first worker to issue is worker 1, in 13.
LAUNCH = "setzi $m0, work; runall $m0, $mzero, 0"
LAUNCH_ONE = "setzi $m0, work; run $m0, $mzero, 0"


def nops(count):
    return "nop; " * count


def worker(body):
    """Code at `work`, which is 8-byte aligned, that ends in an exit."""
    return f"\n.worker; .p2align 3; work: {body}\nexitz $mzero"


def on_workers(body):
    return f"{LAUNCH}; sync 2; {HALT}{worker(body)}"


def write_programs(folder, programs, words):
    listed = []
    for tile, source in programs.items():
        (folder / f"tile{tile}.s").write_text(f".supervisor; _start: {source}\n")
        listed.append({"tiles": str(tile), "sources": [f"tile{tile}.s"]})
    job = {"format": "ipusim-job/1", "programs": listed}
    if words:
        job["outputs"] = {"y": {"tiles": listed[-1]["tiles"], "at": hex(RESULTS), "file": "y.npy",
                                "dtype": "uint32", "shape": [words]}}
    (folder / "job.json").write_text(json.dumps(job))


def simulate(folder, programs, *options, words=0):
    """The summary's members, the trace's `steps`, and the last tile's `words` at RESULTS.

    `programs` is the source for tile 0, or a source for each tile.
    """
    write_programs(folder, {0: programs} if isinstance(programs, str) else programs, words)
    runs = []
    for engine in "reference", "fast":
        done = run_ipusim("run", "job.json", "--json", "--trace", "trace.json", "--engine", engine,
                          *options, cwd=folder, status=None)
        assert done.returncode in (0, 1, 3), done.stderr
        run = SimpleNamespace(**json.loads(done.stdout), report=done.stderr)
        assert done.returncode == {"ok": 0, "unimplemented": 3}.get(run.status, 1)
        run.steps = json.loads((folder / "trace.json").read_text())["supersteps"]
        run.words = np.load(folder / "y.npy").tolist() if words and run.status == "ok" else None
        runs.append(run)
    assert runs[0] == runs[1]
    return runs[0]


def faults(run):
    return [(fault["kind"], fault["context"], fault["cycle"]) for fault in run.faults]


def in_turn(kind, turn):
    """A fault of the first worker to start, which is worker 1 in cycle 13."""
    return [(kind, "worker1", 13 + 6 * turn)] if kind else []
