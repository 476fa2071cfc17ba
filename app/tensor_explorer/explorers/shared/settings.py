"""The types of an explorer's settings: `param` parameters that also convert to and from text.

Lessons, URLs, embeds and the page's fields all give an explorer's state as text. A value that is
set from Python has to meet the same bounds.
"""

from collections.abc import Callable, Collection
from contextlib import suppress
from typing import Any, Protocol, TypeVar, runtime_checkable

import param

from ...core import Shape, TensorError
from .parsing import (
    check_length,
    normalise_text,
    parse_numbers,
    parse_shape,
    parse_sides,
    parse_whole,
    quote_text,
)

T = TypeVar("T")
MAX_TEXT = 300


@runtime_checkable
class Setting(Protocol):
    """A parameter whose value can be written as text."""

    def from_text(self, text: str) -> Any:
        """Parse a value, or raise TensorError with a message for the user."""

    def to_text(self, value: Any) -> str: ...


def _is_none(text: str) -> bool:
    return normalise_text(text).lower() in ("", "none")


def _match_option(text: str, options: Collection[str]) -> str:
    for option in options:
        if option.lower() == normalise_text(text).lower():
            return option
    raise TensorError(f"{quote_text(text)} is not one of: {', '.join(options)}.")


class IntSetting(param.Integer[T]):
    """An integer from `low` to `high`. If the default is None, it also accepts "none"."""

    def __init__(self, default: T, low: int, high: int) -> None:
        super().__init__(default, bounds=(low, high))  # type: ignore[call-overload, misc]

    def from_text(self, text: str) -> int | None:
        typed = normalise_text(check_length(text, MAX_TEXT))
        low, high = self.bounds  # type: ignore[misc]
        if self.allow_None and _is_none(text):
            return None
        with suppress(TensorError):
            if low <= (number := parse_whole(typed)) <= high:  # type: ignore[operator]
                return number
        given = f", not {quote_text(typed)}" if typed else ""
        raise TensorError(f"Use a whole number from {low:,} to {high:,}{given}.")

    def to_text(self, value: int | None) -> str:
        return "none" if value is None else str(value)


class LengthSetting(IntSetting[int]):
    """A number of rows or of columns. `4x4` is refused, since it hardly means 16."""

    def from_text(self, text: str) -> int | None:
        if sides := parse_sides(check_length(text, MAX_TEXT)):
            raise TensorError(
                f"{quote_text(text)} has two sides, and this field takes one: write {sides[0]} "
                f"for the rows, and {sides[1]} for the columns."
            )
        return super().from_text(text)


class SquareSetting(IntSetting[int]):
    """The side of a square, such as a kernel's, which may be written as `3`, `3x3` or `(3, 3)`."""

    def from_text(self, text: str) -> int | None:
        sides = parse_sides(check_length(text, MAX_TEXT))
        if sides and sides[0] != sides[1]:
            raise TensorError(
                f"The {self.name} is the same for rows and columns here, so it cannot be "
                f"{sides[0]} × {sides[1]}."
            )
        return super().from_text(str(sides[0]) if sides else text)


class ChoiceSetting(param.Selector[str]):
    """One of a few strings, of which the first is the default."""

    def __init__(self, *options: str) -> None:
        super().__init__(default=options[0], objects=list(options))

    def from_text(self, text: str) -> str:
        return _match_option(check_length(text, MAX_TEXT), self.objects)

    def to_text(self, value: str) -> str:
        return value


class PanelsSetting(param.ListSelector):
    """The optional parts of an explorer (its panels) that are shown, all by default."""

    def __init__(self, *options: str) -> None:
        super().__init__(default=list(options), objects=list(options), instantiate=True)

    def from_text(self, text: str) -> list[str]:
        words = check_length(text, MAX_TEXT).replace(",", " ").split()
        chosen = {_match_option(word, (*self.objects, "all", "none")) for word in words}
        return [option for option in self.objects if chosen & {option, "all"}]

    def to_text(self, value: list[str]) -> str:
        return ", ".join(value) or "none"


class OpenEndedPanelsSetting(PanelsSetting):
    """Panels that are saved as "all" when all are on, so that old URLs get new panels too."""

    def to_text(self, value: list[str]) -> str:
        return "all" if value == self.objects else super().to_text(value)


class ParsedSetting(param.Parameter[T]):
    """A value with its own syntax, such as a shape, which `read` parses and `write` formats."""

    __slots__ = ("longest", "read", "write")

    def __init__(
        self,
        default: T,
        read: Callable[[str], T],
        write: Callable[[Any], str] = str,
        longest: int = MAX_TEXT,
        optional: bool = False,
    ) -> None:
        self.read, self.write, self.longest = read, write, longest
        super().__init__(default=default, allow_None=optional)  # type: ignore[call-overload]

    def from_text(self, text: str) -> T | None:
        text = check_length(text, self.longest)
        return None if self.allow_None and _is_none(text) else self.read(text)

    def to_text(self, value: T | None) -> str:
        return "none" if value is None else self.write(value)

    def check(self, value: Any) -> None:
        """Raise TensorError unless a value from Python survives being written and read back."""
        try:
            is_valid = self.from_text(self.to_text(value)) == value
        except (TypeError, AttributeError):
            is_valid = False
        if not is_valid:
            raise TensorError(f"{self.name} takes a value like {self.default!r}, not {value!r}.")


def shape_setting(default: Shape) -> ParsedSetting[Shape]:
    return ParsedSetting(default, parse_shape)


def numbers_setting(default: tuple[int, ...]) -> ParsedSetting[tuple[int, ...]]:
    return ParsedSetting(default, parse_numbers)
