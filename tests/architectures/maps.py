"""Holds each architecture's map against PyTorch's graph of gradients, and draws every part of it.

python -m tests.architectures.maps

Of two layers side by side on a map, wires should lead from one to the other just if the second's
result was computed from the first's.
"""

import sys
from itertools import combinations

import torch
from torch.utils._pytree import tree_leaves

import tensor_explorer
from tensor_explorer.explorers.playground.map.boxes import parts_of
from tensor_explorer.scene.compose import compose
from tensor_explorer.scene.style import Box
from tensor_explorer.traces import recorder
from tests.sampling import sampled
from tests.scene.tidiness import assert_tidy

from .cases import CASES, Run

TRUE_WAYS = {
    # The code between them rounds to bytes.
    "AutoencoderTiny.encoder to AutoencoderTiny.decoder",
    # The second is passed the first's result, and reads only its shape.
    "BartForConditionalGeneration.model.encoder.embed_tokens to "
    "BartForConditionalGeneration.model.encoder.embed_positions",
}
"""The ways that carry a tensor and no gradient."""
ROOMS = [Box(374, 300), Box(660, 640)]


def traced_with_nodes(run):
    """A trace of one call, and for each call of a layer the graph's nodes of its results."""
    nodes, entered = {}, []

    def enter(*_):
        entered.append(recorder.calls()._open[-1])

    def leave(_, given, result):
        with torch._C.DisableTorchFunction():
            results = [x for x in tree_leaves(result) if torch.is_tensor(x)]
            own = [x for x in results if not any(x is each for each in given)]
            nodes[entered.pop()] = {x.grad_fn for x in own if x.grad_fn}

    for module in run.model.modules():
        module.register_forward_pre_hook(enter)
        module.register_forward_hook(leave)
    with tensor_explorer.trace(include=run.case.architecture.package) as tracing:
        run.model(**run.inputs)
    return tracing, nodes


def behind(nodes):
    found, waiting = {*nodes}, [*nodes]
    for node in waiting:
        earlier = {each for each, _ in node.next_functions if each} - found
        found |= earlier
        waiting += earlier
    return found


def verdicts(model, nodes):
    """Yield whether wires join two layers and whether the graph does, with their addresses."""
    for scope in (x for x in model.by_address.values() if x.sort != "fold"):
        sources = {part: set() for part in scope.parts}
        for source, target, _ in model.wires(scope):
            if source and target:
                sources[target] |= {source, *sources[source]}
        own = {part: nodes.get(_last_call(part)) for part in scope.parts}
        layers = {part: behind(found) for part, found in own.items() if found}
        for first, second in combinations(layers, 2):
            is_computed = not own[first].isdisjoint(layers[second])
            yield first in sources[second], is_computed, f"{first.address} to {second.address}"


def _last_call(part):
    return _last_call(part.parts[-1]) if part.sort == "fold" else part.call


def draw_all(explorer, model):
    scopes = [x for x in model.by_address.values() if x.sort != "fold" and not x.is_leaf]
    for scope in {each.repeat_key: each for each in scopes}.values():
        explorer.update({"map": scope.address})
        for room in ROOMS:
            try:
                assert_tidy(compose(explorer.scene(), room), room)
            except AssertionError as error:
                yield f"{scope.address} is untidy in {room}: {error}"


def main():
    cases = {x.architecture.name: x for x in reversed(CASES.values()) if not x.is_training}
    pairs, faults = 0, []
    for name, case in sampled(sorted(cases.items())):
        tracing, nodes = traced_with_nodes(Run(case))
        model = parts_of(tracing._trace)
        for is_wired, is_computed, pair in verdicts(model, nodes):
            pairs += 1
            if is_wired != (is_computed or pair in TRUE_WAYS):
                faults.append(f"{name}: {'a false' if is_wired else 'no'} way from {pair}")
        faults += (f"{name}: {each}" for each in draw_all(tracing._explorer, model))
    print(*faults, f"{pairs:,} pairs of layers, and {len(faults)} faults.", sep="\n")
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main())
