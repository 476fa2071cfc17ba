"""`backward`, `autograd.grad` and `.grad`. The gradient of each tensor on the way is a step."""

from __future__ import annotations

import weakref
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from ...core import Layout
from ...traces import links, recorder
from ...traces.links import Link
from ...traces.model import Kind, Note
from ..limits import NotSimulated
from .machinery import devices, doubts, graph, modes, strides
from .machinery.accumulation import Accumulation
from .machinery.allocating import allocate
from .machinery.arguments import checked
from .machinery.budget import NotHeld
from .machinery.graph import Gradient, Node
from .machinery.missing import Namespace
from .machinery.tensors import Tensor
from .making.constructors import Variable

Inflow = list[tuple[recorder.Traced, Link | None]]


def _as_tensor(node: Node, gradient: Gradient, layout: Layout | None = None) -> Tensor:
    def values() -> Any:
        if gradient is None:
            raise NotHeld
        return gradient

    tensor = allocate(layout or node.shape, node.dtype, node.is_meta, values)
    if node.is_on_gpu:
        devices.put_on_gpu(tensor._core.storage)
    return tensor


def _as_passed(node: Node, gradient: Gradient) -> Tensor:
    """A gradient that is no `.grad`. PyTorch hands it over with whatever strides it arrived in."""
    tensor = _as_tensor(node, gradient)
    if node.shape:
        doubts.doubt_strides(tensor._core.storage)
    return tensor


def _as_gradient(tensor: Tensor) -> Gradient:
    with suppress(NotHeld):
        return None if tensor.is_meta else tensor._array()
    return None


def _several(value: Any) -> list[Any]:
    return list(value) if isinstance(value, Sequence | Iterator) else [value]


def _seed(output: Tensor, given: Tensor | None) -> tuple[Node, Gradient]:
    output = checked("backward", "each output", "Tensor", output)
    given = checked("backward", "gradient", "Tensor | None", given)
    if not (node := output._gradient_node()):
        raise RuntimeError(
            "This tensor has no history to go back through. Nothing that it was computed from has "
            "requires_grad=True, or the way there was cut by detach(), no_grad, item(), "
            "torch.tensor(...) or an operation that gives integers, such as argmax."
        )
    if given is None and (output.numel() != 1 or not output.is_floating_point()):
        raise RuntimeError(
            f"backward starts from a single real number, and this has shape {output._shape}. "
            "Reduce it first with sum() or mean(), or pass a gradient of that shape."
        )
    if given is None:
        return node, np.ones(output._shape)
    if given._shape != output._shape:
        raise RuntimeError(
            f"The gradient has shape {given._shape}, but it is for a tensor of {output._shape}."
        )
    return node, _as_gradient(given)


def _input_nodes(inputs: Any) -> list[Node]:
    tensors = [checked("grad", "each input", "Tensor", each) for each in _several(inputs)]
    if not tensors:
        raise RuntimeError("There are no inputs to take a gradient for.")
    nodes = [node for each in tensors if (node := each._gradient_node())]
    if len(nodes) < len(tensors):
        raise RuntimeError("A gradient is asked for a tensor that does not require one.")
    return nodes


