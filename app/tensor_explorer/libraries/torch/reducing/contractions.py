"""Products that are a matrix product or `*` with a little more: addmm, tensordot, kron, cross."""

from __future__ import annotations

from collections.abc import Callable
from math import prod
from typing import Any

import numpy as np

from ....core.reshaping import Unmergeable, view_layout
from ...limits import NotSimulated
from ..machinery import dtypes
from ..machinery.arguments import checked
from ..machinery.composing import composite, fused
from ..machinery.dtypes import BOOL, Number
from ..machinery.gradients import keeping, standalone
from ..machinery.graph import Version
from ..machinery.operations import operation
from ..machinery.tensors import Tensor, axes_of, axis_of, called
from ..memory import views
from ..memory.overwriting import also_in_place
from ..placing.rearranging import stack
from ..pointwise.kernels import Kernel, result_type
from .products import bmm, dot, mm, mv, outer


def _added(
    name: str, input: Tensor, multiply: Callable[[], Tensor], beta: Number, alpha: Number
) -> Tensor:
    """`beta * input + alpha * product`. A beta of 0 leaves the input out, NaNs and all."""
    if BOOL in (input.dtype, result_type(beta), result_type(alpha)):
        raise NotSimulated(f"{name} is not simulated here for booleans. Convert with .float().")
    product = multiply()
    if name != "addr" and input.dtype is not product.dtype:
        raise RuntimeError(f"{name} does not promote: {input.dtype} and {product.dtype} differ.")
    views.expand(views.detach(input), product._shape)
    if not result_type(input, product).has_gradients and float in (type(beta), type(alpha)):
        raise NotSimulated(f"{name} of integers is simulated only with a whole beta and alpha.")

    def total(made: Any, old: Any) -> Any:
        if abs(alpha) < 1 and np.isinf(made).any():
            raise NotSimulated(f"{name} is not simulated where it overflows before alpha applies.")
        return alpha * made + (beta * old if beta else 0)

    kernel = Kernel(
        total,
        [lambda g: alpha * g, lambda g: beta * g],
    )
    return kernel(name, product, input)


@also_in_place
def addmm(
    input: Any, mat1: Any, mat2: Any, *old_form: Any, beta: Number = 1, alpha: Number = 1
) -> Tensor:
    if old_form:
        raise NotSimulated("addmm is simulated only with beta= and alpha= given by name.")
    base, left, right = checked("addmm", "the operands", "Tensors", (input, mat1, mat2))
    return _added("addmm", base, lambda: mm(left, right), beta, alpha)


@also_in_place
def addmv(
    input: Tensor, mat: Tensor, vec: Tensor, *, beta: Number = 1, alpha: Number = 1
) -> Tensor:
    return _added("addmv", input, lambda: mv(mat, vec), beta, alpha)


@also_in_place
def addr(
    input: Tensor, vec1: Tensor, vec2: Tensor, *, beta: Number = 1, alpha: Number = 1
) -> Tensor:
    if not input.is_contiguous():
        raise NotSimulated("addr is simulated only for a contiguous input.")
    kept = [one for one, other in ((vec1, vec2), (vec2, vec1)) if other.requires_grad]
    return keeping(_added("addr", input, lambda: outer(vec1, vec2), beta, alpha), *kept)


@also_in_place
def baddbmm(
    input: Tensor, batch1: Tensor, batch2: Tensor, *, beta: Number = 1, alpha: Number = 1
) -> Tensor:
    return _added("baddbmm", input, lambda: bmm(batch1, batch2), beta, alpha)


@operation()
@composite
def addbmm(
    input: Tensor, batch1: Tensor, batch2: Tensor, *, beta: Number = 1, alpha: Number = 1
) -> Tensor:
    return _added(
        "addbmm", input, lambda: bmm(batch1, batch2).sum(0, dtype=batch1.dtype), beta, alpha
    )


@operation()
@composite
def vdot(input: Tensor, other: Tensor) -> Tensor:
    return called(dot(input, other), "VdotBackward0")


def _paired_axes(a: Tensor, b: Tensor, dims: Any) -> tuple[tuple[int, ...], ...]:
    dims = dims.item() if isinstance(dims, Tensor) and dims.numel() == 1 else dims
    dims = dims.tolist() if isinstance(dims, Tensor) else dims
    if isinstance(dims, int):
        if not 0 <= dims <= min(a.ndim, b.ndim):
            raise RuntimeError(f"Shapes {a._shape} and {b._shape} have no {dims} axes to pair.")
        dims = tuple(range(-dims, 0)), tuple(range(dims))
    if not isinstance(dims, tuple | list):
        raise RuntimeError(f"dims is a count, or two lists of axes, not {dims!r}.")
    first, second = (checked("tensordot", "each of dims", "Dims", each) for each in dims)
    if len(first) != len(second):
        raise RuntimeError(f"The axes {first} and {second} must pair up.")
    return axes_of(first, a.ndim), axes_of(second, b.ndim)


@operation(on=["torch"])
@composite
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
    product = mm(left.reshape(prod(rows), shared), right.reshape(shared, prod(columns)))
    return product.view(rows + columns)


@operation()
@composite
def inner(input: Tensor, other: Tensor) -> Tensor:
    if not input.ndim or not other.ndim:
        return input * other
    if input._shape[-1] != other._shape[-1]:
        raise RuntimeError(f"The last sizes of {input._shape} and {other._shape} must be equal.")
    return tensordot(input, other, ([-1], [-1]))


def _unwatched(view: Tensor) -> Tensor:
    """PyTorch's unsafe view: a backward pass does not notice a write to its base."""
    view._writes = Version()
    return standalone(view, "UnsafeViewBackward0")


@operation()
@composite
def kron(input: Tensor, other: Tensor) -> Tensor:
    order = max(input.ndim, other.ndim)
    coarse, fine = ((1,) * (order - each.ndim) + each._shape for each in (input, other))
    blocks = _unwatched(input.view([n for size in coarse for n in (size, 1)]))
    product = blocks * _unwatched(other.view([n for size in fine for n in (1, size)]))
    shape = tuple(size * within for size, within in zip(coarse, fine, strict=True))
    if isinstance(view_layout(product._layout, shape), Unmergeable):
        raise RuntimeError("PyTorch's kron fails for these strides. Call contiguous() on both.")
    return standalone(product.view(shape), "UnsafeViewBackward0")


@operation()
def cross(input: Tensor, other: Tensor, dim: int | None = None) -> Tensor:
    if dim is None and 3 not in input._shape:
        raise RuntimeError(f"A cross product needs an axis of size 3, and {input._shape} has none.")
    if input.ndim != other.ndim or input.dtype is not other.dtype:
        raise RuntimeError("A cross product needs two tensors of one dtype, with as many axes.")
    axis = input._shape.index(3) if dim is None else axis_of(dim, input.ndim, strict=True)
    if (input._shape[axis], other._shape[axis]) != (3, 3):
        raise RuntimeError(f"Axis {axis} needs size 3 in {input._shape} and in {other._shape}.")
    views.common_shape(input, other)
    if input.dtype is BOOL:
        raise dtypes.no_kernel("cross", BOOL)

    def body(left: Tensor, right: Tensor) -> Tensor:
        a, b = left.unbind(axis), right.unbind(axis)
        return stack(tuple(a[n - 2] * b[n - 1] - a[n - 1] * b[n - 2] for n in range(3)), axis)

    needs = [one for one, its in ((input, other), (other, input)) if its.requires_grad]
    return fused("LinalgCrossBackward0", body, input, other, needs=needs)
