"""The examples of docs/examples that span chips."""
import json
import re
import subprocess

import numpy as np
import pytest

from conftest import BUILD, SOURCE, full_size

EXAMPLES = SOURCE / "docs/examples"


def ratio_from(name, *arguments):
    """Runs a C example, which checks its own results; gives how far it was from its bound."""
    result = subprocess.run([BUILD / "tests/pod" / name, *map(str, arguments)], text=True,
                            capture_output=True, timeout=300)
    assert result.returncode == 0, result.stdout + result.stderr
    return float(re.search(r"([0-9.]+) times the", result.stdout)[1])


def test_the_small_all_reduce_is_the_large_one_with_two_tiles_a_chip():
    def shrink(match):
        return f"{int(match[1]) // 1472 * 2}-{int(match[2]) // 1472 * 2 + 1}"
    text = (EXAMPLES / "allreduce/job.json").read_text()
    large = json.loads(re.sub(r"(\d+)-(\d+)", shrink, text))
    small = json.loads((EXAMPLES / "allreduce/small.json").read_text())
    assert (large["programs"], large["exchanges"]) == (small["programs"], small["exchanges"])


def test_the_all_reduce_job_loads_every_link_equally(ipusim, tmp_path):
    x = np.random.default_rng(1).integers(-99, 99, (16, 8192)).astype(np.float32)
    np.save(tmp_path / "x.npy", x)
    ipusim("run", EXAMPLES / "allreduce/small.json", "--in", "x=x.npy", "--out", "y=y.npy",
           "--trace", "t.json")
    assert np.array_equal(np.load(tmp_path / "y.npy"), np.tile(x.sum(axis=0), (16, 1)))
    links = json.loads((tmp_path / "t.json").read_text())["links"]
    assert [link["bytes"] for link in links] == [2 * 15 * x[0].nbytes // 64] * 64


@full_size
def test_9216_chips_outlast_a_failed_link_and_a_failed_cube(ipusim, tmp_path):
    x = np.random.default_rng(1).integers(-99, 99, (9216, 32), dtype=np.int32)
    np.save(tmp_path / "x.npy", x)
    result = ipusim("run", EXAMPLES / "torus/job.json", "--in", "x=x.npy", "--out", "y=y.npy",
                    "--set", "fail.link=0-1@9000", "--set", "fail.cube=7@20000", "--json")
    assert np.array_equal(np.load(tmp_path / "y.npy"), np.tile(x.sum(axis=0), (9216, 1)))
    pod = json.loads(result.stdout)["pod"]
    assert [failure["action"] for failure in pod["failures"]] == ["reroute", "swap_cube"]
    assert pod["paused_cycles"] > 0.010 * 1.325e9 and pod["rerouted_messages"] > 0


@pytest.mark.parametrize("shape", [{"x": 5}, {"x": 3, "y": 3}, {"x": 3, "y": 3, "z": 3}])
def test_an_all_reduce_comes_close_to_the_bound(tmp_path, shape):
    """Slow links stand in for much data, which would take long to simulate."""
    target = {"format": "ipusim-target/1",
              "parameters": {"pod": shape, "link.bytes_per_s": 10_000_000}}
    (tmp_path / "pod.json").write_text(json.dumps(target))
    assert 1 <= ratio_from("collective", tmp_path / "pod.json", 2, 19440) < 1.1


@full_size
def test_the_pipeline_keeps_pace_with_its_slowest_stage(ipusim, tmp_path):
    assert ratio_from("pipeline", "gc200", 64, 5, tmp_path / "t.json") < 1.1
    report = json.loads(ipusim("report", "t.json", "--json").stdout)
    pipeline = report["pipeline"]
    phases = [pipeline[phase] for phase in ("fill", "steady", "drain")]
    assert min(phases) > 0 and 0.99 * report["cycles"] < sum(phases) <= report["cycles"]
    assert pipeline["slowest_stage"] == max(pipeline["stages"], key=lambda s: s["busy"])["name"]
    assert len(pipeline["stages"]) == 5


@full_size
def test_stages_of_several_chips_do_not_wait_for_each_other():
    assert ratio_from("pipeline", "pod16", 8, 4) < 1.15
