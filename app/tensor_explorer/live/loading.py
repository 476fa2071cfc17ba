"""What the worker loads, in order. Once it answers, that is in pieces, between which it answers.

An import cannot be interrupted, so large packages are imported from the inside out. The packer runs
all this too, which tells it what each stage reads, and whether it still fits the pinned wheels.
"""

from __future__ import annotations

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from importlib.util import find_spec, module_from_spec
from types import ModuleType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .bridge import Bridge

Pieces = Iterator[str]
"""Each turn does one piece of the work."""


def _imported(*names: str) -> Pieces:
    for name in names:
        # Imports make many objects and little garbage, so collecting meanwhile only costs time.
        gc.disable()
        try:
            import_module(name, __package__)
        finally:
            gc.enable()
        yield name


def _make_empty(package: str) -> None:
    """It then counts as imported, although its `__init__` has yet to run."""
    module = sys.modules[package] = module_from_spec(find_spec(package))  # type: ignore[arg-type]
    parent, _, name = package.rpartition(".")
    if parent:
        setattr(sys.modules[parent], name, module)


def _fill(package: str) -> None:
    module: Any = sys.modules[package]
    module.__spec__.loader.exec_module(module)


@contextmanager
def _put_off(package: str) -> Iterator[None]:
    """Within, its modules can be imported one by one. Its own `__init__` runs at the end."""
    is_new = package not in sys.modules
    if is_new:
        _make_empty(package)
    yield
    if is_new:
        _fill(package)


def before_numpy() -> None:
    """What the snapshot holds. NumPy cannot be in it, so these must not use it as they load."""
    gc.disable()
    # param, and the parts of the standard library that NumPy will ask for.
    for name in ("param", "contextvars", "numbers", "pickle", "platform", "unicodedata"):
        import_module(name)
    _make_empty("numpy")
    for name in (".bridge", "..explorers.shared.samples"):
        import_module(name, __package__)


def start() -> Bridge:
    # These only attach docstrings, which Python drops here anyway.
    for name in ("numpy._core._add_newdocs", "numpy._core._add_newdocs_scalars"):
        sys.modules[name] = ModuleType(name)
    _fill("numpy")
    bridge: Bridge = import_module(".bridge", __package__).Bridge()
    gc.freeze()
    gc.enable()
    return bridge


def engine() -> Pieces:
    """Code that comes sooner than this imports only what it needs, as it runs."""
    yield from _imported("numpy.random", "einops")
    yield from _imported("..traces.links", "..traces.recorder")
    yield from _imported("..libraries.numpy", "..libraries.torch")
    yield from _imported("..running.runner", "..explorers.playground")
    yield from _imported("..course.judging.verdicts")
    import_module("..explorers.playground.runs", __package__).warm_up()
    gc.freeze()


def view(bridge: Bridge) -> Pieces:
    yield from _imported(".lean_panel", "yaml", "jinja2", "bokeh", "bokeh.model")
    with _put_off("bokeh.models"):
        # None may import its `annotations`: the package's `from __future__` would replace it.
        parts = "ranges sources formatters glyphs axes layouts widgets"
        yield from _imported(*(f"bokeh.models.{part}" for part in parts.split()))
    yield "bokeh.models"
    yield from _imported("bokeh.document", "bokeh.io")
    with _put_off("panel"):
        with _put_off("panel.io"):
            yield from _imported("panel.config", "panel.io.resources", "panel.io.notebook")
        yield "panel.io"
        yield from _imported("panel.reactive", "panel.layout", "panel.pane")
    yield "panel"
    yield from _imported(".app")
    # A first rendering is slow, so one is made that nobody waits for.
    trial = type(bridge)()
    trial.view = import_module(".app", __package__).ExplorerView()
    yield "a view"
    trial.render()
    yield "a rendering"
    bridge.view = type(trial.view)()
    gc.freeze()
