"""Codelets in .gp files, written as the compiler writes them."""
import ctypes
import json
import re
import struct

import numpy as np
import pytest
from conftest import run_ipusim

import writers
from library import Library, LibraryError, needs_library
from writers import FLOAT, IN_OUT, INPUT, INT, OUTPUT, scalar, vector

# sums[r] = scale * (rows[r][0] + ... ), in a frame of 200 bytes, with a DWARF 2 line table.
SOURCE = """
    .section .text.unused,"ax",@progbits
    .globl unused
    .globl __runCodelet_Wide
__runCodelet_Wide:
unused:
    call $lr, memset
    br $lr

    .section .text.sum,"ax",@progbits
    .globl __runCodelet_SumRows
    .type __runCodelet_SumRows,@function
__runCodelet_SumRows:
    setzi $m6, 200
    cmpult $m6, $m6, __worker_stack_max_growth_plus_one
    brz $m6, _stackoverflow
    ld32 $m0, $m13, $m15, 0
    ld32 $m1, $m13, $m15, 1
    ld32 $m2, $m13, $m15, 2
    ld32 $a2, $m13, $m15, 4
    add $m1, $m1, -1
.Lrow:
    ld32step $m3, $m15, $m0+=, 1
    ld32step $m4, $m15, $m0+=, 1
    ld64 $a0:1, $m3, $m15, 0
    add $m4, $m4, -2
    add $m3, $m3, 4
.Lcolumn:
    ld32step $a1, $m15, $m3+=, 1
    f32add $a0, $a0, $a1
    brnzdec $m4, .Lcolumn
    f32mul $a0, $a0, $a2
    st32step $a0, $m15, $m2+=, 1
    brnzdec $m1, .Lrow
    exitz $m15

    .section .debug_line,"",@progbits
    .long .Lend - .Lunit
.Lunit:
    .short 2
    .long .Lprogram - .Lheader
.Lheader:
    .byte 1, 1, 0, 1, 10, 0, 1, 1, 1, 1, 0, 0, 0, 1, 0
    .asciz "sum.cpp"
    .byte 0, 0, 0, 0
.Lprogram:
    .byte 0, 5, 2
    .long __runCodelet_SumRows
    .byte 3, 9, 1               // line 10
    .byte 2, 32, 3, 2, 1        // 32 bytes on, line 12
    .byte 2, 48, 0, 1, 1
    .byte 0, 5, 2
    .long unused
    .byte 3, 2, 1               // line 3
    .byte 2, 8, 0, 1, 1
.Lend:
"""
FIELDS = [("rows", 0, [vector(), INPUT, vector(8), FLOAT]), ("sums", 8, [OUTPUT, vector(), FLOAT]),
          ("scale", 16, [FLOAT])]
VERTICES = [("SumRows", 0, 20, FIELDS)]
ROWS = np.arange(15, dtype=np.float32).reshape(5, 3)
CALL = ["call", "a.gp", "--entry", "SumRows", "--field", "rows=rows.npy", "--field",
        "sums=float32[5]", "--field", "scale=0.5"]


@pytest.fixture(scope="module")
def elf(tmp_path_factory):
    folder = tmp_path_factory.mktemp("object")
    (folder / "a.s").write_text(SOURCE)
    run_ipusim("as", "a.s", "-o", "a.o", cwd=folder)
    return without_own_lines((folder / "a.o").read_bytes())


def without_own_lines(elf):
    """The compiler's objects lack the line table that `ipusim as` adds."""
    assert b".ipusim.lines" in elf
    return elf.replace(b".ipusim.lines", b".other_things")


@pytest.fixture
def write(tmp_path, elf):
    def write_gp(vertices=VERTICES, variants=None, name="a.gp", **options):
        np.save(tmp_path / "rows.npy", ROWS)
        (tmp_path / name).write_bytes(writers.gp(variants or {"ipu2": [elf]}, vertices, **options))
    return write_gp


