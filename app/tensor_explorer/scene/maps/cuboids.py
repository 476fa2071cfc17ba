"""Draws a tensor on a map as a cuboid, whose sides follow the sizes of its last three axes."""

from collections.abc import Iterable
from math import log, log2
from typing import NamedTuple

from ...core import Shape
from ..picture import Curve, Picture, Polygon
from ..style import Box
from .model import MapTensor

_SLANT = 0.36
"""How far the depth rises for each pixel that it goes across."""
_THINNEST = 3
_MIN_SLICE = 2.2


class Cuboid(NamedTuple):
    width: float
    height: float
    depth: float

    @property
    def size(self) -> Box:
        return Box(self.width + self.depth, self.height + self.depth * _SLANT)


class Scale:
    """The length of a side for each size, which grows with a power of it, to one scale.

    The most rows of any picture or sequence fill the height. Larger sizes share what room is left.
    """

    def __init__(self, tensors: Iterable[MapTensor], room: Box) -> None:
        shapes = {tensor.shape for tensor in tensors}
        sides = [(1, 1, 1, *shape)[-3:] for shape in shapes]
        rank = min(max(map(len, shapes), default=0), 3)
        self._rows = max([2, *((1, 1, *shape)[-2] for shape in shapes if len(shape) >= rank)])
        self._largest = [*map(max, zip((1, 1, 1), *sides, strict=True))]
        self._height, self._room = min(room.height, 8 + 5 * log2(self._rows)), room
        smallest = min((size for each in sides for size in each if size > 1), default=1)
        spread = log(max(self._rows / smallest, 2))
        self._power = min(max(log(self._height / 5) / spread, 0.33), 0.7)
        self._cuboids = {shape: self._cuboid(shape) for shape in shapes}

    def _length(self, size: int, largest: int, most: float) -> float:
        length: float = self._height * (size / self._rows) ** self._power
        if size > self._rows:
            share = log(size / self._rows) / log(largest / self._rows)
            length = min(length, self._height + (most - self._height) * share)
        return max(length, _THINNEST)

    def cuboid(self, tensor: MapTensor) -> Cuboid:
        return self._cuboids[tensor.shape]

    def _cuboid(self, shape: Shape) -> Cuboid:
        room, sizes = self._room, (1, 1, 1, *shape)[-3:]
        longest = (room.width * 0.75, room.height * 1.25, room.width)
        depth, height, width = map(self._length, sizes, self._largest, longest)
        depth *= len(shape) > 2
        shrink = min(room.width / (width + depth), 1)
        return Cuboid(width * shrink, height, depth * shrink)


def draw_cuboid(picture: Picture, tensor: MapTensor, cuboid: Cuboid, x: float, y: float) -> None:
    """Draw it around its centre: rows run down, columns across, and the axis before them back."""
    (width, height, depth), rise = cuboid, cuboid.depth * _SLANT
    back, down, across = ("muted", "muted", "muted", *(axis.colour for axis in tensor.axes))[-3:]
    left, top = x - cuboid.size.width / 2, y - cuboid.size.height / 2 + rise
    right, bottom = left + width, top + height
    front = Polygon((left, right, right, left), (top, top, bottom, bottom), across, 0.14)
    picture.polygons.append(front)
    if depth:
        far, high = right + depth, top - rise
        picture.polygons += [
            Polygon((left, left + depth, far, right), (top, high, high, top), back, 0.38),
            Polygon((right, far, far, right), (top, high, bottom - rise, bottom), back, 0.62),
        ]
        slices = tensor.shape[-3]
        for share in (n / slices for n in range(1, slices) if depth / slices >= _MIN_SLICE):
            at, level = depth * share, top - rise * share
            picture.add_line(left + at, level, right + at, level, "paper")
            picture.add_line(right + at, level, right + at, level + height, "paper")
    for edge in (top, bottom):
        picture.curves.append(Curve(left, edge, right, edge, left, edge, across, 1.3))
    for edge in (left, right):
        picture.curves.append(Curve(edge, top, edge, bottom, edge, top, down, 1.3))
