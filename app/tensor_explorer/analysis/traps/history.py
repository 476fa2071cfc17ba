"""Finds which steps (operations) made, changed or used a tensor, for the rules of the traps."""

import ast
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from operator import attrgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...traces.events import Printed
from ...traces.model import Event, Kind, Operand, Place, Site, Span, Step, TensorKey, Trace, Trap
from ...traces.properties import Applies, Combines, Compares, Counts, Fills, Keeps, Triangle
from ...traces.syntax import program_nodes
from ...traces.watching.non_finite import is_at_hand

Found = tuple[Step, Trap]
_number = attrgetter("number")
_MAX_ELEMENTS = 4_000_000
_MAX_DEPTH = 200
"""How many steps a search goes back or on, so that a rule's time is linear in the tape."""
_NEAR = 24


def is_gradient(step: Step) -> bool:
    """Whether a step is part of a backward pass."""
    return step.operation == "backward"


def is_training(step: Step) -> bool:
    """Whether a step is part of a backward pass, or an optimizer's update."""
    return is_gradient(step) or step.operation == "step"


def makes_weight(step: Step) -> bool:
    """Whether a step turns a tensor into a layer's parameter."""
    return step.operation == "Parameter"


def values_of(operand: Operand, most: float = _MAX_ELEMENTS) -> NDArray[Any] | None:
    """An operand's numbers, if they are at hand and few enough to look through."""
    tensor = operand.tensor
    is_cheap = is_at_hand(tensor) and tensor.layout.size <= most
    if not is_cheap or not (tensor.coding or tensor.dtype.kind in "biufc"):
        return None
    return tensor.array()


def is_changed_by(step: Step) -> bool:
    """Whether a write is known to have changed a value."""
    before, after = values_of(step.inputs[0]), values_of(step.output)
    return before is not None and after is not None and not np.array_equal(before, after, True)


def is_elementwise(step: Step) -> bool:
    kinds = (Keeps, Combines, Compares, Applies, Fills, Triangle)
    return bool(step.inputs) and any(isinstance(each, kinds) for each in step.properties)


def only_moves(step: Step) -> bool:
    """Whether each element of the result is one of its only input, up to a cast."""
    if keeps := step.fact(Keeps):
        return keeps.scale == 1
    return step.kind in (Kind.VIEW, Kind.COPY) and bool(step.inputs) and not is_elementwise(step)


def is_on_one_line(first: Step, second: Step) -> bool:
    return bool(first.span and second.span and first.span.line == second.span.line)


def main_input(step: Step) -> Operand | None:
    """The tensor that a step carries on: the first of the result's shape, if it is elementwise."""
    if keeps := step.fact(Keeps):
        given = [keeps.source]
    elif fills := step.fact(Fills):
        given = [each for each in (fills.if_false, fills.if_true) if isinstance(each, Operand)]
    elif is_elementwise(step):
        given = step.inputs
    else:
        return step.inputs[0] if step.inputs else None
    return next((each for each in given if each.tensor.shape == step.output.tensor.shape), None)


def input_axes(step: Step, operand: Operand) -> list[int | None]:
    """For each axis of a step's result, the axis of this input that it is, if it is one."""
    own, rank = operand.tensor.shape, len(step.output.tensor.shape)
    if is_elementwise(step):
        return [axis if axis >= 0 else None for axis in range(len(own) - rank, len(own))]
    places = {tuple(x.origin for x in axis): n for n, axis in enumerate(operand.axes)}
    return [places.get(tuple(x.origin for x in axis)) for axis in step.output.axes]


def downstream(steps: Sequence[Step], operand: Operand) -> Iterator[Step]:
    """Those of the steps that an operand's memory goes into, by any input and through any view."""
    reached = {operand.storage_number}
    for step in steps:
        if any(each.storage_number in reached for each in step.operands):
            reached.add(step.output.storage_number)
            yield step


def upstream(steps: Sequence[Step], operand: Operand) -> Iterator[Step]:
    """Those of the steps that went into an operand's memory, the latest first."""
    needed = {operand.storage_number}
    for step in reversed(steps):
        if step.output.storage_number in needed:
            needed.update(each.storage_number for each in step.operands)
            yield step


