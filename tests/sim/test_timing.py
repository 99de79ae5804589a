"""Each rule of docs/timing.md, against a count that is worked out from the rule.

Comments give the cycles in which instructions issue. A run's count is that of the halt, plus 1.
"""
import json
import re

import pytest
from conftest import SOURCE
from machine import (HALT, LAUNCH, LAUNCH_ONE, RESULTS, faults, nops, on_workers, simulate, worker)


def cases(names, table):
    return pytest.mark.parametrize(names, table.values(), ids=table.keys())


def cycles_of(folder, programs, *options):
    run = simulate(folder, programs, *options)
    assert run.status == "ok", run.report
    return run.cycles


def cycles_for(turns):
    """Workers start in 13 to 18, so the last exits in 12 + 6 turns. The halt is 8 later."""
    return 21 + 6 * turns


POINTER = "setzi $m1, 0x80000; " + nops(5)  # $m1 can be read from cycle 6 on


@cases("source, halt", {
    "nothing": ("", 0),
    "integer": ("setzi $m0, 1; add $m1, $m2, 3; mul $m3, $m4, $m4; nop", 4),
    "load and store": (POINTER + "ld32 $m0, $m1, $mzero, 0; st32 $m2, $m1, $mzero, 0", 6 + 2),
    "weight loads": (POINTER + "put $CCCSLOAD, $m1; ld128putcs 0; ld64putcs 2", 6 + 7 + 2),
    "branch not taken": ("brnz $m0, 1f; 1:", 1),
    "branch taken": ("brz $m0, 1f; 1:", 6),
    "bri": ("bri 1f; 1:", 6),
    "call and return": ("call $m0, 2f; bri 1f; 2: br $m0; 1:", 3 * 6),
    # After a hazard: taken in 7, 13 and 19, and not in 25.
    "loop": ("setzi $m0, 3; 1: brnzdec $m0, 1b", 26),
    "get": ("get $m0, $TILE_ID", 7),
    "put": ("put $FP_ICTL, $mzero", 7),
    "put to the incoming base": ("put $INCOMING_BASE, $mzero", 13),
    "put to the outgoing base": ("put $OUTGOING_BASE, $mzero", 13),
    "both bases": ("setzi $m0, 0; put $INCOMING_BASE, $mzero; put $OUTGOING_BASE, $m0", 27),
    "sync with nothing to wait for": ("sync 0; sync 1; sync 2", 3 * 7),
    "delays": ("delay 0; delay 99; delaypic 9, 0, 0; delayxpic 19, 0, 0x640", 1 + 100 + 10 + 20),
    "sends": ("send 9, 0x80000 / 4, 1; sendoff 99, 0, 1; sendpic 4, 0, 0x640", 10 + 100 + 5),
    "ldconst": ("ldconst $m0, 0xfffff", 1),
    "ldconst above 20 bits": ("ldconst $m0, 0x100000", 7 + 1),  # its or meets a hazard
    "alignment": ("nop; .p2align 5", 8),
})
def test_supervisor_instructions(tmp_path, source, halt):
    run = simulate(tmp_path, f"{source}\n{HALT}")
    assert (run.status, run.cycles, run.assumed) == ("ok", halt + 1, [])


@pytest.mark.parametrize("distance, issue", [(1, 7), (2, 8), (3, 9), (4, 10), (5, 11), (6, 6)])
def test_a_hazard_costs_six_cycles_at_any_distance_below_six(tmp_path, distance, issue):
    source = f"setzi $m0, 1; {nops(distance - 1)} add $m2, $m0, 1; {HALT}"
    assert cycles_of(tmp_path, source) == issue + 2


