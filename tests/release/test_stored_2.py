"""The files that the second release wrote or read still mean the same."""
import json
import re

import numpy as np
import pytest

from conftest import SOURCE

STORED = SOURCE / "tests" / "release" / "stored" / "2"


def stored_json(name):
    return json.loads((STORED / name).read_text())


def printed_json(ipusim, *arguments):
    return json.loads(ipusim(*arguments, "--json").stdout)


@pytest.mark.parametrize("target", ["gc200", "c600"])
def test_the_codelets_keep_their_class_and_source_lines(ipusim, tmp_path, target):
    call = ipusim("call", STORED / "rows.gp", "--target", target, "--entry", "Sums<float>",
                  "--field", "rows[0]=float32:1,2,3", "--field", "rows[1]=float32:40",
                  "--field", "sums=float32[2]", "--field", "start=0.5", "--out", "sums=sums.npy",
                  "--profile")
    assert np.load(tmp_path / "sums.npy").tolist() == [6.5, 40.5]
    assert "rows.cpp" in call.stdout


def test_the_saved_executable_runs(ipusim, tmp_path):
    assert (STORED / "graph.ipuexe").read_bytes().startswith(b"IPUSIMEX\2\0\0\0")
    x = np.arange(6, dtype=np.float32).reshape(2, 3)
    np.save(tmp_path / "x.npy", x)
    ipusim("run", STORED / "graph.ipuexe", "--in", "x=x.npy", "--out", "y=y.npy")
    assert np.array_equal(np.load(tmp_path / "y.npy"), 2 * (100 + x.sum(1)))


def test_the_job_links_its_library_and_makes_each_kind_of_copy(ipusim, tmp_path):
    x = np.arange(1, 9, dtype=np.int32).reshape(4, 2)
    np.save(tmp_path / "x.npy", x)
    np.save(tmp_path / "weight.npy", np.array([10], np.int32))
    ipusim("run", STORED / "job.json", "--in", "x=x.npy", "--in", "weight=weight.npy",
           *[f"--out={name}={name}.npy" for name in ("y", "columns", "picked")],
           "--trace", "t.json")
    y = 10 * x + 1
    assert np.array_equal(np.load(tmp_path / "y.npy"), y)
    assert np.load(tmp_path / "columns.npy").T.tolist() == [
        y[:3, 1].tolist(), [0, 0, 0], [y[3, 1], 0, 0]]
    assert np.load(tmp_path / "picked.npy").tolist() == [[0, y[3, 1]], [0, 0], y[1].tolist()]
    regions = printed_json(ipusim, "report", "t.json")["regions"]
    assert [(region["name"], region["entries"]) for region in regions] == [
        ("all", 3), ("all/weigh", 3)]


def test_the_trace_keeps_its_regions_gaps_and_activity(ipusim):
    trace, report = stored_json("trace.json"), printed_json(ipusim, "report", STORED / "trace.json")
    steps = trace["supersteps"]
    assert {region["name"]: region["cycles"] for region in report["regions"]} == {
        name: sum(region["cycles"] for step in steps for region in step["regions"]
                  if region["name"] == name) for name in ("all", "all/weigh")}
    assert [tile["gaps"] for tile in report["memory"]["fullest_tiles"]] == trace["memory"]["gaps"]
    counts = {part["cost"]: part["count"] for part in report["energy"]["parts"]}
    for cost, member in ("sram_load", "loads"), ("sram_store", "stores"):
        assert counts[cost] == sum(sum(step.get(member, [])) for step in steps) > 0
    assert sum(part["cycles"] for part in report["critical_path"]) == trace["cycles"]


def test_the_cost_table_prices_the_trace(ipusim):
    costs = stored_json("costs.json")
    report = printed_json(ipusim, "report", STORED / "trace.json", "--costs", STORED / "costs.json")
    for section in "picojoules", "square_mm":
        assert costs[section].items() <= report["energy"]["table"][section].items()
    parts = {part["cost"]: part for part in report["energy"]["parts"]}
    assert parts["sram_load"]["joules"] * 1e12 == pytest.approx(6 * parts["sram_load"]["count"])
    assert report["area"]["chip_mm2"] == 4 * (624 / 1024 + 2 + 6 * 3 + 4 + 4 * 5) + 6


def test_the_target_keeps_its_links(ipusim):
    network = printed_json(ipusim, "targets", STORED / "network.json")["network"]
    assert (network["chips"], network["switches"]) == (3, 1)
    assert [(link["from"], link["to"], link["lanes"], link["latency_ns"])
            for link in network["links"]] == [(0, "s0", 1, 0), (1, "s0", 1, 0), (2, "s0", 2, 900)]


def test_no_file_names_a_folder_of_the_machine_that_wrote_it():
    for path in STORED.iterdir():
        assert not re.search(rb"(?<![\w.])/[a-z]{3,}/\w", path.read_bytes()), path.name
