"""The fills of cells. All are light enough for dark digits, in the light and the dark theme."""

from collections.abc import Sequence
from functools import lru_cache

_Colour = tuple[int, int, int]
_SHADES = 48
BLANK = "#e4e5ea"
"""For a cell whose colour must give nothing away."""

# Yellow to blue, with falling lightness, so the order survives every kind of colour-blindness.
_RAMP = ((255, 240, 178), (190, 228, 178), (134, 205, 203), (140, 170, 232))
# Vermilion, bluish green and blue stay apart where pure red and green would not.
_CHANNELS = (
    ((255, 212, 188), (247, 146, 108)),
    ((208, 245, 226), (96, 203, 166)),
    ((208, 218, 255), (128, 164, 245)),
    ((236, 236, 240), (176, 178, 190)),
)


@lru_cache(maxsize=512)
def _blend(stops: Sequence[_Colour], shade: int) -> str:
    along = shade / _SHADES * (len(stops) - 1)
    first = min(int(along), len(stops) - 2)
    pairs = zip(stops[first], stops[first + 1], strict=True)
    return "#" + "".join(f"{round(a + (b - a) * (along - first)):02x}" for a, b in pairs)


def _shade(value: float, low: float, high: float) -> int:
    span = high / 2 - low / 2  # In halves, since the whole may be too large for a float.
    if not span > 0 or value != value:
        return _SHADES // 3
    return round(min(max((value / 2 - low / 2) / span, 0), 1) * _SHADES)


def ramp(value: float, high: float, low: float = 0) -> str:
    return _blend(_RAMP, _shade(value, low, high))


def channel_fill(channel: int, pixel: int, pixels: int) -> str:
    """The hue says which channel, and the depth how far through the batch."""
    return _blend(_CHANNELS[channel], _shade(pixel, 0, pixels - 1))
