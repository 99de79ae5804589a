"""Reductions of 64-bit integers, the further kinds of reduction, and distances of all pairs."""
from ctypes import c_int32

import numpy as np
import pytest

from tiles import (ALL, ANY, LOG_SUM_EXP, MAX, MIN, PRODUCT, SUM, SUM_OF_SQUARES, Tiles,
                   array_of, tolerance_of)

CASES = [((2500,), 0), ((40, 30), 0), ((7, 50, 3), 1), ((0, 2), 0)]


def reduce(tiles, reduction, x, axis):
    return tiles.op("reduce", reduction, tiles.put(x), array_of(c_int32, [axis]), 1)


@pytest.mark.parametrize("dtype", ["int64", "uint64", "int32"])
def test_integers(dtype):
    limits = np.iinfo(dtype)
    with Tiles(10) as tiles:
        for shape, axis in CASES:
            x = tiles.sample(dtype, *shape) | 1
            for reduction, wanted in [(SUM, x.sum(axis, dtype)), (PRODUCT, x.prod(axis, dtype)),
                                      (MIN, x.min(axis, initial=limits.max)),
                                      (MAX, x.max(axis, initial=limits.min)),
                                      (SUM_OF_SQUARES, (x * x).sum(axis, dtype))]:
                tiles.expect(reduce(tiles, reduction, x, axis), wanted)
        x = tiles.sample(dtype, 5, 60)
        tiles.expect(tiles.op("argmax", tiles.put(x), 1), x.argmax(1).astype("int32"))


@pytest.mark.parametrize("dtype", ["float32", "float16"])
def test_floats(dtype):
    with Tiles(10) as tiles:
        for shape, axis in CASES:
            x = 1 + tiles.sample(dtype, *shape, span=0.05)
            wide = x.astype(float)
            for reduction, wanted in [(PRODUCT, wide.prod(axis)),
                                      (SUM_OF_SQUARES, (wide * wide).sum(axis)),
                                      (LOG_SUM_EXP, np.logaddexp.reduce(wide, axis))]:
                tiles.expect(reduce(tiles, reduction, x, axis), wanted.astype(dtype),
                             tolerance_of(dtype))
            rare = (x > 1.048).astype(dtype)
            tiles.expect(reduce(tiles, ANY, rare, axis), rare.any(axis))
            tiles.expect(reduce(tiles, ALL, 1 - rare, axis), (1 - rare).all(axis))
        x = np.array([[-np.inf, -np.inf], [900, 900], [-np.inf, 2]], dtype)
        tiles.expect(reduce(tiles, LOG_SUM_EXP, x, 1), np.logaddexp.reduce(x, 1),
                     tolerance_of(dtype))


@pytest.mark.parametrize("dtype", ["float32", "float16"])
def test_pairwise_distances(dtype):
    with Tiles(8) as tiles:
        queries, vectors = tiles.sample(dtype, 5, 37), tiles.sample(dtype, 90, 37)
        q, v = queries.astype(float), vectors.astype(float)
        squares = ((q[:, None] - v) ** 2).sum(2)
        cosines = q @ v.T / np.outer(np.linalg.norm(q, axis=1), np.linalg.norm(v, axis=1))
        for metric, wanted in enumerate([q @ v.T, np.sqrt(squares), squares, 1 - cosines]):
            found = tiles.op("pairwise_distance", metric, tiles.put(queries), tiles.put(vectors))
            tiles.expect(found, wanted.astype("float32"), 2e-5)


def test_an_expression_goes_into_its_own_operand():
    with Tiles(3) as tiles:
        x, y = tiles.sample("int32", 4, 33, span=99), tiles.sample("int32", 33, span=99)
        operands = [tiles.put(x), tiles.put(y)]
        tiles.op("map_into", "a * 2 + b", array_of(type(operands[0]), operands), 2, operands[0],
                 results=0)
        tiles.expect(operands[0], x * 2 + y)
