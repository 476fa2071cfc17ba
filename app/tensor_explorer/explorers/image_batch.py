"""The image-batch explorer: one batch of images, laid out as NHWC or as NCHW."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

from ..core import Index, Shape, Tensor, TensorError
from ..core.indexing import KeyItem, is_taken, resolve_key, taken_entries
from ..scene.model import (
    AxisPicker,
    Block,
    CellLook,
    Choice,
    Control,
    Field,
    Grid,
    Photo,
    Remark,
    Scene,
    Strip,
    element_look,
)
from ..scene.text import (
    Axis,
    RichText,
    TextRun,
    index_in_words,
    index_text,
    offset_formula,
    position_formula,
    tuple_text,
)
from .shared import samples
from .shared.base import Explorer, Library, element_index, nearest_index
from .shared.camera import tiny_pictures
from .shared.parsing import key_text, parse_key, quote_text
from .shared.programs import permute_code, print_code, program_text
from .shared.settings import (
    ChoiceSetting,
    IntSetting,
    LengthSetting,
    PanelsSetting,
    ParsedSetting,
    numbers_setting,
)
from .shared.transactions import transactional

PERMUTATIONS = {"NHWC": (0, 1, 2, 3), "NCHW": (0, 3, 1, 2)}
NAMES = {"NHWC": "X", "NCHW": "Y"}
MAX_SIDE = 9999
MAX_PIXELS = 200


def reorder(index: Index, old: str, new: str) -> Index:
    """Rearrange an index or a shape from one order of axes, such as "NHWC", to another."""
    return tuple(index[old.index(role)] for role in new)


class ImageBatch(Explorer):
    """Shows a batch as X (NHWC) or as its permuted view Y (NCHW), with its order and storage.

    The selection stays on the same element when the layout changes.
    """

    title = "The image batch"

    index = numbers_setting((0, 1, 2, 1))
    n = IntSetting(2, 1, MAX_SIDE)
    h = LengthSetting(2, 1, MAX_SIDE)
    w = LengthSetting(3, 1, MAX_SIDE)
    c = IntSetting(3, 1, MAX_SIDE)
    layout = ChoiceSetting(*PERMUTATIONS)
    values = ChoiceSetting(*samples.VALUES)
    pixels = ChoiceSetting("no", "yes")
    panels = PanelsSetting("sizes", "slice", "order", "storage")
    marked: ParsedSetting[tuple[KeyItem, ...]] = ParsedSetting(
        (), lambda text: parse_key(text)[1], key_text
    )

    @property
    def stored_shape(self) -> Shape:
        return (self.n, self.h, self.w, self.c)

    @property
    def tensor(self) -> Tensor:
        batch = samples.sample(self.stored_shape, self.values)
        named = replace(batch.layout, names=("image", "row", "column", "channel"))
        return batch.with_layout(named.permute(PERMUTATIONS[self.layout]))

    def selection_shape(self) -> Shape:
        return reorder(self.stored_shape, "NHWC", self.layout)

    def adapt(self, given: Collection[str], before: Mapping[str, Any]) -> None:
        if "index" not in given:
            self.index = reorder(self.index, before["layout"], self.layout)
        if "marked" not in given:
            self.marked = ()
        if self.values == "photo" and "values" in given and not {"h", "w", "c"} & {*given}:
            self.h, self.w, self.c = max(self.h, 96), max(self.w, 128), 3
        if self.values == "photo" and self.c != 3:
            raise TensorError("Camera frames have 3 channels: choose other values to change C.")
        resolve_key(self.tensor.layout, self.marked)

    @transactional
    def show(self, expression: str) -> None:
        name, key = parse_key(expression) if "[" in expression else ("", ())
        if name and name.upper() not in NAMES.values():
            raise TensorError(f"The batch is called X, or Y as NCHW, not {quote_text(name)}.")
        self.update({"layout": {"X": "NHWC", "Y": "NCHW"}.get(name.upper(), self.layout)})
        if not name or not self.tensor[key].shape:
            self.index = element_index(expression, self.tensor.layout)
            return
        self.marked = key
        marked = taken_entries(self.tensor.layout, key)
        if not is_taken(self.index, marked):
            firsts = tuple(entries[0] if entries else 0 for entries in marked)
            self.index = nearest_index(firsts, self.selection_shape())

    @transactional
    def pick(self, block: str, index: Index) -> None:
        layout, self.marked = self.tensor.layout, ()
        if block == "order":
            index = layout.index_at(index[0])
        elif block == "storage":
            index = next(layout.indices_at(index[0]))
        elif block == "pixels":
            channel = self.index[self.layout.index("C")]
            index = reorder((*index[:3], channel), "NHWC", self.layout)
        elif block == "slice":
            n, c = reorder(self.index, self.layout, "NC")
            index = reorder((n, *index, c), "NHWC", self.layout)
        self.index = index

    @transactional
    def step(self, by: int) -> None:
        self.marked = ()
        super().step(by)

    def program(self, library: Library) -> str:
        lines = [samples.sample_code("X", self.stored_shape, library, self.values)]
        if self.layout == "NCHW":
            lines.append(f"Y = {permute_code('X', PERMUTATIONS['NCHW'], library)}")
        lines.append(print_code(NAMES[self.layout], self.stored_shape, self.index))
        return program_text(library, *lines)

    def scene(self) -> Scene:
        tensor, name = self.tensor, NAMES[self.layout]
        layout, stored_axes = tensor.layout, samples.role_axes("NHWC", self.c)
        axes = [stored_axes[axis] for axis in PERMUTATIONS[self.layout]]
        fill = samples.sample_fill(self.stored_shape, channels_last=True)
        marked = taken_entries(layout, self.marked)

        def look(index: Index) -> CellLook:
            position, inside = layout.position(index), is_taken(index, marked)
            return element_look(
                tensor, index, fill(position), "solid" if inside else "faded", position
            )

        batch: Block = Grid("batch", name, layout.shape, axes, look, self.index)
        if self.values == "photo":
            batch = Photo.from_block(batch, tensor=tensor, reading=self.layout)
        blocks, pickers = [[batch]], []
        if "slice" in self.panels:
            blocks[0].append(self._slice(batch, stored_axes))
            pickers = [AxisPicker(batch, self.layout.index(role)) for role in "NC"]
        # A long index or a slider leaves no room for the pickers on the first line.
        crowded = layout.size > 1000 or max(self.n, self.c) > 4
        if "order" in self.panels:
            order = Strip(
                "order",
                "logical order",
                (layout.size,),
                [Axis("logical offset", "muted")],
                lambda at: look(layout.index_at(at[0])),
                (layout.logical_offset(self.index),),
                caption=[["last index fastest"]],
            )
            blocks.append([order])
        if self.pixels == "yes" and self.c == 3 and layout.size <= MAX_PIXELS * 3:
            blocks.insert(0, [pixels := self._pixels(batch, stored_axes)])
            if isinstance(batch, Grid) and batch.has_pixels:
                batch.source = pixels
        if "storage" in self.panels:
            strides = ["strides ", *tuple_text(layout.strides, axes)]
            blocks.append(
                [samples.storage_strip(tensor, fill, layout.position(self.index), strides)]
            )

        switch = Choice("layout", "Layout", self.layout, {option: option for option in NAMES})
        first: list[Control] = [switch, self.index_field()]
        controls: list[list[Control]] = (
            [first, [*pickers], self._sizes()] if crowded else [[*first, *pickers], self._sizes()]
        )
        return Scene(controls, blocks, self._readout(tensor, axes), self._remarks(tensor))

    def _pixels(self, batch: Block, stored_axes: tuple[Axis, ...]) -> Photo:
        """Small example pictures of the batch's size, whose pixels the cells stand for."""
        return Photo(
            "pixels",
            "the pictures",
            self.stored_shape,
            stored_axes,
            lambda index: batch.look(reorder(index, "NHWC", self.layout)),
            reorder(self.index, self.layout, "NHWC"),
            tensor=Tensor.of(tiny_pictures(self.n, self.h, self.w)),
            reading="NHWC",
            show_shape=False,
        )

    def _slice(self, batch: Block, stored_axes: tuple[Axis, ...]) -> Grid:
        """The plane of the selected image and channel."""
        n, h, w, c = reorder(self.index, self.layout, "NHWC")
        key = ", ".join({"N": str(n), "C": str(c)}.get(role, ":") for role in self.layout)

        def look(index: Index) -> CellLook:
            return batch.look(reorder((n, *index, c), "NHWC", self.layout))._replace(identity=None)

        place = index_in_words((n, c), stored_axes[::3])
        title = f"{batch.title}[{key}]"
        return Grid("slice", title, (self.h, self.w), stored_axes[1:3], look, (h, w), (), [place])

    def _sizes(self) -> list[Control]:
        if "sizes" not in self.panels:
            return []
        sizes = zip("nhwc", self.stored_shape, samples.role_axes("NHWC", self.c), strict=True)
        fields = [
            Field(r, r.upper(), str(n), 3, (1, MAX_SIDE), axis.colour) for r, n, axis in sizes
        ]
        return [*fields, Choice("values", "Values", self.values, samples.VALUES, "menu")]

    def _readout(self, tensor: Tensor, axes: list[Axis]) -> list[RichText]:
        layout, index = tensor.layout, self.index
        element = [
            *index_text(NAMES[self.layout], index, axes),
            samples.value_suffix(tensor, index),
        ]
        offset: list[str | TextRun] = [f"logical offset {layout.logical_offset(index)}"]
        if "order" in self.panels:
            offset += [" = ", *offset_formula(index, layout.shape, axes)]
        lines: list[RichText] = [element, index_in_words(index, axes), offset]
        if "storage" in self.panels:
            formula = position_formula(index, layout.strides, 0, axes)
            lines.append([f"storage position {layout.position(index)} = ", *formula])
        return lines

    def _remarks(self, tensor: Tensor) -> list[Remark]:
        if not self.marked:
            return []
        shape = tensor[self.marked].shape
        return [Remark([f"{NAMES[self.layout]}[{key_text(self.marked)}] has shape {shape}."])]
