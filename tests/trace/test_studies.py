"""Runs the commands of docs/studies.md, and holds its figures to what they print."""
import csv
import os
import re
import shutil
import subprocess
import sys

import numpy

from conftest import BUILD, SOURCE, full_size, needs_compiler

STUDIES = (SOURCE / "docs" / "studies.md").read_text()
FIRST_TWO, SOLVER, LAYER = re.split("## Tuning and debugging a solver|## Spending a fixed", STUDIES)


def follow(study, folder):
    """Gives the number of outputs that the study shows."""
    shutil.copytree(SOURCE / "docs" / "examples", folder / "docs" / "examples")
    blocks = re.findall(r"```(\w+)\n(.*?)```", study, re.S)
    path = os.pathsep.join([str(BUILD), os.path.dirname(sys.executable), os.environ["PATH"]])
    printed = ""
    for language, text in blocks:
        if language == "sh":
            printed = subprocess.run(["sh", "-ec", text], cwd=folder, check=True, text=True,
                                     env={**os.environ, "PATH": path}, stdout=subprocess.PIPE,
                                     timeout=300).stdout
        else:
            assert set(text.splitlines()) - {"..."} <= set(printed.splitlines()), printed
    return [language for language, _ in blocks].count("text")


@full_size
def test_the_studies_print_what_they_show(tmp_path):
    assert follow(FIRST_TWO, tmp_path) == 4
    before, after = (numpy.load(tmp_path / name) for name in ["before.npy", "after.npy"])
    assert before.sum() == after.sum() > 0 and (before != after).any()


@full_size
@needs_compiler
def test_the_solver_is_tuned_and_debugged(tmp_path):
    assert follow(SOLVER, tmp_path) == 4
    uneven, even = (int(re.search(r"cycles +([\d,]+)", (tmp_path / name).read_text())[1]
                        .replace(",", "")) for name in ["uneven.txt", "even.txt"])
    assert even < 0.9 * uneven
    assert numpy.allclose(*(numpy.load(tmp_path / name) for name in ["uneven.npy", "even.npy"]),
                          atol=1e-3)


@full_size
def test_the_layers_study_bears_out_its_conclusions(tmp_path):
    follow(LAYER, tmp_path)
    with open(tmp_path / "layer.csv") as file:
        rows = list(csv.DictReader(file))
    cycles = {(int(row["memory.bytes"]) // 1024, int(row["exchange.bytes_per_cycle"])):
              int(row["cycles"]) for row in rows if row["status"] == "ok"}
    assert all(float(row["mm2"]) <= 8 for row in rows if row["status"] == "ok")
    assert min(cycles, key=cycles.get) == (624, 8)
    assert {sram for sram, _ in cycles} == {624, 1136}
    assert "A: memory.bytes=638976" in (tmp_path / "layer.svg").read_text()
