"""The base class for measuring and drawing a block (one tensor in a picture) and its heading."""

from collections.abc import Sequence
from math import inf

from ..model import Block
from ..picture import CHAR_WIDTH, MIN_FONT, Label, Picture
from ..style import Box, Style
from ..text import RichText, TextRun, named_shape_text, plain_text, tuple_text
from ..typesetting import longest_word, wrap_phrases

LABEL_ROOM = 15
"""The pixels that one level of axis labels takes."""
HEADING_WIDTH = 250
"""A heading wraps rather than make its block wider than this."""


class MeasuredBlock:
    """A block with its pixel size worked out for one `Style`. Subclasses set `body` and `draw`."""

    body: Box
    """The size without the heading."""
    cut_axes: Sequence[int] = ()
    """The axes of which only a part is drawn."""
    shown = 1.0
    """The fraction of the elements that is drawn."""
    cell_area = inf
    """The area of one cell of a heat map, by which the search compares heat maps."""
    heading_below = False
    max_zoom = 1.15
    """The page scales a picture to its box. A small one is padded, so it grows only this much."""

    def __init__(self, block: Block, style: Style, legend: Sequence[RichText] = ()) -> None:
        title: list[RichText] = [[TextRun(block.title, bold=True)]]
        if str(block.shape) not in block.title:
            title.append(
                (named_shape_text if style.captions else tuple_text)(block.shape, block.axes)
            )
        self.block, self.style = block, style
        self.paragraphs = [(title, 12 if style.terse else 13)]
        if style.captions:
            self.paragraphs.append(([*block.caption], MIN_FONT))
        if not style.terse:
            self.paragraphs.append(([*legend], MIN_FONT))

    def draw(self, picture: Picture, x: float, y: float) -> None:
        """Add the body to a picture, with its top left corner at `x` and `y`."""
        raise NotImplementedError

    def heading(self, width: float) -> list[list[Label]]:
        """The title, the caption and the legend, wrapped to a width."""
        lines = [wrap_phrases(phrases, size, width) for phrases, size in self.paragraphs]
        if self.style.terse:  # Keep only a caption's first line, if its first phrase fits.
            lines[1:] = [
                paragraph[:1]
                for paragraph, (phrases, size) in zip(lines[1:], self.paragraphs[1:], strict=True)
                if phrases and len(plain_text(phrases[0])) * size * CHAR_WIDTH <= width + 0.1
            ]
        return [line for paragraph in lines for line in paragraph]

    def widths(self) -> tuple[float, float]:
        """The block's least width with a readable heading, and its preferred width."""
        least = best = 0.0
        for number, (phrases, size) in enumerate(self.paragraphs):
            texts = [plain_text(phrase) for phrase in phrases]
            unbroken = map(len if number and not self.style.terse else longest_word, texts)
            # Rounded up, so that a caption which follows the selection seldom moves anything.
            whole = -(-len("  ".join(texts)) // 8) * 8
            least = max(least, max(unbroken, default=0) * size * CHAR_WIDTH)
            best = max(best, whole * size * CHAR_WIDTH)
        limit = min(HEADING_WIDTH, self.style.room.width)
        return max(self.body.width, min(least, limit)), max(self.body.width, min(best, 2 * limit))
