"""`F.interpolate`. Each output entry finds its place on the input's axis, and reads around it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .....errors import layers
from .....traces import recorder
from .....traces.model import Kind
from ....limits import NotSimulated
from ...machinery import dtypes
from ...machinery.arguments import checked
from ...machinery.graph import Array
from ...machinery.operations import operation
from ...machinery.tensors import Tensor
from ...machinery.types import Dims
from .pooling import adaptive_average
from .primitives import like_image
from .resampling import weighted_sums

_SMOOTH_MODES = {"linear": 1, "bilinear": 2, "bicubic": 2, "trilinear": 3}
_ROUGH_MODES = ("nearest", "nearest-exact", "area")


@dataclass(frozen=True)
class _Axis:
    """`size` cells become `count`. PyTorch finds places in `real`, which decides close calls."""

    size: int
    count: int
    factor: float | None
    align_corners: bool
    real: type[np.floating[Any]]

    @property
    def step(self) -> Any:
        if self.align_corners:
            return self.real(self.size - 1) / self.real(self.count - 1 or math.inf)
        return self.real(1 / self.factor) if self.factor else self.real(self.size) / self.count

    def _places(self, entries: Array) -> Any:
        half = 0 if self.align_corners else 0.5
        return (float(self.step) * (entries + half) - half).astype(self.real).astype(np.float64)

    def _cells(self, cells: Array) -> Array:
        return cells.astype(np.int64).clip(0, self.size - 1)

    def nearest(self, entries: Array) -> tuple[Array, None]:
        return self._cells((entries * float(self.step)).astype(np.float32)), None

    def nearest_exact(self, entries: Array) -> tuple[Array, None]:
        return self._cells(((entries + 0.5) * float(self.step)).astype(np.float32)), None

    def linear(self, entries: Array) -> tuple[Array, Array | None]:
        if self.size == self.count:
            return entries, None
        places = self._places(entries).clip(0, self.size - 1)
        cells = np.floor(places) + np.arange(2)
        return self._cells(cells), 1 - abs(cells - places)

    def cubic(self, entries: Array) -> tuple[Array, Array]:
        places = self._places(entries)
        cells = np.floor(places) + np.arange(-1, 3)
        return self._cells(cells), _cubic_weight(abs(cells - places), -0.75)

    def blurred(self, entries: Array, is_cubic: bool) -> tuple[Array, Array]:
        """With antialiasing, the filter grows as wide as the step."""
        width, centres = max(float(self.step), 1), float(self.step) * (entries + 0.5)
        reach = width * (2 if is_cubic else 1)
        cells = np.floor(centres - reach + 0.5) + np.arange(2 * math.ceil(reach) + 1)
        distances = abs(cells + 0.5 - centres) / width
        weights = _cubic_weight(distances, -0.5) if is_cubic else (1 - distances).clip(0)
        weights = weights * ((cells >= 0) & (cells < self.size))
        return self._cells(cells), weights / weights.sum(1, keepdims=True)


def _cubic_weight(distance: Array, slope: float) -> Array:
    """Keys's cubic, which is 1 at no distance, and has this slope where it crosses 0 at 1."""
    near = (distance - 1) * ((slope + 2) * distance**2 - distance - 1)
    far = slope * (distance - 1) * (distance - 2) ** 2
    return np.where(distance <= 1, near, np.where(distance < 2, far, 0))


def _for_each_axis(name: str, given: Any, input: Tensor) -> Sequence[Any]:
    spatial = input.ndim - 2
    if not isinstance(given, tuple | list):
        return [given] * spatial
    if len(given) != spatial:
        error = ValueError(
            f"interpolate resizes the axes after the batch and the channels. Shape {input._shape} "
            f"has {max(spatial, 0)} of them, but {name} has {len(given)}."
        )
        notes = layers.failed_axis_count(input._shape, len(given)) if 0 < len(given) < 4 else []
        raise recorder.explained(error, *notes)
    return given


