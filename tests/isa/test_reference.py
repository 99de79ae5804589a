"""The instruction reference follows from the table, and the committed page is current."""
import subprocess
import sys

import pytest

from conftest import SOURCE

TABLE = SOURCE / "isa/instructions.tsv"
DESCRIPTIONS = SOURCE / "isa/descriptions.tsv"


def generate(descriptions, page):
    return subprocess.run([sys.executable, SOURCE / "tools/build/gen_reference.py", TABLE,
                           descriptions, page], text=True, capture_output=True, check=False)


def test_the_page_is_current(tmp_path):
    result = generate(DESCRIPTIONS, tmp_path / "page.md")
    assert result.returncode == 0, result.stderr
    assert (tmp_path / "page.md").read_text() == (SOURCE / "docs/instructions.md").read_text(), (
        "run tools/build/gen_reference.py isa/instructions.tsv isa/descriptions.tsv "
        "docs/instructions.md")


@pytest.mark.parametrize("replacement, cause", [
    ("", "no description of xor"),
    ("xor xnor", "xnor is described twice"),
    ("xor nand", "nand is not in the table"),
])
def test_descriptions_must_match_the_table(tmp_path, replacement, cause):
    lines = [line for line in DESCRIPTIONS.read_text().splitlines() if not line.startswith("xor\t")]
    if replacement:
        lines.append(f"{replacement}\tText.")
    (tmp_path / "descriptions.tsv").write_text("\n".join(lines))
    result = generate(tmp_path / "descriptions.tsv", tmp_path / "page.md")
    assert result.returncode == 1
    assert cause in result.stderr
