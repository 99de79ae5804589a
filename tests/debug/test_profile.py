"""ipusim run --profile"""
import json
import re

from programs import copy, write_job

SOURCE = """_start: mov $m4, $lr
        setzi $m0, work
        runall $m0, $mzero, 0
        call $lr, pass
        br $m4
.worker
work:   setzi $m0, 9
loop:   add $m1, $m1, 1
        brnzdec $m0, loop
        exitz $mzero
.bss
word:   .space 4
"""


def test_the_profile_adds_up_all_tiles_and_changes_no_count(ipusim, tmp_path):
    job = write_job(tmp_path, SOURCE, "0-2",
                    exchanges={"pass": [copy((0, "word"), (1, "word"), 4)]})
    plain = json.loads(ipusim("run", job, "--json").stdout)
    summary = json.loads(ipusim("run", job, "--profile", "--json", "--trace", "t.json").stdout)
    profile = summary.pop("profile")
    assert summary == plain
    assert sum(row["executions"] for row in profile) == plain["instructions"]
    [add] = [row for row in profile if row["line"] == 8]
    assert [add[key] for key in ["executions", "cycles", "slots", "most_slots", "tiles"]] == [
        180, 1080, 180, 60, 3]  # 10 turns of 6 workers on 3 tiles
    assert [row["symbol"] for row in profile if not row["file"]] == ["pass"]

    text = ipusim("run", job, "--profile").stdout
    assert re.search(r"busiest symbols\n.* 378 +126 +3  loop\n", text)
    assert re.search(r"\n +180 +1080 +8  loop:   add \$m1, \$m1, 1\n", text)
    assert "not both" in ipusim("run", job, "--profile", "--check", status=2).stderr
