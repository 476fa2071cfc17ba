"""The parts from which every explorer puts its scene together."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple, Self

from ..core import Index, Layout, Shape, Tensor
from . import facets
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
    text = value_text(tensor.stored(position)) if tensor.has_values else "·"
    return Look(text, fill, style, identity, f"storage position {position}")


ARROW = "→"


class Sign(NamedTuple):
    """Such as "+" or `ARROW`, with perhaps a `label` above it."""

    text: str
    label: str = ""


class Bracket(NamedTuple):
    """A line beside a block that spans one of its axes, or with None all, and a few words."""

    axis: int | None
    text: str
    tone: str


@dataclass
class Block:
    """Elements that can be picked. `key` names the block to `Explorer.pick`.

    `selected` gets the thick ring and `related` thin ones. If only part of the block fits, that
    part follows them. `caption` is phrases that go under the title, on as many lines as they need.
    A `paired` block is to be compared with the next, and stays beside it if the row wraps.
    Its `sign` stands before it, also at the start of a line. `tags` put a letter on a few elements.
    """

    key: str
    title: str
    shape: Shape
    axes: Sequence[Axis]
    look: Callable[[Index], Look]
    selected: Index | None = None
    related: Sequence[Index] = ()
    caption: Sequence[Rich] = ()
    paired: bool = False
    sign: Sign | None = field(default=None, kw_only=True)
    brackets: Sequence[Bracket] = field(default=(), kw_only=True)
    tags: Mapping[Index, str] = field(default_factory=dict, kw_only=True)

    @classmethod
    def of(cls, block: "Block", **more: Any) -> Self:
        """The same elements, to be drawn in another way."""
        return cls(**{each.name: getattr(block, each.name) for each in fields(Block)}, **more)

    @cached_property
    def text_length(self) -> int:
        """How many characters cells need room for, from a sample that stepping does not change."""
        layout = Layout.contiguous(self.shape)
        offsets = {(layout.size - 1) * step // 12 for step in range(13)} if layout.size else set()
        return min(max((len(self.look(layout.index_at(o)).text) for o in offsets), default=1), 9)

    @cached_property
    def directions(self) -> facets.Directions:
        return facets.directions(tuple(axis.role for axis in self.axes))

    @property
    def has_pixels(self) -> bool:
        """Whether the innermost cells are the channels of one pixel."""
        return len(self.directions.across) > 1 and self.axes[-1].role == "C"

    @property
    def cursor(self) -> Index:
        if self.selected is not None:
            return self.selected
        return self.related[0] if self.related else (0,) * len(self.shape)


@dataclass
class Grid(Block):
    """Cells, nested as `directions` says. They may be the pixels of a `source`, taken apart.

    With `heat`, one that does not fit is drawn as heat maps, and is not cut. From the entries of
    all axes but the last two, that gives the width in pixels and the RGBA bytes of one map.
    """

    source: "Photo | None" = None
    heat: Callable[[Index], tuple[int, bytes]] | None = None


@dataclass
class Diagram(Block):
    """A tensor of at least one axis and one element, as labelled boxes."""


@dataclass
class Strip(Block):
    """One axis in a line. `jumps` are arcs from one entry to another.

    An `optional` strip is the first thing to go where there is little room.
    """

    jumps: Sequence[tuple[int, int]] | None = None
    optional: bool = False


@dataclass(kw_only=True)
class Photo(Block):
    """A tensor as pictures. `reading` gives each axis its role, as in "NHWC".

    One that is not `technical` is an illustration, and says nothing of shapes and channels.
    `colours` are (H, W, 4) bytes to draw in place of the values of a single image.
    """

    tensor: Tensor
    reading: str
    technical: bool = True
    colours: Tensor | None = None

    @cached_property
    def directions(self) -> facets.Directions:
        return facets.directions(tuple(self.reading))

    def colour(self, pixel: Index) -> str:
        """Of a pixel of a uint8 tensor with three channels last."""
        return "#{:02x}{:02x}{:02x}".format(*self.tensor.array()[pixel])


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
    """One of a few values for a setting. `options` maps each value to its label.

    `marks` has a CSS class for some of the values. One that is "absent" cannot be chosen.
    A card may have one of the `captions` below its label.
    """

    setting: str
    label: str
    value: str
    options: Mapping[str, str]
    appearance: Literal["switch", "menu", "cards"] = "switch"
    marks: Mapping[str, str] = field(default_factory=dict)
    captions: Mapping[str, Rich] = field(default_factory=dict)


@dataclass(frozen=True)
class Buttons:
    """Each button sets several settings at once. `current` is the label of the one in force.

    `pinned` buttons stay in view on a small screen, where other settings are folded away.
    """

    label: str
    presets: Mapping[str, Mapping[str, str]]
    current: str = ""
    pinned: bool = False


@dataclass(frozen=True)
class AxisPicker:
    """Moves the selection along one axis of a block."""

    block: Block
    axis: int


@dataclass(frozen=True)
class Caution:
    """A button that applies `settings`, to open a warning about a `place` or to close it again."""

    title: str
    place: str
    settings: Mapping[str, str]
    is_open: bool = False


@dataclass(frozen=True)
class Fix:
    """The code that was probably meant. If that is certain, it replaces `old`.

    `start` counts the characters before `old`.
    """

    new: str
    old: str = ""
    start: int | None = None


@dataclass(frozen=True)
class Cautions:
    """The warnings of a run, and the `fix` of the one that is open."""

    entries: Sequence[Caution]
    fix: Fix | None = None


Control = Field | Choice | Buttons | AxisPicker | Cautions


@dataclass(frozen=True)
class Remark:
    """A sentence under the readout, and below it perhaps lines in a fixed-width font.

    One that would give an exercise away has a `veiled` sentence to say in its place.
    One that `leads` stands above the readout, and the picture gives up room for it.
    """

    text: Rich
    kind: Literal["plain", "note", "warning"] = "plain"
    figure: Sequence[Rich] = ()
    veiled: str = ""
    leads: bool = False


@dataclass
class Scene:
    """`controls` and `blocks` are lists of rows. `readout` is lines about the selection.

    Each of `joins` is a line from a grid to the selected cell of a strip below it, by key. If a
    line would cross a block, none is drawn. `focus` is the key of the block that the readout speaks
    of, which stays in view if the picture scrolls. A scene that would give an exercise away has a
    `veiled` one to show in its place.
    """

    controls: Sequence[Sequence[Control]]
    blocks: Sequence[Sequence[Block]]
    readout: Sequence[Rich]
    remarks: Sequence[Remark] = ()
    joins: Sequence[tuple[str, str]] = ()
    focus: str | None = None
    veiled: "Scene | None" = None

    def without_spoilers(self) -> "Scene":
        if self.veiled:
            return self.veiled.without_spoilers()
        remarks = [
            Remark([r.veiled], r.kind, leads=r.leads) if r.veiled else r for r in self.remarks
        ]
        return replace(self, remarks=[r for n, r in enumerate(remarks) if r not in remarks[:n]])

    def block(self, key: str) -> Block | None:
        return next((block for row in self.blocks for block in row if block.key == key), None)
