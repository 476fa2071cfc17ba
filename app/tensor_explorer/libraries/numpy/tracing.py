"""Classifies a NumPy call as a copy or a computation, and finds its *links*.

A link says which elements of one input each element of the output comes from.
"""

from __future__ import annotations

import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...traces import links
from ...traces.links import Link, assigned, indexed
from ...traces.model import Kind
from .compute_links import COMPUTATIONS, each_element
from .copy_links import COPIES, Array, Pairs
from .size_checks import is_one_shot

# Options that do not change which element goes where.
_IRRELEVANT = {"dtype", "out", "keepdims", "casting", "optimize", "ddof", "kind", "stable"}
_UFUNC_PREFIX = re.compile(r"\w+\.(?=(reduce|accumulate|outer)$)")
# An option or a kind of argument that a tracer does not take leaves the call untraced.
_UNFORESEEN = (TypeError, AttributeError, ValueError, LookupError)


@dataclass(frozen=True)
class NumpyCall:
    """A call that NumPy has accepted, with its real arguments."""

    name: str
    args: list[Any]
    kwargs: dict[str, Any]
    operands: int

    @property
    def kind(self) -> Kind:
        return Kind.COPY if self.name in COPIES else Kind.COMPUTED

    def links(self, out: Array) -> Pairs | None:
        if self.operands:
            return (
                None if "where" in self.kwargs else each_element(out, *self.args[: self.operands])
            )
        if any(map(is_one_shot, [*self.args, *self.kwargs.values()])):
            return None  # NumPy has used it up.
        finder = COPIES.get(self.name) or COMPUTATIONS.get(_UFUNC_PREFIX.sub("", self.name))
        options = {key: value for key, value in self.kwargs.items() if key not in _IRRELEVANT}
        with suppress(*_UNFORESEEN):
            return finder(out, *self.args, **options) if finder else None
        return None

    def write_links(self, target: Array) -> tuple[Pairs | None, Link | None]:
        """Return a write's (input, link) pairs, the old target first, and the elements written."""
        if self.name in ("assign", "fill", "copyto") and "where" not in self.kwargs:
            key, value = self.args[1:] if self.name == "assign" else (..., self.args[-1])
            if target.dtype.names or target.dtype.hasobject:
                return None, None
            selection = indexed(target.shape, key)
            return [(target, None), (value, assigned(selection, np.shape(value)))], selection
        if "out" not in self.kwargs and not self.operands:
            return None, None
        pairs = self.links(target)
        if pairs is None or pairs[0][0] is target:
            return pairs, None
        return [(target, None), *pairs], links.same_order(target.shape, target.shape)
