"""The tree of a run's models, in which parts are looked up by their addresses and their steps."""

from collections import Counter
from functools import cached_property

from ...traces.model import Operand, Step, TensorKey, Trace
from ..layer_calls import LayerCalls, dotted, steps_among
from .building import PartBuilder
from .flow import Wire, wires
from .parts import Part, Tensor

_RESERVED = ("auto", "none")
"""No part has such an address, since a setting means something else by them."""


class ModelParts:
    """The parts of the models that a run called. There is no `root` if they are one operation.

    The root is a fold if one model was called in several ways, and a group if several were called.
    """

    def __init__(self, trace: Trace) -> None:
        self._calls = LayerCalls(trace)
        self._steps = sorted({*trace.tape, *trace.steps}, key=lambda step: step.number)
        self.root = PartBuilder(self._calls, self._steps, trace.failed_step).root()
        self.by_address: dict[str, Part] = {}
        if self.root:
            self._add_addresses(self.root, "", Counter(_RESERVED))

    def _add_addresses(self, part: Part, prefix: str, taken: Counter[str]) -> None:
        """Address a part by its path. A name that repeats within a layer gets a number."""
        name = part.name if part.sort in ("layer", "operation") else part.sort
        taken[name] += 1
        part.address = dotted(prefix, name if taken[name] == 1 else f"{name}@{taken[name]}")
        self.by_address[part.address] = part
        within = (part.address, Counter[str]()) if part.sort == "layer" else (prefix, taken)
        for each in part.parts:
            self._add_addresses(each, *within)

    @cached_property
    def _operands(self) -> dict[TensorKey, Operand]:
        return {x.key: x for step in reversed(self._steps) for x in (*step.inputs, step.output)}

    @cached_property
    def _computed(self) -> set[TensorKey]:
        """The tensors that pass through the models, unlike their weights."""
        assert self.root
        calls = (part for part in self.by_address.values() if part.call and not part.call.parent)
        passed = (tensor.key for part in calls for tensor in part.passed)
        made = {step.output.key for step in self.root.steps}
        return made.difference(x.key for x in self.root.reads).union(passed)

    def inputs(self, part: Part) -> list[Tensor]:
        found: dict[TensorKey, Tensor] = {}
        for tensor in (x for x in part.reads if x in part.passed or x.key in self._computed):
            found.setdefault(tensor.key, tensor)
        return [*found.values()]

    def shared(self, part: Part) -> int:
        """How many of a layer's own parameters are also another's, as tied weights are."""
        own = part.call.layer.parameters if part.call else {}
        return sum(size for key, size in own.items() if key in self._tied)

    @cached_property
    def _tied(self) -> set[int]:
        layers = {part.call.layer for part in self.by_address.values() if part.call}
        owners = Counter(key for layer in layers for key in layer.parameters)
        return {key for key, count in owners.items() if count > 1}

    def wires(self, part: Part) -> list[Wire]:
        return wires(part.parts, self.inputs(part), part.outputs)

    def operand(self, part: Part, key: TensorKey, is_input: bool = False) -> Operand | None:
        """A tensor with the names that it has in a part, or else with those that it first had."""
        if is_input:
            found = (x for step in part.steps for x in step.operands if x.key == key)
        else:
            found = (step.output for step in reversed(part.steps) if step.output.key == key)
        return next(found, None) or self._operands.get(key)

    @cached_property
    def at_step(self) -> dict[Step, Part]:
        """The innermost part of each step: a layer if that is one operation."""
        parts = reversed(self.by_address.values())
        return {step: part for part in parts if part.is_leaf for step in part.steps}

    def part_of(self, step: Step) -> Part | None:
        """A step's part. That of a later call is the one at the same point of a drawn call."""
        if step in self.at_step or not step.within:
            return self.at_step.get(step)
        layer, count = step.within
        for part in self.by_address.values():
            if part.call and part.call.layer is layer and not part.call.parent:
                number = part.call.steps.start + count
                for alike in steps_among(part.steps, range(number, number + 1)):
                    if (alike.place.site, alike.operation) == (step.place.site, step.operation):
                        return self.at_step.get(alike)
        return None

    def layers_within(self, part: Part) -> list[str]:
        """The names of the layers that a layer of one step calls, which have no parts."""
        inner = self._calls.made_by.get(part.call, []) if part.call and part.is_leaf else []
        return [*dict.fromkeys(map(self._calls.name_of, inner))]
