"""Executes the tutorial notebook's cells, and the manual's Python."""

import json
import re

import pytest

from conftest import SOURCE, needs_compiler
from package import ipusim  # noqa: F401 (the cells import it)


@needs_compiler
def test_the_notebook_goes_from_a_kernel_to_a_plot(tmp_path, monkeypatch):
    pytest.importorskip("pandas")
    pytest.importorskip("matplotlib").use("Agg")
    monkeypatch.chdir(tmp_path)
    notebook = json.loads((SOURCE / "docs/examples/notebook/tutorial.ipynb").read_text())
    names = {}
    for cell in notebook["cells"]:
        if cell["cell_type"] == "code":
            exec("".join(cell["source"]), names)
    names["axes"].figure.savefig("plot.png")
    drawn = {each.get_label(): len(each.get_paths()) for each in names["axes"].collections}
    assert drawn["compute"] >= 16 and drawn["exchange"] and drawn["sync"]


@needs_compiler
def test_the_manuals_examples_run(monkeypatch):
    pytest.importorskip("pandas")
    monkeypatch.chdir(SOURCE)
    page = (SOURCE / "docs/python.md").read_text().partition("## PyTorch")[0]
    blocks = re.findall(r"^```python\n(.*?)^```", page, re.M | re.S)
    assert len(blocks) >= 4
    exec("".join(blocks), {})
