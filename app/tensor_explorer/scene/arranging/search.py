"""x"""

from math import ceil, prod
from typing import NamedTuple

from ..blocks.grids import PlacedGrid
from ..blocks.signs import bracket_room, sign_room
from ..model import Grid, Photo, Scene, Strip
from ..placed import Box, Style
from ..text import plain
from .flow import MARGIN, Arrangement, _gutter, arrange

SIDES = (72, 64, 57, 51, 46, 41, 37, 33, 30, 27, 24, 22, 20)
"""The sizes of cells with digits."""
COLOUR_SIDES = (17, 15, 13)
FINGER = 30
PHONE_WIDTH = 440
OVERFLOW = 0.35
WHOLE_CELLS = 600
"""More than this are never drawn, whatever the room."""
LAPTOP = Box(760, 420)
"""In a larger box, everything grows together, text too."""
_styles: dict[object, Style] = {}
"""Searches that have been made. The styles alone are kept, since a scene may hold large tensors."""


def best_arrangement(scene: Scene, box: Box, picker_height: float = 0) -> Arrangement:
    """Whole if possible, giving up words before cells. Pickers take their height from the box."""
    key = (outline(scene), _wording(scene), box, picker_height)
    if key not in _styles:
        if len(_styles) > 500:
            _styles.clear()
        _styles[key] = _searched(scene, box, picker_height).style
    return arrange(scene, _styles[key])


def outline(scene: Scene) -> object:
    """The sizes that a layout depends on. Headings count roughly, as some follow the selection."""
    return tuple(scene.joins), tuple(
        (
            number,
            type(block),
            block.shape,
            block.directions,
            block.text_length,
            block.sign,
            tuple(block.brackets),
            len(block.title + "".join(map(plain, block.caption))) // 8,
            isinstance(block, Strip) and (block.jumps is None, block.optional),
            isinstance(block, Grid) and bool(block.heat),
            isinstance(block, Photo) and block.technical,
        )
        for number, row in enumerate(scene.blocks)
        for block in row
    )


def _wording(scene: Scene) -> object:
    """All else that it depends on."""
    blocks = (block for row in scene.blocks for block in row)
    return tuple((b.key, b.title, tuple(b.axes), *map(plain, b.caption)) for b in blocks)


def _searched(scene: Scene, box: Box, picker_height: float) -> Arrangement:
    zoom = max(min(box.width / LAPTOP.width, box.height / LAPTOP.height), 1)
    search = _Search(scene, Box(box.width / zoom, box.height / zoom), picker_height / zoom)
    whole = search.whole() or (zoom > 1 and _Search(scene, box, picker_height).whole())
    # A thumb soon scrolls a little, which is better than to lose cells of a small tensor.
    scrolled = search._replace(slack=OVERFLOW if box.width < PHONE_WIDTH else 0)
    # Each line of blocks has captions, so among several blocks they take the room of many cells.
    bare = search._replace(captions=False)
    whole = whole or scrolled.smallest(SIDES[-1]) or bare.smallest(SIDES[-1])
    if whole := whole or search._replace(wraps=True).whole():
        return whole
    cut = search.cut()
    if cut.shown >= 1 / 3 and search.fits(cut):  # Heat maps leave out no cell of a panel.
        return cut
    # A pattern of colours says more than a few digits do.
    colours = search.smallest(*COLOUR_SIDES) or bare.smallest(*COLOUR_SIDES)
    return colours or scrolled.smallest(COLOUR_SIDES[-1]) or cut


