"""The convolution layers: plain, transposed and lazy."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cache
from typing import Any

from ...machinery import entry_point, modes
from ...machinery.types import Tensor
from ..functions.convolution import same_margins, span
from ..functions.helpers import check_axis_count
from .layer import Shapes, WeightedLayer, call, define_ranks, init_by_fan_in
from .lazy import LazyLayer
from .settings import Fixed, NotStored, Printed, per_axis

_PADDING_MODES = ("zeros", "reflect", "replicate", "circular")


class _ConvNd(WeightedLayer):
    """The base of plain and transposed convolutions, whose later settings differ in order."""

    transposed = False
    in_channels: int
    out_channels: int
    kernel_size: Any
    stride: Any = 1
    padding: Any = 0
    _printed = Printed(
        values="in_channels out_channels",
        named="kernel_size stride",
        named_if_changed="padding dilation output_padding groups bias padding_mode",
    )

    def _prepare_settings(self) -> None:
        for name in ("kernel_size", "stride", "dilation", "output_padding"):
            setattr(self, name, per_axis(getattr(self, name), self._spatial_rank))
        if self.transposed or not isinstance(self.padding, str):
            self.padding = per_axis(self.padding, self._spatial_rank)
        if self.groups < 1 or self.in_channels % self.groups or self.out_channels % self.groups:
            raise ValueError(
                f"{self.in_channels} input and {self.out_channels} output channels cannot both be "
                f"split into {self.groups} equal groups."
            )
        if isinstance(self.padding, str) and self.padding not in ("same", "valid"):
            raise ValueError(f'padding is numbers, "same" or "valid", not {self.padding!r}.')
        if self.padding == "same" and set(self.stride) != {1}:
            raise ValueError(f'padding="same" needs a stride of 1, not {self.stride}.')
        if self.padding_mode not in (allowed := ("zeros",) if self.transposed else _PADDING_MODES):
            raise ValueError(f"padding_mode is one of {allowed}, not {self.padding_mode!r}.")

    def _parameter_shapes(self) -> Shapes:
        channels = (self.in_channels, self.out_channels)
        whole, split = channels if self.transposed else reversed(channels)
        weight = (whole, split // self.groups, *self.kernel_size)
        return {"weight": weight, "bias": (self.out_channels,)}

    def reset_parameters(self) -> None:
        # The values are drawn in row-major order, whatever the weight's order in memory.
        weight = self.weight
        drawn = weight if weight.is_contiguous() else weight.new_empty(weight._shape)
        init_by_fan_in(math.prod(weight._shape[1:]), [drawn, self.bias])
        if drawn is not weight:
            with modes.no_grad():
                weight.copy_(drawn)


class _PlainConvNd(_ConvNd):
    _function = "conv{}d"
    dilation: Any = 1
    groups: int = 1
    bias: NotStored[bool] = True
    padding_mode: str = "zeros"
    output_padding: Fixed[Any] = 0

    def forward(self, input: Tensor) -> Any:
        return self._conv_forward(input, self.weight, self.bias)

    def _conv_forward(self, input: Tensor, weight: Tensor, bias: Any) -> Any:
        if self.padding_mode == "zeros":
            return self._convolve(input, weight, bias, self.padding)
        return _padded_step(self._function)(input, weight, bias, self)

    def _convolve(self, input: Tensor, weight: Tensor, bias: Any, padding: Any) -> Any:
        settings = (self.stride, padding, self.dilation, self.groups)
        return call(self._function, input, weight, bias, *settings)

    def _padding_sides(self) -> tuple[int, ...]:
        """The padding as `F.pad` takes it: before and after each axis, the last axis first."""
        margins = [(0, 0)] * self._spatial_rank
        if self.padding == "same":
            margins = same_margins(self.kernel_size, self.dilation)
        elif not isinstance(self.padding, str):
            margins = [(each, each) for each in self.padding]
        return sum(reversed(margins), ())


def _pad_and_convolve(input: Tensor, weight: Tensor, bias: Tensor | None, layer: Any) -> Any:
    padded = call("pad", input, layer._padding_sides(), layer.padding_mode)
    return layer._convolve(padded, weight, bias, 0)


@cache
def _padded_step(name: str) -> Callable[..., Any]:
    """Padding and convolving as one step, which is recorded as `name`."""
    return entry_point(name, _pad_and_convolve)


class _ConvTransposeNd(_ConvNd):
    _function = "conv_transpose{}d"
    transposed = True
    output_padding: Any = 0
    groups: int = 1
    bias: NotStored[bool] = True
    dilation: Any = 1
    padding_mode: str = "zeros"

    def forward(self, input: Tensor, output_size: Any = None) -> Any:
        extra = self.output_padding if output_size is None else self._padding_to(output_size, input)
        settings = (self.stride, self.padding, extra, self.groups, self.dilation)
        return call(self._function, input, self.weight, self.bias, *settings)

    def _padding_to(self, output_size: Any, input: Tensor) -> tuple[int, ...]:
        """The output padding that gives `output_size`, among the sizes that the stride allows."""
        if len(output_size) not in (self._spatial_rank, input.ndim):
            raise ValueError(f"output_size needs {self._spatial_rank} sizes, or the whole shape.")
        extra = []
        for axis in range(-self._spatial_rank, 0):
            step, wanted = self.stride[axis], output_size[axis]
            window = span(self.kernel_size[axis], self.dilation[axis])
            least = (input._shape[axis] - 1) * step + window - 2 * int(self.padding[axis])
            if not least <= wanted < least + step:
                raise ValueError(
                    f"Axis {axis} can become {least} to {least + step - 1}, not {wanted}."
                )
            extra.append(wanted - least)
        return tuple(extra)


class _LazyConvNd(LazyLayer, _ConvNd):
    in_channels: Fixed[int] = 0

    def _size_of_input(self, input: Tensor) -> int:
        check_axis_count(self._get_name(), input, self._spatial_rank)
        return input._shape[-self._spatial_rank - 1]


_PLAIN = define_ranks("Conv", _PlainConvNd)
_TRANSPOSED = define_ranks("ConvTranspose", _ConvTransposeNd)
define_ranks("LazyConv", _LazyConvNd, _PLAIN)
define_ranks("LazyConvTranspose", _LazyConvNd, _TRANSPOSED)