@cases("pair, stall", {
    "second source": ("setzi $m0, 1; add $m2, $m3, $m0", 6),
    "both sources": ("setzi $m0, 1; add $m2, $m0, $m0", 6),
    "loaded value": ("ld32 $m0, $m1, $mzero, 0; add $m2, $m0, 1", 6),
    "stored value": ("setzi $m0, 1; st32 $m0, $m1, $mzero, 0", 6),
    "base": ("mov $m0, $m1; ld32 $m2, $m0, $mzero, 0", 6),
    "delta": ("setzi $m0, 4; ld32 $m2, $m1, $m0, 0", 6),
    "offset": ("setzi $m0, 4; ld32 $m2, $m1, $mzero, $m0", 6),
    "stride": ("setzi $m0, 4; ld32step $m2, $mzero, $m1+=, $m0", 6),
    "stepped pointer": ("ld32step $m0, $mzero, $m1+=, 1; ld32step $m2, $mzero, $m1+=, 1", 6),
    "condition": ("setzi $m0, 0; brnz $m0, 1f; 1:", 6),
    "second write": ("setzi $m0, 1; setzi $m0, 2", 0),
    "write after read": ("add $m2, $m0, 1; setzi $m0, 2", 0),
    "zero register": ("setzi $mzero, 1; add $m2, $mzero, 1", 0),
})
def test_what_meets_a_hazard(tmp_path, pair, stall):
    assert cycles_of(tmp_path, f"{POINTER}{pair}\n{HALT}") == 6 + 2 + stall + 1


@pytest.mark.parametrize("launch", range(6, 12))
def test_each_worker_starts_in_its_own_slot(tmp_path, launch):
    source = f"setzi $m0, work; {nops(launch - 1)} runall $m0, $mzero, 1; sync 2; {HALT}" + worker(
        f"get $m0, $COUNT_L; get $m1, $WSR; setzi $m2, {RESULTS}; stm32 $m0, $m2, $m1\n"
        "add $m1, $m1, 6; stm32 $mvertex_base, $m2, $m1")
    order = [(number - launch) % 6 for number in range(6)]
    first_issues, vertex_bases = [launch + 6 + nth for nth in order], [4 * nth for nth in order]
    assert simulate(tmp_path, source, words=12).words == first_issues + vertex_bases


LONG = worker(nops(19))  # 20 turns: a worker that starts in cycle c exits in c + 114
ONLY_WORKER_0_IS_LONG = worker("get $m0, $WSR; brnz $m0, 1f; " + nops(16) + "1:")


@cases("source, work, halt", {
    # Worker 1 exits in 13 + 114, and its slot comes round 6 later.
    "code after runall waits for an exit": (LAUNCH, LONG, 133),
    # sync in 133 gives 140, as does the last exit, 132.
    "equal workers": (LAUNCH + "; sync 2", LONG, 140),
    # sync in 133 + 10.
    "a late sync": (f"{LAUNCH}; {nops(10)} sync 2", LONG, 143 + 7),
    # Worker 0 starts in 18, and takes 20 turns though the other slots are idle.
    "unequal workers": (LAUNCH + "; sync 2", ONLY_WORKER_0_IS_LONG, 132 + 8),
    # The second runall is in 140, so all is 133 later.
    "two launches": (LAUNCH + "; sync 2; runall $m0, $mzero, 0; sync 2", LONG, 140 + 133),
    "a hazard on the vertex base":
        (f"setzi $m0, work; {nops(5)} setzi $m1, 0; runall $m0, $m1, 0; sync 2", LONG, 140 + 6),
    # From here on worker 1 holds the cycles 13, 19, 25, ... 127.
    "run": (LAUNCH_ONE + "; sync 2", LONG, 127 + 8),
    "the supervisor goes on after run": (LAUNCH_ONE, LONG, 14),
    # 14 to 18 and 20 to 24.
    "it skips the worker's slot": (f"{LAUNCH_ONE}; {nops(10)}", LONG, 26),
    "its stalls count every cycle": (LAUNCH_ONE + "; bri 1f; 1:", LONG, 14 + 6),
    # get in 18; 25 is the worker's.
    "and end in a slot of its own": (f"{LAUNCH_ONE}; {nops(4)} get $m1, $PC", LONG, 26),
    # run in 7, 14, ... 42; the last worker starts in 48.
    "six runs": (LAUNCH_ONE + "; run $m0, $mzero, 0" * 5 + "; sync 2", LONG, 48 + 114 + 8),
    # The seventh waits for the slot that is free in 133, and its worker starts in 139.
    "seven runs": (LAUNCH_ONE + "; run $m0, $mzero, 0" * 6 + "; sync 2", LONG, 139 + 114 + 8),
})
def test_launch_exit_and_local_sync(tmp_path, source, work, halt):
    assert cycles_of(tmp_path, f"{source}\n{HALT}{work}") == halt + 1


