"""The matrix-product explorer: each element of A @ B as a sum over one row and one column."""

from collections.abc import Collection, Mapping
from math import prod
from typing import Any

from ..core import Index, Shape, TensorError
from ..core.broadcasting import broadcast_shapes, operand_index
from ..scene import colours
from ..scene.model import Block, CellLook, Control, Field, Grid, Remark, Scene, Sign
from ..scene.text import Axis, RichText, TextRun, index_text, join_text, tuple_text
from .shared.bands import fade_outside_band
from .shared.base import Explorer, Library
from .shared.counting import CountingTensor
from .shared.parsing import MAX_SIZE, parse_operand_shapes
from .shared.programs import can_fill, message_code, print_code, program_text
from .shared.settings import IntSetting, PanelsSetting
from .shared.sizes import bounded_shape_setting, check_size
from .shared.transactions import transactional

PRESETS = {
    label: {"a": str(a), "b": str(b)}
    for label, (a, b) in {
        "matrices": ((2, 3), (3, 4)),
        "matrix and vector": ((2, 3), (3,)),
        "dot product": ((3,), (3,)),
        "outer product": ((3, 1), (1, 3)),
        "batch": ((2, 2, 3), (3, 2)),
        "mismatch": ((2, 3), (2, 3)),
    }.items()
}
MAX_TERMS = 6
ROW, SHARED, COLUMN = (Axis.numbered(n, name) for n, name in enumerate(("row", "shared", "column")))


def product_shape(a: Shape, b: Shape) -> Shape:
    """The shape of A @ B. The last two axes are the matrix, and any before them broadcast."""
    if not a or not b:
        raise TensorError("A scalar has no axis to sum over: multiply by it with * instead.")
    if a[-1] != (needed := b[-2:][0]):
        raise TensorError(
            f"The shared axis must have one size, but a row of A has {a[-1]} entries and a "
            f"column of B has {needed}."
        )
    return (*broadcast_shapes(a[:-2], b[:-2]), *a[-2:-1], *b[1:][-1:])


def _batch_axes(count: int) -> list[Axis]:
    return [Axis.numbered(3 + back % 3, "batch") for back in reversed(range(count))]


