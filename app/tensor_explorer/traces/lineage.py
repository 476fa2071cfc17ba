"""Follows one element through a recorded run: where it came from, where it is, and where it went.

It follows stored cells, so only steps that are not views need links (input-to-output element maps).
A *moment* lies between steps (operations): moment n is just before `trace.steps[n]`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from itertools import chain, islice
from typing import NamedTuple, TypeVar

from ..core import Index
from .links import LinkSearchLimit, Untraced
from .model import Kind, Operand, Step, Trace

MAX_FOLLOWED = 256
"""The most elements that are followed through one step, or shown in one operand."""

_NEARBY_STEPS = 8
"""Beyond this many steps from the selection, fewer elements are followed, to stay quick."""

_OPERANDS = 4
"""The cells of one moment may number this many times the limit for one operand."""

_OVERWRITES = {"assign", "copy_", "copyto", "fill", "fill_", "zero_"}
_Item = TypeVar("_Item")


class _StoredCell(NamedTuple):
    """One stored element, by its bytes, so that views with another dtype find it too."""

    storage_number: int
    first_byte: int
    itemsize: int


class _CachedCrossing(NamedTuple):
    """The cached result of following cells through one step. `given` is all that it depends on."""

    given: object
    cells: list[_StoredCell]
    exact: dict[Operand, list[Index]]
    cut_short: bool
    crossed_untraced: bool


@lru_cache(maxsize=1)
def _crossings_from(moment: int, operand: Operand, index: Index) -> dict[Step, _CachedCrossing]:
    """The cache for one selection, which stays the same while a learner moves between steps."""
    return {}


def follow(trace: Trace, step_number: int, operand: Operand, index: Index) -> Lineage:
    """Follow `operand[index]`, an input, output or alias of `trace.steps[step_number]`."""
    return Lineage(trace, step_number, operand, index)


class Lineage:
    """The elements that one selected element came from or went to, in every step.

    Steps are walked only as far as `indices` needs, so read these flags after calling it:
    `cut_short` (more elements are involved than are given), `crossed_untraced` (the trail was lost
    at a step with no link) and `met_gap` (it was lost at steps that were not kept).
    """

    def __init__(self, trace: Trace, step_number: int, operand: Operand, index: Index) -> None:
        self.cut_short = False
        self.crossed_untraced = False
        self.met_gap = False
        self._steps = trace.steps
        # Steps with no gap between them have had the same number of steps left out before them.
        left_out = trace.steps[step_number].number - step_number
        self._moments = {
            each: number + (each not in step.inputs)
            for number, step in enumerate(trace.steps)
            if step.number - number == left_out
            for each in (*step.inputs, step.output, *step.aliases)
        }
        if trace.result is not None and trace.step_count - (len(trace.steps) - 1) == left_out:
            self._moments[trace.result] = len(trace.steps)
        start = step_number + (operand not in trace.steps[step_number].inputs)
        self._start = self._earliest = self._latest = start
        self._crossings = _crossings_from(start, operand, index)
        self._limit = MAX_FOLLOWED
        self._cells = {start: self._cells_of(operand, [index])}
        # Where a link names the very indices, they say more than the cells do: in `x @ x`, one
        # input gives a row and the other a column.
        self._exact: dict[Operand, list[Index]] = {operand: [index]}

    def indices(self, operand: Operand) -> list[Index]:
        """The elements of any step's operand that the followed one came from, is, or went to."""
        moment = self._moments.get(operand)
        if moment is None:
            self.met_gap = True
            return []
        while self._earliest > moment:
            self._earliest -= 1
            number = self._earliest
            self._set_limit(number)
            self._cells[number] = self._across(self._before, number, self._cells[number + 1])
        while self._latest < moment:
            number = self._latest
            self._latest += 1
            self._set_limit(number + 1)
            self._cells[number + 1] = self._across(self._after, number, self._cells[number])
        self._set_limit(moment)
        return self._exact.get(operand) or self._indices_of(operand, self._cells[moment])

    def _set_limit(self, moment: int) -> None:
        distance = max(abs(moment - self._start), 1)
        self._limit = MAX_FOLLOWED * _NEARBY_STEPS // max(distance, _NEARBY_STEPS)
        if self.cut_short:
            # Only a sample is left, as after a layer or two of a model, and a small one will do.
            # It dwindles to nothing, so a click at the far end of a large model stays quick.
            self._limit = MAX_FOLLOWED // distance

    def _across(
        self,
        cross: Callable[[Step, list[_StoredCell]], list[_StoredCell]],
        number: int,
        cells: list[_StoredCell],
    ) -> list[_StoredCell]:
        step, was_cut, was_lost = self._steps[number], self.cut_short, self.crossed_untraced
        given = (cells, self._limit, [*map(self._exact.get, step.inputs)])
        crossing = self._crossings.get(step)
        if crossing is None or crossing.given != given:
            self.cut_short = self.crossed_untraced = False
            cells = cross(step, cells)
            exact = {each: self._exact[each] for each in step.inputs if each in self._exact}
            crossing = _CachedCrossing(given, cells, exact, self.cut_short, self.crossed_untraced)
            self._crossings[step] = crossing
        self._exact |= crossing.exact
        self.cut_short = was_cut or crossing.cut_short
        self.crossed_untraced = was_lost or crossing.crossed_untraced
        return crossing.cells

    def _before(self, step: Step, cells: list[_StoredCell]) -> list[_StoredCell]:
        if step.kind is Kind.VIEW:
            return cells
        made = [index for index in self._indices_of(step.output, cells) if _sets(step, index)]
        if not made:
            return cells
        sources: list[_StoredCell] = []
        for place, (operand, link) in enumerate(zip(step.inputs, step.links, strict=True)):
            if link is None:
                self.crossed_untraced |= place > 0 or not _overwrites(step)
                continue
            found = self._bounded(chain.from_iterable(map(link.sources, made)))
            self._exact.setdefault(operand, found)
            sources += self._cells_of(operand, found)
        return self._bounded([*sources, *self._without(cells, step.output, made)], _OPERANDS)

    def _after(self, step: Step, cells: list[_StoredCell]) -> list[_StoredCell]:
        if step.kind is Kind.VIEW:
            return cells
        reached: list[_StoredCell] = []
        for place, (operand, link) in enumerate(zip(step.inputs, step.links, strict=True)):
            used = self._exact.get(operand) or self._indices_of(operand, cells)
            if used and link is None:
                self.crossed_untraced |= place > 0 or not _overwrites(step)
            elif link is not None:
                found = self._bounded(chain.from_iterable(map(link.targets, used)))
                reached += self._cells_of(step.output, found)
        if step.kind is Kind.WRITE:
            lost = [index for index in self._indices_of(step.output, cells) if _sets(step, index)]
            cells = self._without(cells, step.output, lost)
        return self._bounded([*reached, *cells], _OPERANDS)

    def _without(
        self, cells: list[_StoredCell], operand: Operand, indices: list[Index]
    ) -> list[_StoredCell]:
        gone = {
            (number, byte)
            for number, first, itemsize in self._cells_of(operand, indices)
            for byte in range(first, first + itemsize)
        }
        return [cell for cell in cells if cell[:2] not in gone]

    def _cells_of(self, operand: Operand, indices: list[Index]) -> list[_StoredCell]:
        if operand.byte_strides is not None:
            self.crossed_untraced |= bool(indices)
            return []
        layout, itemsize = operand.tensor.layout, operand.tensor.dtype.itemsize
        number = operand.storage_number
        return [
            _StoredCell(number, layout.position(index) * itemsize, itemsize) for index in indices
        ]

    def _indices_of(self, operand: Operand, cells: list[_StoredCell]) -> list[Index]:
        own = [cell for cell in cells if cell.storage_number == operand.storage_number]
        if operand.byte_strides is not None:
            self.crossed_untraced |= bool(own)
            return []
        layout, size = operand.tensor.layout, operand.tensor.dtype.itemsize

        def readers() -> Iterator[Index]:
            # A view with another dtype covers a cell with several elements, or with part of one.
            for _, first, itemsize in own:
                for position in range(first // size, (first + itemsize - 1) // size + 1):
                    yield from layout.indices_at(position)

        return self._bounded(readers())

    def _bounded(self, items: Iterable[_Item], shares: int = 1) -> list[_Item]:
        """The first distinct items, up to the limit. At most four times that many are looked at."""
        limit, rest = self._limit * shares, iter(items)
        found: dict[_Item, None] = {}
        try:
            for item in islice(rest, 4 * limit):
                found[item] = None
                if len(found) > limit:
                    break
            self.cut_short |= len(found) > limit or any(True for _ in rest)
        except Untraced:
            self.crossed_untraced = True
        except LinkSearchLimit:
            self.cut_short = True
        return list(found)[:limit]


def _sets(step: Step, index: Index) -> bool:
    """Whether the step gave this element of its output a value."""
    return step.written is None or any(True for _ in step.written.targets(index))


def _overwrites(step: Step) -> bool:
    """Whether this is a write whose new values owe nothing to the old ones."""
    return step.kind is Kind.WRITE and (step.written is not None or step.operation in _OVERWRITES)
