"""Copies in which a mask or a tensor of indices says which elements to take."""

from __future__ import annotations

from collections.abc import Callable
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ....core import MAX_ELEMENTS, Layout, Shape
from ....traces import links
from ....traces.links import Link
from ....traces.model import Kind
from ..machinery import dtypes, strides
from ..machinery.allocating import allocate, on_meta
from ..machinery.arguments import Dims, TensorOrNumber, Tensors
from ..machinery.composing import composite
from ..machinery.dtypes import BOOL, INT32, INT64, UINT8, DType
from ..machinery.gradients import (
    Pull,
    check_writable,
    derived,
    keeping,
    picked,
    rewrite_history,
    standalone,
)
from ..machinery.operations import operation
from ..machinery.tensors import Tensor, axis_of
from ..memory import views, writing
from ..memory.splitting import unbind
from ..memory.views import common_shape
from ..pointwise.kernels import layout_as, result_type, values_of


def _by_mask(result: Tensor, mask: Tensor, operand: Tensor, used_where: bool) -> Link:
    if not mask._has_values or mask.numel() > MAX_ELEMENTS:
        return links.AxesOnly(links.elementwise(operand._shape, result._shape).course())
    chosen = mask._array().astype(bool) == used_where
    return links.chosen_where(chosen, operand._shape, result._shape)


@operation(on=["torch"])
def where(
    condition: Tensor, input: TensorOrNumber | None = None, other: TensorOrNumber | None = None
) -> Tensor | Tensors:
    if input is None and other is None:
        return nonzero(condition, as_tuple=True)
    if input is None or other is None:
        raise TypeError("where() takes a condition alone, or with both alternatives.")
    if condition.dtype not in (BOOL, UINT8):
        raise RuntimeError(f"The condition must be boolean, such as x > 0, not {condition.dtype}.")
    dtype, branches = result_type(input, other), {True: input, False: other}
    tensors = {side: each for side, each in branches.items() if isinstance(each, Tensor)}
    shape = common_shape(condition, *tensors.values())
    meta = on_meta(condition, *tensors.values())
    constants = {
        side: dtypes.constant(each, dtype)
        for side, each in branches.items()
        if not isinstance(each, Tensor) and not meta
    }

    def values() -> Any:
        sides = [
            constants[s] if s in constants else values_of(x, dtype) for s, x in branches.items()
        ]
        return np.where(condition._array(), *sides)

    layouts = [layout_as(condition, BOOL), layout_as(input, dtype), layout_as(other, dtype)]
    result = allocate(strides.following(shape, layouts), dtype, meta, values)
    traced = [_by_mask(result, condition, each, side) for side, each in tensors.items()]
    result._from(
        Kind.COMPUTED,
        [condition, *tensors.values()],
        [links.elementwise(condition._shape, shape), *traced],
    )
    return derived(result, "WhereBackward0", None, *(_where(condition, side) for side in tensors))


def _where(mask: Tensor, used_where: bool) -> Pull:
    return Pull(lambda g: np.where(mask._array().astype(bool) == used_where, g, 0), [mask])


@operation("where", on=["method"])
def where_else(input: Tensor, condition: Tensor, other: TensorOrNumber) -> Tensor | Tensors:
    return where(condition, input, other)


def check_mask(mask: Tensor) -> None:
    if mask.dtype is not BOOL:
        raise RuntimeError(f"A mask must be boolean, not {mask.dtype}. Compare, or use .bool().")


@operation()
def masked_fill(input: Tensor, mask: Tensor, value: TensorOrNumber) -> Tensor:
    check_mask(mask)
    if isinstance(value, Tensor) and value.ndim:
        raise RuntimeError(f"masked_fill takes one value, not shape {value._shape}. Use where.")
    sources = [value] if isinstance(value, Tensor) and value.requires_grad else []
    number = value.item() if isinstance(value, Tensor) and value._has_values else value
    filler = number if isinstance(number, Tensor) else dtypes.fitted(number, input.dtype)
    shape = common_shape(input, mask)

    def values() -> Any:
        kept = input._array()
        return np.where(
            mask._array(),
            values_of(filler, input.dtype) if isinstance(filler, Tensor) else filler,
            kept,
        )

    result = allocate(shape, input.dtype, on_meta(input, mask), values)
    traced = [_by_mask(result, mask, input, False), links.elementwise(mask._shape, shape)]
    traced += [_by_mask(result, mask, each, True) for each in sources]
    result._from(Kind.COMPUTED, [input, mask, *sources], traced)
    name = f"MaskedFillBackward{int(isinstance(value, Tensor))}"
    return derived(result, name, _where(mask, False), None, *[_where(mask, True)] * len(sources))


