"""What attention and the recurrent layers share: their axes, and short cuts for lineage."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from .....traces.links import Link
from .....traces.links.related import Either, Related, Relation
from ...machinery.tensors import Tensor

Reading = tuple[Tensor | None, Iterable[Relation]]
"""An input, and the tests that say which of its elements an element of the result reads."""


class Axes(NamedTuple):
    """Where a tensor has its tokens, and its batch if it has one."""

    time: int
    batch: int | None

    @staticmethod
    def of(sequence: Tensor, batch_first: bool) -> Axes:
        return Axes(0, None) if sequence.ndim == 2 else Axes(1, 0) if batch_first else Axes(0, 1)


def time_first(sequence: Tensor, batch_first: bool) -> Tensor:
    """As (time, batch, features). A lone sequence is a batch of one."""
    if sequence.ndim == 2:
        return sequence.unsqueeze(1)
    return sequence.transpose(0, 1) if batch_first else sequence


def relinked(result: Tensor, readings: Iterable[Reading]) -> Tensor:
    """Replace the links of these inputs of a composite's result. The others stay chained.

    A chain through all the parts would visit every hidden feature of every token for one answer.
    """
    origin = result._origin
    assert origin is not None
    direct: dict[int, list[Link]] = {}
    for input, relations in readings:
        if input is not None:
            link = Related(input._shape, result._shape, [*relations])
            direct.setdefault(id(input), []).append(link)
    links = [
        Either(direct[id(each)]) if id(each) in direct else link
        for each, link in zip(origin.inputs, origin.links, strict=True)
    ]
    return result._from(origin.kind, origin.inputs, links)
