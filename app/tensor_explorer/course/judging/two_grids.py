"""Draws a wrong tensor beside the expected one, with the differences marked."""

from typing import Any

import numpy as np

from ...core import Index
from ...scene import colours
from ...scene.arranging import best_arrangement
from ...scene.compose import draw
from ...scene.model import Grid, Look, Scene
from ...scene.placed import Box
from ...scene.svg import render_svg
from ...scene.text import numbered_axes, value_text
from .comparing import Array, mismatches, numbers

LOW, HIGH = Box(290, 130), Box(290, 300)
"""As wide as a verdict is on a phone. In the low one, the grids stay side by side."""
MAX_SIZE = 4096
MAX_ORDER = 4
MAX_SPOKEN = 5


def two_grids(given: Any, wanted: Any) -> str:
    """As HTML, or "" for what is no tensor, or is too large to compare by eye."""
    ours, theirs = numbers(given), numbers(wanted)
    if ours is None or theirs is None or not theirs.ndim:
        return ""
    if any(not 0 < each.size <= MAX_SIZE or each.ndim > MAX_ORDER for each in (ours, theirs)):
        return ""
    wrong: list[Index] = []
    if ours.shape == theirs.shape:
        wrong = [tuple(index) for index in np.argwhere(mismatches(ours, theirs)[0]).tolist()]
        if not wrong:
            return ""  # Only the dtype differs, which cells do not show.
    grids = [_grid("expected", theirs, wrong, hue=1), _grid("yours", ours, wrong, hue=0)]
    scene = Scene([], [grids], [])
    low = best_arrangement(scene, LOW)
    is_legible = low.shown == 1 and low.style.has_digits
    picture = draw(scene, low if is_legible else best_arrangement(scene, HIGH))
    spoken = [f"Expected shape {theirs.shape}, and yours has {ours.shape}."]
    spoken += [
        f"At {[*at]}, {theirs[at]} is expected, not {ours[at]}." for at in wrong[:MAX_SPOKEN]
    ]
    svg = render_svg(picture, " ".join(spoken))
    return f'<div class="two-grids" style="max-width:{picture.width * 1.25:g}px">{svg}</div>'


def _grid(title: str, values: Array, wrong: list[Index], hue: int) -> Grid:
    marked, fill = {*wrong}, colours.channel_fill(hue, 1, 3)

    def look(index: Index) -> Look:
        text = value_text(values[index])
        if index in marked:
            return Look(text, fill, "flagged")
        return Look(text, colours.BLANK if wrong else fill)

    first = wrong[0] if wrong else None
    return Grid(title, title, values.shape, numbered_axes(values.ndim), look, first)
