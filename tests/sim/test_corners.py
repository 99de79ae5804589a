"""Corners of loads, stores, bundles and CSRs, as the pseudo-code of Graphcore's manual has them."""
import re

import pytest
from machine import (HALT, LAUNCH, LAUNCH_ONE, RESULTS, faults, in_turn, nops, on_workers, simulate,
                     worker)


def keep(*registers):
    return f"\nsetzi $m9, {RESULTS}\n" + "".join(
        f"st32 {register}, $m9, $mzero, {index}\n" for index, register in enumerate(registers))


def values(folder, source, *registers, on_worker=True, options=()):
    source += keep(*registers)
    run = simulate(folder, on_workers(source) if on_worker else source + HALT, *options,
                   words=len(registers))
    assert run.status == "ok", run.report
    return run.words


@pytest.mark.parametrize("on_worker", [False, True])
def test_a_stepped_pointer_that_is_also_the_data(tmp_path, on_worker):
    source = ("setzi $m0, 0x60000; mov $m1, $m0; st32step $m0, $mzero, $m0+=, 1\n"
              "ld32step $m1, $mzero, $m1+=, 2")
    # The store takes the old value, and the load wins over the step.
    assert values(tmp_path, source, "$m0", "$m1", on_worker=on_worker) == [0x60004, 0x60000]


@pytest.mark.parametrize("on_worker", [False, True])
def test_abs_of_the_most_negative_number_is_zero(tmp_path, on_worker):
    # The loop is long enough to be translated.
    source = ("ldconst $m0, 0x80000000; add $m1, $m0, 1; add $m2, $m0, -1; setzi $m3, 999\n"
              "1: abs $m4, $m0; abs $m5, $m1; abs $m6, $m2; mov $m7, $m0; abs $m7, $m7\n"
              "or $m8, $m8, $m4; or $m8, $m8, $m7; brnzdec $m3, 1b")
    assert values(tmp_path, source, "$m8", "$m5", "$m6",
                  on_worker=on_worker) == [0, 2**31 - 1, 2**31 - 1]


def test_two_results_for_one_register(tmp_path):
    source = ("setzi $m0, 0x88000; setzi $m1, 0x80008; ldd16a32 $a0, $m1++, $m0, $m1@\n"
              "setzi $m2, 0x80002; ldb16b16 $a0:1, $m0, $m2++, $m2>>")
    # The new delta, 0, wins over the pointer; the offsets 8 + 2 and 2 + 2 * 3 win over the shift.
    assert values(tmp_path, source, "$m1", "$m2") == [0, 10 << 16 | 8]


def test_addresses_wrap_at_32_bits(tmp_path):
    source = ("setzi $m0, 0x60000; st32 $m0, $m0, $mzero, 0; ldconst $m1, 0xc0000000\n"
              "ldconst $m2, 0x40060008; ldconst $m3, -2; ld32 $m4, $m1, $m2, $m3")
    assert values(tmp_path, source, "$m4") == [0x60000]


@pytest.mark.parametrize("second, passes, turn", [
    (0x80000, 1, None), (0x7fff8, 1, 0), (0x7f000, 200, 0),
    (0x80000 + 8 * 199, 200, None), (0x80000 + 8 * 198, 200, 199)])
def test_the_second_load_of_ld2xst64pace_needs_region_1(tmp_path, second, passes, turn):
    run = simulate(tmp_path, on_workers(
        f"setzi $m0, 0x60000; setzi $m1, {second}; setzi $m2, 0x70000; setzi $m3, 0x3ff\n"
        "get $m4, $WSR; shl $m4, $m4, 11; add $m2, $m2, $m4; nop; tapack $m0:1, $m0, $m1, $m2\n"
        f"rpt {passes}, 0; {{ ld2xst64pace $a0:3, $a4:5, $m0:1+=, $m3, 0b000100; fnop }}"))
    assert faults(run) == ([] if turn is None else in_turn("INVALID_ADDR", 11 + turn))


