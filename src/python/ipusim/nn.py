"""The layers of neural networks, as PyTorch defines them. An image is [N][C] and 1 to 3 axes."""

from collections.abc import Sequence
from typing import Any

from . import _library as c
from .errors import ArgumentError
from .tensor import Tensor

PerAxis = int | Sequence[int]


def _each(value: Any, x: Tensor) -> list[Any]:
    count = x.ndim - 2
    values = [value] if isinstance(value, int) else list(value)
    if len(values) not in (1, count) or not 1 <= count <= c.constant("max_spatial_axes"):
        raise ArgumentError(f"{value} does not fit the spatial axes of {x}")
    return values * (count // len(values))


def _window(struct: Any, x: Tensor, stride: PerAxis, padding: Any, dilation: PerAxis) -> Any:
    for axis, step, edge, gap in zip(
        struct.axes, _each(stride, x), _each(padding, x), _each(dilation, x)
    ):
        edges = (edge, edge) if isinstance(edge, int) else edge
        if min(step, gap) < 1 or min(edges) < 0:
            raise ArgumentError("a stride or dilation is at least 1, and padding at least 0")
        axis.stride, axis.dilation, (axis.before, axis.after) = step, gap, edges
    return struct


def convolution(
    x: Tensor,
    weights: Tensor,
    bias: Tensor | None = None,
    stride: PerAxis = 1,
    padding: Any = 0,
    dilation: PerAxis = 1,
    groups: int = 1,
    transposed: bool = False,
    output_padding: PerAxis = 0,
) -> Tensor:
    """An axis's padding is a number, or a pair for its two ends."""
    chosen = _window(
        c.options("convolution_options", groups=groups, transposed=transposed),
        x,
        stride,
        padding,
        dilation,
    )
    chosen.output_padding[: x.ndim - 2] = _each(output_padding, x)
    return x.graph.operation("convolution", x, weights, bias, chosen)


def pool(
    x: Tensor,
    kind: str,
    kernel: PerAxis,
    stride: PerAxis | None = None,
    padding: Any = 0,
    dilation: PerAxis = 1,
    rounds_up: bool = False,
    counts_padding: bool = False,
) -> Tensor:
    """`kind` is "max", "mean" or "sum"."""
    chosen = _window(
        c.options("pool_options", rounds_up=rounds_up, counts_padding=counts_padding),
        x,
        stride or kernel,
        padding,
        dilation,
    )
    chosen.kernel[: x.ndim - 2] = _each(kernel, x)
    return x.graph.operation("pool", c.choice("REDUCE", kind, "kind of pooling"), x, chosen)


def normalise(
    x: Tensor,
    kind: str,
    scale: Tensor | None = None,
    bias: Tensor | None = None,
    *,
    axis: int = -1,
    groups: int = 1,
    epsilon: float = 1e-5,
    mean: Tensor | None = None,
    variance: Tensor | None = None,
) -> tuple[Tensor, Tensor, Tensor]:
    """`kind` is "layer", "rms", "batch", "instance" or "group". Gives the mean and variance too."""
    tensors = {"scale": scale, "bias": bias, "mean": mean, "variance": variance}
    chosen = c.options(
        "normalisation_options",
        kind=c.choice("NORM", kind, "normalisation"),
        axis=axis,
        groups=groups,
        epsilon=epsilon,
        **{name: each._handle for name, each in tensors.items() if each is not None},
    )
    results = [c.Handle() for _ in range(3)]
    x.graph.append("op_normalise", x, chosen, x.graph.label, *(each.place for each in results))
    return Tensor(x.graph, results[0]), Tensor(x.graph, results[1]), Tensor(x.graph, results[2])


def softmax(x: Tensor, axis: int = -1) -> Tensor:
    return x.graph.operation("softmax", x, axis)


def log_softmax(x: Tensor, axis: int = -1) -> Tensor:
    return x.graph.operation("log_softmax", x, axis)


def dropout(x: Tensor, rate: float) -> tuple[Tensor, Tensor]:
    """With the tiles' own random numbers. Gives what was kept too, as bool."""
    chosen = c.options(
        "random_options", distribution=c.constant("bernoulli"), probability=1.0 - rate
    )
    result, mask = c.Handle(), c.Handle()
    x.graph.append("op_dropout", x, 0.0, chosen, x.graph.label, result.place, mask.place)
    return Tensor(x.graph, result), Tensor(x.graph, mask)
