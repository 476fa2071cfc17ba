"""The data of a model's parts: its layers and operations, nested and in the order that they ran."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

from ...core import Shape
from ...traces.model import Kind, LayerCall, Operand, PassedTensor, Place, Step, TensorKey
from ..layer_calls import without_numbers


class Tensor(NamedTuple):
    """One of the code's tensors: its place in memory, and which of the objects there it is."""

    key: TensorKey
    identity: int

    @classmethod
    def of(cls, seen: Operand | PassedTensor) -> Tensor:
        return cls(seen.key, seen.identity)

    @property
    def shape(self) -> Shape:
        return self.key[1].shape


@dataclass(eq=False, repr=False)
class Part:
    """A layer's call, an operation, a group of parts, or a fold, whose parts repeat each other.

    `kind` is a layer's class, and `parameters` has the size of each one within it, by `id`. An
    operation with several results, such as split, has one of its `steps` for each. `address` is
    unique in the run, as "model.blocks.2.attn". A fold's repeats each feed the next, unless it
    `is_parallel`.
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
    is_parallel: bool = False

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

    @property
    def place(self) -> Place:
        """Where the code calls it, or else its first part."""
        if self.call:
            return self.call.place
        return self.parts[0].place if self.parts else self.steps[0].place

    @cached_property
    def passed(self) -> list[Tensor]:
        return [*map(Tensor.of, self.call.inputs if self.call else ())]

    @cached_property
    def outputs(self) -> list[Tensor]:
        if self.call:
            return [*map(Tensor.of, self.call.outputs)]
        if self.parts:
            return [x for part in self.parts[0 if self.is_parallel else -1 :] for x in part.outputs]
        return [Tensor.of(step.output) for step in self.steps if step.kind is not Kind.FAILED]

    @cached_property
    def reads(self) -> list[Tensor]:
        """The tensors that it is passed, and any others that it reads and has not made."""
        found = dict.fromkeys(self.passed or (x for part in self.parts[:1] for x in part.passed))
        made: set[TensorKey] = set()
        for step in self.steps:
            found |= dict.fromkeys(Tensor.of(x) for x in step.operands if x.key not in made)
            made.add(step.output.key)
        return [*found]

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
