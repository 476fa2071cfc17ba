"""Tensors whose values are a formula of the index, so that any size costs nothing to show."""

from dataclasses import dataclass
from math import prod

from ...core import Index, Layout, Shape
from ...scene import colours
from ...scene.model import Look, Style
from .base import Library
from .programs import MODULES, fillable, stand_in_code


@dataclass(frozen=True)
class Counting:
    """Holds `start`, `start + step`, ... in logical order. `hue` tells operands apart."""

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

    def look(self, index: Index, style: Style = "solid") -> Look:
        return Look(str(self.value(index)), self.fill(index), style)

    def code(self, library: Library) -> str:
        if not fillable(self.shape):
            return f"{self.name} = {stand_in_code(self.shape, library)}"
        stop = self.start + self.step * prod(self.shape)
        limits = f"{self.start}, {stop}" if self.step == 1 else f"{self.start}, {stop}, {self.step}"
        return f"{self.name} = {MODULES[library]}.arange({limits}).reshape({self.shape})"
