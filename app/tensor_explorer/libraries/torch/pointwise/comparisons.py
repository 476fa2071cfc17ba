"""Comparisons, logic and bits, and the operations that choose between operands by comparing."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..families import Kernel
from ..families.pointwise import result_type
from ..families.primitives import Formula
from ..families.views import common_shape
from ..machinery import doubts, dtypes, operation
from ..machinery.gradients import declining
from ..machinery.types import Array, Number, Tensor, TensorOrNumber
from . import declaring
from .declaring import BOOLEANS, FLOATS, binary, of_tensors, pointwise, predicate, unary

eq = binary("eq", predicate(np.equal), complex=True)
binary("ne not_equal", predicate(np.not_equal), complex=True)
binary("ge greater_equal", predicate(np.greater_equal))
binary("gt greater", predicate(np.greater))
binary("le less_equal", predicate(np.less_equal))
binary("lt less", predicate(np.less))

unary("isnan", predicate(np.isnan), in_place=None, complex=True)
unary("isinf", predicate(np.isinf), in_place=None, complex=True, doubts=[doubts.like_input])
unary("isfinite", predicate(np.isfinite), in_place=None, complex=True, doubts=[doubts.like_input])
unary("isreal", predicate(np.isreal), in_place=None, complex=True)
for _test in (np.isneginf, np.isposinf, np.signbit):
    unary(_test.__name__, predicate(_test, floats=True), in_place=None)

unary("logical_not", predicate(np.logical_not), in_place=declaring.NO_GRADIENT_IN_PLACE)
for _logic in (np.logical_and, np.logical_or, np.logical_xor):
    of_tensors(_logic.__name__, predicate(_logic), in_place=declaring.NO_GRADIENT_IN_PLACE)

bitwise_not = unary("bitwise_not", Kernel(np.invert, refuses=[FLOATS]))
for _name, _kernel in {
    "bitwise_and": Kernel(np.bitwise_and, refuses=[FLOATS]),
    "bitwise_or": Kernel(np.bitwise_or, refuses=[FLOATS]),
    "bitwise_xor": Kernel(np.bitwise_xor, refuses=[FLOATS]),
    "bitwise_left_shift": Kernel(np.left_shift, refuses=[BOOLEANS, FLOATS]),
    "bitwise_right_shift": Kernel(np.right_shift, refuses=[BOOLEANS, FLOATS]),
}.items():
    declaring.of_operands(_name, _kernel, forms=declaring.ONE_TENSOR_AT_LEAST)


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
    """The larger or the smaller of two. In a tie, each gets half of the gradient."""

    def share(g: Array, own: Array, other: Array) -> Any:
        return np.where(loses(own, other), 0, np.where(own == other, g / 2, g))

    return Kernel(function, [lambda g, x, y: share(g, x, y), lambda g, x, y: share(g, y, x)])


def _ignoring_nan(function: np.ufunc, wins: np.ufunc) -> Kernel:
    gradients = [
        lambda g, x, y: np.where(wins(x, y) | np.isnan(y), g, 0),
        lambda g, x, y: np.where(wins(x, y) | np.isnan(y), 0, g),
    ]
    return Kernel(function, gradients)


maximum = of_tensors("maximum", _extreme(np.maximum, np.less), in_place=None)
minimum = of_tensors("minimum", _extreme(np.minimum, np.greater), in_place=None)
of_tensors("fmax", _ignoring_nan(np.fmax, np.greater_equal), in_place=None)
of_tensors("fmin", _ignoring_nan(np.fmin, np.less_equal), in_place=None)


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
        gradients = [declining("clamp between limits of different shapes")] * 3
    refuses = [BOOLEANS] if numbers or limits[1:] else []
    return Kernel(compute, gradients, refuses=refuses, sees_numbers=False)(input, *limits)


@pointwise()
def clamp_min(input: Tensor, min: TensorOrNumber) -> Tensor:
    return clamp(input, min=min)


@pointwise()
def clamp_max(input: Tensor, max: TensorOrNumber) -> Tensor:
    return clamp(input, max=max)
