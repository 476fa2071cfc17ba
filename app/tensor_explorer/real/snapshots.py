"""Saves real tensors' values as each operation saw them, within docs/watching.md's budget."""

from __future__ import annotations

from weakref import WeakKeyDictionary

import numpy as np

from ..core import Storage, Tensor
from ..core.tensor import Bytes
from ..traces.model import Library, Operand
from ..traces.snapshots import InPlaceSnapshot, Overwritten, Snapshots
from .memory import RealStorage

MOST_COPIED = 1_000_000
"""A storage of more bytes than this is never copied."""
BUDGET = 32_000_000
_TINY, _FOR_TINY = 16_000, 8_000_000
"""Past the budget, there is a little more room for the smallest, such as token ids and masks."""
_MOST_KEPT_ALIVE = 1_000_000_000
_SAMPLED = 1024
_SUMS = 509

_is_unchanged: WeakKeyDictionary[Storage, bool] = WeakKeyDictionary()


def forget_checksums() -> None:
    """Discard the cached checksum results. Call this before showing a trace."""
    _is_unchanged.clear()


class _UncopiedSnapshot(InPlaceSnapshot):
    """A snapshot that reads real memory, for as long as the program keeps it unchanged."""

    def __init__(self, storage: RealStorage, data: Bytes) -> None:
        super().__init__(storage.nbytes)
        self._storage, self._writes, self._sample = storage, storage.writes, _sample(data)
        self._checksum = _checksum(data)
        self._owner: object = None

    def keep_alive(self) -> None:
        self._owner = self._storage.root()

    def renewed(self) -> Storage:
        data = self._storage.data
        return Storage(self.nbytes) if data is None else _UncopiedSnapshot(self._storage, data)

    @property
    def seems_unchanged(self) -> bool:
        """Whether a sample of the bytes is unchanged. It is quicker than the full checksum."""
        data = self._storage.data if self._storage.writes == self._writes else None
        return data is not None and _sample(data) == self._sample

    @property
    def has_values(self) -> bool:
        return self.data is not None

    @property
    def data(self) -> Bytes | None:
        data = self._storage.data if self.seems_unchanged else None
        if data is not None and self not in _is_unchanged:
            _is_unchanged[self] = _checksum(data) == self._checksum
        return data if _is_unchanged.get(self) else None


def _checksum(data: Bytes) -> bytes:
    """Sum the bytes in columns, which is quicker than a CRC. A prime width shows reordering."""
    whole = len(data) - len(data) % (8 * _SUMS)
    sums: Bytes = data[:whole].view(np.uint64).reshape(-1, _SUMS).sum(axis=0)
    return sums.tobytes() + data[whole:].tobytes()


def _sample(data: Bytes) -> bytes:
    """Take some of the bytes, at an odd step so that each byte of a number is met in turn."""
    return data[:: len(data) // _SAMPLED | 1].tobytes()


class RealSnapshots(Snapshots):
    """Snapshots that copy at once and compare later, since a real library may write unannounced."""

    copies_at_once = True

    def __init__(self) -> None:
        super().__init__()
        self._copied = self._may_keep_alive = 0
        self.has_left_in_place = False

    def keep_weights(self) -> None:
        self._may_keep_alive = _MOST_KEPT_ALIVE

    def operand(
        self, tensor: Tensor, library: Library, name: str = "", then: Overwritten | None = None
    ) -> Operand:
        live = tensor.storage
        is_given = then is not None and library == "torch" and self.number(tensor) is None
        operand = super().operand(tensor, library, name, then)
        kept = operand.tensor.storage
        if is_given and isinstance(kept, _UncopiedSnapshot) and live.nbytes <= self._may_keep_alive:
            kept.keep_alive()
            self._may_keep_alive -= live.nbytes
        return operand

    def freeze(self, tensor: Tensor, for_step: bool) -> None:
        live = tensor.storage
        if live not in self.overwritten:
            kept = self._snapshot(live) if for_step else self._current.get(live)
            if not (kept and self._is_fresh(kept, live)):
                data = live.data if live.nbytes <= _TINY else None
                kept = Storage(live.nbytes, None if data is None else data.copy())
            self.overwritten[live] = kept
        self._current.pop(live, None)  # A small write may miss the sample that `_is_fresh` reads.

    def _is_fresh(self, kept: Storage, live: Storage) -> bool:
        now = live.data
        if isinstance(kept, _UncopiedSnapshot):
            return kept.seems_unchanged or now is None
        if kept.held is None or now is None:
            return kept.has_values or now is None
        return np.array_equal(kept.held, now)

    def _room_for(self, live: Storage) -> int:
        return BUDGET + _FOR_TINY * (live.nbytes <= _TINY) - self._copied

    def _snapshot(self, live: Storage) -> Storage:
        if not isinstance(live, RealStorage):
            return super()._snapshot(live)
        if (kept := self._current.get(live)) and self._is_fresh(kept, live):
            return kept
        if (data := live.data) is None:
            kept = Storage(live.nbytes)
        elif live.nbytes <= min(MOST_COPIED, self._room_for(live)):
            kept = Storage(live.nbytes, data.copy())
            self._copied += live.nbytes
        else:
            kept, self.has_left_in_place = _UncopiedSnapshot(live, data), True
        self._current[live] = kept
        return kept
