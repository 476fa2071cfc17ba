"""Finds the ways in which a tensor can be read as images.

A *reading* gives each axis a role: N for the images, H for rows, W for columns, C for channels.
"""

from ..core import Shape, Tensor

READINGS = ("HW", "HWC", "CHW", "NHWC", "NCHW")


def shape_readings(shape: Shape) -> list[str]:
    """The readings that fit a shape, likeliest first. A channel axis has size 1, 3 or 4."""
    ranks = {3: 0, 1: 1, 4: 2}
    channels = {r: shape[r.index("C")] if "C" in r else 1 for r in READINGS if len(r) == len(shape)}
    fitting = [reading for reading, count in channels.items() if count in ranks and all(shape)]
    return sorted(fitting, key=lambda reading: ranks[channels[reading]])


def tensor_readings(tensor: Tensor) -> list[str]:
    """The readings of a tensor's shape, or none unless it holds real numbers."""
    return shape_readings(tensor.shape) if tensor.has_values and tensor.dtype.kind in "buif" else []
