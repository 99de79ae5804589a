"""Fixtures for the end-to-end tests, which run the built command as its users do."""
import ctypes
import os
import subprocess
from pathlib import Path

import pytest

SOURCE = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("IPUSIM_BUILD", SOURCE / "build")).resolve()
TEST_DATA = Path(os.environ.get("IPUSIM_TEST_DATA", SOURCE.parent / "shared"))
SANITIZED = os.environ.get("IPUSIM_SANITIZE", "none") != "none"

full_size = pytest.mark.skipif(SANITIZED, reason="full size: runs in the plain build only")
COMPILER = Path(os.environ.get("IPUSIM_CC_HOME", BUILD / "src/cc"), "ipusim-cc")
needs_compiler = pytest.mark.skipif(not COMPILER.exists(), reason="this build has no compiler")


def open_library():
    """A sanitized library loads only into a Python that started with the sanitizer's runtime."""
    if SANITIZED and "libasan" not in os.environ.get("LD_PRELOAD", ""):
        pytest.skip("loads the library into Python: runs in the plain build only")
    return ctypes.CDLL(str(BUILD / "libipusim.so"))


def run_ipusim(*arguments, cwd, status=0, **options):
    """Runs the command and checks its exit status, unless that is None."""
    result = subprocess.run([BUILD / "ipusim", *map(str, arguments)], cwd=cwd, text=True,
                            capture_output=True, timeout=300, **options)
    assert status is None or result.returncode == status, result.stderr
    return result


@pytest.fixture
def ipusim(tmp_path):
    """The command, run in the test's own folder."""
    return lambda *arguments, **options: run_ipusim(*arguments, **{"cwd": tmp_path, **options})


def shared_file(relative):
    if not (TEST_DATA / relative).exists():
        pytest.skip(f"the test data has no {relative}")
    return TEST_DATA / relative
