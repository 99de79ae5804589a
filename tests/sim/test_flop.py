"""Each instruction counts the FLOP that docs/numerics.md gives it, worked out from its name."""
import csv
import re

import pytest
from conftest import SOURCE
from machine import HALT, LAUNCH_ONE, simulate, worker

LINES = (SOURCE / "isa/instructions.tsv").read_text().splitlines()
FORMS = list(csv.DictReader((line for line in LINES if not line.startswith("#")), delimiter="\t"))
FLOAT_NAME = re.compile(r"f(?:8|16|32)(?:v(\d))?(\w+)")
MATRIX_OPERATION = re.compile(r"[sh]i[sh]o(v\d)?(?:amp|slic)")

# An operation that is in none of these fails the test, so that a new one has to be given a rule.
PER_LANE = {operation: flop for flop, operations in {
    0: "cmpeq cmpne cmplt cmple cmpgt cmpge min max absmax maxc clamp class int fromi32 fromui32 "
       "toi32 toui32 tof8 tof16 tof32 sufromui gina gacc stacc istacc grand rmask",
    0.5: "sum",
    1: "add sub mul div absadd acc absacc sqrt oox oorx exp exp2 ln log2 sigm tanh",
    2: "mac cmac sqacc axpy",
    3: "mix",
    4: "aop",  # each of two lanes is multiplied by two others, and added
}.items() for operation in operations.split()}


def expected_flop(mnemonic, engines=4):
    name = FLOAT_NAME.fullmatch(mnemonic)
    if not name:
        return 0
    lanes, operation = int(name[1] or 1), name[2]
    matrix = MATRIX_OPERATION.fullmatch(operation)
    if not matrix:
        return lanes * PER_LANE[operation]
    sets = 2 if matrix[1] else 1
    units = 2 * engines * sets
    return 2 * lanes * units


def written(form, immediate):
    registers = {"A": "$a0", "A2": "$a0:1", "A4": "$a0:3"}
    kinds = dict(kind.split("=") for kind in form["kinds"].split())
    operands = [registers.get(kinds[operand[0]], str(immediate)) + operand[1:]
                for operand in form["operands"].split(", ")]
    return f"{form['mnemonic']} {', '.join(operands)}"


def counted(folder, body):
    run = simulate(folder, f"{LAUNCH_ONE}; sync 2; {HALT}{worker(body)}", "--target", "c600")
    assert run.status == "ok", run.report
    return run.flop


def test_the_table_follows_the_rule():
    assert [(form["mnemonic"], int(form["flop"])) for form in FORMS] == [
        (form["mnemonic"], expected_flop(form["mnemonic"])) for form in FORMS]


def test_the_rule_gives_the_published_peaks():
    """The manual has 16, 64 and 128 multiply-adds in a cycle."""
    fastest = ("f32sisov2amp", "f16v4hihov4amp", "f8v8hihov4amp")
    assert [expected_flop(mnemonic) for mnemonic in fastest] == [32, 128, 256]


@pytest.mark.parametrize("engines", [1, 2, 3, 4])
def test_a_run_counts_by_the_rule(tmp_path, engines):
    forms = [form for form in FORMS if FLOAT_NAME.fullmatch(form["mnemonic"])]
    body = "\n".join(written(form, (engines - 1) << 4 if "i=u6" in form["kinds"] else 0)
                     for form in forms)
    expected = sum(expected_flop(form["mnemonic"], engines) for form in forms)
    assert counted(tmp_path, body) == expected
