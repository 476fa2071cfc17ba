"""What grids, strips and photos share once they are measured: a style, and a heading."""

from typing import NamedTuple


class Box(NamedTuple):
    width: float
    height: float


class Style(NamedTuple):
    """One way to draw a scene within `room`, with cells of about this `side`.

    A `terse` heading is the title and one line more. A strip that needs more than `strip_lines`
    is cut, or left out if it is optional. A grid that is larger than `cut` is cut.
    Cells are `stretch` times as wide as high. Without `captions`, a heading is the title and sizes.
    If it `wraps`, a grid that is wider than the room goes on below, as text does.
    """

    room: Box
    side: int
    terse: bool = False
    strip_lines: int = 2
    cut: Box | None = None
    stretch: float = 1
    captions: bool = True
    wraps: bool = False

    @property
    def has_digits(self) -> bool:
        """Cells that are too small for them show only their colours."""
        return self.side >= 20
