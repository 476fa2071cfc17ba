"""The call behind a step of a real library. It has the same properties as a simulated one."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NoReturn

from ..traces.model import NotReplayable, Operand, Step
from ..traces.properties import Property


@dataclass(frozen=True)
class ObservedCall:
    """A call that was only watched, so it cannot be made again."""

    operands: Sequence[Operand]
    describe: Callable[[Step], Iterable[Property]]

    def properties(self, step: Step) -> Iterable[Property]:
        return self.describe(step)

    def replay(self, tensor_for: object) -> NoReturn:
        raise NotReplayable("it ran in the real library")
