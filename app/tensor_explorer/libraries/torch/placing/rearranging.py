"""Copies that lay elements out anew: joined, repeated, flipped, rolled or padded."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from itertools import accumulate

import numpy as np

from .... import core
from ....core import MAX_ELEMENTS, Layout, Shape
from ....core.indexing import index_layout
from ....errors.joins import failed_join
from ....traces import links, recorder
from ....traces.model import Kind
from ..machinery import dtypes, strides
from ..machinery.allocating import allocate, on_meta
from ..machinery.arguments import Dims, Ints, TensorOrNumber, Tensors
from ..machinery.composing import composite
from ..machinery.dtypes import INT32, INT64
from ..machinery.gradients import Pull, derived, picked, standalone, tracks
from ..machinery.graph import Array
from ..machinery.operations import operation
from ..machinery.tensors import Tensor, axes_of, axis_of, called
from ..memory import views
from ..memory.copying import clone, contiguous
from ..memory.reshaping import viewed
from .selecting import numbering, slice_total_type


def read_through(input: Tensor, reads: Layout, layout: Layout | Shape, name: str) -> Tensor:
    """A copy of what `reads` picks, in logical order, from the input taken as contiguous."""
    shape = layout.shape if isinstance(layout, Layout) else layout

    def pick(values: Array) -> Array:
        return core.Tensor.of(values).with_layout(reads).array().reshape(shape)

    return picked(input, layout, pick, links.rearranged(input._shape, reads, shape), name)


def joined(tensors: Tensors, parts: Sequence[Tensor], dim: int) -> Tensor:
    """`parts` are the `tensors`, with axes of size 1 added where the operation needs them."""
    if not parts:
        raise ValueError("There are no tensors to join.")
    if any(part.ndim == 0 for part in parts):
        raise RuntimeError("A 0-d tensor has no axis to join along. Use torch.stack.")
    # For old code's sake, an empty vector may be joined to anything.
    solid = [part for part in parts if part._shape != (0,)]
    first = (solid or parts)[0]._shape
    axis = axis_of(dim, len(first)) if solid else 0
    for part in solid:
        own = part._shape
        if len(own) != len(first) or any(n != first[a] for a, n in enumerate(own) if a != axis):
            error = RuntimeError(
                f"To be joined along axis {axis}, shapes must agree on every other axis, and "
                f"{first} and {own} do not."
            )
            shapes = {number: x._shape for number, x in enumerate(parts) if x._shape != (0,)}
            raise recorder.explained(error, *failed_join(shapes, axis))
    shape = (*first[:axis], sum(part._shape[axis] for part in solid), *first[axis + 1 :])
    formats = {strides.suggested_format(part._layout) for part in parts}
    dtype = reduce(dtypes.promote_types, (part.dtype for part in parts))
    result = allocate(
        strides.in_format(shape, formats.pop() if len(formats) == 1 else strides.CONTIGUOUS),
        dtype,
        on_meta(*parts),
        lambda: np.concatenate([dtypes.converted(part._array(), dtype) for part in solid], axis),
    )
    traced = links.joined([x._shape for x in tensors], [x._shape for x in parts], axis, shape)
    result._from(Kind.COPY, tensors, traced)
    if not tracks(tensors):
        return result
    lengths = [part._shape[axis] if part.numel() else 0 for part in parts]
    ends = zip(tensors, accumulate(lengths), lengths, strict=True)
    pulls = [_stretch_of(axis, end - length, end, x._shape) for x, end, length in ends]
    return derived(result, "CatBackward0", *pulls)


def _stretch_of(axis: int, start: int, stop: int, shape: Shape) -> Pull:
    return Pull(lambda gradient: gradient.take(np.arange(start, stop), axis).reshape(shape))


@operation("cat", "concat", "concatenate", on=["torch"])
def cat(tensors: Tensors, dim: int = 0) -> Tensor:
    return joined(tensors, tensors, dim)


def check_some(tensors: Tensors) -> None:
    if not tensors:
        raise RuntimeError("There are no tensors to stack.")


@operation(on=["torch"])
def stack(tensors: Tensors, dim: int = 0) -> Tensor:
    check_some(tensors)
    shape, axis = tensors[0]._shape, axis_of(dim, tensors[0].ndim + 1)
    for tensor in tensors:
        if tensor._shape != shape:
            error = RuntimeError(
                f"stack adds a new axis, so it needs equal shapes, not {shape} and "
                f"{tensor._shape}. To join along an existing axis, use torch.cat."
            )
            shapes = {number: each._shape for number, each in enumerate(tensors)}
            raise recorder.explained(error, *failed_join(shapes))
    parts = [views.unsqueeze(views.detach(tensor), axis) for tensor in tensors]
    if axis == len(shape):
        return called(joined(tensors, parts, axis), "StackBackward0")
    # PyTorch joins along the old axis and then splits it, which decides the strides.
    grown = (*shape[:axis], len(tensors), *shape[axis:])
    stacked = standalone(viewed(cat(tensors, axis), grown), "StackBackward0")
    traced = links.joined([shape] * len(parts), [x._shape for x in parts], axis, grown)
    return stacked._from(Kind.COPY, tensors, traced)


@operation(on=["method"], spread=["method"])
def repeat(input: Tensor, repeats: Ints) -> Tensor:
    if len(repeats) < input.ndim or min(repeats, default=0) < 0:
        raise RuntimeError(
            f"repeat needs a count of 0 or more for each axis of {input._shape}, not {repeats}."
        )
    padded = (1,) * (len(repeats) - input.ndim) + input._shape
    shape = tuple(times * size for times, size in zip(repeats, padded, strict=True))
    return read_through(input, links.tiled_reads(input._shape, shape), shape, "RepeatBackward0")


@operation(spread=["method"])
def tile(input: Tensor, dims: Ints) -> Tensor:
    return repeat(input, (1,) * (input.ndim - len(dims)) + dims)


@operation()
def repeat_interleave(
    input: Tensor,
    repeats: TensorOrNumber | None = None,
    dim: int | None = None,
    *,
    output_size: int | None = None,
) -> Tensor:
    if repeats is None:
        if input.ndim != 1:
            raise RuntimeError(f"Counts alone must be a vector, not of shape {input._shape}.")
        places = numbering(input._shape, input.is_meta).to(input.dtype)
        result = repeat_interleave(places, input, output_size=output_size)
        return result._from(Kind.COMPUTED, [input], result._links)
    if isinstance(repeats, float):
        raise TypeError(f"repeats must be a whole number or a tensor, not {repeats}.")
    shape = (input.numel(),) if dim is None else input._shape
    axis = axis_of(dim or 0, len(shape), strict=True)
    if isinstance(repeats, Tensor):
        if repeats.numel() not in (1, shape[axis]) or repeats.ndim > 1:
            raise RuntimeError(f"repeats needs 1 count or {shape[axis]}, not {repeats._shape}.")
        if repeats.dtype not in (INT32, INT64):
            raise dtypes.no_kernel("repeat_interleave", repeats.dtype)
        counts = np.broadcast_to(repeats._array(), shape[axis])
        least, total = counts.min(initial=0), int(counts.sum(dtype=np.int64))
    else:
        least, total = repeats, repeats * shape[axis]
    if least < 0 or output_size not in (None, total):
        raise RuntimeError("Counts cannot be negative, and must add up to any output_size given.")
    grown = (*shape[:axis], total, *shape[axis + 1 :])
    along = None if dim is None else axis
    if not isinstance(repeats, Tensor):
        reads = links.repeated_reads(input._shape, repeats, along)
        copy = read_through(input, reads, grown, "CloneBackward0")
        return viewed(copy, grown)._from(Kind.COPY, [input], copy._links)
    counts = counts.astype(np.intp)
    link = links.repeated(input._shape, counts, along, grown) if total <= MAX_ELEMENTS else None
    return picked(
        input,
        grown,
        lambda x: x.repeat(counts, along),
        link,
        "IndexSelectBackward0",
        [0],
        slice_total_type(input.dtype, len(shape), axis),
    )


@operation(spread=["method"])
def flip(input: Tensor, dims: Ints) -> Tensor:
    flipped = axes_of(dims, input.ndim)
    key = [slice(None, None, -1 if axis in flipped else 1) for axis in range(input.ndim)]
    reads = index_layout(Layout.contiguous(input._shape), key)
    return read_through(input, reads, strides.like(input._layout), "FlipBackward0")


def _offer_flip(name: str, axis: int) -> None:
    @operation(name)
    def flipped(input: Tensor) -> Tensor:
        if input.ndim <= axis:
            raise RuntimeError(f"{name} reverses axis {axis}, which shape {input._shape} lacks.")
        return flip(input, (axis,))


_offer_flip("flipud", 0)
_offer_flip("fliplr", 1)


@operation()
@composite
def rot90(input: Tensor, k: int = 1, dims: Ints = (0, 1)) -> Tensor:
    axes = [dim % input.ndim for dim in dims if -input.ndim <= dim < input.ndim]
    if len(dims) != 2 or len(set(axes)) != 2:
        raise RuntimeError(f"rot90 turns in the plane of two axes of {input._shape}, not {dims}.")
    if k % 4 == 0:
        turned = clone(input, memory_format=strides.CONTIGUOUS)
    elif k % 4 == 2:
        turned = flip(input, dims)
    else:
        turned = flip(input, dims[1:] if k % 4 == 1 else dims[:1]).transpose(*dims)
    return standalone(turned, "Rot90Backward0")


@operation()
def roll(input: Tensor, shifts: Dims, dims: Dims | None = None) -> Tensor:
    dims = dims or ()
    if len(shifts) != (len(dims) or 1):
        raise RuntimeError(f"roll needs one shift for each axis, not {shifts} for {dims}.")
    # PyTorch rolls by cutting in two and joining, which decides the strides.
    rolled = input if dims else viewed(contiguous(input), (-1,))
    for shift, dim in zip(shifts, dims or (0,), strict=True):
        if not input.numel():
            rolled = clone(rolled)
            continue
        axis = axis_of(dim, rolled.ndim, strict=True)
        cut = -shift % rolled._shape[axis]
        pieces = slice(cut, None), slice(cut)
        rolled = cat(tuple(views.sliced(rolled, axis, piece) for piece in pieces), axis)
    link = links.rolled(input._shape, shifts, [dim % max(input.ndim, 1) for dim in dims])
    rolled = standalone(rolled if dims else viewed(rolled, input._shape), "RollBackward0")
    return rolled._from(Kind.COPY, [input], [link])
