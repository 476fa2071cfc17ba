"""The families of operations. Each states once how its members get their values, strides, links,
gradients and saved tensors.

An operation checks its arguments, and then either calls one family or other operations.
"""

from ..machinery.gradients import RESULT, Input
from .contraction import contract
from .fusion import fuse
from .gathering import choose, gather, join
from .pointwise import Kernel
from .primitives import constant, per_matrix, primitive, relink, scan
from .reduction import reduce
from .scattering import scatter
from .views import restride, view
from .writes import overwrite, overwrite_indexed, overwrite_pointwise, write

__all__ = [
    "RESULT",
    "Input",
    "Kernel",
    "choose",
    "constant",
    "contract",
    "fuse",
    "gather",
    "join",
    "overwrite",
    "overwrite_indexed",
    "overwrite_pointwise",
    "per_matrix",
    "primitive",
    "reduce",
    "relink",
    "restride",
    "scan",
    "scatter",
    "view",
    "write",
]
