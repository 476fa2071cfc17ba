"""`F.interpolate`, which resizes by making each output from nearby input positions (cells)."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from .....errors import layers
from .....traces import recorder
from .....traces.links.resizing import ResizedAxis
from ...families.windows import resample
from ...machinery import NotSimulated, check_argument, dtypes, strides
from ...machinery.operations import FUNCTIONAL
from ...machinery.types import Kind, Tensor
from . import pooling  # noqa: F401 (the mode "area" is one of its functions)
from .helpers import functional

_SMOOTH_MODES = {"linear": 1, "bilinear": 2, "bicubic": 2, "trilinear": 3}
"""The modes that blend cells, with the number of axes that each resizes."""
_ROUGH_MODES = ("nearest", "nearest-exact", "area")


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
        raise recorder.attach_notes(error, *notes)
    return given


def _check_mode(input: Tensor, mode: str, antialias: bool) -> None:
    spatial = input.ndim - 2
    if antialias and not (_SMOOTH_MODES.get(mode) == spatial == 2):
        raise ValueError("antialias is for the modes bilinear and bicubic, on a batch of pictures.")
    if mode not in (modes := (*_ROUGH_MODES, *_SMOOTH_MODES)):
        refusal = NotSimulated if mode == "lanczos" else NotImplementedError
        raise refusal(f"The mode here is one of {', '.join(modes)}, not {mode!r}.")
    if spatial != (wanted := _SMOOTH_MODES.get(mode, min(max(spatial, 1), 3))):
        error = NotImplementedError(f"{mode} interpolation cannot take shape {input._shape}.")
        raise recorder.attach_notes(error, *layers.failed_axis_count(input._shape, wanted))


@functional
def interpolate(
    input: Tensor,
    size: Any = None,
    scale_factor: Any = None,
    mode: str = "nearest",
    align_corners: bool | None = None,
    recompute_scale_factor: Any = None,
    antialias: Any = False,
) -> Any:
    if mode in _ROUGH_MODES and align_corners is not None:
        raise ValueError(f"align_corners is for modes that blend cells, and {mode} does not.")
    if (size is None) == (scale_factor is None):
        raise ValueError("interpolate takes either a size or a scale_factor.")
    shape, own, factors = input._shape, input._shape[2:], []
    if size is not None:
        if recompute_scale_factor:
            raise ValueError("With a size, there is no scale factor to recompute.")
        sizes = check_argument("interpolate", "size", "Ints", _for_each_axis("size", size, input))
    else:
        given = _for_each_axis("scale_factor", scale_factor, input)
        factors = [check_argument("interpolate", "scale_factor", "float", each) for each in given]
        sizes = tuple(math.floor(cells * each) for cells, each in zip(own, factors, strict=True))
    _check_mode(input, mode, antialias)
    if min(*shape[1:], *sizes) < 1:
        raise RuntimeError(f"Only the batch may be empty, but {shape} is resized to {sizes}.")
    kind = Kind.COPY if mode.startswith("nearest") else Kind.COMPUTED
    if input.dtype is dtypes.UINT8 and kind is Kind.COMPUTED:
        raise NotSimulated(f"{mode} interpolation of uint8 is not simulated here. Use .float().")
    if not (input.is_floating_point() or input.dtype is dtypes.UINT8):
        raise dtypes.no_kernel("interpolate", input.dtype)
    if mode == "area":
        return FUNCTIONAL[f"adaptive_avg_pool{len(own)}d"](input, sizes)
    if recompute_scale_factor or not factors:
        factors = [None] * len(own)
    real = np.float64 if input.dtype is dtypes.FLOAT64 else np.float32
    resized = zip(own, sizes, factors, strict=True)
    axes = [ResizedAxis(*each, mode, bool(align_corners), antialias, real) for each in resized]
    if any(axis.is_ambiguous() for axis in axes):
        raise NotSimulated(
            f"With a factor of {scale_factor}, {own} becomes {sizes}, and there PyTorch's kernels "
            "disagree on which cells to read. Give a size instead."
        )
    if antialias and sizes[0] > 1 == sizes[1]:
        raise NotSimulated("Antialiasing down to a single column is not simulated here.")
    layout = strides.in_format_of(input._layout, (*shape[:2], *sizes))
    return resample(input, [axis.reads for axis in axes], layout, kind=kind)
