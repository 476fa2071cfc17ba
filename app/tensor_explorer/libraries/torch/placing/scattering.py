"""`scatter` and its relatives, which put values at an index, at whole slices or into a view."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from math import prod
from typing import Any

from ....traces import links
from .. import families
from ..families.scattering import REDUCTIONS
from ..machinery import NotSimulated, axis_of, checked, dtypes, keeping, operation, strides, tracks
from ..machinery.arguments import Form
from ..machinery.dtypes import BOOL, INT64, UINT8
from ..machinery.types import Array, Number, Tensor, TensorOrNumber, Tensors
from ..memory.copying import convert
from ..memory.views import sliced
from . import gathering
from .gathering import check_index_type, check_long, from_start, numbering, with_size

_indexed = operation(in_place=families.overwrite_indexed)
# PyTorch only warns if these write to an expanded tensor.
_indexed_leniently = operation(in_place=partial(families.overwrite_indexed, may_be_expanded=True))


def check_same_type(input: Tensor, source: Tensor) -> None:
    if source.dtype is not input.dtype:
        raise RuntimeError(
            f"The values are {source.dtype}, and the tensor that they go into is {input.dtype}. "
            "These must match: convert one of them."
        )


def _check_reduction(input: Tensor, reduce: str) -> None:
    if reduce not in REDUCTIONS:
        raise RuntimeError(f"reduce is one of {', '.join(REDUCTIONS)}, not {reduce!r}.")
    if reduce == "mean" and input.dtype is BOOL:
        raise dtypes.no_kernel("mean", BOOL)


def _too_large(gradient: Array) -> None:
    raise RuntimeError(
        "PyTorch has a gradient for the src of a scatter only if it has the shape of the index. "
        "Slice src to that shape first."
    )


def _scatter(input: Tensor, dim: int, index: Tensor, source: TensorOrNumber, *how: Any) -> Tensor:
    """Scatter as much of the source as the index covers."""
    axis = axis_of(dim, input.ndim)
    if not isinstance(source, Tensor):
        source = families.constant(source, input).expand(index._shape)
    check_same_type(input, source)
    if not index.numel():
        nothing = (0,) * max(input.ndim, 1)
        index, source = index.reshape(nothing), source.reshape(-1)[:0].reshape(nothing)
        return families.scatter(input, axis, index, source, *how)
    check_index_type(index)
    gathering.check_index_fits("scatter", input, axis, index)
    wanted, given = index._shape or (1,), source._shape or (1,)
    if len(given) != len(wanted) or any(n < m for n, m in zip(given, wanted, strict=True)):
        raise RuntimeError(
            f"scatter takes a value from src for each place of the index, and does not broadcast: "
            f"index {index._shape} must fit inside src {source._shape}."
        )
    if given != wanted:
        source = source[tuple(map(slice, wanted))]
        for edge in source._node.edges if source._node else ():
            edge.rule = _too_large
    index, source = (each if each.ndim else each[None] for each in (index, source))
    return families.scatter(input, axis, index, source, *how)


_SCATTER_FORMS: list[Form] = [
    lambda input, dim, index, src, *, reduce=...: isinstance(src, Tensor) and reduce is not None,
    lambda input, dim, index, value, *, reduce=...: value is not None and reduce is not None,
]


@operation(in_place=families.overwrite_indexed, forms=_SCATTER_FORMS)
def scatter(
    input: Tensor,
    dim: int,
    index: Tensor,
    src: Any = None,
    *,
    value: Number | None = None,
    reduce: str | None = None,
) -> Tensor:
    source = checked("scatter", "src", "TensorOrNumber", value if src is None else src)
    if reduce not in (reductions := {None: "", "add": "sum", "multiply": "prod"}):
        raise RuntimeError(f'reduce is "add" or "multiply", not {reduce!r}. See scatter_reduce.')
    if reduce and tracks([input, source]):
        raise NotSimulated("scatter with reduce= has no gradients here. scatter_reduce has.")
    return _scatter(input, dim, index, source, reductions[reduce])


@_indexed
def scatter_add(input: Tensor, dim: int, index: Tensor, src: Tensor) -> Tensor:
    return _scatter(input, dim, index, src, "sum")


@_indexed
def scatter_reduce(
    input: Tensor, dim: int, index: Tensor, src: Tensor, reduce: str, *, include_self: bool = True
) -> Tensor:
    reduce = {"max": "amax", "min": "amin"}.get(reduce, reduce)
    _check_reduction(input, reduce)
    result = _scatter(input, dim, index, src, reduce, include_self)
    return keeping(result, index, input, src, result)


def _slices(
    input: Tensor, dim: int, index: Tensor, error: type[Exception] = IndexError
) -> tuple[int, Tensor]:
    """The axis, and a vector of indices stretched over whole slices, as scatter needs it."""
    axis, shape = axis_of(dim, input.ndim), input._shape or (1,)
    if index.ndim > 1:
        raise error(f"The index must be a vector, not of shape {index._shape}.")
    upright = index.reshape(with_size((1,) * len(shape), axis, index.numel()))
    return axis, upright.expand(with_size(shape, axis, index.numel()))


def _check_slices(
    input: Tensor, axis: int, index: Tensor, source: Tensor, miscount: type[Exception]
) -> None:
    check_same_type(input, source)
    if (given := source._shape or (1,)) != index._shape:
        rest = [shape[:axis] + shape[axis + 1 :] for shape in (given, index._shape)]
        raise (miscount if rest[0] == rest[1] else RuntimeError)(
            f"There must be one slice along axis {axis} for each index, so the values need shape "
            f"{index._shape}, not {source._shape}."
        )


def _keeping_for_source(result: Tensor, index: Tensor, source: Tensor) -> Tensor:
    return keeping(result, index, source) if source.requires_grad else result


@_indexed
def index_add(
    input: Tensor, dim: int, index: Tensor, source: Tensor, *, alpha: Number = 1
) -> Tensor:
    axis, places = _slices(input, dim, index)
    check_index_type(index)
    _check_slices(input, axis, places, source, RuntimeError)
    if input.ndim != source.ndim:
        raise RuntimeError(f"The values need {input.ndim} axes, not shape {source._shape}.")
    form = input.ndim, axis, index.dtype is INT64 and alpha == 1
    error = RuntimeError if gathering.is_scatter_add(*form) else IndexError
    adds_in = gathering.slice_total_type(input.dtype, *form)
    scaled = source if alpha == 1 else source * families.constant(alpha, input)
    result = families.scatter(input, axis, places, scaled, "sum", True, error, adds_in)
    return _keeping_for_source(result, index, source)


@_indexed
def index_reduce(
    input: Tensor,
    dim: int,
    index: Tensor,
    source: Tensor,
    reduce: str,
    *,
    include_self: bool = True,
) -> Tensor:
    if reduce == "sum":
        raise RuntimeError("index_reduce does not add. Use index_add.")
    if input.dtype is BOOL:
        raise NotSimulated("index_reduce of booleans is not simulated here. Convert with .int().")
    _check_reduction(input, reduce)
    axis, places = _slices(input, dim, index)
    check_index_type(index)
    _check_slices(input, axis, places, source, RuntimeError)
    how = (reduce, include_self, IndexError, input.dtype)
    result = families.scatter(input, axis, places, source, *how)
    return keeping(result, index, input, source, result)


@_indexed
def index_copy(input: Tensor, dim: int, index: Tensor, source: Tensor) -> Tensor:
    axis, places = _slices(input, dim, index)
    if input.ndim and source.ndim not in (0, input.ndim):
        raise IndexError(f"The values need {input.ndim} axes, not shape {source._shape}.")
    check_long(index)
    _check_slices(input, axis, places, source, IndexError)
    result = families.scatter(input, axis, places, source.view(places._shape), error=IndexError)
    return _keeping_for_source(result, index, source)


def _laid_out_as(input: Tensor, result: Tensor) -> Tensor:
    """A copy with the input's strides, for the operations that PyTorch does on a clone."""
    link = links.same_order(result._shape, input._shape)
    return families.gather(result, link, strides.like(input._layout))


