"""Fixtures for tests of tile programs. pytest finds them once the package is installed."""

import json
import os
from collections.abc import Callable
from pathlib import Path

import pytest

from .device import Device
from .engine import Result


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("ipusim")
    group.addoption("--ipu-target", default="gc200", help="the target of the fixture ipu")
    group.addoption(
        "--ipu-update-cycles", action="store_true", help="store the cycles that guard_cycles sees"
    )


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers", "ipu(**arguments): arguments of the Device that the fixture ipu gives"
    )


@pytest.fixture
def ipu(request: pytest.FixtureRequest) -> Device:
    """A device; @pytest.mark.ipu(tiles=4) changes it."""
    mark = request.node.get_closest_marker("ipu")
    return Device(
        **{"target": request.config.getoption("--ipu-target"), **(mark.kwargs if mark else {})}
    )


@pytest.fixture
def guard_cycles(request: pytest.FixtureRequest) -> Callable[..., None]:
    """Fails unless a result has the cycles that NAME.cycles.json, beside the test, stores."""
    path = Path(request.path).with_suffix(".cycles.json")
    test = request.node.nodeid.partition("::")[2]

    def guard(result: Result | int, name: str = "", tolerance: float = 0.0) -> None:
        __tracebackhide__ = True
        cycles = result.cycles if isinstance(result, Result) else result
        key = f"{test}: {name}" if name else test
        stored = json.loads(path.read_text(encoding="utf-8-sig")) if path.exists() else {}
        if request.config.getoption("--ipu-update-cycles"):
            draft = path.with_suffix(f".{os.getpid()}")
            draft.write_text(json.dumps({**stored, key: cycles}, indent=2, sort_keys=True) + "\n")
            draft.replace(path)
        elif key not in stored:
            pytest.fail(
                f"{path.name} has no cycles for {key}; --ipu-update-cycles stores {cycles:,}"
            )
        elif abs(cycles - stored[key]) > tolerance * stored[key]:
            pytest.fail(f"{key} took {cycles:,} cycles, and {path.name} has {stored[key]:,}")

    return guard
