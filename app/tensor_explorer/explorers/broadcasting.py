"""The broadcasting explorer: how the shapes in A + B align, what stretches, and the bytes saved."""

from collections.abc import Collection, Mapping
from math import prod
from typing import Any

from ..core import Index, Shape, TensorError
from ..core.broadcasting import (
    aligned,
    broadcast_layout,
    broadcast_shapes,
    broadcast_size,
    operand_index,
)
from ..core.errors import counted
from ..scene.model import Block, CellLook, CellStyle, Control, Field, Grid, Remark, Scene, Sign
from ..scene.text import Axis, RichText, TextRun, bytes_text, index_text, tuple_text
from .shared.base import Explorer, Library
from .shared.counting import CountingTensor
from .shared.parsing import parse_operand_shapes
from .shared.programs import MODULES, can_fill, message_code, print_code, program_text
from .shared.settings import PanelsSetting
from .shared.sizes import bounded_shape_setting, check_size
from .shared.stretching import stretch_grid
from .shared.transactions import transactional

PRESETS = {
    label: {"a": str(a), "b": str(b)}
    for label, (a, b) in {
        "row": ((2, 3), (3,)),
        "column": ((2, 3), (2, 1)),
        "both stretch": ((3, 1), (3,)),
        "scalar": ((2, 3), ()),
        "clash": ((2, 3), (2,)),
        "ten videos": ((10, 3600, 3, 1080, 1920), ()),
    }.items()
}
FLOAT_BYTES = 4
MAX_VERBOSE_NDIM = 3
"""With more axes than this, the alignment table is abbreviated to fit a phone."""


