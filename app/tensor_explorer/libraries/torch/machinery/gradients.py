"""Connects a result to its inputs: for lineage by their links, and for a backward pass."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from ....traces import links
from ....traces.links import Link
from ....traces.model import Kind
from ...limits import NotSimulated
from . import graph, modes
from .graph import Array, Edge, Node, Rule, Saved, Watch
from .tensors import Tensor, called

RESULT = object()
"""Stands for the operation's own result in `Input.saves`."""


@dataclass(slots=True)
class Input:
    """One input of a primitive: which elements of the result it reaches, and its gradient."""

    tensor: Tensor
    link: Link | None
    gradient: Rule | None = None
    """From the result's gradient. What was broadcast is summed afterwards."""
    saves: Sequence[object] = ()
    """What PyTorch keeps for that gradient, which must not change before the backward pass."""
    factors: Sequence[tuple[Tensor, Link]] = ()
    """What a backward step shows beside the gradient that flows in."""
    rereads: bool = False
    """Whether the gradient reads just what PyTorch's does: see `Saved`."""


def tracks(inputs: Iterable[object]) -> bool:
    """Whether what is made from these needs a history."""
    if modes.run.grad_enabled:
        for each in inputs:
            if isinstance(each, Tensor) and each._wants_gradient():
                return True
    return False


def connect(
    result: Tensor, kind: Kind, inputs: Sequence[Input], written: Link | None = None
) -> Tensor:
    """Say what a result was made from, and give it a history if it needs one."""
    result._from(kind, [each.tensor for each in inputs], [each.link for each in inputs], written)
    if not (result.dtype.has_gradients and modes.run.grad_enabled):
        return result
    edges, saved = [], []
    for each in inputs:
        if each.gradient is None or not each.tensor._wants_gradient():
            continue
        # A view made under no_grad requires a gradient, which then goes nowhere.
        source = each.tensor._gradient_node() or each.tensor._new_node([], "")
        link = each.link
        if each.tensor is result and link is None:
            link = links.untouched(result._shape, written)
        edges.append(Edge(source, each.gradient, link, each.factors))
        saved += [saved_for(x, result, each.rereads) for x in each.saves if x is not None]
    if edges:
        node = result._new_node(edges)
        node.saved = saved
        if kind is Kind.WRITE:
            rewrite_history(result, node)
        else:
            result._node = node
    return result


def reader(tensor: Tensor) -> Callable[[], Array]:
    """Reads a tensor's values for a gradient. Holding a result itself would make a cycle."""
    if tensor._alias is None:
        tensor._alias = aliased(tensor)
    return tensor._alias._array


def aliased(tensor: Tensor) -> Tensor:
    """A view without a history. It stays on the old memory when `.data` is assigned."""
    alias = tensor._view(tensor._layout)
    alias._origin = None
    return alias


def saved_for(needed: object, result: Tensor, rereads: bool = False) -> Saved:
    needed = result if needed is RESULT else needed
    if not isinstance(needed, Tensor):
        return Saved(Watch())
    storage = None if rereads else needed._core.storage
    saved = Saved(needed._writes.watch(), needed._shape, needed is result, storage)
    saved.changes_seen = saved.changes()
    return saved


def keeping(result: Tensor, *needs: object, rereads: bool = False) -> Tensor:
    """Save more tensors for the backward pass than the result's parts do, as PyTorch would."""
    if result._node is not None:
        result._node.saved += [saved_for(needed, result, rereads) for needed in needs]
    return result


def declining(operation: str) -> Rule:
    """The rule for a gradient that is not simulated. That matters only if it is asked for."""

    def decline(g: Array) -> None:
        raise NotSimulated(f"The gradient of {operation} is not simulated here.")

    return decline


def decline_gradient(result: Tensor, operation: str, grad_fn: str | None = None) -> Tensor:
    """Give a result a history that declines a backward pass, so no gradient is lost silently."""
    if (origin := result._origin) and result.dtype.has_gradients and tracks(origin.inputs):
        tensors = [each for each in origin.inputs if isinstance(each, Tensor)]
        edges = [edge for each in tensors for edge in each._edges(declining(operation), None)]
        result._node = result._new_node(edges, grad_fn)
    return result


def picked(input: Tensor, shape: Any, _: object, link: Link, name: str) -> Tensor:  # Temporary.
    from .. import families

    return called(families.gather(input, link, shape), name)


def standalone(result: Tensor, name: str | None = None) -> Tensor:  # The name is temporary.
    """Make a view of an intermediate tensor count as no view, as it does in PyTorch."""
    result._base, result._unwritable = None, ""
    return result if name is None else called(result, name)


def rewrite_history(target: Tensor, node: Node) -> None:
    """Make `node` the history of a tensor that was written. Through a view, the base gets one."""
    for place, saved in enumerate(node.saved):
        if saved.is_result:
            node.saved[place] = saved_for(target, target, rereads=saved.storage is None)
    base = target._base
    if base is None:
        target._set_history(node)
        return
    read = links.SameCells(base._layout, target._layout)
    written = links.SameCells(target._layout, base._layout)
    outside = partial(_outside, graph.transpose(read, base._shape), target._shape)
    edges = base._edges(outside, links.untouched(base._shape, links.Inverse(written)))
    axes = zip(target._shape, target._layout.strides, strict=True)
    inside: Rule = partial(_inside, read)
    if any(size > 1 and not stride for size, stride in axes):
        inside = declining("a write to an expanded view")
    history = base._new_node([*edges, Edge(node, inside, written)], "CopySlices")
    history.saved = [Saved(Watch())]  # PyTorch lets only one backward pass through it.
    base._set_history(history)
    target._node_date = -1


def _inside(read: Link, gradient: Array) -> Array:
    numbers = np.arange(1, gradient.size + 1).reshape(gradient.shape)
    return np.append(0, gradient)[graph.apply(read, numbers)]


def _outside(to_base: Rule, shape: tuple[int, ...], gradient: Array) -> Array:
    return np.where(to_base(np.ones(shape)), 0, gradient)
