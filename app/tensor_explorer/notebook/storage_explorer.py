"""The explorer behind `show`, which draws real tensors and the storages that they lie in."""

from __future__ import annotations

import ast
import linecache
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import islice
from types import FrameType
from typing import Any, Self

from ..analysis.operand_names import MAX_TITLE, shortened
from ..core import Index, Shape, TensorError
from ..core.errors import counted
from ..explorers.playground.drawing.step_blocks import DrawOptions, StepBlocks, not_drawn_sentence
from ..explorers.playground.readout import NOT_DRAWN
from ..explorers.shared.base import Explorer
from ..explorers.shared.parsing import parse_numbers
from ..explorers.shared.samples import value_suffix
from ..explorers.shared.settings import ChoiceSetting, IntSetting, ParsedSetting
from ..explorers.shared.transactions import transactional
from ..real.memory import Registry, is_array, is_tensor
from ..scene.model import Block, Choice, Remark, Scene, Strip
from ..scene.text import RichText, index_text, position_formula
from ..traces.lineage import follow
from ..traces.model import Kind, Operand, Step, Trace

MAX_SHOWN = 8
READINGS = {"auto": "Automatic", "numbers": "Numbers"}


def title_arguments(values: Sequence[object], caller: FrameType) -> dict[str, object]:
    """Give each argument a title: its source text, or else a variable's name, or its number."""
    texts, titles = _argument_texts(caller), dict[str, object]()
    for number, value in enumerate(values):
        if len(texts) == len(values):
            title = texts[number]
        else:
            variables = (name for name, each in caller.f_locals.items() if each is value)
            title = next((name for name in variables if name[:1] != "_"), f"tensor {number + 1}")
        titles[f"{title} ({number + 1})" if title in titles else title] = value
    return titles


def _argument_texts(caller: FrameType) -> list[str]:
    """The source text of each argument of the call that a frame is making, if it can be read."""
    code = caller.f_code
    first, last, start, end = next(islice(code.co_positions(), caller.f_lasti // 2, None))
    lines = [
        each.encode() for each in linecache.getlines(code.co_filename)[(first or 1) - 1 : last]
    ]
    with suppress(SyntaxError, ValueError, IndexError):
        lines[-1] = lines[-1][:end]
        match ast.parse(b"(" + b"".join(lines)[start:] + b")", mode="eval").body:
            case ast.Call(_, given) if not any(isinstance(each, ast.Starred) for each in given):
                return [ast.unparse(each) for each in given]
    return []


class StorageExplorer(Explorer):
    """Shows several tensors above their storages. Values are read only when they are drawn.

    The selected element is `index` of the tensor with the number `tensor`.
    """

    title = "Tensors in memory"

    index: ParsedSetting[Index] = ParsedSetting((), partial(parse_numbers, most=64), longest=999)
    tensor = IntSetting(0, 0, MAX_SHOWN - 1)
    reading = ChoiceSetting(*READINGS)

    _trace = Trace()
    _kept: Sequence[object] = ()

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> Self:
        if not 0 < len(values) <= MAX_SHOWN:
            raise TypeError(f"show() takes 1 to {MAX_SHOWN} arrays or tensors, not {len(values)}.")
        for title, value in values.items():
            if not is_array(value):
                kind = type(value).__name__
                raise TypeError(f"show() takes arrays and tensors, and {title} is of type {kind}.")
        registry, numbers, steps = Registry(), dict[object, int](), list[Step]()
        # Arrays first, so that a tensor from `from_numpy` is found within one.
        watched = {
            id(each): registry.tracked(each) for each in sorted(values.values(), key=is_tensor)
        }
        for title, value in values.items():
            core, library = watched[id(value)]._traced()
            number = numbers.setdefault(getattr(core, "home", core.storage), len(numbers) + 1)
            strides = getattr(core, "byte_strides", None)
            operand = Operand(core, library, number, shortened(title, MAX_TITLE), strides)
            steps.append(Step("show", Kind.VIEW, [], operand, [], number=len(steps) + 1))
        registry.clear()
        explorer = cls()
        explorer._trace, explorer._kept = Trace(steps, len(steps)), [*values.values()]
        explorer.change({})
        return explorer

    def selection_shape(self) -> Shape:
        steps = self._trace.steps
        if self.tensor >= max(len(steps), 1):
            raise TensorError(f"This shows {counted(len(steps), 'tensor')}, counted from 0.")
        return steps[self.tensor].output.tensor.shape if steps else ()

    @transactional
    def pick(self, block: str, index: Index) -> None:
        kind, _, number = block.partition("-")
        if kind == "tensor":
            self.tensor, self.index = int(number), index
            return
        operands = [step.output for step in self._trace.steps]
        wanted = operands[int(number)]
        for place in sorted(range(len(operands)), key=lambda place: place != self.tensor):
            own = operands[place].tensor
            position = index[0] * wanted.tensor.dtype.itemsize // own.dtype.itemsize
            reader = next(own.layout.indices_at(position), None)
            if operands[place].storage_number == wanted.storage_number and reader is not None:
                self.tensor, self.index = place, reader
                return
        raise TensorError(f"No element of these tensors is at storage position {index[0]}.")

    def scene(self) -> Scene:
        trace = self._trace
        selected = trace.steps[self.tensor].output
        has_elements = selected.tensor.layout.size
        lineage = follow(trace, self.tensor, selected, self.index) if has_elements else None
        grids: list[Block] = []
        strips: dict[int, Strip] = {}
        sharers: dict[int, list[str]] = {}
        for number, step in enumerate(trace.steps):
            [grid], *below = StepBlocks(trace, step, lineage, DrawOptions(self.reading)).rows()
            grids.append(replace(grid, key=f"tensor-{number}"))
            storage = step.output.storage_number
            sharers.setdefault(storage, []).append(grid.title)
            for strip in (each for row in below for each in row if isinstance(each, Strip)):
                if storage not in strips or step.output is selected:
                    strips[storage] = replace(strip, key=f"storage-{number}", optional=False)
        for storage, strip in strips.items():
            strip.caption = [[f"of {', '.join(sharers[storage])}"]]
        said = [
            f"{', '.join(others)} and {last} share storage {number}."
            for number, (*others, last) in sharers.items()
            if others
        ]
        forms = {x.output.name: x.output.tensor for x in trace.steps if x.output.tensor.form}
        said += [not_drawn_sentence(forms)] if forms else []
        sentence = " ".join(said) or "None of these share storage."
        remarks = [Remark([sentence])] if said or grids[1:] else []
        menu = Choice("reading", "Show as", self.reading, READINGS, "menu")
        readout = self._readout(grids) if has_elements else [["No elements"]]
        return Scene([[self.index_field(), menu]], [grids, [*strips.values()]], readout, remarks)

    def _readout(self, grids: list[Block]) -> list[RichText]:
        own, operand = grids[self.tensor], self._trace.steps[self.tensor].output
        tensor, layout = operand.tensor, operand.tensor.layout
        if tensor.form:
            return [[NOT_DRAWN]]
        element = index_text(own.title, self.index, own.axes)
        lines: list[RichText] = [[*element, value_suffix(tensor, self.index)]]
        if operand.byte_strides is None:
            formula = position_formula(self.index, layout.strides, layout.offset, own.axes)
            lines.append(["storage position ", *formula, f" = {layout.position(self.index)}"])
        for other in grids:
            if other is not own and (other.selected is not None or other.related):
                more = f" and {len(other.related) - 1} more" if other.related else ""
                lines.append(
                    [*index_text(f"also at {other.title}", other.cursor, other.axes), more]
                )
        return lines
