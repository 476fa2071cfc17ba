"""The shared code of convolution, pooling and interpolation, which read windows of their input.

A cell is a position in the input, a window is one placement of the kernel, and a tap is a position
within the kernel. A convolution copies out all windows and multiplies them by the kernels (im2col).
Pooling and interpolation go one axis at a time, by a table of the cells that each output reads.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache
from math import prod
from typing import Any

import numpy as np

from ....traces import links
from ....traces.links.windows import ConvolutionGeometry, Reads, Role, WindowAxis, resampled
from ..machinery import NotSimulated, check_held, dtypes, modes, strides
from ..machinery.allocating import check_fits
from ..machinery.gradients import Input, value_reader
from ..machinery.precision import check_terms, matmul_values
from ..machinery.types import Array, DType, Kind, Layout, Shape, Tensor
from .primitives import primitive


def _padded_zeros(
    leading: Shape, window_axes: Sequence[WindowAxis], dtype: Any
) -> tuple[Array, Array]:
    """Two views of padded images of zeros: the images without the padding, and their windows."""
    sizes = [x.padding + max(x.size, x.cell(x.windows - 1, x.kernel - 1) + 1) for x in window_axes]
    batch, channels = leading
    shape = (channels, *(x.kernel for x in window_axes), batch, *(x.windows for x in window_axes))
    check_fits(shape)
    check_fits((*leading, *sizes))
    modes.run.budget.charge(prod(shape))
    padded = np.zeros((*leading, *sizes), dtype)
    by_sample, by_channel, *by_cell = padded.strides
    axes = list(zip(window_axes, by_cell, strict=True))
    by_tap = [each.dilation * step * (each.kernel > 1) for each, step in axes]
    by_window = [each.stride * step * (each.windows > 1) for each, step in axes]
    steps = (by_channel, *by_tap, by_sample, *by_window)
    inner = [slice(each.padding, each.padding + each.size) for each in window_axes]
    return padded[:, :, *inner], np.lib.stride_tricks.as_strided(padded, shape, steps)


def extract_windows(images: Array, window_axes: Sequence[WindowAxis]) -> Array:
    """Turn (batch, channels, *cells) into (channels, *taps, batch, *windows)."""
    inner, windows = _padded_zeros(images.shape[:2], window_axes, images.dtype)
    inner[...] = images
    return windows


def add_up_windows(
    pieces: Array, batch: int, channels: int, window_axes: Sequence[WindowAxis]
) -> Array:
    """Put extracted windows back into images, adding them up where they overlap."""
    inner, windows = _padded_zeros((batch, channels), window_axes, pieces.dtype)
    pieces = pieces.reshape(windows.shape)
    for tap in np.ndindex(*(each.kernel for each in window_axes)):
        windows[:, *tap] += pieces[:, *tap]
    return inner


def convolve(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    window_axes: Sequence[WindowAxis],
    groups: int,
    transposed: bool,
) -> Tensor:
    """Convolve a batch. A transposed convolution is the gradient of a plain one, and vice versa."""
    batch, dtype, weight_shape = input._shape[0], input.dtype, weight._shape
    (filters, channels), counts = weight_shape[:2], [each.windows for each in window_axes]
    taps, places = prod(weight_shape[1:]), batch * prod(counts)
    read_input, read_weight = value_reader(input), value_reader(weight)
    work = weight.numel() * places

    def columns(images: Array) -> Array:
        windows = extract_windows(dtypes.widen(images, dtype), window_axes)
        return windows.reshape(groups, taps, places)

    def rows(maps: Array) -> Array:
        return maps.swapaxes(0, 1).reshape(groups, filters // groups, places)

    def to_maps(images: Array) -> Array:
        maps = matmul_values(read_weight().reshape(groups, -1, taps), columns(images), dtype)
        return maps.reshape(filters, batch, *counts).swapaxes(0, 1)

    def to_images(maps: Array) -> Array:
        modes.run.budget.check(groups * taps * places)
        pieces = matmul_values(read_weight().reshape(groups, -1, taps).mT, rows(maps), dtype)
        return add_up_windows(pieces, batch, channels * groups, window_axes)

    def values() -> Array:
        check_held(input, weight, bias)
        modes.run.budget.multiply(work)
        result = (to_images if transposed else to_maps)(read_input())
        return (
            result if bias is None else result + bias._array().reshape(-1, *[1] * len(window_axes))
        )

    def by_input(g: Array) -> Array:
        modes.run.budget.multiply(work)
        return to_maps(g) if transposed else to_images(g)

    def by_weight(g: Array) -> Array:
        modes.run.budget.multiply(work)
        if dtype is dtypes.FLOAT16:  # PyTorch adds up the samples one by one.
            check_terms(batch, dtype)
        images, maps = (g, read_input()) if transposed else (read_input(), g)
        return matmul_values(rows(maps), columns(images).mT, dtype).reshape(weight_shape)

    given: Role = "window" if transposed else "cell"
    made: Role = "cell" if transposed else "window"
    image = (batch, channels * groups, *(each.size for each in window_axes))
    shape, saves = image if transposed else (batch, filters, *counts), [input, weight]
    link = ConvolutionGeometry(batch, groups, channels, filters // groups, window_axes).link
    inputs = [
        Input(input, link(given, made), by_input, saves, [(weight, link("tap", given))], True),
        Input(weight, link("tap", made), by_weight, saves, [(input, link(given, "tap"))], True),
    ]
    if bias is not None:
        by_channel = links.by_labels(bias._shape, [1], shape, range(len(shape)))
        others = (0, *range(2, len(shape)))
        inputs.append(Input(bias, by_channel, lambda g: g.sum(others), saves, rereads=True))
    return primitive(_convolution_layout(input, weight, shape), dtype, values, *inputs)


def _convolution_layout(input: Tensor, weight: Tensor, shape: Shape) -> Layout:
    """Choose the result's layout: as a rule, channels last if the input or the weight is."""
    deciding = [input._layout, weight._layout]
    if len(shape) == 3:  # PyTorch copies a sequence, and gives the kernel a row axis.
        (filters, channels, taps), steps = weight._shape, weight._layout.strides
        deciding = [Layout((filters, channels, 1, taps), (*steps[:2], taps * steps[2], steps[2]))]
    is_plain = all(strides.suggested_format(each) is strides.CONTIGUOUS for each in deciding)
    if is_plain or input.is_meta or not input.numel():
        return Layout.contiguous(shape)
    if len(shape) == 5:
        raise NotSimulated("A convolution in channels_last_3d is not simulated. Use contiguous().")
    return strides.dense_layout(shape, (1, *range(len(shape) - 1, 1, -1), 0))


