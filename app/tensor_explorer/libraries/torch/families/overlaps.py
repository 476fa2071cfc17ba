"""Checks for an in-place write whose target overlaps itself or an input in memory."""

from __future__ import annotations

import numpy as np

from ..machinery import NotSimulated, strides
from ..machinery.allocating import check_fits
from ..machinery.types import Layout, Tensor
from .views import axes


def check_not_expanded(target: Tensor) -> None:
    if not target._layout.is_contiguous and strides.is_expanded(target._layout):
        raise RuntimeError(
            f"With strides {target._layout.strides}, several elements are the same stored one, "
            "so PyTorch refuses to write to them all. Call clone() first."
        )


def check_no_partial_overlap(target: Tensor, source: Tensor, same_is_fine: bool = True) -> None:
    """Raise for the overlaps that PyTorch detects, which are between tensors without gaps."""
    if not _may_overlap(target, source):
        return
    has_same_strides = target._layout.strides == source._layout.strides
    if same_is_fine and has_same_strides and _byte_range(target) == _byte_range(source):
        return
    if strides.is_dense(target._layout) and strides.is_dense(source._layout):
        raise RuntimeError(
            "The tensor being written overlaps one being read, so the result would depend on the "
            "order of the writes. Call clone() on the one being read."
        )


def check_order_is_irrelevant(target: Tensor, *sources: Tensor, aligned: bool = True) -> None:
    """Raise NotSimulated for overlaps that PyTorch misses, where the order of writes matters.

    If the sources are `aligned` with the target, an element may be computed from itself.
    """
    if not target._has_values:
        return
    overlaps_source = any(
        _may_overlap(target, source)
        and not (aligned and _same_elements(target, source))
        and np.shares_memory(target._core.memory(), source._core.memory())
        for source in sources
    )
    if overlaps_source or _repeats_positions(target._layout):
        raise NotSimulated(
            "This write overlaps itself or what it reads. PyTorch raises no error, but its result "
            "depends on the order of the writes, which is not simulated here. Use clone() first."
        )


def _byte_range(tensor: Tensor) -> tuple[int, int]:
    reach = tensor._layout.reach
    return reach.start * tensor.itemsize, reach.stop * tensor.itemsize


def _may_overlap(target: Tensor, source: Tensor) -> bool:
    if target._core.storage is not source._core.storage:
        return False
    starts, stops = zip(_byte_range(target), _byte_range(source), strict=True)
    return max(starts) < min(stops)


def _same_elements(target: Tensor, source: Tensor) -> bool:
    pairs = zip(axes(target)[::-1], [*axes(source)[::-1], *[(1, 0)] * target.ndim], strict=False)
    aligned = all(own == other or own[0] == 1 for own, other in pairs)
    return aligned and _byte_range(target) == _byte_range(source)


def _repeats_positions(layout: Layout) -> bool:
    if layout.is_contiguous:
        return False
    covered, interleaved = 0, False
    for stride, size in sorted(zip(layout.strides, layout.shape, strict=True)):
        interleaved |= size > 1 and stride <= covered
        covered += (size - 1) * stride
    if not interleaved or not layout.size:
        return False
    check_fits(layout.shape)
    grid = np.indices(layout.shape, np.int64, sparse=True)
    positions = sum(entries * stride for entries, stride in zip(grid, layout.strides, strict=True))
    return np.unique(positions).size < layout.size
