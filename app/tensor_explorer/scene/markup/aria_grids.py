"""Renders each drawn tensor as an invisible WAI-ARIA grid, for keyboards and screen readers."""

from functools import lru_cache
from html import escape
from itertools import groupby

from ...core import Index
from .. import facets
from ..maps.model import ModelMap
from ..model import (
    Block,
    CellLook,
    Matrix,
    Scene,
)
from ..picture import Picture
from ..text import Axis, index_in_words, index_text, plain_text

MAX_ARIA_CELLS = 40
"""If more cells than this are drawn, the ARIA grid holds only the one at the cursor."""


def aria_grids_html(scene: Scene, picture: Picture, most: int = MAX_ARIA_CELLS) -> str:
    blocks = (block for row in scene.blocks for block in row if block.key in picture.targets)
    return "\n".join(_aria_grid(x, picture, most) for x in blocks if not isinstance(x, ModelMap))


def _aria_grid(block: Block, picture: Picture, most: int) -> str:
    """A grid with one tab stop, whose rows and columns are those of the picture."""
    cursor, drawn = block.cursor, picture.targets[block.key]
    shape, directions, axes = block.shape, block.directions, tuple(block.axes)
    indices = set(drawn) if len(drawn) <= most else set()
    indices |= {cursor}
    places = sorted((facets.row_and_column(shape, directions, i), i) for i in indices)
    rows, columns = facets.table_size(shape, directions)
    title = escape(block.title)
    sign = escape(" ".join([*filter(None, reversed(block.sign or ())), ""]))
    marks = "".join(
        escape(f", {text}" if axis is None else f", axis {axis}: {text}")
        for axis, text, _ in block.brackets
    )
    # The id changes with the index, or a screen reader would not notice that the cursor moved.
    ids = {index: f"cell-{block.key}-{row}-{column}" for (row, column), index in places}
    lines = [
        f'<div role="grid" tabindex="0" id="grid-{block.key}" data-block="{block.key}" '
        f'aria-label="{sign}{title}, shape {block.shape}{marks}" data-title="{title}" '
        f'aria-rowcount="{rows}" aria-colcount="{columns}" '
        f'aria-activedescendant="{ids[cursor]}">'
    ]
    for row, cells in groupby(places, key=lambda place: place[0][0]):
        lines.append(f'<div role="row" aria-rowindex="{row + 1}">')
        for (_, column), index in cells:
            look = (index in drawn and drawn[index].look) or block.look(index)
            # A matrix's columns are only some of the positions, so an index would mislead.
            is_matrix = isinstance(block, Matrix)
            words = escape(look.description) if is_matrix else _spoken_text(index, axes, look)
            lines.append(
                f'<div role="gridcell" id="{ids[index]}" aria-colindex="{column + 1}" '
                f'aria-selected="{str(index == block.selected).lower()}">'
                f"{words}</div>"
            )
        lines.append("</div>")
    return "\n".join([*lines, "</div>"])


@lru_cache(maxsize=512)  # Most cells stay the same from one click to the next.
def _spoken_text(index: Index, axes: tuple[Axis, ...], look: CellLook) -> str:
    element = f"{plain_text(index_text('', index, axes))} = {look.text}"
    return escape(
        ", ".join(
            filter(None, [element, plain_text(index_in_words(index, axes)), look.description])
        )
    )
