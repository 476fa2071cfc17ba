"""Links, from input elements to output elements, of convolution, pooling and resampling.

A cell is an image position, a tap is a kernel position, and a window is a placement of the kernel.
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...core import Index, Layout, Shape
from .axis_maps import AxisMap, LabelMap
from .link import Link

Role = Literal["cell", "window", "tap"]
Reads = Callable[[NDArray[np.int64]], tuple[NDArray[np.int64], NDArray[Any] | None]]
"""Maps output indices on one axis, of shape (n, 1), to a row of input cells and weights for each.

Cells outside the axis are ignored, and weights of None are all 1. The rows' first cells must be in
non-decreasing order, and so must their largest, since they are found by bisection.
"""
_Choices = Callable[[Index], Sequence[Sequence[int]]]


class WindowAxis(NamedTuple):
    """The geometry of a sliding window on one axis.

    The axis has `size` cells. The kernel is placed `windows` times, and has `kernel` taps.
    """

    size: int
    kernel: int
    stride: int
    padding: int
    dilation: int
    windows: int

    def cell(self, window: Any, tap: Any) -> Any:
        """The cell under one tap of one window. If it is outside the axis, it is padding."""
        return window * self.stride + tap * self.dilation - self.padding

    def related(self, known: Role, entry: int, wanted: Role) -> Sequence[int]:
        """List the cells, windows or taps (`wanted`) that are used with number `entry` of `known`.

        For example, the windows that cover a cell. Taps that fall on padding are left out.
        """
        if known == "cell":
            places = (divmod(entry - self.cell(0, tap), self.stride) for tap in range(self.kernel))
            met = {
                tap: at
                for tap, (at, off) in enumerate(places)
                if not off and 0 <= at < self.windows
            }
            return sorted(met if wanted == "tap" else met.values())
        if known == "window":
            first, step, count = self.cell(entry, 0), self.dilation, self.kernel
        else:
            first, step, count = self.cell(0, entry), self.stride, self.windows
        start, stop = max(0, -(first // step)), min(count, -((first - self.size) // step))
        if wanted == "cell":
            return range(first + start * step, first + stop * step, step)
        return range(start, stop)


@dataclass(frozen=True)
class _ProductLink:
    """Links an element to the Cartesian product of one list of indices for each axis."""

    source_choices: _Choices
    target_choices: _Choices
    stages: AxisMap = ()

    def axis_map(self) -> AxisMap:
        return self.stages

    def sources(self, output_index: Index) -> Iterator[Index]:
        return _combinations(self.source_choices(output_index))

    def targets(self, input_index: Index) -> Iterator[Index]:
        return _combinations(self.target_choices(input_index))


def _combinations(choices: Sequence[Sequence[int]], chosen: Index = ()) -> Iterator[Index]:
    """Like itertools.product, but it never lists an axis, which may have a billion entries."""
    if not choices:
        yield chosen
    elif all(choices):
        for entry in choices[0]:
            yield from _combinations(choices[1:], (*chosen, entry))


def _group(number: int, size: int) -> range:
    return range(number * size, (number + 1) * size)


@dataclass(frozen=True)
class ConvolutionGeometry:
    """The sizes of a convolution, from which `link` joins any two of its three tensors.

    A `Role` names a tensor: "cell" the input, "window" the result and "tap" the weight. In a
    transposed convolution, the input and the result swap roles.
    """

    batch: int
    groups: int
    channels_in_group: int
    filters_in_group: int
    window_axes: Sequence[WindowAxis]

    def link(self, source: Role, target: Role) -> Link:
        source_choices, target_choices = (
            partial(self._related, target, source),
            partial(self._related, source, target),
        )
        return _ProductLink(
            source_choices, target_choices, [LabelMap(*self._axes(source), *self._axes(target))]
        )

    def _axes(self, role: Role) -> tuple[Shape, Sequence[str | int]]:
        """The shape of the tensor with this role, and a label for each of its axes."""
        filters, places = self.groups * self.filters_in_group, range(len(self.window_axes))
        if role == "tap":
            sizes = (filters, self.channels_in_group, *(axis.kernel for axis in self.window_axes))
            return sizes, ["filters", "channels", *(~place for place in places)]
        if role == "window":
            sizes = (self.batch, filters, *(axis.windows for axis in self.window_axes))
            return sizes, ["batch", "filters", *places]
        channels = self.groups * self.channels_in_group
        sizes = (self.batch, channels, *(axis.size for axis in self.window_axes))
        return sizes, ["batch", "channels", *places]

    def _related(self, known: Role, wanted: Role, index: Index) -> list[Sequence[int]]:
        channels, filters = self.channels_in_group, self.filters_in_group
        first, second = index[:2]
        leading: list[Sequence[int]]
        if known == "tap":
            channel = first // filters * channels + second
            leading = [range(self.batch), [channel if wanted == "cell" else first]]
        elif known == "cell":
            own = _group(second // channels, filters)
            leading = [own, [second % channels]] if wanted == "tap" else [[first], own]
        elif wanted == "tap":
            leading = [[second], range(channels)]
        else:
            leading = [[first], _group(second // filters, channels)]
        axes = zip(self.window_axes, index[2:], strict=True)
        return [*leading, *(axis.related(known, entry, wanted) for axis, entry in axes)]


@dataclass(frozen=True)
class Unfolded:
    """The link of unfold (im2col). Each column is a window, and each row one tap on one channel."""

    window_axes: Sequence[WindowAxis]
    leading: Shape
    """The batch, if there is one, and the channels."""

    def axis_map(self) -> AxisMap:
        *batch, channels = self.leading
        images = (*self.leading, *(axis.size for axis in self.window_axes))
        columns = (*batch, channels * self._taps.size, self._windows.size)
        return [LabelMap.of_pairs(images, columns, [(0, 0)] * len(batch))]

    def sources(self, output_index: Index) -> Iterator[Index]:
        *batch, row, column = output_index
        channel, tap = divmod(row, self._taps.size)
        places = zip(self._windows.index_at(column), self._taps.index_at(tap), strict=True)
        cells = [axis.cell(*place) for axis, place in zip(self.window_axes, places, strict=True)]
        if all(0 <= cell < axis.size for axis, cell in zip(self.window_axes, cells, strict=True)):
            yield (*batch, channel, *cells)

    def targets(self, input_index: Index) -> Iterator[Index]:
        *batch, channel = input_index[: -len(self.window_axes)]
        axes = list(zip(self.window_axes, input_index[-len(self.window_axes) :], strict=True))
        for taps in _combinations([axis.related("cell", cell, "tap") for axis, cell in axes]):
            window = tuple(
                (cell - axis.cell(0, tap)) // axis.stride
                for (axis, cell), tap in zip(axes, taps, strict=True)
            )
            row = channel * self._taps.size + self._taps.logical_offset(taps)
            yield (*batch, row, self._windows.logical_offset(window))

    @property
    def _taps(self) -> Layout:
        return Layout.contiguous([axis.kernel for axis in self.window_axes])

    @property
    def _windows(self) -> Layout:
        return Layout.contiguous([axis.windows for axis in self.window_axes])


def resampled(input_shape: Shape, reads: Sequence[Reads], output_shape: Shape) -> Link:
    """Link pooling or interpolation.

    `reads` has one function for each trailing axis. The leading axes are unchanged.
    """
    kept = len(input_shape) - len(reads)

    def row(axis: int, entry: int) -> tuple[NDArray[np.int64], NDArray[Any] | None]:
        return reads[axis - kept](np.full((1, 1), entry, np.int64))

    def read_by(axis: int, entry: int) -> list[int]:
        cells, weights = row(axis, entry)
        is_read = (cells >= 0) & (cells < input_shape[axis]) & (weights is None or weights != 0)
        return sorted(set(cells[is_read].tolist()))

    def readers(axis: int, cell: int) -> list[int]:
        # In WebAssembly, len() stops at 2**31.
        entries = range(min(output_shape[axis], 2**31 - 1))
        start = bisect_left(entries, cell, key=lambda entry: row(axis, entry)[0].max())
        stop = bisect_right(entries, cell, key=lambda entry: row(axis, entry)[0][0, 0])
        near = np.arange(start, stop, dtype=np.int64)
        cells, weights = reads[axis - kept](near[:, None])
        return list(near[((cells == cell) & (weights is None or weights != 0)).any(1)].tolist())

    def along(find: Callable[[int, int], list[int]]) -> _Choices:
        return lambda index: [[at] if a < kept else find(a, at) for a, at in enumerate(index)]

    return _ProductLink(
        along(read_by), along(readers), [LabelMap.by_position(input_shape, output_shape)]
    )


def within_groups(shape: Shape, channels_in_group: int) -> Link:
    """Link group norm, where an element depends on its sample's whole group of channels."""

    def group(index: Index) -> list[Sequence[int]]:
        channels = _group(index[1] // channels_in_group, channels_in_group)
        return [index[:1], channels, *map(range, shape[2:])]

    return _ProductLink(group, group)
