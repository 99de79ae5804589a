""".npy files, as NumPy itself writes and reads them."""
import io

import numpy as np
import pytest
from programs import place, write_job


def round_trip(ipusim, folder, contents, dtype="float32", shape=(2, 3, 4), status=0):
    (folder / "x.npy").write_bytes(contents)
    keys = place("0-1", "0x60000", dtype=dtype, shape=shape)
    job = write_job(folder, "_start: br $lr", "0-1", inputs={"x": keys}, outputs={"y": keys})
    return ipusim("run", job, "--in", "x=x.npy", "--out", "y=y.npy", status=status)


def saved(array, version=None):
    stream = io.BytesIO()
    np.lib.format.write_array(stream, array, version)
    return stream.getvalue()


CLEAN = np.arange(24, dtype=np.float32).reshape(2, 3, 4)


@pytest.mark.parametrize("version, order, dtype", [
    ((1, 0), "C", "|b1"), ((2, 0), "F", "|u1"), ((3, 0), "C", ">i2"), ((1, 0), "F", ">f2"),
    ((2, 0), "F", "<f4"), ((3, 0), "F", ">u4"), ((1, 0), "F", ">f8"), ((1, 0), "C", "<i8")])
def test_every_form_gives_the_clean_file(ipusim, tmp_path, version, order, dtype):
    name = np.dtype(dtype).name
    round_trip(ipusim, tmp_path, saved(CLEAN.astype(dtype, order=order), version), name)
    assert (tmp_path / "y.npy").read_bytes() == saved(CLEAN.astype(name))


@pytest.mark.parametrize("given, declared", [((24,), (2, 3, 4)), ((2, 3, 4), (6, 1, 4)),
                                             ((), (1,)), ((1,), ()), ((0, 3), (0,))])
def test_axes_may_merge_and_split(ipusim, tmp_path, given, declared):
    array = CLEAN.ravel()[:int(np.prod(given))].reshape(given)
    round_trip(ipusim, tmp_path, saved(array), shape=declared)
    assert np.array_equal(np.load(tmp_path / "y.npy"), array.reshape(declared))


@pytest.mark.parametrize("contents, message", [
    (b"1,2,3\n", "not a .npy file"),
    (b"PK\3\4", ".npz archive"),
    (saved(CLEAN)[:8], "cut short in its header"),
    (saved(CLEAN)[:40], "cut short in its header"),
    (saved(CLEAN)[:-1], "its shape needs 96 bytes, and 95 follow"),
    (saved(CLEAN) * 2, "more than one array"),
    (saved(CLEAN).replace(b"\1\0", b"\4\0", 1), "version 4"),
    (saved(CLEAN).replace(b"False", b"Maybe"), "fortran_order"),
    (saved(CLEAN).replace(b"shape", b"shapy"), "its keys"),
    (saved(CLEAN).replace(b"(2, 3", b"(2,-3"), "'shape'"),
    (saved(CLEAN).replace(b"4), }" + b" " * 20, b"4" + b"0" * 20 + b"), }"), "larger than"),
    (saved(CLEAN.astype(np.complex64)), "'<c8' is not supported"),
    (saved(np.zeros(2, [("a", "f4")])), "structured"),
    (saved(CLEAN.astype(np.float64)), "the file holds float64[2, 3, 4]"),
], ids=range(14))
def test_a_bad_file_is_refused(ipusim, tmp_path, contents, message):
    stderr = round_trip(ipusim, tmp_path, contents, status=2).stderr
    assert message in stderr and "x.npy: " in stderr
