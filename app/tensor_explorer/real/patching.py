"""Changes a library for the length of a `with` block: an attribute, or how a module is imported."""

from __future__ import annotations

import sys
from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, contextmanager
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any


@contextmanager
def patched(owner: object, name: str, value: object) -> Iterator[None]:
    """Set an attribute of a module or class. If the program sets it meanwhile, that stays."""
    own = vars(owner)
    earlier = [own[name]] if name in own else []
    setattr(owner, name, value)
    try:
        yield
    finally:
        if own.get(name) is value:
            setattr(owner, name, *earlier) if earlier else delattr(owner, name)


class AroundImports:
    """While it is entered, the modules with these names are imported inside `around()`."""

    def __init__(
        self, names: Collection[str], around: Callable[[], AbstractContextManager[object]]
    ) -> None:
        self._names, self._around = names, around

    def __enter__(self) -> None:
        sys.meta_path.insert(0, self)

    def __exit__(self, *_: object) -> None:
        sys.meta_path[:] = [each for each in sys.meta_path if each is not self]

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        if name not in self._names:
            return None
        later = [
            x for x in sys.meta_path[sys.meta_path.index(self) + 1 :] if hasattr(x, "find_spec")
        ]
        spec = next(filter(None, (each.find_spec(name, path, target) for each in later)), None)
        loader: Any = spec and spec.loader

        def execute(module: ModuleType) -> None:
            del loader.exec_module
            with self._around():
                loader.exec_module(module)

        if loader:
            loader.exec_module = execute
        return spec
