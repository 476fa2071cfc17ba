"""Simulates a forked process, such as a DataLoader's worker, without starting one.

The fork shares the user's objects, but has its own contents for them, which are swapped in while it
runs. So the trace still names the user's tensors, and no data is copied. Only an object of another
package, whose contents cannot be seen, is swapped for a copy.
"""

from __future__ import annotations

import dis
import gc
import random
import sys
import types
from argparse import Namespace
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from copy import deepcopy
from functools import partial
from itertools import accumulate, chain
from operator import is_
from typing import Any, NamedTuple

import numpy as np

from ....core import Storage
from ...limits import NotSimulated
from ...numpy.array import ndarray
from ...numpy.calls import ObjectProxy
from ..creation.distributions import Stream
from ..machinery.tensors import Tensor

_LIBRARIES = {*sys.stdlib_module_names, "numpy", "einops", __name__.partition(".")[0]}
_IMMUTABLE = {int, float, bool, str, bytes, range, type(None)}
_RECORDS = (types.SimpleNamespace, Namespace, Stream)
_ABSENT = object()


class _Variable(NamedTuple):
    """A getter and a setter for state outside any container, such as a global or a slot."""

    read: Callable[[], Any]
    write: Callable[[Any], object]


class ReachableState:
    """The mutable state behind some roots, found through the user's objects, classes and functions.

    An object of an installed package, such as a pandas table, is only listed in `foreign`.
    """

    def __init__(self, *roots: object) -> None:
        self.storages: set[Storage] = set()
        self.tensors: list[Tensor] = []
        self.containers: dict[int, Any] = {}
        self.variables: list[_Variable] = []
        self.iterators: list[object] = []
        self.foreign: list[object] = []
        seen, waiting = {}, list(roots)
        while waiting:
            if type(each := waiting.pop()) not in _IMMUTABLE and id(each) not in seen:
                seen[id(each)] = each
                waiting.extend(self._visit(each))

    def overlaps(self, root: object) -> bool:
        other = ReachableState(root)
        return bool(self.storages & other.storages or self.containers.keys() & other.containers)

    def _visit(self, value: Any) -> Iterator[object]:
        """Record the value's own state, and yield the objects that it refers to."""
        if isinstance(value, Tensor | ndarray):
            self.storages.add(value._traced()[0].storage)
            if isinstance(value, Tensor):
                self.tensors.append(value)
        elif isinstance(value, ObjectProxy):
            yield value._real
        elif isinstance(value, types.FunctionType):
            yield from self._visit_function(value)
        elif isinstance(value, type):
            if _is_user_code(value.__module__) and not value.__module__.startswith("torch"):
                self.variables.append(
                    _Variable(lambda: {**vars(value)}, partial(_set_members, value))
                )
                yield from (*vars(value).values(), *value.__bases__)
        elif isinstance(value, types.ModuleType):
            if type(value) is types.ModuleType and _is_user_code(value.__name__):
                yield vars(value)
        else:
            yield from self._visit_builtin(value)
            if _is_user_code(type(value).__module__) or isinstance(value, _RECORDS):
                yield from (type(value), getattr(value, "__dict__", None))
                yield from (self._visit_attribute(value, name) for name in _slots(type(value)))
            elif isinstance(value, Iterator):
                self.iterators.append(value)
            elif str(type(value).__module__).partition(".")[0] not in _LIBRARIES:
                self.foreign.append(value)

    def _visit_builtin(self, value: Any) -> Iterable[object]:
        match value:
            case dict():
                self.containers[id(value)] = value
                return value.values()
            case list() | set() | deque() | bytearray():
                self.containers[id(value)] = value
                return value
            case tuple() | frozenset():
                return value
            case types.CellType():
                return [self._visit_attribute(value, "cell_contents")]
            case random.Random():
                self.variables.append(_Variable(value.getstate, value.setstate))
            case np.random.RandomState():
                self.variables.append(_Variable(partial(value.get_state, False), value.set_state))
            case np.random.Generator():
                self._visit_attribute(value.bit_generator, "state")
            case types.MethodType() | types.BuiltinMethodType():
                return value.__self__, getattr(value, "__func__", None)
            case partial() | property() | classmethod() | staticmethod():
                return gc.get_referents(value)
            case _ if hasattr(type(value), "cache_info"):
                return [value.__wrapped__]
        return ()

    def _visit_function(self, function: Any) -> Iterator[object]:
        yield getattr(function, "__wrapped__", None)
        namespace = function.__globals__
        if _is_user_code(namespace.get("__name__", "")):
            yield from (function.__closure__, function.__defaults__, function.__kwdefaults__)
            yield vars(function)
            # A run's NumPy seeds itself when it is first used, which must not be in a fork.
            getattr(function.__builtins__.get("np"), "random", None)
            for name in set(_global_names(function.__code__)):
                read = partial(namespace.get, name, _ABSENT)
                self.variables.append(_Variable(read, partial(_set_global, namespace, name)))
                yield read()

    def _visit_attribute(self, owner: object, name: str) -> object:
        def read() -> object:
            with suppress(AttributeError, ValueError):  # An empty cell raises the second.
                return getattr(owner, name)
            return _ABSENT

        def write(value: object) -> None:
            if value is _ABSENT:
                object.__delattr__(owner, name)
            else:
                object.__setattr__(owner, name, value)

        self.variables.append(_Variable(read, write))
        return read()


