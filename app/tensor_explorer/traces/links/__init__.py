"""Links, which say which input elements of an operation make which output elements.

There is one rule for each kind of operation. A rule takes shapes and plain arguments that a library
has already accepted, and no tensors. So every library uses the same rules, and a link costs little
until it is followed.
"""

from .chains import Inverse, SameCells, chained, in_turn, untouched
from .copies import (
    PAD_MODES,
    fortran_order,
    joined,
    on_diagonal,
    pad_overlap,
    padded,
    repeated,
    repeated_reads,
    rolled,
    tiled,
    tiled_reads,
    triangle,
)
from .link import AxesOnly, Filtered, Link, LinkSearchLimit, Untraced, WithAxisMap
from .lookups import (
    LookupLink,
    assigned,
    chosen_where,
    gathered,
    gathered_axes_only,
    indexed,
    looked_up_axes_only,
    taken,
)
from .strided import by_labels, elementwise, rearranged, reduced, same_order
from .sums import (
    Label,
    across_product,
    contracted,
    einsum_labels,
    lanes,
    matrix_product,
    outer_product,
    running,
)

__all__ = [
    "PAD_MODES",
    "AxesOnly",
    "Filtered",
    "Inverse",
    "Label",
    "Link",
    "LinkSearchLimit",
    "LookupLink",
    "SameCells",
    "Untraced",
    "WithAxisMap",
    "across_product",
    "assigned",
    "by_labels",
    "chained",
    "chosen_where",
    "contracted",
    "einsum_labels",
    "elementwise",
    "fortran_order",
    "gathered",
    "gathered_axes_only",
    "in_turn",
    "indexed",
    "joined",
    "lanes",
    "looked_up_axes_only",
    "matrix_product",
    "on_diagonal",
    "outer_product",
    "pad_overlap",
    "padded",
    "rearranged",
    "reduced",
    "repeated",
    "repeated_reads",
    "rolled",
    "running",
    "same_order",
    "taken",
    "tiled",
    "tiled_reads",
    "triangle",
    "untouched",
]
