"""The shapes explorer: an editable shape, with its order, size, bytes, matrix rank and sums."""

import re
from collections.abc import Collection, Mapping, Sequence
from math import gcd
from typing import Any

import numpy as np

from ..core import Index, Layout, Shape, TensorError
from ..core.errors import counted
from ..scene import colours
from ..scene.model import Block, Buttons, CellLook, Choice, Control, Field, Grid, Remark, Scene
from ..scene.text import (
    Axis,
    RichText,
    TextRun,
    bytes_text,
    index_in_words,
    index_text,
    join_text,
    tuple_text,
)
from .shared.base import Explorer, Library
from .shared.counting import CountingTensor
from .shared.parsing import (
    MAX_MATRIX_SIDE,
    MAX_NDIM,
    normalise_text,
    parse_matrix,
    parse_whole,
    quote_text,
)
from .shared.programs import MODULES, can_fill, print_code, program_text
from .shared.settings import ChoiceSetting, IntSetting, PanelsSetting, ParsedSetting
from .shared.sizes import bounded_shape_setting
from .shared.transactions import transactional

DTYPES = ("int64", "int32", "uint8", "float64", "float32", "float16", "bool")
PRESETS = {
    label: {"shape": str(shape)}
    for label, shape in {
        "scalar": (),
        "vector": (3,),
        "matrix": (2, 3),
        "order 3": (2, 3, 3),
        "order 4": (2, 2, 3, 3),
        "order 5": (2, 2, 2, 3, 3),
        "empty": (0, 3),
    }.items()
}
Matrix = tuple[tuple[int, ...], ...]
UNNAMED = "_"
ROLES = {
    name: role
    for role, names in {
        "N": ("n", "image"),
        "H": ("h", "row", "height"),
        "W": ("w", "col", "column", "width"),
        "C": ("c", "channel", "colour", "color"),
    }.items()
    for name in names
}
_CALL = re.compile(r"X\.(sum|squeeze|unsqueeze)\((?:(?:axis|dim)=)?([^,=]+)?(.*)\)")