def _is_user_code(module: object) -> bool:
    """Whether this names the user's code or the simulated torch, and no other library."""
    package = str(module).partition(".")[0]
    is_installed = "-packages" in str(getattr(sys.modules.get(package), "__file__", ""))
    return package in ("__main__", "torch") or not (is_installed or package in _LIBRARIES)


def _slots(kind: type) -> Iterator[str]:
    for members in map(vars, kind.__mro__):
        if "__slots__" in members:
            yield from (
                name for name in members if type(members[name]) is types.MemberDescriptorType
            )


def _global_names(code: types.CodeType) -> Iterator[str]:
    for instruction in dis.get_instructions(code):
        if instruction.opname.endswith("_GLOBAL"):
            yield instruction.argval
        elif isinstance(instruction.argval, types.CodeType):
            yield from _global_names(instruction.argval)


def _set_global(namespace: dict[str, Any], name: str, value: object) -> None:
    namespace[name] = value
    if value is _ABSENT:
        del namespace[name]


def _set_members(kind: type, members: dict[str, Any]) -> None:
    for name in vars(kind).keys() - members.keys():
        delattr(kind, name)
    for name, member in members.items():
        if vars(kind).get(name, _ABSENT) is not member:
            setattr(kind, name, member)


class Fork:
    """A private version of some state. Tensors and arrays stay shared, and must not change."""

    def __init__(self, state: ReachableState) -> None:
        if state.iterators:
            raise _cannot_copy(state.iterators[0])
        self._state = state
        containers = [*state.containers.values()]
        copies = {id(each): _copy_of(each) for each in state.foreign}
        # Few containers ever change, and a group in which none has is quick to pass over.
        starts = range(0, len(containers), 100)
        self._groups = [_ContainerGroup(containers[at : at + 100], copies) for at in starts]
        self._swapped_out = _with_copies([variable.read() for variable in state.variables], copies)
        self._arrays = self._array_versions()

    @contextmanager
    def running(self) -> Iterator[None]:
        self._check_arrays()
        self._swap()
        try:
            yield
        finally:
            self._swap()
            self._check_arrays()

    def _array_versions(self) -> tuple[int, list[object]]:
        """The number of writes to the storages, and each tensor's storage and layout."""
        writes = sum([storage.writes for storage in self._state.storages])
        return writes, [tensor._traced()[0] for tensor in self._state.tensors]

    def _check_arrays(self) -> None:
        if self._array_versions() != self._arrays:
            raise NotSimulated(
                "A tensor or array of the data set was changed in place while workers were using "
                "it. In PyTorch each process has its own copy, which is not simulated here. Change "
                "a clone instead, or use num_workers=0."
            )

    def _swap(self) -> None:
        variables, wanted = self._state.variables, self._swapped_out
        self._swapped_out = [variable.read() for variable in variables]
        for variable, value, current in zip(variables, wanted, self._swapped_out, strict=True):
            if value is not current:
                variable.write(value)
        for group in self._groups:
            group.swap()


class _ContainerGroup:
    """Swaps the items of some lists, sets and dicts between the parent's version and the fork's."""

    def __init__(self, containers: list[Any], copies: dict[int, object]) -> None:
        self._containers = containers
        self._iterables = [part for each in containers for part in _iterables_of(each)]
        lengths, items = self._contents()
        self._swapped_out = lengths, _with_copies(items, copies)

    def _contents(self) -> tuple[list[int], list[Any]]:
        return [*map(len, self._iterables)], [*chain.from_iterable(self._iterables)]

    def swap(self) -> None:
        (lengths, items), self._swapped_out = self._swapped_out, self._contents()
        if lengths == self._swapped_out[0] and _are_same(items, self._swapped_out[1]):
            return
        parts = (items[end - n : end] for n, end in zip(lengths, accumulate(lengths), strict=True))
        for container in self._containers:
            iterables = _iterables_of(container)
            wanted = [next(parts) for _ in iterables]
            if not all(map(_are_same, iterables, wanted)):
                _refill(container, *wanted)


def _copy_of(foreign: object) -> object:
    try:
        return deepcopy(foreign)
    except Exception as error:
        raise _cannot_copy(foreign) from error


def _cannot_copy(value: object) -> NotSimulated:
    return NotSimulated(
        f"A worker's own copy of a {type(value).__name__} is not simulated here. Read it into a "
        "list first, or use num_workers=0."
    )


def _with_copies(items: list[Any], copies: dict[int, object]) -> list[Any]:
    return [copies.get(id(item), item) for item in items] if copies else items


def _iterables_of(container: Any) -> tuple[Any, ...]:
    """A dict's keys and values, or any other container's items."""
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
