"""Makes any explorer a component: it displays in a notebook, and with Panel it goes in a layout."""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from typing import Any, TypeVar

from param.parameterized import resolve_ref, resolve_value, transform_reference

from ..core import TensorError
from ..explorers import explorer_class
from ..explorers.playground import Playground
from ..explorers.playground.appearance import appearance_of
from ..explorers.shared.base import Explorer
from ..live.session import Session
from ..reports.shapes import code_lines
from .still import HOW_TO_GET_LIVE, still_html, still_text

LISTING_WIDTH = 92
"""As many characters as the list of lines has room for."""
_Kind = TypeVar("_Kind", bound=Explorer)
_Result = TypeVar("_Result")


def has_panel() -> bool:
    return sys.version_info >= (3, 12) and find_spec("panel") is not None


def afresh(draw: Callable[[], _Result]) -> _Result:
    """A large tensor's values may have gone since its colours were chosen."""
    try:
        return draw()
    except TensorError:
        appearance_of.cache_clear()
        return draw()


class Component(Explorer):
    """Its methods' names keep clear of the explorers' settings."""

    def listing(self) -> Sequence[tuple[int, str]]:
        """The lines of code to show above the picture. A heading among them has the number 0."""
        return ()

    def report(self) -> str:
        """What stands in a still picture for the listing."""
        return "\n".join(text for _, text in self.listing())

    def worded(self, text: str) -> str:
        """For text that may mention a line of code."""
        return text

    def session(self) -> Session:
        session = Session()
        session.show(self.title, self)
        return session

    def __repr__(self) -> str:
        return self.worded(still_text(afresh(self.scene)))

    __str__ = __repr__

    def __panel__(self) -> Any:
        if not has_panel():
            raise ImportError(HOW_TO_GET_LIVE.partition(". ")[2])
        return import_module(".live", __package__).View(self).layout

    def _repr_mimebundle_(self, include: object = None, exclude: object = None) -> Any:
        data: dict[str, Any] = {}
        metadata: dict[str, Any] = {}
        shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
        if has_panel() and hasattr(shell, "kernel"):
            data, metadata = import_module(".live", __package__).bundle(self)
        live, advice = data.get("text/html", ""), "" if has_panel() else HOW_TO_GET_LIVE
        html = afresh(lambda: still_html(self.session(), self.report(), live, advice))
        return data | {"text/html": html, "text/plain": repr(self)}, metadata


class Snippet(Playground, Component):
    """The playground, which runs its code in the simulation as the site does."""

    def listing(self) -> Sequence[tuple[int, str]]:
        code = dict(enumerate(self.code.rstrip().split("\n"), 1))
        step = self.trace.step(self.operation)
        return [*code_lines(self.trace, code, LISTING_WIDTH, at=step).items()]


@cache
def component(kind: type[_Kind]) -> type[_Kind]:
    bases: list[type] = [kind] if issubclass(kind, Component) else [kind, Component]
    if has_panel():
        bases.append(import_module("panel.viewable").Viewer)
    return type(kind.__name__, tuple(bases), {"__doc__": kind.__doc__, "__module__": __name__})


def opened(name: str, settings: Mapping[str, Any]) -> Explorer:
    """A setting is its value, its text as in a link, or something to follow, such as a widget."""
    kind = component(Snippet if name == "playground" else explorer_class(name))
    followed = {key: transform_reference(value) for key, value in settings.items()}
    followed = {key: value for key, value in followed.items() if resolve_ref(value)}

    def as_text(values: Mapping[str, Any]) -> dict[str, str]:
        declared = kind.declared()
        return {
            key: declared[key].to_text(x) if key in declared and not isinstance(x, str) else x
            for key, x in values.items()
        }

    def current() -> dict[str, Any]:
        return {key: resolve_value(value) for key, value in followed.items()}

    explorer: Explorer = kind.opened(as_text({**settings, **current()}))
    for key, reference in followed.items():
        for parameter in resolve_ref(reference):
            parameter.owner.param.watch(
                lambda _, key=key: _apply(explorer, as_text({key: current()[key]})), parameter.name
            )
    if isinstance(explorer, Snippet):
        explorer.param.watch(lambda event: _apply(explorer, {"code": event.new}), "code")
    return explorer


def _apply(explorer: Explorer, settings: Mapping[str, str]) -> None:
    """In place, since others watch this very object."""
    explorer.restore(explorer.after(settings).state())
