"""Draws a model's map: its boxes, frames, pins and tensors, and the small grids above them."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from ..blocks.base import MeasuredBlock
from ..model import CellLook
from ..picture import MIN_FONT, CellMark, ClickTarget, Label, Picture, Ring
from ..style import Box, Style
from . import words
from .cuboids import draw_cuboid
from .model import MapBox, ModelMap, boxes_drawn
from .placing import MAX_ZOOM, Origin, best_layout, stacked
from .routes import Wire
from .stacking import INSET, LINE, Item, Stack, Strand
from .thumbnails import SIDE, draw_thumbnails
from .wires import Ports, draw_line, draw_wires

_FILLS = {"weights": ("accent", 0.13), "layer": ("muted", 0.11), "operation": ("paper", 1.0)}
_ROOM_FOR_GRIDS, _GRIDS_HEIGHT = 380, SIDE + 10
_PILE = 3
"""The offset of the outlines behind a box that stands for several."""


class MeasuredMap(MeasuredBlock):
    max_zoom = MAX_ZOOM

    def __init__(self, model: ModelMap, style: Style) -> None:
        room = Box(style.room.width - 2 * _PILE, style.room.height - 11)
        has_grids = model.grids is not None and min(style.room) >= _ROOM_FOR_GRIDS
        if has_grids:
            below = room._replace(height=room.height - _GRIDS_HEIGHT)
            self.layout = best_layout(model.boxes, below)
            has_grids = self.layout.size.height <= below.height + 1
        if not has_grids:
            self.layout = best_layout(model.boxes, room)
        self.top = 3 + _GRIDS_HEIGHT * has_grids
        # The selection may lie within a box that is closed.
        drawn = {
            (box.number,)
            for box in boxes_drawn(model.boxes, self.layout.detail.opened)
            if box.description
        }
        selected = next((index for index in model.related if index in drawn), None)
        super().__init__(replace(model, selected=selected), style)
        self.paragraphs, self.grids = [], model.grids if has_grids else None
        size = self.layout.size
        least = _ROOM_FOR_GRIDS * has_grids
        self.body = Box(max(size.width + 2 * _PILE, least), self.top + size.height + 3)

    def draw(self, picture: Picture, x: float, y: float) -> None:
        layout = self.layout
        x += (self.body.width - layout.size.width) / 2 - _PILE
        origins = [each._replace(x=each.x + x, y=each.y + y + self.top) for each in layout.origins]
        draw_thumbnails(picture, self.grids or (), y + 2)
        picture.targets[self.block.key] = {}
        self._draw_columns(picture, layout.columns, origins, layout.wires)

    def _draw_columns(
        self,
        picture: Picture,
        columns: Sequence[Stack],
        origins: Sequence[Origin],
        wires: Sequence[Wire],
    ) -> None:
        ports: dict[MapBox, Ports] = {}
        bands = (band for column in columns for band in column.bands)
        for band, origin in zip(bands, origins, strict=True):
            for strand in band.strands:
                along = 0.0
                for item in strand.items:
                    ports[item.box] = self._draw_item(
                        picture, item, strand, origin.at(strand.left, along)
                    )
                    along += item.total + self.layout.detail.gap
                for before, after in pairwise(ports[item.box] for item in strand.items):
                    draw_line(picture, [before.exit[:2], after.entry[:2]], "muted", True)
        draw_wires(picture, wires, columns, origins, ports)

    def _draw_item(self, picture: Picture, item: Item, strand: Strand, origin: Origin) -> Ports:
        box, left, width = item.box, 0.0, strand.width
        if box.look in ("operation", "input"):
            width = min(words.heading_width(box), width)
            width = max(width, item.height) if len(box.name) > 1 or box.pins else item.height
            left = min(max(strand.spine - width / 2, 0), strand.width - width)
        top = item.height - (item.inner.height if item.inner else 0)
        if box.look not in ("input", "end"):
            self._draw_box(picture, item, origin.at(left + width / 2, top / 2), Box(width, top))
        elif item.height:
            middle = origin.at(left + width / 2, LINE / 2 - 1)
            picture.labels.append(Label(middle.x, middle.y, item.heading.lines[0][0].text, "muted"))
        if inner := item.inner:
            first = origin.at(INSET + inner.sides[0], top)
            self._draw_columns(picture, [inner], [*stacked(inner.bands, first)], item.wires)
        spine = origin.at(strand.spine, 0)
        end = (
            self._draw_tensor(picture, item, spine, strand.text - strand.spine)
            if item.cuboid
            else spine.at(0, item.height)
        )
        return Ports(spine, origin.at(left, top / 2), origin.at(left + width, top / 2), end)

    def _draw_box(self, picture: Picture, item: Item, centre: Origin, size: Box) -> None:
        """Draw a box, or a frame whose heading has that `centre` and `size`."""
        box, (width, height) = item.box, size
        x, y = centre.x, centre.y + (item.height - height) / 2
        fill, opacity = ("muted", 0.045) if item.inner else _FILLS[box.look]
        picture.cells.append(
            CellMark(x, y, width, item.height, fill, opacity, "", "ink", MIN_FONT, "")
        )
        inside = (
            {pin for each in box.inside() for pin in each.pins} if box.inside and item.inner else ()
        )
        pins = [pin for pin in box.pins if pin not in inside]
        picture.rings.append(
            Ring(x, y, width, item.height, *(("wrong", 1.8) if pins else ("edge", 0.8)))
        )
        right, bottom = x + width / 2, y + item.height / 2
        for offset in (_PILE, 2 * _PILE) if box.repeats else ():
            corners = [
                (right + offset, bottom - item.height + offset + 2),
                (right + offset, bottom + offset * 0.7),
            ]
            draw_line(
                picture, [*corners, (right - width + offset + 2, corners[1][1])], "edge", False
            )
        if self.block.selected == (box.number,):
            picture.rings.append(Ring(x, y, width + 1, item.height + 1, "accent", 2.5))
        lines = item.heading.lines
        top = centre.y - len(lines) * LINE / 2
        for pin in pins:
            room = len(pin) * words.CHARACTER + 8
            badge = (right - 3 - room / 2, top + LINE / 2, room, LINE + 1)
            picture.cells.append(CellMark(*badge, "wrong", 1, pin, "paper", MIN_FONT, ""))
            right -= room + 3
        left = x - width / 2 + min(words.PADDING, (width - words.width_of(lines[0])) / 2)
        _write(picture, lines, left, top)
        if facts := item.heading.facts:
            picture.labels.append(
                Label(right - words.PADDING, top + LINE / 2, facts, "muted", align="right")
            )
        look = CellLook(
            " ".join(word.text.strip() for word in words.title_of(box)),
            "",
            description=box.description,
        )
        target = ClickTarget(self.block, (box.number,), x, centre.y, width, height, look)
        picture.targets[self.block.key][(box.number,)] = target

    def _draw_tensor(self, picture: Picture, item: Item, spine: Origin, text: float) -> Origin:
        """Draw a box's tensor on its wire, and give the point where the wire goes on."""
        assert item.cuboid
        middle, half = (
            spine.at(0, item.tensor_top + item.tensor_height / 2),
            item.cuboid.size.height / 2,
        )
        draw_cuboid(picture, item.box.outputs[0], item.cuboid, middle.x, middle.y)
        if item.height:
            draw_line(
                picture, [spine.at(0, item.height)[:2], middle.at(0, -half)[:2]], "muted", False
            )
        left = middle.at(text, 0).x
        if middle.sign < 0:
            left -= max(map(words.width_of, item.lines))
        _write(picture, item.lines, left, middle.y - len(item.lines) * LINE / 2)
        return middle.at(0, half)


def _write(picture: Picture, lines: Sequence[words.Line], left: float, top: float) -> None:
    for number, line in enumerate(lines):
        x, y = left, top + (number + 0.5) * LINE
        for text, ink, is_bold in line:
            start = x + (len(text) - len(text.lstrip())) * words.CHARACTER
            picture.labels.append(
                Label(
                    start, y, text.strip(), ink, MIN_FONT, "left", "bold" if is_bold else "normal"
                )
            )
            x += len(text) * words.CHARACTER
