"""Operations written in terms of others. Each is one step, with its lineage chained from theirs."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import wraps
from typing import Any, ParamSpec, TypeVar

from ....core import Layout, Shape
from ....traces import links
from ....traces.links import Link
from ....traces.model import Kind
from . import dtypes, graph, modes, strides
from .allocating import allocate, on_meta
from .budget import NotHeld
from .dtypes import DType
from .gradients import Pull, derived, tracks
from .graph import Array, Gradient, Node
from .tensors import Origin, Tensor

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


def tensors_in(values: Iterable[Any]) -> list[Tensor]:
    found = []
    for value in values:
        if isinstance(value, Tensor):
            found.append(value)
        elif isinstance(value, (tuple, list)):
            found += tensors_in(value)
    return found


def composite(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """For a function that is only a shorthand in PyTorch too: gradients go through its parts.

    It is written as a snippet would write it, but without changing its own tensors in place.
    """

    @wraps(function)
    def whole(*args: _Arguments.args, **kwargs: _Arguments.kwargs) -> _Result:
        given = tensors_in([*args, *kwargs.values()])
        return _composed(lambda: function(*args, **kwargs), given)

    return whole


def _composed(make: Callable[[], _Result], given: Sequence[Tensor]) -> _Result:
    run = modes.run
    run.depth += 1
    run.composing += 1
    try:
        result = make()
    finally:
        run.depth -= 1
        run.composing -= 1
    order = {id(each): place for place, each in reversed(list(enumerate(given)))}
    outputs = [each for each in tensors_in([result]) if id(each) not in order]
    parts: list[Tensor] = []
    origins = [_origin_of(output, order, parts) for output in outputs]
    for part in parts:
        part._origin = None
    for output, origin in zip(outputs, origins, strict=True):
        output._origin = origin
    return result


def _origin_of(output: Tensor, order: dict[int, int], parts: list[Tensor]) -> Origin:
    """`order` numbers the given tensors by their ids. Those in between are added to `parts`."""
    kinds = set()

    def made_from(part: Any) -> Sequence[tuple[Any, Link | None]] | None:
        if id(part) in order:
            return None
        source = part
        # A run of views is one hop, so that an overlap on the way multiplies nothing.
        while id(source) not in order and (origin := getattr(source, "_origin", None)):
            parts.append(source)
            if origin.kind is not Kind.VIEW or not _is_plain_view(source, origin):
                break
            source = origin.inputs[0]
        if source is not part:
            return [(source, links.SameCells(source._layout, part._layout))]
        if origin is None:
            return []
        kinds.add(origin.kind)
        return list(zip(origin.inputs, origin.links or [None] * len(origin.inputs), strict=True))

    ends = sorted(links.chained(output, made_from), key=lambda end: order[id(end[0])])
    inputs = [each for each, _ in ends]
    if kinds <= {Kind.VIEW} and inputs:
        return Origin(Kind.VIEW, inputs)
    kind = Kind.COPY if kinds <= {Kind.VIEW, Kind.COPY} else Kind.COMPUTED
    return Origin(kind if inputs else Kind.NEW, inputs, [link for _, link in ends])


def _is_plain_view(view: Tensor, origin: Origin) -> bool:
    source = origin.inputs[0]
    return isinstance(source, Tensor) and source.itemsize == view.itemsize


def fused(
    name: str,
    body: Callable[..., Tensor],
    *inputs: Tensor | None,
    needs: Sequence[object] | None = None,
    needs_result: bool = False,
    dtype: DType | None = None,
    layout: Callable[[Shape], Layout] = Layout.contiguous,
    kind: Kind = Kind.COMPUTED,
) -> Tensor:
    """For what PyTorch does in one kernel, such as a convolution: `body(*inputs)`, rounded once.

    The body gets float64 copies of the floats, so check their types first. Near overflow it gets
    float32. To a backward pass the result is one node called `name`, which `needs` what PyTorch
    keeps: by default, all inputs.
    """
    given = [each for each in inputs if each is not None]
    meta, is_tracked = on_meta(*given), tracks(given)
    has_values = all(each._has_values for each in given)
    is_wide = not (has_values and any(map(_is_extreme, given)))
    copies = {id(each): _working_copy(each, has_values, is_tracked, is_wide) for each in given}
    arguments = [None if each is None else copies[id(each)] for each in inputs]
    originals = {id(copies[id(each)]): each for each in given}
    exact = _composed(lambda: body(*arguments), list(copies.values()))
    origin = exact._origin or Origin(kind, [exact], [links.same_order(exact._shape, exact._shape)])
    dtype = dtype or next((x.dtype for x in given if x.dtype.has_gradients), exact.dtype)
    result = allocate(layout(exact._shape), dtype, meta, exact._array)
    used: dict[int, Link | None] = {
        id(each): links.SameCells(each._traced()[0].layout, exact._layout) for each in origin.inputs
    }
    if origin.kind is not Kind.VIEW:
        used = dict(zip(used, origin.links, strict=True))
    # An input that the body ignores still has a gradient, of zeros.
    traced = [used.get(each, links.untouched(result._shape, None)) for each in originals]
    result._from(kind, list(originals.values()), traced)
    if not is_tracked:
        return result
    kept = [*(given if needs is None else needs), *[result] * needs_result]
    inner = _InnerPass(exact._gradient_node(), [each._gradient_node() for each in copies.values()])
    pulls = [Pull(inner.rule_for(node), kept) if node else None for node in inner.leaves]
    return derived(result, name, *pulls)


def _is_extreme(input: Tensor) -> bool:
    with suppress(NotHeld):
        return input.dtype.accumulator is dtypes.FLOAT32 and dtypes.is_extreme(input._array())
    return False


def _working_copy(input: Tensor, has_values: bool, is_tracked: bool, is_wide: bool) -> Tensor:
    """A private one, so that the caller's later writes cannot reach the body's own history."""

    def values() -> Array:
        if not has_values and input.dtype.has_gradients:
            raise NotHeld  # The result will have none, so a parameter need not be drawn.
        return input._array()

    dtype = input.dtype
    if dtype.has_gradients:
        dtype = dtypes.widest(dtype) if is_wide else dtype.accumulator
    copy = allocate(strides.like(input._layout), dtype, input.is_meta, values)
    copy._requires_grad = is_tracked and input.requires_grad
    return copy


class _InnerPass:
    """The backward pass through a body. One walk serves all the inputs."""

    def __init__(self, result: Node | None, leaves: list[Node | None]) -> None:
        self._result, self.leaves = result, leaves
        self._seed: Array | None = None
        self._found: dict[Node, Gradient] = {}

    def rule_for(self, leaf: Node) -> graph.Rule:
        def rule(gradient: Array) -> Any:
            if gradient is not self._seed and self._result is not None:
                walk = graph.flow([(self._result, gradient)], None, retain=True)
                self._found = {node: found for node, found in walk if not node.edges}
                self._seed = gradient
            if (share := self._found.get(leaf, 0.0)) is None:
                raise NotHeld
            return share

        return rule
