"""Draws the wires of a map, as lines with rounded corners that end in an arrow."""

from collections.abc import Sequence
from itertools import pairwise
from math import dist
from typing import NamedTuple

from ..picture import Curve, Picture, Polygon
from .model import MapBox
from .placing import TURN, Origin
from .routes import Wire, lanes
from .stacking import LANE, Band, Stack

Point = tuple[float, float]
_CORNER = 5
_ARROW = 5


class Ports(NamedTuple):
    """Where wires meet a box: at its start, at its two sides, and after its tensor."""

    entry: Origin
    outer: Origin
    inner: Origin
    exit: Origin


def draw_line(picture: Picture, points: Sequence[Point], ink: str, has_arrow: bool) -> None:
    corners = [*(x for x, after in pairwise(points) if dist(x, after) > 0.5), points[-1]]
    if len(corners) < 2:
        return
    end = corners[-1]
    if has_arrow:
        corners[-1] = (x, y) = _towards(end, corners[-2], _ARROW)
        across, down = ((y - end[1]) * 0.62, (x - end[0]) * 0.62)
        picture.polygons.append(
            Polygon((end[0], x - across, x + across), (end[1], y + down, y - down), ink, 1)
        )
    at = corners[0]
    for before, corner, after in zip(corners, corners[1:], corners[2:], strict=False):
        radius = min(_CORNER, dist(before, corner) / 2, dist(corner, after) / 2)
        start, stop = _towards(corner, before, radius), _towards(corner, after, radius)
        picture.curves += [
            Curve(*at, *start, *at, ink, 1.3),
            Curve(*start, *stop, *corner, ink, 1.3),
        ]
        at = stop
    picture.curves.append(Curve(*at, *corners[-1], *at, ink, 1.3))


def _towards(start: Point, goal: Point, distance: float) -> Point:
    share = min(distance / (dist(start, goal) or 1), 1)
    return start[0] + (goal[0] - start[0]) * share, start[1] + (goal[1] - start[1]) * share


def draw_wires(
    picture: Picture,
    wires: Sequence[Wire],
    columns: Sequence[Stack],
    origins: Sequence[Origin],
    ports: dict[MapBox, Ports],
) -> None:
    stacks = [column for column in columns for _ in column.rows]
    bands = [band for column in columns for band in column.bands]
    beside = lanes(wire for wire in wires if wire.stop in stacks[wire.start].rows)
    crossing: dict[range, list[MapBox]] = {column.rows: [] for column in columns}
    for wire in wires:
        stack, origin, band = stacks[wire.start], origins[wire.start], bands[wire.start]
        start, goal, column = ports[wire.source].exit, ports[wire.target], stack.rows
        is_turn = origin.sign != origins[wire.stop].sign
        if wire.stop in column and not wire.is_skip:
            middle = [origins[wire.stop].at(0, -_ARROW - 4).y]
        elif is_turn and not wire.is_skip:
            middle = [max(start.y, goal.entry.y) + TURN - 2]
        else:
            if wire.stop in column:
                lane = _lane(stack, [origins[row] for row in column], wire, beside[wire])
            else:
                others = crossing[column]
                others += {wire.source}.difference(others)
                edge = max(origins[row].x for row in column) + stack.width + stack.sides[1]
                lane = edge + 8 + 5 * (others.index(wire.source) % 4)
            leaving = [
                *dict.fromkeys(x.source for x in wires if x.start == wire.start and x.is_skip)
            ]
            level = leaving.index(wire.source) if wire.is_skip else len(leaving)
            middle = [origin.at(0, band.height + LANE / 2 + 5 * level).y, lane]
            middle += _arrival(wire, bands[wire.stop], origins[wire.stop], goal, lane)
        points = _corners(start, middle, goal)
        ink = "accent" if wire.is_skip else "muted"
        draw_line(picture, points, ink, wire.target.look != "end")


def _lane(stack: Stack, origins: Sequence[Origin], wire: Wire, number: int) -> float:
    outermost = min(origins, key=lambda origin: origin.x * origin.sign)
    distance = number * LANE + 2
    return outermost.at(stack.width + distance if wire.is_inner else -distance, 0).x


def _arrival(wire: Wire, band: Band, origin: Origin, goal: Ports, lane: float) -> list[float]:
    """The level at which a wire leaves its lane, with the side of the box if it enters there."""
    is_outer = (lane - origin.x) * origin.sign < 0
    nearest = band.strands[0 if is_outer else -1].items[0].box
    if wire.is_skip and nearest is wire.target and wire.target.look != "end":
        side = goal.outer if is_outer else goal.inner
        return [side.y, side.x]
    return [origin.at(0, -_ARROW - 7).y]


def _corners(start: Origin, turns: Sequence[float], goal: Ports) -> list[Point]:
    """A way to each of the `turns`, which are a y and an x by turns, and on to the box."""
    points = [(start.x, start.y)]
    if len(turns) == 1 and abs(start.x - goal.entry.x) < 0.5:
        return [*points, (start.x, goal.entry.y)]
    ending = [goal.entry.x, goal.entry.y] if len(turns) % 2 else []
    for number, value in enumerate([*turns, *ending]):
        points.append((value, points[-1][1]) if number % 2 else (points[-1][0], value))
    return points
