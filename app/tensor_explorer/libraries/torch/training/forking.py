"""A forked process, within the run: it has its own contents for the objects that it can reach.

The objects stay the same ones, and their contents are exchanged on the way in and out. So steps
still name the snippet's tensors, and no data is copied. Only an object of another package, whose
contents cannot be seen, is exchanged for a copy.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import deepcopy
from itertools import accumulate, chain
from operator import is_
from typing import Any

from ...limits import NotSimulated
from .reachable import Reachable


class Fork:
    """It starts with the state as it is now. Tensors and arrays are shared, and must not change."""

    def __init__(self, state: Reachable) -> None:
        if state.iterators:
            raise _no_copy(state.iterators[0])
        self._state = state
        containers = [*state.containers.values()]
        copies = {id(each): _copy_of(each) for each in state.foreign}
        # Few containers ever change, and a group in which none has is quick to pass over.
        starts = range(0, len(containers), 100)
        self._groups = [_Group(containers[at : at + 100], copies) for at in starts]
        self._hidden = _replaced([setting.read() for setting in state.settings], copies)
        self._arrays = self._state_of_arrays()

    @contextmanager
    def running(self) -> Iterator[None]:
        self._check_arrays()
        self._exchange()
        try:
            yield
        finally:
            self._exchange()
            self._check_arrays()

    def _state_of_arrays(self) -> tuple[int, list[object]]:
        """How often their values were written, and where the tensors look."""
        writes = sum([storage.writes for storage in self._state.storages])
        return writes, [tensor._traced()[0] for tensor in self._state.tensors]

    def _check_arrays(self) -> None:
        if self._state_of_arrays() != self._arrays:
            raise NotSimulated(
                "A tensor or array of the data set was changed in place while workers were using "
                "it. In PyTorch each process has its own copy, which is not simulated here. Change "
                "a clone instead, or use num_workers=0."
            )

    def _exchange(self) -> None:
        settings, wanted = self._state.settings, self._hidden
        self._hidden = [setting.read() for setting in settings]
        for setting, value, current in zip(settings, wanted, self._hidden, strict=True):
            if value is not current:
                setting.write(value)
        for group in self._groups:
            group.exchange()


class _Group:
    """Some containers, and the items that they have in the process that is not running."""

    def __init__(self, containers: list[Any], copies: dict[int, object]) -> None:
        self._containers = containers
        self._views = [view for each in containers for view in _views(each)]
        lengths, items = self._contents()
        self._hidden = lengths, _replaced(items, copies)

    def _contents(self) -> tuple[list[int], list[Any]]:
        return [*map(len, self._views)], [*chain.from_iterable(self._views)]

    def exchange(self) -> None:
        (lengths, items), self._hidden = self._hidden, self._contents()
        if lengths == self._hidden[0] and _are_same(items, self._hidden[1]):
            return
        parts = (items[end - n : end] for n, end in zip(lengths, accumulate(lengths), strict=True))
        for container in self._containers:
            views = _views(container)
            wanted = [next(parts) for _ in views]
            if not all(map(_are_same, views, wanted)):
                _refill(container, *wanted)


def _copy_of(foreign: object) -> object:
    try:
        return deepcopy(foreign)
    except Exception as error:
        raise _no_copy(foreign) from error


def _no_copy(value: object) -> NotSimulated:
    return NotSimulated(
        f"A worker's own copy of a {type(value).__name__} is not simulated here. Read it into a "
        "list first, or use num_workers=0."
    )


def _replaced(items: list[Any], copies: dict[int, object]) -> list[Any]:
    return [copies.get(id(item), item) for item in items] if copies else items


def _views(container: Any) -> tuple[Any, ...]:
    return (container, container.values()) if isinstance(container, dict) else (container,)


def _refill(container: Any, items: list[Any], values: Sequence[Any] = ()) -> None:
    container.clear()
    if isinstance(container, dict):
        for key, value in zip(items, values, strict=True):
            container[key] = value  # A Counter's `update` would count the pairs.
    else:
        (container.update if isinstance(container, set) else container.extend)(items)


def _are_same(first: Any, second: Sequence[Any]) -> bool:
    return len(first) == len(second) and all(map(is_, first, second))
