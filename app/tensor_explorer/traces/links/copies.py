"""Links (input-to-output element maps) of cat, tile, roll, pad and such. Axes count from 0."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...core import Index, Layout, Shape
from ...core.indexing import index_layout
from ...core.layout import contiguous_strides
from .axis_maps import AxisMap, LabelMap, StrideMap
from .link import Filtered, Link, WithAxisMap, deferred
from .lookups import indexed, taken
from .strided import StridedLink, elementwise, rearranged, same_order

Margins = Sequence[tuple[int, int]]
"""The padding before and after each axis."""
PAD_MODES = ("constant", "edge", "reflect", "symmetric", "wrap")


def joined(
    input_shapes: Sequence[Shape], parts: Sequence[Shape], axis: int, output_shape: Shape
) -> list[Link]:
    """Link each input of a cat or stack. `parts` are their shapes, with the axis stack adds."""
    starts = accumulate((part[axis] if prod(part) else 0 for part in parts), initial=0)
    return [
        _block(shape, part, axis, start, output_shape)
        for shape, part, start in zip(input_shapes, parts, starts, strict=False)
    ]


@deferred
def _block(input_shape: Shape, part: Shape, axis: int, start: int, output_shape: Shape) -> Link:
    whole, reads = Layout.contiguous(output_shape).strides, Layout.contiguous(part)
    writes = Layout(part, whole[: len(part)], start * whole[axis])
    gaining = StrideMap(Layout.contiguous(input_shape), reads)
    link = StridedLink(input_shape, output_shape, reads, writes)
    return WithAxisMap(link, (gaining, LabelMap.by_position(part, output_shape)))


def tiled_reads(input_shape: Shape, output_shape: Shape) -> Layout:
    """The layout that reads a contiguous input in the order of NumPy's tile or PyTorch's repeat."""
    shape = (1,) * (len(output_shape) - len(input_shape)) + input_shape
    loops = [(whole // max(size, 1), size) for whole, size in zip(output_shape, shape, strict=True)]
    strides = [(0, stride) for stride in Layout.contiguous(shape).strides]
    return Layout(sum(loops, ()), sum(strides, ()))


@deferred
def tiled(input_shape: Shape, output_shape: Shape) -> Link:
    return rearranged(input_shape, tiled_reads(input_shape, output_shape), output_shape)


def repeated_reads(input_shape: Shape, count: int, axis: int | None) -> Layout:
    place = len(input_shape) if axis is None else axis + 1
    strides = Layout.contiguous(input_shape).strides
    loops = (*input_shape[:place], count, *input_shape[place:])
    return Layout(loops, (*strides[:place], 0, *strides[place:]))


@deferred
def repeated(
    input_shape: Shape, counts: int | NDArray[Any], axis: int | None, output_shape: Shape
) -> Link:
    """NumPy's repeat and PyTorch's repeat_interleave: each entry `counts` times in a row."""
    if not isinstance(counts, int):
        size = prod(input_shape) if axis is None else input_shape[axis]
        return taken(input_shape, np.repeat(np.arange(size), counts), axis)
    return rearranged(input_shape, repeated_reads(input_shape, counts, axis), output_shape)


@dataclass(frozen=True)
class _Rolled:
    """The link of roll. `shifts` apply to `walked`, which is the shape or its flattened form."""

    shape: Layout
    walked: Layout
    shifts: Sequence[int]

    def axis_map(self) -> AxisMap:
        return ()

    def _moved(self, index: Index, direction: int) -> Iterator[Index]:
        entries = self.walked.index_at(self.shape.logical_offset(index))
        axes = zip(entries, self.shifts, self.walked.shape, strict=True)
        moved = tuple((entry + direction * shift) % size for entry, shift, size in axes)
        yield self.shape.index_at(self.walked.logical_offset(moved))

    def sources(self, output_index: Index) -> Iterator[Index]:
        return self._moved(output_index, -1)

    def targets(self, input_index: Index) -> Iterator[Index]:
        return self._moved(input_index, 1)


@deferred
def rolled(shape: Shape, shifts: Sequence[int], axes: Sequence[int]) -> Link:
    """Link a roll by one shift for each of `axes`. With no axes, the flattened input rolls."""
    walked = shape if axes else (prod(shape),)
    pairs = list(zip(shifts, axes or [0] * len(shifts), strict=True))
    totals = [sum(shift for shift, axis in pairs if axis == a) for a in range(len(walked))]
    return _Rolled(Layout.contiguous(shape), Layout.contiguous(walked), totals)


def pad_overlap(input_shape: Shape, margins: Margins) -> tuple[list[slice], list[slice]]:
    """The part of the input that is kept, and its place in the output. Negative margins crop."""
    kept, placed = [], []
    for size, (before, after) in zip(input_shape, margins, strict=True):
        length = size + min(before, 0) + min(after, 0)
        kept.append(slice(max(-before, 0), max(-before, 0) + length))
        placed.append(slice(max(before, 0), max(before, 0) + length))
    return kept, placed


def _pad_key(input_shape: Shape, margins: Margins, mode: Any) -> tuple[Any, ...]:
    """The index that pads with a tensor's own elements.

    It skips the leading axes that are not padded, so that its table does not grow with a batch.
    """
    first = next((axis for axis, pair in enumerate(margins) if any(pair)), 0)
    axes = zip(input_shape[first:], margins[first:], strict=True)
    return (..., *np.ix_(*(np.pad(np.arange(size), pair, mode) for size, pair in axes)))


@deferred
def padded(input_shape: Shape, margins: Margins, mode: str, output_shape: Shape) -> Link:
    """Link a padding. `mode` is one of PAD_MODES."""
    stages = [LabelMap.by_position(input_shape, output_shape)]
    if mode != "constant":
        return WithAxisMap(indexed(input_shape, _pad_key(input_shape, margins, mode)), stages)
    sides = zip((input_shape, output_shape), pad_overlap(input_shape, margins), strict=True)
    reads, writes = (index_layout(Layout.contiguous(shape), key) for shape, key in sides)
    return WithAxisMap(StridedLink(input_shape, output_shape, reads, writes), stages)


def triangle(input_shape: Shape, upper: bool, diagonal: int, output_shape: Shape) -> Link:
    """Link tril or triu."""
    side = 1 if upper else -1
    diagonal = max(-output_shape[-2], min(diagonal, output_shape[-1]))  # So that no sum overflows.
    link = elementwise(input_shape, output_shape)
    # With a column on one side and a row on the other, arrays of indices make only one full grid.
    return Filtered(link, lambda index: side * index[-1] >= side * (index[-2] + diagonal))


@deferred
def on_diagonal(input_shape: Shape, diagonal: int, output_shape: Shape) -> Link:
    """Link a vector to a diagonal of a square matrix."""
    size = output_shape[0]
    writes = Layout(input_shape, (size + 1,), diagonal if diagonal >= 0 else -diagonal * size)
    return StridedLink(input_shape, output_shape, Layout.contiguous(input_shape), writes)


@dataclass(frozen=True)
class _Fortran:
    """The link of a reshape in Fortran order: an ordinary one, with both sides' axes reversed."""

    reversed_link: Link
    shapes: tuple[Shape, Shape]

    def axis_map(self) -> AxisMap:
        layouts = (Layout(shape, contiguous_strides(shape[::-1])[::-1]) for shape in self.shapes)
        return [StrideMap(*layouts)]

    def sources(self, output_index: Index) -> Iterator[Index]:
        return (index[::-1] for index in self.reversed_link.sources(output_index[::-1]))

    def targets(self, input_index: Index) -> Iterator[Index]:
        return (index[::-1] for index in self.reversed_link.targets(input_index[::-1]))


def fortran_order(input_shape: Shape, output_shape: Shape) -> Link:
    return _Fortran(same_order(input_shape[::-1], output_shape[::-1]), (input_shape, output_shape))
