"""Builds results from NumPy functions: in general, and for reductions, scans and whole matrices.

Each input gets a gradient rule and a link: a map of which output elements its elements affect.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import Any

import numpy as np

from ....traces import links
from ....traces.links import Link
from ..machinery import NotSimulated, allocate, dtypes, modes, needs_gradient, on_meta
from ..machinery.gradients import Input, connect_inputs, value_reader
from ..machinery.graph import Rule
from ..machinery.precision import check_half_range
from ..machinery.tensors import Origin
from ..machinery.types import Array, DType, Formula, Ints, Kind, Layout, Number, Shape, Tensor

_PLACES = {"x": 0, "y": 1, "z": 2, "out": -1}
_MAX_AXES = 64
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
    return connect_inputs(result, kind, inputs)


def constant(number: Number, like: Tensor) -> Tensor:
    """A 0-d tensor of another's type, for use inside an operation."""
    value = dtypes.convert_checked(number, like.dtype)
    return allocate((), like.dtype, like.is_meta, lambda: value)


def relink(
    result: Tensor, kind: Kind, *inputs: tuple[Tensor, Link | None], written: Link | None = None
) -> Tensor:
    """Set a result's inputs and links, in place of those derived from intermediate tensors."""
    return result._set_origin(
        kind, [each for each, _ in inputs], [link for _, link in inputs], written
    )


def _saved_names(gradient: Formula) -> tuple[str, ...]:
    """A formula's parameters after `g`, which name the operands and the result that it reads."""
    code = gradient.__code__
    return code.co_varnames[1 : code.co_argcount]


def bind_formula(
    gradient: Formula, input: Tensor, known: Sequence[Tensor | Number], common: DType
) -> tuple[Rule, list[Tensor | Number], list[tuple[Tensor, Link]]]:
    """Return `Input`'s gradient, saves and factors. `known` is the operands, then the result."""
    saves, factors = [], []
    readers: list[tuple[Callable[[], Array], DType]] = []
    for name in _saved_names(gradient):
        saves.append(each := known[_PLACES[name]])
        if not isinstance(each, Tensor):
            readers.append((partial(np.asarray, each), common))
        elif name == "out":  # A complex result of real operands is read as it is.
            readers.append((value_reader(each), each.dtype))
        else:
            readers.append((value_reader(each), common))
            factors.append((each, links.elementwise(each._shape, input._shape)))

    def rule(g: Array) -> Any:
        values = [dtypes.widen(read(), dtype) for read, dtype in readers]
        if common is dtypes.FLOAT16:  # Most of PyTorch's rules round each of their steps to it.
            check_half_range(gradient, g, *values)
        # For complex operands, PyTorch multiplies by the conjugate of the slope.
        return gradient(g, *(map(np.conj, values) if common.is_complex else values))

    return rule, saves, factors


@lru_cache(maxsize=256)
def _plan_reduction(given: Shape, axes: Ints, keepdim: bool) -> tuple[Shape, Layout, Link]:
    """The shape with the reduced axes kept, the result's layout, and the link."""
    if len(given) > _MAX_AXES:
        raise RuntimeError(f"A reduction takes at most {_MAX_AXES} axes, not {len(given)}.")
    kept = tuple(1 if axis in axes else size for axis, size in enumerate(given))
    shape = kept if keepdim else tuple(size for axis, size in enumerate(kept) if axis not in axes)
    return kept, Layout.contiguous(shape), links.reduced(given, axes, shape)


def reduce(
    input: Tensor,
    axes: Ints,
    keepdim: bool,
    dtype: DType,
    compute: Callable[[Array], Any],
    gradient: Formula | None = None,
) -> Tensor:
    """Reduce the axes with `compute`. In the gradient, `g` and `out` keep them, with size 1."""
    kept, layout, link = _plan_reduction(input._shape, axes, keepdim)

    def values() -> Any:
        return np.asarray(compute(input._array())).reshape(layout.shape)

    result = allocate(layout, dtype, input.is_meta, values)
    if gradient is None:
        return relink(result, Kind.COMPUTED, (input, link))
    if not needs_gradient([input]):
        result._origin = Origin(Kind.COMPUTED, [input], [link])
        return result
    out = result._view(Layout.contiguous(kept))
    out._origin = None
    rule, saves, _ = bind_formula(gradient, input, (input, out), dtype)
    saves = [result if each is out else each for each in saves]
    source = Input(input, link, lambda g: rule(g.reshape(kept)), saves)
    return connect_inputs(result, Kind.COMPUTED, [source])


def _connect_unary(result: Tensor, input: Tensor, link: Link, gradient: Formula) -> Tensor:
    names = _saved_names(gradient) if needs_gradient([input]) else ()
    saves = [(input, result)[_PLACES[name]] for name in names]
    readers = [value_reader(each) for each in saves]
    source = Input(input, link, lambda g: gradient(g, *(read() for read in readers)), saves)
    return connect_inputs(result, Kind.COMPUTED, [source])


def scan(
    input: Tensor, link: Link, dtype: DType, compute: Callable[[Array], Any], gradient: Formula
) -> Tensor:
    """A result of the input's shape that is computed along one axis, as in cumsum or softmax."""

    def values() -> Any:
        # PyTorch keeps a running total in float64 too, so there is no overflow to hide.
        wide = dtypes.convert(dtypes.convert(input._array(), dtype), dtypes.widest(dtype))
        return compute(np.atleast_1d(wide)).reshape(input._shape)

    result = allocate(input._shape, dtype, input.is_meta, values)
    return _connect_unary(result, input, link, gradient)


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
    labels = [*batch, *range(len(batch) - layout.ndim, 0)]
    link = links.by_labels(input._shape, [*batch, "row", "column"], layout.shape, labels)
    return _connect_unary(result, input, link, gradient)
