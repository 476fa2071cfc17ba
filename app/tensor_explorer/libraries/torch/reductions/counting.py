"""Operations that count or look up values: unique, bincount, histc, searchsorted and isin."""

from __future__ import annotations

from math import isfinite
from typing import Any

import numpy as np

from ....traces import links
from ..families import Input, primitive, result_type, values_of
from ..machinery import (
    NotSimulated,
    axis_of,
    check_argument,
    dtypes,
    operation,
    strides,
    unspecified,
)
from ..machinery.dtypes import BOOL, FLOAT32, FLOAT64, INT32, INT64
from ..machinery.gradients import unsimulated_gradient
from ..machinery.precision import check_terms, combine_at
from ..machinery.types import Array, Kind, Number, Tensor, TensorOrNumber

_UNSPECIFIED = [unspecified.larger_storage, unspecified.when_empty]


def _unique(
    input: Tensor, dim: int | None, sort: bool, wants_inverse: bool, wants_counts: bool
) -> Any:
    """The first of each group of equal slices along `dim`, and the inverse and counts if wanted."""
    axis = 0 if dim is None else axis_of(dim, input.ndim, strict=True)
    values = input._array().reshape(-1) if dim is None else input._array()
    count = values.shape[axis]
    if 0 in values.shape[:axis] + values.shape[axis + 1 :]:
        raise RuntimeError(f"Only axis {axis} may be empty here, but the shape is {input._shape}.")
    rows = np.moveaxis(values, axis, 0).reshape(count, values.size // max(count, 1))
    if sort and dim is not None and np.isnan(rows).any():
        raise NotSimulated("unique along an axis is not simulated here for values with a NaN.")
    order = np.lexsort(rows.T[::-1]) if sort and count else np.arange(count)
    is_first = np.ones(count, bool)
    is_first[1:] = (rows[order[1:]] != rows[order[:-1]]).any(1)
    groups = np.empty(count, np.intp)
    groups[order] = is_first.cumsum() - 1

    chosen = values.take(order[is_first], axis)
    slowest_first = [axis, *(own for own in range(chosen.ndim) if own != axis)]
    layout = strides.dense_layout(chosen.shape, slowest_first[::-1], smallest_size=1)
    inverse = groups.reshape(input._shape if dim is None else -1)
    link = links.Inverse(links.taken(chosen.shape, inverse, axis))
    source = Input(input, link, unsimulated_gradient("unique"))
    results = [primitive(layout, input.dtype, lambda: chosen, source, kind=Kind.COPY)]
    if wants_inverse:
        own = links.same_order(input._shape, inverse.shape)
        if dim is not None:
            own = links.reduced(input._shape, slowest_first[1:], inverse.shape)
        results.append(primitive(inverse.shape, INT64, lambda: inverse, Input(input, own)))
    if wants_counts:
        source = Input(input, link if dim is None else None)
        results.append(primitive((chosen.shape[axis],), INT64, lambda: np.bincount(groups), source))
    return tuple(results) if results[1:] else results[0]


@operation(unspecified=_UNSPECIFIED, numpy_keywords=False)
def unique(
    input: Tensor,
    sorted: bool = True,
    return_inverse: bool = False,
    return_counts: bool = False,
    dim: int | None = None,
) -> Any:
    # On a CPU, PyTorch sorts whether it is asked to or not.
    return _unique(input, dim, True, return_inverse, return_counts)


@operation(unspecified=_UNSPECIFIED, numpy_keywords=False)
def unique_consecutive(
    input: Tensor, return_inverse: bool = False, return_counts: bool = False, dim: int | None = None
) -> Any:
    return _unique(input, dim, False, return_inverse, return_counts)


def _bin_link(places: Array, count: int) -> links.Link:
    """Map each value to its bin, for the trace. A value in no bin has the place `count`."""
    link = links.Inverse(links.taken((count + 1,), places, 0))
    return links.Filtered(link, lambda index: index[0] < count)


@operation()
def bincount(input: Tensor, weights: Tensor | None = None, minlength: int = 0) -> Tensor:
    if input.dtype is BOOL or input.dtype.has_gradients:
        raise NotImplementedError(f"bincount counts integers, not {input.dtype}. Use .long().")
    entries = input._array().astype(np.int64)
    if input.ndim != 1 or entries.min(initial=minlength) < 0:
        raise RuntimeError("bincount takes a vector, and no number in it or minlength is negative.")
    if weights is not None and weights._shape != input._shape:
        raise RuntimeError(f"The weights need shape {input._shape}, not {weights._shape}.")
    given = [input] if weights is None or not input.numel() else [input, weights]
    dtype = INT64 if not given[1:] else FLOAT32 if given[1].dtype is FLOAT32 else FLOAT64
    count = max(int(entries.max(initial=-1)) + 1, minlength)

    def totals() -> Any:
        amounts = given[1]._array() if given[1:] else np.ones((), np.int64)
        return combine_at(np.add, np.zeros(count), entries.astype(np.intp), amounts, dtype)

    link = _bin_link(entries, count)
    return primitive((count,), dtype, totals, *(Input(each, link) for each in given))


@operation()
def histc(input: Tensor, bins: int = 100, min: Number = 0, max: Number = 0) -> Tensor:
    if bins <= 0:
        raise RuntimeError(f"The number of bins must be positive, not {bins}.")
    if input.is_meta or (input.numel() and not input._has_values):
        return primitive((bins,), input.dtype, input._array, Input(input, None))
    x = input._array()
    if not input.is_floating_point():
        raise dtypes.no_kernel("histogram", input.dtype)
    first, last = (float(x.min()), float(x.max())) if min == max and x.size else (min, max)
    if not (isfinite(first) and isfinite(last) and first <= last):
        raise RuntimeError(f"A histogram cannot run from {first} to {last}.")
    margin = int(first == last)
    low, high = dtypes.convert((first - margin, last + margin), input.dtype)
    places = (x - low) * bins / (high - low)
    if not np.isfinite(places[(x >= low) & (x <= high)]).all() or np.isinf(high - low):
        raise NotSimulated(f"histc overflows {input.dtype} here. Convert with .double() first.")
    places = np.minimum(places, bins - 1)
    places = np.where((x >= low) & (x <= high), places, bins).astype(np.intp)

    def totals() -> Any:
        counts = np.bincount(places.reshape(-1), minlength=bins + 1)[:bins]
        check_terms(counts.max(), input.dtype)
        return counts

    source = Input(input, _bin_link(places, bins), unsimulated_gradient("histc"))
    return primitive((bins,), input.dtype, totals, source)


def _binary_search(ordered: Array, wanted: Array, right: bool) -> Array:
    """Bisect along the last axis as PyTorch does, so that even unsorted data gives its answer."""
    low, high = np.zeros(wanted.shape, np.intp), np.full(wanted.shape, ordered.shape[-1], np.intp)
    while (is_open := low < high).any():
        middle = np.where(is_open, (low + high) // 2, 0)
        found = np.take_along_axis(ordered, middle, -1)
        is_before = found > wanted if right else found >= wanted
        low = np.where(is_open & ~is_before, middle + 1, low)
        high = np.where(is_open & is_before, middle, high)
    return low


@operation(on=["torch"])
def searchsorted(
    sorted_sequence: Tensor,
    input: TensorOrNumber,
    *,
    out_int32: bool = False,
    right: bool = False,
    side: str | None = None,
    sorter: Tensor | None = None,
) -> Tensor:
    given = [sorted_sequence, input] if isinstance(input, Tensor) else [sorted_sequence]
    lanes, shape = sorted_sequence._shape, input._shape if isinstance(input, Tensor) else ()
    if side not in (None, "right", "left") or (right and side == "left"):
        raise RuntimeError(f'side is "left" or "right", and agrees with right=, so not {side!r}.')
    if not lanes or (lanes[1:] and (not shape or lanes[:-1] != shape[:-1])):
        raise RuntimeError(
            f"The sorted values are one vector, or one for each row of the input. Shape {lanes} is "
            f"neither for {shape}."
        )
    if sorter is not None and (sorter._shape != lanes or sorter.dtype is not INT64):
        raise RuntimeError(f"sorter holds int64 indices of shape {lanes}.")
    ordered = sorted_sequence if sorter is None else sorted_sequence.detach().gather(-1, sorter)
    if (common := result_type(sorted_sequence, input)) is BOOL and 0 not in shape:
        raise dtypes.no_kernel("searchsorted", BOOL)

    def values() -> Array:
        wanted = values_of(input, common).reshape(*lanes[:-1], -1)
        return _binary_search(values_of(ordered, common), wanted, right or side == "right").reshape(
            shape
        )

    searched = links.by_labels(lanes, [*range(len(lanes) - 1), "lane"], shape, range(len(shape)))
    inputs = map(Input, given, [searched, links.same_order(shape, shape)])
    return primitive(shape, INT32 if out_int32 else INT64, values, *inputs)


@operation(on=["torch"])
def bucketize(
    input: TensorOrNumber, boundaries: Tensor, *, out_int32: bool = False, right: bool = False
) -> Tensor:
    if boundaries.ndim != 1:
        raise RuntimeError(f"The boundaries must be a vector, not of shape {boundaries._shape}.")
    return searchsorted(boundaries, input, out_int32=out_int32, right=right)


@operation(on=["torch"])
def isin(
    elements: TensorOrNumber,
    test_elements: TensorOrNumber,
    *,
    assume_unique: bool = False,
    invert: bool = False,
) -> Tensor:
    operands = (elements, test_elements)
    given = [each for each in operands if isinstance(each, Tensor)]
    check_argument("isin", "one of the two", "Tensor", (given or operands)[0])
    if BOOL in map(result_type, operands):
        raise RuntimeError("isin does not take booleans. Convert with .int() first.")
    shape, common = elements._shape if isinstance(elements, Tensor) else (), result_type(*operands)

    def values() -> Any:
        own, tests = (values_of(each, common) for each in operands)
        if assume_unique and np.unique(own).size < own.size:
            raise NotSimulated("isin with assume_unique is not simulated for repeated elements.")
        return np.isin(own, tests, invert=invert)

    traced = [links.same_order(shape, shape)] if isinstance(elements, Tensor) else []
    if isinstance(test_elements, Tensor):
        own = range(-test_elements.ndim, 0)
        traced.append(links.by_labels(test_elements._shape, own, shape, range(len(shape))))
    return primitive(shape, BOOL, values, *map(Input, given, traced))
