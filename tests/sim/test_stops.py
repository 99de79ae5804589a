"""Memory conflicts, and the cycles in which faults, deadlocks and the limit end a run."""
import pytest
from machine import HALT, LAUNCH, faults, in_turn, nops, on_workers, simulate

CODE, SECOND_ELEMENT = 0x4c000, 0x50000
MEET = f"sync 3; {HALT}"
SPIN = "1: bri 1b"


def at(address):
    return f"\n.space {address - CODE} - (. - _start)\n"


@pytest.mark.parametrize("first, second, kind", [
    (0x60000, 0x63ff8, "CONFLICT"),  # region 0 has elements of 16 KiB
    (0x60000, 0x60008, "CONFLICT"),
    (0x63ff8, 0x64000, None),
    (0x7fff8, 0x80000, None),
    (0x80000, 0x80008, None),  # region 1 has pairs of them, chosen by bit 3
    (0x80000, 0x80010, "CONFLICT"),
    (0x80008, 0x87ff8, "CONFLICT"),
    (0x87ff0, 0x88000, None),
    (0xe7ff0, 0xe7ff8, None),
    (0xe7ff8, 0xe8000, "INVALID_ADDR"),
    (0x4bff8, 0x80000, "INVALID_ADDR"),
    (0x60000, 0x60004, "INVALID_ADDR"),  # addresses are checked first
])
def test_two_loads_need_two_elements(tmp_path, first, second, kind):
    run = simulate(tmp_path, on_workers(f"setzi $m0, {first}; setzi $m1, {second}\n"
                                        "ld2x64pace $a0:1, $a2:3, $m0:1+=, $mzero, 0"))
    assert faults(run) == in_turn(kind, 2)


@pytest.mark.parametrize("instruction", [
    "ld2x64pace $azeros, $a0:1, $m0:1+=, $mzero, 0",
    "ld64a32pace $a0:1, $a2, $m0:1+=, $mzero, 0",
    "ld64b16pace $a0:1, $a2, $m0:1+=, $mzero, 0",
    "ldst64pace $a0:1, $a2:3, $m0:1+=, $mzero, 0",
    "ld2xst64pace $a0:3, $a4:5, $m0:1+=, $mzero, 0",
    "ldd16a32 $a0, $m2++, $m2, $m3@",
    "ldd16a64 $a0:1, $m2++, $m2, $m3@",
    "ldd16b16 $a0, $m2++, $m2, $m3@",
    "ldd16v2a32 $a0, $m2++, $m2, $m3@",
    "ld64a32 $a0:3, $m2++, $m2, $m3",
    "ldb16b16 $a0:1, $m2, $m3++, $m4>>",
])
def test_every_multiple_access_can_conflict(tmp_path, instruction):
    source = on_workers(f"setzi $m2, 0x80000; tapack $m0:1, $m2, $m2, $m2; {instruction}")
    assert faults(simulate(tmp_path, source)) == in_turn("CONFLICT", 2)


def test_a_conflict_in_a_late_pass_of_rpt(tmp_path):
    # The first pointer reaches the second's element after 100 steps; the second stays.
    run = simulate(tmp_path, on_workers(
        "setzi $m0, 0x64000 - 800; setzi $m1, 0x64000; { rpt 200, 0; fnop }\n"
        "{ ld2x64pace $a0:1, $a2:3, $m0:1+=, $mzero, 0b0100; fnop }"))
    assert faults(run) == in_turn("CONFLICT", 3 + 100)


def test_workers_share_an_element_at_no_cost(tmp_path):
    run = simulate(tmp_path, on_workers("setzi $m0, 0x60000; st32 $m0, $m0, $mzero, 0\n"
                                        "ld32 $m1, $m0, $mzero, 0"))
    assert (run.status, run.cycles) == ("ok", 21 + 6 * 4)


@pytest.mark.parametrize("access", ["ld32 $m2, $m1, $mzero, 0", "st32 $m2, $m1, $mzero, 0"])
@pytest.mark.parametrize("is_worker, before, data, clashes", [
    (True, 20, SECOND_ELEMENT + 256, False), (True, 16, SECOND_ELEMENT + 256, True),
    (True, 8, CODE + 256, True), (True, 4, CODE + 256, False),
    (False, 68, SECOND_ELEMENT + 256, False), (False, 64, SECOND_ELEMENT + 256, True),
    (False, 8, CODE + 256, True), (False, 4, CODE + 256, False),
])
def test_data_clashes_with_the_fetch_ahead(tmp_path, access, is_worker, before, data, clashes):
    """The access stands `before` bytes short of the second element."""
    body = f"setzi $m1, {data}; bri 1f{at(SECOND_ELEMENT - before)}1: {access}"
    run = simulate(tmp_path, on_workers(body) if is_worker else f"{body}; {HALT}")
    fault = in_turn("CONFLICT", 2) if is_worker else [("CONFLICT", "supervisor", 1 + 6)]
    assert faults(run) == (fault if clashes else [])


@pytest.mark.parametrize("length, end, kind", [(1, SECOND_ELEMENT - 8, None),
                                               (8, SECOND_ELEMENT, "CONFLICT")])
