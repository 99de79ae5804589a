"""Gathers, scatters and slices at computed offsets. XLA's general forms become rows of a table."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import ops
from ..tensor import Tensor
from .lowering import Equation, lowers

_COMBINATIONS = {
    "scatter": "replace",
    "scatter-add": "add",
    "scatter-mul": "mul",
    "scatter-min": "min",
    "scatter-max": "max",
}


class Rows:
    """The operand as a table whose rows are what the indices name, and the row of each index. A
    window that is longer than 1 on an indexed axis is a row for each of its elements."""

    def __init__(
        self,
        x: Tensor,
        indices: Tensor,
        indexed: Sequence[int],
        window: Sequence[int],
        batching: Sequence[int],
        index_batching: Sequence[int],
    ) -> None:
        graph = x.graph
        self.picked = [*batching, *indexed]
        self.rest = [axis for axis in range(x.ndim) if axis not in self.picked]
        self.moved = x.transpose(self.picked + self.rest)
        self.table = self.moved.reshape(
            math.prod(x.shape[axis] for axis in self.picked), *(x.shape[axis] for axis in self.rest)
        )
        strides = {
            axis: math.prod(x.shape[later] for later in self.picked[at + 1:])
            for at, axis in enumerate(self.picked)
        }
        lead = indices.shape[:-1]
        grid = np.indices((*lead, *(window[axis] for axis in indexed)), np.int32, sparse=True)
        fixed = sum(
            grid[along] * strides[axis]
            for axis, along in [
                *zip(batching, index_batching),
                *zip(indexed, range(len(lead), len(grid))),
            ]
        )
        first: Any = 0
        self.is_inside: Any = True
        for component, axis in enumerate(indexed):
            index, last = indices[..., component], x.shape[axis] - window[axis]
            first = graph.elementwise(
                f"{{0}} + clip({{1}}, 0, {last}) * {strides[axis]}", first, index, dtype=np.int32
            )
            self.is_inside = graph.elementwise(
                f"{{0}} & ({{1}} >= 0) & ({{1}} <= {last})", self.is_inside, index, conditions=1
            )
        spread = (..., *[None] * len(indexed))
        self.is_inside = self.is_inside[spread]
        self.numbers: Tensor = first[spread] + graph.constant(np.asarray(fixed, np.int32))
        self._window_axes = [*indexed, *self.rest]

    def order(self, dropped: Sequence[int], window_places: Sequence[int]) -> list[int]:
        """For each axis of XLA's result or updates, the axis of the rows that it is. The dropped
        axes, of size 1, come last."""
        lead = self.numbers.ndim + len(self.rest) - len(self._window_axes)
        order = list(range(lead))
        kept = sorted(axis for axis in self._window_axes if axis not in dropped)
        for place, axis in zip(window_places, kept, strict=True):
            order.insert(place, lead + self._window_axes.index(axis))
        return order + [lead + at for at, axis in enumerate(self._window_axes) if axis in dropped]


def _checks_bounds(mode: Any) -> bool:
    return "FILL_OR_DROP" in str(mode)


@lowers("gather")
def _gather(
    equation: Equation,
    x: Tensor,
    indices: Tensor,
    dimension_numbers: Any,
    slice_sizes: Sequence[int],
    mode: Any,
    fill_value: Any,
    **_: Any,
) -> Tensor:
    numbers = dimension_numbers
    picked = (*numbers.start_index_map, *numbers.operand_batching_dims)
    x = x[tuple(slice(None if axis in picked else size) for axis, size in enumerate(slice_sizes))]
    rows = Rows(
        x,
        indices,
        numbers.start_index_map,
        slice_sizes,
        numbers.operand_batching_dims,
        numbers.start_indices_batching_dims,
    )
    values = rows.table[rows.numbers]
    if _checks_bounds(mode):
        values = ops.where(
            rows.is_inside[(..., *[None] * len(rows.rest))],
            values,
            x.graph.constant(fill_value, x.dtype),
        )
    return values.transpose(rows.order(numbers.collapsed_slice_dims, numbers.offset_dims))


@lowers(*_COMBINATIONS)
def _scatter(
    equation: Equation,
    x: Tensor,
    indices: Tensor,
    updates: Tensor,
    dimension_numbers: Any,
    mode: Any,
    **_: Any,
) -> Tensor:
    numbers = dimension_numbers
    lengths = (updates.shape[axis] for axis in numbers.update_window_dims)
    window = [
        1
        if axis in (*numbers.inserted_window_dims, *numbers.operand_batching_dims)
        else next(lengths)
        for axis in range(x.ndim)
    ]
    rows = Rows(
        x,
        indices,
        numbers.scatter_dims_to_operand_dims,
        window,
        numbers.operand_batching_dims,
        numbers.scatter_indices_batching_dims,
    )
    if any(window[axis] != x.shape[axis] for axis in rows.rest):
        equation.refuse("a window that covers part of an axis with no index")
    order = rows.order(numbers.inserted_window_dims, numbers.update_window_dims)
    values = updates.reshape(updates.shape + (1,) * (len(order) - updates.ndim)).transpose(
        np.argsort(order).tolist()
    )
    places = (
        rows.numbers
        if "CLIP" in str(mode)
        else ops.where(rows.is_inside, rows.numbers, len(rows.table))
    )
    table = ops.scatter(rows.table, places, values, 0, _COMBINATIONS[equation.name])
    return table.reshape(rows.moved.shape).transpose(np.argsort(rows.picked + rows.rest).tolist())


def _moving(x: Tensor, lengths: Sequence[int]) -> list[int]:
    return [axis for axis in range(x.ndim) if lengths[axis] != x.shape[axis]]


@lowers("dynamic_slice")
def _slice(equation: Equation, x: Tensor, *offsets: Tensor, slice_sizes: Sequence[int]) -> Tensor:
    axes = _moving(x, slice_sizes)
    if not axes:
        return x
    return ops.dynamic_slice(
        x, ops.stack([offsets[axis] for axis in axes]), axes, [slice_sizes[axis] for axis in axes]
    )


@lowers("dynamic_update_slice")
def _update(equation: Equation, x: Tensor, update: Tensor, *offsets: Tensor) -> Tensor:
    axes = _moving(x, update.shape)
    return (
        ops.dynamic_update(x, update, ops.stack([offsets[axis] for axis in axes]), axes)
        if axes
        else update
    )
