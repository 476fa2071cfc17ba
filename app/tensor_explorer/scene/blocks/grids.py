"""Draws a tensor as a nested grid of cells, with labels along its axes."""

from collections.abc import Callable, Iterator
from math import ceil, pi, prod
from typing import NamedTuple

from ...core import Index
from .. import facets
from ..model import Grid
from ..picture import CHAR_WIDTH, MIN_FONT, Label, Picture, Ring
from ..style import Box, Style
from ..text import RichText, TextRun
from ..typesetting import label_width
from .base import LABEL_ROOM, MeasuredBlock

EMPTY = Box(104, 36)


def _whole_width(text: str) -> int:
    return ceil(label_width(text))


def direction_legend(grid: Grid) -> list[RichText]:
    """Each axis's name, with an arrow for the direction in which it runs."""
    return [
        [TextRun(axis.name + ("↓" if number in grid.directions.down else "→"), axis.colour)]
        for number, axis in enumerate(grid.axes)
    ]


class OuterAxisLabels(NamedTuple):
    """Makes the labels of all axes but the innermost in each direction.

    `room(axes, is_across)` gives the length of those inner axes, which a label has to fit.
    """

    grid: Grid
    room: Callable[[tuple[int, ...], bool], float]

    def above(self, columns: facets.Track, x: float, y: float) -> Iterator[Label]:
        axes = self.grid.directions.across
        for level, entry, at in columns.labels:
            if depth := len(axes) - level - 1:
                yield self._label(True, level, entry, x + at, y - (depth - 0.5) * LABEL_ROOM - 2)

    def beside(self, rows: facets.Track, x: float, y: float) -> Iterator[Label]:
        axes = self.grid.directions.down
        for level, entry, at in rows.labels:
            if depth := len(axes) - level - 1:
                label = self._label(False, level, entry, x - (depth - 0.5) * LABEL_ROOM, y + at)
                yield label._replace(angle=pi / 2)

    def _label(self, is_across: bool, level: int, entry: int | None, x: float, y: float) -> Label:
        if entry is None:
            return Label(x, y, "…", "muted")
        axes = self.grid.directions[is_across]
        axis, room = self.grid.axes[axes[level]], self.room(axes[level + 1 :], is_across) + 1
        # The longest label decides for all entries whether labels or short ticks are used.
        longest = max(axis.entry_names or [axis.label(self.grid.shape[axes[level]] - 1)], key=len)
        if _whole_width(longest) <= room:
            return Label(x, y, axis.label(entry), axis.colour, weight="bold")
        tick = axis.tick(entry)
        return Label(
            x, y, tick, axis.colour, min(MIN_FONT, round(room / len(tick) / CHAR_WIDTH, 1))
        )


