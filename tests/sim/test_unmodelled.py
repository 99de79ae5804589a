"""A feature that is not modelled stops the run, and is not blamed on the program."""
import json

import pytest
from machine import HALT, faults, simulate

SENDOFF = f"sendoff 2, 9, 1; {HALT}"


def put(csr, value):
    return f"setzi $m0, {value}; put ${csr}, $m0; {HALT}"


@pytest.mark.parametrize("source, cycle", [
    (SENDOFF, 0), (f"sync 8; {HALT}", 0), (f"sync 11; {HALT}", 0), (put("DBG_ECSR", 32), 7),
    *((put(csr, 2), 7) for csr in ("DBG_IBRK0_CTL", "DBG_DBRK0_CTL", "INCOMING_SINIT",
                                   "EXCHANGE_ADJ", "EXCHANGE_CTL", "ANS_DCOUNT"))])
def test_a_run_stops_as_unimplemented(tmp_path, source, cycle):
    run = simulate(tmp_path, source)
    assert (run.status, faults(run)) == ("unimplemented", [("UNIMPLEMENTED", "supervisor", cycle)])
    assert "not modelled" in run.report and "tile0.s:1" in run.report and "fault" not in run.report
    assert json.loads((tmp_path / "trace.json").read_text())["status"] == "unimplemented"


@pytest.mark.parametrize("csr, value", [("DBG_IBRK0_CTL", 0), ("EXCHANGE_ADJ", 0), ("DBG_ECSR", 1),
                                        ("DBG_IBRK0_PC", 0x4c000)])
def test_a_put_that_arms_nothing_runs(tmp_path, csr, value):
    assert simulate(tmp_path, put(csr, value)).status == "ok"


@pytest.mark.parametrize("delay, status", [(4, "fault"), (40, "unimplemented")])
def test_the_earliest_stop_decides(tmp_path, delay, status):
    run = simulate(tmp_path, {0: f"delay {delay}; trap 0", 1: f"delay 20; {SENDOFF}"})
    assert (run.status, len(run.faults)) == (status, 2)


@pytest.mark.parametrize("command", [
    ["run", "--check"], ["call", "--entry", "_start"], ["debug", "-e", "continue"],
    ["debug", "-e", "continue", "-e", "print $m0"]])
def test_every_command_exits_with_3(ipusim, tmp_path, command):
    (tmp_path / "a.s").write_text(f".supervisor; .globl _start; _start: {SENDOFF}\n")
    done = ipusim(command[0], "a.s", *command[1:], status=3)
    assert "offset other than 0" in done.stdout + done.stderr


def test_the_debugger_goes_back_from_it(ipusim, tmp_path):
    (tmp_path / "a.s").write_text(f".supervisor; _start: nop\nnop\n{SENDOFF}\n")
    done = ipusim("debug", "a.s", "-e", "continue", "-e", "break a.s:2", "-e", "reverse")
    assert "a.s:2" in done.stdout.splitlines()[-2] + done.stdout.splitlines()[-1]
