"""The types that annotate operations' parameters. `arguments.py` has a check for each by name."""
# ruff: noqa: F401
# mypy: implicit-reexport

from collections.abc import Callable
from typing import Any

from ....core import Layout, Shape
from ....traces.model import Kind
from .devices import Device
from .dtypes import DType, Number
from .graph import Array
from .strides import MemoryFormat
from .tensors import Tensor

Ints = tuple[int, ...]
Dims = tuple[int, ...]
"""Like Ints, but the caller may give a single number."""
Tensors = tuple[Tensor, ...]
TensorOrNumber = Tensor | Number
Form = Callable[..., bool]
"""One of PyTorch's overloads: a function with its parameters, which says whether it takes the
arguments. A default of `...` means that None is not taken."""
Formula = Callable[..., Any]
"""A gradient, as a function of `g`, the result's gradient, and of any of the operands `x`, `y` and
`z` and the result `out`. The ones that it names are what PyTorch saves for it."""
