"""The general primitive, which the families build on, and the families for lanes and matrices."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

from ....traces import links
from ....traces.links import Link
from ....traces.model import Kind
from ..machinery import NotSimulated, dtypes, modes, tracks
from ..machinery.allocating import allocate, on_meta
from ..machinery.gradients import Input, connect, reader
from ..machinery.types import Array, DType, Layout, Number, Shape, Tensor
from ..machinery.types import Formula as Formula

_Operand = TypeVar("_Operand")
_PLACES = {"x": 0, "y": 1, "z": 2, "out": -1}
# NumPy's linear algebra takes this many times longer than a product with as many multiplications.
_SLOWNESS = 20


def primitive(
    layout: Layout | Shape,
    dtype: DType,
    values: Callable[[], Any],
    *inputs: Input,
    kind: Kind = Kind.COMPUTED,
) -> Tensor:
    """A new tensor with a link and a gradient for each input. Use it where no family fits."""
    result = allocate(layout, dtype, on_meta(*(each.tensor for each in inputs)), values)
    return connect(result, kind, inputs)


def constant(number: Number, like: Tensor) -> Tensor:
    """A 0-d tensor of another's type, for use inside an operation."""
    value = dtypes.fitted(number, like.dtype)
    return allocate((), like.dtype, like.is_meta, lambda: value)


def relink(result: Tensor, kind: Kind, *inputs: tuple[Tensor, Link | None]) -> Tensor:
    """Give a result direct links, where those chained through its parts would say less."""
    return result._from(kind, [tensor for tensor, _ in inputs], [link for _, link in inputs])


def named_by(gradient: Formula, known: Sequence[_Operand]) -> dict[str, _Operand]:
    """What a gradient's parameters name, out of the operands and then the result."""
    code = gradient.__code__
    return {name: known[_PLACES[name]] for name in code.co_varnames[1 : code.co_argcount]}


def _of_one_input(result: Tensor, input: Tensor, link: Link, gradient: Formula) -> Tensor:
    saves = [*named_by(gradient, (input, result)).values()] if tracks([input]) else []
    readers = [reader(each) for each in saves]

    def rule(g: Array) -> Any:
        return gradient(g, *(read() for read in readers))

    return connect(result, Kind.COMPUTED, [Input(input, link, rule, saves)])


def scan(
    input: Tensor, link: Link, dtype: DType, compute: Callable[[Array], Any], gradient: Formula
) -> Tensor:
    """A result of the input's shape that is worked out lane by lane, as in cumsum or softmax."""

    def values() -> Any:
        # PyTorch keeps a running total in float64 too, so there is no overflow to hide.
        wide = dtypes.converted(dtypes.converted(input._array(), dtype), dtypes.widest(dtype))
        return compute(np.atleast_1d(wide)).reshape(input._shape)

    result = allocate(input._shape, dtype, input.is_meta, values)
    return _of_one_input(result, input, link, gradient)


def per_matrix(
    input: Tensor, layout: Layout, compute: Callable[[Array], Any], gradient: Formula
) -> Tensor:
    """A result whose every element depends on one whole matrix of a batch, as in inv or det."""

    def values() -> Any:
        matrices = input._array().astype(np.float64)
        modes.run.budget.multiply(_SLOWNESS * input.numel() * input._shape[-1])
        if not np.isfinite(matrices).all():
            raise NotSimulated("Linear algebra with an inf or a NaN is not simulated here.")
        return compute(matrices)

    result, batch = allocate(layout, input.dtype, input.is_meta, values), range(input.ndim - 2)
    labels = [*batch, *range(len(batch) - layout.order, 0)]
    link = links.by_labels(input._shape, [*batch, "row", "column"], layout.shape, labels)
    return _of_one_input(result, input, link, gradient)
