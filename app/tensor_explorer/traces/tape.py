"""The tape: the steps that the checks read, which are more than a long run keeps for showing.

Besides the kept steps, it has a run's first ones, the first of each sort at each place in the code,
those that follow it closely, and every step of a model's call that is its first or brings something
new. These are made without a look at the variables, so they cost little.
"""

from __future__ import annotations

import sys
from collections import Counter
from weakref import WeakSet

from ..core import Shape, Storage, Tensor
from .model import IterationCounts, Library, Operand, Place, Step
from .snapshots import Overwritten, Snapshots

FIRST_TAPED = 500
_FOLLOWING = 32
"""How many steps are taped after a new one. A loss has the same shape for a last batch of one."""
_FOLLOWING_URGENT = 200
_MAX_TURNS = 4
_MAX_STEPS = 6000
_RESERVED, _RESERVED_AT_A_PLACE = 6000, 3
"""Room for more steps at places that have few, so that a loop cannot crowd out later code."""
_SMALL_BYTES = 4000
_BUDGET_BYTES = 40_000_000
"""The most bytes of values that only the tape keeps alive. Later tensors have only shapes."""


class Tape:
    """The steps of a run that are taped and not kept, by number."""

    def __init__(self, snapshots: Snapshots) -> None:
        self.steps: dict[int, Step] = {}
        self.until = FIRST_TAPED
        """Every step up to this number is taped."""
        self._turns: dict[object, list[IterationCounts]] = {}
        self._counts: Counter[Place] = Counter()
        self._snapshots = snapshots
        self._bytes_left, self._room = _BUDGET_BYTES, _MAX_STEPS
        self._large_results: WeakSet[Storage] = WeakSet()

    def take_all(self) -> None:
        """Tape every step of the run, however many there are."""
        self.until = self._room = sys.maxsize

    def is_news(self, place: Place, iterations: IterationCounts, shape: Shape) -> bool:
        """Whether a new shape is worth taping. Sizes that change in every turn soon are not."""
        turns = self._turns.setdefault((place, *(min(size, 2) for size in shape)), [])
        if len(turns) < _MAX_TURNS and not (turns and turns[-1] is iterations):
            turns.append(iterations)
        return turns[-1] is iterations

    def stay_open(self, number: int, is_urgent: bool = False) -> None:
        self.until = max(self.until, number + (_FOLLOWING_URGENT if is_urgent else _FOLLOWING))

    def count(self, place: Place) -> None:
        self._counts[place] += 1

    def has_room_at(self, place: Place) -> bool:
        is_rare = self._counts[place] < _RESERVED_AT_A_PLACE
        return len(self.steps) < self._room + _RESERVED * is_rare

    def operand(
        self, tensor: Tensor, library: Library, label: str, then: Overwritten | None = None
    ) -> Operand:
        """Make an operand of a taped step: an input as it was `then`, or else its result."""
        live, snapshots = tensor.storage, self._snapshots
        if snapshots.copies_at_once:
            # A check can compute a real run's large results again, but not its weights.
            if then is None and live.nbytes > _SMALL_BYTES and snapshots.number(tensor) is None:
                self._large_results.add(live)
            if live in self._large_results and live not in (then or {}):
                then = {live: Storage(live.nbytes)}
        elif live not in (then or {}) and not snapshots.is_free(live):
            if live.nbytes < self._bytes_left:
                self._bytes_left -= live.nbytes
            elif live.nbytes > _SMALL_BYTES:
                then = {live: Storage(live.nbytes)}
        return snapshots.operand(tensor, library, label, then)
