"""Imports the user's own modules from their source, for a run that must compile them itself."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib.abc import MetaPathFinder
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import decode_source
from pathlib import Path
from types import ModuleType

from .ownership import is_library

Execute = Callable[[str, str, dict[str, object]], None]
"""Runs a module, given its file's name, its text and its namespace."""


@contextmanager
def as_script(path: str, arguments: Sequence[str] = ()) -> Iterator[None]:
    """Set `sys.argv` and `sys.path` as Python would for a script."""
    before, folder = sys.argv, str(Path(path).resolve().parent)
    sys.argv = [path, *arguments]
    sys.path.insert(0, folder)
    try:
        yield
    finally:
        sys.argv = before
        with suppress(ValueError):
            sys.path.remove(folder)


class OwnModules(MetaPathFinder):
    """Has `execute` run each of the user's modules that a `with` block imports, and forgets them.

    No bytecode is read or written for them. It also runs the NumPy code in the `included` paths.
    """

    def __init__(self, execute: Execute, included: Sequence[Path] = ()) -> None:
        self._execute, self._included = execute, included
        self._names: set[str] = set()

    def __enter__(self) -> None:
        sys.meta_path.insert(0, self)

    def __exit__(self, *raised: object) -> None:
        with suppress(ValueError):
            sys.meta_path.remove(self)
        for name in self._names:
            sys.modules.pop(name, None)

    def has(self, package: str) -> bool:
        """Whether a top-level name would import code of the user's."""
        if package not in sys.modules:
            self.find_spec(package)
        return package in self._names

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        later = sys.meta_path[sys.meta_path.index(self) + 1 :]
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in later)), None)
        if spec is None:
            return None
        if isinstance(spec.loader, SourceFileLoader):
            if not is_library(file := spec.loader.path):
                self._names.add(name)
            if name in self._names or self._is_included_numpy(Path(file)):
                spec.loader = _Loader(name, file, self._execute)
        elif spec.origin is None and not any(
            map(is_library, spec.submodule_search_locations or ())
        ):
            self._names.add(name)  # A folder without an __init__.py.
        return spec

    def _is_included_numpy(self, file: Path) -> bool:
        """To compile all of a large package would take long, and PyTorch is seen without that."""
        text = file.read_bytes() if any(map(file.resolve().is_relative_to, self._included)) else b""
        return b"import numpy" in text and b"torch" not in text


class _Loader(SourceFileLoader):
    """Gives a module's text to `execute`."""

    def __init__(self, name: str, path: str, execute: Execute) -> None:
        super().__init__(name, path)
        self._execute = execute

    def exec_module(self, module: ModuleType) -> None:
        self._execute(self.path, decode_source(self.get_data(self.path)), vars(module))
