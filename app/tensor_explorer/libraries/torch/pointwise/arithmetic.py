"""Element-wise arithmetic: add, sub, mul, div, remainder, pow and their relatives."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Any, cast

import numpy as np

from ..families import RESULT, Kernel, is_single, overwrite_pointwise, result_type
from ..machinery import (
    NotSimulated,
    check_argument,
    current_operation,
    dtypes,
    operation,
    save_for_backward,
)
from ..machinery.dtypes import BOOL
from ..machinery.types import Array, Form, Formula, Number, Tensor, TensorOrNumber
from . import declaring
from .declaring import BOOLEANS, any_two, declare, pointwise, real_function, refuse_booleans

_check_sub = refuse_booleans("Booleans cannot be subtracted. To invert a mask use ~, or else ^.")
_check_neg = refuse_booleans("A boolean tensor has no negative. To invert a mask, use ~.")

_ADD = Kernel(np.add, [lambda g: g, lambda g: g])
_SUB = Kernel(np.subtract, [lambda g: g, lambda g: -g], check=_check_sub)
_MUL = Kernel(np.multiply, [lambda g, y: g * y, lambda g, x: g * x], keeps_factor=True)
_DIV_GRADIENTS: list[Formula] = [lambda g, y: g / y, lambda g, x, y: -g * (x / y / y)]
_DIV = Kernel(np.divide, _DIV_GRADIENTS, floats=True, keeps_factor=True)
_NEG = Kernel(np.negative, [lambda g: -g], check=_check_neg)
_RECIPROCAL = real_function(np.reciprocal, lambda g, out: -g * out**2)


def _fast_in_place(kernel: Kernel) -> declaring.Operation:
    return partial(overwrite_pointwise, shortcut=kernel)


def _positional_factor(by_name: Number, factor: TensorOrNumber, *operands: object) -> Number:
    """Check the factor of an old-style call, which comes second, as in `w.add_(-lr, grad)`."""
    name = current_operation()
    if by_name != 1 or not all(isinstance(each, Tensor) for each in operands):
        raise TypeError(
            f"{name} takes one factor: by name, or second if the other arguments are tensors."
        )
    return cast(Number, check_argument(name, "the factor", "Number", factor))


def _with_alpha(
    kernel: Kernel,
    input: TensorOrNumber,
    other: TensorOrNumber,
    last: Tensor | None = None,
    *,
    alpha: Number = 1,
) -> Tensor:
    """`kernel(input, alpha * other)`, for add and sub."""
    if last is not None:
        alpha, other = _positional_factor(alpha, other, input), last
    if type(alpha) is int and alpha == 1:
        return kernel(input, other)
    common = result_type(input, other)
    if isinstance(alpha, bool) and common is not BOOL:
        raise RuntimeError(f"For {common}, alpha must be a number, not {alpha}.")
    if not isinstance(alpha, int) and not common.has_gradients:
        raise RuntimeError(f"For {common}, alpha must be a whole number, not {alpha}.")
    if isinstance(alpha, complex) and not common.is_complex:
        raise RuntimeError(f"For {common}, alpha must be a real number, not {alpha}.")
    scale, (by_input, by_other) = dtypes.convert(alpha, common), kernel.gradients
    gradients = [by_input, lambda g: by_other(g) * np.conj(alpha)]
    scaled = Kernel(lambda x, y: kernel.compute(x, y * scale), gradients, check=kernel.check)
    return scaled(input, other)


declare("add", _ADD, _with_alpha, in_place=_fast_in_place(_ADD), complex=True)
declare("sub subtract", _SUB, _with_alpha, in_place=_fast_in_place(_SUB), complex=True)
mul = declare("mul multiply", _MUL, any_two, in_place=_fast_in_place(_MUL), complex=True)
declare("neg negative", _NEG, complex=True)
reciprocal = declare("reciprocal", _RECIPROCAL, complex=True)


@operation(on=["torch"])
def rsub(input: Tensor, other: TensorOrNumber, *, alpha: Number = 1) -> Tensor:
    return _with_alpha(_SUB, other, input, alpha=alpha)


@operation()
def positive(input: Tensor) -> Tensor:
    if input.dtype is BOOL:
        raise RuntimeError("A boolean tensor takes no sign.")
    return input


def _add_product(value: Number, input: Tensor, first: Tensor, second: Tensor) -> Tensor:
    scale = dtypes.convert_checked(value, result_type(input, first, second).accumulator)
    gradients: list[Formula] = [lambda g: g, lambda g, z: g * value * z, lambda g, y: g * value * y]
    kernel = Kernel(lambda x, y, z: x + scale * y * z, gradients, refuses=[BOOLEANS])
    return kernel(input, first, second)


def _add_quotient(value: Number, input: Tensor, first: Tensor, second: Tensor) -> Tensor:
    if not result_type(first, second).is_floating_point:
        raise RuntimeError("addcdiv does not divide integers. Convert with .float() first.")
    kernel = real_function(
        lambda x, y, z: x + value * y / z,
        lambda g: g,
        lambda g, z: g * value / z,
        lambda g, y, z: -g * value * y / (z * z),
    )
    return kernel(input, first, second)


@pointwise(variants={"addcmul": _add_product, "addcdiv": _add_quotient})
def addcmul_or_addcdiv(
    add: declaring.Operation,
    input: Tensor,
    tensor1: TensorOrNumber,
    tensor2: Tensor,
    last: Tensor | None = None,
    *,
    value: Number = 1,
) -> Tensor:
    if last is not None:
        return add(_positional_factor(value, tensor1), input, tensor2, last)
    if not isinstance(tensor1, Tensor):
        raise TypeError(f"{current_operation()} takes three tensors. Give a number as value=.")
    return add(value, input, tensor1, tensor2)


def _division(function: Any, *gradients: Formula, keeps_factor: bool = False) -> Kernel:
    """The kernel of a rounded division or a remainder, which refuses an integer divisor of 0."""

    def divide(dividend: Array, divisor: Array) -> Any:
        if divisor.dtype.kind != "f" and not divisor.all():
            raise RuntimeError("ZeroDivisionError: an integer was divided by zero.")
        return function(dividend, divisor)

    return Kernel(divide, gradients, refuses=[BOOLEANS], keeps_factor=keeps_factor)


def _truncated_quotient(dividend: Array, divisor: Array) -> Any:
    if dividend.dtype.kind == "f":
        return np.trunc(dividend / divisor)
    return (dividend - np.fmod(dividend, divisor)) // divisor


def _remainder(dividend: Array, divisor: Array) -> Array:
    """NumPy's remainder, except that a zero keeps the sign of the dividend."""
    rest = np.fmod(dividend, divisor)
    return np.where(rest == 0, rest, np.remainder(dividend, divisor))


