"""The grids, pictures and storage strips of one step of a trace."""

import re
from collections.abc import Callable
from functools import lru_cache
from itertools import islice
from typing import Any

import numpy as np

from ..core import Index, Layout, Tensor
from ..scene import colours
from ..scene.model import Block, Grid, Look, Photo, look_of
from ..scene.photos import tensor_readings
from ..scene.text import Axis, Rich, tuple_text
from ..snippet.lineage import Lineage
from ..snippet.trace import Kind, Operand, Step, Trace
from .samples import storage_strip

MAX_INPUTS = 3
MAX_ALIASES = 2
MAX_TITLE = 24
PICTURE_SIDE = 16
"""Unless asked otherwise, only a tensor at least this high and wide is shown as a picture."""


def operands_of(step: Step) -> dict[str, Operand]:
    """The tensors that are drawn for a step, by the key of their block."""
    inputs = {f"input{number}": each for number, each in enumerate(step.inputs[:MAX_INPUTS], 1)}
    aliases = step.aliases[:MAX_ALIASES] if step.kind is Kind.WRITE else []
    return (
        inputs | {"output": step.output} | {f"alias{n}": each for n, each in enumerate(aliases, 1)}
    )


def _sampled_range(tensor: Tensor) -> tuple[float, float]:
    if not tensor.has_values or tensor.dtype.kind not in "buif" or not tensor.storage_size:
        return 0, 0
    values = tensor.stored()[:: tensor.storage_size // 2000 + 1].astype(np.float64)
    finite = values[np.isfinite(values)]
    return (float(finite.min()), float(finite.max())) if finite.size else (0, 0)


class _Appearance:
    """Colours that hold across a trace: a copy's are its source's, and an axis keeps its own."""

    def __init__(self, steps: tuple[Step, ...]) -> None:
        self.ranges: dict[tuple[int, np.dtype[Any]], tuple[float, float]] = {}
        self.tones: dict[tuple[int, int, int], str] = {}
        self.makers: dict[tuple[int, Layout], Step] = {}
        for step in steps:
            self.makers.setdefault((step.output.storage_number, step.output.tensor.layout), step)
            inherited = [self._adopt(operand, []) for operand in step.inputs]
            self._adopt(step.output, inherited if step.kind is Kind.COPY else [])
            for alias in step.aliases:
                self._adopt(alias, [])

    def _adopt(self, operand: Operand, sources: list[tuple[float, float]]) -> tuple[float, float]:
        layout, key = operand.tensor.layout, (operand.storage_number, operand.tensor.dtype)
        for number, axis in enumerate(zip(layout.shape, layout.strides, strict=True)):
            self.tones.setdefault((operand.storage_number, *axis), Axis.numbered(number).tone)
        if key not in self.ranges:
            lows, highs = zip(*sources or [_sampled_range(operand.tensor)], strict=True)
            self.ranges[key] = (min(lows), max(highs))
        return self.ranges[key]


_appearance = lru_cache(maxsize=1)(_Appearance)


class StepBlocks:
    def __init__(self, trace: Trace, step: Step, lineage: Lineage | None, reading: str) -> None:
        self._appearance = _appearance(tuple(trace.steps))
        self._step, self._lineage, self._reading = step, lineage, reading

    def axes(self, operand: Operand) -> list[Axis]:
        layout = operand.tensor.layout
        return [
            Axis(f"axis {number}", self._appearance.tones[operand.storage_number, *axis])
            for number, axis in enumerate(zip(layout.shape, layout.strides, strict=True))
        ]

    def title(self, key: str, operand: Operand) -> str:
        """A tensor's variable, or else the short expression that made it."""
        if operand.name:
            return operand.name[:MAX_TITLE]
        maker = self._appearance.makers.get((operand.storage_number, operand.tensor.layout))
        if maker and maker.span != self._step.span and len(maker.source) <= MAX_TITLE:
            is_chain = re.fullmatch(r"[\w.]+((\([^()]*\)|\[[^][]*\])[\w.]*)*", maker.source)
            return maker.source if is_chain else f"({maker.source})"
        return "result" if key == "output" else key.replace("input1", "input")

    def rows(self) -> list[list[Block]]:
        operands = operands_of(self._step)
        blocks = {key: self._block(key, operand) for key, operand in operands.items()}
        if any(isinstance(block, Photo) for block in blocks.values()):
            return [[*blocks.values()]]
        stored = ["input1"] * (self._step.kind is Kind.COPY and len(operands) == 2) + ["output"]
        strips = [
            self._strip(operands[key], blocks[key])
            for key in stored
            if operands[key].byte_strides is None
        ]
        return [[*blocks.values()], strips]

    def sharing(self) -> str:
        """Which variables are on the result's storage, if it is not alone there."""
        step = self._step
        names = [each.name for each in (step.output, *step.aliases) if each.name]
        if not step.aliases:
            return ""
        seen = " Dots mark the cells that the write reached." * (step.kind is Kind.WRITE)
        return f"On storage {step.output.storage_number}: {', '.join(dict.fromkeys(names))}.{seen}"

    def _fill(self, operand: Operand) -> Callable[[int], str]:
        """Colour follows the value, so an element keeps it through views and copies."""
        tensor = operand.tensor
        low, high = self._appearance.ranges[operand.storage_number, tensor.dtype]
        if not tensor.has_values or tensor.dtype.kind not in "buif":
            return lambda position: colours.ramp(0, 0)
        stored = tensor.stored()
        return lambda position: colours.ramp(float(stored[position]), high, low)

    def _was_written(self, operand: Operand, index: Index) -> bool:
        step, tensor = self._step, operand.tensor
        if step.kind is not Kind.WRITE or operand in step.inputs:
            return False
        target = step.output.tensor
        position = tensor.layout.position(index) * tensor.dtype.itemsize // target.dtype.itemsize
        readers = islice(target.layout.indices_at(position), 64)
        written = step.written
        return any(not written or next(written.targets(each), None) is not None for each in readers)

    def _block(self, key: str, operand: Operand) -> Block:
        tensor, axes, fill = operand.tensor, self.axes(operand), self._fill(operand)

        def look(index: Index) -> Look:
            colour = fill(tensor.layout.position(index))
            return look_of(
                tensor, index, colour, "flagged" if self._was_written(operand, index) else "solid"
            )

        found = self._lineage.indices(operand) if self._lineage else []
        title = self.title(key, operand)
        if self._step.kind is Kind.WRITE and key in ("input1", "output"):
            title += " after" if key == "output" else " before"
        unit = " B" * (operand.library == "numpy")
        offset = tensor.layout.offset * (tensor.dtype.itemsize if unit else 1)
        caption: list[Rich] = [
            ["strides ", *tuple_text(operand.strides, axes), unit],
            [str(tensor.dtype)],
            [f"storage {operand.storage_number}, offset {offset}{unit}"],
        ]
        exact = found[0] if len(found) == 1 else None
        grid = Grid(
            key, title, tensor.shape, axes, look, exact, () if len(found) == 1 else found, caption
        )
        reading = self._reading_of(tensor)
        return Photo(**vars(grid), tensor=tensor, reading=reading) if reading else grid

    def _reading_of(self, tensor: Tensor) -> str:
        fitting = tensor_readings(tensor)
        if self._reading == "numbers" or not fitting:
            return ""
        if self._reading != "auto":
            return self._reading if self._reading in fitting else fitting[0]
        sizes = dict(zip(fitting[0], tensor.shape, strict=True))
        is_picture = sizes.get("C") == 3 or tensor.dtype == np.uint8
        return fitting[0] if is_picture and min(sizes["H"], sizes["W"]) >= PICTURE_SIDE else ""

    def _strip(self, operand: Operand, block: Block) -> Block:
        layout = operand.tensor.layout
        positions = [layout.position(index) for index in block.related]
        selected = None if block.selected is None else layout.position(block.selected)
        strip = storage_strip(operand.tensor, self._fill(operand), selected, [f"of {block.title}"])
        strip.key, strip.title = f"storage-{block.key}", f"storage {operand.storage_number}"
        strip.related = [(position,) for position in positions]
        return strip
