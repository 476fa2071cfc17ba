"""Builds the tree of a run's models from their recorded calls and steps, with repeats folded."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from math import ceil
from typing import Literal

from ...traces.model import LayerCall, Operand, Step, TensorKey, Trace
from ..labels import plain_name
from ..layer_calls import LayerCalls, dotted, repeats, shapes_key, steps_among
from .flow import Wire, between, wires
from .parts import Part

RESERVED = ("auto", "none")
"""No part has such an address, since a setting means something else by them."""
_MAX_PERIOD = 40
_MIN_FOLDED = 12
"""Fewer parts than this are clearer unfolded if they are operations, or if they repeat once."""
_MAX_SIDE_BY_SIDE, _GROUPS = 60, 12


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
                distinct.setdefault(shapes_key(call), call)
        if not distinct:
            return None
        model = max((call.layer for call in distinct.values()), key=lambda x: len(calls.within(x)))
        if all(call.layer in calls.within(model) for call in distinct.values()):
            ways = sorted(distinct.values(), key=lambda call: call.layer is not model)
            parts = [*map(self._layer, ways)]
            return _joined("fold", parts) if parts[1:] else parts[0]
        return self._several_models({call.layer for call in distinct.values()})

    def _several_models(self, models: set[object]) -> Part:
        """Each model's first call at each place, with the operations that join them."""
        firsts: dict[object, LayerCall] = {}
        for call in self._calls.made_by[None]:
            if call.layer in models:
                firsts.setdefault((call.layer, call.place, call.has_failed), call)
        calls = [*firsts.values()]
        # After `model.forward(x)`, only the layers within the model have been called.
        owner, *others = {self._calls.owners.get(call.layer) for call in calls}
        steps = steps_among(self._steps, range(calls[0].steps.start, self._stop(calls[-1])))
        own = {*_of_same_forward(self._steps, steps[0])} if steps and not others else set()
        parts = self._parts(sorted({*steps, *own}, key=lambda step: step.number), calls)
        joined = between(parts, [x for x in parts if x.call or x.steps[0] in own])
        parts = [part for part in parts if part in joined]
        for part in parts if others else ():
            if part.call and (its := self._calls.owners.get(part.call.layer)):
                part.name = dotted(its.name, self._calls.path_of(part.call))
        root = _joined("group", _folded(parts))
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
        parts = _folded(self._parts(steps, calls.made_by.get(call, [])))
        name, kind = calls.name_of(call), call.layer.kind
        return Part("layer", name or kind, steps, parts, kind, call, calls.parameters(call.layer))

    def _parts(self, steps: Sequence[Step], calls: Sequence[LayerCall]) -> list[Part]:
        """A part for each call, and for each operation that is in none of them."""
        parts, start = list[Part](), 0
        for call in calls:
            parts += _operations(steps_among(steps, range(start, call.steps.start)))
            parts.append(_unwrapped(self._layer(call)))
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
        passed = (_passed(x) for x in (self.root.parts if not self.root.call else [self.root]))
        made = {step.output.key for step in self.root.steps}
        return made.difference(self.root.reads).union(*passed)

    def inputs(self, part: Part) -> list[TensorKey]:
        passed = _passed(part)
        return [key for key in part.reads if key in passed or key in self._computed]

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


def _passed(part: Part) -> set[TensorKey]:
    return {(x.storage_number, x.layout) for x in part.call.inputs} if part.call else set()


def _calls_in(root: Part) -> Sequence[Part]:
    return root.parts if root.sort == "fold" else [root]


def _of_same_forward(steps: Sequence[Step], first: Step) -> Iterator[Step]:
    """The steps of the call of `forward` that a step is in, if it is in one."""
    for scope in [each for each in first.place.scopes if each.name.endswith("forward")][:1]:
        count = first.iterations.get(scope.start)
        for step in steps:
            if scope in step.place.scopes and step.iterations.get(scope.start) == count:
                yield step


def _unwrapped(layer: Part) -> Part:
    """A layer, or the fold that is all of it, as in a Sequential of twelve blocks."""
    match layer.parts:
        case [Part(sort="fold", parts=[Part(sort="layer"), *_]) as fold]:
            for part in (fold, *fold.parts):
                part.name = dotted(layer.name, part.name)
            return fold
    return layer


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


def _folded(parts: list[Part]) -> list[Part]:
    """Fold the parts that repeat. If very many are left, put them into groups."""
    folded = []
    for stretch, period in repeats(
        [part.repeat_key for part in parts], min(_MAX_PERIOD, len(parts))
    ):
        alike = parts[stretch]
        if _is_worth_folding(alike, period):
            folded.append(_joined("fold", _in_groups(alike, period)))
        else:
            folded += alike
    while len(folded) > _MAX_SIDE_BY_SIDE:
        folded = _in_groups(folded, min(ceil(len(folded) / _GROUPS), _MAX_SIDE_BY_SIDE))
    return folded


def _is_worth_folding(alike: Sequence[Part], period: int) -> bool:
    if len(alike) >= _MIN_FOLDED:
        return True
    if not (alike[1:] and any(part.call for part in alike)):
        return False
    is_plain = all(part.is_leaf for part in alike) or alike[0].name == alike[period].name
    return len(alike) // period >= (3 if is_plain else 2)


def _in_groups(parts: Sequence[Part], size: int) -> list[Part]:
    groups = (parts[start : start + size] for start in range(0, len(parts), size))
    return [_joined("group", group) if group[1:] else group[0] for group in groups]


def _joined(sort: Literal["fold", "group"], parts: Sequence[Part]) -> Part:
    first, last = parts[0], parts[-1]
    name, kind = _range_name(first.name, last.name), first.kind
    if sort == "group":
        name, kind = f"{first.name} … {last.name}", ""
    elif first.sort == "group":
        name = f"{first.parts[0].name} … {last.parts[-1].name}"
    steps = [step for part in parts for step in part.steps]
    parameters = {key: size for part in parts for key, size in part.parameters.items()}
    return Part(sort, name, steps, parts, kind, None, parameters)


def _range_name(first: str, last: str) -> str:
    """One name for a row of layers, such as "blocks.0–11"."""
    pieces = zip(first.split("."), last.split("."), strict=False)
    return ".".join(one if one == other else f"{one}–{other}" for one, other in pieces)
