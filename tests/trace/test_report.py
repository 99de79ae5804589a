"""`ipusim report`, against figures worked out here from the raw trace."""
import collections
import gzip
import json

import numpy
import pytest

from sample_traces import (COUNTERS, GOLDEN, PHASES, RING, made_up, minimal,
                           pipeline_on_two_chips, save)


@pytest.fixture
def report(ipusim, tmp_path):
    def run(trace, **options):
        return json.loads(
            ipusim("report", save(trace, tmp_path / "t.json", **options), "--json").stdout)
    return run


def check_totals(figures, supersteps):
    for key in PHASES + COUNTERS:
        assert figures[key] == sum(sum(step[key]) for step in supersteps)
    compute = numpy.array([step["compute"] for step in supersteps])
    assert figures["cycles"] == sum(step["end"] - step["start"] for step in supersteps)
    assert figures["supersteps"] == len(supersteps)
    assert figures["balance"] == pytest.approx(compute.mean(1).sum() / compute.max(1).sum())
    assert figures["compute_share"] == pytest.approx(compute.mean(1).sum() / figures["cycles"])


@pytest.mark.parametrize("trace", [json.loads(GOLDEN.read_text()), made_up(50, 40)])
def test_totals_equal_those_of_the_raw_trace(report, trace):
    found, supersteps = report(trace), trace["supersteps"]
    check_totals(found, supersteps)
    assert sum(step["supersteps"] for step in found["steps"]) == len(supersteps)
    for step in found["steps"]:
        check_totals(step, [s for s in supersteps if s.get("name", "(unnamed)") == step["name"]])
    assert found["stalls"]["branch"] == sum(sum(s["stalls"]["branch"]) for s in supersteps)

    functions, late, each_late = collections.Counter(), collections.Counter(), []
    for step in supersteps:
        functions.update({f["name"]: f["cycles"] for f in step["functions"]})
        each_late.append(sum(step["sync"]) // len(step["sync"]) - min(step["sync"]))
        late[trace["tiles"][numpy.argmin(step["sync"])]] += each_late[-1]
    assert [(f["name"], f["cycles"]) for f in found["functions"]] == functions.most_common()
    assert {s["tile"]: s["excess"] for s in found["stragglers"]} == +late
    assert [b["excess"] for b in found["barriers"]] == sorted(filter(None, each_late))[::-1][:10]

    used = sum(numpy.array(trace["memory"].get(use, 0))
               for use in ["code", "data", "stack", "gaps"])
    assert found["memory"]["bytes"] == used.sum()
    assert found["memory"]["fullest_tiles"][0]["tile"] == trace["tiles"][used.argmax()]
    seconds = trace["cycles"] / 1.325e9
    assert found["rates"]["flop_per_s"] == pytest.approx(found["flop"] / seconds)
    assert found["rates"]["bytes_per_s"] == pytest.approx(found["bytes_received"] / seconds)


def test_totals_equal_the_run_s_summary(ipusim):
    summary = json.loads(ipusim("run", RING, "--trace", "t.json.gz", "--json").stdout)
    found = json.loads(ipusim("report", "t.json.gz", "--json").stdout)
    for key in ["status", "cycles", "instructions", "supersteps", "assumed"]:
        assert found[key] == summary[key]


def test_peaks_match_the_data_sheet(report):
    rates = report(made_up(1472, 1))["rates"]
    assert rates["peak_flop_per_s"] == pytest.approx({"fp32": 62.4e12, "fp16": 249.7e12}, 1e-3)
    assert rates["peak_bytes_per_s"] == pytest.approx(7.8e12, 1e-3)


def test_nodes_gather_steps_and_symbols(report):
    trace = made_up(4, 9)
    steps = [step for step in trace["supersteps"] if step["name"].startswith("solve/")]
    [node] = report(trace)["nodes"]
    assert (node["name"], node["supersteps"], node["bytes"]) == ("solve", 6, 128)
    assert node["cycles"] == sum(step["end"] - step["start"] for step in steps)


def test_pods_show_pipelines_and_links(ipusim, report):
    found = report(pipeline_on_two_chips())
    assert [found["pipeline"][key] for key in ["fill", "steady", "drain", "slowest_stage"]] == \
        [1000, 2000, 1000, "matmul"]
    assert [stage["compute"] for stage in found["pipeline"]["stages"]] == [900, 2400]
    assert [(link["state"], link["load"]) for link in found["links"]] == \
        [("failed", 0), ("up", 0.25)]
    text = ipusim("report", "t.json").stdout
    assert "the slowest stage is matmul" in text and "2.0 KiB between chips" in text


def test_text(ipusim, tmp_path):
    trace = minimal()
    trace["supersteps"][0]["name"] = "\x1b[2Jwipe"
    text = ipusim("report", save(trace, tmp_path / "t.json")).stdout
    assert "1,100 cycles (830.2 ns), 2 supersteps" in text
    assert "compute    59.7%" in text  # 1,314 of 2,200
    assert "?[2Jwipe" in text


def test_layout_and_unknown_members_do_not_matter(ipusim, report, tmp_path):
    trace = made_up(3, 4, names=["\U0001f600 \u00e9\u20ac\n"])
    plain = report(trace)
    assert plain["steps"][0]["name"] == trace["program"]
    trace["later"] = trace["supersteps"][0]["later"] = {"a": [None, True, False, -1.5e-9, "]"]}
    assert report(trace, indent=2, sort_keys=True) == plain
    text = "\ufeff" + json.dumps(trace, indent=1, ensure_ascii=False).replace("\n", "\r\n")
    (tmp_path / "caf\u00e9 1.json").write_bytes(text.encode())
    assert json.loads(ipusim("report", "caf\u00e9 1.json", "--json").stdout) == plain


def changed(step=None, **members):
    trace = {**minimal(), **members}
    if step:
        trace["supersteps"][1].update(step)
    return json.dumps({key: value for key, value in trace.items() if value is not None}).encode()


WHOLE = GOLDEN.read_bytes()
BAD_FILES = [
    (b"", "the file is empty"),
    (b"\x93NUMPY", "not an ipusim trace"),
    (b'{"traceEvents": []}', 'not an ipusim trace: it has no "format"'),
    (RING.read_bytes(), 'its format is "ipusim-job/1"'),
    (changed(format="ipusim-trace/2"), "this version reads ipusim-trace/1"),
    (WHOLE[:WHOLE.rindex(b'"sync"')], "bad.json:10: the trace is truncated"),
    (gzip.compress(WHOLE)[:-20], "the trace is truncated"),
    (gzip.compress(WHOLE)[:-8] + bytes(8), "damaged"),
    (WHOLE + WHOLE, "more text after the end"),
    (changed(tiles=[1, 0]), "rising order"),
    (changed(tiles=[0, 2**40]), "a trace may have"),
    (changed(cycles=5), "a superstep ends at 1100"),
    (changed(status=None), 'lacks "cycles" or "status"'),
    (changed(target={"tiles": 4}), "clock_hz"),
    (changed(memory={"code": [1]}), "a value for each tile"),
    (changed(workers={"cycles": [[1]]}), "each worker"),
    (changed(x=json.loads("[" * 40 + "]" * 40)), "nest deeper"),
    (changed(program="x" * 2**21), "longer than the limit"),
    (changed(program="\ud800"), "not UTF-8"),
    (changed({"sync": [85]}), '"sync" has 1 values, but there are 2 tiles'),
    (changed({"sync": [85, 1]}), "is 201 for tile 1, but the superstep lasts 200"),
    (changed({"sync": [85, -1]}), 'expected a whole number from 0 to 2^53 after the key "sync"'),
    (changed({"start": 800}), "before the previous one ends"),
    (changed({"ipu": 3}), "chip 3"),
    (changed({"traffic": {"slot": 2}}), "a slot that has no flows"),
    (changed({"traffic": {"slot": 0, "flows": [[0, 9999, 4]]}}), "a flow names a tile"),
]


@pytest.mark.parametrize("contents, message", BAD_FILES, ids=[case[1] for case in BAD_FILES])
def test_bad_files_are_refused(ipusim, tmp_path, contents, message):
    (tmp_path / "bad.json").write_bytes(contents)
    result = ipusim("report", "bad.json", "--html", "page.html", status=2)
    assert message in result.stderr and "bad.json:" in result.stderr and not result.stdout
    assert [path.name for path in tmp_path.iterdir()] == ["bad.json"]


def test_unusable_paths_are_named(ipusim):
    assert "cannot read absent.json" in ipusim("report", "absent.json", status=2).stderr
    assert "cannot read ." in ipusim("report", ".", status=2).stderr
    assert "cannot write no/x" in ipusim("report", GOLDEN, "--html", "no/x", status=2).stderr
