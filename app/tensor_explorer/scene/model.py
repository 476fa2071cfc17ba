"""The parts from which every explorer puts its scene together."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from ..core import Index, Layout, Shape, Tensor
from .text import Axis, Rich, value_text

Style = Literal["solid", "faded", "ghost", "flagged"]


class Look(NamedTuple):
    """One cell. A cell with an `identity` glides to its new place when the picture changes.

    `remark` is what a screen reader says after the index and the value.
    """

    text: str
    fill: str
    style: Style = "solid"
    identity: int | None = None
    remark: str = ""


def look_of(
    tensor: Tensor, index: Index, fill: str, style: Style = "solid", identity: int | None = None
) -> Look:
    position = tensor.layout.position(index)
    text = value_text(tensor.stored()[position]) if tensor.has_values else "·"
    return Look(text, fill, style, identity, f"storage position {position}")


@dataclass
class Block:
    """Elements that can be picked. `key` names the block to `Explorer.pick`.

    `selected` gets the thick ring and `related` thin ones. If only part of the block fits, that
    part follows them. `caption` is phrases that go under the title, on as many lines as they need.
    """

    key: str
    title: str
    shape: Shape
    axes: Sequence[Axis]
    look: Callable[[Index], Look]
    selected: Index | None = None
    related: Sequence[Index] = ()
    caption: Sequence[Rich] = ()

    @cached_property
    def text_length(self) -> int:
        """How many characters cells need room for, from a sample that stepping does not change."""
        layout = Layout.contiguous(self.shape)
        offsets = {(layout.size - 1) * step // 7 for step in range(8)} if layout.size else set()
        return min(max((len(self.look(layout.index_at(o)).text) for o in offsets), default=1), 9)

    @property
    def cursor(self) -> Index:
        if self.selected is not None:
            return self.selected
        return self.related[0] if self.related else (0,) * len(self.shape)


@dataclass
class Grid(Block):
    """Nested by position: the last axis runs across, the one before it down, and so on."""


@dataclass
class Strip(Block):
    """One axis in a line. `jumps` are arcs from one entry to another."""

    jumps: Sequence[tuple[int, int]] | None = None


@dataclass(kw_only=True)
class Photo(Block):
    """A tensor as pictures. `reading` gives each axis its role, as in "NHWC"."""

    tensor: Tensor
    reading: str


@dataclass(frozen=True)
class Field:
    """A text box for one setting; with `limits`, a whole number. `width` counts characters."""

    setting: str
    label: str
    value: str
    width: int = 12
    limits: tuple[int, int] | None = None
    tone: str = "muted"


@dataclass(frozen=True)
class Choice:
    """One of a few values for a setting. `options` maps each value to its label."""

    setting: str
    label: str
    value: str
    options: Mapping[str, str]
    appearance: Literal["switch", "menu", "cards"] = "switch"


@dataclass(frozen=True)
class Buttons:
    """Each button sets several settings at once. `current` is the label of the one in force."""

    label: str
    presets: Mapping[str, Mapping[str, str]]
    current: str = ""


@dataclass(frozen=True)
class AxisPicker:
    """Moves the selection along one axis of a block."""

    block: Block
    axis: int


Control = Field | Choice | Buttons | AxisPicker


@dataclass(frozen=True)
class Remark:
    """A sentence under the readout, and below it perhaps lines in a fixed-width font."""

    text: Rich
    kind: Literal["plain", "note", "warning"] = "plain"
    figure: Sequence[Rich] = ()


@dataclass
class Scene:
    """`controls` and `blocks` are lists of rows. `readout` is lines about the selection.

    Each of `joins` is a line from a grid to the selected cell of a strip below it, by key. Joined
    strips stand side by side where they fit. If a line would cross a block, none is drawn.
    """

    controls: Sequence[Sequence[Control]]
    blocks: Sequence[Sequence[Block]]
    readout: Sequence[Rich]
    remarks: Sequence[Remark] = ()
    joins: Sequence[tuple[str, str]] = ()

    def block(self, key: str) -> Block | None:
        return next((block for row in self.blocks for block in row if block.key == key), None)
