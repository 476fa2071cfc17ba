"""Works out which tensors pass between parts of a model that lie side by side."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from ...core import Layout
from ...traces.model import Kind, TensorKey
from .parts import Part


class Wire(NamedTuple):
    """A tensor's way to a part, or with None to the result. Without a `source` it is an input."""

    source: Part | None
    target: Part | None
    key: TensorKey


def wires(
    parts: Sequence[Part], inputs: Collection[TensorKey], results: Sequence[TensorKey] = ()
) -> list[Wire]:
    """The wires between some parts, in the order of their targets. Weights have none."""
    makers: dict[int, dict[Layout, Part | None]] = {}
    for storage, layout in inputs:
        makers.setdefault(storage, {})[layout] = None

    def wires_to(target: Part | None, keys: Sequence[TensorKey]) -> list[Wire]:
        known = (key for key in keys if key[1] in makers.get(key[0], ()))
        return [Wire(makers[key[0]][key[1]], target, key) for key in known]

    found = []
    for part in parts:
        found += wires_to(part, part.reads)
        for step in part.steps:
            layouts = makers.setdefault(step.output.storage_number, {})
            if step.kind is Kind.WRITE:  # Whoever reads any view of it later gets what was written.
                layouts |= dict.fromkeys(layouts, part)
            layouts.setdefault(step.output.tensor.layout, part)
        for storage, layout in part.outputs:
            makers.setdefault(storage, {})[layout] = part
    return found + wires_to(None, results)


def between(parts: Sequence[Part], ends: Collection[Part]) -> set[Part]:
    """Some of the parts, `ends`, and every part that lies on a way from one of them to another."""
    joins = wires(parts, ())
    after, before = set[Part | None](ends), set[Part | None](ends)
    for source, target, _ in joins:
        if source in after:
            after.add(target)
    for source, target, _ in reversed(joins):
        if target in before:
            before.add(source)
    return {part for part in parts if part in after and part in before}
