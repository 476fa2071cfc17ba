"""Rules for the ATen operations that look through windows: convolution, pooling and resizing."""

from __future__ import annotations

import re
from typing import Any

import numpy as np

from ....core import Shape
from ....traces import links
from ....traces.links.axis_maps import LabelMap
from ....traces.links.resizing import ResizedAxis, adaptive, sliding
from ....traces.links.windows import ConvolutionGeometry, Role, Unfolded, WindowAxis, resampled
from ....traces.model import Kind
from .table import Node, Sources, by_labels, in_full, rule


def _window_axes(given: Any, cells: Shape, kernel: Shape, windows: Shape) -> list[WindowAxis]:
    def each_axis(setting: Any) -> list[int]:
        return [*setting] * (len(cells) // len(setting))

    settings = kernel, given.stride or kernel, given.padding, getattr(given, "dilation", [1])
    return [*map(WindowAxis, cells, *map(each_axis, settings), windows)]


def _rank(given: Any) -> int:
    return int(re.findall(r"\d", given.name)[0])


@rule("convolution _convolution")
def _convolution(given: Any, made: Node) -> Sources:
    taps = given.weight.shape
    roles: tuple[Role, Role] = ("window", "cell") if given.transposed else ("cell", "window")
    image, maps = (made, given.input) if given.transposed else (given.input, made)
    axes = _window_axes(given, image.shape[2:], taps[2:], maps.shape[2:])
    sizes = made.shape[0], given.groups, taps[1], taps[0] // given.groups
    link = ConvolutionGeometry(*sizes, axes).link
    yield from [(given.input, link(*roles)), (given.weight, link("tap", roles[1]))]
    yield from by_labels(given.bias, [1], made, range(made.ndim))


@rule("avg_pool{}d max_pool{}d max_pool{}d_with_indices")
def _pool(given: Any, made: Node) -> Sources:
    own, rank = given.input.shape, _rank(given)
    axes = _window_axes(given, own[-rank:], given.kernel_size, made.shape[-rank:])
    yield given.input, resampled(own, [sliding(axis)[0] for axis in axes], made.shape)


@rule("adaptive_avg_pool{}d _adaptive_avg_pool{}d adaptive_max_pool{}d")
def _adaptive_pool(given: Any, made: Node) -> Sources:
    own, rank = given.input.shape, _rank(given)
    axes = map(adaptive, own[-rank:], made.shape[-rank:])
    yield given.input, resampled(own, [reads for reads, _ in axes], made.shape)


@rule("upsample_nearest{}d _upsample_nearest_exact{}d", Kind.COPY)
@rule(
    "upsample_linear1d upsample_bilinear2d upsample_bicubic2d upsample_trilinear3d "
    "_upsample_bilinear2d_aa _upsample_bicubic2d_aa"
)
def _resize(given: Any, made: Node) -> Sources:
    own = given.input.shape
    mode = re.findall(r"upsample_(\D+)", given.name)[0].replace("_", "-")
    factors = [value for name, value in vars(given).items() if name.startswith("scales")]
    factors = getattr(given, "scale_factors", factors) or [None] * len(own[2:])
    is_aligned, is_filtered = getattr(given, "align_corners", False), given.name.endswith("_aa")
    reads = [
        ResizedAxis(size, count, factor, mode, is_aligned, is_filtered, np.float32).reads
        for size, count, factor in zip(own[2:], made.shape[2:], factors, strict=True)
    ]
    yield given.input, resampled(own, reads, made.shape)


@rule("im2col", Kind.COPY)
@rule("col2im")
def _unfold(given: Any, made: Node) -> Sources:
    image = (given.input if given.name == "im2col" else made).shape
    axes = [
        x._replace(windows=(x.size + x.padding - 1 - x.cell(0, x.kernel - 1)) // x.stride + 1)
        for x in _window_axes(given, image[-2:], given.kernel_size, (0, 0))
    ]
    link = Unfolded(axes, image[:-2])
    yield given.input, link if given.name == "im2col" else links.Inverse(link)


@rule("grid_sampler grid_sampler_{}d")
def _sample_at(given: Any, made: Node) -> Sources:
    """The grid's values say which cells are read, so any of a channel's may be."""
    places = range(2, made.ndim)
    yield from by_labels(given.input, [0, 1, *(~x for x in places)], made, range(made.ndim))
    yield from by_labels(given.grid, [0, *places, "point"], made, range(made.ndim))


@rule("stft istft")
def _short_time_transform(given: Any, made: Node) -> Sources:
    """Frames and frequencies take the place of a signal's axis, or the other way round."""
    is_batched = min(given.input.ndim, made.ndim) == 2
    labels = [0 if is_batched else -1, *range(-2, -given.input.ndim - 1, -1)]
    yield from by_labels(given.input, labels, made, range(made.ndim))
    yield from in_full(made, given.window)


@rule("max_unpool{}d fractional_max_pool{}d")
def _within_channels(given: Any, made: Node) -> Sources:
    yield given.input, links.AxesOnly([LabelMap.by_position(given.input.shape, made.shape)])