class _Pass:
    """One backward pass. It shows the gradients of leaves, and of what the snippet's steps made."""

    def __init__(self, outputs: Any, gradients: Any, retain: bool | None, create: bool) -> None:
        if create:
            raise NotSimulated("create_graph=True, for higher derivatives, is not simulated here.")
        outputs = _several(outputs)
        gradients = [None] * len(outputs) if gradients is None else _several(gradients)
        if len(gradients) != len(outputs):
            raise RuntimeError(f"There are {len(outputs)} outputs and {len(gradients)} gradients.")
        self._seeds = [_seed(*pair) for pair in zip(outputs, gradients, strict=True)]
        self._starts = {node for node, _ in self._seeds}
        self._retain = bool(retain)
        self._inflows: dict[Node, Inflow] = defaultdict(list)
        for (node, _), given in zip(self._seeds, gradients, strict=True):
            if given is not None:
                self._inflows[node].append((given, links.same_order(node.shape, node.shape)))
        variables = recorder.current_site().variables
        self._names = {
            each._node or each._leaf_node: name
            for name, each in reversed(variables.items())
            if isinstance(each, Tensor)
        }

    def walk(self, wanted: list[Node] | None, keeps: bool) -> dict[Node, Tensor]:
        """The gradients of the `wanted`. With `keeps`, they are added to each `.grad` too."""
        modes.run.backward_passes += 1
        found, goals = {}, None if wanted is None else set(wanted)
        for node, gradient in graph.flow(self._seeds, goals, self._retain):
            is_goal = goals is not None and node in goals
            if not (is_goal or self._is_shown(node)):
                continue
            keeper = node.keeper() if node.keeper else None
            if keeps and keeper is not None and (is_goal or goals is None or node.edges):
                shown = self._accumulate(node, gradient, keeper)
            else:
                shown = (_as_passed if is_goal else _as_tensor)(node, gradient)
                self._show(node, shown, Kind.COMPUTED, self._inflows.pop(node, []))
            if is_goal:
                found[node] = shown
            self._pass_on(node, shown)
        return found

    def _is_shown(self, node: Node) -> bool:
        return bool(node.operation) or node.keeper is not None or node in self._starts

    def _accumulate(self, node: Node, gradient: Gradient, keeper: Tensor) -> Tensor:
        inflow, earlier = self._inflows.pop(node, []), keeper._grad
        if (node.shape, node.dtype) != (keeper._shape, keeper.dtype):
            raise NotSimulated(
                "This tensor's shape or dtype was changed after the forward pass, and its gradient "
                "is then not simulated here. Make the change first."
            )
        is_dense = strides.is_dense(keeper._layout) and keeper.is_leaf
        new = _as_tensor(node, gradient, strides.like(keeper._layout) if is_dense else None)
        if earlier is not None and node in _reached and _is_nonzero(earlier):
            modes.run.state(Accumulation).added_to(node, self._name(node))
        else:
            modes.run.state(Accumulation).started_afresh(node)
        if earlier is None:
            keeper._grad = self._show(node, new, Kind.COMPUTED, inflow)
        else:
            inflow.insert(0, (earlier, links.same_order(node.shape, node.shape)))
            with recorder.one_step(), modes.no_grad():
                keeper._grad = earlier.add_(new) if keeper.is_leaf else earlier + new
            self._show(node, keeper._grad, Kind.WRITE if keeper.is_leaf else Kind.COMPUTED, inflow)
        _reached.add(node)
        return new

    def _name(self, node: Node) -> str:
        keeper = node.keeper() if node.keeper else None
        return self._names.get(node) or (keeper._label if keeper is not None else "")

    def _show(self, node: Node, gradient: Tensor, kind: Kind, inflow: Inflow) -> Tensor:
        name = self._name(node)
        gradient._label = f"{name}.grad" if name and node.keeper else ""
        gradient._label = (
            gradient._label or f"gradient of {name or node.operation.strip('_') or 'a leaf'}"
        )
        inputs, traced = [each for each, _ in inflow], [link for _, link in inflow]
        number = recorder.record("backward", kind if inputs else Kind.NEW, inputs, gradient, traced)
        keeper = node.keeper() if node.keeper else None
        recorder.lend_axes(number, node.step_number if keeper is None else keeper)
        return gradient

    def _pass_on(self, node: Node, gradient: Tensor) -> None:
        """Tell the next gradients to be shown that this one flows into them, and how."""

        def made_from(part: Node) -> list[tuple[Node, Link | None]] | None:
            if part is not node and self._is_shown(part):
                return None
            return [(edge.node, edge.link) for edge in part.edges]

        for source, link in links.chained(node, made_from):
            self._inflows[source].append((gradient, link and links.Inverse(link)))
        for edge in node.edges:
            self._inflows[edge.node] += edge.factors


def _is_nonzero(gradient: Tensor) -> bool:
    values = _as_gradient(gradient)
    return values is not None and bool(values.any())


_reached: weakref.WeakSet[Node] = weakref.WeakSet()


def backward(
    tensors: Any,
    grad_tensors: Any = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    inputs: Any = None,
) -> None:
    walk = _Pass(tensors, grad_tensors, retain_graph, create_graph).walk
    if inputs is None:
        walk(None, keeps=True)
        return
    inputs = _several(inputs)
    wanted = _input_nodes(inputs)
    for each in inputs:
        each.retain_grad()
    walk(wanted, keeps=True)


def grad(
    outputs: Any,
    inputs: Any,
    grad_outputs: Any = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    only_inputs: bool = True,
    allow_unused: bool | None = None,
    is_grads_batched: bool = False,
    materialize_grads: bool = False,
) -> tuple[Tensor | None, ...]:
    if is_grads_batched:
        raise NotSimulated("is_grads_batched=True is not simulated here. Use a loop.")
    walk = _Pass(outputs, grad_outputs, retain_graph, create_graph).walk
    wanted = _input_nodes(inputs)
    found = walk(wanted, keeps=False)
    unused = [place for place, node in enumerate(wanted) if node not in found]
    if unused and not (allow_unused or materialize_grads):
        raise RuntimeError(
            f"The outputs were not computed from input {unused[0]}, so it has no gradient. To get "
            "None for it, pass allow_unused=True."
        )
    for place in unused if materialize_grads else ():
        found[wanted[place]] = _as_tensor(wanted[place], np.zeros(())).requires_grad_()
    return tuple(map(found.get, wanted))


