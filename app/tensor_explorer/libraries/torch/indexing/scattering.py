"""`scatter` and its relatives, which put values at an index, at whole slices or into a view."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from math import prod
from typing import Any

from ....traces import links
from .. import families
from ..families import REDUCTIONS
from ..machinery import (
    NotSimulated,
    axis_of,
    check_argument,
    dtypes,
    needs_gradient,
    operation,
    save_for_backward,
    strides,
)
from ..machinery.dtypes import BOOL, INT64
from ..machinery.types import Array, Form, Number, Tensor, TensorOrNumber, Tensors
from ..views_and_copies.copying import convert
from ..views_and_copies.views import slice_axis
from . import gathering
from .gathering import check_index_type, check_int64, flat_indices, with_size, wrap_negative

_with_in_place = operation(in_place=families.overwrite_indexed)
# PyTorch only warns if these write to an expanded tensor.
_with_lenient_in_place = operation(
    in_place=partial(families.overwrite_indexed, may_be_expanded=True)
)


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


def _refuse_larger_src(gradient: Array) -> None:
    raise RuntimeError(
        "PyTorch has a gradient for the src of a scatter only if it has the shape of the index. "
        "Slice src to that shape first."
    )


def _scatter(
    input: Tensor,
    dim: int,
    index: Tensor,
    source: TensorOrNumber,
    reduce: str,
    include_self: bool = True,
) -> Tensor:
    """Scatter as much of the source as the index covers."""
    axis = axis_of(dim, input.ndim)
    if not isinstance(source, Tensor):
        source = families.constant(source, input).expand(index._shape)
    check_same_type(input, source)
    if not index.numel():
        nothing = (0,) * max(input.ndim, 1)
        index, source = index.reshape(nothing), source.reshape(-1)[:0].reshape(nothing)
        return families.scatter(input, axis, index, source, reduce, include_self)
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
            edge.rule = _refuse_larger_src
    index, source = (each if each.ndim else each[None] for each in (index, source))
    return families.scatter(input, axis, index, source, reduce, include_self)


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
    source = check_argument("scatter", "src", "TensorOrNumber", value if src is None else src)
    if reduce not in (reductions := {None: "", "add": "sum", "multiply": "prod"}):
        raise RuntimeError(f'reduce is "add" or "multiply", not {reduce!r}. See scatter_reduce.')
    if reduce and needs_gradient([input, source]):
        raise NotSimulated("scatter with reduce= has no gradients here. scatter_reduce has.")
    return _scatter(input, dim, index, source, reductions[reduce])


@_with_in_place
def scatter_add(input: Tensor, dim: int, index: Tensor, src: Tensor) -> Tensor:
    return _scatter(input, dim, index, src, "sum")


@_with_in_place
def scatter_reduce(
    input: Tensor, dim: int, index: Tensor, src: Tensor, reduce: str, *, include_self: bool = True
) -> Tensor:
    reduce = {"max": "amax", "min": "amin"}.get(reduce, reduce)
    _check_reduction(input, reduce)
    result = _scatter(input, dim, index, src, reduce, include_self)
    return save_for_backward(result, index, input, src, result)


def _slice_index(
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


@_with_in_place
def index_add(
    input: Tensor, dim: int, index: Tensor, source: Tensor, *, alpha: Number = 1
) -> Tensor:
    axis, places = _slice_index(input, dim, index)
    check_index_type(index)
    _check_slices(input, axis, places, source, RuntimeError)
    if input.ndim != source.ndim:
        raise RuntimeError(f"The values need {input.ndim} axes, not shape {source._shape}.")
    form = input.ndim, axis, index.dtype is INT64 and alpha == 1
    error = RuntimeError if gathering.is_scatter_add(*form) else IndexError
    adds_in = gathering.index_add_dtype(input.dtype, *form)
    scaled = source if alpha == 1 else source * families.constant(alpha, input)
    result = families.scatter(input, axis, places, scaled, "sum", error=error, adds_in=adds_in)
    return save_for_backward(result, index, source) if source.requires_grad else result


@_with_in_place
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
    axis, places = _slice_index(input, dim, index)
    check_index_type(index)
    _check_slices(input, axis, places, source, RuntimeError)
    result = families.scatter(
        input, axis, places, source, reduce, include_self, error=IndexError, adds_in=input.dtype
    )
    return save_for_backward(result, index, input, source, result)


@_with_in_place
def index_copy(input: Tensor, dim: int, index: Tensor, source: Tensor) -> Tensor:
    axis, places = _slice_index(input, dim, index)
    if input.ndim and source.ndim not in (0, input.ndim):
        raise IndexError(f"The values need {input.ndim} axes, not shape {source._shape}.")
    check_int64(index)
    _check_slices(input, axis, places, source, IndexError)
    result = families.scatter(input, axis, places, source.view(places._shape), error=IndexError)
    return save_for_backward(result, index, source) if source.requires_grad else result


def _with_strides_of(input: Tensor, result: Tensor) -> Tensor:
    """A copy with the input's strides, for the operations that PyTorch does on a clone."""
    link = links.same_order(result._shape, input._shape)
    return families.gather(result, link, strides.copy_layout(input._layout))


