"""A tensor like `arange(n).reshape(shape)` that stores no values, so that it can have any size."""

from dataclasses import dataclass
from math import prod

from ...core import Index, Layout, Shape
from ...scene import colours
from ...scene.model import CellLook, CellStyle
from .base import Library
from .programs import MODULES, can_fill, placeholder_code


@dataclass(frozen=True)
class CountingTensor:
    """A named tensor whose values are `start`, `start + step`, ... in row-major order.

    `hue` picks one of the channel colours, to tell operands apart.
    """

    name: str
    shape: Shape
    start: int = 0
    step: int = 1
    hue: int = 0

    @property
    def layout(self) -> Layout:
        return Layout.contiguous(self.shape)

    def value(self, index: Index) -> int:
        return self.start + self.step * self.layout.logical_offset(index)

    def fill(self, index: Index) -> str:
        return colours.channel_fill(self.hue, self.layout.logical_offset(index), prod(self.shape))

    def look(self, index: Index, style: CellStyle = "solid") -> CellLook:
        return CellLook(str(self.value(index)), self.fill(index), style)

    def code(self, library: Library) -> str:
        """The line of an exported program that makes this tensor."""
        if not can_fill(self.shape):
            return f"{self.name} = {placeholder_code(self.shape, library)}"
        stop = self.start + self.step * prod(self.shape)
        limits = f"{self.start}, {stop}" if self.step == 1 else f"{self.start}, {stop}, {self.step}"
        return f"{self.name} = {MODULES[library]}.arange({limits}).reshape({self.shape})"