def _no_floor_gradient(g: Array) -> None:
    raise RuntimeError('PyTorch has no gradient for //. Use div with rounding_mode="floor".')


_REMAINDER = _division(_remainder, lambda g: g, lambda g, x, y: -g * (x // y))
_FLOOR_DIVIDE = _division(np.floor_divide, *[_no_floor_gradient] * 2, keeps_factor=True)
_FMOD = _division(np.fmod, lambda g: g, lambda g, x, y: -g * np.trunc(x / y))
declare("floor_divide", _FLOOR_DIVIDE, any_two)
declare("fmod", _FMOD, declaring.tensor_first)


@pointwise(forms=declaring.NOT_TWO_NUMBERS)
def remainder(input: TensorOrNumber, other: TensorOrNumber) -> Tensor:
    if isinstance(input, Tensor):
        return _REMAINDER(input, other)
    return replace(_REMAINDER, gradients=[declaring.no_gradient] * 2)(input, other)


@operation("div", "divide", in_place=_fast_in_place(_DIV), complex=True)
def div(
    input: TensorOrNumber, other: TensorOrNumber, *, rounding_mode: str | None = None
) -> Tensor:
    if rounding_mode is None:
        return _DIV(input, other)
    if (common := result_type(input, other)).is_complex:
        raise dtypes.no_kernel("rounded division", common)
    if rounding_mode not in ("floor", "trunc"):
        raise RuntimeError(f'rounding_mode is None, "floor" or "trunc", not {rounding_mode!r}.')
    quotient = np.floor_divide if rounding_mode == "floor" else _truncated_quotient
    zeros: list[Formula] = [lambda g, y: np.zeros_like(g), lambda g, x, y: np.zeros_like(g)]
    kernel = _division(quotient, *zeros, keeps_factor=True)
    if rounding_mode == "trunc" and common is dtypes.BFLOAT16 and not is_single(other):
        kernel = replace(kernel, compute=lambda x, y: np.trunc(dtypes.convert(x / y, common)))
    return kernel(input, other)


declare("true_divide", div, any_two, complex=True)


def _power(base: Array, exponent: Array) -> Any:
    if base.dtype.kind in "fc":
        return declaring.in_float64(np.power)(base, exponent)
    # With a negative exponent, only 1 and -1 give a whole number.
    negative = exponent < 0
    powers = base ** np.where(negative, exponent & True, exponent)
    return np.where(negative & (np.abs(base) != 1), 0, powers)


_POWER_GRADIENTS: list[Formula] = [
    lambda g, x, y: np.where(y == 0, 0, g * y * x ** (y - 1)),
    lambda g, x, y, out: g * np.where((x == 0) & (y >= 0), 0, out * np.log(x)),
]
_POWER = Kernel(_power, _POWER_GRADIENTS, sees_numbers=False)
_POWER_FORMS: list[Form] = [lambda input, exponent: declaring.NOT_TWO_NUMBERS[0](input, exponent)]


@pointwise("pow", complex=True, forms=_POWER_FORMS)
def power(input: TensorOrNumber, exponent: TensorOrNumber) -> Tensor:
    common = result_type(input, exponent)
    if isinstance(exponent, int) and exponent < 0 and not common.has_gradients:
        raise RuntimeError("An integer tensor has no negative powers: convert it with .float().")
    if isinstance(exponent, Tensor) and common is BOOL and input is not True:
        raise dtypes.no_kernel("pow", common)
    if common.is_complex and isinstance(exponent, Tensor | complex):
        raise NotSimulated(
            "Complex powers are simulated here only with a real number as the exponent."
        )
    result = _POWER(input, exponent)
    if not isinstance(exponent, Tensor):
        return result
    # PyTorch keeps the result, whichever gradient is wanted.
    return save_for_backward(result if isinstance(input, Tensor) else result.contiguous(), RESULT)


declare("square", lambda input: power(input, 2), complex=True)


@operation(forms=_POWER_FORMS)
def float_power(input: TensorOrNumber, exponent: TensorOrNumber) -> Tensor:
    return power(*[x.double() if isinstance(x, Tensor) else float(x) for x in (input, exponent)])


@operation(on=["method"])
def float_power_(input: Tensor, exponent: TensorOrNumber) -> Tensor:
    if input.dtype is not dtypes.FLOAT64:
        raise RuntimeError(f"The result is float64, which cannot be written into {input.dtype}.")
    return overwrite_pointwise(float_power, input, exponent)
