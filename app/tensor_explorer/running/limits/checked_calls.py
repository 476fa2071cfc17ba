"""Checks the operators and built-ins that could run for minutes in C, where nothing can stop them.

instrumentation.py makes user code call these. They also send calls on NumPy scalars to its proxy.
"""

from __future__ import annotations

import itertools
import math
import operator
import time
from collections.abc import Callable, Iterator
from functools import partial
from types import BuiltinMethodType, MethodType
from typing import Any

import numpy as np

from ...libraries.limits import NotSimulated
from ...libraries.numpy import CallableProxy, call, int64_indices
from ...libraries.numpy.size_checks import shape_of
from ...libraries.torch.machinery.budget import type_of
from ...traces.recorder import one_step
from .sizes import check_length
from .watchdog import Watchdog

_MAX_BITS = 1_000_000
_SEQUENCES = (str, bytes, bytearray, list, tuple)
_CAN_GROW = (int, *_SEQUENCES)
OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "Add": operator.add,
    "Mult": operator.mul,
    "Pow": operator.pow,
    "LShift": operator.lshift,
    "RShift": operator.rshift,
}
_NO_PROXY = (np.generic, np.ndarray, np.poly1d)
_SHIFTS = ("LShift", "RShift")
_ENDLESS = ("count", "cycle", "repeat", "product", "permutations", "combinations")
# These must stay real types, for comparing with dtypes, so it is their calls that are traced.
_SCALAR_TYPES = {name for name in np.sctypeDict if isinstance(name, str)} - {"int", "float", "str"}
# A scalar, a masked array or a matrix has no proxy. These methods need one all the same, for a
# browser's 32-bit indices or for the arrays that they are given.
_ARRAY_METHODS = {
    *("argmax", "argmin", "argsort", "argpartition", "count", "nonzero", "searchsorted"),
    *("choose", "compress", "conj", "conjugate", "dot", "partition", "put", "repeat", "take"),
}
CHECKED_CALLS = {
    *("range", "pow", "factorial", "sleep", "bytearray"),
    *(*_ENDLESS, *_SCALAR_TYPES, *_ARRAY_METHODS),
}


def apply_operator(name: str, left: Any, right: Any) -> Any:
    return OPERATORS[name](left, check_operands(name, left, right))


def check_operands(name: str, left: Any, right: Any) -> Any:
    """Raise if an operator's result would be too large, and otherwise return `right`."""
    if name in _SHIFTS and (isinstance(left, _NO_PROXY) or isinstance(right, _NO_PROXY)):
        int64_indices.check_shift(right)
    if not isinstance(left, _CAN_GROW):
        return right
    if isinstance(left, int) and isinstance(right, int):
        bits = left.bit_length()
        if name == "Pow":
            _check_bits((bits - 1) * right if bits else 0)
        elif name in ("Mult", "LShift"):
            _check_bits(bits + (right.bit_length() if name == "Mult" else right))
    elif isinstance(left, _SEQUENCES):
        if name == "Add" and isinstance(right, _SEQUENCES):
            check_length(len(left) + len(right))
        elif name == "Mult" and isinstance(right, int):
            check_length(len(left) * right)
    elif name == "Mult" and isinstance(left, int) and isinstance(right, _SEQUENCES):
        check_length(left * len(right))
    return right


def _check_bits(bits: int) -> None:
    if bits > _MAX_BITS:
        raise NotSimulated(
            "That number is too large to work out here: it has hundreds of thousands of digits."
        )


def checked_function(watchdog: Watchdog, function: Any) -> Any:
    """Return a checked stand-in for `function`, if it is the built-in that its name suggests."""
    if function is type:
        return type_of
    if isinstance(function, type) and issubclass(function, np.generic):
        return partial(_cast, function)
    is_method = type(function) in (MethodType, BuiltinMethodType)
    if is_method and issubclass(type(function.__self__), _NO_PROXY):
        return partial(_call_method, function)
    if function is time.sleep:
        return watchdog.sleep
    if any(function is getattr(itertools, name) for name in _ENDLESS):
        return lambda *args, **kwargs: _ticking(watchdog, function(*args, **kwargs))
    if any(function is sized for sized in (range, pow, math.factorial, bytes, bytearray)):
        return partial(_call_checked, function)
    return function


def _cast(scalar_type: type, *args: Any, **kwargs: Any) -> Any:
    if all(isinstance(value, int | float | str) for value in args):
        return scalar_type(*args, **kwargs)
    return CallableProxy(scalar_type, "astype")(*args, **kwargs)


def _call_method(method: MethodType, /, *args: Any, **kwargs: Any) -> Any:
    def unbound(_: object, /, *args: Any, **kwargs: Any) -> Any:
        return method(*args, **kwargs)

    with one_step():
        return call(method.__name__, unbound, (method.__self__, *args), kwargs)


def _ticking(watchdog: Watchdog, items: Iterator[Any]) -> Iterator[Any]:
    return (item for item in items if watchdog.tick())


def _call_checked(function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    if function is range:
        check_length(shape_of(range(*args))[0])
    elif function is pow:
        if len(args) == 2 and not kwargs:
            check_operands("Pow", *args)
    elif args and isinstance(args[0], int):
        if function is math.factorial:
            _check_bits(args[0] * args[0].bit_length())
        check_length(args[0])
    return function(*args, **kwargs)
