"""The tensor model that the lessons teach.

Three words are used the same way everywhere. An *index* has one number for each axis. A *logical
offset* counts elements in reading order, last axis fastest. A *storage position* says where an
element is really kept.
"""

from .errors import TensorError
from .layout import Index, Layout, Shape
from .tensor import MAX_ELEMENTS, Storage, Tensor

__all__ = ["MAX_ELEMENTS", "Index", "Layout", "Shape", "Storage", "Tensor", "TensorError"]
