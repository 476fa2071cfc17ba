"""Lays the blocks of a scene out as one picture.

There are two widths, and the page scales whichever suits it. That is why a picture drawn at
build time matches the live one exactly, on any screen.
"""

from collections.abc import Collection, Sequence
from math import prod
from typing import NamedTuple

from .grids import JUMP_ROOM, PlacedGrid, draw_strip, least_width
from .model import Block, Choice, Control, Grid, Photo, Scene, Strip
from .photos import PlacedPhoto
from .picture import LINE, Curve, Picture, Target, text_width
from .text import plain

WIDTHS = {"wide": 760, "narrow": 340}
MARGIN = 5
GUTTER = 22
BRACE = 9
CELL_SIZES = (
    *((side, side) for side in (56, 50, 45, 40, 36, 32)),
    *((height, width) for height in (32, 28, 24) for width in (29, 26, 24, 22)),
)
"""As (height, width), best first."""
WRAPPED_CELLS = 260
"""Up to this many cells, blocks go on further lines, if there is room, rather than being cut."""
PICKER_ROOM = 40
"""A photo, or a grid that is cut, gets a row of controls for its hidden entries."""

Placed = PlacedGrid | PlacedPhoto


def compose(scene: Scene, form: str) -> Picture:
    picture = Picture(WIDTHS[form])
    room = picture.width - 2 * MARGIN
    height = _row_height(scene) if form == "wide" else 290

    y = 0.0
    for row in scene.blocks:
        blocks = [block for block in row if not isinstance(block, Strip)]
        for line in _lines(_place(blocks, (height, room), form == "wide"), room):
            y = _draw_line(picture, line, y, room) + 12
        for strips in _strip_lines(scene, row, room):
            y = _draw_strips(picture, strips, y, room, _is_joined(scene, strips[0])) + 4
    picture.height = max(round(y - 4), 1)
    joins = [_join(picture, scene, *keys) for keys in scene.joins]
    # With some lines left out, the rest would suggest that only their grids are joined.
    if None not in joins:
        picture.curves += [curve for curves in joins for curve in curves or ()]
    return picture


def _is_joined(scene: Scene, strip: Strip) -> bool:
    return any(key == strip.key for _, key in scene.joins)


def _need(strip: Strip) -> int:
    """The width for all its cells on one line, and at least for a short title."""
    return max(strip.shape[0], 7) * least_width(strip)


def _strip_lines(scene: Scene, row: Sequence[Block], room: float) -> list[list[Strip]]:
    strips = [block for block in row if isinstance(block, Strip)]
    fit = sum(_need(strip) + GUTTER for strip in strips) - GUTTER <= room
    beside = strips and fit and all(_is_joined(scene, strip) for strip in strips)
    return [strips] if beside else [[strip] for strip in strips]


def _draw_strips(
    picture: Picture, strips: Sequence[Strip], y: float, room: float, joined: bool
) -> float:
    """Draw strips side by side, and return the y below them."""
    x, bottom, needs = float(MARGIN), y, sum(map(_need, strips))
    for strip in strips:
        share = (room - GUTTER * (len(strips) - 1)) * (_need(strip) / needs)
        bottom = max(bottom, draw_strip(picture, strip, x, y, share, joined))
        x += share + GUTTER
    return bottom


def _is_cards(control: Control) -> bool:
    return isinstance(control, Choice) and control.appearance == "cards"


