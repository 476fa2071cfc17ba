"""The data classes of a finished drawing: cells, labels, outlines, curves and bitmaps, y down.

A colour is "#rrggbb" or the name of a theme colour, which the page resolves. `fill` is the colour
of an area, and `ink` that of text or a line.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import product
from typing import Literal, NamedTuple

from ..core import Index
from .colours import DARK_FILLS
from .model import AxisPicker, Block, CellLook

CHAR_WIDTH = 0.6
"""The width of a character in the fixed-width font, as a fraction of the font size."""
MIN_FONT = 11
"""The smallest font size, in pixels."""
LINE_HEIGHT = 16


class CellMark(NamedTuple):
    """A filled rectangle with text, centred on `x` and `y`.

    Cells with the same `key` in consecutive pictures are animated from one place to the other.
    """

    x: float
    y: float
    width: float
    height: float
    fill: str
    opacity: float
    text: str
    ink: str
    size: float
    key: str


class Label(NamedTuple):
    """A piece of text. `angle` is in radians, anticlockwise."""

    x: float
    y: float
    text: str
    ink: str
    size: float = MIN_FONT
    align: Literal["left", "center", "right"] = "center"
    weight: Literal["normal", "bold"] = "normal"
    angle: float = 0


class Ring(NamedTuple):
    """The outline of a rounded rectangle, centred on `x` and `y`."""

    x: float
    y: float
    width: float
    height: float
    ink: str
    thickness: float
    dash: Literal["solid", "dashed"] = "solid"


class Curve(NamedTuple):
    """A quadratic Bézier curve, whose control point is `bend_x` and `bend_y`."""

    x0: float
    y0: float
    x1: float
    y1: float
    bend_x: float
    bend_y: float
    ink: str
    thickness: float


class Polygon(NamedTuple):
    """A filled area with straight edges, between the corners `xs` and `ys`."""

    xs: tuple[float, ...]
    ys: tuple[float, ...]
    fill: str
    opacity: float


class Raster(NamedTuple):
    """A bitmap with its top left corner at `x` and `y`. `pixels` is RGBA, top row first."""

    x: float
    y: float
    width: float
    height: float
    columns: int
    pixels: bytes


class PixelAnimation(NamedTuple):
    """One channel of a photo's pixel, which moves to its grid cell as the page opens."""

    start: Ring
    end: Ring


class ClickTarget(NamedTuple):
    """A rectangle in which a click picks an element.

    For a cell, that is `element`. A photo or a heat map covers many elements, and the position of
    the click gives the entries of the axes `across` and `down`.
    """

    block: Block
    element: Index
    x: float
    y: float
    width: float
    height: float
    look: CellLook | None = None
    across: int | None = None
    down: int | None = None

    def parts(self) -> Iterator[tuple[Index, tuple[float, float, float, float]]]:
        """Yield each element that a click can pick here, with its left, top, right and bottom."""
        columns, rows = (1 if a is None else self.block.shape[a] for a in (self.across, self.down))
        width, height = self.width / columns, self.height / rows
        for row, column in product(range(rows), range(columns)):
            left = self.x - self.width / 2 + column * width
            top = self.y - self.height / 2 + row * height
            if (index := self.index_at(left + width / 2, top + height / 2)) is not None:
                yield index, (left, top, left + width, top + height)

    def index_at(self, x: float, y: float) -> Index | None:
        shares = ((x - self.x) / self.width + 0.5, (y - self.y) / self.height + 0.5)
        if not all(0 <= share < 1 for share in shares):
            return None
        index = list(self.element)
        for axis, share in zip((self.across, self.down), shares, strict=True):
            if axis is not None:
                index[axis] = int(share * self.block.shape[axis])
        return tuple(index)


