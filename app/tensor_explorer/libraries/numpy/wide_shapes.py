"""Reimplements NumPy's shape and index arithmetic, for sizes that overflow 32-bit NumPy."""

from __future__ import annotations

from collections.abc import Callable
from math import prod
from typing import Any

import numpy as np

from ...core import Shape, TensorError, broadcasting


def _sizes(shape: Any) -> Shape:
    sizes = tuple(np.ravel(shape).tolist())
    if min(sizes, default=0) < 0 or prod(sizes) >= 2**63:
        raise ValueError(f"{sizes} is not the shape of any array.")
    return sizes


def broadcast_shapes(*shapes: Any) -> Shape:
    try:
        return _sizes(broadcasting.broadcast_shapes(*map(_sizes, shapes)))
    except TensorError as error:
        raise ValueError(str(error)) from None


def ravel_multi_index(multi_index: Any, dims: Any, mode: Any = "raise", order: str = "C") -> Any:
    sizes = _sizes(dims)
    axes = [*zip(multi_index, sizes, np.broadcast_to(mode, len(sizes)), strict=True)]
    flat = np.int64(0)
    for entries, size, how in axes[::-1] if order == "F" else axes:
        entries = np.asarray(entries).astype(np.int64, casting="same_kind")
        within = entries % size if how == "wrap" else entries.clip(0, size - 1)
        if how == "raise" and np.any(within != entries):
            raise ValueError("invalid entry in coordinates array")
        flat = flat * size + within
    return flat


def unravel_index(indices: Any, shape: Any, order: str = "C") -> tuple[Any, ...]:
    sizes, rest = _sizes(shape), np.asarray(indices).astype(np.int64, casting="same_kind")
    for outside in rest[(rest < 0) | (rest >= prod(sizes))]:
        raise ValueError(f"index {outside} is out of bounds for array with size {prod(sizes)}")
    # As in NumPy, the entries are columns of one array.
    entries = np.empty((*rest.shape, len(sizes)), np.int64)
    for axis in range(len(sizes))[:: 1 if order == "F" else -1]:
        rest, entries[..., axis] = divmod(rest, sizes[axis])
    return tuple(np.moveaxis(entries, -1, 0))


FUNCTIONS: dict[str, Callable[..., Any]] = {
    each.__name__: each for each in (broadcast_shapes, ravel_multi_index, unravel_index)
}
