"""No failure or signal leaves a half-written file, a stray one, or an input written over."""
import fcntl
import json
import os
import resource
import signal
import time

import pytest
from conftest import SANITIZED
from programs import open_outputs

from commands import OLD, READERS, SHIM, WRITERS, Trial, write_inputs

ENDLESS = (".supervisor; .globl _start; _start: sync 3; bri _start; "
           ".data; y: .long 0; .text; .long y")
# Each is still at work when the test looks: it loops, or waits for a pipe.
UNFINISHED = {
    "run": "run endless.s --out y=out/y.npy --trace out/t.json",
    "call": "call endless.s --buffer x=x.npy --out x=out/x.npy --max-cycles 1000000000000000",
    "sweep": "sweep endless.s --vary sync.internal=130,200 --csv out/s.csv --plot out/s.svg",
    "as": "as pipe -o out/a.o",
    "cc": "cc pipe -o out/a.gp",
    "report": "report pipe --html out/r.html",
    "export": "export pipe --format csv -o out/s.csv",
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = write_inputs(tmp_path_factory.mktemp("inputs"))
    (folder / "endless.s").write_text(ENDLESS)
    os.mkfifo(folder / "pipe")
    return folder


@pytest.fixture
def pipe(folder):
    """Holds the start of a trace, and keeps its reader waiting for the rest."""
    descriptor = os.open(folder / "pipe", os.O_RDWR)
    fcntl.fcntl(descriptor, fcntl.F_SETPIPE_SZ, 1 << 20)
    start = (folder / "trace.json").read_bytes().partition(b'{"start"')[0]
    os.write(descriptor, start.ljust(1 << 20))
    yield descriptor
    os.close(descriptor)


def disk_with_room(size):
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


@pytest.mark.parametrize("environment", [{}, pytest.param(
    {**SHIM, "FAIL_UNNAMED_FILES": "1"}, marks=pytest.mark.skipif(SANITIZED, reason="preloads"))])
@pytest.mark.parametrize("name", WRITERS)
def test_a_full_disk(folder, name, environment):
    trial = Trial(folder, WRITERS[name])
    trial.run_well(environment)
    for room in 1, max(map(len, trial.good.values())) - 1:
        assert trial.run(environment, preexec_fn=disk_with_room(room)) == 2
        assert "cannot write" in trial.stderr and trial.lost_nothing(), trial.stderr


@pytest.mark.parametrize("name", {**WRITERS, **READERS})
def test_standard_output_is_full_or_closed(folder, name):
    trial = Trial(folder, {**WRITERS, **READERS}[name])
    trial.run_well()
    reading, closed = os.pipe()
    os.close(reading)
    for descriptor in closed, os.open("/dev/full", os.O_WRONLY):
        assert trial.run(stdout=descriptor) == (2 if trial.good_stdout else 0), trial.stderr
        assert trial.lost_nothing()
        os.close(descriptor)


@pytest.mark.parametrize("path", ["missing/a", "x.npy/a", "out", "n" * 300])
@pytest.mark.parametrize("name", UNFINISHED)
def test_an_unwritable_path_is_found_before_the_work(folder, pipe, name, path):
    for output in Trial(folder, UNFINISHED[name]).outputs:
        trial = Trial(folder, UNFINISHED[name].replace(f"out/{output}", path))
        assert trial.run() == 2 and f"cannot write {path}" in trial.stderr
        assert trial.files == trial.old


def wait_for_outputs(process, trial):
    while process.poll() is None and open_outputs(process.pid, trial.out) < len(trial.outputs):
        time.sleep(0.01)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
@pytest.mark.parametrize("name", UNFINISHED)
def test_a_signal(folder, pipe, name, number):
    trial = Trial(folder, UNFINISHED[name])
    process = trial.start(preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    wait_for_outputs(process, trial)
    process.send_signal(number)
    assert trial.finish(process) in (1, -number), trial.stderr
    if (name, number) == ("sweep", signal.SIGKILL):  # its scratch folder in TMPDIR has to stay
        for scratch in (folder / "out").glob("ipusim-*"):
            scratch.rmdir()
            del trial.files[scratch.name]
    if trial.files.get("t.json", OLD) != OLD:
        assert json.loads(trial.files["t.json"])["status"] == "cancelled"
        trial.files["t.json"] = OLD
    assert trial.files == trial.old


@pytest.mark.parametrize("command", [
    "run job.json --trace job.json", "run job.json --out y=./job.json",
    "run job.json --in x=x.npy --trace x.npy", "call lone.s --buffer x=x.npy --out x=lone.s",
    "report detail.json --html detail.json", "export detail.json --format csv -o detail.json",
    "sweep job.json --vary tiles=47 --csv job.json", "as lone.s -o lone.s",
    "run job.json --out y=new --trace ./new",
    "sweep job.json --vary tiles=47 --csv new --plot new"])
def test_an_output_replaces_neither_an_input_nor_another_output(folder, command):
    def contents():
        return {path: path.read_bytes() for path in folder.iterdir() if path.is_file()}

    before, trial = contents(), Trial(folder, command)
    assert trial.run() == 2 and "would replace" in trial.stderr
    assert contents() == before


def test_standard_output_by_name_is_added_to(folder, tmp_path):
    (tmp_path / "log").write_text("earlier\n")
    with open(tmp_path / "log", "a") as log:
        assert Trial(folder, "export trace.json --format csv -o /dev/stdout").run(stdout=log) == 0
    lines = (tmp_path / "log").read_text().splitlines()
    assert lines[0] == "earlier" and "compute" in lines[1]


def test_a_link_and_permissions_are_kept(ipusim, folder, tmp_path):
    (tmp_path / "real.o").write_bytes(OLD)
    (tmp_path / "real.o").chmod(0o640)
    (tmp_path / "link.o").symlink_to("real.o")
    ipusim("as", folder / "lone.s", "-o", "link.o")
    assert (tmp_path / "link.o").is_symlink() and (tmp_path / "real.o").read_bytes()[1:4] == b"ELF"
    assert (tmp_path / "real.o").stat().st_mode & 0o777 == 0o640