@operation(on=["method"])
def masked_fill_(input: Tensor, mask: Tensor, value: TensorOrNumber) -> Tensor:
    check_writable(input, value)
    writing.check_no_partial_overlap(input, mask)
    stretched = views.expand(mask, input._shape)
    filled, written = masked_fill(input, mask, value), None
    if filled._has_values:
        chosen = stretched._array().copy()
        writing.store(input, lambda: filled._array()[chosen], lambda: chosen)
        written = links.indexed(input._shape, chosen, "torch")
    else:
        writing.store(input, filled._array)
    if filled._node is not None:
        rewrite_history(input, filled._node)
    return input._from(Kind.WRITE, [input, mask], filled._links[:2], written=written)


def is_scatter_add(order: int, axis: int, is_plain: bool = True) -> bool:
    """Whether PyTorch hands `index_add` on to `scatter_add`. Plain is int64, without alpha."""
    return is_plain and order > 1 and axis in (0, order - 1)


def slice_total_type(dtype: DType, order: int, axis: int, is_plain: bool = True) -> DType:
    """The type in which `index_add` adds up."""
    return dtype.accumulator if is_scatter_add(order, axis, is_plain) else dtype


def _taken(
    input: Tensor,
    shape: tuple[int, ...],
    key: Callable[[], Any],
    steering: Tensor,
    steers: Link | None,
    name: str,
    needs_input: bool = False,
    axis: int | None = None,
    adds_in: DType | None = None,
) -> Tensor:
    """`input[key()]`, as NumPy reads that key. `steers` is the link of the tensor behind it.

    If the key picks along one `axis`, the other axes can be followed without any values.
    """
    link = None if axis is None else links.gathered_blindly(input._shape, shape, axis)
    if not on_meta(input, steering) and steering._has_values and input.ndim:
        link = links.indexed(input._shape, key())
        link = link if link.output_shape == shape else None
    needs = [steering, *[input] * needs_input]
    result = picked(
        input,
        shape,
        lambda x: np.broadcast_to(x[key()], shape),
        link,
        name,
        needs,
        adds_in or input.dtype,
    )
    return result._from(Kind.COPY, [input, steering], [link, steers])


@operation()
def masked_select(input: Tensor, mask: Tensor) -> Tensor:
    check_mask(mask)
    shape = common_shape(input, mask)
    chosen = views.expand(mask, shape)._array()
    entries = np.nonzero(chosen)[len(shape) - input.ndim :] if shape else ()
    key = tuple(each % size for each, size in zip(entries, input._shape, strict=True))
    count = int(chosen.sum())
    return _taken(input, (count,), lambda: key, mask, None, "MaskedSelectBackward0", True)


def entries_of(index: Tensor, size: int, error: type[Exception]) -> NDArray[Any]:
    entries = index._array()
    if (outside := entries[(entries < 0) | (entries >= size)]).size:
        raise error(f"Index {outside[0]} is out of range: use 0 to {size - 1} for this axis.")
    return entries


def check_index_type(index: Tensor) -> None:
    if index.dtype not in (INT32, INT64):
        raise RuntimeError(f"Indices must be int64 or int32, not {index.dtype}. Use .long().")


def check_index_fits(name: str, input: Tensor, axis: int, index: Tensor) -> None:
    sizes, wanted = input._shape or (1,), index._shape or (1,)
    if len(sizes) != len(wanted):
        advice = f" unsqueeze({axis}) would add one." if len(wanted) + 1 == len(sizes) else ""
        raise RuntimeError(
            f"{name} needs an index with as many axes as the input: {wanted} against {sizes}."
            + advice
        )
    if any(wanted[other] > sizes[other] for other in range(len(sizes)) if other != axis):
        raise RuntimeError(f"Except on axis {axis}, index {wanted} must fit inside {sizes}.")


def from_start(index: Tensor, size: int) -> Tensor:
    """For the operations in which a negative index counts from the end."""

    def values() -> NDArray[Any]:
        entries = index._array()
        if (outside := entries[(entries < -size) | (entries >= size)]).size:
            raise IndexError(f"Index {outside[0]} is out of range for {size} entries.")
        return np.where(entries < 0, entries + size, entries)

    link = links.same_order(index._shape, index._shape)
    result = allocate(index._shape, INT64, index.is_meta, values)
    return result._from(Kind.COPY, [index], [link])


def numbering(shape: Shape, meta: bool) -> Tensor:
    """0, 1, 2 ... in logical order, for use inside an operation."""
    return allocate(shape, INT64, meta, lambda: np.arange(prod(shape)).reshape(shape))


