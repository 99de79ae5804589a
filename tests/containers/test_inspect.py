"""`ipusim inspect` on the files that are not the SDK's."""
import json

SOURCE = """
    .supervisor
    .globl _start
_start:
    setzi $m0, table
    call $lr, helper
    .size _start, 8
    .data
table:
    .space SIZE
    .size table, SIZE
"""


def test_assembly_and_its_object(ipusim, tmp_path):
    (tmp_path / "a.s").write_text(SOURCE)
    ipusim("as", "a.s", "-D", "SIZE=12", "-o", "a.o")
    for arguments, kind in (["a.s", "-D", "SIZE=12"], "assembly"), (["a.o"], "ELF object"):
        found = json.loads(ipusim("inspect", *arguments, "--json").stdout)
        assert (found["format"], found["kind"]) == ("ipusim-inspect/1", kind)
        assert dict(name="table", kind="data", bytes=12) in found["symbols"]
        assert dict(name="_start", kind="code", bytes=8) in found["symbols"]
        assert found["undefined"] == [dict(name="helper", built_in=False)]


def test_a_job(ipusim, tmp_path):
    (tmp_path / "a.s").write_text(SOURCE + ".text\nhelper: br $lr\n")
    programs = [dict(tiles=tiles, sources=["a.s"], defines=dict(SIZE=size))
                for tiles, size in [("2-4,9", 16), ("5", 800)]]
    (tmp_path / "job.json").write_text(json.dumps(dict(
        format="ipusim-job/1", programs=programs,
        outputs=dict(y=dict(tiles="2-3", at="table", dtype="int16", shape=[2, 8])))))
    found = json.loads(ipusim("inspect", "job.json", "--json", "--target", "c600").stdout)
    assert (found["architecture"], found["tiles"], found["symbols_of_tile"]) == ("ipu21", 5, 2)
    assert found["tensors"] == [dict(name="y", direction="out", dtype="int16", shape=[2, 8])]
    assert [list(row.values())[:4] for row in found["memory"]] == [
        [2, 4, 12, 16], [5, 5, 12, 800], [9, 9, 12, 16]]
    text = ipusim("inspect", "job.json", "--tile", 5).stdout
    assert "symbols of tile 5" in text and "data  800    table" in text and "[2, 8]" in text
    assert "tile 0 has no program" in ipusim("inspect", "job.json", "--tile", 0, status=2).stderr


def test_other_files_are_refused(ipusim, tmp_path):
    (tmp_path / "picture.png").write_bytes(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR")
    assert "picture.png" in ipusim("inspect", "picture.png", status=2).stderr
    assert "absent" in ipusim("inspect", "absent", status=2).stderr
