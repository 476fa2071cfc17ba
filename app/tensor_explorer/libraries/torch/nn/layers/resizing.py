"""The layers without parameters that give their input another shape or size."""

from __future__ import annotations

from typing import Any

from ...machinery.tensors import Tensor
from ..functions import interpolation, windows  # noqa: F401
from ..module import Module, call
from .settings import listed


class Flatten(Module):
    def __init__(self, start_dim: int = 1, end_dim: int = -1) -> None:
        super().__init__()
        self.start_dim, self.end_dim = start_dim, end_dim

    def forward(self, input: Tensor) -> Any:
        return input.flatten(self.start_dim, self.end_dim)

    def extra_repr(self) -> str:
        return listed(start_dim=self.start_dim, end_dim=self.end_dim)


class Unflatten(Module):
    def __init__(self, dim: int, unflattened_size: Any) -> None:
        super().__init__()
        sizes = unflattened_size
        if not isinstance(sizes, tuple | list) or not all(isinstance(each, int) for each in sizes):
            raise TypeError(f"unflattened_size must be a tuple of whole numbers, not {sizes!r}.")
        self.dim, self.unflattened_size = dim, sizes

    def forward(self, input: Tensor) -> Any:
        return input.unflatten(self.dim, self.unflattened_size)

    def extra_repr(self) -> str:
        return listed(dim=self.dim, unflattened_size=self.unflattened_size)


class Upsample(Module):
    def __init__(
        self,
        size: Any = None,
        scale_factor: Any = None,
        mode: str = "nearest",
        align_corners: bool | None = None,
        recompute_scale_factor: bool | None = None,
    ) -> None:
        super().__init__()
        self.size, self.mode, self.align_corners = size, mode, align_corners
        self.recompute_scale_factor = recompute_scale_factor
        self.scale_factor: Any = None
        if isinstance(scale_factor, tuple):
            self.scale_factor = tuple(map(float, scale_factor))
        elif scale_factor:
            self.scale_factor = float(scale_factor)

    def forward(self, input: Tensor) -> Any:
        settings = (self.mode, self.align_corners, self.recompute_scale_factor)
        return call("interpolate", input, self.size, self.scale_factor, *settings)

    def extra_repr(self) -> str:
        if self.scale_factor is None:
            return listed(size=repr(self.size), mode=repr(self.mode))
        return listed(scale_factor=self.scale_factor, mode=repr(self.mode))


class UpsamplingNearest2d(Upsample):
    def __init__(self, size: Any = None, scale_factor: Any = None) -> None:
        super().__init__(size, scale_factor)


class UpsamplingBilinear2d(Upsample):
    def __init__(self, size: Any = None, scale_factor: Any = None) -> None:
        super().__init__(size, scale_factor, "bilinear", align_corners=True)


class PixelShuffle(Module):
    def __init__(self, upscale_factor: int) -> None:
        super().__init__()
        self.upscale_factor = upscale_factor

    def forward(self, input: Tensor) -> Any:
        return call("pixel_shuffle", input, self.upscale_factor)

    def extra_repr(self) -> str:
        return listed(upscale_factor=self.upscale_factor)


class PixelUnshuffle(Module):
    def __init__(self, downscale_factor: int) -> None:
        super().__init__()
        self.downscale_factor = downscale_factor

    def forward(self, input: Tensor) -> Any:
        return call("pixel_unshuffle", input, self.downscale_factor)

    def extra_repr(self) -> str:
        return listed(downscale_factor=self.downscale_factor)


class _Patches(Module):
    def __init__(
        self, kernel_size: Any, dilation: Any = 1, padding: Any = 0, stride: Any = 1
    ) -> None:
        super().__init__()
        self.kernel_size, self.dilation = kernel_size, dilation
        self.padding, self.stride = padding, stride

    def _window(self) -> dict[str, Any]:
        return {
            "kernel_size": self.kernel_size,
            "dilation": self.dilation,
            "padding": self.padding,
            "stride": self.stride,
        }


class Unfold(_Patches):
    def forward(self, input: Tensor) -> Any:
        return call("unfold", input, **self._window())

    def extra_repr(self) -> str:
        return listed(**self._window())


class Fold(_Patches):
    def __init__(
        self,
        output_size: Any,
        kernel_size: Any,
        dilation: Any = 1,
        padding: Any = 0,
        stride: Any = 1,
    ) -> None:
        super().__init__(kernel_size, dilation, padding, stride)
        self.output_size = output_size

    def forward(self, input: Tensor) -> Any:
        return call("fold", input, self.output_size, **self._window())

    def extra_repr(self) -> str:
        return listed(output_size=self.output_size, **self._window())
