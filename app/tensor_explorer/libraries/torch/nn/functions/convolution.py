"""Convolutions over any number of axes: cut the input into windows, and multiply by the kernels."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from math import prod
from typing import Any

from .....core import Layout, Shape
from .....traces import links
from .....traces.links.windows import Convolution, Role, Slide
from ....limits import NotSimulated
from ...machinery import doubts, dtypes, modes, strides
from ...machinery.arguments import checked
from ...machinery.composing import composite
from ...machinery.graph import Array
from ...machinery.operations import operation
from ...machinery.precision import check_terms, product
from ...machinery.tensors import Tensor
from ...machinery.types import Dims, Ints
from .primitives import (
    Use,
    check_axis_count,
    check_same_dtype,
    computed,
    per_axis,
    wide,
    with_extra_axis,
    wrong_channels,
)
from .windows import cut, overlaid, slides_over, span

Read = Callable[[], Array]


class _Products:
    """Any two of cells, windows and taps give the third. Gradients are such products too.

    They take readers, so that nothing is drawn or copied if the product is too much work.
    """

    def __init__(
        self, batch: int, weight: Shape, groups: int, slides: Sequence[Slide], dtype: dtypes.DType
    ) -> None:
        self.dtype = dtype
        self.batch, self.weight, self.groups, self.slides = batch, weight, groups, slides
        self.counts = [each.windows for each in slides]
        self.filters, self.taps = weight[0] // groups, prod(weight[1:])
        self.places = batch * prod(self.counts)

    def _afford(self) -> None:
        modes.run.budget.multiply(prod(self.weight) * self.places)

    def _columns(self, cells: Read) -> Array:
        return cut(cells(), self.slides).reshape(self.groups, self.taps, self.places)

    def _rows(self, windows: Read) -> Array:
        return windows().swapaxes(0, 1).reshape(self.groups, self.filters, self.places)

    def _kernels(self, taps: Read) -> Array:
        return taps().reshape(self.groups, self.filters, self.taps)

    def to_windows(self, cells: Read, taps: Read, /) -> Array:
        self._afford()
        rows: Array = product(self._kernels(taps), self._columns(cells), self.dtype)
        return rows.reshape(self.weight[0], self.batch, *self.counts).swapaxes(0, 1)

    def to_cells(self, windows: Read, taps: Read, /) -> Array:
        self._afford()
        modes.run.budget.check(self.groups * self.taps * self.places)
        columns = product(self._kernels(taps).mT, self._rows(windows), self.dtype)
        return overlaid(columns, self.batch, self.weight[1] * self.groups, self.slides)

    def to_taps(self, cells: Read, windows: Read) -> Array:
        self._afford()
        if self.dtype is dtypes.FLOAT16:  # PyTorch adds up the samples one by one.
            check_terms(self.batch, self.dtype)
        return product(self._rows(windows), self._columns(cells).mT, self.dtype).reshape(
            self.weight
        )


def _convolved(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    slides: Sequence[Slide],
    groups: int,
    transposed: bool,
) -> Tensor:
    if input.ndim < weight.ndim:
        batched: Tensor = with_extra_axis(
            0, _convolved, input, weight, bias, slides, groups, transposed
        )
        return batched
    batch, (filters, channels) = input._shape[0], weight._shape[:2]
    products = _Products(batch, weight._shape, groups, slides, input.dtype)
    link = Convolution(batch, groups, channels, filters // groups, slides).link
    x, w = wide(input), wide(weight)
    given: Role = "window" if transposed else "cell"
    made: Role = "cell" if transposed else "window"
    onward, back = products.to_windows, products.to_cells
    shape = (batch, filters, *(each.windows for each in slides))
    if transposed:
        onward, back = back, onward
        shape = (batch, channels * groups, *(each.size for each in slides))

    def compute() -> Array:
        result = onward(x, w)
        return result if bias is None else result + wide(bias)().reshape(-1, *[1] * len(slides))

    def by_input(g: Array) -> Array:
        return back(lambda: g, w)

    def by_weight(g: Array) -> Array:
        return products.to_taps(lambda: g, x) if transposed else products.to_taps(x, lambda: g)

    kept = [input, weight]
    uses = [
        Use(input, link(given, made), by_input, [(weight, link("tap", given))], kept, True),
        Use(weight, link("tap", made), by_weight, [(input, link(given, "tap"))], kept, True),
    ]
    if bias is not None:
        by_channel = links.by_labels(bias._shape, [1], shape, range(len(shape)))
        uses.append(Use(bias, by_channel, lambda g: g.sum((0, *range(2, g.ndim))), (), kept, True))
    return computed("ConvolutionBackward0", _layout(input, weight, shape), compute, uses)


def _layout(input: Tensor, weight: Tensor, shape: Shape) -> Layout:
    """The channels come last if they do in the input or in the weight."""
    deciding = [input._layout, weight._layout]
    if len(shape) == 3:  # PyTorch copies a sequence, and gives the kernel a row axis.
        (filters, channels, taps), steps = weight._shape, weight._layout.strides
        deciding = [Layout((filters, channels, 1, taps), (*steps[:2], taps * steps[2], steps[2]))]
    is_plain = all(strides.suggested_format(each) is strides.CONTIGUOUS for each in deciding)
    if is_plain or input.is_meta or not input.numel():
        return Layout.contiguous(shape)
    if len(shape) == 5:
        raise NotSimulated("A convolution in channels_last_3d is not simulated. Use contiguous().")
    return strides.packed(shape, (1, *range(len(shape) - 1, 1, -1), 0))


def _check(
    name: str, input: Tensor, weight: Tensor, bias: Tensor | None, groups: int, transposed: bool
) -> None:
    spatial, shape = int(name[-2]), weight._shape
    if weight.ndim != spatial + 2:
        raise RuntimeError(
            f"The weight of {name} has two axes for channels and {spatial} for the kernel, but its "
            f"shape is {shape}."
        )
    inputs, outputs = (shape[0], shape[1] * groups) if transposed else (shape[1] * groups, shape[0])
    check_axis_count(name, input, spatial, inputs)
    if groups < 1 or shape[0] < groups or shape[0] % groups:
        raise RuntimeError(f"A weight of {shape} cannot be split into {groups} groups.")
    if input._shape[-spatial - 1] != inputs:
        raise wrong_channels(
            input, spatial, inputs, "in_channels", weight=(shape, int(not transposed))
        )
    if bias is not None and bias._shape != (outputs,):
        raise RuntimeError(f"The bias needs shape {(outputs,)}, one a channel, not {bias._shape}.")
    if 0 in shape[:2] or (input.ndim > spatial + 1 and input._shape[0] == 0 in input._shape[1:]):
        raise NotSimulated(f"{name} is simulated only for samples and kernels that hold elements.")
    if 0 in shape or 0 in input._shape[-spatial:]:
        raise RuntimeError(
            f"Only the batch may be empty, but {name} got {input._shape} and {shape}."
        )
    if input.numel() and not input.is_meta:
        check_same_dtype(name, input, weight, bias)
    if input.dtype is dtypes.BOOL:
        raise dtypes.no_kernel(name, input.dtype)
    if not input.is_floating_point() and input.dtype is not dtypes.INT64:
        raise NotSimulated(f"{name} of {input.dtype} is not simulated here. Convert with .float().")


def same_margins(kernel: Ints, dilation: Ints) -> list[tuple[int, int]]:
    """The padding that keeps each size. An odd cell goes at the end."""
    totals = [span(taps, gap) - 1 for taps, gap in zip(kernel, dilation, strict=True)]
    return [(total // 2, total - total // 2) for total in totals]


def _keeping_sizes(
    input: Tensor, weight: Tensor, bias: Tensor | None, dilation: Ints, groups: int
) -> Tensor:
    kernel = weight._shape[2:]
    margins = same_margins(kernel, dilation)
    axes = zip(input._shape[-len(kernel) :], kernel, margins, dilation, strict=True)
    slides = [Slide(size, taps, 1, before, gap, size) for size, taps, (before, _), gap in axes]
    if all(before == after for before, after in margins):
        return _convolved(input, weight, bias, slides, groups, False)

    @composite
    def of_copy(input: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        """PyTorch pads a copy here, so a later write to the input spoils no gradient."""
        return _convolved(input.clone(), weight, bias, slides, groups, False)

    return of_copy(input, weight, bias)


def _offer(spatial: int) -> None:
    name, transposed_name = f"conv{spatial}d", f"conv_transpose{spatial}d"

    ambiguous = [doubts.when_ambiguous] * (spatial == 1)
    larger = [doubts.larger_storage] * (spatial == 3)

    @operation(name, on=["torch", "functional"], doubts=ambiguous)
    def convolution(
        input: Tensor,
        weight: Tensor,
        bias: Tensor | None = None,
        stride: Dims = (1,),
        padding: Any = 0,
        dilation: Dims = (1,),
        groups: int = 1,
    ) -> Tensor:
        _check(name, input, weight, bias, groups, False)
        stride, dilation = (
            per_axis("stride", stride, spatial),
            per_axis("dilation", dilation, spatial),
        )
        if padding == "same" and max(stride) == 1:
            return _keeping_sizes(input, weight, bias, dilation, groups)
        if isinstance(padding, str) and padding != "valid":
            raise RuntimeError(
                f'padding is numbers, "valid", or "same" with a stride of 1, not {padding!r} with '
                f"a stride of {stride}."
            )
        padding = (0,) if padding == "valid" else checked(name, "padding", "Dims", padding)
        padding, sizes = per_axis("padding", padding, spatial, least=0), input._shape[-spatial:]
        slides = slides_over(input, sizes, weight._shape[2:], stride, padding, dilation)
        return _convolved(input, weight, bias, slides, groups, False)

    @operation(transposed_name, on=["torch", "functional"], doubts=ambiguous + larger)
    def transposed(
        input: Tensor,
        weight: Tensor,
        bias: Tensor | None = None,
        stride: Dims = (1,),
        padding: Dims = (0,),
        output_padding: Dims = (0,),
        groups: int = 1,
        dilation: Dims = (1,),
    ) -> Tensor:
        _check(transposed_name, input, weight, bias, groups, True)
        axes = zip(
            input._shape[-spatial:],
            weight._shape[2:],
            per_axis("stride", stride, spatial),
            per_axis("padding", padding, spatial, least=0),
            per_axis("dilation", dilation, spatial),
            per_axis("output_padding", output_padding, spatial, least=0),
            strict=True,
        )
        slides = []
        for count, taps, step, margin, gap, extra in axes:
            if extra >= max(step, gap):
                raise RuntimeError(
                    f"output_padding, {extra}, must be below the stride or dilation."
                )
            size = (count - 1) * step - 2 * margin + span(taps, gap) + extra
            if size == 0:
                raise NotSimulated("A transposed convolution with no output is not simulated here.")
            if size < 0:
                raise RuntimeError(f"A padding of {margin} crops more than the whole output.")
            slides.append(Slide(size, taps, step, margin, gap, count))
        return _convolved(input, weight, bias, slides, groups, True)


for _spatial in (1, 2, 3):
    _offer(_spatial)