class Matmul(Explorer):
    """Shows C = A @ B, where A and B count from 1.

    The selection is an element of C, and one `term` of its sum.
    """

    title = "Matrix product"

    a = bounded_shape_setting((2, 3))
    b = bounded_shape_setting((3, 4))
    term = IntSetting(0, 0, MAX_SIZE)
    panels = PanelsSetting("examples", "result")

    @property
    def operands(self) -> tuple[CountingTensor, CountingTensor]:
        return CountingTensor("A", self.a, 1, hue=0), CountingTensor("B", self.b, 1, hue=2)

    def _error(self) -> str:
        """Why the shapes cannot be multiplied, or ""."""
        try:
            product_shape(self.a, self.b)
        except TensorError as error:
            return str(error)
        return ""

    def selection_shape(self) -> Shape:
        return (0,) if self._error() else product_shape(self.a, self.b)

    def adapt(self, given: Collection[str], before: Mapping[str, Any]) -> None:
        check_size(self.selection_shape())
        self.term = max(min(self.term, prod(self.a[-1:]) - 1), 0)

    @transactional
    def show(self, expression: str) -> None:
        if shapes := parse_operand_shapes(expression, "@"):
            self.update(shapes)
        else:
            super().show(expression)

    def _parts(self, index: Index) -> tuple[Index, Index, Index]:
        """Split an index of C into batch, row and column. With a vector, one of them is empty."""
        batch = max(len(self.a), len(self.b), 2) - 2
        end = batch + (len(self.a) > 1)
        return index[:batch], index[batch:end], index[end:]

    def _factors(self, index: Index, term: int) -> tuple[Index, Index]:
        """The indices in A and in B of one term of an element of C."""
        batch, row, column = self._parts(index)
        return (
            (*operand_index(self.a[:-2], batch), *row, term),
            (*operand_index(self.b[:-2], batch), term, *column),
        )

    def _values(self, index: Index, term: int) -> tuple[int, int]:
        left, right = map(CountingTensor.value, self.operands, self._factors(index, term))
        return left, right

    def _total(self, index: Index) -> int:
        """An element of C, in closed form: both factors rise evenly along the shared axis."""
        count, (left, right) = self.a[-1], self._values(index, 0)
        rise = self._values(index, 1)[1] - right
        terms, squares = count * (count - 1) // 2, (count - 1) * count * (2 * count - 1) // 6
        return count * left * right + (left * rise + right) * terms + rise * squares

    @transactional
    def pick(self, block: str, index: Index) -> None:
        if block == "result":
            self.index = index
        elif all(self.selection_shape()):
            batch, row, column = self._parts(self.index)
            if block == "a":
                row, self.term = index[-2:-1], index[-1]
            else:
                column, self.term = index[1:][-1:], index[-2:][0]
            entries = list(batch)
            for axis in range(-1, 1 - len(index), -1):
                if getattr(self, block)[axis - 2] > 1:
                    entries[axis] = index[axis - 2]
            self.index = (*entries, *row, *column)

    def program(self, library: Library) -> str:
        lines, shape = [each.code(library) for each in self.operands], self.selection_shape()
        if error := self._error():
            lines.append(message_code(f"A @ B raises an error. {error}"))
        elif can_fill(shape, self.a, self.b):
            lines += ["C = A @ B", "print(C.shape)", print_code("C", shape, self.index)]
        else:
            lines.append(message_code(f"A @ B has shape {shape}, and is too large to compute."))
        return program_text(library, *lines)

    def scene(self) -> Scene:
        error, shape, (a, b) = self._error(), self.selection_shape(), self.operands
        selected = self.index if all(shape) else None
        in_a, in_b = (None, None)
        if selected is not None and self.a[-1]:
            in_a, in_b = self._factors(selected, self.term)
        a_axes = [*_batch_axes(len(self.a) - 2), ROW, SHARED][2 - min(len(self.a), 2) :]
        b_axes = [*_batch_axes(len(self.b) - 2), SHARED, COLUMN][: len(self.b)]
        blocks: list[Block] = [_operand_grid(a, a_axes, in_a), _operand_grid(b, b_axes, in_b)]
        blocks[1].sign = Sign("@")
        fields: list[Control] = [
            Field("a", "Shape of A", str(self.a), 16),
            Field("b", "Shape of B", str(self.b), 16),
        ]
        examples: list[Control] = [self.examples(PRESETS)] if "examples" in self.panels else []
        controls = [examples, fields]
        if error:
            return Scene(controls, [blocks], [["A @ B is an error"]], [Remark([error], "warning")])

        batch, row, column = map(len, self._parts(shape))
        axes = [*_batch_axes(batch), *[ROW] * row, *[COLUMN] * column]
        colouring = CountingTensor("C", shape, hue=1)

        def look(index: Index) -> CellLook:
            if "result" not in self.panels:
                return CellLook("?", colours.BLANK)
            return CellLook(str(self._total(index)), colouring.fill(index))

        blocks.append(Grid("result", "C", shape, axes, look, selected, sign=Sign("=")))
        readout: list[RichText] = [["C has no elements"]]
        if selected is not None:
            readout = [[*index_text("C", selected, axes), f" = {look(selected).text}"]]
            if "result" in self.panels:
                readout.append(self._products(selected))
        shapes = [*tuple_text(self.a, a_axes), " @ ", *tuple_text(self.b, b_axes), " gives "]
        summary = [*shapes, *tuple_text(shape, axes), ": the shared axis is summed away."]
        return Scene(controls, [blocks], readout, [Remark(summary)], focus="result")

    def _products(self, index: Index) -> RichText:
        count = self.a[-1]
        terms: list[str | TextRun] = [
            TextRun("{}×{}".format(*self._values(index, term)), bold=term == self.term)
            for term in range(min(count, MAX_TERMS))
        ]
        if count > MAX_TERMS:
            terms.append("…")
        return ["= ", *(join_text(terms, " + ") or ["no terms"])]


def _operand_grid(operand: CountingTensor, axes: list[Axis], factor: Index | None) -> Grid:
    along = [number for number, axis in enumerate(axes) if axis is SHARED]
    look = fade_outside_band(operand.look, factor, along) if factor else operand.look
    return Grid(operand.name.lower(), operand.name, operand.shape, axes, look, factor)
