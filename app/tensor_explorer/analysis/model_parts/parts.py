"""The data of a model's parts: its layers and operations, nested and in the order that they ran."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from ...traces.model import Kind, LayerCall, Step, TensorKey
from ..layer_calls import without_numbers


@dataclass(eq=False, repr=False)
class Part:
    """A layer's call, an operation, a group of parts, or a fold, whose parts repeat each other.

    `kind` is a layer's class, and `parameters` has the size of each one within it, by `id`. An
    operation with several results, such as split, has one of its `steps` for each. `address` names
    the part among all of the run, as "model.blocks.2.attn" does.
    """

    sort: Literal["layer", "operation", "group", "fold"]
    name: str
    steps: Sequence[Step]
    parts: Sequence[Part] = ()
    kind: str = ""
    call: LayerCall | None = None
    parameters: Mapping[int, int] = field(default_factory=dict)
    parent: Part | None = None
    address: str = ""

    def __post_init__(self) -> None:
        for part in self.parts:
            part.parent = self

    def walk(self) -> Iterator[Part]:
        yield self
        for part in self.parts:
            yield from part.walk()

    def outwards(self) -> list[Part]:
        """Itself and the parts around it, the innermost first."""
        return [self, *(self.parent.outwards() if self.parent else ())]

    @property
    def is_leaf(self) -> bool:
        """Whether it is one operation at most, so that a map of it would add nothing."""
        return [part.sort for part in self.parts] in ([], ["operation"])

    @cached_property
    def outputs(self) -> list[TensorKey]:
        if self.call:
            return [(each.storage_number, each.layout) for each in self.call.outputs]
        if self.parts:
            return self.parts[-1].outputs
        return [step.output.key for step in self.steps if step.kind is not Kind.FAILED]

    @cached_property
    def reads(self) -> list[TensorKey]:
        """The tensors that it is passed, and any others that it reads and has not made."""
        passed = self.call.inputs if self.call else ()
        keys = dict.fromkeys((each.storage_number, each.layout) for each in passed)
        made: set[TensorKey] = set()
        for step in self.steps:
            keys |= dict.fromkeys(each.key for each in step.operands if each.key not in made)
            made.add(step.output.key)
        return [*keys]

    @cached_property
    def repeat_key(self) -> Hashable:
        """A key that is equal for parts that differ only in the numbers in their names."""
        if self.sort == "operation":
            return hash(tuple((step.kind, step.repeat_key) for step in self.steps))
        passed = [*self.call.inputs, *self.call.outputs] if self.call else ()
        shapes = tuple(each.layout.shape for each in passed)
        # A library's layer makes its steps at the place of its call, which is no part of it.
        inside = () if self.is_leaf else tuple(part.repeat_key for part in self.parts)
        count = sum(self.parameters.values())
        return hash((without_numbers(self.name), self.kind, shapes, count, inside))
