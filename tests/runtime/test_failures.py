"""Faults, deadlocks, the cycle limit and interrupts: their reports, and what is left behind."""
import json
import os
import pty
import signal
import subprocess

from conftest import BUILD
from programs import copy, place, write_job

OUTPUT = {"y": place(0, "0x60000", dtype="uint8", shape=[4])}

WORKER3_LOADS_FROM_0 = """_start: setzi $m0, work
        runall $m0, $mzero, 0
        sync 2
        br $lr
.worker; work: get $m0, $WSR
        and $m0, $m0, 7
        cmpeq $m0, $m0, 3
        brz $m0, 1f
        ld32 $m0, $mzero, $mzero, 0
1:      exitz $mzero
"""


def failed_run(ipusim, folder, job, *arguments):
    """The summary and the report, which engines and thread counts must agree on."""
    (folder / "y.npy").write_text("precious")
    seen = set()
    for engine, threads in ("reference", 1), ("fast", 1), ("fast", 7):
        result = ipusim("run", job, "--json", "--trace", "t.json", "--out", "y=y.npy",
                        "--engine", engine, "--jobs", threads, *arguments, status=1)
        seen.add((result.stdout, result.stderr, (folder / "t.json").read_text()))
    assert len(seen) == 1
    summary, trace = json.loads(result.stdout), json.loads((folder / "t.json").read_text())
    assert (trace["status"], trace["cycles"]) == (summary["status"], summary["cycles"])
    assert len(trace["supersteps"]) == summary["supersteps"]
    assert (folder / "y.npy").read_text() == "precious"
    assert not list(folder.glob(".*"))
    return summary, result.stderr


def with_others(folder, source, tiles, others, **keys):
    programs = [{"tiles": tiles, "sources": ["main.s"]}]
    for index, (their_tiles, text) in enumerate(others.items()):
        (folder / f"other{index}.s").write_text(".supervisor; " + text)
        programs.append({"tiles": their_tiles, "sources": [f"other{index}.s"]})
    return write_job(folder, source, programs=programs, outputs=OUTPUT, **keys)


def test_faults_are_grouped_and_come_earliest_first(ipusim, tmp_path):
    job = with_others(tmp_path, WORKER3_LOADS_FROM_0, "0-45,100",
                      {"200": "_start: trap 1", "300": "_start: bri _start"})
    summary, report = failed_run(ipusim, tmp_path, job, "--dump")
    assert summary["status"] == "fault" and summary["cycles"] <= 65536
    first, second, *_ = faults = summary["faults"]
    assert [fault["tile"] for fault in faults] == [200, *range(46), 100]
    assert (first["kind"], first["context"], first["cycle"]) == ("PBRK1", "supervisor", 0)
    assert {"kind": "INVALID_ADDR", "context": "worker3", "symbol": "work+16", "address": 0,
            "file": "main.s", "line": 9}.items() <= second.items()
    assert second["cycle"] % 6 == 3 and second["instruction"].startswith("ld32 $m0")
    assert report.count("fault on ") == 2
    assert "fault on 47 tiles (0-45,100) at work+16 (main.s:9): INVALID_ADDR" in report
    assert f"first on tile 0, worker3, cycle {second['cycle']}" in report and "ld32 $m0" in report
    assert "tile 200, supervisor, pc 0x4c000, _start (other0.s:1)\n  $m0 " in report


def test_many_different_faults_make_a_short_report(ipusim, tmp_path):
    others = {str(tile): "_start:" + "nop\n" * tile + "trap 0" for tile in range(1, 20)}
    _, report = failed_run(ipusim, tmp_path, with_others(tmp_path, "_start: trap 0", "0", others))
    assert report.count("fault on ") == 12 and "and 8 more tiles" in report


def test_a_deadlock_says_who_waits_for_whom(ipusim, tmp_path):
    job = with_others(tmp_path, "_start: mov $m4, $lr\ncall $lr, swap\nbr $m4", "0-2",
                      {"7": "_start: br $lr", "8": "_start: sans 0\nsync 1\nbr $lr"},
                      exchanges={"swap": [copy((0, "0x60000"), (1, "0x60000"), 4)]})
    summary, report = failed_run(ipusim, tmp_path, job)
    assert summary["status"] == "deadlock"
    assert "4 tiles (0-2,8) wait for tile 7, which has halted" in report
    assert "3 tiles (0-2): waiting for the chip's barrier (sync 3) at swap+" in report
    assert "called from _start+4 (main.s:2)" in report
    assert "tile 7: halted at _start (other0.s:1)" in report
    assert "tile 8: waiting (sync 1) for 1 more barrier" in report


def test_waiting_for_a_host_that_is_not_there(ipusim, tmp_path):
    job = write_job(tmp_path, "_start: sync 7\nbr $lr", outputs=OUTPUT)
    summary, report = failed_run(ipusim, tmp_path, job)
    assert summary["status"] == "deadlock" and "external barrier (sync 7)" in report


def test_the_cycle_limit(ipusim, tmp_path):
    source = "_start: setzi $m0, spin\nrunall $m0, $mzero, 0\nsync 2\nbr $lr\nspin: bri spin"
    job = write_job(tmp_path, source, "0-1", outputs=OUTPUT)
    summary, report = failed_run(ipusim, tmp_path, job, "--max-cycles", 1000)
    assert (summary["status"], summary["cycles"]) == ("cycle_limit", 1000)
    assert "2 tiles (0-1): waiting for workers" in report and "worker0 is at spin" in report


def test_a_program_may_use_all_of_the_limit(ipusim, tmp_path):
    job = write_job(tmp_path, "_start: nop\nnop\nbr $lr")
    ipusim("run", job, "--max-cycles", 3)
    assert "cycle_limit" in ipusim("run", job, "--max-cycles", 2, status=1).stdout


def test_halting_before_the_workers_earns_a_warning(ipusim, tmp_path):
    source = "_start: setzi $m0, spin\nrun $m0, $mzero, 0\nbr $lr\nspin: bri spin"
    warning = ipusim("run", write_job(tmp_path, source, "0-1")).stderr
    assert "2 tiles (0-1) halted at _start+8 (main.s:3) with workers still running" in warning


def test_progress_on_a_terminal_and_an_interrupt(tmp_path):
    job = write_job(tmp_path, "_start: add $m0, $m0, 1\nbri _start", outputs=OUTPUT)
    screen, terminal = pty.openpty()
    command = [BUILD / "ipusim", "run", job, "--json", "--trace", "t.json", "--out", "y=y.npy"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, stderr=terminal) as run:
        os.close(terminal)
        try:
            assert b"cycle " in os.read(screen, 100)
            run.send_signal(signal.SIGINT)
            summary = json.loads(run.communicate(timeout=60)[0])
        finally:
            run.kill()
    os.close(screen)
    assert (run.returncode, summary["status"]) == (1, "cancelled")
    assert json.loads((tmp_path / "t.json").read_text())["status"] == "cancelled"
    assert sorted(os.listdir(tmp_path)) == ["job.json", "main.s", "t.json"]
