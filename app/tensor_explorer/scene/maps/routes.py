"""Sorts a map's boxes into rows, and gives each wire that passes a row a lane beside them."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from .model import Boxes, MapBox, cached_on_boxes

Chain = list[MapBox]
"""Boxes that each feed the next and nothing else."""
Row = list[Chain]
"""Chains side by side, of which none feeds another."""


class Wire(NamedTuple):
    """A wire from a box in row `start` to one in row `stop`. A skip passes a row on the way."""

    source: MapBox
    target: MapBox
    start: int
    stop: int
    is_inner: bool
    """Whether its lane is on the far side from the main line."""

    @property
    def is_skip(self) -> bool:
        return self.stop - self.start > 1


@cached_on_boxes
def rows_and_wires(boxes: Boxes, most_across: int, with_end: bool) -> tuple[list[Row], list[Wire]]:
    """The rows, and the wires that join their chains. A chain alone has a row for each box."""
    chains = _chains(boxes if with_end else boxes[:-1])
    wide: list[Row] = []
    for chain in chains:
        row = wide[-1] if wide else []
        is_apart = row and not any(each[-1] in chain[0].sources for each in row)
        if is_apart and len(row) < most_across and chain[-1].look != "end":
            row.append(chain)
        else:
            wide.append([chain])
    rows: list[Row] = []
    for row in wide:
        row.sort(key=lambda chain: _rank(boxes, chain))
        # A side chain that only brings a mask or a target stands beside the main one's last boxes.
        beside = max(map(len, row[1:]), default=1)
        if not any(chain[0].sources for chain in row[1:]):
            rows += ([[box]] for box in row[0][:-beside])
            row[0] = row[0][-beside:]
        rows.append(row)
    ends = {
        chain[-1]: (number, place)
        for number, row in enumerate(rows)
        for place, chain in enumerate(row)
    }
    wires = [
        Wire(source, chain[0], ends[source][0], number, bool(ends[source][1] or place))
        for number, row in enumerate(rows)
        for place, chain in enumerate(row)
        for source in chain[0].sources
    ]
    return rows, wires


def _rank(boxes: Boxes, chain: Chain) -> tuple[bool, bool, int]:
    """The main line comes first in a row, then any new inputs, and last what needs no input."""
    first = next((box for box in chain if box.look != "input"), chain[0])
    return not chain[0].sources, chain[0].look != "input", boxes.index(first)


def _chains(boxes: Sequence[MapBox]) -> list[Chain]:
    """The chains in the order that they ended, with each input just before its first use."""
    targets: dict[MapBox, list[MapBox]] = {box: [] for box in boxes}
    for box in boxes:
        for source in box.sources:
            targets[source].append(box)
    chains: dict[MapBox, Chain] = {}
    placed = set[MapBox]()
    for box in (each for each in boxes if each.look != "input"):
        inputs = [x for x in box.sources if x.look == "input" and x not in placed]
        chains |= {each: [each] for each in inputs}
        placed.update(inputs)
        goes_on = len(box.sources) == 1 and len(targets[box.sources[0]]) == 1 and box.look != "end"
        chains[box] = [*chains.pop(box.sources[0]), box] if goes_on else [box]
    return [*chains.values()]


def lanes(wires: Iterable[Wire]) -> dict[Wire, int]:
    """A lane for each skip, from 1. The skips from one box share one, and short ones lie inside."""
    spans: dict[tuple[MapBox, bool], list[Wire]] = {}
    for wire in (each for each in wires if each.is_skip):
        spans.setdefault((wire.source, wire.is_inner), []).append(wire)
    found: dict[Wire, int] = {}
    for group in sorted(spans.values(), key=lambda group: group[-1].stop - group[0].start):
        start, stop, side = group[0].start, group[-1].stop, group[0].is_inner
        taken = {
            n for x, n in found.items() if x.is_inner == side and x.start < stop and start < x.stop
        }
        found |= dict.fromkeys(group, min({*range(1, len(taken) + 2)} - taken))
    return found