@_indexed_leniently
def index_fill(input: Tensor, dim: int, index: Tensor, value: TensorOrNumber) -> Tensor:
    if isinstance(value, Tensor) and value.ndim:
        raise RuntimeError(f"index_fill takes one value, not shape {value._shape}.")
    check_long(index, IndexError)
    size = (input._shape or (1,))[axis_of(dim, input.ndim)]
    axis, places = _slices(input, dim, from_start(index, size), RuntimeError)
    filler = value if isinstance(value, Tensor) else families.constant(value, input)
    filler = convert(filler, input.dtype)
    if filler.requires_grad:  # An index that is listed twice must count once.
        chosen = families.scatter(input.detach().bool() & False, axis, places, places >= 0)
        filled = filler.where(chosen, input)
    else:
        filled = families.scatter(input, axis, places, filler.expand_as(places))
    return keeping(_laid_out_as(input, filled), index)


def _put(input: Tensor, positions: Tensor, source: Tensor, accumulate: bool = False) -> Tensor:
    """Put values at positions that count through the input in logical order, as if it were flat."""
    vectors, reduce = (positions.reshape(-1), source.reshape(-1)), "sum" if accumulate else ""
    flat = families.scatter(input.reshape(-1), 0, *vectors, reduce, adds_in=input.dtype)
    return _laid_out_as(input, flat)


