"""The strides explorer: an editable shape, strides and offset over a storage."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import lru_cache
from itertools import pairwise
from math import prod
from typing import Any

from ..core import Index, Layout, Shape, TensorError
from ..core.errors import counted
from ..core.layout import contiguous_strides
from ..scene import colours
from ..scene.model import CellLook, CellStyle, Control, Field, Grid, Remark, Scene, Strip
from ..scene.text import Axis, RichText, index_text, numbered_axes, position_formula, tuple_text
from .shared.base import Explorer, Library
from .shared.programs import MODULES, can_fill, message_code, print_code, program_text
from .shared.samples import STORAGE_AXIS
from .shared.settings import IntSetting, PanelsSetting, numbers_setting
from .shared.sizes import MAX_COUNT, bounded_shape_setting
from .shared.transactions import transactional

PRESETS = {
    label: dict(zip(("shape", "strides", "offset", "storage"), map(str, preset), strict=True))
    for label, preset in {
        "contiguous": ((2, 3, 4), (12, 4, 1), 0, 24),
        "permuted": ((4, 2, 3), (1, 12, 4), 0, 24),
        "sliced": ((2, 2), (4, 2), 5, 12),
        "flipped": ((3, 4), (4, -1), 3, 12),
        "broadcast": ((3, 4), (0, 1), 0, 4),
        "diagonal": ((4,), (5,), 0, 16),
        "sliding window": ((4, 3), (1, 1), 0, 6),
        "channels_last": ((2, 3, 2, 3), (18, 1, 9, 3), 0, 36),
    }.items()
}
MAX_JUMPS = 8
"""The number of recent jumps that are drawn."""
MAX_CANDIDATES = 128


def _without_broadcast(layout: Layout) -> Layout:
    """The layout with each axis of stride 0 cut down to one entry."""
    sizes = zip(layout.shape, layout.strides, strict=True)
    return replace(layout, shape=tuple(size if stride else min(size, 1) for size, stride in sizes))


def _candidate_count(layout: Layout) -> int:
    """The most indices that `indices_at` has to try for one position: 1 without overlaps."""
    count, slack = 1, 0
    for stride, size in sorted(zip(map(abs, layout.strides), layout.shape, strict=True)):
        if stride and size:
            count *= min(size, slack // stride + 1)
            slack += (size - 1) * stride
    return count


@lru_cache(maxsize=256)
def reader_count(layout: Layout, position: int) -> int:
    """The number of elements that read a storage position."""
    moving = _without_broadcast(layout)
    return sum(layout.size // moving.size for _ in moving.indices_at(position))


class Strides(Explorer):
    """Shows a tensor T over a storage in which each cell holds its own position.

    The selection is an element of T, or else `unread`, a storage position that no element reads.
    """

    title = "Strides"

    shape = bounded_shape_setting((2, 3, 4))
    strides = numbers_setting((12, 4, 1))
    offset = IntSetting(0, 0, MAX_COUNT)
    storage = IntSetting(24, 0, MAX_COUNT)
    unread = IntSetting[int | None](None, 0, MAX_COUNT)
    panels = PanelsSetting("examples", "fields", "values", "jumps", "marks", "verdict")

    @property
    def layout(self) -> Layout:
        return Layout(self.shape, self.strides, self.offset)

    def selection_shape(self) -> Shape:
        return self.shape

    def adapt(self, given: Collection[str], before: Mapping[str, Any]) -> None:
        was_fresh = before["strides"] == contiguous_strides(before["shape"])
        follows = was_fresh or len(self.strides) != len(self.shape)
        if "shape" in given and "strides" not in given and follows:
            self.strides = contiguous_strides(self.shape)
            if "storage" not in given:
                self.storage = max(self.storage, prod(self.shape))
        if any(abs(stride) > MAX_COUNT for stride in self.strides):
            raise TensorError(f"A stride can be up to {MAX_COUNT:,}, forwards or backwards.")
        if _candidate_count(self.layout) > MAX_CANDIDATES:
            raise TensorError("These strides overlap in too many ways to count: use smaller sizes.")
        if "unread" not in given:
            self.unread = None
        elif self.unread is not None and (
            self.unread >= self.storage or reader_count(self.layout, self.unread)
        ):
            raise TensorError(f"Position {self.unread} is not an unread cell of this storage.")

    @transactional
    def show(self, expression: str) -> None:
        if expression.strip() in PRESETS:
            self.update(PRESETS[expression.strip()])
        else:
            super().show(expression)
            self.unread = None

    @transactional
    def pick(self, block: str, index: Index) -> None:
        self.unread = None
        if block != "storage":
            self.index = index
        elif (reader := next(_without_broadcast(self.layout).indices_at(index[0]), None)) is None:
            self.unread = index[0]
        else:
            self.index = reader

    @transactional
    def step(self, by: int) -> None:
        self.unread = None
        super().step(by)

    def _out_of_bounds(self) -> Index | None:
        """An element that lies outside the storage, if there is one."""
        reach = self.layout.reach
        if not self.layout.size or (reach.start >= 0 and reach.stop <= self.storage):
            return None
        sign = -1 if reach.start < 0 else 1
        axes = zip(self.shape, self.strides, strict=True)
        return tuple((size - 1) * (stride * sign > 0) for size, stride in axes)

    def program(self, library: Library) -> str:
        layout, module = self.layout, MODULES[library]
        if self._out_of_bounds() is not None:
            return message_code("This layout leaves its storage, so no tensor can have it.") + "\n"
        if not layout.size:
            return program_text(library, f"T = {module}.empty({self.shape})", "print(T.shape)")
        flips = [axis for axis, stride in enumerate(self.strides) if stride < 0]
        if not can_fill((self.storage,), self.shape if flips else ()):
            return (
                "# Too large to fill, so this works out the position of the selected element.\n"
                f"index, strides = {self.index}, {self.strides}\n"
                f"print({self.offset} + sum(i * stride for i, stride in zip(index, strides)))\n"
            )
        if library == "numpy":
            made = [
                f"strides = [stride * storage.itemsize for stride in {self.strides}]",
                f"T = np.lib.stride_tricks.as_strided(storage[{self.offset}:], {self.shape}, "
                "strides)",
            ]
        else:
            forwards = tuple(map(abs, self.strides))
            made = [f"T = storage.as_strided({self.shape}, {forwards}, {layout.reach.start})"]
            if flips:
                made.append(f"T = T.flip({flips})  # a copy: PyTorch has no negative strides")
        storage = f"storage = {module}.arange({self.storage})"
        return program_text(library, storage, *made, print_code("T", self.shape, self.index))

    def _fill(self, position: int) -> str:
        return colours.ramp(position, self.storage - 1)

    def scene(self) -> Scene:
        layout, axes = self.layout, numbered_axes(len(self.shape))
        selected = self.index if layout.size and self.unread is None else None

        def look(index: Index) -> CellLook:
            position = layout.position(index)
            if not 0 <= position < self.storage:
                return CellLook("!", colours.BLANK, "ghost", description="outside the storage")
            if "values" not in self.panels:
                return CellLook("?", colours.BLANK)
            return CellLook(str(position), self._fill(position))

        caption: list[RichText] = [
            ["strides ", *tuple_text(self.strides, axes)],
            [f"offset {self.offset}"],
        ]
        grid = Grid("tensor", "T", self.shape, axes, look, selected, caption=caption)
        return Scene(
            self._controls(),
            [[grid], [self._strip(selected)]],
            self._readout(selected, axes),
            self._remarks(axes),
        )

    def _recent_positions(self) -> list[int]:
        """The storage positions of the last few elements in logical order, up to the selection."""
        layout, last = self.layout, self.layout.logical_offset(self.index)
        offsets = range(max(last - MAX_JUMPS, 0), last + 1)
        return [layout.position(layout.index_at(offset)) for offset in offsets]

    def _strip(self, selected: Index | None) -> Strip:
        layout, marks = self.layout, "marks" in self.panels

        def look(index: Index) -> CellLook:
            if not marks:
                return CellLook(str(index[0]), self._fill(index[0]))
            readers = reader_count(layout, index[0])
            style: CellStyle = "flagged" if readers > 1 else "solid" if readers else "faded"
            description = f"read by {counted(readers, 'element')}"
            return CellLook(str(index[0]), self._fill(index[0]), style, description=description)

        position = self.unread if selected is None else layout.position(selected)
        jumps = [] if selected is None else list(pairwise(self._recent_positions()))
        return Strip(
            "storage",
            "storage",
            (self.storage,),
            [STORAGE_AXIS],
            look,
            (position,) if position is not None and 0 <= position < self.storage else None,
            caption=[["grey: never read"], ["dot: read repeatedly"]] if marks else [],
            jumps=jumps if "jumps" in self.panels else None,
        )

    def _controls(self) -> list[list[Control]]:
        fields: list[Control] = [
            Field("shape", "Shape", str(self.shape), 14),
            Field("strides", "Strides", str(self.strides), 15),
            Field("offset", "Offset", str(self.offset), 4, (0, MAX_COUNT)),
            Field("storage", "Storage size", str(self.storage), 7, (0, MAX_COUNT)),
        ]
        return [
            [self.examples(PRESETS)] if "examples" in self.panels else [],
            fields if "fields" in self.panels else [],
        ]

    def _readout(self, selected: Index | None, axes: tuple[Axis, ...]) -> list[RichText]:
        if self.unread is not None:
            return [[f"storage position {self.unread}"], ["no element reads it"]]
        if selected is None:
            return [["T has no elements"]]
        position = self.layout.position(selected)
        value = f" = {position}" if 0 <= position < self.storage else " is outside the storage"
        formula = position_formula(selected, self.strides, self.offset, axes)
        lines: list[RichText] = [
            [*index_text("T", selected, axes), value],
            [f"storage position {position} = ", *formula],
        ]
        if "jumps" in self.panels:
            lines.append([f"logical offset {self.layout.logical_offset(selected)}"])
            if len(walk := self._recent_positions()) > 1:
                lines.append([f"jump {position - walk[-2]:+}"])
        if "marks" in self.panels and (readers := reader_count(self.layout, position)) > 1:
            lines.append([f"{readers:,} elements read this position"])
        return lines

    def _remarks(self, axes: tuple[Axis, ...]) -> list[Remark]:
        if (outside := self._out_of_bounds()) is not None:
            position = self.layout.position(outside)
            fault = f"past the end of a storage of {self.storage}. Enlarge that, or shrink T"
            if position < 0:
                fault = f"before the start. Raise the offset by {-position}"
            reads = f" would read position {position}, {fault}."
            return [Remark([*index_text("T", outside, axes), reads], "warning")]
        if "verdict" not in self.panels:
            return []
        if self.layout.is_contiguous:
            return [Remark(["Contiguous: the logical order walks storage one step at a time."])]
        wanted = tuple_text(contiguous_strides(self.shape), axes)
        return [
            Remark(["Not contiguous: a contiguous tensor of this shape has strides ", *wanted, "."])
        ]
