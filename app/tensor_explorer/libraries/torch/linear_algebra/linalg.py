"""The parts of `torch.linalg` whose answer is unique, such as inv, solve, det and svdvals.

The signs in an SVD, a QR or an eigenvector depend on the LAPACK build, so those are left out.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np

from ....traces import recorder
from ....traces.model import Note
from .. import families
from ..machinery import (
    NotSimulated,
    current_operation,
    dtypes,
    operation,
    save_for_backward,
    strides,
)
from ..machinery.dtypes import FLOAT32, FLOAT64
from ..machinery.namespaces.packages import Package, exported_by
from ..machinery.operations import ENTRY_POINTS
from ..machinery.types import Array, Formula, Layout, Shape, Tensor, Tensors
from ..pointwise.declaring import zero_gradient
from ..reductions.aggregates import check_floats
from . import products

LINALG = Package("torch.linalg", members=ENTRY_POINTS["linalg"])
in_linalg = operation(on=["linalg"])


@exported_by(LINALG)
class LinAlgError(RuntimeError):
    pass


LinAlgError.__name__ = LinAlgError.__qualname__ = "_LinAlgError"


def check_matrices(A: Tensor, square: bool = True) -> None:
    if A.ndim < 2 or (square and A._shape[-1] != A._shape[-2]):
        name, kind = current_operation(), "square matrices" if square else "matrices"
        raise RuntimeError(f"{name} takes {kind} in the last two axes, not shape {A._shape}.")


def _check_float_matrices(A: Tensor, square: bool = True) -> None:
    check_matrices(A, square)
    check_floats(A.dtype)
    if A.dtype not in (FLOAT32, FLOAT64):
        name = current_operation()
        raise NotSimulated(f"{name} is simulated only for float32 and float64. Use .float().")


def _column_major(shape: Shape) -> Layout:
    """The layout of matrices stored column by column, as LAPACK's results are."""
    ndim = len(shape)
    return strides.dense_layout(shape, [ndim - 2, ndim - 1, *reversed(range(ndim - 2))], 1)


def _lu_pivots(A: Tensor, matrices: Array) -> tuple[Array, Array]:
    """The pivots of Gaussian elimination, rounded as in LAPACK, and whether they are exact."""

    def rounded(values: Array) -> Array:
        return dtypes.convert(values, A.dtype).astype(np.float64)

    size = matrices.shape[-1]
    rest = (matrices.mT if A.is_contiguous() else matrices).reshape(-1, size, size).copy()
    each, pivots, is_exact = np.arange(len(rest)), [], np.ones(len(rest), bool)
    for _ in range(size):
        best = np.abs(rest[:, :, 0]).argmax(1)
        top, rest[each, best] = rest[each, best], rest[:, 0].copy()
        pivot, below = top[:, 0], rest[:, 1:, :1]
        pivots.append(np.where(best, -pivot, pivot))  # A swap of rows changes the sign.
        factors = rounded(below * rounded(1 / np.where(pivot, pivot, 1))[:, None, None])
        rest = rounded(exact := rest[:, 1:, 1:] - factors * top[:, None, 1:])
        # Only a division by a power of two is sure to be exact.
        is_exact &= (np.abs(np.frexp(pivot)[0]) == 0.5) | ~below.any((1, 2))
        is_exact &= (rest == exact).all((1, 2))
    return np.stack(pivots, -1).reshape(matrices.shape[:-1]), is_exact.reshape(matrices.shape[:-2])


def _is_nearly_singular(A: Tensor, matrices: Array) -> Any:
    """Whether each matrix is ill-conditioned, even once its rows and columns are rescaled."""
    for axis in (-1, -2):
        largest = np.abs(matrices).max(axis, keepdims=True)
        matrices = matrices / np.where(largest, largest, 1)
    values = np.linalg.svdvals(matrices)
    return values[..., -1] <= 10 * np.finfo(A.dtype.numpy).eps * values[..., 0]


