"""Builds the tree of a run's models from their recorded calls and steps, with repeats folded."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property

from ...traces.model import LayerCall, Operand, RecordedLayer, Step, TensorKey, Trace
from ..labels import plain_name
from ..layer_calls import LayerCalls, dotted, shapes_key, steps_among
from .flow import Wire, reached, wires
from .folding import folded, joined, unwrapped
from .parts import Part, Tensor

RESERVED = ("auto", "none")
"""No part has such an address, since a setting means something else by them."""


class ModelParts:
    """The parts of the models that a run called. There is no `root` if they are one operation.

    The root is a fold if one model was called in several ways, and a group if several were called.
    """

    def __init__(self, trace: Trace) -> None:
        self._calls, self._failed = LayerCalls(trace), trace.failed_step
        self._steps = sorted({*trace.tape, *trace.steps}, key=lambda step: step.number)
        root = self._root()
        self.root = root if root and not all(part.is_leaf for part in _calls_in(root)) else None
        self.by_address: dict[str, Part] = {}
        if self.root:
            self._add_addresses(self.root, "", Counter(RESERVED))

    def _root(self) -> Part | None:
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
            return joined("fold", parts) if parts[1:] else parts[0]
        return self._several_models({call.layer for call in distinct.values()})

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
        if steps and steps[0].place is call.place and not any(each.steps for each in inner):
            inner = [] if steps[-1].place is call.place else inner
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


def _calls_in(root: Part) -> Sequence[Part]:
    return root.parts if root.sort == "fold" else [root]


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
