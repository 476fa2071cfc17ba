"""View operations such as permute, select and expand, and also `detach` and `.data`.

Even axes of size 1 get the strides that PyTorch gives them.
"""

from __future__ import annotations

from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

from ....traces import links
from .. import families
from ..families import attach_to_base, axes, broadcast, check_broadcasts_to, common_shape, with_axes
from ..machinery import axes_of, axis_of, check_argument, entry_point, graph, operation
from ..machinery.tensors import Size
from ..machinery.types import Dims, Ints, Layout, Tensor, Tensors

_TRANSPOSE_HINT = "It swaps two axes: permute reorders them all."


@operation(complex=True)
def detach(input: Tensor) -> Tensor:
    return input._view(input._layout)


def _get_data(input: Tensor) -> Tensor:
    """`x.data`: like detach, except that a backward pass does not notice writes to it."""
    data = input._view(input._layout)
    data._writes = graph.Version()
    return data


def _set_data(input: Tensor, data: Tensor) -> None:
    data = check_argument("data", "the new data", "Tensor", data)
    if data.is_meta != input.is_meta or (input.requires_grad and not data.dtype.has_gradients):
        raise RuntimeError(f"A tensor of {data.dtype} on {data.device} cannot take its place.")
    if data._is_same_memory(input):
        return  # As at the end of `w.data -= step`.
    # PyTorch keeps an input itself for a backward pass, but of a result only the old memory.
    alias = input._alias
    is_followed = (data._shape, data.dtype) == (input._shape, input.dtype) and input.is_leaf
    input._writes.count_assignment(is_unfollowed=not is_followed)
    input._set_memory(data)
    if alias is not None and is_followed:
        alias._set_memory(data)
        input._alias = alias


setattr(Tensor, "data", property(entry_point("data", _get_data, complex=True), _set_data))  # noqa: B010


@operation(on=())
@families.view
def alias(input: Tensor) -> Tensor:
    return input._view(input._layout)


@operation(spread=["method"], complex=True)
@families.view
def permute(input: Tensor, dims: Ints) -> Tensor:
    return input._view(_permuted(input._layout, tuple(dims)))


@lru_cache(maxsize=1024)
def _permuted(layout: Layout, dims: Ints) -> Layout:
    return layout.permute(axes_of(dims, layout.ndim) if len(dims) == layout.ndim else dims)


@operation(in_place=families.restride, complex=True, hint=_TRANSPOSE_HINT)
@families.view
def transpose(input: Tensor, dim0: int, dim1: int) -> Tensor:
    pairs = axes(input)
    first, second = axis_of(dim0, len(pairs)), axis_of(dim1, len(pairs))
    if pairs:
        pairs[first], pairs[second] = pairs[second], pairs[first]
    return with_axes(input, pairs)


operation("swapdims", complex=True)(transpose)


@operation(complex=True)
def swapaxes(input: Tensor, axis0: int, axis1: int) -> Tensor:
    return transpose(input, axis0, axis1)


@operation(in_place=families.restride, complex=True)
def t(input: Tensor) -> Tensor:
    if input.ndim > 2:
        raise RuntimeError(
            f"t() takes at most 2 axes, and shape {input._shape} has {input.ndim}. Use "
            "transpose(dim0, dim1) or permute."
        )
    return transpose(input, 0, -1)


@operation("T", on=["property"], complex=True)
def reversed_axes(input: Tensor) -> Tensor:
    return permute(input, tuple(reversed(range(input.ndim))))


@operation("mT", on=["property"], complex=True)
def matrix_transpose(input: Tensor) -> Tensor:
    if input.ndim == 1:
        raise RuntimeError("mT swaps the last two axes, and a vector has one. Use [:, None].")
    return transpose(input, -2, -1) if input.ndim else input


@operation("mH", on=["property"], complex=True)
@operation(complex=True)
def adjoint(input: Tensor) -> Tensor:
    return matrix_transpose(input).conj()


@operation("H", on=["property"], complex=True)
def matrix_adjoint(input: Tensor) -> Tensor:
    if input.ndim > 2:
        raise RuntimeError(f"H is for one matrix, not shape {input._shape}. For a batch, use mH.")
    return adjoint(input)


@operation("movedim", "moveaxis", complex=True)
def movedim(input: Tensor, source: Dims, destination: Dims) -> Tensor:
    if len(source) != len(destination):
        raise RuntimeError(f"Each of the axes {source} needs one destination, not {destination}.")
    for dim in source + destination:
        axis_of(dim, input.ndim)
    moved, places = axes_of(source, input.ndim), axes_of(destination, input.ndim)
    order = [axis for axis in range(input.ndim) if axis not in moved]
    for place, axis in sorted(zip(places, moved, strict=True)):
        order.insert(place, axis)
    return permute(input, tuple(order)) if order else alias(input)


@operation(in_place=families.restride, complex=True)
@families.view
def squeeze(input: Tensor, *dims: Any, dim: int | Ints | None = None) -> Tensor:
    if dims:
        dim = check_argument("squeeze", "dim", "int | Ints", dims if dims[1:] else dims[0])
    given = range(input.ndim) if dim is None else (dim,) if isinstance(dim, int) else dim
    gone = [axis for axis in axes_of(given, input.ndim) if input._shape[axis] == 1]
    return with_axes(input, (pair for axis, pair in enumerate(axes(input)) if axis not in gone))


