"""Finds the state that code can get to from some objects, such as a data set."""

from __future__ import annotations

import dis
import random
import sys
from argparse import Namespace
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from types import (
    BuiltinMethodType,
    CellType,
    CodeType,
    FunctionType,
    MemberDescriptorType,
    MethodType,
    ModuleType,
    SimpleNamespace,
)
from typing import Any, NamedTuple

import numpy as np

from ....core import Storage
from ...numpy.array import ndarray
from ...numpy.calls import Real
from ..machinery.tensors import Tensor
from ..making.distributions import Stream

_LIBRARIES = {*sys.stdlib_module_names, "numpy", "einops", __name__.partition(".")[0]}
_ATOMS = {int, float, bool, str, bytes, range, type(None)}
_RECORDS = (SimpleNamespace, Namespace, Stream)
_ABSENT = object()


class _Setting(NamedTuple):
    """State that is no container's, such as a global variable."""

    read: Callable[[], Any]
    write: Callable[[Any], object]


class Reachable:
    """It goes through the user's objects, classes and functions, but not into other libraries.

    An object of an installed package, such as a pandas table, is only listed in `foreign`.
    """

    def __init__(self, *roots: object) -> None:
        self.storages: set[Storage] = set()
        self.tensors: list[Tensor] = []
        self.containers: dict[int, Any] = {}
        self.settings: list[_Setting] = []
        self.iterators: list[object] = []
        self.foreign: list[object] = []
        seen, waiting = {}, list(roots)
        while waiting:
            if type(each := waiting.pop()) not in _ATOMS and id(each) not in seen:
                seen[id(each)] = each
                waiting.extend(self._visit(each))

    def meets(self, other: Reachable) -> bool:
        return bool(self.storages & other.storages or self.containers.keys() & other.containers)

    def _visit(self, value: Any) -> Iterator[object]:
        """Note the value's own state, and give what it leads to."""
        if isinstance(value, Tensor | ndarray):
            self.storages.add(value._traced()[0].storage)
            if isinstance(value, Tensor):
                self.tensors.append(value)
        elif isinstance(value, Real):
            yield value._real
        elif isinstance(value, FunctionType):
            yield from self._variables(value)
        elif isinstance(value, type):
            if _is_own(value.__module__) and not value.__module__.startswith("torch"):
                self.settings.append(_Setting(lambda: {**vars(value)}, partial(_redefine, value)))
                yield from (*vars(value).values(), *value.__bases__)
        elif isinstance(value, ModuleType):
            if type(value) is ModuleType and _is_own(value.__name__):
                yield vars(value)
        else:
            yield from self._parts(value)
            if _is_own(type(value).__module__) or isinstance(value, _RECORDS):
                yield from (type(value), getattr(value, "__dict__", None))
                yield from (self._attribute(value, name) for name in _slots(type(value)))
            elif isinstance(value, Iterator):
                self.iterators.append(value)
            elif str(type(value).__module__).partition(".")[0] not in _LIBRARIES:
                self.foreign.append(value)

    def _parts(self, value: Any) -> Iterable[object]:
        match value:
            case dict():
                self.containers[id(value)] = value
                return value.values()
            case list() | set() | deque() | bytearray():
                self.containers[id(value)] = value
                return value
            case tuple() | frozenset():
                return value
            case CellType():
                return [self._attribute(value, "cell_contents")]
            case random.Random():
                self.settings.append(_Setting(value.getstate, value.setstate))
            case np.random.RandomState():
                self.settings.append(_Setting(partial(value.get_state, False), value.set_state))
            case np.random.Generator():
                self._attribute(value.bit_generator, "state")
            case MethodType() | BuiltinMethodType():
                return value.__self__, getattr(value, "__func__", None)
            case partial():
                return value.func, value.args, value.keywords
            case property():
                return value.fget, value.fset
            case classmethod() | staticmethod():
                return [value.__func__]
            case _ if hasattr(type(value), "cache_info"):
                return [value.__wrapped__]
        return ()

    def _variables(self, function: Any) -> Iterator[object]:
        yield getattr(function, "__wrapped__", None)
        variables = function.__globals__
        if _is_own(variables.get("__name__", "")):
            yield from (function.__closure__, function.__defaults__, function.__kwdefaults__)
            yield vars(function)
            # A run's NumPy seeds itself when it is first used, which must not be in a fork.
            getattr(function.__builtins__.get("np"), "random", None)
            for name in set(_global_names(function.__code__)):
                read = partial(variables.get, name, _ABSENT)
                self.settings.append(_Setting(read, partial(_assign, variables, name)))
                yield read()

    def _attribute(self, owner: object, name: str) -> object:
        def read() -> object:
            with suppress(AttributeError, ValueError):  # An empty cell raises the second.
                return getattr(owner, name)
            return _ABSENT

        def write(value: object) -> None:
            if value is _ABSENT:
                object.__delattr__(owner, name)
            else:
                object.__setattr__(owner, name, value)

        self.settings.append(_Setting(read, write))
        return read()


def _is_own(module: object) -> bool:
    """Whether this names the user's code or the simulated torch, and no other library."""
    package = str(module).partition(".")[0]
    is_installed = "-packages" in str(getattr(sys.modules.get(package), "__file__", ""))
    return package in ("__main__", "torch") or not (is_installed or package in _LIBRARIES)


def _slots(kind: type) -> Iterator[str]:
    for members in map(vars, kind.__mro__):
        if "__slots__" in members:
            yield from (name for name in members if type(members[name]) is MemberDescriptorType)


def _global_names(code: CodeType) -> Iterator[str]:
    for instruction in dis.get_instructions(code):
        if instruction.opname.endswith("_GLOBAL"):
            yield instruction.argval
        elif isinstance(instruction.argval, CodeType):
            yield from _global_names(instruction.argval)


def _assign(variables: dict[str, Any], name: str, value: object) -> None:
    variables[name] = value
    if value is _ABSENT:
        del variables[name]


def _redefine(kind: type, members: dict[str, Any]) -> None:
    for name in vars(kind).keys() - members.keys():
        delattr(kind, name)
    for name, member in members.items():
        if vars(kind).get(name, _ABSENT) is not member:
            setattr(kind, name, member)