class MeasuredGrid(MeasuredBlock):
    def __init__(self, grid: Grid, style: Style) -> None:
        shape, side = grid.shape, style.cell_height
        self.grid, (self.down, self.across) = grid, grid.directions
        super().__init__(grid, style, direction_legend(grid))

        self.font_size = min(max(round(side * 0.42), MIN_FONT), 26) if style.has_digits else 0
        row_tick, column_tick = (
            _whole_width(str(max(shape[axes[-1]] - 1, 0))) if axes and style.has_digits else 0
            for axes in grid.directions
        )
        digits = ceil(grid.text_length * self.font_size * CHAR_WIDTH)
        width = max(round(side * style.stretch), digits + 6, column_tick + 3)
        gap = max(round(side / 5), 8 if grid.source else 5)
        # Pixels get a gap on all four sides, so that each reads as one group of channels.
        between_rows = gap if grid.has_pixels else 0
        self.pitches = (facets.Pitch(side, gap, between_rows), facets.Pitch(width, gap))
        self.tick_room = row_tick + 7 if row_tick else 2
        self.left = self.tick_room + LABEL_ROOM * len(self.down[:-1])
        self.tick_height = LABEL_ROOM if column_tick else 0
        self.top = self.tick_height + LABEL_ROOM * len(self.across[:-1]) + 3

        self.counts = shape
        if style.grid_limit and prod(shape):
            room = (style.grid_limit.height - self.top, style.grid_limit.width - self.left)
            self.counts = facets.fit_counts(shape, grid.directions, self.pitches, room)
            self.cut_axes = [axis for axis, size in enumerate(shape) if self.counts[axis] < size]
            self.shown = prod(self.counts) / prod(shape)
        self.body, self.lines = EMPTY, 1
        if prod(shape):
            down, across = map(self._extent, grid.directions, self.pitches)
            if style.wraps and self.left + across > style.room.width:
                across = self._wrap(style.room.width - self.left)
            self.line_height = self.top + down + gap
            self.body = Box(self.left + across, self.lines * self.line_height - gap)

    def _wrap(self, room: float) -> float:
        """Split the outermost horizontal axis evenly over several lines, and return their width."""
        size = self.grid.shape[self.across[0]] if self.across else 1
        spacing = self.pitches[1].spacing(len(self.across) - 1)
        each = self._extent(self.across[1:], self.pitches[1]) + spacing
        self.lines = ceil(size / max((room + spacing) // each, 1))
        return ceil(size / self.lines) * each - spacing

    def _extent(self, axes: tuple[int, ...], pitch: facets.Pitch) -> float:
        sizes = [self.grid.shape[axis] for axis in axes]
        return facets.extent(sizes, [self.counts[axis] for axis in axes], pitch)

    def draw(self, picture: Picture, x: float, y: float) -> None:
        grid, shape = self.grid, self.grid.shape
        if not prod(shape):
            centre = (x + EMPTY.width / 2, y + EMPTY.height / 2 + 2)
            outline = (EMPTY.width - 2, EMPTY.height - 6)
            picture.rings.append(Ring(*centre, *outline, "muted", 1, "dashed"))
            picture.labels.append(Label(*centre, "no elements", "muted"))
            return
        windows = list(map(facets.visible_entries, shape, self.counts, grid.cursor))
        for line in range(self.lines):
            if self.lines > 1:
                entries = range(shape[self.across[0]])
                count = ceil(len(entries) / self.lines)
                windows[self.across[0]] = tuple(entries[line * count : (line + 1) * count])
            self._draw_line(picture, windows, x + self.left, y + self.top + line * self.line_height)

    def _draw_line(self, picture: Picture, windows: list[Index], x: float, y: float) -> None:
        grid, shape = self.grid, self.grid.shape
        rows, columns = facets.build_tracks(shape, grid.directions, windows, self.pitches)
        centres = [
            (grid.directions.combine(down, across), x + at_x, y + at_y)
            for down, at_y in rows.cells
            for across, at_x in columns.cells
        ]
        height, width = (pitch.cell for pitch in self.pitches)
        if grid.source:
            pixel = self._extent(self.across[-1:], self.pitches[1])
            for index, at_x, at_y in centres[:: self.counts[-1]]:
                box = (at_x + (pixel - width) / 2, at_y, pixel + 1, height + 1)
                picture.rings.append(Ring(*box, grid.source.pixel_colour(index[:-1]), 3))
        picture.add_cells(grid, centres, width, height, self.font_size)
        labels = OuterAxisLabels(
            grid, lambda axes, across: self._extent(axes, self.pitches[across])
        )
        picture.labels += labels.above(columns, x, y - self.tick_height)
        picture.labels += labels.beside(rows, x - self.tick_room, y)
        for level, entry, at in columns.labels if self.tick_height else ():
            if level == len(self.across) - 1:
                picture.labels.append(
                    self._tick(self.across[-1], entry, x + at, y - LABEL_ROOM / 2 - 2)
                )
        for level, entry, at in rows.labels if self.style.has_digits else ():
            if level == len(self.down) - 1:
                left = x - self.tick_room / 2 - 2
                picture.labels.append(self._tick(self.down[-1], entry, left, y + at))

    def _tick(self, number: int, entry: int | None, x: float, y: float) -> Label:
        axis = self.grid.axes[number]
        return (
            Label(x, y, "…", "muted")
            if entry is None
            else Label(x, y, axis.tick(entry), axis.colour)
        )
