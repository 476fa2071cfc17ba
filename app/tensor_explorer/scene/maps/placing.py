"""Fits a map into its room: chooses how much to show, and bends it into columns or into a U."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from math import inf
from typing import Literal, NamedTuple

from ..style import Box
from .cuboids import Scale
from .model import Boxes, MapBox, boxes_drawn, cached_on_boxes
from .routes import Wire, rows_and_wires
from .stacking import LANE, Band, Detail, Stack, Stacker

MAX_ZOOM = 1.9
TURN = 14
"""The room above and below columns, for the wires that pass from one to the next."""
_GUTTER = 26
_MIN_COLUMN, _MAX_COLUMNS, _MAX_ACROSS = 190, 4, 4
_MAX_BOXES = 40
_DEPTHS = ((0, 1), (0, 2), (1, 1), (1, 2), (2, 2))
"""How deep all boxes are opened, and how deep the main ones, from the plainest map on."""
Tensors = Literal["all", "changes", "few"]


class Origin(NamedTuple):
    """Where a row begins. In the rising half of a U, it runs to the left and upwards."""

    x: float
    y: float
    sign: int = 1

    def at(self, across: float, along: float) -> "Origin":
        return Origin(self.x + self.sign * across, self.y + self.sign * along, self.sign)


class Layout(NamedTuple):
    """A map's `columns`, with the `origins` of all their rows."""

    columns: Sequence[Stack]
    origins: Sequence[Origin]
    wires: Sequence[Wire]
    detail: Detail
    size: Box

    def zoom_in(self, room: Box) -> float:
        return min(room.width / self.size.width, room.height / self.size.height, MAX_ZOOM)


@cached_on_boxes
def best_layout(boxes: Boxes, room: Box) -> Layout:
    """The most detailed layout that fits. If none does, it is too high, and scrolls."""
    # A projector's room goes to larger words before it goes to more boxes.
    least = min(max(min(room.width / 760, room.height / 480), 1), 1.55)
    room = Box(room.width / least, room.height / least)
    is_u = bool(_nested_skips(rows_and_wires(boxes, 1, False)[1])) and room.width >= 280

    def laid_out(opened: frozenset[MapBox], tensors: Tensors, growth: float = 1) -> Layout:
        face = (
            Box(46, 20) if tensors == "few" or room.width < 400 else Box(68 * growth, 30 * growth)
        )
        drawn = [x for box in boxes_drawn(boxes, opened) for x in box.outputs[:1]]
        scale = Scale(drawn, face)
        widest = max((scale.cuboid(tensor).size.width for tensor in drawn), default=0)
        detail = Detail(opened, tensors, scale, max(widest / 2, 16))
        return _as_u(boxes, detail, room) if is_u else _in_columns(boxes, detail, room)

    def fits(layout: Layout) -> bool:
        return layout.zoom_in(room) >= 0.999 and not any(x.is_cramped for x in layout.columns)

    def fitting(opened: frozenset[MapBox]) -> Layout | None:
        return next(filter(fits, (laid_out(opened, each) for each in ("changes", "few"))), None)

    tried = [_opened(boxes, 0, 0)]
    if not (best := fitting(tried[0])):
        return laid_out(tried[0], "few")
    for depths in () if is_u else _DEPTHS:
        if (opened := _opened(boxes, *depths)) in tried:
            continue
        tried.append(opened)
        # Only the main boxes are worth a tight map.
        is_worth_it = len(boxes) + sum(box.size for box in opened) <= _MAX_BOXES
        if not is_worth_it or (best.detail.is_tight and tried[2:]):
            break
        layout = laid_out(opened, "changes") if tried[2:] else fitting(opened)
        if not (layout and fits(layout)):
            break
        best = layout
    # What height is left goes to more tensors, and then to larger ones.
    for growth in (1, 1.5):
        if best.detail.is_tight or best.size.height > 0.85 * room.height:
            break
        fuller = laid_out(frozenset(best.detail.opened), "all", growth)
        if not fits(fuller) or len(fuller.columns) > len(best.columns):
            break
        best = fuller
    return best


def _opened(boxes: Boxes, depth: int, main_depth: int) -> frozenset[MapBox]:
    """The boxes to draw as frames. One that is alone is always opened."""
    found = set[MapBox]()
    own = [box for box in boxes if box.look not in ("input", "end")]
    for box in own:
        if box.inside and (not own[1:] or depth > 0 or (box.is_main and main_depth > 0)):
            levels = (depth - bool(own[1:]), main_depth - bool(own[1:]))
            goes_on = max(levels) > 0 or box.size == 1
            found |= {box, *(_opened(box.inside(), *levels) if goes_on else ())}
    return frozenset(found)


