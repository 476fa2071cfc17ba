"""Tensor indexing and indexed assignment: `x[key]` and `x[key] = value`.

PyTorch applies integers, slices and None first, as a view, and then looks the index tensors up in
that view. This is why an integer never moves an index tensor's axis, as it can in NumPy.
"""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np

from ....core.broadcasting import broadcast_shapes
from ....errors import shape_mismatches
from ....traces import links, recorder
from ....traces.links.axis_maps import StrideMap
from .. import families
from ..creation.from_data import tensor
from ..families import Input, axes, check_writable, overlaps, store, with_axes
from ..machinery import (
    NotSimulated,
    arguments,
    dtypes,
    entry_point,
    needs_gradient,
    operation,
    strides,
)
from ..machinery.allocating import allocate, on_meta
from ..machinery.budget import NotHeld, Unknown
from ..machinery.devices import CPU
from ..machinery.dtypes import BOOL, INT32, INT64, UINT8
from ..machinery.gradients import connect_inputs
from ..machinery.types import Array, DType, Kind, Layout, Number, Shape, Tensor
from ..views_and_copies import copying, views
from ..views_and_copies.reshaping import reshape, view_with_shape
from .gathering import is_mask, signed_entries
from .masking import masked_fill_, nonzero


def _parse_key(key: Any) -> list[Any]:
    """The key as integers, booleans, slices, None, one `...` and tensors."""
    if isinstance(key, slice):
        views.check_step(key)
    # A short list that holds more than numbers is read as a tuple, for old code's sake.
    as_tuple = isinstance(key, list) and len(key) < 32 and not all(map(np.isscalar, key))
    items = [_parse_item(item) for item in (key if as_tuple or isinstance(key, tuple) else [key])]
    gaps = sum(item is Ellipsis for item in items)
    if gaps > 1:
        raise NotSimulated("An index with more than one ... is not simulated here. Use one.")
    return items if gaps else [*items, Ellipsis]


def _parse_item(item: Any) -> Any:
    if item is None or item is Ellipsis or isinstance(item, slice | bool) or type(item) is int:
        return item
    if isinstance(item, Sequence) or arguments.is_array(item):
        item = tensor(item, device=CPU)
        item = item if is_mask(item) else tensor(item, dtype=INT64)
    if not isinstance(item, Tensor):
        if hasattr(item, "__index__"):
            return item.__index__()
        raise IndexError(
            f"An index is made of integers, slices, ..., None, lists and tensors, not {item!r}."
        )
    if item.ndim == 0 and not item.is_floating_point():
        return bool(item) if is_mask(item) else int(item)
    return item


def _axes_used(item: Any) -> int:
    if isinstance(item, Tensor):
        return item.ndim if is_mask(item) else 1
    return not (item is None or item is Ellipsis or isinstance(item, bool))


def _apply_basic_index(input: Tensor, items: list[Any]) -> tuple[Tensor, dict[int, Tensor]]:
    """Apply all but the index tensors. Return the view, and those tensors by their first axis."""
    used = sum(map(_axes_used, items))
    if used > input.ndim:
        raise IndexError(f"That indexes {used} axes, but shape {input._shape} has {input.ndim}.")
    view, axis, tensors = input, 0, {}
    for item in items:
        if item is Ellipsis:
            axis += input.ndim - used
        elif item is None or isinstance(item, bool):
            view = views.unsqueeze(view, axis)
            if item is not None:
                tensors[axis] = tensor([0] * item, dtype=INT64, device=CPU)
            axis += 1
        elif isinstance(item, int):
            view = views.select(view, axis, item)
        else:
            if isinstance(item, slice):
                views.check_step(item)
                # PyTorch skips a slice that plainly takes everything, which grad_fn shows.
                if item.start or item.indices(size := view._shape[axis]) != (0, size, 1):
                    view = views.slice_axis(view, axis, item)
            else:
                tensors[axis] = item
            axis += _axes_used(item)
    return view, tensors


