"""Runs the commands of docs/studies.md, and holds its figures to what they print."""
import os
import re
import shutil
import subprocess

import numpy

from conftest import BUILD, SOURCE, full_size


@full_size
def test_the_studies_print_what_they_show(tmp_path):
    shutil.copytree(SOURCE / "docs" / "examples", tmp_path / "docs" / "examples")
    blocks = re.findall(r"```(\w+)\n(.*?)```", (SOURCE / "docs" / "studies.md").read_text(), re.S)
    environment = {**os.environ, "PATH": f"{BUILD}{os.pathsep}{os.environ['PATH']}"}
    printed = ""
    for language, text in blocks:
        if language == "sh":
            printed = subprocess.run(["sh", "-ec", text], cwd=tmp_path, env=environment, check=True,
                                     text=True, stdout=subprocess.PIPE, timeout=300).stdout
        else:
            assert set(text.splitlines()) - {"..."} <= set(printed.splitlines()), printed
    assert [language for language, _ in blocks].count("text") == 4
    before, after = (numpy.load(tmp_path / name) for name in ["before.npy", "after.npy"])
    assert before.sum() == after.sum() > 0 and (before != after).any()
