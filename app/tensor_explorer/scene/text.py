"""Coloured text, the names and colours of axes, and formatting for values, shapes and indices."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..core.errors import counted

AXIS_COLOURS = 6
"""The number of theme colours for axes, which are named "axis-0" and up."""


class TextRun(NamedTuple):
    """A piece of text in one theme colour: the name of a variable in static/css/theme.css."""

    text: str
    colour: str = "ink"
    bold: bool = False


RichText = Sequence[str | TextRun]


def plain_text(text: RichText) -> str:
    return "".join(part if isinstance(part, str) else part.text for part in text)


def join_text(parts: Iterable[str | TextRun], separator: str = ", ") -> list[str | TextRun]:
    """Like `str.join`, for coloured text."""
    return [piece for part in parts for piece in (separator, part)][1:]


class AxisFactor(NamedTuple):
    """One of the axes that were merged into an axis. `name` is from the user's code, or ""."""

    name: str
    size: int
    colour: str


@dataclass(frozen=True)
class Axis:
    """The name and theme colour with which an axis is drawn, wherever it moves.

    `entry_names` label its indices, as for colour channels. An axis of an image has a `role`, one
    of N, H, W and C, which decides its direction. An axis from a recorded run has `factors`: the
    axes that were merged into it, outermost first, or else just itself.
    """

    name: str
    colour: str
    entry_names: tuple[str, ...] = ()
    role: str = ""
    factors: tuple[AxisFactor, ...] = ()

    @classmethod
    def numbered(
        cls, number: int, name: str = "", entry_names: tuple[str, ...] = (), role: str = ""
    ) -> "Axis":
        """An axis in the theme colour of that number, named "axis 0" and so on by default."""
        return cls(name or f"axis {number}", f"axis-{number % AXIS_COLOURS}", entry_names, role)

    @property
    def is_named(self) -> bool:
        """Whether the user's code names this axis, in which case shapes show the name."""
        return any(factor.name for factor in self.factors)

    def label(self, entry: int) -> str:
        """The full label of an entry, such as "row 2" or "green"."""
        if self.entry_names:
            return self.entry_names[entry]
        return f"{self.name}: {entry}" if self.name[-1].isdigit() else f"{self.name} {entry}"

    def tick(self, entry: int) -> str:
        """The short label of an entry, such as "2" or "G"."""
        return self.entry_names[entry][0].upper() if self.entry_names else str(entry)

    def highlight(self, value: object) -> TextRun:
        """A value in bold, in this axis's colour."""
        return TextRun(str(value), self.colour, bold=True)


def numbered_axes(ndim: int) -> tuple[Axis, ...]:
    return tuple(Axis.numbered(number) for number in range(ndim))


def _per_axis(numbers: Sequence[int], axes: Sequence[Axis]) -> list[TextRun]:
    return [axis.highlight(number) for number, axis in zip(numbers, axes, strict=True)]


def as_tuple(items: Sequence[TextRun]) -> list[str | TextRun]:
    return ["(", *join_text(items), ",)" if len(items) == 1 else ")"]


def tuple_text(numbers: Sequence[int], axes: Sequence[Axis]) -> list[str | TextRun]:
    """A shape or strides as Python prints them, with each number in its axis's colour."""
    return as_tuple(_per_axis(numbers, axes))


def named_shape_text(shape: Sequence[int], axes: Sequence[Axis]) -> list[str | TextRun]:
    """A shape with the names of its axes, such as (B=2, T=5, 12)."""
    sizes = [
        axis.highlight(f"{axis.name}={size}" if axis.is_named else size)
        for size, axis in zip(shape, axes, strict=True)
    ]
    return as_tuple(sizes)


def index_text(name: str, index: Sequence[int], axes: Sequence[Axis]) -> list[str | TextRun]:
    """An element such as X[0, 2], with each entry in its axis's colour."""
    return [f"{name}[", *(join_text(_per_axis(index, axes)) or ["()"]), "]"]


def index_in_words(index: Sequence[int], axes: Sequence[Axis]) -> list[str | TextRun]:
    """An index such as "image 0, row 1, column 2, green"."""
    return join_text(
        TextRun(axis.label(i), axis.colour) for i, axis in zip(index, axes, strict=True)
    )


def offset_formula(index: Sequence[int], shape: Sequence[int], axes: Sequence[Axis]) -> RichText:
    """The logical offset as ((n×H + h)×W + w)×C + c, with the numbers filled in."""
    formula: list[str | TextRun] = [axes[0].highlight(index[0])] if index else ["0"]
    for number in range(1, len(index)):
        so_far = formula if number == 1 else ["(", *formula, ")"]
        formula = [*so_far, f"×{shape[number]} + ", axes[number].highlight(index[number])]
    return formula


def position_formula(
    index: Sequence[int], strides: Sequence[int], offset: int, axes: Sequence[Axis]
) -> RichText:
    """The storage position as offset + Σ index×stride, with the numbers filled in."""
    formula: list[str | TextRun] = [str(offset)] if offset or not index else []
    for entry, stride, axis in zip(index, strides, axes, strict=True):
        factor = f"×({stride})" if stride < 0 else f"×{stride}"
        formula += [" + " if formula else "", axis.highlight(entry), factor]
    return formula


def value_text(value: Any) -> str:
    """Format a value briefly enough for a cell."""
    if isinstance(value, float | complex | np.inexact):
        real = float(value) if isinstance(value, float | np.floating) else 0.5
        return f"{value:.0f}." if real.is_integer() and abs(real) < 1e8 else f"{value:.3g}"
    return str(value)


def exact_text(value: Any) -> str:
    """Format a value with all its significant digits, for the text under the picture."""
    text = str(value)
    return (
        text.removesuffix("0") if isinstance(value, np.floating) and text.endswith(".0") else text
    )


def rounded_bytes(count: int) -> str:
    """A byte count in decimal units, such as "1.5 MB"."""
    for power, unit in ((15, "PB"), (12, "TB"), (9, "GB"), (6, "MB"), (3, "kB")):
        if count >= 10**power:
            return f"{count / 10**power:,.1f} {unit}"
    return counted(count, "byte")


def bytes_text(count: int) -> str:
    """An exact byte count, followed from a kilobyte up by the rounded one."""
    exact = counted(count, "byte")
    return f"{exact} ({rounded_bytes(count)})" if count >= 1000 else exact
