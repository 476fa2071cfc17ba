"""The shared code of scatter operations, which put each value where its index says."""

from __future__ import annotations

from contextlib import suppress
from functools import cache
from typing import Any

import numpy as np

from ....traces import links
from ..machinery import as_non_view, dtypes, on_meta
from ..machinery.budget import NotHeld
from ..machinery.gradients import Input, value_reader
from ..machinery.precision import combine_at
from ..machinery.types import Array, DType, Kind, Tensor
from .primitives import primitive

Key = tuple[Array, ...]
REDUCTIONS: dict[str, np.ufunc] = {"sum": np.add, "mean": np.add, "prod": np.multiply}
REDUCTIONS |= {"amax": np.maximum, "amin": np.minimum}


def entries_of(index: Tensor, size: int, error: type[Exception]) -> Array:
    """The values of an index, which must be from 0 to below `size`."""
    entries = index._array()
    if (outside := entries[(entries < 0) | (entries >= size)]).size:
        raise error(f"Index {outside[0]} is out of range: use 0 to {size - 1} for this axis.")
    return entries


def scatter(
    input: Tensor,
    axis: int,
    index: Tensor,
    source: Tensor,
    reduce: str = "",
    include_self: bool = True,
    error: type[Exception] = RuntimeError,
    adds_in: DType | None = None,
) -> Tensor:
    """A copy of the input, with the source put at an index of the same shape along an axis.

    Without `reduce`, the last value for a place wins. With it, each step is rounded to `adds_in`,
    by default the accumulator's type.
    """
    if not input.ndim:
        vectors = index.reshape(-1), source.reshape(-1)
        result = scatter(input[None], 0, *vectors, reduce, include_self, error, adds_in)
        return as_non_view(result[0])
    shape, dtype, keeps_old = input._shape, input.dtype, bool(reduce) and include_self

    @cache
    def key() -> Key:
        grid = list(np.indices(index._shape, sparse=True))
        grid[axis] = entries_of(index, shape[axis], error).astype(np.intp)
        return tuple(grid)

    def values() -> Array:
        running = (adds_in or dtype.accumulator) if dtype.is_floating_point else dtype
        old, new = (dtypes.convert(each._array(), running) for each in (input, source))
        return _put_values(old, key(), new, reduce, include_self, running)

    def weights() -> tuple[Any, Any]:
        if reduce in ("", "sum"):
            return 1, 1
        return _weights(read_old(), key(), read_new(), read_result(), reduce, include_self)

    def by_input(g: Array) -> Array:
        share = np.array(g * weights()[0])
        if not keeps_old:
            share[key()] = 0
        return share

    kept = moved = None
    if not on_meta(input, index, source) and index._has_values:
        with suppress(NotHeld):
            places = links.indexed(shape, key())
            moved = links.Inverse(places) if reduce else links.assigned(places, index._shape)
            kept = links.same_order(shape, shape) if keeps_old else links.untouched(shape, places)
    inputs = [
        Input(input, kept, by_input, [] if reduce == "sum" else [index]),
        Input(index, moved),
        Input(source, moved, lambda g: g[key()] * weights()[1], [index]),
    ]
    result = primitive(shape, dtype, values, *inputs, kind=Kind.COMPUTED if reduce else Kind.COPY)
    read_old, read_new, read_result = map(value_reader, (input, source, result))
    return result


def _put_values(
    old: Array, key: Key, new: Array, reduce: str, include_self: bool, dtype: DType | None = None
) -> Array:
    """A copy of `old`, with the `new` values put in at `key`, or combined there by `reduce`."""
    result = old.copy()
    if not reduce:
        result[key] = new
        return result
    if not include_self:  # An extreme may start from any of the values that take part.
        result[key] = new if reduce in ("amax", "amin") else REDUCTIONS[reduce].identity
    result = combine_at(REDUCTIONS[reduce], result, key, new, dtype or dtypes.of_numpy(old.dtype))
    if reduce != "mean":
        return result
    divide = np.floor_divide if result.dtype.kind in "iu" else np.divide
    counts = _counts(old, key, new, include_self)
    if dtype and dtype.is_floating_point:  # PyTorch counts in that type too, where a count stalls.
        counts = counts.clip(max=2**dtype.digits)
    return np.asarray(divide(result, counts))


def _counts(old: Array, key: Key, new: Array, include_self: bool) -> Array:
    """How many values are combined at each place."""
    old_ones, new_ones = np.ones(old.shape, np.int64), np.ones(new.shape, np.int64)
    return _put_values(old_ones, key, new_ones, "sum", include_self)


def _weights(
    old: Array, key: Key, new: Array, result: Array, reduce: str, include_self: bool
) -> tuple[Any, Any]:
    """How much the result changes with each old value, and with each new one."""
    if reduce == "mean":
        share = 1 / _counts(old, key, new, include_self)
        return share, share[key]
    if reduce == "prod":  # The product of the others. Dividing would not do where there is a zero.
        zeros = _put_values((old == 0) * 1, key, (new == 0) * 1, "sum", include_self)
        old_factor, new_factor = (np.where(each == 0, 1, each) for each in (old, new))
        rest = _put_values(old_factor, key, new_factor, "prod", include_self)
        by_new = np.where(zeros[key] > (new == 0), 0, rest[key] / new_factor)
        return np.where(zeros > (old == 0), 0, rest / old_factor), by_new
    old_wins, new_wins = (old == result) * 1, (new == result[key]) * 1
    ties = _put_values(old_wins, key, new_wins, "sum", True)
    return old_wins / ties, new_wins / ties[key]
