"""Draws a wrong tensor beside the expected one, with the differences marked."""

from typing import Any

import numpy as np

from ...core import Index
from ...scene import colours
from ...scene.arranging import best_arrangement
from ...scene.compose import draw
from ...scene.model import CellLook, Grid, Scene
from ...scene.style import Box
from ...scene.svg import render_svg
from ...scene.text import numbered_axes, value_text
from .comparing import Array, as_numeric_array, find_mismatches

LOW_BOX, HIGH_BOX = Box(290, 130), Box(290, 300)
"""The picture's two sizes, as wide as feedback on a phone. The low one keeps grids side by side."""
MAX_SIZE = 4096
MAX_NDIM = 4
MAX_DESCRIBED = 5


def draw_difference(given: Any, wanted: Any) -> str:
    """Return the picture as HTML, or "" for what is no tensor or is too large to compare by eye."""
    given, wanted = as_numeric_array(given), as_numeric_array(wanted)
    if given is None or wanted is None or not wanted.ndim:
        return ""
    if any(not 0 < each.size <= MAX_SIZE or each.ndim > MAX_NDIM for each in (given, wanted)):
        return ""
    wrong: list[Index] = []
    if given.shape == wanted.shape:
        wrong = [tuple(index) for index in np.argwhere(find_mismatches(given, wanted)[0]).tolist()]
        if not wrong:
            return ""  # Only the dtype differs, which cells do not show.
    grids = [_grid("expected", wanted, wrong, hue=1), _grid("yours", given, wrong, hue=0)]
    scene = Scene([], [grids], [])
    low = best_arrangement(scene, LOW_BOX)
    is_legible = low.shown == 1 and low.style.has_digits
    picture = draw(scene, low if is_legible else best_arrangement(scene, HIGH_BOX))
    description = [f"Expected shape {wanted.shape}, and yours has {given.shape}."]
    description += [
        f"At {[*at]}, {wanted[at]} is expected, not {given[at]}." for at in wrong[:MAX_DESCRIBED]
    ]
    svg = render_svg(picture, " ".join(description))
    return f'<div class="two-grids" style="max-width:{picture.width * 1.25:g}px">{svg}</div>'


def _grid(title: str, values: Array, wrong: list[Index], hue: int) -> Grid:
    marked, fill = {*wrong}, colours.channel_fill(hue, 1, 3)

    def look(index: Index) -> CellLook:
        text = value_text(values[index])
        if index in marked:
            return CellLook(text, fill, "flagged")
        return CellLook(text, colours.BLANK if wrong else fill)

    first = wrong[0] if wrong else None
    return Grid(title, title, values.shape, numbered_axes(values.ndim), look, first)
