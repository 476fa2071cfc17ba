"""The relatives of `scatter`, which put values at whole slices, flat positions or a mask."""

from __future__ import annotations

from collections.abc import Callable
from math import prod

from ....traces import links
from ....traces.links.link import Filtered
from ....traces.model import Kind
from ...limits import NotSimulated
from ..machinery import strides
from ..machinery.arguments import TensorOrNumber, Tensors
from ..machinery.composing import composite
from ..machinery.dtypes import BOOL, INT64, UINT8, Number
from ..machinery.gradients import keeping, picked, standalone
from ..machinery.operations import operation
from ..machinery.tensors import Tensor, axis_of
from ..memory import views, writing
from ..memory.copying import convert
from ..memory.overwriting import also_in_place
from .indexing import index as look_up
from .scattering import check_reduction, check_same_type, constant, scattered
from .selecting import (
    check_index_type,
    check_mask,
    from_start,
    is_scatter_add,
    numbering,
    slice_total_type,
)


def _laid_out_as(input: Tensor, result: Tensor, name: str) -> Tensor:
    """For the operations that PyTorch does on a clone, which keeps the input's strides."""
    shape, link = input._shape, links.same_order(result._shape, input._shape)
    return picked(result, strides.like(input._layout), lambda x: x.reshape(shape), link, name)


def _keeping(result: Tensor, index: Tensor, source: Tensor) -> Tensor:
    """PyTorch keeps these only for the gradient of the source."""
    return keeping(result, index, source) if source.requires_grad else result


def _check_long(index: Tensor, error: type[Exception] = RuntimeError) -> None:
    if index.dtype is not INT64:
        raise error(f"The index must be int64, not {index.dtype}. Use .long().")


def _slices(
    input: Tensor, dim: int, index: Tensor, error: type[Exception] = IndexError
) -> tuple[int, Tensor]:
    """The axis, and a vector of indices stretched over whole slices, as scatter needs it."""
    axis, shape = axis_of(dim, input.ndim), list(input._shape or (1,))
    if index.ndim > 1:
        raise error(f"The index must be a vector, not of shape {index._shape}.")
    shape[axis] = index.numel()
    upright = [size if own == axis else 1 for own, size in enumerate(shape)]
    return axis, index.reshape(upright).expand(shape)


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


@also_in_place
def index_add(
    input: Tensor, dim: int, index: Tensor, source: Tensor, *, alpha: Number = 1
) -> Tensor:
    axis, places = _slices(input, dim, index)
    check_index_type(index)
    _check_slices(input, axis, places, source, RuntimeError)
    if input.ndim != source.ndim:
        raise RuntimeError(f"The values need {input.ndim} axes, not shape {source._shape}.")
    form = input.ndim, axis, index.dtype is INT64 and alpha == 1
    error = RuntimeError if is_scatter_add(*form) else IndexError
    adds_in = slice_total_type(input.dtype, *form)
    scaled = source if alpha == 1 else source * constant(alpha, input)
    result = scattered(
        input, axis, places, scaled, "IndexAddBackward0", "sum", True, error, adds_in
    )
    return _keeping(result, index, source)


@also_in_place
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
    check_reduction(input, reduce)
    axis, places = _slices(input, dim, index)
    check_index_type(index)
    _check_slices(input, axis, places, source, RuntimeError)
    name = "IndexReduceBackward0"
    return scattered(
        input, axis, places, source, name, reduce, include_self, IndexError, input.dtype
    )


@also_in_place
def index_copy(input: Tensor, dim: int, index: Tensor, source: Tensor) -> Tensor:
    axis, places = _slices(input, dim, index)
    if input.ndim and source.ndim not in (0, input.ndim):
        raise IndexError(f"The values need {input.ndim} axes, not shape {source._shape}.")
    _check_long(index)
    _check_slices(input, axis, places, source, IndexError)
    fitted = source.view(places._shape)
    result = scattered(input, axis, places, fitted, "IndexCopyBackward0", error=IndexError)
    return _keeping(result, index, source)


@also_in_place
def index_fill(input: Tensor, dim: int, index: Tensor, value: TensorOrNumber) -> Tensor:
    name = f"IndexFillBackward{int(isinstance(value, Tensor))}"
    if isinstance(value, Tensor) and value.ndim:
        raise RuntimeError(f"index_fill takes one value, not shape {value._shape}.")
    _check_long(index, IndexError)
    size = (input._shape or (1,))[axis_of(dim, input.ndim)]
    axis, places = _slices(input, dim, from_start(index, size), RuntimeError)
    filler = convert(value, input.dtype) if isinstance(value, Tensor) else constant(value, input)
    if filler.requires_grad:  # An index that is listed twice must count once.
        chosen = scattered(input.detach().bool() & False, axis, places, places >= 0, "")
        filled = filler.where(chosen, input)
    else:
        filled = scattered(input, axis, places, filler.expand_as(places), name)
    return keeping(_laid_out_as(input, filled, name), index)


