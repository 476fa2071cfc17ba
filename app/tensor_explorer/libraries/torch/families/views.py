"""The shared code of view operations, which give the same storage another shape and strides."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any, cast

from ....core import broadcasting
from ....errors import shape_mismatches
from ....traces import links, recorder
from ..machinery import allocate, graph, modes, needs_gradient
from ..machinery.composing import Function, wraps_signature
from ..machinery.types import Kind, Layout, Shape, Tensor

Axis = tuple[int, int]
"""A size and a stride."""


def view(function: Function, rounds_totals: bool = False) -> Function:
    """Decorate a function that returns a view of its first argument, to add the view's gradient.

    The gradient is found by taking the same view of a contiguous tensor. With `rounds_totals`, it
    is rounded to the input's type after each addition.
    """

    @wraps_signature(function)
    def with_history(input: Tensor, *args: Any, **kwargs: Any) -> Tensor:
        result = function(input, *args, **kwargs)
        if not (modes.run.grad_enabled and input._wants_gradient()):
            return attach_to_base(result, input, None, None)
        plain = allocate(input._shape, input.dtype, True, list)
        link = links.SameCells(plain._layout, function(plain, *args, **kwargs)._layout)
        rule = graph.transpose_link(link, input._shape, input.dtype if rounds_totals else None)
        return attach_to_base(result, input, link, rule)

    return cast(Function, with_history)


def attach_to_base(
    view: Tensor, input: Tensor, link: links.Link | None, gradient: graph.Rule | None
) -> Tensor:
    """Set a view's `_base` and autograd node, so that autograd sees a write to either in both."""
    view._base = input if input._base is None else input._base
    view._node_version, view._write_error = view._writes.count, input._write_error
    if not modes.run.grad_enabled:
        view._write_error = (
            "This view was made under no_grad, and it or its base is changed in place outside "
            "it. Make the view and the change both inside the block, or both outside."
        )
    elif gradient and input._wants_gradient():
        view._node = view._new_node(input._edges(gradient, link))
    return view


def restride(function: Callable[..., Tensor], input: Tensor, *args: Any, **kwargs: Any) -> Tensor:
    """The in-place form of a view, such as `unsqueeze_`: the tensor itself takes the layout."""
    check_writable(input)
    before, after = input._view(input._layout), function(input, *args, **kwargs)
    before._origin = input._origin  # Otherwise each would be the origin of the other.
    input._set_memory(after)
    input._writes.bump()
    if after._node is not None:
        input._set_history(after._node)
        input._node_version = -1
    return input._set_origin(Kind.VIEW, [before])


def check_writable(target: Tensor, *sources: object) -> bool:
    """Raise if autograd forbids this write. Otherwise return whether it needs a gradient."""
    if target._writes.is_inference and not modes.run.inference:
        raise RuntimeError("A tensor made under inference_mode can be changed only there.")
    if not needs_gradient((target, *sources)):
        return False
    if target._base is not None and target._write_error:
        raise RuntimeError(target._write_error)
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


def axes(input: Tensor) -> list[Axis]:
    return list(zip(input._shape, input._layout.strides, strict=True))


def with_axes(input: Tensor, new_axes: Iterable[Axis], skipped: int = 0) -> Tensor:
    """A view with these axes, starting `skipped` storage positions further on."""
    return input._view(_layout_of(tuple(new_axes), input._layout.offset + skipped))


@lru_cache(maxsize=1024)
def _layout_of(pairs: tuple[Axis, ...], offset: int) -> Layout:
    return Layout(tuple(size for size, _ in pairs), tuple(stride for _, stride in pairs), offset)


def check_broadcasts_to(own: Shape, shape: Shape) -> None:
    if notes := shape_mismatches.failed_stretch(own, shape):
        message = f"Shape {own} cannot expand to {shape}: only a size of 1 can stretch."
        raise recorder.attach_notes(RuntimeError(message), *notes)


def broadcast(*shapes: Shape, operation: str = "") -> Shape:
    if len(set(shapes)) == 1:
        return shapes[0]
    if notes := shape_mismatches.failed_broadcast(*shapes, operation=operation):
        message = f"Shapes {' and '.join(map(str, shapes))} do not broadcast."
        raise recorder.attach_notes(RuntimeError(message), *notes)
    return broadcasting.broadcast_shapes(*shapes)


def common_shape(*operands: Tensor) -> Shape:
    return broadcast(*[operand._shape for operand in operands])
