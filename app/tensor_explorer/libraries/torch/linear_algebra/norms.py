"""Vector and matrix norms, and the distances between points."""

from __future__ import annotations

from math import inf
from typing import Any

import numpy as np

from .. import families
from ..machinery import NotSimulated, axes_of, check_argument, dtypes, operation, save_for_backward
from ..machinery.precision import sum_values
from ..machinery.types import Array, Dims, DType, Ints, Number, Tensor
from ..reductions.aggregates import check_floats, reduced_axes
from ..views_and_copies.copying import convert
from .linalg import check_matrices, in_linalg, svdvals


def _in_norm_dtype(input: Tensor, dtype: DType | None) -> Tensor:
    check_floats(input.dtype, "norm")
    if dtype and dtypes.promote_types(input.dtype, dtype) is not dtype:
        raise RuntimeError(f"A norm may widen {input.dtype}, but not turn it into {dtype}.")
    return convert(input, dtype)


@operation("p_norm", on=())
def _p_norm(input: Tensor, p: Number, axes: Ints, keepdim: bool, ties_share: bool = True) -> Tensor:
    def compute(values: Array) -> Any:
        sizes = np.abs(values.astype(np.float64))
        if abs(p) == inf:
            return sizes.max(axes) if p > 0 else sizes.min(axes)
        if not p or all(input._shape[axis] == 1 for axis in axes):
            return (sizes if p else sizes != 0).sum(axes)
        # The powers and their sum overflow, or vanish, as they do in PyTorch.
        total = sum_values(sizes**p, axes, input.dtype.accumulator)
        return dtypes.convert(total, input.dtype.accumulator).astype(np.float64) ** (1 / p)

    def gradient(g: Array, x: Array, out: Array) -> Any:
        if not p:
            raise NotSimulated("The gradient of a count of the nonzeros is not simulated here.")
        if abs(p) == inf:
            wins = (np.abs(x) == out) | np.isnan(x)
            return g * np.sign(x) * wins / (wins.sum(axes, keepdims=True) if ties_share else 1)
        return g * np.where(x == 0, 0, np.sign(x) * (np.abs(x) / out) ** (p - 1))

    if (p < 0 or p == inf) and any(input._shape[axis] == 0 for axis in axes):
        raise RuntimeError(f"No elements have no norm of order {p}; the shape is {input._shape}.")
    return families.reduce(input, axes, keepdim, input.dtype, compute, gradient)


@in_linalg
def vector_norm(
    x: Tensor,
    ord: Number = 2,
    dim: Dims | None = None,
    keepdim: bool = False,
    *,
    dtype: DType | None = None,
) -> Tensor:
    return _p_norm(_in_norm_dtype(x, dtype), ord, reduced_axes(x, dim), keepdim)


@in_linalg
def matrix_norm(
    input: Tensor,
    ord: Any = "fro",
    dim: Dims = (-2, -1),
    keepdim: bool = False,
    *,
    dtype: DType | None = None,
) -> Tensor:
    check_matrices(input, square=False)
    if ord not in (known := ("fro", "nuc", 1, -1, 2, -2, inf, -inf)) or len(dim) != 2:
        raise RuntimeError(f"A matrix norm takes two axes and one of the orders {known}.")
    axes, wide = axes_of(dim, input.ndim), _in_norm_dtype(input, dtype)
    if ord == "fro":
        return _p_norm(wide, 2, axes, keepdim)
    if ord in ("nuc", 2, -2):
        parts = svdvals(wide.movedim(axes, (-2, -1)))
        result = parts.sum(-1) if ord == "nuc" else _extreme(parts, ord, -1, False)
        return result[..., None, None].movedim((-2, -1), axes) if keepdim else result
    added, compared = axes if abs(ord) == 1 else axes[::-1]
    compared -= not keepdim and added < compared
    return _extreme(_p_norm(wide, 1, (added,), keepdim), ord, compared, keepdim)


