"""Declares an element-wise operation from its kernel alone, and makes the common kinds of kernel.

`families/primitives.py` says how to read a gradient such as `lambda g, x: g * np.cos(x)`.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ..families import Kernel, overwrite_pointwise
from ..families.primitives import Formula
from ..machinery import dtypes, operation
from ..machinery.arguments import Form
from ..machinery.dtypes import Category
from ..machinery.types import Array, Tensor, TensorOrNumber

Operation = Callable[..., Tensor]
BOOLEANS, INTEGERS, FLOATS = Category.BOOL, Category.INTEGER, Category.FLOAT

pointwise = partial(operation, in_place=overwrite_pointwise)
NO_GRADIENT_IN_PLACE = partial(overwrite_pointwise, has_gradient=False)
"""For the operations whose in-place form has no proper gradient in PyTorch."""
ONE_TENSOR_AT_LEAST: list[Form] = [
    lambda input, other: isinstance(input, Tensor) or isinstance(other, Tensor)
]


def unary(names: str, kernel: Kernel, **options: Any) -> Operation:
    @pointwise(*names.split(), **options)
    def function(input: Tensor) -> Tensor:
        return kernel(input)

    return function


def binary(names: str, kernel: Kernel, **options: Any) -> Operation:
    """Declare an operation of a tensor and a tensor or a number."""

    @pointwise(*names.split(), **options)
    def function(input: Tensor, other: TensorOrNumber) -> Tensor:
        return kernel(input, other)

    return function


def of_tensors(names: str, kernel: Kernel, **options: Any) -> Operation:
    """Declare an operation of two tensors."""

    @pointwise(*names.split(), **options)
    def function(input: Tensor, other: Tensor) -> Tensor:
        return kernel(input, other)

    return function


def of_operands(names: str, kernel: Kernel, **options: Any) -> Operation:
    """Declare an operation of two operands, either of which may be a number."""

    @pointwise(*names.split(), **options)
    def function(input: TensorOrNumber, other: TensorOrNumber) -> Tensor:
        return kernel(input, other)

    return function


def in_float64(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compute in float64, so that every machine rounds to the same float32."""
    return lambda *arrays: function(
        *(dtypes.widened(array, dtypes.of_numpy(array.dtype)) for array in arrays)
    )


def real_function(function: Callable[..., Any], *gradients: Formula) -> Kernel:
    return Kernel(in_float64(function), gradients, floats=True, is_slow=True)


def predicate(function: Callable[..., Any], floats: bool = False) -> Kernel:
    return Kernel(function, gives=dtypes.BOOL, floats=floats)


def flat(g: Array) -> Any:
    """The gradient of a function that is made of steps."""
    return np.zeros_like(g)


def undefined(g: Array) -> None:
    raise RuntimeError("PyTorch has no gradient for this operation. Use detach() before it.")


def check_same_type(input: Tensor, other: Tensor) -> None:
    if input.dtype is not other.dtype:
        raise RuntimeError(f"{input.dtype} and {other.dtype} must match: convert one of them.")
