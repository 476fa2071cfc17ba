"""Says what the links alone can of dependence, where values are not held or cost too much.

A link does not know that a weight is zero, so this finds windows and steps that join positions.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice

from ...core import Index
from ...traces.factors import Factors
from ...traces.links import Link, LinkSearchLimit, SameCells
from ...traces.model import Kind, NotReplayable, Operand, Step
from ...traces.properties import (
    Applies,
    Attends,
    Chooses,
    Contracts,
    Fills,
    Normalises,
    Recurs,
    Reduces,
    Reshapes,
    Shifts,
    Slides,
)
from .model import Grid
from .positions import Positions, is_along, places_of, positions_in
from .replay import Replay, Work

_SAMPLED = 6
_MAX_SOURCES = 400
_STEPS_A_PIECE = 10


def fill(grid: Grid, replay: Replay, output: Operand) -> Work[None]:
    """Name a grid's pattern if the links show mixed samples or a window. It gets no columns."""
    with suppress(NotReplayable):
        steps = mixing(replay, grid.input_axis) if grid.pattern == "not checked" else ()
        for number, (step, mixes) in enumerate(steps):
            if mixes:
                normalises = step.fact(Normalises)
                # No mask holds an element back from a mean and a variance.
                if normalises and normalises.to == "unit variance" and grid.input_axis == 0:
                    grid.pattern = "mixed"
                break
            if number % _STEPS_A_PIECE == 0:
                yield
    if grid.pattern == "not checked" and (width := width_of(grid, replay, output)):
        grid.pattern, grid.width = "local", width
    grid.reason = grid.reason if grid.pattern == "not checked" else ""


def joins(grid: Grid, replay: Replay) -> Work[bool]:
    """Whether any step is known to join different positions of a grid's axis.

    A sort does not count, since its elements may be put back, as after routing to experts.
    """
    with suppress(NotReplayable):
        for number, (step, mixes) in enumerate(mixing(replay, grid.input_axis)):
            if mixes:
                return not step.fact(Chooses)
            if number % _STEPS_A_PIECE == 0:
                yield
    return False


def is_surer(replay: Replay) -> bool:
    """Whether a ReLU or a pooling may hide part of a window, and no mask does."""
    operands = (each for step in replay.steps for each in step.operands)
    given = (each.tensor for each in operands if each.storage_number not in replay.reached)
    masks = (x for x in given if x.layout.ndim > 1 and x.has_values and not x.array().all())
    return any(map(_selects, replay.steps)) and not any(masks)


def _selects(step: Step) -> bool:
    applies = step.fact(Applies)
    is_pooling = step.fact(Slides) is not None and len(step.inputs) == 1
    return is_pooling or (applies is not None and applies.function == "rectifier")


