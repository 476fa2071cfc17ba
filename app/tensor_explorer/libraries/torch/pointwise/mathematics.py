"""The element-wise functions beyond arithmetic, such as exp, sin and round."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any

import numpy as np

from ..families import Kernel, overwrite_pointwise
from ..machinery import NotSimulated, dtypes, operation, unspecified
from ..machinery.operations import Place
from ..machinery.types import Array, Tensor, TensorOrNumber
from . import declaring
from .declaring import BOOLEANS, declare, pointwise, real_function, two_tensors, zero_gradient
from .error_function import erf, erf_slope, erfc, erfinv

# The places of a function that torch.special offers too.
_SPECIAL: tuple[Place, ...] = ("torch", "method", "special")

declare("acos arccos", real_function(np.arccos, lambda g, x: -g / np.sqrt(1 - x * x)))
declare("asin arcsin", real_function(np.arcsin, lambda g, x: g / np.sqrt(1 - x * x)))
declare("atan arctan", real_function(np.arctan, lambda g, x: g / (x * x + 1)))
declare("cos", real_function(np.cos, lambda g, x: -g * np.sin(x)))
declare("cosh", real_function(np.cosh, lambda g, x: g * np.sinh(x)))
declare("erf", real_function(erf, lambda g, x: g * erf_slope(x)), on=_SPECIAL)
declare("erfc", real_function(erfc, lambda g, x: -g * erf_slope(x)), on=_SPECIAL)
declare("erfinv", real_function(erfinv, lambda g, x: g / erf_slope(erfinv(x))), on=_SPECIAL)
declare("exp", real_function(np.exp, lambda g, out: g * out), complex=True)
declare("exp2", real_function(np.exp2, lambda g, out: g * out * math.log(2)), on=_SPECIAL)
declare("expm1", real_function(np.expm1, lambda g, out: g * (out + 1)), on=_SPECIAL)
declare("log", real_function(np.log, lambda g, x: g / x))
declare("log10", real_function(np.log10, lambda g, x: g / (x * np.log(10))))
declare("log1p", real_function(np.log1p, lambda g, x: g / (x + 1)), on=_SPECIAL)
declare("log2", real_function(np.log2, lambda g, x: g / (x * np.log(2))))
declare("rsqrt", real_function(lambda x: 1 / np.sqrt(x), lambda g, out: -g * out**3 / 2))
declare("sign", Kernel(lambda x: (x > 0).astype(np.int8) - (x < 0), [zero_gradient]))
declare("sin", real_function(np.sin, lambda g, x: g * np.cos(x)))
declare("sinh", real_function(np.sinh, lambda g, x: g * np.cosh(x)))
declare("sqrt", real_function(np.sqrt, lambda g, out: g / (2 * out)), complex=True)
declare("tan", real_function(np.tan, lambda g, out: g * (1 + out * out)))
tanh = declare("tanh", real_function(np.tanh, lambda g, out: g * (1 - out**2)))
for _names, _kernel in {
    "acosh arccosh": real_function(np.arccosh, lambda g, x: g / np.sqrt(x * x - 1)),
    "asinh arcsinh": real_function(np.arcsinh, lambda g, x: g / np.sqrt(x * x + 1)),
    "atanh arctanh": real_function(np.arctanh, lambda g, x: g / (1 - x * x)),
}.items():
    declare(_names, _kernel, in_place=declaring.NO_GRADIENT_IN_PLACE)
for _names, _rounding in {"ceil": np.ceil, "floor": np.floor, "trunc fix": np.trunc}.items():
    declare(_names, Kernel(_rounding, [zero_gradient], refuses=[BOOLEANS]))


def _scaling(factor: float) -> Kernel:
    return real_function(lambda x: x * factor, lambda g: g * factor)


declare("deg2rad", _scaling(math.pi / 180), unspecified=[unspecified.like_input])
declare("rad2deg", _scaling(180 / math.pi), unspecified=[unspecified.like_input])


@operation("abs", "absolute", complex=True)
def absolute(input: Tensor) -> Tensor:
    gradients = [lambda g, x: g * np.sign(x).conj()]
    return Kernel(np.abs, gradients, gives=input.dtype.real, refuses=[BOOLEANS])(input)


@operation("abs_", "absolute_", on=["method"], complex=True)
def absolute_(input: Tensor) -> Tensor:
    if input.dtype.is_complex:
        raise RuntimeError("The abs of complex numbers is real, so it has no in-place form.")
    return overwrite_pointwise(absolute, input)


_SGN = Kernel(lambda x: x if x.dtype == bool else np.sign(np.where(np.isnan(x), 0, x)))
declare("sgn", _SGN, complex=True)


@pointwise()
def frac(input: Tensor) -> Tensor:
    if input.numel() and input._has_values and not input.is_floating_point():
        raise dtypes.no_kernel("frac", input.dtype)
    return Kernel(lambda x: x - np.trunc(x), [lambda g: g])(input)


@pointwise("round", forms=[lambda input, *, decimals=...: decimals is not None])
def rounded(input: Tensor, *, decimals: int | None = None) -> Tensor:
    if decimals is not None and not input.is_floating_point():
        raise dtypes.no_kernel("round with decimals", input.dtype)

    def compute(x: Array) -> Array:
        return np.round(dtypes.convert(x, input.dtype.accumulator), decimals or 0)

    return Kernel(compute, [zero_gradient], refuses=[BOOLEANS])(input)


def _sigmoid(x: Array) -> Any:
    """The logistic function. In float32 it is exactly 0 from -89 down, since exp overflows."""
    power = declaring.in_float64(np.exp)(-x)
    return 1 / (1 + np.where(np.isinf(power.astype(np.result_type(x, np.float32))), np.inf, power))


def _sinc_gradient(g: Array, x: Array) -> Array:
    return np.where(x == 0, 0, g * (np.cos(np.pi * x) - np.sinc(x)) / x)


_SIGMOID = Kernel(_sigmoid, [lambda g, out: g * out * (1 - out)], floats=True, is_slow=True)
_check_relu = declaring.refuse_booleans("relu does not take booleans. Convert with .float() first.")
_RELU = Kernel(
    lambda x: np.where(x < 0, 0, x), [lambda g, out: np.where(out <= 0, 0, g)], check=_check_relu
)
relu = declare("relu", _RELU)
sigmoid = declare("sigmoid", _SIGMOID)
declare("sinc", real_function(np.sinc, _sinc_gradient), on=_SPECIAL)


def _only_floats(kernel: Kernel) -> Kernel:
    return replace(kernel, floats=False, refuses=[BOOLEANS, declaring.INTEGERS])


def _log_of_sum(function: np.ufunc, base: float) -> Kernel:
    gradients = [
        lambda g, x, y: g / (1 + base ** (y - x)),
        lambda g, x, y: g / (1 + base ** (x - y)),
    ]
    return _only_floats(real_function(function, *gradients))


def _over_squares(top: Array, x: Array, y: Array) -> Array:
    return np.where((x == 0) & (y == 0), 0, top / (x * x + y * y))


_ATAN2 = real_function(
    np.arctan2,
    lambda g, x, y: g * _over_squares(y, x, y),
    lambda g, x, y: g * _over_squares(-x, x, y),
)
_HYPOT = real_function(np.hypot, lambda g, x, out: g * x / out, lambda g, y, out: g * y / out)
_LDEXP = real_function(
    lambda x, y: x * 2**y, lambda g, y: g * 2**y, lambda g, out: g * out * math.log(2)
)
_COPYSIGN = Kernel(
    np.copysign, [lambda g, x, out: np.where(x == 0, 0, g * out / x), zero_gradient], floats=True
)
declare("copysign", _COPYSIGN, declaring.tensor_first)
declare("atan2 arctan2", _ATAN2, two_tensors)
declare("gcd", Kernel(np.gcd, refuses=[BOOLEANS, declaring.FLOATS]), two_tensors)
declare("hypot", _only_floats(_HYPOT), two_tensors)
declare("lcm", Kernel(np.lcm, refuses=[BOOLEANS, declaring.FLOATS]), two_tensors)
declare("ldexp", _LDEXP, two_tensors, unspecified=[unspecified.when_ambiguous])
declare("logaddexp", _log_of_sum(np.logaddexp, math.e), two_tensors, in_place=None)
declare("logaddexp2", _log_of_sum(np.logaddexp2, 2), two_tensors, in_place=None)


def _x_log_y(x: Array, y: Array) -> Array:
    return np.where((x == 0) & ~np.isnan(y), 0, x * np.log(y))


_XLOGY = real_function(
    _x_log_y,
    lambda g, x, y: np.where((x == 0) & (y <= 0), 0, _x_log_y(g, y)),
    lambda g, x, y: g * x / y,
)
declare("xlogy", _XLOGY, declaring.any_two, on=_SPECIAL, forms=declaring.NOT_TWO_NUMBERS)


@pointwise()
def heaviside(input: Tensor, values: Tensor) -> Tensor:
    declaring.check_same_type(input, values)
    kernel = Kernel(lambda x, y: np.where(x == 0, y, x > 0), [declaring.no_gradient] * 2)
    return kernel(input, values)


@pointwise(on=_SPECIAL)
def logit(input: Tensor, eps: float | None = None) -> Tensor:
    """`log(x / (1 - x))`. With `eps`, the input is first kept that far from 0 and from 1."""
    is_clamped = eps is not None and eps >= 0
    low = dtypes.widen(eps or 0, dtypes.float_type(input.dtype)) if is_clamped else np.zeros(())
    high = dtypes.widen(1 - low, dtypes.float_type(input.dtype))

    def log_odds(x: Array) -> Any:
        x = np.where(x < low, low, np.minimum(x, high)) if is_clamped else x
        return np.log(x / (1 - x))

    def gradient(g: Array, x: Array) -> Any:
        return np.where((x < low) | (x > high), 0 if is_clamped else np.nan, g / (x * (1 - x)))

    return real_function(log_odds, gradient)(input)


@pointwise()
def nan_to_num(
    input: Tensor, nan: float | None = 0, posinf: float | None = None, neginf: float | None = None
) -> Tensor:
    def replaced(x: Array) -> Array:
        if not input.is_floating_point():
            return x
        top = input.dtype.largest if posinf is None else posinf
        bottom = -input.dtype.largest if neginf is None else neginf
        return np.select([np.isnan(x), x == np.inf, x == -np.inf], [nan or 0, top, bottom], x)

    return Kernel(replaced, [lambda g, x: g * np.isfinite(x)])(input)


@pointwise()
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
    return kernel(input, end, weight)
