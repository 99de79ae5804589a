"""Convolution, pooling and their derivatives, as XLA defines them."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import nn, ops
from ..tensor import Tensor
from .lowering import Equation, lowers


@lowers("conv_general_dilated")
def _convolution(
    equation: Equation,
    x: Tensor,
    weights: Tensor,
    window_strides: Sequence[int],
    padding: Any,
    lhs_dilation: Sequence[int],
    rhs_dilation: Sequence[int],
    dimension_numbers: Any,
    feature_group_count: int,
    batch_group_count: int,
    **_: Any,
) -> Tensor:
    x, weights = (
        x.transpose(dimension_numbers.lhs_spec),
        weights.transpose(dimension_numbers.rhs_spec),
    )
    if batch_group_count > 1:  # each share of the batch is a group of channels
        shares = x.reshape(batch_group_count, -1, *x.shape[1:]).swapaxes(0, 1)
        x = shares.reshape(shares.shape[0], -1, *x.shape[2:])
    if max(lhs_dilation) > 1 or min(min(pair) for pair in padding) < 0:
        x = ops.pad(
            x, [(0, 0), (0, 0), *((*pair, gap - 1) for pair, gap in zip(padding, lhs_dilation))]
        )
        padding = 0
    result = nn.convolution(
        x,
        weights,
        None,
        window_strides,
        padding,
        rhs_dilation,
        feature_group_count * batch_group_count,
    )
    return result.transpose(np.argsort(dimension_numbers.out_spec).tolist())


def _taps(
    counts: Sequence[int],
    window: Sequence[int],
    strides: Sequence[int],
    dilation: Sequence[int] | None = None,
) -> list[tuple[slice, ...]]:
    """For each place in the window, the elements that it sees as the window moves."""
    starts = [range(0, size * gap, gap) for size, gap in zip(window, dilation or [1] * len(window))]
    return [
        tuple(
            slice(start, start + (count - 1) * stride + 1, stride)
            for start, count, stride in zip(place, counts, strides)
        )
        for place in itertools.product(*starts)
    ]


def _neutral(kind: str, dtype: np.dtype[Any]) -> Any:
    limits: Any = np.finfo(dtype) if dtype.kind == "f" else np.iinfo(dtype)
    return {"sum": 0, "max": limits.min, "min": limits.max}[kind]


@lowers("reduce_window_sum", "reduce_window_max", "reduce_window_min")
def _pool(
    equation: Equation,
    x: Tensor,
    window_dimensions: Sequence[int],
    window_strides: Sequence[int],
    padding: Any,
    base_dilation: Sequence[int],
    window_dilation: Sequence[int],
) -> Tensor:
    kind = equation.name.rpartition("_")[2]
    padded = ops.pad(
        x, [(*pair, gap - 1) for pair, gap in zip(padding, base_dilation)], _neutral(kind, x.dtype)
    )
    taps = _taps(equation.shape, window_dimensions, window_strides, window_dilation)
    return ops.stack([padded[tap] for tap in taps], -1).reduce(kind, -1)


@lowers("select_and_scatter_add")
def _pool_gradient(
    equation: Equation,
    gradient: Tensor,
    x: Tensor,
    select_prim: Any,
    window_dimensions: Sequence[int],
    window_strides: Sequence[int],
    padding: Any,
) -> Tensor:
    kind = {"ge": "max", "le": "min"}[select_prim.name]
    padded = ops.pad(x, padding, _neutral(kind, x.dtype))
    taps = _taps(gradient.shape, window_dimensions, window_strides)
    seen = ops.stack([padded[tap] for tap in taps], -1)
    winners = seen.argmax(-1) if kind == "max" else seen.argmin(-1)
    shares = [
        ops.pad(
            ops.where(winners == number, gradient, 0),
            [
                (part.start - before, size + before - part.stop, part.step - 1)
                for part, size, (before, _) in zip(tap, x.shape, padding)
            ],
        )
        for number, tap in enumerate(taps)
    ]
    return ops.stack(shares, -1).sum(-1)
