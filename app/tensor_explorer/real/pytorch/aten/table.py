"""The table of rules, each of which links one result of an ATen operation to its tensors."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from ....core import Layout, Shape
from ....traces import links
from ....traces.links import Link
from ....traces.model import Kind

Sources = Iterable[tuple[Any, Link | None]]
"""The tensors that a result is made from, with their links."""


@dataclass(eq=False)
class Node:
    """One state of one tensor in a dry run. It has no `sources` if the call was given it.

    After a write, `before` is the earlier state, and `written` is as in `Step`.
    """

    layout: Layout
    read: Callable[[], NDArray[Any] | None]
    """Gives its values, or None if it has none."""
    is_mask: bool = False
    kind: Kind = Kind.VIEW
    sources: Sequence[tuple[Node, Link | None]] | None = None
    before: Node | None = None
    written: Link | None = None
    number: int = 0
    """Which of its operation's results it is."""

    @property
    def shape(self) -> Shape:
        return self.layout.shape

    @property
    def ndim(self) -> int:
        return self.layout.ndim

    def axes(self, dims: Any) -> list[int]:
        """A `dim` argument as axes that count from 0. None, or no axes, stands for all."""
        if dims is None or dims == [] or not self.ndim:
            return [*range(self.ndim)]
        return [dim % self.ndim for dim in ([dims] if isinstance(dims, int) else dims)]


Rule = Callable[[Any, Node], Sources]
"""Takes the arguments by their names in ATen, and a result.

The first argument is also `input`, all tensors are `tensors`, and all results are `results`. A
rule may set the result's `written`, for the form in place.
"""
RULES: dict[str, tuple[Rule, Kind]] = {}


def rule(names: str, kind: Kind = Kind.COMPUTED) -> Callable[[Rule], Rule]:
    """Enter a rule for space-separated names. `{}` in one stands for 1, 2 and 3."""

    def enter(function: Rule) -> Rule:
        for name in names.split():
            RULES.update({name.format(rank): (function, kind) for rank in (1, 2, 3)})
        return function

    return enter


def by_labels(tensor: Any, labels: Iterable[Any], made: Node, goals: Iterable[Any]) -> Sources:
    """Link an argument, if it is a tensor, so that axes with the same label move together."""
    if isinstance(tensor, Node):
        yield tensor, links.by_labels(tensor.shape, [*labels], made.shape, [*goals])


def elementwise(made: Node, *tensors: Any) -> Sources:
    return [(x, links.elementwise(x.shape, made.shape)) for x in tensors if isinstance(x, Node)]


def in_full(made: Node, *tensors: Any) -> Sources:
    """Link tensors of which each element may reach each of the result's."""
    for tensor in (each for each in tensors if isinstance(each, Node)):
        yield from by_labels(tensor, range(-tensor.ndim, 0), made, range(made.ndim))