BUNDLE = "{ nop; fnop }\n"
TWO = "ldconst $a0, 0x40004000; "  # two turns; about 2 as one f32, and as each of two f16


@cases("body, turns", {
    "exit alone": ("", 0),
    "no hazards": ("setzi $m1, 0x80000; ld32 $m0, $m1, $mzero, 0; st32 $m0, $m1, $m0, 2\n"
                   "f32add $a0, $a0, $a0; f32mul $a0, $a0, $a0; atom $m0, $a0", 6),
    "bundle": (BUNDLE, 1),
    "get": ("get $m0, $WSR; get $m0, $COUNT_L", 2 + 2),
    "get in a bundle": ("{ get $m0, $WSR; fnop }", 2),
    "put, uput and uget": ("put $DBG_DATA, $m0; uput $TAS, $a0; uget $a0, $TAS", 3),
    "accumulating": ("f16v4sisoamp $a0:1, $a2:3, $a4:5, 48; f16v4mix $a0:1, $a2:3, $a4:5\n"
                     "f16v4gacc $a0:1", 3),
    "wide loads": ("setzi $m0, 0x80000; setzi $m1, 0x88000; ld128 $a0:3, $m0, $mzero, 0\n"
                   "ld2x64pace $a0:1, $a2:3, $m0:1+=, $mzero, 0", 4),
    "branches": ("brz $mzero, 1f; 1: brnz $mzero, 2f; 2: call $lr, 3f; 3:", 3),
    "loop": ("setzi $m0, 999; 1: nop; brnzdec $m0, 1b", 1 + 2 * 1000),
    "branch to a split bundle": ("bri 1f; 1:" + BUNDLE, 2 + 1),
    "call to a split bundle": ("call $lr, 1f; 1:" + BUNDLE, 2 + 1),
    "br to a split bundle": ("setzi $m0, 1f; nop; br $m0; 1:" + BUNDLE, 2 + 2 + 1),
    "branch to an aligned bundle": ("nop; bri 1f; 1:" + BUNDLE, 3),
    "split bundle with no branch": ("brnz $mzero, 1f; 1:" + BUNDLE, 2),
    # Taken 99 times out of 100.
    "loop on a split bundle": ("setzi $m0, 99; 1: { brnzdec $m0, 1b; fnop }", 1 + 2 * 99 + 1),
    "rpt": ("{ rpt 1000, 1; fnop }\n" + 2 * BUNDLE, 1 + 2 * 1000),
    "rpt 0": ("{ rpt 0, 1; fnop }\n" + 2 * BUNDLE, 1),
    "rpt counts in 16 bits": ("setzi $m0, 0x10003; rpt $m0, 0\n" + BUNDLE, 2 + 3),
    "rpt past two multiples of 65,536 cycles":
        ("setzi $m0, 25000; rpt $m0, 0\n" + BUNDLE, 2 + 25000),
    "f16v2tanh": (TWO + "f16v2tanh $a1, $a0", 2 + 1),
})
def test_worker_turns(tmp_path, body, turns):
    run = simulate(tmp_path, on_workers(body))
    assert (run.status, run.cycles, run.assumed) == ("ok", cycles_for(turns + 1), [])


MULTI_TURN = [
    ("worker.f16_exp", 2, "f16v2exp f16v2exp2 f16v2ln f16v2log2 f16v2sigm"),
    ("worker.f32_div", 3, "f32div f32oox"),
    ("worker.f32_exp", 3, "f32exp f32exp2"),
    ("worker.f32_oorx", 4, "f32oorx"),
    ("worker.f32_sqrt", 5, "f32sqrt"),
    ("worker.f32_tanh", 5, "f32sigm f32tanh"),
    ("worker.f32_log", 6, "f32ln f32log2"),
]


def apply(mnemonics, operand):
    return on_workers(TWO + "\n".join(f"{each} $a1, {operand}" + ", $a0" * (each == "f32div")
                                      for each in mnemonics.split()))


