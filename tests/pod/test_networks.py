"""Pods whose links are listed, and the choice of a collective's algorithm."""
import json
import subprocess

import pytest

from conftest import BUILD

# With this clock a nanosecond is a cycle, and a lane carries a byte in each.
ROUND = {"tiles": 1, "clock_hz": 10**9, "link.bytes_per_s": 10**9, "link.latency_ns": 400,
         "link.hop_ns": 100}


def fat_tree(spines, lanes=1):
    """Two leaves of two chips each."""
    links = [{"from": chip, "to": f"s{chip // 2}", "lanes": lanes} for chip in range(4)]
    links += [[f"s{leaf}", f"s{2 + spine}"] for leaf in range(2) for spine in range(spines)]
    return {"chips": 4, "switches": 2 + spines, "links": links}


def write_target(tmp_path, network=None, **parameters):
    target = {"parameters": {**ROUND, **parameters}, **({"network": network} if network else {})}
    (tmp_path / "pod.json").write_text(json.dumps(target))
    return tmp_path / "pod.json"


def send(ipusim, tmp_path, network, senders, receivers, *options):
    """The trace of 4,000 bytes from each sender."""
    (tmp_path / "p.s").write_text(".supervisor; _start: mov $m4, $lr; call $lr, move; br $m4\n")
    (tmp_path / "job.json").write_text(json.dumps({
        "programs": [{"tiles": "0-3", "sources": ["p.s"]}],
        "exchanges": {"move": [{"from": {"tiles": senders, "at": "0x60000"},
                                "to": {"tiles": receivers, "at": "0x70000"}, "bytes": 4000}]}}))
    ipusim("run", "job.json", "--target", write_target(tmp_path, network), "--trace", "t.json",
           *options)
    return json.loads((tmp_path / "t.json").read_text())


def longest_wait(trace):
    return max(max(step["exchange"]) for step in trace["supersteps"])


@pytest.mark.parametrize("network, senders, receivers, cycles", [
    (fat_tree(1), "0", "1", 4000 + 400 + 100),
    (fat_tree(1, lanes=2), "0", "1", 2000 + 400 + 100),
    (fat_tree(1), "0-1", "2-3", 8000 + 400 + 300),  # both pass the one spine
    (fat_tree(2), "0-1", "2-3", 4000 + 400 + 300),
    ({"chips": 4, "links": [[0, 1], {"from": 1, "to": 2, "latency_ns": 77}, [2, 3]]}, "0", "2",
     4000 + 400 + 100 + 77)])
def test_times_worked_out_on_paper(ipusim, tmp_path, network, senders, receivers, cycles):
    assert longest_wait(send(ipusim, tmp_path, network, senders, receivers)) == cycles


def test_traffic_goes_round_a_failed_link_between_switches(ipusim, tmp_path):
    trace = send(ipusim, tmp_path, fat_tree(2), "0-1", "2-3", "--set", "fail.link=4-6")
    assert longest_wait(trace) == 8000 + 400 + 300 and trace["pod"]["rerouted_messages"] == 1


def test_a_listed_target_is_printed_as_a_target_file(ipusim, tmp_path):
    printed = ipusim("targets", write_target(tmp_path, fat_tree(2, lanes=3)), "--json").stdout
    (tmp_path / "again.json").write_text(printed)
    assert ipusim("targets", "again.json", "--json").stdout == printed
    assert "switch s0: node 4, links to 0 1 s2 s3" in ipusim("targets", "again.json").stdout


@pytest.mark.parametrize("change, message", [
    ({"links": [[0, 1], [1, 7]]}, "network: links[1]: to: there is no chip 7"),
    ({"links": [[0, "s0"]]}, "links[0]: to: there is no switch s0"),
    ({"links": [[0, 1], [1, 1]]}, "links[1]: both ends"),
    ({"links": [[0, 1], [1, 2], [1, 0]]}, "links[2]: an earlier link"),
    ({"links": [[0, 1]]}, "links: no path leads from chip 0 to chip 2"),
    ({"switches": 1}, "to switch s0"),
    ({"links": [[0, 1, 2]]}, "links[0]: expected a pair"),
    ({"links": [[0, -1]]}, "links[0]: to: "),
    ({"links": [{"from": 0}]}, "links[0]: to: it is missing"),
    ({"links": [{"from": 0, "to": 1, "lanes": 0}]}, "links[0]: lanes: "),
    ({"links": [{"from": 0, "to": 1, "lane": 2}]}, "'lanes'"),
    ({"links": []}, "links: expected a list"),
    ({"chips": 1}, "network: chips: "),
    ({"chip": 3}, "'chips'")])
def test_bad_lists_are_refused(ipusim, tmp_path, change, message):
    target = write_target(tmp_path, {"chips": 3, "links": [[0, 1], [1, 2]], **change})
    assert message in ipusim("targets", target, status=2).stderr


def all_reduce(tmp_path, target, elements, algorithm="auto", tiles=2):
    """The example checks its own results."""
    arguments = map(str, [target, tiles, elements, algorithm, tmp_path / "t.json"])
    return subprocess.run([BUILD / "tests/pod/collective", *arguments],
                          text=True, capture_output=True, timeout=300)


def trace_of(tmp_path, result):
    assert result.returncode == 0, result.stdout + result.stderr
    return json.loads((tmp_path / "t.json").read_text())


@pytest.mark.parametrize("algorithm", ["direct", "ring", "torus", "trees"])
def test_the_trace_names_the_chosen_algorithm(tmp_path, algorithm):
    target = write_target(tmp_path, pod={"x": 3, "y": 3})
    trace = trace_of(tmp_path, all_reduce(tmp_path, target, 1001, algorithm))
    assert any(f"({algorithm})" in step.get("name", "") for step in trace["supersteps"])


@pytest.mark.parametrize("algorithm, message", [
    ("torus", "on a listed network"), ("trees", "no switches"), ("rings", "is not auto")])
def test_an_algorithm_that_does_not_suit_is_refused(tmp_path, algorithm, message):
    target = write_target(tmp_path, fat_tree(2))
    trace_of(tmp_path, all_reduce(tmp_path, target, 9000))
    assert message in all_reduce(tmp_path, target, 9000, algorithm).stderr


def test_the_same_graph_takes_the_same_time_however_it_is_written(tmp_path):
    cycles = set()
    for pod in {"x": 4, "y": 4}, {"x": 2, "y": 2, "z": 4}, {"x": 2, "y": 4, "z": 2}:
        result = all_reduce(tmp_path, write_target(tmp_path, pod=pod), 16384)
        cycles.add(trace_of(tmp_path, result)["cycles"])
    assert len(cycles) == 1


def test_a_ladder_comes_close_to_its_bound(tmp_path):
    """Eight tiles with a 184th of the links' rate stand for 24 MB on a whole chip."""
    rate, size = 26456000000 // 184, 8 * 4096
    target = write_target(tmp_path, pod={"x": 2, "y": 4, "wrap": 0}, clock_hz=1325000000,
                          **{"link.bytes_per_s": rate})
    bound = 7 * 4 * size / (10 * rate) * 1325000000
    cycles = trace_of(tmp_path, all_reduce(tmp_path, target, size, tiles=8))["cycles"]
    assert 1 < cycles / bound < 1.15
