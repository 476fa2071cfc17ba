"""Reads what a layer holds, registered or not, and says where each part lies in its model."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Iterator, Mapping
from itertools import islice
from typing import Any

from ..events import LayerMade, LayerState, Leaf
from ..model import RecordedLayer, Trace
from ..naming.values import _own_attributes as own_attributes
from ..traced import is_traced, requires_grad
from .training import TrainingLog

_TABLES = ("_parameters", "_buffers", "_modules")
_MAX_ITEMS = 200


class LayerPaths:
    """The place of each layer and each parameter in its model, as far as the run has shown it."""

    def __init__(self, trace: Trace) -> None:
        self._calls, self.call_count = trace.layer_calls, len(trace.layer_calls)
        self.states = {state.layer: state for state in trace.events_of(LayerState)}
        # A slice of a Sequential is made during a call, from layers that belong to the model.
        made = {event.layer for event in trace.events_of(LayerMade)}
        self._parents = {
            child: (layer, name)
            for layer in sorted(self.states, key=lambda each: each not in made)
            for name, child in layer.children.items()
        }
        self.owners = {
            leaf: (layer, name)
            for layer, state in self.states.items()
            for name, leaf in state.leaves.items()
        }
        self._variables: dict[RecordedLayer, str] = {}

    def add_models(
        self, variables: Mapping[str, object], layer_of: Callable[[object], RecordedLayer]
    ) -> None:
        """Take in the models among these variables, of which the code may call only some parts.

        If the run has several models, each one's variable begins its paths.
        """
        waiting, seen = [*variables.values()], set()
        for each in waiting:
            children = own_attributes(each).get("_modules")
            if isinstance(children, dict) and id(each) not in seen:
                seen.add(id(each))
                for name, child in children.items():
                    if child is not None:
                        self._parents.setdefault(layer_of(child), (layer_of(each), name))
                        waiting.append(child)
        if len({self.root(layer) for layer, _ in self.owners.values()}) > 1:
            for name, each in variables.items():
                if id(each) in seen:
                    self._variables.setdefault(layer_of(each), name)

    def root(self, layer: RecordedLayer) -> RecordedLayer:
        return self._path(layer)[0]

    def _path(self, layer: RecordedLayer) -> tuple[RecordedLayer, list[str]]:
        """A layer's model, and the layer's path, which may begin with the model's variable."""
        names, seen = list[str](), set()
        while layer in self._parents and layer not in seen:
            seen.add(layer)
            layer, name = self._parents[layer]
            names.insert(0, name)
        return layer, [self._variables[layer], *names] if layer in self._variables else names

    def of_leaf(self, leaf: Leaf) -> str:
        """A parameter's path, such as "blocks.0.weight", or "" if it is in no layer."""
        if leaf not in self.owners:
            return ""
        layer, name = self.owners[leaf]
        return ".".join([*self._path(layer)[1], name])

    def of_step(self, number: int, operation: str) -> str:
        """Words for a step's result, as "blocks.0's output" or "softmax in blocks.0.attn"."""
        count = bisect_right(self._calls, number, key=lambda call: call.steps.start)
        call, words = self._calls[count - 1] if count else None, operation
        while call:
            if number in call.steps and (path := ".".join(self._path(call.layer)[1])):
                if any(each.is_latest_result and each.after == number for each in call.outputs):
                    words = f"{path}'s output"
                elif words == operation:
                    words = f"{operation} in {path}"
            call = call.parent
        return words


def state_of(
    module: object,
    layer: RecordedLayer,
    layer_for: Callable[[object], RecordedLayer | None],
    log: TrainingLog,
) -> LayerState:
    """`layer_for` gives the record of a layer, and None for any other value."""
    own, now = vars(module), log.now()
    parameters = ((name, log.track(each)) for name, each in own.get("_parameters", {}).items())
    leaves = {name: log.leaf(each) for name, each in parameters if is_traced(each)}
    state = LayerState(now.place, now.after, layer, leaves, {}, {}, {})
    for name, value in own.items():
        if type(value) is bool:
            state.settings[name] = value
        elif is_traced(tensor := log.track(value)) and not requires_grad(tensor):
            state.plain.append(name)
        is_wrapper = callable(value) and type(value).__module__ == "__main__"
        if is_wrapper and not layer_for(value) and type(value).__dictoffset__:
            value = object.__getattribute__(value, "__dict__")
        for each in () if name in _TABLES else map(log.track, _contents(value)):
            if is_traced(each) and requires_grad(each):
                state.loose.setdefault(name, log.leaf(each))
            elif stray := layer_for(each):
                state.strays.setdefault(name, []).append(stray)
    return state


def _contents(value: Any, depth: int = 3) -> Iterator[object]:
    """A value, or whatever the plain lists, tuples and dicts in it hold."""
    if depth and (type(value) in (list, tuple) or issubclass(type(value), dict)):
        items = value if type(value) in (list, tuple) else dict.values(value)
        for item in islice(items, _MAX_ITEMS):
            yield from _contents(item, depth - 1)
    else:
        yield value
