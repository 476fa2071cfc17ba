"""Finds the ways in which a tensor can be read as images.

A *reading* gives each axis a role: N for the images, H for rows, W for columns, C for channels.
"""

import numpy as np

from ..core import Shape, Tensor

READINGS = ("HW", "HWC", "CHW", "NHWC", "NCHW")
MIN_PHOTO_SIDE = 16
"""Unless asked otherwise, only a tensor at least this high and wide is shown as a picture."""


def shape_readings(shape: Shape) -> list[str]:
    """The readings that fit a shape, likeliest first. A channel axis has size 1, 3 or 4."""
    ranks = {3: 0, 1: 1, 4: 2}
    channels = {r: shape[r.index("C")] if "C" in r else 1 for r in READINGS if len(r) == len(shape)}
    fitting = [reading for reading, count in channels.items() if count in ranks and all(shape)]
    return sorted(fitting, key=lambda reading: ranks[channels[reading]])


def tensor_readings(tensor: Tensor) -> list[str]:
    """The readings of a tensor's shape, or none unless it holds real numbers."""
    return shape_readings(tensor.shape) if tensor.has_values and tensor.dtype.kind in "buif" else []


def has_photo_size(shape: Shape, reading: str) -> bool:
    return min(shape[reading.index(role)] for role in "HW") >= MIN_PHOTO_SIDE


def photo_reading(tensor: Tensor) -> str:
    """The reading in which a tensor shows a real picture, or else "".

    In a picture, the steps between neighbouring pixels vary less than the pixels do. In noise they
    vary more, and in a tensor that was filled by counting they do not vary at all.
    """
    # Values that are still to be computed are random or all alike.
    for reading in tensor_readings(tensor) if tensor.storage.source is None else ():
        if has_photo_size(tensor.shape, reading):
            plane = tensor.array()[tuple(slice(1024) if role in "HW" else 0 for role in reading)]
            with np.errstate(all="ignore"):
                levels = plane.astype(np.float32)
                steps = [np.diff(levels, axis=axis).std() / levels.std() for axis in (0, 1)]
            if all(0.001 < step < 1 for step in steps):
                return reading
    return ""