@dataclass
class Picture:
    """All the shapes of one drawing, and the click targets of each block (tensor) by its key.

    `pickers` are sliders to go under the picture, which reach the elements that did not fit.
    """

    width: float
    height: float = 0
    cells: list[CellMark] = field(default_factory=list)
    labels: list[Label] = field(default_factory=list)
    rings: list[Ring] = field(default_factory=list)
    curves: list[Curve] = field(default_factory=list)
    polygons: list[Polygon] = field(default_factory=list)
    rasters: list[Raster] = field(default_factory=list)
    animations: list[PixelAnimation] = field(default_factory=list)
    targets: dict[str, dict[Index, ClickTarget]] = field(default_factory=dict)
    pickers: list[AxisPicker] = field(default_factory=list)

    def hit(self, x: float, y: float) -> tuple[Block, Index] | None:
        """The block and the element at a point, if there is one."""
        for targets in self.targets.values():
            for target in targets.values():
                if (index := target.index_at(x, y)) is not None:
                    return target.block, index
        return None

    def focus(self, preferred: str | None) -> float:
        """The selection's y as a fraction of the height, looked for first in block `preferred`."""
        for key in sorted(self.targets, key=lambda key: key != preferred):
            for index, target in self.targets[key].items():
                if index == target.block.selected:
                    return round(target.y / self.height, 3)
        return 0

    def add_cells(
        self,
        block: Block,
        centres: Iterable[tuple[Index, float, float]],
        width: float,
        height: float,
        font_size: float,
    ) -> None:
        """Draw some elements of a block, and ring the selected and related ones among them.

        With a `font_size` of 0, the cells have no text.
        """
        targets: dict[Index, ClickTarget] = {}
        for index, x, y in centres:
            look = block.look(index)
            targets[index] = ClickTarget(block, index, x, y, width, height, look)
            text = look.text if len(look.text) <= 12 else look.text[:11] + "…"
            size = min(font_size, round((width - 4) / (CHAR_WIDTH * max(len(text), 1)), 1))
            if not font_size:
                text, size = "", MIN_FONT
            fill, opacity, ink = look.fill, 1.0, "#ffffff" if look.fill in DARK_FILLS else "on-cell"
            if look.style == "faded":
                fill, ink = "well", "muted"
            elif look.style == "ghost":
                opacity, ink = 0.25, "ink"
                self.rings.append(Ring(x, y, width - 3, height - 3, "muted", 1, "dashed"))
            elif look.style == "flagged":
                dot = min(max(height / 16, 1.2), 3)
                corner = (x + width / 2 - 2 - 1.5 * dot, y - height / 2 + 2 + 1.5 * dot)
                self.rings.append(Ring(*corner, dot, dot, "flag", 1.5 * dot))
            key = "" if look.identity is None else f"{block.key}:{look.identity}"
            self.cells.append(
                CellMark(x, y, width - 2, height - 2, fill, opacity, text, ink, size, key)
            )
        self.targets.setdefault(block.key, {}).update(targets)
        for index in block.related:
            if target := targets.get(index):
                self.rings.append(Ring(target.x, target.y, width - 2, height - 2, "accent", 2))
        if block.selected is not None and (target := targets.get(block.selected)):
            self.add_selection(target.x, target.y, width, height)

    def add_selection(self, x: float, y: float, width: float, height: float) -> None:
        # An inner ring in the page's background colour keeps the accent visible on any fill.
        self.rings.append(Ring(x, y, width - 2, height - 2, "paper", 2))
        self.rings.append(Ring(x, y, width + 2, height + 2, "accent", 3))

    def add_line(self, x0: float, y0: float, x1: float, y1: float, ink: str) -> None:
        self.curves.append(Curve(x0, y0, x1, y1, x0, y0, ink, 1))

    def add_text(self, lines: list[list[Label]], x: float, y: float) -> None:
        """Place lines from `wrap_phrases`, with their top left corner at `x` and `y`."""
        for number, line in enumerate(lines):
            middle = y + (number + 0.5) * LINE_HEIGHT
            self.labels += [label._replace(x=x + label.x, y=middle) for label in line]
