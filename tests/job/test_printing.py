"""What tiles print, main and static constructors, from assembly: none of it needs the compiler."""
import json

import pytest
from programs import write_job

# Prints the string at $m0, and changes $m1.
SAY = """
say:    ldz8step $m1, $mzero, $m0+=, 1
        brz $m1, 1f
        or $m1, $m1, 0x01000000
        put $DBG_BRK_ID, $m1
        bri say
1:      br $lr
"""

WORKERS = """
_start: setzi $m0, work
        runall $m0, $mzero, 0
        sync 2
        get $m0, $TILE_ID
        ldconst $m1, 0x01000000 | 'd' | 'o' << 8 | 'n' << 16
        put $DBG_BRK_ID, $m1
        br $lr
.worker
work:   get $m2, $WSR
        and $m2, $m2, 7
        mul $m3, $m2, -20000
        ldconst $m4, 100000
        add $m3, $m3, $m4
1:      brnzdec $m3, 1b
        setzi $m0, text
        call $lr, say
        ldconst $m1, 0x01000000 | '0' | '\\n' << 8
        add $m1, $m1, $m2
        put $DBG_BRK_ID, $m1
        exitz $mzero
""" + SAY + '.rodata\ntext: .asciz "worker "'


@pytest.mark.parametrize("options", [[], ["--engine", "reference"], ["--jobs", 1]])
def test_lines_come_whole_in_order_of_time(ipusim, tmp_path, options):
    result = ipusim("run", write_job(tmp_path, WORKERS, "0-1"), "--json", *options)
    expected = [f"worker {number}" for number in range(5, -1, -1) for _ in range(2)]
    assert result.stderr.splitlines() == expected + ["don", "don"]
    assert json.loads(result.stdout)["status"] == "ok"


def test_workers_that_print_at_once_keep_their_own_lines(ipusim, tmp_path):
    job = write_job(tmp_path, WORKERS.replace("-20000", "0").replace(", 100000", ", 1"))
    lines = ipusim("run", job).stdout.splitlines()
    assert sorted(lines[:6]) == [f"worker {number}" for number in range(6)]


def program(tmp_path, main, more=""):
    (tmp_path / "p.s").write_text(f".globl main\nmain: mov $m9, $lr\n{main}\nbr $m9\n{SAY}{more}")
    return "p.s"


def test_main_runs_on_worker_0_with_64_kib_of_stack(ipusim, tmp_path):
    main = """get $m0, $WSR
              setzi $m1, __worker_stack_max_growth_plus_one
              add $m0, $m0, $m1"""
    result = ipusim("run", program(tmp_path, main), "--json", status=1)
    fault, = json.loads(result.stdout)["faults"]
    assert (fault["context"], fault["cause"]) == ("worker0", "the program exited with status 65537")
    ipusim("run", program(tmp_path, "zero $m0"))


def test_text_comes_before_the_report_of_a_fault(ipusim, tmp_path):
    main = "setzi $m0, text; call $lr, say; call $lr, abort"
    source = program(tmp_path, main, '.rodata\ntext: .asciz "last words"')
    report = ipusim("run", source, "--json", status=1).stderr
    assert report.startswith("last words\n") and "called abort at main+12 (p.s:3)" in report


def test_an_overflow_names_the_function_and_the_bytes(ipusim, tmp_path):
    main = "ldconst $m0, 70000; sub $sp, $sp, $m0; call $m6, _stackoverflow"
    report = ipusim("run", program(tmp_path, main), status=1).stderr
    assert "stack overflow in main+12 (p.s:3): it needs 70000 bytes of stack, and has 65536" \
        in report


CONSTRUCTORS = """
first:  setzi $m0, one; setzi $m2, 99; bri say
second: setzi $m0, two; bri say
.rodata
one: .asciz "one "
two: .asciz "two \\n"
.section .init_array,"aw"; .balign 4; .long second
.section .init_array.101,"aw"; .balign 4; .long first
"""


def test_constructors_run_before_main_and_destructors_after(ipusim, tmp_path):
    more = CONSTRUCTORS + '.section .fini_array,"aw"; .balign 4; .long first'
    source = program(tmp_path, "setzi $m0, two; call $lr, say; zero $m0", more)
    words = ipusim("run", source, "--json", "--check").stderr.split()
    assert words == ["one", "two", "two", "one"]


def test_constructors_leave_the_arguments_of_a_call(ipusim, tmp_path):
    (tmp_path / "p.s").write_text(".globl f\nf: ld32 $m0, $sp, $mzero, 0\nadd $m0, $m0, $m2\n"
                                  "or $m0, $m0, 0x01000000; put $DBG_BRK_ID, $m0; br $lr\n"
                                  + SAY + CONSTRUCTORS)
    result = ipusim("call", "p.s", "--on", "workers", "--arg", "0,0,60,0,5", "--json")
    assert result.stderr.replace("\n", "").replace("one two ", "") == "A" * 6
    assert "one two " in result.stderr
