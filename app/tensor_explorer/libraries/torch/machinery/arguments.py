"""Checks an operation's arguments. The annotation of a parameter says what it accepts."""

from __future__ import annotations

import inspect
import operator
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from typing import Any, cast

import numpy as np

from ...limits import NotSimulated
from . import dtypes
from .budget import Unknown, needs_values
from .devices import Device, resolved
from .dtypes import DType, Number
from .strides import MemoryFormat
from .tensors import Tensor
from .types import Form as Form
from .types import Ints, TensorOrNumber, Tensors

Check = Callable[[Any], Any]
_UNPACK = " Recurrent and attention layers return a pair: unpack it, as in `output, _ = layer(x)`."


class WrongType(TypeError):
    """Its message is the kind of thing that was wanted."""


def is_array(value: object) -> bool:
    """Whether it is a NumPy array, real or behind the proxy."""
    return not isinstance(value, (Tensor, np.generic)) and hasattr(type(value), "__array__")


def integer(value: Any) -> int:
    if type(value) is int:
        return value
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        raise WrongType("a whole number")
    return int(value.__index__())


def integers(value: Any) -> Ints:
    # PyTorch looks at the type of the first entry alone.
    if isinstance(value, (tuple, list)) and not (value and type(value[0]) is bool):
        try:
            return tuple(map(operator.index, value))
        except TypeError:
            pass
    raise WrongType("a tuple of whole numbers")


def number(value: Any) -> Number:
    if type(value) is float or (type(value) is int and -(2**63) <= value < 2**63):
        return value
    if isinstance(value, np.complex64):
        raise NotSimulated("PyTorch drops a part of this NumPy number. Use complex() of it.")
    if isinstance(value, np.generic) or (isinstance(value, Tensor) and value.ndim == 0):
        if isinstance(value, Tensor) and value.requires_grad:
            raise NotSimulated(
                "A tensor with gradients is not simulated as this number: detach it."
            )
        value = value.item()
    if isinstance(value, Unknown):
        raise needs_values("Computing with this number")
    if isinstance(value, complex):
        return cast(float, value)  # Only operations that take complex values get it.
    if not isinstance(value, bool | int | float):
        raise WrongType("a number")
    if isinstance(value, int) and not -(2**63) <= value < 2**63:
        raise OverflowError("That integer does not fit in 64 bits.")
    return value


def operand(value: Any) -> TensorOrNumber:
    try:
        return value if isinstance(value, Tensor) else number(value)
    except WrongType:
        raise WrongType("a tensor or a number") from None


def _tensors(value: Any) -> Tensors:
    if isinstance(value, tuple | list) and all(isinstance(entry, Tensor) for entry in value):
        return tuple(value)
    raise WrongType("a list of tensors")


def instance(kind: type, wanted: str) -> Callable[[Any], Any]:
    def check(value: Any) -> Any:
        if not isinstance(value, kind):
            raise WrongType(wanted)
        return value

    return check


def dtype(value: Any) -> DType:
    for python_type, meant in (
        (bool, dtypes.BOOL),
        (int, dtypes.INT64),
        (float, dtypes.FLOAT64),
        (complex, dtypes.COMPLEX128),
    ):
        if value is python_type:
            return meant
    if not isinstance(value, DType):
        raise WrongType("a type such as torch.float32")
    return value


CHECKS: dict[str, Check] = {
    "Any": lambda value: value,
    "bool": instance(bool, "True or False"),
    "Device": lambda value: resolved(Device(value)),
    "Dims": lambda value: integers(value) if isinstance(value, tuple | list) else (integer(value),),
    "DType": dtype,
    "float": lambda value: float(number(value)),
    "int": integer,
    "int | Ints": lambda value: (integers if isinstance(value, tuple | list) else integer)(value),
    "Ints": integers,
    "Ints | Layout": integers,
    "MemoryFormat": instance(MemoryFormat, "a format such as torch.channels_last"),
    "Number": number,
    "TensorOrNumber": operand,
    "str": instance(str, "a string"),
    "Tensor": instance(Tensor, "a tensor"),
    "Tensors": _tensors,
}


def _is_complex(value: Any) -> bool:
    if isinstance(value, Tensor):
        return value.dtype.is_complex
    if isinstance(value, (tuple, list)):
        return any(map(_is_complex, value))
    return isinstance(value, complex) or (isinstance(value, DType) and value.is_complex)


def _only_real(operation: str, check: Check) -> Check:
    def real_check(value: Any) -> Any:
        if _is_complex(value := check(value)):
            raise NotSimulated(
                f"{operation} is not simulated here for complex numbers. Arithmetic and views are, "
                "and torch.view_as_real gives the parts as floats."
            )
        return value

    return real_check


def takes_tensor(annotation: str) -> bool:
    return annotation.removesuffix(" | None") in ("Tensor", "TensorOrNumber", "Any")


@cache
def checker(operation: str, parameter: str, annotation: str, takes_complex: bool = True) -> Check:
    check, is_optional = CHECKS[annotation.removesuffix(" | None")], annotation.endswith(" | None")
    may_be_complex = any(word in annotation for word in ("Tensor", "Number", "DType", "Any"))
    if may_be_complex and not takes_complex:
        check = _only_real(operation, check)

    def named_check(value: Any) -> Any:
        if value is None and is_optional:
            return None
        try:
            return check(value)
        except WrongType as wanted:
            given = f"{value!r:.60}" if isinstance(value, tuple | float) else type(value).__name__
            advice = " Convert it with torch.from_numpy." if is_array(value) else ""
            is_pair = isinstance(value, tuple) and value and isinstance(value[0], Tensor)
            if is_pair and takes_tensor(annotation):
                given, advice = "a tuple", _UNPACK
            raise TypeError(
                f"In {operation}(), {parameter} must be {wanted}, not {given}.{advice}"
            ) from None

    return named_check


def checked(operation: str, parameter: str, annotation: str, value: Any) -> Any:
    return checker(operation, parameter, annotation)(value)


def check_form(name: str, forms: Sequence[Form], args: Any, kwargs: dict[str, Any]) -> None:
    for form in forms:
        with suppress(TypeError):
            if form(*args, **kwargs):
                return
    usages = " or ".join(f"{name}{inspect.signature(form)}" for form in forms)
    kinds = [type(each).__name__ for each in args]
    kinds += [f"{keyword}={type(each).__name__}" for keyword, each in kwargs.items()]
    raise TypeError(
        f"PyTorch has no {name}({', '.join(kinds)}). It has {usages.replace('Ellipsis', '...')}."
    )
