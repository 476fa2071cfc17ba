"""Turns an explorer into a component, which displays in a notebook or in a Panel layout.

Panel is optional, so the live view is imported only where it is installed.
"""

from __future__ import annotations

import sys
from collections.abc import Mapping, Sequence
from functools import cache
from importlib.util import find_spec
from typing import Any, Self, TypeVar

from param.parameterized import resolve_ref, resolve_value, transform_reference

from ..explorers import explorer_class
from ..explorers.playground import Playground
from ..explorers.shared.base import Explorer
from ..reports.shapes import code_lines
from .base import NotebookExplorer, retry_with_fresh_colours
from .still import HOW_TO_GET_LIVE, still_html, still_text

LISTING_WIDTH = 92
"""How many characters fit on a line of the code listing."""
_Kind = TypeVar("_Kind", bound=Explorer)


def has_panel() -> bool:
    return find_spec("panel") is not None


def _kernel_shell() -> Any:
    """IPython's shell if this is a notebook's kernel, and otherwise None."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    return shell if hasattr(shell, "kernel") else None


class Component(NotebookExplorer):
    """Adds the display hooks of Python, IPython and Panel to an explorer."""

    def __repr__(self) -> str:
        return self.renumber_lines(still_text(retry_with_fresh_colours(self.scene)))

    __str__ = __repr__

    def __panel__(self) -> Any:
        if not has_panel():
            raise ImportError(HOW_TO_GET_LIVE.partition(". ")[2])
        from .panel_view import View

        return View(self).layout

    def _repr_mimebundle_(self, include: object = None, exclude: object = None) -> Any:
        if has_panel() and _kernel_shell():
            from .connection import live_output

            data, metadata = live_output(self.__panel__())
        else:
            advice = "" if has_panel() else HOW_TO_GET_LIVE
            data, metadata = {"text/html": still_html(self, advice)}, {}
        return data | {"text/plain": repr(self)}, metadata

    def change(self, values: Mapping[str, Any]) -> None:
        """Set several parameters together. A setting may be given as its text."""
        texts = {key: value for key, value in values.items() if isinstance(value, str)}
        super().change({**values, **self.parse_settings(texts)})


class PlaygroundComponent(Playground, Component):
    """The playground, which runs its code in the simulation as the site does."""

    @classmethod
    def from_settings(cls, *arguments: Any, **more: Any) -> Self:
        explorer = super().from_settings(*arguments, **more)
        explorer.continue_checks()
        return explorer

    def listing(self) -> Sequence[tuple[int, str]]:
        code = dict(enumerate(self.code.rstrip().split("\n"), 1))
        return [*code_lines(self.trace, code, LISTING_WIDTH, at=self.current_step).items()]


@cache
def component_class(kind: type[_Kind]) -> type[_Kind]:
    """Subclass an explorer class to make it a `Component`, and with Panel also a `Viewer`."""
    bases: list[type] = [kind] if issubclass(kind, Component) else [kind, Component]
    if has_panel():
        from .panel_view import Viewer

        bases.append(Viewer)
        if shell := _kernel_shell():
            from .connection import install

            install(shell)
    return type(kind.__name__, tuple(bases), {"__doc__": kind.__doc__, "__module__": __name__})


def open_component(name: str, settings: Mapping[str, Any]) -> Explorer:
    """Open an explorer by name. A setting is a value, its text, or a widget to follow."""
    kind = component_class(PlaygroundComponent if name == "playground" else explorer_class(name))
    followed = {key: transform_reference(value) for key, value in settings.items()}
    followed = {key: value for key, value in followed.items() if resolve_ref(value)}

    def as_text(values: Mapping[str, Any]) -> dict[str, str]:
        declared = kind.declared_settings()
        return {
            key: declared[key].to_text(x) if key in declared and not isinstance(x, str) else x
            for key, x in values.items()
        }

    def current() -> dict[str, Any]:
        return {key: resolve_value(value) for key, value in followed.items()}

    explorer: Explorer = kind.from_settings(as_text({**settings, **current()}))
    for key, reference in followed.items():
        for parameter in resolve_ref(reference):
            parameter.owner.param.watch(
                lambda _, key=key: _apply(explorer, as_text({key: current()[key]})), parameter.name
            )
    if isinstance(explorer, PlaygroundComponent):
        explorer.param.watch(
            lambda *events: _apply(explorer, {each.name: each.new for each in events}),
            ["code", "run"],
        )
    return explorer


def _apply(explorer: Explorer, settings: Mapping[str, str]) -> None:
    """Change settings in place, since the user's watchers are attached to this object."""
    explorer.restore(explorer.apply_settings(settings).state())
