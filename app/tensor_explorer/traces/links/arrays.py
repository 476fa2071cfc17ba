"""Follows a link for a whole array at once, which gives a copy's values and its gradient."""

from __future__ import annotations

from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...core import Tensor
from .link import Coursed, Filtered, Link, Untraced, _Deferred
from .lookups import Lookup
from .strided import StridedLink


def copy_elements(link: Link | None, values: NDArray[Any], fill: Any = 0) -> NDArray[Any]:
    """The output of a link in which each element has one source, or none and is then `fill`."""
    match link:
        case _Deferred(_link=inner) | Coursed(inner):
            return copy_elements(inner, values, fill)
        case Filtered(inner, keeps):
            copied = copy_elements(inner, values, fill)
            indices: Any = np.indices(copied.shape, sparse=True)
            return np.where(keeps(indices), copied, np.array(fill, copied.dtype))
        case StridedLink(_, shape, reads, writes):
            output = Tensor.of(np.broadcast_to(np.array(fill, values.dtype), shape))
            output.with_layout(writes).array()[...] = Tensor.of(values).with_layout(reads).array()
            return output.array()
        case Lookup():
            return _look_up(link, values.reshape(link.input_shape))
    raise Untraced


def _look_up(link: Lookup, values: NDArray[Any]) -> NDArray[Any]:
    """The lookup must take each of its sliced axes whole."""
    axes = [axis for axis in range(values.ndim) if axis not in link.sliced]
    leading = np.moveaxis(values, axes, range(len(axes)))
    rows = leading.reshape(prod(leading.shape[: len(axes)]), *leading.shape[len(axes) :])
    return np.moveaxis(rows[link.table.astype(np.intp)], range(link.table.ndim), link.table_axes)
