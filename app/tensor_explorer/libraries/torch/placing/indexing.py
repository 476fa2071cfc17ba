"""`x[key]` and `x[key] = value`.

PyTorch applies integers, slices and None first, as a view, and then looks the index tensors up
in that view. This is why an integer never moves an index tensor's axis, as it can in NumPy.
"""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ....core.broadcasting import broadcast_shapes
from ....errors import failures
from ....traces import links, recorder
from ....traces.links.courses import Restrided
from ....traces.model import Kind
from .. import families
from ..families import Input, overlaps
from ..families.views import axes, check_writable, with_axes
from ..families.writes import store
from ..machinery import NotSimulated, arguments, dtypes, entry_point, operation, strides, tracks
from ..machinery.allocating import allocate, on_meta
from ..machinery.budget import NotHeld, Unknown
from ..machinery.devices import CPU
from ..machinery.dtypes import BOOL, INT32, INT64, UINT8
from ..machinery.gradients import connect
from ..machinery.types import Array, DType, Layout, Number, Shape, Tensor
from ..making.creation import tensor
from ..memory import views, writing
from ..memory.copying import convert
from ..memory.reshaping import reshape, viewed
from .masking import masked_fill_, nonzero


def _items(key: Any) -> list[Any]:
    """The key as integers, booleans, slices, None, one `...` and tensors."""
    if isinstance(key, slice):
        views.check_step(key)
    # A short list that holds more than numbers is read as a tuple, for old code's sake.
    as_tuple = isinstance(key, list) and len(key) < 32 and not all(map(np.isscalar, key))
    items = [_item(item) for item in (key if as_tuple or isinstance(key, tuple) else [key])]
    gaps = sum(item is Ellipsis for item in items)
    if gaps > 1:
        raise NotSimulated("An index with more than one ... is not simulated here. Use one.")
    return items if gaps else [*items, Ellipsis]


def _item(item: Any) -> Any:
    if item is None or item is Ellipsis or isinstance(item, slice | bool) or type(item) is int:
        return item
    if isinstance(item, Sequence) or arguments.is_array(item):
        item = tensor(item, device=CPU)
        item = item if item.dtype in (BOOL, UINT8) else tensor(item, dtype=INT64)
    if not isinstance(item, Tensor):
        if hasattr(item, "__index__"):
            return item.__index__()
        raise IndexError(
            f"An index is made of integers, slices, ..., None, lists and tensors, not {item!r}."
        )
    if item.ndim == 0 and not item.is_floating_point():
        return bool(item) if _is_mask(item) else int(item)
    return item


def _is_mask(item: Tensor) -> bool:
    return item.dtype in (BOOL, UINT8)


def _axes_used(item: Any) -> int:
    if isinstance(item, Tensor):
        return item.ndim if _is_mask(item) else 1
    return not (item is None or item is Ellipsis or isinstance(item, bool))


def _apply_basic(input: Tensor, items: list[Any]) -> tuple[Tensor, dict[int, Tensor]]:
    """A view or the input itself, and the index tensors left, by the axis that each starts at."""
    used = sum(map(_axes_used, items))
    if used > input.ndim:
        raise IndexError(f"That indexes {used} axes, but shape {input._shape} has {input.ndim}.")
    view, axis, left = input, 0, {}
    for item in items:
        if item is Ellipsis:
            axis += input.ndim - used
        elif item is None or isinstance(item, bool):
            view = views.unsqueeze(view, axis)
            if item is not None:
                left[axis] = tensor([0] * item, dtype=INT64, device=CPU)
            axis += 1
        elif isinstance(item, int):
            view = views.select(view, axis, item)
        else:
            if isinstance(item, slice):
                views.check_step(item)
                # PyTorch skips a slice that plainly takes everything, which grad_fn shows.
                if item.start or item.indices(size := view._shape[axis]) != (0, size, 1):
                    view = views.sliced(view, axis, item)
            else:
                left[axis] = item
            axis += _axes_used(item)
    return view, left


@dataclass(frozen=True)
class _Lookup:
    """Integer tensors for some axes of a view. Their common shape lands at axis `start`."""

    view: Tensor
    indices: dict[int, Tensor]
    block: Shape

    @classmethod
    def of(cls, view: Tensor, given: dict[int, Tensor]) -> _Lookup:
        indices = {}
        for axis, index in given.items():
            if index.dtype not in (BOOL, UINT8, INT32, INT64):
                raise IndexError(f"Indices must be int64, int32 or bool, not {index.dtype}.")
            if not _is_mask(index):
                indices[axis] = index
            elif (covered := view._shape[axis : axis + index.ndim]) != index._shape:
                raise IndexError(f"A mask of shape {index._shape} does not fit axes of {covered}.")
            else:
                indices.update(enumerate(nonzero(index, as_tuple=True), start=axis))
        shapes = [index._shape for index in indices.values()]
        if notes := failures.failed_broadcast(*shapes):
            message = f"Index tensors pair up, so they must broadcast, and {shapes} do not."
            raise recorder.explained(IndexError(message), *notes)
        return cls(view, indices, broadcast_shapes(*shapes))

    @property
    def start(self) -> int:
        adjacent = max(self.indices) - min(self.indices) < len(self.indices)
        return min(self.indices) if adjacent else 0

    @property
    def source(self) -> Layout:
        """The view, with the block in place of the indexed axes."""
        pairs = [pair for a, pair in enumerate(axes(self.view)) if a not in self.indices]
        pairs[self.start : self.start] = [(size, 0) for size in self.block]
        return with_axes(self.view, pairs)._layout

    def result_layout(self) -> Layout:
        """It follows the view and the indices, as an element-wise result follows its operands."""
        source = self.source
        padded = (*[1] * self.start, *self.block, *[1] * source.order)[: source.order]
        spread = [views.expand(index, self.block) for index in self.indices.values()]
        return strides.following(
            source.shape, [source, *(reshape(index, padded)._layout for index in spread)]
        )

    @property
    def items(self) -> list[Any]:
        return [self.indices.get(axis, slice(None)) for axis in range(self.view.ndim)]

    @cached_property
    def numpy_key(self) -> tuple[slice | Array, ...]:
        key: list[slice | Array] = [slice(None)] * self.view.ndim
        for axis, index in self.indices.items():
            size, entries = self.view._shape[axis], index._array()
            if (outside := entries[(entries < -size) | (entries >= size)]).size:
                raise IndexError(f"Index {outside[0]} is out of range for an axis of size {size}.")
            key[axis] = entries.astype(np.intp)
        return tuple(key)

    def check_axes_have_entries(self) -> None:
        if 0 not in self.block and any(self.view._shape[axis] == 0 for axis in self.indices):
            raise IndexError("No index fits an axis of size 0.")


