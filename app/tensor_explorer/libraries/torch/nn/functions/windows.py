"""Cutting arrays into windows and adding windows up again, and `F.unfold` and `F.fold`."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod

import numpy as np

from .....core import Shape
from .....errors import layers
from .....traces import links, recorder
from .....traces.links.windows import Slide, Unfolded
from .....traces.model import Kind
from ...machinery import doubts, dtypes, modes
from ...machinery.allocating import check_fits
from ...machinery.graph import Array
from ...machinery.operations import operation
from ...machinery.precision import check_terms
from ...machinery.tensors import Tensor
from ...machinery.types import Dims, Ints
from .primitives import Use, check_axis_count, computed, per_axis, wide


def slides_over(
    input: Tensor,
    sizes: Shape,
    kernel: Ints,
    stride: Ints,
    padding: Ints,
    dilation: Ints,
    ceil_mode: bool = False,
) -> list[Slide]:
    """The windows that fit. With `ceil_mode`, a last one may hang over the end."""
    slides = []
    for size, taps, step, margin, gap in zip(sizes, kernel, stride, padding, dilation, strict=True):
        room = size + 2 * margin - span(taps, gap)
        count = (-(-room // step) if ceil_mode else room // step) + 1
        if ceil_mode and (count - 1) * step >= size + margin:
            count -= 1
        slides.append(Slide(size, taps, step, margin, gap, count))
    if any(slide.windows < 1 for slide in slides):
        padded = tuple(slide.size + 2 * slide.padding for slide in slides)
        spans = tuple(map(span, kernel, dilation))
        error = RuntimeError(f"A kernel of {spans} is larger than its padded input, {padded}.")
        raise recorder.explained(
            error, *layers.failed_window(padded, spans, recorder.history(input))
        )
    return slides


def span(kernel: int, dilation: int) -> int:
    return (kernel - 1) * dilation + 1


def _canvas(
    batch: int, channels: int, slides: Sequence[Slide], dtype: np.dtype[np.generic]
) -> tuple[Array, Array]:
    """Padded images of zeros. As views of them: the images proper, and all their windows."""
    sizes = [
        each.padding + max(each.size, each.cell(each.windows - 1, each.kernel - 1) + 1)
        for each in slides
    ]
    kernel, counts = [each.kernel for each in slides], [each.windows for each in slides]
    shape = (channels, *kernel, batch, *counts)
    check_fits(shape)
    check_fits((batch, channels, *sizes))
    modes.run.budget.charge(prod(shape))
    canvas = np.zeros((batch, channels, *sizes), dtype)
    by_sample, by_channel, *by_cell = canvas.strides
    axes = list(zip(slides, by_cell, strict=True))
    by_tap = [each.dilation * step * (each.kernel > 1) for each, step in axes]
    by_window = [each.stride * step * (each.windows > 1) for each, step in axes]
    steps = (by_channel, *by_tap, by_sample, *by_window)
    inner = [slice(each.padding, each.padding + each.size) for each in slides]
    return canvas[:, :, *inner], np.lib.stride_tricks.as_strided(canvas, shape, steps)


def cut(images: Array, slides: Sequence[Slide]) -> Array:
    """From (batch, channels, *cells) to (channels, *taps, batch, *windows)."""
    inner, windows = _canvas(images.shape[0], images.shape[1], slides, images.dtype)
    inner[...] = images
    return windows


def overlaid(pieces: Array, batch: int, channels: int, slides: Sequence[Slide]) -> Array:
    """The way back from `cut`. Where windows overlap, they are added up."""
    inner, windows = _canvas(batch, channels, slides, pieces.dtype)
    pieces = pieces.reshape(windows.shape)
    for tap in np.ndindex(*(each.kernel for each in slides)):
        windows[:, *tap] += pieces[:, *tap]
    return inner


class _Columns:
    """Images of `image` shape, and the same with each window as a column."""

    def __init__(self, input: Tensor, image: Shape, *settings: Dims) -> None:
        kernel, dilation, padding, stride = settings
        self.slides = slides_over(
            input,
            image[-2:],
            per_axis("kernel_size", kernel, 2),
            per_axis("stride", stride, 2),
            per_axis("padding", padding, 2, least=0),
            per_axis("dilation", dilation, 2),
        )
        self.image, self.batch, self.dtype = image, prod(image[:-3]), input.dtype
        self.rows = image[-3] * prod(each.kernel for each in self.slides)
        self.count = prod(each.windows for each in self.slides)
        self.shape = (*image[:-3], self.rows, self.count)
        if not (input.dtype.has_gradients or input.dtype is dtypes.BOOL):
            raise dtypes.no_kernel("unfold or fold", input.dtype)

    def unfold(self, images: Array) -> Array:
        pieces = cut(images.reshape(self.batch, *self.image[-3:]), self.slides)
        return pieces.reshape(self.rows, self.batch, self.count).swapaxes(0, 1).reshape(self.shape)

    def fold(self, columns: Array) -> Array:
        check_terms(prod(-(-each.kernel // each.stride) for each in self.slides), self.dtype)
        pieces = columns.reshape(self.batch, self.rows, self.count).swapaxes(0, 1)
        return overlaid(pieces, self.batch, self.image[-3], self.slides).reshape(self.image)


@operation(on=["functional"], doubts=[doubts.larger_storage])
def unfold(
    input: Tensor,
    kernel_size: Dims,
    dilation: Dims = (1,),
    padding: Dims = (0,),
    stride: Dims = (1,),
) -> Tensor:
    check_axis_count("unfold", input, 2, error=IndexError if input.ndim < 3 else RuntimeError)
    if 0 in input._shape[-3:]:
        raise RuntimeError(
            f"Only the batch may be empty in unfold, but the shape is {input._shape}."
        )
    columns = _Columns(input, input._shape, kernel_size, dilation, padding, stride)
    use = Use(input, Unfolded(columns.slides, input._shape[:-2]), columns.fold)
    return computed(
        "Im2ColBackward0", columns.shape, lambda: columns.unfold(input._array()), [use], Kind.COPY
    )


@operation(on=["functional"])
def fold(
    input: Tensor,
    output_size: Dims,
    kernel_size: Dims,
    dilation: Dims = (1,),
    padding: Dims = (0,),
    stride: Dims = (1,),
) -> Tensor:
    shape, taps = input._shape, prod(per_axis("kernel_size", kernel_size, 2))
    if input.ndim not in (2, 3) or 0 in shape[-2:] or shape[-2] % taps:
        raise RuntimeError(
            f"fold takes (batch, channels × {taps}, windows), with or without the batch, but the "
            f"shape is {shape}."
        )
    image = (*shape[:-2], shape[-2] // taps, *per_axis("output_size", output_size, 2, least=0))
    columns = _Columns(input, image, kernel_size, dilation, padding, stride)
    if columns.shape != shape:
        rows, across = (each.windows for each in columns.slides)
        raise RuntimeError(
            f"An output of {image[-2:]} has {rows} × {across} = {columns.count} windows, but the "
            f"input has {shape[-1]} columns."
        )
    use = Use(input, links.Inverse(Unfolded(columns.slides, image[:-2])), columns.unfold)
    return computed("Col2ImBackward0", image, lambda: columns.fold(wide(input)()), [use])
