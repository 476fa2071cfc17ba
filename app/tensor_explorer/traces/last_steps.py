"""A ring buffer of a long run's latest operations, as cheap entries that can become `Step`s."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator, Sequence

from ..core import Storage, Tensor
from .links import Link
from .model import IterationCounts, Kind, Library, Note, Paint, Place, Step
from .snapshots import Overwritten, Snapshots, exposed

MAX_LAST_STEPS = 50
LARGE_BYTES = 1_000_000
_BUDGET_BYTES = 100_000_000
"""The most that the entries may keep alive in large results. Past it, the oldest entries go."""

_Live = tuple[tuple[Tensor, Library], str]
"""A live tensor, with its label."""
_Call = tuple[
    str, Kind, list[_Live], _Live, Sequence[Link | None], Sequence[Note], Link | None, Paint | None
]
Entry = tuple[int, Place, IterationCounts, Overwritten | None, Overwritten | None, _Call]
"""One step in the ring buffer.

It has the step's number, place and iterations, what it overwrote, what was `unrecorded` before it,
and the arguments of `record`.
"""


class LastSteps:
    """The latest steps, with live tensors. Their old values are found by undoing later writes."""

    def __init__(self, snapshots: Snapshots) -> None:
        self.entries: deque[Entry] = deque(maxlen=MAX_LAST_STEPS)
        self._snapshots = snapshots
        self._large: dict[Storage, int] = {}

    def count_large_result(self, storage: Storage, number: int) -> None:
        """Count the latest entry's large result, and drop old entries if over budget."""
        if storage in self._large:
            self._large[storage] = number
            return
        first = self.entries[0][0]
        self._large = {each: at for each, at in self._large.items() if at >= first}
        self._large[storage] = number
        while len(self._large) > 1 and sum(each.nbytes for each in self._large) > _BUDGET_BYTES:
            last = self._large.pop(min(self._large, key=self._large.__getitem__))
            while self.entries[0][0] <= last:
                self.entries.popleft()

    def clear(self) -> None:
        self.entries.clear()
        self._large.clear()

    def steps(self, numbers: Sequence[int]) -> Iterator[Step]:
        """Build the steps with these numbers, in order, as far as their entries are still here."""
        unknown = {storage: Storage(storage.nbytes, None) for storage in exposed}
        wanted, after = [], unknown | self._snapshots.overwritten | self._snapshots.unrecorded
        for entry in reversed(self.entries):
            if not numbers or entry[0] < numbers[0]:
                break
            before = after | (entry[3] or {})
            if entry[0] in numbers:
                wanted.append((entry, before, after))
            after = before | (entry[4] or {})
        return (self._step(*each) for each in reversed(wanted))

    def _step(self, entry: Entry, before: Overwritten, after: Overwritten) -> Step:
        number, place, iterations, _, _, call = entry
        operation, kind, inputs, output, links, notes, written, paint = call
        operand = self._snapshots.operand
        return Step.at(
            place.site,
            operation,
            kind,
            [operand(*live, label, before) for live, label in inputs],
            operand(*output[0], output[1], after),
            links,
            notes=[*notes],
            written=written,
            paint=paint,
            number=number,
            place=place,
            iterations=iterations,
            lacks_variables=True,
        )