def _table(reads: Reads, size: int, count: int, lanes: int = 1) -> tuple[Array, Any]:
    """The cells and weights that each of `count` outputs reads. The cell `size` is the padding."""
    width = reads(np.zeros((1, 1), np.int64))[0].size
    check_fits((lanes, count, width))
    modes.run.budget.charge(lanes * count * width)
    cells, weights = reads(np.arange(count, dtype=np.int64)[:, None])
    return np.where((cells >= 0) & (cells < size), cells, size).astype(np.intp), weights


def _sum_taps(values: Array, axis: int, reads: Reads, count: int) -> Array:
    """The `count` weighted sums along one axis, which is counted from the end."""
    size, along = values.shape[axis], (count, *[1] * (-axis - 1))
    cells, weights = _table(reads, size, count, values.size // size)
    total = np.zeros((), values.dtype)
    for tap, column in enumerate(cells.T):
        part = values.take(column.clip(max=size - 1), axis)
        part = part if weights is None else part * weights[:, tap].reshape(along)
        is_inside = (column < size).reshape(along)
        total = total + (part if is_inside.all() else np.where(is_inside, part, 0))
    return total


def _add_at(shares: Array, cells: Array, size: int) -> Array:
    """Add each row of `shares` into a row of `size` totals, at the positions in `cells`."""
    starts = np.arange(len(shares)).reshape(-1, *[1] * (shares.ndim - 1)) * size
    return np.bincount((starts + cells).ravel(), shares.ravel(), len(shares) * size)


def _check_overlap(reads: Sequence[Reads], own: Shape, shape: Shape, dtype: DType) -> None:
    """Raise NotSimulated for a 16-bit gradient if windows overlap so much that rounding adds up."""
    if dtype is not dtype.accumulator:
        tables = [(_table(reads[a], own[a], shape[a])[0], own[a]) for a in range(-len(reads), 0)]
        check_terms(prod(np.bincount(x[x < size]).max(initial=0) for x, size in tables), dtype)


def resample(
    input: Tensor,
    reads: Sequence[Reads],
    layout: Layout,
    divisor: Callable[[], Any] | None = None,
    kind: Kind = Kind.COMPUTED,
) -> Tensor:
    """Weighted sums along the last axes, by `reads`. With a `divisor` it is an average pooling."""
    own, shape, axes, dtype = input._shape, layout.shape, range(-len(reads), 0), input.dtype

    def values() -> Any:
        sums = dtypes.widen(input._array(), dtype)
        for axis in axes:
            sums = _sum_taps(sums, axis, reads[axis], shape[axis])
        if divisor is None:
            return sums
        if dtype.is_floating_point:
            return sums / divisor()
        return (sums - np.fmod(sums, divisor())) // divisor()

    def gradient(g: Array) -> Array:
        if not g.size:
            return np.zeros(own)
        if divisor is not None:
            _check_overlap(reads, own, shape, dtype)
            g = g / divisor()
        for axis in axes:
            *others, count = (g := np.moveaxis(g, axis, -1)).shape
            cells, weights = _table(reads[axis], own[axis], count, prod(others))
            shares = np.broadcast_to(g.reshape(-1, count, 1), (prod(others), *cells.shape))
            shares = shares if weights is None else shares * weights
            totals = _add_at(shares, cells, own[axis] + 1).reshape(*others, -1)
            g = np.moveaxis(totals[..., :-1], -1, axis)
        return g

    source = Input(input, resampled(own, reads, shape), gradient, [input] if divisor else [])
    return primitive(layout, dtype, values, source, kind=kind)


def _find_maxima(values: Array, reads: Sequence[Reads], shape: Shape) -> tuple[Array, Array]:
    """The largest value of each window, and its flat index in its image. The first wins a tie."""
    image = values.shape[-len(reads) :]
    places = np.broadcast_to(np.arange(prod(image)).reshape(image), values.shape)
    for axis in range(-1, -len(reads) - 1, -1):
        size = values.shape[axis]
        cells = _table(reads[axis], size, shape[axis], values.size // size)[0]
        if ((first := cells.min(1)) == size).any():
            raise NotSimulated("Max pooling with a window of nothing but padding is not simulated.")
        best, where = values.take(first, axis), places.take(first, axis)
        for column in cells.T[1:]:
            is_inside = (column < size).reshape(-1, *[1] * (-axis - 1))
            rival = values.take(column := column.clip(max=size - 1), axis)
            wins = ((rival > best) | (rival != rival)) & is_inside
            best = np.where(wins, rival, best)
            where = np.where(wins, places.take(column, axis), where)
        values, places = best, where
    return values, places


def window_maxima(
    input: Tensor, reads: Sequence[Reads], layout: Layout, return_indices: bool = False
) -> Tensor | tuple[Tensor, Tensor]:
    """Max pooling along the last axes, over the cells that `reads` gives."""
    own, shape, spatial, dtype = input._shape, layout.shape, len(reads), input.dtype
    read, link = value_reader(input), resampled(own, reads, shape)
    found = cache(lambda: _find_maxima(read(), reads, shape))

    def gradient(g: Array) -> Array:
        if not g.size:
            return np.zeros(own)
        _check_overlap(reads, own, shape, dtype)
        rows, cells = (-1, prod(shape[-spatial:])), prod(own[-spatial:])
        return _add_at(g.reshape(rows), found()[1].reshape(rows), cells).reshape(own)

    indices = None
    if return_indices:
        indices = primitive(layout, dtypes.INT64, lambda: found()[1], Input(input, link))
    source = Input(input, link, gradient, [input, indices])
    result = primitive(layout, dtype, lambda: found()[0], source)
    return result if indices is None else (result, indices)
