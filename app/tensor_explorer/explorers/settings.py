"""Parameters that read and write themselves as text.

Text is the one encoding of an explorer's state: lessons, links, embeds and the page's own fields
all go through it, and so through the same checks.
"""

import re
from collections.abc import Callable, Collection
from typing import Any, TypeVar

import param

from ..core import Shape, TensorError
from .parsing import parse_numbers, parse_shape, quoted, tidied

T = TypeVar("T")
MAX_TEXT = 300


class Setting(param.Parameter[T]):
    __slots__ = ("longest", "read", "write")

    def __init__(
        self,
        default: T,
        read: Callable[[str], T],
        write: Callable[[Any], str] = str,
        longest: int = MAX_TEXT,
    ) -> None:
        super().__init__(default=default)
        self.read, self.write, self.longest = read, write, longest

    def parse(self, text: str) -> T:
        if len(text) > self.longest:
            raise TensorError(
                f"That is {len(text):,} characters, and the limit is {self.longest:,}."
            )
        return self.read(text)


def shape_setting(default: Shape) -> Setting[Shape]:
    return Setting(default, parse_shape)


def numbers_setting(default: tuple[int, ...]) -> Setting[tuple[int, ...]]:
    return Setting(default, parse_numbers)


def integer_setting(default: int, low: int, high: int) -> Setting[int]:
    def read(text: str) -> int:
        digits = tidied(text)
        if not re.fullmatch(r"[-+]?[0-9]+", digits) or not low <= int(digits) <= high:
            given = f", not {quoted(digits)}" if digits else ""
            raise TensorError(f"Use a whole number from {low:,} to {high:,}{given}.")
        return int(digits)

    return Setting(default, read)


def optional_setting(
    read: Callable[[str], T], write: Callable[[Any], str] = str, default: T | None = None
) -> Setting[T | None]:
    """A setting that may also be "none"."""
    return Setting(
        default,
        lambda text: None if tidied(text).lower() in ("", "none") else read(text),
        lambda value: "none" if value is None else write(value),
    )


def _chosen(text: str, options: Collection[str]) -> str:
    for option in options:
        if option.lower() == tidied(text).lower():
            return option
    raise TensorError(f"{quoted(text)} is not one of: {', '.join(options)}.")


def choice_setting(*options: str) -> Setting[str]:
    """The first option is the default."""
    return Setting(options[0], lambda text: _chosen(text, options))


def panels_setting(*options: str) -> Setting[tuple[str, ...]]:
    """Which optional parts to show, all by default: a lesson adds them as it explains them."""

    def read(text: str) -> tuple[str, ...]:
        chosen = {_chosen(word, (*options, "none")) for word in text.replace(",", " ").split()}
        return tuple(option for option in options if option in chosen)

    return Setting(options, read, lambda panels: ", ".join(panels) or "none")