@_indexed
def put(input: Tensor, index: Tensor, source: Tensor, accumulate: bool = False) -> Tensor:
    check_long(index)
    check_same_type(input, source)
    if index.numel() != source.numel():
        raise IndexError(f"There are {index.numel()} indices for {source.numel()} values.")
    return keeping(_put(input, from_start(index, input.numel()), source, accumulate), index, source)


@_indexed_leniently
def index_put(input: Tensor, indices: Tensors, values: Tensor, accumulate: bool = False) -> Tensor:
    if not indices:
        raise RuntimeError("index_put needs at least one index tensor.")
    block = input.detach()[indices]._shape  # This checks the indices too.
    is_mask = [each.dtype in (BOOL, UINT8) for each in indices]
    if any(mask and not each.ndim for mask, each in zip(is_mask, indices, strict=True)):
        raise NotSimulated("index_put with a 0-d mask is not simulated here. Assign x[mask] = y.")
    if is_mask == [True] and not values.ndim and not accumulate:
        values = convert(values, input.dtype)
    check_same_type(input, values)
    entries = [
        entry
        for mask, each in zip(is_mask, indices, strict=True)
        for entry in (each.nonzero().unbind(1) if mask else [each])
    ]
    rows = entries[0].long() * 0
    for entry, size in zip(entries, input._shape, strict=False):
        rows = rows * size + from_start(entry, size)
    rest = input._shape[len(entries) :]
    positions = rows[(..., *[None] * len(rest))] * prod(rest) + numbering(rest, input.is_meta)
    return keeping(_put(input, positions, values.expand(block), accumulate), *indices)


def _into_view(input: Tensor, src: Tensor, view: Callable[[Tensor], Tensor]) -> Tensor:
    if not strides.is_dense(input._layout) or input.nbytes != input._core.storage.nbytes:
        raise NotSimulated("This is simulated only for a tensor that fills its storage. Clone it.")
    positions = view(numbering(input._shape, input.is_meta))
    if positions._shape != src._shape:
        raise RuntimeError(f"src needs shape {positions._shape} to fit there, not {src._shape}.")
    return _put(input, positions, convert(src, input.dtype))


@operation()
def select_scatter(input: Tensor, src: Tensor, dim: int, index: int) -> Tensor:
    return _into_view(input, src, lambda x: x.select(dim, index))


@operation()
def slice_scatter(
    input: Tensor,
    src: Tensor,
    dim: int = 0,
    start: int | None = None,
    end: int | None = None,
    step: int = 1,
) -> Tensor:
    axis = axis_of(dim, input.ndim, strict=True)
    if step <= 0:
        raise RuntimeError(f"The step must be positive, not {step}.")
    return _into_view(input, src, lambda x: sliced(x, axis, slice(start, end, step)))


@operation()
def diagonal_scatter(
    input: Tensor, src: Tensor, offset: int = 0, dim1: int = 0, dim2: int = 1
) -> Tensor:
    return _into_view(input, src, lambda x: x.diagonal(offset, dim1, dim2))
