"""Works out a real call's links (which elements went where) from the ATen operations beneath it.

The program's own call runs under no dispatch mode, since PyTorch then chooses other formulas, which
round in other ways. The call is made a second time on stand-ins, once for each set of shapes.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from math import prod
from typing import Any, NamedTuple

from ....core import Layout, Shape
from ....libraries.torch.machinery.budget import LARGE
from ....traces import links
from ....traces.links import Link
from ....traces.links.related import Either
from ....traces.model import Kind
from ...memory import TrackedTensor
from ..real_calls import RealCall, is_small, isolated
from .dry_runs import DryRun, dispatch_mode, tensors_in
from .sequences import of_attention_layer
from .table import Node

__all__ = ["Origin", "Origins", "dispatch_mode", "tensors_in"]

_MOST_REMEMBERED = 5_000


class Origin(NamedTuple):
    """How one result was made. `inputs` are places among the call's tensors, as in `Step`."""

    kind: Kind
    inputs: list[int]
    links: list[Link | None]
    written: Link | None = None


class Origins:
    """Finds the origins of calls' results, and remembers them for calls with the same shapes."""

    def __init__(self) -> None:
        self._remembered: dict[object, list[Origin | None]] = {}

    def of(
        self, call: RealCall, shapes: Sequence[Shape], targets: Sequence[int]
    ) -> list[Origin | None]:
        """The origin of each result, or None if it is not known.

        A write's results are its `targets`, which are places among the call's tensors.
        """
        key = _signature(call)
        if key in self._remembered:
            return self._remembered[key]
        found: list[Origin | None] = [None] * len(shapes)
        run = DryRun(is_large=any(prod(shape) >= LARGE for shape in shapes))
        # Whatever stops a dry run, the real call has its result.
        with suppress(Exception):
            found = found if call.obstacle else _origins(call, run, shapes, targets)
        if key is not None and not run.has_read_values:
            if len(self._remembered) >= _MOST_REMEMBERED:
                self._remembered.clear()
            self._remembered[key] = found
        return found


def _signature(call: RealCall) -> object:
    """A key of all that a call's links depend on besides values, or None if it has none."""

    def of(value: Any) -> object:
        if isinstance(value, list | tuple):
            return type(value), *map(of, value)
        if isinstance(value, dict):
            return of([*value.items()])
        if isinstance(value, slice):
            return slice, value.start, value.stop, value.step
        if call.takes_layer and hasattr(value, "_modules"):
            return type(value), of([x for x in vars(value).items() if _is_setting(*x)])
        return type(value), value

    types = [(x.core.shape, x.core.dtype, _is_copied(x)) for x in call.tensors]
    try:
        hash(key := (call.function, of(call.args), of(call.kwargs), *types))
    except TypeError:
        return None
    return key


def _is_setting(name: str, value: object) -> bool:
    return name[0] != "_" or name in ("_parameters", "_modules")


def _is_copied(tensor: TrackedTensor) -> bool:
    return is_small(tensor.core, tensor.core.layout.size)


def _stand_in(tensor: TrackedTensor) -> Any:
    """A contiguous copy of a small tensor, or a meta tensor in place of a large one."""
    torch, own = sys.modules["torch"], tensor.core
    dtype = getattr(torch, own.dtype_name)
    if _is_copied(tensor):
        return torch.from_numpy(own.array().copy()).to(dtype)
    return torch.empty(own.shape, dtype=dtype, device="meta")


def _origins(
    call: RealCall, run: DryRun, shapes: Sequence[Shape], targets: Sequence[int]
) -> list[Origin | None]:
    torch = sys.modules["torch"]
    was_fused = torch.backends.mha.get_fastpath_enabled()
    # In inference mode, an operation such as linear reaches the dispatch mode whole.
    with isolated(), torch.inference_mode():
        stand_ins = [*map(_stand_in, call.tensors)]
        given = [*map(run.add, stand_ins)]
        torch.backends.mha.set_fastpath_enabled(False)
        try:
            with run.mode:
                result = call.make(stand_ins)
        finally:
            torch.backends.mha.set_fastpath_enabled(was_fused)
        made = [*map(run.node, [stand_ins[place] for place in targets] or tensors_in(result))]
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
