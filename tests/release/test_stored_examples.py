"""Version 1.0's example programs run on this library, and its jobs give the traces that it gave.

As a script, given version 1.0's command, this prints stored/example_traces.json.
"""
import json
import re
import subprocess
import sys
import tempfile
import zlib
from collections import defaultdict
from pathlib import Path

import pytest

STORED = Path(__file__).resolve().parent / "stored"
JOBS = {
    "hello": ["hello/job.json", "--trace-level", "instructions"],
    "heat": ["heat/job.json", "-D", "STEPS=2"],
    "allreduce": ["allreduce/small.json"],
    "gemm": ["gemm/job.json"],
    "mandelbrot": ["mandelbrot/job.json"],
}
LARGE_JOBS = {"gemm", "mandelbrot"}


def gather(value, path, fields):
    """Lists the values of each field. The items of an array share a path."""
    if isinstance(value, dict):
        for key, member in value.items():
            gather(member, f"{path}/{key}", fields)
    elif isinstance(value, list) and value and isinstance(value[0], dict):
        fields[f"{path}/#"].append(len(value))
        for item in value:
            gather(item, path, fields)
    else:
        fields[path].append(value)


def checksums(command, job, folder):
    path, *options = JOBS[job]
    subprocess.run([command, "run", STORED / "examples" / path, *options, "--trace", "t.json"],
                   cwd=folder, stdout=subprocess.DEVNULL, check=True, timeout=300)
    fields = defaultdict(list)
    gather(json.loads(Path(folder, "t.json").read_text()), "", fields)
    return {field: f"{zlib.crc32(json.dumps(values).encode()):08x}"
            for field, values in fields.items()}


@pytest.mark.parametrize("job", JOBS)
def test_a_job_keeps_every_field_of_its_trace(job, tmp_path):
    from conftest import BUILD, SANITIZED
    if SANITIZED and job in LARGE_JOBS:
        pytest.skip("full size: runs in the plain build only")
    before = json.loads((STORED / "example_traces.json").read_text())[job]
    now = checksums(BUILD / "ipusim", job, tmp_path)
    assert [field for field in before if now.get(field) != before[field]] == []


@pytest.mark.parametrize("name, arguments, says", [
    ("client", [STORED / "examples/hello/job.json"], r"ipusim [\d.]+: ok"),
    ("collective", ["m2000", 2, 4096], "times the"),
    ("nearest", [100, 16], "the host agrees"),
    ("pipeline", ["gc200", 64, 4], "times the"),
    ("product", ["half", 100, 150, 50, 8], "the host agrees"),
    ("query", [5001, 16], "the host agrees"),
])
def test_a_program_built_against_the_old_headers_runs(name, arguments, says, tmp_path):
    """Each program checks its own results, and fails if they are wrong."""
    from conftest import BUILD
    result = subprocess.run([BUILD / f"tests/release/stored-{name}", *map(str, arguments)],
                            cwd=tmp_path, text=True, capture_output=True, timeout=300)
    assert result.returncode == 0, result.stdout + result.stderr
    assert re.search(says, result.stdout)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        print(json.dumps({job: checksums(sys.argv[1], job, scratch) for job in JOBS}, indent=0))
