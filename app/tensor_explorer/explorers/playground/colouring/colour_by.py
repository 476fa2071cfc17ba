"""Finds each element's index along the axis chosen in the *Colour by* menu, even after reshapes."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from math import prod
from operator import attrgetter
from typing import Any, NamedTuple

from ....analysis.traps.history import History
from ....core import Layout
from ....traces.factors import Factor, Factors, axis_name
from ....traces.links import SameCells
from ....traces.links.axis_maps import StrideMap
from ....traces.model import Kind, Operand, Step

EntryLookup = Callable[[Sequence[Any]], Any]
"""A function from an index to an entry. It also works on NumPy arrays of indices."""
MAX_MOVES = 16


class ColourBy(NamedTuple):
    """An axis to colour cells by. If it was chosen by number, `owner` is its tensor and number."""

    name: str
    factors: Factors
    owner: tuple[Operand, int] | None = None

    @property
    def size(self) -> int:
        if self.owner:
            return self.owner[0].tensor.shape[self.owner[1]]
        return prod(factor.size for factor in self.factors)

    @classmethod
    def of_axis(cls, operand: Operand, axis: int) -> "ColourBy":
        factors = operand.axes[axis] if operand.axes else ()
        return cls(axis_name(factors) or f"axis {axis}", factors, (operand, axis))


def colour_by_options(operands: Sequence[Operand]) -> dict[str, ColourBy]:
    """The axes on offer by their `colour` setting: all named ones, and the first tensor's."""
    options: dict[str, ColourBy] = {}
    for axis in (axis for operand in operands for axis in operand.axes):
        for factor, _ in _all_factors(axis):
            if factor.name:
                options.setdefault(factor.name, ColourBy(factor.name, (factor,)))
    for first in operands[:1]:
        options |= {f"axis {n}": ColourBy.of_axis(first, n) for n in range(len(first.tensor.shape))}
    return {key: colour_by for key, colour_by in options.items() if colour_by.size > 1}


def entry_lookup(operand: Operand, colour_by: ColourBy, history: History) -> EntryLookup | None:
    """A function from an element's index to its entry of the chosen axis, or None if unknown.

    The search goes back through views and copies to the earliest tensor that has the axis, since a
    wrong reshape gives the axis's name to other elements.
    """
    own, moves = _direct_lookup(operand, colour_by), list[StrideMap]()
    found = own and (own, 0)
    for step in islice(history.ancestors(operand), MAX_MOVES):
        step_moves = _moves(step)
        if not step_moves or (colour_by.owner and step.output.key == colour_by.owner[0].key):
            break
        moves += reversed(step_moves)
        if earlier := _direct_lookup(step.inputs[0], colour_by):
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


def _all_factors(factors: Factors, inner: int = 1) -> Iterator[tuple[Factor, int]]:
    """Yield each factor (sub-axis) of an axis, nested ones too, with its stride along the axis."""
    for place, factor in enumerate(factors):
        stride = inner * prod(each.size for each in factors[place + 1 :])
        yield factor, stride
        yield from _all_factors(factor.parts, stride)


def _direct_lookup(operand: Operand, colour_by: ColourBy) -> EntryLookup | None:
    """The lookup for a tensor that has the axis itself, whole or merged into another."""

    def along(axis: int, stride: int) -> EntryLookup:
        return lambda index: index[axis] // stride % colour_by.size

    if colour_by.owner and colour_by.owner[0].key == operand.key:
        return along(colour_by.owner[1], 1)
    for attribute in map(attrgetter, ("origin", "identity", "name")):
        wanted = [(attribute(factor), factor.size) for factor in colour_by.factors]
        for axis, factors in enumerate(operand.axes):
            pieces = [(factors, 1), *(((each,), stride) for each, stride in _all_factors(factors))]
            for piece, stride in pieces:
                own = [(attribute(factor), factor.size) for factor in piece]
                if own == wanted and own and all(each != "" for each, _ in own):
                    return along(axis, stride)
    return None


def _moves(step: Step) -> list[StrideMap]:
    """The stride changes by which a view or copy moved its input, or [] if it did anything else."""
    if step.kind not in (Kind.VIEW, Kind.COPY) or len(step.inputs) != 1:
        return []
    before, after = step.inputs[0].tensor, step.output.tensor
    link = SameCells(before.layout, after.layout) if step.kind is Kind.VIEW else step.links[0]
    # Such views can read storage that belongs to no element of the input.
    if step.kind is Kind.VIEW and (before.dtype != after.dtype or "as_strided" in step.operation):
        return []
    stages = (link and link.axis_map()) or []
    step_moves = [move for move in stages if isinstance(move, StrideMap) and _is_nested(move.input)]
    return step_moves if len(step_moves) == len(stages) else []


def _by_stride(layout: Layout) -> list[int]:
    """The axes of more than one entry, from the shortest stride to the longest."""
    long = (axis for axis, size in enumerate(layout.shape) if size > 1)
    return sorted(long, key=lambda axis: abs(layout.strides[axis]))


def _is_nested(layout: Layout) -> bool:
    """Whether each stride exceeds the reach of all shorter ones, so that no elements overlap."""
    reach = 0
    for axis in _by_stride(layout):
        if abs(layout.strides[axis]) <= reach:
            return False
        reach += abs(layout.strides[axis]) * (layout.shape[axis] - 1)
    return True


def _index_at(layout: Layout, position: Any) -> list[Any]:
    """The index at a storage position, or at an array of them, in a layout that `_is_nested`."""
    backs = (min(by, 0) * (size - 1) for size, by in zip(layout.shape, layout.strides, strict=True))
    rest, index = position - layout.offset - sum(backs), [0] * len(layout.shape)
    for axis in reversed(_by_stride(layout)):
        entry, rest = divmod(rest, abs(layout.strides[axis]))
        index[axis] = entry if layout.strides[axis] > 0 else layout.shape[axis] - 1 - entry
    return index
