"""Draws a tensor that is too large to show as numbers as heat maps, one tile for each matrix."""

from itertools import product
from math import prod

from ...core import Index
from .. import facets
from ..model import Grid
from ..picture import ClickTarget, Label, Picture, Raster, Ring
from ..style import Box, Style
from ..typesetting import label_width
from .base import LABEL_ROOM, MeasuredBlock
from .grids import OuterAxisLabels, direction_legend

MAX_TILES = 24
MIN_TILE = 44
"""Tiles are left out rather than shrink a long side below this many pixels."""
MIN_THICKNESS = 16
GAP = 6
RULED_SIDE, MAX_RULES = 7, 160
"""Cells of at least this size get lines between them, unless that takes too many lines."""


class MeasuredHeatMap(MeasuredBlock):
    def __init__(self, grid: Grid, style: Style, room: Box) -> None:
        super().__init__(grid, style, direction_legend(grid))
        self.grid, shape = grid, grid.shape
        self.rows, self.columns = (1, *shape)[-2:]
        self.outer = facets.Directions(grid.directions.down[:-1], grid.directions.across[:-1])
        self.tick_room = label_width(str(self.rows - 1)) + 6 if shape[1:] else 2
        self.left = self.tick_room + LABEL_ROOM * len(self.outer.down)
        self.top = LABEL_ROOM * (1 + len(self.outer.across)) + 3
        free = (room.height - self.top, room.width - self.left)
        least = [min(size * 4, MIN_TILE) for size in (self.rows, self.columns)]
        self.counts = facets.fit_counts(
            shape[:-2], self.outer, self._pitches(*least), free, MAX_TILES
        )
        self.height, self.width = self._tile_size(free)
        self.pitches = self._pitches(self.height, self.width)
        down, across = map(self._extent, self.outer, self.pitches)
        self.body = Box(self.left + across, self.top + down)
        self.cut_axes = [axis for axis, count in enumerate(self.counts) if count < shape[axis]]
        self.shown = prod(self.counts) / prod(shape[:-2])
        self.cell_area = self.height * self.width / (self.rows * self.columns)

    @staticmethod
    def _pitches(height: float, width: float) -> tuple[facets.Pitch, facets.Pitch]:
        return facets.Pitch(height, GAP, GAP), facets.Pitch(width, GAP, GAP)

    def _extent(self, axes: tuple[int, ...], pitch: facets.Pitch) -> float:
        sizes = [self.grid.shape[axis] for axis in axes]
        return facets.extent(sizes, [self.counts[axis] for axis in axes], pitch)

    def _tile_size(self, free: tuple[float, float]) -> tuple[float, float]:
        """A tile's height and width. Cells are square unless the tile would be too thin."""
        most = [
            (room - self._extent(axes, pitch)) / prod(self.counts[axis] for axis in axes)
            for axes, pitch, room in zip(self.outer, self._pitches(0, 0), free, strict=True)
        ]
        side = min(most[0] / self.rows, most[1] / self.columns, self.style.cell_height)
        height, width = (
            max(size * side, min(size * 8, MIN_TILE, room), min(MIN_THICKNESS, room), 4) // 1
            for size, room in zip((self.rows, self.columns), most, strict=True)
        )
        return height, width

    def draw(self, picture: Picture, x: float, y: float) -> None:
        shape, x, y = self.grid.shape, x + self.left, y + self.top
        windows = list(map(facets.visible_entries, shape, self.counts, self.grid.cursor))
        rows, columns = facets.build_tracks(shape, self.outer, windows, self.pitches)
        corners = {
            self.outer.combine(down, across): (
                x + at_x - self.width / 2,
                y + at_y - self.height / 2,
            )
            for (down, at_y), (across, at_x) in product(rows.cells, columns.cells)
        }
        for outer, corner in corners.items():
            self._draw_tile(picture, outer, *corner)
        labels = OuterAxisLabels(self.grid, self._label_room)
        picture.labels += labels.above(columns, x, y - LABEL_ROOM)
        picture.labels += labels.beside(rows, x - self.tick_room, y)
        self._add_ticks(picture, *next(iter(corners.values())))

    def _label_room(self, axes: tuple[int, ...], is_across: bool) -> float:
        return self._extent(axes[:-1], self.pitches[is_across])

    def _draw_tile(self, picture: Picture, outer: Index, x: float, y: float) -> None:
        grid, ndim = self.grid, len(self.grid.shape)
        assert grid.heat_map
        picture.rasters.append(Raster(x, y, self.width, self.height, *grid.heat_map(outer)))
        index, box = (*outer, *grid.cursor[-2:]), (self.width, self.height)
        centre = (x + self.width / 2, y + self.height / 2)
        target = ClickTarget(
            grid, index, *centre, *box, None, ndim - 1, ndim - 2 if ndim > 1 else None
        )
        picture.targets.setdefault(grid.key, {})[index] = target
        across, down = self.width / self.columns, self.height / self.rows
        rules = prod(self.counts) * (self.rows + self.columns)
        if min(across, down) >= RULED_SIDE and rules <= MAX_RULES:
            for at in (x + column * across for column in range(1, self.columns)):
                picture.add_line(at, y, at, y + self.height, "paper")
            for at in (y + row * down for row in range(1, self.rows)):
                picture.add_line(x, at, x + self.width, at, "paper")

        def around(indices: list[Index], least: float) -> tuple[float, float, float, float]:
            rows, columns = zip(*((0, *each)[-2:] for each in indices), strict=True)
            return (
                x + (min(columns) + max(columns) + 1) / 2 * across,
                y + (min(rows) + max(rows) + 1) / 2 * down,
                max((max(columns) - min(columns) + 1) * across, least),
                max((max(rows) - min(rows) + 1) * down, least),
            )

        if related := [each for each in grid.related if each[:-2] == outer]:
            picture.rings += [
                Ring(*around(run, 4), "accent", 2) for run in _outline_groups(related)
            ]
        if grid.selected is not None and grid.selected[:-2] == outer:
            picture.add_selection(*around([grid.selected], 9))

    def _add_ticks(self, picture: Picture, x: float, y: float) -> None:
        """Number the first and the last row and column of the first tile."""
        axes, last = self.grid.axes, str(self.columns - 1)
        picture.labels.append(Label(x, y - 9, "0", axes[-1].colour, align="left"))
        if self.columns > 1 and self.width >= label_width(f"0 {last}"):
            picture.labels.append(
                Label(x + self.width, y - 9, last, axes[-1].colour, align="right")
            )
        ticks = {0: y + 6, self.rows - 1: y + self.height - 6} if self.height >= 26 else {0: y + 6}
        for entry, at in ticks.items() if axes[1:] else ():
            picture.labels.append(Label(x - 5, at, str(entry), axes[-2].colour, align="right"))


def _outline_groups(indices: list[Index]) -> list[list[Index]]:
    """Group indices to outline: all together if they fill a rectangle, or else one by one."""
    spans = (max(entries) - min(entries) + 1 for entries in zip(*indices, strict=True))
    return [indices] if prod(spans) == len(indices) else [[index] for index in indices]
