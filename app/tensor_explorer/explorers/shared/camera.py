"""Generates the sample photos, at any size: a table with a ball, a box and a cone on it."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from numpy.typing import NDArray

# For each scene: the wall, the floor, and how far across the ball, the box and the cone stand.
_SCENES = (
    ((150, 200, 240), (222, 184, 130), 0.26, 0.72, 0.50),
    ((250, 222, 150), (120, 170, 150), 0.70, 0.24, 0.46),
    ((200, 180, 235), (190, 195, 205), 0.50, 0.80, 0.18),
    ((160, 220, 205), (205, 140, 110), 0.82, 0.50, 0.20),
)
# The sun over a meadow, and a red boat on the sea at dusk.
_TINY = (
    (
        ((255, 205, 40), (130, 195, 250), (85, 160, 240)),
        ((120, 195, 80), (70, 165, 75), (35, 130, 70)),
    ),
    (
        ((250, 160, 90), (240, 130, 140), (160, 110, 200)),
        ((40, 105, 190), (225, 45, 45), (25, 70, 150)),
    ),
)


def camera_frames(count: int, height: int, width: int) -> NDArray[np.uint8]:
    """A uint8 batch of shape (count, height, width, 3). After four frames the scenes repeat."""
    frames = np.stack([_frame(number, height, width) for number in range(min(count, len(_SCENES)))])
    return frames[np.arange(count) % len(_SCENES)]


def tiny_pictures(count: int, height: int, width: int) -> NDArray[np.uint8]:
    """A batch like `camera_frames`, of simpler pictures that can be made out at a few pixels."""
    pictures = np.array(_TINY, np.uint8)
    rows, columns = np.arange(height) * 2 // height, np.arange(width) * 3 // width
    return pictures[np.ix_(np.arange(count) % len(pictures), rows, columns)]


def _frame(number: int, height: int, width: int) -> NDArray[np.uint8]:
    wall, floor, ball, box, cone = _SCENES[number]
    # Both run in units of the height of a 4:3 frame.
    y = ((np.arange(height, dtype=np.float32) + 0.5) / height)[:, None]
    x = ((np.arange(width, dtype=np.float32) + 0.5) / width * 4 / 3)[None, :]
    ball, box, cone = ball * 4 / 3, box * 4 / 3, cone * 4 / 3
    image = np.empty((height, width, 3), np.uint8)

    def paint(mask: NDArray[np.bool_], colour: tuple[float, ...], light: float = 1) -> None:
        image[np.broadcast_to(mask, (height, width))] = [min(part * light, 255) for part in colour]

    paint(y < 0.55, wall)
    paint((abs(x - 1.33 + box) < 0.2) & (abs(y - 0.22) < 0.14), (255, 255, 255))
    panes = (abs(abs(x - 1.33 + box) - 0.095) < 0.08) & (abs(abs(y - 0.22) - 0.065) < 0.052)
    paint(panes, (70, 150, 235))
    depth = np.maximum(y - 0.25, 0.01)
    paint(y >= 0.55, floor)
    paint((y >= 0.55) & (((x - 0.67) / depth // 0.5 + 1.6 / depth // 1) % 2 == 0), floor, 0.86)

    on_cone = (abs(x - cone) < (y - 0.3) * 0.3) & (y < 0.68)
    paint(on_cone | ((abs(x - cone) < 0.15) & (abs(y - 0.68) < 0.018)), (20, 165, 90))
    paint(on_cone & (abs(y - 0.5) < 0.035), (255, 255, 255))
    paint((abs(x - box) < 0.16) & (abs(y - 0.7) < 0.15), (35, 80, 210))
    paint((abs(x - box - (0.55 - y)) < 0.16) & (abs(y - 0.515) < 0.036), (35, 80, 210), 1.7)
    paint((x - ball - 0.03) ** 2 + ((y - 0.91) * 4) ** 2 < 0.03, floor, 0.6)
    paint((x - ball) ** 2 + (y - 0.74) ** 2 < 0.03, (228, 45, 40))
    paint((x - ball + 0.06) ** 2 + (y - 0.67) ** 2 < 0.0016, (255, 190, 180))
    return image
