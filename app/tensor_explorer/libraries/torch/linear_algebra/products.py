"""matmul and the other products: dot, mm, outer, addmm, tensordot, kron and cross."""

from __future__ import annotations

from collections.abc import Callable
from math import prod
from typing import Any

import numpy as np

from ....core.reshaping import Unmergeable, view_layout
from ....traces import links
from .. import families
from ..families import check_broadcasts_to, common_shape, result_type
from ..machinery import NotSimulated, check_argument, current_operation, dtypes, unspecified
from ..machinery.arguments import is_array
from ..machinery.dtypes import BOOL
from ..machinery.grad_fn_names import with_listed_name
from ..machinery.gradients import as_non_view, save_for_backward
from ..machinery.graph import Version
from ..machinery.operations import entry_point, operation
from ..machinery.tensors import axes_of, axis_of
from ..machinery.types import Array, Ints, Kind, Number, Tensor
from ..rearranging.joining import stack

_with_in_place = operation(in_place=families.overwrite)


@operation(on=["torch", "method", "linalg"])
def matmul(input: Tensor, other: Tensor) -> Tensor:
    return families.contract(input, other)


_matmul_step = entry_point("__matmul__", with_listed_name(families.contract, "matmul"))


def _matmul_operator(left: Tensor, right: Any) -> Any:
    """`left @ right`. For an array on the right, Python turns to NumPy next."""
    return NotImplemented if is_array(right) else _matmul_step(left, right)


setattr(Tensor, "__matmul__", _matmul_operator)  # noqa: B010


def _strict_matmul(ndims: tuple[int, int], input: Tensor, other: Tensor) -> Tensor:
    """matmul for operands with exactly these numbers of axes, and without broadcasting."""
    if (input.ndim, other.ndim) != ndims or input._shape[:-2] != other._shape[:-2]:
        raise (IndexError if ndims == (2, 1) and not input.ndim else RuntimeError)(
            f"{current_operation()} takes a {ndims[0]}-D and a {ndims[1]}-D tensor and does not "
            f"broadcast, so not {input._shape} and {other._shape}. matmul takes more."
        )
    return families.contract(input, other)


@operation()
def dot(input: Tensor, tensor: Tensor) -> Tensor:
    return _strict_matmul((1, 1), input, tensor)


@operation()
def vdot(input: Tensor, other: Tensor) -> Tensor:
    return _strict_matmul((1, 1), input, other)


@operation()
def mv(input: Tensor, vec: Tensor) -> Tensor:
    return _strict_matmul((2, 1), input, vec)


@operation(variants={"mm": 2, "bmm": 3})
def mm_or_bmm(ndim: int, input: Tensor, mat2: Tensor) -> Tensor:
    return _strict_matmul((ndim, ndim), input, mat2)


@operation("outer", "ger")
def outer(input: Tensor, vec2: Tensor) -> Tensor:
    if (input.ndim, vec2.ndim) != (1, 1):
        raise RuntimeError(f"outer takes two vectors, not {input._shape} and {vec2._shape}.")
    traced = links.outer_product(input._shape, vec2._shape, (len(input), len(vec2)))
    result = input.reshape(len(input), 1) * vec2
    return families.relink(result, Kind.COMPUTED, *zip((input, vec2), traced, strict=True))


def _add_product(
    input: Tensor,
    multiply: Callable[[], Tensor],
    beta: Number,
    alpha: Number,
    promotes: bool = False,
) -> Tensor:
    """`beta * input + alpha * product`. A beta of 0 leaves the input out, NaNs and all."""
    name = current_operation()
    if BOOL in (input.dtype, result_type(beta), result_type(alpha)):
        raise NotSimulated(f"{name} is not simulated here for booleans. Convert with .float().")
    product = multiply()
    if not promotes and input.dtype is not product.dtype:
        raise RuntimeError(f"{name} does not promote: {input.dtype} and {product.dtype} differ.")
    check_broadcasts_to(input._shape, product._shape)
    if not result_type(input, product).has_gradients and float in (type(beta), type(alpha)):
        raise NotSimulated(f"{name} of integers is simulated only with a whole beta and alpha.")

    def total(made: Array, old: Array) -> Any:
        if abs(alpha) < 1 and np.isinf(made).any():
            raise NotSimulated(f"{name} is not simulated where it overflows before alpha applies.")
        return alpha * made + (beta * old if beta else 0)

    return families.Kernel(total, [lambda g: alpha * g, lambda g: beta * g])(product, input)


@_with_in_place
def addmm(
    input: Any, mat1: Any, mat2: Any, *old_form: Any, beta: Number = 1, alpha: Number = 1
) -> Tensor:
    if old_form:
        raise NotSimulated("addmm is simulated only with beta= and alpha= given by name.")
    for name, operand in {"input": input, "mat1": mat1, "mat2": mat2}.items():
        check_argument("addmm", name, "Tensor", operand)
    return _add_product(input, lambda: mat1.mm(mat2), beta, alpha)


@_with_in_place
def addmv(
    input: Tensor, mat: Tensor, vec: Tensor, *, beta: Number = 1, alpha: Number = 1
) -> Tensor:
    return _add_product(input, lambda: mv(mat, vec), beta, alpha)


@operation(in_place=families.overwrite, unspecified=[unspecified.when_ambiguous])
def addr(
    input: Tensor, vec1: Tensor, vec2: Tensor, *, beta: Number = 1, alpha: Number = 1
) -> Tensor:
    if not input.is_contiguous():
        raise NotSimulated("addr is simulated only for a contiguous input.")
    kept = [one for one, other in ((vec1, vec2), (vec2, vec1)) if other.requires_grad]
    return save_for_backward(
        _add_product(input, lambda: outer(vec1, vec2), beta, alpha, promotes=True), *kept
    )


