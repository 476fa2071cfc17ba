"""Draws a scene's tensors (blocks), their headings and the lines between them as one `Picture`."""

from collections.abc import Collection
from math import ceil
from typing import NamedTuple

from .arranging import Arrangement, best_arrangement
from .arranging.flow import BlockLine
from .blocks.regions import draw_regions
from .blocks.signs import bracket_room, bracket_text_length, draw_brackets, draw_sign, sign_room
from .blocks.tags import draw_tags
from .model import Grid, Scene
from .picture import ClickTarget, Curve, Picture, PixelAnimation, Ring
from .style import Box
from .typesetting import text_width

BRACE_HEIGHT = 9


def compose(scene: Scene, box: Box) -> Picture:
    """Arrange a scene for a box, and draw it."""
    return draw(scene, best_arrangement(scene, box))


def padded_size(arrangement: Arrangement) -> Box:
    width, height = arrangement.size
    least = arrangement.style.room.width / arrangement.max_zoom
    return Box(ceil(max(width, least) - 0.01), ceil(height))


def draw(scene: Scene, arrangement: Arrangement) -> Picture:
    picture = Picture(*padded_size(arrangement), pickers=arrangement.pickers)
    y = 0.0
    for line in arrangement.lines:
        _draw_line(picture, line, y)
        y += line.heading_height + line.body_height + arrangement.spacing
    draw_regions(picture)
    draw_tags(picture)
    connectors = [_connector(picture, scene, *keys) for keys in scene.connectors]
    # All or none: a partial set would suggest that only some grids use the strip.
    if None not in connectors:
        picture.curves += [curve for curves in connectors for curve in curves or ()]
    return picture


def _draw_line(picture: Picture, line: BlockLine, y: float) -> None:
    # Centre what is drawn, so the last heading counts only as far as its text goes.
    last = line.slots[-1]
    unused = last.width - max(
        last.item.body.width, text_width(last.heading), bracket_text_length(last.item.block)
    )
    x = (picture.width - line.width + unused) // 2
    middle = y + line.heading_height + min(s.item.body.height for s in line.slots) / 2 + 8
    end = x  # The right edge of the previous body.
    for item, width, heading in line.slots:
        x += sign_room(item.block, item.style)
        draw_sign(picture, item, (end + x) // 2, middle)
        if item.heading_below:
            item.draw(picture, x, y)
            picture.add_text(heading, x, y + line.body_height)
        else:
            picture.add_text(heading, x, y)
            item.draw(picture, x, y + line.heading_height)
            draw_brackets(picture, item, x, y + line.heading_height)
        x += bracket_room(item.block).width
        end = x + item.body.width
        x += width + line.gutter


def add_pixel_animations(picture: Picture) -> None:
    """Animate each pixel of a grid's source photo splitting into the cells of its channels."""
    for cells in picture.targets.values():
        for (*pixel, channel), cell in (each for each in cells.items() if each[0]):
            if not (isinstance(cell.block, Grid) and (photo := cell.block.source)):
                break
            images = picture.targets[photo.key].values()
            for image in (each for each in images if each.element[0] == pixel[0]):
                width, height = image.width / photo.shape[2], image.height / photo.shape[1]
                x = image.x - image.width / 2 + (pixel[2] + (channel + 0.5) / 3) * width
                y = image.y - image.height / 2 + (pixel[1] + 0.5) * height
                colour = photo.pixel_colour(tuple(pixel))
                end = Ring(cell.x, cell.y, cell.width - 2, cell.height - 2, colour, 0)
                picture.animations.append(
                    PixelAnimation(Ring(x, y, width / 3, height, colour, 0), end)
                )


def _connector(picture: Picture, scene: Scene, grid_key: str, strip_key: str) -> list[Curve] | None:
    """A brace under a grid and a line to a row of cells, or None if a block is in the way."""
    strip = scene.block(strip_key)
    boxes = {key: _edges(targets.values()) for key, targets in picture.targets.items()}
    cell = strip and strip.selected and picture.targets[strip_key].get(strip.selected)
    if not cell or grid_key not in boxes:
        return []
    grid, end = boxes[grid_key], cell.y - cell.height / 2 - 2
    if any(grid.bottom < box.top and box.bottom < end for box in boxes.values()):
        return None
    x, y = (grid.left + grid.right) / 2, grid.bottom + BRACE_HEIGHT
    clear = max(box.bottom + BRACE_HEIGHT for box in boxes.values() if box.top < grid.bottom)
    middle = ((x + cell.x) / 2, (clear + end) / 2)
    curves = [
        *((side, grid.bottom + 3, x, y, side, y) for side in (grid.left + 1, grid.right - 1)),
        (x, y, x, clear, x, clear),
        (x, clear, *middle, x, middle[1]),
        (*middle, cell.x, end, cell.x, middle[1]),
    ]
    return [Curve(*points, "accent", 1.5) for points in curves]


class _Edges(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float


def _edges(cells: Collection[ClickTarget]) -> _Edges:
    return _Edges(
        min(cell.x - cell.width / 2 for cell in cells),
        min(cell.y - cell.height / 2 for cell in cells),
        max(cell.x + cell.width / 2 for cell in cells),
        max(cell.y + cell.height / 2 for cell in cells),
    )
