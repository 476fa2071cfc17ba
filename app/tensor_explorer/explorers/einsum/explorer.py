"""The einsum explorer: shows which products are added up for the selected result element."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from functools import lru_cache
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...core import Index, Layout, Shape, TensorError
from ...scene import colours
from ...scene.model import ARROW, Block, CellLook, Control, Field, Grid, Remark, Scene, Sign
from ...scene.text import Axis, RichText, TextRun, index_text, join_text, numbered_axes, tuple_text
from ..shared.base import Explorer, Library
from ..shared.counting import CountingTensor
from ..shared.programs import MODULES, message_code, print_code, program_text
from ..shared.settings import IntSetting, PanelsSetting, ParsedSetting
from ..shared.sizes import MAX_COUNT, bounded_shape_setting, check_size
from ..shared.transactions import transactional
from .pattern import NAMES, Contraction, Subscripts, parse_pattern

PRESETS = {
    "matrices": {"pattern": "ij,jk->ik", "a": "(2, 3)", "b": "(3, 4)"},
    "dot product": {"pattern": "i,i->", "a": "(3,)", "b": "(3,)"},
    "outer product": {"pattern": "i,j->ij", "a": "(2,)", "b": "(3,)"},
    "transpose": {"pattern": "ij->ji", "a": "(2, 3)"},
    "trace": {"pattern": "ii->", "a": "(3, 3)"},
    "batch": {"pattern": "bij,bjk->bik", "a": "(2, 2, 3)", "b": "(2, 3, 2)"},
    "attention": {"pattern": "hqd,hkd->hqk", "a": "(2, 3, 2)", "b": "(2, 3, 2)"},
}
MAX_TERMS = 6
MAX_PRODUCTS = 50_000
"""Sums are computed only up to this many products in all, which is quick and fits int64."""
_HUES = (0, 2, 3)


class Einsum(Explorer):
    """Shows Y = einsum(pattern, A, B, C), with up to three operands that count from 1.

    The selection is an element of Y, and one `term` of its sum.
    """

    title = "Einsum"

    pattern = ParsedSetting(parse_pattern("ij,jk->ik"), parse_pattern)
    a = bounded_shape_setting((2, 3))
    b = bounded_shape_setting((3, 4))
    c = bounded_shape_setting((4, 2))
    term = IntSetting(0, 0, MAX_COUNT)
    panels = PanelsSetting("examples", "output", "result")

    @property
    def operands(self) -> list[CountingTensor]:
        every = zip(NAMES, (self.a, self.b, self.c), _HUES, self.pattern.inputs, strict=False)
        return [CountingTensor(name, shape, 1, hue=hue) for name, shape, hue, _ in every]

    def _contraction(self) -> Contraction | str:
        """The pattern fitted to the shapes, or the error message if they do not fit."""
        try:
            return Contraction.of(self.pattern, [each.shape for each in self.operands])
        except TensorError as error:
            return str(error)

    def selection_shape(self) -> Shape:
        contraction = self._contraction()
        return (0,) if isinstance(contraction, str) else contraction.shape(contraction.output)

    def adapt(self, given: Collection[str], before: Mapping[str, Any]) -> None:
        with suppress(TensorError):  # `i j,jk->i` may be words, but NumPy's reading comes first.
            letters = self.pattern.without_spaces()
            Contraction.of(letters, [each.shape for each in self.operands])
            self.pattern = letters
        if "pattern" in given and not {*"abc"} & {*given} and isinstance(self._contraction(), str):
            self._refit_shapes(before)
        if not isinstance(contraction := self._contraction(), str):
            check_size(contraction.shape((*contraction.sizes,)))
            self.term = max(min(self.term, prod(contraction.shape(contraction.summed)) - 1), 0)

    def _refit_shapes(self, before: Mapping[str, Any]) -> None:
        """Give a new pattern shapes that fit it, in which its old letters keep their sizes."""
        sizes = {}
        with suppress(TensorError):
            shapes = [before[name] for name in "abc"[: len(before["pattern"].inputs)]]
            sizes = Contraction.of(before["pattern"], shapes).sizes
        for name, shape in zip("abc", self.pattern.shapes_like(sizes), strict=False):
            setattr(self, name, check_size(shape))

    @transactional
    def show(self, expression: str) -> None:
        if "->" in expression or "→" in expression:
            self.update({"pattern": expression})
        else:
            super().show(expression)

    def _entries(self, contraction: Contraction, term: int) -> dict[str, int]:
        """The value of each subscript letter, in one term of the selected element's sum."""
        along = Layout.contiguous(contraction.shape(contraction.summed)).index_at(term)
        return dict(
            zip((*contraction.output, *contraction.summed), (*self.index, *along), strict=True)
        )

    @transactional
    def pick(self, block: str, index: Index) -> None:
        contraction = self._contraction()
        if block == "result":
            self.index = index
        elif not isinstance(contraction, str) and all(contraction.sizes.values()):
            number, entries = "abc".index(block), self._entries(contraction, self.term)
            picked = zip(
                contraction.inputs[number], index, self.operands[number].shape, strict=True
            )
            # If a label is repeated, as in ii, take whichever of its entries has changed.
            entries |= {x: entry for x, entry, size in picked if size > 1 and entry != entries[x]}
            self.index = tuple(entries[label] for label in contraction.output)
            along = tuple(entries[label] for label in contraction.summed)
            self.term = Layout.contiguous(contraction.shape(contraction.summed)).logical_offset(
                along
            )

    def program(self, library: Library) -> str:
        contraction, lines = self._contraction(), [each.code(library) for each in self.operands]
        names = ", ".join(each.name for each in self.operands)
        call = f"{MODULES[library]}.einsum({self.pattern.in_letters()!r}, {names})"
        if isinstance(contraction, str):
            lines.append(message_code(f"{call} raises an error. {contraction}"))
        elif _is_small(contraction):
            selected = print_code("Y", self.selection_shape(), self.index)
            lines += [f"Y = {call}", "print(Y.shape)", selected]
        else:
            lines.append(message_code(f"{call} has shape {self.selection_shape()}."))
        return program_text(library, *lines)

    def scene(self) -> Scene:
        contraction, operands = self._contraction(), self.operands
        fields: list[Control] = [Field("pattern", "Pattern", str(self.pattern), 14)]
        fields += [Field(x.name.lower(), f"Shape of {x.name}", str(x.shape), 9) for x in operands]
        examples: list[Control] = [self.examples(PRESETS)] if "examples" in self.panels else []
        if isinstance(contraction, str):
            bare = [
                Grid(x.name.lower(), x.name, x.shape, numbered_axes(len(x.shape)), x.look)
                for x in operands
            ]
            fault = Remark([contraction], "warning")
            return Scene([examples, fields], [bare], [["This einsum is an error"]], [fault])

        entries = self._entries(contraction, self.term) if all(contraction.sizes.values()) else {}
        blocks: list[Block] = [
            _operand_grid(contraction, operand, labels, entries)
            for operand, labels in zip(operands, contraction.inputs, strict=True)
        ]
        for block in blocks[1:]:
            block.sign = Sign("×")
        result = self._result_grid(contraction)
        readout: list[RichText] = [["Y has no elements"]]
        if "output" not in self.panels:
            return Scene([examples, fields], [blocks], [["Y is hidden"]])
        if result.selected is not None:
            value = result.look(self.index).text
            readout = [[*index_text("Y", self.index, result.axes), f" = {value}"]]
            if "result" in self.panels:
                readout.append(self._products(contraction))
        blocks.append(result)
        return Scene([examples, fields], [blocks], readout, _remarks(contraction), focus="result")

    def _result_grid(self, contraction: Contraction) -> Grid:
        shape = contraction.shape(contraction.output)
        colouring = CountingTensor("Y", shape, hue=1)

        def look(index: Index) -> CellLook:
            if "result" not in self.panels:
                return CellLook("?", colours.BLANK)
            if not _is_small(contraction):
                return CellLook("·", colouring.fill(index))
            values = _values(self.pattern.in_letters(), tuple(x.shape for x in self.operands))
            return CellLook(str(values[index]), colouring.fill(index))

        sign = Sign(ARROW, f"sum {' '.join(contraction.summed)}"[:14] if contraction.summed else "")
        selected = self.index if all(shape) else None
        return Grid(
            "result", "Y", shape, _axes(contraction, contraction.output), look, selected, sign=sign
        )

    def _products(self, contraction: Contraction) -> RichText:
        count = prod(contraction.shape(contraction.summed))
        terms: list[str | TextRun] = []
        for term in range(min(count, MAX_TERMS)):
            entries = self._entries(contraction, term)
            pairs = zip(self.operands, contraction.inputs, strict=True)
            factors = (str(x.value(_factor(x.shape, labels, entries))) for x, labels in pairs)
            terms.append(TextRun("×".join(factors), bold=term == self.term))
        if count > MAX_TERMS:
            terms.append(f"… ({count:,} terms)")
        return ["= ", *(join_text(terms, " + ") or ["no terms"])]


