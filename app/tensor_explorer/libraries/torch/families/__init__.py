"""The code shared by each family of similar operations, such as views, reductions and writes.

A family gives results their values, strides, gradients and links (maps of output to input
elements). An operation checks its arguments, then calls either one family or other operations.
"""
# ruff: noqa: F401
# mypy: implicit-reexport

from ..machinery.gradients import RESULT, Input
from .contraction import contract
from .fusion import fuse
from .gathering import RETURN_TYPES, choose, gather, join
from .pointwise import Kernel, is_single, layout_as, result_type, values_of
from .primitives import constant, per_matrix, primitive, reduce, relink, scan
from .scattering import REDUCTIONS, entries_of, scatter
from .views import (
    attach_to_base,
    axes,
    broadcast,
    check_broadcasts_to,
    check_writable,
    common_shape,
    restride,
    view,
    with_axes,
)
from .writes import overwrite, overwrite_indexed, overwrite_pointwise, store, store_lazily, write
