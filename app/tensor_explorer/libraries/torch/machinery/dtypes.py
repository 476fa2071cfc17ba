"""PyTorch's dtypes, with their rules for type promotion and for converting values."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property, partial, reduce
from typing import Any

import numpy as np
from numpy import ndarray
from numpy.typing import NDArray

from ....core import codings
from ...limits import NotSimulated
from . import modes

Number = bool | int | float
_EXTREME = 2.0**40


class Category(IntEnum):
    """The kinds of dtype, in the order in which they promote."""

    BOOL = 0
    INTEGER = 1
    FLOAT = 2
    COMPLEX = 3


@dataclass(frozen=True, eq=False, repr=False)
class DType:
    """`torch.dtype`. `cast` is the name of the method that converts to it, such as `long`."""

    name: str
    cast: str
    category: Category
    coding: codings.Coding | None = None
    # The rest follow from those. They are no properties, since every operation asks for them.
    numpy: np.dtype[Any] = field(init=False)
    """The type of its values in an array. NumPy has no bfloat16, but float32 holds them all."""
    stored: np.dtype[Any] = field(init=False)
    itemsize: int = field(init=False)
    is_floating_point: bool = field(init=False)
    is_complex: bool = field(init=False)
    has_gradients: bool = field(init=False)
    digits: int = field(init=False)
    """How many binary digits its numbers have."""

    def __post_init__(self) -> None:
        settle = partial(object.__setattr__, self)
        settle("numpy", np.dtype(np.float32 if self.coding else self.name))
        settle("stored", self.coding.on(np.float16) if self.coding else self.numpy)
        settle("itemsize", self.stored.itemsize)
        settle("is_floating_point", self.category is Category.FLOAT)
        settle("is_complex", self.category is Category.COMPLEX)
        settle("has_gradients", self.category >= Category.FLOAT)
        if self.has_gradients:
            digits = 8 if self.name == "bfloat16" else np.finfo(self.numpy).nmant + 1
        else:
            digits = 1 if self.name == "bool" else 8 * self.itemsize - self.is_signed
        settle("digits", digits)

    @property
    def old_name(self) -> str:
        """The name of its legacy tensor class, such as "FloatTensor"."""
        if self.is_complex:
            return f"Complex{self.real.old_name}"
        return "BFloat16Tensor" if self is BFLOAT16 else f"{self.cast.title()}Tensor"

    @property
    def largest(self) -> float:
        """The largest finite value of a float type."""
        return math.ldexp(2 - 2.0 ** (1 - self.digits), np.finfo(self.numpy).maxexp - 1)

    @cached_property
    def accumulator(self) -> DType:
        """The dtype in which most of PyTorch's kernels sum values of this dtype."""
        return FLOAT32 if self.is_floating_point and self.itemsize <= 4 else widest(self)

    @property
    def is_signed(self) -> bool:
        return self.numpy.kind not in "bu"

    @property
    def real(self) -> DType:
        return {COMPLEX64: FLOAT32, COMPLEX128: FLOAT64}.get(self, self)

    @property
    def complex(self) -> DType:
        if self is FLOAT16:
            raise NotSimulated("Complex numbers of float16 are not simulated here. Use .float().")
        return COMPLEX128 if self.real is FLOAT64 else COMPLEX64

    def __repr__(self) -> str:
        return f"torch.{self.name}"


BOOL = DType("bool", "bool", Category.BOOL)
UINT8 = DType("uint8", "byte", Category.INTEGER)
INT8 = DType("int8", "char", Category.INTEGER)
INT16 = DType("int16", "short", Category.INTEGER)
INT32 = DType("int32", "int", Category.INTEGER)
INT64 = DType("int64", "long", Category.INTEGER)
FLOAT16 = DType("float16", "half", Category.FLOAT)
FLOAT32 = DType("float32", "float", Category.FLOAT)
FLOAT64 = DType("float64", "double", Category.FLOAT)
BFLOAT16 = DType("bfloat16", "bfloat16", Category.FLOAT, codings.BFLOAT16)
COMPLEX64 = DType("complex64", "cfloat", Category.COMPLEX)
COMPLEX128 = DType("complex128", "cdouble", Category.COMPLEX)

_INTEGERS = (UINT8, INT8, INT16, INT32, INT64)
DTYPES = (BOOL, *_INTEGERS, BFLOAT16, FLOAT16, FLOAT32, FLOAT64, COMPLEX64, COMPLEX128)
_BY_NUMPY = {dtype.numpy.str: dtype for dtype in DTYPES if not dtype.coding}


def of_numpy(dtype: np.dtype[Any]) -> DType:
    if dtype.str in _BY_NUMPY:
        return _BY_NUMPY[dtype.str]
    if dtype.kind not in "iufc":
        raise TypeError(f"A tensor holds numbers or booleans, so it cannot hold {dtype}.")
    if not dtype.isnative:
        raise ValueError("PyTorch needs the machine's own byte order: convert with astype first.")
    names = ", ".join(known.name for known in DTYPES)
    raise NotSimulated(f"Tensors of {dtype} are not simulated here. These types are: {names}.")


