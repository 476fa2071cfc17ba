"""Makes the sample tensors that explorers start from, with their axis names and cell colours."""

from collections.abc import Callable
from functools import lru_cache
from math import prod

import numpy as np

from ...core import MAX_ELEMENTS, Index, Layout, Shape, Storage, Tensor, TensorError
from ...scene import colours
from ...scene.model import CellLook, Strip
from ...scene.readings import shape_readings
from ...scene.text import Axis, RichText, exact_text, numbered_axes, value_text
from .base import Library
from .camera import camera_frames
from .programs import MODULES, placeholder_code

CHANNELS = ("red", "green", "blue", "alpha")
VALUES = {"counting": "0, 1, 2, …", "other": "Other numbers", "photo": "Camera frames"}
"""The kinds of values that a sample can hold, each with its label."""
STORAGE_AXIS = Axis("storage position", "muted")
_AXIS_NAMES = {"N": "image", "H": "row", "W": "column", "C": "channel"}


def roles_of(shape: Shape) -> str:
    """Guess axis roles such as "NHWC" from a shape, or "" unless it is a matrix or an image."""
    if len(shape) == 2:
        return "HW"
    fitting = [reading for reading in shape_readings(shape) if shape[reading.index("C")] == 3]
    # (3, 4, 5) is more likely a plain tensor than a picture with channels first.
    return next((each for each in fitting if each[-1] == "C" or min(shape[-2:]) >= 16), "")


@lru_cache(maxsize=3)
def sample(shape: Shape, values: str = "counting") -> Tensor:
    """A contiguous tensor of one of the kinds of `VALUES`. A huge one has only its shape.

    It is cached, so callers must not write to it.
    """
    roles = roles_of(shape)
    layout = Layout.contiguous(shape, [_AXIS_NAMES[role] for role in roles])
    if values == "photo":
        if "C" not in roles:
            raise TensorError("Camera frames need 3 channels, as in (96, 128, 3) or (3, 96, 128).")
        if layout.size > MAX_ELEMENTS:
            raise TensorError(f"Camera frames are drawn up to {MAX_ELEMENTS:,} elements.")
        frames = camera_frames(prod(shape[:-3]), shape[roles.index("H")], shape[roles.index("W")])
        data = (frames if roles[-1] == "C" else frames.transpose(0, 3, 1, 2)).reshape(-1)
        return Tensor(layout, Storage(data.nbytes, data), data.dtype)
    if layout.size > MAX_ELEMENTS:
        return Tensor.meta(layout, np.dtype(np.int32))
    numbers = np.arange(layout.size, dtype=np.int32)
    if values == "other":
        numbers = (numbers * 37 + 58) % 97
    return Tensor(layout, Storage(numbers.nbytes, numbers.view(np.uint8)), numbers.dtype)


def sample_code(name: str, shape: Shape, library: Library, values: str = "counting") -> str:
    """The line of an exported program that makes `sample(shape, values)`."""
    made = f"{MODULES[library]}.arange({prod(shape)})"
    if prod(shape) > MAX_ELEMENTS:
        made = placeholder_code(shape, library)
    elif values == "other":
        made = f"(({made} * 37 + 58) % 97).reshape({shape})"
    else:
        made += f".reshape({shape})"
        if values == "photo":
            made += "  # put your own pictures here"
    return f"{name} = {made}"


def role_axes(roles: str, channels: int) -> tuple[Axis, ...]:
    """The axes for roles such as "NHWC", with the same names and colours in every explorer."""
    entries = CHANNELS[:channels] if channels in (3, 4) else ()
    # A matrix has rows and columns too, but its slices are placed as those of any tensor are.
    return tuple(
        Axis.numbered(
            "NHWC".index(role),
            _AXIS_NAMES[role],
            entries if role == "C" else (),
            role if "C" in roles else "",
        )
        for role in roles
    )


def sample_axes(shape: Shape) -> tuple[Axis, ...]:
    return role_axes(roles_of(shape), 3) or numbered_axes(len(shape))


def sample_fill(shape: Shape, channels_last: bool = False) -> Callable[[int], str]:
    """A function from a sample's storage position to the colour of that element."""
    size = prod(shape)
    if (channels_last and shape[-1] in (3, 4)) or roles_of(shape).endswith("C"):
        count = shape[-1]
        return lambda at: colours.channel_fill(at % count, at // count, size // count)
    return lambda at: colours.ramp(at, size - 1)


def storage_strip(
    tensor: Tensor, fill: Callable[[int], str], selected: int | None, caption: RichText = ()
) -> Strip:
    """A tensor's storage as a row of cells. `fill` and `selected` are in storage positions."""

    def look(index: Index) -> CellLook:
        text = value_text(tensor.stored(index[0])) if tensor.has_values else "·"
        return CellLook(text, fill(index[0]))

    return Strip(
        "storage",
        "storage",
        (tensor.storage_size,),
        [STORAGE_AXIS],
        look,
        None if selected is None else (selected,),
        caption=[caption],
    )


def value_suffix(tensor: Tensor, index: Index) -> str:
    """An element's value for a readout, such as " = 16", or "" if the tensor has no values."""
    return f" = {exact_text(tensor.value(index))}" if tensor.has_values else ""
