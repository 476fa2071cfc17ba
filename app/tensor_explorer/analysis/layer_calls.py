"""Looks up a run's calls of layers: what each calls, its name in its model, and its parameters."""

import re
from bisect import bisect_left
from collections.abc import Hashable, Iterator, Sequence
from functools import cache

from ..traces.caching import cached_for_trace
from ..traces.model import LayerCall, RecordedLayer, Step, Trace

_NUMBER = re.compile(r"(?<![^.\[])\d+(?![^.\]])")


class LayerCalls:
    """The recorded calls of one trace. `calls_of` gives a cached one.

    `made_by` has the calls that each call made, and under None the outermost ones. `owners` has
    the model of each layer that is in one.
    """

    def __init__(self, trace: Trace) -> None:
        self.within = cache(_within)
        self.made_by: dict[LayerCall | None, list[LayerCall]] = {}
        for call in trace.layer_calls:
            self.made_by.setdefault(call.parent, []).append(call)
        # The largest model comes last, and so owns a layer that is in several.
        models = sorted(trace.named_layers, key=lambda model: len(self.within(model)))
        self.owners = {layer: model for model in models for layer in self.within(model)}

    def path_of(self, call: LayerCall) -> str:
        """The layer's path from its model, such as "blocks.2.attn", or "" for a model."""
        above = call.parent
        while above and call.layer not in self.within(above.layer):
            above = above.parent
        if above:
            return dotted(self.path_of(above), self.within(above.layer)[call.layer])
        if owner := self.owners.get(call.layer):
            return self.within(owner)[call.layer]
        return ""

    def name_of(self, call: LayerCall) -> str:
        """The layer's path from the layer that called it, or else its variable."""
        name = self.path_of(call) or call.layer.name
        return name.removeprefix(self.path_of(call.parent) + ".") if call.parent else name

    def parameters(self, layer: RecordedLayer) -> dict[int, int]:
        """The size of each parameter within a layer, by `id`."""
        return {key: n for each in self.within(layer) for key, n in each.parameters.items()}


calls_of = cached_for_trace(LayerCalls)


def layer_paths(trace: Trace) -> dict[Step, str]:
    """For each kept step within a layer, the path of the innermost."""
    calls, paths = calls_of(trace), dict[Step, str]()
    for call in trace.layer_calls:
        paths |= dict.fromkeys(steps_among(trace.steps, call.steps), calls.path_of(call))
    return paths


def steps_among(steps: Sequence[Step], numbers: range) -> Sequence[Step]:
    """Of steps that are in order, those with these numbers."""
    ends = (bisect_left(steps, n, key=lambda x: x.number) for n in (numbers.start, numbers.stop))
    return steps[slice(*ends)]


def shapes_key(call: LayerCall) -> Hashable:
    """A key that is equal for the calls of one layer that take and give the same shapes."""
    sides = (call.inputs, call.outputs)
    return call.layer, call.has_failed, *(tuple(x.layout.shape for x in xs) for xs in sides)


def without_numbers(name: str) -> str:
    """A path that is equal for the entries of one list of layers."""
    return _NUMBER.sub("#", name)


def repeats(keys: Sequence[object], longest: int) -> Iterator[tuple[slice, int]]:
    """Cut a list into stretches that each repeat one pattern, and give the pattern's length."""

    def end_of(start: int, period: int) -> int:
        end = start + period
        while end < len(keys) and keys[end] == keys[end - period]:
            end += 1
        count = (end - start) // period
        return start + (count * period if count > 1 else 1)

    start = 0
    while start < len(keys):
        end, period = max((end_of(start, each), -each) for each in range(1, longest + 1))
        yield slice(start, end), -period
        start = end


def dotted(*names: str) -> str:
    return ".".join(filter(None, names))


def _within(root: RecordedLayer) -> dict[RecordedLayer, str]:
    """The path from `root` to every layer within it. A shared layer has its first path."""
    paths: dict[RecordedLayer, str] = {}
    waiting = [(root, "")]
    while waiting:
        layer, path = waiting.pop()
        if layer not in paths:
            paths[layer] = path
            waiting += [(x, dotted(path, name)) for name, x in reversed([*layer.children.items()])]
    return paths
