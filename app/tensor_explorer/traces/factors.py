"""The data that describes axes: their factors, and the names that the code claims for them.

An axis is an ordered list of factors. A split divides one, and a merge joins several, as in B·T.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, NamedTuple

from ..core import Layout


class Factor(NamedTuple):
    """An axis, or one of the parts that were merged into an axis.

    `origin` is an id that moves with the elements, so the two Ts of `q @ k.T` differ in it. Factors
    that the code lines up with each other share an `identity`. `parts` are what it is split into,
    or merged from, somewhere in the run.

    `code_names` has every name that the code gives it, which a slice inherits. `names` has only
    those that hold at this size, and `name` is the one to show. It `is_count` if it counts the
    copies of a repeat or the tensors of a join, as the 2 of 2·T does.
    """

    size: int
    origin: int
    identity: int
    name: str = ""
    code_names: frozenset[str] = frozenset()
    parts: tuple[Factor, ...] = ()
    names: tuple[str, ...] = ()
    is_count: bool = False


Factors = tuple[Factor, ...]
"""One axis, with its outermost factor first."""


class ClaimedFactor(NamedTuple):
    """A factor as the code writes it. Its size is None if the code does not say."""

    name: str
    size: int | None = None


ClaimSource = Literal["size", "unpacked", "comment", "annotation", "pattern", "einsum", "layer"]


class NameClaim(NamedTuple):
    """A name that the code gives to an axis of input number `input`, or with None of the output."""

    input: int | None
    axis: int
    parts: tuple[ClaimedFactor, ...]
    source: ClaimSource


class BorrowedAxis(NamedTuple):
    """Says that an output axis takes its size from another tensor, as in `zeros(x.shape)`."""

    axis: int
    storage_number: int
    layout: Layout
    their_axis: int


def axis_name(axis: Factors) -> str:
    """An axis's name, such as "T" or "B·T", or "" if none of its factors has one."""
    if not any(factor.name for factor in axis):
        return ""
    return "·".join(factor.name or str(factor.size) for factor in axis)


def shape_text(shape: Sequence[int], axes: Sequence[Factors]) -> str:
    """A shape with its axis names, such as "(B=2, T=5, 12)"."""
    names = map(axis_name, axes)
    entries = [f"{name}={n}" if name else str(n) for name, n in zip(names, shape, strict=True)]
    return f"({', '.join(entries)}{',' if len(entries) == 1 else ''})"
