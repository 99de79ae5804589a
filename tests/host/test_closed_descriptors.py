"""The command works without standard descriptors, and none of its text strays into a file."""
import json
import os

import pytest


@pytest.mark.parametrize("closed", [(0,), (1,), (2,), (0, 1, 2)])
def test_a_trace_stays_whole(ipusim, tmp_path, closed):
    (tmp_path / "a.S").write_text("#define N 3\n.supervisor\n_start: setzi $m0, N\nbr $lr\n")
    # The summary that could not be printed is a failure, as on a full disk.
    ipusim("run", "a.S", "--trace", "t.json", status=2 if 1 in closed else 0,
           preexec_fn=lambda: [os.close(descriptor) for descriptor in closed])
    assert json.loads((tmp_path / "t.json").read_text())["status"] == "ok"
