"""Draws an operand of a broadcast at the result's size, with faint "ghost" cells for repeats."""

from collections.abc import Sequence
from dataclasses import replace

from ...core import Index, Shape
from ...core.broadcasting import operand_index
from ...scene.model import CellLook, Grid
from ...scene.text import Axis


def stretch_grid(grid: Grid, shape: Shape, axes: Sequence[Axis], result: Index | None) -> Grid:
    """Broadcast a grid to `shape`. `result` is the selected index in the broadcast's result."""
    own, padding = grid.shape, (0,) * (len(shape) - len(grid.shape))

    def look(index: Index) -> CellLook:
        source = operand_index(own, index)
        real = grid.look(source)
        if index == (*padding, *source):
            return real
        return real._replace(
            style="ghost", identity=None, description=f"stretched from {list(source)}"
        )

    related = [(*padding, *index) for index in grid.related]
    selected = None if grid.selected is None else (*padding, *grid.selected)
    if selected is not None and result is not None and operand_index(own, result) == grid.selected:
        selected, related = result, [selected]
    title = f"{grid.title} {own} →"
    return replace(
        grid,
        title=title,
        shape=shape,
        axes=axes,
        look=look,
        selected=selected,
        related=related,
        heat_map=None,
    )
