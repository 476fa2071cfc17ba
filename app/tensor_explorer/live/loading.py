"""Imports the app into the browser's worker, in the order that gives the first answer soonest.

The stages are `import_before_numpy`, `start`, `load_engine` and `load_view`. The last two are
generators, so that the worker can answer clicks between their chunks of work. The build runs all
four too, to learn which files each stage reads and whether they still fit the pinned wheels.
"""

from __future__ import annotations

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from importlib.util import find_spec, module_from_spec
from typing import TYPE_CHECKING, Any

from .module_stubs import NUMPY_DOCSTRING_MODULES, UNUSED_PANEL_MODULES, stub_modules

if TYPE_CHECKING:
    from .bridge import Bridge

Chunks = Iterator[str]
"""A generator that does one chunk of work at each `next`, and yields its name."""

imported_too_early: list[str] = []
"""Packages that were already imported whole when their turn came. The build requires none."""


def _import_each(*names: str) -> Chunks:
    for name in names:
        # Imports make many objects and little garbage, so collecting meanwhile only costs time.
        gc.disable()
        try:
            import_module(name, __package__)
        finally:
            gc.enable()
        yield name


def _register_without_init(package: str) -> None:
    """Put a package into `sys.modules` without running its `__init__.py`."""
    module = sys.modules[package] = module_from_spec(find_spec(package))  # type: ignore[arg-type]
    parent, _, name = package.rpartition(".")
    if parent:
        setattr(sys.modules[parent], name, module)


def _run_init(package: str) -> None:
    module: Any = sys.modules[package]
    module.__spec__.loader.exec_module(module)


@contextmanager
def _deferred_init(package: str) -> Iterator[None]:
    """Run a package's `__init__.py` after the block, which can import its modules one by one.

    An import cannot be interrupted, so this is how a large package is split into chunks.
    """
    if package in sys.modules:
        imported_too_early.append(package)
        yield
        return
    _register_without_init(package)
    yield
    _run_init(package)


def import_before_numpy() -> None:
    """Import the modules that go into Pyodide's memory snapshot.

    NumPy cannot be in a snapshot, so these modules may import it but must not use it as they load.
    """
    gc.disable()
    # param, and the parts of the standard library that NumPy will ask for.
    for name in ("param", "contextvars", "numbers", "pickle", "platform", "unicodedata"):
        import_module(name)
    _register_without_init("numpy")
    for name in (".bridge", "..explorers.shared.samples"):
        import_module(name, __package__)


def start() -> type[Bridge]:
    """Load NumPy, and return the class of the bridges through which the worker answers."""
    from .bridge import Bridge

    stub_modules(NUMPY_DOCSTRING_MODULES)
    _run_init("numpy")
    gc.freeze()
    gc.enable()
    return Bridge


def load_engine() -> Chunks:
    """Import the modules that run users' code. An earlier run imports what it needs by itself."""
    yield from _import_each("numpy.random", "einops")
    yield from _import_each("..traces.links", "..traces.recorder")
    yield from _import_each("..libraries.numpy", "..libraries.torch")
    yield from _import_each("..running.runner", "..explorers.playground")
    yield from _import_each("..course.judging.verdicts")
    from ..explorers.playground.runs import warm_up

    warm_up()
    gc.freeze()


def load_view() -> Chunks:
    """Import Bokeh, Panel and our view, so that bridges can render with it."""
    from .bridge import Bridge

    stub_modules(UNUSED_PANEL_MODULES)
    yield from _import_each("yaml", "jinja2", "bokeh", "bokeh.model")
    with _deferred_init("bokeh.models"):
        # None may import bokeh.models.annotations: the package's `from __future__` would hide it.
        parts = "ranges sources formatters glyphs axes layouts widgets"
        yield from _import_each(*(f"bokeh.models.{part}" for part in parts.split()))
    yield "bokeh.models"
    yield from _import_each("bokeh.document", "bokeh.io")
    with _deferred_init("panel"):
        with _deferred_init("panel.io"):
            yield from _import_each("panel.config", "panel.io.resources", "panel.io.notebook")
        yield "panel.io"
        yield from _import_each("panel.reactive", "panel.layout", "panel.pane")
    yield "panel"
    # The first view and the first rendering are slow, so make ones that nobody waits for.
    from .panel_view import ExplorerView

    yield "our view"
    ExplorerView()
    yield "a trial view"
    Bridge().render(with_svg=False, with_view=True)
    yield "a trial rendering"
    gc.freeze()
