"""The pooling layers."""

from __future__ import annotations

from typing import Any, ClassVar

from ...machinery.tensors import Tensor
from ..functions import pooling as pooling_functions  # noqa: F401
from ..module import Module, call
from .settings import listed, repeated


class _MaxPoolNd(Module):
    _spatial: ClassVar[int]

    def __init__(
        self,
        kernel_size: Any,
        stride: Any = None,
        padding: Any = 0,
        dilation: Any = 1,
        return_indices: bool = False,
        ceil_mode: bool = False,
    ) -> None:
        super().__init__()
        self.kernel_size, self.stride = kernel_size, kernel_size if stride is None else stride
        self.padding, self.dilation = padding, dilation
        self.return_indices, self.ceil_mode = return_indices, ceil_mode

    def forward(self, input: Tensor) -> Any:
        window = (self.kernel_size, self.stride, self.padding, self.dilation)
        return call(
            f"max_pool{self._spatial}d", input, *window, self.ceil_mode, self.return_indices
        )

    def extra_repr(self) -> str:
        return listed(
            kernel_size=self.kernel_size,
            stride=self.stride,
            padding=self.padding,
            dilation=self.dilation,
            ceil_mode=self.ceil_mode,
        )


class _AvgPoolNd(Module):
    _spatial: ClassVar[int]

    def __init__(
        self,
        kernel_size: Any,
        stride: Any = None,
        padding: Any = 0,
        ceil_mode: bool = False,
        count_include_pad: bool = True,
        divisor_override: int | None = None,
    ) -> None:
        super().__init__()
        window = (kernel_size, kernel_size if stride is None else stride, padding)
        self.kernel_size, self.stride, self.padding = (
            repeated(each, 1) if self._spatial == 1 else each for each in window
        )
        self.ceil_mode, self.count_include_pad = ceil_mode, count_include_pad
        self.divisor_override = divisor_override

    def forward(self, input: Tensor) -> Any:
        window = (self.kernel_size, self.stride, self.padding, self.ceil_mode)
        divisor = [self.divisor_override] if self._spatial > 1 else []
        return call(f"avg_pool{self._spatial}d", input, *window, self.count_include_pad, *divisor)

    def extra_repr(self) -> str:
        return listed(kernel_size=self.kernel_size, stride=self.stride, padding=self.padding)


class _AdaptiveAvgPoolNd(Module):
    _spatial: ClassVar[int]

    def __init__(self, output_size: Any) -> None:
        super().__init__()
        self.output_size = output_size

    def forward(self, input: Tensor) -> Any:
        return call(f"adaptive_avg_pool{self._spatial}d", input, self.output_size)

    def extra_repr(self) -> str:
        return listed(output_size=self.output_size)


class _AdaptiveMaxPoolNd(_AdaptiveAvgPoolNd):
    def __init__(self, output_size: Any, return_indices: bool = False) -> None:
        super().__init__(output_size)
        self.return_indices = return_indices

    def forward(self, input: Tensor) -> Any:
        return call(
            f"adaptive_max_pool{self._spatial}d", input, self.output_size, self.return_indices
        )


class MaxPool1d(_MaxPoolNd):
    _spatial = 1


class MaxPool2d(_MaxPoolNd):
    _spatial = 2


class MaxPool3d(_MaxPoolNd):
    _spatial = 3


class AvgPool1d(_AvgPoolNd):
    _spatial = 1


class AvgPool2d(_AvgPoolNd):
    _spatial = 2


class AvgPool3d(_AvgPoolNd):
    _spatial = 3


class AdaptiveAvgPool1d(_AdaptiveAvgPoolNd):
    _spatial = 1


class AdaptiveAvgPool2d(_AdaptiveAvgPoolNd):
    _spatial = 2


class AdaptiveAvgPool3d(_AdaptiveAvgPoolNd):
    _spatial = 3


class AdaptiveMaxPool1d(_AdaptiveMaxPoolNd):
    _spatial = 1


class AdaptiveMaxPool2d(_AdaptiveMaxPoolNd):
    _spatial = 2


class AdaptiveMaxPool3d(_AdaptiveMaxPoolNd):
    _spatial = 3
