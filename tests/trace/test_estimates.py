"""The critical path, whatif, energy and area: on traces worked out on paper, and against runs."""
import json

import pytest
from conftest import SOURCE
from sample_traces import GOLDEN, RING, made_up, minimal, save

HEAT = [SOURCE / "docs" / "examples" / "heat" / "job.json", "-D", "STEPS=2"]
GEMM = SOURCE / "docs" / "examples" / "gemm" / "gemm.s"


def step(start, end, exchange, compute, **more):
    sync = [end - start - a - b for a, b in zip(exchange, compute)]
    return {"start": start, "end": end, "exchange": exchange, "compute": compute, "sync": sync,
            **more}


def function(name, *by_tile):
    return {"name": name, "cycles": sum(by_tile), "launches": 1, "by_tile": list(by_tile)}


def off_chip(**moved):
    return {"off_chip": {"host_in": 0, "host_out": 0, "link_in": 0, "link_out": 0, **moved}}


def two_functions():
    """Tile 0 is last in the first superstep, and tile 1 in the second."""
    return {**minimal(), "cycles": 1626, "supersteps": [
        step(0, 1126, [0, 0], [1000, 800],
             functions=[function("a", 900, 100), function("b", 100, 700)]),
        step(1126, 1626, [50, 300], [100, 200], functions=[function("b", 100, 200)],
             **off_chip(host_in=64))]}


def two_chips():
    """Chip 1 is late for the shared barrier at 1,200, and chip 0 ends the run."""
    return {**minimal(), "target": {"name": "pair", "tiles": 1, "ipus": 2, "clock_hz": 10**9},
            "cycles": 1900, "supersteps": [
                step(0, 426, [0], [300], ipu=0, functions=[function("early", 300)]),
                step(426, 1200, [0], [100], ipu=0, functions=[function("early", 100)]),
                step(1200, 1900, [500], [200], ipu=0, functions=[function("tail", 200)],
                     **off_chip(link_in=8)),
                step(0, 1200, [0], [1000], ipu=1, functions=[function("late", 1000)]),
                step(1200, 1900, [400], [0], ipu=1, **off_chip(link_out=8))]}


@pytest.fixture
def report(ipusim, tmp_path):
    return lambda trace, *options: json.loads(
        ipusim("report", save(trace, tmp_path / "t.json"), "--json", *options).stdout)


@pytest.fixture
def whatif(ipusim, tmp_path):
    def estimate(trace, *scales):
        path = save(trace, tmp_path / "t.json") if isinstance(trace, dict) else trace
        options = [word for scale in scales for word in ("--scale", scale)]
        return json.loads(ipusim("whatif", path, "--json", *options).stdout)
    return estimate


def path_of(report):
    return {part["name"]: part["cycles"] for part in report["critical_path"]}


def test_the_path_follows_the_last_tile_of_each_superstep(report):
    result = report(two_functions())
    assert path_of(result) == {"a": 900, "b": 300, "host": 300, "barrier": 126}
    assert {row["tile"]: row["cycles"] for row in result["critical_tiles"]} == {0: 1000, 1: 500}
    ranked = [(row["name"], row["cycles"], row["critical_cycles"]) for row in result["functions"]]
    assert ranked == [("b", 1100, 300), ("a", 1000, 900)]


def test_the_path_crosses_chips_at_shared_barriers(report):
    assert path_of(report(two_chips())) == {"late": 1000, "barrier": 200, "link": 500, "tail": 200}


@pytest.mark.parametrize("rows", ["1", "100"])
@pytest.mark.parametrize("trace", [minimal(), made_up(40, 30), {**minimal(), "cycles": 1200}])
def test_the_path_adds_up_without_the_newer_members(report, trace, rows):
    assert sum(path_of(report(trace, "--rows", rows)).values()) == trace["cycles"]


