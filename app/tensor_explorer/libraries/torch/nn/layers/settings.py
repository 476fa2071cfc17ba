"""The annotations and helpers with which a `Layer` declares its constructor arguments and repr."""

from __future__ import annotations

from collections.abc import Iterable
from types import SimpleNamespace
from typing import Annotated, Any, NamedTuple, TypeVar

_T = TypeVar("_T")
NotStored = Annotated[_T, "The constructor takes it, but it does not become an attribute."]
KeywordOnly = Annotated[_T, "The constructor takes it only by keyword."]
Fixed = Annotated[_T, "The constructor does not take it, so it starts with its default."]

Arguments = SimpleNamespace
"""All that a constructor was given, by name and with the defaults filled in."""


class Printed(NamedTuple):
    """The settings in a layer's repr, in order. Each field lists names, separated by spaces."""

    values: str = ""
    named: str = ""
    named_if_changed: str = ""


def per_axis(setting: Any, count: int) -> tuple[Any, ...]:
    """A setting as a tuple, where one number stands for `count` of them."""
    return tuple(setting) if isinstance(setting, Iterable) else (setting,) * count
