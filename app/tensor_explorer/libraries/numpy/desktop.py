"""Makes the indices of 32-bit NumPy, as in Pyodide, behave as they do on a 64-bit computer.

`site/numpy_patches.py` has made int64 the default integer there, and int32 C's `int`. What is left
of C's `long` is the type of an index or a count. It is widened in a result, and a call that
would need more than its 32 bits is declined.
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
# NumPy cuts an index down to 32 bits without a word. These are the places of such arguments.
_INDEX_PLACES = {
    **dict.fromkeys(("index", "assign", "flat", "take", "put", "at", "reduceat", "repeat"), 1),
    **dict.fromkeys(("take_along_axis", "put_along_axis", "delete", "insert"), 1),
    **dict.fromkeys(("partition", "argpartition"), 1),
    **dict.fromkeys(("choose", "bincount"), 0),
}
_INDEX_KEYWORDS = ("indices", "ind", "obj", "kth", "repeats", "sorter")
# What NumPy says when a size or a count does not fit, in words that a desktop uses only past 2**63.
_LIMITS = (
    *("array is too big", "iterator is too large", "Maximum allowed", "dimensions are too large"),
    *("dimensions too large", "larger than the maximum possible size", "index-sized integer"),
    *("C ssize_t", "lam value too large"),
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


def run(name: str, function: Callable[..., Any], args: list[Any], kwargs: dict[str, Any]) -> Any:
    """Call NumPy, and decline where a desktop would have used more than 32 bits."""
    if not IS_32_BIT:
        return function(*args, **kwargs)
    name = name.rpartition(".")[2]
    try:
        if (place := _INDEX_PLACES.get(name)) is not None:
            _check_indices((*args[place : place + 1], *map(kwargs.get, _INDEX_KEYWORDS)))
        elif name in wide_shapes.FUNCTIONS:
            _check_indices((*args, *kwargs.values()))
        if name == "reduceat" and len(args) > 1 and np.asarray(args[1]).dtype.kind in "iu":
            args = [args[0], np.asarray(args[1], np.intp), *args[2:]]  # It takes no other.
        return function(*args, **kwargs)
    except (ValueError, OverflowError, IndexError) as error:
        if not any(words in str(error) for words in _LIMITS):
            raise
    if name in wide_shapes.FUNCTIONS:
        return wide_shapes.FUNCTIONS[name](*args, **kwargs)
    raise NotSimulated(
        "That is too large: NumPy in a browser has 32 bits for a size or an index, and cannot "
        'describe more than 2 GB, even as a view. Use torch\'s expand or device="meta", which '
        "work at any size."
    )


def _check_indices(indices: object) -> None:
    if isinstance(indices, tuple):
        for each in indices:
            _check_indices(each)
    elif isinstance(indices, int | np.integer):
        if not -(2**31) <= indices < 2**31:
            raise OverflowError("cannot fit this into an index-sized integer")
    elif isinstance(indices, list | np.ndarray):
        array = np.asarray(indices)
        if array.size and array.dtype.kind in "iu":
            _check_indices((array.min(), array.max()))