@pytest.mark.parametrize("rule, turns, mnemonics", MULTI_TURN)
def test_multi_turn_instructions(tmp_path, rule, turns, mnemonics):
    count = len(mnemonics.split())
    ordinary, zero = apply(mnemonics, "$a0"), apply(mnemonics, "$azero")
    run = simulate(tmp_path, ordinary)
    assert (run.cycles, run.assumed) == (cycles_for(2 + count * turns + 1), [rule])
    assert cycles_of(tmp_path, ordinary, "--set", f"{rule}=9") == cycles_for(2 + count * 9 + 1)
    run = simulate(tmp_path, zero)
    assert (run.cycles, run.assumed) == (cycles_for(2 + count + 1), ["worker.shortcut"])


@cases("body, turns", {
    "the slower half is aux": ("{ get $m0, $WSR; f32sqrt $a1, $a0 }", 5),
    "the slower half is main": ("{ get $m0, $WSR; f32sqrt $a1, $azero }", 2),
    "under rpt": ("{ rpt 50, 1; fnop }\n{ nop; f32ln $a1, $a0 }\n{ nop; f32ln $a1, $azero }",
                  1 + 50 * (6 + 1)),
    "infinity and NaN": ("f32oox $a1, $azero; f32sqrt $a2, $a1; f32sub $a1, $a1, $a1\n"
                         "f32ln $a2, $a1", 4),
    "one ordinary lane": ("setzi $a0, 0x4000; f16v2exp $a1, $a0", 1 + 2),
})
def test_multi_turn_instructions_in_company(tmp_path, body, turns):
    assert cycles_of(tmp_path, on_workers(TWO + body)) == cycles_for(2 + turns + 1)


def spent(step):
    return step["start"], step["end"], step["compute"], step["sync"], step["exchange"]


def test_a_superstep_splits_into_compute_sync_and_exchange(tmp_path):
    run = simulate(tmp_path, {
        # The wait for its workers is compute: sync 3 in 140, then 20 sends and the halt.
        0: f"{LAUNCH}; sync 2; sync 3; send 19, 0x80000 / 4, 1; {HALT}{LONG}",
        # sync 3 in 53, then 100 cycles of delay and the halt.
        7: f"{nops(3)} delay 49; sync 3; delay 99; {HALT}"})
    assert [spent(step) for step in run.steps] == [
        (0, 140 + 126, [140, 3], [126, 266 - 53], [0, 50]),
        (266, 266 + 101, [1, 1], [80, 0], [20, 100])]
    assert (run.cycles, run.supersteps, run.assumed) == (367, 2, ["sync.internal"])
    assert run.instructions == (6 + 6 * 20) + 7


MEET = f"sync 3; {HALT}"
SIT_OUT = f"sync 1; {HALT}"


@cases("programs, releases, halt", {
    "tiles with no program do not count": ({5: MEET}, [126], 126),
    "the last arrival counts": ({0: MEET, 1471: "delay 99; " + MEET}, [226], 226),
    "two barriers": ({0: "sync 3; nop; " + MEET, 1: "sync 3; " + MEET}, [126, 253], 253),
    "sans answers a barrier": ({0: nops(10) + MEET, 1: "sans 0; " + SIT_OUT}, [136], 136),
    "when it issues": ({0: MEET, 1: "delay 49; sans 0; " + SIT_OUT}, [176], 176),
    "sans 1 answers two": ({0: "sync 3; " + MEET, 1: "sans 1; " + SIT_OUT}, [126, 252], 252),
    "credits add up": ({0: "sync 3; " + MEET, 1: "sans 0; sans 0; " + SIT_OUT}, [126, 252], 252),
    # sync 1 in 501 has nothing left to wait for.
    "sans does not block": ({0: MEET, 1: "sans 0; delay 499; " + SIT_OUT}, [126], 501 + 7),
    "sync 1 just before the release": ({0: MEET, 1: "sans 0; delay 122; " + SIT_OUT}, [126],
                                       124 + 7),
    "a credit outlives its tile": ({0: MEET, 1: "sans 0; " + HALT}, [126], 126),
    "sitting out, then taking part":
        ({0: "sync 3; " + MEET, 1: "sans 0; sync 1; delay 9; " + MEET}, [126, 262], 262),
})
def test_barriers(tmp_path, programs, releases, halt):
    run = simulate(tmp_path, programs)
    assert (run.status, run.cycles) == ("ok", halt + 1)
    assert [step["end"] for step in run.steps] == [*releases, halt + 1]


