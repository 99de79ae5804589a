"""Tensors of a graph, with NumPy's indexing and operators. Indexing and reshaping give views."""

import ctypes
import math
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike

from . import _library as c
from .errors import ArgumentError

if TYPE_CHECKING:
    from .graph import Graph

Axes = int | Sequence[int] | None

_TYPES = {
    np.dtype(name): c.constant({"float32": "float", "float16": "half"}.get(name, name))
    for name in "float32 float16 bool int8 int16 int32 int64 uint8 uint16 uint32 uint64".split()
}
_DTYPES = {number: dtype for dtype, number in _TYPES.items()}


def type_number(dtype: DTypeLike) -> int:
    if np.dtype(dtype) not in _TYPES:
        raise ArgumentError(
            f"a graph cannot hold {np.dtype(dtype)}; it takes {', '.join(map(str, _TYPES))}"
        )
    return _TYPES[np.dtype(dtype)]


def sizes(shape: Sequence[int]) -> tuple[Any, int]:
    return c.array("uint64_t", map(operator.index, shape)), len(shape)


def handles(tensors: Sequence["Tensor"]) -> Any:
    return c.array("pointer", [each._handle.address for each in tensors])


def _unpacked(arguments: tuple[Any, ...]) -> list[int]:
    return list(arguments[0] if len(arguments) == 1 and np.ndim(arguments[0]) else arguments)


def _binary(expression: str, is_real: bool = False) -> Callable[["Tensor", Any], "Tensor"]:
    return lambda self, other: self.graph.elementwise(expression, self, other, is_real=is_real)


def _in_place(expression: str) -> Callable[["Tensor", Any], "Tensor"]:
    return lambda self, other: self.graph.elementwise(expression, self, other, into=self)


def _reduction(kind: str) -> Callable[..., "Tensor"]:
    def reduce(self: "Tensor", axis: Axes = None, keepdims: bool = False) -> "Tensor":
        return self.reduce(kind, axis, keepdims)

    return reduce


