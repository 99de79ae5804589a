"""Stray stores, tiles in different exchanges, conflicts that were missed by luck, and NaNs."""
import json

import pytest
from programs import copy, write_job

DATA = """
.bss
.balign 8
x: .space 8
.size x, 8
y: .space 8
.size y, 8
.data
end_of_x: .long x + 8
"""


def run(ipusim, job, *options):
    result = ipusim("run", job, "--json", *options, status=None)
    summary = json.loads(result.stdout)
    assert result.returncode == (summary["status"] != "ok" or bool(summary.get("findings")))
    return summary, result.stderr


SPILL = "add $sp, $sp, -8; st32 $m0, $sp, $mzero, 0; ld32 $m0, $sp, $mzero, 0"
LOAD_END = "setzi $m0, end_of_x; ld32 $m0, $m0, $mzero, 0"


@pytest.mark.parametrize("pointer, index, cause", [
    ("setzi $m0, x", 1, None),
    ("setzi $m0, x", 2, "past the end of 'x'"),
    ("setzi $m0, x + 8; add $m0, $m0, -4", 0, None),  # through the address of y
    ("setzi $m0, x + 8", 0, "past the end of 'x'"),
    ("setzi $m0, y - 4", 1, None),
    ("setzi $m0, y; add $m0, $m0, -4", 0, "before the start of 'y'"),
    ("setzi $m0, x; setzi $m2, y; sub $m2, $m2, $m0; add $m0, $m0, $m2", 0, None),
    (f"setzi $m0, x; {SPILL}", 3, "past the end of 'x'"),
    (LOAD_END, 0, "past the end of 'x'"),
    (f"{LOAD_END}; add $m0, $m0, -8", 0, None)])
def test_a_store_stays_in_the_symbol_that_its_pointer_came_from(ipusim, tmp_path, pointer, index,
                                                                cause):
    source = f"_start: {pointer}\nstore: st32 $m1, $m0, $mzero, {index}\nbr $lr" + DATA
    summary, _ = run(ipusim, write_job(tmp_path, source), "--check")
    assert [(found["kind"], found["symbol"], found["cause"]) for found in summary["findings"]] == (
        [("out_of_bounds", "store", f"a store goes {cause}")] if cause else [])


VERTEX = """.worker
.globl fill
fill: ld32 $m0, $mvertex_base, $mzero, {word}
      st32 $m1, $m0, $mzero, {index}
      exitz $mzero
.section .ipusim.vertices, ""
.ascii "ipusim-vertices/1 Vertex \\"Fill\\" entry \\"fill\\" {{"
.ascii " Input<Vector<int, ONE_PTR>> x; Output<Vector<int, ONE_PTR>> y; }}"
"""


@pytest.mark.parametrize("word, index, cause", [
    (1, 2, None), (1, 3, "past the end of the vertex's field 'y'"), (0, 0, "to its input 'x'")])
def test_a_vertex_stores_only_to_its_outputs(ipusim, tmp_path, word, index, cause):
    (tmp_path / "v.s").write_text(VERTEX.format(word=word, index=index))
    result = ipusim("call", "v.s", "--field", "x=int32[3]", "--field", "y=int32[3]", "--check",
                    status=int(bool(cause)))
    assert cause in result.stderr if cause else result.stderr == ""


def test_tiles_in_different_exchanges(ipusim, tmp_path):
    source = """_start: mov $m4, $lr
        get $m0, $TILE_ID
        brz $m0, odd
        call $lr, a
        br $m4
odd:    call $lr, b
        br $m4""" + DATA
    exchanges = {name: [copy((0, at), (1, at), 4)] for name, at in [("a", "x"), ("b", "y")]}
    summary, text = run(ipusim, write_job(tmp_path, source, "0-2", exchanges=exchanges), "--check")
    [found] = [each for each in summary["findings"] if each["kind"] == "different_exchanges"]
    assert (found["tile"], found["line"], found["other"]["line"]) == (0, 6, 4)
    assert "in the exchange 'b', and other tiles in 'a'" in text


GATHER = """_start: setzi $m0, work; runall $m0, $mzero, 0; sync 2; br $lr
.worker
work:   setzi $m0, columns
        setzi $m1, values
        ldd16a32 $a0, $m0++, $m1, $m2@
        exitz $mzero
.bss
columns: .space 64
.section .bss.between, "awR", @nobits
        .space {between}
.section {section}, "aw", @nobits
values: .space 64
"""


def test_a_conflict_names_both_addresses_and_luck_is_warned_of(ipusim, tmp_path):
    def gather(between, section):
        job = write_job(tmp_path, GATHER.format(between=between, section=section))
        return run(ipusim, job, "--check")
    summary, text = gather(8, ".bss.values")
    [fault] = summary["faults"]
    assert fault["kind"] == "CONFLICT" and fault["other_address"] != fault["address"]
    assert "(columns)" in text and "(values)" in text and "'.element'" in text
    summary, text = gather(20000, ".bss.values")
    assert summary["status"] == "ok" and summary["findings"] == []
    assert [each["kind"] for each in summary["warnings"]] == ["lucky_layout"]
    assert "(columns)" in text and "(values)" in text and "'.element'" in text
    summary, text = gather(8, ".bss.element.values")
    assert (summary["status"], summary["warnings"], text) == ("ok", [], "")


@pytest.mark.parametrize("engine", ["fast", "reference"])
@pytest.mark.parametrize("work, cause", [
    ("f32div $a2, $a0, $a1", "the result is an infinity"),
    ("f32div $a2, $a1, $a1", "the result is a NaN"),
    ("f32v2mul $a2:3, $a4:5, $a4:5", "the result is an infinity"),  # in the upper lane
    ("f16v2add $a2, $a6, $a1", "the result is a NaN"),
    ("f32v2cmpeq $a2:3, $a0:1, $a0:1", None),  # all ones, but no number
    ("f32add $a2, $a0, $a6", None)])
def test_a_run_can_stop_at_the_first_nan_or_infinity(ipusim, tmp_path, work, cause, engine):
    job = write_job(tmp_path, f"""_start: setzi $m0, work; runall $m0, $mzero, 0; sync 2; br $lr
        .worker
work:   or $a0, $azero, 0x3f800000; or $a5, $azero, 0x7f000000; setzi $a6, 0x7e00
bad:    {work}
        exitz $mzero""")
    assert run(ipusim, job)[0]["status"] == "ok"
    summary, _ = run(ipusim, job, "--stop-on-nan", "--engine", engine)
    assert [(fault["symbol"], fault["cause"]) for fault in summary["faults"]] == (
        [("bad", cause)] if cause else [])
