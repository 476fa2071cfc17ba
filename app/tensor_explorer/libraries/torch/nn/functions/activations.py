"""The activation functions. Most are a formula for the value and one for the slope."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import wraps
from typing import Any

import numpy as np

from ...families import Kernel, overwrite_pointwise
from ...machinery import doubts, dtypes, strides
from ...machinery.composing import composite
from ...machinery.dtypes import Category, DType, Number
from ...machinery.gradients import saved_for, tracks
from ...machinery.graph import Array
from ...machinery.operations import FUNCTIONAL, operation
from ...machinery.tensors import Tensor, axis_of, called
from ...pointwise import error_function, mathematics
from ...pointwise.declaring import BOOLEANS
from .primitives import fused

_functional = operation(on=["functional"])
_also_in_torch = operation(on=["functional", "torch"])

_SELU_ALPHA, _SELU_SCALE = 1.6732632423543772, 1.0507009873554805
_GELU_CUBIC, _GELU_SCALE = 0.044715, math.sqrt(2 / math.pi)


def _activated(
    name: str,
    input: Tensor,
    value: Callable[[Array], Any],
    slope: Callable[[Array], Any],
    inplace: Any = False,
    takes_integers: bool = False,
) -> Tensor:
    def gradient(g: Array, x: Array) -> Any:
        return np.where((factor := slope(x)) == 0, 0, g * factor)

    refuses = [BOOLEANS] if takes_integers else [BOOLEANS, Category.INTEGER]
    kernel = Kernel(
        lambda x: value(dtypes.widened(x, input.dtype)), [gradient], refuses=refuses, is_slow=True
    )

    def activate(input: Tensor) -> Tensor:
        return called(kernel(input), f"{name.title().replace('_', '')}Backward0")

    return overwrite_pointwise(activate, input) if inplace else activate(input)


def _rectified(
    name: str,
    input: Tensor,
    below_zero: Callable[[Array], Any],
    slope: Callable[[Array], Any],
    inplace: Any,
    scale: float = 1,
) -> Tensor:
    """A straight line above zero. In place, PyTorch finds the slope again from the result."""

    def slope_at(x: Array) -> Any:
        if inplace and below_zero(np.array(-1.0)) > 0:
            raise RuntimeError(
                f"An in-place {name} with a negative parameter has no gradient, since its result "
                "does not show the sign of its input. Leave out inplace=True."
            )
        return scale * np.where(x > 0, 1, slope(x))

    result = _activated(
        name, input, lambda x: scale * np.where(x > 0, x, below_zero(x)), slope_at, inplace
    )
    if inplace and tracks([result]):
        # After a write through a view, it is the base that has the new history.
        written = (result if result._base is None else result._base)._node
        assert written is not None
        written.saved.append(saved_for(result, result))
    return _renamed_in_place(result, name, inplace)


def _renamed_in_place(result: Tensor, name: str, inplace: Any) -> Tensor:
    is_own = inplace and result._base is None
    return called(result, f"{name.title().replace('_', '')}Backward1") if is_own else result


def _sigmoid(x: Array) -> Any:
    return 1 / (1 + np.exp(-x))


def _softplus(x: Array) -> Any:
    """log(1 + exp(x)), without overflow."""
    return np.logaddexp(x, 0)


def _ramp(x: Array) -> Any:
    return np.clip(x + 3, 0, 6) / 6


@_functional
def relu(input: Tensor, inplace: Any = False) -> Tensor:
    return overwrite_pointwise(mathematics.relu, input) if inplace else mathematics.relu(input)


@_functional
def sigmoid(input: Tensor) -> Tensor:
    return mathematics.sigmoid(input)


@_functional
def tanh(input: Tensor) -> Tensor:
    return mathematics.tanh(input)


@_functional
def leaky_relu(input: Tensor, negative_slope: float = 0.01, inplace: Any = False) -> Tensor:
    slope = negative_slope
    return _rectified("leaky_relu", input, lambda x: slope * x, lambda x: slope, inplace)


def _exponential(
    name: str, input: Tensor, inplace: Any, alpha: float, width: float = 1, scale: float = 1
) -> Tensor:
    def slope(x: Array) -> Any:
        return alpha / width * np.exp(x / width)

    return _rectified(name, input, lambda x: alpha * np.expm1(x / width), slope, inplace, scale)


@_functional
def elu(input: Tensor, alpha: float = 1.0, inplace: Any = False) -> Tensor:
    return _exponential("elu", input, inplace, alpha)


@_also_in_torch
def selu(input: Tensor, inplace: Any = False) -> Tensor:
    return _exponential("elu", input, inplace, _SELU_ALPHA, scale=_SELU_SCALE)


@_also_in_torch
def celu(input: Tensor, alpha: float = 1.0, inplace: Any = False) -> Tensor:
    if not alpha:
        raise RuntimeError("celu divides by alpha, so alpha cannot be 0.")
    return _exponential("celu", input, inplace, alpha, width=alpha)


@_functional
def gelu(input: Tensor, *, approximate: str = "none") -> Tensor:
    """x times the chance that a normal variable is below x."""
    if approximate not in ("none", "tanh"):
        raise RuntimeError(f'approximate is "none" or "tanh", not {approximate!r}.')

    def chance(x: Array) -> Any:
        if approximate == "none":
            return (1 + error_function.erf(x / math.sqrt(2))) / 2
        return (1 + np.tanh(_GELU_SCALE * x * (1 + _GELU_CUBIC * x * x))) / 2

    def slope(x: Array) -> Any:
        p = chance(x)
        if approximate == "none":
            return p + x * np.exp(-x * x / 2) / math.sqrt(2 * math.pi)
        return p + x * 2 * p * (1 - p) * _GELU_SCALE * (1 + 3 * _GELU_CUBIC * x * x)

    return _activated("gelu", input, lambda x: x * chance(x), slope)


@_functional
def silu(input: Tensor, inplace: Any = False) -> Tensor:
    def slope(x: Array) -> Any:
        return _sigmoid(x) * (1 + x * _sigmoid(-x))

    return _activated("silu", input, lambda x: x * _sigmoid(x), slope, inplace)


@_functional
def mish(input: Tensor, inplace: Any = False) -> Tensor:
    def slope(x: Array) -> Any:
        gate = np.tanh(_softplus(x))
        return gate + x * _sigmoid(x) * (1 - gate * gate)

    return _activated("mish", input, lambda x: x * np.tanh(_softplus(x)), slope, inplace)


@_functional
def softplus(input: Tensor, beta: float = 1.0, threshold: float = 20.0) -> Tensor:
    return _activated(
        "softplus",
        input,
        lambda x: np.where(beta * x > threshold, x, _softplus(beta * x) / beta),
        lambda x: np.where(beta * x > threshold, 1, _sigmoid(beta * x)),
    )


@_functional
def logsigmoid(input: Tensor) -> Tensor:
    def body(x: Tensor) -> Tensor:
        return _activated("log_sigmoid", x, lambda x: -_softplus(-x), lambda x: _sigmoid(-x))

    return fused("LogSigmoidBackward0", body, input)


@_functional
@composite
def softsign(input: Tensor) -> Tensor:
    return input / (input.abs() + 1)


@operation(on=["functional"], numpy_keywords=False)
def softmin(input: Tensor, dim: int | None = None, *, dtype: DType | None = None) -> Tensor:
    result: Tensor = FUNCTIONAL["softmax"](-input, dim, dtype=dtype)
    return result


@operation(on=["functional"], doubts=[doubts.like_input])
def hardtanh(
    input: Tensor, min_val: Number = -1.0, max_val: Number = 1.0, inplace: Any = False
) -> Tensor:
    if min_val > max_val:
        raise ValueError(f"min_val, {min_val}, must not be above max_val, {max_val}.")
    if input.dtype is dtypes.BOOL or (input.dtype is dtypes.UINT8 and int(min_val) < 0):
        raise RuntimeError(f"hardtanh cannot limit {input.dtype} to that range. Use .float().")
    low, high = (dtypes.fitted(each, input.dtype) for each in (min_val, max_val))
    return _activated(
        "hardtanh",
        input,
        lambda x: np.clip(x, low, high),
        lambda x: ~((x <= low) | (x >= high)),
        inplace,
        takes_integers=True,
    )


@operation(on=["functional"], doubts=[doubts.like_input])
def relu6(input: Tensor, inplace: Any = False) -> Tensor:
    return hardtanh(input, 0, 6, inplace)


@_functional
def hardsigmoid(input: Tensor, inplace: Any = False) -> Tensor:
    return _activated("hardsigmoid", input, _ramp, lambda x: (np.abs(x) < 3) / 6, inplace)


@_functional
def hardswish(input: Tensor, inplace: Any = False) -> Tensor:
    def slope(x: Array) -> Any:
        return np.where(x <= -3, 0, np.where(x < 3, x / 3 + 1 / 2, 1))

    return _activated("hardswish", input, lambda x: x * np.clip(x + 3, 0, 6) / 6, slope, inplace)


@_also_in_torch
def threshold(input: Tensor, threshold: Number, value: Number, inplace: Any = False) -> Tensor:
    limit, filler = (dtypes.fitted(each, input.dtype) for each in (threshold, value))
    result = _activated(
        "threshold",
        input,
        lambda x: np.where(x <= limit, filler, x),
        lambda x: ~(x <= limit),
        inplace,
        takes_integers=True,
    )
    return _renamed_in_place(result, "threshold", inplace)


@operation(on=["functional"], numpy_keywords=False)
def glu(input: Tensor, dim: int = -1) -> Tensor:
    if not input.ndim or input._shape[axis_of(dim, input.ndim)] % 2:
        raise RuntimeError(
            f"glu gates one half of axis {dim} by the other, so that axis needs an even size, and "
            f"the shape is {input._shape}."
        )
    if not input.is_floating_point():
        raise dtypes.no_kernel("glu", input.dtype)
    half = input._shape[dim] // 2

    def body(x: Tensor) -> Tensor:
        return x.narrow(dim, 0, half) * x.narrow(dim, half, half).sigmoid()

    halves = [input.narrow(dim, 0, half)._layout] * 2
    return fused("GluBackward0", body, input, layout=lambda shape: strides.following(shape, halves))


_PRELU = Kernel(
    lambda x, y: np.where(x > 0, x, x * y),
    [lambda g, x, y: np.where(x > 0, g, g * y), lambda g, x, y: np.where(x > 0, 0, g * x)],
    refuses=[BOOLEANS, Category.INTEGER],
)


@operation(on=["functional", "torch"], doubts=[doubts.like_input])
def prelu(input: Tensor, weight: Tensor) -> Tensor:
    channels = input._shape[1] if input.ndim > 1 else 1
    if weight.dtype is not input.dtype:
        raise RuntimeError(f"The input is {input.dtype} and the slopes {weight.dtype}: use one.")
    if weight.ndim > 1 or weight.numel() not in (1, channels):
        raise RuntimeError(
            f"prelu takes one slope, or one for each channel on axis 1. An input of {input._shape} "
            f"has {channels}, but the slopes have shape {weight._shape}."
        )
    sizes = [weight.numel() if axis == 1 else 1 for axis in range(input.ndim)]
    return called(_PRELU(input, weight.reshape(sizes)), "PreluKernelBackward0")


def _offer_in_place(function: Callable[..., Tensor]) -> None:
    """F.relu_(x) is F.relu(x, inplace=True)."""

    @operation(f"{function.__name__}_", on=["functional"])
    @wraps(function)
    def write(*args: Any, **kwargs: Any) -> Tensor:
        return function(*args, **kwargs, inplace=True)


for _function in (relu, leaky_relu, elu, selu, celu, threshold):
    _offer_in_place(_function)
