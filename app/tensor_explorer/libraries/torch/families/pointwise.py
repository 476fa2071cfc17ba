"""`Kernel`, which runs an element-wise operation with broadcasting, type promotion and strides."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any

import numpy as np

from ....traces import links
from ..machinery import allocate, dtypes, modes, needs_gradient, on_meta, strides
from ..machinery.budget import LARGE, SLOW_EXTRA, NotHeld
from ..machinery.composing import tensors_in
from ..machinery.gradients import Input, node_for, unsimulated_gradient
from ..machinery.tensors import Origin
from ..machinery.types import Array, DType, Formula, Kind, Layout, Shape, Tensor, TensorOrNumber
from .primitives import bind_formula
from .views import broadcast

Signature = tuple[DType, Shape | None, Shape]
"""An operand's type, shape and strides, which hash quickly. A plain number has no shape."""
Plan = tuple[DType, Layout, list[links.Link]]
"""The type to compute in, the result's layout, and each tensor's link (its map to the result)."""


def _signatures(operands: Sequence[TensorOrNumber]) -> list[Signature]:
    return [
        (each.dtype, each._shape, each._layout.strides)
        if isinstance(each, Tensor)
        else (dtypes.of_number(each), None, ())
        for each in operands
    ]


def _common_type(operands: Sequence[Signature]) -> DType:
    return dtypes.promote_groups(
        [dtype for dtype, shape, _ in operands if shape],
        [dtype for dtype, shape, _ in operands if shape == ()],
        [dtype for dtype, shape, _ in operands if shape is None],
    )


def result_type(*operands: TensorOrNumber) -> DType:
    """The promoted type. Tensors with axes outrank 0-d tensors, which outrank plain numbers."""
    return _common_type(_signatures(operands))


def values_of(operand: TensorOrNumber, dtype: DType) -> Array:
    if not isinstance(operand, Tensor):
        return dtypes.convert(operand, dtype)
    return operand._array() if operand.dtype is dtype else dtypes.convert(operand._array(), dtype)


def is_single(operand: TensorOrNumber) -> bool:
    """Whether an operand is a number, or a tensor with one element."""
    return not isinstance(operand, Tensor) or operand.numel() == 1


def _converted_layout(operand: Signature, dtype: DType) -> Layout:
    """An operand's layout once it has a type. For another type, that is the layout of a copy."""
    own, shape, steps = operand
    layout = Layout(shape or (), steps)
    return layout if own is dtype else strides.copy_layout(layout)


def layout_as(operand: TensorOrNumber, dtype: DType) -> Layout:
    return _converted_layout(_signatures([operand])[0], dtype)


@lru_cache(maxsize=1024)
def _plan(name: str, least: DType, sees_numbers: bool, *operands: Signature) -> Plan:
    shapes = [shape for _, shape, _ in operands if shape is not None]
    shape, common = broadcast(*shapes, operation=name), _common_type(operands)
    common = least if common.category < least.category else common
    seen = [_converted_layout(x, common) for x in operands if sees_numbers or x[1] is not None]
    return (
        common,
        strides.pointwise_layout(shape, seen),
        [links.elementwise(x, shape) for x in shapes],
    )


@dataclass(frozen=True, eq=False, repr=False, slots=True)
class Kernel:
    """An element-wise operation: a NumPy function, its gradients and its rules for types."""

    compute: Callable[..., Any]
    gradients: Sequence[Formula] = ()
    gives: DType | None = None
    """The result's type, if it is not the common one."""
    floats: bool = False
    """Whether integers are converted to floats first."""
    refuses: Sequence[dtypes.Category] = ()
    check: Callable[..., None] | None = None
    """A check of the operands, for a refusal that has its own message."""
    sees_numbers: bool = True
    """Whether a plain number takes part in choosing the strides, as a 0-d tensor would."""
    keeps_factor: bool = False
    """Whether a second operand of one element escapes being rounded to a 16-bit float first."""
    is_slow: bool = False
    """Whether it takes several times as long as arithmetic, as exp does."""

    def plan(self, operands: Sequence[TensorOrNumber]) -> Plan:
        if self.check:
            self.check(*operands)
        least = dtypes.default() if self.floats else dtypes.BOOL
        plan = _plan(modes.run.operation, least, self.sees_numbers, *_signatures(operands))
        if self.refuses and plan[0].category in self.refuses:
            raise dtypes.no_kernel(modes.run.operation, plan[0])
        return plan

    def values(self, operands: Sequence[TensorOrNumber], common: DType, size: int) -> Any:
        if size >= LARGE and not all(each._has_values for each in tensors_in(operands)):
            raise NotHeld  # Before the other operand is drawn for nothing.
        if self.keeps_factor and common.itemsize == 2 and common.is_floating_point:
            input, factor = operands
            exact = values_of(factor, dtypes.FLOAT32 if is_single(factor) else common)
            return self.compute(values_of(input, common).astype(np.float32), exact)
        return self.compute(*[values_of(each, common) for each in operands])

    def __call__(self, *operands: TensorOrNumber) -> Tensor:
        tensors = [each for each in operands if isinstance(each, Tensor)]
        common, layout, traced = self.plan(operands)
        values = partial(self.values, operands, common, layout.size)
        result = allocate(layout, self.gives or common, on_meta(*tensors), values)
        if self.is_slow and result._has_values:
            modes.run.budget.charge(layout.size, SLOW_EXTRA)
        result._origin = Origin(Kind.COMPUTED, tensors, traced)
        if result.dtype.has_gradients and needs_gradient(tensors):
            name = modes.run.operation
            gradients = self.gradients or [unsimulated_gradient(name)] * len(operands)
            known, inputs = (*operands, result), []
            for gradient, each in zip(gradients, operands, strict=False):
                if isinstance(each, Tensor) and each._wants_gradient():
                    link = links.elementwise(each._shape, layout.shape)
                    rule, saves, factors = bind_formula(gradient, each, known, common)
                    inputs.append(Input(each, link, rule, saves, factors, rereads=True))
            result._node = node_for(result, inputs) if inputs else None
        return result
