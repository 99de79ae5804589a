"""Targets as data."""
import json
import os

import pytest
from programs import write_job

BARRIER = "_start: sync 3\nbr $lr"


def values(result):
    return {key: entry["value"] for key, entry in json.loads(result.stdout)["parameters"].items()}


def test_the_built_in_chips(ipusim):
    listed = {target["name"]: target["parameters"]
              for target in json.loads(ipusim("targets", "--json").stdout)["targets"]}
    table = ipusim("targets").stdout
    for name, clock, arch in ("gc200", 1325, 2), ("bow", 1850, 2), ("c600", 1500, 21):
        assert listed[name]["clock_hz"]["value"] == clock * 10**6
        assert listed[name]["arch"]["value"] == arch
        assert listed[name]["sync.internal"]["provenance"] == "assumed"
        assert name in table and f"{clock / 1000:.3f} GHz" in table


def test_a_description_is_a_target_file(ipusim, tmp_path):
    changed = ipusim("targets", "bow", "--set", "clock_hz=2e9", "--set", "tiles=0x10", "--json")
    (tmp_path / "t.json").write_text(changed.stdout)
    assert ipusim("targets", "--target", "t.json", "--json").stdout == changed.stdout
    assert (values(changed)["clock_hz"], values(changed)["tiles"]) == (2 * 10**9, 16)
    assert ["tiles", "16", "changed"] in [
        line.split()[:3] for line in ipusim("targets", "t.json").stdout.splitlines()]


def test_the_command_line_overrides_the_job(ipusim, tmp_path):
    (tmp_path / "sub").mkdir()
    (tmp_path / "sub/slow.json").write_text('{"base": "bow", "sync": {"internal": 1126}}')
    write_job(tmp_path / "sub", BARRIER, target="slow.json")
    slow, plain, quick = (json.loads(ipusim("run", "sub/job.json", "--json", *more).stdout)
                          for more in ([], ["--target", "C600"], ["--set", "sync.internal=26"]))
    assert (slow["target"], slow["clock_hz"], plain["target"]) == ("slow", 1850000000, "c600")
    assert (slow["cycles"], quick["cycles"]) == (plain["cycles"] + 1000, plain["cycles"] - 100)


@pytest.mark.parametrize("arguments, message", [
    (["boww"], "unknown target 'boww'; did you mean 'bow'?"),
    (["bow", "--target", "bow"], "given twice"),
    (["--set", "sync.intrenal=1"], "did you mean 'sync.internal'?"),
    (["--set", "tiles"], "KEY=VALUE"),
    (["--set", "clock_hz=1.5"], "takes a whole number"),
    (["--set", "tiles=-1"], "takes a whole number"),
    (["--set", "tiles=2000"], "tiles cannot be 2000: the exchange mux"),
    ({"parameters": {"tiles": "many"}}, "t.json: tiles: expected a whole number"),
    ({"parameters": 3}, "parameters: expected an object"),
    ({"sync": {"slow": 1}}, "unknown parameter 'sync.slow'"),
    ({"base": "other.json"}, "base: unknown target"),
    ({"name": "n" * 64}, "at most 63 bytes"),
    ({"format": "ipusim-job/1"}, 'expected "ipusim-target/1"'),
    ({"arch": 3}, "t.json: arch cannot be 3"),
])
def test_a_bad_target_is_refused(ipusim, tmp_path, arguments, message):
    if isinstance(arguments, dict):
        (tmp_path / "t.json").write_text(json.dumps(arguments))
        arguments = ["t.json"]
    assert message in ipusim("targets", *arguments, status=2).stderr


def test_the_host_isa_variable(ipusim, tmp_path):
    job = write_job(tmp_path, BARRIER)
    ipusim("run", job, env={**os.environ, "IPUSIM_HOST_ISA": "portable"})
    refusal = ipusim("run", job, env={**os.environ, "IPUSIM_HOST_ISA": "mmx"}, status=2)
    assert "IPUSIM_HOST_ISA" in refusal.stderr
