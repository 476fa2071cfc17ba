"""Follows a change from one position of the input to another of the result, and finds its cause."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from ...core import Index
from ...traces.model import Kind, Operand, Step
from ...traces.properties import Applies, Attends, Normalises, Reduces, Reshapes
from .model import Trail
from .positions import Positions, is_along, positions_in
from .replay import Array, Cells, Replay, Versions, Work

State = Literal["clean", "unknown", "leaking"]
_URGENCY: dict[State, int] = {"leaking": 0, "unknown": 1, "clean": 2}
Forbidden = Callable[[Array, int], Cells]
"""Says which positions, of an axis that has so many, should not move."""


@dataclass
class Probe:
    """A change of the input along `axis`, and the positions of `output` that it should not move.

    `other` is a change at such a position. Where both move one element, the positions have met.
    """

    replay: Replay
    output: Operand
    rows: Positions | None
    axis: int
    changed: Array
    other: Array
    is_forbidden: Forbidden

    def follow(self, frozen: Collection[Step] = ()) -> Work[Leak | None]:
        closed = {step: self.forbidden_in(step.output) for step in frozen}
        free = {step: None if cells is None else ~cells for step, cells in closed.items()}
        leak = Leak(self, (yield from self.replay.run(self.changed, free)), frozen)
        if not leak.cells(self.output).any():
            return None
        leak.other = yield from self.replay.run(self.other, closed)
        return leak

    def positions(self, operand: Operand) -> Positions | None:
        if operand is self.output or (self._is_scattered and operand.axes == self.output.axes):
            return self.rows
        return positions_in(operand, self.replay.source.axes[self.axis])

    @cached_property
    def _is_scattered(self) -> bool:
        """Whether a reshape has put the axis elsewhere than the result's rows are."""
        return positions_in(self.output, self.replay.source.axes[self.axis]) not in (
            None,
            self.rows,
        )

    def forbidden_in(self, operand: Operand) -> Cells | None:
        positions = self.positions(operand)
        return positions and self.is_forbidden(
            positions.of_all(operand.tensor.shape), positions.size
        )


class Leak:
    """A probe's change that has reached a forbidden position of the result."""

    def __init__(self, probe: Probe, versions: Versions, frozen: Collection[Step]) -> None:
        self.frozen = frozen
        self.probe, self._replay, self._versions = probe, probe.replay, versions
        self.other: Versions = {}

    def moved(self, operand: Operand) -> Cells:
        return self._replay.moved(operand, self._versions)

    def cells(self, operand: Operand) -> Cells:
        """The elements that moved and should not have, or all that moved if that is not known."""
        forbidden = self.probe.forbidden_in(operand)
        return self.moved(operand) if forbidden is None else self.moved(operand) & forbidden

    def _state(self, operand: Operand) -> State:
        if not self.cells(operand).any():
            return "clean"
        return (
            "leaking"
            if operand is self.probe.output or self.probe.positions(operand)
            else "unknown"
        )

    @cached_property
    def way(self) -> Sequence[tuple[Step, State]]:
        """One chain of steps from the input to the result, through the earliest leak."""
        steps, way = self._replay.steps, []
        operand: Operand | None = self.probe.output
        for step in reversed(steps):
            if operand is None:
                break
            is_write = step.kind is not Kind.VIEW
            if step.output.key == operand.key or (
                is_write and step.output.storage_number == operand.storage_number
            ):
                way.append((step, self._state(step.output)))
                moved = [x for x in step.operands if x in self._versions and self.moved(x).any()]
                operand = min(moved, key=lambda x: _URGENCY[self._state(x)], default=None)
        return way[::-1]

    @cached_property
    def crossing(self) -> Sequence[Step]:
        """The steps between the last tensor that is surely right and the first that is not."""
        states = [state for _, state in self.way]
        end = states.index("leaking") if "leaking" in states else len(states) - 1
        start = max((n + 1 for n in range(end) if states[n] == "clean"), default=0)
        return [step for step, _ in self.way[start : end + 1]]

    @cached_property
    def meeting(self) -> Step | None:
        """The first step of the crossing with an element that both changes move."""
        for step in self.crossing:
            if (self.moved(step.output) & self._replay.moved(step.output, self.other)).any():
                return step
        return None

    @cached_property
    def attention(self) -> Step | None:
        """The step of the crossing that weighs positions against each other, if there is one."""
        reduces = self.meeting and self.meeting.fact(Reduces)
        axis = self._replay.source.axes[self.probe.axis]
        if self.meeting and reduces and is_along(self.meeting.inputs[0], reduces.axes, axis):
            return None  # They have met before any weight is made.
        after = self.crossing[self.crossing.index(self.meeting) :] if self.meeting else ()
        return next(filter(weighs, after), None)

    @property
    def cause(self) -> Step:
        first = self.crossing[0]
        if first.fact(Reshapes) and self.meeting and not self._keeps_order(first):
            return first
        return self.attention or self.meeting or first

    def _keeps_order(self, reshape: Step) -> bool:
        """Whether a reshape only split or merged the axis, and did not deal it out anew."""
        axis = self._replay.source.axes[self.probe.axis]
        return is_along(reshape.output, range(len(reshape.output.axes)), axis)

    def trail(self, cause: Step | None = None) -> Trail:
        hops = [(step, self._element(step.output)) for step, _ in self.way]
        return Trail(hops, cause or self.cause)

    def _element(self, operand: Operand) -> Index:
        cells = self.cells(operand)
        cells = cells if cells.any() else self.moved(operand)
        return tuple(map(int, np.unravel_index(cells.argmax(), cells.shape)))


def weighs(step: Step) -> bool:
    """Whether a step turns scores into weights: attention, a softmax, or the `exp` of one."""
    normalises, applies = step.fact(Normalises), step.fact(Applies)
    is_softmax = normalises is not None and normalises.to == "probabilities"
    return (
        is_softmax
        or bool(step.fact(Attends))
        or (applies is not None and applies.function == "exp")
    )