def _backward_method(
    self: Tensor,
    gradient: Tensor | None = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    inputs: Any = None,
) -> None:
    backward(self, [gradient], retain_graph, create_graph, inputs)


def _need_node(tensor: Tensor, use: str) -> Node:
    if not (node := tensor._gradient_node()):
        raise RuntimeError(f"{use} is for a tensor that requires gradients, and this one does not.")
    return node


def _retain_grad(self: Tensor) -> None:
    _need_node(self, "retain_grad").keeper = weakref.ref(self)


def _retains_grad(self: Tensor) -> bool:
    node = self._history()
    return node is not None and node.keeper is not None


def _register_hook(self: Tensor, hook: Callable[[Tensor], Tensor | None]) -> Namespace:
    node, key = _need_node(self, "register_hook"), object()

    def run(gradient: Gradient) -> Gradient:
        seen = _as_passed(node, gradient)
        with modes.no_grad():
            replaced = hook(seen)
        if replaced is not None and (replaced._shape, replaced.dtype) != (node.shape, node.dtype):
            raise RuntimeError("A hook must return a gradient of the same shape and dtype.")
        return _as_gradient(seen if replaced is None else replaced)

    def remove() -> None:
        node.hooks.pop(key, None)

    node.hooks[key] = run
    return Namespace("torch.utils.hooks.RemovableHandle", remove=remove)


def _get_grad(self: Tensor) -> Tensor | None:
    if self._grad is None and not modes.run.depth and (reason := _why_no_grad(self)):
        modes.run.check_warnings_unheard()
        owner = recorder.current_site().source
        subject = owner if owner.endswith(".grad") else ".grad"
        recorder.remark(Note("why" if self.is_leaf else "trap", f"{subject} is None. {reason}"))
    if self._grad is not None and not modes.run.depth:
        modes.run.state(Accumulation).read(self._node or self._leaf_node)
    return self._grad


def _why_no_grad(tensor: Tensor) -> str:
    if (node := tensor._history()) and node.keeper is None:
        return (
            f"This tensor is no leaf: it is the result of {node.operation or 'an operation'}, and "
            "backward keeps gradients only for the tensors that you made with requires_grad=True. "
            "Call requires_grad_() on the finished tensor instead, or retain_grad() on this one "
            "before backward."
        )
    if not modes.run.backward_passes:
        return "No backward pass has run yet."
    if (node or tensor._leaf_node) in _reached:
        return ""  # The snippet cleared it.
    if not tensor.requires_grad:
        return "This tensor was not made with requires_grad=True, so backward passes it by."
    return (
        "No backward pass has reached this tensor: the result was not computed from it, or the "
        "way was cut by detach(), no_grad, item() or torch.tensor(...)."
    )


def _set_grad(self: Tensor, gradient: Tensor | None) -> None:
    gradient = checked("grad", "the gradient", "Tensor | None", gradient)
    own = (self._shape, self.dtype, self.device)
    if gradient is not None and (gradient._shape, gradient.dtype, gradient.device) != own:
        raise RuntimeError(
            f"A gradient must be like its tensor, {self._shape} and {self.dtype}, not "
            f"{gradient._shape} and {gradient.dtype}."
        )
    if gradient is self:
        raise RuntimeError("A tensor cannot be its own gradient.")
    self._grad = gradient


def _detach_in_place(self: Tensor) -> Tensor:
    if self._base is not None:
        raise RuntimeError("A view cannot be detached in place. Use detach().")
    self._node, self._requires_grad = None, False
    return self


for _name, _member in {
    "backward": _backward_method,
    "detach_": _detach_in_place,
    "grad": property(_get_grad, _set_grad, lambda self: _set_grad(self, None)),
    "register_hook": _register_hook,
    "retain_grad": _retain_grad,
    "retains_grad": property(_retains_grad),
}.items():
    setattr(Tensor, _name, _member)

NAMESPACE = Namespace(
    "torch.autograd",
    Variable=Variable,
    backward=backward,
    grad=grad,
    detect_anomaly=modes.detect_anomaly,
    set_detect_anomaly=modes.set_detect_anomaly,
    no_grad=modes.no_grad,
    enable_grad=modes.enable_grad,
    set_grad_enabled=modes.GradSwitch,
)
