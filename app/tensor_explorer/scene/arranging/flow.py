"""x"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ..blocks.base import Placed
from ..blocks.diagrams import PlacedDiagram
from ..blocks.grids import PlacedGrid
from ..blocks.heat_maps import PlacedMap
from ..blocks.photos import PlacedPhoto
from ..blocks.signs import bracket_room, sign_room, words_width
from ..blocks.strips import PlacedStrip, least_width
from ..model import AxisPicker, Block, Diagram, Grid, Photo, Scene, Strip
from ..picture import LINE, Label
from ..placed import Box, Style

MARGIN = 4


class Slot(NamedTuple):
    item: Placed
    width: float
    heading: list[list[Label]]


def _beside(item: Placed) -> float:
    return sign_room(item.block, item.style) + bracket_room(item.block).width


class Line(NamedTuple):
    """Blocks side by side, with their bodies level."""

    slots: list[Slot]
    gutter: float

    @property
    def width(self) -> float:
        return sum(s.width + _beside(s.item) + self.gutter for s in self.slots) - self.gutter

    @property
    def heading_height(self) -> float:
        return max(len(slot.heading) for slot in self.slots) * LINE

    @property
    def body_height(self) -> float:
        return max(s.item.body.height + bracket_room(s.item.block).height for s in self.slots)


@dataclass
class Arrangement:
    """`pickers` are the controls that lead to what is cut away."""

    style: Style
    lines: list[Line]
    pickers: list[AxisPicker]

    @property
    def spacing(self) -> float:
        return 6 if self.style.terse else 12

    @property
    def size(self) -> Box:
        heights = (line.heading_height + line.body_height + self.spacing for line in self.lines)
        width = max((line.width for line in self.lines), default=0)
        return Box(width + 2 * MARGIN, max(sum(heights) - self.spacing, 0) + MARGIN)

    @property
    def shown(self) -> float:
        """The least share of a grid that is drawn."""
        return min((slot.item.shown for line in self.lines for slot in line.slots), default=1)

    @property
    def cell_area(self) -> float:
        return min((slot.item.cell_area for line in self.lines for slot in line.slots), default=0)


def arrange(scene: Scene, style: Style) -> Arrangement:
    room, gutter = style.room.width - 2 * MARGIN, _gutter(style)
    inner = style._replace(room=Box(room, style.room.height))
    lines: list[Line] = []
    for row in scene.blocks:
        solids = [_placed(block, inner) for block in row if not isinstance(block, Strip)]
        wanted = [
            block
            for block in row
            if isinstance(block, Strip) and not (block.optional and style.strip_lines == 1)
        ]
        strips = _placed_strips(scene, wanted, inner)
        lines += [*_flowed(solids, room, gutter), *_flowed(strips, room, gutter)]
    return Arrangement(style, lines, _pickers(scene, lines))


def _gutter(style: Style) -> float:
    return 12 if style.terse else 24


def _placed(block: Block, style: Style) -> Placed:
    if isinstance(block, Photo):
        return PlacedPhoto(block, style)
    if isinstance(block, Diagram):
        return PlacedDiagram(block, style)
    assert isinstance(block, Grid)
    grid = PlacedGrid(block, style)
    return (
        PlacedMap(block, style, style.cut) if style.cut and block.heat and grid.shown < 1 else grid
    )


def _placed_strips(scene: Scene, strips: Sequence[Strip], style: Style) -> list[Placed]:
    """They share one line if they can do so whole, or if they may be cut."""
    needs = [max(strip.shape[0], 1) * least_width(strip) for strip in strips]
    free = style.room.width - _gutter(style) * (len(strips) - 1)
    shares = [free * need // sum(needs) for need in needs]
    if sum(needs) > free:
        share = free // len(strips) if style.strip_lines == 1 else 0
        shares = [share if share >= 130 else style.room.width] * len(strips)
    joined = {key for _, key in scene.joins}
    return [
        PlacedStrip(strip, style, share, strip.key in joined)
        for strip, share in zip(strips, shares, strict=True)
    ]


def _flowed(items: Sequence[Placed], room: float, gutter: float) -> Iterator[Line]:
    widths = {
        item: [max(each, words_width(item.block)) for each in item.widths()] for item in items
    }

    def spare(line: Sequence[Placed]) -> float:
        return room + gutter - sum(widths[item][0] + _beside(item) + gutter for item in line)

    lines: list[list[Placed]] = []
    for item in items:
        if lines and spare([*lines[-1], item]) >= 0:
            lines[-1].append(item)
        elif lines and lines[-1][1:] and lines[-1][-1].block.paired:
            pair = [lines[-1][-1], item]
            lines.append([lines[-1].pop(), item] if spare(pair) >= 0 else [item])
        else:
            lines.append([item])
    for line in lines:
        # Spare room goes to the headings, which then need fewer lines.
        wanted = sum(max(best - least, 0) for least, best in map(widths.__getitem__, line))
        share = min(max(spare(line), 0) / wanted, 1) if wanted else 0
        slots = []
        for item in line:
            least, best = widths[item]
            width = least + max(best - least, 0) * share // 1
            slots.append(Slot(item, width, item.heading(width)))
        yield Line(slots, gutter)


def _pickers(scene: Scene, lines: Sequence[Line]) -> list[AxisPicker]:
    """A control for each axis that is drawn in part, in the block that most needs them."""
    cut = [slot.item for line in lines for slot in line.slots if slot.item.cut_axes]
    if not cut:
        return []
    neediest = min(cut, key=lambda item: (item.block.selected is None, -len(item.block.shape)))
    offered = [
        control.axis
        for row in scene.controls
        for control in row
        if isinstance(control, AxisPicker) and control.block.key == neediest.block.key
    ]
    return [AxisPicker(neediest.block, axis) for axis in neediest.cut_axes if axis not in offered]