def _inverses(A: Tensor, matrices: Array) -> Array:
    if not _is_nearly_singular(A, matrices).any():
        return np.linalg.inv(matrices)
    pivots, is_exact = _lu_pivots(A, matrices)
    has_empty_line = (~matrices.any(-1)).any() or (~matrices.any(-2)).any()
    if has_empty_line or (is_exact & ~pivots.all(-1)).any():
        raise LinAlgError(
            "The matrix has no inverse: it is singular, so some row is a combination of the others."
        )
    raise NotSimulated(
        "This matrix is singular, or nearly so. Whether PyTorch raises an error or gives huge "
        "numbers depends on rounding, which is not simulated here."
    )


@in_linalg
def inv(A: Tensor) -> Tensor:
    _check_float_matrices(A)
    return families.per_matrix(
        A, _column_major(A._shape), lambda x: _inverses(A, x), lambda g, out: -out.mT @ g @ out.mT
    )


@in_linalg
def solve(A: Tensor, B: Tensor, *, left: bool = True) -> Tensor:
    _check_float_matrices(A)
    is_vector = B.ndim == 1 or B._shape == A._shape[:-1]
    shared = B._shape[-1 if is_vector or not left else -2] if B.ndim else None
    if A.dtype is not B.dtype or shared != A._shape[-1] or (is_vector and not left):
        raise RuntimeError(
            f"To solve {'A @ X' if left else 'X @ A'} = B, both need one dtype and sizes that fit, "
            f"not {A.dtype} of {A._shape} and {B.dtype} of {B._shape}."
        )
    inv(A.detach())  # Whether it is singular depends on its own precision.

    def body(matrix: Tensor, wanted: Tensor) -> Tensor:
        if is_vector:
            return (inv(matrix) @ wanted[..., None])[..., 0]
        return inv(matrix) @ wanted if left else wanted @ inv(matrix)

    def layout(shape: Shape) -> Layout:
        return _column_major(shape) if left and shape[1:] else Layout.contiguous(shape)

    return families.fuse(body, A, B, saves=[A, families.RESULT], layout=layout)


def _determinant(A: Tensor, finish: Callable[[Array], Any], gradient: Formula) -> Tensor:
    """Compute det or logdet, by applying `finish` to the LU pivots, whose product is det."""
    _check_float_matrices(A)

    def compute(matrices: Array) -> Any:
        if not matrices.size:
            return finish(np.ones(matrices.shape[:-1]))
        pivots, is_exact = _lu_pivots(A, matrices)
        if (_is_nearly_singular(A, matrices) & ~is_exact).any():
            text = "This matrix is singular or nearly so. PyTorch's result is other rounding noise."
            recorder.add_run_note(Note("simulation", text))
        return finish(pivots)

    return families.per_matrix(A, Layout.contiguous(A._shape[:-2]), compute, gradient)


def _logdet_gradient(A: Tensor, g: Array, x: Array) -> Any:
    matrices = x.astype(np.float64)
    if matrices.size and _is_nearly_singular(A, matrices).any():
        raise NotSimulated("The gradient of a singular matrix's determinant is not simulated.")
    return g[..., None, None] * np.linalg.inv(matrices).mT


@in_linalg
def det(A: Tensor) -> Tensor:
    return _determinant(
        A,
        lambda pivots: pivots.astype(A.dtype.numpy).prod(-1),
        lambda g, x, out: _logdet_gradient(A, g * out, x),
    )


@operation(variants={"inverse": inv, "det": det})
def outside_linalg(function: Callable[[Tensor], Tensor], input: Tensor) -> Tensor:
    """torch.inverse and torch.det, which call their parameter `input` instead of `A`."""
    return function(input)


@operation()
def logdet(input: Tensor) -> Tensor:
    def added(pivots: Array) -> Any:
        return np.log(np.sign(pivots).prod(-1)) + np.log(np.abs(pivots)).sum(-1)

    return _determinant(input, added, lambda g, x: _logdet_gradient(input, g, x))


