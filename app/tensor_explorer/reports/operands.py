"""Helpers that the text and JSON reports share, so that both describe a tensor alike."""

import math

from ..core import Tensor
from ..traces.model import Operand

MAX_VALUES = 10_000


def shows_values(tensor: Tensor) -> bool:
    """Whether the tensor has values, and few enough to list."""
    # An empty tensor can still be a million empty lists.
    lists = math.prod(tensor.shape[: tensor.shape.index(0)] if 0 in tensor.shape else tensor.shape)
    return tensor.has_values and lists <= MAX_VALUES


def offset_of(operand: Operand) -> int | None:
    """The offset in the same unit as the strides, or None if those are not whole elements."""
    if operand.byte_strides is not None:
        return None
    unit = operand.tensor.dtype.itemsize if operand.library == "numpy" else 1
    return operand.tensor.layout.offset * unit
