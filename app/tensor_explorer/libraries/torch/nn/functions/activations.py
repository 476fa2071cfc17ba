"""The activation functions. Most are one formula for the value and one for the slope."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import wraps
from typing import Any

import numpy as np

from ...families import Kernel, fuse, overwrite_pointwise
from ...machinery import (
    axis_of,
    current_operation,
    dtypes,
    needs_gradient,
    operation,
    strides,
    unspecified,
)
from ...machinery.gradients import watch_saved
from ...machinery.operations import FUNCTIONAL
from ...machinery.types import Array, DType, Number, Tensor
from ...pointwise import error_function, mathematics
from ...pointwise.declaring import BOOLEANS, INTEGERS, ArrayFunction
from .helpers import functional, functional_and_torch

_SELU_ALPHA, _SELU_SCALE = 1.6732632423543772, 1.0507009873554805
_GELU_CUBIC, _GELU_SCALE = 0.044715, math.sqrt(2 / math.pi)


def _activate(
    input: Tensor,
    value: ArrayFunction,
    slope: ArrayFunction,
    inplace: Any = False,
    integers: bool = False,
) -> Tensor:
    """Apply `value` to each element. `integers` says whether the function takes them."""
    kernel = Kernel(
        lambda x: value(dtypes.widen(x, input.dtype)),
        [lambda g, x: np.where((factor := slope(x)) == 0, 0, g * factor)],
        refuses=[BOOLEANS] if integers else [BOOLEANS, INTEGERS],
        is_slow=True,
    )
    return overwrite_pointwise(kernel, input) if inplace else kernel(input)


def _rectify(
    input: Tensor, below: ArrayFunction, slope: ArrayFunction, inplace: Any, scale: float = 1
) -> Tensor:
    """Keep what is above zero, apply `below` to the rest, and multiply by `scale`."""
    name = current_operation()

    def slope_at(x: Array) -> Any:
        if inplace and below(np.array(-1.0)) > 0:
            raise RuntimeError(
                f"An in-place {name} with a negative parameter has no gradient, since its result "
                "does not show the sign of its input. Leave out inplace=True."
            )
        return scale * np.where(x > 0, 1, slope(x))

    def value_at(x: Array) -> Any:
        return scale * np.where(x > 0, x, below(x))

    result = _activate(input, value_at, slope_at, inplace)
    # In place, PyTorch saves the result. After a write through a view, the base has the new node.
    written = result if result._base is None else result._base
    if inplace and needs_gradient([result]) and written._node:
        written._node.saved.append(watch_saved(result, result))
    return result


def logistic(x: Array) -> Any:
    return 1 / (1 + np.exp(-x))


def _softplus(x: Array) -> Any:
    """log(1 + exp(x)), without overflow."""
    return np.logaddexp(x, 0)


@functional
def relu(input: Tensor, inplace: Any = False) -> Tensor:
    return overwrite_pointwise(mathematics.relu, input) if inplace else mathematics.relu(input)


@functional
def sigmoid(input: Tensor) -> Tensor:
    return mathematics.sigmoid(input)


@functional
def tanh(input: Tensor) -> Tensor:
    return mathematics.tanh(input)


@functional
def leaky_relu(input: Tensor, negative_slope: float = 0.01, inplace: Any = False) -> Tensor:
    return _rectify(input, lambda x: negative_slope * x, lambda x: negative_slope, inplace)


def _elu(input: Tensor, inplace: Any, alpha: float, width: float = 1, scale: float = 1) -> Tensor:
    def slope(x: Array) -> Any:
        return alpha / width * np.exp(x / width)

    return _rectify(input, lambda x: alpha * np.expm1(x / width), slope, inplace, scale)


@functional
def elu(input: Tensor, alpha: float = 1.0, inplace: Any = False) -> Tensor:
    return _elu(input, inplace, alpha)


@functional_and_torch
def selu(input: Tensor, inplace: Any = False) -> Tensor:
    return _elu(input, inplace, _SELU_ALPHA, scale=_SELU_SCALE)


@functional_and_torch
def celu(input: Tensor, alpha: float = 1.0, inplace: Any = False) -> Tensor:
    if not alpha:
        raise RuntimeError("celu divides by alpha, so alpha cannot be 0.")
    return _elu(input, inplace, alpha, width=alpha)


@functional
def gelu(input: Tensor, *, approximate: str = "none") -> Tensor:
    if approximate not in ("none", "tanh"):
        raise RuntimeError(f'approximate is "none" or "tanh", not {approximate!r}.')

    def normal_cdf(x: Array) -> Any:
        if approximate == "none":
            return (1 + error_function.erf(x / math.sqrt(2))) / 2
        return (1 + np.tanh(_GELU_SCALE * x * (1 + _GELU_CUBIC * x * x))) / 2

    def slope(x: Array) -> Any:
        p = normal_cdf(x)
        if approximate == "none":
            return p + x * np.exp(-x * x / 2) / math.sqrt(2 * math.pi)
        return p + x * 2 * p * (1 - p) * _GELU_SCALE * (1 + 3 * _GELU_CUBIC * x * x)

    return _activate(input, lambda x: x * normal_cdf(x), slope)


def _declare(name: str, value: ArrayFunction, slope: ArrayFunction) -> Callable[..., Tensor]:
    """Declare an activation whose only option is `inplace`."""

    def activation(input: Tensor, inplace: Any = False) -> Tensor:
        return _activate(input, value, slope, inplace)

    activation.__name__ = name
    return functional(activation)


def _mish_slope(x: Array) -> Any:
    gate = np.tanh(_softplus(x))
    return gate + x * logistic(x) * (1 - gate * gate)


def _hardswish_slope(x: Array) -> Any:
    return np.where(x <= -3, 0, np.where(x < 3, x / 3 + 1 / 2, 1))


silu = _declare("silu", lambda x: x * logistic(x), lambda x: logistic(x) * (1 + x * logistic(-x)))
mish = _declare("mish", lambda x: x * np.tanh(_softplus(x)), _mish_slope)
hardsigmoid = _declare("hardsigmoid", lambda x: (x + 3).clip(0, 6) / 6, lambda x: (abs(x) < 3) / 6)
hardswish = _declare("hardswish", lambda x: x * (x + 3).clip(0, 6) / 6, _hardswish_slope)


@functional
def softplus(input: Tensor, beta: float = 1.0, threshold: float = 20.0) -> Tensor:
    return _activate(
        input,
        lambda x: np.where(beta * x > threshold, x, _softplus(beta * x) / beta),
        lambda x: np.where(beta * x > threshold, 1, logistic(beta * x)),
    )


@functional
def logsigmoid(input: Tensor) -> Tensor:
    return fuse(lambda y: _activate(y, lambda x: -_softplus(-x), lambda x: logistic(-x)), input)


@functional
def softsign(input: Tensor) -> Tensor:
    return input / (input.abs() + 1)


@operation(on=["functional"], numpy_keywords=False)
def softmin(input: Tensor, dim: int | None = None, *, dtype: DType | None = None) -> Any:
    return FUNCTIONAL["softmax"](-input, dim, dtype=dtype)


@operation(on=["functional"], unspecified=[unspecified.like_input])
def hardtanh(
    input: Tensor, min_val: Number = -1.0, max_val: Number = 1.0, inplace: Any = False
) -> Tensor:
    if min_val > max_val:
        raise ValueError(f"min_val, {min_val}, must not be above max_val, {max_val}.")
    if input.dtype is dtypes.BOOL or (input.dtype is dtypes.UINT8 and int(min_val) < 0):
        raise RuntimeError(f"hardtanh cannot limit {input.dtype} to that range. Use .float().")
    low, high = (dtypes.convert_checked(each, input.dtype) for each in (min_val, max_val))
    formulas = (lambda x: np.clip(x, low, high), lambda x: ~((x <= low) | (x >= high)))
    return _activate(input, *formulas, inplace, integers=True)


@operation(on=["functional"], unspecified=[unspecified.like_input])
def relu6(input: Tensor, inplace: Any = False) -> Tensor:
    return hardtanh(input, 0, 6, inplace)


@functional_and_torch
def threshold(input: Tensor, threshold: Number, value: Number, inplace: Any = False) -> Tensor:
    limit, filler = (dtypes.convert_checked(each, input.dtype) for each in (threshold, value))
    formulas = (lambda x: np.where(x <= limit, filler, x), lambda x: ~(x <= limit))
    return _activate(input, *formulas, inplace, integers=True)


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
    return fuse(body, input, layout=lambda shape: strides.pointwise_layout(shape, halves))


_PRELU = Kernel(
    lambda x, y: np.where(x > 0, x, x * y),
    [lambda g, x, y: np.where(x > 0, g, g * y), lambda g, x, y: np.where(x > 0, 0, g * x)],
    refuses=[BOOLEANS, INTEGERS],
)


@operation(on=["functional", "torch"], unspecified=[unspecified.like_input])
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
    return _PRELU(input, weight.reshape(sizes))


def _in_place(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    return wraps(function)(lambda *args, **kwargs: function(*args, **kwargs, inplace=True))


for _function in (relu, leaky_relu, elu, selu, celu, threshold):
    operation(f"{_function.__name__}_", on=["functional"])(_in_place(_function))
