"""Draws small grids of who sees whom in a row, as above a model's map."""

from collections.abc import Sequence

import numpy as np

from ..colours import matrix_pixels
from ..model import UNTRIED, Matrix
from ..picture import ClickTarget, Label, Picture, Raster, Ring
from ..text import TextRun
from ..typesetting import label_width

SIDE = 36
_MAX_CELLS = 18
_SPACE = 16


def draw_thumbnails(picture: Picture, grids: Sequence[Matrix], y: float) -> None:
    """Centre as many as fit, each with its axis and its pattern beside it."""
    widths = [SIDE + 6 + max(label_width(x.text) for x in _words(each)) for each in grids]
    while sum(widths) + _SPACE * (len(widths) - 1) > picture.width:
        widths.pop()
    x = (picture.width - sum(widths) - _SPACE * (len(widths) - 1)) / 2
    for grid, width in zip(grids, widths, strict=False):
        middle = (x + SIDE / 2, y + SIDE / 2)
        picture.rasters.append(_raster(grid, x + 1, y + 1))
        picture.rings.append(Ring(*middle, SIDE, SIDE, "edge", 0.8))
        for number, (text, ink, is_bold) in enumerate(_words(grid)):
            place = (x + SIDE + 6, y + 11 + 14 * number)
            label = Label(*place, text, ink, align="left")
            picture.labels.append(label._replace(weight="bold") if is_bold else label)
        whole = ClickTarget(grid, (0, 0), x + width / 2, middle[1], width, SIDE)
        picture.targets[grid.key] = {(0, 0): whole}
        x += width + _SPACE


def _words(grid: Matrix) -> list[TextRun]:
    return [x._replace(text=x.text.strip()) for x in grid.heading if isinstance(x, TextRun)]


def _raster(grid: Matrix, x: float, y: float) -> Raster:
    """Positions that share a pixel give it the gravest of their states."""
    rows, columns = min(len(grid.states), _MAX_CELLS), min(grid.length, _MAX_CELLS)
    starts = np.arange(rows, dtype=np.intp) * len(grid.states) // rows
    reduced = np.maximum.reduceat(grid.states, starts)
    states = np.full((columns, rows), UNTRIED, np.int8)
    np.maximum.at(states, np.array(grid.positions) * columns // grid.length, reduced.T)
    return Raster(x, y, SIDE - 2, SIDE - 2, columns, matrix_pixels(states.T))
