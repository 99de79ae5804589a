"""The debugger by lines, functions and names, in assembly and in C."""
import json
import re

import numpy
import pytest
from conftest import needs_compiler
from programs import write_job

MACROS = """.macro LOAD at
        setzi $m1, \\at
        ld32 $m0, $m1, $mzero, 0
.endm
.macro TWICE at
        LOAD 0x60000
        LOAD \\at
.endm
.supervisor
_start: TWICE 0x60004
        TWICE 0x60008
        TWICE 0x60002
        br $lr
"""

CALLS = """_start: mov $m7, $lr
        get $m0, $TILE_ID; setzi $m1, tile; st32 $m0, $m1, $mzero, 0
        setzi $m0, work
        runall $m0, $mzero, 0
        sync 2
        br $m7
.worker
work:   add $sp, $mworker_base, 0
        setzi $m0, 3
        call $lr, sum
        get $m2, $WSR
        and $m2, $m2, 7
        setzi $m3, tile; ld32 $m3, $m3, $mzero, 0
        add $m1, $m1, $m3
        setzi $m0, out
        stm32 $m1, $m0, $m2
        exitz $mzero
sum:    brnz $m0, deeper
bottom: setzi $m1, 0
        br $lr
deeper: add $sp, $sp, -8
        st32 $lr, $sp, $mzero, 0
        st32 $m0, $sp, $mzero, 1
        add $m0, $m0, -1
        call $lr, sum
back:   ld32 $m0, $sp, $mzero, 1
        add $m1, $m1, $m0
        ld32 $lr, $sp, $mzero, 0
        add $sp, $sp, 8
        br $lr
.bss
tile:   .space 4
out:    .space 24
"""


def debug(ipusim, program, *commands, **options):
    result = ipusim("debug", program, input="\n".join(commands), **options)
    return result.stdout + result.stderr


def stops(text):
    return [int(cycle) for cycle in re.findall(r"cycle (\d+), superstep 0: breakpoint", text)]


@pytest.mark.parametrize("as_object", [False, True])
def test_macros_keep_the_lines_that_invoked_them(ipusim, tmp_path, as_object):
    (tmp_path / "m.s").write_text(MACROS)
    program = "m.o" if as_object and ipusim("as", "m.s", "-o", "m.o") else "m.s"
    result = ipusim("run", program, "--json", status=1)
    assert "(m.s:3, expanded from m.s:7, expanded from m.s:12)" in result.stderr
    [fault] = json.loads(result.stdout)["faults"]
    assert [site["line"] for site in fault["expanded_from"]] == [7, 12]
    assert "(_start+16)" in debug(ipusim, program, "break m.s:11", "c")
    assert re.findall(r"\(_start\+(\d+)", debug(ipusim, program, "b m.s:7", "c", "c", "c")) == [
        "8", "24", "40"]
    assert re.findall(r"\(_start\+(\d+)", debug(ipusim, program, "next", "into")) == ["16", "20"]


@pytest.fixture
def calls(tmp_path):
    return write_job(tmp_path, CALLS, "0-1")


def test_conditions_counts_and_workers(ipusim, calls):
    every = stops(debug(ipusim, calls, "break sum on 1 worker 2", *["c"] * 4))
    assert len(every) == 4 and all(cycle % 6 == 2 for cycle in every)
    assert stops(debug(ipusim, calls, "break sum worker 2 after 2", "c", "c", "goto 0", "c")) == [
        every[2], every[3], every[2]]
    text = debug(ipusim, calls, "break sum if $m0 == 1 && $worker == 2 && $tile > 0", "c", "i b")
    assert stops(text) == [every[2]] and "tile 1, worker2" in text and ", if $m0 == 1" in text
    # The condition sees the register before the instruction changes it.
    assert "(deeper+12)" in debug(ipusim, calls, "break deeper+12 if $m0 == 3", "c")
    assert "(out+16)" in debug(ipusim, calls, "watch out if out[4] == 6", "c")
    assert "no symbol 'ou'" in debug(ipusim, calls, "break sum if ou > 1", status=2)
    assert "divides by zero" in debug(ipusim, calls, "break bottom if 1 / $m0", "c")


def test_backtraces_next_and_finish_in_assembly(ipusim, calls):
    text = debug(ipusim, calls, "break bottom on 0 worker 1", "c", "bt")
    assert re.findall(r"#\d+ +(\S+)", text) == ["bottom", *["deeper+16"] * 3, "work+8"]
    text = debug(ipusim, calls, "break bottom worker 1", "c", "up 2", "finish", "print $m1")
    assert "int32 3" in text  # 2 + 1, although the inner calls returned to the same address
    text = debug(ipusim, calls, "break work+8", "c", "next", "print $m1")
    assert "(work+12)" in text and "int32 6" in text


def test_one_symbol_across_tiles(ipusim, calls, tmp_path):
    text = debug(ipusim, calls, "print out[1] on all", "c", "x out int32 2 on 0-1",
                 "dump all tiles.npy out int32 on all", "dump one.npy out+4 int32 2")
    assert "tiles 0-1:  0\n" in text and "tile 0:  6  6\ntile 1:  " in text
    dumped = numpy.load(tmp_path / "all tiles.npy")
    assert dumped.shape == (2, 6) and dumped.dtype == "int32" and (dumped[0] == 6).all()
    assert numpy.load(tmp_path / "one.npy").tolist() == [6, 6]


PROGRAM = """struct point { float x; int tag : 4; } points[3] = {{1.5f, -2}, {2.5f, 3}};
const char *title = "sum";
int small[4];
static inline __attribute__((always_inline)) void put(int *to, int at) {
    to[at] = at;
}
__attribute__((noinline, optnone)) float add_up(struct point *from, int count) {
    float total = 0;
    for (int at = 0; at < count; at++)
        total += from[at].x;
    put(small, (int)total);
    return total;
}
int main(void) {
    int rounds = 3;
    return add_up(points, rounds) != 4 || *title != 's';
}
"""


def test_a_saved_return_address_is_trusted_over_its_register(ipusim, tmp_path):
    job = write_job(tmp_path, """_start: mov $m7, $lr; call $lr, count; br $m7
count:  add $sp, $sp, -8
        st32 $lr, $sp, $mzero, 0
        setzi $m0, 2
again:  setzi $lr, 0
        brnzdec $m0, again
        ld32 $lr, $sp, $mzero, 0
        br $lr""")
    assert "#1  _start+4" in debug(ipusim, job, "break again after 1", "c", "bt")


@needs_compiler
def test_c_variables_and_frames(ipusim, tmp_path):
    (tmp_path / "p.c").write_text(PROGRAM)
    text = debug(ipusim, "p.c", "break p.c:10 if at == 1", "c", "info locals", "print from[at]",
                 "print points[0].tag * 2", "print title", "dump p.npy small", "up", "print rounds",
                 "delete", "break put", "c", "bt", "finish", "next")
    for shown in ["at = 1\n", "total = 1.5\n", "from[at] = {x = 2.5, tag = 3}", "* 2 = -4", '"sum"',
                  "int32[4]", "rounds = 3", "#0  put (p.c:5), inlined\n#1  add_up (p.c:11)\n"
                  "#2  main (p.c:16)", "p.c:12:", "p.c:16:"]:
        assert shown in text, text
    report = ipusim("run", "p.c", "--check", status=1).stderr
    assert "past the end of 'small'" in report
    assert "in put, inlined into add_up (p.c:11)\n    called from main (p.c:16)" in report
