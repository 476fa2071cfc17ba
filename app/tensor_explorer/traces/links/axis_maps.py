"""Axis maps: reversible records of which input axes of an operation become which output axes."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

from ...core import Layout, Shape


class StrideMap(NamedTuple):
    """Maps axes by their strides: the input and the output are two layouts on the same storage."""

    input: Layout
    output: Layout

    @property
    def shapes(self) -> tuple[Shape, Shape]:
        return self.input.shape, self.output.shape

    def reversed(self) -> StrideMap:
        return StrideMap(self.output, self.input)


class LabelMap(NamedTuple):
    """Maps axes by their labels: those with the same label are one axis, at any size."""

    input: Shape
    input_labels: Sequence[Hashable]
    output: Shape
    output_labels: Sequence[Hashable]

    @staticmethod
    def by_position(input: Shape, output: Shape) -> LabelMap:
        return LabelMap(input, range(len(input)), output, range(len(output)))

    @staticmethod
    def of_pairs(input: Shape, output: Shape, pairs: Iterable[tuple[int, int]]) -> LabelMap:
        """Pair each (input axis, output axis) in `pairs`. The other input axes have no label."""
        goals = {own % len(input): other % len(output) for own, other in pairs}
        return LabelMap(input, [*map(goals.get, range(len(input)))], output, range(len(output)))

    @property
    def shapes(self) -> tuple[Shape, Shape]:
        return self.input, self.output

    def reversed(self) -> LabelMap:
        return LabelMap(self.output, self.output_labels, self.input, self.input_labels)


MapStage = StrideMap | LabelMap
AxisMap = Sequence[MapStage]
"""The stages from a link's input to its output. With none, the axes stay as they are."""
