"""Draws grids and strips of cells."""

from math import ceil, pi, prod
from typing import Literal

from . import facets
from .model import Block, Grid, Strip
from .picture import CHARACTER, LINE, Curve, Label, Picture, Ring, set_text, text_width
from .text import Rich, Run, tuple_text

LABEL = 16
"""The room for one level of axis labels."""
EMPTY = (104, 36)
JUMP_ROOM = 26
STRIP_CELLS = 36


def heading(block: Block, phrases: list[Rich], room: float) -> list[list[Label]]:
    """The title and the shape, then the caption and further `phrases` in smaller type."""
    title: list[Rich] = [[Run(block.title, bold=True)]]
    if str(block.shape) not in block.title:
        title.append(tuple_text(block.shape, block.axes))
    return [
        *set_text(title, 13, room),
        *set_text(block.caption, 11, room),
        *set_text(phrases, 11, room),
    ]


class PlacedGrid:
    """A grid measured at one cell `size`, and cut to fit `room`. Both are (height, width)."""

    def __init__(
        self,
        grid: Grid,
        size: tuple[int, int],
        room: tuple[float, float] | None = None,
    ) -> None:
        self.grid, shape = grid, grid.shape
        self.font_size = min(max(min(size) * 0.44, 12), 21)
        self.cell = (size[0], max(size[1], ceil(grid.text_length * self.font_size * CHARACTER) + 7))
        self.down, self.across = facets.directions(len(shape))
        self.tick_room = len(str(max(shape[-2] - 1, 0))) * 7 + 7 if self.down else 0
        self.left = self.tick_room + LABEL * len(self.down[:-1])
        self.top = LABEL * len(self.across) + 2
        self.counts = shape
        if room and prod(shape):
            inner_room = (room[0] - self.top, room[1] - self.left)
            self.counts = facets.fitted_counts(shape, self.cell, inner_room)
        height, width = (
            facets.extent([shape[a] for a in axes], [self.counts[a] for a in axes], length)
            for axes, length in zip((self.down, self.across), self.cell, strict=True)
        )
        body = (self.left + width, self.top + height) if prod(shape) else EMPTY
        self.body_height = body[1]
        least = max(len(grid.title) * 13, len(str(shape)) * 13) * CHARACTER
        self.width = max(body[0], min(max(least, 130), room[1] if room else 230))

    def heading(self, room: float) -> list[list[Label]]:
        legend: list[Rich] = [
            [Run(axis.name + ("↓" if number in self.down else "→"), axis.tone)]
            for number, axis in enumerate(self.grid.axes)
        ]
        return heading(self.grid, legend, room)

    def draw(self, picture: Picture, x: float, y: float) -> None:
        grid, shape = self.grid, self.grid.shape
        if not prod(shape):
            centre = (x + EMPTY[0] / 2, y + EMPTY[1] / 2 + 2)
            picture.rings.append(Ring(*centre, EMPTY[0] - 2, EMPTY[1] - 6, "muted", 1, "dashed"))
            picture.labels.append(Label(*centre, "no elements", "muted"))
            return
        x, y = x + self.left, y + self.top
        windows = list(map(facets.window, shape, self.counts, grid.cursor))
        rows, columns = (
            facets.track(tuple(shape[a] for a in axes), tuple(windows[a] for a in axes), length)
            for axes, length in zip((self.down, self.across), self.cell, strict=True)
        )
        centres = (
            (facets.interleaved(down, across), x + at_x, y + at_y)
            for down, at_y in rows.cells
            for across, at_x in columns.cells
        )
        picture.add_cells(grid, centres, self.cell[1], self.cell[0], self.font_size)
        picture.cut_axes[grid.key] = [a for a, size in enumerate(shape) if self.counts[a] < size]
        for level, entry, at in columns.labels:
            rise = (len(self.across) - level - 0.5) * LABEL + 1
            picture.labels.append(self._label(self.across[level], entry, x + at, y - rise))
        for level, entry, at in rows.labels:
            if depth := len(self.down) - level - 1:
                left = x - self.tick_room - (depth - 0.5) * LABEL
                label = self._label(self.down[level], entry, left, y + at)._replace(angle=pi / 2)
            else:
                label = self._label(self.down[level], entry, x - self.tick_room / 2 - 1, y + at)
            picture.labels.append(label)

    def _label(self, number: int, entry: int | None, x: float, y: float) -> Label:
        axis, shape = self.grid.axes[number], self.grid.shape
        if entry is None:
            return Label(x, y, "…", "muted")
        inner = range(number + 2, len(shape), 2)
        cell = self.cell[number in self.across]
        room = facets.extent([shape[a] for a in inner], [self.counts[a] for a in inner], cell)
        if inner and len(axis.label(entry)) * 11 * CHARACTER <= room + 6:
            return Label(x, y, axis.label(entry), axis.tone, weight="bold")
        tick = axis.tick(entry)
        size = min(11, round((room - 2) / len(tick) / CHARACTER, 1))
        return Label(x, y, tick, axis.tone, size if inner or number in self.across else 11)


