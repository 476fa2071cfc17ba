"""Measures a map's boxes and tensors as one *stack* of rows, from the inputs to the results."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from ...core import Shape
from . import words
from .cuboids import Cuboid, Scale
from .model import Boxes, MapBox
from .routes import Wire, lanes, rows_and_wires

LINE = 13
LANE = 9
"""The distance between two wires that run side by side."""
INSET = 7
"""The room between a frame and what is in it."""
_MAX_TENSORS = 3
_LEAST_REACH = 24
_MIN_FRAME = 125


class Detail(NamedTuple):
    """How much a map shows. `opened` boxes are drawn as frames around their own.

    It draws all `tensors`, those whose shape changes, or only those of them that weights made.
    Half the width of the widest cuboid is its `reach`.
    """

    opened: Collection[MapBox]
    tensors: Literal["all", "changes", "few"]
    scale: Scale
    reach: float

    @property
    def is_tight(self) -> bool:
        return self.tensors == "few"

    @property
    def least_chain(self) -> float:
        return 2 * self.reach + 66

    @property
    def gap(self) -> float:
        return 9 if self.is_tight else 12


@dataclass(eq=False)
class Item:
    """A measured box of that `height`, and below it any tensor's cuboid, with `lines` beside."""

    box: MapBox
    heading: words.Heading
    height: float
    inner: Stack | None = None
    wires: Sequence[Wire] = ()
    cuboid: Cuboid | None = None
    lines: Sequence[words.Line] = ()

    @property
    def tensor_height(self) -> float:
        return max(self.cuboid.size.height, len(self.lines) * LINE) if self.cuboid else 0

    @property
    def tensor_top(self) -> float:
        return self.height and self.bottom + 6

    @property
    def bottom(self) -> float:
        """Where the box ends, with the pile behind it if it stands for several."""
        return self.height + 4 * bool(self.box.repeats)

    @property
    def total(self) -> float:
        return self.tensor_top + self.tensor_height if self.cuboid else self.bottom


class Strand(NamedTuple):
    """A measured chain. Its wire (`spine`) and its shapes (`text`) are so far from its `left`."""

    items: Sequence[Item]
    left: float
    width: float
    spine: float
    text: float


class Band(NamedTuple):
    """A measured row. Below it is a `gap`, which has room for the wires that run across."""

    strands: Sequence[Strand]
    height: float
    gap: float


class Stack(NamedTuple):
    """Some measured `rows` of one `width`, without the room for lanes on the two `sides`."""

    rows: range
    bands: Sequence[Band]
    width: float
    sides: tuple[float, float]

    @property
    def height(self) -> float:
        return sum(band.height + band.gap for band in self.bands) - self.bands[-1].gap

    @property
    def is_cramped(self) -> bool:
        """Whether a frame is too narrow for the words of its boxes and tensors."""
        strands = (each for band in self.bands for each in band.strands)
        frames = [item.inner for each in strands for item in each.items if item.inner]
        within = (each for frame in frames for band in frame.bands for each in band.strands)
        return any(frame.width < _MIN_FRAME or frame.is_cramped for frame in frames) or any(
            each.text + words.width_of(line) > each.width + INSET
            for each in within
            for item in each.items
            for line in item.lines
        )

    @property
    def full_width(self) -> float:
        return self.width + sum(self.sides)


def side_room(wires: Sequence[Wire]) -> tuple[float, float]:
    """The width of the lanes on the main line's side, and on the inner side."""
    found = lanes(wires).items()
    counts = (max((n for x, n in found if x.is_inner == side), default=0) for side in (False, True))
    outer, inner = (count and count * LANE + 3.0 for count in counts)
    return outer, inner


