"""Links (maps from input to output elements) given by tests on indices, as in causal attention."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, product
from operator import eq, ge, le
from typing import NamedTuple

from ...core import Index, Shape
from .axis_maps import AxisMap, LabelMap
from .link import Link, LinkSearchLimit

_LONGEST_AXIS = 200_000


def anywhere(own: int, other: int) -> bool:
    return True


_ALONG_ONE_AXIS = (eq, le, ge, anywhere)


class Relation(NamedTuple):
    """A test on an entry of the input's index and one of the output's. Axes may be negative."""

    input_axis: int
    output_axis: int
    holds: Callable[[int, int], bool]


@dataclass(frozen=True)
class Related:
    """Links every pair of elements that passes all the `relations`, of which there may be none."""

    input: Shape
    output: Shape
    relations: Sequence[Relation] = ()

    def axis_map(self) -> AxisMap:
        pairs = (each[:2] for each in self.relations if each.holds in _ALONG_ONE_AXIS)
        return [LabelMap.of_pairs(self.input, self.output, pairs)]

    def sources(self, output_index: Index) -> Iterator[Index]:
        entries = _whole(self.input)
        for own, other, holds in self.relations:
            entries[own] = [entry for entry in entries[own] if holds(entry, output_index[other])]
        yield from product(*entries)

    def targets(self, input_index: Index) -> Iterator[Index]:
        entries = _whole(self.output)
        for other, own, holds in self.relations:
            entries[own] = [entry for entry in entries[own] if holds(input_index[other], entry)]
        yield from product(*entries)


def _whole(shape: Shape) -> list[Sequence[int]]:
    if max(shape, default=0) > _LONGEST_AXIS:
        raise LinkSearchLimit
    return [range(size) for size in shape]


@dataclass(frozen=True)
class Either:
    """The union of several links, for an input that an operation uses in several ways."""

    links: Sequence[Link]

    def axis_map(self) -> AxisMap:
        return self.links[0].axis_map()

    def sources(self, output_index: Index) -> Iterator[Index]:
        return _once(chain.from_iterable(link.sources(output_index) for link in self.links))

    def targets(self, input_index: Index) -> Iterator[Index]:
        return _once(chain.from_iterable(link.targets(input_index) for link in self.links))


def _once(indices: Iterator[Index]) -> Iterator[Index]:
    seen = set()
    for index in indices:
        if index not in seen:
            seen.add(index)
            yield index