@in_linalg
def cholesky(input: Tensor, *, upper: bool = False) -> Tensor:
    """The Cholesky factor. Only one triangle is read, and the other is taken to mirror it."""
    _check_float_matrices(input)

    def factors(matrices: Array) -> Array:
        half = np.tril(matrices.mT if upper else matrices)
        whole = half + np.tril(half, -1).mT
        if _is_nearly_singular(input, whole).any():
            raise NotSimulated("Whether a singular matrix has a Cholesky factor is up to rounding.")
        if (np.linalg.eigvalsh(whole) < 0).any():
            raise LinAlgError("The matrix is not positive definite, so it has no Cholesky factor.")
        return np.linalg.cholesky(whole, upper=upper)

    def gradient(g: Array, out: Array) -> Any:
        lower, by_lower = (out.mT, g.mT) if upper else (out, g)
        half, undo = np.tril(lower.mT @ by_lower), np.linalg.inv(lower)
        return undo.mT @ (half + np.tril(half, -1).mT) @ undo / 2

    return families.per_matrix(input, _column_major(input._shape), factors, gradient)


@in_linalg
def svdvals(A: Tensor) -> Tensor:
    _check_float_matrices(A, square=False)
    copy = A.detach().clone() if A.requires_grad else A  # PyTorch keeps its factors, and not A.

    def gradient(g: Array, out: Array) -> Any:
        left, _, right = np.linalg.svd(copy._array().astype(np.float64), full_matrices=False)
        return left * g[..., None, :] @ right

    layout = Layout.contiguous((*A._shape[:-2], min(A._shape[-2:])))
    return families.per_matrix(A, layout, np.linalg.svdvals, gradient)


@operation(on=["torch", "method", "linalg"])
def matrix_power(input: Tensor, n: int) -> Tensor:
    check_matrices(input)
    if n == 0:
        ones = families.Kernel(np.ones_like, [zero_gradient])(input.diagonal(0, -2, -1))
        return ones.diag_embed()
    if n == 1:
        return input.clone(memory_format=strides.CONTIGUOUS)
    square, factors = inv(input) if n < 0 else input, []
    for place, bit in enumerate(reversed(f"{abs(n):b}")):
        square = square @ square if place else square
        factors += [square] * int(bit)
    return reduce(products.matmul, factors)


@in_linalg
def multi_dot(tensors: Tensors) -> Tensor:
    """Multiply from left to right. PyTorch picks the cheapest order, and so rounds otherwise."""
    ndims = [each.ndim for each in tensors]
    if len(ndims) < 2 or not {ndims[0], ndims[-1]} <= {1, 2} or set(ndims[1:-1]) - {2}:
        raise RuntimeError("multi_dot takes two or more matrices. The ends may be vectors.")
    product = reduce(products.matmul, tensors)
    kept = [x for x in tensors if any(other.requires_grad for other in tensors if other is not x)]
    return save_for_backward(product.view(product._shape), *kept)


@operation(on=["torch"])
def chain_matmul(*matrices: Tensor) -> Tensor:
    if not matrices or any(each.ndim != 2 for each in matrices):
        raise RuntimeError("chain_matmul takes one or more matrices.")
    return multi_dot(matrices) if matrices[1:] else matrices[0].clone()


@in_linalg
def cross(input: Tensor, other: Tensor, *, dim: int = -1) -> Tensor:
    return products.cross(input, other, dim)


@in_linalg
def vecdot(x: Tensor, y: Tensor, *, dim: int = -1) -> Tensor:
    if not x.is_floating_point() or x.dtype is not y.dtype:
        raise RuntimeError(f"vecdot needs floats of one dtype, not {x.dtype} and {y.dtype}.")
    return products.vdot(x, y) if x.ndim == y.ndim == 1 else (x * y).sum(dim)


@in_linalg
def diagonal(A: Tensor, *, offset: int = 0, dim1: int = -2, dim2: int = -1) -> Tensor:
    return A.diagonal(offset, dim1, dim2)