def _selection(input: Tensor, items: list[Any]) -> links.Lookup | None:
    if any(isinstance(item, Tensor) and not item._has_values for item in items):
        return None
    plain = [
        item._array().astype(bool if _is_mask(item) else np.int64)
        if isinstance(item, Tensor)
        else item
        for item in items
    ]
    return links.indexed(input._shape, tuple(plain), "torch")


def index(input: Tensor, key: Any) -> Tensor:
    if type(key) is int and input._shape:  # The commonest key, by far, in a loop.
        return views.select(input, 0, key)
    items = _items(key)
    view, left = _apply_basic(input, items)
    if not left:
        if view is not input:
            return view
        return views.sliced(input, 0, key) if isinstance(key, slice) else views.alias(input)
    lookup = _Lookup.of(view, left)
    lookup.check_axes_have_entries()
    layout = lookup.result_layout()
    if layout.size and not input.is_meta:
        with suppress(NotHeld):
            lookup.numpy_key  # noqa: B018 (Indices can be wrong where values are not held.)
    within = _selection(view, lookup.items)
    result = families.gather(view, within, layout, saves=[*left.values()], adds_in=view.dtype)
    link: links.Link | None = within if view is input else _selection(input, items)
    if link is None:
        blind = links.looked_up_blindly(view._shape, lookup.indices, lookup.start, layout.shape)
        link = links.AxesOnly([Restrided(input._layout, view._layout), *blind.course()])
    return families.relink(result, Kind.COPY, (input, link))


def _without_leading_ones(value: Tensor) -> Tensor:
    shape = value._shape
    while shape[:1] == (1,):
        shape = shape[1:]
    return viewed(value, shape)


def _constant(number: Number | Unknown, dtype: DType) -> Tensor:
    def value() -> Any:
        if isinstance(number, Unknown):
            raise NotHeld
        return dtypes.constant(number, dtype)

    return allocate((), dtype, False, value)


def assign(input: Tensor, key: Any, value: Any) -> Tensor:
    if isinstance(value, Tensor):
        source = value
    elif isinstance(value, Unknown):
        source = _constant(value, input.dtype)
    elif isinstance(value, int | float | complex | np.integer):
        source = _constant(arguments.number(value), input.dtype)
    else:
        raise TypeError(
            f"A tensor cannot be assigned a {type(value).__name__}: wrap it in torch.tensor."
        )
    items = _items(key)
    view, left = _apply_basic(input, items)
    if key is False:
        return input._from(Kind.WRITE, [input], written=_selection(input, items))
    if left and key is not True:
        _put(view, left, source)
    elif source.ndim == 0 and view.ndim:
        writing.fill_(view, source)
    else:
        fits = source._shape == view._shape
        writing.copy_(
            view, source if fits else views.expand(_without_leading_ones(source), view._shape)
        )
    selection = _selection(input, items)
    if source is not value:
        return input._from(Kind.WRITE, [input], written=selection)
    link = selection and links.assigned(selection, source._shape)
    return input._from(Kind.WRITE, [input, source], [None, link], written=selection)


@operation("index_put", on=())
def _put(view: Tensor, indices: dict[int, Tensor], value: Tensor) -> None:
    check_writable(view, value)
    if value.numel() == len(indices) == 1 and all(map(_is_mask, indices.values())):
        # PyTorch treats this as masked_fill_, which takes a value of any dtype from anywhere.
        if value._has_values:
            dtypes.constant(value.item(), view.dtype)
        value = convert(value, view.dtype, copy=True)
        ((axis, mask),) = indices.items()
        if not mask._has_values and view._shape[axis : axis + mask.ndim] == mask._shape:
            trailing = (1,) * (view.ndim - axis - mask.ndim)
            masked_fill_(view, reshape(mask, mask._shape + trailing).bool(), reshape(value, ()))
            return
    for source in (value, *indices.values()):
        overlaps.check_no_partial_overlap(view, source, same_is_fine=False)
    lookup = _Lookup.of(view, indices)
    lookup.check_axes_have_entries()
    stretched = views.expand(_without_leading_ones(value), lookup.source.shape)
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
    if not tracks([view, value]):
        return

    def outside(gradient: Array) -> Array:
        kept = gradient.copy()
        kept[lookup.numpy_key] = 0
        return kept

    written, saves = _selection(view, lookup.items), [*indices.values()]
    link = written and links.Inverse(written)
    inside = Input(stretched, link, lambda g: g[lookup.numpy_key], saves)
    connect(view, Kind.WRITE, [Input(view, None, outside, saves), inside], written)


for _method, _function in (("__getitem__", index), ("__setitem__", assign)):
    _call = entry_point(_function.__name__, _function, complex=True, mixes_devices=True)
    setattr(Tensor, _method, _call)
