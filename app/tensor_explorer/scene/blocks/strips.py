"""Draws a strip: a 1-D array such as a storage, as a line of cells with arcs for jumps in it."""

from math import ceil

from ...core import Index
from .. import facets
from ..model import Strip
from ..picture import CHAR_WIDTH, MIN_FONT, Curve, Label, Picture
from ..style import SQUEEZED_SIZE, Box, Style
from ..text import TextRun
from .base import LABEL_ROOM, MeasuredBlock

JUMP_ROOM = 24
MAX_CELLS = 72
"""A longer strip is cut to one line."""
EMPTY = Box(80, 24)


def min_cell_width(strip: Strip) -> int:
    return max(19, ceil(strip.text_length * MIN_FONT * CHAR_WIDTH) + 5)


class MeasuredStrip(MeasuredBlock):
    """A strip laid out to be at most `room` pixels wide.

    With `is_connected`, a line comes down to it from a grid, so its heading goes underneath.
    """

    def __init__(self, strip: Strip, style: Style, room: float, is_connected: bool) -> None:
        super().__init__(strip, style)
        self.strip, self.heading_below = strip, is_connected
        self.paragraphs = [([[TextRun(strip.title, bold=True)], *strip.caption], 12)]
        (length,), least = strip.shape, min_cell_width(strip)
        lines = ceil(length / max(room // least, 1))
        self.count = length
        if lines > style.strip_lines or length > MAX_CELLS:
            self.count, lines = (
                min(max(int((room - 2 * facets.ELLIPSIS_ROOM) // least), 3), length),
                1,
            )
        self.per_line = ceil(self.count / lines) if length else 1
        cut_room = 2 * facets.ELLIPSIS_ROOM if self.count < length else 0
        roomy = max(least + 4, style.cell_height * 0.75)
        self.width = max(min((room - cut_room) / self.per_line, roomy), least) // 0.5 / 2
        lowest = 22 if style.cell_height > SQUEEZED_SIZE else SQUEEZED_SIZE
        self.height = round(min(max(style.cell_height * 0.6, lowest), self.width * 1.3, 40))
        self.headroom = 3 if strip.jumps is None and not is_connected else JUMP_ROOM
        self.pitch = self.headroom + self.height + LABEL_ROOM
        self.body = Box(self.per_line * self.width + cut_room, lines * self.pitch)
        if not length:
            self.body = EMPTY

    def draw(self, picture: Picture, x: float, y: float) -> None:
        strip, width = self.strip, self.width
        (length,) = strip.shape
        if not length:
            picture.labels.append(Label(x, y + 12, "no elements", "muted", align="left"))
            return
        entries = facets.visible_entries(length, self.count, strip.cursor[0])
        places = facets.build_track((length,), (entries,), facets.Pitch(width))
        y += self.headroom + self.height / 2
        centres = []
        for number, (index, at) in enumerate(places.cells):
            line = number // self.per_line
            centres.append((index, x + at - line * self.per_line * width, y + line * self.pitch))
        digits = max(strip.text_length, 2)
        size = min(self.height * 0.55, (width - 7) / (digits * CHAR_WIDTH))
        picture.add_cells(strip, centres, width, self.height, max(round(size), MIN_FONT))
        self._add_ticks(picture, centres)
        picture.labels += [
            Label(x + at, y, "…", "muted") for _, entry, at in places.labels if entry is None
        ]
        self._add_jumps(picture)

    def _add_ticks(self, picture: Picture, centres: list[tuple[Index, float, float]]) -> None:
        """Number the cells, skipping some where the numbers would touch."""
        need = len(str(self.strip.shape[0] - 1)) * MIN_FONT * CHAR_WIDTH + 5
        last_x, last_y = 0.0, 0.0
        for (entry,), x, y in centres:
            half = len(str(entry)) * MIN_FONT * CHAR_WIDTH / 2
            at = min(x, picture.width - half)
            if y != last_y or at - last_x >= need:
                below = y + (self.height + LABEL_ROOM) / 2 + 2
                picture.labels.append(Label(at, below, str(entry), "muted"))
                last_x, last_y = at, y

    def _add_jumps(self, picture: Picture) -> None:
        targets, jumps = picture.targets[self.strip.key], self.strip.jumps or ()
        for number, (start, end) in enumerate(jumps, start=1):
            first, second = targets.get((start,)), targets.get((end,))
            if start != end and first and second:
                y0, y1 = (each.y - self.height / 2 - 1 for each in (first, second))
                top = min(y0, y1) - min(14 + abs(first.x - second.x) / 6, 2 * JUMP_ROOM - 4)
                ink, thickness = ("accent", 2.5) if number == len(jumps) else ("muted", 1.0)
                middle = (first.x + second.x) / 2
                picture.curves.append(Curve(first.x, y0, second.x, y1, middle, top, ink, thickness))
