#!/usr/bin/python3
"""Writes a sparse system and its job for cg.c: problem.py FOLDER [TILES]"""
import json
import sys
from pathlib import Path

import numpy as np

folder, tiles = Path(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 1472
folder.mkdir(exist_ok=True)
random = np.random.default_rng(1)

# Each tile gets 20 to 59 nodes of a graph whose edges are mostly short.
rows = random.integers(20, 60, tiles)
size, first_row = int(rows.sum()), np.cumsum(rows) - rows
owner = np.repeat(np.arange(tiles), rows)
ends = np.repeat(np.arange(size), random.integers(1, 6, size))
others = (ends + 1 + random.geometric(1 / 30, len(ends))) % size
weights = random.uniform(0.1, 1, len(ends))

# The graph's Laplacian, with 1 more on its diagonal, is symmetric and positive definite.
diagonal = 1 + np.bincount(ends, weights, size) + np.bincount(others, weights, size)
row = np.concatenate([ends, others, np.arange(size)])
order = np.argsort(row, kind="stable")
row, column = row[order], np.concatenate([others, ends, np.arange(size)])[order]
value = np.concatenate([-weights, -weights, diagonal])[order].astype(np.float32)
answer = random.uniform(-1, 1, size).astype(np.float32)
entries = np.bincount(owner[row])

# A column of another tile becomes a ghost: a copy that the halo puts after the tile's own rows.
is_far = owner[row] != owner[column]
ghosts, ghost_of = np.unique(owner[row][is_far] * size + column[is_far], return_inverse=True)
reader, source = ghosts // size, ghosts % size
slot = rows.max() + np.arange(len(ghosts)) - np.searchsorted(reader, reader)
local = column - first_row[owner[column]]
local[is_far] = slot[ghost_of]

arrays = {
    "rows": rows,
    "entry_counts": entries,
    "row_ends": (np.cumsum(np.bincount(row)) - (np.cumsum(entries) - entries)[owner]).astype("i4"),
    "entries": np.stack([value.view("i4"), local.astype("i4")], 1),
    "r": np.bincount(row, value * answer[column]).astype(np.float32),
    "answer": answer,
    "halo": np.stack([owner[source], source - first_row[owner[source]], reader, slot,
                      np.ones_like(slot)], 1),
}
for name, array in arrays.items():
    np.save(folder / f"{name}.npy", array)

everywhere = {"tiles": f"0-{tiles - 1}"}
inputs = {name: {**everywhere, "at": name, "file": f"{name}.npy", "counts": "rows.npy"}
          for name in ("row_ends", "entries", "r", "answer")}
inputs["row_ends"]["count_at"] = "rows"
inputs["entries"]["counts"] = "entry_counts.npy"
(folder / "job.json").write_text(json.dumps({
    "format": "ipusim-job/1",
    "programs": [{**everywhere, "sources": [str(Path(__file__).resolve().parent / "cg.c")],
                  "defines": {"TILES": tiles, "MOST_ROWS": int(rows.max()),
                              "MOST_ENTRIES": int(entries.max()),
                              "MOST_GHOSTS": int(np.bincount(reader).max())}}],
    "inputs": inputs,
    "outputs": {"x": {**everywhere, "at": "x", "dtype": "float32", "shape": [size],
                      "counts": "rows.npy"}},
    "exchanges": {
        "halo": [{"file": "halo.npy", "from": "p", "to": "p", "unit": 4}],
        "gather": [{"from": {**everywhere, "at": "sum"}, "to": {"tiles": "0", "at": "sums"},
                    "bytes": 4}],
        "spread": [{"from": {"tiles": "0", "at": "sum"}, "to": {**everywhere, "at": "total"},
                    "bytes": 4}]}}, indent=1))