class _AdvancedIndex:
    """The index tensors of a key, checked, as an integer tensor for each indexed axis of a view."""

    def __init__(self, view: Tensor, given: dict[int, Tensor]) -> None:
        indices = {}
        for axis, index in given.items():
            if index.dtype not in (BOOL, UINT8, INT32, INT64):
                raise IndexError(f"Indices must be int64, int32 or bool, not {index.dtype}.")
            if not is_mask(index):
                indices[axis] = index
            elif (covered := view._shape[axis : axis + index.ndim]) != index._shape:
                raise IndexError(f"A mask of shape {index._shape} does not fit axes of {covered}.")
            else:
                indices.update(enumerate(nonzero(index, as_tuple=True), start=axis))
        shapes = [index._shape for index in indices.values()]
        if notes := shape_mismatches.failed_broadcast(*shapes):
            message = f"Index tensors pair up, so they must broadcast, and {shapes} do not."
            raise recorder.attach_notes(IndexError(message), *notes)
        self.view, self.indices, self.block = view, indices, broadcast_shapes(*shapes)
        if 0 not in self.block and any(view._shape[axis] == 0 for axis in indices):
            raise IndexError("No index fits an axis of size 0.")
        # The indices' common shape, the block, replaces their axes if those are adjacent.
        self.start = min(indices) if max(indices) - min(indices) < len(indices) else 0
        pairs = [pair for axis, pair in enumerate(axes(view)) if axis not in indices]
        pairs[self.start : self.start] = [(size, 0) for size in self.block]
        self.selected = with_axes(view, pairs)._layout

    def result_layout(self) -> Layout:
        """The layout of `view[key]`, chosen as if view and indices were element-wise operands."""
        shape = self.selected.shape
        padded = (*[1] * self.start, *self.block, *[1] * len(shape))[: len(shape)]
        spread = [reshape(views.expand(x, self.block), padded) for x in self.indices.values()]
        return strides.pointwise_layout(shape, [self.selected, *(x._layout for x in spread)])

    def link(self) -> links.LookupLink | None:
        items = [self.indices.get(axis, slice(None)) for axis in range(self.view.ndim)]
        return _key_link(self.view, items)

    @cached_property
    def numpy_key(self) -> tuple[slice | Array, ...]:
        key: list[slice | Array] = [slice(None)] * self.view.ndim
        for axis, index in self.indices.items():
            size = self.view._shape[axis]
            key[axis] = signed_entries(index, size, f"an axis of size {size}").astype(np.intp)
        return tuple(key)


def _key_link(input: Tensor, items: list[Any]) -> links.LookupLink | None:
    """Map each element of `input[items]` to its source. None if an index tensor has no values."""
    if any(isinstance(item, Tensor) and not item._has_values for item in items):
        return None
    key = [
        x._array().astype(bool if is_mask(x) else np.int64) if isinstance(x, Tensor) else x
        for x in items
    ]
    return links.indexed(input._shape, tuple(key), "torch")


def index(input: Tensor, key: Any) -> Tensor:
    """`input[key]`: a view, or a copy if the key has index tensors."""
    if type(key) is int and input._shape:  # The commonest key, by far, in a loop.
        return views.select(input, 0, key)
    items = _parse_key(key)
    view, tensors = _apply_basic_index(input, items)
    if not tensors:
        if view is not input:
            return view
        return views.slice_axis(input, 0, key) if isinstance(key, slice) else views.alias(input)
    lookup = _AdvancedIndex(view, tensors)
    layout = lookup.result_layout()
    if layout.size and not input.is_meta:
        with suppress(NotHeld):
            lookup.numpy_key  # noqa: B018 (Indices can be wrong where values are not held.)
    within = lookup.link()
    result = families.gather(view, within, layout, saves=[*tensors.values()], adds_in=view.dtype)
    link: links.Link | None = within if view is input else _key_link(input, items)
    if link is None:
        by_axes = links.looked_up_axes_only(view._shape, lookup.indices, lookup.start, layout.shape)
        link = links.AxesOnly([StrideMap(input._layout, view._layout), *by_axes.axis_map()])
    return families.relink(result, Kind.COPY, (input, link))


