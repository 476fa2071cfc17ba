"""A laid-out picture: a few kinds of mark at fixed places, with y running down.

A colour is either "#rrggbb" or a tone, which the page's theme resolves.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import product
from typing import Literal, NamedTuple

from ..core import Index
from .colours import DARK_FILLS
from .model import AxisPicker, Block, Look

CHARACTER = 0.6
"""The width of a character in the fixed-width font, as a share of the font size."""
SMALLEST = 11
"""The size of the smallest type."""
LINE = 16


class Cell(NamedTuple):
    """`x` and `y` are the centre. A cell with a `key` can be found again in the next picture."""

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
    x: float
    y: float
    text: str
    ink: str
    size: float = SMALLEST
    align: Literal["left", "center", "right"] = "center"
    weight: Literal["normal", "bold"] = "normal"
    angle: float = 0


class Ring(NamedTuple):
    x: float
    y: float
    width: float
    height: float
    ink: str
    thickness: float
    dash: Literal["solid", "dashed"] = "solid"


class Curve(NamedTuple):
    x0: float
    y0: float
    x1: float
    y1: float
    bend_x: float
    bend_y: float
    ink: str
    thickness: float


class Raster(NamedTuple):
    """`x` and `y` are the top left corner. `pixels` is RGBA, top row first."""

    x: float
    y: float
    width: float
    height: float
    columns: int
    pixels: bytes


class Flight(NamedTuple):
    """A piece of a pixel that flies from `start` to its cell as the page opens, and is gone."""

    start: Ring
    end: Ring


class Target(NamedTuple):
    """Where a click picks an element. A picture spreads the axes `across` and `down` over it."""

    block: Block
    element: Index
    x: float
    y: float
    width: float
    height: float
    look: Look | None = None
    across: int | None = None
    down: int | None = None

    def parts(self) -> Iterator[tuple[Index, tuple[float, float, float, float]]]:
        """Each element that a click can pick here, with its left, top, right and bottom."""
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
    """`pickers` are controls to go under it, which lead to the elements that are cut away."""

    width: float
    height: float = 0
    cells: list[Cell] = field(default_factory=list)
    labels: list[Label] = field(default_factory=list)
    rings: list[Ring] = field(default_factory=list)
    curves: list[Curve] = field(default_factory=list)
    rasters: list[Raster] = field(default_factory=list)
    flights: list[Flight] = field(default_factory=list)
    targets: dict[str, dict[Index, Target]] = field(default_factory=dict)
    pickers: list[AxisPicker] = field(default_factory=list)

    def hit(self, x: float, y: float) -> tuple[Block, Index] | None:
        for targets in self.targets.values():
            for target in targets.values():
                if (index := target.index_at(x, y)) is not None:
                    return target.block, index
        return None

    def focus(self, preferred: str | None) -> float:
        """How far down the selection is, as a share of the height. `preferred` is a block's key."""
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

        With a `font_size` of 0 they have no text.
        """
        targets: dict[Index, Target] = {}
        for index, x, y in centres:
            look = block.look(index)
            targets[index] = Target(block, index, x, y, width, height, look)
            text = look.text if len(look.text) <= 12 else look.text[:11] + "…"
            size = min(font_size, round((width - 4) / (CHARACTER * max(len(text), 1)), 1))
            if not font_size:
                text, size = "", SMALLEST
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
                Cell(x, y, width - 2, height - 2, fill, opacity, text, ink, size, key)
            )
        self.targets.setdefault(block.key, {}).update(targets)
        for index in block.related:
            if target := targets.get(index):
                self.rings.append(Ring(target.x, target.y, width - 2, height - 2, "accent", 2))
        if block.selected is not None and (target := targets.get(block.selected)):
            self.add_selection(target.x, target.y, width, height)

    def add_selection(self, x: float, y: float, width: float, height: float) -> None:
        # The ring of paper inside the accent keeps it visible on any fill.
        self.rings.append(Ring(x, y, width - 2, height - 2, "paper", 2))
        self.rings.append(Ring(x, y, width + 2, height + 2, "accent", 3))

    def add_line(self, x0: float, y0: float, x1: float, y1: float, ink: str) -> None:
        self.curves.append(Curve(x0, y0, x1, y1, x0, y0, ink, 1))

    def add_text(self, lines: list[list[Label]], x: float, y: float) -> None:
        for number, line in enumerate(lines):
            middle = y + (number + 0.5) * LINE
            self.labels += [label._replace(x=x + label.x, y=middle) for label in line]