def _extreme(parts: Tensor, ord: float, dim: int, keepdim: bool) -> Tensor:
    if ord > 0 and not parts._shape[dim]:
        raise NotSimulated("This norm of a matrix without elements is not simulated here.")
    return parts.amax(dim, keepdim) if ord > 0 else parts.amin(dim, keepdim)


@operation("norm", on=["linalg"])
def vector_or_matrix_norm(
    input: Tensor,
    ord: Any = None,
    dim: Dims | None = None,
    keepdim: bool = False,
    *,
    dtype: DType | None = None,
) -> Tensor:
    count = input.ndim if dim is None else len(dim)
    if count not in (1, 2) and (ord is not None or dim is not None):
        raise RuntimeError(
            f"linalg.norm is of a vector or a matrix, so over 1 or 2 axes, not {count}. Give dim, "
            "or use linalg.vector_norm."
        )
    if isinstance(ord, str) or (ord is not None and count == 2):
        return matrix_norm(input, ord, dim or (0, 1), keepdim, dtype=dtype)
    order = 2 if ord is None else check_argument("norm", "ord", "Number", ord)
    return vector_norm(input, order, dim, keepdim, dtype=dtype)


@operation(numpy_keywords=False)
def norm(
    input: Tensor,
    p: Any = "fro",
    dim: Dims | None = None,
    keepdim: bool = False,
    *,
    dtype: DType | None = None,
) -> Tensor:
    if isinstance(p, str) and (p != "fro" or len(dim or ()) > 2):
        return matrix_norm(input, p, dim or tuple(range(input.ndim)), keepdim, dtype=dtype)
    order = 2 if p is None or isinstance(p, str) else check_argument("norm", "p", "Number", p)
    return vector_norm(input, order, dim, keepdim, dtype=dtype)


@operation()
def dist(input: Tensor, other: Tensor, p: Number = 2) -> Tensor:
    return save_for_backward(vector_norm(input - other, p), input, other)


_MODES = (
    "use_mm_for_euclid_dist_if_necessary",
    "use_mm_for_euclid_dist",
    "donot_use_mm_for_euclid_dist",
)


@operation(on=["torch"])
def cdist(x1: Tensor, x2: Tensor, p: Number = 2, compute_mode: str = _MODES[0]) -> Tensor:
    if compute_mode not in _MODES:
        raise ValueError(f"compute_mode is one of {_MODES}, not {compute_mode!r}.")
    if min(x1.ndim, x2.ndim) < 2 or x1._shape[-1] != x2._shape[-1]:
        raise RuntimeError(
            "cdist takes a point in each row, with as many coordinates on both sides, so not "
            f"shapes {x1._shape} and {x2._shape}."
        )
    check_floats(x1.dtype)
    if x1.dtype is not x2.dtype or p < 0:
        raise RuntimeError("cdist needs two tensors of one dtype, and a p of 0 or more.")
    if x1.dtype not in (dtypes.FLOAT32, dtypes.FLOAT64):
        raise NotSimulated("cdist is simulated only for float32 and float64.")

    def body(left: Tensor, right: Tensor) -> Tensor:
        gaps = left[..., :, None, :] - right[..., None, :, :]
        return _p_norm(gaps, p, (gaps.ndim - 1,), False, ties_share=False)

    return families.fuse(body, x1, x2, saves=[x1, x2, families.RESULT])


@operation()
def renorm(input: Tensor, p: Number, dim: int, maxnorm: Number) -> Tensor:
    if p <= 0 or maxnorm < 0 or input.ndim < 2:
        raise RuntimeError("renorm needs two or more axes, a positive p, and no negative maxnorm.")
    (axis,) = axes_of((dim,), input.ndim)
    lengths = vector_norm(input, p, tuple(a for a in range(input.ndim) if a != axis), True)
    return (input * (maxnorm / (lengths + 1e-7)).where(lengths > maxnorm, 1)).contiguous()
