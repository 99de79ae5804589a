"""Compiled code gives what the host's compiler gives, at each level of optimisation."""

import subprocess
from pathlib import Path

import pytest

PROGRAMS = Path(__file__).parent / "programs"
# The programs read one object as several types, and a tile rounds after every operation.
HOST_FLAGS = ["-O0", "-w", "-fsigned-char", "-ffp-contract=off", "-fexcess-precision=16"]


@pytest.fixture(scope="module", params=sorted(path.stem for path in PROGRAMS.glob("*.c")))
def program(request, tmp_path_factory):
    source = PROGRAMS / f"{request.param}.c"
    host = tmp_path_factory.mktemp("host") / request.param
    subprocess.run(["gcc", *HOST_FLAGS, source, "-o", host, "-lm"], check=True)
    return source, subprocess.run([host], check=True, capture_output=True, text=True).stdout


@pytest.mark.parametrize("level", ["-O0", "-O2", "-Os"])
def test_a_program_prints_what_it_does_on_the_host(ipusim, program, level):
    source, expected = program
    ipusim("cc", source, level, "-w", "-fno-strict-aliasing", "-o", "program.o")
    printed = ipusim("run", "program.o", "--set", "tiles=1").stdout
    lines = expected.splitlines()
    assert lines and printed.splitlines()[: len(lines)] == lines
