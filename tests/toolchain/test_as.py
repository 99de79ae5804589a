"""ipusim as and ipusim dis: the preprocessor, included files and the files they write."""
import json
import os
import re
import shutil
import struct
import subprocess

import pytest

from conftest import shared_file


def text_of(path):
    """The contents of an object's first section."""
    data = path.read_bytes()
    offset, size = struct.unpack_from("<II", data, struct.unpack_from("<I", data, 32)[0] + 40 + 16)
    return data[offset:offset + size]


@pytest.fixture
def words(ipusim, tmp_path):
    def assemble(source, *arguments, name="t.S", **options):
        (tmp_path / name).write_bytes(source.encode())
        ipusim("as", tmp_path / name, "-o", "t.o", *arguments, **options)
        return [word for word, in struct.iter_unpack("<I", text_of(tmp_path / "t.o"))]
    return assemble


@pytest.mark.parametrize("preprocessor", ["cpp", "clang"])
def test_macros_of_both_kinds_work_together(words, preprocessor):
    if not shutil.which(preprocessor):
        pytest.skip(f"{preprocessor} is not installed")
    source = """
        #define count m3
        #define NAME(type, scale) v_##type##_##scale##_end
        #define ONE one
        v_half_float_end = 7
        .macro emit_ first second=0
        .long \\first + \\second
        .endm
        .macro m type, ONE
        emit_ \\ONE
        emit_ NAME(half, \\type\\())
        .endm
        # it's a comment
        setzi $count, linux
        m float, 5
        linux = 2"""
    assert words(source, env={**os.environ, "IPUSIM_CPP": preprocessor}) == [0x19300002, 5, 7]


def test_defines_folders_and_the_target_reach_the_preprocessor(words, tmp_path):
    folder = tmp_path / "-é $(x) y"
    folder.mkdir()
    (folder / "a.h").write_text("#define FROM_HEADER 9\n")
    source = '\ufeff#include "a.h"\r\n.long FROM_HEADER, A, B, __IPU__, __IPU_ARCH_VERSION__'
    arguments = ["-I", folder.name, "-DA", "-D", "B=(2 + 3)", "--target", "c600"]
    assert words(source, *arguments, name="a b;é.S") == [9, 1, 5, 1, 21]


def test_a_plain_source_needs_no_preprocessor(words, ipusim, tmp_path):
    without = {"env": {**os.environ, "IPUSIM_CPP": str(tmp_path / "absent")}}
    assert words("# comment\n.long N", "-DN=4", name="t.s", **without) == [4]
    assert words(".long 3", **without) == [3]
    (tmp_path / "t.S").write_text("#define A")
    assert "cannot start" in ipusim("as", "t.S", "-o", "t.o", status=2, **without).stderr


def test_the_tile_headers_hold_the_published_constants(words, tmp_path):
    rows = [line.split("\t") for line in shared_file("reference/isa/constants.tsv").open()]
    numbers = {row[0]: int(row[1], 0) for row in rows
               if re.fullmatch(r"\w+", row[0]) and re.fullmatch(r"\d\w*", row[1])}
    source = '#include "poplar/TileConstants.hpp"\n.long ' + ", ".join(numbers)
    assert words(source) == list(numbers.values()) and len(numbers) > 50


def test_the_tile_headers_leave_nothing_behind(words, ipusim, tmp_path):
    (tmp_path / "tmp").mkdir()
    source = """
        #include <poplar/StackSizeDefs.hpp>
        #include "poplar/StackSizeDefs.hpp"
        #include "poplar/AvailableVTypes.h"
        #include "arch/gc_tile_defines.h"
        DEF_STACK_USAGE (8 + 4) f
        #if defined(VECTOR_AVAIL_SHORT_SPAN) && !defined(VECTOR_AVAIL_SCALED_PTR32)
        .long CTXT_WORKERS
        #endif"""
    assert words(source, env={**os.environ, "TMPDIR": str(tmp_path / "tmp")}) == [6]
    assert not list((tmp_path / "tmp").iterdir())
    first = (tmp_path / "t.o").read_bytes()
    words(source)
    assert (tmp_path / "t.o").read_bytes() == first


def test_include_and_incbin_search_beside_the_source_and_the_folders(words, tmp_path):
    (tmp_path / "inc").mkdir()
    (tmp_path / "inc/a.inc").write_text('.long 1\n.incbin "b.bin", 1, 4\n')
    (tmp_path / "inc/b.bin").write_bytes(b"x\x02\0\0\0y")
    assert words('.include "a.inc"', "-I", "inc") == [1, 2]


