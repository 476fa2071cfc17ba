"""Sequential, and the lists and dicts that hold modules or parameters for a model."""

from __future__ import annotations

import operator
from collections import OrderedDict
from collections.abc import ItemsView, Iterable, Iterator, KeysView, Mapping, ValuesView
from itertools import groupby
from typing import Any, Self

from ...limits import check_size
from ..machinery.types import Tensor
from .module import Module
from .parameter import Parameter


class Identity(Module):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__()

    def forward(self, input: Any) -> Any:
        return input


class _Container(Module):
    """The base of containers. The entries are modules, unless `_HoldsParameters` is mixed in."""

    def _entries(self) -> dict[str, Any]:
        return self._modules

    def _set_entry(self, key: str, value: Any) -> None:
        self.add_module(key, value)

    def _remove_entry(self, key: str) -> Any:
        return self._modules.pop(key)

    def __len__(self) -> int:
        return len(self._entries())

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        raise NotImplementedError(
            f"A {type(self).__name__} only holds its entries, so it cannot be called. Call them "
            "one by one, or put layers in nn.Sequential to run them in order."
        )


class _HoldsParameters(_Container):
    """Makes a container turn tensors into parameters, and accept any other object too."""

    def __init__(self) -> None:
        super().__init__()
        self._kept: dict[str, Any] = {}

    def _entries(self) -> dict[str, Any]:
        registered = self._modules | self._parameters
        return {key: registered.get(key, value) for key, value in self._kept.items()}

    def _set_entry(self, key: str, value: Any) -> None:
        if not isinstance(key, str):
            raise TypeError(f"A key is a string, not {key!r}.")
        if isinstance(value, Tensor):
            self.register_parameter(
                key, value if isinstance(value, Parameter) else Parameter(value)
            )
        elif isinstance(value, Module):
            self.add_module(key, value)
        elif key in self._parameters:
            self.register_parameter(key, value)
        self._kept[key] = None if isinstance(value, Tensor | Module) else value

    def _remove_entry(self, key: str) -> Any:
        value = self._entries()[key]
        for table in (self._kept, self._parameters, self._modules):
            table.pop(key, None)
        return value

    def _type_name(self, parameter: Tensor) -> str:
        return str(parameter.dtype)

    def extra_repr(self) -> str:
        lines = []
        for key, value in self._entries().items():
            text = f"Object of type: {type(value).__name__}"
            if isinstance(value, Tensor):
                size = "x".join(map(str, value._shape))
                text = f"Parameter containing: [{self._type_name(value)} of size {size}]"
            lines.append(f"  ({key}): {text}")
        return "\n".join(lines)


class _List(_Container):
    def _key(self, index: Any) -> str:
        keys = list(self._entries())
        if not -len(keys) <= operator.index(index) < len(keys):
            raise IndexError(f"Index {index} is out of range: there are {len(keys)} entries.")
        return keys[operator.index(index)]

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return self._from_slice(list(self._entries().items())[index])
        return self._entries()[self._key(index)]

    def _from_slice(self, entries: list[tuple[str, Any]]) -> Any:
        kind: Any = type(self)
        return kind([value for _, value in entries])

    def __setitem__(self, index: Any, value: Any) -> None:
        self._set_entry(self._key(index), value)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._entries().values())

    def append(self, module: Any) -> Self:
        self._set_entry(str(len(self)), module)
        return self

    def extend(self, modules: Iterable[Any]) -> Self:
        if isinstance(modules, Tensor) or not isinstance(modules, Iterable):
            raise TypeError(
                f"A {type(self).__name__} is filled from a list, not from one "
                f"{type(modules).__name__}. Put square brackets around it."
            )
        for module in list(modules):
            self.append(module)
        return self

    def __iadd__(self, modules: Iterable[Any]) -> Self:
        return self.extend(modules)


class _ModuleList(_List):
    """A list of modules, whose keys are renumbered when one is inserted or removed."""

    def _renumber(self, modules: list[Any]) -> None:
        self._modules.clear()
        self.extend(modules)

    def __delitem__(self, index: Any) -> None:
        modules = list(self)
        del modules[index]
        self._renumber(modules)

    def insert(self, index: int, module: Module) -> Any:
        modules = list(self)
        self._renumber([*modules[:index], module, *modules[index:]])

    def pop(self, key: Any) -> Any:
        found = self[key]
        del self[key]
        return found