class History:
    """Queries over some steps of a trace. Each index is built on first use.

    `maker`, `source` and `readers` follow one tensor. `givers`, `writer`, `users` and `uses` follow
    its memory, through any view.
    """

    def __init__(self, steps: Sequence[Step], trace: Trace | None = None) -> None:
        self.steps, self.trace = steps, trace or Trace()

    @cached_property
    def at_place(self) -> dict[Place, list[Step]]:
        places = defaultdict(list)
        for step in self.steps:
            places[step.place].append(step)
        return places

    @cached_property
    def nodes(self) -> dict[ast.AST, Site]:
        """Every node of the files in which something happened, each with a site in its file."""
        places = dict.fromkeys([*self.at_place, *(each.place for each in self.trace.events)])
        sites = {x.syntax: x for place in places for x in (*place.callers, place.site) if x.syntax}
        return {node: site for site in sites.values() for node in program_nodes(site)}

    def step(self, number: int) -> Step | None:
        return next(iter(self.within(range(number, number + 1))), None)

    def within(self, numbers: range) -> Sequence[Step]:
        start, end = (
            bisect_left(self.steps, x, key=_number) for x in (numbers.start, numbers.stop)
        )
        return self.steps[start:end]

    @cached_property
    def _makers(self) -> dict[TensorKey, Step]:
        made = (step for step in reversed(self.steps) if step.kind is not Kind.WRITE)
        return {step.output.key: step for step in made}

    def maker(self, operand: Operand) -> Step | None:
        """The step that made a tensor, whatever has been written into it since."""
        return self._makers.get(operand.key)

    def ancestors(self, operand: Operand) -> Iterator[Step]:
        """The step that made a tensor, the one that made that step's first input, and so on."""
        step = self.maker(operand)
        for _ in range(_MAX_DEPTH):
            if step is None:
                return
            yield step
            earlier = self.maker(step.inputs[0]) if step.inputs else None
            step = earlier if earlier and earlier.number < step.number else None

    @cached_property
    def _memory(self) -> tuple[dict[int, list[Step]], dict[int, list[Step]]]:
        givers, uses = defaultdict(list), defaultdict(list)
        for step in self.steps:
            givers[step.output.storage_number].append(step)
            for number in {each.storage_number for each in step.operands}:
                uses[number].append(step)
        return givers, uses

    def givers(self, operand: Operand) -> Sequence[Step]:
        """The steps whose result is on an operand's storage, the first of which made it."""
        return self._memory[0].get(operand.storage_number, ())

    def earlier_givers(self, operand: Operand, number: int) -> Iterator[Step]:
        """Those that came shortly before step `number`, the latest first."""
        steps = self.givers(operand)
        end = bisect_left(steps, number, key=_number)
        return reversed(steps[max(end - _MAX_DEPTH, 0) : end])

    def writer(self, operand: Operand, number: int) -> Step | None:
        """The latest step before step `number` that made or changed an operand's memory."""
        steps = self.earlier_givers(operand, number)
        return next((each for each in steps if each.kind is not Kind.VIEW), None)

    def uses(self, storage_number: int, after: int = 0) -> Iterator[Step]:
        """The steps after step `after` that read any tensor on a storage."""
        steps = self._memory[1].get(storage_number, [])
        start = bisect_right(steps, after, key=_number)
        return (steps[each] for each in range(start, len(steps)))

    def users(self, operand: Operand) -> Iterator[tuple[Step, Operand]]:
        """The steps with any tensor on the operand's storage as an input, each with that tensor."""
        number = operand.storage_number
        return ((x, y) for x in self.uses(number) for y in x.inputs if y.storage_number == number)

    @cached_property
    def _flow(self) -> tuple[dict[Operand, Step], dict[Step, list[tuple[Step, Operand]]]]:
        sources, readers = {}, defaultdict(list)
        latest: dict[int, dict[object, Step]] = defaultdict(dict)
        for step in self.steps:
            for each in step.operands:
                if source := latest[each.storage_number].get(each.tensor.layout):
                    sources[each] = source
                    readers[source].append((step, each))
            views = latest[step.output.storage_number]
            if step.kind is Kind.WRITE:
                views.clear()
            views[step.output.tensor.layout] = sources[step.output] = step
        return sources, readers

    def source(self, operand: Operand | float | None) -> Step | None:
        """The step that gave an operand its values. Unlike its `maker`, that may be a write."""
        return self._flow[0].get(operand) if isinstance(operand, Operand) else None

    def readers(self, step: Step) -> Sequence[tuple[Step, Operand]]:
        """The steps that read a step's result, each with the operand that shows it."""
        return self._flow[1].get(step, ())

    def trail(self, operand: Operand | float | None) -> Iterator[Step]:
        """An operand's `source`, then that of its `main_input`, and so on for a few steps."""
        for _ in range(_NEAR):
            if (step := self.source(operand)) is None:
                return
            yield step
            operand = main_input(step)

    def behind(
        self, operand: Operand | float | None, skips: Callable[[Step], object]
    ) -> Step | None:
        """The first step of an operand's `trail` that is not one to skip."""
        return next((step for step in self.trail(operand) if not skips(step)), None)

    def ahead(self, step: Step, skips: Callable[[Step], object]) -> Iterator[tuple[Step, Operand]]:
        """The `readers` of a step, with each that is one to skip replaced by its own readers."""
        waiting = [*self.readers(step)[:_NEAR]]
        for reader, operand in waiting:
            if not skips(reader):
                yield reader, operand
            elif len(waiting) < _MAX_DEPTH:
                waiting += self.readers(reader)[:_NEAR]

    def following(self, step: Step) -> Sequence[Step]:
        """The next few steps. A lone NumPy number may reach one of them without leaving a trail."""
        start = bisect_right(self.steps, step.number, key=_number)
        return self.steps[start : start + 6]

    def is_arange(self, operand: Operand) -> bool:
        """Whether the tensor is an `arange` that has only been reshaped or copied."""
        moves = (Kind.VIEW, Kind.COPY)
        made = next((step for step in self.ancestors(operand) if step.kind not in moves), None)
        return bool(made and made.fact(Counts))

    @cached_property
    def names(self) -> set[str]:
        """Every name that the code gives to any axis."""
        claims = (claim for step in self.steps for claim in step.claims)
        return {part.name for claim in claims if claim.source != "layer" for part in claim.parts}

    @cached_property
    def _shown(self) -> dict[TensorKey, int]:
        trace = self.trace
        shown = {each.key: each.after for each in trace.events_of(Printed) if each.key}
        if trace.result and trace.last_value is not None and not trace.last_text:
            shown[trace.result.key] = trace.step_count
        return shown

    @cached_property
    def _printed(self) -> dict[int, int]:
        by_time = sorted(self._shown.items(), key=lambda item: item[1])
        return {number: after for (number, _), after in by_time}

    @cached_property
    def _passed_on(self) -> dict[int | None, int]:
        passed = [(x.after, x.storage_number) for y in self.trace.returns for x in y.values]
        passed += [(after, operand.storage_number) for after, operand in self.trace.reads]
        return {number: after for after, number in sorted(passed, key=lambda each: each[0])}

    def is_shown(self, step: Step) -> bool:
        """Whether the code prints a step's very result, or ends with it."""
        return self._shown.get(step.output.key, -1) >= step.number

    def is_printed(self, operand: Operand, since: int) -> bool:
        """Whether the code shows any of an operand's memory, at step `since` or later."""
        return self._printed.get(operand.storage_number, -1) >= since

    def is_passed_on(self, operand: Operand, since: int) -> bool:
        """Whether a function returns it, or the code takes out its values."""
        return self._passed_on.get(operand.storage_number, -1) >= since

    def at(
        self, event: Event, trap: Trap, span: Span | None = None, step: Step | None = None
    ) -> list[Found]:
        """A trap on an event's code or on `span`, with `step` or else the nearest to show it."""
        own = self.at_place.get(event.place, [])
        if step is None and own:
            step = own[min(bisect_right(own, event.after, key=_number), len(own) - 1)]
        elif step is None and self.steps:
            step = self.steps[max(bisect_right(self.steps, event.after, key=_number) - 1, 0)]
        return [(step, replace(trap, span=span or event.place.site.span))] if step else []
