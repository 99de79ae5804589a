"""The files that version 1.0 wrote or read still mean the same."""
import csv
import json

import numpy as np

from conftest import SOURCE

STORED = SOURCE / "tests" / "release" / "stored"


def test_the_job_runs_its_object_on_its_target(ipusim, tmp_path):
    x = np.array([1, 2, 3, 4], np.int32)
    np.save(tmp_path / "x.npy", x)
    ipusim("run", STORED / "job.json", "--in", "x=x.npy", "--out", "y=y.npy", "--trace", "t.json")
    assert np.array_equal(np.load(tmp_path / "y.npy"), 100 * x + np.roll(x, 1))
    target = json.loads((tmp_path / "t.json").read_text())["target"]
    assert (target["name"], target["tiles"], target["clock_hz"]) == ("stored", 8, 1_850_000_000)


def test_the_target_keeps_its_parameters(ipusim):
    target = json.loads(ipusim("targets", STORED / "target.json", "--json").stdout)
    assert target["parameters"]["sync.internal"]["value"] == 500


def test_the_object_keeps_its_relocations_and_source_lines(ipusim):
    listing = ipusim("dis", STORED / "add.o").stdout
    assert any("call" in line and "pass" in line and "add.s:4" in line
               for line in listing.splitlines())


def test_the_trace_is_read_in_full(ipusim, tmp_path):
    trace = json.loads((STORED / "trace.json").read_text())
    report = ipusim("report", STORED / "trace.json", "--json", "--html", "page.html")
    assert json.loads(report.stdout)["cycles"] == trace["cycles"]
    ipusim("export", STORED / "trace.json", "--format=csv", "--table=instructions", "-o", "t.csv")
    rows = csv.DictReader((tmp_path / "t.csv").read_text().splitlines())
    assert [row["text"] for row in rows] == \
        [issue["text"] for step in trace["supersteps"] for issue in step["issues"]] != []


def test_the_saved_executable_runs(ipusim, tmp_path):
    x = np.arange(6, dtype=np.float32).reshape(2, 3)
    np.save(tmp_path / "x.npy", x)
    ipusim("run", STORED / "graph.ipuexe", "--in", "in=x.npy", "--out", "out=y.npy")
    assert np.array_equal(np.load(tmp_path / "y.npy").reshape(3, 2), (2 * x + 1).T)