def width_of(grid: Grid, replay: Replay, output: Operand) -> int:
    """How many positions the middle element's window spans, or 0 unless it fits in the input."""
    window = window_of(replay, output, tuple(size // 2 for size in output.tensor.shape))
    seen = window[grid.input_axis] if window else range(0)
    is_inside = seen.start > 0 and seen.stop < replay.source.tensor.shape[grid.input_axis]
    return len(seen) if is_inside else 0


def mixing(replay: Replay, axis: int) -> Iterator[tuple[Step, bool]]:
    """Each step, and whether it joins different positions of the input's axis.

    An operation treats all positions alike, so a few elements show what it does.
    """
    factors, size = replay.source.axes[axis], replay.source.tensor.shape[axis]

    def positions(operand: Operand) -> Positions:
        found = positions_in(operand, factors)
        if found is None or found.size != size:
            raise NotReplayable("the axis cannot be followed")
        return found

    reached = {replay.source.storage_number}
    for step in replay.main_steps:
        for operand in (each for each in step.operands if each.storage_number in reached):
            if step.kind is Kind.COMPUTED and _pools_or_pairs(step, factors):
                yield step, True
            pairs = [] if step.kind is Kind.VIEW else joined_elements(step, operand)
            before, after = positions(operand), positions(step.output)
            along = step.fact(Recurs) or step.fact(Attends)
            is_query = isinstance(along, Attends) and along.query is operand is not along.key
            is_sequence = along and not is_query and is_along(operand, [along.time], factors)
            yield step, bool(is_sequence) or any(before.of(x) != after.of(y) for x, y in pairs)
        reached.add(step.output.storage_number)


def _pools_or_pairs(step: Step, axis: Factors) -> bool:
    """Whether a step reduces along an axis, or is a product that has it twice."""
    if reduces := step.fact(Reduces):
        return is_along(step.inputs[0], reduces.axes, axis)
    return bool(step.fact(Contracts)) and len(places_of(step.output, axis[0])) > 1


def joined_elements(step: Step, operand: Operand) -> list[tuple[Index, Index]]:
    """Some pairs of an operand's element and a result's that a step's link joins."""
    if (link := _link(step, operand)) is None:
        if step.written and operand is step.inputs[0]:
            return []  # What an assignment does not write stays in its place.
        raise NotReplayable("a step has no link")
    try:
        return [
            *(
                (x, y)
                for y in _some_elements(step.output)
                for x in islice(link.sources(y), _SAMPLED)
            ),
            *((x, y) for x in _some_elements(operand) for y in islice(link.targets(x), _SAMPLED)),
        ]
    except LinkSearchLimit:
        if operand.tensor.dtype.kind == "f" and not step.fact(Fills):
            raise NotReplayable("a link needs values") from None
        return []  # An index, or a mask, chooses for its own place in the result.


def _link(step: Step, operand: Operand) -> Link | None:
    if step.kind is Kind.VIEW:
        return SameCells(operand.tensor.layout, step.output.tensor.layout)
    return dict(zip(step.inputs, step.links, strict=True)).get(operand)


def _some_elements(operand: Operand) -> list[Index]:
    """The first element, the last, and one that is on no diagonal."""
    shape = operand.tensor.shape
    inner = tuple(size * (1 + axis % 2) // 3 for axis, size in enumerate(shape))
    return [(0,) * len(shape), tuple(size - 1 for size in shape), inner] if all(shape) else []


def window_of(replay: Replay, output: Operand, index: Index) -> list[range] | None:
    """The box of the input that an element is made from, through windows and element-wise steps."""
    corners: dict[object, list[Index]] = {output.key: [index]}
    for step in reversed(replay.steps):
        elements = corners.pop(step.output.key, [])
        # A box of a merged or a rolled axis is no box of what it was made from.
        if replay.reads or step.written or step.fact(Shifts) or step.fact(Reshapes):
            return None
        for operand in (each for each in step.operands if each.storage_number in replay.reached):
            if (sources := _sources(step, operand, elements)) is None:
                return None
            entries = [*zip(*corners.get(operand.key, ()), *sources, strict=True)]
            if entries:
                corners[operand.key] = [tuple(map(min, entries)), tuple(map(max, entries))]
    box = corners.get(replay.source.key)
    return [range(low, high + 1) for low, high in zip(*box, strict=True)] if box else None


def _sources(step: Step, operand: Operand, elements: Sequence[Index]) -> list[Index] | None:
    if (link := _link(step, operand)) is None:
        return None
    try:
        found = [[*islice(link.sources(each), _MAX_SOURCES)] for each in elements]
    except LinkSearchLimit:
        return None
    every = [source for each in found for source in each]
    if all(len(each) < _MAX_SOURCES for each in found):
        return every
    slides = step.fact(Slides)
    channels = min(slides.axes) - 1 if slides else 0
    if not slides or len({source[channels] for source in found[0]}) < 2:
        return None
    # A convolution's first channels have shown the whole window, and the last one closes the box.
    last = operand.tensor.shape[channels] - 1
    return [*every, (*every[0][:channels], last, *every[0][channels + 1 :])]
