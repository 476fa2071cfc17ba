"""Draws the variables that a lesson lists in its `tensors` setting side by side, after a run."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

from ....core import Index, TensorError
from ....core.errors import counted
from ....scene.model import Block, Remark, Scene, Sign
from ....scene.text import AXIS_COLOURS, Axis, AxisFactor, RichText, index_text
from ....traces.lineage import Lineage, follow
from ....traces.model import Operand, Step, Trace
from ...shared.parsing import quote_text
from ...shared.samples import value_suffix
from ..variables import final_occurrence, why_no_tensor
from .step_blocks import DrawOptions, StepBlocks

MAX_TENSORS = 8
_ENTRY = re.compile(r"\s*([-+*/@=→|,]?)\s*([^\W\d][\w.]*)\s*(?:\(([\w\s,]*)\))?\s*")


class TensorSpec(NamedTuple):
    """One entry of the `tensors` setting: a variable or its `.grad`, with names for its axes.

    `before` is what precedes the entry: a comma, a sign to draw, or | for a new row.
    """

    before: str
    name: str
    axes: tuple[str, ...]


def parse_tensor_specs(text: str) -> tuple[TensorSpec, ...]:
    """Parse a list such as `X(example, in) @ W = Y | X.grad, W.grad`."""
    specs: list[TensorSpec] = []
    rest = "" if text.strip() == "none" else text.strip().replace("->", "→")
    while rest:
        entry = _ENTRY.match(rest)
        if not entry or bool(entry[1]) != bool(specs):
            raise TensorError(
                f"List tensors as in x(row, column), x.grad, and not {quote_text(rest)}."
            )
        specs.append(TensorSpec(entry[1], entry[2], (*(entry[3] or "").replace(",", " ").split(),)))
        rest = rest[entry.end() :]
    if len(specs) > MAX_TENSORS:
        raise TensorError(f"Up to {MAX_TENSORS} tensors can stand side by side.")
    return tuple(specs)


def tensor_specs_text(specs: Sequence[TensorSpec]) -> str:
    parts = (
        f"{before if before in ',' else ' ' + before} {name}{f'({listed})' if listed else ''}"
        for before, name, axes in specs
        for listed in [", ".join(axes)]
    )
    return "".join(parts).strip() or "none"


class LocatedTensor(NamedTuple):
    """A requested tensor, with the operation (`step`) it was found in and its `key` there."""

    spec: TensorSpec
    step: Step
    key: str
    operand: Operand


class SideBySide:
    """Draws the requested tensors, and rings the elements that relate to the selected one.

    `found` has those that the run ended with, by the key of their drawing. Edited code may lack
    some, and `absences` say which names hold something else, such as None.
    """

    def __init__(self, trace: Trace, specs: Sequence[TensorSpec]) -> None:
        self._trace, self._specs = trace, specs
        self.found = {
            f"tensor{number}": LocatedTensor(spec, *occurrence)
            for number, spec in enumerate(specs, 1)
            if (occurrence := final_occurrence(trace, spec.name))
        }
        self.absences = {x.name: why for x in specs if (why := why_no_tensor(trace, x.name))}

    def key_of(self, operand: Operand | None) -> str | None:
        return next((key for key, found in self.found.items() if found.operand is operand), None)

    def problems(self) -> list[str]:
        """A sentence for each tensor that is missing, or has the wrong number of axis names."""
        names = {found.spec.name for found in self.found.values()} | self.absences.keys()
        sentences = [f"This run has no {x.name}." for x in self._specs if x.name not in names]
        for spec, _, _, operand in self.found.values():
            if len(spec.axes) not in (0, order := len(operand.tensor.shape)):
                axes = counted(order, "axis", "axes")
                sentences.append(f"{spec.name} has {axes}, so it is not ({', '.join(spec.axes)}).")
        return sentences

    def remarks(self) -> list[Remark]:
        sentences = dict.fromkeys([*self.absences.values(), *self.problems()])
        return [Remark([each], "note", leads=True) for each in sentences]

    def scene(self, key: str, index: Index, options: DrawOptions) -> Scene:
        """The scene with `index` of block `key` selected, and its related elements ringed."""
        _, step, own_key, operand = self.found[key]
        if not operand.tensor.layout.size:
            return Scene([], self._rows(None, options), [["No elements"]], self.remarks())
        lineage = self._follow(key, index)
        rows = self._rows(lineage, options)
        blocks = {block.key: block for row in rows for block in row}
        if partner := self._gradient_partner(key):  # Follow the element both forward and backward.
            for mirrored in chain(*self._rows(self._follow(partner, index), options)):
                block = blocks[mirrored.key]
                if mirrored.key == partner or (block.selected is None and not block.related):
                    block.selected, block.related = mirrored.selected, mirrored.related

        def element(key: str, index: Index) -> RichText:
            block, tensor = blocks[key], self.found[key].operand.tensor
            name = index_text(block.title, index, block.axes) if index else [block.title]
            return [*name, value_suffix(tensor, index)]

        sums = (
            StepBlocks(self._trace, step, lineage, options).sum_lines()
            if own_key == "output"
            else []
        )
        others: list[RichText] = [
            [f"{counted(len(block.related), 'cell')} of {block.title}"]
            if block.selected is None
            else element(other, block.selected)
            for other, block in blocks.items()
            if other != key and (block.selected is not None or block.related)
        ]
        return Scene([], rows, [element(key, index), *sums, *others], self.remarks(), focus=key)

    def _follow(self, key: str, index: Index) -> Lineage:
        _, step, _, operand = self.found[key]
        return follow(self._trace, self._trace.steps.index(step), operand, index)

    def _rows(self, lineage: Lineage | None, options: DrawOptions) -> list[list[Block]]:
        rows: list[list[Block]] = [[]]
        blocks: dict[str, Block] = {}
        axis_colours: dict[str, str] = {}
        for key, (spec, step, own_key, _) in self.found.items():
            block = StepBlocks(self._trace, step, lineage, options).block(own_key, in_step=False)
            if spec.before == "|" and rows[-1]:
                rows.append([])
            has_sign = spec.before not in ("", ",", "|")
            block = blocks[spec.name] = replace(
                block,
                key=key,
                title=spec.name,
                axes=_name_axes(block, self._names(spec), axis_colours),
                sign=Sign(spec.before) if has_sign else None,
            )
            rows[-1].append(block)
        for name, block in blocks.items():
            block.paired = f"{name}.grad" in blocks
        return rows

    def _names(self, spec: TensorSpec) -> tuple[str, ...]:
        """The names that the author gave a tensor's axes. A gradient inherits its tensor's."""
        owner = spec.name.removesuffix(".grad")
        return spec.axes or next((x.axes for x in self._specs if x.name == owner), ())

    def _gradient_partner(self, key: str) -> str | None:
        """The key of a tensor's gradient, or of a gradient's tensor, if that is on show."""
        own = self.found[key]
        for other, found in self.found.items():
            names = sorted([own.spec.name, found.spec.name])
            is_alike = found.operand.tensor.shape == own.operand.tensor.shape
            if names[1] == f"{names[0]}.grad" and is_alike:
                return other
        return None


def _name_axes(block: Block, names: Sequence[str], axis_colours: dict[str, str]) -> list[Axis]:
    """Give a block's axes the author's names, and record each name's colour in `axis_colours`.

    A name takes the colour of the first axis that has it, unless another name has that colour.
    """
    axes = [*block.axes]
    for number, name in enumerate(names if len(names) == len(axes) else ()):
        if name != "_":
            free = [axes[number].colour, *(f"axis-{other}" for other in range(AXIS_COLOURS))]
            colour = next((each for each in free if each not in axis_colours.values()), free[0])
            colour = axis_colours.setdefault(name, colour)
            axes[number] = Axis(
                name, colour, factors=(AxisFactor(name, block.shape[number], colour),)
            )
    return axes
