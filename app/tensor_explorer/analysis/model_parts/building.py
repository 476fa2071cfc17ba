"""Builds the parts of a run's models from their recorded calls and steps."""

from collections.abc import Collection, Iterator, Sequence

from ...traces.model import LayerCall, RecordedLayer, Step
from ..labels import plain_name
from ..layer_calls import LayerCalls, dotted, shapes_key, steps_among
from .flow import reached, wires
from .folding import folded, joined, unwrapped
from .parts import Part, Tensor


class PartBuilder:
    """Nests a run's `steps` within its `calls`. The last may have `failed`."""

    def __init__(self, calls: LayerCalls, steps: Sequence[Step], failed: Step | None) -> None:
        self._calls, self._steps, self._failed = calls, steps, failed

    def root(self) -> Part | None:
        """The part with all the others, or None if no model has more than one operation."""
        calls, distinct = self._calls, dict[object, LayerCall]()
        for call in calls.made_by.get(None, []):
            # A loss or an activation on its own is no model.
            if call in calls.made_by or calls.parameters(call.layer):
                distinct.setdefault((shapes_key(call), len(call.steps)), call)
        if not distinct:
            return None
        model = max((call.layer for call in distinct.values()), key=lambda x: len(calls.within(x)))
        if all(call.layer in calls.within(model) for call in distinct.values()):
            ways = sorted(distinct.values(), key=lambda call: call.layer is not model)
            parts = [*map(self._layer, ways)]
        else:
            parts = [self._several_models({call.layer for call in distinct.values()})]
        if all(part.is_leaf for part in parts):
            return None
        return joined("fold", parts) if parts[1:] else parts[0]

    def _several_models(self, models: Collection[RecordedLayer]) -> Part:
        """Each model's first call at each place, and the calls and operations that go with them."""
        calls = [call for call in self._calls.made_by[None] if call.layer in models]
        # After `model.forward(x)`, only the layers within the model have been called.
        owner, *others = {self._calls.owners.get(call.layer) for call in calls}
        steps = steps_among(self._steps, range(calls[0].steps.start, self._stop(calls[-1])))
        own = {*_of_same_forward(self._steps, steps[0])} if steps and not others else set()
        parts = self._parts(sorted({*steps, *own}, key=lambda step: step.number), calls)
        parts = _one_pass([x for x in parts if x.call or not _is_within(x.steps[0], models)], own)
        for part in parts if others else ():
            if part.call and (its := self._calls.owners.get(part.call.layer)):
                part.name = dotted(its.name, self._calls.path_of(part.call))
        root = joined("group", folded(parts, [x for part in parts for x in part.passed], ()))
        root.name = "all layers"
        if owner and not others:
            root.sort, root.name, root.kind = "layer", owner.name, owner.kind
            root.parameters = self._calls.parameters(owner)
        return root

    def _stop(self, call: LayerCall) -> int:
        return self._failed.number + 1 if call.has_failed and self._failed else call.steps.stop

    def _layer(self, call: LayerCall) -> Part:
        calls = self._calls
        steps = steps_among(self._steps, range(call.steps.start, self._stop(call)))
        inner = calls.made_by.get(call, [])
        # A library's layer that is one step calls its own layers without any.
        is_built_in = steps and all(step.place is call.place for step in steps)
        if is_built_in and not any(each.steps for each in inner):
            inner = []
        ends = ([*map(Tensor.of, side)] for side in (call.inputs, call.outputs))
        parts = folded(self._parts(steps, inner), *ends)
        name, kind = calls.name_of(call), call.layer.kind
        return Part("layer", name or kind, steps, parts, kind, call, calls.parameters(call.layer))

    def _parts(self, steps: Sequence[Step], calls: Sequence[LayerCall]) -> list[Part]:
        """A part for each call, and for each operation that is in none of them."""
        parts, start = list[Part](), 0
        for call in calls:
            parts += _operations(steps_among(steps, range(start, call.steps.start)))
            parts.append(unwrapped(self._layer(call)))
            start = self._stop(call)
        return [*parts, *_operations([step for step in steps if step.number >= start])]


def _is_within(step: Step, models: Collection[RecordedLayer]) -> bool:
    return step.within is not None and step.within[0] in models


def _one_pass(parts: Sequence[Part], own: Collection[Step]) -> list[Part]:
    """Each model's first call at each place, the calls that those feed, and what lies between.

    So a loop that carries a state on has all its turns, and a training loop only its first.
    """
    # The weights join every turn of a training loop to the next.
    joins = [
        x
        for x in wires(parts, ())
        if x.target and (x.tensor in x.target.passed or not x.target.call)
    ]
    firsts = {(x.call.layer, x.place, x.call.has_failed): x for x in reversed(parts) if x.call}
    starts = [*firsts.values(), *(x for x in parts if not x.call and x.steps[0] in own)]
    later, _ = reached(joins, starts)
    after, before = reached(joins, [*starts, *(x for x in parts if x.call and x in later)])
    return [part for part in parts if part in after and part in before]


def _of_same_forward(steps: Sequence[Step], first: Step) -> Iterator[Step]:
    """The steps of the call of `forward` that a step is in, if it is in one."""
    for scope in [each for each in first.place.scopes if each.name.endswith("forward")][:1]:
        count = first.iterations.get(scope.start)
        for step in steps:
            if scope in step.place.scopes and step.iterations.get(scope.start) == count:
                yield step


def _operations(steps: Sequence[Step]) -> list[Part]:
    def call_of(step: Step) -> object:
        return step.place, step.operation, step.iterations, [x.key for x in step.inputs]

    groups: list[list[Step]] = []
    for step in steps:
        last = groups[-1][-1] if groups else None
        if last and last.place is step.place and call_of(last) == call_of(step):
            groups[-1].append(step)
        else:
            groups.append([step])
    return [Part("operation", plain_name(group[0]), group) for group in groups]
