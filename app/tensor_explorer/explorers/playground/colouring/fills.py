"""Colours a tensor's elements by value or by an axis, as cells or as heat maps."""

from functools import cached_property, lru_cache
from math import ceil
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ....core import Index, Tensor
from ....scene import colours
from ....scene.blocks.photos import MAX_SIDE
from ....scene.model import CellLook, element_look
from ....scene.text import RichText
from .colour_by import ColourBy, EntryLookup

MAX_MAPPED = 2**20
"""A heat map of more elements than this would take too long to make."""
MAX_PREFIX = 3
"""An axis name of up to this many characters goes before the index in a cell, as in "B0"."""


class ValueFills:
    """Colours elements by their value, which they keep through views and copies."""

    def __init__(self, tensor: Tensor, low: float, high: float) -> None:
        self.tensor, self._low, self._high = tensor, low, high
        self._is_numeric = tensor.has_values and tensor.dtype.kind in "buif"
        self.can_map = self._is_numeric and tensor.layout.size <= MAX_MAPPED

    def stored(self, position: int) -> str:
        """The fill at a storage position."""
        if not self._is_numeric:
            return colours.ramp(0, 0) if self.tensor.has_values else colours.BLANK
        return colours.value_fill(float(self.tensor.stored(position)), self._high, self._low)

    def look(self, index: Index) -> CellLook:
        return element_look(self.tensor, index, self.stored(self.tensor.layout.position(index)))

    def tile(self, outer: Index) -> tuple[NDArray[np.uint8], NDArray[np.bool_] | None]:
        """The RGBA pixels of the matrix at an index of the outer axes, and where it has NaNs."""
        values = np.atleast_2d(self.tensor.array()[outer]).astype(np.float64)
        return colours.value_pixels(values, self._high, self._low), np.isnan(values)

    @cached_property
    def legend(self) -> list[RichText]:
        """Captions for the infinities and NaNs that the tensor holds."""
        if not self.can_map or self.tensor.dtype.kind != "f":
            return []
        values = self.tensor.array()
        return [[words] for test, _, words in colours.NON_FINITE if test(values).any()]


class AxisFills:
    """Colours elements by their index along one axis, with the interface of `ValueFills`.

    A cell's text is that index too, so that nothing depends on colour alone.
    """

    def __init__(self, tensor: Tensor, colour_by: ColourBy, entries: EntryLookup) -> None:
        self.tensor, self._colour_by, self._entries = tensor, colour_by, entries
        self.can_map = bool(np.prod(tensor.shape[-2:], dtype=float) <= MAX_MAPPED)
        self.legend: list[RichText] = [[f"coloured by {colour_by.name}"]]

    def stored(self, position: int) -> str:
        reader = next(self.tensor.layout.indices_at(position), None)
        return colours.BLANK if reader is None else self.look(reader).fill

    def look(self, index: Index) -> CellLook:
        name, entry = self._colour_by.name, int(self._entries(index))
        look = element_look(self.tensor, index, colours.entry_fill(entry, self._colour_by.size))
        prefix = name if len(name) <= MAX_PREFIX and not name[-1].isdigit() else ""
        return look._replace(
            text=f"{prefix}{entry}", description=f"entry of {name}, {look.description}"
        )

    def tile(self, outer: Index) -> tuple[NDArray[np.uint8], NDArray[np.bool_] | None]:
        face = self.tensor.shape[-2:]
        index = (*map(np.int64, outer), *np.indices(face, np.int64, sparse=True))
        entries = np.atleast_2d(np.broadcast_to(self._entries(index), face))
        return colours.entry_pixels(entries, self._colour_by.size), None


Fills = ValueFills | AxisFills


@lru_cache(maxsize=96)
def heat_map(fills: Fills, outer: Index) -> tuple[int, bytes]:
    """One matrix's heat map, as (width, RGBA). Cells in one pixel are averaged, but NaN shows."""
    pixels, is_nan = fills.tile(outer)
    mean: NDArray[Any] = pixels
    for axis in (0, 1):
        length = mean.shape[axis]
        if length > MAX_SIDE:
            starts = np.arange(0, length, ceil(length / MAX_SIDE), dtype=np.intp)
            counts = np.expand_dims(np.diff(starts, append=length), (1 - axis, 2))
            mean = np.add.reduceat(mean, starts, axis, np.float32) / counts
            is_nan = None if is_nan is None else np.logical_or.reduceat(is_nan, starts, axis)
    rgba = mean.round().astype(np.uint8)
    if is_nan is not None:
        rgba[is_nan] = colours.to_rgba(colours.NAN)
    return rgba.shape[1], rgba.tobytes()
