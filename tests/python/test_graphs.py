"""Graphs built in Python give what NumPy gives."""

import gc
import weakref

import numpy as np
import pytest

from conftest import needs_compiler
from package import ipusim

A = np.random.default_rng(1).standard_normal((4, 5, 6)).astype(np.float32)
N = np.random.default_rng(2).integers(-9, 9, (5, 6)).astype(np.int32)

EXPRESSIONS = [
    "a[1]",
    "a[-1, ::2, 4:0:-3]",
    "a[..., None, 2]",
    "a[:, [3, 0, -1]]",
    "a[1:3, 2, [0, 5]]",
    "a[abs(n[0]) % 4]",
    "a[:, np.array([True, False, True, True, False])]",
    "a[2:2]",
    "a.T",
    "a.reshape(-1, 3).swapaxes(0, 1)",
    "a + n",
    "2 - a * 0.5",
    "1 / (abs(a) + 1)",
    "a ** 2",
    "A[0] * a",
    "n // 4",
    "n % -4",
    "n / 2",
    "-n << 2",
    "~n & 7",
    "n + True",
    "(a > 0) & (n != 3)",
    "a.sum(1)",
    "a.mean((0, 2), keepdims=True)",
    "n.max()",
    "(n > 0).any(0)",
    "a.argmax(-1)",
    "a[0].T @ a[1]",
    "a @ A[0, 0]",
    "f.where(a > 0, a, 0)",
    "f.where(n > 0, 1, 2.5)",
    "f.exp(a)",
    "f.maximum(n, 0)",
    "f.clip(a, -1, 1)",
    "f.concatenate([a[0], n], 1)",
    "f.stack([n, n + 1], -1)",
    "f.cumsum(n, 0)",
    "a.astype(np.int8)",
]


@pytest.fixture
def graph():
    return ipusim.Graph(ipusim.Device(tiles=4))


@pytest.mark.parametrize("text", EXPRESSIONS)
def test_an_expression_is_numpys(graph, text):
    names = {
        "a": graph.input("a", A.shape),
        "n": graph.input("n", N.shape, np.int32),
        "f": ipusim.ops,
    }
    graph.output("y", eval(text, globals(), names))
    found = graph.compile().run({"a": A, "n": N})["y"]
    expected = np.asarray(eval(text, globals(), {"a": A, "n": N, "f": np}))
    assert (found.shape, found.dtype.kind) == (expected.shape, expected.dtype.kind)
    np.testing.assert_allclose(found, expected, rtol=1e-5, atol=1e-5)


def test_assignment_writes_through_views(graph):
    def change(a):
        a[0, ::2] = 7
        a[1:] += a[0]
        a[:, [4, 1]] = a[:, :2] * 2
        return a

    graph.output("a", change(graph.variable(A.shape, value=A)))
    assert np.array_equal(graph.compile().run()["a"], change(A.copy()))


def test_mistakes_are_named(graph):
    x = graph.variable((2, 3))
    for mistake, kind in [
        (lambda: x[2], IndexError),
        (lambda: x[0, 0, 0], IndexError),
        (lambda: x + x.T, ipusim.Error),
        (lambda: bool(x), TypeError),
        (lambda: x + np.zeros(3), ipusim.ArgumentError),
        (lambda: x.map_to(-1), ipusim.ArgumentError),
        (lambda: x.map_to(4), ipusim.Error),
        (lambda: x.sum(2), ipusim.Error),
        (lambda: x + ipusim.Graph().variable(3), ipusim.Error),
    ]:
        with pytest.raises(kind):
            mistake()


def test_a_mapping_is_an_array_of_tiles(graph):
    x = graph.variable((3, 2))
    assert (x.tiles == -1).all()
    x.map_to([3, 3, 1])[0, 1].map_to(0)
    assert x.tiles.tolist() == [[3, 0], [3, 3], [1, 1]]


def test_control_flow_counts_collatz_steps(graph):
    n, steps = graph.input("n", (), np.int32), graph.variable((), np.int32)
    with graph.repeat_while(lambda: n != 1):
        with graph.when(n % 2 == 0):
            n //= 2
        with graph.otherwise():
            n[...] = 3 * n + 1
        steps += 1
    with graph.program("clear"):
        steps[...] = 0
    graph.output("steps", steps)
    engine = graph.compile()
    assert engine.run({"n": 6})["steps"] == 8
    assert engine.run(program="clear")["steps"] == 0


def test_streams_take_arrays_and_functions(graph):
    source, sink = graph.stream_in("x", 6), graph.stream_out("y", 6)
    with graph.repeat(5):
        sink.send(source.receive() * 2)
    engine, seen = graph.compile(), []
    engine.connect("x", A[0])
    engine.connect("y", lambda copy: seen.append(copy.copy()))
    engine.run()
    assert np.array_equal(seen, A[0] * 2)
    engine.connect("y", lambda copy: 1 // 0)
    with pytest.raises(ZeroDivisionError):
        engine.run()


@needs_compiler
def test_a_vertex_runs_on_each_tile(graph):
    graph.add_codelets("""#include <poplar/Vertex.hpp>
        struct Sum : poplar::Vertex {
            poplar::Vector<poplar::Input<poplar::Vector<float>>> rows;
            poplar::Output<float> sum;
            float start;
            void compute() {
                *sum = start;
                for (auto &row : rows)
                    for (float each : row)
                        *sum += each;
            }
        };""")
    a, sums = graph.constant(A), graph.variable(4).map_to(range(4))
    with graph.compute_set("sums") as vertices:
        for tile in range(4):
            vertices.add("Sum", tile, rows=[a[tile, 0], a[tile, 1, :3]], sum=sums[tile], start=tile)
    graph.output("sums", sums)
    np.testing.assert_allclose(
        graph.compile().run()["sums"], A[:, 0].sum(1) + A[:, 1, :3].sum(1) + np.arange(4), atol=1e-5
    )


def test_objects_free_themselves_without_the_collector():
    gc.disable()
    try:
        graph = ipusim.Graph(ipusim.Device(tiles=2))
        graph.output("y", graph.input("x", 4) + 1)
        engine = graph.compile()
        path = (result := engine.run({"x": [1, 2, 3, 4]}, trace=True)).trace.path
        watched = [weakref.ref(graph._handle), weakref.ref(engine._handle)]
        assert path.exists()
        del graph, engine, result
        assert [each() for each in watched] == [None, None] and not path.exists()
    finally:
        gc.enable()
