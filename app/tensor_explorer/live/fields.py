"""Applies what is typed into an explorer's fields, so that the order of typing does not matter."""

from collections.abc import Mapping
from contextlib import suppress
from itertools import compress, product
from typing import NamedTuple, Protocol

from ..core import TensorError
from ..explorers.shared.base import Explorer
from ..scene.model import Field, Scene


class Shown(Protocol):
    """An explorer on a page, with its cached scene. A `Session` is one."""

    explorer: Explorer

    def scene(self) -> Scene: ...


class Refusal(NamedTuple):
    """A text that a field could not take, and why. `value` is what the field would show instead."""

    text: str
    message: str
    value: str


class TypedFields:
    """What the learner has typed since an example was opened.

    A refused text is tried again with each later change. An accepted one stays while it fits, where
    the explorer would otherwise adapt it, as a reshape's target follows its permutation.
    """

    def __init__(self) -> None:
        self._accepted: dict[str, str] = {}
        self._refused: dict[str, Refusal] = {}

    def fill(self, session: Shown, name: str, text: str) -> str:
        """Change one control of a session's explorer. Returns the reason, if that is refused."""
        explorer, scene = session.explorer, session.scene()
        texts = {name: text}
        texts |= {other: each.text for other, each in self.refused(scene).items() if other != name}
        # A menu or a switch may adapt every field, as choosing a photo does with the sizes.
        is_typed = name in _field_values(scene) and name in explorer.declared_settings()
        kept = dict(self._accepted.items() & explorer.settings().items()) if is_typed else {}
        session.explorer, errors = _apply_most(explorer, texts, kept)
        values, settings = _field_values(session.scene()), session.explorer.settings()
        accepted = (texts.keys() - errors.keys()) & values.keys() & settings.keys()
        self._accepted |= {each: settings[each] for each in accepted}
        self._refused = {
            each: Refusal(texts[each], message, values[each])
            for each, message in errors.items()
            if each in values
        }
        return errors.get(name, "")

    def refused(self, scene: Scene) -> dict[str, Refusal]:
        """The refusals that still hold. One ends once a click gives its field another value."""
        values = _field_values(scene)
        self._refused = {
            name: each for name, each in self._refused.items() if values.get(name) == each.value
        }
        return self._refused


def _field_values(scene: Scene) -> dict[str, str]:
    fields = (each for row in scene.controls for each in row if isinstance(each, Field))
    return {field.setting: field.value for field in fields}


def _apply_most(
    explorer: Explorer, texts: Mapping[str, str], kept: Mapping[str, str]
) -> tuple[Explorer, dict[str, str]]:
    """Apply as many texts as fit together, the first by preference, and say why the rest do not."""
    errors: dict[frozenset[str], str] = {}
    settings: dict[str, str] = {}
    # From all of the texts down to none, so that each refusal is known by the time some fit.
    for chosen in product((True, False), repeat=len(texts)):
        settings = dict(compress(texts.items(), chosen))
        try:
            explorer = _apply(explorer, settings, kept) if settings else explorer
            break
        except TensorError as error:
            errors[frozenset(settings)] = str(error)
    left_out = (name for name in texts if name not in settings)
    return explorer, {name: errors[frozenset({name, *settings})] for name in left_out}


def _apply(explorer: Explorer, settings: Mapping[str, str], kept: Mapping[str, str]) -> Explorer:
    with suppress(TensorError):
        return explorer.apply_settings({**kept, **settings})
    return explorer.apply_settings(settings)
