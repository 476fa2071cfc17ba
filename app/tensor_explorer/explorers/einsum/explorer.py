"""The operands of an einsum, its result, and the terms of the selected element."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from functools import lru_cache
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...core import Index, Layout, Shape, TensorError
from ...scene import colours
from ...scene.model import ARROW, Block, Control, Field, Grid, Look, Remark, Scene, Sign
from ...scene.text import Axis, Rich, Run, index_text, joined, numbered_axes, tuple_text
from ..shared.base import Explorer, Library
from ..shared.counting import Counting
from ..shared.programs import MODULES, print_code, program_text, say_code
from ..shared.settings import Panels, Parsed, Whole
from ..shared.settling import one_change
from ..shared.sizes import MAX_COUNT, countable, countable_setting
from .pattern import NAMES, Contraction, Term, parse_pattern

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
"""Up to this many in all, the sums are quick, and fit into int64."""
_HUES = (0, 2, 3)


class Einsum(Explorer):
    """The operands count from 1. The selection is an element of Y, and one `term` of its sum."""

    title = "Einsum"

    pattern = Parsed(parse_pattern("ij,jk->ik"), parse_pattern)
    a = countable_setting((2, 3))
    b = countable_setting((3, 4))
    c = countable_setting((4, 2))
    term = Whole(0, 0, MAX_COUNT)
    panels = Panels("examples", "output", "result")

    @property
    def operands(self) -> list[Counting]:
        every = zip(NAMES, (self.a, self.b, self.c), _HUES, self.pattern.inputs, strict=False)
        return [Counting(name, shape, 1, hue=hue) for name, shape, hue, _ in every]

    def _contraction(self) -> Contraction | str:
        """Or else why there is none."""
        try:
            return Contraction.of(self.pattern, [each.shape for each in self.operands])
        except TensorError as error:
            return str(error)

    def selection_shape(self) -> Shape:
        found = self._contraction()
        return (0,) if isinstance(found, str) else found.shape(found.output)

    def adapt(self, given: Collection[str], before: Mapping[str, Any]) -> None:
        if "pattern" in given and not {*"abc"} & {*given} and isinstance(self._contraction(), str):
            self._refit(before)
        if not isinstance(found := self._contraction(), str):
            countable(found.shape((*found.sizes,)))
            self.term = max(min(self.term, prod(found.shape(found.summed)) - 1), 0)

    def _refit(self, before: Mapping[str, Any]) -> None:
        """A new pattern gets shapes that fit it, in which its old letters keep their sizes."""
        sizes = {}
        with suppress(TensorError):
            shapes = [before[name] for name in "abc"[: len(before["pattern"].inputs)]]
            sizes = Contraction.of(before["pattern"], shapes).sizes
        for name, shape in zip("abc", self.pattern.shapes_like(sizes), strict=False):
            setattr(self, name, countable(shape))

    @one_change
    def show(self, expression: str) -> None:
        if "->" in expression or "→" in expression:
            self.update({"pattern": expression})
        else:
            super().show(expression)

    def _entries(self, found: Contraction, term: int) -> dict[str, int]:
        """The entry of every label, at one term of the selected element."""
        along = Layout.contiguous(found.shape(found.summed)).index_at(term)
        return dict(zip((*found.output, *found.summed), (*self.index, *along), strict=True))

    @one_change
    def pick(self, block: str, index: Index) -> None:
        found = self._contraction()
        if block == "result":
            self.index = index
        elif not isinstance(found, str) and all(found.sizes.values()):
            number, entries = "abc".index(block), self._entries(found, self.term)
            picked = zip(found.inputs[number], index, self.operands[number].shape, strict=True)
            # Off a diagonal, the entry that moved decides.
            entries |= {x: entry for x, entry, size in picked if size > 1 and entry != entries[x]}
            self.index = tuple(entries[label] for label in found.output)
            along = tuple(entries[label] for label in found.summed)
            self.term = Layout.contiguous(found.shape(found.summed)).logical_offset(along)

    def program(self, library: Library) -> str:
        found, lines = self._contraction(), [each.code(library) for each in self.operands]
        names = ", ".join(each.name for each in self.operands)
        call = f"{MODULES[library]}.einsum({self.pattern.in_letters()!r}, {names})"
        if isinstance(found, str):
            lines.append(say_code(f"{call} raises an error. {found}"))
        elif _is_small(found):
            selected = print_code("Y", self.selection_shape(), self.index)
            lines += [f"Y = {call}", "print(Y.shape)", selected]
        else:
            lines.append(say_code(f"{call} has shape {self.selection_shape()}."))
        return program_text(library, *lines)

    def scene(self) -> Scene:
        found, operands = self._contraction(), self.operands
        fields: list[Control] = [Field("pattern", "Pattern", str(self.pattern), 14)]
        fields += [Field(x.name.lower(), f"Shape of {x.name}", str(x.shape), 9) for x in operands]
        examples: list[Control] = [self.examples(PRESETS)] if "examples" in self.panels else []
        if isinstance(found, str):
            bare = [
                Grid(x.name.lower(), x.name, x.shape, numbered_axes(len(x.shape)), x.look)
                for x in operands
            ]
            fault = Remark([found], "warning")
            return Scene([examples, fields], [bare], [["This einsum is an error"]], [fault])

        entries = self._entries(found, self.term) if all(found.sizes.values()) else {}
        blocks: list[Block] = [
            _operand_grid(found, operand, term, entries)
            for operand, term in zip(operands, found.inputs, strict=True)
        ]
        for block in blocks[1:]:
            block.sign = Sign("×")
        result = self._result_grid(found)
        readout: list[Rich] = [["Y has no elements"]]
        if "output" not in self.panels:
            return Scene([examples, fields], [blocks], [["Y is hidden"]])
        if result.selected is not None:
            value = result.look(self.index).text
            readout = [[*index_text("Y", self.index, result.axes), f" = {value}"]]
            if "result" in self.panels:
                readout.append(self._products(found))
        blocks.append(result)
        return Scene([examples, fields], [blocks], readout, _remarks(found), focus="result")

    def _result_grid(self, found: Contraction) -> Grid:
        shape = found.shape(found.output)
        colouring = Counting("Y", shape, hue=1)

        def look(index: Index) -> Look:
            if "result" not in self.panels:
                return Look("?", colours.BLANK)
            if not _is_small(found):
                return Look("·", colouring.fill(index))
            values = _values(self.pattern.in_letters(), tuple(x.shape for x in self.operands))
            return Look(str(values[index]), colouring.fill(index))

        sign = Sign(ARROW, f"sum {' '.join(found.summed)}"[:14] if found.summed else "")
        selected = self.index if all(shape) else None
        return Grid("result", "Y", shape, _axes(found, found.output), look, selected, sign=sign)

    def _products(self, found: Contraction) -> Rich:
        count = prod(found.shape(found.summed))
        terms: list[str | Run] = []
        for term in range(min(count, MAX_TERMS)):
            entries = self._entries(found, term)
            pairs = zip(self.operands, found.inputs, strict=True)
            factors = (str(x.value(_factor(x.shape, labels, entries))) for x, labels in pairs)
            terms.append(Run("×".join(factors), bold=term == self.term))
        if count > MAX_TERMS:
            terms.append(f"… ({count:,} terms)")
        return ["= ", *(joined(terms, " + ") or ["no terms"])]


def _is_small(found: Contraction) -> bool:
    return prod(max(size, 1) for size in found.sizes.values()) <= MAX_PRODUCTS


@lru_cache(maxsize=2)
def _values(letters: str, shapes: tuple[Shape, ...]) -> NDArray[np.int64]:
    arrays = (np.arange(1, prod(shape) + 1, dtype=np.int64).reshape(shape) for shape in shapes)
    return np.asarray(np.einsum(letters, *arrays))


def _axes(found: Contraction, term: Term) -> list[Axis]:
    return [Axis.numbered([*found.sizes].index(label), label) for label in term]


def _factor(shape: Shape, term: Term, entries: Mapping[str, int]) -> Index:
    """An axis of size 1 is stretched."""
    return tuple(min(entries[label], size - 1) for label, size in zip(term, shape, strict=True))


def _operand_grid(
    found: Contraction, operand: Counting, term: Term, entries: Mapping[str, int]
) -> Grid:
    """All is faded but the factors of the selected element."""
    factor = _factor(operand.shape, term, entries) if entries else None

    def look(index: Index) -> Look:
        own = {x: entry for x, entry in zip(term, index, strict=True) if x in found.summed}
        is_used = not entries or index == _factor(operand.shape, term, {**entries, **own})
        return operand.look(index, "solid" if is_used else "faded")

    title = f"{operand.name}[{', '.join(term)}]" if term else operand.name
    return Grid(operand.name.lower(), title, operand.shape, _axes(found, term), look, factor)


def _remarks(found: Contraction) -> list[Remark]:
    shape = tuple_text(found.shape(found.output), _axes(found, found.output))
    summed = joined(axis.run(axis.name) for axis in _axes(found, found.summed))
    verb = "is missing on the right, so it is" if len(summed) == 1 else "are"
    said = [*summed, f" {verb} summed over."] if summed else ["Nothing is summed."]
    remarks = [Remark([*said, " Y has shape ", *shape, "."])]
    if not _is_small(found):
        remarks.append(Remark([f"Sums are worked out for up to {MAX_PRODUCTS:,} products in all."]))
    return remarks
