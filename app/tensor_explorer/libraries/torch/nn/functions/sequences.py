"""Helpers for attention and recurrent layers: a sequence's axes, and its elements' lineage."""

from __future__ import annotations

from collections.abc import Iterable

from .....traces.links import Link
from .....traces.links.related import Either, Related, Relation
from ...machinery.types import Tensor

Dependence = tuple[Tensor | None, Iterable[Relation]]
"""An input, and the tests that say which of its elements an element of the result reads."""


def time_first(sequence: Tensor, batch_first: bool) -> Tensor:
    """View a sequence as (time, batch, features). A lone sequence is a batch of one."""
    if sequence.ndim == 2:
        return sequence.unsqueeze(1)
    return sequence.transpose(0, 1) if batch_first else sequence


def link_directly(result: Tensor, dependences: Iterable[Dependence]) -> Tensor:
    """Set the links (maps of which input elements each result element reads) of these inputs.

    Other inputs keep links chained through every intermediate tensor, which are slow to query.
    """
    origin = result._origin
    assert origin is not None
    direct: dict[int, list[Link]] = {}
    for input, relations in dependences:
        if input is not None:
            link = Related(input._shape, result._shape, [*relations])
            direct.setdefault(id(input), []).append(link)
    links = [
        Either(direct[id(each)]) if id(each) in direct else link
        for each, link in zip(origin.inputs, origin.links, strict=True)
    ]
    return result._set_origin(origin.kind, origin.inputs, links)