@_with_in_place
def baddbmm(
    input: Tensor, batch1: Tensor, batch2: Tensor, *, beta: Number = 1, alpha: Number = 1
) -> Tensor:
    return _add_product(input, lambda: batch1.bmm(batch2), beta, alpha)


@operation()
def addbmm(
    input: Tensor, batch1: Tensor, batch2: Tensor, *, beta: Number = 1, alpha: Number = 1
) -> Tensor:
    return _add_product(input, lambda: batch1.bmm(batch2).sum(0, dtype=batch1.dtype), beta, alpha)


def _paired_axes(a: Tensor, b: Tensor, dims: Any) -> tuple[Ints, Ints]:
    dims = dims.item() if isinstance(dims, Tensor) and dims.numel() == 1 else dims
    dims = dims.tolist() if isinstance(dims, Tensor) else dims
    if isinstance(dims, int):
        if not 0 <= dims <= min(a.ndim, b.ndim):
            raise RuntimeError(f"Shapes {a._shape} and {b._shape} have no {dims} axes to pair.")
        dims = tuple(range(-dims, 0)), tuple(range(dims))
    if not isinstance(dims, tuple | list):
        raise RuntimeError(f"dims is a count, or two lists of axes, not {dims!r}.")
    first, second = (check_argument("tensordot", "each of dims", "Dims", each) for each in dims)
    if len(first) != len(second):
        raise RuntimeError(f"The axes {first} and {second} must pair up.")
    return axes_of(first, a.ndim), axes_of(second, b.ndim)


@operation(on=["torch"])
def tensordot(a: Tensor, b: Tensor, dims: Any = 2) -> Tensor:
    summed_a, summed_b = _paired_axes(a, b, dims)
    if a.dtype is not b.dtype:
        raise RuntimeError(f"tensordot does not promote: {a.dtype} and {b.dtype} must match.")
    for own, other in zip(summed_a, summed_b, strict=True):
        if b._shape[other] == 1:
            a = a.sum(own, keepdim=True, dtype=a.dtype)
        elif a._shape[own] == 1:
            b = b.sum(other, keepdim=True, dtype=b.dtype)
        elif a._shape[own] != b._shape[other]:
            raise RuntimeError(
                f"Axis {own} of {a._shape} is summed with axis {other} of {b._shape}, so their "
                "sizes must be equal."
            )
    free_a = [axis for axis in range(a.ndim) if axis not in summed_a]
    free_b = [axis for axis in range(b.ndim) if axis not in summed_b]
    rows, columns = [a._shape[axis] for axis in free_a], [b._shape[axis] for axis in free_b]
    left, right = a.permute([*free_a, *summed_a]), b.permute([*summed_b, *free_b])
    shared = prod(a._shape[axis] for axis in summed_a)
    if prod(rows + columns) == 1 and not (left.is_contiguous() and right.is_contiguous()):
        return (left.squeeze() * right.squeeze()).sum(dtype=a.dtype).view(rows + columns)
    product = left.reshape(prod(rows), shared).mm(right.reshape(shared, prod(columns)))
    return product.view(rows + columns)


@operation()
def inner(input: Tensor, other: Tensor) -> Tensor:
    if not input.ndim or not other.ndim:
        return input * other
    if input._shape[-1] != other._shape[-1]:
        raise RuntimeError(f"The last sizes of {input._shape} and {other._shape} must be equal.")
    return tensordot(input, other, ([-1], [-1]))


def _unsafe_view(view: Tensor) -> Tensor:
    """Make a view PyTorch's `_unsafe_view`: a backward pass does not notice writes to its base."""
    view._writes = Version()
    return as_non_view(view)


@operation()
def kron(input: Tensor, other: Tensor) -> Tensor:
    ndim = max(input.ndim, other.ndim)
    coarse, fine = ((1,) * (ndim - each.ndim) + each._shape for each in (input, other))
    blocks = _unsafe_view(input.view([n for size in coarse for n in (size, 1)]))
    product = blocks * _unsafe_view(other.view([n for size in fine for n in (1, size)]))
    shape = tuple(size * within for size, within in zip(coarse, fine, strict=True))
    if isinstance(view_layout(product._layout, shape), Unmergeable):
        raise RuntimeError("PyTorch's kron fails for these strides. Call contiguous() on both.")
    return as_non_view(product.view(shape))


@operation()
def cross(input: Tensor, other: Tensor, dim: int | None = None) -> Tensor:
    if dim is None and 3 not in input._shape:
        raise RuntimeError(f"A cross product needs an axis of size 3, and {input._shape} has none.")
    if input.ndim != other.ndim or input.dtype is not other.dtype:
        raise RuntimeError("A cross product needs two tensors of one dtype, with as many axes.")
    axis = input._shape.index(3) if dim is None else axis_of(dim, input.ndim, strict=True)
    if (input._shape[axis], other._shape[axis]) != (3, 3):
        raise RuntimeError(f"Axis {axis} needs size 3 in {input._shape} and in {other._shape}.")
    common_shape(input, other)
    if input.dtype is BOOL:
        raise dtypes.no_kernel("cross", BOOL)

    def body(left: Tensor, right: Tensor) -> Tensor:
        a, b = left.unbind(axis), right.unbind(axis)
        return stack(tuple(a[n - 2] * b[n - 1] - a[n - 1] * b[n - 2] for n in range(3)), axis)

    needs = [one for one, its in ((input, other), (other, input)) if its.requires_grad]
    return families.fuse(body, input, other, saves=needs)
