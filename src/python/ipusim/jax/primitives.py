"""JAX's element-wise primitives, views, reductions and products."""

import math
from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import Any

import numpy as np

from .. import ops
from ..tensor import Tensor
from .lowering import PRIMITIVES, Equation, lowers

_SAME_NAME = (
    "abs neg sign square sqrt rsqrt cbrt exp exp2 expm1 log log1p sin cos tan asin acos atan "
    "sinh cosh tanh asinh acosh atanh erf floor ceil is_finite not clz"
).split()
_FORMULAS = {
    **{name: name + "({0})" for name in _SAME_NAME},
    **{
        name: name + "({0}, {1})"
        for name in "add sub mul div rem pow min max atan2 and or xor shift_left "
        "shift_right_logical".split()
    },
    "add_any": "{0} + {1}",
    "logistic": "sigmoid({0})",
    "erfc": "1 - erf({0})",
    "population_count": "popcount({0})",
    "shift_right_arithmetic": "{0} >> {1}",
    "clamp": "min(max({1}, {0}), {2})",
    "eq": "{0} == {1}",
    "ne": "{0} != {1}",
    "lt": "{0} < {1}",
    "le": "{0} <= {1}",
    "gt": "{0} > {1}",
    "ge": "{0} >= {1}",
}
_REDUCTIONS = {
    "sum": "sum",
    "prod": "product",
    "max": "max",
    "min": "min",
    "and": "all",
    "or": "any",
}


def _formula(template: str) -> Callable[..., Tensor]:
    return lambda equation, *operands, **_: equation.graph.elementwise(template, *operands)


def _reduction(kind: str) -> Callable[..., Tensor]:
    def lower(equation: Equation, x: Tensor, axes: Sequence[int], **_: Any) -> Tensor:
        if kind in ("all", "any") and x.dtype != bool:
            equation.refuse("integers")
        return x.reduce(kind, axes) if axes else x

    return lower


PRIMITIVES.update({name: _formula(template) for name, template in _FORMULAS.items()})
PRIMITIVES.update({"reduce_" + name: _reduction(kind) for name, kind in _REDUCTIONS.items()})
# The caller gives each result its type and shape.
PRIMITIVES.update(
    dict.fromkeys(
        ["convert_element_type", "copy", "copy_p", "stop_gradient", "squeeze", "expand_dims"],
        lambda equation, x, **_: x,
    )
)
PRIMITIVES.update(
    {
        "reshape": lambda equation, x, dimensions=None, **_: (
            x if dimensions is None else x.transpose(dimensions)
        ),
        "transpose": lambda equation, x, permutation: x.transpose(permutation),
        "bitcast_convert_type": lambda equation, x, **_: x.view(equation.dtype),
        "concatenate": lambda equation, *parts, dimension: ops.concatenate(parts, dimension),
        "stack": lambda equation, *parts, axis: ops.stack(parts, axis),
        "unstack": lambda equation, x, axis: [
            x.along(axis, index) for index in range(x.shape[axis])
        ],
        "pad": lambda equation, x, value, padding_config: ops.pad(x, padding_config, value),
        "rev": lambda equation, x, dimensions: x[
            tuple(slice(None, None, -1 if axis in dimensions else 1) for axis in range(x.ndim))
        ],
        "slice": lambda equation, x, start_indices, limit_indices, strides: x[
            tuple(map(slice, start_indices, limit_indices, strides or [1] * x.ndim))
        ],
        "split": lambda equation, x, sizes, axis: [
            x.along(axis, slice(end - size, end)) for size, end in zip(sizes, accumulate(sizes))
        ],
        "tile": lambda equation, x, reps: x.reshape(
            [size for each in x.shape for size in (1, each)]
        ).broadcast_to([size for pair in zip(reps, x.shape) for size in pair]),
        "argmax": lambda equation, x, axes, **_: x.argmax(axes[0]),
        "argmin": lambda equation, x, axes, **_: x.argmin(axes[0]),
        "cumsum": lambda equation, x, axis, reverse: ops.cumsum(x, axis, reverse),
        "top_k": lambda equation, x, k, axis=-1, **_: ops.top_k(x, k, axis),
        "round": lambda equation, x, rounding_method: equation.graph.elementwise(
            "round({0})" if rounding_method else "round_away({0})", x
        ),
    }
)


@lowers("integer_pow")
def _integer_power(equation: Equation, x: Tensor, y: int) -> Tensor:
    product = " * ".join(["{0}"] * abs(y)) if 0 < abs(y) <= 4 else f"pow({{0}}, {abs(y)})"
    return equation.graph.elementwise(product if y >= 0 else f"reciprocal({product})", x)


@lowers("select_n")
def _select(equation: Equation, which: Tensor, *cases: Tensor) -> Tensor:
    result = cases[0]
    for number, case in enumerate(cases[1:], 1):
        result = ops.where(which if which.dtype == bool else which == number, case, result)
    return result


@lowers("broadcast_in_dim")
def _broadcast(
    equation: Equation, x: Tensor, broadcast_dimensions: Sequence[int], **_: Any
) -> Tensor:
    sizes = dict(zip(broadcast_dimensions, x.shape))
    return x.reshape([sizes.get(axis, 1) for axis in range(len(equation.shape))]).broadcast_to(
        equation.shape
    )


@lowers("iota")
def _iota(equation: Equation, dimension: int, **_: Any) -> Tensor:
    counts = equation.graph.constant(np.arange(equation.shape[dimension], dtype=equation.dtype))
    return _broadcast(equation, counts, [dimension])


@lowers("sort")
def _sort(
    equation: Equation, *operands: Tensor, dimension: int, num_keys: int, **_: Any
) -> list[Tensor]:
    if num_keys != 1:
        equation.refuse("several keys")
    keys, positions = ops.sort(operands[0], dimension)
    return [keys, *(ops.take_along_axis(each, positions, dimension) for each in operands[1:])]


@lowers("dot_general")
def _product(equation: Equation, a: Tensor, b: Tensor, dimension_numbers: Any, **_: Any) -> Tensor:
    def arranged(x: Tensor, summed: Sequence[int], batch: Sequence[int]) -> Tensor:
        groups = [batch, [axis for axis in range(x.ndim) if axis not in (*summed, *batch)], summed]
        return x.transpose([axis for group in groups for axis in group]).reshape(
            [math.prod(x.shape[axis] for axis in group) for group in groups]
        )

    left, right = (arranged(x, *axes) for x, axes in zip((a, b), zip(*dimension_numbers)))
    if left.dtype.kind != "f" or left.shape[2] == 1:
        return (left[:, :, None].astype(equation.dtype) * right[:, None]).sum(-1)
    return ops.matmul(
        left, right.swapaxes(1, 2), float_partials=True, float_result=equation.dtype == np.float32
    )
