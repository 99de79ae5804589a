"""`ipusim sweep`."""
import csv
import json
from xml.etree import ElementTree

import pytest

from sample_traces import RING

SVG = "{http://www.w3.org/2000/svg}"

BARRIERS = """
        .supervisor
_start: .rept COUNT
        sync 3
        .endr
        br $lr
        .bss
room:   .space 300000
"""


@pytest.fixture
def sweep(ipusim, tmp_path):
    (tmp_path / "a&b.S").write_text(BARRIERS)
    (tmp_path / "<job>.json").write_text(json.dumps({
        "format": "ipusim-job/1",
        "programs": [{"tiles": "all", "sources": ["a&b.S"], "defines": {"COUNT": 1}}],
        "outputs": {"y": {"tiles": "0", "at": "room", "dtype": "int32", "shape": [1]}}}))
    return lambda *options, **more: ipusim("sweep", "<job>.json", "--set", "tiles=2", *options,
                                           **more)


def points(result):
    return json.loads(result.stdout)["points"]


def test_a_grid_as_table_csv_and_plot(sweep, tmp_path):
    text = sweep("--vary", "sync.internal=100..300+100", "--vary", "define.COUNT=1..4x2",
                 "--csv", "s.csv", "--plot", "s.svg").stdout
    rows = list(csv.DictReader((tmp_path / "s.csv").read_text().splitlines()))
    grid = [(cost, count) for cost in [100, 200, 300] for count in [1, 2, 4]]
    assert [(int(row["sync.internal"]), int(row["define.COUNT"])) for row in rows] == grid
    assert [int(row["cycles"]) for row in rows] == [cost * count + 1 for cost, count in grid]
    assert {row["bound"] for row in rows} == {"sync"}
    assert len(text.splitlines()) == 10 and "1,201" in text
    plot = ElementTree.parse(tmp_path / "s.svg")
    assert len(list(plot.iter(SVG + "circle"))) == 9
    assert {"<job>.json", "define.COUNT=4"} <= {label.text for label in plot.iter(SVG + "text")}


def test_targets_clocks_and_tile_counts(sweep):
    found = points(sweep("--vary", "target=gc200,bow", "--vary", "tiles=1,5", "--json"))
    assert [point["instructions"] for point in found] == [2, 10, 2, 10]
    assert found[0]["seconds"] / found[2]["seconds"] == pytest.approx(1.85 / 1.325)
    [point] = points(sweep("--vary", "clock_hz=1e9", "--json"))
    assert point["seconds"] == pytest.approx(127e-9)


def test_exchanges_are_scheduled_for_each_point(ipusim):
    found = points(ipusim("sweep", RING, "--vary", "exchange.latency=52,900", "--json"))
    alone = ipusim("run", RING, "--set", "exchange.latency=900", "--json")
    assert found[0]["cycles"] < found[1]["cycles"] == json.loads(alone.stdout)["cycles"]
    assert found[1]["bound"] == "exchange" and "y = 6 48 34" in \
        ipusim("run", RING, "--set", "exchange.latency=900").stdout


def test_failed_points_are_rows(sweep, tmp_path):
    result = sweep("--vary", "memory.bytes=245760,638976", "--vary", "sync.internal=100,900",
                   "--max-cycles", 500, "--json", "--csv", "s.csv", status=1)
    statuses = ["does_not_fit", "does_not_fit", "ok", "cycle_limit"]
    assert [point["status"] for point in points(result)] == statuses
    rows = list(csv.reader((tmp_path / "s.csv").read_text().splitlines()))
    assert [row[2] for row in rows[1:]] == statuses and len({len(row) for row in rows}) == 1


@pytest.mark.parametrize("axes, message", [
    ([], "--vary"), (["tiles"], "KEY=VALUES"), (["tiles=1,,2"], "empty"),
    (["tiles=9..1"], "must rise"), (["tiles=0..9x2"], "must rise"),
    (["clock_hz=1..999999"], "4096 points"), (["tiles=1..99", "clock_hz=1..99"], "4096 points"),
    (["tiles=1", "tiles=2"], "twice"), (["a=1", "b=1", "c=1", "d=1", "e=1"], "4 things"),
    (["sync.intrnal=5"], "did you mean 'sync.internal'"),
    (["memory.bytes=638976,4e6"], "with memory.bytes=4e6: memory.bytes cannot be 4000000: ")])
def test_bad_axes_are_refused(sweep, tmp_path, axes, message):
    result = sweep(*(f"--vary={axis}" for axis in axes), "--csv", "s.csv", status=2)
    assert message in result.stderr and not (tmp_path / "s.csv").exists()
