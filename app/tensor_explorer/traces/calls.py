"""Records what the user's functions return, and which layers are called with what.

Both are noted cheaply during the run, and matched with its steps (tensor operations) at the end.
"""

from __future__ import annotations

import sys
import weakref
from bisect import bisect_right
from collections import Counter, deque
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from .last_steps import MAX_LAST_STEPS
from .model import (
    FunctionReturn,
    IterationCounts,
    LayerCall,
    Operand,
    PassedTensor,
    Place,
    RecordedLayer,
    Step,
    Trace,
)
from .naming.values import fields_of, integers_in
from .summaries import Summaries
from .watching.layers import state_of
from .watching.training import TrainingLog

_MAX_ITEMS = 8
"""Of a tuple, list or dict, only this many items are looked at."""
_CONTAINERS: tuple[tuple[type, Callable[[Any], Iterable[object]]], ...] = (
    (tuple, tuple.__iter__),
    (list, list.__iter__),
    (dict, dict.values),
)
_MAX_LAYER_CALLS = 5000
_MAX_OUTERMOST_OF_A_CLASS = 200
_ALWAYS_NOTED = 4
"""So many calls of a nested layer are recorded though their shapes repeat, or in a model's new
call as many as there is room for."""
_MAX_SHAPES_INSIDE, _MAX_SHAPES_OUTSIDE = 32, 6
"""Limits on the distinct input shapes recorded for a nested layer and for an outermost one."""

Contents = tuple[Mapping[int, int], Mapping[str, object]]
"""A layer's own parameters, as sizes by `id`, and its child layers by name."""
LayerReader = Callable[[object], Contents | None]
"""A library's function that reads one of its layers. It returns None for anything else."""
Scopes = Callable[[int], list[dict[str, object]]]
"""A function from n to the variables of the n innermost calls on the stack, innermost first."""


@dataclass
class _CallCounts:
    """Counts the calls of one layer within one call of its parent, or at the top level."""

    count: int = 0
    shapes: dict[Hashable, LayerCall] = field(default_factory=dict)


