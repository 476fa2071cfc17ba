"""Connects a result to its inputs, by an autograd node and by links.

A link maps each element of the result to the input elements that it comes from.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from ....traces import links
from ....traces.links import Link
from ...limits import NotSimulated
from . import graph, modes
from .graph import Edge, Node, Rule, Saved, WriteWatch
from .strides import is_expanded
from .tensors import Origin
from .types import Array, Kind, Tensor

RESULT = object()
"""Stands for the operation's own result in `Input.saves`."""
INTERNAL = object()
"""Stands for a saved tensor that the user cannot reach. It only forbids a second backward pass."""


@dataclass(eq=False, repr=False, slots=True)
class Input:
    """One input of a primitive: which elements of the result it reaches, and its gradient."""

    tensor: Tensor
    link: Link | None
    gradient: Rule | None = None
    """Computes its gradient from the result's. Broadcast axes are summed afterwards."""
    saves: Sequence[object] = ()
    """The tensors that PyTorch saves for that gradient, which must not change before then."""
    factors: Sequence[tuple[Tensor, Link]] = ()
    """The other tensors that a backward step shows as inputs, beside the result's gradient."""
    rereads: bool = False
    """Whether the gradient reads the same saved tensors as PyTorch's does: see `Saved`."""


def needs_gradient(inputs: Iterable[object]) -> bool:
    if modes.run.grad_enabled:
        for each in inputs:
            if isinstance(each, Tensor) and each._wants_gradient():
                return True
    return False


def connect_inputs(
    result: Tensor, kind: Kind, inputs: Sequence[Input], written: Link | None = None
) -> Tensor:
    """Record a result's inputs and links, and give it an autograd node if it needs one."""
    tensors, traced = [each.tensor for each in inputs], [each.link for each in inputs]
    needs_node = result.dtype.has_gradients and needs_gradient(tensors)
    result._origin = Origin(kind, tensors, traced, written, not needs_node)
    if not needs_node:
        return result
    inputs = [each for each in inputs if each.gradient and each.tensor._wants_gradient()]
    if inputs and kind is Kind.WRITE:
        for each in inputs:
            if each.tensor is result and each.link is None:
                each.link = links.untouched(result._shape, written)
        rewrite_history(result, node_for(result, inputs))
    elif inputs:
        result._node = node_for(result, inputs)
    return result


def node_for(result: Tensor, inputs: Sequence[Input]) -> Node:
    """A node for a result, from those of its inputs that need a gradient."""
    edges, saved = [], []
    for each in inputs:
        assert each.gradient is not None
        # A view made under no_grad requires a gradient, which then goes nowhere.
        source = each.tensor._gradient_node() or each.tensor._new_node([], "")
        edges.append(Edge(source, each.gradient, each.link, each.factors))
        for needed in each.saves:
            if needed is not None:
                saved.append(watch_saved(needed, result, each.rereads))
    return result._new_node(edges, saved=saved)


def value_reader(tensor: Tensor) -> Callable[[], Array]:
    """A function that reads a tensor's values, for a gradient. It makes no reference cycle."""
    if tensor._alias is None:
        tensor._alias = detached_alias(tensor)
    return tensor._alias._array


def detached_alias(tensor: Tensor) -> Tensor:
    """A view without a history. It stays on the old memory when `.data` is assigned."""
    alias = tensor._view(tensor._layout)
    alias._origin = None
    return alias


def watch_saved(needed: object, result: Tensor, rereads: bool = False) -> Saved:
    """Save a tensor for the gradient of `result`, so that later writes to it are detected."""
    if not isinstance(needed, Tensor):
        return watch_saved(result, result, rereads) if needed is RESULT else Saved(WriteWatch())
    storage = None if rereads else needed._core.storage
    saved = Saved(needed._writes.watch(), needed._shape, needed is result, storage)
    saved.changes_seen = saved.changes()
    return saved


def save_for_backward(result: Tensor, *needs: object, rereads: bool = False) -> Tensor:
    """Save more tensors for the backward pass than the result's parts do, as PyTorch would."""
    if result._node is not None:
        result._node.saved += [watch_saved(needed, result, rereads) for needed in needs]
    return result


def unsimulated_gradient(operation: str) -> Rule:
    """A gradient rule that raises NotSimulated, if a backward pass ever reaches it."""

    def decline(g: Array) -> None:
        raise NotSimulated(f"The gradient of {operation} is not simulated here.")

    return decline


def decline_lost_gradient(result: Tensor, origin: Origin, operation: str) -> None:
    """If a new result needs a gradient but has no node, add one that raises NotSimulated."""
    is_new = origin.kind not in (Kind.VIEW, Kind.WRITE)
    if is_new and result.dtype.has_gradients and needs_gradient(origin.inputs):
        tensors = [each for each in origin.inputs if isinstance(each, Tensor)]
        edges = [
            edge for each in tensors for edge in each._edges(unsimulated_gradient(operation), None)
        ]
        result._node = result._new_node(edges, "")


def as_non_view(result: Tensor) -> Tensor:
    """Make a view of an intermediate tensor count as no view, as it does in PyTorch."""
    result._base, result._write_error = None, ""
    return result


def rewrite_history(target: Tensor, node: Node) -> None:
    """Set the autograd node of a tensor written in place. For a view, update its base's instead."""
    for place, saved in enumerate(node.saved):
        if saved.is_result:
            node.saved[place] = watch_saved(target, target, rereads=saved.storage is None)
    base = target._base
    if base is None:
        target._set_history(node)
        return
    read = links.SameCells(base._layout, target._layout)
    written = links.SameCells(target._layout, base._layout)
    to_base, shape = graph.transpose_link(read, base._shape), target._shape

    def outside(gradient: Array) -> Array:
        return np.where(to_base(np.ones(shape)), 0, gradient)

    def inside(gradient: Array) -> Array:
        numbers = np.arange(1, gradient.size + 1).reshape(gradient.shape)
        return np.append(0, gradient)[graph.copy_along(read, numbers)]

    rule = (
        unsimulated_gradient("a write to an expanded view")
        if is_expanded(target._layout)
        else inside
    )
    edges = base._edges(outside, links.untouched(base._shape, links.Inverse(written)))
    once = Saved(WriteWatch())  # PyTorch lets only one backward pass through it.
    base._set_history(base._new_node([*edges, Edge(node, rule, written)], "CopySlices", [once]))
    target._node_version = -1
