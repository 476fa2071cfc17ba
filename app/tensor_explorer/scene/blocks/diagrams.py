"""Draws a tensor from its shape alone, as a rectangle inside a frame for each outer axis."""

from math import log2

from ..model import Diagram
from ..picture import MIN_FONT, CellMark, ClickTarget, Label, Picture, Ring
from ..style import Box, Style
from ..typesetting import label_width
from .base import LABEL_ROOM, MeasuredBlock

INSET = 7
SHADOW = 3
"""The offset of the outline behind a frame, which shows that its axis has several entries."""
MAX_FRAMES = 4


class MeasuredDiagram(MeasuredBlock):
    def __init__(self, diagram: Diagram, style: Style) -> None:
        super().__init__(diagram, style)
        shape = diagram.shape
        self.words = [
            f"{axis.name} = {size:,}" if axis.is_named else f"{size:,}"
            for axis, size in zip(diagram.axes, shape, strict=True)
        ]
        self.frames = range(len(shape) - 2)[-MAX_FRAMES:]
        # Lengths are logarithmic, so that 50,000 looks longer than 768 and both fit.
        height, width = (
            round(min(style.cell_height, 46) * (0.6 + log2(size) / 4)) for size in (1, *shape)[-2:]
        )
        self.left = label_width(self.words[-2]) + 6 if shape[1:] else 0
        around = len(self.frames) * (2 * INSET + SHADOW)
        room = style.grid_limit or style.room
        titles = (label_width(self.words[axis]) - self.left for axis in self.frames)
        self.width: float = max(
            min(width, room.width - around - self.left), label_width(self.words[-1]), *titles
        )
        above = LABEL_ROOM + 3 + len(self.frames) * (LABEL_ROOM + INSET + SHADOW + 3)
        self.height = max(min(height, room.height - above), LABEL_ROOM)
        self.body = Box(around + self.left + self.width + 2, above + self.height + 2)
        self.cut_axes = [axis for axis, size in enumerate(shape) if size > 1]

    def draw(self, picture: Picture, x: float, y: float) -> None:
        block, (width, height) = self.block, self.body
        x, y, width, height = x + 1, y + 2, width - 2, height - 3
        for axis in self.frames:
            colour, width, height = block.axes[axis].colour, width - SHADOW, height - SHADOW
            if block.shape[axis] > 1:
                right, bottom = x + width + SHADOW, y + height + SHADOW
                picture.add_line(right, y + SHADOW, right, bottom, colour)
                picture.add_line(x + SHADOW, bottom, right, bottom, colour)
            picture.rings.append(Ring(x + width / 2, y + height / 2, width, height, colour, 1.5))
            title = Label(x + INSET, y + 10, self.words[axis], colour, align="left", weight="bold")
            picture.labels.append(title)
            x, y = x + INSET, y + LABEL_ROOM + 3
            width, height = width - 2 * INSET, height - LABEL_ROOM - 3 - INSET
        self._draw_face(picture, x + self.left, y + LABEL_ROOM + 1)

    def _draw_face(self, picture: Picture, x: float, y: float) -> None:
        block, ndim = self.block, len(self.block.shape)
        face = (x + self.width / 2, y + self.height / 2, self.width, self.height)
        picture.cells.append(CellMark(*face, "well", 1, "", "muted", MIN_FONT, ""))
        picture.rings.append(Ring(*face, "muted", 1))
        picture.labels.append(
            Label(face[0], y - 8, self.words[-1], block.axes[-1].colour, weight="bold")
        )
        if ndim > 1:
            colour = block.axes[-2].colour
            picture.labels.append(
                Label(x - 6, face[1], self.words[-2], colour, MIN_FONT, "right", "bold")
            )
        down = ndim - 2 if ndim > 1 else None
        picture.targets[block.key] = {
            block.cursor: ClickTarget(block, block.cursor, *face, None, ndim - 1, down)
        }
        if block.selected is None and not block.related:
            return
        (rows, columns), (row, column) = (1, *block.shape)[-2:], (0, *block.cursor)[-2:]
        spot = (x + (column + 0.5) / columns * self.width, y + (row + 0.5) / rows * self.height)
        if block.selected is None:
            picture.rings.append(Ring(*spot, 6, 6, "accent", 2))
        else:
            picture.add_selection(*spot, 7, 7)
