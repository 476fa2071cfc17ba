"""x"""

from math import prod

from ...core import Shape, TensorError
from .parsing import parse_shape
from .settings import Parsed

MAX_COUNT = 10**15
"""The libraries can describe a tensor of this many elements without overflowing."""


def _bulk(shape: Shape) -> int:
    """The size, with empty axes counted as 1: the other axes still need strides."""
    return prod(max(size, 1) for size in shape)


def countable(shape: Shape) -> Shape:
    if _bulk(shape) > MAX_COUNT:
        raise TensorError(f"Shape {shape} is too large: keep its product within {MAX_COUNT:,}.")
    return shape


def countable_setting(default: Shape) -> Parsed[Shape]:
    return Parsed(default, lambda text: countable(parse_shape(text)))