def least_width(strip: Strip) -> int:
    """The narrowest that its cells can be."""
    return max(20, strip.text_length * 7 + 6)


def draw_strip(
    picture: Picture, strip: Strip, x: float, y: float, room: float, joined: bool = False
) -> float:
    """Draw a strip and its title, and return the y below them.

    Lines come down to a `joined` strip, so it is centred and has its title underneath.
    """
    title = set_text([[Run(strip.title, bold=True)], *strip.caption], 12, room)
    if not joined:
        picture.add_text(title, x, y)
        return _draw_cells(picture, strip, x, y + len(title) * LINE + 3, room, 0)
    y = _draw_cells(picture, strip, x, y + JUMP_ROOM * (strip.jumps is None), room, 0.5)
    picture.add_text(title, x + (room - text_width(title)) // 2, y)
    return y + len(title) * LINE + 3


def _draw_cells(
    picture: Picture, strip: Strip, x: float, y: float, room: float, indent: float
) -> float:
    """On more lines where it is narrow. `indent` is the share of the spare room on the left."""
    (length,) = strip.shape
    if not length:
        align: Literal["center", "left"] = "center" if indent else "left"
        picture.labels.append(Label(x + room * indent, y + 12, "no elements", "muted", align=align))
        return y + 24
    least = least_width(strip)
    count = length
    if length > STRIP_CELLS * 2 or (length > STRIP_CELLS and length * least > room * 2):
        count = max(int((room - 2 * facets.CUT) // least), 3)
    lines = ceil(count * least / room)
    per_line = ceil(count / lines)
    cut_room = 2 * facets.CUT if count < length else 0
    width = min((room - cut_room) / per_line, max(least, 34)) // 0.5 / 2
    places = facets.track((length,), (facets.window(length, count, strip.cursor[0]),), width)
    x += (room - cut_room - per_line * width) * indent // 1
    headroom = 0 if strip.jumps is None else JUMP_ROOM
    pitch = headroom + 26 + LABEL

    centres = []
    for number, (index, at) in enumerate(places.cells):
        line = number // per_line
        centres.append((index, x + at - line * per_line * width, y + line * pitch + headroom + 13))
    picture.add_cells(strip, centres, width, 26, 12 if width < 28 else 14)
    _add_ticks(picture, centres, len(str(length - 1)))
    picture.labels += [
        Label(x + at, centres[0][2], "…", "muted")
        for _, entry, at in places.labels
        if entry is None
    ]
    _add_jumps(picture, strip)
    return y + lines * pitch


def _add_ticks(
    picture: Picture, centres: list[tuple[tuple[int, ...], float, float]], digits: int
) -> None:
    """Number the cells, skipping some where the numbers would touch."""
    need = digits * 10 * CHARACTER + 6
    last_x, last_y = 0.0, 0.0
    for (entry,), x, y in centres:
        half = len(str(entry)) * 10 * CHARACTER / 2
        at = min(x, picture.width - half)
        if y != last_y or at - last_x >= need:
            picture.labels.append(Label(at, y + 22, str(entry), "muted", 10))
            last_x, last_y = at, y


def _add_jumps(picture: Picture, strip: Strip) -> None:
    targets, jumps = picture.targets[strip.key], strip.jumps or ()
    for number, (start, end) in enumerate(jumps, start=1):
        if start != end and (first := targets.get((start,))) and (second := targets.get((end,))):
            y0, y1 = first.y - 14, second.y - 14
            top = min(y0, y1) - min(14 + abs(first.x - second.x) / 6, 2 * JUMP_ROOM - 4)
            ink, thickness = ("accent", 2.5) if number == len(jumps) else ("muted", 1.0)
            middle = (first.x + second.x) / 2
            picture.curves.append(Curve(first.x, y0, second.x, y1, middle, top, ink, thickness))
