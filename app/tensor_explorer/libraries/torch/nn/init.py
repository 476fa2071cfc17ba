"""`torch.nn.init`: a parameter's first values. Each call is one write, outside the history."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

import numpy as np

from ....core import Layout
from ....traces.model import Kind
from ..machinery import dtypes, modes
from ..machinery.dtypes import DType, Number
from ..machinery.operations import entry_point
from ..machinery.packages import offered
from ..machinery.tensors import Tensor
from ..making import distributions, sampling
from ..making.distributions import Draw, Stream, Values
from ..making.generators import Generator, chosen, depart, drawing_from
from ..making.rejection import TruncatedNormal
from ..memory import writing
from . import INIT

_Function = TypeVar("_Function", bound=Callable[..., Tensor])

_GAINS = {"linear": 1, "sigmoid": 1, "tanh": 5 / 3, "relu": math.sqrt(2), "selu": 3 / 4}
_GAINS |= {f"conv{kind}{order}d": 1 for kind in ("", "_transpose") for order in (1, 2, 3)}


def _initializer(fill: _Function) -> _Function:
    @wraps(fill)
    def write(tensor: Tensor, *args: Any, **kwargs: Any) -> Tensor:
        with modes.no_grad():
            fill(tensor, *args, **kwargs)
        return tensor._from(Kind.WRITE, [tensor])

    step = entry_point(fill.__name__, write)

    @wraps(fill)
    def initializer(tensor: Tensor, *args: Any, **kwargs: Any) -> Any:
        with drawing_from(kwargs.pop("generator", None)):
            return step(tensor, *args, **kwargs)

    return cast(_Function, offered(INIT)(initializer))


@offered(INIT)
def calculate_gain(nonlinearity: str, param: float | None = None) -> float:
    if nonlinearity == "leaky_relu":
        if isinstance(param, bool) or not isinstance(param, int | float | None):
            raise ValueError(f"The slope of leaky_relu must be a number, not {param!r}.")
        return math.sqrt(2 / (1 + (0.01 if param is None else param) ** 2))
    if nonlinearity not in _GAINS:
        raise ValueError(
            f"No gain is known for {nonlinearity!r}. Use linear, sigmoid, tanh, relu, leaky_relu "
            "or selu."
        )
    return _GAINS[nonlinearity]


@offered(INIT)
def _calculate_fan_in_and_fan_out(tensor: Tensor) -> tuple[int, int]:
    """How many inputs each output reads, and how many outputs each input reaches."""
    if tensor.ndim < 2:
        raise ValueError(
            "This initializer scales by a weight's numbers of inputs and outputs, so it needs at "
            f"least 2 axes, and shape {tensor._shape} has {tensor.ndim}. Leave the biases out."
        )
    outputs, inputs, *window = tensor._shape
    return inputs * math.prod(window), outputs * math.prod(window)


@_initializer
def uniform_(
    tensor: Tensor, a: float = 0, b: float = 1, generator: Generator | None = None
) -> Tensor:
    return tensor.uniform_(a, b, generator=generator)


@_initializer
def normal_(
    tensor: Tensor, mean: float = 0, std: float = 1, generator: Generator | None = None
) -> Tensor:
    return tensor.normal_(mean, std, generator=generator)


@_initializer
def constant_(tensor: Tensor, val: Number) -> Tensor:
    return tensor.fill_(val)


@_initializer
def zeros_(tensor: Tensor) -> Tensor:
    return tensor.zero_()


@_initializer
def ones_(tensor: Tensor) -> Tensor:
    return tensor.fill_(1)


@_initializer
def eye_(tensor: Tensor) -> Tensor:
    if tensor.ndim != 2:
        raise ValueError(f"eye_ fills a matrix, and this has shape {tensor._shape}.")
    rows, columns = tensor._shape
    writing.store_lazily(tensor, lambda: np.eye(rows, columns))
    return tensor


def _uniform(tensor: Tensor, std: float, generator: Generator | None) -> Tensor:
    bound = math.sqrt(3) * std
    return tensor.uniform_(-bound, bound, generator=generator)


def _xavier_std(tensor: Tensor, gain: float) -> float:
    return gain * math.sqrt(2 / sum(_calculate_fan_in_and_fan_out(tensor)))


@_initializer
def xavier_uniform_(tensor: Tensor, gain: float = 1, generator: Generator | None = None) -> Tensor:
    return _uniform(tensor, _xavier_std(tensor, gain), generator)


@_initializer
def xavier_normal_(tensor: Tensor, gain: float = 1, generator: Generator | None = None) -> Tensor:
    return tensor.normal_(0, _xavier_std(tensor, gain), generator=generator)


def _kaiming_std(tensor: Tensor, slope: float, mode: str, nonlinearity: str) -> float:
    if not tensor.numel():
        return 0
    if mode.lower() not in ("fan_in", "fan_out"):
        raise ValueError(f'mode is "fan_in" or "fan_out", not {mode!r}.')
    fan = _calculate_fan_in_and_fan_out(tensor)[mode.lower() == "fan_out"]
    return calculate_gain(nonlinearity, slope) / math.sqrt(fan)


@_initializer
def kaiming_uniform_(
    tensor: Tensor,
    a: float = 0,
    mode: str = "fan_in",
    nonlinearity: str = "leaky_relu",
    generator: Generator | None = None,
) -> Tensor:
    return _uniform(tensor, _kaiming_std(tensor, a, mode, nonlinearity), generator)


@_initializer
def kaiming_normal_(
    tensor: Tensor,
    a: float = 0,
    mode: str = "fan_in",
    nonlinearity: str = "leaky_relu",
    generator: Generator | None = None,
) -> Tensor:
    return tensor.normal_(0, _kaiming_std(tensor, a, mode, nonlinearity), generator=generator)


def _drawn(tensor: Tensor, name: str, draw: Draw, generator: Generator | None) -> Tensor:
    if not tensor.is_floating_point():
        raise dtypes.no_kernel(name, tensor.dtype)
    return sampling.redrawn(tensor, name, draw, generator)


@_initializer
def trunc_normal_(
    tensor: Tensor,
    mean: float = 0,
    std: float = 1,
    a: float = -2,
    b: float = 2,
    generator: Generator | None = None,
) -> Tensor:
    if a > b:
        raise RuntimeError(f"No number is at least {a} and at most {b}.")
    truncated = TruncatedNormal(mean, std, a, b)
    if truncated.is_plain:
        return _drawn(tensor, "trunc_normal_", distributions.normal(mean, std), generator)

    def draw(stream: Stream, layout: Layout, dtype: DType) -> Values:
        if chosen(generator)._is_seeded and (values := truncated.exactly(stream, layout, dtype)):
            return values
        depart(generator, "trunc_normal_")
        return truncated.quickly(stream, layout, dtype)

    return _drawn(tensor, "trunc_normal_", draw, generator)


@_initializer
def orthogonal_(tensor: Tensor, gain: float = 1, generator: Generator | None = None) -> Tensor:
    if tensor.ndim < 2:
        raise ValueError(f"orthogonal_ needs at least 2 axes, and this has shape {tensor._shape}.")
    rows, columns = tensor._shape[0], math.prod(tensor._shape[1:])

    def draw(stream: Stream, layout: Layout, dtype: DType) -> Values:
        noise = distributions.normal()(stream, Layout.contiguous((rows, columns)), dtype)

        def values() -> Any:
            matrix = dtypes.widened(noise(), dtype)
            q, r = np.linalg.qr(matrix if rows >= columns else matrix.T)
            q *= np.sign(np.diag(r))  # Without this, some directions would be likelier than others.
            return gain * (q if rows >= columns else q.T).reshape(layout.shape)

        return values

    return _drawn(tensor, "orthogonal_", draw, generator) if tensor.numel() else tensor
