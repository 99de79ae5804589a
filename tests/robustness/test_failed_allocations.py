"""When the host runs out of memory a command gives the right result, or says why it cannot.

IPUSIM_FAILURES=N fails up to N of each command's allocations, in place of the usual few."""
import os

import pytest
from conftest import SANITIZED

from commands import READERS, SHIM, WRITERS, Trial, write_inputs

pytestmark = pytest.mark.skipif(SANITIZED, reason="the sanitizers bring their own allocator")
FAILURES = int(os.environ.get("IPUSIM_FAILURES", 5))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write_inputs(tmp_path_factory.mktemp("inputs"))


def judge(trial, status):
    if not trial.lost_nothing():
        return "a damaged or stray file"
    if status == 0:
        return None if trial.is_as_good() else f"a wrong result: {trial.changed_lines()}"
    if status != 2:
        return f"status {status}"
    return None if "memory" in trial.stderr else "the wrong cause"


def fail_allocations(trial, **options):
    trial.run_well({**SHIM, "FAIL_COUNT": str(trial.folder / "count")}, **options)
    count = int((trial.folder / "count").read_text())
    problems, refusals = [], 0
    for number in range(1, count + 1, -(-count // FAILURES)):
        for mode in {}, {"FAIL_ONWARDS": "1"}:
            status = trial.run({**SHIM, "FAIL_ALLOCATION": str(number), **mode}, **options)
            refusals += status == 2
            if problem := judge(trial, status):
                problems.append(f"{number}{'+' * len(mode)}: {problem}: {trial.stderr[:200]!r}")
    assert not problems, "\n".join([f"{len(problems)} problems in {count} allocations", *problems])
    assert refusals >= min(count, FAILURES) // 2


@pytest.mark.parametrize("name", {**WRITERS, **READERS})
def test_a_command(folder, name):
    fail_allocations(Trial(folder, {**WRITERS, **READERS}[name]))


def test_compiling_and_saving_graphs(folder):
    trial = Trial(folder, "", "tests/fuzz/save_graphs", ["chip.ipuexe", "pod.ipuexe"])
    fail_allocations(trial, cwd="out")
