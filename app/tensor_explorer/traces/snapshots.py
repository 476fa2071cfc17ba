"""Keeps tensors' values as each step (operation) saw them, by copy-on-write of their storages."""

from __future__ import annotations

from dataclasses import dataclass
from weakref import WeakKeyDictionary, WeakSet

import numpy as np

from ..core import Storage, Tensor
from .model import Library, Operand, TensorKey

_BUDGET_BYTES = 200_000_000
"""The most bytes of values that only the steps still hold. Past it, the largest are dropped."""
_CHEAP_BYTES = 32_000
"""A copy of this much takes less time than the smallest operation."""

Overwritten = dict[Storage, Storage]
"""For each live storage that has been written to since some moment, its snapshot of that moment."""

exposed: WeakSet[Storage] = WeakSet()
"""Storages that can be written to without notice, as through `np.nditer`. Each step copies them."""


@dataclass(eq=False, slots=True)
class IrregularArray(Tensor):
    """A contiguous copy of an array that no `Layout` can describe. `home` is its real storage."""

    home: Storage
    byte_strides: tuple[int, ...]


class InPlaceSnapshot(Storage):
    """A snapshot that reads a real program's memory, and has no values once that has changed."""

    def renewed(self) -> Storage:
        """A snapshot of the same memory as it is now."""
        raise NotImplementedError


def _home(tensor: Tensor) -> Storage:
    return tensor.home if isinstance(tensor, IrregularArray) else tensor.storage


class Snapshots:
    """Makes and holds the snapshots of one run.

    A snapshot is a `Storage` that shares the live one's bytes until they are about to change.
    """

    copies_at_once = False

    def __init__(self) -> None:
        self._numbers: WeakKeyDictionary[Storage, int] = WeakKeyDictionary()
        self._count = 0
        self._current: WeakKeyDictionary[Storage, Storage] = WeakKeyDictionary()
        self._with_values: list[Storage] = []
        self._most_bytes = 0
        self.overwritten: Overwritten = {}
        """What the current operation has overwritten. It gets a new dict after each step."""
        self.unrecorded: Overwritten = {}
        """What was overwritten since the last step without making one, as by a constructor."""

    def keep_weights(self) -> None:
        """Keep alive the values that no step made, for checks after the run, as these do anyway."""

    def end_without_step(self) -> None:
        """Count the writes so far as unrecorded, so the next step's inputs show them."""
        self.unrecorded, self.overwritten = self.overwritten | self.unrecorded, {}

    def number(self, tensor: Tensor) -> int | None:
        """The number of a live tensor's storage, if an operand has used it."""
        return self._numbers.get(_home(tensor))

    def give_number(self, tensor: Tensor) -> int:
        """The number of a live tensor's storage, which gets the next one if it has none."""
        home = _home(tensor)
        if home not in self._numbers:
            self._count += 1
            self._numbers[home] = self._count
        return self._numbers[home]

    def let_stand_for(self, stand_in: Storage, live: Storage) -> None:
        """Give `stand_in` the number of `live`, so that its tensors have the same history."""
        if live in self._numbers:
            self._numbers[stand_in] = self._numbers[live]

    def key(self, tensor: Tensor) -> TensorKey | None:
        return (number, tensor.layout) if (number := self.number(tensor)) else None

    def operand(
        self, tensor: Tensor, library: Library, name: str = "", then: Overwritten | None = None
    ) -> Operand:
        """Make an operand of a live tensor as it is now, or as it was `then`."""
        number, live = self.give_number(tensor), tensor.storage
        snapshot = (then or {}).get(live) or self._snapshot(live)
        strides = tensor.byte_strides if isinstance(tensor, IrregularArray) else None
        kept = Tensor(tensor.layout, snapshot, tensor.dtype)
        return Operand(kept, library, number, name, strides)

    def is_free(self, live: Storage) -> bool:
        """Whether a snapshot of this storage would keep no more values alive."""
        return live in self._current or live.held is None

    def freeze(self, tensor: Tensor, for_step: bool) -> None:
        """Copy a storage's bytes into its snapshot, before a write.

        `for_step` says that a step will show the old values. Otherwise only small ones are copied.
        """
        live = _home(tensor)
        if for_step and live not in self.overwritten:
            self._snapshot(live)
        if live in self._current:
            snapshot = self._current.pop(live)
        elif live in self.overwritten:
            return
        else:
            held = live.held if live.nbytes <= _CHEAP_BYTES else None
            snapshot = Storage(live.nbytes, held, live.source)
        if snapshot.held is not None:
            snapshot.held = snapshot.held.copy()
        self.overwritten.setdefault(live, snapshot)

    def keep_to_budget(self) -> bool:
        """Drop the largest snapshots' values if they are over budget, and say whether any were."""
        # Adding up is slow, so it waits until the budget could be passed.
        if self._most_bytes <= _BUDGET_BYTES:
            return False
        shared = set(self._current.values())
        held = [snapshot for snapshot in self._with_values if snapshot not in shared]
        excess = sum(snapshot.nbytes for snapshot in held) - _BUDGET_BYTES
        if excess <= 0:
            return False
        for snapshot in sorted(held, key=lambda snapshot: -snapshot.nbytes):
            if excess > 0:
                excess -= snapshot.nbytes
                snapshot.held = None
                self._with_values.remove(snapshot)
                self._most_bytes -= snapshot.nbytes
        return True

    def _snapshot(self, live: Storage) -> Storage:
        known, is_exposed = self._current.get(live), live in exposed
        if known is None or (is_exposed and np.any(known.held != live.held)):
            self._current[live] = snapshot = Storage(live.nbytes, live.held, live.source)
            if live.held is not None:
                if is_exposed:
                    snapshot.held = live.held.copy()
                self._with_values.append(snapshot)
                self._most_bytes += snapshot.nbytes
        return self._current[live]
