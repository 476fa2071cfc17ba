"""The size that is available for a picture, and its layout options, such as the cell size."""

from typing import NamedTuple

SQUEEZED_SIZE = 18
"""The height of the lowest cell that still holds digits, in pixels."""


class Box(NamedTuple):
    """A width and a height, in CSS pixels."""

    width: float
    height: float


class Style(NamedTuple):
    """The layout options for drawing tensors within `room`. `arranging` searches for the best."""

    room: Box
    cell_height: int
    terse: bool = False
    """Whether gaps are narrow, and headings keep only their title and one line of caption."""
    strip_lines: int = 2
    """A strip that needs more lines is cut. With 1, optional strips are left out."""
    grid_limit: Box | None = None
    """If given, a grid that is larger shows only some of its entries."""
    stretch: float = 1
    """The ratio of a cell's width to its height."""
    captions: bool = True
    """Without them, a heading has only the title and the sizes."""
    wraps: bool = False
    """Whether a grid that is wider than the room continues below, as text does."""

    @property
    def has_digits(self) -> bool:
        """Whether cells are large enough for text. Smaller ones show only their colour."""
        return self.cell_height >= SQUEEZED_SIZE
