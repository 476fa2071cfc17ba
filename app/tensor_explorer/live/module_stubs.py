"""Replaces modules of Panel and NumPy that the worker never uses with empty stubs.

That breaks those modules for the whole process, so only loading.py calls `stub_modules`. The build
stops if a module that is listed here no longer exists: see site/packing/patches.py.
"""

import sys
from collections.abc import Iterable
from types import ModuleType

UNUSED_PANEL_MODULES = (
    "panel.chat",
    "panel.interact",
    "panel.pane.holoviews",
    "panel.pane.vtk",
    "panel.pipeline",
    "panel.template",
    "panel.widgets",
    "panel.widgets.base",
    "panel.widgets.button",
    "panel.widgets.indicators",
)
"""These are over a third of the time and of the bytes of `import panel`."""
NUMPY_DOCSTRING_MODULES = ("numpy._core._add_newdocs", "numpy._core._add_newdocs_scalars")
"""These only attach docstrings, which the browser's Python drops anyway."""


class _StubModule(ModuleType):
    """A module in which every name is an empty class, so that importing from it succeeds."""

    def __getattr__(self, name: str) -> type:
        if name.startswith("__"):
            raise AttributeError(name)
        return type(name, (), {})


def stub_modules(names: Iterable[str]) -> None:
    sys.modules.update({name: _StubModule(name) for name in names})
