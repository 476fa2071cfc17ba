"""The dropout layers."""

from __future__ import annotations

from typing import Any, ClassVar

from ...machinery.tensors import Tensor
from ..functions.dropout import check_probability
from ..module import Module, call
from .settings import listed


class _DropoutNd(Module):
    _function: ClassVar[str]

    def __init__(self, p: float = 0.5, inplace: bool = False) -> None:
        super().__init__()
        check_probability(p)
        self.p, self.inplace = p, inplace

    def forward(self, input: Tensor) -> Any:
        return call(self._function, input, self.p, self.training, self.inplace)

    def extra_repr(self) -> str:
        return listed(p=self.p, inplace=self.inplace)


class Dropout(_DropoutNd):
    _function = "dropout"


class Dropout1d(_DropoutNd):
    _function = "dropout1d"


class Dropout2d(_DropoutNd):
    _function = "dropout2d"


class Dropout3d(_DropoutNd):
    _function = "dropout3d"
