"""x"""

from ..core import Shape, Tensor

READINGS = ("HW", "HWC", "CHW", "NHWC", "NCHW")


def readings(shape: Shape) -> list[str]:
    """The readings that fit a shape, likeliest first: a channel axis has size 1, 3 or 4."""
    ranks = {3: 0, 1: 1, 4: 2}
    channels = {r: shape[r.index("C")] if "C" in r else 1 for r in READINGS if len(r) == len(shape)}
    fitting = [reading for reading, count in channels.items() if count in ranks and all(shape)]
    return sorted(fitting, key=lambda reading: ranks[channels[reading]])


def tensor_readings(tensor: Tensor) -> list[str]:
    return readings(tensor.shape) if tensor.has_values and tensor.dtype.kind in "buif" else []
