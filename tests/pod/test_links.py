"""Jobs on pods: what arrives, when, and what failures do to that."""
import json
import math

import numpy as np
import pytest

from programs import copy, place, write_job

CLOCK = 1.325e9
LINK_RATE = 26.456e9
EXCHANGE = "_start: mov $m4, $lr\ncall $lr, move\nbr $m4"
SOURCE, TARGET = "0x60000", "0x80000"
CUBES = {"tiles": 1, "pod.x": 8, "pod.y": 4, "pod.z": 4, "pod.cubes": 1}


def options(settings):
    pairs = settings.items() if isinstance(settings, dict) else settings
    return [word for key, value in pairs for word in ("--set", f"{key}={value}")]


def cycles_of(ns):
    return math.ceil(ns * 1.325)


def on_link(size):
    return math.ceil(size * CLOCK / LINK_RATE)


@pytest.fixture
def run(ipusim, tmp_path):
    """Runs a job and gives its trace, with the command's messages added."""
    def run_job(job, settings, *more, status=0):
        result = ipusim("run", job, *options(settings), "--trace", "t.json", *more, status=status)
        return {**json.loads((tmp_path / "t.json").read_text()), "said": result.stderr}
    return run_job


def waits(trace):
    """For each tile, the cycles from the barrier's release until its link data was through."""
    chip_tiles, found = trace["target"]["tiles"], {}
    for step in trace["supersteps"]:
        tiles = [tile for tile in trace["tiles"] if tile // chip_tiles == step["ipu"]]
        found.update(zip(tiles, step["exchange"]))
    return found


def loads(trace):
    return {(link["from"], link["to"]): link["bytes"] for link in trace["links"] if link["bytes"]}


def one_exchange(folder, tiles, *copies):
    return write_job(folder, EXCHANGE, tiles, exchanges={"move": [
        copy((source, SOURCE), (target, hex(0x80000 + 0x10000 * index)), size)
        for index, (source, target, size) in enumerate(copies)]})


def test_the_built_in_pods(ipusim):
    rows = {row.split()[0]: row.split()[1:4] for row in ipusim("targets").stdout.splitlines()}
    assert rows["m2000"] == ["4", "4", "5,888"]
    assert rows["pod16"] == rows["bow-pod16"] == ["16", "32", "23,552"]
    assert rows["pod64"] == rows["bow-pod64"] == ["64", "128", "94,208"]
    assert "chip 3: tiles 4416-5887, links to 2 1" in ipusim("targets", "m2000").stdout


def test_two_chips_reach_the_measured_rate(run, tmp_path):
    """gc-iputraffictest reports 423.3 Gbit/s between two chips, both directions summed."""
    job = one_exchange(tmp_path, "0-63", ("0-63", "32-63,0-31", 65536))
    trace = run(job, {"tiles": 32, "pod.x": 2})
    rate = 64 * 65536 * 8 / (trace["cycles"] / CLOCK)
    assert 0.95 * 423.3e9 < rate <= 423.3e9
    assert trace["supersteps"][-1]["off_chip"]["link_in"] == 32 * 65536
    assert "link.bytes_per_s" in trace["assumed"]


def test_a_tile_takes_four_bytes_a_cycle_and_each_hop_adds_latency(run, tmp_path):
    job = one_exchange(tmp_path, "0,3", ("0", "3", 4000))
    trace = run(job, {"tiles": 1, "pod.x": 8})
    assert waits(trace) == {0: 1000, 3: 1000 + cycles_of(400 + 2 * 255)}
    assert loads(trace) == {(0, 1): 4000, (1, 2): 4000, (2, 3): 4000}


def test_routes_wrap_round_only_in_a_torus(run, tmp_path):
    job = one_exchange(tmp_path, "0,7", ("0", "7", 8))
    grid = {"tiles": 1, "pod.x": 4, "pod.y": 2}
    assert set(loads(run(job, grid))) == {(0, 3), (3, 7)}
    assert set(loads(run(job, {**grid, "pod.wrap": 0}))) == {(0, 1), (1, 2), (2, 3), (3, 7)}


def test_messages_share_a_link_equally(run, tmp_path):
    job = one_exchange(tmp_path, "0-5", ("0", "4", 20000), ("2", "5", 60000))
    found = waits(run(job, {"tiles": 2, "pod.x": 3, "pod.wrap": 0, "link.tile_bytes": 1000}))
    assert found[4] == on_link(2 * 20000) + cycles_of(400 + 255)
    assert found[5] == on_link(20000 + 60000) + cycles_of(400)


def test_a_multicast_crosses_to_a_chip_once(run, tmp_path):
    trace = run(one_exchange(tmp_path, "0-11", ("0", "1-11", 400)), {"tiles": 4, "pod.x": 3})
    assert loads(trace) == {(0, 1): 400, (0, 2): 400}


def test_a_hop_between_cubes_passes_a_switch(run, tmp_path):
    found = waits(run(one_exchange(tmp_path, "0-4", ("0,3", "1,4", 4)), CUBES))
    assert (found[1], found[4]) == (1 + cycles_of(400), 1 + cycles_of(400 + 100))


@pytest.mark.parametrize("failures", [[], [("fail.link", "0-1"), ("fail.link", "4-5@600")]])
@pytest.mark.parametrize("engine", ["fast", "reference"])
def test_a_shuffle_over_all_chips_delivers(run, tmp_path, engine, failures):
    random = np.random.default_rng(1)
    order, x = random.permutation(48), random.integers(1 << 30, size=(48, 500), dtype=np.int32)
    np.save(tmp_path / "x.npy", x)
    job = write_job(
        tmp_path, EXCHANGE, "0-47", inputs={"x": place("0-47", SOURCE, file="x.npy")},
        outputs={"y": place("0-47", TARGET, dtype="int32", shape=[48, 500])},
        exchanges={"move": [copy((",".join(map(str, order)), SOURCE), ("0-47", TARGET), 2000)]})
    settings = [("tiles", 8), ("pod.x", 2), ("pod.y", 3), *failures]
    trace = run(job, settings, "--engine", engine, "--out", "y=y.npy")
    assert np.array_equal(np.load(tmp_path / "y.npy"), x[order])
    for step in trace["supersteps"]:
        assert {sum(parts) for parts in zip(step["exchange"], step["compute"], step["sync"])} == \
            {step["end"] - step["start"]}


def test_chips_swap_in_place(run, tmp_path):
    np.save(tmp_path / "x.npy", np.arange(8, dtype=np.int32))
    job = write_job(tmp_path, EXCHANGE, "0-1", inputs={"x": place("0-1", SOURCE, file="x.npy")},
                    outputs={"y": place("0-1", SOURCE, dtype="int32", shape=[8])},
                    exchanges={"move": [copy(("0-1", SOURCE), ("1,0", SOURCE), 16)]})
    run(job, {"tiles": 1, "pod.x": 2}, "--out", "y=y.npy")
    assert np.load(tmp_path / "y.npy").tolist() == [4, 5, 6, 7, 0, 1, 2, 3]


@pytest.mark.parametrize("copies, message", [
    ([copy(("0", SOURCE), ("2", TARGET), 8), copy(("3", SOURCE), ("2", "0x80004"), 8)],
     "move[1]: address 0x80004 on tile 2 is written twice"),
    ([copy(("0-2", SOURCE), ("1-3", SOURCE), 8)], "copy through a buffer"),
    ([copy(("0", SOURCE), ("2", TARGET), 8), copy(("3", "0x60004"), ("3", SOURCE), 400),
      copy(("3", SOURCE), ("3", "0x60190"), 4)], "on chip 1, "),
])
def test_impossible_exchanges_are_refused(ipusim, tmp_path, copies, message):
    job = write_job(tmp_path, EXCHANGE, "0-3", exchanges={"move": copies})
    assert message in ipusim("run", job, *options({"tiles": 2, "pod.x": 2}), status=2).stderr


def staggered(folder, zones):
    """Chip n arrives at its barrier after 1,000 n cycles."""
    for chip, zone in enumerate(zones):
        barrier = f"sync {zone}" if zone else ""
        (folder / f"{chip}.s").write_text(f".supervisor\n_start: delay {1000 * chip}\n{barrier}\n"
                                          "br $lr")
    programs = [{"tiles": str(chip), "sources": [f"{chip}.s"]} for chip in range(len(zones))]
    (folder / "job.json").write_text(json.dumps({"format": "ipusim-job/1", "programs": programs}))
    return "job.json"


@pytest.mark.parametrize("zone, group, last_chips, radius", [
    (3, 0, [0, 1, 2, 3], 0), (4, 2, [1, 1, 3, 3], 1), (4, 0, [3] * 4, 2), (6, 2, [3] * 4, 2),
    (12, 1, [0, 1, 2, 3], 0)])
def test_a_barrier_joins_its_sync_group(run, tmp_path, zone, group, last_chips, radius):
    trace = run(staggered(tmp_path, [zone] * 4), {"tiles": 1, "pod.x": 4, "sync.group1": group})
    releases = {step["ipu"]: step["start"] for step in trace["supersteps"]}
    assert [releases[chip] for chip in range(4)] == \
        [1000 * last + 1 + 126 + cycles_of(2 * radius * 15) for last in last_chips]


@pytest.mark.parametrize("zones, message", [
    ([6, 6, None], "wait for tile 2, which has halted"), ([6, 4, 6], "different things"),
    ([7, 7, 7], "no host")])
def test_chips_that_disagree_deadlock(run, tmp_path, zones, message):
    trace = run(staggered(tmp_path, zones), {"tiles": 1, "pod.x": 3}, status=1)
    assert trace["status"] == "deadlock" and message in trace["said"]


def test_a_fault_stops_the_other_chips_within_an_epoch(run, tmp_path):
    job = staggered(tmp_path, [None, None])
    (tmp_path / "0.s").write_text(".supervisor\n_start: bri _start")
    (tmp_path / "1.s").write_text(".supervisor\n_start: delay 1000\nld32 $m0, $mzero, 0")
    trace = run(job, {"tiles": 1, "pod.x": 2}, status=1)
    assert (trace["status"], trace["cycles"], trace["faults"][0]["tile"]) == ("fault", 65536, 1)


def test_the_cycle_limit_holds_on_a_pod(run, tmp_path):
    trace = run(staggered(tmp_path, [6] * 3), {"tiles": 1, "pod.x": 3}, "--max-cycles", 1500,
                status=1)
    assert (trace["status"], trace["cycles"]) == ("cycle_limit", 1500)


def test_traffic_goes_round_a_link_that_is_down(ipusim, run, tmp_path):
    job, ring = one_exchange(tmp_path, "0-1", ("0", "1", 400)), {"tiles": 1, "pod.x": 4}
    healthy, broken = run(job, ring), run(job, {**ring, "fail.link": "1-0"})
    assert set(loads(broken)) == {(0, 3), (3, 2), (2, 1)}
    assert [link["from"] for link in broken["links"] if link.get("failed")] == [0, 1]
    cost = cycles_of(400 + 2 * 255) - cycles_of(400)
    assert broken["cycles"] - healthy["cycles"] == broken["pod"]["detour_cycles"] == cost
    assert "link between chips 1 and 0" in ipusim("report", "t.json").stdout


def test_a_failure_under_a_message_pauses_the_links_and_sends_it_again(run, tmp_path):
    job = one_exchange(tmp_path, "0-1", ("0", "1", 40000))
    trace = run(job, {"tiles": 1, "pod.x": 4, "fail.link": "0-1@5000", "pod.reroute_ns": 2000})
    step = trace["supersteps"][-1]
    assert step["start"] + step["exchange"][0] == 5000 + cycles_of(2000) + 10000 + cycles_of(910)
    assert trace["pod"]["failures"][0]["action"] == "reroute"


def test_traffic_goes_round_a_chip_without_a_program(run, tmp_path):
    job = one_exchange(tmp_path, "0,2", ("0", "2", 4))
    trace = run(job, {"tiles": 1, "pod.x": 5, "fail.chip": 1})
    assert set(loads(trace)) == {(0, 4), (4, 3), (3, 2)}


def test_a_spare_cube_takes_its_time(run, tmp_path):
    job = one_exchange(tmp_path, "0,5", ("0", "5", 4))
    trace = run(job, {**CUBES, "pod.spare_cubes": 1, "fail.cube": "1@100", "pod.swap_ns": 200000})
    assert trace["supersteps"][-1]["start"] == 100 + cycles_of(200000)
    assert trace["pod"]["failures"][0]["action"] == "swap_cube"


@pytest.mark.parametrize("settings, cycle, message", [
    ([("pod.x", 6), ("fail.link", "0-1"), ("fail.link", "5-0@200")], 200,
     "cuts the pod in two: chip 0 cannot reach chip 5"),
    ([("pod.x", 6), ("pod.wrap", 0), ("fail.chip", 3)], 0, "cuts the pod in two"),
    ([*CUBES.items(), ("fail.cube", "1@90")], 90, "chip 5 has a program and the pod has no spare"),
    ([*CUBES.items(), ("pod.spare_cubes", 1), ("fail.cube", 1), ("fail.chip", "0@70000")], 70000,
     "no spare cube left"),
    ([("pod.x", 6), ("pod.stop_on_failure", 1), ("fail.link", "2-3@50")], 50, "after a reset"),
])
def test_failures_that_end_a_run(run, tmp_path, settings, cycle, message):
    job = one_exchange(tmp_path, "0,5", ("0", "5", 4))
    trace = run(job, [("tiles", 1), *settings], status=1)
    assert (trace["status"], trace["cycles"]) == ("fault", cycle) and message in trace["said"]


def test_failures_survive_a_target_file(ipusim, tmp_path):
    target = {"format": "ipusim-target/1", "base": "pod16",
              "parameters": {"fail": {"link": ["0-1", "4-8@99"], "chip": 7}}}
    (tmp_path / "t.json").write_text(json.dumps(target))
    found = json.loads(ipusim("targets", "t.json", "--json").stdout)["parameters"]
    assert (found["fail.link"], found["fail.chip"]) == (["0-1", "4-8@99"], ["7"])


@pytest.mark.parametrize("settings, message", [
    ([("fail.link", "0-5")], "no link joins those chips"),
    ([("fail.link", "3")], "such as 3-4"),
    ([("fail.chip", "16")], "no such chip"),
    ([("fail.chip", "1@x")], "3@1000"),
    ([("fail.chip", "9" * 30)], "such as 3"),
    ([("fail.chip", "1")] * 65, "at most 64 failures"),
    ([("fail.cube", "0")], "not built from cubes"),
    ([("pod.z", 4), ("pod.cubes", 1), ("fail.cube", "1")], "no such cube"),
    ([("fail.tile", "0")], "fail.link, fail.chip and fail.cube"),
    ([("pod.cubes", 1)], "multiple of 4"),
    ([("pod.spare_cubes", 1)], "only a pod of cubes"),
    ([("pod.z", 5000)], "at most 65536 chips"),
    ([("sync.group1", 3)], "groups of that size"),
])
def test_impossible_pods_are_refused(ipusim, settings, message):
    assert message in ipusim("targets", "pod16", *options(settings), status=2).stderr
