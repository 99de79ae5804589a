"""ipusim run under mpirun."""
import json
import os
import shutil
import signal
import subprocess
import time
from ctypes import c_char_p, c_uint64, c_void_p

import numpy as np
import pytest

from client import INT32, TO_DEVICE, TO_HOST, UINT32, Client
from conftest import BUILD, SANITIZED, SOURCE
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


WORDS, REPEATS = 24, 3


def save_graph(call, make, first_tile, path):
    """Three times: a vector comes in, is parked in a remote buffer at the repeat that the stream
    `at` gives, comes back reversed, and is printed and sent out. Each chip has one tile."""
    settings = (c_char_p * 2)(b"tiles=1", b"pod.x=4")
    graph = make("graph_create",
                 make("device_from_target", make("target_open", None, settings, c_uint64(2))))
    x, y = (make("graph_add_variable", graph, INT32, (c_uint64 * 1)(WORDS), 1, name)
            for name in (b"x", b"y"))
    each = WORDS // (4 - first_tile)
    for part, tile in enumerate(range(first_tile, 4)):
        for tensor in x, y:
            bounds = map(c_uint64, (part * each, (part + 1) * each, 1))
            call("tensor_set_tile", make("tensor_slice", tensor, 0, *bounds), tile)
    at = make("graph_add_variable", graph, UINT32, (c_uint64 * 1)(1), 1, b"at")
    call("tensor_set_tile", at, 3)
    call("tensor_create_host_read", x, b"last")
    words = c_uint64(WORDS)
    parking = make("graph_add_remote_buffer", graph, b"parking", INT32, words, c_uint64(REPEATS))
    body, main = make("program_create", graph), make("program_create", graph)
    call("program_copy_in", body, make("graph_add_fifo", graph, b"in", TO_DEVICE, INT32, words),
         x, None)
    call("program_copy_in", body,
         make("graph_add_fifo", graph, b"at", TO_DEVICE, UINT32, c_uint64(1)), at, None)
    call("program_copy_out", body, x, parking, at)
    call("program_copy_in", body, parking, make("tensor_reverse", y, 0), at)
    call("program_copy", body, y, make("tensor_reverse", x, 0))
    call("program_print_tensor", body, None, x)
    call("program_copy_out", body, y, make("graph_add_fifo", graph, b"out", TO_HOST, INT32, words),
         None)
    call("program_repeat", main, REPEATS, body)
    call("engine_save", make("engine_compile", graph, (c_void_p * 1)(main), 1, None), bytes(path))


def prepare_graph(folder, first_tile, repeats):
    if SANITIZED:
        pytest.skip("Python cannot load a sanitized library")
    with Client() as client:
        save_graph(client.call, client.make, first_tile, folder / "graph.ipuexe")
    data = np.arange(REPEATS * WORDS, dtype=np.int32).reshape(REPEATS, WORDS)
    np.save(folder / "in.npy", data)
    np.save(folder / "at.npy", np.array(repeats, np.uint32).reshape(-1, 1))
    return data, ["graph.ipuexe", "--in", "in=in.npy", "--in", "at=at.npy", "--json"]


@pytest.mark.parametrize("ranks, first_tile", [(2, 0), (2, 2), (3, 1)])
def test_a_graph_that_spans_chips_runs_as_in_one_process(ipusim, tmp_path, ranks, first_tile):
    data, common = prepare_graph(tmp_path, first_tile, [2, 0, 1])

    def files(name):
        return ["--out", f"out={name}.npy", "--out", f"last={name}.last.npy",
                "--trace", f"{name}.json"]

    alone = ipusim("run", *common, *files("alone"))
    spread = on_ranks(tmp_path, ranks, *common, *files("spread"))
    assert (spread.returncode, spread.stdout) == (0, alone.stdout), spread.stderr
    assert (tmp_path / "spread.json").read_bytes() == (tmp_path / "alone.json").read_bytes()
    assert np.array_equal(np.load(tmp_path / "spread.npy"), data[:, ::-1])
    assert np.array_equal(np.load(tmp_path / "spread.last.npy"), data[-1])
    printed = [line for line in spread.stderr.splitlines() if line.startswith("x: ")]
    assert printed == [f"x: {row.tolist()}" for row in data]


def test_a_failure_of_a_graphs_host_ends_all_with_one_message(ipusim, tmp_path):
    _, common = prepare_graph(tmp_path, 0, [0, 7, 0])
    alone = ipusim("run", *common, status=2)
    spread = on_ranks(tmp_path, 2, *common)
    assert spread.returncode == 2 and our_lines(spread.stderr) == our_lines(alone.stderr)
    assert "no repeat 7" in spread.stderr
