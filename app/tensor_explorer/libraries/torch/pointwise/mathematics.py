"""The element-wise functions beyond arithmetic. kernels.py says how to read their gradients."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from ...limits import NotSimulated
from ..machinery import dtypes
from ..machinery.arguments import TensorOrNumber
from ..machinery.composing import composite
from ..machinery.dtypes import BOOL, FLOAT64, Number
from ..machinery.missing import Namespace
from ..machinery.operations import FUNCTIONS, operation
from ..machinery.tensors import Tensor, called
from . import error_function
from .elementwise import clamp, in_place, leading_factor, offer, positive, power, sub, unary
from .kernels import (
    BOOLEANS,
    FLOATS,
    UNARY,
    Array,
    Kernel,
    flat,
    real_function,
    result_type,
    undefined,
)


def _angle_unit(factor: float, grad_fn: str) -> Kernel:
    return replace(real_function(lambda x: x * factor, lambda g: g * factor), grad_fn=grad_fn)


def _sinc_slope(g: Array, x: Array) -> Any:
    return np.where(x == 0, 0, g * (np.cos(np.pi * x) - np.sinc(x)) / x)


def _fraction(x: Array) -> Any:
    if x.dtype.kind != "f":
        raise dtypes.no_kernel("frac", dtypes.of_numpy(x.dtype))
    return x - np.trunc(x)


_UNARY = {
    "acos arccos": real_function(np.arccos, lambda g, x: -g / np.sqrt(1 - x * x)),
    "acosh arccosh": real_function(np.arccosh, lambda g, x: g / np.sqrt(x * x - 1)),
    "asin arcsin": real_function(np.arcsin, lambda g, x: g / np.sqrt(1 - x * x)),
    "asinh arcsinh": real_function(np.arcsinh, lambda g, x: g / np.sqrt(x * x + 1)),
    "atan arctan": real_function(np.arctan, lambda g, x: g / (x * x + 1)),
    "atanh arctanh": real_function(np.arctanh, lambda g, x: g / (1 - x * x)),
    "cosh": real_function(np.cosh, lambda g, x: g * np.sinh(x)),
    "deg2rad": _angle_unit(math.pi / 180, "Deg2RadBackward0"),
    "erfinv": real_function(
        error_function.erfinv, lambda g, x: g / error_function.erf_slope(error_function.erfinv(x))
    ),
    "exp2": real_function(np.exp2, lambda g, out: g * out * math.log(2)),
    "expm1": real_function(np.expm1, lambda g, out: g * (out + 1)),
    "frac": Kernel(_fraction, [lambda g: g]),
    "log1p": real_function(np.log1p, lambda g, x: g / (x + 1)),
    "rad2deg": _angle_unit(180 / math.pi, "Rad2DegBackward0"),
    "sgn": Kernel(lambda x: x if x.dtype == bool else np.sign(np.where(np.isnan(x), 0, x))),
    "sinc": real_function(np.sinc, _sinc_slope),
    "sinh": real_function(np.sinh, lambda g, x: g * np.cosh(x)),
    "tan": real_function(np.tan, lambda g, out: g * (1 + out * out)),
    "trunc fix": replace(UNARY["floor"], compute=np.trunc),
}
_TESTS: dict[str, Callable[..., Any]] = {
    "isneginf": np.isneginf,
    "isposinf": np.isposinf,
    "signbit": np.signbit,
}

for _names, _kernel in _UNARY.items():
    offer(unary(_names.split()[0], _kernel), *_names.split())
for _name, _test in _TESTS.items():
    operation(_name)(unary(_name, Kernel(_test, gives=BOOL, floats=True)))
operation()(positive)


def _ignoring_nan(function: Callable[..., Any], wins: Callable[..., Any]) -> Kernel:
    def first(x: Array, y: Array) -> Any:
        return wins(x, y) | np.isnan(y)

    gradients = [
        lambda g, x, y: np.where(first(x, y), g, 0),
        lambda g, x, y: np.where(first(x, y), 0, g),
    ]
    return Kernel(function, gradients)


def _log_of_sum(function: Callable[..., Any], base: float) -> Kernel:
    gradients = [
        lambda g, x, y: g / (1 + base ** (y - x)),
        lambda g, x, y: g / (1 + base ** (x - y)),
    ]
    return _only_floats(real_function(function, *gradients))


def _only_floats(kernel: Kernel) -> Kernel:
    return replace(kernel, floats=False, refuses=[BOOLEANS, dtypes.Category.INTEGER])


def _over_squares(top: Array, x: Array, y: Array) -> Any:
    return np.where((x == 0) & (y == 0), 0, top / (x * x + y * y))


def _offer_binary(kernel: Kernel, *names: str, writes: bool = True) -> None:
    def function(input: Tensor, other: Tensor) -> Tensor:
        return kernel(names[0], input, other)

    offer(function, *names, writes=writes)


_ATAN2 = real_function(
    np.arctan2,
    lambda g, x, y: g * _over_squares(y, x, y),
    lambda g, x, y: g * _over_squares(-x, x, y),
)
_HYPOT = real_function(np.hypot, lambda g, x, out: g * x / out, lambda g, y, out: g * y / out)
_offer_binary(_ATAN2, "atan2", "arctan2")
_offer_binary(_only_floats(_HYPOT), "hypot")
_offer_binary(Kernel(np.gcd, refuses=[BOOLEANS, FLOATS]), "gcd")
_offer_binary(Kernel(np.lcm, refuses=[BOOLEANS, FLOATS]), "lcm")
_offer_binary(_ignoring_nan(np.fmax, np.greater_equal), "fmax", writes=False)
_offer_binary(_ignoring_nan(np.fmin, np.less_equal), "fmin", writes=False)
_offer_binary(_log_of_sum(np.logaddexp, math.e), "logaddexp", writes=False)
_offer_binary(_log_of_sum(np.logaddexp2, 2), "logaddexp2", writes=False)


@offer
def copysign(input: Tensor, other: TensorOrNumber) -> Tensor:
    gradients: list[Callable[..., Any]] = [lambda g, x, out: np.where(x == 0, 0, g * out / x), flat]
    result = Kernel(np.copysign, gradients, floats=True)("copysign", input, other)
    return called(result, f"CopysignBackward{int(not isinstance(other, Tensor))}")


@offer
def xlogy(input: TensorOrNumber, other: TensorOrNumber) -> Tensor:
    def product(x: Array, y: Array) -> Any:
        return np.where((x == 0) & ~np.isnan(y), 0, x * np.log(y))

    kernel = real_function(
        product,
        lambda g, x, y: np.where((x == 0) & (y <= 0), 0, product(g, y)),
        lambda g, x, y: g * x / y,
    )
    form = 1 if not isinstance(input, Tensor) else 0 if isinstance(other, Tensor) else 2
    return called(kernel("xlogy", input, other), f"XlogyBackward{form}")


@offer
def heaviside(input: Tensor, values: Tensor) -> Tensor:
    if input.dtype is not values.dtype:
        raise RuntimeError(f"{input.dtype} and {values.dtype} must match: convert one of them.")
    kernel = Kernel(lambda x, y: np.where(x == 0, y, x > 0), [undefined] * 2)
    return called(kernel("heaviside", input, values), "NotImplemented")


@offer
def logit(input: Tensor, eps: float | None = None) -> Tensor:
    """With `eps`, the input is first kept that far from 0 and from 1."""
    is_clamped = eps is not None and eps >= 0
    low = dtypes.widened(eps or 0, dtypes.floating(input.dtype)) if is_clamped else np.zeros(())
    high = dtypes.widened(1 - low, dtypes.floating(input.dtype))

    def log_odds(x: Array) -> Any:
        x = np.where(x < low, low, np.minimum(x, high)) if is_clamped else x
        return np.log(x / (1 - x))

    def slope(g: Array, x: Array) -> Any:
        return np.where((x < low) | (x > high), 0 if is_clamped else np.nan, g / (x * (1 - x)))

    return real_function(log_odds, slope)("logit", input)


@offer
def nan_to_num(
    input: Tensor, nan: float | None = 0, posinf: float | None = None, neginf: float | None = None
) -> Tensor:
    def replaced(x: Array) -> Any:
        if not input.is_floating_point():
            return x
        top = input.dtype.largest if posinf is None else posinf
        bottom = -input.dtype.largest if neginf is None else neginf
        return np.select([np.isnan(x), x == np.inf, x == -np.inf], [nan or 0, top, bottom], x)

    return Kernel(replaced, [lambda g, x: g * np.isfinite(x)])("nan_to_num", input)


@offer
def lerp(input: Tensor, end: Tensor, weight: TensorOrNumber) -> Tensor:
    matching = [end, weight] if isinstance(weight, Tensor) and weight.ndim else [end]
    if any(each.dtype is not input.dtype for each in matching):
        raise RuntimeError(f"The end and the weights must be {input.dtype}, as the start is.")
    if not input.is_floating_point():
        raise NotSimulated("lerp is simulated here only for floats. Convert with .float() first.")
    kernel = real_function(
        # Each half is measured from its own end, so that weights of 0 and 1 are exact.
        lambda x, y, z: np.where(np.abs(z) < 0.5, x + z * (y - x), y - (1 - z) * (y - x)),
        lambda g, z: g * (1 - z),
        lambda g, z: g * z,
        lambda g, x, y: g * (y - x),
    )
    result = kernel("lerp", input, end, weight)
    return called(result, f"LerpBackward{int(isinstance(weight, Tensor))}")


def _in_new_order(
    value: Number, first: TensorOrNumber, second: Tensor, last: Tensor | None
) -> tuple[Number, Tensor, Tensor]:
    if last is not None:
        return leading_factor(first), second, last
    if not isinstance(first, Tensor):
        raise TypeError("This takes three tensors. Give a number as value=.")
    return value, first, second


@offer
def addcmul(
    input: Tensor,
    tensor1: TensorOrNumber,
    tensor2: Tensor,
    last: Tensor | None = None,
    *,
    value: Number = 1,
) -> Tensor:
    value, tensor1, tensor2 = _in_new_order(value, tensor1, tensor2, last)
    common = result_type(input, tensor1, tensor2)
    scale = dtypes.fitted(value, common.accumulator)
    gradients: list[Callable[..., Any]] = [
        lambda g: g,
        lambda g, z: g * value * z,
        lambda g, y: g * value * y,
    ]
    kernel = Kernel(lambda x, y, z: x + scale * y * z, gradients, refuses=[BOOLEANS])
    return kernel("addcmul", input, tensor1, tensor2)


@offer
def addcdiv(
    input: Tensor,
    tensor1: TensorOrNumber,
    tensor2: Tensor,
    last: Tensor | None = None,
    *,
    value: Number = 1,
) -> Tensor:
    value, tensor1, tensor2 = _in_new_order(value, tensor1, tensor2, last)
    if not result_type(tensor1, tensor2).is_floating_point:
        raise RuntimeError("addcdiv does not divide integers. Convert with .float() first.")
    kernel = real_function(
        lambda x, y, z: x + value * y / z,
        lambda g: g,
        lambda g, z: g * value / z,
        lambda g, y, z: -g * value * y / (z * z),
    )
    return kernel("addcdiv", input, tensor1, tensor2)


@offer
def clamp_min(input: Tensor, min: TensorOrNumber) -> Tensor:
    return called(clamp(input, min=min), f"ClampMinBackward{int(isinstance(min, Tensor))}")


@offer
def clamp_max(input: Tensor, max: TensorOrNumber) -> Tensor:
    return called(clamp(input, max=max), f"ClampMaxBackward{int(isinstance(max, Tensor))}")


@operation(on=["torch"])
def rsub(input: Tensor, other: TensorOrNumber, *, alpha: Number = 1) -> Tensor:
    result = sub(other, input, alpha=alpha)
    return called(result, f"RsubBackward{int(not isinstance(other, Tensor))}")


@operation()
@composite
def float_power(input: TensorOrNumber, exponent: TensorOrNumber) -> Tensor:
    return power(*[x.double() if isinstance(x, Tensor) else float(x) for x in (input, exponent)])


@operation(on=["method"])
def float_power_(input: Tensor, exponent: TensorOrNumber) -> Tensor:
    if input.dtype is not FLOAT64:
        raise RuntimeError(f"The result is float64, which cannot be written into {input.dtype}.")
    return in_place(float_power)(input, exponent)


@offer
def ldexp(input: Tensor, other: Tensor) -> Tensor:
    kernel = real_function(
        lambda x, y: x * 2**y, lambda g, y: g * 2**y, lambda g, out: g * out * math.log(2)
    )
    return kernel("ldexp", input, other)


_ALSO_SPECIAL = (
    "erf",
    "erfc",
    "erfinv",
    "exp2",
    "expm1",
    "log1p",
    "logit",
    "sinc",
    "xlogy",
)
SPECIAL = Namespace(
    "torch.special", expit=FUNCTIONS["sigmoid"], **{name: FUNCTIONS[name] for name in _ALSO_SPECIAL}
)
