"""Searches for the cell size and spacing (`Style`) at which a scene's tensors best fill a box."""

from math import ceil, prod
from typing import NamedTuple

from ..blocks.grids import MeasuredGrid
from ..blocks.signs import bracket_room, sign_room
from ..maps.model import ModelMap
from ..model import Grid, Matrix, Photo, Scene, Strip
from ..style import SQUEEZED_SIZE, Box, Style
from ..text import plain_text
from .flow import MARGIN, Arrangement, arrange, gutter_width

CELL_SIZES = (72, 64, 57, 51, 46, 41, 37, 33, 30, 27, 24, 22, 20)
"""The heights of cells with digits, in pixels."""
DIGITLESS_SIZES = (17, 15, 13)
"""The heights of cells that show only a colour."""
TOUCH_SIZE = 30
PHONE_WIDTH = 440
PHONE_OVERFLOW = 0.35
"""On a phone, a picture may be higher than its box by this fraction, and scroll."""
MAX_WHOLE_CELLS = 600
"""A scene with more cells than this is always cut, whatever the room."""
LAPTOP = Box(760, 420)
"""In a larger box, the whole picture is scaled up, text included."""
_style_cache: dict[object, Style] = {}
"""The results of earlier searches. Only styles are kept, since a scene may hold large tensors."""


def best_arrangement(
    scene: Scene, box: Box, picker_height: float = 0, may_scroll: bool = True
) -> Arrangement:
    """Arrange a scene in the best style for a box, dropping captions before it drops cells.

    If cells are dropped, the sliders that reach them (pickers) take `picker_height` from the box.
    Unless it `may_scroll`, the picture is higher than the box only if nothing fits.
    """
    if any(isinstance(block, ModelMap) for row in scene.blocks for block in row):
        return arrange(scene, Style(box, CELL_SIZES[-1]))  # It has no cells, and fits itself.
    overflow = PHONE_OVERFLOW if may_scroll and box.width < PHONE_WIDTH else 0
    key = (arrangement_key(scene), _text_key(scene), box, picker_height, overflow)
    if key not in _style_cache:
        if len(_style_cache) > 500:
            _style_cache.clear()
        _style_cache[key] = _search(scene, box, picker_height, overflow).style
    return arrange(scene, _style_cache[key])


def arrangement_key(scene: Scene) -> object:
    """A hashable summary of the sizes on which a scene's arrangement depends.

    Headings count only by their rough length, since some change with the selection.
    """
    return tuple(scene.connectors), tuple(
        (
            number,
            type(block),
            block.shape,
            block.directions,
            block.text_length,
            block.sign,
            tuple(block.brackets),
            len(block.title + "".join(map(plain_text, block.caption))) // 8,
            isinstance(block, Strip) and (block.jumps is None, block.optional),
            isinstance(block, Grid) and bool(block.heat_map),
            isinstance(block, Photo) and block.show_shape,
            isinstance(block, Matrix) and block.is_main,
            isinstance(block, ModelMap) and (block.boxes, block.grids is None),
        )
        for number, row in enumerate(scene.blocks)
        for block in row
    )


def _text_key(scene: Scene) -> object:
    """A hashable summary of the text that `arrangement_key` leaves out."""
    blocks = (block for row in scene.blocks for block in row)
    return tuple((b.key, b.title, tuple(b.axes), *map(plain_text, b.caption)) for b in blocks)


def _search(scene: Scene, box: Box, picker_height: float, overflow: float) -> Arrangement:
    zoom = max(min(box.width / LAPTOP.width, box.height / LAPTOP.height), 1)
    search = _Search(scene, Box(box.width / zoom, box.height / zoom), picker_height / zoom)
    whole = search.whole() or (zoom > 1 and _Search(scene, box, picker_height).whole())
    # On a phone, a little scrolling is better than losing cells of a small tensor.
    scrolled = search._replace(overflow=overflow)
    # With several lines of blocks, captions take the room of many cells.
    bare = search._replace(captions=False)
    # A photo has no digits to lose.
    has_grids = any(isinstance(block, Grid) for row in scene.blocks for block in row)
    sizes = (CELL_SIZES[-1], SQUEEZED_SIZE, *(() if has_grids else DIGITLESS_SIZES))
    whole = whole or search.smallest(SQUEEZED_SIZE) or bare.smallest(*sizes)
    if not whole and (high := scrolled.smallest(CELL_SIZES[-1])) and len(high.lines) == 1:
        return high  # Of several lines, scrolling could hide a whole tensor.
    if whole := whole or search._replace(wraps=True).whole():
        return whole
    cut = search.cut()
    # Heat maps leave out no cell of a tile, and one image of a batch is still a whole photo.
    if (cut.shown >= 1 / 3 or not has_grids) and search.fits(cut):
        return cut
    # All the cells in colour alone say more than a few cells with digits.
    colours = search.smallest(*DIGITLESS_SIZES) or bare.smallest(*DIGITLESS_SIZES)
    return colours or scrolled.smallest(DIGITLESS_SIZES[-1]) or cut


