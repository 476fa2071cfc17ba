"""Lays out a scene's drawn tensors (blocks) at a given cell size, wrapping them into lines."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ..blocks.base import MeasuredBlock
from ..blocks.diagrams import MeasuredDiagram
from ..blocks.grids import MeasuredGrid
from ..blocks.heat_maps import MeasuredHeatMap
from ..blocks.matrices import MeasuredMatrix
from ..blocks.photos import MeasuredPhoto
from ..blocks.signs import bracket_room, bracket_text_length, sign_room
from ..blocks.strips import MeasuredStrip, min_cell_width
from ..maps.drawing import MeasuredMap
from ..maps.model import ModelMap
from ..model import AxisPicker, Block, Diagram, Grid, Matrix, Photo, Scene, Strip
from ..picture import LINE_HEIGHT, Label
from ..style import SQUEEZED_SIZE, Box, Style

MARGIN = 4


class Slot(NamedTuple):
    """A block's place in a line: its width, and its heading wrapped to that width."""

    item: MeasuredBlock
    width: float
    heading: list[list[Label]]


def _side_room(item: MeasuredBlock) -> float:
    """The width that a block's sign and brackets take beside it."""
    return sign_room(item.block, item.style) + bracket_room(item.block).width


class BlockLine(NamedTuple):
    """Blocks side by side, with the tops of their bodies level."""

    slots: list[Slot]
    gutter: float

    @property
    def width(self) -> float:
        return sum(s.width + _side_room(s.item) + self.gutter for s in self.slots) - self.gutter

    @property
    def heading_height(self) -> float:
        return max(len(slot.heading) for slot in self.slots) * LINE_HEIGHT

    @property
    def body_height(self) -> float:
        return max(
            max(
                x.body.height + bracket_room(x.block).height,
                bracket_text_length(x.block, is_down=True),
            )
            for x, *_ in self.slots
        )


@dataclass
class Arrangement:
    """A scene laid out in one `Style`. `pickers` are sliders to reach elements that do not fit."""

    style: Style
    lines: list[BlockLine]
    pickers: list[AxisPicker]

    @property
    def spacing(self) -> float:
        return 3 if self.style.cell_height <= SQUEEZED_SIZE else 6 if self.style.terse else 12

    @property
    def size(self) -> Box:
        heights = (line.heading_height + line.body_height + self.spacing for line in self.lines)
        width = max((line.width for line in self.lines), default=0)
        return Box(width + 2 * MARGIN, max(sum(heights) - self.spacing, 0) + MARGIN)

    @property
    def shown(self) -> float:
        """The fraction of elements that is drawn, in the block that is truncated the most."""
        return min((slot.item.shown for line in self.lines for slot in line.slots), default=1)

    @property
    def max_zoom(self) -> float:
        return min((slot.item.max_zoom for line in self.lines for slot in line.slots), default=1)

    @property
    def cell_area(self) -> float:
        return min((slot.item.cell_area for line in self.lines for slot in line.slots), default=0)


def arrange(scene: Scene, style: Style) -> Arrangement:
    room, gutter = style.room.width - 2 * MARGIN, gutter_width(style)
    inner = style._replace(room=Box(room, style.room.height))
    lines: list[BlockLine] = []
    for row in scene.blocks:
        others = [_measure(block, inner) for block in row if not isinstance(block, Strip)]
        wanted = [
            block
            for block in row
            if isinstance(block, Strip) and not (block.optional and style.strip_lines == 1)
        ]
        strips = _measure_strips(scene, wanted, inner)
        lines += [*_wrap(others, room, gutter), *_wrap(strips, room, gutter)]
    return Arrangement(style, lines, _pickers(scene, lines))


def gutter_width(style: Style) -> float:
    return 12 if style.terse else 24


def _measure(block: Block, style: Style) -> MeasuredBlock:
    if isinstance(block, Photo):
        return MeasuredPhoto(block, style)
    if isinstance(block, Diagram):
        return MeasuredDiagram(block, style)
    if isinstance(block, Matrix):
        return MeasuredMatrix(block, style)
    if isinstance(block, ModelMap):
        return MeasuredMap(block, style)
    assert isinstance(block, Grid)
    grid = MeasuredGrid(block, style)
    return (
        MeasuredHeatMap(block, style, style.grid_limit)
        if style.grid_limit and block.heat_map and grid.shown < 1
        else grid
    )


def _measure_strips(scene: Scene, strips: Sequence[Strip], style: Style) -> list[MeasuredBlock]:
    """Measure a row's strips (lines of cells), side by side if they fit or may be truncated."""
    needs = [max(strip.shape[0], 1) * min_cell_width(strip) for strip in strips]
    free = style.room.width - gutter_width(style) * (len(strips) - 1)
    shares = [free * need // sum(needs) for need in needs]
    if sum(needs) > free:
        share = free // len(strips) if style.strip_lines == 1 else 0
        shares = [share if share >= 130 else style.room.width] * len(strips)
    connected = {key for _, key in scene.connectors}
    return [
        MeasuredStrip(strip, style, share, strip.key in connected)
        for strip, share in zip(strips, shares, strict=True)
    ]


def _wrap(items: Sequence[MeasuredBlock], room: float, gutter: float) -> Iterator[BlockLine]:
    """Break blocks into lines, keeping a `paired` block with the next where both fit."""
    widths = {
        item: [max(each, bracket_text_length(item.block)) for each in item.widths()]
        for item in items
    }

    def spare(line: Sequence[MeasuredBlock]) -> float:
        return room + gutter - sum(widths[item][0] + _side_room(item) + gutter for item in line)

    lines: list[list[MeasuredBlock]] = []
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
        yield BlockLine(slots, gutter)


def _pickers(scene: Scene, lines: Sequence[BlockLine]) -> list[AxisPicker]:
    """A slider for each truncated axis of one block, preferably the one with the selection."""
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