@_with_lenient_in_place
def index_fill(input: Tensor, dim: int, index: Tensor, value: TensorOrNumber) -> Tensor:
    if isinstance(value, Tensor) and value.ndim:
        raise RuntimeError(f"index_fill takes one value, not shape {value._shape}.")
    check_int64(index, IndexError)
    size = (input._shape or (1,))[axis_of(dim, input.ndim)]
    axis, places = _slice_index(input, dim, wrap_negative(index, size), RuntimeError)
    filler = value if isinstance(value, Tensor) else families.constant(value, input)
    filler = convert(filler, input.dtype)
    if filler.requires_grad:  # An index that is listed twice must count once.
        chosen = families.scatter(input.detach().bool() & False, axis, places, places >= 0)
        filled = filler.where(chosen, input)
    else:
        filled = families.scatter(input, axis, places, filler.expand_as(places))
    return save_for_backward(_with_strides_of(input, filled), index)


def _put(input: Tensor, positions: Tensor, source: Tensor, accumulate: bool = False) -> Tensor:
    """Put values at positions that count through the input in logical order, as if it were flat."""
    vectors, reduce = (positions.reshape(-1), source.reshape(-1)), "sum" if accumulate else ""
    flat = families.scatter(input.reshape(-1), 0, *vectors, reduce, adds_in=input.dtype)
    return _with_strides_of(input, flat)


@_with_in_place
def put(input: Tensor, index: Tensor, source: Tensor, accumulate: bool = False) -> Tensor:
    check_int64(index)
    check_same_type(input, source)
    if index.numel() != source.numel():
        raise IndexError(f"There are {index.numel()} indices for {source.numel()} values.")
    return save_for_backward(
        _put(input, wrap_negative(index, input.numel()), source, accumulate), index, source
    )


@_with_lenient_in_place
def index_put(input: Tensor, indices: Tensors, values: Tensor, accumulate: bool = False) -> Tensor:
    if not indices:
        raise RuntimeError("index_put needs at least one index tensor.")
    block = input.detach()[indices]._shape  # This checks the indices too.
    masks = [index for index in indices if gathering.is_mask(index)]
    if any(not mask.ndim for mask in masks):
        raise NotSimulated("index_put with a 0-d mask is not simulated here. Assign x[mask] = y.")
    if len(masks) == len(indices) == 1 and not values.ndim and not accumulate:
        values = convert(values, input.dtype)
    check_same_type(input, values)
    entries: list[Tensor] = []
    for index in indices:
        entries += index.nonzero().unbind(1) if gathering.is_mask(index) else [index]
    rows = entries[0].long() * 0
    for entry, size in zip(entries, input._shape, strict=False):
        rows = rows * size + wrap_negative(entry, size)
    rest = input._shape[len(entries) :]
    positions = rows[(..., *[None] * len(rest))] * prod(rest) + flat_indices(rest, input.is_meta)
    return save_for_backward(_put(input, positions, values.expand(block), accumulate), *indices)


def _into_view(input: Tensor, src: Tensor, view: Callable[[Tensor], Tensor]) -> Tensor:
    """A copy of the input in which `src` replaces the part that `view` selects."""
    if not strides.is_dense(input._layout) or input.nbytes != input._core.storage.nbytes:
        raise NotSimulated("This is simulated only for a tensor that fills its storage. Clone it.")
    positions = view(flat_indices(input._shape, input.is_meta))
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
    return _into_view(input, src, lambda x: slice_axis(x, axis, slice(start, end, step)))


@operation()
def diagonal_scatter(
    input: Tensor, src: Tensor, offset: int = 0, dim1: int = 0, dim2: int = 1
) -> Tensor:
    return _into_view(input, src, lambda x: x.diagonal(offset, dim1, dim2))
