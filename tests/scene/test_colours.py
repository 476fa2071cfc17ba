"""Contrast of what the canvas draws, which axe cannot see, and colour-blind legibility."""

import itertools
import re

import numpy as np
import pytest

from tensor_explorer.locations import STATIC
from tensor_explorer.scene.colours import channel_fill, ramp

# Machado, Oliveira and Fernandes (2009), at full severity, for linear RGB.
VISIONS = {
    "typical": np.eye(3),
    "protanopia": [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
    "deuteranopia": [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
    "tritanopia": [[1.256, -0.077, -0.179], [-0.078, 0.931, 0.148], [0.005, 0.691, 0.304]],
}
TO_XYZ = np.array([[0.434, 0.376, 0.190], [0.213, 0.715, 0.072], [0.018, 0.109, 0.873]])
THEME = (STATIC / "css/theme.css").read_text()
RAMP = [ramp(step, 10) for step in range(11)]
FILLS = RAMP + [channel_fill(channel, depth, 2) for channel in range(4) for depth in range(2)]


def tone(name, dark):
    return re.findall(r"#\w+", re.search(rf"--{name}: (.*);", THEME)[1])[-dark]


def linear(colour):
    digits = colour[1:] if len(colour) == 7 else "".join(digit * 2 for digit in colour[1:])
    parts = np.array(list(bytes.fromhex(digits))) / 255
    return np.where(parts <= 0.04045, parts / 12.92, ((parts + 0.055) / 1.055) ** 2.4)


def contrast(*colours):
    low, high = sorted(TO_XYZ[1] @ linear(colour) + 0.05 for colour in colours)
    return high / low


def lab(colour, vision):
    x, y, z = np.cbrt(TO_XYZ @ np.clip(VISIONS[vision] @ linear(colour), 0, 1))
    return np.array([116 * y - 16, 500 * (x - y), 200 * (y - z)])


@pytest.mark.parametrize("dark", [False, True])
def test_all_text_on_the_canvas_has_enough_contrast(dark):
    for name in ["ink", "muted", "accent", *(f"axis-{number}" for number in range(6))]:
        for ground in ("paper", "well", "page"):
            assert contrast(tone(name, dark), tone(ground, dark)) >= 4.5, (name, ground)
    assert min(contrast(tone("on-cell", dark), fill) for fill in FILLS) >= 4.5
    assert min(contrast(tone("flag", dark), fill) for fill in FILLS) >= 3


@pytest.mark.parametrize("vision", VISIONS)
def test_channels_stay_apart_and_the_ramp_keeps_its_order(vision):
    for depth in range(5):
        fills = [lab(channel_fill(channel, depth, 5), vision) for channel in range(3)]
        assert min(np.linalg.norm(a - b) for a, b in itertools.combinations(fills, 2)) > 8, depth
    assert (np.diff([lab(fill, vision)[0] for fill in RAMP]) < 0).all()
