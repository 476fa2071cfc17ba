"""The methods of `nn.Module` that walk and print its tree of modules, parameters and buffers."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, Self

from ....traces import recorder
from ..machinery import NotSimulated, modes
from ..machinery.types import Tensor
from .parameter import Parameter

TABLES = {"_parameters": "parameter", "_buffers": "buffer", "_modules": "module"}
"""The dicts in which a module registers its members, and the word for a member of each."""

_MAX_DEPTH = 100


def _check_depth(depth: int) -> None:
    """Limit recursion, which here passes through C, where an overflow would crash Pyodide."""
    recorder.check_limits()
    if depth > _MAX_DEPTH:
        raise NotSimulated(
            f"Modules are nested over {_MAX_DEPTH} deep, which is the limit here. Look for a "
            "module that holds itself, or one of its parents."
        )


class Nesting:
    """A context manager that counts, and limits, the nested modules being called or printed."""

    depth = 0

    def __enter__(self) -> None:
        _check_depth(self.depth)
        self.depth += 1

    def __exit__(self, *error: object) -> None:
        self.depth -= 1


class ModuleTree:
    """The traversal and repr methods of Module. A shared module or tensor is listed only once."""

    training: bool
    _parameters: dict[str, Parameter | None]
    _buffers: dict[str, Tensor | None]
    _modules: dict[str, Any]
    _non_persistent_buffers_set: set[str]

    def named_children(self) -> Iterator[tuple[str, Any]]:
        recorder.check_limits()
        seen = {id(None)}
        for name, child in self._modules.items():
            if id(child) not in seen:
                seen.add(id(child))
                yield name, child

    def named_modules(
        self, memo: set[Any] | None = None, prefix: str = "", remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Any]]:
        memo = set() if memo is None else memo
        if self in memo:
            return
        if remove_duplicate:
            memo.add(self)
        _check_depth(prefix.count("."))
        yield prefix, self
        for name, child in self._modules.items():
            if child is not None:
                yield from child.named_modules(memo, join_path(prefix, name), remove_duplicate)

    def named_parameters(
        self, prefix: str = "", recurse: bool = True, remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Parameter]]:
        yield from _named_tensors(self, "_parameters", prefix, recurse, remove_duplicate)

    def named_buffers(
        self, prefix: str = "", recurse: bool = True, remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Tensor]]:
        yield from _named_tensors(self, "_buffers", prefix, recurse, remove_duplicate)

    def children(self) -> Iterator[Any]:
        for _, child in self.named_children():
            yield child

    def modules(self) -> Iterator[Any]:
        for _, module in self.named_modules():
            yield module

    def parameters(self, recurse: bool = True) -> Iterator[Parameter]:
        for _, parameter in self.named_parameters(recurse=recurse):
            yield parameter

    def buffers(self, recurse: bool = True) -> Iterator[Tensor]:
        for _, buffer in self.named_buffers(recurse=recurse):
            yield buffer

    def apply(self, fn: Callable[[Any], object]) -> Self:
        for child in self.children():
            child.apply(fn)
        fn(self)
        return self

    def get_submodule(self, target: str) -> Any:
        module = self
        for name in target.split(".") if target else ():
            module = _find_entry(module, module._modules, name, "module")
        return module

    def get_parameter(self, target: str) -> Any:
        path, _, name = target.rpartition(".")
        owner = self.get_submodule(path)
        return _find_entry(owner, owner._parameters, name, "parameter")

    def get_buffer(self, target: str) -> Any:
        path, _, name = target.rpartition(".")
        owner = self.get_submodule(path)
        if name in owner._buffers:
            return owner._buffers[name]
        return _find_entry(owner, owner._buffers, name, "buffer")

    def extra_repr(self) -> str:
        return ""

    def _get_name(self) -> str:
        return type(self).__name__

    def _printed_entries(self) -> list[tuple[str, str]]:
        """The key and the text of each child in the repr."""
        return [(name, repr(child)) for name, child in self._modules.items()]

    def __repr__(self) -> str:
        with modes.run.state(Nesting):
            settings, printed = self.extra_repr(), self._printed_entries()
        lines = settings.split("\n") if settings else []
        entries = [f"({key}): {text}".replace("\n", "\n  ") for key, text in printed]
        if len(lines) < 2 and not entries:
            return f"{self._get_name()}({settings})"
        body = "".join(f"  {line}\n" for line in lines + entries)
        return f"{self._get_name()}(\n{body})"


def _named_tensors(
    root: ModuleTree, table: str, prefix: str, recurse: bool, remove_duplicate: bool
) -> Iterator[tuple[str, Any]]:
    seen = set()
    owners = root.named_modules(None, prefix, remove_duplicate) if recurse else [(prefix, root)]
    for path, owner in owners:
        for name, tensor in vars(owner)[table].items():
            if tensor is not None and not (remove_duplicate and id(tensor) in seen):
                seen.add(id(tensor))
                yield join_path(path, name), tensor


def join_path(path: str, name: str) -> str:
    return f"{path}.{name}" if path else name


def _find_entry(owner: ModuleTree, table: dict[str, Any], name: str, noun: str) -> Any:
    if table.get(name) is None:
        known = ", ".join(key for key, entry in table.items() if entry is not None)
        raise AttributeError(
            f"{owner._get_name()} has no {noun} called {name!r}. It has {known or 'none'}."
        )
    return table[name]
