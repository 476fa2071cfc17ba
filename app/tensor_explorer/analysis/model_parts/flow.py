"""Works out which tensors pass between the parts of one layer."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from ...traces.model import Kind, TensorKey
from ...traces.syntax import ancestors
from .parts import Part, Tensor


class Wire(NamedTuple):
    """A tensor's way to a part, or with None to the result. Without a `source` it is an input."""

    source: Part | None
    target: Part | None
    tensor: Tensor


class _Makers:
    """The part that last gave each tensor. `x.detach()` is another object in the memory of `x`."""

    def __init__(self, inputs: Collection[Tensor]) -> None:
        self._objects: dict[TensorKey, dict[int, Part | None]] = {}
        self._in_storage: dict[int, set[TensorKey]] = {}
        self._passed_on: dict[Tensor, Part] = {}
        for tensor in inputs:
            self._add(tensor, None)

    def _add(self, tensor: Tensor, part: Part | None) -> None:
        self._objects.setdefault(tensor.key, {})[tensor.identity] = part
        self._in_storage.setdefault(tensor.key[0], set()).add(tensor.key)
        self._passed_on.pop(tensor, None)

    def _has(self, tensor: Tensor) -> bool:
        return tensor.identity in self._objects.get(tensor.key, ())

    def add(self, part: Part) -> None:
        given = {tensor for tensor in part.outputs if tensor in part.reads and self._has(tensor)}
        for step in part.steps:
            if step.kind is Kind.WRITE:  # Whoever reads any view of it later gets what was written.
                for key in self._in_storage.get(step.output.storage_number, ()):
                    self._objects[key] = dict.fromkeys(self._objects[key], part)
                given = {tensor for tensor in given if tensor.key[0] != step.output.storage_number}
                self._add(Tensor.of(step.output), part)
            elif step.kind is not Kind.VIEW or step.output.key not in self._objects:
                self._add(Tensor.of(step.output), part)
        for tensor in part.outputs:
            if tensor in given and not _is_in_a_list(part):
                self._passed_on[tensor] = part
            else:
                self._add(tensor, part)

    def wires_to(self, target: Part | None, tensors: Sequence[Tensor]) -> list[Wire]:
        found = []
        for tensor in (each for each in tensors if each.key in self._objects):
            objects, relay = self._objects[tensor.key], self._passed_on.get(tensor)
            source = objects.get(tensor.identity, next(iter(objects.values())))
            if relay and _uses_result_of(relay, target):
                source = relay
                if not relay.place.site.assigned_name:
                    del self._passed_on[tensor]
            found.append(Wire(source, target, tensor))
        return found


def _is_in_a_list(part: Part) -> bool:
    """Whether a library's layer, such as a Sequential, passes on all that the part gives."""
    if part.call:
        return part.call.parent is not None and part.call.parent.place is part.call.place
    return part.sort != "operation"


def _uses_result_of(relay: Part, reader: Part | None) -> bool:
    """Whether the code reads a tensor by way of a part that only gave it back, as Identity does."""
    site = relay.place.site
    if reader is None:
        return True
    if site.assigned_name:
        return site.assigned_name in reader.place.site.mentioned
    return any(node is reader.place.site.node for node in ancestors(site.node, site.syntax))


def wires(
    parts: Sequence[Part], inputs: Collection[Tensor], results: Sequence[Tensor] = ()
) -> list[Wire]:
    """The wires between some parts, in the order of their targets. Weights have none."""
    makers, found = _Makers(inputs), list[Wire]()
    for part in parts:
        found += makers.wires_to(part, part.reads)
        makers.add(part)
    return found + makers.wires_to(None, results)


def reached(joins: Sequence[Wire], ends: Collection[Part]) -> tuple[set[object], set[object]]:
    """Some parts with all that they feed, and the same parts with all that feed them."""
    after, before = set[object](ends), set[object](ends)
    for source, target, _ in joins:
        if source in after:
            after.add(target)
    for source, target, _ in reversed(joins):
        if target in before:
            before.add(source)
    return after, before
