"""Tags a few elements with the letters A to D, so that they can be found in each drawn tensor."""

from collections.abc import Iterable
from math import dist

from ...core import Index
from ..picture import ClickTarget, Label, Picture, Ring

LETTERS = "ABCD"
_BADGE = 14
_MIN_RING = 8


def draw_tags(picture: Picture) -> None:
    """Outline every tagged element, and put each letter on the first element that has it."""
    for targets in filter(None, picture.targets.values()):
        firsts: dict[str, Ring] = {}
        spread = [x for x in targets.values() if (x.across, x.down) != (None, None)]
        for index, letter in next(iter(targets.values())).block.tags.items():
            if ring := _ring_around(index, [targets[index]] if index in targets else spread):
                picture.rings.append(ring)
                firsts.setdefault(letter, ring)
        badges: list[tuple[float, float]] = []
        for letter, ring in firsts.items():
            # On the corner, and further out where it would hide a small cell.
            x = max(ring.x - max(ring.width, _BADGE + 4) / 2 + 1, _BADGE / 2 + 1)
            y = ring.y - max(ring.height, _BADGE + 4) / 2 + 1
            while any(dist(other, (x, y)) < _BADGE for other in badges):  # As on a photo's pixels.
                x += 1
            badges.append((x, y))
            picture.rings.append(Ring(x, y, _BADGE / 2, _BADGE / 2, "flag", _BADGE / 2 + 1))
            picture.labels.append(Label(x, y + 0.5, letter, "#ffffff", weight="bold"))


def _ring_around(index: Index, targets: Iterable[ClickTarget]) -> Ring | None:
    for target in targets:
        spread = (target.across, target.down)
        if all(axis in spread or at == index[axis] for axis, at in enumerate(target.element)):
            (column, columns), (row, rows) = (
                (0, 1) if axis is None else (index[axis], target.block.shape[axis])
                for axis in spread
            )
            x = target.x + ((column + 0.5) / columns - 0.5) * target.width
            y = target.y + ((row + 0.5) / rows - 0.5) * target.height
            sides = (target.width / columns, target.height / rows)
            width, height = (max(side - 3, _MIN_RING) for side in sides)
            return Ring(x, y, width, height, "flag", 2)
    return None
