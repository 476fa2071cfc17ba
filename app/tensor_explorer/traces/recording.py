"""Chooses which steps of a run are kept for showing or taped for the checks, and builds them.

A long run drops some steps. The first ones are all kept, and then a step is kept if it is the first
of its sort at its place in the code, comes just before such a step, is in a model's first call, or
is one of the last.
"""

from __future__ import annotations

import weakref
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from ..core import Shape, Storage
from .calls import CallLog
from .folding import MIN_FOLDED
from .last_steps import MAX_LAST_STEPS, LastSteps
from .links import Link
from .model import (
    Event,
    IterationCounts,
    Kind,
    Note,
    Operand,
    PassedTensor,
    Place,
    Site,
    Step,
    Trace,
)
from .naming.claims import ClaimCollector
from .snapshots import Snapshots
from .tape import Tape
from .traced import CallMaker, Locator, Traced, is_traced, name_of, requires_grad
from .watching.aliases import AliasWatch
from .watching.layers import LayerPaths
from .watching.non_finite import NonFiniteWatch
from .watching.training import TrainingLog

FIRST_STEPS = 200
_MAX_LATER_STEPS = 600
_MAX_AT_KNOWN_PLACES = 300
"""How many of the later steps may be at places already seen, so that a loop leaves room."""
_MAX_OF_FIRST_CALLS = 3000
_MAX_NOTES = 20
_MAX_REPORTS_AT_A_PLACE = 16
_Builder = Callable[[Site, list[Operand], Operand], Step]


class Recorded(NamedTuple):
    """What `record` was told of a step. It has a `step` only if it is kept or taped."""

    number: int
    operation: str
    kind: Kind
    inputs: Sequence[Traced]
    output: Traced
    links: Sequence[Link | None]
    written: Link | None
    step: Step | None