def matrix_rank(matrix: Sequence[Sequence[int]]) -> int:
    """The rank of an integer matrix, by Gaussian elimination in exact integer arithmetic."""
    rows, rank = [list(row) for row in matrix], 0
    while rows := [row for row in rows if any(row)]:
        pivot, rank = rows.pop(), rank + 1
        at = next(column for column, entry in enumerate(pivot) if entry)
        for row in rows:
            cleared = [a * pivot[at] - b * row[at] for a, b in zip(row, pivot, strict=True)]
            row[:] = [entry // (gcd(*cleared) or 1) for entry in cleared]
    return rank


def _read_names(text: str) -> tuple[str, ...]:
    names = tuple(normalise_text(text).replace(",", " ").split())
    for name in names:
        if not re.fullmatch(r"\w{1,12}", name):
            raise TensorError(
                f"{quote_text(name)} cannot be a name: use up to 12 letters and digits."
            )
    return names


def _role(name: str, names: Sequence[str]) -> str:
    """An axis's role in an image, from its name, or "" unless `names` has rows and columns."""
    roles = {each: ROLES.get(each.lower().removesuffix("s"), "") for each in names}
    return roles[name] if {"H", "W"} <= {*roles.values()} else ""


def _matrix_text(rows: Sequence[Sequence[int]]) -> str:
    return str([list(row) for row in rows])


class Shapes(Explorer):
    """Shows a tensor X that counts from 0, or a typed `matrix`, and its sum along axis `summed`."""

    title = "Shapes"

    shape = bounded_shape_setting((2, 3))
    names: ParsedSetting[tuple[str, ...]] = ParsedSetting((), _read_names, ", ".join)
    dtype = ChoiceSetting(*DTYPES)
    matrix = ParsedSetting[Matrix | None](None, parse_matrix, _matrix_text, optional=True)
    summed = IntSetting[int | None](None, 0, MAX_NDIM - 1)
    keepdims = ChoiceSetting("no", "yes")
    panels = PanelsSetting("examples", "axes", "bytes", "rank", "sum")

    def selection_shape(self) -> Shape:
        return self.shape

    def adapt(self, given: Collection[str], before: Mapping[str, Any]) -> None:
        if self.matrix and self.shape != (typed := (len(self.matrix), len(self.matrix[0]))):
            if "matrix" not in given:
                self.matrix = None
            elif "shape" in given:
                raise TensorError(f"That matrix has shape {typed}, not {self.shape}.")
            else:
                self.shape = typed
        ndim = len(self.shape)
        if self.names and len(self.names) != ndim:
            if "names" in given:
                raise TensorError(
                    f"Shape {self.shape} takes {counted(ndim, 'name')}, not {len(self.names)}: "
                    f"write {UNNAMED} for an axis without one."
                )
            self.names = ()
        if self.summed is not None and self.summed >= ndim:
            if "summed" in given:
                raise TensorError(f"Shape {self.shape} has no axis {self.summed}.")
            self.summed = None

    @transactional
    def show(self, expression: str) -> None:
        text = normalise_text(expression)
        if call := _CALL.fullmatch(text.replace(" ", "")):
            self.update(self._settings_for_call(call[1], call[2], call[3]))
        elif text.startswith(("(", "[[")):
            self.update({"shape" if text[0] == "(" else "matrix": text})
        elif text.startswith("X."):
            raise TensorError("This explorer shows X.sum(axis), X.squeeze() and X.unsqueeze(axis).")
        else:
            super().show(expression)

    def _settings_for_call(self, method: str, number: str | None, rest: str) -> dict[str, str]:
        """The settings that show a call of X.sum, X.squeeze or X.unsqueeze."""
        if method == "squeeze" and number is None and not rest:
            return self._without_axes(*(axis for axis, size in enumerate(self.shape) if size == 1))
        places = len(self.shape) + (method == "unsqueeze")
        keeps = method == "sum" and rest in (",keepdims=True", ",keepdim=True")
        if number is None or (rest and not keeps) or not -places <= parse_whole(number) < places:
            raise TensorError(f"Give {method} the number of one axis of shape {self.shape}.")
        axis = parse_whole(number) % places
        if method == "sum":
            return {"summed": str(axis), "keepdims": "yes" if keeps else "no"}
        if method == "squeeze":
            return self._without_axes(axis) if self.shape[axis] == 1 else self._without_axes()
        return self._with_axis(axis, 1)

    def _named_sizes(self) -> list[tuple[str, int]]:
        return list(zip(self.names or [UNNAMED] * len(self.shape), self.shape, strict=True))

    def _with_axis(self, place: int, size: int) -> dict[str, str]:
        axes = self._named_sizes()
        return _axes_settings([*axes[:place], (UNNAMED, size), *axes[place:]])

    def _without_axes(self, *removed: int) -> dict[str, str]:
        return _axes_settings([a for n, a in enumerate(self._named_sizes()) if n not in removed])

    def _value(self, index: Index) -> int:
        if self.matrix:
            return self.matrix[index[0]][index[1]]
        return CountingTensor("X", self.shape).value(index)

    def _reduce(self, numbers: Index, kept: int) -> Index:
        """Convert a shape or index of X to the sum's. With keepdims, the axis becomes `kept`."""
        axis = self.summed or 0
        middle = (kept,) if self.keepdims == "yes" else ()
        return (*numbers[:axis], *middle, *numbers[axis + 1 :])

    def _term(self, total_index: Index, entry: int) -> Index:
        """The index in X of one term of an element of the sum."""
        axis = self.summed or 0
        return (*total_index[:axis], entry, *total_index[axis + (self.keepdims == "yes") :])

    def _total(self, index: Index) -> int:
        count = self.shape[self.summed or 0]
        if self.matrix or not count:
            return sum(self._value(self._term(index, entry)) for entry in range(count))
        first, last = (self._value(self._term(index, entry)) for entry in (0, count - 1))
        return (first + last) * count // 2

    @transactional
    def pick(self, block: str, index: Index) -> None:
        self.index = self._term(index, self.index[self.summed or 0]) if block == "total" else index

    def program(self, library: Library) -> str:
        module = MODULES[library]
        made = CountingTensor("X", self.shape).code(library)
        if self.matrix:
            maker = "np.array" if library == "numpy" else "torch.tensor"
            made = f"X = {maker}({_matrix_text(self.matrix)})"
        size = "X.size" if library == "numpy" else "X.numel()"
        dtype = f"np.dtype('{self.dtype}')" if library == "numpy" else f"torch.{self.dtype}"
        lines = [made, f"print(X.shape, X.ndim, {size})", f"print({size} * {dtype}.itemsize)"]
        if self.matrix:
            lines.append(f"print({module}.linalg.matrix_rank(X * 1.0))")
        if self.summed is not None and can_fill(self.shape):
            lines.append(f"print({self._sum_code()})")
        if can_fill(self.shape):
            lines.append(print_code("X", self.shape, self.index))
        return program_text(library, *lines)

    def scene(self) -> Scene:
        layout = Layout.contiguous(self.shape)
        axes = [
            Axis.numbered(number, "" if name == UNNAMED else name, role=_role(name, self.names))
            for number, (name, _) in enumerate(self._named_sizes())
        ]
        selected = self.index if layout.size else None

        def look(index: Index) -> CellLook:
            offset = layout.logical_offset(index)
            aside = self.summed is not None and (
                self._reduce(index, 0) != self._reduce(self.index, 0)
            )
            fill = colours.ramp(offset, layout.size - 1)
            return CellLook(str(self._value(index)), fill, "faded" if aside else "solid", offset)

        blocks: list[Block] = [Grid("tensor", "X", self.shape, axes, look, selected)]
        readout: list[RichText] = [["X has no elements"]]
        if selected is not None:
            element = [*index_text("X", selected, axes), f" = {self._value(selected)}"]
            readout = [element, index_in_words(selected, axes)] if self.names else [element]
        if self.summed is not None:
            blocks.append(self._total_grid(axes, self.summed))
            if (at := blocks[-1].selected) is not None:
                readout.append([*index_text("total", at, blocks[-1].axes), self._addition(at)])
        return Scene(self._controls(axes), [blocks], readout, self._remarks(layout, axes))

    def _sum_code(self) -> str:
        arguments = f"{self.summed}, keepdims=True" if self.keepdims == "yes" else self.summed
        return f"X.sum({arguments})"

    def _total_grid(self, axes: list[Axis], summed: int) -> Grid:
        keeps = self.keepdims == "yes"
        shape = self._reduce(self.shape, 1)
        return Grid(
            "total",
            self._sum_code(),
            shape,
            [axis for number, axis in enumerate(axes) if keeps or number != summed],
            lambda index: CellLook(
                str(self._total(index)), CountingTensor("total", shape).fill(index)
            ),
            self._reduce(self.index, 0) if all(self.shape) else None,
        )

    def _addition(self, index: Index) -> str:
        count = self.shape[self.summed or 0]
        terms = [str(self._value(self._term(index, entry))) for entry in range(min(count, 6))]
        if count > len(terms):
            terms.append("…")
        return f" = {' + '.join(terms)} = {self._total(index)}"

    def _rows(self) -> Sequence[Sequence[int]]:
        """The matrix's rows. A large counting matrix is cut to a corner of the same rank."""
        rows, columns = (range(min(size, MAX_MATRIX_SIDE)) for size in self.shape)
        return [[self._value((row, column)) for column in columns] for row in rows]

    def _controls(self, axes: list[Axis]) -> list[list[Control]]:
        fields: list[Control] = [Field("shape", "Shape", str(self.shape), 17)]
        edits: list[Control] = []
        extras: list[Control] = []
        if "axes" in self.panels:
            fields.append(Field("names", "Names", ", ".join(self.names), 26))
            added = {"+ axis in front": 0, "+ axis at the end": len(axes)}
            presets = {label: self._with_axis(place, 2) for label, place in added.items()}
            presets |= {f"− {axis.name}": self._without_axes(n) for n, axis in enumerate(axes)}
            edits.append(Buttons("Add or remove an axis", presets))
        if "bytes" in self.panels:
            fields.append(Choice("dtype", "dtype", self.dtype, {n: n for n in DTYPES}, "menu"))
        if "rank" in self.panels and len(axes) == 2:
            typeable = all(0 < size <= MAX_MATRIX_SIDE for size in self.shape)
            typed = _matrix_text(self._rows()) if typeable else ""
            extras.append(Field("matrix", "Matrix", typed, 34))
        if "sum" in self.panels:
            options = {"none": "no axis"} | {str(n): axis.name for n, axis in enumerate(axes)}
            extras.append(Choice("summed", "Sum along", self.settings()["summed"], options, "menu"))
            if self.summed is not None:
                switch = {"no": "False", "yes": "True"}
                extras.append(Choice("keepdims", "keepdims", self.keepdims, switch))
        examples: list[Control] = [self.examples(PRESETS)] if "examples" in self.panels else []
        return [examples, fields, edits, extras] if edits else [examples, fields + extras]

    def _remarks(self, layout: Layout, axes: list[Axis]) -> list[Remark]:
        factors = join_text(map(Axis.highlight, axes, self.shape), " × ")
        facts: list[str | TextRun] = [
            "Shape ",
            *tuple_text(self.shape, axes),
            f", order {layout.ndim}, size ",
            *([*factors, " = "] if layout.ndim > 1 else []),
            f"{layout.size:,}.",
        ]
        remarks = [Remark(facts)]
        if "bytes" in self.panels:
            each = np.dtype(self.dtype).itemsize
            total = bytes_text(each * layout.size)
            remarks.append(Remark([f"As {self.dtype}, at {bytes_text(each)} each: {total}."]))
        if "rank" in self.panels and layout.ndim == 2:
            rank = matrix_rank(self._rows())
            found = f"Order 2, matrix rank {rank}: it has {counted(rank, 'independent row')}."
            remarks.append(Remark([found], "note"))
        return remarks


def _axes_settings(axes: Sequence[tuple[str, int]]) -> dict[str, str]:
    names = [name for name, _ in axes]
    return {
        "shape": str(tuple(size for _, size in axes)),
        "names": ", ".join(names) if set(names) - {UNNAMED} else "",
    }
