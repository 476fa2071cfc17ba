"""An axis is an ordered list of factors. A split divides one, and a merge joins several."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, NamedTuple

from ..core import Layout


class Factor(NamedTuple):
    """`origin` goes wherever the elements go, so the two Ts of `q @ k.T` differ in it.

    Factors that the code lines up with each other share an `identity`. `called` has all that the
    code calls this one, and `parts` what it is split into, or merged from, somewhere in the run.
    A slice is still `called` what the whole was. `names` are only those that hold at this size,
    and `name` is the one to show.
    """

    size: int
    origin: int
    identity: int
    name: str = ""
    called: frozenset[str] = frozenset()
    parts: tuple[Factor, ...] = ()
    names: tuple[str, ...] = ()


Factors = tuple[Factor, ...]
"""One axis, with its outermost factor first."""


class Part(NamedTuple):
    """A factor as the code speaks of it. Its size is None if the code does not tell."""

    name: str
    size: int | None = None


Source = Literal["size", "unpacked", "comment", "pattern", "einsum", "layer"]


class Claim(NamedTuple):
    """What the code calls one axis of a step's input of that number, or with None of its output."""

    input: int | None
    axis: int
    parts: tuple[Part, ...]
    source: Source


class Loan(NamedTuple):
    """An axis of a step's output has its size from another tensor, as in `zeros(x.shape)`."""

    axis: int
    storage_number: int
    layout: Layout
    their_axis: int


def axis_name(axis: Factors) -> str:
    """Such as "T" or "B·T". It is "" if no factor has a name."""
    if not any(factor.name for factor in axis):
        return ""
    return "·".join(factor.name or str(factor.size) for factor in axis)


def shape_text(shape: Sequence[int], axes: Sequence[Factors]) -> str:
    """Such as "(B=2, T=5, 12)"."""
    names = map(axis_name, axes)
    entries = [f"{name}={n}" if name else str(n) for name, n in zip(names, shape, strict=True)]
    return f"({', '.join(entries)}{',' if len(entries) == 1 else ''})"