@operation()
def index_select(input: Tensor, dim: int, index: Tensor) -> Tensor:
    axis, shape = axis_of(dim, input.ndim), list(input._shape)
    if index.ndim > 1:
        raise IndexError(f"index_select takes a vector of indices, not shape {index._shape}.")
    check_index_type(index)
    if not shape:
        if index.numel() != 1:
            raise RuntimeError("A 0-d tensor takes exactly one index.")
        if index._has_values:
            entries_of(index, 1, RuntimeError)
        return _taken(input, (), lambda: (), index, None, "IndexSelectBackward0")
    size, shape[axis] = shape[axis], index.numel()
    error = IndexError if input.ndim == 1 or (axis != 1 and input.numel()) else RuntimeError

    def key() -> tuple[Any, ...]:
        return (*[slice(None)] * axis, entries_of(index, size, error).reshape(-1))

    steers = links.by_labels(index._shape, [axis] * index.ndim, tuple(shape), range(len(shape)))
    adds_in = slice_total_type(input.dtype, input.ndim, axis, index.dtype is dtypes.INT64)
    return _taken(
        input, tuple(shape), key, index, steers, "IndexSelectBackward0", False, axis, adds_in
    )


@operation()
def gather(input: Tensor, dim: int, index: Tensor) -> Tensor:
    return _gathered(input, dim, index, input.dtype.accumulator)


def _gathered(input: Tensor, dim: int, index: Tensor, adds_in: DType) -> Tensor:
    axis = axis_of(dim, input.ndim)
    if not index.numel():
        nothing = picked(input, index._shape, lambda x: x.reshape(-1)[:0], None, "GatherBackward0")
        return keeping(nothing, input, index)
    check_index_type(index)
    check_index_fits("gather", input, axis, index)
    sizes = input._shape or (1,)

    def key() -> tuple[Any, ...]:
        grid = list(np.indices(index._shape, sparse=True)) or [np.zeros((), np.int64)]
        grid[axis] = entries_of(index, sizes[axis], RuntimeError)
        return tuple(grid[: input.ndim])

    steers = links.same_order(index._shape, index._shape)
    along = axis if input.ndim == index.ndim > 0 else None
    return _taken(input, index._shape, key, index, steers, "GatherBackward0", True, along, adds_in)


@operation()
@composite
def take(input: Tensor, index: Tensor) -> Tensor:
    if index.dtype is not INT64:
        raise RuntimeError(f"The index must be int64, not {index.dtype}. Use .long().")
    taken = _gathered(input.reshape(-1), 0, from_start(index, input.numel()).view(-1), input.dtype)
    return standalone(keeping(taken.view(index._shape), input, index), "TakeBackward0")


@operation()
@composite
def take_along_dim(input: Tensor, indices: Tensor, dim: int | None = None) -> Tensor:
    if dim is None:
        return gather(input.view(-1), 0, indices.view(-1))
    if input.ndim != indices.ndim or indices.dtype is not INT64:
        raise RuntimeError(
            f"take_along_dim needs int64 indices with as many axes as the input, {input._shape}, "
            f"not {indices.dtype} of shape {indices._shape}."
        )
    axis = axis_of(dim, input.ndim, strict=True)
    lanes = views.broadcast(*[_with_size(x._shape, axis, 1) for x in (input, indices)])
    wrapped = indices % input._shape[axis] if input._shape[axis] else indices
    stretched, chosen = (x.expand(_with_size(lanes, axis, -1)) for x in (input, wrapped))
    return gather(stretched, axis, chosen)


def _with_size(shape: Shape, axis: int, size: int) -> Shape:
    return (*shape[:axis], size, *shape[axis + 1 :])


@operation()
def nonzero(input: Tensor, *, as_tuple: bool = False) -> Tensor | Tensors:
    values = np.atleast_1d(input._array()) if as_tuple else input._array()
    found = np.argwhere(values)
    result = allocate(Layout(found.shape, (1, len(found))), INT64, False, lambda: found)
    if as_tuple:
        return unbind(result, 1)
    rows = np.broadcast_to(np.flatnonzero(values)[:, None], found.shape)
    return result._from(Kind.COMPUTED, [input], [links.taken(input._shape, rows, None)])


@operation()
def argwhere(input: Tensor) -> Tensor | Tensors:
    return nonzero(input)


@operation(on=["torch"])
@composite
def unravel_index(indices: Tensor, shape: Dims) -> Tensors:
    if indices.dtype is BOOL or indices.dtype.has_gradients:
        raise TypeError(f"unravel_index takes integers, not {indices.dtype}.")
    if min(shape, default=0) < 0:
        raise ValueError(f"A shape has no negative sizes, so not {shape}.")
    steps = [prod(shape[axis + 1 :]) for axis in range(len(shape))]
    by, sizes = (allocate((len(x),), INT64, indices.is_meta, x.copy) for x in (steps, [*shape]))
    return unbind(indices[..., None] // by % sizes, -1)