class CallLog:
    """The function returns and layer calls of one run.

    `describe` gives a `PassedTensor` for a tensor, and None for any other value. The first
    `early_steps` steps of the run are all kept.
    """

    def __init__(
        self,
        trace: Trace,
        describe: Callable[[object], PassedTensor | None],
        early_steps: int,
        training: TrainingLog,
    ) -> None:
        self._training = training
        self._with_state: set[RecordedLayer] = set()
        self._trace, self._describe, self._early_steps = trace, describe, early_steps
        self._kept_at: dict[Place, int] = {}
        self.summaries = Summaries()
        self._return_count = 0
        self._layers: dict[int, tuple[weakref.ref[object], RecordedLayer]] = {}
        self._read: LayerReader = lambda value: None
        self._open: list[LayerCall | None] = []
        self._called: list[object] = [None]
        self._counts: dict[tuple[LayerCall | None, RecordedLayer], _CallCounts] = {}
        self._outermost: Counter[str] = Counter()
        self.outermost_ended = 0
        """How many calls of outermost layers have ended."""
        self.new_call = -1
        """The latest outermost call that is a layer's first or makes a new sort of step."""
        self.first_calls: list[LayerCall] = []
        """The first call of each outermost layer."""
        self._latest: deque[tuple[RecordedLayer, range]] = deque(maxlen=2 * MAX_LAST_STEPS)
        """The latest outermost calls, recorded or not, with their steps."""

    @property
    def innermost(self) -> object:
        """The layer that is being called now, or None."""
        return self._called[-1]

    def tensors_passed(self, value: object, depth: int = 3) -> list[PassedTensor]:
        """The tensors in a value, such as the three of `out, (h, c)`, or those of a dataclass."""
        if tensors_passed := self._describe(value):
            return [tensors_passed]
        value = fields_of(value)
        # The snippet's own subclasses must not be asked anything, since that would run its code.
        for kind, items in _CONTAINERS:
            if depth and issubclass(type(value), kind):
                inside = islice(items(value), _MAX_ITEMS)
                return [each for item in inside for each in self.tensors_passed(item, depth - 1)]
        return []

    def note_return(
        self,
        value: object,
        place_and_counts: Callable[[], tuple[Place, IterationCounts]],
        scopes: Scopes,
    ) -> None:
        """Record a function's return, if its value holds tensors.

        It may be dropped later, unless a step has been kept since the last return at this place.
        """
        if not (values := self.tensors_passed(value)):
            return
        self._return_count += 1
        place, iterations = place_and_counts()
        returned = FunctionReturn(
            self._return_count, place, iterations, self._trace.step_count, values
        )
        kept = len(self._trace.steps)
        if self._kept_at.get(place) != kept:
            self._kept_at[place] = kept
            returned.integers = [*map(integers_in, scopes(2))]
            self.summaries.keep_nearby()
        self.summaries.add(returned)

    def enter_layer(self, module: object, arguments: object, read: LayerReader) -> None:
        """Record the start of a layer's call. `leave_layer` must follow, even if it fails."""
        is_passed_over = self._open and self._open[-1] is None
        self._read = read
        if not self._open:
            steps = range(self._trace.step_count + 1, sys.maxsize)
            self._latest.append((self.layer_of(module), steps))
        self._called.append(module)
        self._open.append(None if is_passed_over else self._record_call(module, arguments))

    def leave_layer(self, module: object, result: object, has_failed: bool) -> None:
        self._called.pop()
        if len(self._called) == 1:
            self.outermost_ended += 1
            layer, steps = self._latest.pop()
            self._latest.append(
                (layer, range(steps.start, self._trace.step_count + 1 + has_failed))
            )
        if call := self._open.pop():
            call.steps = range(call.steps.start, self._trace.step_count + 1)
            call.outputs, call.has_failed = self.tensors_passed(result), has_failed
            self._read_layers(module)  # A lazy layer has no parameters before its first call.

    def locate(self, step: Step) -> None:
        """Tell a recent step which outermost call it is within, if any."""
        for layer, steps in reversed(self._latest):
            if steps.start <= step.number:
                step.within = (layer, step.number - steps.start) if step.number in steps else None
                break

    def finish(self, namespace: Mapping[str, object]) -> None:
        """Match calls and returns with steps, and name the outermost layers after their variables.

        Call this after the last steps have been added.
        """
        trace = self._trace
        self._describe = lambda value: None  # Or a cycle with the recording would keep every array.
        self.summaries.finish(trace)
        if trace.failed_step:
            self.locate(trace.failed_step)
        trace.integers = integers_in(namespace)
        if trace.layer_calls:
            self._name_layers(namespace)
        makers = _MakerIndex(trace)
        for step in trace.steps:
            for operand in step.inputs:
                if maker := makers.latest(operand.key, step.number - 1):
                    operand.made_at = maker.place
        for each in trace.returns:
            makers.join(each.values)
        for call in trace.layer_calls:
            makers.join([*call.inputs, *call.outputs])

    def _record_call(self, module: object, arguments: object) -> LayerCall | None:
        """Record a layer's call if it is one of its first or has new shapes. Else only count it."""
        trace, layer = self._trace, self.layer_of(module)
        parent = self._open[-1] if self._open else None
        inputs = self.tensors_passed(arguments)
        # A model may take another path in evaluation mode.
        mode = parent is None and vars(module).get("training") is False
        shapes = (mode, *(each.layout.shape for each in inputs))
        counts = self._counts.get((parent, layer))
        if counts is None and parent is None:
            self._outermost[layer.kind] += 1
            if self._outermost[layer.kind] > _MAX_OUTERMOST_OF_A_CLASS:
                return None  # A loop makes a new one in each iteration.
        is_full = len(trace.layer_calls) >= _MAX_LAYER_CALLS
        if counts and (is_full or not self._is_worth_recording(counts, shapes, parent is None)):
            if alike := counts.shapes.get(shapes):
                alike.times += 1
            trace.misses_layer_calls |= alike is None
            return None
        if is_full:
            trace.misses_layer_calls = True
            return None
        first = trace.step_count + 1
        call = LayerCall(layer, parent, range(first, first), inputs, self._training.now().place)
        trace.layer_calls.append(call)
        if counts is None and parent is None:
            self.first_calls.append(call)
            self.new_call = self.outermost_ended
        counts = self._counts.setdefault((parent, layer), _CallCounts())
        counts.count += 1
        counts.shapes[shapes] = call
        return call

    def _is_worth_recording(
        self, counts: _CallCounts, shapes: Hashable, is_outermost: bool
    ) -> bool:
        room = _MAX_SHAPES_OUTSIDE if is_outermost else _MAX_SHAPES_INSIDE
        if shapes not in counts.shapes and len(counts.shapes) < room:
            return True
        if is_outermost:
            return max(self._trace.step_count, counts.count) < self._early_steps
        has_room = len(self._trace.layer_calls) < _MAX_LAYER_CALLS // 2
        return counts.count < _ALWAYS_NOTED or (has_room and self.new_call == self.outermost_ended)

    def layer_of(self, module: object) -> RecordedLayer:
        known = self._layers.get(id(module))
        if known is None or known[0]() is not module:
            known = self._layers[id(module)] = (
                weakref.ref(module),
                RecordedLayer(type(module).__name__),
            )
        return known[1]

    def _read_layers(self, module: object) -> None:
        """Read a layer and every unread layer within it, since some of those are never called."""
        waiting = [module]
        for each in waiting:
            layer = self.layer_of(each)
            layer.kind = type(each).__name__
            layer.parameters, children = self._read(each) or ({}, {})
            layer.children = {name: self.layer_of(child) for name, child in children.items()}
            for name, child in layer.children.items():
                if not child.is_inspected:
                    child.is_inspected = True
                    waiting.append(children[name])
            layer.is_inspected = True
            if layer not in self._with_state and self._read(each) is not None:
                self._with_state.add(layer)
                state = state_of(each, layer, self._record_of, self._training)
                self._trace.events.append(state)

    def _record_of(self, value: object) -> RecordedLayer | None:
        return None if self._read(value) is None else self.layer_of(value)

    def _name_layers(self, namespace: Mapping[str, object]) -> None:
        listed = {
            f"{name}[{number}]": item
            for name, value in namespace.items()
            if type(value) is list
            for number, item in enumerate(value[:_MAX_OUTERMOST_OF_A_CLASS])
        }
        for name, value in {**listed, **namespace}.items():
            if self._read(value) is not None and not (layer := self.layer_of(value)).name:
                layer.name = name
                self._trace.named_layers.append(layer)
                if not layer.is_inspected:
                    self._read_layers(value)


class _MakerIndex:
    """Finds the kept step that made a tensor, by its storage and its layout."""

    def __init__(self, trace: Trace) -> None:
        steps = trace.steps
        self._alike = {each.number: each.like for each in trace.summaries}
        self._by_number = {step.number: step for step in steps}
        self._by_output: dict[object, list[Step]] = {}
        self._inputs: dict[object, Operand] = {
            each.key: each for step in steps for each in step.inputs
        }
        for step in steps:
            self._by_output.setdefault(step.output.key, []).append(step)

    def latest(self, key: object, number: int) -> Step | None:
        """The latest step, up to step `number`, that made the tensor with this key."""
        steps = self._by_output.get(key, [])
        count = bisect_right(steps, number, key=lambda step: step.number)
        return steps[count - 1] if count else None

    def join(self, values: list[PassedTensor]) -> None:
        """Give each tensor the `step` that made it and the `operand` that shows it, if kept."""
        for value in values:
            value.step = self._by_number.get(value.after) if value.is_latest_result else None
            value.step = value.step or self.latest(value.key, value.after)
            shown = value.step or (self._alike.get(value.after) if value.is_latest_result else None)
            value.operand = shown.output if shown else self._inputs.get(value.key)
