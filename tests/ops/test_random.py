"""The operations of ipusim/random.h, against their distributions."""
import math
from ctypes import c_double, c_int32, c_uint32, c_void_p

import numpy as np
import pytest

from tiles import Refused, Tiles, options, type_of

UNIFORM, NORMAL, TRUNCATED_NORMAL, BERNOULLI = range(4)
COUNT = 6000


def how(distribution, least=0, most=0, mean=0, deviation=0, bound=0, probability=0, seed=None,
        modifier=0):
    return options(c_int32(distribution),
                   *map(c_double, (least, most, mean, deviation, bound, probability)),
                   seed or c_void_p(), c_uint32(modifier))


def follows(distribution):
    """Kolmogorov and Smirnov's test at the level of 0.1%, and no likeness between neighbours."""
    def check(numbers):
        numbers = numbers.astype(float)
        shares = np.array([distribution(number) for number in np.sort(numbers)])
        assert 0 <= shares[0] and shares[-1] <= 1
        assert np.abs(shares - (np.arange(COUNT) + 0.5) / COUNT).max() < 1.95 / math.sqrt(COUNT)
        assert abs(np.corrcoef(numbers[1:], numbers[:-1])[0, 1]) < 4 / math.sqrt(COUNT)
    return check


def phi(x):
    return (1 + math.erf(x / math.sqrt(2))) / 2


def test_distributions():
    def evenly(numbers):
        values, counts = np.unique(numbers, return_counts=True)
        assert list(values) == list(range(-2, 4)) and np.abs(counts - 1000).max() < 120

    def sometimes(numbers):
        assert set(numbers) == {0, 1} and abs(numbers.mean() - 0.3) < 0.025

    with Tiles(9) as tiles:
        like = tiles.put(np.zeros(COUNT, "float32"))
        for dtype, settings, check in [
                ("float32", how(UNIFORM, -3, 5), follows(lambda x: (x + 3) / 8)),
                ("float16", how(NORMAL, mean=1, deviation=2), follows(lambda x: phi((x - 1) / 2))),
                ("float32", how(TRUNCATED_NORMAL, deviation=1, bound=1.5),
                 follows(lambda x: (phi(x) - phi(-1.5)) / (phi(1.5) - phi(-1.5)))),
                ("int8", how(UNIFORM, -2, 3), evenly),
                ("uint32", how(UNIFORM, 0, 3e9), follows(lambda x: x / 3e9)),
                ("int64", how(UNIFORM, -1e12, 2e12), follows(lambda x: (x + 1e12) / 3e12)),
                ("float32", how(BERNOULLI, probability=0.3), sometimes),
                ("bool", how(BERNOULLI, probability=1), np.ones(COUNT, bool)),
                ("bool", how(BERNOULLI), np.zeros(COUNT, bool))]:
            tiles.expect(tiles.op("random", like, type_of(dtype), settings), check)


def test_seeds():
    drawn = []
    with Tiles(4) as tiles:
        like, seed = tiles.put(np.zeros(300, "float32")), tiles.put(np.array([1, 2], "uint32"))

        def draw(**seeding):
            tiles.expect(tiles.op("random", like, type_of("uint32"),
                                  how(UNIFORM, 0, 2**32 - 1, **seeding)), drawn.append)

        tiles.op("set_seed", seed, 7, results=0)
        draw()
        draw()
        tiles.op("set_seed", seed, 7, results=0)
        draw(seed=seed, modifier=8)
        draw()
        draw(seed=seed, modifier=7)
    first, second, other, again, seeded = drawn
    assert (first == again).all() and (first == seeded).all()
    assert len(set(np.concatenate([first, second, other]))) == 900


def test_dropout():
    masks = []
    with Tiles(4) as tiles:
        x = tiles.sample("float16", 40, 50)
        result, mask = tiles.op("dropout", tiles.put(x), 0.0, how(0, probability=0.25), results=2)
        tiles.expect(mask, masks.append)
        tiles.expect(result, lambda y: np.testing.assert_array_equal(y, 4 * x * masks[0]))
    assert abs(masks[0].mean() - 0.25) < 0.04


def test_refusals():
    with Tiles(1) as tiles:
        like = tiles.put(np.zeros(3, "float32"))
        for words, dtype, settings in [("not a range of int8", "int8", how(UNIFORM, 0, 128)),
                                       ("not a range", "float32", how(UNIFORM, 1, 0)),
                                       ("does not give int32", "int32", how(NORMAL)),
                                       ("must be positive", "float32", how(TRUNCATED_NORMAL)),
                                       ("not a probability", "bool", how(BERNOULLI, probability=2)),
                                       ("a seed is", "float32", how(UNIFORM, seed=like))]:
            with pytest.raises(Refused, match=words):
                tiles.op("random", like, type_of(dtype), settings)