def _row_height(scene: Scene) -> float:
    """How high a row of grids may be, for the whole explorer to fit a screen 720 px high."""
    room = WIDTHS["wide"] - 2 * MARGIN
    strips = [line[0] for row in scene.blocks for line in _strip_lines(scene, row, room)]
    rows = max(sum(any(not isinstance(block, Strip) for block in row) for row in scene.blocks), 1)
    taken = (
        sum(60 if any(map(_is_cards, row)) else 40 for row in scene.controls if row)
        + sum(66 + JUMP_ROOM * (s.jumps is not None or _is_joined(scene, s)) for s in strips)
        + sum(28 + 20 * (len(plain(r.text)) // 95 + len(r.figure)) for r in scene.remarks)
    )
    return max((520 - taken) // rows - 4 * LINE, 130)


def _place(blocks: Sequence[Block], room: tuple[float, float], wide: bool) -> list[Placed]:
    """Whole and side by side if possible, else whole on several lines, else cut."""
    height, width = room
    share = (width + GUTTER) / max(len(blocks), 1) - GUTTER if wide else width
    partial_room = (max(height - PICKER_ROOM * wide, 130), share)

    def placed(size: tuple[int, int], limit: tuple[float, float] | None) -> list[Placed]:
        return [
            PlacedGrid(block, size, limit)
            if isinstance(block, Grid)
            else PlacedPhoto(block, partial_room)
            for block in blocks
            if isinstance(block, Grid | Photo)
        ]

    cells = sum(prod(block.shape) for block in blocks if isinstance(block, Grid))
    if cells <= 2 * WRAPPED_CELLS:
        for size in CELL_SIZES:
            items = placed(size, None)
            if len(_lines(items, width)) <= 1 and all(_fits(item, room) for item in items):
                return items
    if cells <= WRAPPED_CELLS:
        for size in CELL_SIZES[3:]:
            items = placed(size, None)
            fit = all(_fits(item, (height + 120 * (size[0] < 28), width)) for item in items)
            # A phone scrolls anyway. A wide picture must leave the readout on screen.
            if fit and not (wide and _stacked_height(items, width) > height + PICKER_ROOM):
                return items
    return placed((26, 26), partial_room)


def _stacked_height(items: Sequence[Placed], room: float) -> float:
    """From the first cells to the last, with the headings between the lines."""
    bodies = [max(item.body_height for item in line) for line in _lines(items, room)]
    return sum(bodies) + 4 * LINE * (len(bodies) - 1)


def _fits(item: Placed, room: tuple[float, float]) -> bool:
    return item.body_height <= room[0] + 4 and item.width <= room[1]


def _lines(items: Sequence[Placed], room: float) -> list[list[Placed]]:
    lines: list[list[Placed]] = []
    used = room
    for item in items:
        if used + item.width > room + 0.01:
            lines.append([])
            used = 0
        lines[-1].append(item)
        used += item.width + GUTTER
    return lines


def _draw_line(picture: Picture, line: Sequence[Placed], y: float, room: float) -> float:
    """Draw blocks side by side, their cells level with each other, and return the y below."""
    # Spare room goes to the headings, which then need fewer lines.
    spare = (room + GUTTER - sum(item.width + GUTTER for item in line)) // len(line)
    widths = [item.width + max(0, min(spare, max(250 - item.width, 30))) for item in line]
    headings = [item.heading(width) for item, width in zip(line, widths, strict=True)]
    top = y + max(map(len, headings)) * LINE
    # Centre what is drawn, so the last heading counts only as far as its text goes.
    used = (
        sum(widths[:-1]) + GUTTER * (len(line) - 1) + max(line[-1].width, text_width(headings[-1]))
    )
    x = MARGIN + (room - used) // 2
    for item, width, heading in zip(line, widths, headings, strict=True):
        picture.add_text(heading, x, y)
        item.draw(picture, x, top)
        x += width + GUTTER
    return top + max(item.body_height for item in line)


def _join(picture: Picture, scene: Scene, grid_key: str, strip_key: str) -> list[Curve] | None:
    """A brace under the grid and a line from it to the strip, or None if a block is in the way."""
    strip, boxes = scene.block(strip_key), {k: _box(t.values()) for k, t in picture.targets.items()}
    cell = strip and strip.selected and picture.targets[strip_key].get(strip.selected)
    if not cell or grid_key not in boxes:
        return []
    grid, end = boxes[grid_key], cell.y - cell.height / 2 - 2
    if any(grid.bottom < box.top and box.bottom < end for box in boxes.values()):
        return None
    x, y = (grid.left + grid.right) / 2, grid.bottom + BRACE
    clear = max(box.bottom + BRACE for box in boxes.values() if box.top < grid.bottom)
    middle = ((x + cell.x) / 2, (clear + end) / 2)
    curves = [
        *((side, grid.bottom + 3, x, y, side, y) for side in (grid.left + 1, grid.right - 1)),
        (x, y, x, clear, x, clear),
        (x, clear, *middle, x, middle[1]),
        (*middle, cell.x, end, cell.x, middle[1]),
    ]
    return [Curve(*points, "accent", 1.5) for points in curves]


class _Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float


def _box(cells: Collection[Target]) -> _Box:
    return _Box(
        min(cell.x - cell.width / 2 for cell in cells),
        min(cell.y - cell.height / 2 for cell in cells),
        max(cell.x + cell.width / 2 for cell in cells),
        max(cell.y + cell.height / 2 for cell in cells),
    )