def _at_positions(
    input: Tensor, positions: Tensor, source: Tensor, accumulate: bool, name: str
) -> Tensor:
    """Positions count through the input in logical order, as if it were flat."""
    vectors = positions.reshape(-1), source.reshape(-1)
    reduce = "sum" if accumulate else ""
    flat = scattered(input.reshape(-1), 0, *vectors, name, reduce, adds_in=input.dtype)
    return _laid_out_as(input, flat, name)


@also_in_place
def put(input: Tensor, index: Tensor, source: Tensor, accumulate: bool = False) -> Tensor:
    _check_long(index)
    check_same_type(input, source)
    if index.numel() != source.numel():
        raise IndexError(f"There are {index.numel()} indices for {source.numel()} values.")
    positions = from_start(index, input.numel())
    result = _at_positions(input, positions, source, accumulate, "PutBackward0")
    return keeping(result, index, source)


@also_in_place
def index_put(input: Tensor, indices: Tensors, values: Tensor, accumulate: bool = False) -> Tensor:
    if not indices:
        raise RuntimeError("index_put needs at least one index tensor.")
    block = look_up(input.detach(), indices)._shape  # This checks the indices too.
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
    within = numbering(rest, input.is_meta)
    positions = rows.reshape(rows._shape + (1,) * len(rest)) * prod(rest) + within
    result = _at_positions(input, positions, values.expand(block), accumulate, "IndexPutBackward0")
    return keeping(result, *indices)


@also_in_place
def masked_scatter(input: Tensor, mask: Tensor, source: Tensor) -> Tensor:
    check_mask(mask)
    check_same_type(input, source)
    shape = views.common_shape(input, mask)
    chosen, name = mask.expand(shape).reshape(-1), "MaskedScatterBackward0"
    # Without values, how many are chosen is not known, and does not change the shape.
    positions = chosen.nonzero()[:, 0] if chosen._has_values else chosen[: source.numel()].long()
    if len(positions) > source.numel():
        raise RuntimeError(
            f"The mask chooses {len(positions)} places, but there are only {source.numel()} values."
        )
    values = source.reshape(-1)[: len(positions)]
    flat = scattered(input.expand(shape).reshape(-1), 0, positions, values, name)
    return standalone(keeping(flat.view(shape), mask), name)


def _into_view(input: Tensor, src: Tensor, view: Callable[[Tensor], Tensor], name: str) -> Tensor:
    if not strides.is_dense(input._layout) or input.nbytes != input._core.storage.nbytes:
        raise NotSimulated("This is simulated only for a tensor that fills its storage. Clone it.")
    positions = view(numbering(input._shape, input.is_meta))
    if positions._shape != src._shape:
        raise RuntimeError(f"src needs shape {positions._shape} to fit there, not {src._shape}.")
    return _at_positions(input, positions, convert(src, input.dtype), False, name)


@operation()
@composite
def select_scatter(input: Tensor, src: Tensor, dim: int, index: int) -> Tensor:
    return _into_view(input, src, lambda x: x.select(dim, index), "SelectScatterBackward0")


@operation()
@composite
def slice_scatter(
    input: Tensor,
    src: Tensor,
    dim: int = 0,
    start: int | None = None,
    end: int | None = None,
    step: int = 1,
) -> Tensor:
    axis, entries = axis_of(dim, input.ndim, strict=True), slice(start, end, step)
    if step <= 0:
        raise RuntimeError(f"The step must be positive, not {step}.")
    return _into_view(input, src, lambda x: views.sliced(x, axis, entries), "SliceScatterBackward0")


@operation()
@composite
def diagonal_scatter(
    input: Tensor, src: Tensor, offset: int = 0, dim1: int = 0, dim2: int = 1
) -> Tensor:
    name = "DiagonalScatterBackward0"
    return _into_view(input, src, lambda x: x.diagonal(offset, dim1, dim2), name)


@operation(on=["method"])
def fill_diagonal_(input: Tensor, fill_value: Number, wrap: bool = False) -> Tensor:
    shape, steps = input._shape, input._layout.strides
    if input.ndim < 2 or (input.ndim > 2 and len(set(shape)) > 1):
        raise RuntimeError(f"A diagonal needs a matrix, or more axes of one size, not {shape}.")
    # With wrap, a tall matrix starts a new diagonal after each gap of one row.
    starts = range(0, shape[0], shape[1] + 1) if wrap and input.ndim == 2 else [0]
    if starts[1:] and not input.is_contiguous():
        raise NotSimulated("wrap=True is simulated only for a contiguous matrix.")
    for start in starts:
        part = input[start:]
        writing.fill_(part.as_strided((min(part._shape),), (sum(steps),)), fill_value)
    period = shape[1] + 1 if wrap else shape[0]
    written = Filtered(links.same_order(shape, shape), lambda i: len({i[0] % period, *i[1:]}) == 1)
    return input._from(Kind.WRITE, [input], written=written)
