"""The grids, pictures and storage strips of one step of a trace."""

from dataclasses import replace
from functools import partial
from itertools import islice
from typing import NamedTuple

import numpy as np

from ...core import Index, Tensor
from ...core.errors import counted
from ...errors.failures import UNMERGEABLE
from ...scene.model import Block, Diagram, Grid, Look, Photo
from ...scene.readings import tensor_readings
from ...scene.text import Axis, Rich, tuple_text
from ...traces.lineage import Lineage
from ...traces.model import Kind, Operand, Step, Trace
from ..shared.samples import storage_strip
from .appearance import appearance_of
from .colouring.colour_by import Tint
from .colouring.fills import MAX_MAPPED, AxisFills, heat_map
from .drawing.notation import as_operation
from .drawing.plots import plotted
from .drawing.step_structure import Workings
from .operands import operands_of, title_of

PICTURE_SIDE = 16
"""Unless asked otherwise, only a tensor at least this high and wide is shown as a picture."""
ABOUT_STORAGE = (Kind.VIEW, Kind.COPY, Kind.WRITE)
"""Under any other step, a strip would only repeat the result."""


class Manner(NamedTuple):
    """How the learner or the teacher wants steps drawn. The last two are among the `panels`."""

    reading: str = "auto"
    tint: Tint | None = None
    inputs: bool = True
    storage: bool = True


class StepBlocks:
    def __init__(self, trace: Trace, step: Step, lineage: Lineage | None, manner: Manner) -> None:
        self._appearance = appearance_of(tuple(trace.steps))
        self._step, self._lineage, self._manner = step, lineage, manner
        self._reading = manner.reading
        self._workings = Workings(step)

    def axes(self, operand: Operand) -> list[Axis]:
        return self._appearance.axes(operand)

    def rows(self) -> list[list[Block]]:
        operands = operands_of(self._step)
        blocks = {key: self.block(key) for key in operands}
        row = as_operation(self._step, self._workings, blocks)
        if not self._manner.inputs and "output" in blocks:
            row = [replace(blocks["output"], sign=None)]
        has_cells = all(isinstance(block, Grid) for block in blocks.values())
        if not (has_cells and self._manner.storage and self._step.kind in ABOUT_STORAGE):
            return [row]
        copies_one = self._step.kind is Kind.COPY and len(operands) == 2 and self._manner.inputs
        stored = ["input1", "output"] if copies_one else ["output"]
        strips = [
            self._strip(operands[key], blocks[key])
            for key in stored
            if operands[key].byte_strides is None
        ]
        return [row, strips]

    def sums(self) -> list[Rich]:
        """For a product, how the selected element of the result adds up."""
        found = self._lineage.indices(self._step.output) if self._lineage else []
        text = self._workings.sum_text(found[0]) if len(found) == 1 else ""
        return [[f"= {text}"]] if text else []

    def sentences(self) -> list[str]:
        """What shares the result's storage, and what there is no room to draw."""
        step, sentences = self._step, []
        is_write = step.kind is Kind.WRITE
        names = [step.output.name or "the result", *(alias.name for alias in step.aliases)]
        if step.aliases:
            sharers = ", ".join(dict.fromkeys(names))
            sentences.append(f"On storage {step.output.storage_number}: {sharers}.")
        drawn = operands_of(step)
        if bare := [title_of(step, key) for key, x in drawn.items() if not x.tensor.has_values]:
            which = "" if len(bare) == len(drawn) else f" for {', '.join(dict.fromkeys(bare))}"
            sentences.append(f"No values are held{which} at this step.")
        if is_write:
            sentences.append("Dots mark the cells that the write reached.")
        total = len(step.inputs) + ("output" in drawn) + is_write * len(step.aliases)
        if more := total - len(drawn):
            start = "The picture leaves out" if step.clashes else "There is no room to draw"
            sentences.append(f"{start} {counted(more, 'more tensor')}.")
        return sentences

    def _was_written(self, operand: Operand, index: Index) -> bool:
        step, tensor = self._step, operand.tensor
        if step.kind is not Kind.WRITE or operand in step.inputs:
            return False
        target = step.output.tensor
        position = tensor.layout.position(index) * tensor.dtype.itemsize // target.dtype.itemsize
        readers = islice(target.layout.indices_at(position), 64)
        written = step.written
        return any(not written or next(written.targets(each), None) is not None for each in readers)

    def block(self, key: str, in_step: bool = True) -> Block:
        operand = operands_of(self._step)[key]
        tensor, axes = operand.tensor, self.axes(operand)
        fills = self._appearance.fills(operand, self._manner.tint)

        def look(index: Index) -> Look:
            own = fills.look(index)
            is_marked = in_step and self._was_written(operand, index)
            return own._replace(style="flagged") if is_marked else own

        found = self._lineage.indices(operand) if self._lineage else []
        title = title_of(self._step, key)
        if self._step.kind is Kind.WRITE and key in ("input1", "output"):
            title += " after" if key == "output" else " before"
        caption = self._caption(operand, axes) if in_step else []
        exact = found[0] if len(found) == 1 else None
        grid = Grid(
            key, title, tensor.shape, axes, look, exact, () if len(found) == 1 else found, caption
        )
        is_tinted, wants_numbers = isinstance(fills, AxisFills), self._reading == "numbers"
        if key == "output" and self._step.paint and not wants_numbers:
            return plotted(self._step, grid)
        if (reading := self._reading_of(tensor)) and not (is_tinted and self._reading == "auto"):
            return Photo.of(grid, tensor=tensor, reading=reading)
        has_cells = fills.can_map or (tensor.has_values and tensor.layout.size <= MAX_MAPPED)
        if not (has_cells or wants_numbers) and tensor.shape and tensor.layout.size:
            return Diagram.of(grid)
        grid.caption = [*fills.key, *caption]
        grid.heat = partial(heat_map, fills) if fills.can_map and not wants_numbers else None
        return grid

    def _caption(self, operand: Operand, axes: list[Axis]) -> list[Rich]:
        """Of its strides, dtype and storage, those that matter to this step."""
        step, tensor = self._step, operand.tensor
        unit = " B" if operand.library == "numpy" else ""
        strides: Rich = ["strides ", *tuple_text(operand.strides, axes), unit]
        if step.kind in ABOUT_STORAGE and self._manner.storage:
            offset = tensor.layout.offset * (tensor.dtype.itemsize if unit else 1)
            storage = f"storage {operand.storage_number}, offset {offset}{unit}"
            return [strides, [tensor.dtype_name], [storage]]
        if step.clashes:
            return [strides] if step.clashes[0].text == UNMERGEABLE else []
        dtypes = {each.tensor.dtype_name for each in operands_of(step).values()}
        if (
            step.kind is Kind.COMPUTED
            and step.output.tensor.dtype_name != "bool"
            and step.inputs[1:]
        ):
            dtypes.discard("bool")  # A mask changes no dtype.
        return [[tensor.dtype_name]] if len(dtypes) > 1 or not step.inputs else []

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
        fill = self._appearance.fills(operand, self._manner.tint).stored
        strip = storage_strip(operand.tensor, fill, selected, [f"of {block.title}"])
        strip.key, strip.title = f"storage-{block.key}", f"storage {operand.storage_number}"
        strip.related = [(position,) for position in positions]
        strip.optional = True
        return strip