def test_a_tile_that_sits_out_computes_through_the_barrier(tmp_path):
    # Tile 1 loops from 8 to 8 + 6 * 30, and halts in 189.
    run = simulate(tmp_path, {0: MEET, 1: f"sans 0; setzi $m0, 30; 1: brnzdec $m0, 1b; {HALT}"})
    assert [spent(step) for step in run.steps] == [(0, 126, [0, 126], [126, 0], [0, 0]),
                                                   (126, 190, [1, 64], [63, 0], [0, 0])]


@cases("source, cycles, assumed", {
    "sync.internal=500": (MEET, 500 + 1, ["sync.internal"]),
    "sync.external=500": (f"sync 4; {HALT}", 500 + 1, ["sync.external"]),
    "sync.issue=20": (f"sync 2; {HALT}", 20 + 1, []),
    "sync.exit=20": (f"{LAUNCH}; sync 2; {HALT}{LONG}", 132 + 20 + 1, []),
    "supervisor.branch=20": (f"bri 1f; 1: {HALT}", 20 + 1, []),
    "supervisor.csr=20": (f"get $m0, $PC; put $FP_ICTL, $mzero; {HALT}", 2 * 20 + 1, []),
    "supervisor.put_base=20": (f"put $OUTGOING_BASE, $mzero; {HALT}", 20 + 1, []),
    "supervisor.hazard=20": (f"setzi $m0, 1; {nops(18)} mov $m1, $m0; {HALT}", 19 + 20 + 2, []),
    "supervisor.hazard=0": (f"setzi $m0, 1; mov $m1, $m0; {HALT}", 3, []),
    "supervisor.runall=20": (f"{LAUNCH}; sync 2; {HALT}{LONG}", 140 + 14 + 1, []),
    # The first of worker 1's slots from 7 + 20 on is 31.
    "supervisor.run=20": (f"{LAUNCH_ONE}; sync 2; {HALT}{LONG}", 31 + 114 + 8 + 1,
                          ["supervisor.run"]),
    "worker.get=20": (on_workers("get $m0, $WSR"), cycles_for(20 + 1), []),
    "worker.split_bundle=20": (on_workers("bri 1f; 1:" + BUNDLE), cycles_for(20 + 2), []),
    "worker.shortcut=20": (on_workers("f32exp $a0, $azero"), cycles_for(20 + 1),
                           ["worker.shortcut"]),
})
def test_each_parameter_moves_its_count(tmp_path, request, source, cycles, assumed):
    run = simulate(tmp_path, source, "--set", request.node.callspec.id)
    assert (run.status, run.cycles, run.assumed) == ("ok", cycles, assumed)


@pytest.mark.parametrize("latency", [52, 60])
def test_a_word_is_stored_a_latency_after_the_mux_selects_it(tmp_path, latency):
    # T is -23, so the mux is due in 135 - 23. With no pointer, the store faults and shows its time.
    run = simulate(tmp_path, {0: f"sync 3; delay 134; send 0, 0x80000 / 4, 1; {HALT}",
                              1286: f"sync 3; delayxpic 112, 0, 0; delay 99; {HALT}"},
                   "--set", f"exchange.latency={latency}")
    assert faults(run) == [("EXERR", "supervisor", 126 + 112 + latency)]


@pytest.mark.parametrize("target", ["bow", "c600"])
def test_chips_differ_in_their_clock_and_not_in_cycles(tmp_path, target):
    assert cycles_of(tmp_path, on_workers("get $m0, $WSR"), "--target", target) == cycles_for(3)


def test_the_manual_lists_every_timing_parameter(ipusim):
    parameters = json.loads(ipusim("targets", "gc200", "--json").stdout)["parameters"]
    rules = {name: (str(each["value"]), each["provenance"]) for name, each in parameters.items()
             if re.match(r"(supervisor|worker|exchange|sync)\.", name)}
    rows = re.findall(r"^\| `([a-z0-9_.]+)` \| (\d+) \| (\w+) \|",
                      (SOURCE / "docs/timing.md").read_text(), re.MULTILINE)
    assert {name: (value, provenance) for name, value, provenance in rows} == rules
