"""Applies a link (an input-to-output element map) to a whole array, for copies and gradients."""

from __future__ import annotations

from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...core import Layout, Storage, Tensor
from .chains import SameCells
from .link import Filtered, Link, Untraced, WithAxisMap, _Deferred
from .lookups import LookupLink
from .strided import StridedLink, rearranged


def copy_elements(link: Link | None, values: NDArray[Any], fill: Any = 0) -> NDArray[Any]:
    """Build the output by copying each element's one source, or `fill` where it has none.

    It may be a view of `values`, so it is only for reading.
    """
    match link:
        case _Deferred(_link=inner) | WithAxisMap(inner):
            return copy_elements(inner, values, fill)
        case Filtered(inner, keeps):
            copied = copy_elements(inner, values, fill)
            indices: Any = np.indices(copied.shape, np.int32, sparse=True)
            return np.where(keeps(indices), copied, np.array(fill, copied.dtype))
        case StridedLink(_, shape, reads, writes):
            stored = np.ascontiguousarray(values).reshape(-1).view(np.uint8)
            read = Tensor(reads, Storage(stored.nbytes, stored), values.dtype).array()
            if writes.is_contiguous and writes.size == prod(shape):
                return read.reshape(shape)
            output = Tensor.of(np.broadcast_to(np.array(fill, values.dtype), shape))
            output.with_layout(writes).array()[...] = read
            return output.array()
        case SameCells(input, output) if input == Layout.contiguous(input.shape):
            return copy_elements(rearranged(input.shape, output, output.shape), values, fill)
        case LookupLink():
            return _look_up(link, values.reshape(link.input_shape))
    raise Untraced


def _look_up(link: LookupLink, values: NDArray[Any]) -> NDArray[Any]:
    """Follow a lookup, which must take each of its sliced axes whole."""
    axes = [axis for axis in range(values.ndim) if axis not in link.sliced]
    leading = np.moveaxis(values, axes, range(len(axes)))
    sizes, table = leading.shape[: len(axes)], link.table.astype(np.intp, copy=False)
    # Merging the looked-up axes may copy the whole input, which a few elements are not worth.
    if len(axes) > 1 and table.size * len(axes) < prod(sizes):
        found = leading[np.unravel_index(table, sizes)]
    else:
        found = leading.reshape(prod(sizes), *leading.shape[len(axes) :])[table]
    return np.moveaxis(found, range(table.ndim), link.table_axes)