def _in_columns(boxes: Boxes, detail: Detail, room: Box) -> Layout:
    """The fewest columns in which the map is about as large as it can be."""
    stacker = Stacker(boxes, detail, _MAX_ACROSS)
    while stacker.across > 1 and stacker.widths(range(len(stacker.rows)))[0] > room.width:
        stacker = Stacker(boxes, detail, stacker.across - 1)
    rows = range(len(stacker.rows))
    whole = stacker.stack(rows, min(stacker.widths(rows)[1], room.width))
    best = _side_by_side([whole], stacker)
    for count in range(2, _MAX_COLUMNS + 1):
        spans = [range(*x) for x in pairwise([0, *_cuts(whole, stacker.wires, count), rows.stop])]
        least, wanted = zip(*map(stacker.widths, spans), strict=True)
        least = tuple(
            max(low, min(high, _MIN_COLUMN)) for low, high in zip(least, wanted, strict=True)
        )
        free = room.width - _GUTTER * (len(spans) - 1)
        # Narrower columns would wrap their words, which is only worth it to fit.
        if len(spans) < count or free < sum(wanted if best.zoom_in(room) >= 1 else least):
            break
        share = min((free - sum(least)) / max(sum(wanted) - sum(least), 1), 1)
        widths = (low + (high - low) * share for low, high in zip(least, wanted, strict=True))
        layout = _side_by_side([*map(stacker.stack, spans, widths)], stacker)
        gain = layout.zoom_in(room) / best.zoom_in(room)
        if gain > (1.2 if best.zoom_in(room) >= 1 else 1):
            best = layout
    return best


def _side_by_side(columns: Sequence[Stack], stacker: Stacker) -> Layout:
    origins, left, height = list[Origin](), 0.0, 0.0
    for column in columns:
        top = TURN * (column is not columns[0])
        origins += stacked(column.bands, Origin(left + column.sides[0], top))
        height = max(height, top + column.height + TURN * (column is not columns[-1]))
        left += column.full_width + _GUTTER
    return Layout(columns, origins, stacker.wires, stacker.detail, Box(left - _GUTTER, height))


def stacked(bands: Sequence[Band], first: Origin) -> Iterator[Origin]:
    tops = accumulate((band.height + band.gap for band in bands[:-1]), initial=0.0)
    return (first.at(0, top) for top in tops)


def _cuts(stack: Stack, wires: Sequence[Wire], count: int) -> list[int]:
    """The rows that begin the later columns, where few wires pass and none passes two cuts."""
    tops = [origin.y for origin in stacked(stack.bands, Origin(0, 0))]
    cuts, height = [0], stack.height
    for left in range(count, 1, -1):
        wanted, costs = tops[cuts[-1]] + (height - tops[cuts[-1]]) / left, {}
        for row in range(cuts[-1] + 1, len(tops)):
            passing = [wire for wire in wires if wire.start < row <= wire.stop]
            sources = {wire.source for wire in passing}
            has_boxes = any(source.look != "input" for source in sources)
            if has_boxes and len(sources) <= 2 and all(wire.start >= cuts[-1] for wire in passing):
                costs[row] = abs(tops[row] - wanted) + 30 * len(sources) + 10 * len(passing)
        cuts += [min(costs, key=costs.__getitem__)] if costs else []
    return cuts[1:]


def _nested_skips(wires: Sequence[Wire]) -> list[Wire]:
    """The skips of a U, from the outermost: each is within the last, on a smaller picture."""
    best: dict[Wire, list[Wire]] = {}
    skips = [wire for wire in wires if wire.is_skip and _columns_of(wire.source)]
    for wire in sorted(skips, key=lambda each: each.stop - each.start):
        inside = (
            inner
            for other, inner in best.items()
            if wire.start < other.start and other.stop < wire.stop
            if _columns_of(other.source) <= _columns_of(wire.source)
        )
        best[wire] = [wire, *max(inside, key=len, default=[])]
    nested = max(best.values(), key=len, default=[])
    return nested if len({_columns_of(wire.source) for wire in nested}) > 1 else []


def _as_u(boxes: Boxes, detail: Detail, room: Box) -> Layout:
    """Down the left and up the right, with each skip level, and each level further in."""
    stacker = Stacker(boxes, detail, 1)
    skips, rows = _nested_skips(stacker.wires), stacker.rows
    lowest = range(skips[-1].start, skips[-1].stop)
    turn = 1 + max(lowest, key=lambda row: (-(_columns_of(rows[row][0][0]) or inf), row))
    indent = min(max(room.width - 340, 16) / 4 / len(skips), 26)
    half = (room.width - _GUTTER) / 2 - indent * len(skips)
    spans = range(turn), range(turn, len(rows))
    falling, rising = (stacker.stack(each, min(stacker.widths(each)[1], half)) for each in spans)
    width = falling.full_width + rising.full_width + 2 * indent * len(skips)
    width = min(width + 3 * _GUTTER, room.width)
    origins = [
        *stacked(falling.bands, Origin(falling.sides[0], 0)),
        *stacked(rising.bands, Origin(width - rising.sides[0], rising.height, -1)),
    ]
    bands = [*falling.bands, *rising.bands]

    def move(moved: range, inwards: float, down: float) -> None:
        for row in moved:
            origins[row] = origins[row].at(inwards, 0)._replace(y=origins[row].y + down)

    for skip in skips:
        leaves = origins[skip.start].y + bands[skip.start].height + LANE / 2
        arrives = origins[skip.stop].y - bands[skip.stop].strands[0].items[0].height / 2
        move(range(skip.start, turn), 0, max(arrives - leaves, 0))
        move(range(turn, skip.stop + 1), 0, max(leaves - arrives, 0))
        move(range(skip.start + 1, skip.stop), indent, 0)
    height = max(origins[turn - 1].y + bands[turn - 1].height, origins[turn].y) + TURN
    return Layout([falling, rising], origins, stacker.wires, detail, Box(width, height))


def _columns_of(box: MapBox) -> int:
    """The last size of a box's picture, or 0 if its tensor has too few axes to be one."""
    return max((tensor.shape[-1] for tensor in box.outputs if tensor.shape[2:]), default=0)
