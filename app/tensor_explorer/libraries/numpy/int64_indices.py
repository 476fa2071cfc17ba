"""Makes the indices of 32-bit NumPy, as in Pyodide, behave as they do on a 64-bit computer.

`site/packing/numpy_patches.py` has made int64 the default integer there, and int32 C's `int`. What
is left of C's `long` is the type of an index or a count. It is widened in a result, and a call that
would need more than its 32 bits is declined: it raises `NotSimulated`.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided

from ..limits import NotSimulated
from . import wide_shapes
from .memory import address, owner

IS_32_BIT = np.dtype(np.intp).itemsize == 4

TYPES: dict[str, type] = {
    **dict.fromkeys(("intp", "long"), np.int64),
    **dict.fromkeys(("uintp", "ulong"), np.uint64),
}
"""NumPy's names for the types that differ."""

_WIDE = {"l": np.dtype(np.int64), "L": np.dtype(np.uint64)} if IS_32_BIT else {}
# The position of the argument that NumPy silently truncates to 32 bits.
_INDEX_PLACES = {
    **dict.fromkeys(("index", "assign", "flat", "take", "put", "at", "reduceat", "repeat"), 1),
    **dict.fromkeys(("take_along_axis", "put_along_axis", "delete", "insert"), 1),
    **dict.fromkeys(("partition", "argpartition", "pad", "left_shift", "right_shift"), 1),
    **dict.fromkeys(("bitwise_left_shift", "bitwise_right_shift"), 1),
    **dict.fromkeys(("choose", "bincount"), 0),
}
_INDEX_KEYWORDS = ("indices", "ind", "obj", "kth", "repeats", "sorter")
_SAMPLERS = {
    *("binomial", "negative_binomial", "multinomial", "geometric", "hypergeometric"),
    *("logseries", "poisson", "zipf", "tomaxint"),
}
# What NumPy says when a size or a count does not fit, in words that a desktop uses only past 2**63.
_LIMITS = (
    *("array is too big", "iterator is too large", "Maximum allowed", "dimensions are too large"),
    *("dimensions too large", "larger than the maximum possible size", "index-sized integer"),
    *("C ssize_t",),
)


def widened(value: Any) -> Any:
    """An array, scalar or dtype that NumPy returned, with 64 bits in place of a `long`."""
    wide = _WIDE.get(getattr(value, "dtype", value).char)
    if wide is None:
        return value
    if isinstance(value, np.dtype):
        return wide
    if type(value) is not np.ndarray or value.base is None:
        return value.astype(wide)
    root = owner(value)
    if root.dtype != value.dtype:
        return value.astype(wide)
    # Widen the owner, so that a view keeps its gaps: nonzero returns columns of one array.
    first = (address(value) - address(root)) // value.itemsize
    strides = [2 * stride for stride in value.strides]
    return as_strided(root.astype(wide).ravel("K")[first:], value.shape, strides)


class _TooWide(Exception):
    """A number that 32 bits cannot hold."""


def run(name: str, function: Callable[..., Any], args: list[Any], kwargs: dict[str, Any]) -> Any:
    """Call NumPy, and decline where a desktop would have used more than 32 bits."""
    if not IS_32_BIT:
        return function(*args, **kwargs)
    name = name.rpartition(".")[2]
    try:
        if name in _SAMPLERS and type(getattr(function, "__self__", None)).__name__ != "Generator":
            return _sample(name, function, args, kwargs)
        if (place := _INDEX_PLACES.get(name)) is not None:
            _check_width((*args[place : place + 1], *map(kwargs.get, _INDEX_KEYWORDS)))
        elif name in wide_shapes.FUNCTIONS:
            _check_width((*args, *kwargs.values()))
        if name == "reduceat":
            args = [*args[:1], *map(_narrowed, args[1:2]), *args[2:]]
        return function(*args, **kwargs)
    except (_TooWide, ValueError, OverflowError, IndexError) as error:
        if not (isinstance(error, _TooWide) or any(words in str(error) for words in _LIMITS)):
            raise
    if name in wide_shapes.FUNCTIONS:
        return wide_shapes.FUNCTIONS[name](*args, **kwargs)
    raise NotSimulated(
        "That is too large: NumPy in a browser has 32 bits for a size, an index or a count, and "
        "cannot describe more than 2 GB, even as a view. Use smaller numbers, or torch's expand "
        'or device="meta", which work at any size.'
    )


def check_shift(bits: object) -> None:
    """Check the count of a `<<` or `>>` on a value that has no proxy, such as a scalar."""
    run("left_shift", lambda *_: None, [None, bits], {})


def _sample(name: str, draw: Callable[..., Any], args: list[Any], kwargs: dict[str, Any]) -> Any:
    """Call a sampler that counts in a `long`, and decline where it would saturate."""
    given = (*args, *kwargs.values())
    # zipf draws again instead, which shows only with a long tail.
    if name == "tomaxint" or (name == "zipf" and np.any(np.less(kwargs.get("a", args[:1]), 2))):
        raise NotSimulated(
            f"A browser has too few bits for these numbers of np.random.{name}. Those of "
            "np.random.default_rng() have enough."
        )
    _check_width(given, bits=31)  # Two of them may be added.
    drawn = draw(*map(_narrowed, args), **{key: _narrowed(kwargs[key]) for key in kwargs})
    _check_width(drawn, bits=31)
    return drawn


def _narrowed(value: Any) -> Any:
    """Cast an integer array to `long`, for the few functions that take no other integers."""
    is_integer = isinstance(value, np.ndarray) and value.dtype.kind in "iu"
    return value.astype(np.intp) if is_integer else value


def _check_width(value: object, bits: int = 32) -> None:
    if isinstance(value, tuple):
        for each in value:
            _check_width(each, bits)
    elif isinstance(value, int | np.integer):
        if abs(int(value)) >> (bits - 1):
            raise _TooWide
    elif isinstance(value, list | np.ndarray | np.poly1d):
        array = np.asarray(value)
        if array.size and array.dtype.kind in "iu":
            _check_width((array.min(), array.max()), bits)
