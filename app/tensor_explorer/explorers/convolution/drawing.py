"""Builds the convolution explorer's drawn tensors, and the text about the selected output."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice, product

import numpy as np

from ...core import Index, Tensor
from ...scene import colours
from ...scene.model import ARROW, Block, CellLook, CellStyle, Grid, Photo, Remark, Sign
from ...scene.text import Axis, RichText, TextRun, index_text, join_text
from ..shared.samples import role_axes
from .layer import ConvLayer

MAX_TERMS = 9
MIN_PHOTO_SIDE = 16
"""A photo with a shorter side than this is drawn as numbers."""
SIZE_RULE = "(n + 2×padding − dilation×(kernel − 1) − 1) // stride + 1"
_, ROW, COLUMN, CHANNEL = role_axes("NHWC", 1)
IN, OUT = Axis("in", CHANNEL.colour, role="C"), Axis.numbered(0, "out", role="C")


def number_text(value: float) -> str:
    return f"{value + 0:.0f}" if value.is_integer() else f"{value:.2f}".rstrip("0")


@dataclass
class ConvDrawing:
    """Draws a layer's input, kernel and output, with one element of the output selected.

    `selected` is a (channel, row, column) of the output, and `tap` is a position in its kernel or
    pooling window. With `is_flat`, the channel axes are left out.
    """

    layer: ConvLayer
    is_flat: bool
    selected: Index | None
    tap: Index
    panels: Collection[str]

    def blocks(self) -> list[Block]:
        blocks = [self._input()] if self.layer.is_pooling else [self._input(), self._kernel()]
        if self.selected and "output" in self.panels:
            blocks.append(self._output(self.selected))
        return blocks

    def _read(self, selected: Index, tap: Index) -> Index:
        """The index in the padded input that a tap of the selected window reads."""
        layer, (depth, row, column) = self.layer, selected
        channel = depth if layer.is_pooling else tap[0]
        cell = (channel, layer.rows.place(row, tap[1]), layer.columns.place(column, tap[2]))
        return cell[self.is_flat :]

    def _input(self) -> Block:
        layer, padded, selected = self.layer, self.layer.padded, self.selected
        taps = np.ndindex(layer.window(selected).shape) if selected else ()
        window = [self._read(selected, tap) for tap in taps if selected]
        within, high = {*window}, padded.max()

        def look(index: Index) -> CellLook:
            value = float(padded[(0, *index)[-3:]])
            if layer.rows.is_padding(index[-2]) or layer.columns.is_padding(index[-1]):
                return CellLook(number_text(value), colours.BLANK, "ghost", description="padding")
            style: CellStyle = "solid" if index in within or not selected else "faded"
            return CellLook(number_text(value), colours.ramp(value, high), style)

        axes = [CHANNEL if layer.is_pooling else IN, ROW, COLUMN][self.is_flat :]
        title = "padded X" if layer.rows.padding else "X"
        at = self._read(selected, self.tap) if selected else None
        grid = Grid("input", title, padded.shape[self.is_flat :], axes, look, at, window)
        return self._as_photo(grid, _grey_image(layer, "input")) if layer.is_photo else grid

    def _kernel(self) -> Grid:
        weight, skipped = self.layer.weight, 2 * self.is_flat
        depth, low, high = self.selected[0] if self.selected else None, weight.min(), weight.max()

        def look(index: Index) -> CellLook:
            whole = (0, 0, *index)[-4:]
            fill = colours.channel_fill(0, weight[whole] - low, high - low + 1)
            return CellLook(
                str(weight[whole]), fill, "solid" if depth in (None, whole[0]) else "faded"
            )

        axes = [Axis(OUT.name, OUT.colour, role="N"), IN, ROW, COLUMN][skipped:]
        at = None if depth is None else (depth, *self.tap)[skipped:]
        return Grid("kernel", "W", weight.shape[skipped:], axes, look, at, sign=Sign("*"))

    @property
    def _output_axes(self) -> list[Axis]:
        return [CHANNEL if self.layer.is_pooling else OUT, ROW, COLUMN][self.is_flat :]

    def _output(self, selected: Index) -> Block:
        layer, shows_values = self.layer, "result" in self.panels

        def look(index: Index) -> CellLook:
            if not shows_values:
                return CellLook("?", colours.BLANK)
            depth, *place = (0, *index)[-3:]
            value, (low, high) = float(layer.plane(depth)[*place]), _extremes(layer, depth)
            return CellLook(
                number_text(value), colours.channel_fill(1, value - low, high - low + 1)
            )

        shape, at = layer.output_shape[self.is_flat :], selected[self.is_flat :]
        sign = Sign(ARROW, layer.mode) if layer.is_pooling else Sign("=")
        grid = Grid("output", "Y", shape, self._output_axes, look, at, sign=sign)
        is_photo = layer.is_photo and shows_values
        return self._as_photo(grid, _grey_image(layer, "output")) if is_photo else grid

    def _as_photo(self, grid: Grid, picture: Tensor) -> Block:
        if min(grid.shape) < MIN_PHOTO_SIDE:
            return grid
        return Photo.from_block(grid, tensor=picture, reading="HW")

    def readout(self) -> list[RichText]:
        if not self.selected:
            return [["This is an error"]]
        element = index_text("Y", self.selected[self.is_flat :], self._output_axes)
        if "result" not in self.panels:
            return [[*element, " = ?"]]
        value = float(self.layer.plane(self.selected[0])[self.selected[1:]])
        return [[*element, f" = {number_text(value)}"], ["= ", *self._sum_text(self.selected)]]

    def _sum_text(self, selected: Index) -> RichText:
        """The sum, maximum or average that gives the selected element, written out."""
        layer, window = self.layer, self.layer.window(selected)
        terms: list[str | TextRun] = []
        for tap in islice(product(*map(range, window.shape)), MAX_TERMS):
            text = number_text(float(window[tap]))
            if not layer.is_pooling:
                weight = layer.weight[selected[0], *tap]
                text += f"×({weight})" if weight < 0 else f"×{weight}"
            terms.append(TextRun(text, bold=tap == self.tap))
        if window.size > MAX_TERMS:
            terms.append("…")
        if layer.mode == "max":
            return ["max(", *join_text(terms), ")"]
        total = join_text(terms, " + ")
        return ["(", *total, f") / {window.size}"] if layer.is_pooling else total

    def remarks(self) -> list[Remark]:
        layer = self.layer
        if layer.error:
            return [Remark([layer.error], "warning")]
        if "formula" not in self.panels:
            return []
        lines: list[RichText] = [[ROW.highlight("rows    "), layer.rows.formula()]]
        lines.append([COLUMN.highlight("columns "), layer.columns.formula()])
        return [Remark([f"Size: {SIZE_RULE}"], figure=lines)]


@lru_cache(maxsize=8)
def _extremes(layer: ConvLayer, depth: int) -> tuple[float, float]:
    plane = layer.plane(depth).clip(-1e300)  # A window of padding alone has the maximum -inf.
    return float(plane.min()), float(plane.max())


@lru_cache(maxsize=4)
def _grey_image(layer: ConvLayer, which: str) -> Tensor:
    """The input or the output as uint8 greys. If there are negative values, zero is mid-grey."""
    values = np.nan_to_num(layer.padded[0] if which == "input" else layer.plane(0), neginf=0)
    reach = max(np.abs(values).max(), 255)
    shades = values / reach if values.min() >= 0 else (values / reach + 1) / 2
    return Tensor.of((255 * shades).round().astype(np.uint8))
