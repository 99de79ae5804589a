"""ipusim run under mpirun."""
import json
import os
import shutil
import signal
import subprocess
import time

import numpy as np
import pytest

from conftest import BUILD, SOURCE
from programs import open_outputs, place, write_job

SMALL = SOURCE / "docs/examples/allreduce/small.json"
FOUR_CHIPS = ["--set", "tiles=1", "--set", "pod.x=4"]

# Open MPI's switches; MPICH ignores them. The ranks keep to shared memory.
ENVIRONMENT = {
    **os.environ, "OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1", "OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "self,vader",
    "ASAN_OPTIONS": "detect_leaks=0"}

pytestmark = pytest.mark.skipif(
    not shutil.which("mpirun") or not (BUILD / "libipusim-mpi.so").exists(), reason="needs MPI")


def command(ranks, *arguments):
    return ["mpirun", "-n", str(ranks), BUILD / "ipusim", "run", *map(str, arguments)]


def on_ranks(folder, ranks, *arguments):
    return subprocess.run(command(ranks, *arguments), cwd=folder, env=ENVIRONMENT, text=True,
                          capture_output=True, timeout=200)


def our_lines(text):
    return [line for line in text.splitlines() if "ipusim: " in line]


@pytest.mark.parametrize("ranks", [2, 4])
def test_results_do_not_depend_on_the_ranks(ipusim, tmp_path, ranks):
    x = np.random.default_rng(1).integers(-99, 99, (16, 8192)).astype(np.float32)
    np.save(tmp_path / "x.npy", x)
    common = [SMALL, "--in", "x=x.npy", "--set", "fail.link=1-2@9000", "--json",
              "--trace-level", "workers"]
    alone = ipusim("run", *common, "--out", "y=alone.npy", "--trace", "alone.json")
    spread = on_ranks(tmp_path, ranks, *common, "--out", "y=spread.npy", "--trace", "spread.json")
    assert (spread.returncode, spread.stdout) == (0, alone.stdout), spread.stderr
    for suffix in "npy", "json":
        assert (tmp_path / f"spread.{suffix}").read_bytes() == \
            (tmp_path / f"alone.{suffix}").read_bytes()
    assert np.array_equal(np.load(tmp_path / "spread.npy"), np.tile(x.sum(axis=0), (16, 1)))


@pytest.mark.parametrize("last_chip, status", [("ld32 $m0, $mzero, $mzero, 0", 1), ("br $lr", 1),
                                               ("sync 7", 1), ("sync 9", 3)])
def test_a_failure_on_any_rank_ends_all_with_one_message(ipusim, tmp_path, last_chip, status):
    (tmp_path / "last.s").write_text(f".supervisor\n_start: {last_chip}\nbr $lr")
    (tmp_path / "rest.s").write_text(".supervisor\n_start: sync 6\nbr $lr")
    programs = [{"tiles": "3", "sources": ["last.s"]}]
    if last_chip != "sync 7":
        programs.append({"tiles": "0-2", "sources": ["rest.s"]})
    (tmp_path / "job.json").write_text(json.dumps({"format": "ipusim-job/1", "programs": programs}))
    alone = ipusim("run", "job.json", *FOUR_CHIPS, "--json", "--trace", "alone.json",
                   status=status)
    spread = on_ranks(tmp_path, 2, "job.json", *FOUR_CHIPS, "--json", "--trace", "spread.json")
    assert (spread.returncode, spread.stdout) == (status, alone.stdout)
    assert alone.stderr in spread.stderr and len(our_lines(spread.stderr)) == 1
    assert (tmp_path / "spread.json").read_bytes() == (tmp_path / "alone.json").read_bytes()


@pytest.mark.parametrize("in_job", [False, True])
def test_a_file_that_the_first_rank_cannot_open_ends_all(tmp_path, in_job):
    output = place("0-3", "0x60000", dtype="int32", shape=[4])
    job = write_job(tmp_path, "_start: sync 6\nbr $lr", "0-3",
                    outputs={"y": {**output, "file": "nowhere/y.npy"} if in_job else output})
    result = on_ranks(tmp_path, 2, job, *FOUR_CHIPS, *([] if in_job else ["--out", "y=nowhere/y"]))
    assert result.returncode == 2
    assert len(our_lines(result.stderr)) == 1 and "nowhere" in result.stderr


def descendants(pid):
    listing = subprocess.run(["ps", "-o", "pid=", "--ppid", str(pid)], capture_output=True)
    children = [int(child) for child in listing.stdout.split()]
    return children + [below for child in children for below in descendants(child)]


def test_a_lost_rank_ends_the_others(tmp_path):
    job = write_job(tmp_path, "_start: bri _start", "0-3")
    with subprocess.Popen(command(2, job, *FOUR_CHIPS, "--trace", "t.json", "--max-cycles", 10**11),
                          cwd=tmp_path, env=ENVIRONMENT, stdout=subprocess.DEVNULL,
                          stderr=subprocess.PIPE, text=True) as run:
        try:
            while run.poll() is None and not any(open_outputs(pid, tmp_path)
                                                 for pid in descendants(run.pid)):
                time.sleep(0.05)
            os.kill(descendants(run.pid)[-1], signal.SIGKILL)
            said = run.communicate(timeout=100)[1]
        finally:
            run.terminate()
    assert run.returncode != 0 and len(our_lines(said)) <= 1


def test_a_launcher_of_another_mpi_is_noticed(ipusim):
    result = ipusim("run", SMALL, status=2, env={**ENVIRONMENT, "PMI_SIZE": "2"})
    assert "started as 2 MPI ranks" in result.stderr
    ipusim("run", SMALL, env={**ENVIRONMENT, "PMI_SIZE": "2", "IPUSIM_MPI": "0"})