class Broadcasting(Explorer):
    """Shows C = A + B, where A holds 1, 2, 3, ... and B holds 10, 20, 30, ...

    The selection is an element of C. Shapes that cannot broadcast are accepted, and explained.
    """

    title = "Broadcasting"

    a = bounded_shape_setting((2, 3))
    b = bounded_shape_setting((3,))
    panels = PanelsSetting("examples", "alignment", "stretch", "result", "bytes", "uses")

    @property
    def operands(self) -> tuple[CountingTensor, CountingTensor]:
        return CountingTensor("A", self.a, 1, 1, hue=0), CountingTensor("B", self.b, 10, 10, hue=2)

    @property
    def result_shape(self) -> Shape | None:
        try:
            return broadcast_shapes(self.a, self.b)
        except TensorError:
            return None

    def selection_shape(self) -> Shape:
        return (0,) if self.result_shape is None else self.result_shape

    def adapt(self, given: Collection[str], before: Mapping[str, Any]) -> None:
        check_size(self.selection_shape())

    @transactional
    def show(self, expression: str) -> None:
        if shapes := parse_operand_shapes(expression, "+"):
            self.update(shapes)
        else:
            super().show(expression)

    @transactional
    def pick(self, block: str, index: Index) -> None:
        shape = self.selection_shape()
        if not all(shape):
            return
        if block == "result" or "stretch" in self.panels:
            self.index = index
            return
        # A click on an operand moves the selection only along the axes that it does not stretch.
        sizes = aligned(getattr(self, block), shape)[0]
        entries = zip(sizes, (*self.index[: len(shape) - len(index)], *index), strict=True)
        self.index = tuple(
            self.index[axis] if size == 1 else entry for axis, (size, entry) in enumerate(entries)
        )

    def program(self, library: Library) -> str:
        lines, shape = [each.code(library) for each in self.operands], self.result_shape
        if shape is None:
            lines.append(
                message_code(f"A + B raises an error: {self.a} and {self.b} do not match.")
            )
        elif can_fill(shape, self.a, self.b):
            lines += ["C = A + B", "print(C.shape)", print_code("C", shape, self.index)]
        else:
            lines.append(f"print({MODULES[library]}.broadcast_shapes(A.shape, B.shape))")
        return program_text(library, *lines)

    def _axes(self, ndim: int) -> list[Axis]:
        """Axes numbered from the right, so that those which line up share a name and a colour."""
        return [Axis.numbered(back, f"axis {-1 - back}") for back in reversed(range(ndim))]

    def scene(self) -> Scene:
        shape = self.result_shape
        selected = self.index if all(self.selection_shape()) else None
        blocks: list[Block] = [self._operand_grid(each, selected) for each in self.operands]
        if shape is not None and "result" in self.panels:
            blocks.append(self._result_grid(shape, selected))
        fields: list[Control] = [
            Field("a", "Shape of A", str(self.a), 26),
            Field("b", "Shape of B", str(self.b), 26),
        ]
        examples: list[Control] = [self.examples(PRESETS)] if "examples" in self.panels else []
        readout, remarks = self._readout(selected), self._remarks(shape)
        return Scene([examples, fields], [blocks], readout, remarks, focus="result")

    def _operand_grid(self, operand: CountingTensor, selected: Index | None) -> Grid:
        key, shape, own = operand.name.lower(), self.result_shape, operand.shape
        stored = None if selected is None else operand_index(own, selected)
        grid = Grid(key, operand.name, own, self._axes(len(own)), operand.look, stored)
        grid.sign = Sign("+") if key == "b" else None
        if shape is None or shape == own or "stretch" not in self.panels:
            return grid
        axes = self._axes(len(shape))
        if "bytes" in self.panels:
            strides = broadcast_layout(operand.layout, shape).strides
            grid.caption = [["strides ", *tuple_text(strides, axes)]]
        return stretch_grid(grid, shape, axes, selected)

    def _total(self, index: Index) -> int:
        return sum(each.value(operand_index(each.shape, index)) for each in self.operands)

    def _result_grid(self, shape: Shape, selected: Index | None) -> Grid:
        colouring = CountingTensor("C", shape, hue=1)

        def look(index: Index) -> CellLook:
            fed = operand_index(self.b, index) == operand_index(self.b, self.index)
            style: CellStyle = "flagged" if fed and "uses" in self.panels else "solid"
            return CellLook(str(self._total(index)), colouring.fill(index), style)

        return Grid("result", "C", shape, self._axes(len(shape)), look, selected, sign=Sign("="))

    def _readout(self, selected: Index | None) -> list[RichText]:
        if selected is None:
            if "result" not in self.panels:
                return [["A + B"]]
            return [["A + B is an error" if self.result_shape is None else "C has no elements"]]
        lines: list[RichText] = []
        if "result" in self.panels:
            result = index_text("C", selected, self._axes(len(selected)))
            lines.append([*result, f" = {self._total(selected)}"])
        terms: list[str | TextRun] = []
        for operand in self.operands:
            at = operand_index(operand.shape, selected)
            if terms:
                terms.append(" + ")
            terms += index_text(operand.name, at, self._axes(len(at)))
        values = (str(each.value(operand_index(each.shape, selected))) for each in self.operands)
        return [*lines, [*terms, f" = {' + '.join(values)}"]]

    def _remarks(self, shape: Shape | None) -> list[Remark]:
        remarks = [self._alignment()] if "alignment" in self.panels else []
        if shape is None:
            return remarks
        size = prod(shape)
        smaller = [each for each in self.operands if prod(each.shape) < size]
        if "bytes" in self.panels:
            for operand in smaller:
                view, copy = (bytes_text(FLOAT_BYTES * n) for n in (prod(operand.shape), size))
                sentence = f"Stretched {operand.name}, in float32: {view} as a view, {copy} copied."
                remarks.append(Remark([sentence]))
        if "uses" in self.panels and size:
            of_a, of_b = (size // prod(each.shape) for each in self.operands)
            sentence = (
                f"An element of A feeds {counted(of_a, 'result')}, and one of B feeds {of_b:,} "
                "(dots). Those are their gradients under C.sum()."
            )
            remarks.append(Remark([sentence]))
        return remarks

    def _alignment(self) -> Remark:
        """A table of the shapes, right-aligned, which says under each axis what happens to it."""
        padded = aligned(self.a, self.b)
        ndim = len(padded[0])
        rows: list[list[str | TextRun]] = [["A "], ["B "], ["C "], ["  "]]
        for number, (axis, *sizes) in enumerate(zip(self._axes(ndim), *padded, strict=True)):
            size = broadcast_size(sizes)
            cells = [
                axis.highlight(entry) if number >= ndim - len(own) else TextRun("(1)", "muted")
                for entry, own in zip(sizes, (self.a, self.b), strict=True)
            ]
            if size is None:
                cells += [TextRun("none", "wrong", True), TextRun("clash", "wrong", True)]
            else:
                stretching = "B" if sizes[1] == 1 else "A"
                if ndim <= MAX_VERBOSE_NDIM:
                    stretching = f"{stretching} stretches"
                verdict = "equal" if sizes[0] == sizes[1] else stretching
                cells += [axis.highlight(size), TextRun(verdict, "muted")]
            width = max(len(cell.text) for cell in cells) + 2
            for row, cell in zip(rows, cells, strict=True):
                row.append(cell._replace(text=cell.text.rjust(width)))
        key = " Below each axis is the one that stretches." if ndim > MAX_VERBOSE_NDIM else ""
        try:
            found = f"Aligned from the right, the shapes give {broadcast_shapes(self.a, self.b)}."
        except TensorError as error:
            return Remark([str(error), key], "warning", rows)
        return Remark([found, key], figure=rows if ndim else ())