def test_under_rpt_data_clashes_with_the_whole_body(tmp_path, length, end, kind):
    run = simulate(tmp_path, on_workers(
        f"setzi $m1, {SECOND_ELEMENT + 256}; bri 1f{at(end - 8 * length - 4)}"
        f"1: rpt 100, {length - 1}\n{{ ld32 $a0, $m1, $mzero, 0; fnop }}\n"
        + "{ nop; fnop }\n" * (length - 1)))
    assert faults(run) == in_turn(kind, 3)


def test_a_send_clashes_with_the_fetch(tmp_path):
    # The fourth word is the first of the code's element.
    run = simulate(tmp_path, f"bri 1f{at(SECOND_ELEMENT)}"
                             f"1: send 9, ({SECOND_ELEMENT} - 12) / 4, 1; {HALT}")
    assert faults(run) == [("CONFLICT", "supervisor", 6 + 3)]


@pytest.mark.parametrize("destination, loaded, fault_cycle", [
    (0x60000, 0x64000, None), (0x60000, 0x63ffc, 126 + 165), (CODE + 256, 0x64000, 126 + 164)])
def test_a_received_word_clashes_with_a_load_or_the_fetch(tmp_path, destination, loaded,
                                                          fault_cycle):
    # After the release: the mux in 112, the pointer and the store in 164, the load in 165.
    run = simulate(tmp_path, {
        0: f"sync 3; delay 134; send 0, 0x80000 / 4, 1; {HALT}",
        1286: f"setzi $m1, {loaded}; delay 9; sync 3; delayxpic 112, 0, 0\n"
              f"delaypic 51, 0, {destination} / 4; ld32 $m0, $m1, $mzero, 0; {HALT}"})
    late = 11  # tile 1286 comes to the barrier in this cycle
    assert faults(run) == ([("CONFLICT", "supervisor", late + fault_cycle)] if fault_cycle else [])


def trap_in(cycle):
    return f"delay {cycle - 1}; trap 0"


@pytest.mark.parametrize("first, second, is_reached", [
    (10, 65535, True), (10, 65536, False), (65535, 65536, False),
    (65536, 131071, True), (65536, 131072, False)])
def test_after_a_fault_others_run_to_a_multiple_of_65536(tmp_path, first, second, is_reached):
    run = simulate(tmp_path, {0: trap_in(second), 1: trap_in(first), 2: SPIN})
    expected = [(1, first), (0, second)] if is_reached else [(1, first)]
    assert [(fault["tile"], fault["cycle"]) for fault in run.faults] == expected
    assert (run.status, run.cycles) == ("fault", (first // 65536 + 1) * 65536)


def test_a_fault_ends_the_run_when_the_others_wait_or_halt(tmp_path):
    run = simulate(tmp_path, {0: trap_in(10), 1: "delay 499; " + MEET, 2: "delay 299; " + HALT})
    assert (run.status, run.cycles, run.supersteps, run.assumed) == ("fault", 501, 1, [])


def test_a_fault_stops_every_context_of_its_tile(tmp_path):
    run = simulate(tmp_path, on_workers("nop; trap 1"))
    assert faults(run) == in_turn("PBRK1", 1)
    assert (run.cycles, run.instructions) == (19 + 1, 2 + 6)


@pytest.mark.parametrize("programs, last_issue", [
    ({0: MEET, 1: "delay 49; " + HALT}, 50),
    ({0: "delay 99; " + MEET, 1: HALT}, 100),
    ({0: "sync 3; " + MEET, 1: MEET}, 126),
    ({0: "sync 3; " + MEET, 1: "sans 0; " + HALT}, 126),
    ({0: MEET, 1: f"sans 1; sync 1; {HALT}"}, 126),
    ({0: MEET, 1: f"{nops(5)} sync 4; {HALT}"}, 5),
    ({0: f"setzi $m0, 1; put $INCOMING_DCOUNT, $m0; sync 0; {HALT}"}, 7 + 7),
])
def test_a_deadlock_ends_the_run_at_the_last_issue(tmp_path, programs, last_issue):
    run = simulate(tmp_path, programs)
    assert (run.status, run.cycles, run.faults) == ("deadlock", last_issue + 1, [])


@pytest.mark.parametrize("source, limit, status, instructions", [
    (nops(9) + HALT, 10, "ok", 10),
    (nops(9) + HALT, 9, "cycle_limit", 9),
    (MEET, 127, "ok", 2),
    (MEET, 126, "cycle_limit", 1),
    (MEET, 50, "cycle_limit", 1),
    (SPIN, 70000, "cycle_limit", 11667),  # in 0, 6, ... 69,996
    (on_workers(SPIN), 70000, "cycle_limit", 2 + 70000 - 13),
    (on_workers("{ rpt 4000, 0; fnop }\n{ nop; fnop }"), 1000, "cycle_limit", 2 + 1000 - 13),
    (trap_in(100), 100, "cycle_limit", 1),
    (trap_in(100), 101, "fault", 1),
    (f"{LAUNCH}; work:", 8, "cycle_limit", 2),
])
def test_the_limit_cuts_a_run_at_its_cycle(tmp_path, source, limit, status, instructions):
    run = simulate(tmp_path, source, "--max-cycles", limit)
    assert (run.status, run.cycles, run.instructions) == (status, limit, instructions)
