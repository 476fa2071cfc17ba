"""Sums, products, quotients and powers, element by element."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ..families import RESULT, Kernel, overwrite_pointwise
from ..families.pointwise import is_single, result_type
from ..families.primitives import Formula
from ..machinery import NotSimulated, checked, dtypes, keeping, operation
from ..machinery.arguments import Form
from ..machinery.dtypes import BOOL
from ..machinery.types import Array, Number, Tensor, TensorOrNumber
from .declaring import (
    BOOLEANS,
    ONE_TENSOR_AT_LEAST,
    binary,
    flat,
    in_float64,
    of_operands,
    pointwise,
    real_function,
    unary,
    undefined,
)


def _check_subtraction(*operands: TensorOrNumber) -> None:
    for each in operands:
        if getattr(each, "dtype", type(each)) in (BOOL, bool):
            raise RuntimeError("Booleans cannot be subtracted. To invert a mask use ~, or else ^.")


def _check_negation(input: Tensor) -> None:
    if input.dtype is BOOL:
        raise RuntimeError("A boolean tensor has no negative. To invert a mask, use ~.")


def _with_shortcut(kernel: Kernel) -> dict[str, Any]:
    return {"in_place": partial(overwrite_pointwise, shortcut=kernel), "complex": True}


_ADD = Kernel(np.add, [lambda g: g, lambda g: g])
_SUB = Kernel(np.subtract, [lambda g: g, lambda g: -g], check=_check_subtraction)
_MUL = Kernel(np.multiply, [lambda g, y: g * y, lambda g, x: g * x], keeps_factor=True)
_DIV = Kernel(
    np.divide,
    [lambda g, y: g / y, lambda g, x, y: -g * (x / y / y)],
    floats=True,
    keeps_factor=True,
)

mul = of_operands("mul multiply", _MUL, **_with_shortcut(_MUL))
neg = unary(
    "neg negative", Kernel(np.negative, [lambda g: -g], check=_check_negation), complex=True
)
reciprocal = unary(
    "reciprocal", real_function(np.reciprocal, lambda g, out: -g * out**2), complex=True
)


@operation()
def positive(input: Tensor) -> Tensor:
    if input.dtype is BOOL:
        raise RuntimeError("A boolean tensor takes no sign.")
    return input


def _in_new_order(factor: Number, count: int, *operands: Any) -> Any:
    """The factor and `count` operands. Old code puts it before the last, as in `w.add_(-lr, g)`."""
    if operands[count] is None:
        return factor, *operands[:count]
    input, leading, *others = operands
    if factor != 1 or not all(isinstance(each, Tensor) for each in (input, *others)):
        raise TypeError("This takes its factor either by name, or second and among tensors.")
    return checked("this call", "the factor", "Number", leading), input, *others


def _scaled(kernel: Kernel, alpha: Number, input: TensorOrNumber, other: TensorOrNumber) -> Tensor:
    if type(alpha) is int and alpha == 1:
        return kernel(input, other)
    common = result_type(input, other)
    if isinstance(alpha, bool) and common is not BOOL:
        raise RuntimeError(f"For {common}, alpha must be a number, not {alpha}.")
    if not isinstance(alpha, int) and not common.has_gradients:
        raise RuntimeError(f"For {common}, alpha must be a whole number, not {alpha}.")
    if isinstance(alpha, complex) and not common.is_complex:
        raise RuntimeError(f"For {common}, alpha must be a real number, not {alpha}.")
    scale, (by_input, by_other) = dtypes.converted(alpha, common), kernel.gradients
    gradients = [by_input, lambda g: by_other(g) * np.conj(alpha)]
    scaled = Kernel(lambda x, y: kernel.compute(x, y * scale), gradients, check=kernel.check)
    return scaled(input, other)


@operation(**_with_shortcut(_ADD))
def add(
    input: TensorOrNumber, other: TensorOrNumber, last: Tensor | None = None, *, alpha: Number = 1
) -> Tensor:
    return _scaled(_ADD, *_in_new_order(alpha, 2, input, other, last))


@operation("sub", "subtract", **_with_shortcut(_SUB))
def sub(
    input: TensorOrNumber, other: TensorOrNumber, last: Tensor | None = None, *, alpha: Number = 1
) -> Tensor:
    return _scaled(_SUB, *_in_new_order(alpha, 2, input, other, last))


@operation(on=["torch"])
def rsub(input: Tensor, other: TensorOrNumber, *, alpha: Number = 1) -> Tensor:
    return _scaled(_SUB, alpha, other, input)


def _add_product(value: Number, input: Tensor, first: Tensor, second: Tensor) -> Tensor:
    scale = dtypes.fitted(value, result_type(input, first, second).accumulator)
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
def add_scaled(
    combine: Any,
    input: Tensor,
    tensor1: TensorOrNumber,
    tensor2: Tensor,
    last: Tensor | None = None,
    *,
    value: Number = 1,
) -> Any:
    if last is None and not isinstance(tensor1, Tensor):
        raise TypeError("This takes three tensors. Give a number as value=.")
    return combine(*_in_new_order(value, 3, input, tensor1, tensor2, last))


def _dividing(function: Any, *gradients: Formula, keeps_factor: bool = False) -> Kernel:
    def divide(dividend: Array, divisor: Array) -> Any:
        if divisor.dtype.kind != "f" and not divisor.all():
            raise RuntimeError("ZeroDivisionError: an integer was divided by zero.")
        return function(dividend, divisor)

    return Kernel(divide, gradients, refuses=[BOOLEANS], keeps_factor=keeps_factor)


def _truncated_quotient(dividend: Array, divisor: Array) -> Any:
    if dividend.dtype.kind == "f":
        return np.trunc(dividend / divisor)
    return (dividend - np.fmod(dividend, divisor)) // divisor


def _remainder(dividend: Array, divisor: Array) -> Any:
    """Like NumPy's, except that a zero keeps the sign of the dividend."""
    rest = np.fmod(dividend, divisor)
    return np.where(rest == 0, rest, np.remainder(dividend, divisor))


