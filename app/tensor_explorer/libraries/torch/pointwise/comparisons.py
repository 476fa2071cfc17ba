"""Comparisons, logical and bitwise operations, and those that choose by comparing, like clamp."""

from __future__ import annotations

from functools import partial

import numpy as np

from ..families import Kernel, common_shape, result_type
from ..machinery import dtypes, operation, unspecified
from ..machinery.gradients import unsimulated_gradient
from ..machinery.types import Array, Formula, Number, Tensor, TensorOrNumber
from . import declaring
from .declaring import BOOLEANS, FLOATS, declare, pointwise, predicate, tensor_first, two_tensors

eq = declare("eq", predicate(np.equal), tensor_first, complex=True)
declare("ne not_equal", predicate(np.not_equal), tensor_first, complex=True)
declare("ge greater_equal", predicate(np.greater_equal), tensor_first)
declare("gt greater", predicate(np.greater), tensor_first)
declare("le less_equal", predicate(np.less_equal), tensor_first)
declare("lt less", predicate(np.less), tensor_first)

declare("isnan", predicate(np.isnan), in_place=None, complex=True)
declare(
    "isinf", predicate(np.isinf), in_place=None, complex=True, unspecified=[unspecified.like_input]
)
declare(
    "isfinite",
    predicate(np.isfinite),
    in_place=None,
    complex=True,
    unspecified=[unspecified.like_input],
)
declare("isreal", predicate(np.isreal), in_place=None, complex=True)
for _test in (np.isneginf, np.isposinf, np.signbit):
    declare(_test.__name__, predicate(_test, floats=True), in_place=None)

_logical = partial(declare, in_place=declaring.NO_GRADIENT_IN_PLACE)
_logical("logical_not", predicate(np.logical_not))
for _logic in (np.logical_and, np.logical_or, np.logical_xor):
    _logical(_logic.__name__, predicate(_logic), two_tensors)

bitwise_not = declare("bitwise_not", Kernel(np.invert, refuses=[FLOATS]))
for _name, _kernel in {
    "bitwise_and": Kernel(np.bitwise_and, refuses=[FLOATS]),
    "bitwise_or": Kernel(np.bitwise_or, refuses=[FLOATS]),
    "bitwise_xor": Kernel(np.bitwise_xor, refuses=[FLOATS]),
    "bitwise_left_shift": Kernel(np.left_shift, refuses=[BOOLEANS, FLOATS]),
    "bitwise_right_shift": Kernel(np.right_shift, refuses=[BOOLEANS, FLOATS]),
}.items():
    declare(_name, _kernel, declaring.any_two, forms=declaring.NOT_TWO_NUMBERS)


@operation(complex=True)
def isclose(
    input: Tensor, other: Tensor, rtol: Number = 1e-5, atol: Number = 1e-8, equal_nan: bool = False
) -> Tensor:
    declaring.check_same_type(input, other)
    if rtol < 0 or atol < 0:
        raise RuntimeError(f"Tolerances cannot be negative, but they are {rtol} and {atol}.")
    return predicate(lambda x, y: np.isclose(x, y, rtol, atol, equal_nan))(input, other)


@operation(complex=True)
def allclose(
    input: Tensor, other: Tensor, rtol: Number = 1e-5, atol: Number = 1e-8, equal_nan: bool = False
) -> bool:
    return bool(isclose(input, other, rtol, atol, equal_nan)._array().all())


@operation(complex=True)
def equal(input: Tensor, other: Tensor) -> bool:
    return input._shape == other._shape and bool(eq(input, other)._array().all())


@operation("__contains__", on=["method"])
def contains(input: Tensor, element: TensorOrNumber) -> bool:
    return bool(eq(input, element)._array().any())


def _extreme(function: np.ufunc, loses: np.ufunc) -> Kernel:
    """The kernel of maximum or minimum. In a tie, each operand gets half of the gradient."""

    def share(g: Array, own: Array, other: Array) -> Array:
        return np.where(loses(own, other), 0, np.where(own == other, g / 2, g))

    return Kernel(function, [lambda g, x, y: share(g, x, y), lambda g, x, y: share(g, y, x)])


def _ignoring_nan(function: np.ufunc, wins: np.ufunc) -> Kernel:
    gradients = [
        lambda g, x, y: np.where(wins(x, y) | np.isnan(y), g, 0),
        lambda g, x, y: np.where(wins(x, y) | np.isnan(y), 0, g),
    ]
    return Kernel(function, gradients)


maximum = declare("maximum", _extreme(np.maximum, np.less), two_tensors, in_place=None)
minimum = declare("minimum", _extreme(np.minimum, np.greater), two_tensors, in_place=None)
declare("fmax", _ignoring_nan(np.fmax, np.greater_equal), two_tensors, in_place=None)
declare("fmin", _ignoring_nan(np.fmin, np.less_equal), two_tensors, in_place=None)


@pointwise("clamp", "clip")
def clamp(
    input: Tensor, min: TensorOrNumber | None = None, max: TensorOrNumber | None = None
) -> Tensor:
    limits = [limit for limit in (min, max) if limit is not None]
    if not limits:
        raise RuntimeError("clamp needs a min, a max or both.")
    numbers = [limit for limit in limits if not isinstance(limit, Tensor)]
    tensors = [limit for limit in limits if isinstance(limit, Tensor)]
    if numbers and any(limit.ndim for limit in tensors):
        raise TypeError("The limits of clamp must both be numbers, or both be tensors.")
    for number in numbers:
        dtypes.check_range(number, result_type(input, *limits))

    def compute(values: Array, *bounds: Array) -> Array:
        tests = [test for test, end in ((np.less, min), (np.greater, max)) if end is not None]
        for is_beyond, bound in zip(tests, bounds, strict=True):
            values = np.where(is_beyond(values, bound) | np.isnan(bound), bound, values)
        return values

    gradients: list[Formula] = [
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
    elif len({common_shape(input, limit) for limit in tensors}) > 1:
        # PyTorch's own backward pass can fail here.
        gradients = [unsimulated_gradient("clamp between limits of different shapes")] * 3
    refuses = [BOOLEANS] if numbers or limits[1:] else []
    return Kernel(compute, gradients, refuses=refuses, sees_numbers=False)(input, *limits)


@pointwise()
def clamp_min(input: Tensor, min: TensorOrNumber) -> Tensor:
    return clamp(input, min=min)


@pointwise()
def clamp_max(input: Tensor, max: TensorOrNumber) -> Tensor:
    return clamp(input, max=max)
