"""Every command gives the same account of a tile's memory, whether a model fits or not."""
import json
import re

import numpy as np
import pytest

from models import Runner, make_model, node, normal


@pytest.fixture
def runner(ipusim, tmp_path):
    return Runner(ipusim, tmp_path)


def by_tile(rows):
    keys = ["code_bytes", "data_bytes", "stack_bytes", "gap_bytes", "used_bytes"]
    return {tile: [row[key] for key in keys]
            for row in rows for tile in range(row["first_tile"], row["last_tile"] + 1)}


def inspect(ipusim):
    return json.loads(ipusim("inspect", "model.onnx", "--json", "--set", "tiles=8").stdout)


def test_run_inspect_and_report_agree(runner, ipusim):
    x, w = normal(64, 64), normal(64, 64)
    model = make_model([node("MatMul", "x w")], {"x": x}, {"w": w})
    summary = json.loads(runner.command(model, {"x": x}, "--json", "--trace", "t.json").stdout)
    reported = json.loads(ipusim("report", "t.json", "--json").stdout)["memory"]["fullest_tiles"]
    inspected = inspect(ipusim)
    assert summary["fullest_tile_bytes"] == reported[0]["bytes"] == inspected["fullest_tile"]
    assert by_tile(inspected["memory"]) == {
        row["tile"]: [row[key] for key in ["code", "data", "stack", "gaps", "bytes"]]
        for row in reported}
    for row in reported:
        assert row["code"] + row["data"] + row["stack"] + row["gaps"] == row["bytes"]
        assert row["code"] + row["gaps"] >= 16384  # data shares no element with code


def test_a_model_that_does_not_fit_still_has_a_report(runner, ipusim):
    x = normal(8, 80000)
    run = runner.command(make_model([node("Relu", "x")], {"x": x}), {"x": x}, "--dump", status=2)
    tile, needed = map(int, re.search(r"tile (\d+) needs (\d+) bytes", run.stderr).groups())
    assert "for the host tensor 'x'" in run.stderr and "To make it fit" in run.stderr
    tiles = by_tile(json.loads(run.stdout)["memory"])
    assert list(tiles) == list(range(8)) and tiles[tile][-1] == needed
    assert all(data >= 2 * 320000 for _, data, *_ in tiles.values())
    assert by_tile(inspect(ipusim)["memory"]) == tiles


def test_a_product_gets_a_leaner_plan_beside_large_inputs(runner):
    x, w, ballast = normal(256, 256), normal(256, 256), np.ones((8, 100000), np.float32)
    runner.check([node("Slice", "ballast starts ends", "one"), node("MatMul", "x w", "product"),
                  node("Add", "product one")], {"x": x, "ballast": ballast}, x @ w + 1,
                 {"w": w, "starts": np.array([0, 0]), "ends": np.array([1, 1])}, tolerance=1e-3)