def default() -> DType:
    """The type of a Python float, and of a new tensor that names none."""
    return modes.run.default_dtype or FLOAT32


def of_number(number: Number) -> DType:
    if isinstance(number, int):
        return BOOL if isinstance(number, bool) else INT64
    return default() if isinstance(number, float) else default().complex


def promote_types(first: DType, second: DType) -> DType:
    """The common type of two. Unlike in NumPy, a float never widens for an integer."""
    both_inexact = first.has_gradients and second.has_gradients
    if first is second or (first.category != second.category and not both_inexact):
        return max(first, second, key=lambda dtype: dtype.category)
    return of_numpy(np.promote_types(first.numpy, second.numpy))


def promote_groups(*groups: Iterable[DType]) -> DType:
    """The common dtype of operands, grouped as tensors with axes, 0-d tensors and numbers.

    A later group decides only if it brings a higher category.
    """
    winners = [reduce(promote_types, group, BOOL) for group in groups]
    winner = max(winners, key=lambda dtype: dtype.category)
    if winner.is_complex:  # An earlier float still decides the precision.
        return next(each for each in winners if each.has_gradients).complex
    return winner


def float_type(dtype: DType) -> DType:
    return dtype if dtype.has_gradients else default()


def widest(dtype: DType) -> DType:
    """The widest dtype of this category. A sum that is made in it is rounded only once."""
    return COMPLEX128 if dtype.is_complex else FLOAT64 if dtype.is_floating_point else INT64


def widen(values: Any, dtype: DType) -> NDArray[Any]:
    """Round values to a type, and then convert them to the type to add up in."""
    rounded = convert(values, dtype)
    if dtype.accumulator is FLOAT32:
        if not modes.run.widens:
            return convert(rounded, FLOAT32)
        modes.run.widened_extremes |= is_extreme(rounded)
    return convert(rounded, widest(dtype))


def is_extreme(values: NDArray[Any]) -> bool:
    """Whether a finite value is so large that a product of three could overflow float32."""
    if values.itemsize < FLOAT32.itemsize:
        return False
    flat = values.ravel("K")
    if float(flat.dot(flat)) < _EXTREME**2:  # The quick answer, for nearly all.
        return False
    return bool((np.abs(flat[np.isfinite(flat)]) >= _EXTREME).any())


def convert(values: Any, dtype: DType) -> NDArray[Any]:
    """Convert values to a dtype. Out of an integer dtype's range, the result is that of x86."""
    if type(values) is ndarray:
        if values.dtype is dtype.stored:
            return values
        array = values
    else:
        array = np.asarray(values, np.int64 if type(values) is int else None)
    kind = array.dtype.kind
    if kind == "c" and not dtype.is_complex and dtype is not BOOL:
        array = array.real
    if dtype.coding:
        return np.asarray(dtype.coding.decode(dtype.coding.encode(array)))
    if not dtype.has_gradients and dtype is not BOOL and kind in "fc":
        register = np.iinfo(np.int64 if dtype in (INT64, UINT8) else np.int32)
        wide = array.astype(np.float64)
        fits = np.abs(wide) < -float(register.min)
        array = np.where(fits, wide, float(register.min)).astype(register.dtype)
    return array.astype(dtype.numpy, copy=False)


def check_range(number: Number, dtype: DType) -> None:
    """Raise unless a number fits a type. A negative integer may wrap into uint8."""
    fits = not number.imag or dtype.is_complex or dtype is BOOL
    if dtype.has_gradients:
        parts = (number.real, number.imag)
        fits &= all(not math.isfinite(part) or abs(part) <= dtype.largest for part in parts)
    elif dtype is not BOOL:
        limits = np.iinfo(dtype.numpy)
        lowest = -limits.max if dtype is UINT8 and isinstance(number, int) else limits.min
        fits &= lowest <= number.real <= limits.max
    if not fits:
        raise RuntimeError(f"The value {number} does not fit in {dtype}.")


def convert_checked(number: Number, dtype: DType) -> NDArray[Any]:
    check_range(number, dtype)
    return convert(number, dtype)


def convert_scalar(number: Number, dtype: DType) -> NDArray[Any]:
    """Convert a number as for a 0-d tensor: it must fit, but a 16-bit float overflows to inf."""
    return (
        convert(number, dtype) if dtype in (FLOAT16, BFLOAT16) else convert_checked(number, dtype)
    )


def no_kernel(operation: str, dtype: DType) -> NotImplementedError:
    """PyTorch's own error for a type that an operation does not take."""
    other = ".long()" if dtype.is_floating_point else ".float()"
    return NotImplementedError(f"PyTorch has no {operation} for {dtype}: convert with {other}.")
