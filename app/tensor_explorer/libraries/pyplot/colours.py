"""Turns the values of an image into colours."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...traces import recorder
from ...traces.model import Note

DEFAULT_MAP = "viridis"
# Evenly spaced colours of the commonest maps, which is close enough for the eye.
_STOPS = {
    "viridis": "440154 472d7b 3b528b 2c728e 21918c 28ae80 5ec962 addc30 fde725",
    "plasma": "0d0887 4c02a1 7e03a8 aa2395 cc4778 e66c5c f89540 fdc527 f0f921",
    "inferno": "000004 210c4a 57106e 8a226a bc3754 e45a31 f98e09 f9cb35 fcffa4",
    "magma": "000004 1d1147 51127c 832681 b73779 e75263 fc8961 fec488 fcfdbf",
    "cividis": "00224e 1a386f 434e6c 61656f 7d7c78 9b9476 bcae6c dec958 fee838",
    "hot": "0b0000 5f0000 b30000 ff0800 ff5c00 ffb000 ffff07 ffff85 ffffff",
    "jet": "000080 0000ff 0080ff 16ffe1 7dff7a e4ff13 ff9400 ff1e00 800000",
    "coolwarm": "3b4cc0 6282ea 8db0fe b9d0f9 dddcdc f5c4ac f4987a dd5f4b b40426",
    "RdBu": "67001f bb2a34 e58368 fbceb7 f6f7f7 c0dceb 68abd0 2870b1 053061",
    "Reds": "fff5f0 fee0d2 fcbba1 fc9272 fb694a ee3a2c ca181d a30f15 67000d",
    "Greens": "f7fcf5 e5f5e0 c7e9c0 a0d99b 73c476 40aa5d 228a44 006c2c 00441b",
    "Blues": "f7fbff deebf7 c6dbef 9dcae1 6aaed6 4191c6 2070b4 08509b 08306b",
    "bwr": "0000ff ffffff ff0000",
    **dict.fromkeys(
        ("Greys", "Grays"), "ffffff f0f0f0 d9d9d9 bdbdbd 959595 727272 515151 242424 000000"
    ),
    **dict.fromkeys(("gray", "grey", "gist_gray", "gist_grey"), "000000 ffffff"),
    **dict.fromkeys(("binary", "gist_yarg", "gist_yerg"), "ffffff 000000"),
}
_OTHER_MAPS = """
    twilight twilight_shifted turbo berlin managua vanimo BrBG BuGn BuPu CMRmap GnBu OrRd Oranges
    PRGn PiYG PuBu PuBuGn PuOr PuRd Purples RdGy RdPu RdYlBu RdYlGn Spectral Wistia YlGn YlGnBu
    YlOrBr YlOrRd afmhot autumn bone brg cool copper cubehelix flag gist_earth gist_heat gist_ncar
    gist_rainbow gist_stern gnuplot gnuplot2 hsv nipy_spectral ocean pink prism rainbow seismic
    spring summer terrain winter Accent okabe_ito Dark2 Paired Pastel1 Pastel2 Set1 Set2 Set3 tab10
    tab20 tab20b tab20c
"""
_OTHER_COLOURS = Note(
    "simulation", f"This colour map is not simulated, so {DEFAULT_MAP} is drawn in its place."
)


def is_colour_map(name: str) -> bool:
    return name.removesuffix("_r") in (*_STOPS, *_OTHER_MAPS.split())


def drawable(colour_map: object) -> str:
    """The name of the map to draw for a `cmap` argument, which is a name or a stand-in."""
    if isinstance(colour_map, str) and not is_colour_map(colour_map):
        raise ValueError(f"There is no colour map called {colour_map!r}: try 'gray' or 'viridis'.")
    name = colour_map if isinstance(colour_map, str) else getattr(colour_map, "_last_name", "")
    if name.removesuffix("_r") in _STOPS:
        return name
    recorder.add_run_note(_OTHER_COLOURS)
    return DEFAULT_MAP


@dataclass(eq=False)
class Shading:
    """How one image is coloured. A limit that is None is taken from the values."""

    colour_map: str
    low: float | None
    high: float | None

    def __call__(self, values: NDArray[Any]) -> NDArray[np.uint8]:
        """RGBA bytes, for (H, W) values or for (H, W, 3 or 4) ones that have been clipped."""
        rgba = np.full((*values.shape[:2], 4), 255, np.uint8)
        is_known = np.isfinite(values)
        values = np.where(is_known, values, 0) if values.dtype.kind == "f" else values
        if values.ndim == 3:
            levels = values if values.dtype == np.uint8 else values * np.float32(255)
            rgba[..., : values.shape[2]] = levels
            is_known = np.asarray(is_known.all(2))
        elif is_known.any():
            rgba[..., :3] = self._table()[self._shades(values.astype(np.float64), is_known)]
        rgba[~is_known] = 0
        return rgba

    def _shades(self, values: NDArray[np.float64], is_known: Any) -> NDArray[np.uint8]:
        low = values[is_known].min() if self.low is None else self.low
        high = values[is_known].max() if self.high is None else self.high
        with np.errstate(all="ignore"):
            shares = (values - low) / (high - low) if high > low else np.zeros_like(values)
            shades: NDArray[np.uint8] = np.nan_to_num(shares * 256).clip(0, 255).astype(np.uint8)
        return shades

    def _table(self) -> NDArray[np.float64]:
        """The 256 colours of the map."""
        written = _STOPS[self.colour_map.removesuffix("_r")]
        stops = np.frombuffer(bytes.fromhex(written), np.uint8).reshape(-1, 3)
        places = np.linspace(0, 255, len(stops))
        table = np.stack([np.interp(range(256), places, each) for each in stops.T], 1).round()
        return table[::-1] if self.colour_map.endswith("_r") else table
