"""Csmith's random programs print the checksum that they do with gcc for a 32-bit machine."""
import shutil
import subprocess

import pytest

REFERENCE = "i686-linux-gnu-gcc"
SMALL = "--no-argc --max-funcs 4 --max-block-depth 3 --max-array-dim 2 --max-array-len-per-dim 5"
FLAGS = ["-w", "-I/usr/include/csmith", "random.c"]

pytestmark = pytest.mark.skipif(not all(map(shutil.which, ["csmith", REFERENCE, "qemu-i386"])),
                                reason="needs Csmith, and gcc and QEMU for i386")


@pytest.mark.parametrize("seed", [1, 2, 4, 9, 13])  # whose programs end
def test_a_random_program(ipusim, tmp_path, seed):
    def run(*command):
        return subprocess.run(command, cwd=tmp_path, check=True, capture_output=True, text=True,
                              timeout=120).stdout

    run("csmith", "--seed", str(seed), *SMALL.split(), "-o", "random.c")
    run(REFERENCE, "-static", *FLAGS, "-o", "reference")
    expected = run("qemu-i386", "./reference")
    assert expected.startswith("checksum")
    for level in ["-O0", "-O2"]:
        ipusim("cc", level, *FLAGS, "-o", "random.o")
        assert ipusim("run", "random.o", "--set", "tiles=1", "--json").stderr == expected
