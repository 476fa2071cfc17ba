"""Links (maps from input to output elements) of matrix products, einsum and running sums."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from math import prod

from ...core import Index, Layout, Shape
from .axis_maps import AxisMap
from .link import Link, WithAxisMap, deferred
from .strided import StridedLink, by_labels, same_order

Label = str | int
"""A letter of an equation, or an axis under its `...`, counted from the right."""


def contracted(
    input_shapes: Sequence[Shape],
    inputs: Sequence[Sequence[Label]],
    output_shape: Shape,
    output: Sequence[Label],
) -> list[Link]:
    """Link each operand of a product whose axes have labels, as in einsum."""
    operands = zip(input_shapes, inputs, strict=True)
    return [by_labels(shape, labels, output_shape, output) for shape, labels in operands]


def _product_labels(left: Shape, right: Shape) -> tuple[list[Label], list[Label]]:
    rows, columns = ["row"][: len(left) - 1], ["column"][: len(right) - 1]
    return [*range(2 - len(left), 0), *rows, "shared"], [
        *range(2 - len(right), 0),
        "shared",
        *columns,
    ]


@lru_cache(maxsize=256)
def matrix_product(left: Shape, right: Shape, output_shape: Shape) -> Sequence[Link]:
    """Link both operands of `left @ right`, which may be vectors or have batch axes."""
    inputs = _product_labels(left, right)
    outer = [label for label in ("row", "column") if label in inputs[0] + inputs[1]]
    output: list[Label] = [*range(len(outer) - len(output_shape), 0), *outer]
    return contracted((left, right), inputs, output_shape, output)


def across_product(left: Shape, right: Shape) -> tuple[Link, Link]:
    """Link the elements that meet in `left @ right`: right to left, and left to right."""
    first, second = _product_labels(left, right)
    return by_labels(right, second, left, first), by_labels(left, first, right, second)


def outer_product(left: Shape, right: Shape, output_shape: Shape) -> list[Link]:
    """Link both operands of an outer product. Each counts as flattened."""
    loops = (prod(left), prod(right))
    return [
        StridedLink(shape, output_shape, Layout(loops, strides), Layout.contiguous(loops))
        for shape, strides in ((left, (1, 0)), (right, (0, 1)))
    ]


def einsum_labels(equation: str, ndims: Sequence[int]) -> tuple[list[list[Label]], list[Label]]:
    """Parse an einsum equation into the labels of each operand and of the output."""
    given, arrow, wanted = equation.replace(" ", "").partition("->")
    terms = given.split(",")
    dotted = [
        ndim - len(term) + 3 if "..." in term else 0
        for term, ndim in zip(terms, ndims, strict=True)
    ]
    if not arrow:
        wanted = "..." + "".join(sorted(c for c in given if c.isalpha() and given.count(c) == 1))

    def spelled(term: str, hidden: int) -> list[Label]:
        before, dots, after = term.partition("...")
        return [*before, *range(-hidden if dots else 0, 0), *after]

    return list(map(spelled, terms, dotted)), spelled(wanted, max(dotted))


@deferred
def lanes(shape: Shape, axis: int) -> Link:
    """Link each output element to the whole line of inputs along the axis, as in softmax."""
    labels = range(len(shape))
    link = by_labels(shape, labels, shape, [-1 if label == axis else label for label in labels])
    return WithAxisMap(link, ())


@dataclass(frozen=True)
class _RunningTotal:
    """Links each output element to the input up to its own place on an axis."""

    axis: int
    size: int

    def axis_map(self) -> AxisMap:
        return ()

    def sources(self, output_index: Index) -> Iterator[Index]:
        return self._along(output_index, range(output_index[self.axis] + 1))

    def targets(self, input_index: Index) -> Iterator[Index]:
        return self._along(input_index, range(input_index[self.axis], self.size))

    def _along(self, index: Index, entries: range) -> Iterator[Index]:
        return ((*index[: self.axis], entry, *index[self.axis + 1 :]) for entry in entries)


def running(shape: Shape, axis: int) -> Link:
    """Link a running total, such as cumsum or cumprod."""
    return _RunningTotal(axis, shape[axis]) if shape else same_order((), ())
