"""The tensors that an author chose to stand side by side, whichever steps made them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

from ...core import Index, TensorError
from ...core.errors import counted
from ...scene.model import Block, Remark, Scene, Sign
from ...scene.text import AXIS_TONES, Axis, Part, Rich, index_text
from ...traces.lineage import Lineage, follow
from ...traces.model import Operand, Step, Trace
from ..shared.parsing import quoted
from ..shared.samples import equals_value
from .operands import operands_of
from .step_blocks import Manner, StepBlocks

MAX_CHOSEN = 8
_ENTRY = re.compile(r"\s*([-+*/@=→|,]?)\s*([^\W\d][\w.]*)\s*(?:\(([\w\s,]*)\))?\s*")


class Wanted(NamedTuple):
    """A variable, or its `.grad`. `before` is a comma, a sign to draw, or | for a new row."""

    before: str
    name: str
    axes: tuple[str, ...]


def parse_wanted(text: str) -> tuple[Wanted, ...]:
    """Such as `X(example, in) @ W = Y | X.grad, W.grad`."""
    wanted: list[Wanted] = []
    rest = "" if text.strip() == "none" else text.strip().replace("->", "→")
    while rest:
        entry = _ENTRY.match(rest)
        if not entry or bool(entry[1]) != bool(wanted):
            raise TensorError(f"List tensors as in x(row, column), x.grad, and not {quoted(rest)}.")
        wanted.append(Wanted(entry[1], entry[2], (*(entry[3] or "").replace(",", " ").split(),)))
        rest = rest[entry.end() :]
    if len(wanted) > MAX_CHOSEN:
        raise TensorError(f"Up to {MAX_CHOSEN} tensors can stand side by side.")
    return tuple(wanted)


def wanted_text(wanted: Sequence[Wanted]) -> str:
    parts = (
        f"{before if before in ',' else ' ' + before} {name}{f'({listed})' if listed else ''}"
        for before, name, axes in wanted
        for listed in [", ".join(axes)]
    )
    return "".join(parts).strip() or "none"


class Found(NamedTuple):
    """Where the run last had a wanted tensor: at the block `key` of that `step`."""

    wanted: Wanted
    step: Step
    key: str
    operand: Operand


def _sightings(trace: Trace, wanted: Wanted) -> Iterator[Found]:
    """The latest first. As an input, a tensor may be from before a write."""
    for is_input in (False, True):
        for step in reversed(trace.steps):
            for key, operand in operands_of(step).items():
                if operand.name == wanted.name and key.startswith("input") == is_input:
                    yield Found(wanted, step, key, operand)


class Chosen:
    """`found` has those that the run has, by their blocks' keys. Edited code may lack some."""

    def __init__(self, trace: Trace, wanted: Sequence[Wanted]) -> None:
        self._trace, self._wanted = trace, wanted
        latest = (next(_sightings(trace, each), None) for each in wanted)
        self.found = {f"tensor{n}": found for n, found in enumerate(latest, 1) if found}

    def key_of(self, operand: Operand | None) -> str | None:
        return next((key for key, found in self.found.items() if found.operand is operand), None)

    def problems(self) -> list[str]:
        names = {found.wanted.name for found in self.found.values()}
        sentences = [f"This run has no {x.name}." for x in self._wanted if x.name not in names]
        for wanted, _, _, operand in self.found.values():
            if len(wanted.axes) not in (0, order := len(operand.tensor.shape)):
                axes = counted(order, "axis", "axes")
                sentences.append(
                    f"{wanted.name} has {axes}, so it is not ({', '.join(wanted.axes)})."
                )
        return sentences

    def scene(self, key: str, index: Index, manner: Manner) -> Scene:
        """With that element selected. The readout says what else it has to do with."""
        problems = [Remark([each], "note") for each in self.problems()]
        _, step, own_key, operand = self.found[key]
        if not operand.tensor.layout.size:
            return Scene([], self._rows(None, manner), [["No elements"]], problems)
        lineage = self._followed(key, index)
        rows = self._rows(lineage, manner)
        blocks = {block.key: block for row in rows for block in row}
        if partner := self._partner(key):  # The two show both ways, forward and back.
            for twin in chain(*self._rows(self._followed(partner, index), manner)):
                block = blocks[twin.key]
                if twin.key == partner or (block.selected is None and not block.related):
                    block.selected, block.related = twin.selected, twin.related

        def element(key: str, index: Index) -> Rich:
            block, tensor = blocks[key], self.found[key].operand.tensor
            name = index_text(block.title, index, block.axes) if index else [block.title]
            return [*name, equals_value(tensor, index)]

        sums = StepBlocks(self._trace, step, lineage, manner).sums() if own_key == "output" else []
        others: list[Rich] = [
            [f"{counted(len(block.related), 'cell')} of {block.title}"]
            if block.selected is None
            else element(other, block.selected)
            for other, block in blocks.items()
            if other != key and (block.selected is not None or block.related)
        ]
        return Scene([], rows, [element(key, index), *sums, *others], problems, focus=key)

    def _followed(self, key: str, index: Index) -> Lineage:
        _, step, _, operand = self.found[key]
        return follow(self._trace, self._trace.steps.index(step), operand, index)

    def _rows(self, lineage: Lineage | None, manner: Manner) -> list[list[Block]]:
        rows: list[list[Block]] = [[]]
        blocks: dict[str, Block] = {}
        tones: dict[str, str] = {}
        for key, (wanted, step, own_key, _) in self.found.items():
            block = StepBlocks(self._trace, step, lineage, manner).block(own_key, in_step=False)
            if wanted.before == "|" and rows[-1]:
                rows.append([])
            has_sign = wanted.before not in ("", ",", "|")
            block = blocks[wanted.name] = replace(
                block,
                key=key,
                title=wanted.name,
                axes=_named(block, self._names(wanted), tones),
                sign=Sign(wanted.before) if has_sign else None,
            )
            rows[-1].append(block)
        for name, block in blocks.items():
            block.paired = f"{name}.grad" in blocks
        return rows

    def _names(self, wanted: Wanted) -> tuple[str, ...]:
        """A gradient has the axes of its tensor."""
        owner = wanted.name.removesuffix(".grad")
        return wanted.axes or next((x.axes for x in self._wanted if x.name == owner), ())

    def _partner(self, key: str) -> str | None:
        """A tensor's gradient, or a gradient's tensor."""
        own = self.found[key]
        for other, found in self.found.items():
            names = sorted([own.wanted.name, found.wanted.name])
            is_alike = found.operand.tensor.shape == own.operand.tensor.shape
            if names[1] == f"{names[0]}.grad" and is_alike:
                return other
        return None


def _named(block: Block, names: Sequence[str], tones: dict[str, str]) -> list[Axis]:
    """A name keeps the tone of its first axis in `tones`, unless another name has taken that."""
    axes = [*block.axes]
    for number, name in enumerate(names if len(names) == len(axes) else ()):
        if name != "_":
            free = [axes[number].tone, *(f"axis-{other}" for other in range(AXIS_TONES))]
            tone = next((each for each in free if each not in tones.values()), free[0])
            tone = tones.setdefault(name, tone)
            axes[number] = Axis(name, tone, parts=(Part(name, block.shape[number], tone),))
    return axes
