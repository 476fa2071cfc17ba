"""Helpers that declare an element-wise operation from its `Kernel`, and build common kernels.

A kernel is a NumPy function with its gradients, each a `Formula`: `lambda g, x: g * np.cos(x)`.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ..families import Kernel, overwrite_pointwise
from ..machinery import dtypes, operation
from ..machinery.composing import tensors_in
from ..machinery.dtypes import Category
from ..machinery.types import Array, Form, Formula, Tensor, TensorOrNumber

Operation = Callable[..., Tensor]
ArrayFunction = Callable[..., Any]
BOOLEANS, INTEGERS, FLOATS = Category.BOOL, Category.INTEGER, Category.FLOAT

pointwise = partial(operation, in_place=overwrite_pointwise)
NO_GRADIENT_IN_PLACE = partial(overwrite_pointwise, has_gradient=False)
"""For the operations whose in-place form has no proper gradient in PyTorch."""
NOT_TWO_NUMBERS: list[Form] = [lambda input, other: bool(tensors_in([input, other]))]


def _unary(kernel: Operation, input: Tensor) -> Tensor:
    return kernel(input)


def declare(names: str, kernel: Operation, call: Operation = _unary, **options: Any) -> Operation:
    """Declare an operation that applies a kernel or a function, under space-separated names.

    `call` gives it its signature: by default one tensor, or else one of the functions below.
    """
    return pointwise(*names.split(), **options)(partial(call, kernel))


def two_tensors(kernel: Operation, input: Tensor, other: Tensor) -> Tensor:
    return kernel(input, other)


def tensor_first(kernel: Operation, input: Tensor, other: TensorOrNumber) -> Tensor:
    return kernel(input, other)


def any_two(kernel: Operation, input: TensorOrNumber, other: TensorOrNumber) -> Tensor:
    return kernel(input, other)


def in_float64(function: ArrayFunction) -> ArrayFunction:
    """Wrap a function to compute in float64, so that every machine rounds to the same float32."""
    return lambda *arrays: function(
        *(dtypes.widen(array, dtypes.of_numpy(array.dtype)) for array in arrays)
    )


def real_function(function: ArrayFunction, *gradients: Formula) -> Kernel:
    """The kernel of a function such as sin, which gives floats even for integers."""
    return Kernel(in_float64(function), gradients, floats=True, is_slow=True)


def predicate(function: ArrayFunction, floats: bool = False) -> Kernel:
    return Kernel(function, gives=dtypes.BOOL, floats=floats)


def zero_gradient(g: Array) -> Array:
    return np.zeros_like(g)


def no_gradient(g: Array) -> None:
    raise RuntimeError("PyTorch has no gradient for this operation. Use detach() before it.")


def refuse_booleans(message: str) -> Callable[..., None]:
    def check(*operands: TensorOrNumber) -> None:
        for each in operands:
            if getattr(each, "dtype", type(each)) in (dtypes.BOOL, bool):
                raise RuntimeError(message)

    return check


def check_same_type(input: Tensor, other: Tensor) -> None:
    if input.dtype is not other.dtype:
        raise RuntimeError(f"{input.dtype} and {other.dtype} must match: convert one of them.")
