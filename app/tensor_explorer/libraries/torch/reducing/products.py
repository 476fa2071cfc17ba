"""Matrix products."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Any

from ....core import Layout, Shape
from ....core.broadcasting import broadcast_shapes
from ....errors import failures
from ....traces import links, recorder
from ....traces.links import Label
from ....traces.model import Kind
from ...limits import NotSimulated
from ..machinery import dtypes, modes
from ..machinery.allocating import allocate, on_meta
from ..machinery.arguments import is_array
from ..machinery.budget import NotHeld
from ..machinery.dtypes import BOOL
from ..machinery.gradients import Pull, aliased, derived, reader, tracks
from ..machinery.operations import entry_point, operation
from ..machinery.precision import product
from ..machinery.tensors import Tensor, called
from ..memory import views
from ..memory.reshaping import reshape
from ..pointwise.kernels import BINARY, Array


def _check_types(input: Tensor, other: Tensor) -> None:
    if input.dtype is other.dtype and input.dtype is not BOOL:
        return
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
    if notes := failures.failed_matmul(left, right):
        error = RuntimeError(f"Shapes {left} and {right} cannot be multiplied as matrices.")
        raise recorder.explained(error, *notes)
    columns = right[-1:] if len(right) > 1 else ()
    shape = broadcast_shapes(left[:-2], right[:-2]) + left[-2:-1] + columns
    return Layout.contiguous(shape), links.matrix_product(left, right, shape)


@operation()
def matmul(input: Tensor, other: Tensor) -> Tensor:
    left, right = input._shape, other._shape
    layout, traced = _plan(left, right)
    _check_types(input, other)
    dtype, work = input.dtype, layout.size * left[-1]

    def multiply(first: Callable[[], Array], second: Callable[[], Array]) -> Any:
        if not (input._core.storage.has_values and other._core.storage.has_values):
            raise NotHeld
        modes.run.budget.multiply(work)
        return product(first(), second(), dtype)

    meta = on_meta(input, other)
    result = allocate(layout, input.dtype, meta, lambda: multiply(input._array, other._array))
    result._from(Kind.COMPUTED, [input, other], traced)
    if not tracks([input, other]):
        return result
    # With vectors as a row and a column, both gradients are products of matrices.
    rows, across = left if left[1:] else (1, *left), right if right[1:] else (*right, 1)
    grid = (*broadcast_shapes(left[:-2], right[:-2]), rows[-2], across[-1])
    kept_left = _kept(input, result) if _is_copied(input, other, is_left=True) else input
    kept_right = _kept(other, result) if _is_copied(input, other, is_left=False) else other
    # PyTorch keeps a matrix or a vector itself only if it need not reshape it.
    if not (input.ndim == 2 >= other.ndim or input.ndim == other.ndim == 1):
        kept_left = aliased(kept_left)
    if other.ndim > 2:
        kept_right = aliased(kept_right)
    is_plain = max(input.ndim, other.ndim) <= 2
    read_left, read_right = reader(kept_left), reader(kept_right)

    def by_input(g: Array) -> Any:
        return multiply(lambda: g.reshape(grid), lambda: read_right().reshape(across).mT)

    def by_other(g: Array) -> Any:
        share = multiply(lambda: read_left().reshape(rows).mT, lambda: g.reshape(grid))
        return share if right[1:] else share[..., 0]

    to_left, to_right = links.across_product(left, right)
    return derived(
        result,
        _product_name(input, other),
        Pull(by_input, [kept_right], [(other, to_left)], is_plain),
        Pull(by_other, [kept_left], [(input, to_right)], is_plain),
    )


def _is_copied(input: Tensor, other: Tensor, is_left: bool) -> bool:
    """Whether PyTorch has to copy one operand, to fold its batch axes into one or into its rows."""
    own, partner = (input, other) if is_left else (other, input)
    if own.ndim < 3 or not partner.requires_grad:
        return False
    if partner.ndim < 3 or (own.ndim == partner.ndim == 3 and len(partner) == 1 != len(own)):
        axes = views.axes(own)
        folded = axes[:-1] if is_left else [*axes[:-2], axes[-1]]
    else:
        batch = broadcast_shapes(input._shape[:-2], other._shape[:-2])
        axes = [(1, 0)] * len(batch) + views.axes(own)[:-2]
        pairs = zip(batch, axes[-len(batch) :], strict=True)
        folded = [(full, stride if size == full else 0) for full, (size, stride) in pairs]
    moving = [axis for axis in folded if axis[0] != 1]
    return any(outer != size * inner for (_, outer), (size, inner) in pairwise(moving))


def _kept(operand: Tensor, result: Tensor) -> Tensor:
    """A copy for the backward pass, which a later write to the operand does not spoil."""
    source = operand if result._has_values else result  # Without values, none need be copied.
    return allocate(operand._shape, operand.dtype, result.is_meta, source._array)


def _product_name(input: Tensor, other: Tensor) -> str:
    """PyTorch brings every product down to dot, mv, mm or bmm, and reshapes what that gives."""
    names = {(1, 1): "Dot", (2, 1): "Mv", (2, 2): "Mm"}
    if (input.ndim, other.ndim) == (1, 2):
        return "SqueezeBackward4"
    # A lone matrix with gradients is not stretched over a batch: the product is done transposed.
    is_lone = input.ndim == 2 or (input.ndim == other.ndim == 3 and len(input) == 1 != len(other))
    if is_lone and other.ndim > 2 and input.requires_grad:
        is_in_order = 1 in (input._shape[-2], other._shape[-1]) or 0 in other._shape[:-2]
        is_in_order |= 0 in (input._shape[-2], other._shape[-1])
        return "TransposeBackward0" if is_in_order else "CloneBackward0"
    return f"{names.get((input.ndim, other.ndim), 'UnsafeView')}Backward0"


_matmul_operator = entry_point("__matmul__", matmul)
# With an array, Python turns to NumPy next.
setattr(  # noqa: B010
    Tensor,
    "__matmul__",
    lambda left, right: NotImplemented if is_array(right) else _matmul_operator(left, right),
)


def _strict(name: str, orders: tuple[int, int], input: Tensor, other: Tensor) -> Tensor:
    if (input.ndim, other.ndim) != orders or input._shape[:-2] != other._shape[:-2]:
        raise (IndexError if name == "mv" and not input.ndim else RuntimeError)(
            f"{name} takes a {orders[0]}-D and a {orders[1]}-D tensor and does not broadcast, "
            f"so not {input._shape} and {other._shape}. matmul takes more."
        )
    return called(matmul(input, other), f"{name.title()}Backward0")


@operation()
def dot(input: Tensor, tensor: Tensor) -> Tensor:
    return _strict("dot", (1, 1), input, tensor)


@operation()
def mv(input: Tensor, vec: Tensor) -> Tensor:
    return _strict("mv", (2, 1), input, vec)


@operation()
def mm(input: Tensor, mat2: Tensor) -> Tensor:
    return _strict("mm", (2, 2), input, mat2)


@operation()
def bmm(input: Tensor, mat2: Tensor) -> Tensor:
    return _strict("bmm", (3, 3), input, mat2)


@operation("outer", "ger")
def outer(input: Tensor, vec2: Tensor) -> Tensor:
    if (input.ndim, vec2.ndim) != (1, 1):
        raise RuntimeError(f"outer takes two vectors, not {input._shape} and {vec2._shape}.")
    result = BINARY["mul"]("mul", reshape(input, (input.numel(), 1)), vec2)
    traced = links.outer_product(input._shape, vec2._shape, result._shape)
    return result._from(Kind.COMPUTED, [input, vec2], traced)


def by_labels(
    result: Tensor,
    output: Sequence[Label],
    operands: Sequence[Tensor],
    inputs: Sequence[Sequence[Label]],
) -> Tensor:
    traced = links.contracted([each._shape for each in operands], inputs, result._shape, output)
    return result._from(Kind.COMPUTED, operands, traced)
