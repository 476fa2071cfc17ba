"""The types that operations are annotated with. `arguments.py` has a check for each."""

from ....core import Layout as Layout
from ....core import Shape as Shape
from .devices import Device as Device
from .dtypes import DType as DType
from .dtypes import Number as Number
from .graph import Array as Array
from .strides import MemoryFormat as MemoryFormat
from .tensors import Tensor as Tensor

Ints = tuple[int, ...]
Dims = tuple[int, ...]
"""Like Ints, but the caller may give a single number."""
Tensors = tuple[Tensor, ...]
TensorOrNumber = Tensor | Number