def _check_mode(input: Tensor, mode: str, antialias: bool) -> None:
    spatial = input.ndim - 2
    if antialias and not (_SMOOTH_MODES.get(mode) == spatial == 2):
        raise ValueError("antialias is for the modes bilinear and bicubic, on a batch of pictures.")
    if mode not in (*_ROUGH_MODES, *_SMOOTH_MODES):
        modes = ", ".join((*_ROUGH_MODES, *_SMOOTH_MODES))
        refusal = NotSimulated if mode == "lanczos" else NotImplementedError
        raise refusal(f"The mode here is one of {modes}, not {mode!r}.")
    if spatial != (wanted := _SMOOTH_MODES.get(mode, min(max(spatial, 1), 3))):
        error = NotImplementedError(f"{mode} interpolation cannot take shape {input._shape}.")
        raise recorder.explained(error, *layers.failed_axis_count(input._shape, wanted))


@operation(on=["functional"])
def interpolate(
    input: Tensor,
    size: Any = None,
    scale_factor: Any = None,
    mode: str = "nearest",
    align_corners: bool | None = None,
    recompute_scale_factor: Any = None,
    antialias: Any = False,
) -> Tensor:
    if mode in _ROUGH_MODES and align_corners is not None:
        raise ValueError(f"align_corners is for modes that blend cells, and {mode} does not.")
    if (size is None) == (scale_factor is None):
        raise ValueError("interpolate takes either a size or a scale_factor.")
    own, factors = input._shape[2:], []
    if size is not None:
        if recompute_scale_factor:
            raise ValueError("With a size, there is no scale factor to recompute.")
        sizes: Dims = checked("interpolate", "size", "Ints", _for_each_axis("size", size, input))
    else:
        given = _for_each_axis("scale_factor", scale_factor, input)
        factors = [checked("interpolate", "scale_factor", "float", each) for each in given]
        sizes = tuple(math.floor(cells * each) for cells, each in zip(own, factors, strict=True))
    _check_mode(input, mode, antialias)
    if min(*own, *sizes, input._shape[1]) < 1:
        raise RuntimeError(
            f"Only the batch may be empty, but {input._shape} is resized to {sizes}."
        )
    is_nearest = mode.startswith("nearest")
    if input.dtype is dtypes.UINT8 and not is_nearest:
        raise NotSimulated(f"{mode} interpolation of uint8 is not simulated here. Use .float().")
    if not (input.is_floating_point() or input.dtype is dtypes.UINT8):
        raise dtypes.no_kernel("interpolate", input.dtype)
    if mode == "area":
        averaged: Tensor = adaptive_average(input, sizes)
        return averaged
    if recompute_scale_factor or not factors:
        factors = [None] * len(own)
    real = np.float64 if input.dtype is dtypes.FLOAT64 else np.float32
    axes = [
        _Axis(*each, bool(align_corners), real) for each in zip(own, sizes, factors, strict=True)
    ]
    if any(_kernels_disagree(axis, mode, antialias) for axis in axes):
        raise NotSimulated(
            f"With a factor of {scale_factor}, {own} becomes {sizes}, and there PyTorch's kernels "
            "disagree on which cells to read. Give a size instead."
        )
    if antialias and sizes[0] > 1 == sizes[1]:
        raise NotSimulated("Antialiasing down to a single column is not simulated here.")
    reads = [_reads(axis, mode, antialias) for axis in axes]
    name = f"Upsample{mode.title().replace('-', '')}{len(own)}D{'Aa' if antialias else ''}Backward0"
    layout = like_image(input, (*input._shape[:2], *sizes))
    return weighted_sums(
        name, input, reads, layout, kind=Kind.COPY if is_nearest else Kind.COMPUTED
    )


def _kernels_disagree(axis: _Axis, mode: str, antialias: bool) -> bool:
    """Some take a short cut for a size that stays or doubles, whatever the factor was."""
    short_cuts = {1, 2} if mode == "nearest" else {1} if antialias or mode == "bicubic" else set()
    ratio = axis.count / axis.size
    return axis.size > 1 and ratio in short_cuts and axis.factor not in (None, ratio)


def _reads(axis: _Axis, mode: str, antialias: bool) -> Any:
    if antialias:
        return lambda entries: axis.blurred(entries, mode == "bicubic")
    by_mode = {"nearest": axis.nearest, "nearest-exact": axis.nearest_exact, "bicubic": axis.cubic}
    return by_mode.get(mode, axis.linear)