@pytest.mark.parametrize("trace, scales, cycles", [
    (minimal(), [], 1100),
    (minimal(), ["sync=0"], 974),
    (minimal(), ["exchange=2", "compute=0.5"], 387 + 126 + 370),
    (two_functions(), ["function:a=0.5"], 750 + 126 + 500),  # tile 1 becomes the straggler
    (two_functions(), ["host=0", "exchange=9"], 1126 + 200),
    (two_chips(), [], 1900),
    (two_chips(), ["function:late=0.1"], 526 + 200 + 700),  # now chip 1 waits
    (two_chips(), ["link=0.5", "sync=2"], 1000 + 400 + 450),
])
def test_estimates_worked_out_on_paper(whatif, trace, scales, cycles):
    estimate = whatif(trace, *scales)
    assert estimate["cycles"] == cycles and estimate["estimate"] is True


def test_perfect_balance_gives_each_tile_the_mean(whatif):
    assert whatif(two_functions())["balanced_cycles"] == 900 + 126 + 300 + 150


def test_a_tile_that_sits_a_barrier_out_does_not_hold_it(whatif):
    trace = {**minimal(), "cycles": 1000, "supersteps": [
        step(0, 226, [0, 0], [100, 226], straggler={"tile": 0, "function": ""}),
        step(226, 1000, [0, 0], [10, 774])]}
    assert whatif(trace, "sync=3")["cycles"] == 1000


@pytest.mark.parametrize("scale, message", [
    ("sinc=2", "did you mean 'sync'"), ("sync", "KEY=FACTOR"), ("sync=-1", "from 0 to"),
    ("sync=nan", "from 0 to"), ("amp=2x", "from 0 to"), ("function:c=2", "function 'c'")])
def test_bad_scales_are_refused(ipusim, tmp_path, scale, message):
    path = save(two_functions(), tmp_path / "t.json")
    assert message in ipusim("whatif", path, "--scale", scale, status=2).stderr


@pytest.mark.parametrize("program, setting, scale, tolerance", [
    (HEAT, "sync.internal=504", "sync=4", 0.02),
    (HEAT, "exchange.bytes_per_cycle=8", "exchange=0.5", 0.1),
    ([GEMM], "worker.amp=2", "amp=2", 0.1)])
def test_estimates_are_near_simulation(ipusim, whatif, program, setting, scale, tolerance):
    ipusim("run", *program, "--trace", "run.json")
    changed = json.loads(ipusim("run", *program, "--set", setting, "--json").stdout)
    estimate = whatif("run.json", scale)
    assert estimate["cycles"] == pytest.approx(changed["cycles"], rel=tolerance)
    assert estimate["cycles"] != estimate["traced_cycles"]
    assert "estimate" in ipusim("whatif", "run.json", "--scale", scale).stdout


def only_costs(report, tmp_path, **picojoules):
    table = report(minimal())["energy"]["table"]
    table["picojoules"] = {**dict.fromkeys(table["picojoules"], 0), **picojoules}
    return ["--costs", save(table, tmp_path / "costs.json")]


ACTIVE = {**minimal(), "tiles": [0, 184], "cycles": 1000, "supersteps": [
    step(0, 1000, [100, 0], [900, 500], name="work", instructions=[50, 7],
         worker_instructions=[40, 0], aux_instructions=[30, 0], bundles=[25, 0],
         amp_instructions=[20, 0], flop=[640, 0], loads=[11, 2], stores=[5, 0],
         bytes_sent=[64, 0], bytes_received=[0, 64], **off_chip(host_in=3, link_out=9),
         traffic={"group": 1, "slot": 0, "flows": [[0, 184, 64]]})]}
TILES_SIDE = (823 - 80.652) ** 0.5


@pytest.mark.parametrize("cost, count", [
    ("supervisor_instruction", 17), ("main_instruction", 35), ("aux_instruction", 10),
    ("amp_instruction", 20), ("flop", 640), ("sram_load", 13), ("sram_store", 5),
    ("exchange_byte", 128), ("link_byte", 9), ("host_byte", 3), ("busy_cycle", 1500),
    ("idle_cycle", 1472 * 1000 - 1500), ("leakage_mm2_ns", 823 * 1000 / 1.325),
    # Both tiles are in the row beside the spine, two columns apart.
    ("exchange_byte_mm", 64 * TILES_SIDE * (1 / 46 + 2 / 8))])
