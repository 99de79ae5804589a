"""Runs the test suites, and adds up their results. Start it through tools/test."""
import argparse
import json
import os
import re
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

SKIPPED_STATUS = 77
SOURCE_FOLDERS = ["docs", "include", "isa", "sim", "src", "tests", "tools"]

totals: Counter[str] = Counter()


def run(*command: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True,
                          errors="replace")


def check(*command: str) -> bool:
    """A command that counts as one test."""
    result = run(*command)
    outcome = {0: "passed", SKIPPED_STATUS: "skipped"}.get(result.returncode, "failed")
    totals[outcome] += 1
    if outcome != "passed":
        print(f"{outcome}: {' '.join(command[:4])}\n{result.stdout}", flush=True)
    return outcome == "passed"


def count_cases(output: str) -> Counter[str]:
    """From the closing line of Check or pytest. A Check case that skips also passes."""
    cases = re.search(r"Checks: (\d+), Failures: (\d+), Errors: (\d+)", output)
    if cases:
        failed, skipped = int(cases[2]) + int(cases[3]), output.count("SKIPPED:")
        return Counter(passed=int(cases[1]) - failed - skipped, failed=failed, skipped=skipped)
    closing = output.strip().rpartition("\n")[2]
    return Counter({outcome: int(count) for count, outcome
                    in re.findall(r"(\d+) (passed|failed|skipped)", closing)})


def configure(folder: str, *options: str) -> bool:
    again = ["--reconfigure"] if Path(folder, "build.ninja").exists() else []
    return check("meson", "setup", *again, folder, "-Dtests=enabled", *options)


def run_suites(folder: str, *names: str) -> None:
    log = Path(folder, "meson-logs", "testlog.json")
    log.unlink(missing_ok=True)
    result = run("meson", "test", "-C", folder, *names)
    suites = [json.loads(line) for line in log.read_text().splitlines()] if log.exists() else []
    failed_before = totals["failed"]
    for suite in suites:
        cases = count_cases(suite["stdout"])
        if suite["result"] != "OK":
            cases["failed"] = max(cases["failed"], 1)
            print(f"failed: {suite['name']}\n{suite['stdout']}{suite.get('stderr', '')}")
        elif cases["skipped"] and folder == "build":
            print("\n".join(line for line in suite["stdout"].splitlines() if "SKIPPED" in line))
        totals.update(cases)
    if result.returncode and totals["failed"] == failed_before:
        totals["failed"] += 1
        print(result.stdout[-8000:])


def sources(*patterns: str) -> list[str]:
    return sorted(str(path) for folder in SOURCE_FOLDERS for pattern in patterns
                  for path in Path(folder).rglob(pattern))


def test_plain(strict: bool) -> None:
    if configure("build", *(["-Dwerror=true"] if strict else [])):
        run_suites("build")
        check("tools/test-dotnet", "build")


def lint() -> None:
    check("clang-format", "--dry-run", "-Werror", *sources("*.c", "*.h"))
    check("/usr/bin/python3", "-m", "flake8", *sources("*.py"))
    check("/usr/bin/python3", "-m", "mypy", "--strict", "--cache-dir=build/mypy",
          "--explicit-package-bases", "--config-file=tools/mypy.ini",
          *(path for path in sources("*.py") if not path.startswith("tests/")))
    # A file that the build leaves out borrows the flags of its nearest neighbour.
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(lambda path: check("clang-tidy", path, "--quiet", "-p", "build"),
                      sources("*.c")))


def test_sanitized() -> None:
    if configure("build/asan", "-Db_sanitize=address,undefined", "-Doptimization=g"):
        run_suites("build/asan")


def test_threads() -> None:
    if configure("build/tsan", "-Db_sanitize=thread", "-Doptimization=g"):
        run_suites("build/tsan", *(path.removeprefix("tests/")
                                   for path in sources("*thread*_test.c")))


def main() -> int:
    parser = argparse.ArgumentParser(prog="tools/test")
    parser.add_argument("--all", action="store_true", help="add linters and sanitizer builds")
    everything = parser.parse_args().all
    stages = {"tests": lambda: test_plain(everything)}
    if everything:
        stages |= {"lint": lint, "ASan and UBSan": test_sanitized, "TSan": test_threads}
    for name, stage in stages.items():
        print(f"== {name}", flush=True)
        start = time.monotonic()
        stage()
        print(f"   took {time.monotonic() - start:.0f} s", flush=True)
    skipped = f", {totals['skipped']} skipped" if totals["skipped"] else ""
    print(f"{totals['passed']} passed, {totals['failed']} failed{skipped}")
    return 1 if totals["failed"] else 0


if __name__ == "__main__":
    sys.exit(main())
