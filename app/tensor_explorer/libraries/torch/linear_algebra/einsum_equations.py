"""einsum, computed with the views, sums and matrix products that PyTorch uses for it."""

from __future__ import annotations

import re
import string
from collections.abc import Sequence
from math import prod
from typing import Any

from ....traces import links
from ....traces.links import Label
from .. import families
from ..families import axes, with_axes
from ..families.views import Axis
from ..machinery import NotSimulated, check_argument, dtypes, operation
from ..machinery.types import Kind, Shape, Tensor, Tensors
from ..pointwise.arithmetic import mul
from ..reductions.aggregates import sum_along
from ..views_and_copies.reshaping import reshape, view_with_shape
from ..views_and_copies.views import permute
from .products import matmul

_LETTERS = string.ascii_uppercase + string.ascii_lowercase


def _parse(equation: str, shapes: Sequence[Shape]) -> tuple[list[list[Label]], list[Label]]:
    left, _, right = equation.replace(" ", "").partition("->")
    terms = left.split(",")
    if not all(re.fullmatch(r"[a-zA-Z]*(\.\.\.)?[a-zA-Z]*", term) for term in [*terms, right]):
        raise RuntimeError(f"In {equation!r}, each term must be letters, with at most one ...")
    if len(terms) != len(shapes):
        raise RuntimeError(f"{equation!r} is for {len(terms)} operands, not {len(shapes)}.")
    inputs, output = links.einsum_labels(equation, [*map(len, shapes)])
    for term, labels, shape in zip(terms, inputs, shapes, strict=True):
        if len(labels) != len(shape):
            raise RuntimeError(f"{term!r} does not have one letter for each axis of {shape}.")
    if len(set(output)) < len(output) or set(right) - set(left) - {"."}:
        raise RuntimeError(f"Each letter of {right!r} must appear once there, and in an input.")
    return inputs, output


@operation("permute", on=())
@families.view
def _align_axes(operand: Tensor, labels: list[Label], order: list[Label]) -> Tensor:
    """A view with one axis for each label in `order`. A repeated label is a diagonal."""
    found: dict[Label, Axis] = {}
    for label, (size, stride) in zip(labels, axes(operand), strict=True):
        earlier_size, earlier_stride = found.get(label, (size, 0))
        if earlier_size != size:
            raise RuntimeError(f"{label!r} is repeated over sizes {earlier_size} and {size}.")
        found[label] = (size, earlier_stride + stride)
    return with_axes(operand, [found.get(label, (1, 1)) for label in order])


def _contract(left: Tensor, right: Tensor, summed: list[int]) -> Tensor:
    """Multiply and sum by one batched matrix product, as PyTorch does: that sets the strides."""
    if not summed:
        return mul(left, right)
    batch: list[int] = []
    rows: list[int] = []
    columns: list[int] = []
    for axis, (own, other) in enumerate(zip(left._shape, right._shape, strict=True)):
        if axis not in summed:
            (columns if own == 1 else rows if other == 1 else batch).append(axis)
    if rows and columns and columns[-1] < rows[0]:
        left, right, rows, columns = right, left, columns, rows

    def matrices(operand: Tensor, *groups: list[int]) -> Tensor:
        sizes = tuple(prod(operand._shape[axis] for axis in group) for group in groups[:3])
        return reshape(permute(operand, tuple(a for group in groups for a in group)), sizes)

    product = matmul(
        matrices(left, batch, rows, summed, columns), matrices(right, batch, summed, columns, rows)
    )
    order = batch + rows + summed + columns
    sizes = [1 if a in summed else (right if a in columns else left)._shape[a] for a in order]
    return permute(view_with_shape(product, tuple(sizes)), tuple(map(order.index, sorted(order))))


def _from_sublists(*given: Any) -> tuple[str, tuple[Any, ...]]:
    """The equation and the operands of einsum(a, [0, 1], b, [1, 2], [0, 2])."""

    def spelled(labels: Any) -> str:
        if any(label is not ... and label not in range(len(_LETTERS)) for label in labels):
            raise ValueError(f"The labels of axes are numbers from 0 to 51, not {labels}.")
        return "".join("..." if label is ... else _LETTERS[label] for label in labels)

    output = f"->{spelled(given[-1])}" if len(given) % 2 else ""
    return ",".join(map(spelled, given[1::2])) + output, given[:-1:2]


@operation(on=["torch"])
def einsum(equation: Any, *operands: Any) -> Tensor:
    if not operands:
        raise ValueError("einsum needs an equation and at least one tensor.")
    if isinstance(operands[0], tuple | list) and not isinstance(equation, Tensor):
        operands = operands if operands[1:] else tuple(operands[0])
    if isinstance(equation, Tensor):
        equation, operands = _from_sublists(equation, *operands)
    equation = check_argument("einsum", "equation", "str", equation)
    return _einsum(equation, check_argument("einsum", "operands", "Tensors", operands))


def _einsum(equation: str, operands: Tensors) -> Tensor:
    inputs, output = _parse(equation, [operand._shape for operand in operands])
    if len(operands) > 1 and any(operand.dtype is dtypes.BOOL for operand in operands):
        raise NotSimulated("einsum of booleans is not simulated here. Convert with .float().")
    hidden = {label for labels in inputs for label in labels} - set(output)
    order = output + sorted(hidden, key=lambda label: (isinstance(label, str), label))
    parts = [_align_axes(*pair, order) for pair in zip(operands, inputs, strict=True)]
    for label, *sizes in zip(order, *(part._shape for part in parts), strict=True):
        if len(clash := set(sizes) - {1}) > 1:
            name = repr(label) if isinstance(label, str) else "..."
            raise RuntimeError(f"In {equation!r}, {name} has the sizes {sorted(clash)} at once.")
    result, hidden_axes = parts[0], range(len(output), len(order))
    for done, part in enumerate(parts[1:], start=2):
        # An axis is summed as soon as no later operand has it.
        due = [a for a in hidden_axes if all(later._shape[a] == 1 for later in parts[done:])]
        shared = [a for a in due if result._shape[a] != 1 != part._shape[a]]
        result, part = (
            _sum_over(each, [a for a in due if a not in shared and each._shape[a] != 1])
            for each in (result, part)
        )
        result = _contract(result, part, shared)
    if hidden and len(parts) == 1:
        result = sum_along(result, tuple(hidden_axes))
    elif hidden:
        result = view_with_shape(result, result._shape[: len(output)])
    is_view = len(parts) == 1 and not hidden
    return result if is_view else link_by_labels(result, output, operands, inputs)


def link_by_labels(
    result: Tensor,
    output: Sequence[Label],
    operands: Sequence[Tensor],
    inputs: Sequence[Sequence[Label]],
) -> Tensor:
    """Record which operand elements each result element comes from, by their axes' labels."""
    traced = links.contracted([each._shape for each in operands], inputs, result._shape, output)
    return families.relink(result, Kind.COMPUTED, *zip(operands, traced, strict=True))


def _sum_over(operand: Tensor, over: list[int]) -> Tensor:
    return sum_along(operand, tuple(over), keepdim=True) if over else operand
