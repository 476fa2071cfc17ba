"""Makes one dry run of a call, and chains the links of its operations from end to end."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from .... import core
from ....core import Layout, Shape
from ....traces import links
from ....traces.links import Link
from ....traces.links.related import Either
from ....traces.model import Kind
from ..real_calls import RealCall, is_small, isolated
from .graphs import DryRun, tensors_in
from .sequences import of_attention_layer
from .table import Node


class Origin(NamedTuple):
    """How one result was made. `inputs` are places among the call's tensors, as in `Step`."""

    kind: Kind
    inputs: list[int]
    links: list[Link | None]
    written: Link | None = None


Found = list[Origin | None]


def dry_run(
    call: RealCall, tensors: list[core.Tensor], shapes: Sequence[Shape], targets: Sequence[int]
) -> tuple[Found, bool]:
    """The origins of a call's results, and whether they depend on its tensors' values."""
    for may_skip in () if call.obstacle else (True, False):
        run = DryRun(shapes, may_skip)
        with suppress(Exception):  # Whatever stops a dry run, the real call has its result.
            return _origins(call, run, tensors, shapes, targets), run.has_read_values
    return [None] * len(shapes), False


def is_copied(tensor: core.Tensor) -> bool:
    return is_small(tensor, tensor.layout.size)


def _stand_in(tensor: core.Tensor) -> Any:
    """A contiguous copy of a small tensor, or a meta tensor in place of a large one."""
    torch = sys.modules["torch"]
    dtype = getattr(torch, tensor.dtype_name)
    if is_copied(tensor):
        return torch.from_numpy(tensor.array().copy()).to(dtype)
    return torch.empty(tensor.shape, dtype=dtype, device="meta")


def _origins(
    call: RealCall,
    run: DryRun,
    tensors: list[core.Tensor],
    shapes: Sequence[Shape],
    targets: Sequence[int],
) -> Found:
    torch = sys.modules["torch"]
    # In inference mode, an operation such as linear reaches the dispatch mode whole.
    with isolated(), torch.inference_mode():
        stand_ins = [*map(_stand_in, tensors)]
        given = [*map(run.add, stand_ins)]
        # Attention then takes no fused path. It acts only on GPUs, and only in this thread.
        torch.set_autocast_enabled("cuda", True)
        with run.mode:
            result = call.make(stand_ins)
        made = [*map(run.node, [stand_ins[place] for place in targets] or tensors_in(result))]
        del made[len(shapes) :]
        if [each.shape for each in made] != [*shapes]:
            return [None] * len(shapes)
        direct = _direct_links(call, given)
        return [
            _origin(node, given, direct(number, node), targets[number] if targets else None)
            for number, node in enumerate(made)
        ]


def _direct_links(call: RealCall, given: list[Node]) -> Callable[[int, Node], dict[Node, Link]]:
    """Gives the links that replace those through the parts, if the call is an attention layer."""

    def of_result(number: int, node: Node) -> dict[Node, Link]:
        names = getattr(getattr(call.function, "__code__", None), "co_varnames", ())
        if not any(name.endswith("key_padding_mask") for name in names):
            return {}
        found: dict[Node, list[Link]] = {}
        made = Node(Layout.contiguous(node.shape), node.read, number=number)
        for tensor, link in of_attention_layer(call.named(call.function, given), made):
            found.setdefault(tensor, []).append(link)
        return {tensor: Either(each) for tensor, each in found.items()}

    return of_result


def _origin(last: Node, given: list[Node], direct: dict[Node, Link], target: int | None) -> Origin:
    """Chain the links from a call's tensors to a result."""
    kinds = set[Kind]()
    # What a step's write leaves as it was needs no link.
    written = last.written if target is not None and last.before is given[target] else None

    def made_from(node: Node) -> Sequence[tuple[Node, Link | None]] | None:
        kinds.add(node.kind)
        if node.before and node.written and not (node is last and written):
            return [*(node.sources or ()), (node.before, links.untouched(node.shape, node.written))]
        return node.sources

    ends = made_from(last)
    if ends is None:
        ends = [(last, links.same_order(last.shape, last.shape))]
    elif len(dict(ends)) < len(ends) or any(each.sources is not None for each, _ in ends):
        ends = links.chained(last, made_from)
    places = {node: place for place, node in enumerate(given)}
    found = {places[node]: direct.get(node, link) for node, link in ends}
    inputs = sorted(found.keys() - {target})
    if target is not None:
        return Origin(Kind.WRITE, [target, *inputs], [*map(found.get, [target, *inputs])], written)
    kind = Kind.COMPUTED if Kind.COMPUTED in kinds else Kind.COPY
    return Origin(kind if inputs else Kind.NEW, inputs, [*map(found.get, inputs)])
