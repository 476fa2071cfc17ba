"""The padding layers."""

from __future__ import annotations

from typing import Any, ClassVar

from ...machinery.tensors import Tensor
from ..functions.primitives import check_axis_count
from ..module import Module, call
from .settings import listed, repeated


class _PadNd(Module):
    _spatial: ClassVar[int]
    _mode: ClassVar[str]

    def __init__(self, padding: Any) -> None:
        super().__init__()
        self.padding = repeated(padding, 2 * self._spatial)

    def forward(self, input: Tensor) -> Any:
        if self._mode == "circular":
            check_axis_count(self._get_name(), input, self._spatial, error=ValueError)
        return call("pad", input, self.padding, self._mode)

    def extra_repr(self) -> str:
        return str(self.padding)


class _ConstantPadNd(_PadNd):
    def __init__(self, padding: Any, value: float) -> None:
        super().__init__(padding)
        self.value = value

    def forward(self, input: Tensor) -> Any:
        return call("pad", input, self.padding, "constant", self.value)

    def extra_repr(self) -> str:
        return listed(padding=self.padding, value=self.value)


class _ZeroPadNd(_ConstantPadNd):
    def __init__(self, padding: Any) -> None:
        super().__init__(padding, 0.0)

    extra_repr = _PadNd.extra_repr


class ConstantPad1d(_ConstantPadNd):
    _spatial = 1


class ConstantPad2d(_ConstantPadNd):
    _spatial = 2


class ConstantPad3d(_ConstantPadNd):
    _spatial = 3


class ZeroPad1d(_ZeroPadNd, ConstantPad1d):
    pass


class ZeroPad2d(_ZeroPadNd, ConstantPad2d):
    pass


class ZeroPad3d(_ZeroPadNd, ConstantPad3d):
    pass


class ReflectionPad1d(_PadNd):
    _mode, _spatial = "reflect", 1


class ReflectionPad2d(_PadNd):
    _mode, _spatial = "reflect", 2


class ReflectionPad3d(_PadNd):
    _mode, _spatial = "reflect", 3


class ReplicationPad1d(_PadNd):
    _mode, _spatial = "replicate", 1


class ReplicationPad2d(_PadNd):
    _mode, _spatial = "replicate", 2


class ReplicationPad3d(_PadNd):
    _mode, _spatial = "replicate", 3


class CircularPad1d(_PadNd):
    _mode, _spatial = "circular", 1


class CircularPad2d(_PadNd):
    _mode, _spatial = "circular", 2


class CircularPad3d(_PadNd):
    _mode, _spatial = "circular", 3
