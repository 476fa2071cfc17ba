"""Sorting, and what is read from a sorted order: topk, median, kthvalue, mode and quantile."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from ....traces import links, recorder
from ....traces.model import Note
from .. import families
from ..machinery import NotSimulated, as_non_view, axis_of, dtypes, operation, strides
from ..machinery.allocating import allocate
from ..machinery.dtypes import BOOL, FLOAT32, FLOAT64, INT64
from ..machinery.modes import current_operation
from ..machinery.types import Array, Form, Kind, Layout, Tensor, TensorOrNumber
from .aggregates import check_not_empty, tie_gradient


def _note_ties() -> None:
    name = current_operation()
    text = f"PyTorch leaves the order of ties in {name} open. Here the earliest comes first."
    recorder.add_run_note(Note("simulation", text))


def _sort(input: Tensor, axis: int, descending: bool, layout: Layout, is_stable: bool) -> Any:
    """Sort stably along an axis, and keep as many values and indices as `layout` holds."""

    def ranking() -> Any:
        values = np.atleast_1d(input._array())
        if descending:
            backwards = np.flip(values, axis).argsort(axis, kind="stable")
            order = values.shape[axis] - 1 - np.flip(backwards, axis)
        else:
            order = values.argsort(axis, kind="stable")
        if not is_stable and layout.shape:  # The first entry left out may tie with the last kept.
            leading = order.take(range(min(layout.shape[axis] + 1, values.shape[axis])), axis)
            best = np.moveaxis(np.take_along_axis(values, leading, axis), axis, 0)
            if ((best[1:] == best[:-1]) | np.isnan(best[1:])).any():
                _note_ties()
        return order[tuple(slice(size) for size in layout.shape)].reshape(layout.shape)

    indices = allocate(layout, INT64, input.is_meta, ranking)
    link: links.Link | None = None
    if indices._has_values and input.ndim:
        link = links.gathered(input._shape, indices._array(), axis)
    elif input.ndim:
        link = links.gathered_axes_only(input._shape, layout.shape, axis)
    families.relink(indices, Kind.COMPUTED, (input, link))
    return families.choose(input, axis, indices, Kind.COPY)


_SORT_FORMS: list[Form] = [
    lambda input, dim=-1, descending=False: True,
    lambda input, *, stable, dim=-1, descending=False: True,
]


@operation(forms=_SORT_FORMS)
def sort(
    input: Tensor, dim: int = -1, descending: bool = False, *, stable: bool | None = None
) -> Any:
    return _sort(
        input, axis_of(dim, input.ndim), descending, strides.copy_layout(input._layout), True
    )


@operation(forms=_SORT_FORMS)
def argsort(input: Tensor, dim: int = -1, descending: bool = False, *, stable: bool = False) -> Any:
    return sort(input, dim, descending).indices


@operation()
def topk(input: Tensor, k: int, dim: int = -1, largest: bool = True, sorted: bool = True) -> Any:
    axis, shape = axis_of(dim, input.ndim), list(input._shape)
    if not 0 <= k <= (size := (shape or [1])[axis]):
        raise RuntimeError(f"There is no top {k} of an axis of size {size}.")
    if not sorted and k > 1 and 64 * k > size:  # For fewer, PyTorch sorts all the same.
        raise NotSimulated("The order of topk with sorted=False is not simulated here.")
    if input.dtype is BOOL:
        raise RuntimeError("topk does not take booleans. Convert with .int() first.")
    if shape:
        shape[axis] = k
    return _sort(input, axis, largest, Layout.contiguous(shape), is_stable=False)


@operation()
def msort(input: Tensor) -> Any:
    return sort(input, 0).values


def _pick_per_lane(
    input: Tensor, dim: int, keepdim: bool, find: Callable[[Array], Any], takes_bool: bool = False
) -> Any:
    """Pick one element of each lane (a line along `dim`), with its index.

    `find` gets the lanes along the last axis, and returns the index for each.
    """
    axis, name = axis_of(dim, input.ndim), current_operation()
    axes = (axis,) if input.ndim else ()
    check_not_empty(name, input, axes, IndexError)
    if input.dtype is BOOL and not takes_bool and input.ndim:
        raise dtypes.no_kernel(name, BOOL)

    def positions(values: Array) -> Any:
        return find(np.moveaxis(np.atleast_1d(dtypes.widen(values, input.dtype)), axis, -1))

    return families.choose(input, axis, families.reduce(input, axes, keepdim, INT64, positions))


def _take_per_lane(lanes: Array, places: Any) -> Array:
    spread = np.broadcast_to(places, lanes.shape[:-1])[..., None]
    return np.take_along_axis(lanes, spread, -1)[..., 0]


_MEDIAN_FORMS: list[Form] = [lambda input: True, lambda input, dim, keepdim=False: dim is not None]


@operation(variants={"median": False, "nanmedian": True}, forms=_MEDIAN_FORMS)
def median(skips_nan: bool, input: Tensor, dim: int | None = None, keepdim: bool = False) -> Any:
    def find(lanes: Array) -> Any:
        """The middle place, or the lower of two. A NaN sorts last."""
        gaps, size = np.isnan(lanes).sum(-1), lanes.shape[-1]
        counted = np.maximum(size - gaps, 1)
        middle = (counted - 1) // 2 if skips_nan else np.where(gaps, size - gaps, (size - 1) // 2)
        return _take_per_lane(lanes.argsort(-1, kind="stable"), middle)

    def of_all(values: Array) -> Any:
        flat = values.reshape(-1)
        return flat[find(flat)] if flat.size else np.nan

    if dim is not None:
        return _pick_per_lane(input, dim, keepdim, find)
    if input.dtype is BOOL:
        raise dtypes.no_kernel(current_operation(), BOOL)
    axes = tuple(range(input.ndim))
    return families.reduce(input, axes, False, input.dtype, of_all, tie_gradient(axes, True))


@operation()
def kthvalue(input: Tensor, k: int, dim: int = -1, keepdim: bool = False) -> Any:
    size = (input._shape or (1,))[axis_of(dim, input.ndim)]
    if size and not 1 <= k <= size:
        raise RuntimeError(f"k counts from 1 to the size of the axis, {size}, so not {k}.")

    def find(lanes: Array) -> Any:
        places = lanes.argsort(-1, kind="stable")[..., k - 1]
        if ((lanes == _take_per_lane(lanes, places)[..., None]).sum(-1) != 1).any():
            _note_ties()
        return places

    return _pick_per_lane(input, dim, keepdim, find)


@operation()
def mode(input: Tensor, dim: int = -1, keepdim: bool = False) -> Any:
    def find(lanes: Array) -> Any:
        """The last place of the smallest of the commonest values."""
        order, places = lanes.argsort(-1, kind="stable"), np.arange(lanes.shape[-1])
        if np.isnan(lanes).any():
            raise NotSimulated("The mode of values with a NaN among them is not simulated here.")
        if len(places) > 16:  # PyTorch's sort is stable only for short lanes.
            text = "PyTorch leaves open which place of the mode it gives. Here it is the last."
            recorder.add_run_note(Note("simulation", text))
        ranked = np.take_along_axis(lanes, order, -1)
        starts = np.where(ranked != np.roll(ranked, 1, -1), places, 0)
        return _take_per_lane(order, (places - np.maximum.accumulate(starts, -1)).argmax(-1))

    return _pick_per_lane(input, dim, keepdim, find, takes_bool=True)


_ROUNDINGS = {"lower": "floor", "higher": "ceil", "nearest": "round"}


def _quantile_levels(input: Tensor, q: TensorOrNumber) -> Tensor:
    if input.dtype not in (FLOAT32, FLOAT64) or not input.numel():
        raise RuntimeError(f"quantile needs some floats, not {input.dtype} of {input._shape}.")
    levels = q if isinstance(q, Tensor) else families.constant(q, input)
    if levels.ndim > 1 or levels.dtype is not input.dtype:
        raise RuntimeError(f"q is a number, or a vector of {input.dtype} like the input.")
    if levels._has_values and not ((levels >= 0) & (levels <= 1)).all():
        raise RuntimeError("q is a share, from 0 to 1. For a percentile, divide by 100.")
    return levels


@operation(variants={"quantile": False, "nanquantile": True})
def quantile(
    skips_nan: bool,
    input: Tensor,
    q: TensorOrNumber,
    dim: int | None = None,
    keepdim: bool = False,
    *,
    interpolation: str = "linear",
) -> Tensor:
    if interpolation not in (known := ("linear", "midpoint", *_ROUNDINGS)):
        raise RuntimeError(f"interpolation is one of {known}, not {interpolation!r}.")
    levels = _quantile_levels(input, q)
    if dim is None or not input.ndim:
        axis_of(dim or 0, input.ndim)
        lanes = input.reshape((1,) * (input.ndim * keepdim) + (-1,))
    else:
        axis = axis_of(dim, input.ndim)
        lanes = input[..., None].transpose(axis, -1) if keepdim else input.movedim(axis, -1)
    ranked, gaps = sort(lanes).values, lanes.isnan().sum(-1, keepdim=True)
    last = lanes._shape[-1] - 1
    if skips_nan:
        ranks = (levels * (last - gaps)).clamp(min=0)
    else:
        ranks = (levels * last).masked_fill(gaps > 0, last)
    below = getattr(ranks, _ROUNDINGS.get(interpolation, "floor"))().long()
    values = ranked.gather(-1, below)
    if interpolation not in _ROUNDINGS:
        part = ranks - below if interpolation == "linear" else 0.5
        values = values.lerp(ranked.gather(-1, ranks.ceil().long()), part)
    return as_non_view(values.movedim(-1, 0) if levels.ndim else values[..., 0])
