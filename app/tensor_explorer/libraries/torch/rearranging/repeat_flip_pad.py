"""Copies that rearrange one tensor's elements: repeat, flip, roll, pad and pixel_shuffle."""

from __future__ import annotations

from math import prod

import numpy as np

from ....core import MAX_ELEMENTS
from ....core.indexing import index_layout
from ....traces import links
from .. import families
from ..indexing.gathering import flat_indices, index_add_dtype, with_size
from ..machinery import NotSimulated, as_non_view, axes_of, axis_of, dtypes, operation, strides
from ..machinery.gradients import INTERNAL
from ..machinery.modes import current_operation
from ..machinery.types import Dims, Ints, Kind, Layout, Number, Tensor, TensorOrNumber
from ..views_and_copies.copying import clone, contiguous
from ..views_and_copies.reshaping import view_with_shape
from ..views_and_copies.views import slice_axis
from .joining import cat

_NUMPY_PAD_MODES = {"reflect": "reflect", "replicate": "edge", "circular": "wrap"}


def gather_by_layout(input: Tensor, reads: Layout, layout: Layout) -> Tensor:
    """Copy the elements that the layout `reads` picks from the input, taken as contiguous."""
    return families.gather(input, links.rearranged(input._shape, reads, layout.shape), layout)


@operation(on=["method"], spread=["method"], complex=True)
def repeat(input: Tensor, repeats: Ints) -> Tensor:
    if len(repeats) < input.ndim or min(repeats, default=0) < 0:
        raise RuntimeError(
            f"repeat needs a count of 0 or more for each axis of {input._shape}, not {repeats}."
        )
    padded = (1,) * (len(repeats) - input.ndim) + input._shape
    shape = tuple(times * size for times, size in zip(repeats, padded, strict=True))
    return families.gather(input, links.tiled(input._shape, shape), shape)


@operation(spread=["method"], complex=True)
def tile(input: Tensor, dims: Ints) -> Tensor:
    return repeat(input, (1,) * (input.ndim - len(dims)) + dims)


@operation(complex=True)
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
        places = flat_indices(input._shape, input.is_meta).to(input.dtype)
        result = repeat_interleave(places, input, output_size=output_size)
        return families.relink(result, Kind.COMPUTED, (input, result._links[0]))
    if isinstance(repeats, float):
        raise TypeError(f"repeats must be a whole number or a tensor, not {repeats}.")
    shape = (input.numel(),) if dim is None else input._shape
    axis = axis_of(dim or 0, len(shape), strict=True)
    if isinstance(repeats, Tensor):
        if repeats.numel() not in (1, shape[axis]) or repeats.ndim > 1:
            raise RuntimeError(f"repeats needs 1 count or {shape[axis]}, not {repeats._shape}.")
        if repeats.dtype not in (dtypes.INT32, dtypes.INT64):
            raise dtypes.no_kernel("repeat_interleave", repeats.dtype)
        counts = np.broadcast_to(repeats._array(), shape[axis])
        least, total = counts.min(initial=0), int(counts.sum(dtype=np.int64))
    else:
        least, total = repeats, repeats * shape[axis]
    if least < 0 or output_size not in (None, total):
        raise RuntimeError("Counts cannot be negative, and must add up to any output_size given.")
    grown, along = with_size(shape, axis, total), None if dim is None else axis
    if not isinstance(repeats, Tensor):
        copy = families.gather(input, links.repeated(input._shape, repeats, along, grown), grown)
        return families.relink(view_with_shape(copy, grown), Kind.COPY, (input, copy._links[0]))
    link = links.repeated(input._shape, counts.astype(np.intp), along, grown)
    adds_in = index_add_dtype(input.dtype, len(shape), axis)
    held = link if total <= MAX_ELEMENTS else None
    return families.gather(input, held, grown, saves=[INTERNAL], adds_in=adds_in)


@operation(spread=["method"], complex=True)
def flip(input: Tensor, dims: Ints) -> Tensor:
    flipped = axes_of(dims, input.ndim)
    key = [slice(None, None, -1 if axis in flipped else 1) for axis in range(input.ndim)]
    reads = index_layout(Layout.contiguous(input._shape), key)
    return gather_by_layout(input, reads, strides.copy_layout(input._layout))


@operation(variants={"flipud": 0, "fliplr": 1})
def flip_along(axis: int, input: Tensor) -> Tensor:
    if input.ndim <= axis:
        name = current_operation()
        raise RuntimeError(f"{name} reverses axis {axis}, which shape {input._shape} lacks.")
    return flip(input, (axis,))


@operation()
def rot90(input: Tensor, k: int = 1, dims: Ints = (0, 1)) -> Tensor:
    axes = [dim % input.ndim for dim in dims if -input.ndim <= dim < input.ndim]
    if len(dims) != 2 or len(set(axes)) != 2:
        raise RuntimeError(f"rot90 turns in the plane of two axes of {input._shape}, not {dims}.")
    if k % 4 == 0:
        return clone(input, memory_format=strides.CONTIGUOUS)
    if k % 4 == 2:
        return flip(input, dims)
    return as_non_view(flip(input, dims[1:] if k % 4 == 1 else dims[:1]).transpose(*dims))


