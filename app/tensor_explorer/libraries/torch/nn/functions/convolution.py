"""The convolution functions, and `F.unfold` and `F.fold`, which extract and sum their windows."""

from __future__ import annotations

from functools import partial
from math import prod
from typing import Any

from .....errors import layers
from .....traces import links, recorder
from .....traces.links.windows import Unfolded, WindowAxis
from ...families import Input, primitive
from ...families.windows import add_up_windows, convolve, extract_windows
from ...machinery import (
    NotSimulated,
    check_argument,
    current_operation,
    dtypes,
    operation,
    unspecified,
)
from ...machinery.precision import check_terms
from ...machinery.types import Array, Dims, Ints, Kind, Shape, Tensor
from .helpers import (
    check_axis_count,
    check_same_dtype,
    functional,
    per_axis,
    wide_reader,
    with_extra_axis,
    wrong_channels,
)

_declare = partial(operation, on=["torch", "functional"])


def span(kernel: int, dilation: int) -> int:
    """The number of input positions that a dilated kernel covers, from its first to its last."""
    return (kernel - 1) * dilation + 1


def fit_windows(
    input: Tensor,
    sizes: Shape,
    kernel_size: Dims,
    stride: Dims,
    padding: Dims,
    dilation: Dims,
    *,
    ceil: bool = False,
) -> list[WindowAxis]:
    """Fit windows to axes of these sizes. With `ceil`, the last window may hang over the end."""
    spatial = len(sizes)
    settings = [
        per_axis("kernel_size", kernel_size, spatial),
        per_axis("stride", stride, spatial),
        per_axis("padding", padding, spatial, least=0),
        per_axis("dilation", dilation, spatial),
    ]
    window_axes = []
    for size, taps, step, margin, gap in zip(sizes, *settings, strict=True):
        room = size + 2 * margin - span(taps, gap)
        count = (-(-room // step) if ceil else room // step) + 1
        if ceil and (count - 1) * step >= size + margin:
            count -= 1
        window_axes.append(WindowAxis(size, taps, step, margin, gap, count))
    if any(each.windows < 1 for each in window_axes):
        padded = tuple(each.size + 2 * each.padding for each in window_axes)
        spans = tuple(span(each.kernel, each.dilation) for each in window_axes)
        error = RuntimeError(f"A kernel of {spans} is larger than its padded input, {padded}.")
        notes = layers.failed_window(padded, spans, recorder.history(input))
        raise recorder.attach_notes(error, *notes)
    return window_axes


@operation(on=())
def convolution(input: Tensor, weight: Tensor, *settings: Any) -> Any:
    """Convolve a batch or a lone sample. The settings are those of `convolve`."""
    if input.ndim < weight.ndim:
        return with_extra_axis(0, convolve, input, weight, *settings)
    return convolve(input, weight, *settings)


def _check_operands(
    spatial: int, input: Tensor, weight: Tensor, bias: Tensor | None, groups: int, transposed: bool
) -> None:
    name, own, shape = current_operation(), input._shape, weight._shape
    if weight.ndim != spatial + 2:
        raise RuntimeError(
            f"The weight of {name} has two axes for channels and {spatial} for the kernel, but its "
            f"shape is {shape}."
        )
    inputs, outputs = (shape[0], shape[1] * groups) if transposed else (shape[1] * groups, shape[0])
    check_axis_count(name, input, spatial, inputs)
    if groups < 1 or shape[0] < groups or shape[0] % groups:
        raise RuntimeError(f"A weight of {shape} cannot be split into {groups} groups.")
    if own[-spatial - 1] != inputs:
        axis = 0 if transposed else 1
        raise wrong_channels(input, spatial, inputs, "in_channels", weight=(shape, axis))
    if bias is not None and bias._shape != (outputs,):
        raise RuntimeError(f"The bias needs shape {(outputs,)}, one a channel, not {bias._shape}.")
    if 0 in shape[:2] or (input.ndim > spatial + 1 and own[0] == 0 in own[1:]):
        raise NotSimulated(f"{name} is simulated only for samples and kernels that hold elements.")
    if 0 in shape or 0 in own[-spatial:]:
        raise RuntimeError(f"Only the batch may be empty, but {name} got {own} and {shape}.")
    if input.numel() and not input.is_meta:
        check_same_dtype(name, input, weight, bias)
    if input.dtype is dtypes.BOOL:
        raise dtypes.no_kernel(name, input.dtype)
    if not input.is_floating_point() and input.dtype is not dtypes.INT64:
        raise NotSimulated(f"{name} of {input.dtype} is not simulated here. Convert with .float().")


def same_margins(kernel: Ints, dilation: Ints) -> list[tuple[int, int]]:
    """The padding before and after each axis for `padding="same"`. Any extra one goes after."""
    totals = [span(taps, gap) - 1 for taps, gap in zip(kernel, dilation, strict=True)]
    return [(total // 2, total - total // 2) for total in totals]


@_declare(variants={"conv1d": 1}, unspecified=[unspecified.when_ambiguous])
@_declare(variants={"conv2d": 2, "conv3d": 3})
def conv(
    spatial: int,
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Dims = (1,),
    padding: Any = 0,
    dilation: Dims = (1,),
    groups: int = 1,
) -> Any:
    _check_operands(spatial, input, weight, bias, groups, False)
    stride, dilation = per_axis("stride", stride, spatial), per_axis("dilation", dilation, spatial)
    sizes, kernel = input._shape[-spatial:], weight._shape[2:]
    if padding == "same" and max(stride) == 1:
        margins = same_margins(kernel, dilation)
        axes = zip(sizes, kernel, margins, dilation, strict=True)
        window_axes = [
            WindowAxis(size, taps, 1, before, gap, size) for size, taps, (before, _), gap in axes
        ]
        if any(before != after for before, after in margins):
            input = input.clone()  # PyTorch pads a copy, so a later write spoils no gradient.
    elif isinstance(padding, str) and padding != "valid":
        raise RuntimeError(
            f'padding is numbers, "valid", or "same" with a stride of 1, not {padding!r} with a '
            f"stride of {stride}."
        )
    else:
        padding = 0 if padding == "valid" else padding
        padding = check_argument(current_operation(), "padding", "Dims", padding)
        window_axes = fit_windows(input, sizes, kernel, stride, padding, dilation)
    return convolution(input, weight, bias, window_axes, groups, False)


@_declare(variants={"conv_transpose1d": 1}, unspecified=[unspecified.when_ambiguous])
@_declare(variants={"conv_transpose2d": 2})
@_declare(variants={"conv_transpose3d": 3}, unspecified=[unspecified.larger_storage])
def conv_transpose(
    spatial: int,
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Dims = (1,),
    padding: Dims = (0,),
    output_padding: Dims = (0,),
    groups: int = 1,
    dilation: Dims = (1,),
) -> Any:
    _check_operands(spatial, input, weight, bias, groups, True)
    stride, padding = per_axis("stride", stride, spatial), per_axis("padding", padding, spatial, 0)
    dilation = per_axis("dilation", dilation, spatial)
    extras = per_axis("output_padding", output_padding, spatial, least=0)
    counts, kernel = input._shape[-spatial:], weight._shape[2:]
    axes, window_axes = zip(counts, kernel, stride, padding, dilation, extras, strict=True), []
    for count, taps, step, margin, gap, extra in axes:
        if extra >= max(step, gap):
            raise RuntimeError(f"output_padding, {extra}, must be below the stride or dilation.")
        size = (count - 1) * step - 2 * margin + span(taps, gap) + extra
        if size == 0:
            raise NotSimulated("A transposed convolution with no output is not simulated here.")
        if size < 0:
            raise RuntimeError(f"A padding of {margin} crops more than the whole output.")
        window_axes.append(WindowAxis(size, taps, step, margin, gap, count))
    return convolution(input, weight, bias, window_axes, groups, True)


class _Columns:
    """Converts between images of shape `image` and matrices that have a column for each window."""

    def __init__(self, input: Tensor, image: Shape, *settings: Dims) -> None:
        self.window_axes = fit_windows(input, image[-2:], *settings)
        self.image, self.batch, self.dtype = image, prod(image[:-3]), input.dtype
        self.rows = image[-3] * prod(each.kernel for each in self.window_axes)
        self.count = prod(each.windows for each in self.window_axes)
        self.shape = (*image[:-3], self.rows, self.count)
        self.link = Unfolded(self.window_axes, image[:-2])
        if not (input.dtype.has_gradients or input.dtype is dtypes.BOOL):
            raise dtypes.no_kernel("unfold or fold", input.dtype)

    def unfold(self, images: Array) -> Array:
        pieces = extract_windows(images.reshape(self.batch, *self.image[-3:]), self.window_axes)
        return pieces.reshape(self.rows, self.batch, self.count).swapaxes(0, 1).reshape(self.shape)

    def fold(self, columns: Array) -> Array:
        check_terms(prod(-(-each.kernel // each.stride) for each in self.window_axes), self.dtype)
        pieces = columns.reshape(self.batch, self.rows, self.count).swapaxes(0, 1)
        return add_up_windows(pieces, self.batch, self.image[-3], self.window_axes).reshape(
            self.image
        )


@operation(on=())
def im2col(input: Tensor, columns: _Columns) -> Tensor:
    """The work of `F.unfold`, under the name that its `grad_fn` has in PyTorch."""

    def values() -> Array:
        return columns.unfold(input._array())

    source = Input(input, columns.link, columns.fold)
    return primitive(columns.shape, input.dtype, values, source, kind=Kind.COPY)


@operation(on=["functional"], unspecified=[unspecified.larger_storage])
def unfold(
    input: Tensor,
    kernel_size: Dims,
    dilation: Dims = (1,),
    padding: Dims = (0,),
    stride: Dims = (1,),
) -> Tensor:
    shape = input._shape
    check_axis_count("unfold", input, 2, error=IndexError if input.ndim < 3 else RuntimeError)
    if 0 in shape[-3:]:
        raise RuntimeError(f"Only the batch may be empty in unfold, but the shape is {shape}.")
    return im2col(input, _Columns(input, shape, kernel_size, stride, padding, dilation))


@functional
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
    columns = _Columns(input, image, kernel_size, stride, padding, dilation)
    if columns.shape != shape:
        rows, across = (each.windows for each in columns.window_axes)
        raise RuntimeError(
            f"An output of {image[-2:]} has {rows} × {across} = {columns.count} windows, but the "
            f"input has {shape[-1]} columns."
        )
    source = Input(input, links.Inverse(columns.link), columns.unfold)
    return primitive(image, input.dtype, lambda: columns.fold(wide_reader(input)()), source)
