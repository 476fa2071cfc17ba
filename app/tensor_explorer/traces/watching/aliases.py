"""Notices a view or a list's item that is used after a write has changed its memory."""

from __future__ import annotations

import weakref
from collections import deque
from collections.abc import Callable
from itertools import islice
from typing import Any, NamedTuple

from ...core import Storage
from ..model import Event, Outdated
from ..traced import Traced, is_traced

_PLAIN = {int, float, bool, str, type(None)}
_MAX_PARTS = 8
_MAX_LISTS = 64


class _View(NamedTuple):
    tensor: weakref.ref[Traced]
    made: Event
    is_state: bool
    writes: int
    passes: int


class AliasWatch:
    """Remembers how many writes a storage had seen when a view of it was made or was listed."""

    def __init__(self) -> None:
        self._views: dict[int, _View] = {}
        self._listed: dict[int, list[tuple[weakref.ref[Storage], int]]] = {}

    def add_view(self, tensor: Traced, made: Event, passes: int, is_state: bool = False) -> None:
        writes = tensor._traced()[0].storage.writes
        self._views[id(tensor)] = _View(weakref.ref(tensor), made, is_state, writes, passes)

    def forget(self, tensor: Traced) -> None:
        """Stop watching a view that the code writes through, and so knows to be one."""
        self._views.pop(id(tensor), None)

    def outdated(self, tensor: Traced, passes: int, own_writes: bool) -> Outdated | None:
        """`own_writes` says that the step which asks has just written to the same storage."""
        view = self._views.get(id(tensor))
        if view is None or view.tensor() is not tensor:
            return None
        if tensor._traced()[0].storage.writes <= view.writes + own_writes:
            return None
        return Outdated(view.made, view.is_state, view.passes != passes)

    def changed_repeat(self, items: Any, track: Callable[[object], object]) -> Traced | None:
        """A tensor that a list's last two items share, if it changed since the list last grew."""
        seen = self._listed.pop(id(items), ())
        last = [(each, each._traced()[0]) for each in _tensors_of(items[-1], track)]
        if last:
            if len(self._listed) >= _MAX_LISTS:
                del self._listed[next(iter(self._listed))]
            self._listed[id(items)] = [(weakref.ref(x.storage), x.storage.writes) for _, x in last]
        for (traced, tensor), (reference, writes) in zip(last, seen, strict=False):
            if reference() is tensor.storage and tensor.storage.writes != writes and len(items) > 1:
                before = (each._traced()[0] for each in _tensors_of(items[-2], track))
                if any((x.storage, x.layout) == (tensor.storage, tensor.layout) for x in before):
                    return traced
        return None


def may_hold_tensors(items: Any) -> bool:
    """Whether this is a list whose last item is no plain number or string."""
    return type(items) in (list, deque) and len(items) > 0 and type(items[-1]) not in _PLAIN


def _tensors_of(item: Any, track: Callable[[object], object]) -> list[Traced]:
    """An item as tensors: itself, or those in a tuple, a list or a dict."""
    parts: Any = [item]
    # The snippet's own subclasses must not be asked anything, since that would run its code.
    for kind, read in ((tuple, tuple.__iter__), (list, list.__iter__), (dict, dict.values)):
        if issubclass(type(item), kind):
            parts = islice(read(item), _MAX_PARTS)
    return [each for each in map(track, parts) if is_traced(each)]
