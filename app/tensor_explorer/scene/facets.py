"""Where the cells of a nested grid go, and which are left out. Pure functions of the shape."""

from collections.abc import Sequence
from functools import lru_cache
from math import prod
from typing import NamedTuple

from ..core import Index, Layout, Shape

CUT = 12
"""The room for an ellipsis."""
MAX_CELLS = 400


class Directions(NamedTuple):
    """The axes that run down and those that run across, outermost first."""

    down: tuple[int, ...]
    across: tuple[int, ...]

    def joined(self, down: Index, across: Index) -> Index:
        """The index with these entries on the axes that run down and across."""
        entries = sorted(zip((*self.down, *self.across), (*down, *across), strict=True))
        return tuple(entry for _, entry in entries)


@lru_cache(maxsize=64)
def directions(roles: tuple[str, ...]) -> Directions:
    """Images and rows run down, and columns and channels across.

    Any other axis is placed by position: the last across, the one before it down, and so on.
    """
    order = len(roles)
    runs_down = [
        role in "NH" if role and order > 1 else (order - axis) % 2 == 0
        for axis, role in enumerate(roles)
    ]
    # In a transposed picture the old columns are the rows, or the transpose would not show.
    if len(sides := [axis for axis, role in enumerate(roles) if role in ("H", "W")]) == 2:
        runs_down[sides[0]], runs_down[sides[1]] = True, False
    return Directions(
        tuple(axis for axis in range(order) if runs_down[axis]),
        tuple(axis for axis in range(order) if not runs_down[axis]),
    )


class Pitch(NamedTuple):
    """One direction's length of a cell, and the gap that each level of nesting adds."""

    cell: float
    gap: float = 0
    innermost_gap: float = 0

    def spacing(self, depth: int) -> float:
        """The space between neighbours along an axis that has `depth` axes nested in it."""
        return self.innermost_gap + self.gap * depth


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


def _cut_room(size: int, count: int) -> int:
    return 2 * CUT if 3 <= count < size else 0


def extent(sizes: Sequence[int], counts: Sequence[int], pitch: Pitch) -> float:
    """The length of nested axes. It does not depend on the focus, so stepping moves nothing."""
    length = pitch.cell
    for depth, (size, count) in enumerate(zip(sizes[::-1], counts[::-1], strict=True)):
        length = count * length + (count - 1) * pitch.spacing(depth) + _cut_room(size, count)
    return length


class Track(NamedTuple):
    """One direction of a grid: (entries, centre) of cells, and (level, entry, centre) of labels.

    The entry of a label is None for an ellipsis.
    """

    cells: list[tuple[Index, float]]
    labels: list[tuple[int, int | None, float]]


@lru_cache(maxsize=64)
def track(sizes: Shape, windows: tuple[Index, ...], pitch: Pitch) -> Track:
    if not sizes:
        return Track([((), pitch.cell / 2)], [])
    entries, inner = windows[0], track(sizes[1:], windows[1:], pitch)
    length = extent(sizes[1:], [len(window) for window in windows[1:]], pitch)
    cuts = [] if len(entries) < 3 else [entry for entry in entries[1:] if entry - 1 not in entries]
    result, start, spacing = Track([], []), 0.0, pitch.spacing(len(sizes) - 1)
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


def build_tracks(
    shape: Shape, placed: Directions, windows: Sequence[Index], pitches: tuple[Pitch, Pitch]
) -> list[Track]:
    return [
        track(tuple(shape[a] for a in axes), tuple(windows[a] for a in axes), pitch)
        for axes, pitch in zip(placed, pitches, strict=True)
    ]


@lru_cache(maxsize=256)
def fitted_counts(
    shape: Shape,
    placed: Directions,
    pitches: tuple[Pitch, Pitch],
    room: tuple[float, float],
    most: int = MAX_CELLS,
) -> Shape:
    """How many entries of each axis fit. `pitches` and `room` are (down, across)."""
    counts = [min(size, 64) for size in shape]

    def shrink(axes: Sequence[int]) -> None:
        # An outer axis gives way before an inner one of similar length, and from 3 goes to 1.
        axis = max(axes, key=lambda a: (counts[a] > 1) * counts[a] * (1 + (len(shape) - a) / 2))
        counts[axis] = counts[axis] - 1 if counts[axis] > 3 else 1

    for axes, pitch, limit in zip(placed, pitches, room, strict=True):
        sizes = [shape[axis] for axis in axes]
        while prod(shown := [counts[a] for a in axes]) > 1 and extent(sizes, shown, pitch) > limit:
            shrink(axes)
    while prod(counts) > most:
        shrink(range(len(shape)))
    # Cutting an outer axis may have left room for the whole of an inner one.
    for axes, pitch, limit in zip(placed, pitches, room, strict=True):
        for axis in reversed(axes):
            whole = [*counts[:axis], shape[axis], *counts[axis + 1 :]]
            length = extent([shape[a] for a in axes], [whole[a] for a in axes], pitch)
            if length <= limit and prod(whole) <= most:
                counts = whole
    return tuple(counts)


@lru_cache(maxsize=512)
def row_and_column(shape: Shape, placed: Directions, index: Index) -> tuple[int, int]:
    """Where an element is if the whole nested grid is seen as one table."""
    row, column = (
        Layout.contiguous([shape[a] for a in axes]).logical_offset(tuple(index[a] for a in axes))
        for axes in placed
    )
    return row, column


def table_size(shape: Shape, placed: Directions) -> tuple[int, int]:
    rows, columns = (prod(shape[axis] for axis in axes) for axes in placed)
    return rows, columns


def moved(shape: Shape, placed: Directions, index: Index, key: str) -> Index:
    """The element that a key leads to, as in WAI-ARIA's grid pattern: nothing wraps."""
    (row, column), (rows, columns) = row_and_column(shape, placed, index), table_size(shape, placed)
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
        for axes, number in zip(placed, place, strict=True)
    )
    return placed.joined(down, across)