@pytest.mark.parametrize("packed", [False, True])
@pytest.mark.parametrize("far", [False, True])
def test_a_vertex_is_called_with_fields_by_name(ipusim, write, elf, tmp_path, packed, far):
    write(variants={"cpu": [b"x86"], "ipu2": [elf], "ipu21": [b"newer"]}, packed=packed, far=far)
    ipusim(*CALL, "--out", "sums=sums.npy")
    assert np.array_equal(np.load(tmp_path / "sums.npy"), ROWS.sum(axis=1) / 2)


@needs_library
def test_a_graph_takes_the_classes_of_a_file(write, tmp_path):
    write(VERTICES + [("Wide", 0, 4, [("x", 0, [INPUT, scalar(99)])])])
    sums = ctypes.create_string_buffer(20)
    with Library() as library:
        device = library.make("device_acquire", None, 4)
        library.call("device_attach", device)
        graph = library.make("graph_create", device)
        library.call("graph_add_codelets", graph, bytes(tmp_path / "a.gp"))
        compute_set = library.make("graph_add_compute_set", graph, b"sum")
        with pytest.raises(LibraryError, match="field 'x': the scalar type code 99"):
            library.make("compute_set_add_vertex", compute_set, b"Wide", 2)
        vertex = library.make("compute_set_add_vertex", compute_set, b"SumRows", 2)
        integers = library.variable(graph, 2, [5, 3], b"integers")
        with pytest.raises(LibraryError, match="'rows' of 'SumRows' takes float32"):
            library.call("vertex_connect", vertex, b"rows", integers)
        for name, shape in (b"rows", [5, 3]), (b"sums", [5]):
            library.call("vertex_connect", vertex, name, library.variable(graph, 0, shape, name))
        library.call("vertex_set_value", vertex, b"scale", struct.pack("<f", 0.5), 4)
        program = library.make("program_create", graph)
        library.call("program_execute", program, compute_set)
        engine = library.make("engine_compile", graph, ctypes.byref(program), 1, None)
        library.call("engine_load", engine, device, None)
        library.call("engine_write_tensor", engine, b"rows", ROWS.tobytes(), ROWS.nbytes)
        library.call("engine_run", engine, 0)
        library.call("engine_read_tensor", engine, b"sums", sums, 20)
    assert sums.raw == (ROWS.sum(axis=1) / 2).tobytes()


def test_fields_are_checked(ipusim, write, tmp_path):
    write()
    assert "did you mean 'scale'" in ipusim(*CALL[:-1], "scael=1", status=2).stderr
    assert "'scale'" in ipusim(*CALL[:-2], status=2).stderr
    np.save(tmp_path / "rows.npy", ROWS.astype(np.int32))
    assert "holds float32, not int32" in ipusim(*CALL, status=2).stderr


def test_a_stack_overflow_is_reported_as_such(ipusim, write):
    write()
    ipusim(*CALL, "--stack", 200)
    assert "stack overflow" in ipusim(*CALL, "--stack", 192, status=1).stderr


def test_source_lines_are_in_listings_profiles_and_faults(ipusim, write, tmp_path):
    write()
    lines = [line.split(":")[-1] for line in ipusim("dis", "a.gp").stdout.splitlines()
             if "sum.cpp:" in line]
    assert lines == ["3"] * 2 + ["10"] * 8 + ["12"] * 12
    assert re.search(r"sum.cpp\n +8 +48 +10 ", ipusim(*CALL, "--profile").stdout)

    (tmp_path / "start.s").write_text(""".supervisor; .globl _start
        _start: setzi $m0, __runCodelet_SumRows; setzi $m1, 0x60000; runall $m0, $m1, 0
        sync 2; br $lr""")
    (tmp_path / "job.json").write_text(json.dumps(
        dict(format="ipusim-job/1", programs=[dict(tiles="0-9", sources=["start.s", "a.gp"])])))
    assert "__runCodelet_SumRows+32 (sum.cpp:12)" in ipusim("run", "job.json", status=1).stderr


