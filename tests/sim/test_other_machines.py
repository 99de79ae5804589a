"""Programs give right results with other workers, lanes and turns, or are refused."""
import json
import subprocess
import sys

import numpy as np
import pytest
from conftest import BUILD, SOURCE, full_size, needs_compiler
from machine import on_workers, simulate

EXAMPLES = SOURCE / "docs/examples"
# Between them these have every allowed number of workers, and every width.
MACHINES = [[f"workers={workers}", f"exchange.bytes_per_cycle={4 << workers % 3}",
             f"worker.amp={1 + workers % 2}", f"worker.load={1 + workers // 7}"]
            for workers in range(2, 9)]


def settings(machine):
    return [word for setting in machine for word in ("--set", setting)]


@pytest.mark.parametrize("workers", [2, 5, 8])
@pytest.mark.parametrize("line, setting, turns", [
    ("nop", "worker.load=3", 1), ("ld32 $m0, $mworker_base, $mzero, 0", "worker.load=3", 3),
    ("f32sisoamp $a2:3, $a0, $a4:5, 0", "worker.amp=4", 4),
    ("{ ld32 $m0, $mworker_base, $mzero, 0; f32sisoamp $a2:3, $a0, $a4:5, 0 }", "worker.amp=2", 2)])
def test_a_turn_takes_a_cycle_for_each_worker(tmp_path, workers, line, setting, turns):
    options = settings([f"workers={workers}", setting])
    once, thrice = (simulate(tmp_path, on_workers(f"{line}\n" * count), *options).cycles
                    for count in (1, 3))
    assert thrice - once == 2 * turns * workers


@pytest.mark.parametrize("machine", MACHINES, ids=" ".join)
def test_a_model_gives_the_same_results(ipusim, tmp_path, machine):
    model = [EXAMPLES / "edges/model.onnx", "--in", f"x={EXAMPLES / 'edges/x.npy'}"]
    ipusim("run", *model, "--set", "tiles=5", *settings(machine), "--check", "--out", "y=y.npy")
    assert np.load(tmp_path / "y.npy").tolist() == [[0.5, 0], [0, 0.5]]


@full_size
@needs_compiler
@pytest.mark.parametrize("machine", [MACHINES[0], MACHINES[-2]], ids=" ".join)
def test_a_c_program_checks_its_own_answer(ipusim, tmp_path, machine):
    subprocess.run([sys.executable, EXAMPLES / "cg/problem.py", tmp_path, "4"], check=True)
    ipusim("run", "job.json", *settings(machine))


def test_latency_alone_changes_an_exchange(ipusim):
    sweep = ipusim("sweep", EXAMPLES / "heat/job.json", "-D", "STEPS=1", "--json",
                   "--vary", "exchange.latency=36,52,60,68")
    points = json.loads(sweep.stdout)["points"]
    assert len({point["cycles"] - point["exchange.latency"] for point in points}) == 1


def test_an_object_that_counts_workers_needs_the_real_number(ipusim):
    ipusim("as", EXAMPLES / "hello/hello.S", "-o", "hello.o")
    ipusim("run", "hello.o", "--set", "worker.load=2")
    assert "worker's number" in ipusim("run", "hello.o", "--set", "workers=4", status=2).stderr


def test_paired_lanes_need_the_real_width(tmp_path):
    run = simulate(tmp_path, "delaypic 0, 1, 1; br $lr", "--set", "exchange.bytes_per_cycle=8")
    assert run.status == "unimplemented" and "only the real chip" in run.report


def test_a_sweep_runs_a_program_of_the_hosts(ipusim, tmp_path):
    """The script does what a program that is built with the SDK does with its environment."""
    script = tmp_path / "host program"
    script.write_text(f'#!/bin/sh\nexec "{BUILD}/ipusim" run "$1" --set "$IPUSIM_SET" '
                      '--trace "$IPUSIM_TRACE"\n')
    script.chmod(0o755)
    job, axis = EXAMPLES / "hello/job.json", ["--json", "--vary", "workers=2,6"]
    assert ipusim("sweep", script, *axis, "--", job).stdout == ipusim("sweep", job, *axis).stdout
