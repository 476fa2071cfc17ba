"""Positions the cells of a nested grid, and chooses which to leave out when it does not fit.

These are pure functions of the shape. An *entry* is a position along one axis.
"""

from collections.abc import Sequence
from functools import lru_cache
from itertools import groupby
from math import prod
from typing import NamedTuple

from ..core import Index, Layout, Shape

ELLIPSIS_ROOM = 12
MAX_CELLS = 400


class Directions(NamedTuple):
    """The axes that run down and those that run across, outermost first."""

    down: tuple[int, ...]
    across: tuple[int, ...]

    def combine(self, down: Index, across: Index) -> Index:
        """Merge the entries of the axes that run down and across into one index."""
        entries = sorted(zip((*self.down, *self.across), (*down, *across), strict=True))
        return tuple(entry for _, entry in entries)


@lru_cache(maxsize=64)
def assign_directions(roles: tuple[str, ...]) -> Directions:
    """Decide for each axis, from its role in an image, whether it runs down or across.

    Images and rows run down, and columns and channels across. An axis without a role is placed by
    position: the last across, the one before it down, and so on.
    """
    ndim = len(roles)
    runs_down = [
        role in "NH" if role and ndim > 1 else (ndim - axis) % 2 == 0
        for axis, role in enumerate(roles)
    ]
    # In a transposed picture the old columns are the rows, or the transpose would not show.
    if len(sides := [axis for axis, role in enumerate(roles) if role in ("H", "W")]) == 2:
        runs_down[sides[0]], runs_down[sides[1]] = True, False
    return Directions(
        tuple(axis for axis in range(ndim) if runs_down[axis]),
        tuple(axis for axis in range(ndim) if not runs_down[axis]),
    )


class Pitch(NamedTuple):
    """The spacing along one direction: a cell's length, and the gap added by each nesting level."""

    cell: float
    gap: float = 0
    innermost_gap: float = 0

    def spacing(self, depth: int) -> float:
        """The space between neighbours along an axis that has `depth` axes nested in it."""
        return self.innermost_gap + self.gap * depth


def visible_entries(size: int, count: int, focus: int) -> tuple[int, ...]:
    """Choose `count` entries of an axis: both ends if there is room, and a page with `focus`."""
    if count >= size:
        return tuple(range(size))
    ends = 1 if count >= 3 else 0
    page = count - 2 * ends
    start = ends + max(focus - ends, 0) // page * page
    start = min(start, size - ends - page)
    middle = range(start, start + page)
    return (0, *middle, size - 1) if ends else tuple(middle)


def runs_of(entries: Sequence[int]) -> list[range]:
    """Group ascending entries into runs of neighbours."""
    if isinstance(entries, range) and entries.step == 1:
        return [entries] if entries else []
    groups = groupby(enumerate(entries), lambda pair: pair[1] - pair[0])
    return [range(run[0][1], run[-1][1] + 1) for run in ([*each] for _, each in groups)]


def _ellipsis_room(size: int, count: int) -> int:
    return 2 * ELLIPSIS_ROOM if 3 <= count < size else 0


def extent(sizes: Sequence[int], counts: Sequence[int], pitch: Pitch) -> float:
    """The length of nested axes when `counts` of their entries are drawn.

    It does not depend on which entries those are, so moving the selection resizes nothing.
    """
    length = pitch.cell
    for depth, (size, count) in enumerate(zip(sizes[::-1], counts[::-1], strict=True)):
        length = count * length + (count - 1) * pitch.spacing(depth) + _ellipsis_room(size, count)
    return length


class Track(NamedTuple):
    """The positions of a grid's cells and labels along one direction, down or across.

    `cells` holds (entries, centre), and `labels` holds (nesting level, entry, centre). The entry of
    an ellipsis is None.
    """

    cells: list[tuple[Index, float]]
    labels: list[tuple[int, int | None, float]]


