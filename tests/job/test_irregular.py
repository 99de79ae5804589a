"""Uneven tensors, strided and listed copies, and named regions."""
import json

import numpy as np
import pytest
from programs import place, write_job

SOURCE = """_start: mov $m4, $lr; call $lr, move; br $m4
.bss; .balign 8
a: .space 64; .size a, 64
b: .space 64; .size b, 64
count: .space 4"""
WORDS = np.arange(48, dtype=np.int32).reshape(3, 16) + 100


def moved(ipusim, folder, copies, status=0):
    np.save(folder / "a.npy", WORDS)
    job = write_job(folder, SOURCE, "0-2", inputs={"a": place("0-2", "a", file="a.npy")},
                    outputs={"b": place("0-2", "b", dtype="int32", shape=[3, 16], file="b.npy")},
                    exchanges={"move": copies})
    result = ipusim("run", job, status=status)
    return result.stderr if status else np.load(folder / "b.npy")


def test_tiles_get_uneven_shares_and_their_counts(ipusim, tmp_path):
    np.save(tmp_path / "x.npy", np.arange(8, dtype=np.int32).reshape(4, 2) + 1)
    np.save(tmp_path / "n.npy", np.uint8([1, 0, 3]))
    outputs = {"all": place("0-2", "a", dtype="int32", shape=[3, 6]),
               "some": place("0-2", "a", dtype="int32", shape=[3], counts=[2, 0, 1]),
               "counts": place("0-2", "count", dtype="int32", shape=[3]),
               "copies": place("0-2", "b+28", dtype="int32", shape=[3])}
    inputs = {"x": place("2,1,0", "a", file="x.npy", counts="n.npy", count_at="count"),
              "y": place("0-2", "b", file="x.npy", broadcast=True)}
    job = write_job(tmp_path, SOURCE, "0-2", inputs=inputs, exchanges={"move": []},
                    outputs={name: {**keys, "file": f"{name}.npy"}
                             for name, keys in outputs.items()})
    ipusim("run", job)
    assert [np.load(tmp_path / f"{name}.npy").tolist() for name in outputs] == [
        [[3, 4, 5, 6, 7, 8], [0] * 6, [1, 2, 0, 0, 0, 0]], [3, 4, 1], [3, 0, 1], [8, 8, 8]]


@pytest.mark.parametrize("counts, message", [
    ([1, 2], "counts: there are 2 for 3 tiles"),
    ([1, 2, 3], "counts: they add up to 6, but the first axis has 20"),
    ([1, 17, 2], "tile 1's 68 bytes do not fit at 'a', which has room for 64")])
def test_bad_counts_are_refused(ipusim, tmp_path, counts, message):
    output = place("0-2", "a", dtype="int32", shape=[20], counts=counts)
    job = write_job(tmp_path, SOURCE, "0-2", outputs={"y": output}, exchanges={"move": []})
    assert message in ipusim("run", job, status=2).stderr


def test_strided_copies_gather_on_one_tile(ipusim, tmp_path):
    copy = {"from": place("2,0,1", "a+4", stride=16), "to": place("1", "b"), "bytes": 4, "count": 4}
    expected = np.zeros_like(WORDS)
    expected[1, :12] = WORDS[[2, 0, 1], 1::4].ravel()
    assert (moved(ipusim, tmp_path, [copy]) == expected).all()


def test_a_step_scatters_from_one_tile(ipusim, tmp_path):
    copy = {"from": place("0", "a", step=8), "to": place("0-2", "b"), "bytes": 8}
    assert moved(ipusim, tmp_path, [copy])[:, :2].ravel().tolist() == WORDS[0, :6].tolist()


LISTED = {"file": "list.npy", "from": "a", "to": "b", "unit": 4}


def test_a_file_lists_copies(ipusim, tmp_path):
    np.save(tmp_path / "list.npy", [[0, 3, 2, 0, 2], [1, 0, 1, 0, 0], [2, 15, 0, 15, 1]])
    expected = np.zeros_like(WORDS)
    expected[2, :2], expected[0, 15] = WORDS[0, 3:5], WORDS[2, 15]
    assert (moved(ipusim, tmp_path, [LISTED]) == expected).all()


@pytest.mark.parametrize("row, message", [
    ([0, 0, 3, 0, 1], "row 1 of list.npy: tile 3 has no program"),
    ([0, 0, 1, 16, 1], "row 1 of list.npy: exchanges.move[0]: to: tile 1's 4 bytes do not fit"),
    ([2, 0, 1, 0, 1], "exchanges.move[0]: row "),
    ([0, -1, 1, 1, 1], "element 6 is negative"),
    ([0, 0.5, 1, 1, 1], "not whole numbers")])
def test_bad_rows_are_named(ipusim, tmp_path, row, message):
    np.save(tmp_path / "list.npy", [[0, 0, 1, 0, 1], row])
    assert message in moved(ipusim, tmp_path, [LISTED], status=2)


REGIONS = """
_start: setzi $m0, outer; setzi $m1, inner; or $m0, $m0, 0x02000000; or $m1, $m1, 0x02000000
        or $m2, $mzero, 0x02000000
        delay 20
        put $DBG_BRK_ID, $m0
        put $DBG_BRK_ID, $m1
        delay 99
        put $DBG_BRK_ID, $m2
        sync 3
        put $DBG_BRK_ID, $m2
        br $lr
.rodata
outer: .asciz "solve"
inner: .asciz "wait"
"""


def test_reports_show_named_regions(ipusim, tmp_path):
    ipusim("run", write_job(tmp_path, REGIONS, "0-1"), "--trace", "t.json")
    regions = json.loads(ipusim("report", "t.json", "--json").stdout)["regions"]
    # A put takes 7 cycles, and the barrier 126.
    assert [(row["name"], row["cycles"], row["entries"]) for row in regions] == [
        ("solve", 2 * (7 + 107 + 7 + 126), 2), ("solve/wait", 2 * 107, 2)]
    assert "solve/wait" in ipusim("report", "t.json").stdout