class Tensor:
    """An operator appends its steps to the graph's current program, and gives a new tensor."""

    __array_ufunc__ = None  # so that NumPy's operators give way to these

    def __init__(self, graph: "Graph", handle: c.Handle) -> None:
        self.graph, self._handle = graph, handle
        kind, rank = ctypes.c_int32(), ctypes.c_uint32()
        shape = (ctypes.c_uint64 * c.constant("max_rank"))()
        c.invoke("tensor_describe", handle, ctypes.byref(kind), ctypes.byref(rank), shape, None)
        self.dtype: np.dtype[Any] = _DTYPES[kind.value]
        self.shape: tuple[int, ...] = tuple(shape[: rank.value])

    @property
    def _as_parameter_(self) -> c.Handle:
        return self._handle

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def __repr__(self) -> str:
        return f"<ipusim.Tensor {self.dtype}{list(self.shape)}>"

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("a scalar has no length")
        return self.shape[0]

    def __iter__(self) -> Iterator["Tensor"]:
        return (self[index] for index in range(len(self)))

    def __bool__(self) -> bool:
        raise TypeError("a tensor has no value until the graph runs: branch with Graph.when")

    def __array__(self, *_: Any, **__: Any) -> Any:
        raise TypeError("a tensor has no value until the graph runs: name it with Graph.output")

    def axis(self, axis: int) -> int:
        if not -self.ndim <= axis < self.ndim:
            raise ArgumentError(f"{self} has no axis {axis}")
        return axis % self.ndim

    # Views

    def _view(self, function: str, *arguments: Any) -> "Tensor":
        return Tensor(self.graph, c.create("tensor_" + function, self, *arguments))

    def reshape(self, *shape: Any) -> "Tensor":
        wanted = _unpacked(shape)
        if wanted.count(-1) == 1:
            wanted[wanted.index(-1)] = self.size // max(-math.prod(wanted), 1)
        return self._view("reshape", *sizes(wanted))

    def transpose(self, *axes: Any) -> "Tensor":
        order = [self.axis(axis) for axis in _unpacked(axes)] if axes else range(self.ndim)[::-1]
        return self._view("transpose", c.array("uint32_t", order), len(order))

    @property
    def T(self) -> "Tensor":
        return self.transpose()

    def swapaxes(self, first: int, second: int) -> "Tensor":
        order = list(range(self.ndim))
        order[self.axis(first)], order[self.axis(second)] = self.axis(second), self.axis(first)
        return self.transpose(order)

    def broadcast_to(self, shape: Sequence[int]) -> "Tensor":
        return self if tuple(shape) == self.shape else self._view("broadcast", *sizes(shape))

    def view(self, dtype: DTypeLike) -> "Tensor":
        """The same bits as another type of the same size."""
        return self._view("reinterpret", type_number(dtype))

    def along(self, axis: int, index: Any) -> "Tensor":
        """Indexes one axis."""
        return self[(slice(None),) * self.axis(axis) + (index,)]

    def _slice(self, axis: int, wanted: slice) -> "Tensor":
        entries = range(self.shape[axis])[wanted]
        if entries == range(self.shape[axis]):
            return self
        rising = entries if entries.step > 0 else entries[::-1]
        view = self._view(
            "slice", axis, *((rising[0], rising[-1] + 1, rising.step) if rising else (0, 0, 1))
        )
        return view if entries.step > 0 else view._view("reverse", axis)

    def _select(self, key: Any) -> tuple["Tensor", int, "Tensor | None"]:
        """Applies all of the key but an array of indices, and gives that with its axis."""
        parts = list(key) if isinstance(key, tuple) else [key]
        left = self.ndim - sum(part is not None and part is not ... for part in parts)
        if left < 0 or sum(part is ... for part in parts) > 1:
            raise IndexError(f"too many indices for {self}")
        view, axis, array_axis, indices = self, 0, 0, None
        picks = [
            at
            for at, part in enumerate(parts)
            if part is not None and part is not ... and not isinstance(part, slice)
        ]
        for part in parts:
            if part is ...:
                axis += left
            elif part is None:
                view, axis = view.reshape(view.shape[:axis] + (1,) + view.shape[axis:]), axis + 1
            elif isinstance(part, slice):
                view, axis = view._slice(axis, part), axis + 1
            elif isinstance(part, (int, np.integer)) and not isinstance(part, bool):
                view = view._view("index", axis, range(view.shape[axis])[part])
            elif indices is None and picks[-1] - picks[0] < len(picks):
                indices, array_axis, axis = self._indices(part, view.shape[axis]), axis, axis + 1
            else:
                raise IndexError(
                    "only one axis can take an array of indices, with any integers beside it"
                )
        return view, array_axis, indices

    def _indices(self, part: Any, length: int) -> "Tensor":
        if not isinstance(part, Tensor):
            return self.graph.constant(np.arange(length, dtype=np.int32)[np.asarray(part)])
        if part.dtype.kind not in "iu":
            raise IndexError(
                "a graph's shapes are fixed, so a tensor of indices must hold integers"
            )
        return part

    def __getitem__(self, key: Any) -> "Tensor":
        view, axis, indices = self._select(key)
        return view if indices is None else self.graph.operation("gather", view, indices, axis)

    def __setitem__(self, key: Any, value: Any) -> None:
        view, axis, indices = self._select(key)
        values = self.graph.as_tensor(value, self.dtype).astype(self.dtype)
        if indices is None:
            self.graph.copy(values.broadcast_to(view.shape), view)
        else:
            self.graph.append(
                "op_scatter",
                c.constant("combine_replace"),
                view,
                indices,
                values,
                axis,
                self.graph.label,
                None,
            )

    # Tiles

    def map_to(self, tiles: Any) -> "Tensor":
        """Puts all elements on one tile, or each entry of the leading axes on the tile that an
        array of that shape names."""
        places = np.asarray(tiles)
        if places.dtype.kind not in "iu" or places.shape != self.shape[: places.ndim]:
            raise ArgumentError(f"{self} cannot be mapped by {places.dtype}{list(places.shape)}")
        flat, rows = places.ravel(), self.reshape(places.size, math.prod(self.shape[places.ndim:]))
        ends = [*(np.flatnonzero(np.diff(flat)) + 1), flat.size]
        for first, end in zip([0, *ends], ends):
            c.invoke("tensor_set_tile", rows[first:end], int(flat[first]))
        return self

    def map_linearly(self, least_per_tile: int = 0, grain: int = 0) -> "Tensor":
        c.invoke("tensor_map_linearly", self, least_per_tile, grain)
        return self

    def stretches(self) -> list[tuple[int, int, int | None]]:
        """The begin, end and tile of each run of elements that share a tile, in C order."""
        triples = np.empty((c.get_number("tensor_get_mapping", self, None, 0), 3), np.uint64)
        c.get_number("tensor_get_mapping", self, triples.ctypes.data, len(triples))
        return [
            (begin, end, None if tile == c.constant("unmapped") else tile)
            for begin, end, tile in triples.tolist()
        ]

    @property
    def tiles(self) -> Any:
        """Each element's tile, or -1."""
        places = np.empty(self.size, np.int32)
        for begin, end, tile in self.stretches():
            places[begin:end] = -1 if tile is None else tile
        return places.reshape(self.shape)

    # Operations

    def astype(self, dtype: DTypeLike) -> "Tensor":
        return (
            self
            if np.dtype(dtype) == self.dtype
            else self.graph.operation("cast", self, type_number(dtype))
        )

    def copy(self) -> "Tensor":
        twin = self.graph.variable(self.shape, self.dtype)
        if all(tile is not None for _, _, tile in self.stretches()):
            twin = self._view("clone", type_number(self.dtype), self.graph.label)
        self.graph.copy(self, twin)
        return twin

    def reduce(self, kind: str, axis: Axes = None, keepdims: bool = False) -> "Tensor":
        chosen = range(self.ndim) if axis is None else np.atleast_1d(axis).tolist()
        axes = [self.axis(each) for each in chosen]
        result = self.graph.operation(
            "reduce",
            c.choice("REDUCE", kind, "reduction"),
            self,
            c.array("int32_t", axes),
            len(axes),
        )
        kept = [1 if at in axes else size for at, size in enumerate(self.shape)]
        return result.reshape(kept) if keepdims else result

    sum, mean, prod = _reduction("sum"), _reduction("mean"), _reduction("product")
    min, max, all, any = _reduction("min"), _reduction("max"), _reduction("all"), _reduction("any")

    def argmax(self, axis: int | None = None) -> "Tensor":
        return self.graph.operation(
            "argmax", *((self.reshape(-1), 0) if axis is None else (self, axis))
        )

    def argmin(self, axis: int | None = None) -> "Tensor":
        return self.graph.operation(
            "argmin", *((self.reshape(-1), 0) if axis is None else (self, axis))
        )

    def __matmul__(self, other: Any) -> "Tensor":
        return self.graph.operation("matmul", *self.graph.promote(self, other), None)

    def __rmatmul__(self, other: Any) -> "Tensor":
        return self.graph.operation("matmul", *self.graph.promote(other, self), None)

    def __neg__(self) -> "Tensor":
        return self.graph.elementwise("-{0}", self)

    def __abs__(self) -> "Tensor":
        return self.graph.elementwise("abs({0})", self)

    def __invert__(self) -> "Tensor":
        return self.graph.elementwise("not({0})", self)

    __add__, __radd__, __iadd__ = _binary("{0} + {1}"), _binary("{1} + {0}"), _in_place("{0} + {1}")
    __sub__, __rsub__, __isub__ = _binary("{0} - {1}"), _binary("{1} - {0}"), _in_place("{0} - {1}")
    __mul__, __rmul__, __imul__ = _binary("{0} * {1}"), _binary("{1} * {0}"), _in_place("{0} * {1}")
    __truediv__, __rtruediv__ = (
        _binary("{0} / {1}", is_real=True),
        _binary("{1} / {0}", is_real=True),
    )
    __floordiv__, __rfloordiv__ = _binary("floor_div({0}, {1})"), _binary("floor_div({1}, {0})")
    __mod__, __rmod__ = _binary("mod({0}, {1})"), _binary("mod({1}, {0})")
    __pow__, __rpow__ = _binary("pow({0}, {1})"), _binary("pow({1}, {0})")
    __and__ = __rand__ = _binary("{0} & {1}")
    __or__ = __ror__ = _binary("{0} | {1}")
    __xor__ = __rxor__ = _binary("{0} ^ {1}")
    __lshift__, __rlshift__ = _binary("{0} << {1}"), _binary("{1} << {0}")
    __rshift__, __rrshift__ = _binary("{0} >> {1}"), _binary("{1} >> {0}")
    __lt__, __le__ = _binary("{0} < {1}"), _binary("{0} <= {1}")
    __gt__, __ge__ = _binary("{0} > {1}"), _binary("{0} >= {1}")
    __eq__: Any = _binary("{0} == {1}")
    __ne__: Any = _binary("{0} != {1}")
    __hash__ = object.__hash__

    # Python would otherwise bind the name to a new tensor, which a loop's next pass never sees.
    __ifloordiv__, __imod__ = _in_place("floor_div({0}, {1})"), _in_place("mod({0}, {1})")
    __ipow__, __ilshift__, __irshift__ = (
        _in_place("pow({0}, {1})"),
        _in_place("{0} << {1}"),
        _in_place("{0} >> {1}"),
    )
    __iand__, __ior__, __ixor__ = (
        _in_place("{0} & {1}"),
        _in_place("{0} | {1}"),
        _in_place("{0} ^ {1}"),
    )

    def __itruediv__(self, other: Any) -> "Tensor":
        return self.graph.elementwise("{0} / {1}", self, other, is_real=True, into=self)

    def __imatmul__(self, other: Any) -> "Tensor":
        self[...] = self @ other
        return self
