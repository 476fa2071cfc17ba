"""Finds which steps (operations) made or used a tensor, for the rules that detect mistakes."""

from collections.abc import Iterator, Sequence
from functools import cached_property

from ...traces.model import Kind, Operand, Step, TensorKey


class History:
    """Queries over a trace's steps. Indexes are built on first use, since few rules need them."""

    def __init__(self, steps: Sequence[Step]) -> None:
        self.steps = steps

    @cached_property
    def _makers(self) -> dict[TensorKey, Step]:
        made = (step for step in reversed(self.steps) if step.kind is not Kind.WRITE)
        return {step.output.key: step for step in made}

    def maker(self, operand: Operand) -> Step | None:
        return self._makers.get(operand.key)

    def ancestors(self, operand: Operand) -> Iterator[Step]:
        """The step that made a tensor, the one that made that step's first input, and so on."""
        step = self.maker(operand)
        while step:
            yield step
            earlier = self.maker(step.inputs[0]) if step.inputs else None
            step = earlier if earlier and earlier.number < step.number else None

    def users(self, operand: Operand) -> Iterator[tuple[Step, Operand]]:
        """The steps that take any tensor on the operand's storage, each with that tensor."""
        number = operand.storage_number
        return ((step, x) for step in self.steps for x in step.inputs if x.storage_number == number)

    def is_arange(self, operand: Operand) -> bool:
        """Whether the tensor is an `arange` that has only been reshaped or copied."""
        for step in self.ancestors(operand):
            if step.operation == "arange" or step.kind not in (Kind.VIEW, Kind.COPY):
                return step.operation == "arange"
        return False

    def was_whole_axis(self, origin: int, operand: Operand) -> bool:
        """Whether a factor (part of an axis) was a whole axis in an ancestor of `operand`."""
        return any(
            len(axis) == 1 and axis[0].origin == origin
            for step in self.ancestors(operand)
            for source in step.inputs[:1]
            for axis in source.axes
        )

    @cached_property
    def has_weights(self) -> bool:
        return any(step.operation in ("softmax", "exp") for step in self.steps)

    @cached_property
    def names(self) -> set[str]:
        """Every name that the code gives to any axis."""
        claims = (claim for step in self.steps for claim in step.claims)
        return {part.name for claim in claims if claim.source != "layer" for part in claim.parts}
