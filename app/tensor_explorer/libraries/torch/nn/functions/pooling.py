"""Max and average pooling, with windows that slide or that share an axis out among them."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np

from .....core import Layout, Shape
from .....traces.links.windows import Reads, Slide
from ....limits import NotSimulated
from ...machinery import dtypes, strides
from ...machinery.arguments import checked
from ...machinery.composing import composite
from ...machinery.gradients import standalone, tracks
from ...machinery.graph import Array
from ...machinery.operations import operation
from ...machinery.tensors import Tensor
from ...machinery.types import Dims
from .primitives import check_axis_count, like_image, per_axis, with_extra_axis
from .resampling import largest, weighted_sums
from .windows import slides_over

_ONE_ROW = Slide(size=1, kernel=1, stride=1, padding=0, dilation=1, windows=1)


def _check(name: str, input: Tensor, spatial: int) -> None:
    check_axis_count(name, input, spatial)
    if 0 in input._shape[-spatial - 1 :]:
        if name.startswith("adaptive"):  # PyTorch takes some of these.
            raise NotSimulated(f"{name} is simulated only for samples that hold elements.")
        raise RuntimeError(
            f"Only the batch may be empty in {name}, but the shape is {input._shape}."
        )


def _check_dtype(name: str, input: Tensor, also: Sequence[dtypes.DType] = ()) -> None:
    if not (input.is_floating_point() or input.dtype in also or input.is_meta):
        if not input.numel():
            raise NotSimulated(f"{name} of an empty batch is simulated only for floats.")
        raise dtypes.no_kernel(name, input.dtype)


def _slides(
    name: str, input: Tensor, kernel: Dims, stride: Dims | None, padding: Dims, *more: Any
) -> list[Slide]:
    spatial, (dilation, ceil_mode) = int(name[-2]), more
    _check(name, input, spatial)
    kernel, padding = (
        per_axis("kernel_size", kernel, spatial),
        per_axis("padding", padding, spatial, 0),
    )
    stride, dilation = (
        per_axis("stride", stride or kernel, spatial),
        per_axis("dilation", dilation, spatial),
    )
    if any(margin > taps // 2 for margin, taps in zip(padding, kernel, strict=True)):
        raise RuntimeError(f"The padding, {padding}, may be at most half of the kernel, {kernel}.")
    return slides_over(input, input._shape[-spatial:], kernel, stride, padding, dilation, ceil_mode)


def _sliding(slide: Slide) -> Reads:
    return lambda windows: (slide.cell(windows, np.arange(slide.kernel)), None)


def _shares(size: int, count: int, windows: Array) -> tuple[Array, Array]:
    """Where each of `count` windows starts and stops, so that they cover an axis."""
    return windows * size // count, -(-(windows + 1) * size // count)


def _adaptive(size: int, count: int) -> Reads:
    def reads(windows: Array) -> tuple[Array, None]:
        start, stop = _shares(size, count, windows)
        cells = start + np.arange(size // count + 2 * bool(size % count))
        return np.where(cells < stop, cells, -1), None

    return reads


def _layout(input: Tensor, sizes: Sequence[int], keeps_format: bool = True) -> Layout:
    shape = (*input._shape[: -len(sizes)], *sizes)
    is_batch = input.ndim == len(sizes) + 2
    return like_image(input, shape) if keeps_format and is_batch else Layout.contiguous(shape)


def _max_pool(input: Tensor, slides: list[Slide], return_indices: bool) -> Any:
    if len(slides) == 1:
        return with_extra_axis(-2, _max_pool, input, [_ONE_ROW, *slides], return_indices)
    if input.ndim == 4 == len(slides) + 1 and strides.suggested_format(input._layout).fastest_first:
        raise NotSimulated("max_pool3d of one sample is not simulated with its channels last.")
    name, sizes = f"MaxPool{len(slides)}DWithIndicesBackward0", [each.windows for each in slides]
    return largest(name, input, [*map(_sliding, slides)], _layout(input, sizes), return_indices)


def _avg_pool(input: Tensor, slides: list[Slide], counts_padding: bool, fixed: int | None) -> Any:
    if len(slides) == 1:
        return with_extra_axis(-2, _avg_pool, input, [_ONE_ROW, *slides], counts_padding, fixed)

    def lengths(slide: Slide) -> Any:
        margin = slide.padding if counts_padding else 0
        edges = slide.cell(np.arange(slide.windows)[:, None], np.array([0, slide.kernel]))
        return np.diff(edges.clip(-margin, slide.size + margin))[:, 0]

    def divisor() -> Any:
        return fixed or reduce(np.multiply.outer, map(lengths, slides))

    layout = _layout(input, [each.windows for each in slides], len(slides) == 2)
    name = f"AvgPool{len(slides)}DBackward0"
    return weighted_sums(name, input, [*map(_sliding, slides)], layout, divisor)


def _adaptive_max_pool(input: Tensor, sizes: Shape, return_indices: bool) -> Any:
    if len(sizes) == 1:
        return with_extra_axis(-2, _adaptive_max_pool, input, (1, *sizes), return_indices)
    reads = list(map(_adaptive, input._shape[-len(sizes) :], sizes))
    name, layout = f"AdaptiveMaxPool{len(sizes)}DBackward0", _layout(input, sizes, len(sizes) == 2)
    return largest(name, input, reads, layout, return_indices)


def adaptive_average(input: Tensor, sizes: Shape) -> Any:
    if len(sizes) == 1:
        return with_extra_axis(-2, adaptive_average, input, (1, *sizes))
    if set(sizes) == {1}:
        return _global_average(input, len(sizes))
    axes = list(zip(input._shape[-len(sizes) :], sizes, strict=True))

    def divisor() -> Any:
        shares = (_shares(size, count, np.arange(count, dtype=np.int64)) for size, count in axes)
        return reduce(np.multiply.outer, [stop - start for start, stop in shares])

    name, layout = f"AdaptiveAvgPool{len(sizes)}DBackward0", _layout(input, sizes, len(sizes) == 2)
    return weighted_sums(name, input, [_adaptive(*axis) for axis in axes], layout, divisor)


@composite
def _global_average(input: Tensor, spatial: int) -> Tensor:
    result = input.mean(tuple(range(-spatial, 0)), keepdim=True)
    if strides.suggested_format(input._layout) is strides.CONTIGUOUS:
        return result
    if input.ndim != spatial + 2:
        raise NotSimulated("Pooling one sample is not simulated here with its channels last.")
    steps = like_image(input, result._shape).strides
    return standalone(result.as_strided(result._shape, steps), "AsStridedBackward1")


def _output_sizes(name: str, input: Tensor, output_size: Any) -> Shape:
    """None keeps an axis as it is."""
    spatial = int(name[-2])
    if isinstance(output_size, tuple | list):
        if input.ndim <= len(output_size) and spatial > 1:
            check_axis_count(name, input, len(output_size), error=ValueError)
        kept = input._shape[input.ndim - len(output_size) :]
        pairs = zip(output_size, kept, strict=False)
        output_size = [size if given is None else given for given, size in pairs]
        if len(output_size) != spatial:
            raise RuntimeError(f"{name} takes {spatial} output sizes, not {output_size}.")
    sizes = per_axis("output_size", checked(name, "output_size", "Dims", output_size), spatial, 0)
    if 0 in sizes and tracks([input]):
        raise NotSimulated("The gradient of a pooling with no output is not simulated here.")
    return sizes


def _offer(spatial: int) -> None:
    @operation(f"max_pool{spatial}d", on=["functional"])
    def max_pool(
        input: Tensor,
        kernel_size: Dims,
        stride: Dims | None = None,
        padding: Dims = (0,),
        dilation: Dims = (1,),
        ceil_mode: bool = False,
        return_indices: Any = False,
    ) -> Any:
        name = f"max_pool{spatial}d"
        slides = _slides(name, input, kernel_size, stride, padding, dilation, ceil_mode)
        # Where it needs no indices, PyTorch pools a sequence by a kernel of its own.
        is_direct = spatial == 1 and not (return_indices or tracks([input]))
        if input.dtype is dtypes.BOOL or is_direct:
            _check_dtype(name, input)
        if is_direct:
            layout = _layout(input, [slides[0].windows])
            return largest("", input, [_sliding(slides[0])], layout, False)
        return _max_pool(input, slides, return_indices)

    @operation(f"avg_pool{spatial}d", on=["functional"])
    def avg_pool(
        input: Tensor,
        kernel_size: Dims,
        stride: Dims | None = None,
        padding: Dims = (0,),
        ceil_mode: bool = False,
        count_include_pad: bool = True,
        divisor_override: int | None = None,
    ) -> Any:
        name = f"avg_pool{spatial}d"
        slides = _slides(name, input, kernel_size, stride, padding, (1,), ceil_mode)
        if divisor_override is not None and (spatial == 1 or not divisor_override):
            error = TypeError if spatial == 1 else RuntimeError
            raise error(f"{name} cannot take divisor_override={divisor_override}.")
        if spatial == 3 and any(each.size < each.kernel for each in slides):
            raise RuntimeError(
                f"{name} needs an input as large as its kernel, without the padding."
            )
        if spatial == 3 and input.is_floating_point() and input.itemsize == 2:
            raise NotImplementedError(f"PyTorch has no {name} for {input.dtype}: use .float().")
        _check_dtype(name, input, [dtypes.INT64])
        return _avg_pool(input, slides, count_include_pad, divisor_override)

    @operation(f"adaptive_max_pool{spatial}d", on=["functional"])
    def adaptive_max_pool(input: Tensor, output_size: Any, return_indices: Any = False) -> Any:
        name = f"adaptive_max_pool{spatial}d"
        sizes = _output_sizes(name, input, output_size)
        _check(name, input, spatial)
        _check_dtype(name, input)
        return _adaptive_max_pool(input, sizes, return_indices)

    @operation(f"adaptive_avg_pool{spatial}d", on=["functional"])
    def adaptive_avg_pool(input: Tensor, output_size: Any) -> Any:
        name = f"adaptive_avg_pool{spatial}d"
        sizes = _output_sizes(name, input, output_size)
        if set(sizes) != {1} or spatial != 2:
            _check(name, input, spatial)
        if set(sizes) != {1}:
            _check_dtype(name, input)
        return adaptive_average(input, sizes)


for _spatial in (1, 2, 3):
    _offer(_spatial)