@pytest.mark.parametrize("bundle, kind", [
    ("ld32 $a0, $m0, $mzero, 0; f32add $a0, $a2, $a2", "INVALID_INSTR"),
    ("ld128 $a0:3, $m0, $mzero, 0; setzi $a3, 1", "INVALID_INSTR"),
    ("ld2x64pace $a0:1, $a4:5, $m0:1+=, $mzero, 0; f32v2add $a4:5, $a2:3, $a2:3", "INVALID_INSTR"),
    ("ld32 $a0, $m0, $mzero, 0; f32add $a1, $a0, $a0", None),
    ("ld64a32 $a0:3, $m0++, $m1, $mzero; setzi $a0, 1", None),
    ("ld64 $azeros, $m0, $mzero, 0; f32v2add $azeros, $a0:1, $a0:1", None),
])
def test_the_halves_of_a_bundle_need_different_destinations(tmp_path, bundle, kind):
    run = simulate(tmp_path, on_workers(
        f".warn_on_invalid_bundles; setzi $m0, 0x80000; setzi $m1, 0x88000; {{ {bundle} }}"))
    assert faults(run) == in_turn(kind, 2)


def test_both_words_of_a_bundle_need_the_co_issue_bit(tmp_path):
    nop_with_the_bit = ".word 0x99e00000"
    run = simulate(tmp_path, on_workers(f"{nop_with_the_bit}; fnop"))
    assert faults(run) == in_turn("INVALID_INSTR", 0) and "co-issue bit" in run.report


def test_the_base_of_a_worker_changes_only_while_it_is_idle(tmp_path):
    def put_after(padding, number):
        # Worker 1 exits in cycle 13 + 6 * 2, and the supervisor has 14 to 18, 20 to 24 and 26.
        return faults(simulate(tmp_path, f"{LAUNCH_ONE}; {nops(padding)}"
                               f"put $WORKER{number}_BASE, $sp; sync 2; {HALT}{worker(nops(2))}"))
    assert put_after(9, 1) == [("INVALID_INSTR", "supervisor", 24)]
    assert put_after(10, 1) == put_after(9, 2) == []


@pytest.mark.parametrize("memory, top", [(638976, 0xfffff), (1785856, 0x1fffff)])
def test_address_registers_are_as_wide_as_the_memory(tmp_path, memory, top):
    bases = "".join(f"put $WORKER{number}_BASE, $m1\n" for number in range(6))
    run = simulate(tmp_path, f"ldconst $m1, -1; {bases} put $CCCSLOAD, $m1; get $m2, $CCCSLOAD\n"
                   f"put $INCOMING_DELTA, $m1; get $m3, $INCOMING_DELTA; ldconst $m1, -4\n"
                   f"setzi $m9, {RESULTS}; st32 $m2, $m9, 2; st32 $m3, $m9, 3\n"
                   f"setzi $m0, work; runall $m0, $m1, 0; sync 2; {HALT}"
                   + worker(keep("$mworker_base", "$mvertex_base")),
                   "--set", f"memory.bytes={memory}", words=4)
    assert run.words == [top, top - 3, top, top - 3]


def test_the_rounding_field_is_read_only(tmp_path):
    source = "ldconst $a0, -1; uput $FP_CTL, $a0; uget $a1, $FP_CTL"
    assert values(tmp_path, source, "$a1") == [0x180007]


def test_a_worker_s_put_changes_only_the_debug_word(tmp_path):
    names = "PC WSR VERTEX_BASE WORKER_BASE REPEAT_COUNT REPEAT_FIRST REPEAT_END COUNT_U DBG_BRK_ID"
    source = "setzi $m0, 0x55554\n" + "".join(f"put ${name}, $m0\n" for name in names.split()) + (
        "put $DBG_DATA, $m0; get $m1, $DBG_DATA; get $m2, $VERTEX_BASE; get $m3, $REPEAT_COUNT\n"
        "get $m4, $REPEAT_END; get $m5, $COUNT_U; get $m6, $DBG_BRK_ID")
    assert values(tmp_path, source, "$m1", "$m2", "$m3", "$m4", "$m5", "$m6") == [0x55554] + 5 * [0]
    source = "setzi $m0, 1; put $DBG_BRK_ID, $m0; get $m1, $DBG_BRK_ID"
    assert values(tmp_path, source, "$m1", on_worker=False) == [0]


