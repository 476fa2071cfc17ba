"""The shared code of operations that copy elements, such as index_select, cat and sort.

A link maps each output element to the input elements that it comes from.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from itertools import accumulate
from operator import itemgetter
from typing import Any

import numpy as np

from ....traces import links
from ....traces.links import Link
from ..machinery import allocate, current_operation, dtypes, graph, needs_gradient, on_meta, strides
from ..machinery.gradients import Input, connect_inputs
from ..machinery.tensors import Origin
from ..machinery.types import Array, DType, Kind, Layout, Shape, Tensor
from .primitives import primitive


def gather(
    input: Tensor,
    link: Link | None,
    layout: Layout | Shape,
    *indices: Input,
    saves: Sequence[object] = (),
    adds_in: DType | None = None,
    fill: Any = 0,
) -> Tensor:
    """A copy of the elements that a link takes, with `fill` where it takes none.

    `indices` are the tensors that chose them, and `saves` those that PyTorch saves for backward.
    `adds_in` is the dtype in which the gradients of an element taken several times are summed.
    """
    shape = layout.shape if isinstance(layout, Layout) else layout

    def values() -> Array:
        return graph.copy_along(link, input._array(), fill).reshape(shape)

    source = Input(input, link, graph.transpose_link(link, input._shape, adds_in), saves)
    result = allocate(layout, input.dtype, input.is_meta, values)
    return connect_inputs(result, Kind.COPY, [source, *indices])


def join(parts: Sequence[Tensor], axis: int, shape: Shape) -> Tensor:
    """Concatenate tensors along an axis. Those without elements may have any shape."""
    solid = [part for part in parts if part.numel()]
    formats = {strides.suggested_format(part._layout) for part in parts}
    layout = strides.in_format(shape, formats.pop() if len(formats) == 1 else strides.CONTIGUOUS)
    dtype = reduce(dtypes.promote_types, [part.dtype for part in parts])

    def values() -> Array:
        return np.concatenate([dtypes.convert(part._array(), dtype) for part in solid], axis)

    def source(part: Tensor, link: Link, start: int, stop: int) -> Input:
        own = part._shape
        return Input(part, link, lambda g: g.take(np.arange(start, stop), axis).reshape(own))

    shapes = [part._shape for part in parts]
    traced = links.joined(shapes, shapes, axis, shape)
    result = allocate(layout, dtype, on_meta(*parts), values)
    if not needs_gradient(parts):
        result._origin = Origin(Kind.COPY, parts, traced)
        return result
    ends = [0, *accumulate(part._shape[axis] if part.numel() else 0 for part in parts)]
    return connect_inputs(result, Kind.COPY, [*map(source, parts, traced, ends, ends[1:])])


def choose(
    input: Tensor,
    axis: int,
    indices: Tensor,
    kind: Kind = Kind.COMPUTED,
    adds_in: DType | None = None,
) -> Any:
    """Return the (values, indices) pair of max, sort and the like, given `indices` along an axis.

    The values reuse the link of `indices`, since both depend on every element that was compared.
    """
    shape, link = input._shape or (1,), None
    if indices._has_values:
        count = indices._shape[axis] if indices.ndim == len(shape) else 1
        places = indices._array().reshape(*shape[:axis], count, *shape[axis + 1 :])
        link = links.gathered(shape, places, axis)

    def values() -> Array:
        return graph.copy_along(link, input._array()).reshape(indices._shape)

    gradient = graph.transpose_link(link, input._shape, adds_in)
    source = Input(input, indices._links[0], gradient, [indices])
    chosen = primitive(indices._layout, input.dtype, values, source, kind=kind)
    return RETURN_TYPES[current_operation()]((chosen, indices))


class NamedPair(tuple[Tensor, ...]):
    """A result of two tensors, as in `torch.return_types`."""

    __match_args__: tuple[str, ...]

    def __getattr__(self, name: str) -> Any:
        first, second = self.__match_args__
        raise AttributeError(
            f"{type(self).__name__} gives a pair here, which has no {name!r}. Take its .{first} "
            f"or its .{second} first."
        )

    def __repr__(self) -> str:
        parts = (f"{field}={part!r}" for field, part in zip(self.__match_args__, self, strict=True))
        return f"torch.return_types.{type(self).__name__}(\n" + ",\n".join(parts) + ")"


def _named_pair(name: str, *fields: str) -> type[NamedPair]:
    getters = {field: property(itemgetter(place)) for place, field in enumerate(fields)}
    members = {"__module__": "torch.return_types", "__match_args__": fields, **getters}
    return type(name, (NamedPair,), members)


_CHOOSING = "max min sort topk median nanmedian kthvalue mode cummax cummin"
RETURN_TYPES = {name: _named_pair(name, "values", "indices") for name in _CHOOSING.split()}
RETURN_TYPES["aminmax"] = _named_pair("aminmax", "min", "max")
