"""Simulates imshow, under matplotlib's rules for shapes and dtypes."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...core import Layout
from ...errors import images as explanations
from ...traces import links, recorder
from ...traces.model import Kind, Library, Note
from ..limits import NotSimulated, check_size
from ..numpy import adopt
from .colours import Shading, drawable
from .ignored import NOT_DRAWN
from .reading import read

# These change nothing that a picture of this size would show.
_NEUTRAL_OPTIONS = """
    animated aspect clip_on extent filternorm filterrad gid in_layout interpolation
    interpolation_stage label picker rasterized resample snap url zorder
"""
_UNDRAWN_OPTIONS = """
    agg_filter alpha array clip_box clip_path colorizer data figure mouseover norm path_effects
    sketch_params transform visible
"""


def imshow(
    default_map: str,
    X: Any,
    cmap: object = None,
    norm: object = None,
    *,
    vmin: Any = None,
    vmax: Any = None,
    origin: str | None = None,
    clim: Any = None,
    **options: object,
) -> Shading:
    """Record an imshow step. Its output is the image's values as drawn, from the top row."""
    colour_map = default_map if cmap is None else drawable(cmap)
    _check_options(origin, norm=norm, **options)
    values, is_held = read(X)
    source = recorder.traced_for(X)
    library: Library = "numpy" if source is None else source._traced()[1]
    _check_image(values, library)

    shape = values.shape
    notes = explanations.misread_image(shape, library)
    picture = values[..., 0] if shape[2:] == (1,) else values
    shading = Shading(colour_map, *map(limit, (vmin, vmax) if clim is None else clim))
    if not is_held:
        recorder.add_run_note(
            Note("simulation", "An image whose values are not held is not drawn.")
        )
        return shading
    check_size(values.size)
    if picture.ndim == 3:
        picture = _clipped(picture, notes)
    else:
        _check_limits(picture, shading)
    reads = Layout.contiguous(shape)
    if origin == "lower" and picture.size:
        row, *others = reads.strides
        picture, reads = picture[::-1], Layout(shape, (-row, *others), row * (shape[0] - 1))
    inputs = [] if source is None else [source]
    link = [links.rearranged(shape, reads, picture.shape)] * len(inputs)
    kind = Kind.COMPUTED if inputs else Kind.NEW
    recorder.record("imshow", kind, inputs, adopt(picture.copy()), link, notes, paint=shading)
    return shading


def limit(value: Any) -> float | None:
    return None if value is None else float(value)


def _check_options(origin: str | None, **options: object) -> None:
    if origin not in (None, "upper", "lower"):
        raise ValueError(f"origin says where row 0 is drawn: 'upper' or 'lower', not {origin!r}.")
    for name, value in options.items():
        if name in _UNDRAWN_OPTIONS.split():
            if value is not None:
                recorder.add_run_note(
                    Note("simulation", f"imshow is drawn here without its {name}.")
                )
        elif name not in _NEUTRAL_OPTIONS.split():
            raise AttributeError(f"imshow has no option called {name}.")
        elif name in ("aspect", "extent"):
            recorder.add_run_note(NOT_DRAWN)


def _check_image(values: NDArray[Any], library: Library) -> None:
    if values.dtype.kind not in "buif":
        raise TypeError(f"An image is made of real numbers, but these are {values.dtype}.")
    if values.ndim != 2 and values.shape[2:] not in ((1,), (3,), (4,)):
        error = TypeError(
            f"imshow cannot draw shape {values.shape}. It takes (height, width), or (height, "
            "width, channels) with 1, 3 or 4 channels."
        )
        raise recorder.attach_notes(error, *explanations.failed_image(values.shape, library))


def _check_limits(values: NDArray[Any], shading: Shading) -> None:
    known = values[np.isfinite(values)]
    if known.size:
        low = known.min() if shading.low is None else shading.low
        high = known.max() if shading.high is None else shading.high
        if low > high:
            raise NotSimulated(
                f"The colours would run from {low:g} down to {high:g}, so matplotlib fails later, "
                "when it draws the figure. Give vmin a lower value than vmax."
            )


def _clipped(colours: NDArray[Any], notes: list[Note]) -> NDArray[Any]:
    """Clip colours to their range, which is 0 to 1 for floats and 0 to 255 for integers."""
    if not colours.size:
        raise ValueError(f"A colour image needs at least one pixel, but this is {colours.shape}.")
    if colours.dtype == bool:
        return colours
    is_float = colours.dtype.kind == "f"
    known = colours[np.isfinite(colours)]
    if known.size:
        notes += explanations.clipped_image(known.min().item(), known.max().item(), is_float)
    return colours.clip(0, 1) if is_float else colours.clip(0, 255).astype(np.uint8)
