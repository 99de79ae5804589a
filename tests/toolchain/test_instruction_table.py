"""The generator refuses an instruction table that is inconsistent or ambiguous."""
import os
import shlex
import subprocess
import sys

import pytest

from conftest import SOURCE

HEADER = ("mnemonic operands pattern kinds context pipe coissue arch class action flop "
          "compare result").split()
ABS = "c1000010ssss000001110000dddd0000"


def row(mnemonic, pattern, kinds="d=M s=M", coissue="y"):
    return [mnemonic, "d, s", pattern, kinds, "both", "main", coissue, "ipu1", "-", "integer", "0",
            "-", "-"]


def generate(folder, *rows):
    table = folder / "table.tsv"
    table.write_text("".join("\t".join(each) + "\n" for each in (HEADER, *rows)))
    return subprocess.run([sys.executable, SOURCE / "tools/build/gen_isa.py", table,
                           folder / "forms.h", folder / "forms.c"], text=True, capture_output=True)


def test_forms_that_differ_in_one_fixed_bit_are_accepted(tmp_path):
    assert generate(tmp_path, row("abs", ABS), row("neg", ABS[:-1] + "1")).returncode == 0
    assert "ISA_OP_NEG" in (tmp_path / "forms.h").read_text()


@pytest.mark.parametrize("bad, cause", [
    (row("neg", ABS), "overlaps abs on line 2"),
    (row("neg", "c1000010ssssdddd0111000000000000"), "overlaps abs on line 2"),
    (row("neg", "1" + ABS[1:], coissue="n"), "overlaps abs on line 2"),
    (row("neg", ABS + "1"), "the pattern has 33 bits"),
    (row("neg", ABS[:-1] + "x"), "unexplained bits 'x'"),
    (row("neg", ABS[:-1] + "1", kinds="d=M t=M"), "operands and kinds name different letters"),
    (row("neg", ABS[:-1] + "1", kinds="d=M s=u5"), "field 's' is not as wide as u5"),
    (row("neg", ABS[:-1] + "1", coissue="n"), "the co-issue bit and column disagree"),
])
def test_a_bad_row_stops_the_build(tmp_path, bad, cause):
    result = generate(tmp_path, row("abs", ABS), bad)
    assert result.returncode == 1 and f"table.tsv:3: neg: {cause}" in result.stderr
    assert not (tmp_path / "forms.c").exists()


@pytest.mark.parametrize("action, name", [("integer", "ISA_INTEGER_NEG"),
                                          ("branch", "ISA_CONTROL_NEG")])
def test_a_form_without_a_meaning_stops_the_build(tmp_path, action, name):
    lines = (SOURCE / "isa/instructions.tsv").read_text().splitlines()
    rows = [line.split("\t") for line in lines if line and not line.startswith("#")][1:]
    forgotten = row("neg", ABS[:-1] + "1")
    forgotten[HEADER.index("action")] = action
    (tmp_path / "isa").mkdir()
    assert generate(tmp_path / "isa", *rows, forgotten).returncode == 0
    (tmp_path / "user.c").write_text('#include "isa/integer.h"\n')
    compiled = subprocess.run([*shlex.split(os.environ.get("CC", "cc")), "-fsyntax-only", "-I.",
                               f"-I{SOURCE}", "user.c"], cwd=tmp_path, text=True,
                              capture_output=True)
    assert compiled.returncode != 0 and name in compiled.stderr
