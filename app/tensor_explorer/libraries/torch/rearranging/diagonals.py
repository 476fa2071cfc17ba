"""Diagonals and triangles of matrices: diag, trace, tril, triu and their relatives."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from itertools import accumulate, pairwise

import numpy as np

from ....traces import links
from .. import families
from ..creation.factories import Options, create
from ..indexing.gathering import flat_indices
from ..machinery import NotSimulated, axes_of, current_operation, dtypes, operation, strides
from ..machinery.allocating import check_fits
from ..machinery.types import Array, Device, DType, Kind, Number, Tensor
from .joining import cat, with_ndim
from .repeat_flip_pad import pad


@operation()
def diag_embed(input: Tensor, offset: int = 0, dim1: int = -2, dim2: int = -1) -> Tensor:
    if not input.ndim:
        raise IndexError("A 0-d tensor has no axis to lay along a diagonal.")
    *sizes, length = input._shape
    for axis in sorted(axes_of((dim1, dim2), input.ndim + 1)):
        sizes.insert(axis, length + abs(offset))
    whole = flat_indices(tuple(sizes), meta=True)
    link = links.SameCells(whole.diagonal(offset, dim1, dim2)._layout, whole._layout)
    return families.gather(input, link, whole._layout)


@operation()
def diag(input: Tensor, diagonal: int = 0) -> Tensor:
    if input.ndim == 1:
        return diag_embed(input, diagonal)
    if input.ndim != 2:
        raise RuntimeError(
            f"diag takes a vector or a matrix, not shape {input._shape}. For a batch, use "
            "diag_embed or diagonal."
        )
    return input.diagonal(diagonal).clone(memory_format=strides.CONTIGUOUS)


@operation()
def diagflat(input: Tensor, offset: int = 0) -> Tensor:
    return diag_embed(input.reshape(-1), offset)


@operation(on=["torch"])
def block_diag(*tensors: Tensor) -> Tensor:
    if not tensors:
        raise NotSimulated("block_diag is simulated only with at least one tensor.")
    if any(each.ndim > 2 for each in tensors):
        raise RuntimeError(f"block_diag takes matrices, not {[x._shape for x in tensors]}.")
    blocks = [with_ndim(2, each) for each in tensors]
    ends = [0, *accumulate(block._shape[1] for block in blocks)]
    margins = [(start, ends[-1] - stop) for start, stop in pairwise(ends)]
    return cat(tuple(map(pad, blocks, margins)))


@operation()
def trace(input: Tensor) -> Tensor:
    if input.ndim != 2:
        raise RuntimeError(
            f"trace takes a matrix, not shape {input._shape}. For a batch, use "
            "diagonal(dim1=-2, dim2=-1).sum(-1)."
        )
    if input.dtype is dtypes.BOOL:
        raise dtypes.no_kernel("trace", input.dtype)
    return input.diagonal().sum()


@operation(
    variants={"tril": False, "triu": True},
    in_place=partial(families.overwrite, may_be_expanded=True),
)
def triangle(is_upper: bool, input: Tensor, diagonal: int = 0) -> Tensor:
    shape = input._shape
    if input.ndim < 2:
        name = current_operation()
        raise RuntimeError(f"{name} needs rows and columns, but the shape is {shape}.")
    return families.gather(input, links.triangle(shape, is_upper, diagonal, shape), shape)


@operation(
    variants={"tril_indices": np.tril_indices, "triu_indices": np.triu_indices}, on=["torch"]
)
def triangle_indices(
    find: Callable[..., tuple[Array, Array]],
    row: int,
    col: int,
    offset: int = 0,
    *,
    dtype: DType | None = None,
    device: Device | None = None,
) -> Tensor:
    if min(row, col) < 0:
        raise RuntimeError(f"A matrix cannot have {row} rows and {col} columns.")
    if dtype not in (None, dtypes.INT32, dtypes.INT64):
        raise NotSimulated(f"{current_operation()} is simulated only for int32 and int64.")
    check_fits((row, col))
    found = np.array(find(row, offset, col))
    return create(found.shape, dtype or dtypes.INT64, Options(device=device), lambda: found)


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
        part.as_strided((min(part._shape),), (sum(steps),)).fill_(fill_value)
    period, whole = shape[1] + 1 if wrap else shape[0], links.same_order(shape, shape)
    written = links.Filtered(whole, lambda index: len({index[0] % period, *index[1:]}) == 1)
    return families.relink(input, Kind.WRITE, (input, None), written=written)
