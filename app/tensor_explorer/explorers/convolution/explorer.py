"""The convolution explorer: its settings, and which output element and product are selected."""

from collections.abc import Collection, Mapping
from typing import Any

from ...core import Index, Layout, Shape, TensorError
from ...scene.model import Choice, Control, Field, Scene
from ..shared.base import Explorer, Library
from ..shared.programs import message_code, print_code, program_text
from ..shared.settings import ChoiceSetting, IntSetting, LengthSetting, PanelsSetting, SquareSetting
from ..shared.transactions import transactional
from .drawing import ConvDrawing
from .layer import WEIGHTS, ConvLayer, cached_layer
from .sliding import ConvAxis

MODES = {"convolution": "Convolution", "max": "Max pool", "average": "Average pool"}
PHOTO = {"h": 96, "w": 128}
_PLAIN = {"mode": "convolution", "values": "counting", "weights": "ones", "h": "4", "w": "4"}
_PLAIN |= {"kernel": "2", "stride": "1", "padding": "0", "dilation": "1"}
_PLAIN |= {"channels": "1", "filters": "1"}
PRESETS = {
    "plain": _PLAIN,
    "stride": _PLAIN | {"stride": "2"},
    "padding": _PLAIN | {"kernel": "3", "padding": "1"},
    "dilation": _PLAIN | {"h": "5", "w": "5", "dilation": "2"},
    "channels": _PLAIN
    | {"h": "3", "w": "3", "channels": "2", "filters": "2", "weights": "counting"},
    "pooling": _PLAIN | {"mode": "max", "stride": "2"},
    "edges": _PLAIN
    | {"values": "photo", "h": "96", "w": "128", "kernel": "3", "weights": "vertical"},
}


class Convolution(Explorer):
    """Shows a 2D convolution or pooling of X into Y.

    The selection is an element of Y, and one `term` of its window. With one channel in and out, the
    tensors are drawn and indexed without their channel axes.
    """

    title = "Convolution"

    mode = ChoiceSetting(*MODES)
    h = LengthSetting(4, 1, 256)
    w = LengthSetting(4, 1, 256)
    kernel = SquareSetting(2, 1, 11)
    stride = SquareSetting(1, 1, 16)
    padding = SquareSetting(0, 0, 8)
    dilation = SquareSetting(1, 1, 8)
    channels = IntSetting(1, 1, 16)
    filters = IntSetting(1, 1, 64)
    weights = ChoiceSetting(*WEIGHTS)
    values = ChoiceSetting("counting", "photo")
    term = IntSetting(0, 0, 16 * 11 * 11)
    panels = PanelsSetting("examples", "fields", "output", "result", "formula")

    @property
    def layer(self) -> ConvLayer:
        rows, columns = (
            ConvAxis(size, self.kernel, self.stride, self.padding, self.dilation)
            for size in (self.h, self.w)
        )
        is_photo = self.values == "photo"
        return cached_layer(
            ConvLayer(self.mode, self.channels, self.filters, rows, columns, self.weights, is_photo)
        )

    @property
    def _is_flat(self) -> bool:
        return self.channels == self.layer.output_shape[0] == 1

    @property
    def _terms(self) -> Layout:
        """The layout of one input window, whose elements `term` counts in row-major order."""
        depth = 1 if self.layer.is_pooling else self.channels
        return Layout.contiguous((depth, self.kernel, self.kernel))

    def selection_shape(self) -> Shape:
        return (0,) if self.layer.error else self.layer.output_shape[self._is_flat :]

    def adapt(self, given: Collection[str], before: Mapping[str, Any]) -> None:
        if self.mode == "average" and self.dilation > 1:
            if "dilation" in given:
                raise TensorError("Average pooling has no dilation in PyTorch.")
            self.dilation = 1
        if self.values == "photo":
            self._adapt_to_photo(given, before)
        self.term = min(self.term, self._terms.size - 1)
        if "index" not in given:  # The row and the column stay as a channel axis comes or goes.
            self.index = (0, 0, 0, *self.index)[-len(self.selection_shape()) :]

    def _adapt_to_photo(self, given: Collection[str], before: Mapping[str, Any]) -> None:
        if any(getattr(self, name) > 1 for name in {"channels", "filters"} & {*given}):
            raise TensorError("The picture is grey, so it has one channel in and one out.")
        self.channels = self.filters = 1
        if before["values"] != "photo" and not PHOTO.keys() & {*given}:
            self.h, self.w = PHOTO.values()

    @transactional
    def pick(self, block: str, index: Index) -> None:
        layer = self.layer
        if layer.error:
            return
        depth, row, column = (0, *self.index)[-3:]
        channel, down, across = self._terms.index_at(self.term)
        if block == "output":
            depth, row, column = (0, *index)[-3:]
        elif block == "kernel":
            depth, channel, down, across = (0, 0, *index)[-4:]
        else:
            picked = (0, *index)[-3]
            depth, channel = (picked, 0) if layer.is_pooling else (depth, picked)
            row, down = layer.rows.nearest_reader(index[-2], row, down)
            column, across = layer.columns.nearest_reader(index[-1], column, across)
        self.index = (depth, row, column)[self._is_flat :]
        self.term = self._terms.logical_offset((channel, down, across))

    def program(self, library: Library) -> str:
        layer = self.layer
        if layer.error:
            return program_text(library, message_code(f"This raises an error. {layer.error}"))
        selected = print_code("Y", layer.output_shape, (0, *self.index)[-3:])
        return program_text(library, *layer.code(library), "print(Y.shape)", selected)

    def scene(self) -> Scene:
        selected = None if self.layer.error else (0, *self.index)[-3:]
        tap = self._terms.index_at(self.term)
        drawing = ConvDrawing(self.layer, self._is_flat, selected, tap, self.panels)
        examples: list[Control] = [self.examples(PRESETS)] if "examples" in self.panels else []
        controls = [examples, self._fields() if "fields" in self.panels else []]
        focus = "output" if "output" in self.panels and selected else "input"
        return Scene(
            controls, [drawing.blocks()], drawing.readout(), drawing.remarks(), focus=focus
        )

    def _fields(self) -> list[Control]:
        labels = {"h": "Rows", "w": "Columns", "kernel": "Kernel", "stride": "Stride"}
        labels |= {"padding": "Padding", "dilation": "Dilation"}
        labels |= {"channels": "Channels in", "filters": "Channels out"}
        unused = {
            "dilation": self.mode == "average",
            "channels": self.values == "photo",
            "filters": self.values == "photo" or self.layer.is_pooling,
        }
        fields: list[Control] = [Choice("mode", "Layer", self.mode, MODES, "menu")]
        for name, label in labels.items():
            if not unused.get(name):
                bounds = self.param[name].bounds
                fields.append(Field(name, label, str(getattr(self, name)), 3, bounds))
        if not self.layer.is_pooling:
            fields.append(Choice("weights", "Weights", self.weights, WEIGHTS, "menu"))
        return fields
