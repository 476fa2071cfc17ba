"""Keeps the values that earlier steps showed, within a budget. docs/notebook.md states it."""

from __future__ import annotations

from weakref import WeakKeyDictionary

import numpy as np

from ..core import Storage, Tensor
from ..core.tensor import Bytes
from ..traces.snapshots import Snapshots
from .memory import Block

MOST_COPIED = 1_000_000
"""A storage of more bytes than this is never copied."""
BUDGET = 32_000_000
_SAMPLED = 1024
_SUMS = 509

_is_unchanged: WeakKeyDictionary[Storage, bool] = WeakKeyDictionary()


def check_again() -> None:
    """Call before showing a trace. A checksum is too slow to take for each value that is read."""
    _is_unchanged.clear()


class _InPlace(Storage):
    """The values of a block, for as long as the program keeps it and does not change it."""

    def __init__(self, block: Block, data: Bytes) -> None:
        super().__init__(block.nbytes)
        self._block, self._writes, self._sample = block, block.writes, _sample(data)
        self._checksum = _checksum(data)

    @property
    def seems_unchanged(self) -> bool:
        """A quick test for while the program runs. No value is read on the strength of it."""
        data = self._block.data if self._block.writes == self._writes else None
        return data is not None and _sample(data) == self._sample

    @property
    def has_values(self) -> bool:
        return self.data is not None

    @property
    def data(self) -> Bytes | None:
        data = self._block.data if self.seems_unchanged else None
        if data is not None and self not in _is_unchanged:
            _is_unchanged[self] = _checksum(data) == self._checksum
        return data if _is_unchanged.get(self) else None


def _checksum(data: Bytes) -> bytes:
    """Sums are several times as quick as a CRC. A prime number of them also shows a reordering."""
    whole = len(data) - len(data) % (8 * _SUMS)
    sums: Bytes = data[:whole].view(np.uint64).reshape(-1, _SUMS).sum(axis=0)
    return sums.tobytes() + data[whole:].tobytes()


def _sample(data: Bytes) -> bytes:
    """The step is odd, so that it meets every byte of a number in turn."""
    return data[:: len(data) // _SAMPLED | 1].tobytes()


class Keeping(Snapshots):
    """A library may write where no call shows it, so a copy is made at once, and compared later."""

    def __init__(self) -> None:
        super().__init__()
        self._copied = 0
        self.has_left_in_place = False

    def freeze(self, tensor: Tensor, for_step: bool) -> None:
        live = tensor.storage
        if live not in self.overwritten:
            kept = self._snapshot(live) if for_step else self._current.get(live)
            self.overwritten[live] = (
                kept if kept and self._is_fresh(kept, live) else Storage(live.nbytes)
            )

    def _is_fresh(self, kept: Storage, live: Storage) -> bool:
        now = live.data
        if isinstance(kept, _InPlace):
            return kept.seems_unchanged or now is None
        if kept.held is None or now is None:
            return kept.has_values or now is None
        return np.array_equal(kept.held, now)

    def _snapshot(self, live: Storage) -> Storage:
        if not isinstance(live, Block):
            return super()._snapshot(live)
        if (kept := self._current.get(live)) and self._is_fresh(kept, live):
            return kept
        if (data := live.data) is None:
            kept = Storage(live.nbytes)
        elif live.nbytes <= min(MOST_COPIED, BUDGET - self._copied):
            kept = Storage(live.nbytes, data.copy())
            self._copied += live.nbytes
        else:
            kept, self.has_left_in_place = _InPlace(live, data), True
        self._current[live] = kept
        return kept