class Sequential(_ModuleList, quiet=False):
    def __init__(self, *args: Any) -> None:
        super().__init__()
        is_named = len(args) == 1 and isinstance(args[0], OrderedDict)
        for key, module in args[0].items() if is_named else enumerate(args):
            self.add_module(str(key), module)

    def forward(self, input: Any) -> Any:
        for module in self:
            input = module(input)
        return input

    def _from_slice(self, entries: list[tuple[str, Any]]) -> Any:
        return type(self)(OrderedDict(entries))

    def insert(self, index: int, module: Module) -> Self:
        if not -len(self) <= index <= len(self):
            raise IndexError(f"Index {index} is out of range: there are {len(self)} entries.")
        super().insert(index, module)
        return self

    def __add__(self, other: Sequential) -> Sequential:
        return Sequential(*self).__iadd__(other)

    def __iadd__(self, other: Iterable[Any]) -> Self:
        if not isinstance(other, Sequential):
            raise ValueError("+ joins two Sequentials. To add one layer, use append.")
        return self.extend(other)

    def __mul__(self, times: int) -> Sequential:
        if not isinstance(times, int):
            raise TypeError(f"A Sequential is repeated a whole number of times, not {times!r}.")
        if times <= 0:
            raise ValueError(f"A Sequential is repeated at least once, not {times} times.")
        check_size(len(self) * times)
        return Sequential(*list(self) * times)

    __rmul__ = __mul__


class ModuleList(_ModuleList, quiet=False):
    def __init__(self, modules: Iterable[Module] | None = None) -> None:
        super().__init__()
        self.extend(() if modules is None else modules)

    def __add__(self, other: Iterable[Module]) -> ModuleList:
        return ModuleList([*self, *other])

    def _printed_entries(self) -> list[tuple[str, str]]:
        """Print a run of neighbours that look alike once, with its count."""
        listed, first = [], 0
        for text, run in groupby(map(repr, self)):
            count = len(list(run))
            span = f"{first}-{first + count - 1}"
            listed.append((span, f"{count} x {text}") if count > 1 else (str(first), text))
            first += count
        return listed


class ParameterList(_HoldsParameters, _List, quiet=False):
    def __init__(self, values: Iterable[Any] | None = None) -> None:
        super().__init__()
        self.extend(() if values is None else values)


class _Dict(_Container):
    def __getitem__(self, key: str) -> Any:
        return self._entries()[key]

    def __setitem__(self, key: str, value: Any) -> None:
        self._set_entry(key, value)

    def __delitem__(self, key: str) -> None:
        self._remove_entry(key)

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries())

    def __contains__(self, key: str) -> bool:
        return key in self._entries()

    def keys(self) -> KeysView[str]:
        return self._entries().keys()

    def values(self) -> ValuesView[Any]:
        return self._entries().values()

    def items(self) -> ItemsView[str, Any]:
        return self._entries().items()

    def pop(self, key: str) -> Any:
        return self._remove_entry(key)

    def clear(self) -> None:
        for key in list(self):
            self._remove_entry(key)

    def update(self, entries: Any) -> None:
        for key, value in entries.items() if isinstance(entries, Mapping | _Dict) else entries:
            self[key] = value


class ModuleDict(_Dict, quiet=False):
    def __init__(self, modules: Any = None) -> None:
        super().__init__()
        self.update(() if modules is None else modules)


class ParameterDict(_HoldsParameters, _Dict, quiet=False):
    def __init__(self, parameters: Any = None) -> None:
        super().__init__()
        self.update(() if parameters is None else parameters)

    def update(self, entries: Any) -> None:
        """Add entries. As in PyTorch, those of a plain dict are sorted by key first."""
        is_plain = isinstance(entries, Mapping) and not isinstance(entries, OrderedDict)
        super().update([(key, entries[key]) for key in sorted(entries)] if is_plain else entries)

    def __getitem__(self, key: str) -> Any:
        if key not in self:
            raise AttributeError(f"This ParameterDict has no key {key!r}.")
        return super().__getitem__(key)

    def get(self, key: str, default: Any = None) -> Any:
        return self._entries().get(key, default)

    def setdefault(self, key: str, default: Any = None) -> Any:
        if key not in self:
            self[key] = default
        return self[key]

    def _type_name(self, parameter: Tensor) -> str:
        return str(parameter.type())
