"""Draws the operator sign before a block (a drawn tensor), and the brackets along its axes."""

import re
from itertools import pairwise
from math import ceil, pi

from ..model import ARROW, Block, Bracket, Sign
from ..picture import CHAR_WIDTH, MIN_FONT, ClickTarget, Curve, Label, Picture
from ..style import Box, Style
from .base import MeasuredBlock

BRACKET_ROOM = 24
"""The pixels that a bracket and its text take."""
_TICK = 4
_SHORT_LABEL = 7
_LABEL_RISE = 13


def _sign_size(style: Style) -> int:
    return 16 if style.terse else 20


def _label_lines(label: str, style: Style) -> list[str]:
    """The lines above and below a sign. In a compact style, a long label is split between them."""
    if not style.captions:
        return [""]
    breaks = [match.end() for match in re.finditer(r"[._, ]+(?=.)", label)]
    if not style.terse or len(label) <= _SHORT_LABEL or not breaks:
        return [label]
    middle = min(breaks, key=lambda at: abs(2 * at - len(label)))
    return [label[:middle].rstrip(), label[middle:]]


def _sign_width(sign: Sign, style: Style) -> float:
    longest = max(map(len, _label_lines(sign.label, style)))
    characters = 2 if sign.text == ARROW and style.captions else len(sign.text)
    return max(characters * _sign_size(style), longest * MIN_FONT) * CHAR_WIDTH


def sign_room(block: Block, style: Style) -> int:
    if block.sign is None:
        return 0
    return ceil(_sign_width(block.sign, style)) + (4 if style.terse else 12)


def draw_sign(picture: Picture, item: MeasuredBlock, x: float, y: float) -> None:
    """Draw a block's sign, if it has one, centred on `x` and `y`."""
    sign, style = item.block.sign, item.style
    if sign is None:
        return
    if sign.text == ARROW:
        half = ceil(_sign_width(sign, style) / 2)
        for x0, y0 in ((x - half, y), (x + half - 6, y - _TICK), (x + half - 6, y + _TICK)):
            picture.curves.append(Curve(x0, y0, x + half, y, x0, y0, "ink", 1.5))
    else:
        picture.labels.append(Label(x, y, sign.text, "ink", _sign_size(style), weight="bold"))
    for line, side in zip(_label_lines(sign.label, style), (-1, 1), strict=False):
        if line:
            picture.labels.append(Label(x, y + side * _LABEL_RISE, line, "ink"))


def _is_vertical(block: Block, bracket: Bracket) -> bool:
    return bracket.axis in block.directions.down


def bracket_room(block: Block) -> Box:
    """The width that brackets take to the right of a block, and their height below it."""
    down = sum(_is_vertical(block, bracket) for bracket in block.brackets)
    return Box(BRACKET_ROOM * down, BRACKET_ROOM * (len(block.brackets) - down))


def bracket_text_length(block: Block, is_down: bool = False) -> float:
    """The pixels that the longest text takes, of the brackets that run across or down."""
    texts = [bracket.text for bracket in block.brackets if _is_vertical(block, bracket) == is_down]
    return ceil(max(map(len, texts), default=0) * MIN_FONT * CHAR_WIDTH)


def draw_brackets(picture: Picture, item: MeasuredBlock, x: float, y: float) -> None:
    """Draw a block's brackets, after its cells, whose top left corner is at `x` and `y`."""
    block, body = item.block, item.body
    right, bottom = x + body.width + 7, y + body.height + 7
    for bracket in block.brackets:
        cells = _cells_along(picture, block, bracket.axis)
        if is_down := _is_vertical(block, bracket):
            ends = [at.y + half * at.height for at in cells for half in (-0.5, 0.5)]
            ends, place, right = ends or [y, y + body.height], right, right + BRACKET_ROOM
        else:
            ends = [at.x + half * at.width for at in cells for half in (-0.5, 0.5)]
            ends, place, bottom = ends or [x, x + body.width], bottom, bottom + BRACKET_ROOM
        start, end, way = min(ends) + 1, max(ends) - 1, -1 if is_down else 1
        corners = [(start, place - _TICK), (start, place), (end, place), (end, place - _TICK)]
        for (x0, y0), (x1, y1) in pairwise(corner[::way] for corner in corners):
            picture.curves.append(Curve(x0, y0, x1, y1, x0, y0, bracket.colour, 2))
        # Words that are longer than the bracket must not run into the heading, or off the picture.
        half = len(bracket.text) * MIN_FONT * CHAR_WIDTH / 2
        first, last = (y, picture.height) if is_down else (x, picture.width)
        at_x, at_y = (max(min((start + end) / 2, last - half), first + half), place + 10)[::way]
        label = Label(at_x, at_y, bracket.text, bracket.colour, weight="bold")
        picture.labels.append(label._replace(angle=pi / 2) if is_down else label)


def _cells_along(picture: Picture, block: Block, axis: int | None) -> list[ClickTarget]:
    """The drawn cells that a bracket spans: those with the cursor's index on each outer axis."""
    nests = [axes for axes in block.directions if axis in axes]
    outer = [own for axes in nests for own in axes[: axes.index(axis)]]
    return [
        target
        for target in picture.targets.get(block.key, {}).values()
        if all(
            own in (target.across, target.down) or target.element[own] == block.cursor[own]
            for own in outer
        )
    ]