def test_a_source_may_come_from_a_pipe(ipusim, tmp_path):
    ipusim("as", "/dev/stdin", "-o", "t.o", input="#define A 5\n.long A\n")
    assert text_of(tmp_path / "t.o") == b"\5\0\0\0"


@pytest.mark.parametrize("source, message", [
    ("#define R m0\n/* a */   add   $R,   $R,   $a1\n",
     "t.S:2:29: error: invalid operand; expected 'add $mN, $mN, $mN' or 'add $mN, $mN, number'\n"
     "/* a */   add   $R,   $R,   $a1\n" + " " * 28 + "^\n"),
    ('#include "bad.h"', "bad.h:2:1: error: unknown instruction 'oops'"),
    ('#include "absent.h"', "absent.h"),
    ("\n#error too wide", "t.S:2:2: error"),
    ('.include "absent"', "cannot find the file 'absent'"),
    ('.include "t.S"', "nest deeper"),
])
def test_a_failure_names_its_place_and_keeps_the_old_output(ipusim, tmp_path, source, message):
    for name, text in {"t.S": source, "bad.h": "\noops\n", "t.o": "old"}.items():
        (tmp_path / name).write_text(text)
    assert message in ipusim("as", "t.S", "-o", "t.o", status=2).stderr
    assert (tmp_path / "t.o").read_text() == "old" and len(list(tmp_path.iterdir())) == 3


def test_bad_usage_is_refused(ipusim, tmp_path):
    (tmp_path / "t.S").write_text('.warning "odd"\n')
    (tmp_path / "junk").write_bytes(b"\0\1\2")
    assert "-o FILE.o" in ipusim("as", "t.S", status=2).stderr
    assert "would replace the input" in ipusim("as", "t.S", "-o", "./t.S", status=2).stderr
    assert "absent.S" in ipusim("dis", "absent.S", status=2).stderr
    assert "junk" in ipusim("dis", "junk", status=2).stderr
    assert "t.S:1:1: warning: odd" in ipusim("as", "t.S", "-o", "t.o").stderr


def test_a_listing_shows_the_source_and_assembles_again(words, ipusim, tmp_path):
    original = words("#define N 3\n.supervisor\n__f: add $m0, $m0, N // three\nbri __f\n")
    listing = ipusim("dis", "t.o", "--source").stdout
    assert re.search(r"// __f: add .* three\n +add \$m0, \$m0, 3 +// 00000 22000003 .*t.S:3",
                     listing)
    assert words(listing, name="again.S") == original


def test_binutils_read_the_object(words, tmp_path):
    if not shutil.which("readelf"):
        pytest.skip("readelf is not installed")
    words('.section .text.f,"axG",@progbits,f,comdat\n.weak f\nf: setzi $m0, x + 4\n')
    result = subprocess.run(["readelf", "-aW", tmp_path / "t.o"], text=True, capture_output=True)
    assert result.returncode == 0 and not result.stderr
    assert re.search(r"COMDAT group .*\[f\] contains 2 sections", result.stdout)
    assert re.search(r"00000000 +00000.03 .* x \+ 4", result.stdout)


def test_a_tile_of_a_job_is_listed_with_its_exchange_rows(ipusim, tmp_path):
    (tmp_path / "k.s").write_text(".supervisor\n_start: call $lr, swap\n.data\nx: .long 5, 6\n")
    (tmp_path / "job.json").write_text(json.dumps({
        "format": "ipusim-job/1", "programs": [{"tiles": "3-4", "sources": ["k.s"]}],
        "exchanges": {"swap": [{"from": {"tiles": "3", "at": "x"}, "to": {"tiles": "4", "at": "x"},
                                "bytes": 8}]}}))
    sender = ipusim("dis", "job.json").stdout
    assert sender.startswith("// tile 3,") and "k.s:2  <swap>" in sender and " send " in sender
    receiver = ipusim("dis", "job.json", "--tile", "4").stdout
    assert "delaypic" in receiver and " send " not in receiver
    (tmp_path / "again.s").write_text(receiver)
    ipusim("as", "again.s", "-o", "again.o")
    assert "tile 5 has no program" in ipusim("dis", "job.json", "--tile", "5", status=2).stderr
