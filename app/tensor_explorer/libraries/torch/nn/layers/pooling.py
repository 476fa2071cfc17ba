"""The max and average pooling layers, plain and adaptive, for 1, 2 and 3 spatial axes."""

from __future__ import annotations

from typing import Any

from ...machinery.types import Tensor
from ..functions import pooling  # noqa: F401 (it puts the functions in F)
from .layer import FunctionLayer, call, define_ranks
from .settings import Printed, per_axis


class _WindowPool(FunctionLayer):
    kernel_size: Any
    stride: Any = None
    padding: Any = 0

    def _prepare_settings(self) -> None:
        if self.stride is None:
            self.stride = self.kernel_size


class _MaxPoolNd(_WindowPool):
    _function = "max_pool{}d"
    dilation: Any = 1
    return_indices: bool = False
    ceil_mode: bool = False
    _printed = Printed(named="kernel_size stride padding dilation ceil_mode")


class _AvgPoolNd(_WindowPool):
    _function = "avg_pool{}d"
    ceil_mode: bool = False
    count_include_pad: bool = True
    divisor_override: int | None = None
    _printed = Printed(named="kernel_size stride padding")

    def _prepare_settings(self) -> None:
        super()._prepare_settings()
        if self._spatial_rank == 1:
            window = (self.kernel_size, self.stride, self.padding)
            self.kernel_size, self.stride, self.padding = (per_axis(each, 1) for each in window)

    def forward(self, input: Tensor) -> Any:
        options = self._function_options()
        if self._spatial_rank == 1:
            del options["divisor_override"]
        return call(self._function, input, **options)


class _AdaptiveAvgPoolNd(FunctionLayer):
    _function = "adaptive_avg_pool{}d"
    output_size: Any
    _printed = Printed(named="output_size")


class _AdaptiveMaxPoolNd(_AdaptiveAvgPoolNd):
    _function = "adaptive_max_pool{}d"
    return_indices: bool = False


define_ranks("MaxPool", _MaxPoolNd)
define_ranks("AvgPool", _AvgPoolNd)
define_ranks("AdaptiveAvgPool", _AdaptiveAvgPoolNd)
define_ranks("AdaptiveMaxPool", _AdaptiveMaxPoolNd)
