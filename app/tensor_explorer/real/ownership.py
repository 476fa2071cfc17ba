"""Tells the user's own files from those of libraries.

A library's file is one that an installer put where it is. How it came onto the path is of no
account, and a project that is installed as editable stays the user's, as its files were not copied.
"""

from __future__ import annotations

import csv
import sys
import sysconfig
from collections.abc import Iterable
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from ..locations import PACKAGE

_INSTALL_FOLDERS = {"site-packages", "dist-packages"}
_STANDARD_LIBRARY = Path(sysconfig.get_path("stdlib")).resolve()
_ALWAYS_LIBRARIES = ("torch", "numpy", "einops")
"""Their calls are the steps, so they are libraries even when they run from a source checkout."""


class UnknownPackage(ValueError):
    """Raised for a name in `include` that cannot be imported."""


def package_paths(names: str | Iterable[str]) -> list[Path]:
    """The folders or files of these packages or modules, which are not imported to find out."""
    paths = []
    for name in [names] if isinstance(names, str) else names:
        if not isinstance(name, str):
            raise TypeError(f"include takes names, such as 'transformers', not {name!r}.")
        top, *parts = name.split(".")
        spec = find_spec(top) if top.isidentifier() and top != "__main__" else None
        roots = (spec.submodule_search_locations or [spec.origin or top]) if spec else []
        inner = [Path(root, *parts) for root in roots]
        found = [x for path in inner for x in (path, path.with_suffix(".py")) if x.exists()]
        if not found:
            raise UnknownPackage(
                f"Cannot include {name!r}: no package of that name is installed. "
                "Give the name that you would import."
            )
        paths += [each.resolve() for each in found]
    return paths


@cache
def is_library(filename: str) -> bool:
    """Whether a file belongs to Python or to an installed package. It may be reached by a link."""
    path = Path(filename).absolute()
    target = path.resolve()
    modules = (sys.modules.get(name) for name in _ALWAYS_LIBRARIES)
    roots = [Path(x).resolve() for each in modules for x in getattr(each, "__path__", ())]
    return (
        not _INSTALL_FOLDERS.isdisjoint(target.parts)
        or any(map(target.is_relative_to, [_STANDARD_LIBRARY, PACKAGE, *roots]))
        or any(
            each.relative_to(folder).as_posix() in _recorded_files(folder)
            for each in {path, target}
            for folder in each.parents
        )
    )


@cache
def _recorded_files(folder: Path) -> frozenset[str]:
    """The files that installers say they put into a folder, as `pip install --target` does."""
    records = (x.read_text("utf-8", "replace") for x in folder.glob("*.dist-info/RECORD"))
    return frozenset(row[0] for text in records for row in csv.reader(text.splitlines()) if row)
