"""Reverses and composes links, which map an operation's input elements to its output elements."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

from ...core import Index, Layout, Shape
from .axis_maps import AxisMap, MapStage, StrideMap
from .link import Filtered, Link, LinkSearchLimit
from .strided import same_order

Node = TypeVar("Node")
_Moves = dict[int, list[tuple[int, Callable[[Index], Iterator[Index]]]]]
_MAX_VISITS = 20_000


@dataclass(frozen=True)
class Inverse:
    """A link with its input and output swapped, which is the way that a gradient flows."""

    link: Link

    def axis_map(self) -> AxisMap:
        return [stage.reversed() for stage in reversed(self.link.axis_map())]

    def sources(self, output_index: Index) -> Iterator[Index]:
        return self.link.targets(output_index)

    def targets(self, input_index: Index) -> Iterator[Index]:
        return self.link.sources(input_index)


@dataclass(frozen=True)
class SameCells:
    """Links the elements of two layouts that read the same positions of one storage."""

    input: Layout
    output: Layout

    def axis_map(self) -> AxisMap:
        return [StrideMap(self.input, self.output)]

    def sources(self, output_index: Index) -> Iterator[Index]:
        return self.input.indices_at(self.output.position(output_index))

    def targets(self, input_index: Index) -> Iterator[Index]:
        return self.output.indices_at(self.input.position(input_index))


def untouched(shape: Shape, written: Link | None) -> Link:
    """Link the elements that a write leaves as they were. `written` is as in `Step`."""

    def is_kept(index: Index) -> bool:
        return written is not None and next(written.targets(index), None) is None

    return Filtered(same_order(shape, shape), is_kept)


@dataclass(frozen=True)
class _ComposedLink:
    """The link from node `first` to node `last` of a graph of links.

    Each of the `edges` is (input node, output node, link), with the nodes as numbers.
    """

    edges: Sequence[tuple[int, int, Link]]
    first: int
    last: int

    def axis_map(self) -> AxisMap:
        """The map along the shortest path. The edges were listed breadth first from `last`."""
        onwards = {source: (target, link) for source, target, link in reversed(self.edges)}
        stages, node = list[MapStage](), self.first
        while node != self.last:
            node, link = onwards[node]
            stages += link.axis_map()
        return stages

    @cached_property
    def _moves(self) -> tuple[_Moves, ...]:
        """The moves backwards and forwards from each node that depends on `first`."""
        users = defaultdict(list)
        for source, target, link in self.edges:
            users[source].append((target, link))
        backwards: _Moves = defaultdict(list)
        forwards: _Moves = defaultdict(list)
        waiting = [self.first]
        while waiting:
            source = waiting.pop()
            for target, link in users.pop(source, ()):
                backwards[target].append((source, link.sources))
                forwards[source].append((target, link.targets))
                waiting.append(target)
        return backwards, forwards

    def sources(self, output_index: Index) -> Iterator[Index]:
        return _walk(self._moves[0], self.last, output_index, self.first)

    def targets(self, input_index: Index) -> Iterator[Index]:
        return _walk(self._moves[1], self.first, input_index, self.last)


def in_turn(first: Link | None, second: Link | None) -> Link | None:
    """Follow one link and then another."""
    return _ComposedLink([(1, 0, second), (2, 1, first)], 2, 0) if first and second else None


def _walk(moves: _Moves, start: int, index: Index, goal: int) -> Iterator[Index]:
    """Follow an index through the graph depth first, so that the first answers come at once."""
    seen = set()
    trail = [(start, iter([index]))]
    for _ in range(_MAX_VISITS):
        if not trail:
            return
        node, indices = trail[-1]
        if (found := next(indices, None)) is None:
            trail.pop()
        elif (node, found) not in seen:
            seen.add((node, found))
            if node == goal:
                yield found
            trail += [(following, move(found)) for following, move in moves[node]]
    raise LinkSearchLimit


def chained(
    last: Node, made_from: Callable[[Node], Sequence[tuple[Node, Link | None]] | None]
) -> list[tuple[Node, Link | None]]:
    """Compose the links of a composite operation, from each of its inputs to its result `last`.

    `made_from` gives a node's inputs with their links, or None for an input of the whole. A
    composed link is None if some part of its path has no link. It keeps no node alive.
    """
    numbers = {id(last): 0}
    nodes, ends = [last], []
    edges: list[tuple[int, int, Link]] = []
    below: dict[int, list[int]] = defaultdict(list)
    lost = []
    for target, node in enumerate(nodes):  # The list grows as it is read.
        if (inputs := made_from(node)) is None:
            ends.append(target)
        for each, link in inputs or ():
            source = numbers.setdefault(id(each), len(nodes))
            if source == len(nodes):
                nodes.append(each)
            below[target].append(source)
            if link is None:
                lost.append(source)
            else:
                edges.append((source, target, link))
    for source in lost:
        lost += below.pop(source, ())
    return [(nodes[end], None if end in lost else _ComposedLink(edges, end, 0)) for end in ends]
