"""A laid-out picture: a few kinds of mark at fixed places, with y running down.

A colour is either "#rrggbb" or a tone, which the page's theme resolves.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from ..core import Index
from .model import Block, Look
from .text import Rich, Run

CHARACTER = 0.6
"""The width of a character in the fixed-width font, as a share of the font size."""
LINE = 17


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
    size: float = 11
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
    """`cut_axes` lists, by the key of a block, the axes of which only a part is drawn."""

    width: float
    height: float = 0
    cells: list[Cell] = field(default_factory=list)
    labels: list[Label] = field(default_factory=list)
    rings: list[Ring] = field(default_factory=list)
    curves: list[Curve] = field(default_factory=list)
    rasters: list[Raster] = field(default_factory=list)
    targets: dict[str, dict[Index, Target]] = field(default_factory=dict)
    cut_axes: dict[str, list[int]] = field(default_factory=dict)

    def hit(self, x: float, y: float) -> tuple[Block, Index] | None:
        for targets in self.targets.values():
            for target in targets.values():
                if (index := target.index_at(x, y)) is not None:
                    return target.block, index
        return None

    def add_cells(
        self,
        block: Block,
        centres: Iterable[tuple[Index, float, float]],
        width: float,
        height: float,
        font_size: float,
    ) -> None:
        """Draw some elements of a block, and ring the selected and related ones among them."""
        targets = self.targets.setdefault(block.key, {})
        for index, x, y in centres:
            look = block.look(index)
            targets[index] = Target(block, index, x, y, width, height, look)
            text = look.text if len(look.text) <= 12 else look.text[:11] + "…"
            size = min(font_size, round((width - 4) / (CHARACTER * max(len(text), 1)), 1))
            fill, opacity, ink = look.fill, 1.0, "on-cell"
            if look.style == "faded":
                fill, ink = "well", "muted"
            elif look.style == "ghost":
                opacity, ink = 0.25, "ink"
                self.rings.append(Ring(x, y, width - 3, height - 3, "muted", 1, "dashed"))
            elif look.style == "flagged":
                corner = (x + width / 2 - 5, y - height / 2 + 5)
                self.rings.append(Ring(*corner, 2, 2, "flag", 3))
            key = "" if look.identity is None else f"{block.key}:{look.identity}"
            self.cells.append(
                Cell(x, y, width - 2, height - 2, fill, opacity, text, ink, size, key)
            )
        for index in block.related:
            if target := targets.get(index):
                self.rings.append(Ring(target.x, target.y, width - 2, height - 2, "accent", 2))
        if block.selected is not None and (target := targets.get(block.selected)):
            self.add_selection(target.x, target.y, width, height)

    def add_selection(self, x: float, y: float, width: float, height: float) -> None:
        # The ring of paper inside the accent keeps it visible on any fill.
        self.rings.append(Ring(x, y, width - 2, height - 2, "paper", 2))
        self.rings.append(Ring(x, y, width + 2, height + 2, "accent", 3))

    def add_text(self, lines: list[list[Label]], x: float, y: float) -> None:
        for number, line in enumerate(lines):
            middle = y + (number + 0.5) * LINE
            self.labels += [label._replace(x=x + label.x, y=middle) for label in line]


def text_width(lines: list[list[Label]]) -> float:
    return max(last.x + len(last.text) * last.size * CHARACTER for *_, last in lines)


def set_text(phrases: Iterable[Rich], size: float, room: float) -> list[list[Label]]:
    """Fill lines with phrases, two spaces apart. One that is too long for a line is cut short."""
    advance, limit = size * CHARACTER, int(room / (size * CHARACTER) + 0.01)
    lines: list[list[Label]] = []
    column = limit
    for phrase in phrases:
        runs = [Run(part, "muted") if isinstance(part, str) else part for part in phrase]
        if not (length := sum(len(run.text) for run in runs)):
            continue
        if column + length > limit:
            lines.append([])
            column = 0
        for run in runs:
            left = limit - column
            text = run.text if len(run.text) <= left else run.text[: max(left - 1, 0)] + "…"
            if left > 0 and text.strip():
                start = round((column + len(text) - len(text.lstrip())) * advance, 1)
                weight: Literal["normal", "bold"] = "bold" if run.bold else "normal"
                lines[-1].append(Label(start, 0, text.strip(), run.tone, size, "left", weight))
            column += len(text)
        column += 2
    return lines