class Stacker:
    """Measures boxes in one `Detail`, with so many chains `across` at most.

    Within a frame, the inputs and the results have no tensors, since those are drawn around it.
    """

    def __init__(self, boxes: Boxes, detail: Detail, across: int, is_framed: bool = False) -> None:
        self.detail, self._is_framed = detail, is_framed
        self.rows, self.wires = rows_and_wires(boxes, across, is_framed)
        self.across = max(map(len, self.rows))
        self._inner = {
            box: Stacker(box.inside(), detail, min(across, 2), True)
            for box in boxes
            if box.inside and box in detail.opened
        }
        self._latest: dict[MapBox, Collection[Shape]] = {}
        """The shapes that were drawn last on the ways to each box's output."""
        self._shown = self._with_tensors(boxes)
        self.last_shapes = self._latest[boxes[-1]]
        self._needs = [[max(map(self._need, chain)) for chain in row] for row in self.rows]
        inputs = [box for box in boxes if box.look == "input"]
        is_plain = not inputs[1:] and any(chain[0] in inputs for chain in self.rows[0])
        self._named_inputs = inputs if is_framed and not is_plain else []

    def sides(self, rows: range) -> tuple[float, float]:
        return side_room([x for x in self.wires if x.start in rows and x.stop in rows])

    def widths(self, rows: range) -> tuple[float, float]:
        """The least width of some rows, and that at which none of their words wrap."""
        lanes, needs = sum(self.sides(rows)), self._needs[rows.start : rows.stop]
        best = max(sum(row) + INSET * (len(row) - 1) for row in needs)
        return lanes + max(map(len, needs)) * self.detail.least_chain, lanes + best

    def stack(self, rows: range, room: float) -> Stack:
        """Measure some rows. They fill the `room`, with their lanes."""
        sides = self.sides(rows)
        width = room - sum(sides)
        shares = [_shares(self._needs[n], width) for n in rows]
        if not self._is_framed:  # Boxes that are alone in their rows are as wide as each other.
            alone = max(
                self._needs[n][0] if not x[1:] else x[0] for n, x in zip(rows, shares, strict=True)
            )
            shares = [row if row[1:] else [min(alone, width)] for row in shares]
        measured = [
            [
                ([self._item(box, share) for box in chain], share)
                for chain, share in zip(self.rows[n], widths, strict=True)
            ]
            for n, widths in zip(rows, shares, strict=True)
        ]
        spine = max(self._spine(row[0][0], self.detail.reach) for row in measured)
        bands = [self._band(row, spine, n) for row, n in zip(measured, rows, strict=True)]
        return Stack(rows, bands, width, sides)

    def _with_tensors(self, boxes: Boxes) -> set[MapBox]:
        shown, mode, latest = set[MapBox](), self.detail.tensors, self._latest
        feeding = {source for box in boxes if "error" in box.pins for source in box.sources}
        for box in boxes:
            before = {shape for source in box.sources for shape in latest[source]}
            before = {*self._inner[box].last_shapes} if box in self._inner else before
            shapes = [tensor.shape for tensor in box.outputs]
            if box.look == "input" or box in boxes[-1].sources:
                is_shown = not self._is_framed
            else:
                is_new = not before.issuperset(shapes)
                is_shown = mode == "all" or (is_new and (mode != "few" or _is_weighty(box, boxes)))
            is_shown |= box in feeding and box.look != "input"
            latest[box] = shapes if is_shown or box.look == "input" else before
            if is_shown and shapes:
                shown.add(box)
        return shown

    def _need(self, box: MapBox) -> float:
        """The width at which nothing of a box or its tensor wraps."""
        need = max(words.heading_width(box), 2 * self.detail.reach)
        for tensor in box.outputs if box in self._shown else ():
            text = words.width_of(words.shape_words(tensor, True))
            need = max(need, 2 * self.detail.reach + INSET + text)
        if inner := self._inner.get(box):
            need = max(need, inner.widths(range(len(inner.rows)))[1]) + 2 * INSET
        return need

    def _item(self, box: MapBox, width: float) -> Item:
        heading = words.heading_of(box, width, not self.detail.is_tight)
        if box.look in ("input", "end"):
            return Item(box, heading, LINE * (box in self._named_inputs))
        height = LINE * len(heading.lines) + (5 if box.look == "operation" else self.detail.gap - 2)
        if not (inner := self._inner.get(box)):
            return Item(box, heading, height)
        stack = inner.stack(range(len(inner.rows)), width - 2 * INSET)
        return Item(box, heading, height + stack.height, stack, inner.wires)

    def _spine(self, items: Sequence[Item], reach: float) -> float:
        """The place of the wire, which runs straight through any frames."""
        inner = (x.inner for x in items if x.inner)
        spines = (INSET + each.sides[0] + each.bands[0].strands[0].spine for each in inner)
        return max(spines, default=reach)

    def _band(self, row: Sequence[tuple[list[Item], float]], main: float, number: int) -> Band:
        detail, strands, left = self.detail, list[Strand](), 0.0
        for items, width in row:
            shown = [item for item in items if item.box in self._shown]
            for item in shown:
                item.cuboid = detail.scale.cuboid(item.box.outputs[0])
            # Side by side, each chain keeps only the room that its own cuboids need.
            widths = (item.cuboid.size.width for item in shown if item.cuboid)
            reach = max([_LEAST_REACH, *widths]) / 2 if row[1:] else detail.reach
            is_on_main_line = not strands and main + reach <= width
            spine = main if is_on_main_line else self._spine(items, reach)
            for item in shown:
                tensors = item.box.outputs[:_MAX_TENSORS]
                most = 3 if tensors[0].name else 1 + bool(row[1:]) + (not detail.is_tight)
                item.lines = words.shape_lines(tensors, width - spine - reach - INSET, most)
            strands.append(Strand(items, left, width, spine, spine + reach + INSET))
            left += width + INSET
        heights = (sum(x.total + detail.gap for x in items) - detail.gap for items, _ in row)
        return Band(strands, max(heights), detail.gap + 7 * self._tracks[number])

    @cached_property
    def _tracks(self) -> list[int]:
        """For each row, how many levels of wires run across below it."""
        tracks: list[set[object]] = [set() for _ in self.rows]
        for wire in self.wires:
            if wire.is_skip:
                tracks[wire.start].add(wire.source)
                if self.rows[wire.stop][1:] or wire.target.look == "end":
                    tracks[wire.stop - 1].add("in")
            elif wire.is_inner:
                tracks[wire.start].add("across")
        return [*map(len, tracks)]


def _is_weighty(box: MapBox, boxes: Boxes) -> bool:
    """Whether a box's tensor is among the few, as all are where there are mostly operations."""
    return box.look == "weights" or 2 * sum(x.look == "operation" for x in boxes) > len(boxes)


def _shares(needs: Sequence[float], width: float) -> list[float]:
    """Share a width among chains, by their needs. None of them gets much less than the others."""
    free = width - INSET * (len(needs) - 1)
    least = [min(need, free / len(needs)) for need in needs]
    spare, weights = (
        free - sum(least),
        [need - low + 1 for need, low in zip(needs, least, strict=True)],
    )
    return [low + spare * weight / sum(weights) for low, weight in zip(least, weights, strict=True)]
