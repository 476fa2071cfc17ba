"""x"""

from collections.abc import Sequence
from math import inf

from ..model import Block
from ..picture import CHARACTER, SMALLEST, Label, Picture
from ..placed import Box, Style
from ..text import Rich, Run, named_shape, plain, tuple_text
from ..typesetting import longest_word, set_text

LABEL = 15
"""The room for one level of axis labels."""
HEADING_WIDTH = 250
"""A heading takes further lines rather than make its block wider than this."""


class Placed:
    """A block that is measured in one style. A subclass sets `body`, and draws it."""

    body: Box
    cut_axes: Sequence[int] = ()
    """The axes of which only a part is drawn."""
    shown = 1.0
    """The share of its elements that is drawn."""
    cell_area = inf
    """Of a heat map, whose cells take whatever room there is."""
    heading_below = False

    def __init__(self, block: Block, style: Style, legend: Sequence[Rich] = ()) -> None:
        title: list[Rich] = [[Run(block.title, bold=True)]]
        if str(block.shape) not in block.title:
            title.append((named_shape if style.captions else tuple_text)(block.shape, block.axes))
        self.block, self.style = block, style
        self.paragraphs = [(title, 12 if style.terse else 13)]
        if style.captions:
            self.paragraphs.append(([*block.caption], SMALLEST))
        if not style.terse:
            self.paragraphs.append(([*legend], SMALLEST))

    def draw(self, picture: Picture, x: float, y: float) -> None:
        raise NotImplementedError

    def heading(self, width: float) -> list[list[Label]]:
        lines = [set_text(phrases, size, width) for phrases, size in self.paragraphs]
        if self.style.terse:  # Of a caption, only the whole phrases on its first line.
            lines[1:] = [
                paragraph[:1]
                for paragraph, (phrases, size) in zip(lines[1:], self.paragraphs[1:], strict=True)
                if phrases and len(plain(phrases[0])) * size * CHARACTER <= width + 0.1
            ]
        return [line for paragraph in lines for line in paragraph]

    def widths(self) -> tuple[float, float]:
        """The least width in which the heading can be read, and the one that suits it best."""
        least = best = 0.0
        for number, (phrases, size) in enumerate(self.paragraphs):
            texts = [plain(phrase) for phrase in phrases]
            unbroken = map(len if number and not self.style.terse else longest_word, texts)
            # Rounded up, so that a caption which follows the selection seldom moves anything.
            whole = -(-len("  ".join(texts)) // 8) * 8
            least = max(least, max(unbroken, default=0) * size * CHARACTER)
            best = max(best, whole * size * CHARACTER)
        limit = min(HEADING_WIDTH, self.style.room.width)
        return max(self.body.width, min(least, limit)), max(self.body.width, min(best, 2 * limit))
