"""Renders a `Picture` as SVG, for pages, print and export. Theme colours become CSS variables."""

import struct
import zlib
from base64 import b64encode
from collections.abc import Callable, Sequence
from html import escape
from itertools import groupby
from math import degrees
from typing import TypeVar

from .picture import (
    MIN_FONT,
    CellMark,
    Curve,
    Label,
    Picture,
    PixelAnimation,
    Polygon,
    Raster,
    Ring,
)

T = TypeVar("T")
RADIUS = 4
BASELINE = 0.36
"""The distance from the middle of a digit to its baseline, as a fraction of the font size."""
_ANCHORS = {"left": "start", "center": "middle", "right": "end"}


def render_svg(picture: Picture, description: str) -> str:
    """Render a picture with one shape a line, so that similar pictures share most lines."""
    return "\n".join(
        [
            '<svg xmlns="http://www.w3.org/2000/svg" role="img"',
            f'aria-label="{escape(description)}"',
            f'viewBox="0 0 {picture.width:g} {picture.height:g}" text-anchor="middle" '
            f'font-size="{MIN_FONT}" text-rendering="geometricPrecision" '
            'font-family="JetBrains Mono,ui-monospace,Menlo,Consolas,monospace">',
            *map(_raster, picture.rasters),
            *_group(picture.cells, _cell_attributes, _cell),
            *map(_polygon, picture.polygons),
            *map(_curve, picture.curves),
            *map(_ring, picture.rings),
            *_group(sorted(picture.labels, key=_label_attributes), _label_attributes, _label),
            *map(_animation, picture.animations),
            "</svg>",
        ]
    )


def _colour(colour: str) -> str:
    return colour if colour.startswith("#") else f"var(--{colour})"


def _position(x: float, y: float) -> str:
    return f'x="{round(x, 1):g}" y="{round(y, 1):g}"'


def _box(mark: CellMark | Ring) -> str:
    corner = _position(mark.x - mark.width / 2, mark.y - mark.height / 2)
    return f'{corner} width="{mark.width:g}" height="{mark.height:g}" rx="{RADIUS}"'


def _group(marks: Sequence[T], shared: Callable[[T], str], one: Callable[[T], str]) -> list[str]:
    """Render marks, with one <g> around each run of marks that have the same attributes."""
    return [
        line
        for attributes, group in groupby(marks, shared)
        for line in (f"<g {attributes}>", *map(one, group), "</g>")
    ]


def _cell_attributes(cell: CellMark) -> str:
    return f'class="cells" font-size="{cell.size:g}" fill="{_colour(cell.ink)}"'


def _cell(cell: CellMark) -> str:
    opacity = f' opacity="{cell.opacity:g}"' if cell.opacity < 1 else ""
    # With the place given once, the rest repeats from cell to cell and compresses away.
    box = f'<rect {_box(cell._replace(x=0, y=0))} fill="{_colour(cell.fill)}"{opacity}/>'
    digits = cell.text and f'<text dy="{BASELINE}em">{escape(cell.text)}</text>'
    return f'<g transform="translate({cell.x:g} {cell.y:g})">{box}{digits}</g>'


def _label_attributes(label: Label) -> str:
    size = "" if label.size == MIN_FONT else f' font-size="{label.size:g}"'
    anchor = "" if label.align == "center" else f' text-anchor="{_ANCHORS[label.align]}"'
    weight = ' font-weight="bold"' if label.weight == "bold" else ""
    return f'fill="{_colour(label.ink)}"{size}{anchor}{weight}'


def _label(label: Label) -> str:
    turn = f"rotate({-degrees(label.angle):g} {label.x:g} {label.y:g})"
    turned = f' transform="{turn}"' if label.angle else ""
    place = _position(label.x, round(label.y + label.size * BASELINE))
    return f"<text {place}{turned}>{escape(label.text)}</text>"


def _stroke(mark: Ring | Curve) -> str:
    return f'fill="none" stroke="{_colour(mark.ink)}" stroke-width="{mark.thickness:g}"'


def _ring(ring: Ring) -> str:
    dash = ' stroke-dasharray="6"' if ring.dash == "dashed" else ""
    return f"<rect {_box(ring)} {_stroke(ring)}{dash}/>"


def _animation(animation: PixelAnimation) -> str:
    """An invisible rectangle, which the animation in static/css/stage.css shows and moves."""
    start, end = animation
    away = f"translate({start.x - end.x:.0f}px,{start.y - end.y:.0f}px)"
    size = f"scale({start.width / end.width:.2f},{start.height / end.height:.2f})"
    look = f'opacity="0" fill="{end.ink}" style="--from:{away}{size}"'
    return f'<rect class="moving-pixel" {_box(end)} {look}/>'


def _curve(curve: Curve) -> str:
    path = f"M{curve.x0:g} {curve.y0:g}Q{curve.bend_x:g} {curve.bend_y:g} {curve.x1:g} {curve.y1:g}"
    return f'<path d="{path}" {_stroke(curve)}/>'


def _polygon(polygon: Polygon) -> str:
    points = " ".join(f"{x:.1f},{y:.1f}" for x, y in zip(polygon.xs, polygon.ys, strict=True))
    look = f'fill="{_colour(polygon.fill)}" opacity="{polygon.opacity:g}"'
    return f'<polygon points="{points}" {look}/>'


def _raster(raster: Raster) -> str:
    return (
        f'<image x="{raster.x:g}" y="{raster.y:g}" width="{raster.width:g}" '
        f'height="{raster.height:g}" preserveAspectRatio="none" style="image-rendering:pixelated"\n'
        f'href="data:image/png;base64,{b64encode(_png(raster)).decode()}"/>'
    )


def _png(raster: Raster) -> bytes:
    """Encode a raster as PNG. This is by hand, since the browser is sent no imaging library."""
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
