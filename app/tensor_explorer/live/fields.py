"""Applies what is typed into an explorer's fields, so that the order of typing does not matter."""

from collections.abc import Mapping
from itertools import compress, product
from typing import NamedTuple, Protocol

from ..core import TensorError
from ..explorers.shared.base import Explorer
from ..scene.model import Field, Form, Scene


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
        self._accepted: dict[str, tuple[str, str]] = {}
        """Each field's text as typed, and the setting that it gave: (3, -1) may give (3, 2)."""
        self._refused: dict[str, Refusal] = {}

    def fill(self, session: Shown, name: str, text: str) -> str:
        """Change one control of a session's explorer. Returns the reason, if that is refused."""
        explorer, scene = session.explorer, session.scene()
        texts = {name: text}
        texts |= {other: each.text for other, each in self.refused(scene).items() if other != name}
        # A menu or a switch may adapt every field, as choosing a photo does with the sizes.
        is_typed = name in _field_values(scene) and name in explorer.declared_settings()
        before = explorer.settings() if is_typed else {}
        kept = {
            key: typed for key, (typed, gave) in self._accepted.items() if before.get(key) == gave
        }
        session.explorer, applied, errors = _apply_most(explorer, texts, kept)
        values, settings = _field_values(session.scene()), session.explorer.settings()
        accepted = applied.keys() & values.keys() & settings.keys()
        self._accepted |= {each: (applied[each], settings[each]) for each in accepted}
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


class FormAnswers:
    """What was typed into a form. It comes back with the form, as after an undo or a small edit."""

    def __init__(self) -> None:
        self._lines: set[str] = set()
        self._answers: Mapping[str, str] = {}

    def add(self, explorer: Explorer, answers: Mapping[str, str]) -> None:
        self._lines = {*explorer.settings()["code"].splitlines()}
        self._answers = {**explorer.state()["answers"], **answers}
        explorer.change({"answers": self._answers})

    def restore(self, explorer: Explorer) -> None:
        lines = {*explorer.settings().get("code", "").splitlines()} if self._answers else set()
        if len(lines & self._lines) > 2 * len(lines ^ self._lines):
            explorer.restore({"answers": self._answers})


def form_in(scene: Scene) -> Form | None:
    return next((each for row in scene.controls for each in row if isinstance(each, Form)), None)


def _field_values(scene: Scene) -> dict[str, str]:
    fields = (each for row in scene.controls for each in row if isinstance(each, Field))
    return {field.setting: field.value for field in fields}


def _apply_most(
    explorer: Explorer, texts: Mapping[str, str], kept: Mapping[str, str]
) -> tuple[Explorer, dict[str, str], dict[str, str]]:
    """Apply as many texts as fit together, the first by preference, and all of `kept` if it fits.

    Returns the explorer, what was applied, and why each other text does not fit.
    """
    errors: dict[frozenset[str], str] = {}

    def reasons(chosen: Mapping[str, str]) -> dict[str, str]:
        return {name: errors[frozenset({name, *chosen})] for name in texts if name not in chosen}

    # From all of the texts down to one, so that each refusal is known by the time some fit.
    for mask in product((True, False), repeat=len(texts)):
        chosen = dict(compress(texts.items(), mask))
        for settings in ({**kept, **chosen}, chosen) if chosen else ():
            try:
                return explorer.apply_settings(settings), settings, reasons(chosen)
            except TensorError as error:
                errors[frozenset(chosen)] = str(error)
    return explorer, {}, reasons({})
