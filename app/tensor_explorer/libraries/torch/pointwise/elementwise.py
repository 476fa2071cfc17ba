"""Arithmetic and comparisons as functions, methods and in-place methods."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import wraps
from typing import Any

import numpy as np

from ....errors import failures
from ....traces import recorder
from ....traces.model import Kind
from ...limits import NotSimulated
from ..machinery import arguments, dtypes, modes
from ..machinery.allocating import on_meta
from ..machinery.arguments import TensorOrNumber
from ..machinery.budget import LARGE
from ..machinery.dtypes import BOOL, DType, Number
from ..machinery.gradients import ZERO, check_writable, declining, derived, keeping
from ..machinery.operations import operation
from ..machinery.strides import CONTIGUOUS
from ..machinery.tensors import Origin, Tensor, called
from ..memory import writing
from ..memory.copying import clone
from ..memory.views import common_shape
from .kernels import (
    BINARY,
    BOOLEANS,
    ROUNDED_DIVISION,
    UNARY,
    Array,
    Kernel,
    is_single,
    result_type,
    undefined,
)

Function = Callable[..., Tensor]

# PyTorch has no proper gradient for the in-place forms of these.
_UNTRACKED_IN_PLACE = ("acosh", "asinh", "atanh", "logical")


def _scaled(name: str, input: TensorOrNumber, other: TensorOrNumber, alpha: Number) -> Tensor:
    if type(alpha) is int and alpha == 1:
        return BINARY[name](name, input, other)
    common = result_type(input, other)
    if isinstance(alpha, bool) and common is not BOOL:
        raise RuntimeError(f"For {common}, alpha must be a number, not {alpha}.")
    if not isinstance(alpha, int) and not common.has_gradients:
        raise RuntimeError(f"For {common}, alpha must be a whole number, not {alpha}.")
    if isinstance(alpha, complex) and not common.is_complex:
        raise RuntimeError(f"For {common}, alpha must be a real number, not {alpha}.")
    kernel, scale = BINARY[name], dtypes.converted(alpha, common)
    by_input, by_other = kernel.gradients
    scaled = Kernel(
        lambda x, y: kernel.compute(x, y * scale),
        [by_input, lambda g: by_other(g) * np.conj(alpha)],
    )
    return scaled(name, input, other)


def leading_factor(factor: TensorOrNumber) -> Number:
    """Old code puts the factor before the tensors, as in `w.add_(-rate, gradient)`."""
    number: Number = arguments.checked("this call", "the factor", "Number", factor)
    return number


def add(
    input: TensorOrNumber, other: TensorOrNumber, last: Tensor | None = None, *, alpha: Number = 1
) -> Tensor:
    if last is not None:
        other, alpha = last, leading_factor(other)
    return _scaled("add", input, other, alpha)


def sub(
    input: TensorOrNumber, other: TensorOrNumber, last: Tensor | None = None, *, alpha: Number = 1
) -> Tensor:
    if last is not None:
        other, alpha = last, leading_factor(other)
    _check_subtraction(input, other)
    return _scaled("sub", input, other, alpha)


def _check_subtraction(*operands: TensorOrNumber) -> None:
    for each in operands:
        if getattr(each, "dtype", type(each)) in (BOOL, bool):
            raise RuntimeError("Booleans cannot be subtracted. To invert a mask use ~, or else ^.")


def div(
    input: TensorOrNumber, other: TensorOrNumber, *, rounding_mode: str | None = None
) -> Tensor:
    if rounding_mode is None:
        return BINARY["div"]("div", input, other)
    if (common := result_type(input, other)).is_complex:
        raise dtypes.no_kernel("rounded division", common)
    if rounding_mode not in ROUNDED_DIVISION:
        raise RuntimeError(f'rounding_mode is None, "floor" or "trunc", not {rounding_mode!r}.')
    kernel = ROUNDED_DIVISION[rounding_mode]
    if rounding_mode == "trunc" and common is dtypes.BFLOAT16 and not is_single(other):
        kernel = replace(kernel, compute=lambda x, y: np.trunc(dtypes.converted(x / y, common)))
    return called(kernel("div", input, other), "DivBackward2")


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
    result = BINARY["pow"]("pow", input, exponent)
    if not isinstance(exponent, Tensor):
        return result
    if not isinstance(input, Tensor) and not result.is_contiguous():
        row_major = clone(result, memory_format=CONTIGUOUS)
        result = row_major._from(Kind.COMPUTED, [exponent], result._links)
    keeping(result, result)  # PyTorch keeps the result, whichever gradient is wanted.
    return called(result, "PowBackward1" if isinstance(input, Tensor) else "PowBackward2")


def square(input: Tensor) -> Tensor:
    return power(input, 2)


def absolute(input: Tensor) -> Tensor:
    kernel = UNARY["abs"]
    return (replace(kernel, gives=input.dtype.real) if input.dtype.is_complex else kernel)(
        "abs", input
    )


def neg(input: Tensor) -> Tensor:
    if input.dtype is BOOL:
        raise RuntimeError("A boolean tensor has no negative. To invert a mask, use ~.")
    return UNARY["neg"]("neg", input)


def positive(input: Tensor) -> Tensor:
    if input.dtype is BOOL:
        raise RuntimeError("A boolean tensor takes no sign.")
    return input


def relu(input: Tensor) -> Tensor:
    if input.dtype is BOOL:
        raise RuntimeError("relu does not take booleans. Convert with .float() first.")
    return UNARY["relu"]("relu", input)


def rounded(input: Tensor, *, decimals: int | None = None) -> Tensor:
    if decimals is not None and not input.is_floating_point():
        raise dtypes.no_kernel("round with decimals", input.dtype)
    kernel = replace(
        UNARY["round"],
        compute=lambda x: np.round(dtypes.converted(x, input.dtype.accumulator), decimals or 0),
    )
    return called(kernel("round", input), f"RoundBackward{int(decimals is not None)}")


def clamp(
    input: Tensor, min: TensorOrNumber | None = None, max: TensorOrNumber | None = None
) -> Tensor:
    limits = [limit for limit in (min, max) if limit is not None]
    if not limits:
        raise RuntimeError("clamp needs a min, a max or both.")
    numbers = [limit for limit in limits if not isinstance(limit, Tensor)]
    if numbers and any(isinstance(limit, Tensor) and limit.ndim for limit in limits):
        raise TypeError("The limits of clamp must both be numbers, or both be tensors.")
    common = result_type(input, *limits)
    for number in numbers:
        dtypes.check_range(number, common)

    def compute(values: Array, *bounds: Array) -> Array:
        tests = [test for test, end in ((np.less, min), (np.greater, max)) if end is not None]
        for is_beyond, bound in zip(tests, bounds, strict=True):
            values = np.where(is_beyond(values, bound) | np.isnan(bound), bound, values)
        return values

    gradients: list[Callable[..., Any]] = [
        lambda g, x, y, z: np.where((x >= y) & (x <= z), g, 0),
        lambda g, x, y, z: np.where((x < y) & (y < z), g, 0),
        lambda g, x, y, z: np.where((x > z) | (z < y), g, 0),
    ]
    if not limits[1:]:
        within, beyond = (np.greater_equal, np.less) if max is None else (np.less_equal, np.greater)
        gradients = [
            lambda g, x, y: np.where(within(x, y), g, 0),
            lambda g, x, y: np.where(beyond(x, y), g, 0),
        ]
    elif not numbers and _stretch_differently(input, *limits):
        gradients = [declining("clamp between limits of different shapes")] * 3
    refuses = [BOOLEANS] if numbers or limits[1:] else []
    kernel = Kernel(compute, gradients, refuses=refuses, sees_numbers=False)
    return called(kernel("clamp", input, *limits), f"ClampBackward{int(bool(numbers))}")


def _stretch_differently(input: Tensor, *limits: Any) -> bool:
    """Whether clamp's limits do that to its input. PyTorch's own backward pass can then fail."""
    return len({common_shape(input, limit) for limit in limits}) > 1


def unary(name: str, kernel: Kernel) -> Function:
    def function(input: Tensor) -> Tensor:
        return kernel(name, input)

    function.__name__ = name
    return function


def _binary(name: str) -> Function:
    is_remainder = name in ("fmod", "remainder")

    def of_operands(input: TensorOrNumber, other: TensorOrNumber) -> Tensor:
        kernel = BINARY[name]
        if is_remainder and isinstance(other, Tensor):
            kernel = replace(kernel, grad_fn=f"{name.title()}Backward1")
            if not isinstance(input, Tensor):
                kernel = replace(kernel, gradients=[undefined] * 2, grad_fn="NotImplemented")
        return kernel(name, input, other)

    def of_tensors(input: Tensor, other: Tensor) -> Tensor:
        return BINARY[name](name, input, other)

    function = of_tensors if name.startswith(("logical", "maximum", "minimum")) else of_operands
    function.__name__ = name
    return function


def _check_cast(dtype: DType, target: Tensor) -> None:
    if dtype.category > target.dtype.category:
        raise RuntimeError(
            f"The result is {dtype}, which cannot be written into {target.dtype}. Convert the "
            "target first, or leave out the in-place form."
        ) from None


def _check_no_growth(target: Tensor, others: list[Tensor]) -> None:
    if (shape := common_shape(target, *others)) != target._shape:
        error = RuntimeError(
            f"The result has shape {shape}, and an in-place target of {target._shape} cannot "
            "grow. Write it without the in-place form, as in x = x + y."
        )
        raise recorder.explained(error, *failures.failed_stretch(shape, target._shape))


def _update(name: str, target: Tensor, other: TensorOrNumber) -> Tensor:
    """Arithmetic in place without a history, as in `w -= step`. It needs no tensor in between."""
    kernel, operands = BINARY[name], (target, other)
    if name == "sub":
        _check_subtraction(target, other)
    tensors = (target, other) if isinstance(other, Tensor) else (target,)
    common, layout, links, _ = kernel.plan(name, operands)
    on_meta(*tensors)
    if common is not target.dtype:
        _check_cast(common, target)

    def values() -> Any:
        if layout.size >= LARGE:
            modes.run.budget.check(layout.size, common.itemsize)
        computed = kernel.values(operands, common, layout.size)
        if layout.size >= LARGE:
            modes.run.budget.charge(layout.size)
        # `store` rounds to the target's type.
        return computed if common is target.dtype else dtypes.converted(computed, common)

    writing.store(target, values)
    return target._from(Kind.WRITE, tensors, links)


def in_place(function: Function) -> Function:
    """The `name_` form: the same values, written into the first argument."""

    @wraps(function)
    def write(input: Tensor, *args: Any, **kwargs: Any) -> Tensor:
        given = (*args, *kwargs.values()) if kwargs else args
        others = [each for each in given if isinstance(each, Tensor)]
        is_tracked = check_writable(input, *others)
        if function is absolute and input.dtype.is_complex:
            raise RuntimeError("The abs of complex numbers is real, so it has no in-place form.")
        if is_tracked and function.__name__.startswith(_UNTRACKED_IN_PLACE):
            raise NotSimulated(f"{function.__name__}_ is not simulated here with gradients.")
        if may_overlap := writing.may_overlap_any(input, others):
            writing.check_not_expanded(input)
            for other in others:
                writing.check_no_partial_overlap(input, other)
        for other in others:
            if other._shape != input._shape:
                _check_no_growth(input, others)
        if function in _ARITHMETIC and len(args) == 1 and not (kwargs or is_tracked or may_overlap):
            return _update(_ARITHMETIC[function], input, args[0])
        try:
            # A gradient may need the values that are about to be overwritten.
            before = clone(input) if is_tracked else input
            result = function(before, *args, **kwargs)
        except NotImplementedError:
            # PyTorch checks the cast before it looks for a kernel.
            _check_cast(result_type(input, *args, *others), input)
            raise
        _check_cast(result.dtype, input)
        writing.check_order_is_irrelevant(input, *others)
        writing.overwrite(input, result)
        origin = result._origin or Origin(Kind.COMPUTED, [before, *others])
        inputs = [input if each is before else each for each in origin.inputs]
        input._from(Kind.WRITE, inputs, origin.links)
        if result.dtype.has_gradients or not is_tracked:
            return input
        name = f"{function.__name__.title()}Backward{len(others)}"
        return derived(input, name, *[ZERO] * len(inputs))

    return write


def offer(function: Function, *names: str, writes: bool = True) -> Function:
    """As a function and a method and, if it `writes`, as an in-place method too."""
    for name in names or [function.__name__]:
        operation(name)(function)
        if writes:
            operation(f"{name}_", on=["method"])(in_place(function))
    return function


def true_divide(input: TensorOrNumber, other: TensorOrNumber) -> Tensor:
    return div(input, other)


_ALIASES = {"multiply": "mul", "subtract": "sub", "divide": "div", "clip": "clamp"}
_ALIASES |= {"absolute": "abs", "negative": "neg", "not_equal": "ne"}
_ALIASES |= {"greater": "gt", "greater_equal": "ge", "less": "lt", "less_equal": "le"}

ELEMENTWISE = {name: unary(name, kernel) for name, kernel in UNARY.items()}
ELEMENTWISE |= {name: _binary(name) for name in BINARY}
ELEMENTWISE |= {"add": add, "sub": sub, "div": div, "pow": power, "square": square, "neg": neg}
ELEMENTWISE |= {"round": rounded, "clamp": clamp, "relu": relu, "true_divide": true_divide}
ELEMENTWISE |= {"abs": absolute}
ELEMENTWISE |= {alias: ELEMENTWISE[name] for alias, name in _ALIASES.items()}
_ARITHMETIC = {ELEMENTWISE[name]: name for name in ("add", "sub", "mul", "div")}
for _name, _function in ELEMENTWISE.items():
    offer(_function, _name, writes=not _name.startswith(("is", "maximum", "minimum")))


@operation()
def isclose(
    input: Tensor, other: Tensor, rtol: Number = 1e-5, atol: Number = 1e-8, equal_nan: bool = False
) -> Tensor:
    if input.dtype is not other.dtype:
        raise RuntimeError(f"{input.dtype} and {other.dtype} must match: convert one of them.")
    if rtol < 0 or atol < 0:
        raise RuntimeError(f"Tolerances cannot be negative, but they are {rtol} and {atol}.")
    kernel = Kernel(lambda x, y: np.isclose(x, y, rtol, atol, equal_nan), gives=BOOL)
    return kernel("isclose", input, other)


@operation()
def allclose(
    input: Tensor, other: Tensor, rtol: Number = 1e-5, atol: Number = 1e-8, equal_nan: bool = False
) -> bool:
    return bool(isclose(input, other, rtol, atol, equal_nan)._array().all())


@operation()
def equal(input: Tensor, other: Tensor) -> bool:
    return input._shape == other._shape and bool(BINARY["eq"]("eq", input, other)._array().all())


@operation("__contains__", on=["method"])
def contains(input: Tensor, element: TensorOrNumber) -> bool:
    return bool(BINARY["eq"]("eq", input, element)._array().any())
