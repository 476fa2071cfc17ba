"""The links of NumPy's operations that compute new values, in the form of `copy_links.py`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from ...core import Index, Layout
from .. import links
from ..index_links import chosen_where
from ..links import StridedLink
from .copy_links import Array, Pairs, Tracer


def each_element(out: Array, *operands: Any) -> Pairs:
    return [(value, links.elementwise(np.shape(value), out.shape)) for value in operands]


def _first(out: Array, a: Array, *_: Any, **__: Any) -> Pairs:
    return each_element(out, a)


def _where(out: Array, condition: Any, x: Any, y: Any) -> Pairs:
    return [
        *each_element(out, condition),
        (x, chosen_where(condition, np.shape(x), out.shape)),
        (y, chosen_where(np.logical_not(condition), np.shape(y), out.shape)),
    ]


def _reduction(out: Array, a: Array, axis: Any = None, *_: Any) -> Pairs:
    axes = range(a.ndim) if axis is None else [int(n) % max(a.ndim, 1) for n in np.ravel(axis)]
    return [(a, links.reduced(a.shape, axes, out.shape))]


@dataclass(frozen=True)
class _Running:
    """Each output element uses the input up to its own place on an axis."""

    axis: int
    size: int

    def sources(self, output_index: Index) -> Iterator[Index]:
        return self._along(output_index, range(output_index[self.axis] + 1))

    def targets(self, input_index: Index) -> Iterator[Index]:
        return self._along(input_index, range(input_index[self.axis], self.size))

    def _along(self, index: Index, entries: range) -> Iterator[Index]:
        return ((*index[: self.axis], entry, *index[self.axis + 1 :]) for entry in entries)


def _cumulative(out: Array, a: Array, axis: int | None = None) -> Pairs | None:
    if a.shape != out.shape:
        return None
    return [(a, _Running((axis or 0) % a.ndim, a.shape[axis or 0]))]


def _labelled(
    out: Array,
    operands: Sequence[Any],
    inputs: Sequence[Sequence[Hashable]],
    output: Sequence[Hashable],
) -> Pairs:
    return [
        (operand, links.by_labels(np.shape(operand), labels, out.shape, output))
        for operand, labels in zip(operands, inputs, strict=True)
    ]


def _matmul(out: Array, a: Array, b: Array) -> Pairs:
    return list(zip((a, b), links.matrix_product(a.shape, b.shape, out.shape), strict=True))


def _tensordot(out: Array, a: Array, b: Array, axes: Any = 2) -> Pairs:
    summed = axes if np.iterable(axes) else (range(-axes, 0), range(axes))
    inputs = [[(side, axis) for axis in range(each.ndim)] for side, each in enumerate((a, b))]
    for labels, own in zip(inputs, summed, strict=True):
        for pair, axis in enumerate(np.ravel(own)):
            labels[axis] = (-1, pair)
    return _labelled(
        out, (a, b), inputs, [label for label in inputs[0] + inputs[1] if label[0] >= 0]
    )


def _dot(shared_axis: int, out: Array, a: Any, b: Any) -> Pairs:
    if not np.ndim(a) or not np.ndim(b):
        return each_element(out, a, b)
    return _tensordot(out, a, b, (-1, max(shared_axis, -b.ndim)))


def _outer(out: Array, a: Array, b: Array) -> Pairs:
    columns, loops = b.size, (a.size, b.size)
    writes = Layout(loops, (columns, 1))
    return [
        (a, StridedLink(a.shape, out.shape, Layout(loops, (1, 0)), writes)),
        (b, StridedLink(b.shape, out.shape, Layout(loops, (0, 1)), writes)),
    ]


def einsum_labels(
    subscripts: str, orders: Sequence[int]
) -> tuple[list[list[Hashable]], list[Hashable]]:
    """The labels of each operand and of the output. Axes under `...` count from the right."""
    given, arrow, wanted = subscripts.replace(" ", "").partition("->")
    terms = given.split(",")
    extra = [
        order - len(term) + 3 if "..." in term else 0
        for term, order in zip(terms, orders, strict=True)
    ]
    if not arrow:
        once = [label for label, count in Counter(given).items() if count == 1 and label.isalpha()]
        wanted = "..." + "".join(sorted(once))

    def spelled(term: str, hidden: int) -> list[Hashable]:
        before, _, after = term.partition("...")
        return [*before, *range(-hidden, 0), *after]

    return list(map(spelled, terms, extra)), spelled(wanted, max(extra))


def _einsum(out: Array, subscripts: str, *operands: Any) -> Pairs:
    return _labelled(out, operands, *einsum_labels(subscripts, [*map(np.ndim, operands)]))


COMPUTATIONS: dict[str, Tracer] = {
    **dict.fromkeys(("sum", "prod", "mean", "std", "var", "median", "any", "all"), _reduction),
    **dict.fromkeys(("max", "min", "amax", "amin", "argmax", "argmin", "ptp"), _reduction),
    **dict.fromkeys(("nansum", "nanmean", "nanmax", "nanmin", "count_nonzero"), _reduction),
    **dict.fromkeys(("cumsum", "cumprod"), _cumulative),
    **dict.fromkeys(("round", "around", "nan_to_num"), _first),
    **dict.fromkeys(("clip", "isclose"), each_element),
    "accumulate": lambda out, array, axis=0: _cumulative(out, array, axis),
    "dot": partial(_dot, -2),
    "einsum": _einsum,
    "inner": partial(_dot, -1),
    "matmul": _matmul,
    "linalg.norm": lambda out, x, ord=None, axis=None: _reduction(out, x, axis),
    "outer": _outer,
    "reduce": lambda out, array, axis=0: _reduction(out, array, axis),
    "tensordot": _tensordot,
    "trace": lambda out, a: _einsum(out, "ii...", a) if len(a) == a.shape[1] else None,
    "where": _where,
}