def test_a_damaged_line_table_leaves_the_code_usable(ipusim, write, elf):
    at = elf.index(b"sum.cpp") - 21
    write(variants={"ipu2": [elf[:at] + b"\xee" + elf[at + 1:]]})
    assert "sum.cpp" not in ipusim(*CALL, "--profile").stdout


def vertex_with(ipusim, write, elf, layers, compiler=None, kind=0, offset=8, size=16):
    objects = [elf + f"clang version {compiler}.0.0".encode()]
    write([("V", kind, size, [("first", 0, [INT]), ("x", offset, layers)])], {"ipu2": objects},
          slots=4 if compiler else 3)
    return json.loads(ipusim("inspect", "a.gp", "--json").stdout)["vertices"][0]


@pytest.mark.parametrize("layers, compiler, name", [
    ([scalar(13)], None, "half"),
    ([scalar(14)], 14, "half"),
    ([scalar(15)], 14, "float"),
    ([scalar(15)], 16, "half"),
    ([scalar(16)], 16, "float"),
    ([IN_OUT, scalar(3)], 14, "InOut<unsigned char>"),
    ([dict(kind=4), scalar(11)], 16, "Output<unsigned long long>"),
    ([dict(kind=5), scalar(1)], 16, "InOut<bool>"),
    ([dict(kind=4), INT], 19, "InOut<int>"),
    ([INPUT, vector(4, layout=4), INT], None, "Input<Vector<int, SCALED_PTR32, 4>>"),
    ([INPUT, dict(kind=5, alignment=4, list_layout=2), INT], None,
     "Input<VectorList<int, DELTANELEMENTS, 4>>"),
    ([vector(), INPUT, FLOAT], None, "Vector<Input<float>>"),
    ([INPUT, vector(8, layout=3), FLOAT], None, "Input<Vector<float, ONE_PTR, 8>>"),
    ([INPUT, vector(16, layout=6), INT], None, "Input<Vector<int, SCALED_PTR128, 16>>"),
])
def test_types_are_read_by_their_era(ipusim, write, elf, layers, compiler, name):
    vertex = vertex_with(ipusim, write, elf, layers, compiler)
    assert vertex["fields"][1] == dict(offset=8, name="x", type=name) and "problem" not in vertex


@pytest.mark.parametrize("layers, options, problem", [
    ([scalar(99)], {}, "field 'x': the scalar type code 99 is from an SDK version"),
    ([scalar(15)], dict(compiler=19), "scalar type code 15"),
    ([dict(kind=9), INT], {}, "field kind code 9"),
    ([INPUT, vector(layout=7), INT], {}, "vector layout code 7"),
    ([INPUT, dict(kind=5, list_layout=3), INT], {}, "VectorList layout code 3"),
    ([INPUT, vector(12), INT], {}, "alignment 12"),
    ([vector()] * 5 + [INT], {}, "nested more than 4 deep"),
    ([vector()] * 4 + [INPUT, INT], {}, "nested more than 4 deep"),
    ([INPUT, OUTPUT, INT], {}, "holds another"),
    ([INT], dict(kind=2), "vertex kind code 2"),
    ([INT], dict(offset=2), "overlaps 'first'"),
    ([INT], dict(offset=14), "ends at byte 18 of a state of 16"),
    ([INT], dict(size=1 << 30), "larger than a tile"),
])
def test_what_is_not_understood_is_named(ipusim, write, elf, layers, options, problem):
    assert problem in vertex_with(ipusim, write, elf, layers, **options)["problem"]
    assert problem in ipusim("inspect", "a.gp").stdout


def test_constraints_are_read(ipusim, write):
    """Three vectors can lie in different elements, but there are only two regions."""
    fields = [(name, 8 * place, [INPUT, vector(), INT]) for place, name in enumerate("abc")]
    for kind in 0, 1:
        write([("V", 0, 24, fields)], constraints=[(kind, *pair) for pair in ("ab", "bc", "ac")])
        assert ("different regions" in ipusim("inspect", "a.gp").stdout) == kind


