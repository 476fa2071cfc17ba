"""Highlights the row or column (the band) that a matrix product uses, by fading the other cells."""

from collections.abc import Callable, Collection

from ...core import Index
from ...scene.model import CellLook


def fade_outside_band(
    look: Callable[[Index], CellLook], through: Index, along: Collection[int]
) -> Callable[[Index], CellLook]:
    """Wrap `look` to fade cells whose index differs from `through` on an axis not in `along`."""

    def in_band(index: Index) -> CellLook:
        pairs = enumerate(zip(index, through, strict=True))
        is_used = all(axis in along or entry == wanted for axis, (entry, wanted) in pairs)
        return look(index) if is_used else look(index)._replace(style="faded")

    return in_band
