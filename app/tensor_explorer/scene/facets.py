"""Where the cells of a nested grid go, and which are left out. Pure functions of the shape."""

from collections.abc import Sequence
from functools import lru_cache
from math import prod
from typing import NamedTuple

from ..core import Index, Layout, Shape

CUT = 12
"""The room for an ellipsis."""
MAX_CELLS = 400


def directions(order: int) -> tuple[range, range]:
    """The axes that run down and those that run across, outermost first."""
    return range(order % 2, order, 2), range(1 - order % 2, order, 2)


def window(size: int, count: int, focus: int) -> tuple[int, ...]:
    """`count` entries of an axis: both ends if there is room, and a page that holds `focus`."""
    if count >= size:
        return tuple(range(size))
    ends = 1 if count >= 3 else 0
    page = count - 2 * ends
    start = ends + max(focus - ends, 0) // page * page
    start = min(start, size - ends - page)
    middle = range(start, start + page)
    return (0, *middle, size - 1) if ends else tuple(middle)


def _spacing(depth: int) -> int:
    """The space between neighbours along an axis that has `depth` axes nested in it."""
    return 12 * depth


def _cut_room(size: int, count: int) -> int:
    return 2 * CUT if 3 <= count < size else 0


def extent(sizes: Sequence[int], counts: Sequence[int], cell: float) -> float:
    """The length of nested axes. It does not depend on the focus, so stepping moves nothing."""
    length = cell
    for depth, (size, count) in enumerate(zip(sizes[::-1], counts[::-1], strict=True)):
        length = count * length + (count - 1) * _spacing(depth) + _cut_room(size, count)
    return length


class Track(NamedTuple):
    """One direction of a grid: (entries, centre) of cells, and (level, entry, centre) of labels.

    The entry of a label is None for an ellipsis.
    """

    cells: list[tuple[Index, float]]
    labels: list[tuple[int, int | None, float]]


@lru_cache(maxsize=64)
def track(sizes: Shape, windows: tuple[Index, ...], cell: float) -> Track:
    if not sizes:
        return Track([((), cell / 2)], [])
    entries, inner = windows[0], track(sizes[1:], windows[1:], cell)
    length = extent(sizes[1:], [len(window) for window in windows[1:]], cell)
    cuts = [] if len(entries) < 3 else [entry for entry in entries[1:] if entry - 1 not in entries]
    result, start, spacing = Track([], []), 0.0, _spacing(len(sizes) - 1)
    for entry in entries:
        if entry in cuts:
            room = _cut_room(sizes[0], len(entries)) / len(cuts)
            result.labels.append((0, None, start + (room - spacing) / 2))
            start += room
        result.cells.extend(((entry, *rest), start + at) for rest, at in inner.cells)
        result.labels.append((0, entry, start + length / 2))
        result.labels.extend((level + 1, i, start + at) for level, i, at in inner.labels)
        start += length + spacing
    return result


@lru_cache(maxsize=256)
def fitted_counts(shape: Shape, cell: tuple[float, float], room: tuple[float, float]) -> Shape:
    """How many entries of each axis fit. `cell` and `room` are (height, width)."""
    counts = [min(size, 64) for size in shape]

    def shrink(axes: Sequence[int]) -> None:
        # An outer axis gives way before an inner one of similar length, and from 3 goes to 1.
        axis = max(axes, key=lambda a: (counts[a] > 1) * counts[a] * (1 + (len(shape) - a) / 2))
        counts[axis] = counts[axis] - 1 if counts[axis] > 3 else 1

    for axes, length, limit in zip(directions(len(shape)), cell, room, strict=True):
        sizes = [shape[axis] for axis in axes]
        while prod(shown := [counts[a] for a in axes]) > 1 and extent(sizes, shown, length) > limit:
            shrink(axes)
    while prod(counts) > MAX_CELLS:
        shrink(range(len(shape)))
    return tuple(counts)


@lru_cache(maxsize=512)
def row_and_column(shape: Shape, index: Index) -> tuple[int, int]:
    """Where an element is if the whole nested grid is seen as one table."""
    row, column = (
        Layout.contiguous([shape[a] for a in axes]).logical_offset(tuple(index[a] for a in axes))
        for axes in directions(len(shape))
    )
    return row, column


def table_size(shape: Shape) -> tuple[int, int]:
    rows, columns = (prod(shape[axis] for axis in axes) for axes in directions(len(shape)))
    return rows, columns


def interleaved(down: Index, across: Index) -> Index:
    """The index with these entries on the axes that run down and across."""
    index = [0] * (len(down) + len(across))
    index[len(index) % 2 :: 2], index[1 - len(index) % 2 :: 2] = down, across
    return tuple(index)


def moved(shape: Shape, index: Index, key: str) -> Index:
    """The element that a key leads to, as in WAI-ARIA's grid pattern: nothing wraps."""
    (row, column), (rows, columns) = row_and_column(shape, index), table_size(shape)
    place = {
        "ArrowUp": (max(row - 1, 0), column),
        "ArrowDown": (min(row + 1, rows - 1), column),
        "ArrowLeft": (row, max(column - 1, 0)),
        "ArrowRight": (row, min(column + 1, columns - 1)),
        "Home": (row, 0),
        "End": (row, columns - 1),
        "Control+Home": (0, 0),
        "Control+End": (rows - 1, columns - 1),
    }[key]
    down, across = (
        Layout.contiguous([shape[axis] for axis in axes]).index_at(number)
        for axes, number in zip(directions(len(shape)), place, strict=True)
    )
    return interleaved(down, across)
