"""The JAX front end against JAX itself. Skipped where that is not installed."""

import numpy as np
import pytest

from conftest import needs_compiler
from package import ipusim

try:
    import jax
    import jax.numpy as jnp
    from jax import lax
except ImportError:
    jax = None
else:
    import ipusim.jax

pytestmark = pytest.mark.skipif(not jax, reason="JAX is not installed")
RANDOM = np.random.default_rng(0)


def normal(*shape):
    return RANDOM.standard_normal(shape).astype(np.float32) / 2


def on_tiles(function, **options):
    return ipusim.jax.jit(function, device=ipusim.Device(tiles=16), **options)


def assert_close(found, expected):
    jax.tree.map(
        lambda a, b: np.testing.assert_allclose(a, b, rtol=1e-3, atol=2e-5), found, expected
    )


def convolutional(weights, x):
    with jax.named_scope("first"):
        x = lax.conv_general_dilated(
            x, weights["a"], (1, 1), "SAME", dimension_numbers=("NHWC", "HWIO", "NHWC")
        )
    x = lax.reduce_window(jax.nn.relu(x), -jnp.inf, lax.max, (1, 2, 2, 1), (1, 2, 2, 1), "VALID")
    x = lax.conv_general_dilated(
        x, weights["b"], (2, 2), "SAME", dimension_numbers=("NHWC", "HWIO", "NHWC")
    )
    return jax.nn.log_softmax(x.mean((1, 2)) @ weights["c"])


def transformer(weights, tokens):
    x = weights["embed"][tokens]
    with jax.named_scope("first"):
        q, k, v = jnp.einsum("bte,nehd->nbthd", jax.nn.standardize(x), weights["qkv"])
    x += jax.nn.dot_product_attention(q, k, v, is_causal=True).reshape(x.shape)
    return x + jax.nn.gelu(jax.nn.standardize(x) @ weights["up"]) @ weights["down"]


CASES = {
    "convolutional": (
        convolutional,
        {"a": normal(3, 3, 2, 4), "b": normal(3, 3, 4, 6), "c": normal(6, 3)},
        normal(4, 8, 8, 2),
    ),
    "transformer": (
        transformer,
        {
            "embed": normal(11, 8),
            "qkv": normal(3, 8, 2, 4),
            "up": normal(8, 16),
            "down": normal(16, 8),
        },
        RANDOM.integers(11, size=(2, 6), dtype=np.int32),
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_inference_and_five_training_steps_match(name):
    model, weights, x = CASES[name]
    function = on_tiles(model, trace=True)
    assert_close(function(weights, x), model(weights, x))
    assert function.last_run.cycles > 0 and '"first/' in function.last_run.trace.path.read_text()

    def step(weights):
        gradients = jax.grad(lambda weights: (model(weights, x) ** 2).mean())(weights)
        return jax.tree.map(lambda weight, gradient: weight - 0.02 * gradient, weights, gradients)

    ours, theirs, our_step, their_step = weights, weights, on_tiles(step), jax.jit(step)
    for _ in range(5):
        ours, theirs = our_step(ours), their_step(theirs)
    assert_close(ours, theirs)


def test_grad_and_vmap_work_through_the_decorator():
    def plain(w, x, count):
        return jnp.tanh(w @ x).sum() * count

    function, w, xs = on_tiles(plain), normal(3, 4), normal(5, 4)
    for transform in (
        lambda f: jax.grad(f)(w, xs[0], 2),
        lambda f: jax.vmap(f, (None, 0, None))(w, xs, 2),
        lambda f: jax.vmap(jax.grad(f), (None, 0, None))(w, xs, 2),
        lambda f: jax.jit(f)(w, xs[0], 2),
    ):
        before = function.cycles
        assert_close(transform(function), transform(plain))
        assert function.cycles > before


@pytest.mark.parametrize(
    "function",
    [
        lambda x, i: lax.scan(lambda c, row: (c * 0.5 + row, c.sum()), x[0], x, reverse=True),
        lambda x, i: lax.while_loop(
            lambda s: s[0] < i[0], lambda s: (s[0] + 1, s[2], s[1]), (0, x, -x)
        ),
        lambda x, i: lax.cond(i[0] > 2, jnp.sin, jnp.cos, x),
        lambda x, i: (x[i, i[::-1]], jnp.take(x, i + 2, axis=1), x[:, i[1]]),
        lambda x, i: (
            x.at[i].add(1.0),
            x.at[i + 3, 1].set(2.0),
            jnp.take_along_axis(x, i[None], 1),
        ),
        lambda x, i: jax.vmap(lambda row, at: lax.dynamic_slice(row, (at,), (2,)))(x[:3], i),
        lambda x, i: (
            jnp.sort(x),
            jnp.argsort(x, 0),
            lax.top_k(x, 2),
            jnp.cumsum(x, 1),
            jnp.pad(x, 1),
        ),
    ],
    ids="scan while cond gather scatter windows order".split(),
)
def test_control_flow_and_indices_match(function):
    x, i = normal(5, 4), np.array([3, 0, 1], np.int32)
    assert_close(on_tiles(function)(x, i), function(jnp.asarray(x), jnp.asarray(i)))


def test_an_unsupported_primitive_is_named():
    with pytest.raises(ipusim.Unimplemented, match="cholesky"):
        on_tiles(jnp.linalg.cholesky)(np.eye(2, dtype=np.float32))


@needs_compiler
def test_a_kernel_in_c_accumulates_over_a_grid():
    block = ipusim.jax.BlockSpec
    product = ipusim.jax.tile_call(
        """void product(const float *a, const float *b, float *c, int row, int k) {
               for (int i = 0; i < 2; i++)
                   for (int j = 0; j < 3; j++)
                       c[3 * i + j] += a[2 * i] * b[j] + a[2 * i + 1] * b[3 + j] + row;
           }""",
        "product",
        jax.ShapeDtypeStruct((4, 3), np.float32),
        grid=(2, 3),
        in_specs=[block((2, 2), lambda row, k: (row, k)), block((2, 3), lambda row, k: (k, 0))],
        out_specs=block((2, 3), lambda row, k: (row, 0)),
    )
    a, b = normal(2, 4, 6), normal(6, 3)
    found = on_tiles(jax.vmap(lambda a: product(a + 1, b)))(a)
    assert_close(found, (a + 1) @ b + np.array([[0], [0], [3], [3]]))