@operation(complex=True)
def roll(input: Tensor, shifts: Dims, dims: Dims | None = None) -> Tensor:
    dims = dims or ()
    if len(shifts) != (len(dims) or 1):
        raise RuntimeError(f"roll needs one shift for each axis, not {shifts} for {dims}.")
    # PyTorch rolls by cutting in two and joining, which decides the strides.
    rolled = input if dims else view_with_shape(contiguous(input), (-1,))
    for shift, dim in zip(shifts, dims or (0,), strict=True):
        if not input.numel():
            rolled = clone(rolled)
            continue
        axis = axis_of(dim, rolled.ndim, strict=True)
        cut = -shift % rolled._shape[axis]
        rolled = cat(
            tuple(slice_axis(rolled, axis, x) for x in (slice(cut, None), slice(cut))), axis
        )
    link = links.rolled(input._shape, shifts, [dim % max(input.ndim, 1) for dim in dims])
    rolled = as_non_view(rolled if dims else view_with_shape(rolled, input._shape))
    return families.relink(rolled, Kind.COPY, (input, link))


@operation(on=["functional"])
def pad(input: Tensor, pad: Ints, mode: str = "constant", value: Number | None = None) -> Tensor:
    if len(pad) % 2 or len(pad) > 2 * input.ndim:
        raise RuntimeError(
            f"pad takes a pair for each axis, starting from the last, so {pad} does not fit shape "
            f"{input._shape}."
        )
    margins = [(0, 0)] * (input.ndim - len(pad) // 2)
    margins += reversed(list(zip(pad[::2], pad[1::2], strict=True)))
    shape = tuple(size + sum(pair) for size, pair in zip(input._shape, margins, strict=True))
    if mode == "constant":
        return _pad_with(input, margins, shape, value or 0)
    if value:
        raise RuntimeError(f"Only constant padding takes a value, and the mode is {mode!r}.")
    if mode not in _NUMPY_PAD_MODES or not pad or input.ndim - len(pad) // 2 not in (1, 2):
        raise NotImplementedError(
            f"The mode is constant, {', '.join(_NUMPY_PAD_MODES)}; all but constant pad every "
            "axis except the first one or two."
        )
    if min(pad) < 0 or not input.numel() or len(pad) > 6:
        raise NotSimulated(f"{mode} padding is simulated only to grow a tensor with elements.")
    for size, pair in zip(input._shape, margins, strict=True):
        if mode != "replicate" and max(pair) > size - (mode == "reflect"):
            raise RuntimeError(f"An axis of size {size} is too short for {mode} padding of {pair}.")
    if input.dtype is dtypes.BOOL and mode != "circular":
        raise dtypes.no_kernel(f"{mode} padding", input.dtype)
    link = links.padded(input._shape, margins, _NUMPY_PAD_MODES[mode], shape)
    layout = shape if mode == "circular" else strides.in_format_of(input._layout, shape)
    saves = [] if mode == "circular" else [input]
    held = link if max(shape) <= MAX_ELEMENTS else None
    return families.gather(input, held, layout, saves=saves, adds_in=input.dtype)


def _pad_with(input: Tensor, margins: list[tuple[int, int]], shape: Ints, value: Number) -> Tensor:
    """Pad with a constant. A negative margin crops."""
    for size, (before, after) in zip(input._shape, margins, strict=True):
        if size + min(before, 0) + min(after, 0) < 0:
            raise RuntimeError(f"Margins of {(before, after)} crop more than the size, {size}.")
    link = links.padded(input._shape, margins, "constant", shape)
    if any(max(pair) > 0 for pair in margins):
        fill = dtypes.convert_checked(float(value), input.dtype)
        return families.gather(input, link, strides.in_format_of(input._layout, shape), fill=fill)
    kept, _ = links.pad_overlap(input._shape, margins)
    return families.gather(input, link, strides.copy_layout(index_layout(input._layout, kept)))


def _image_sizes(input: Tensor, factor: int) -> Ints:
    if input.ndim < 3 or factor <= 0:
        raise RuntimeError(
            f"This needs channels, rows and columns and a positive factor, not {input._shape} "
            f"and {factor}."
        )
    return (prod(input._shape[:-3]), *input._shape[-3:])


def _shuffle(input: Tensor, split: Ints, order: Ints, image: Ints) -> Tensor:
    """Split the input into the axes `split`, permute them, and merge them into `image`."""
    if (used := strides.suggested_format(input._layout)) is strides.MemoryFormat.channels_last_3d:
        raise RuntimeError(f"PyTorch cannot shuffle pixels in {used}. Use contiguous().")
    layout = strides.in_format_of(input._layout, input._shape[:-3] + image)
    return gather_by_layout(input, Layout.contiguous(split).permute(order), layout)


@operation(on=["torch", "functional"])
def pixel_shuffle(input: Tensor, upscale_factor: int) -> Tensor:
    n, c, h, w = _image_sizes(input, r := upscale_factor)
    if c % r**2:
        raise RuntimeError(f"The number of channels, {c}, must be a multiple of {r} × {r}.")
    c //= r**2
    return _shuffle(input, (n, c, r, r, h, w), (0, 1, 4, 2, 5, 3), (c, h * r, w * r))


@operation(on=["torch", "functional"])
def pixel_unshuffle(input: Tensor, downscale_factor: int) -> Tensor:
    n, c, h, w = _image_sizes(input, r := downscale_factor)
    if h % r or w % r:
        raise RuntimeError(f"The height and the width, {h} and {w}, must be multiples of {r}.")
    if not input.numel():
        raise NotSimulated("pixel_unshuffle is simulated only for tensors that hold elements.")
    h, w = h // r, w // r
    return _shuffle(input, (n, c, h, r, w, r), (0, 1, 3, 5, 2, 4), (c * r**2, h, w))