def test_each_cost_prices_its_own_count(report, tmp_path, cost, count):
    result = report(ACTIVE, *only_costs(report, tmp_path, **{cost: 2}))
    assert result["energy"]["joules"] == pytest.approx(2e-12 * count, rel=1e-4, abs=0)
    assert result["energy"]["watts"] == pytest.approx(2e-12 * count * 1.325e6, rel=1e-4, abs=0)
    assert result["steps"][0]["joules"] == result["energy"]["joules"]
    assert result["energy"]["provenance"] == "changed"


def test_the_default_table_gives_the_published_chip(ipusim):
    """Knowles gives 823 mm2, and 1.3 pJ a FLOP for products in half precision."""
    ipusim("run", GEMM, "--trace", "run.json")
    whole = json.loads(ipusim("report", "run.json", "--json").stdout)
    assert whole["area"]["mm2"] == pytest.approx(823, abs=0.1)
    assert whole["energy"]["provenance"] == "assumed" and whole["energy"]["complete"]
    parts = {part["cost"]: part["joules"] for part in whole["energy"]["parts"]}
    assert sum(parts.values()) == pytest.approx(whole["energy"]["joules"])
    of_one_tile = sum(parts.values()) - parts["idle_cycle"] - parts["leakage_mm2_ns"] * 1471 / 1472
    assert 1e12 * of_one_tile / whole["flop"] == pytest.approx(1.3, rel=0.05)


@pytest.mark.parametrize("table, message", [
    ({"picojoules": {"flops": 1}}, "'flop'"), ({"picojoules": {"flop": -1}}, "picojoules: flop: "),
    ({"picojoules": {"flop": "1"}}, "flop: expected a number"), ({"square_mm": []}, "square_mm: "),
    ({"square_mm": {"amp": 1e300}}, "amp: "), ({"joules": {}}, "joules"), ({"name": 3}, "name: "),
    ({"format": "ipusim-costs/2"}, "ipusim-costs/1")])
def test_bad_cost_tables_are_refused(ipusim, tmp_path, table, message):
    result = ipusim("report", GOLDEN, "--costs", save(table, tmp_path / "costs.json"), status=2)
    assert message in result.stderr and "costs.json" in result.stderr


def test_a_changed_machine_says_so(ipusim):
    assert "changed" not in json.loads(ipusim("run", RING, "--target", "bow", "--json").stdout)
    assert "workers = 4" in ipusim("run", RING, "--set", "workers=4", "--trace", "t.json").stdout
    assert json.loads(ipusim("report", "t.json", "--json").stdout)["changed"] == {"workers": 4}
    assert "workers = 4" in ipusim("report", "t.json").stdout


def test_a_message_has_the_cycle_of_its_send(ipusim, tmp_path):
    """The manual's example: the barrier releases in cycle 126, and the send follows 135 later."""
    rows = {0: "delay 134; send 2, 0x60000 / 4, 1",
            1286: "delayxpic 112, 0, 0; delayxpic 2, 0, 0x640;"
                  "delaypic 48, 0, 0x70000 / 4; delay 7"}
    for tile, row in rows.items():
        (tmp_path / f"{tile}.s").write_text(f".supervisor; _start: sync 3; {row}; br $lr\n")
    job = {"programs": [{"tiles": str(tile), "sources": [f"{tile}.s"]} for tile in rows]}
    save(job, tmp_path / "job.json")
    ipusim("run", "job.json", "--trace", "t.json", "--trace-level", "messages")
    message, = json.loads((tmp_path / "t.json").read_text())["supersteps"][1]["messages"]
    assert (message["sent"], message["start"]) == (126 + 135, 126 + 164)
