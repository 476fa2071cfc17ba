"""`view`, which never copies, and `reshape` and its relatives, which copy only when they must."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from math import prod
from typing import Any

from ....core import TensorError
from ....core.reshaping import Unmergeable, resolve_shape, view_layout
from ....errors import shape_mismatches
from ....traces import links, recorder
from .. import families
from ..machinery import NotSimulated, as_non_view, axis_of, check_argument, operation
from ..machinery.strides import CONTIGUOUS
from ..machinery.types import DType, Ints, Kind, Layout, Tensor, Tensors
from .copying import clone, contiguous
from .views import expand


@families.view
def _view_as_shape(input: Tensor, shape: Ints) -> Tensor:
    layout = view_layout(input._layout, shape)
    if isinstance(layout, Unmergeable):
        error = RuntimeError(
            f"No view of shape {shape} fits shape {input._shape} with strides "
            f"{input._layout.strides}. Use reshape, which copies when it must."
        )
        raise recorder.attach_notes(error, *shape_mismatches.failed_view(input._layout, shape))
    return input._view(layout)


view_with_shape = operation("view", on=())(_view_as_shape)
"""`view` as a part of other operations. Its node is named after `view`, and not after them."""


@operation(on=["method"], spread=["method"], complex=True)
def view(input: Tensor, size: Any = None, *, dtype: DType | None = None) -> Tensor:
    if isinstance(size, tuple) and len(size) == 1 and isinstance(size[0], (DType, type)):
        dtype = check_argument("view", "dtype", "DType", size[0])
    if dtype:
        return _view_as_dtype(input, dtype)
    return _view_as_shape(input, check_argument("view", "size", "Ints", size))


def _view_as_dtype(input: Tensor, dtype: DType) -> Tensor:
    """The same bytes, read as another type. The last axis absorbs a change of item size."""
    if input._core.coding is not input.dtype.coding:
        raise RuntimeError("conj() only marks a view, so call resolve_conj() on it first.")
    layout, old, new = input._layout, input.itemsize, dtype.itemsize
    if old == new:
        return input._view(layout, dtype)
    change = f"To view {input.dtype} as {dtype}"
    if layout.strides[-1:] != (1,):
        raise RuntimeError(
            f"{change}, the last stride must be 1; the strides are {layout.strides}."
        )
    counts = (layout.shape[-1], input.storage_offset(), *layout.strides[:-1])
    if any(count * old % new for count in counts):
        raise RuntimeError(
            f"{change}, the last size, the offset and the other strides must be multiples of "
            f"{new // old}, but they are {counts}."
        )
    if input._first_byte % new:
        raise NotSimulated(f"{change} is not simulated for unaligned memory: clone it.")
    shape = (*layout.shape[:-1], layout.shape[-1] * old // new)
    strides = (*(stride * old // new for stride in layout.strides[:-1]), 1)
    return input._view(Layout(shape, strides, layout.offset * old // new), dtype)


@operation(spread=["method"], complex=True)
def reshape(input: Tensor, shape: Ints) -> Tensor:
    layout = input._layout
    if layout.is_contiguous or not isinstance(view_layout(layout, shape), Unmergeable):
        return _view_as_shape(input, shape)
    copy = as_non_view(_view_as_shape(clone(input, memory_format=CONTIGUOUS), shape))
    return families.relink(copy, Kind.COPY, (input, links.same_order(input._shape, copy._shape)))


_BY_SHAPE = {"view_as": view_with_shape, "reshape_as": reshape, "expand_as": expand}


@operation(variants=_BY_SHAPE, on=["method"], complex=True, mixes_devices=True)
def with_shape_of(function: Callable[..., Tensor], input: Tensor, other: Tensor) -> Tensor:
    return function(input, other._shape)


@operation(complex=True)
def flatten(input: Tensor, start_dim: int = 0, end_dim: int = -1) -> Tensor:
    first, last = axis_of(start_dim, input.ndim), axis_of(end_dim, input.ndim)
    if first > last:
        raise RuntimeError(f"The first axis to flatten, {first}, comes after the last, {last}.")
    if first == last and input.ndim:
        return input
    shape = input._shape
    return reshape(input, (*shape[:first], prod(shape[first : last + 1]), *shape[last + 1 :]))


@operation(complex=True)
def ravel(input: Tensor) -> Tensor:
    flat = view_with_shape(contiguous(input), (-1,))
    return flat if input.is_contiguous() else as_non_view(flat)


@operation(on=["method"], complex=True, numpy_keywords=False)
@operation(on=["torch"], complex=True)
def unflatten(input: Tensor, dim: int, sizes: Ints) -> Tensor:
    if not sizes:
        raise RuntimeError("unflatten needs at least one size.")
    axis, shape = axis_of(dim, input.ndim), input._shape
    if not shape:
        raise RuntimeError("A 0-d tensor has no axis to unflatten.")
    try:
        sizes = resolve_shape(shape[axis], sizes)
    except TensorError as error:
        raise RuntimeError(f"Axis {axis} has size {shape[axis]}. {error}") from None
    return view_with_shape(input, (*shape[:axis], *sizes, *shape[axis + 1 :]))


@operation(on=["method"], spread=["method"])
def resize_(input: Tensor, sizes: Ints) -> Tensor:
    """Lay the tensor out contiguously from its first element, whatever its strides were."""
    if input.requires_grad or min(sizes, default=0) < 0:
        raise RuntimeError("resize_ takes no negative size, and no tensor that requires grad.")
    if sizes == input._shape:
        return input
    layout = replace(Layout.contiguous(sizes), offset=input._layout.offset)
    if layout.size and layout.reach.stop > input._core.storage_size:
        raise NotSimulated("resize_ is not simulated where the storage must grow. Use F.pad.")
    return families.restride(Tensor._view, input, layout)


@operation(on=["torch"], spread=["torch"])
def meshgrid(tensors: Tensors, *, indexing: str | None = None) -> Tensors:
    if indexing not in (None, "ij", "xy"):
        raise RuntimeError(f'indexing is "ij" or "xy", not {indexing!r}.')
    if not tensors or any(each.ndim > 1 or each.dtype is not tensors[0].dtype for each in tensors):
        raise RuntimeError("meshgrid takes one or more vectors of the same dtype.")
    places = list(range(len(tensors)))
    if indexing == "xy":
        places[:2] = reversed(places[:2])
    shape = tuple(tensors[place].numel() for place in places)
    grids = []
    for vector, place in zip(tensors, places, strict=True):
        upright = view_with_shape(
            vector, tuple(-1 if axis == place else 1 for axis in range(len(shape)))
        )
        grids.append(expand(upright, shape))
    return tuple(grids)
