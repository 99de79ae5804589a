"""The examples, against independent computations of what they claim."""
import itertools
import json
import subprocess

import numpy as np
import pytest
from conftest import BUILD, SOURCE, full_size

EXAMPLES = SOURCE / "docs/examples"


def heat_in_c(grid, steps):
    command = [BUILD / "tests/job/heat-reference", *map(str, (*grid.shape, steps))]
    return subprocess.run(command, input=grid.tobytes(), capture_output=True, check=True).stdout


def small_heat_job(folder, tiles, rows, columns, steps):
    text = (EXAMPLES / "heat/job.json").read_text()
    job = json.loads(text.replace("1471", str(tiles - 1)).replace("1470", str(tiles - 2)))
    job["programs"][0].update(sources=[str(EXAMPLES / "heat/heat.S")],
                              defines={"ROWS": rows, "COLUMNS": columns, "STEPS": steps})
    job["inputs"]["x"]["shape"] = job["outputs"]["y"]["shape"] = [tiles * rows, columns]
    for copies in job["exchanges"].values():
        for copy in copies:
            copy["bytes"] = 4 * columns
    (folder / "job.json").write_text(json.dumps(job))


def uneven_grid(rows, columns):
    """Both signs, with a band of values that become denormal as they spread."""
    grid = np.random.default_rng(1).normal(size=(rows, columns)).astype(np.float32)
    grid[rows // 3:] *= np.float32(3e-38)
    return grid


def test_hello(ipusim):
    assert "squares = 0 1 4 9 16 25" in ipusim("run", EXAMPLES / "hello/job.json").stdout


def test_hello_without_its_job(ipusim, tmp_path):
    ipusim("run", EXAMPLES / "hello/hello.S", "--out", "squares=s.npy")
    assert np.load(tmp_path / "s.npy").tolist() == [0, 1, 4, 9, 16, 25]


@full_size
def test_heat_as_it_stands(ipusim, tmp_path):
    result = ipusim("run", EXAMPLES / "heat/job.json", "--out", "y=y.npy", "--json")
    summary = json.loads(result.stdout)
    assert (summary["status"], summary["tiles"], summary["supersteps"]) == ("ok", 1472, 101)
    bits = np.arange(1, 8832 * 64 + 1, dtype=np.uint64) * np.uint64(0x9e3779b97f4a7c15)
    for shift, factor in (30, 0xbf58476d1ce4e5b9), (27, 0x94d049bb133111eb), (31, 1):
        bits = (bits ^ bits >> np.uint64(shift)) * np.uint64(factor)
    grid = ((bits >> np.uint64(40)) / 2**24).astype(np.float32).reshape(8832, 64)
    assert np.load(tmp_path / "y.npy").tobytes() == heat_in_c(grid, 100)


@pytest.mark.parametrize("tiles, rows, columns, steps",
                         [(50, 6, 64, 6), (3, 13, 4, 5), (2, 1, 8, 1)])
def test_heat_is_the_same_on_every_engine_and_thread_count(ipusim, tmp_path, tiles, rows, columns,
                                                           steps):
    small_heat_job(tmp_path, tiles, rows, columns, steps)
    grid = uneven_grid(tiles * rows, columns)
    np.save(tmp_path / "x.npy", grid)
    seen = set()
    for engine, threads in itertools.product(["reference", "fast"], [1, 2, 7]):
        result = ipusim("run", "job.json", "--in", "x=x.npy", "--out", "y=y.npy", "--json",
                        "--trace", "t.json", "--engine", engine, "--jobs", threads)
        assert np.load(tmp_path / "y.npy").tobytes() == heat_in_c(grid, steps)
        seen.add((result.stdout, (tmp_path / "t.json").read_bytes()))
    assert len(seen) == 1
    summary = json.loads(result.stdout)
    trace = json.loads((tmp_path / "t.json").read_text())
    assert summary["flop"] == 5 * grid.size * steps
    assert summary["bytes_received"] == 2 * (tiles - 1) * 4 * columns * steps
    assert summary["supersteps"] == len(trace["supersteps"]) == steps + 1
    assert trace["supersteps"][1]["name"] == "halo_even"
    for share in "compute", "sync", "exchange":
        assert summary[f"{share}_cycles"] == sum(sum(step[share]) for step in trace["supersteps"])
