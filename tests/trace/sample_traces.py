"""Traces made up in Python, whose figures the tests know without the simulator."""
import json
import random

from conftest import SOURCE

RING = SOURCE / "traces" / "ring" / "job.json"
GOLDEN = SOURCE / "traces" / "ring.json"
GOLDEN_INSTRUCTIONS = SOURCE / "traces" / "ring.instructions.json"
AWKWARD_NAMES = ["</script><img src=x onerror=alert(1)>", "=1+1", '<!--"a,b"\\',
                 "caf\u00e9 \U0001f600"]
PHASES = ["exchange", "compute", "sync"]
COUNTERS = ["instructions", "flop", "bytes_sent", "bytes_received"]


def minimal():
    """Only what the format requires."""
    return {"format": "ipusim-trace/1",
            "target": {"name": "gc200", "tiles": 1472, "clock_hz": 1325000000},
            "tiles": [0, 1],
            "supersteps": [
                {"start": 0, "end": 900, "exchange": [0, 0], "compute": [774, 500],
                 "sync": [126, 400]},
                {"start": 900, "end": 1100, "exchange": [95, 180], "compute": [20, 20],
                 "sync": [85, 0]}],
            "cycles": 1100, "status": "ok"}


def made_up(tile_count, superstep_count, names=("load", "solve/inner", "solve/outer")):
    generator = random.Random(7)
    tiles = list(range(tile_count))

    def draw(most):
        return [generator.randrange(most) for _ in tiles]

    supersteps, start = [], 0
    for index in range(superstep_count):
        name = names[index % len(names)]
        exchange, compute = draw(300), draw(5000)
        busy = [sum(pair) for pair in zip(exchange, compute)]
        length = max(busy) + 126
        supersteps.append({
            "start": start, "end": start + length, "name": name, "exchange": exchange,
            "compute": compute, "sync": [length - cycles for cycles in busy],
            **{counter: draw(900) for counter in COUNTERS}, "stalls": {"branch": draw(50)},
            "straggler": {"tile": busy.index(max(busy)), "function": name},
            "functions": [{"name": name, "cycles": sum(compute), "launches": 6}],
            "traffic": {"group": 1, "slot": 0, "flows": [[0, tile_count - 1, 64]]},
            "spans": [{"tile": 0, "worker": 2, "start": start, "end": start + 99, "vertex": 0,
                       "function": name}]})
        start += length
    symbols = [{"name": name, "kind": "data", "bytes": 64, "address": 0x50000} for name in names]
    trace = minimal()
    trace["target"]["parameters"] = {"memory.bytes": 638976}
    trace.update(
        program=names[0], tiles=tiles, supersteps=supersteps, cycles=start,
        memory={"code": draw(999), "data": draw(99999), "stack": draw(99),
                "layout": [0] * tile_count, "layouts": [symbols],
                "symbols": [{**symbol, "tiles": 1} for symbol in symbols]},
        workers={key: [[generator.randrange(2, 5000) for _ in range(6)] for _ in tiles]
                 for key in ["cycles", "launches"]})
    return trace


def pipeline_on_two_chips():
    """Three batches pass through two stages, in four supersteps of 1,000 cycles."""
    supersteps = []
    for index in range(4):
        for ipu, (work, is_active) in enumerate([(300, index < 3), (800, index > 0)]):
            compute = work * is_active
            supersteps.append({
                "start": 1000 * index, "end": 1000 * (index + 1), "ipu": ipu,
                "exchange": [0, 0], "compute": [compute, compute // 2],
                "sync": [1000 - compute, 1000 - compute // 2], "worker_instructions": [compute] * 2,
                "off_chip": {"host_in": 10, "host_out": 0, "link_in": 0, "link_out": 256}})
    return {"stages": [{"name": "load", "tiles": [0, 1]}, {"name": "matmul", "tiles": [2, 3]}],
            **minimal(), "target": {"name": "pair", "tiles": 2, "ipus": 2, "clock_hz": 10**9},
            "tiles": [0, 1, 2, 3], "supersteps": supersteps, "cycles": 4000,
            "links": [{"from": 0, "to": 1, "bytes": 2048, "busy_cycles": 1000},
                      {"from": 1, "to": 0, "bytes": 0, "busy_cycles": 0, "failed": True}]}


def save(trace, path, **options):
    path.write_text(json.dumps(trace, **options))
    return path


def tile_total(trace, key, index):
    return sum(step[key][index] for step in trace["supersteps"])
