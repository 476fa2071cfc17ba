"""The convolution layers, plain, transposed and lazy."""

from __future__ import annotations

from typing import Any, ClassVar

from ...machinery import modes
from ...machinery.composing import composite
from ...machinery.operations import entry_point
from ...machinery.tensors import Tensor
from ..functions.convolution import same_margins
from ..functions.primitives import check_axis_count
from ..functions.windows import span
from ..module import Module, call
from ..parameter import UninitializedParameter, empty_parameter, is_lazy
from .lazy import LazyModuleMixin
from .settings import draw_within_fan_in, repeated, unusual

_PADDING_MODES = ("zeros", "reflect", "replicate", "circular")


class _ConvNd(Module):
    _spatial: ClassVar[int]
    transposed: ClassVar[bool] = False
    weight: Any

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Any,
        stride: Any = 1,
        padding: Any = 0,
        dilation: Any = 1,
        groups: int = 1,
        bias: bool = True,
        padding_mode: str = "zeros",
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__()
        self.in_channels, self.out_channels, self.groups = in_channels, out_channels, groups
        self.kernel_size, self.stride, self.dilation, self.output_padding = (
            repeated(each, self._spatial) for each in (kernel_size, stride, dilation, 0)
        )
        self.padding = padding if isinstance(padding, str) else repeated(padding, self._spatial)
        self.padding_mode = padding_mode
        self._check_settings()
        self.weight = empty_parameter(self._weight_shape(), device, dtype)
        self.register_parameter(
            "bias", empty_parameter((out_channels,), device, dtype) if bias else None
        )
        self.reset_parameters()

    def _check_settings(self) -> None:
        if self.groups < 1 or self.in_channels % self.groups or self.out_channels % self.groups:
            raise ValueError(
                f"{self.in_channels} input and {self.out_channels} output channels cannot both be "
                f"split into {self.groups} equal groups."
            )
        if isinstance(self.padding, str) and self.padding not in ("same", "valid"):
            raise ValueError(f'padding is numbers, "same" or "valid", not {self.padding!r}.')
        if self.padding == "same" and set(self.stride) != {1}:
            raise ValueError(f'padding="same" needs a stride of 1, not {self.stride}.')
        if self.padding_mode not in (allowed := _PADDING_MODES[: 1 if self.transposed else None]):
            raise ValueError(f"padding_mode is one of {allowed}, not {self.padding_mode!r}.")

    def _weight_shape(self) -> tuple[int, ...]:
        whole, split = (self.out_channels, self.in_channels)[:: -1 if self.transposed else 1]
        return (whole, split // self.groups, *self.kernel_size)

    def reset_parameters(self) -> None:
        if is_lazy(self.weight) or self.weight.is_contiguous():
            draw_within_fan_in(self.weight, self.bias)
            return
        # The values are the same for any order in memory.
        with modes.no_grad():
            draw_within_fan_in(in_order := self.weight.new_empty(self.weight._shape), self.bias)
            self.weight.copy_(in_order)

    def forward(self, input: Tensor) -> Any:
        return self._conv_forward(input, self.weight, self.bias)

    def _conv_forward(self, input: Tensor, weight: Tensor, bias: Tensor | None) -> Any:
        name, settings = f"conv{self._spatial}d", (self.dilation, self.groups)
        if self.padding_mode == "zeros":
            return call(name, input, weight, bias, self.stride, self.padding, *settings)
        margins = [(0, 0)] * self._spatial
        if self.padding == "same":
            margins = same_margins(self.kernel_size, self.dilation)
        elif not isinstance(self.padding, str):
            margins = [(each, each) for each in self.padding]
        sides = sum(reversed(margins), ())
        step = entry_point(name, _padded_convolution)
        return step(
            name, input, weight, bias, sides, self.padding_mode, (self.stride, 0, *settings)
        )

    def extra_repr(self) -> str:
        zeros, ones = (0,) * len(self.padding), (1,) * len(self.dilation)
        settings = unusual(
            kernel_size=(self.kernel_size, None),
            stride=(self.stride, None),
            padding=(self.padding, zeros),
            dilation=(self.dilation, ones),
            output_padding=(self.output_padding, (0,) * len(self.output_padding)),
            groups=(self.groups, 1),
            bias=(self.bias is not None, True),
            padding_mode=(self.padding_mode, "zeros"),
        )
        return ", ".join([f"{self.in_channels}, {self.out_channels}", *settings])


@composite
def _padded_convolution(
    name: str, input: Tensor, weight: Tensor, bias: Tensor | None, sides: Any, mode: str, more: Any
) -> Any:
    return call(name, call("pad", input, sides, mode), weight, bias, *more)


class _ConvTransposeNd(_ConvNd):
    transposed = True

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Any,
        stride: Any = 1,
        padding: Any = 0,
        output_padding: Any = 0,
        groups: int = 1,
        bias: bool = True,
        dilation: Any = 1,
        padding_mode: str = "zeros",
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        settings = (stride, repeated(padding, self._spatial), dilation, groups, bias, padding_mode)
        super().__init__(in_channels, out_channels, kernel_size, *settings, device, dtype)
        self.output_padding = repeated(output_padding, self._spatial)

    def forward(self, input: Tensor, output_size: Any = None) -> Any:
        extra = self.output_padding if output_size is None else self._extra_for(input, output_size)
        settings = (self.stride, self.padding, extra, self.groups, self.dilation)
        return call(f"conv_transpose{self._spatial}d", input, self.weight, self.bias, *settings)

    def _extra_for(self, input: Tensor, output_size: Any) -> tuple[int, ...]:
        """A stride makes several sizes shrink to the same one. This picks one of them."""
        if len(output_size) not in (self._spatial, input.ndim):
            raise ValueError(f"output_size needs {self._spatial} sizes, or the whole shape.")
        extra = []
        for axis in range(-self._spatial, 0):
            step, wanted = self.stride[axis], output_size[axis]
            least = (input._shape[axis] - 1) * step + span(
                self.kernel_size[axis], self.dilation[axis]
            )
            least -= 2 * int(self.padding[axis])
            if not least <= wanted < least + step:
                raise ValueError(
                    f"Axis {axis} can become {least} to {least + step - 1}, not {wanted}."
                )
            extra.append(wanted - least)
        return tuple(extra)


class _LazyConvNd(LazyModuleMixin, _ConvNd):
    def __init__(self, out_channels: int, *args: Any, **kwargs: Any) -> None:
        super().__init__(0, out_channels, *args, **kwargs)
        for name, made in self._parameters.items():
            if made is not None:
                self.register_parameter(name, UninitializedParameter(True, made.device, made.dtype))

    def reset_parameters(self) -> None:
        if self.in_channels:
            super().reset_parameters()

    def initialize_parameters(self, input: Tensor, output_size: Any = None) -> None:
        if self.has_uninitialized_params():
            check_axis_count(self._get_name(), input, self._spatial)
            self.in_channels = input._shape[-self._spatial - 1]
            self._check_settings()
            self.weight.materialize(self._weight_shape())
            if self.bias is not None:
                self.bias.materialize((self.out_channels,))
            self.reset_parameters()


class Conv1d(_ConvNd):
    _spatial = 1


class Conv2d(_ConvNd):
    _spatial = 2


class Conv3d(_ConvNd):
    _spatial = 3


class ConvTranspose1d(_ConvTransposeNd):
    _spatial = 1


class ConvTranspose2d(_ConvTransposeNd):
    _spatial = 2


class ConvTranspose3d(_ConvTransposeNd):
    _spatial = 3


class LazyConv1d(_LazyConvNd, Conv1d):
    cls_to_become = Conv1d


class LazyConv2d(_LazyConvNd, Conv2d):
    cls_to_become = Conv2d


class LazyConv3d(_LazyConvNd, Conv3d):
    cls_to_become = Conv3d


class LazyConvTranspose1d(_LazyConvNd, ConvTranspose1d):
    cls_to_become = ConvTranspose1d


class LazyConvTranspose2d(_LazyConvNd, ConvTranspose2d):
    cls_to_become = ConvTranspose2d


class LazyConvTranspose3d(_LazyConvNd, ConvTranspose3d):
    cls_to_become = ConvTranspose3d
