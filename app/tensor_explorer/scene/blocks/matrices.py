"""Draws a grid of who sees whom, which keeps its shape on screen however long its axis is."""

from __future__ import annotations

from itertools import groupby, pairwise
from math import ceil, pi
from typing import TYPE_CHECKING

import numpy as np

from ...core import Index
from ..colours import MATRIX_FILLS, matrix_pixels
from ..model import LEAK, UNTRIED, Matrix
from ..picture import (
    LINE_HEIGHT,
    MIN_FONT,
    CellMark,
    ClickTarget,
    Curve,
    Label,
    Picture,
    Raster,
    Ring,
)
from ..style import Box, Style
from ..text import Axis
from ..typesetting import label_width
from .base import LABEL_ROOM, MeasuredBlock

if TYPE_CHECKING:
    from numpy.typing import NDArray

CELLS_A_SIDE = (3.9, 7.5)
"""A matrix, and the main one, are as large as this many of a tensor's cells would be."""
MIN_CELL = 3
"""Rows or columns that would be thinner share a cell, which shows the gravest of them."""
MAX_CELLS = 32
SEPARATE_CELL = 11
"""Cells of this size are drawn one by one, and smaller ones as a bitmap."""
WORD_PITCH = 13
"""The room that a line of text needs, across its direction."""
MAX_WORDS, MAX_LETTERS = 16, 9
"""A longer axis has numbers in place of its words, and a longer word is cut."""
MAX_WORD_FONT = 16