def test_a_vertex_that_is_not_understood_is_not_bound(ipusim, write):
    write([("SumRows", 0, 20, FIELDS[:2] + [("scale", 16, [scalar(99)])])])
    assert "scalar type code 99" in ipusim(*CALL, status=2).stderr


@pytest.mark.parametrize("options, message", [
    (dict(variants={"cpu": [], "ipu1": []}), "code for cpu, ipu1 only (ipu1 is the Mk1"),
    (dict(variants={"cpu": []}), "host code"),
    (dict(variants={"ipu21": []}), "--target c600"),
    (dict(variants={"ipu3": []}), "no such target"),
    (dict(variants={"ipu2": [b"junk"]}), "not an ELF file"),
    (dict(slots=5), "SDK version that ipusim does not know"),
    (dict(vertices=[("V", 0, 4, [("x", 0, [INPUT])])]), "past the end of its list"),
    (dict(vertices=[("V" * 5000, 0, 4, [])]), "limit of 4096 bytes"),
    (dict(vertices=[("V", 0, 4, [("x", 0, [INT])] * 1001)]), "limit of 1000 fields"),
])
def test_files_that_are_refused(ipusim, write, options, message):
    write(**options)
    error = ipusim(*CALL, status=2).stderr
    assert message in error and "a.gp" in error


@pytest.mark.parametrize("packed", [False, True])
def test_truncated_files_are_refused(ipusim, write, tmp_path, packed):
    write(packed=packed)
    whole = (tmp_path / "a.gp").read_bytes()
    for size in 0, 7, len(whole) // 2, len(whole) - 8, len(whole) - 1:
        (tmp_path / "a.gp").write_bytes(whole[:size])
        assert "truncated" in ipusim("inspect", "a.gp", status=2).stderr


def test_inspect_knows_a_file_by_its_contents(ipusim, write, elf):
    write([("Sum\xe9\x1b", 3, 20, FIELDS), ("Load", 1, 1, [])], {"cpu": [], "ipu21": [elf]},
          name="codelets")
    found = json.loads(ipusim("inspect", "codelets", "--json").stdout)
    assert (found["variants"], found["architecture"]) == ("cpu, ipu21", "ipu21")
    assert [(vertex["name"], vertex["kind"]) for vertex in found["vertices"]] == [
        ("Sum\xe9?", "MultiVertex"), ("Load", "SupervisorVertex")]
    assert found["objects"] == [dict(code_bytes=88, data_bytes=0, source_lines=3)]
    assert dict(name="memset", built_in=True) in found["undefined"]
    text = ipusim("inspect", "codelets").stdout
    assert "0       rows   Vector<Input<Vector<float, SPAN, 8>>>" in text


def test_no_damage_to_the_metadata_crashes(ipusim, write, tmp_path):
    write(far=True)
    whole = (tmp_path / "a.gp").read_bytes()
    for at in range(16, 16 + 8 * struct.unpack_from("<I", whole, 4)[0], 4):
        damaged = bytearray(whole)
        damaged[at + at // 8 % 2] ^= 1 << at // 4 % 7
        (tmp_path / "a.gp").write_bytes(damaged)
        assert ipusim("inspect", "a.gp", status=None).returncode in (0, 2)


@pytest.mark.parametrize("entry, needed", [("deep", 2000), ("outer", 2016)])
def test_a_prologue_that_leaves_no_link_is_named(ipusim, tmp_path, entry, needed):
    (tmp_path / "f.s").write_text("""
        .supervisor
        .globl outer, deep
        outer:  add $sp, $sp, -16
                call $lr, deep
        deep:   add $sp, $sp, -2000
                setzi $m6, __supervisor_base
                sub $m6, $m6, $sp
                cmpult $m6, $m6, __supervisor_stack_max_growth_plus_one
                brz $m6, _stackoverflow
                br $lr""")
    said = ipusim("call", "f.s", "--entry", entry, status=1).stderr
    assert "stack overflow in deep" in said and f"it needs {needed} bytes" in said