@operation(in_place=families.restride, complex=True)
@families.view
def unsqueeze(input: Tensor, dim: int) -> Tensor:
    pairs, axis = axes(input), axis_of(dim, input.ndim + 1)
    size, stride = pairs[axis] if axis < input.ndim else (1, 1)
    pairs.insert(axis, (1, size * stride))
    return with_axes(input, pairs)


@operation(complex=True)
@families.view
def select(input: Tensor, dim: int, index: int) -> Tensor:
    return input._view(_selected(input._layout, dim, index))


@lru_cache(maxsize=1024)
def _selected(layout: Layout, dim: int, index: int) -> Layout:
    sizes, steps = [*layout.shape], [*layout.strides]
    axis = axis_of(dim, len(sizes), strict=True)
    size, stride = sizes.pop(axis), steps.pop(axis)
    if not -size <= index < size:
        raise IndexError(f"Index {index} is out of range: axis {axis} has size {size}.")
    return Layout(tuple(sizes), tuple(steps), layout.offset + index % size * stride)


def check_step(entries: slice) -> None:
    if entries.indices(0)[2] < 0:
        raise ValueError(
            "PyTorch has no negative strides, so a step must be positive. To reverse an axis, "
            "use flip(dim), which copies."
        )


@operation("slice", on=())
@families.view
def slice_axis(input: Tensor, axis: int, entries: slice) -> Tensor:
    check_step(entries)
    pairs = axes(input)
    size, stride = pairs[axis]
    start, stop, step = entries.indices(size)
    pairs[axis] = (max(0, -((start - stop) // step)), stride * step)
    return with_axes(input, pairs, start * stride)


@operation(complex=True)
@families.view
def diagonal(input: Tensor, offset: int = 0, dim1: int = 0, dim2: int = 1) -> Tensor:
    first, second = axis_of(dim1, input.ndim), axis_of(dim2, input.ndim)
    if first == second:
        raise RuntimeError(f"A diagonal runs across two different axes, but both are {first}.")
    pairs = axes(input)
    (rows, down), (columns, across) = pairs[first], pairs[second]
    row, column = max(-offset, 0), max(offset, 0)
    length = max(0, min(rows - row, columns - column))
    others = [pair for axis, pair in enumerate(pairs) if axis not in (first, second)]
    skipped = row * down + column * across if length else 0
    return with_axes(input, [*others, (length, down + across)], skipped)


@operation("broadcast_to", spread=["method"], complex=True)
@operation(on=["method"], spread=["method"], complex=True)
@families.view
def expand(input: Tensor, size: Ints) -> Tensor:
    added = len(size) - input.ndim
    kept = dict(enumerate(input._shape, start=added))
    shape = tuple(kept.get(axis, n) if n == -1 else n for axis, n in enumerate(size))
    if min(shape, default=0) < 0:
        raise RuntimeError(f"In {size}, the only negative size allowed is -1, for an old axis.")
    check_broadcasts_to(input._shape, shape)
    old, new = axes(input), []
    following = (0, 0)
    for wanted in reversed(shape):
        own, stride = old.pop() if old else (1, following[0] * following[1])
        following = (wanted, stride if own == wanted else 0)
        new.append(following)
    return with_axes(input, reversed(new))


@operation(on=["torch"])
def broadcast_shapes(*shapes: Dims) -> Size:
    if any(size < 0 for shape in shapes for size in shape):
        raise RuntimeError(f"A shape has no negative sizes, so not {shapes}.")
    return Size(broadcast((), *shapes))


@operation(on=["torch"], spread=["torch"], complex=True)
def broadcast_tensors(tensors: Tensors) -> Tensors:
    shape = common_shape(*tensors)
    return tuple(each if each._shape == shape else expand(each, shape) for each in tensors)


@operation(on=["method"])
@partial(families.view, rounds_totals=True)
def unfold(input: Tensor, dimension: int, size: int, step: int) -> Tensor:
    pairs, axis = axes(input), axis_of(dimension, input.ndim)
    length, stride = pairs[axis] if pairs else (1, 1)
    if not 0 <= size <= length:
        raise RuntimeError(f"A window of {size} does not fit axis {axis}, of size {length}.")
    if step <= 0:
        raise RuntimeError(f"The step between windows must be positive, not {step}.")
    if pairs:
        pairs[axis] = ((length - size) // step + 1, stride * step)
    return with_axes(input, [*pairs, (size, stride)])


@operation(complex=True)
def as_strided(
    input: Tensor, size: Ints, stride: Ints, storage_offset: int | None = None
) -> Tensor:
    layout = Layout(size, stride, input._layout.offset)
    if min(*stride, storage_offset or 0, 0) < 0:
        raise RuntimeError("PyTorch has no negative strides or offsets. To reverse, use flip.")
    if storage_offset is not None:
        layout = replace(layout, offset=storage_offset + input._first_byte // input.itemsize)
    if layout.size and layout.reach.stop > input._core.storage_size:
        raise RuntimeError(
            f"Shape {size} with strides {stride} reaches position {layout.reach.stop - 1}, but "
            f"the storage holds only {input._core.storage_size} elements."
        )
    link = links.SameCells(input._layout, layout)
    return attach_to_base(
        input._view(layout), input, link, graph.transpose_link(link, input._shape)
    )
