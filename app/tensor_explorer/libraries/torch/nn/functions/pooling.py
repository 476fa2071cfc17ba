"""Max and average pooling, with sliding windows or with adaptive ones that divide an axis up."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any

import numpy as np

from .....traces.links.resizing import PooledAxis, adaptive, sliding
from .....traces.links.windows import Reads, WindowAxis
from ...families.windows import resample, window_maxima
from ...machinery import NotSimulated, check_argument, current_operation, dtypes, operation, strides
from ...machinery.gradients import as_non_view, needs_gradient
from ...machinery.types import Dims, DType, Ints, Layout, Shape, Tensor
from .convolution import fit_windows
from .helpers import by_rank, check_axis_count, per_axis, with_extra_axis


def _pool(
    input: Tensor, axes: list[PooledAxis], pool: Callable[..., Any], keeps_3d_format: bool = False
) -> Any:
    """Call `pool` with the layout that PyTorch gives the result. A sequence is a one-row image."""
    if len(axes) == 1:
        return with_extra_axis(-2, _pool, input, [adaptive(1, 1), *axes], pool)
    reads, counts = zip(*axes, strict=True)
    shape = (*input._shape[: -len(axes)], *counts)
    keeps_format = input.ndim == len(axes) + 2 and (len(axes) == 2 or keeps_3d_format)
    layout = (
        strides.in_format_of(input._layout, shape) if keeps_format else Layout.contiguous(shape)
    )
    return pool(input, reads, layout)


def _average(
    input: Tensor,
    reads: Sequence[Reads],
    layout: Layout,
    margins: Ints = (0, 0, 0),
    divisor: int | None = None,
) -> Tensor:
    """Average each window. Padding within `margins` of the input counts towards the divisor."""
    own = input._shape

    def lengths(axis: int) -> Any:
        cells = reads[axis](np.arange(layout.shape[axis], dtype=np.int64)[:, None])[0]
        return ((cells >= -margins[axis]) & (cells < own[axis] + margins[axis])).sum(1)

    def divisors() -> Any:
        return divisor or reduce(np.multiply.outer, map(lengths, range(-len(reads), 0)))

    return resample(input, reads, layout, divisors)


def _check_dtype(input: Tensor, also: DType | None = None) -> None:
    name = current_operation()
    if not (input.is_floating_point() or input.dtype is also or input.is_meta):
        if not input.numel():
            raise NotSimulated(f"{name} of an empty batch is simulated only for floats.")
        raise dtypes.no_kernel(name, input.dtype)


def _fit_pooling_windows(
    spatial: int, input: Tensor, kernel: Dims, stride: Any, padding: Dims, gaps: Dims, ceil: bool
) -> list[WindowAxis]:
    name, shape = current_operation(), input._shape
    check_axis_count(name, input, spatial)
    if 0 in shape[-spatial - 1 :]:
        raise RuntimeError(f"Only the batch may be empty in {name}, but the shape is {shape}.")
    kernel = per_axis("kernel_size", kernel, spatial)
    padding = per_axis("padding", padding, spatial, least=0)
    if any(margin > taps // 2 for margin, taps in zip(padding, kernel, strict=True)):
        raise RuntimeError(f"The padding, {padding}, may be at most half of the kernel, {kernel}.")
    return fit_windows(input, shape[-spatial:], kernel, stride or kernel, padding, gaps, ceil=ceil)


@operation(variants=by_rank("max_pool"), on=["functional"])
def max_pool(
    spatial: int,
    input: Tensor,
    kernel_size: Dims,
    stride: Dims | None = None,
    padding: Dims = (0,),
    dilation: Dims = (1,),
    ceil_mode: bool = False,
    return_indices: Any = False,
) -> Any:
    window_axes = _fit_pooling_windows(
        spatial, input, kernel_size, stride, padding, dilation, ceil_mode
    )
    axes = [*map(sliding, window_axes)]
    # Where it needs no indices, PyTorch pools a sequence by a kernel of its own.
    is_direct = spatial == 1 and not (return_indices or needs_gradient([input]))
    if input.dtype is dtypes.BOOL or is_direct:
        _check_dtype(input)
    if is_direct:
        [(reads, count)] = axes
        return window_maxima(input, [reads], Layout.contiguous((*input._shape[:-1], count)))
    if input.ndim == 4 == spatial + 1 and strides.suggested_format(input._layout).fastest_first:
        raise NotSimulated("max_pool3d of one sample is not simulated with its channels last.")
    maxima = partial(window_maxima, return_indices=return_indices)
    return _pool(input, axes, maxima, keeps_3d_format=True)


@operation(variants=by_rank("avg_pool"), on=["functional"])
def avg_pool(
    spatial: int,
    input: Tensor,
    kernel_size: Dims,
    stride: Dims | None = None,
    padding: Dims = (0,),
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
) -> Any:
    name = current_operation()
    window_axes = _fit_pooling_windows(
        spatial, input, kernel_size, stride, padding, (1,), ceil_mode
    )
    if divisor_override is not None and (spatial == 1 or not divisor_override):
        error = TypeError if spatial == 1 else RuntimeError
        raise error(f"{name} cannot take divisor_override={divisor_override}.")
    if spatial == 3 and any(each.size < each.kernel for each in window_axes):
        raise RuntimeError(f"{name} needs an input as large as its kernel, without the padding.")
    if spatial == 3 and input.is_floating_point() and input.itemsize == 2:
        raise NotImplementedError(f"PyTorch has no {name} for {input.dtype}: use .float().")
    _check_dtype(input, also=dtypes.INT64)
    # The first 0 is for the row axis that `_pool` gives a sequence.
    margins = (0, *(each.padding if count_include_pad else 0 for each in window_axes))
    average = partial(_average, margins=margins, divisor=divisor_override)
    return _pool(input, [*map(sliding, window_axes)], average)


def _output_sizes(spatial: int, input: Tensor, output_size: Any) -> Shape:
    """Check the `output_size` of an adaptive pooling, in which None keeps an axis as it is."""
    name = current_operation()
    if isinstance(output_size, tuple | list):
        if input.ndim <= len(output_size) and spatial > 1:
            check_axis_count(name, input, len(output_size), error=ValueError)
        pairs = zip(output_size, input._shape[input.ndim - len(output_size) :], strict=False)
        output_size = [size if given is None else given for given, size in pairs]
        if len(output_size) != spatial:
            raise RuntimeError(f"{name} takes {spatial} output sizes, not {output_size}.")
    sizes = per_axis(
        "output_size", check_argument(name, "output_size", "Dims", output_size), spatial, 0
    )
    if 0 in sizes and needs_gradient([input]):
        raise NotSimulated("The gradient of a pooling with no output is not simulated here.")
    return sizes


def _adaptive_axes(input: Tensor, sizes: Shape) -> list[PooledAxis]:
    name, spatial = current_operation(), len(sizes)
    check_axis_count(name, input, spatial)
    if 0 in input._shape[-spatial - 1 :]:  # PyTorch takes some of these.
        raise NotSimulated(f"{name} is simulated only for samples that hold elements.")
    return [*map(adaptive, input._shape[-spatial:], sizes)]


@operation(variants=by_rank("adaptive_max_pool"), on=["functional"])
def adaptive_max_pool(
    spatial: int, input: Tensor, output_size: Any, return_indices: Any = False
) -> Any:
    axes = _adaptive_axes(input, _output_sizes(spatial, input, output_size))
    _check_dtype(input)
    return _pool(input, axes, partial(window_maxima, return_indices=return_indices))


@operation(variants=by_rank("adaptive_avg_pool"), on=["functional"])
def adaptive_avg_pool(spatial: int, input: Tensor, output_size: Any) -> Any:
    sizes = _output_sizes(spatial, input, output_size)
    if sizes == (1, 1):  # PyTorch takes the mean of whatever has two axes.
        return _global_average(input, spatial)
    axes = _adaptive_axes(input, sizes)
    if set(sizes) == {1}:
        return _pool(input, axes, lambda image, reads, _: _global_average(image, len(reads)))
    _check_dtype(input)
    return _pool(input, axes, _average)


def _global_average(input: Tensor, spatial: int) -> Tensor:
    result = input.mean(tuple(range(-spatial, 0)), keepdim=True)
    if strides.suggested_format(input._layout) is strides.CONTIGUOUS:
        return result
    if input.ndim != spatial + 2:
        raise NotSimulated("Pooling one sample is not simulated here with its channels last.")
    layout = strides.in_format_of(input._layout, result._shape)
    return as_non_view(result.as_strided(layout.shape, layout.strides))
