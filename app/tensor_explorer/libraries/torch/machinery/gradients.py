"""How an operation says what its gradient is. Only primitives do: the rest are made of them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial, wraps
from typing import Any, TypeVar, cast

import numpy as np

from ....core import Layout
from ....traces import links
from ....traces.links import Link
from ....traces.model import Kind
from ...limits import NotSimulated
from . import graph, modes
from .allocating import allocate
from .dtypes import DType
from .graph import Array, Edge, Node, Rule, Saved, Watch
from .tensors import Tensor, called

_View = TypeVar("_View", bound=Callable[..., Tensor])


@dataclass(slots=True)
class Pull:
    """One input's gradient, from the result's. What was broadcast is summed afterwards.

    `needs` lists what PyTorch keeps for it, which must not change before the backward pass. A
    backward step shows the `factors` beside the gradient that flows in. See `Saved` on a rule that
    `rereads`.
    """

    rule: Rule
    needs: Sequence[object] = ()
    factors: Sequence[tuple[Tensor, Link]] = ()
    rereads: bool = False


UNCHANGED = Pull(lambda gradient: gradient)
ZERO = Pull(np.zeros_like)


def tracks(inputs: Iterable[object]) -> bool:
    """Whether what is made from these needs a history."""
    if modes.run.grad_enabled:
        for each in inputs:
            if isinstance(each, Tensor) and each._wants_gradient():
                return True
    return False


def reader(tensor: Tensor) -> Callable[[], Array]:
    """For a rule that reads the result: holding the tensor itself would make a cycle."""
    if tensor._twin is None:
        tensor._twin = aliased(tensor)
    return tensor._twin._array


def aliased(tensor: Tensor) -> Tensor:
    """What to keep where PyTorch keeps a view. It stays behind when `.data` is assigned."""
    alias = tensor._view(tensor._layout)
    alias._origin = None
    return alias


def derived(result: Tensor, name: str, *pulls: Pull | None) -> Tensor:
    """Give a result its history: one pull for each input that `_from` named, or None."""
    origin = result._origin
    assert origin is not None
    if not (result.dtype.has_gradients and modes.run.grad_enabled):
        return result
    edges, saved = [], []
    assert len(pulls) == len(origin.inputs)
    for place, pull in enumerate(pulls):
        each = origin.inputs[place]
        if pull is None or not isinstance(each, Tensor) or not each._wants_gradient():
            continue
        link = origin.links[place] if origin.links else None
        # A view made under no_grad requires a gradient, which then goes nowhere.
        source = each._gradient_node() or each._new_node("", [])
        if each is result and link is None:
            link = links.untouched(result._shape, origin.written)
        edges.append(Edge(source, pull.rule, link, pull.factors))
        for needed in pull.needs:
            saved.append(saved_for(needed, result, pull.rereads))
    if not edges:
        return result
    node = result._new_node(name, edges)
    node.saved = saved
    if origin.kind is Kind.WRITE:
        rewrite_history(result, node)
    else:
        result._node = node
    return result


def saved_for(needed: object, result: Tensor, rereads: bool = False) -> Saved:
    if not isinstance(needed, Tensor):
        return Saved(Watch())
    storage = None if rereads else needed._core.storage
    saved = Saved(needed._writes.watch(), needed._shape, needed is result, storage)
    saved.changes_seen = saved.changes()
    return saved


def keeping(result: Tensor, *needs: object, rereads: bool = False) -> Tensor:
    """For a composite of which PyTorch keeps more for the backward pass than its parts do."""
    if result._node is not None:
        result._node.saved += [saved_for(needed, result, rereads) for needed in needs]
    return result


def declining(operation: str) -> Rule:
    """The rule for a gradient that is not simulated. That matters only if it is asked for."""

    def decline(g: Array) -> None:
        raise NotSimulated(f"The gradient of {operation} is not simulated here.")

    return decline


def underived(result: Tensor, name: str, operation: str) -> Tensor:
    assert result._origin is not None
    return derived(result, name, *[Pull(declining(operation))] * len(result._origin.inputs))


def picked(
    input: Tensor,
    layout: Layout | tuple[int, ...],
    pick: Callable[[Array], Any],
    link: Link | None,
    name: str,
    needs: Sequence[object] = (),
    adds_in: DType | None = None,
) -> Tensor:
    """A copy of the elements that `pick` chooses from an array. Any others that it gives are 0."""
    result = allocate(layout, input.dtype, input.is_meta, lambda: pick(input._array()))
    result._from(Kind.COPY, [input], [link])
    return derived(result, name, Pull(graph.picking(pick, input._shape, adds_in), needs))


def viewing(name: str, rounds_totals: bool = False) -> Callable[[_View], _View]:
    """For a function that gives a view. Its gradient comes from doing the same to a numbering."""

    def decorate(function: _View) -> _View:
        @wraps(function)
        def view(input: Tensor, *args: Any, **kwargs: Any) -> Tensor:
            result = as_view_of(input, function(input, *args, **kwargs))
            if tracks([input]):
                plain = allocate(input._shape, input.dtype, True, list)
                reads = function(plain, *args, **kwargs)._layout
                pick = graph.through_storage(plain._layout, reads)
                link = links.SameCells(plain._layout, reads)
                rule = graph.picking(pick, input._shape, input.dtype if rounds_totals else None)
                edges = input._edges(rule, link)
                result._node = result._new_node(name, edges)
            return result

        return cast(_View, view)

    return decorate


def as_view_of(input: Tensor, view: Tensor) -> Tensor:
    """From now on, a write to either is part of the history of both."""
    view._base = input if input._base is None else input._base
    view._node_date, view._unwritable = view._writes.count, input._unwritable
    if not modes.run.grad_enabled:
        view._unwritable = (
            "This view was made under no_grad, and it or its base is changed in place outside "
            "it. Make the view and the change both inside the block, or both outside."
        )
    return view


def standalone(result: Tensor, name: str) -> Tensor:
    """For a view of a tensor that nothing else can reach, which PyTorch counts as no view."""
    result._base, result._unwritable = None, ""
    return called(result, name)


def check_writable(target: Tensor, *sources: object) -> bool:
    """Call before a write in which these take part. Says whether it needs a history."""
    if target._writes.is_inference and not modes.run.inference:
        raise RuntimeError("A tensor made under inference_mode can be changed only there.")
    if not tracks((target, *sources)):
        return False
    if target._base is not None and target._unwritable:
        raise RuntimeError(target._unwritable)
    target._check_read_like_base()
    root = target if target._base is None else target._base
    if target.requires_grad and (root.is_leaf or target.is_leaf):
        subject = "A tensor" if target.is_leaf else "This is a view of a tensor"
        raise RuntimeError(
            f"{subject} made with requires_grad=True{'' if target.is_leaf else ', which'} cannot "
            "be changed in place, except under torch.no_grad(): its gradient would belong to "
            "values that are gone."
        )
    return True


def rewrite_history(target: Tensor, node: Node) -> None:
    """After a write. Through a view, it is the base that gets a new history."""
    for place, saved in enumerate(node.saved):
        if saved.is_result:
            node.saved[place] = saved_for(target, target, rereads=saved.storage is None)
    base = target._base
    if base is None:
        target._set_history(node)
        return
    pick = graph.through_storage(base._layout, target._layout)
    inside = graph.picking(pick, base._shape)
    written = links.SameCells(target._layout, base._layout)
    outside = partial(_outside, inside, target._shape)
    edges = base._edges(outside, links.untouched(base._shape, links.Inverse(written)))
    repeats = any(
        n > 1 and not step for n, step in zip(target._shape, target._layout.strides, strict=True)
    )
    inward = declining("a write to an expanded view") if repeats else partial(_inside, pick)
    edges.append(Edge(node, inward, written))
    history = base._new_node("CopySlices", edges)
    history.saved = [Saved(Watch())]  # PyTorch lets only one backward pass through it.
    base._set_history(history)
    target._node_date = -1


def _inside(pick: Callable[[Array], Array], gradient: Array) -> Array:
    numbers = np.arange(1, gradient.size + 1).reshape(gradient.shape)
    return np.append(0, gradient)[pick(numbers)]


def _outside(inside: Rule, shape: tuple[int, ...], gradient: Array) -> Array:
    return np.where(inside(np.ones(shape)), 0, gradient)
