"""Blurs a ring of numbers ten times on 16 tiles, and writes the trace blur.json."""
from pathlib import Path

import numpy as np

import ipusim

TILES, CELLS, PASSES = 16, 240, 10

graph = ipusim.Graph(ipusim.Device(tiles=TILES))
graph.add_codelets(path=Path(__file__).with_name("vertex.cpp"))
x = graph.input("x", (TILES, CELLS)).map_to(range(TILES)).reshape(-1)
y = graph.variable((TILES, CELLS)).map_to(range(TILES)).reshape(-1)
ring = ipusim.ops.concatenate([x[-1:], x, x[:1]])
share = CELLS // graph.device["workers"]

with graph.repeat(PASSES):
    with graph.compute_set("blur") as vertices:
        for first in range(0, x.size, share):
            vertices.add("Blur", first // CELLS,
                         x=ring[first:first + share + 2], y=y[first:first + share])
    x[:] = y
graph.output("x", x)

values = np.random.default_rng(0).random(x.size, np.float32)
result = graph.compile().run({"x": values.reshape(TILES, CELLS)}, trace="blur.json")
for _ in range(PASSES):
    values = (np.roll(values, 1) + values + np.roll(values, -1)) / 3
assert np.array_equal(result["x"], values)
print(f"the same as NumPy, in {result.cycles:,} cycles")
