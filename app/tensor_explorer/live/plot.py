"""Draws a `Picture` with Bokeh. The plot is built once, and is then sent only what changes."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from bokeh.core.property.validation import without_property_validation
from bokeh.core.property.vectorization import field, value
from bokeh.models import ColumnDataSource, ImageRGBA, Patches, Plot, Quadratic, Range1d, Rect, Text

from ..scene.picture import CellMark, Curve, Label, Picture, Polygon, Raster, Ring
from ..scene.svg import RADIUS

Columns = dict[str, list[Any]]
FONT = "JetBrains Mono, ui-monospace, Menlo, Consolas, monospace"
_LAYERS = {
    "rasters": Raster,
    "cells": CellMark,
    "labels": Label,
    "curves": Curve,
    "rings": Ring,
    "polygons": Polygon,
}
# Bokeh reads $$...$$, \[...\] and \(...\) as TeX. An invisible joiner breaks those up.
_NOT_TEX = str.maketrans({"$": "$\u2060", "\\": "\\\u2060"})


class PicturePlot:
    """A Bokeh plot with one data source for each kind of mark in a picture."""

    def __init__(self) -> None:
        self.x_range, self.y_range = Range1d(start=0, end=1), Range1d(start=1, end=0)
        self.plot = Plot(
            x_range=self.x_range,
            y_range=self.y_range,
            toolbar_location=None,
            min_border=0,
            outline_line_color=None,
            background_fill_color=None,
            border_fill_color=None,
            context_menu=None,
        )
        self.sources = {
            layer: ColumnDataSource(_columns(layer, [], 1, {}), name=layer) for layer in _LAYERS
        }
        self._drawn: dict[str, object] = {}

        box: dict[str, Any] = {name: field(name) for name in ("x", "y", "width", "height")}
        box["border_radius"] = RADIUS
        stroke: dict[str, Any] = {"line_color": "ink", "line_width": field("thickness")}
        words: dict[str, Any] = {
            "text_color": "ink",
            "text_font": value(FONT),
            "text_font_size": field("size"),
            "text_baseline": "middle",
        }
        label = {"text_align": field("align"), "text_font_style": field("weight"), **words}
        for layer, glyph in (
            ("rasters", ImageRGBA(image="pixels", dw="width", dh="height", origin="bottom_left")),
            ("cells", Rect(**box, fill_color="fill", fill_alpha="opacity", line_color=None)),
            ("cells", Text(text_align="center", **words)),
            ("polygons", Patches(fill_color="fill", fill_alpha="opacity", line_color=None)),
            ("curves", Quadratic(cx="bend_x", cy="bend_y", **stroke)),
            ("rings", Rect(**box, **stroke, fill_color=None, line_dash=field("dash"))),
            ("labels", Text(angle="angle", **label)),
        ):
            self.plot.add_glyph(self.sources[layer], glyph)

    def draw(self, picture: Picture, scale: float, palette: Mapping[str, str]) -> None:
        self.x_range.end, self.y_range.start = picture.width, picture.height
        width, height = (
            max(int(side * scale + 0.01), 1) for side in (picture.width, picture.height)
        )
        self.plot.update(width=width, height=height)
        for layer, source in self.sources.items():
            marks = getattr(picture, layer)
            if self._drawn.get(layer) != (marks, scale, palette):
                self._drawn[layer] = (marks, scale, palette)
                _send(source, _columns(layer, marks, scale, palette))


def _columns(layer: str, marks: Sequence[Any], scale: float, palette: Mapping[str, str]) -> Columns:
    """Turn one layer's marks into the columns of its data source."""
    names: tuple[str, ...] = _LAYERS[layer]._fields  # type: ignore[attr-defined]
    columns = {name: [mark[number] for mark in marks] for number, name in enumerate(names)}
    for name in columns.keys() & {"fill", "ink"}:
        columns[name] = [palette.get(colour, colour) for colour in columns[name]]
    if "text" in columns:
        columns["text"] = [text.translate(_NOT_TEX) for text in columns["text"]]
        columns["size"] = [f"{size * scale:.2f}px" for size in columns["size"]]
    if "thickness" in columns:
        columns["thickness"] = [thickness * scale for thickness in columns["thickness"]]
    if layer == "rasters":
        columns["pixels"] = [
            np.frombuffer(mark.pixels, np.uint32).reshape(-1, mark.columns) for mark in marks
        ]
    return columns


@without_property_validation
def _send(source: ColumnDataSource, columns: Columns) -> None:
    """Update a data source. If the number of marks is the same, patch only the rows that differ."""
    old: Columns = source.data  # type: ignore[assignment]
    if "pixels" in columns or any(len(old[name]) != len(new) for name, new in columns.items()):
        source.data = columns
        return
    patches: dict[str, Any] = {}
    for name, new in columns.items():
        if (before := old[name]) != new:
            changed = [row for row, entry in enumerate(new) if entry != before[row]]
            stretch = slice(changed[0], changed[-1] + 1)
            patches[name] = [(stretch, new[stretch])]
    if patches:
        source.patch(patches)
