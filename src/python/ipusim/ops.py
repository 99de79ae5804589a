"""NumPy's functions on tensors. Each appends tile code to the graph's current program."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from . import _library as c
from .errors import ArgumentError
from .tensor import Tensor, handles, sizes

if TYPE_CHECKING:
    from .graph import Graph


def _graph(operands: Sequence[Any]) -> "Graph":
    for each in operands:
        if isinstance(each, Tensor):
            return each.graph
    raise ArgumentError("at least one operand must be a tensor of a graph")


def _function(name: str, is_real: bool = True) -> Callable[..., Tensor]:
    def apply(*operands: Any) -> Tensor:
        places = ", ".join(f"{{{index}}}" for index in range(len(operands)))
        return _graph(operands).elementwise(f"{name}({places})", *operands, is_real=is_real)

    return apply


sqrt, rsqrt, cbrt, reciprocal = map(_function, ["sqrt", "rsqrt", "cbrt", "reciprocal"])
exp, exp2, expm1, log, log2, log1p = map(
    _function, ["exp", "exp2", "expm1", "log", "log2", "log1p"]
)
sin, cos, tan, sinh, cosh, tanh = map(_function, ["sin", "cos", "tan", "sinh", "cosh", "tanh"])
arcsin, arccos, arctan, arctan2 = map(_function, ["asin", "acos", "atan", "atan2"])
floor, ceil, trunc, rint, copysign = map(_function, ["floor", "ceil", "trunc", "round", "copysign"])
isnan, isinf, isfinite = map(_function, ["is_nan", "is_inf", "is_finite"])
erf, sigmoid, softplus, gelu = map(_function, ["erf", "sigmoid", "softplus", "gelu"])
sign, square, relu, minimum, maximum, clip = (
    _function(name, is_real=False) for name in ["sign", "square", "relu", "min", "max", "clip"]
)


def where(condition: Any, chosen: Any, otherwise: Any) -> Tensor:
    operands = (condition, chosen, otherwise)
    return _graph(operands).elementwise("select({0}, {1}, {2})", *operands, conditions=1)


def concatenate(parts: Sequence[Any], axis: int = 0) -> Tensor:
    """A view, where the parts have one type."""
    graph = _graph(parts)
    tensors = graph.promote(*parts)
    listed = handles(tensors)
    return Tensor(graph, c.create("tensor_concat", listed, len(listed), tensors[0].axis(axis)))


def stack(parts: Sequence[Tensor], axis: int = 0) -> Tensor:
    at = axis + parts[0].ndim + 1 if axis < 0 else axis
    return concatenate([each.reshape(*each.shape[:at], 1, *each.shape[at:]) for each in parts], at)


def pad(x: Tensor, widths: Sequence[Sequence[int]], value: Any = 0) -> Tensor:
    """A view with (before, after) or (before, after, between) elements added on each axis. A
    negative width crops."""
    filler = x.graph.as_tensor(value, x.dtype)
    for axis, (before, after, *between) in enumerate(widths):
        lead, length, trail = x.shape[:axis], x.shape[axis], x.shape[axis + 1:]
        if between and between[0] and length > 1:
            gaps = filler.broadcast_to((*lead, length, between[0], *trail))
            spread = concatenate([x.reshape(*lead, length, 1, *trail), gaps], axis + 1)
            x = spread.reshape(*lead, length * (between[0] + 1), *trail).along(
                axis, slice(-between[0])
            )
        if before > 0 or after > 0:
            edges = [
                filler.broadcast_to((*lead, max(width, 0), *trail)) for width in (before, after)
            ]
            x = concatenate([each for each in (edges[0], x, edges[1]) if each.shape[axis]], axis)
        x = x.along(axis, slice(max(-before, 0), x.shape[axis] - max(-after, 0)))
    return x


def matmul(
    a: Tensor, b: Tensor, float_partials: bool = False, float_result: bool = False
) -> Tensor:
    chosen = c.options("matmul_options", float_partials=float_partials, float_result=float_result)
    return a.graph.operation("matmul", *a.graph.promote(a, b), chosen)


def cumsum(x: Tensor, axis: int = -1, reverse: bool = False) -> Tensor:
    return x.graph.operation(
        "prefix_sum", x, axis, c.options("prefix_sum_options", reversed=reverse)
    )


def _ordered(x: Tensor, function: str, *arguments: Any) -> tuple[Tensor, Tensor]:
    keys, positions = c.Handle(), c.Handle()
    x.graph.append(function, x, *arguments, x.graph.label, keys.place, positions.place)
    return Tensor(x.graph, keys), Tensor(x.graph, positions)


def sort(x: Tensor, axis: int = -1, descending: bool = False) -> tuple[Tensor, Tensor]:
    """The values in order, and their former positions."""
    return _ordered(x, "op_sort", axis, c.options("sort_options", reversed=descending))


def top_k(x: Tensor, k: int, axis: int = -1, largest: bool = True) -> tuple[Tensor, Tensor]:
    return _ordered(x, "op_top_k", axis, k, c.options("sort_options", reversed=not largest))


def take_along_axis(x: Tensor, indices: Tensor, axis: int) -> Tensor:
    return x.graph.operation("gather_elements", x, indices, axis)


def scatter(
    x: Tensor, indices: Tensor, updates: Tensor, axis: int = 0, combine: str = "replace"
) -> Tensor:
    """A copy of x with the updates combined into the entries of an axis that the indices name."""
    return x.graph.operation(
        "scatter", c.choice("COMBINE", combine, "way to combine"), x, indices, updates, axis
    )


def dynamic_slice(
    x: Tensor, offsets: Tensor, axes: Sequence[int], lengths: Sequence[int]
) -> Tensor:
    return x.graph.operation(
        "dynamic_slice", x, offsets, c.array("int32_t", axes), *sizes(lengths), None
    )


def dynamic_update(
    x: Tensor, update: Tensor, offsets: Tensor, axes: Sequence[int], in_place: bool = False
) -> Tensor:
    arguments = (x, update, offsets, c.array("int32_t", axes), len(axes), None)
    if not in_place:
        return x.graph.operation("dynamic_update", *arguments)
    x.graph.append("op_dynamic_update", *arguments, x.graph.label, None)
    return x