@lru_cache(maxsize=64)
def build_track(sizes: Shape, windows: tuple[Index, ...], pitch: Pitch) -> Track:
    """Position nested axes along one direction. `windows` has the visible entries of each."""
    if not sizes:
        return Track([((), pitch.cell / 2)], [])
    entries, inner = windows[0], build_track(sizes[1:], windows[1:], pitch)
    length = extent(sizes[1:], [len(window) for window in windows[1:]], pitch)
    cuts = [] if len(entries) < 3 else [entry for entry in entries[1:] if entry - 1 not in entries]
    result, start, spacing = Track([], []), 0.0, pitch.spacing(len(sizes) - 1)
    for entry in entries:
        if entry in cuts:
            room = _ellipsis_room(sizes[0], len(entries)) / len(cuts)
            result.labels.append((0, None, start + (room - spacing) / 2))
            start += room
        result.cells.extend(((entry, *rest), start + at) for rest, at in inner.cells)
        result.labels.append((0, entry, start + length / 2))
        result.labels.extend((level + 1, i, start + at) for level, i, at in inner.labels)
        start += length + spacing
    return result


def build_tracks(
    shape: Shape, directions: Directions, windows: Sequence[Index], pitches: tuple[Pitch, Pitch]
) -> list[Track]:
    """The tracks of a grid's rows and of its columns."""
    return [
        build_track(tuple(shape[a] for a in axes), tuple(windows[a] for a in axes), pitch)
        for axes, pitch in zip(directions, pitches, strict=True)
    ]


@lru_cache(maxsize=256)
def fit_counts(
    shape: Shape,
    directions: Directions,
    pitches: tuple[Pitch, Pitch],
    room: tuple[float, float],
    most: int = MAX_CELLS,
) -> Shape:
    """Find how many entries of each axis fit. `pitches` and `room` are (down, across)."""
    counts = [min(size, 64) for size in shape]

    def shrink(axes: Sequence[int]) -> None:
        # Cut an outer axis before an inner one of similar length. Skip 2, which shows no ends.
        axis = max(axes, key=lambda a: (counts[a] > 1) * counts[a] * (1 + (len(shape) - a) / 2))
        counts[axis] = counts[axis] - 1 if counts[axis] > 3 else 1

    for axes, pitch, limit in zip(directions, pitches, room, strict=True):
        sizes = [shape[axis] for axis in axes]
        for axis in axes:  # More could not fit even alone, and would be cut one by one.
            counts[axis] = min(counts[axis], max(int(limit // pitch.cell) + 1, 3))
        while prod(shown := [counts[a] for a in axes]) > 1 and extent(sizes, shown, pitch) > limit:
            shrink(axes)
    while prod(counts) > most:
        shrink(range(len(shape)))
    # Cutting an outer axis may have left room for the whole of an inner one.
    for axes, pitch, limit in zip(directions, pitches, room, strict=True):
        for axis in reversed(axes):
            whole = [*counts[:axis], shape[axis], *counts[axis + 1 :]]
            length = extent([shape[a] for a in axes], [whole[a] for a in axes], pitch)
            if length <= limit and prod(whole) <= most:
                counts = whole
    return tuple(counts)


@lru_cache(maxsize=512)
def row_and_column(shape: Shape, directions: Directions, index: Index) -> tuple[int, int]:
    """The position of an element when the whole nested grid is seen as one table."""
    row, column = (
        Layout.contiguous([shape[a] for a in axes]).logical_offset(tuple(index[a] for a in axes))
        for axes in directions
    )
    return row, column


def table_size(shape: Shape, directions: Directions) -> tuple[int, int]:
    rows, columns = (prod(shape[axis] for axis in axes) for axes in directions)
    return rows, columns


def index_after_key(shape: Shape, directions: Directions, index: Index, key: str) -> Index:
    """The index after a key such as "ArrowUp". As in WAI-ARIA's grid pattern, nothing wraps."""
    (row, column), (rows, columns) = (
        row_and_column(shape, directions, index),
        table_size(shape, directions),
    )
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
        for axes, number in zip(directions, place, strict=True)
    )
    return directions.combine(down, across)