def _is_small(contraction: Contraction) -> bool:
    return prod(max(size, 1) for size in contraction.sizes.values()) <= MAX_PRODUCTS


@lru_cache(maxsize=2)
def _values(letters: str, shapes: tuple[Shape, ...]) -> NDArray[np.int64]:
    arrays = (np.arange(1, prod(shape) + 1, dtype=np.int64).reshape(shape) for shape in shapes)
    return np.asarray(np.einsum(letters, *arrays))


def _axes(contraction: Contraction, labels: Subscripts) -> list[Axis]:
    return [Axis.numbered([*contraction.sizes].index(label), label) for label in labels]


def _factor(shape: Shape, labels: Subscripts, entries: Mapping[str, int]) -> Index:
    """An operand's index for these values of the subscripts. An axis of size 1 is broadcast."""
    return tuple(min(entries[label], size - 1) for label, size in zip(labels, shape, strict=True))


def _operand_grid(
    contraction: Contraction,
    operand: CountingTensor,
    labels: Subscripts,
    entries: Mapping[str, int],
) -> Grid:
    """An operand's grid, faded except for the factors of the selected element."""
    factor = _factor(operand.shape, labels, entries) if entries else None

    def look(index: Index) -> CellLook:
        own = {x: entry for x, entry in zip(labels, index, strict=True) if x in contraction.summed}
        is_used = not entries or index == _factor(operand.shape, labels, {**entries, **own})
        return operand.look(index, "solid" if is_used else "faded")

    title = f"{operand.name}[{', '.join(labels)}]" if labels else operand.name
    return Grid(
        operand.name.lower(), title, operand.shape, _axes(contraction, labels), look, factor
    )


def _remarks(contraction: Contraction) -> list[Remark]:
    shape = tuple_text(
        contraction.shape(contraction.output), _axes(contraction, contraction.output)
    )
    summed = join_text(axis.highlight(axis.name) for axis in _axes(contraction, contraction.summed))
    verb = "is missing on the right, so it is" if len(summed) == 1 else "are"
    said = [*summed, f" {verb} summed over."] if summed else ["Nothing is summed."]
    remarks = [Remark([*said, " Y has shape ", *shape, "."])]
    if not _is_small(contraction):
        remarks.append(Remark([f"Sums are worked out for up to {MAX_PRODUCTS:,} products in all."]))
    return remarks
