"""The matrix product with its gradients, on which matmul, einsum and the like are built."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Any, NoReturn

from ....core.broadcasting import broadcast_shapes
from ....errors import shape_mismatches
from ....traces import links, recorder
from ..machinery import NotSimulated, allocate, dtypes, modes, needs_gradient, on_meta
from ..machinery.budget import NotHeld
from ..machinery.dtypes import BOOL
from ..machinery.gradients import Input, connect_inputs, detached_alias, value_reader
from ..machinery.precision import matmul_values
from ..machinery.tensors import Origin
from ..machinery.types import Array, Kind, Layout, Shape, Tensor
from .views import axes


def _refuse_types(input: Tensor, other: Tensor) -> NoReturn:
    """Raise the error for operands of two types, or of booleans."""
    mixed, has_bool = input.dtype is not other.dtype, BOOL in (input.dtype, other.dtype)
    is_empty = 0 in input._shape + other._shape
    # Here PyTorch's error, if it gives one, depends on the routine that it picks.
    if mixed + has_bool + is_empty > 1:
        raise NotSimulated("This product is simulated only for numbers of a single dtype.")
    if has_bool:
        raise dtypes.no_kernel("matrix product", BOOL)
    raise RuntimeError(
        f"A matrix product does not promote: {input.dtype} and {other.dtype} must match."
    )


@lru_cache(maxsize=256)
def _plan(left: Shape, right: Shape) -> tuple[Layout, Sequence[links.Link]]:
    if notes := shape_mismatches.failed_matmul(left, right):
        error = RuntimeError(f"Shapes {left} and {right} cannot be multiplied as matrices.")
        raise recorder.attach_notes(error, *notes)
    columns = right[-1:] if len(right) > 1 else ()
    shape = broadcast_shapes(left[:-2], right[:-2]) + left[-2:-1] + columns
    return Layout.contiguous(shape), links.matrix_product(left, right, shape)


def contract(input: Tensor, other: Tensor) -> Tensor:
    """`input @ other`, with vectors and with batch axes that broadcast."""
    left, right = input._shape, other._shape
    layout, traced = _plan(left, right)
    if input.dtype is not other.dtype or input.dtype is BOOL:
        _refuse_types(input, other)
    dtype, work = input.dtype, layout.size * left[-1]

    def multiply(first: Callable[[], Array], second: Callable[[], Array]) -> Any:
        if not (input._core.storage.has_values and other._core.storage.has_values):
            raise NotHeld
        modes.run.budget.multiply(work)
        return matmul_values(first(), second(), dtype)

    meta = on_meta(input, other)
    result = allocate(layout, input.dtype, meta, lambda: multiply(input._array, other._array))
    if not needs_gradient([input, other]):
        result._origin = Origin(Kind.COMPUTED, [input, other], traced)
        return result
    # With vectors as a row and a column, both gradients are products of matrices.
    rows, across = left if left[1:] else (1, *left), right if right[1:] else (*right, 1)
    grid = (*broadcast_shapes(left[:-2], right[:-2]), rows[-2], across[-1])
    kept_left = _copy(input, result) if _is_copied(input, other, is_left=True) else input
    kept_right = _copy(other, result) if _is_copied(input, other, is_left=False) else other
    # PyTorch keeps a matrix or a vector itself only if it need not reshape it.
    if not (input.ndim == 2 >= other.ndim or input.ndim == other.ndim == 1):
        kept_left = detached_alias(kept_left)
    if other.ndim > 2:
        kept_right = detached_alias(kept_right)
    is_plain = max(input.ndim, other.ndim) <= 2
    read_left, read_right = value_reader(kept_left), value_reader(kept_right)

    def by_input(g: Array) -> Any:
        return multiply(lambda: g.reshape(grid), lambda: read_right().reshape(across).mT)

    def by_other(g: Array) -> Any:
        share = multiply(lambda: read_left().reshape(rows).mT, lambda: g.reshape(grid))
        return share if right[1:] else share[..., 0]

    to_left, to_right = links.across_product(left, right)
    inputs = [
        Input(input, traced[0], by_input, [kept_right], [(other, to_left)], is_plain),
        Input(other, traced[1], by_other, [kept_left], [(input, to_right)], is_plain),
    ]
    return connect_inputs(result, Kind.COMPUTED, inputs)


def _is_copied(input: Tensor, other: Tensor, is_left: bool) -> bool:
    """Whether PyTorch has to copy one operand, to fold its batch axes into one or into its rows."""
    own, partner = (input, other) if is_left else (other, input)
    if own.ndim < 3 or not partner.requires_grad:
        return False
    pairs = axes(own)
    if partner.ndim < 3 or (own.ndim == partner.ndim == 3 and len(partner) == 1 != len(own)):
        folded = pairs[:-1] if is_left else [*pairs[:-2], pairs[-1]]
    else:
        batch = broadcast_shapes(input._shape[:-2], other._shape[:-2])
        stretched = zip(batch, ([(1, 0)] * len(batch) + pairs[:-2])[-len(batch) :], strict=True)
        folded = [(full, stride if size == full else 0) for full, (size, stride) in stretched]
    moving = [axis for axis in folded if axis[0] != 1]
    return any(outer != size * inner for (_, outer), (size, inner) in pairwise(moving))


def _copy(operand: Tensor, result: Tensor) -> Tensor:
    """Copy an operand for the backward pass, so that a later write to it changes no gradient."""
    source = operand if result._has_values else result  # Without values, none need be copied.
    return allocate(operand._shape, operand.dtype, result.is_meta, source._array)