class Recording:
    """The state of the recorder during one run, which `finish` ends.

    `supervise` is called after every operation, with the storage of a step's result, and may end
    the run by raising.
    """

    def __init__(
        self,
        trace: Trace | None = None,
        locator: Locator | None = None,
        supervise: Callable[[Storage | None], object] = lambda storage: None,
        snapshots: Snapshots | None = None,
    ) -> None:
        self.trace = Trace() if trace is None else trace
        self.locator, self.supervise = locator or Locator(), supervise
        self.snapshots = snapshots or Snapshots()
        self.last_steps = LastSteps(self.snapshots)
        self.tape = Tape(self.snapshots)
        self.training = TrainingLog(self.trace, self.locator, self.snapshots)
        self.aliases = AliasWatch()
        self._non_finite = NonFiniteWatch(self.last_steps)
        self._reported: dict[object, set[object]] = {}
        self.calls = CallLog(self.trace, self._passed_tensor, FIRST_STEPS, self.training)
        self.naming = ClaimCollector(self.trace, self.snapshots.key, self.locator)
        self.first_seen: dict[tuple[Place, str, Shape], IterationCounts] = {}
        """The iterations at which each place, operation and result shape was first kept."""
        self.places: dict[Place, Step] = {}
        """The latest step at each place that was kept with its variables."""
        self._at_known_places = 0
        self.depth = 0
        self.writer: Place | None = None
        """The place of the latest write, which a step at another place cannot have made."""
        self.latest: Traced | None = None
        self.latest_shape: Shape = ()
        self.stand_ins: dict[int, tuple[object, Traced]] = {}
        self._unnamed: dict[int, list[tuple[Step, weakref.ref[Traced]]]] = {}
        self._labelled: weakref.WeakValueDictionary[str, Traced] = weakref.WeakValueDictionary()
        """The latest tensor to go by each label, such as "weight"."""
        self.listeners: list[Callable[[Recorded], object]] = []
        self._paths: LayerPaths | None = None

    def layer_paths(self) -> LayerPaths:
        if self._paths is None or self._paths.call_count != len(self.trace.layer_calls):
            self._paths = LayerPaths(self.trace)
            self._paths.add_models(self.locator.current_site().variables, self.calls.layer_of)
        return self._paths

    def traced_for(self, value: object) -> Traced | None:
        if is_traced(value):
            return value
        known = self.stand_ins.get(id(value))
        return known[1] if known else None

    def add_note(self, note: Note) -> None:
        notes = self.trace.notes
        if note not in notes and len(notes) < _MAX_NOTES:
            notes.append(note)

    def report(self, event: Event, detail: object = None) -> None:
        """Add an event, unless one of its class and with this `detail` was at the same place."""
        details = self._reported.setdefault((type(event), event.place), set())
        if detail not in details and len(details) < _MAX_REPORTS_AT_A_PLACE:
            details.add(detail)
            self.trace.events.append(event)

    def tensors_in(self, variables: dict[str, object]) -> dict[str, Traced]:
        found = {name: self.traced_for(value) for name, value in variables.items()}
        return {name: traced for name, traced in found.items() if traced is not None}

    def _passed_tensor(self, value: object) -> PassedTensor | None:
        if (traced := self.traced_for(value)) is None:
            return None
        tensor, count = traced._traced()[0], self.trace.step_count
        # A model's input may be older than the trace, so that no step has met it yet.
        number = self.snapshots.give_number(tensor)
        # A real tensor may have been given another shape since, without a step.
        is_latest = traced is self.latest and tensor.shape == self.latest_shape
        return PassedTensor(tensor.layout, number, count, is_latest, id(traced))

    def name_outputs(self, variables: dict[str, Traced]) -> None:
        """Name the earlier outputs that variables now hold. An assignment comes after its step."""
        for value in variables.values():
            for step, reference in self._unnamed.pop(id(value), ()):
                if reference() is value:
                    name = name_of(value, variables, {step.place.site.assigned_name})
                    step.output.name = name
                    step.aliases = [alias for alias in step.aliases if alias.name != name]

    def add_step(
        self,
        operation: str,
        kind: Kind,
        inputs: Sequence[Traced],
        output: Traced,
        links: Sequence[Link | None],
        is_new: bool,
        make_call: CallMaker | None,
    ) -> Step | None:
        """Keep or tape the next step, if there is room. It `is_new` if it is of a new sort."""
        (place, iterations), tape, calls = self.locator.place_and_counts(), self.tape, self.calls
        number, ended = self.trace.step_count + 1, calls.outermost_ended
        if is_new and tape.is_news(place, iterations, output._traced()[0].shape):
            tape.stay_open(number)
            if calls.innermost is not None:
                calls.new_call = ended
        if number <= FIRST_STEPS or (is_new and self._has_room_at(place)):
            add = self._keep
        elif (number <= tape.until or calls.new_call == ended) and tape.has_room_at(place):
            add = self._tape_step
        else:
            return None

        def build(site: Site, before: list[Operand], after: Operand) -> Step:
            self.first_seen.setdefault((place, operation, after.tensor.shape), iterations)
            step = Step.at(site, operation, kind, before, after, links)
            step.number, step.place, step.iterations = number, place, iterations
            return step

        step = add(place, inputs, output, build)
        tape.count(place)
        if make_call:
            self._add_call(step, inputs, make_call)
        self._add_facts(step, inputs, output)
        return step

    def _add_facts(self, step: Step, inputs: Sequence[Traced], output: Traced) -> None:
        passes, is_write = self.training.passes, step.kind is Kind.WRITE
        if is_write:
            self.aliases.forget(output)
        for operand, traced in zip(step.inputs, inputs, strict=True):
            is_written = is_write and operand.storage_number == step.output.storage_number
            operand.requires_grad, operand.identity = requires_grad(traced), id(traced)
            operand.outdated = self.aliases.outdated(traced, passes, is_written)
        step.output.requires_grad, step.output.identity = requires_grad(output), id(output)
        self.calls.locate(step)
        if (layer := self.calls.innermost) is not None:
            step.is_evaluating = vars(layer).get("training") is False
        if step.kind is Kind.VIEW and not any(each is output for each in inputs):
            self.aliases.add_view(output, Event(step.place, step.number), passes)
        elif step.output.library == "numpy":
            step.expects_non_finite = "ignore" in map(
                np.geterr().get, ("divide", "invalid", "over")
            )

    def tape_non_finite(self) -> None:
        """Tape the steps from a place's first NaN or infinity on, to show what becomes of it."""
        if not self.snapshots.copies_at_once and (first := self._non_finite.first_new()):
            self._tape_last_steps(range(first, self.trace.step_count + 1))
            self.tape.stay_open(self.trace.step_count, is_urgent=True)

    def recall(self, number: int) -> Step | None:
        self._tape_last_steps([number])
        if step := self.tape.steps.get(number) or self.trace.step(number):
            return step
        place = self.calls.summaries.place_of(number)
        return self.places.get(place) if place else None

    def _tape_last_steps(self, numbers: Sequence[int]) -> None:
        taped, kept = self.tape.steps, {step.number for step in self.trace.steps}
        for step in self.last_steps.steps([each for each in numbers if each not in kept]):
            if step.number in taped:
                step = _with_values(taped[step.number], step)
            elif step.place in self.places:
                _borrow_names(step, self.places[step.place])
            taped[step.number] = step
            self.calls.locate(step)
        self._keep_to_budget()

    def _has_room_at(self, place: Place) -> bool:
        if len(self.trace.steps) >= FIRST_STEPS + _MAX_LATER_STEPS:
            return False
        return place not in self.places or self._at_known_places < _MAX_AT_KNOWN_PLACES

    def _keep(
        self, place: Place, inputs: Sequence[Traced], output: Traced, build: _Builder
    ) -> Step:
        """Keep the next step in full, adding its place, its tensors' names and its aliases."""
        site, snapshots = self.locator.current_site(), self.snapshots
        variables = self.tensors_in(site.variables)
        self.name_outputs(variables)
        if self.trace.steps:
            # A short gap is filled. After a long one, its last step says how far the code has come.
            gap = range(self.trace.steps[-1].number + 1, self.trace.step_count + 1)
            self._keep_without_variables(gap if len(gap) < MIN_FOLDED else gap[-1:])
        before = [
            snapshots.operand(
                *x._traced(), name_of(x, variables, site.mentioned), snapshots.overwritten
            )
            for x in inputs
        ]
        after = snapshots.operand(*output._traced())
        step = build(site, before, after)
        if step.kind is Kind.WRITE:
            after.name = name_of(output, variables, site.mentioned)
        else:
            self._unnamed.setdefault(id(output), []).append((step, weakref.ref(output)))
        step.aliases = [
            snapshots.operand(*variables[name]._traced(), name)
            for name in self.sharing(after, variables)
            if name != after.name
        ]
        after.name = after.name or output._label
        for operand, traced in zip((*before, after), (*inputs, output), strict=True):
            if operand.name and operand.name not in variables:
                self._labelled[operand.name] = traced
        self.naming.add_step(step, inputs, site.variables, self.calls.innermost)
        if step.number > FIRST_STEPS and place in self.places:
            self._at_known_places += 1
        self.places[place] = step
        self.trace.steps.append(step)
        self.calls.summaries.keep_nearby()
        self._keep_to_budget()
        return step

    def _tape_step(
        self, place: Place, inputs: Sequence[Traced], output: Traced, build: _Builder
    ) -> Step:
        """Put the next step on the tape, without keeping it."""
        before = [self.taped_input(each) for each in inputs]
        step = build(place.site, before, self.tape.operand(*output._traced(), output._label))
        step.lacks_variables = True
        if place in self.places:
            _borrow_names(step, self.places[place])
        self.tape.steps[step.number] = step
        return step

    def taped_input(self, traced: Traced) -> Operand:
        operand = self.tape.operand(*traced._traced(), traced._label, self.snapshots.overwritten)
        operand.requires_grad, operand.identity = requires_grad(traced), id(traced)
        return operand

    def _add_call(self, step: Step, inputs: Sequence[Traced], make_call: CallMaker) -> None:
        operands = dict(zip(map(id, inputs), step.inputs, strict=True))
        given = []  # An id is unique only while its object lives.

        def operand_of(traced: Traced) -> Operand:
            if id(traced) not in operands:
                given.append(traced)
                operands[id(traced)] = self.taped_input(traced)
            return operands[id(traced)]

        step.call = make_call(operand_of)

    def note_shape_read(self, traced: Traced) -> None:
        """Note that a tensor's shape is being unpacked, which names its axes."""
        unpacking = self.naming.add_shape_read(traced, self.locator.place_and_counts()[0])
        if unpacking and (maker := next(self.makers(traced), None)):
            self.naming.name_result(maker, unpacking)

    def makers(self, traced: Traced) -> Iterator[Step]:
        """The kept step that made a tensor, then the one that made its first input, and so on."""
        tensor = traced._traced()[0]
        number, layout = self.snapshots.number(tensor), tensor.layout
        for step in reversed(self.trace.steps):
            if step.output.storage_number == number and step.output.tensor.layout == layout:
                yield step
                if not step.inputs:
                    return
                number, layout = step.inputs[0].storage_number, step.inputs[0].tensor.layout

    def skip_step(self, place: Place) -> None:
        """Do the bookkeeping for an unkept step that is new, or follows a kept one."""
        trace = self.trace
        if trace.steps[-1].number == trace.step_count:
            self.name_outputs(self.tensors_in(self.locator.current_site().variables))
        if place not in self.places and trace.first_missed is None:
            trace.first_missed = trace.step_count + 1

    def finish(self, variables: dict[str, Traced]) -> None:
        """Add the last steps. `variables` are those that the code ended with."""
        self.listeners.clear()
        self.name_outputs(variables)
        self.tape_non_finite()
        self.training.finish()
        for step, reference in chain.from_iterable(self._unnamed.values()):
            if not step.output.name and (output := reference()) is not None:
                step.output.name = output._label  # As a layer gives its parameters afterwards.
        count, kept = self.trace.step_count, {step.number for step in self.trace.steps}
        self._keep_without_variables(
            [n + 1 for n in range(count)[-MAX_LAST_STEPS:] if n + 1 not in kept]
        )
        self._keep_first_calls()
        self.trace.steps.sort(key=lambda step: step.number)
        taped = self.tape.steps | {step.number: step for step in self.trace.steps}
        self.trace.tape = [taped[number] for number in sorted(taped)]
        self.naming.finish()
        self.last_steps.clear()
        self._keep_to_budget()
        for step in self.trace.steps[-1:]:
            if step.lacks_variables and step.number == count and self.latest is not None:
                step.output.name = name_of(self.latest, variables, {step.output.name})
        if not self.snapshots.copies_at_once:
            self.trace.final = self._final_tensors(variables)

    def _keep_first_calls(self) -> None:
        """Keep the taped steps of each model's first call, such as all twelve blocks of a GPT."""
        taped, kept = self.tape.steps, {step.number for step in self.trace.steps}
        numbers = (number for call in self.calls.first_calls for number in call.steps)
        steps = (taped[number] for number in numbers if number in taped and number not in kept)
        self.trace.steps += islice(steps, _MAX_OF_FIRST_CALLS)

    def _final_tensors(self, variables: dict[str, Traced]) -> dict[str, Operand | None]:
        # A gradient that has been cleared keeps its label, so it is reached through its owner.
        owners = {name: x for name, x in self._labelled.items() if not name.endswith(".grad")}
        owners |= variables
        gradients: dict[str, Traced | None] = {
            f"{name}.grad": x._grad for name, x in owners.items() if hasattr(x, "_grad")
        }
        return {
            name: None if traced is None else self.snapshots.operand(*traced._traced(), name)
            for name, traced in (owners | gradients).items()
        }

    def _keep_without_variables(self, numbers: Sequence[int]) -> None:
        taped = self.tape.steps
        for step in self.last_steps.steps(numbers):
            if step.number in taped:
                step = _with_values(taped[step.number], step)
            if step.place in self.places:
                _borrow_names(step, self.places[step.place])
            self.trace.steps.append(step)
            self.calls.locate(step)

    def _keep_to_budget(self) -> None:
        if self.snapshots.keep_to_budget():
            self.add_note(Note("simulation", "To save memory, some large steps show no values."))

    def sharing(self, operand: Operand, variables: dict[str, Traced]) -> list[str]:
        """The variables whose tensors share the operand's storage."""
        return [
            name
            for name, traced in variables.items()
            if self.snapshots.number(traced._traced()[0]) == operand.storage_number
        ]


def _with_values(taped: Step, rebuilt: Step) -> Step:
    """A taped step, with the tensors of the same step as the last steps had it."""
    pairs = zip([*taped.inputs, taped.output], [*rebuilt.inputs, rebuilt.output], strict=True)
    for own, other in pairs:
        if not own.tensor.has_values:
            own.tensor = other.tensor
    return taped


def _borrow_names(step: Step, earlier: Step) -> None:
    """Name the tensors of a step kept without its variables after those of `earlier`."""
    if (step.operation, len(step.inputs)) != (earlier.operation, len(earlier.inputs)):
        return
    site = step.place.site
    pairs = zip([*step.inputs, step.output], [*earlier.inputs, earlier.output], strict=True)
    for operand, known in pairs:
        is_assigned = operand is step.output and step.kind is not Kind.WRITE
        names = {site.assigned_name} if is_assigned else site.mentioned
        if known.name and known.name in names:
            operand.name = known.name