class _Search(NamedTuple):
    scene: Scene
    room: Box
    picker_height: float
    slack: float = 0
    """By what share of the room's height a picture may be too high."""
    captions: bool = True
    wraps: bool = False

    def excess(self, arrangement: Arrangement) -> float:
        """By how much it is too high."""
        pickers = self.picker_height if arrangement.pickers else 0
        return arrangement.size.height + pickers - self.room.height * (1 + self.slack)

    def fits(self, arrangement: Arrangement) -> bool:
        return self.excess(arrangement) <= 0 and arrangement.size.width <= self.room.width + 0.01

    def whole(self) -> Arrangement | None:
        if self._is_too_large():
            return None
        for terse, strip_lines, least in (
            (False, 2, 33),
            (False, 3, 27),
            (True, 2, 22),
            (True, 1, 20),
        ):
            style = Style(self.room, least, terse, strip_lines, wraps=self.wraps)
            if self.fits(smallest := arrange(self.scene, style)):
                return self._enlarged(smallest)
        return None

    def smallest(self, *sides: int) -> Arrangement | None:
        """Whole, with the first of these sizes of cell that fits."""
        sides = () if self._is_too_large() else sides
        styles = (Style(self.room, side, True, 1, captions=self.captions) for side in sides)
        return next(filter(self.fits, (arrange(self.scene, style) for style in styles)), None)

    def _enlarged(self, smallest: Arrangement) -> Arrangement:
        """The largest cells, though blocks stay side by side unless that costs a quarter.

        Those that are joined to a strip stay so at any cost, or their lines could not be drawn.
        """
        best = smallest
        for side in SIDES[: SIDES.index(smallest.style.side)][::-1]:
            larger = arrange(self.scene, smallest.style._replace(side=side))
            if not self.fits(larger):
                break
            worth_a_line = side >= best.style.side * 1.3 and not self.scene.joins
            if len(larger.lines) <= len(best.lines) or worth_a_line:
                best = larger
        # Small cells are easier to hit if they take up the spare width.
        for stretch in (1.4, 1.2) if best.style.side < FINGER else ():
            wider = arrange(self.scene, best.style._replace(stretch=stretch))
            if self.fits(wider) and len(wider.lines) == len(best.lines):
                return wider
        return best

    def cut(self) -> Arrangement:
        """As much as fits. If even a little does not, the picture is too high, and scrolls."""
        most = max(
            (sum(not isinstance(b, Strip) for b in row) for row in self.scene.blocks), default=1
        )
        tight = self.room.height < 340 or self.room.width < PHONE_WIDTH
        style = Style(self.room, 22 if tight else 27, tight, 1)
        tries = [self._cut(style, most, across) for across in range(max(most, 1), 0, -1)]
        return max(
            tries, key=lambda each: (-max(self.excess(each), 0) // 24, each.shown, each.cell_area)
        )

    def _cut(self, style: Style, count: int, across: int) -> Arrangement:
        gutter = _gutter(style)
        blocks = (block for row in self.scene.blocks for block in row)
        beside = sorted(sign_room(block, style) + bracket_room(block).width for block in blocks)
        free = self.room.width - 2 * MARGIN + gutter - sum(beside[-across:])
        width = free // across - gutter
        if across == count:  # What the narrow blocks do not need goes to the wide ones.
            first = arrange(self.scene, style._replace(cut=Box(width, self.room.height)))
            solids = [slot.item for line in first.lines for slot in line.slots]
            narrow = [
                item.widths()[0] + gutter
                for item in solids
                if isinstance(item, PlacedGrid) and item.shown == 1
            ]
            width = (free - sum(narrow)) // max(count - len(narrow), 1) - gutter
            width = max(width, free // across - gutter)
        height, least = self.room.height, 4 * style.side
        while True:
            arrangement = arrange(self.scene, style._replace(cut=Box(width, height)))
            if self.fits(arrangement) or height <= least:
                return arrangement
            tallest = min(max(line.body_height for line in arrangement.lines), height)
            excess = self.excess(arrangement) / max(ceil(count / across), 1)
            height = max(tallest - max(excess, 1) // 1, least)

    def _is_too_large(self) -> bool:
        grids = (block for row in self.scene.blocks for block in row if isinstance(block, Grid))
        return sum(prod(grid.shape) for grid in grids) > WHOLE_CELLS
