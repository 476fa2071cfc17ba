"""Says which input positions (cells) each output reads along one axis of a pooling or a resize."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .windows import Reads, WindowAxis

Array = NDArray[Any]
PooledAxis = tuple[Reads, int]
"""The input positions that each window reads along one axis, and the number of windows."""


def sliding(axis: WindowAxis) -> PooledAxis:
    return lambda windows: (axis.cell(windows, np.arange(axis.kernel)), None), axis.windows


def adaptive(size: int, count: int) -> PooledAxis:
    def reads(windows: Array) -> tuple[Array, None]:
        cells = windows * size // count + np.arange(size // count + 2 * bool(size % count))
        return np.where(cells * count < (windows + 1) * size, cells, -1), None

    return reads, count


@dataclass(frozen=True)
class ResizedAxis:
    """An axis that is resized from `size` cells to `count`."""

    size: int
    count: int
    factor: float | None
    mode: str
    align_corners: bool
    antialias: bool
    real: type[np.floating[Any]]
    """The type in which PyTorch finds places on the axis. Its rounding decides close calls."""

    def reads(self, outputs: Array) -> tuple[Array, Array | None]:
        """The cells that a column of outputs read, and their weights."""
        cells, weights = self._unclipped_reads(outputs, float(self._step()))
        return cells.astype(np.int64).clip(0, self.size - 1), weights

    def _step(self) -> Any:
        if self.align_corners:
            return self.real(self.size - 1) / self.real(self.count - 1 or math.inf)
        return self.real(1 / self.factor) if self.factor else self.real(self.size) / self.count

    def _unclipped_reads(self, outputs: Array, step: float) -> tuple[Array, Array | None]:
        half = 0 if self.align_corners or self.mode == "nearest" else 0.5
        if self.mode.startswith("nearest"):
            return ((outputs + half) * step).astype(np.float32), None
        if self.antialias:
            return self._antialiased_reads(step * (outputs + 0.5), max(step, 1))
        places = (step * (outputs + half) - half).astype(self.real).astype(np.float64)
        if self.mode == "bicubic":
            cells = np.floor(places) + np.arange(-1, 3)
            return cells, _cubic_weight(abs(cells - places), -0.75)
        if self.size == self.count:
            return outputs, None
        places = places.clip(0, self.size - 1)
        cells = np.floor(places) + np.arange(2)
        return cells, 1 - abs(cells - places)

    def _antialiased_reads(self, centres: Array, width: float) -> tuple[Array, Array]:
        """Read with a filter that is stretched to `width`, the distance between two outputs."""
        is_cubic = self.mode == "bicubic"
        reach = width * (2 if is_cubic else 1)
        cells = np.floor(centres - reach + 0.5) + np.arange(2 * math.ceil(reach) + 1)
        distances = abs(cells + 0.5 - centres) / width
        weights = _cubic_weight(distances, -0.5) if is_cubic else (1 - distances).clip(0)
        weights = weights * ((cells >= 0) & (cells < self.size))
        return cells, weights / weights.sum(1, keepdims=True)

    def is_ambiguous(self) -> bool:
        """Whether only some kernels would ignore the factor, since the size stays or doubles."""
        ratio, is_filtered = self.count / self.size, self.antialias or self.mode == "bicubic"
        has_short_cut = ratio in (1, 2) if self.mode == "nearest" else is_filtered and ratio == 1
        return self.size > 1 and has_short_cut and self.factor not in (None, ratio)


def _cubic_weight(distance: Array, slope: float) -> Array:
    """Keys's cubic filter, which is 1 at distance 0, and crosses 0 at 1 with this slope."""
    near = (distance - 1) * ((slope + 2) * distance**2 - distance - 1)
    far = slope * (distance - 1) * (distance - 2) ** 2
    return np.where(distance <= 1, near, np.where(distance < 2, far, 0))
