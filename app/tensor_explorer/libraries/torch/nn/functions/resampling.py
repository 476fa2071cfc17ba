"""Pooling and interpolation go axis by axis: each output entry reads a few cells of its axis."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache
from math import prod
from typing import Any

import numpy as np

from .....core import Layout, Shape
from .....traces.links.windows import Reads, resampled
from .....traces.model import Kind
from ....limits import NotSimulated
from ...machinery import dtypes, modes
from ...machinery.allocating import allocate, check_fits
from ...machinery.graph import Array
from ...machinery.precision import check_terms
from ...machinery.tensors import Tensor
from .primitives import Use, computed, wide


def _table(reads: Reads, count: int, lanes: int) -> tuple[Array, Array | None]:
    """For `count` outputs, in each of so many lanes."""
    width = reads(np.zeros((1, 1), np.int64))[0].size
    check_fits((lanes, count, width))
    modes.run.budget.charge(lanes * count * width)
    return reads(np.arange(count, dtype=np.int64)[:, None])


def _collected(values: Array, axis: int, reads: Reads, count: int) -> Array:
    size = values.shape[axis]
    cells, weights = _table(reads, count, values.size // size)
    along = (count, *[1] * (-axis - 1))
    total = np.zeros((), values.dtype)
    for tap, column in enumerate(cells.T):
        part = values.take(column.clip(0, size - 1).astype(np.intp), axis)
        part = part if weights is None else part * weights[:, tap].reshape(along)
        is_inside = (column >= 0) & (column < size)
        total = total + (part if is_inside.all() else np.where(is_inside.reshape(along), part, 0))
    return total


def _sent_back(gradient: Array, cells: Array, size: int) -> Array:
    """Each row of the gradient is added into its own lane of `size` cells."""
    lanes = len(gradient)
    places = np.arange(lanes).reshape(-1, *[1] * (gradient.ndim - 1)) * size + cells
    return np.bincount(places.astype(np.intp).ravel(), gradient.ravel(), lanes * size)


def _check_overlap(reads: Sequence[Reads], shape: Shape, dtype: dtypes.DType) -> None:
    """A pooling's gradient is rounded once for each window that a cell lies in."""
    if dtype is not dtype.accumulator:
        tables = (_table(*each, 1)[0] for each in zip(reads, shape[-len(reads) :], strict=True))
        check_terms(prod(np.unique_counts(x[x >= 0]).counts.max(initial=0) for x in tables), dtype)


def _spread(gradient: Array, axis: int, reads: Reads, size: int) -> Array:
    *others, count = (moved := np.moveaxis(gradient, axis, -1)).shape
    cells, weights = _table(reads, count, prod(others))
    shares = moved.reshape(prod(others), count, 1) * (1 if weights is None else weights)
    shares = np.where((cells >= 0) & (cells < size), shares, 0)
    sums = _sent_back(shares, cells.clip(0, size - 1), size)
    return np.moveaxis(sums.reshape(*others, size), -1, axis)


def weighted_sums(
    name: str,
    input: Tensor,
    reads: Sequence[Reads],
    layout: Layout,
    divisor: Callable[[], Any] | None = None,
    kind: Kind = Kind.COMPUTED,
) -> Tensor:
    """`reads` are for the last axes. With a `divisor` it is a pooling, which keeps its input."""
    own, shape, axes, dtype = input._shape, layout.shape, range(-len(reads), 0), input.dtype

    def compute() -> Any:
        values = wide(input)()
        for axis in axes:
            values = _collected(values, axis, reads[axis], shape[axis])
        if divisor is None:
            return values
        if input.is_floating_point():
            return values / divisor()
        return (values - np.fmod(values, divisor())) // divisor()

    def by_input(gradient: Array) -> Array:
        if not gradient.size:
            return np.zeros(own)
        if divisor is not None:
            _check_overlap(reads, shape, dtype)
            gradient = gradient / divisor()
        for axis in axes:
            gradient = _spread(gradient, axis, reads[axis], own[axis])
        return gradient

    use = Use(input, resampled(own, reads, shape), by_input, needs=[input if divisor else None])
    return computed(name, layout, compute, [use], kind)


def _winners(values: Array, reads: Sequence[Reads], shape: Shape) -> tuple[Array, Array]:
    """The largest of each window, and its place in its picture. The first wins a tie."""
    picture = values.shape[-len(reads) :]
    places = np.broadcast_to(np.arange(prod(picture)).reshape(picture), values.shape)
    for axis in range(-1, -len(reads) - 1, -1):
        size = values.shape[axis]
        cells = _table(reads[axis], shape[axis], values.size // size)[0]
        is_inside = (cells >= 0) & (cells < size)
        if not is_inside.any(1).all():
            raise NotSimulated("Max pooling with a window of nothing but padding is not simulated.")
        first = np.where(is_inside, cells, size).min(1).astype(np.intp)
        best, where = values.take(first, axis), places.take(first, axis)
        for column, inside in zip(cells.T[1:], is_inside.T[1:], strict=True):
            entries = column.clip(0, size - 1).astype(np.intp)
            rival = values.take(entries, axis)
            wins = ((rival > best) | (rival != rival)) & inside.reshape(-1, *[1] * (-axis - 1))
            best = np.where(wins, rival, best)
            where = np.where(wins, places.take(entries, axis), where)
        values, places = best, where
    return values, places


def largest(
    name: str, input: Tensor, reads: Sequence[Reads], layout: Layout, return_indices: bool
) -> Tensor | tuple[Tensor, Tensor]:
    own, shape, spatial, dtype = input._shape, layout.shape, len(reads), input.dtype
    read, link = input._view(input._layout)._array, resampled(own, reads, shape)
    found = cache(lambda: _winners(read(), reads, shape))

    def by_input(gradient: Array) -> Array:
        if not gradient.size:
            return np.zeros(own)
        _check_overlap(reads, shape, dtype)
        rows = (prod(own[:-spatial]), prod(shape[-spatial:]))
        sums = _sent_back(gradient.reshape(rows), found()[1].reshape(rows), prod(own[-spatial:]))
        return sums.reshape(own)

    indices = None
    if return_indices:
        indices = allocate(layout, dtypes.INT64, input.is_meta, lambda: found()[1])
        indices._from(Kind.COMPUTED, [input], [link])
    use = Use(input, link, by_input, needs=[input, indices])
    result = computed(name, layout, lambda: found()[0], [use])
    return result if indices is None else (result, indices)
