"""Limits the number of elements in a typed shape, for explorers that store no values."""

from math import prod

from ...core import Shape, TensorError
from .parsing import parse_shape
from .settings import ParsedSetting

MAX_COUNT = 10**15
"""NumPy and PyTorch can describe a tensor of this many elements without overflowing."""


def nonzero_size(shape: Shape) -> int:
    """The product of a shape with empty axes counted as 1, since the others still need strides."""
    return prod(max(size, 1) for size in shape)


def check_size(shape: Shape) -> Shape:
    if nonzero_size(shape) > MAX_COUNT:
        raise TensorError(f"Shape {shape} is too large: keep its product within {MAX_COUNT:,}.")
    return shape


def bounded_shape_setting(default: Shape) -> ParsedSetting[Shape]:
    return ParsedSetting(default, lambda text: check_size(parse_shape(text)))
