"""A picture as SVG, for the first paint, for print and for saving. Tones become CSS variables."""

import struct
import zlib
from base64 import b64encode
from html import escape
from math import degrees

from .picture import Cell, Curve, Label, Picture, Raster, Ring

RADIUS = 4
_ANCHORS = {"left": "start", "center": "middle", "right": "end"}


def render_svg(picture: Picture, description: str) -> str:
    """Each mark has a line to itself, so that similar pictures can share most of their lines."""
    return "\n".join(
        [
            '<svg xmlns="http://www.w3.org/2000/svg" role="img"',
            f'aria-label="{escape(description)}"',
            f'viewBox="0 0 {picture.width:g} {picture.height:g}" text-anchor="middle" '
            'font-family="JetBrains Mono,ui-monospace,Menlo,Consolas,monospace">',
            *map(_raster, picture.rasters),
            *map(_cell, picture.cells),
            *map(_label, picture.labels),
            *map(_curve, picture.curves),
            *map(_ring, picture.rings),
            "</svg>",
        ]
    )


def _colour(colour: str) -> str:
    return colour if colour.startswith("#") else f"var(--{colour})"


def _box(mark: Cell | Ring) -> str:
    return (
        f'x="{mark.x - mark.width / 2:g}" y="{mark.y - mark.height / 2:g}" '
        f'width="{mark.width:g}" height="{mark.height:g}" rx="{RADIUS}"'
    )


def _cell(cell: Cell) -> str:
    opacity = f' opacity="{cell.opacity:g}"' if cell.opacity < 1 else ""
    # With the place given once, the rest repeats from cell to cell and compresses away.
    box = f'<rect {_box(cell._replace(x=0, y=0))} fill="{_colour(cell.fill)}"{opacity}/>'
    digits = _label(Label(0, 0, cell.text, cell.ink, cell.size))
    return f'<g transform="translate({cell.x:g} {cell.y:g})">{box}{digits}</g>'


def _baseline(y: float, size: float) -> float:
    """Where text stands so that its digits are centred on `y`."""
    return round(y + size * 0.36, 1)


def _label(label: Label) -> str:
    extras = "" if label.align == "center" else f' text-anchor="{_ANCHORS[label.align]}"'
    if label.weight == "bold":
        extras += ' font-weight="bold"'
    if label.angle:
        extras += f' transform="rotate({-degrees(label.angle):g} {label.x:g} {label.y:g})"'
    return (
        f'<text x="{label.x:g}" y="{_baseline(label.y, label.size):g}" font-size="{label.size:g}" '
        f'fill="{_colour(label.ink)}"{extras}>{escape(label.text)}</text>'
    )


def _stroke(mark: Ring | Curve) -> str:
    return f'fill="none" stroke="{_colour(mark.ink)}" stroke-width="{mark.thickness:g}"'


def _ring(ring: Ring) -> str:
    dash = ' stroke-dasharray="6"' if ring.dash == "dashed" else ""
    return f"<rect {_box(ring)} {_stroke(ring)}{dash}/>"


def _curve(curve: Curve) -> str:
    path = f"M{curve.x0:g} {curve.y0:g}Q{curve.bend_x:g} {curve.bend_y:g} {curve.x1:g} {curve.y1:g}"
    return f'<path d="{path}" {_stroke(curve)}/>'


def _raster(raster: Raster) -> str:
    return (
        f'<image x="{raster.x:g}" y="{raster.y:g}" width="{raster.width:g}" '
        f'height="{raster.height:g}" preserveAspectRatio="none" style="image-rendering:pixelated" '
        f'href="data:image/png;base64,{b64encode(_png(raster)).decode()}"/>'
    )


def _png(raster: Raster) -> bytes:
    """Written by hand, since no imaging library is sent to the browser."""
    row = raster.columns * 4
    rows = [raster.pixels[start : start + row] for start in range(0, len(raster.pixels), row)]
    chunks = (
        b"IHDR" + struct.pack(">IIBBBBB", raster.columns, len(rows), 8, 6, 0, 0, 0),
        b"IDAT" + zlib.compress(b"\0" + b"\0".join(rows), 9),
        b"IEND",
    )
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
        for chunk in chunks
    )
