"""`fuse`, which makes several operations act as one PyTorch kernel, with one autograd node."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from ....traces import links
from ..machinery import allocate, dtypes, graph, needs_gradient, on_meta, strides
from ..machinery.budget import NotHeld
from ..machinery.composing import composite
from ..machinery.gradients import Input, connect_inputs
from ..machinery.types import Array, DType, Kind, Layout, Shape, Tensor


def fuse(
    body: Callable[..., Tensor],
    *inputs: Tensor | None,
    saves: Sequence[object] | None = None,
    dtype: DType | None = None,
    layout: Callable[[Shape], Layout] = Layout.contiguous,
) -> Tensor:
    """Compute `body(*inputs)`, rounded once, with one node that by default `saves` all inputs.

    The body gets float64 copies of the floats, so check their types first. Near overflow it gets
    float32.
    """
    given = {id(each): each for each in inputs if each is not None}.values()
    meta, is_tracked = on_meta(*given), needs_gradient(given)
    has_values = all(each._has_values for each in given)
    is_wide = not (has_values and any(map(_is_extreme, given)))
    copies = {id(each): _working_copy(each, has_values, is_tracked, is_wide) for each in given}
    exact = composite(body)(*(None if each is None else copies[id(each)] for each in inputs))
    dtype = dtype or next((each.dtype for each in given if each.dtype.has_gradients), exact.dtype)
    result = allocate(layout(exact._shape), dtype, meta, exact._array)
    assert exact._origin is not None
    used = dict(zip(map(id, exact._origin.inputs), exact._links, strict=True))
    inner = _BodyGradients(exact._gradient_node())

    def source(input: Tensor, copy: Tensor) -> Input:
        # An input that the body ignores still has a gradient, of zeros.
        link = used.get(id(copy), links.untouched(result._shape, None))
        gradient = partial(inner.of_leaf, leaf) if (leaf := copy._gradient_node()) else None
        return Input(input, link, gradient, inputs if saves is None else saves)

    return connect_inputs(result, Kind.COMPUTED, [*map(source, given, copies.values())])


def _is_extreme(input: Tensor) -> bool:
    with suppress(NotHeld):
        return input.dtype.accumulator is dtypes.FLOAT32 and dtypes.is_extreme(input._array())
    return False


def _working_copy(input: Tensor, has_values: bool, is_tracked: bool, is_wide: bool) -> Tensor:
    """A private copy, so that the caller's later writes cannot reach the body's own history."""

    def values() -> Array:
        if not has_values and input.dtype.has_gradients:
            raise NotHeld  # The result will have none, so a parameter need not be drawn.
        return input._array()

    dtype = input.dtype
    if dtype.has_gradients:
        dtype = dtypes.widest(dtype) if is_wide else dtype.accumulator
    copy = allocate(strides.copy_layout(input._layout), dtype, input.is_meta, values)
    copy._requires_grad = is_tracked and input.requires_grad
    return copy


class _BodyGradients:
    """Backpropagates through a fused function once, and caches the gradients of all its inputs."""

    def __init__(self, result: graph.Node | None) -> None:
        self._result = result
        self._seed: Array | None = None
        self._found: dict[graph.Node, graph.Gradient] = {}

    def of_leaf(self, leaf: graph.Node, gradient: Array) -> Any:
        if gradient is not self._seed and self._result is not None:
            walk = graph.backpropagate([(self._result, gradient)], None, retain=True)
            self._found = {node: found for node, found in walk if not node.edges}
            self._seed = gradient
        if (share := self._found.get(leaf, 0.0)) is None:
            raise NotHeld
        return share