def _no_floor_gradient(g: Array) -> None:
    raise RuntimeError('PyTorch has no gradient for //. Use div with rounding_mode="floor".')


_REMAINDER = _dividing(_remainder, lambda g: g, lambda g, x, y: -g * (x // y))
of_operands(
    "floor_divide", _dividing(np.floor_divide, *[_no_floor_gradient] * 2, keeps_factor=True)
)
binary("fmod", _dividing(np.fmod, lambda g: g, lambda g, x, y: -g * np.trunc(x / y)))


@pointwise(forms=ONE_TENSOR_AT_LEAST)
def remainder(input: TensorOrNumber, other: TensorOrNumber) -> Tensor:
    if isinstance(input, Tensor):
        return _REMAINDER(input, other)
    return replace(_REMAINDER, gradients=[undefined] * 2)(input, other)


@operation("div", "divide", **_with_shortcut(_DIV))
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
    kernel = _dividing(quotient, lambda g, y: flat(g), lambda g, x, y: flat(g), keeps_factor=True)
    if rounding_mode == "trunc" and common is dtypes.BFLOAT16 and not is_single(other):
        kernel = replace(kernel, compute=lambda x, y: np.trunc(dtypes.converted(x / y, common)))
    return kernel(input, other)


@pointwise(complex=True)
def true_divide(input: TensorOrNumber, other: TensorOrNumber) -> Tensor:
    return div(input, other)


def _power(base: Array, exponent: Array) -> Any:
    if base.dtype.kind in "fc":
        return in_float64(np.power)(base, exponent)
    # With a negative exponent, only 1 and -1 give a whole number.
    negative = exponent < 0
    powers = base ** np.where(negative, exponent & True, exponent)
    return np.where(negative & (np.abs(base) != 1), 0, powers)


_POWER_GRADIENTS: list[Formula] = [
    lambda g, x, y: np.where(y == 0, 0, g * y * x ** (y - 1)),
    lambda g, x, y, out: g * np.where((x == 0) & (y >= 0), 0, out * np.log(x)),
]
_POWER = Kernel(_power, _POWER_GRADIENTS, sees_numbers=False)
_POWER_FORMS: list[Form] = [lambda input, exponent: ONE_TENSOR_AT_LEAST[0](input, exponent)]


@pointwise("pow", complex=True, forms=_POWER_FORMS)
def power(input: TensorOrNumber, exponent: TensorOrNumber) -> Tensor:
    common = result_type(input, exponent)
    if isinstance(exponent, int) and exponent < 0 and not common.has_gradients:
        raise RuntimeError("An integer tensor has no negative powers: convert it with .float().")
    if isinstance(exponent, Tensor) and common is BOOL and input is not True:
        raise dtypes.no_kernel("pow", common)
    if common.is_complex and (isinstance(exponent, Tensor | complex)):
        raise NotSimulated(
            "Complex powers are simulated here only with a real number as the exponent."
        )
    result = _POWER(input, exponent)
    if not isinstance(exponent, Tensor):
        return result
    # PyTorch keeps the result, whichever gradient is wanted.
    return keeping(result if isinstance(input, Tensor) else result.contiguous(), RESULT)


@pointwise(complex=True)
def square(input: Tensor) -> Tensor:
    return power(input, 2)


@operation(forms=_POWER_FORMS)
def float_power(input: TensorOrNumber, exponent: TensorOrNumber) -> Tensor:
    return power(*[x.double() if isinstance(x, Tensor) else float(x) for x in (input, exponent)])


@operation(on=["method"])
def float_power_(input: Tensor, exponent: TensorOrNumber) -> Tensor:
    if input.dtype is not dtypes.FLOAT64:
        raise RuntimeError(f"The result is float64, which cannot be written into {input.dtype}.")
    return overwrite_pointwise(float_power, input, exponent)