class _Search(NamedTuple):
    """The limits of one search. Each public method tries one family of styles."""

    scene: Scene
    room: Box
    picker_height: float
    overflow: float = 0
    """The fraction of the room's height by which a picture may be too high."""
    captions: bool = True
    wraps: bool = False

    def excess(self, arrangement: Arrangement) -> float:
        """The pixels by which an arrangement is too high, which are negative if it fits."""
        pickers = self.picker_height if arrangement.pickers else 0
        return arrangement.size.height + pickers - self.room.height * (1 + self.overflow)

    def fits(self, arrangement: Arrangement) -> bool:
        return self.excess(arrangement) <= 0 and arrangement.size.width <= self.room.width + 0.01

    def whole(self) -> Arrangement | None:
        """The roomiest arrangement that draws every cell with its digits, if one fits."""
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
                return self._enlarge(smallest)
        return None

    def smallest(self, *sides: int) -> Arrangement | None:
        """A compact arrangement of every cell, in the first of these cell sizes that fits."""
        sides = () if self._is_too_large() else sides
        styles = (Style(self.room, side, True, 1, captions=self.captions) for side in sides)
        return next(filter(self.fits, (arrange(self.scene, style) for style in styles)), None)

    def _enlarge(self, smallest: Arrangement) -> Arrangement:
        """Grow the cells as far as they fit, adding a line only for cells that are 30% larger.

        A scene with connectors (lines between tensors) gains no line, as that would hide them. Nor
        does one of matrices, which are there to be compared.
        """
        best, blocks = smallest, (block for row in self.scene.blocks for block in row)
        may_wrap = not (self.scene.connectors or any(isinstance(x, Matrix) for x in blocks))
        for side in CELL_SIZES[: CELL_SIZES.index(smallest.style.cell_height)][::-1]:
            larger = arrange(self.scene, smallest.style._replace(cell_height=side))
            if not self.fits(larger):
                break
            worth_a_line = side >= best.style.cell_height * 1.3 and may_wrap
            if len(larger.lines) <= len(best.lines) or worth_a_line:
                best = larger
        # Small cells are easier to hit if they take up the spare width.
        for stretch in (1.4, 1.2) if best.style.cell_height < TOUCH_SIZE else ():
            wider = arrange(self.scene, best.style._replace(stretch=stretch))
            if self.fits(wider) and len(wider.lines) == len(best.lines):
                return wider
        return best

    def cut(self) -> Arrangement:
        """Draw as many cells as fit. If even a few do not, the picture is too high, and scrolls."""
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
        """Truncate the tensors until they fit, with `across` of a row's `count` on each line."""
        gutter = gutter_width(style)
        blocks = (block for row in self.scene.blocks for block in row)
        beside = sorted(sign_room(block, style) + bracket_room(block).width for block in blocks)
        free = self.room.width - 2 * MARGIN + gutter - sum(beside[-across:])
        width = free // across - gutter
        if across == count:  # What the narrow blocks do not need goes to the wide ones.
            first = arrange(self.scene, style._replace(grid_limit=Box(width, self.room.height)))
            solids = [slot.item for line in first.lines for slot in line.slots]
            narrow = [
                item.widths()[0] + gutter
                for item in solids
                if isinstance(item, MeasuredGrid) and item.shown == 1
            ]
            width = (free - sum(narrow)) // max(count - len(narrow), 1) - gutter
            width = max(width, free // across - gutter)
        height, least = self.room.height, 4 * style.cell_height
        while True:
            arrangement = arrange(self.scene, style._replace(grid_limit=Box(width, height)))
            if self.fits(arrangement) or height <= least:
                return arrangement
            tallest = min(max(line.body_height for line in arrangement.lines), height)
            excess = self.excess(arrangement) / max(ceil(count / across), 1)
            height = max(tallest - max(excess, 1) // 1, least)

    def _is_too_large(self) -> bool:
        grids = (block for row in self.scene.blocks for block in row if isinstance(block, Grid))
        return sum(prod(grid.shape) for grid in grids) > MAX_WHOLE_CELLS