class MeasuredMatrix(MeasuredBlock):
    def __init__(self, matrix: Matrix, style: Style) -> None:
        super().__init__(matrix, style)
        self.matrix = matrix
        self.paragraphs[0] = ([matrix.heading], self.paragraphs[0][1])
        rows, columns = matrix.shape
        self.row_words, self.column_words = (_words(matrix, axis) for axis in matrix.axes)
        self.left = LABEL_ROOM + label_width(str(max(rows - 1, 0))) + 7
        self.top: float = 2 * LABEL_ROOM + 4
        self.font, self.has_upright_words = MIN_FONT, False
        if self.column_words:
            self._make_room_for_words()
        side = self._side()
        most = min(side // MIN_CELL, MAX_CELLS)
        # A few columns of a long axis are drawn wider than their share, to be seen and hit.
        self.shares = (ceil(rows / most) or 1, ceil(matrix.length / min(most, 4 * columns or 1)))
        counts = (ceil(rows / self.shares[0]) or 1, ceil(matrix.length / self.shares[1]))
        self.counts = counts
        self.cell = Box(side / counts[1], side / (counts[0] if rows != 1 else max(counts[1], 3)))
        self.size = Box(side, self.cell.height * counts[0] if columns else side)
        self.body = Box(self.left + side + 3, self.top + self.size.height + 3)

    def _make_room_for_words(self) -> None:
        """Words are as large as fit over their columns. If the smallest do not, they stand up."""
        longest, left = max(map(label_width, self.column_words)), self.left
        for font in range(MAX_WORD_FONT, MIN_FONT - 1, -1):
            width = longest * font / MIN_FONT
            self.font, self.left = font, LABEL_ROOM + width + 7 if self.row_words else left
            self.top = 2 * LABEL_ROOM + 4 + 2 * (font - MIN_FONT)
            # Each step up in size also asks for more space between the words.
            if max(width, font) + 2 * (1 + font - MIN_FONT) <= self._side() / self.matrix.length:
                return
        self.top, self.has_upright_words = LABEL_ROOM + longest + 8, True

    def _side(self) -> float:
        """The width of the cells together, in the room that the labels leave."""
        matrix, room = self.matrix, self.style.grid_limit or self.style.room
        wanted = CELLS_A_SIDE[matrix.is_main] * self.style.cell_height
        above = self.top + LINE_HEIGHT * (1 + len(matrix.caption))
        fitting = min(wanted, room.width - self.left - 3, room.height - above - 8)
        return max(fitting, 48, WORD_PITCH * len(self.column_words))

    def draw(self, picture: Picture, x: float, y: float) -> None:
        matrix, (width, height) = self.matrix, self.size
        down, across = matrix.axes
        middle = (x + self.left + width / 2, y + self.top + height / 2)
        picture.labels += [
            Label(middle[0], y + 10, "input at", across.colour),
            Label(x + 7, middle[1], "result at", down.colour, angle=pi / 2),
        ][: 1 if matrix.shape[0] == 1 else 2]
        x, y = x + self.left, y + self.top
        if not matrix.states.size:
            picture.rings.append(Ring(*middle, width - 2, height - 2, "muted", 1, "dashed"))
            picture.labels.append(Label(*middle, "?", "muted", 20))
            return
        self._draw_cells(picture, x, y)
        if len(matrix.positions) < matrix.length:
            picture.rings.append(Ring(*middle, width + 2, height + 2, "muted", 0.5))
        self._add_ticks(picture, x, y)
        if matrix.selected is not None:
            row, position = matrix.selected[0], matrix.positions[matrix.selected[1]]
            centre = self._centre(x, y, row // self.shares[0], position // self.shares[1])
            picture.add_selection(*centre, *(max(side, 9) for side in self.cell))

    def _gravest(self) -> dict[tuple[int, int], Index]:
        """For each drawn cell that was tried, the element that gives it its look."""
        states, (down, across) = self.matrix.states, self.shares
        found: dict[tuple[int, int], Index] = {}
        for column, group in groupby(enumerate(self.matrix.positions), lambda x: x[1] // across):
            numbers = [number for number, _ in group]
            part = np.full((self.counts[0] * down, len(numbers)), UNTRIED)
            part[: len(states)] = states[:, numbers]
            for row, at in enumerate(part.reshape(self.counts[0], -1).argmax(1).tolist()):
                found[row, column] = (row * down + at // len(numbers), numbers[at % len(numbers)])
        return found

    def _centre(self, x: float, y: float, row: float, column: float) -> tuple[float, float]:
        return x + (column + 0.5) * self.cell.width, y + (row + 0.5) * self.cell.height

    def _draw_cells(self, picture: Picture, x: float, y: float) -> None:
        matrix, (width, height) = self.matrix, self.cell
        is_separate = min(self.cell) >= SEPARATE_CELL
        gap, arm = 2 if min(self.cell) > 14 else 1, min(min(self.cell) * 0.2, 7)
        targets = picture.targets[matrix.key] = {}
        states = np.full(self.counts, UNTRIED)
        for place, index in self._gravest().items():
            state = states[place] = matrix.states[index]
            at_x, at_y = self._centre(x, y, *place)
            targets[index] = ClickTarget(matrix, index, at_x, at_y, width, height)
            if not is_separate:
                continue
            box = (at_x, at_y, width - gap, height - gap)
            picture.cells.append(CellMark(*box, MATRIX_FILLS[state], 1, "", "ink", MIN_FONT, ""))
            for slope in (arm, -arm) if state == LEAK else ():
                ends = (at_x - arm, at_y - slope, at_x + arm, at_y + slope)
                picture.curves.append(Curve(*ends, at_x, at_y, "#ffffff", 1 + arm / 5))
        if not is_separate:
            picture.rasters.append(Raster(x, y, *self.size, self.counts[1], matrix_pixels(states)))
            _outline(picture, states == LEAK, x, y, self.cell)

    def _add_ticks(self, picture: Picture, x: float, y: float) -> None:
        """Give every row and column its word, or else number as many as fit, the ends first."""
        rows, length, colour = self.matrix.shape[0], self.matrix.length, self.matrix.axes[0].colour
        pitch = self.cell.width / self.shares[1]
        for column, word in enumerate(self.column_words):
            label = Label(x + (column + 0.5) * pitch, y + 2 - self.font, word, colour, self.font)
            upright = label._replace(y=y - 4, align="left", angle=pi / 2)
            picture.labels.append(upright if self.has_upright_words else label)
        least = (label_width(str(length - 1)) + 4) / pitch
        for column in () if self.column_words else _spaced(length, least):
            last = self.size.width + 3 - label_width(str(column)) / 2
            at = x + min((column + 0.5) * pitch, last)
            picture.labels.append(Label(at, y - 9, str(column), colour))
        pitch = self.cell.height / self.shares[0]
        font = self.font if self.row_words else MIN_FONT
        numbers = {row: str(row) for row in _spaced(rows, WORD_PITCH / pitch) if rows > 1}
        for row, text in (dict(enumerate(self.row_words)) or numbers).items():
            picture.labels.append(
                Label(x - 5, y + (row + 0.5) * pitch, text, colour, font, "right")
            )


def _words(matrix: Matrix, axis: Axis) -> list[str]:
    """The words to draw along one side. There are none unless each position has its own cells."""
    if not matrix.length == len(matrix.positions) <= MAX_WORDS or not matrix.states.size:
        return []
    return [x if len(x) <= MAX_LETTERS else f"{x[: MAX_LETTERS - 1]}…" for x in axis.entry_names]


def _spaced(count: int, least: float) -> list[int]:
    """Entries that are at least so far apart: all of them, or both ends and a few between."""
    if least <= 1:
        return [*range(count)]
    step = 2 ** (ceil(max(least * 1.5, count / 4)) - 1).bit_length()
    return sorted(
        {0, *(n for n in range(0, count, step) if count - 1 - n >= 1.6 * least), count - 1}
    )


def _outline(picture: Picture, cells: NDArray[np.bool_], x: float, y: float, cell: Box) -> None:
    """Draw a line around the cells that are set."""
    for is_across, lines in ((True, cells), (False, cells.T)):
        for at, (before, after) in enumerate(pairwise(np.pad(lines, 1))):
            changes = np.flatnonzero(np.diff(before ^ after)).tolist()
            for start, end in zip(changes[::2], changes[1::2], strict=True):
                x0, y0, x1, y1 = (start, at, end, at) if is_across else (at, start, at, end)
                first = (x + x0 * cell.width, y + y0 * cell.height)
                picture.add_line(*first, x + x1 * cell.width, y + y1 * cell.height, "ink")
