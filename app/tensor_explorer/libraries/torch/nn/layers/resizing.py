"""The layers without parameters that reshape, pad or resample their input."""

from __future__ import annotations

from typing import Any, ClassVar

from ...machinery.types import Tensor
from ..functions import convolution, interpolation  # noqa: F401 (they put the functions in F)
from ..functions.helpers import check_axis_count
from .layer import FunctionLayer, Layer, call, define_ranks
from .settings import Fixed, Printed, per_axis


class Flatten(Layer):
    start_dim: int = 1
    end_dim: int = -1

    def forward(self, input: Tensor) -> Any:
        return input.flatten(self.start_dim, self.end_dim)


class Unflatten(Layer):
    dim: int
    unflattened_size: Any

    def _prepare_settings(self) -> None:
        sizes = self.unflattened_size
        if not isinstance(sizes, tuple | list) or not all(isinstance(each, int) for each in sizes):
            raise TypeError(f"unflattened_size must be a tuple of whole numbers, not {sizes!r}.")

    def forward(self, input: Tensor) -> Any:
        return input.unflatten(self.dim, self.unflattened_size)


class Upsample(FunctionLayer):
    _function = "interpolate"
    size: Any = None
    scale_factor: Any = None
    mode: str = "nearest"
    align_corners: bool | None = None
    recompute_scale_factor: bool | None = None

    def _prepare_settings(self) -> None:
        if isinstance(self.scale_factor, tuple):
            self.scale_factor = tuple(map(float, self.scale_factor))
        else:
            self.scale_factor = float(self.scale_factor) if self.scale_factor else None

    def extra_repr(self) -> str:
        if self.scale_factor is None:
            return f"size={self.size!r}, mode={self.mode!r}"
        return f"scale_factor={self.scale_factor}, mode={self.mode!r}"


class UpsamplingNearest2d(Upsample):
    def __init__(self, size: Any = None, scale_factor: Any = None) -> None:
        super().__init__(size, scale_factor)


class UpsamplingBilinear2d(Upsample):
    def __init__(self, size: Any = None, scale_factor: Any = None) -> None:
        super().__init__(size, scale_factor, "bilinear", align_corners=True)


class PixelShuffle(FunctionLayer):
    _function = "pixel_shuffle"
    upscale_factor: int


class PixelUnshuffle(FunctionLayer):
    _function = "pixel_unshuffle"
    downscale_factor: int


class Unfold(FunctionLayer):
    _function = "unfold"
    kernel_size: Any
    dilation: Any = 1
    padding: Any = 0
    stride: Any = 1


class Fold(FunctionLayer):
    _function = "fold"
    output_size: Any
    kernel_size: Any
    dilation: Any = 1
    padding: Any = 0
    stride: Any = 1


class _PadNd(Layer):
    _mode: ClassVar[str]
    padding: Any
    _printed = Printed(values="padding")

    def _prepare_settings(self) -> None:
        self.padding = per_axis(self.padding, 2 * self._spatial_rank)

    def forward(self, input: Tensor) -> Any:
        return call("pad", input, self.padding, self._mode)


class _CircularPadNd(_PadNd):
    def forward(self, input: Tensor) -> Any:
        check_axis_count(self._get_name(), input, self._spatial_rank, error=ValueError)
        return call("pad", input, self.padding, "circular")


class _ConstantPadNd(_PadNd):
    value: float
    _printed = Printed(named="padding value")

    def forward(self, input: Tensor) -> Any:
        return call("pad", input, self.padding, "constant", self.value)


class _ZeroPadNd(_ConstantPadNd):
    value: Fixed[float] = 0.0
    _printed = Printed(values="padding")


define_ranks("ReflectionPad", _PadNd, _mode="reflect")
define_ranks("ReplicationPad", _PadNd, _mode="replicate")
define_ranks("CircularPad", _CircularPadNd)
_CONSTANT_PADS = define_ranks("ConstantPad", _ConstantPadNd)
define_ranks("ZeroPad", _ZeroPadNd, _CONSTANT_PADS)
