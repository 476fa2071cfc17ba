"""Coloured text, and the ways to write values, shapes and indices."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..core.errors import counted

AXIS_TONES = 6


class Run(NamedTuple):
    """Text in one tone. A tone is the name of a colour in static/css/theme.css."""

    text: str
    tone: str = "ink"
    bold: bool = False


Rich = Sequence[str | Run]


def plain(text: Rich) -> str:
    return "".join(part if isinstance(part, str) else part.text for part in text)


def joined(parts: Iterable[str | Run], separator: str = ", ") -> list[str | Run]:
    return [piece for part in parts for piece in (separator, part)][1:]


class Part(NamedTuple):
    """One factor of an axis. Its name is what the code calls it, or ""."""

    name: str
    size: int
    tone: str


@dataclass(frozen=True)
class Axis:
    """How an axis looks wherever it moves. `entries` may name its entries, as for channels.

    An axis of a picture has a `role`, one of N, H, W and C, which decides the way that it runs.
    One that comes from code has `parts`: several if it was merged, with the outermost first.
    """

    name: str
    tone: str
    entries: tuple[str, ...] = ()
    role: str = ""
    parts: tuple[Part, ...] = ()

    @classmethod
    def numbered(
        cls, number: int, name: str = "", entries: tuple[str, ...] = (), role: str = ""
    ) -> "Axis":
        return cls(name or f"axis {number}", f"axis-{number % AXIS_TONES}", entries, role)

    @property
    def is_named(self) -> bool:
        """By the code, so that a shape says the name too."""
        return any(part.name for part in self.parts)

    def label(self, entry: int) -> str:
        if self.entries:
            return self.entries[entry]
        return f"{self.name}: {entry}" if self.name[-1].isdigit() else f"{self.name} {entry}"

    def tick(self, entry: int) -> str:
        return self.entries[entry][0].upper() if self.entries else str(entry)

    def run(self, value: object) -> Run:
        return Run(str(value), self.tone, bold=True)


def numbered_axes(order: int) -> tuple[Axis, ...]:
    return tuple(Axis.numbered(number) for number in range(order))


def _per_axis(numbers: Sequence[int], axes: Sequence[Axis]) -> list[Run]:
    return [axis.run(number) for number, axis in zip(numbers, axes, strict=True)]


def as_tuple(items: Sequence[Run]) -> list[str | Run]:
    return ["(", *joined(items), ",)" if len(items) == 1 else ")"]


def tuple_text(numbers: Sequence[int], axes: Sequence[Axis]) -> list[str | Run]:
    """A shape or strides, as Python prints them."""
    return as_tuple(_per_axis(numbers, axes))


def named_shape(shape: Sequence[int], axes: Sequence[Axis]) -> list[str | Run]:
    """Such as (B=2, T=5, 12)."""
    sizes = [
        axis.run(f"{axis.name}={size}" if axis.is_named else size)
        for size, axis in zip(shape, axes, strict=True)
    ]
    return as_tuple(sizes)


def index_text(name: str, index: Sequence[int], axes: Sequence[Axis]) -> list[str | Run]:
    return [f"{name}[", *(joined(_per_axis(index, axes)) or ["()"]), "]"]


def place_text(index: Sequence[int], axes: Sequence[Axis]) -> list[str | Run]:
    """An index in words: image 0, row 1, column 2, green."""
    return joined(Run(axis.label(i), axis.tone) for i, axis in zip(index, axes, strict=True))


def offset_formula(index: Sequence[int], shape: Sequence[int], axes: Sequence[Axis]) -> Rich:
    """((n×H + h)×W + w)×C + c, with the numbers filled in."""
    formula: list[str | Run] = [axes[0].run(index[0])] if index else ["0"]
    for number in range(1, len(index)):
        so_far = formula if number == 1 else ["(", *formula, ")"]
        formula = [*so_far, f"×{shape[number]} + ", axes[number].run(index[number])]
    return formula


def position_formula(
    index: Sequence[int], strides: Sequence[int], offset: int, axes: Sequence[Axis]
) -> Rich:
    """offset + Σ index×stride, with the numbers filled in."""
    formula: list[str | Run] = [str(offset)] if offset or not index else []
    for entry, stride, axis in zip(index, strides, axes, strict=True):
        factor = f"×({stride})" if stride < 0 else f"×{stride}"
        formula += [" + " if formula else "", axis.run(entry), factor]
    return formula


def value_text(value: Any) -> str:
    """Short enough for a cell."""
    if isinstance(value, float | complex | np.inexact):
        real = float(value) if isinstance(value, float | np.floating) else 0.5
        return f"{value:.0f}." if real.is_integer() and abs(real) < 1e8 else f"{value:.3g}"
    return str(value)


def exact_text(value: Any) -> str:
    """With all the digits that tell it from its neighbours."""
    text = str(value)
    return (
        text.removesuffix("0") if isinstance(value, np.floating) and text.endswith(".0") else text
    )


def rounded_bytes(count: int) -> str:
    """In decimal units."""
    for power, unit in ((15, "PB"), (12, "TB"), (9, "GB"), (6, "MB"), (3, "kB")):
        if count >= 10**power:
            return f"{count / 10**power:,.1f} {unit}"
    return counted(count, "byte")


def bytes_text(count: int) -> str:
    """Exact, and past a kilobyte also rounded."""
    exact = counted(count, "byte")
    return f"{exact} ({rounded_bytes(count)})" if count >= 1000 else exact
