"""Which entry of a chosen axis each element belongs to, also after views have moved it."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from math import prod
from operator import attrgetter
from typing import Any, NamedTuple

from ....analysis.traps.history import History
from ....core import Layout
from ....traces.factors import Factor, Factors, axis_name
from ....traces.links import SameCells
from ....traces.links.courses import Restrided
from ....traces.model import Kind, Operand, Step

Entries = Callable[[Sequence[Any]], Any]
"""From an index to an entry. It works on numbers, and on NumPy arrays of them."""
MAX_MOVES = 16


class Tint(NamedTuple):
    """An axis to colour by. One that was chosen by its number belongs to an `owner`."""

    name: str
    factors: Factors
    owner: tuple[Operand, int] | None = None

    @property
    def size(self) -> int:
        if self.owner:
            return self.owner[0].tensor.shape[self.owner[1]]
        return prod(factor.size for factor in self.factors)

    @classmethod
    def of_axis(cls, operand: Operand, axis: int) -> "Tint":
        factors = operand.axes[axis] if operand.axes else ()
        return cls(axis_name(factors) or f"axis {axis}", factors, (operand, axis))


def tints_among(operands: Sequence[Operand]) -> dict[str, Tint]:
    """By their value of the setting `colour`: all names, and the first tensor's axes by number."""
    tints: dict[str, Tint] = {}
    for axis in (axis for operand in operands for axis in operand.axes):
        for factor, _ in _with_parts(axis):
            if factor.name:
                tints.setdefault(factor.name, Tint(factor.name, (factor,)))
    for first in operands[:1]:
        tints |= {f"axis {n}": Tint.of_axis(first, n) for n in range(len(first.tensor.shape))}
    return {key: tint for key, tint in tints.items() if tint.size > 1}


def entries_in(operand: Operand, tint: Tint, history: History) -> Entries | None:
    """Read off the earliest tensor that has the axis, since a wrong reshape only renames cells."""
    own, moves = _own_entries(operand, tint), list[Restrided]()
    found = own and (own, 0)
    for step in islice(history.ancestors(operand), MAX_MOVES):
        legs = _moves(step)
        if not legs or (tint.owner and step.output.key == tint.owner[0].key):
            break
        moves += reversed(legs)
        if earlier := _own_entries(step.inputs[0], tint):
            found = (earlier, len(moves))
    if not found:
        return None
    read, count = found

    def entries(index: Sequence[Any]) -> Any:
        for move in moves[:count]:
            steps = zip(index, move.output.strides, strict=True)
            index = _index_at(move.input, move.output.offset + sum(i * by for i, by in steps))
        return read(index)

    return entries


def _with_parts(factors: Factors, inner: int = 1) -> Iterator[tuple[Factor, int]]:
    """Each with the number of neighbours that share one of its entries."""
    for place, factor in enumerate(factors):
        run = inner * prod(each.size for each in factors[place + 1 :])
        yield factor, run
        yield from _with_parts(factor.parts, run)


def _own_entries(operand: Operand, tint: Tint) -> Entries | None:
    def along(axis: int, run: int) -> Entries:
        return lambda index: index[axis] // run % tint.size

    if tint.owner and tint.owner[0].key == operand.key:
        return along(tint.owner[1], 1)
    for mark in map(attrgetter, ("origin", "identity", "name")):
        wanted = [(mark(factor), factor.size) for factor in tint.factors]
        for axis, factors in enumerate(operand.axes):
            pieces = [(factors, 1), *(((each,), run) for each, run in _with_parts(factors))]
            for piece, run in pieces:
                marks = [(mark(factor), factor.size) for factor in piece]
                if marks == wanted and marks and all(each != "" for each, _ in marks):
                    return along(axis, run)
    return None


def _moves(step: Step) -> list[Restrided]:
    """How a step moved its one input, if each element of the result can be traced by strides."""
    if step.kind not in (Kind.VIEW, Kind.COPY) or len(step.inputs) != 1:
        return []
    before, after = step.inputs[0].tensor, step.output.tensor
    link = SameCells(before.layout, after.layout) if step.kind is Kind.VIEW else step.links[0]
    # Either of these can look at cells that are no element of the input.
    if step.kind is Kind.VIEW and (before.dtype != after.dtype or "as_strided" in step.operation):
        return []
    course = (link and link.course()) or []
    legs = [leg for leg in course if isinstance(leg, Restrided) and _is_nested(leg.input)]
    return legs if len(legs) == len(course) else []


def _by_stride(layout: Layout) -> list[int]:
    long = (axis for axis, size in enumerate(layout.shape) if size > 1)
    return sorted(long, key=lambda axis: abs(layout.strides[axis]))


def _is_nested(layout: Layout) -> bool:
    """Whether each stride steps over all that the shorter ones reach."""
    reach = 0
    for axis in _by_stride(layout):
        if abs(layout.strides[axis]) <= reach:
            return False
        reach += abs(layout.strides[axis]) * (layout.shape[axis] - 1)
    return True


def _index_at(layout: Layout, position: Any) -> list[Any]:
    backs = (min(by, 0) * (size - 1) for size, by in zip(layout.shape, layout.strides, strict=True))
    rest, index = position - layout.offset - sum(backs), [0] * len(layout.shape)
    for axis in reversed(_by_stride(layout)):
        entry, rest = divmod(rest, abs(layout.strides[axis]))
        index[axis] = entry if layout.strides[axis] > 0 else layout.shape[axis] - 1 - entry
    return index