def test_all_contexts_share_the_debug_word_in_order_of_time(tmp_path):
    # Workers 1 to 5 and then 0 put in one turn, but worker 3 waits 50 turns more.
    run = simulate(tmp_path, f"{LAUNCH}; sync 2; get $m1, $DBG_DATA{keep('$m1')}{HALT}" + worker(
        "get $m0, $WSR; cmpeq $m1, $m0, 3; mul $m1, $m1, 50; 1: brnzdec $m1, 1b\n"
        "put $DBG_DATA, $m0"), words=1)
    assert run.words == [3]


def test_the_supervisor_sees_which_workers_run(tmp_path):
    # Worker 1 exits in 13 + 6 * 2; the gets are in 14, 21 and 28.
    gets = "".join(f"get $m{number}, $CTXT_STS\n" for number in (1, 2, 3))
    run = simulate(tmp_path, f"{LAUNCH_ONE}; {gets}{keep('$m1', '$m2', '$m3')}{HALT}"
                   + worker(nops(2)), words=3)
    assert run.words == [0b010001, 0b010001, 0b000001]


@pytest.mark.parametrize("source, fault", [
    (on_workers("get $m0, 7"), in_turn("INVALID_OP", 0)),
    (on_workers("put 0x20, $m0"), in_turn("INVALID_OP", 0)),
    ("get $m0, 0xff", [("INVALID_OP", "supervisor", 0)]),
    ("put 0x31, $m0", [("INVALID_OP", "supervisor", 0)]),  # only IPU21 has it
    ("ld128putcs 1", [("INVALID_OP", "supervisor", 0)]),
    ("setzi $m0, 0x60000; put $CCCSLOAD, $m0; ld128putcs 0", [("INVALID_ADDR", "supervisor", 14)]),
    ("brnz $mzero, 0x80000", [("INVALID_PC", "supervisor", 0)]),
    ("setzi $m0, 0x80000; runall $m0, $mzero, 0", [("INVALID_OP", "supervisor", 7)]),
    (f"{LAUNCH_ONE}; runall $m0, $mzero, 0{worker(nops(5))}",
     [("INVALID_INSTR", "supervisor", 14)]),
])
def test_bad_operands_fault(tmp_path, source, fault):
    assert faults(simulate(tmp_path, source)) == fault


@pytest.mark.parametrize("source, csr, value", [
    ("trap 0", "CTXT_STS", 2),  # a debug exception
    ("get $m0, 0xff", "CTXT_STS", 3),
    (f"{LAUNCH_ONE}; sync 2{worker('trap 1')}", "CTXT_STS", 2 << 4 | 1),
    (f"{LAUNCH_ONE}; runall $m0, $mzero, 0{worker(nops(5))}", "SSR", 12 << 4 | 8),  # RAERR
])
def test_status_registers_after_a_fault(ipusim, tmp_path, source, csr, value):
    (tmp_path / "a.s").write_text(f".supervisor; _start: {source}\n")
    done = ipusim("debug", "a.s", "-e", "continue", "-e", "supervisor",
                  "-e", f"print ${csr}", status=1)
    shown = re.search("0x[0-9a-f]+", done.stdout.splitlines()[-1])
    assert int(shown[0], 16) & ~(csr == "SSR") == value  # whatever the workers' consensus


def test_a_worker_that_never_ran_has_the_reset_pc(ipusim, tmp_path):
    (tmp_path / "a.s").write_text(f".supervisor; _start: {HALT}\n")
    done = ipusim("debug", "a.s", "-e", "worker 3", "-e", "print $PC")
    assert "0x0004c000" in done.stdout.splitlines()[-1]


def test_sync_0_waits_for_a_sender_that_is_very_late(tmp_path):
    # Tile 0 sends in 100,000, and the slot is -23 + 52 later. The wait ends 7 after that.
    run = simulate(tmp_path, {
        0: f"setzi $m0, 7; setzi $m1, 0x80000; {nops(5)} st32 $m0, $m1, $mzero, 0; delay 99991\n"
           f"send 0, 0x80000 / 4, 1; {HALT}",
        1286: f"setzi $m0, 1; put $INCOMING_DCOUNT, $m0; put $INCOMING_MUX, $mzero\n"
              f"delaypic 0, 0, {RESULTS} / 4; sync 0; {HALT}"}, words=1)
    assert (run.status, run.words, run.cycles) == ("ok", [7], 100000 + 29 + 7 + 1)