def _broadcast_value(value: Tensor, shape: Shape) -> Tensor:
    """Expand an assigned value to `shape`. It may have extra leading axes of size 1."""
    own = value._shape
    while own[:1] == (1,):
        own = own[1:]
    return views.expand(view_with_shape(value, own), shape)


def _number_as_tensor(number: Number | Unknown, dtype: DType) -> Tensor:
    def value() -> Any:
        if isinstance(number, Unknown):
            raise NotHeld
        return dtypes.convert_scalar(number, dtype)

    return allocate((), dtype, False, value)


def assign(input: Tensor, key: Any, value: Any) -> Tensor:
    if isinstance(value, Tensor):
        source = value
    elif isinstance(value, Unknown):
        source = _number_as_tensor(value, input.dtype)
    elif isinstance(value, int | float | complex | np.integer):
        source = _number_as_tensor(arguments.number(value), input.dtype)
    else:
        raise TypeError(
            f"A tensor cannot be assigned a {type(value).__name__}: wrap it in torch.tensor."
        )
    items = _parse_key(key)
    view, tensors = _apply_basic_index(input, items)
    if key is False:
        return families.relink(input, Kind.WRITE, (input, None), written=_key_link(input, items))
    if tensors and key is not True:
        _assign_advanced(view, tensors, source)
    elif source.ndim == 0 and view.ndim:
        copying.fill_(view, source)
    else:
        fits = source._shape == view._shape
        copying.copy_(view, source if fits else _broadcast_value(source, view._shape))
    selection = _key_link(input, items)
    if source is not value:
        return families.relink(input, Kind.WRITE, (input, None), written=selection)
    link = selection and links.assigned(selection, source._shape)
    return families.relink(input, Kind.WRITE, (input, None), (source, link), written=selection)


@operation("index_put", on=())
def _assign_advanced(view: Tensor, indices: dict[int, Tensor], value: Tensor) -> None:
    """Write a value to the places of a view that index tensors or masks choose."""
    check_writable(view, value)
    if value.numel() == len(indices) == 1 and all(map(is_mask, indices.values())):
        # PyTorch treats this as masked_fill_, which takes a value of any dtype from anywhere.
        if value._has_values:
            dtypes.convert_scalar(value.item(), view.dtype)
        value = copying.convert(value, view.dtype, copy=True)
        ((axis, mask),) = indices.items()
        if not mask._has_values and view._shape[axis : axis + mask.ndim] == mask._shape:
            trailing = (1,) * (view.ndim - axis - mask.ndim)
            masked_fill_(view, reshape(mask, mask._shape + trailing).bool(), reshape(value, ()))
            return
    for source in (value, *indices.values()):
        overlaps.check_no_partial_overlap(view, source, same_is_fine=False)
    lookup = _AdvancedIndex(view, indices)
    stretched = _broadcast_value(value, lookup.selected.shape)
    if value.dtype is not view.dtype:
        raise RuntimeError(
            f"Through a mask or index tensor, the value must be {view.dtype} like the target, not "
            f"{value.dtype}."
        )
    if stretched.numel() and not on_meta(view, value):
        if value.ndim:
            overlaps.check_order_is_irrelevant(view, value, aligned=False)
        store(view, stretched._array, lambda: lookup.numpy_key)
    else:
        view._writes.bump()
    if not needs_gradient([view, value]):
        return

    def outside(gradient: Array) -> Array:
        kept = gradient.copy()
        kept[lookup.numpy_key] = 0
        return kept

    written, saves = lookup.link(), [*indices.values()]
    link = written and links.Inverse(written)
    inside = Input(stretched, link, lambda g: g[lookup.numpy_key], saves)
    connect_inputs(view, Kind.WRITE, [Input(view, None, outside, saves), inside], written)


for _method, _function in (("__getitem__", index), ("__setitem__", assign)):
    _call = entry_point(_function.__name__, _function, complex=True, mixes_devices=True)
    setattr(Tensor, _method, _call)
