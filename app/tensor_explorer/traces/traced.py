"""What the recorder needs of a library's tensors, and of the code that is running."""

from __future__ import annotations

from collections.abc import Callable, Collection
from typing import Protocol, TypeGuard

from ..core import Tensor
from .model import NOWHERE, Call, IterationCounts, Library, Operand, Place, Site


class Traced(Protocol):
    """An array or tensor that the recorder can follow. It must allow weak references."""

    @property
    def _label(self) -> str:
        """Its name when no variable holds it, such as "weight", or ""."""

    def _traced(self) -> tuple[Tensor, Library]:
        """Its live core tensor. Whatever shares memory has the same `Storage` object."""


CallMaker = Callable[[Callable[[Traced], Operand]], Call]
"""Makes a step's `Call`, given the operand of each tensor. Most steps of a long run need none."""


def is_traced(value: object) -> TypeGuard[Traced]:
    return hasattr(type(value), "_traced")


def requires_grad(traced: Traced) -> bool:
    """Whether gradients pass through a tensor. A library that has any gives it this method."""
    method = getattr(type(traced), "_wants_gradient", None)
    return method is not None and bool(method(traced))


def name_of(traced: Traced, variables: dict[str, Traced], likely: Collection[str]) -> str:
    """The name of a variable that holds a tensor, or else its label, such as "weight"."""
    names = [name for name, value in variables.items() if value is traced]
    label = f"its_{traced._label}" if traced._label in variables else traced._label
    return min(names, key=lambda name: name not in likely, default=label)


class Locator:
    """Says where in the code the current operation is. This base class knows of no code."""

    def __init__(self) -> None:
        self._place_and_counts: tuple[Place, IterationCounts] = (NOWHERE, {})

    def place_and_counts(self) -> tuple[Place, IterationCounts]:
        """The current place and iteration counts, reused until they change."""
        return self._place_and_counts

    def current_site(self) -> Site:
        return Site()

    def scopes(self, count: int) -> list[dict[str, object]]:
        """The variables of that many of the calls on the stack, the innermost first."""
        return []

    def variables(self, scope: dict[str, object]) -> dict[str, object]:
        """One of the `scopes`, with its tensors as the recorder knows them."""
        return scope
