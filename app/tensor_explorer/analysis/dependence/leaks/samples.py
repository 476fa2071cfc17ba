"""Finds samples of a batch that affect each other, and results that have lost their batch."""

from __future__ import annotations

import re
from collections.abc import Sequence
from math import prod

import numpy as np

from ....traces import properties as facts
from ....traces.model import Kind, Step, Trap
from ...traps.formatting import shape_of
from ...traps.history import downstream
from .. import by_links
from ..grids import step_that_drops
from ..model import Grid
from ..positions import is_along, places_of
from ..replay import Work
from ..subjects import Subject
from ..trails import Forbidden
from . import proposals
from .batches import Batch, batch_of, layers_axes
from .intent import Finding, first_fault, forbidden_cells, nearest_names, probe_of

_ON_PURPOSE = re.compile(
    r"\b(batch ?(re)?(norm|std|stat|former|attention|disc)|mini ?batch|mbstd|mix ?(up|style)|"
    r"cut ?mix|whiten|sinkhorn|graph\b|contrast|loss\b|criterion|quant|running|normali[sz]er|"
    r"act ?norm|standardi[sz]|bn\b|g[ac][tn]\b|gnn|(inter|cross) ?sample)"
)
"""The words in the name of a layer or a function whose job is to work across samples."""
_PER_SAMPLE_NORM = re.compile(r"(layer|rms|instance|group|pixel) ?norm|ada ?in\b")


def mixed_samples(subject: Subject, grids: Sequence[Grid]) -> Work[Finding | None]:
    batch = batch_of(subject)
    grid = next((each for each in grids if batch and each.input_axis == batch.axis), None)
    if batch is None or grid is None:
        return None
    if grid.rows is None:
        return _lost_batch(subject, batch, grid) if subject.is_main else None
    # An axis in which each position sees those before it is time, whatever its place.
    is_time = batch.is_guess and grid.pattern == "causal"
    if is_time or grid.rows.size != subject.input.tensor.shape[batch.axis]:
        return None
    norms = [step for step in subject.replay.steps if is_batch_norm(step)]
    leaks = forbidden_cells(grid, _other_samples) if grid.columns else grid.leaks
    if not leaks.any():
        steps = by_links.mixing(subject.replay, batch.axis) if grid.pattern != "independent" else ()
        for step, mixes in steps:
            yield
            # Where a replay saw no change pass, only a layer along the batch is surely wrong.
            mixes = mixes and (not grid.columns or _works_along(step, batch))
            if mixes and step not in norms and not _is_allowed(subject, batch, [step], step):
                return Finding(step, _trap(subject, batch, step), grid, leaks, batch.evidence)
        return None
    grid.pattern = "mixed"
    row, place = map(int, np.argwhere(leaks)[0])
    column = grid.columns[place]
    leak = yield from first_fault(
        probe_of(subject, grid, row, column, _other_samples(column)),
        lambda leak: _is_allowed(subject, batch, leak.crossing, leak.meeting or leak.crossing[0]),
        norms,
    )
    # A model's later results may be weights or statistics across the batch.
    if leak is None or not (subject.is_main or leak.cause.fact(facts.Reshapes)):
        return None
    return Finding(leak.cause, _trap(subject, batch, leak.cause), grid, leaks, batch.evidence, leak)


def is_batch_norm(step: Step) -> bool:
    normalises = step.fact(facts.Normalises)
    if normalises is None or normalises.to != "unit variance":
        return False
    return 0 in normalises.axes and 1 not in normalises.axes


def _other_samples(column: int) -> Forbidden:
    return lambda positions, _: positions != column


def _is_allowed(subject: Subject, batch: Batch, crossing: Sequence[Step], meeting: Step) -> bool:
    """Whether samples meet here in one of the ways in which code mixes them on purpose."""
    names = nearest_names(subject.trace, meeting)
    if any(map(_ON_PURPOSE.search, names)):
        return True
    if any(_works_along(step, batch) for step in crossing):
        return False
    is_sure = batch.is_named and subject.is_model
    shapes = {each.tensor.shape for each in meeting.inputs}
    before = (step for step in subject.replay.steps if step.output.tensor.shape in shapes)
    if any(_has_pairs(step, batch) for step in (*crossing, *before)):
        is_attention = any(step.fact(facts.Normalises) for step in crossing)
        return not (is_sure and is_attention and crossing[-1].fact(facts.Contracts))
    if normalises := meeting.fact(facts.Normalises):
        is_weights = normalises.to != "unit norm" and len(meeting.output.axes) > 1
        return not (subject.is_model or (is_weights and batch.is_named))
    if not subject.is_model:
        return True  # Plain code standardises, shuffles and mixes its data.
    if reduces := meeting.fact(facts.Reduces):
        # A cloud of points has a global feature, and groups of examples have prototypes.
        is_global = reduces.to == "extreme" and reduces.axes == (0,)
        is_split = not places_of(meeting.inputs[0], batch.factors[0])
        if batch.is_guess and (is_global or is_split):
            return True
        return _is_statistic(subject, meeting) and not any(map(_PER_SAMPLE_NORM.search, names))
    # A graph's edges and a mixup's order come as indices, and an adjacency as a factor.
    return any(
        _picks(step) or (step.fact(facts.Contracts) and not is_sure)
        for step in (crossing[0], meeting)
    )


def _works_along(step: Step, batch: Batch) -> bool:
    return any(is_along(step.inputs[0], x.along, batch.factors) for x in layers_axes([step]))


def _has_pairs(step: Step, batch: Batch) -> bool:
    """Whether a step gives an element for every pair of samples, of one batch or of two."""
    places, product = places_of(step.output, batch.factors[0]), step.fact(facts.Contracts)
    is_layer = (product and product.is_layer) or step.fact(facts.Slides) or step.fact(facts.LooksUp)
    if len(places) != 1 or len(step.inputs) < 2 or is_layer:
        return len(places) > 1
    others = (axis for number, axis in enumerate(step.output.axes) if number != places[0].axis)
    other, size = next(others, ()), batch.factors[0].size
    if prod(factor.size for factor in other) not in (size, 2 * size):
        return False
    return not any(places_of(x, batch.factors[0]) and places_of(x, other[0]) for x in step.inputs)


def _picks(step: Step) -> bool:
    """Whether a step chooses or places elements by their values, or by indices or a mask."""
    return bool(step.fact(facts.Chooses)) or any(
        x.tensor.dtype.kind in "biu" for x in step.operands[1:]
    )


def _is_statistic(subject: Subject, step: Step) -> bool:
    """Whether a reduction is part of a BatchNorm written by hand: a mean and a spread a feature."""
    reduces, shape = step.fact(facts.Reduces), step.inputs[0].tensor.shape
    if not reduces or all(size == 1 or axis in reduces.axes for axis, size in enumerate(shape)):
        return False
    return reduces.to == "spread" or any(
        other.place is not step.place
        and fact.axes == reduces.axes
        and other.inputs[0].tensor.shape == shape
        for other in subject.replay.steps
        if (fact := other.fact(facts.Reduces))
    )


def _trap(subject: Subject, batch: Batch, step: Step) -> Trap:
    how, fix = "mixes elements of different samples", None
    if _works_along(step, batch):
        how = "takes the batch for its sequence"
        if next(layers_axes([step])).batch == 1:
            how += ": without batch_first=True, it expects the batch on axis 1"
            fix = proposals.with_setting(step, batch_first=True)
    elif step.fact(facts.Normalises) or step.fact(facts.Reduces):
        how = "reduces over the batch" if step.fact(facts.Reduces) else "normalises along the batch"
        fix = proposals.for_each_sample(step) if batch.axis == 0 else None
    text = (
        f"Were the samples meant to affect each other? In {subject.title}, one sample's result "
        f"changes with another sample, and {batch.evidence}. This step {how}."
    )
    return Trap(text, kind="samples-mix", title="One sample's result depends on another", fix=fix)


def _lost_batch(subject: Subject, batch: Batch, grid: Grid) -> Finding | None:
    """The trap for a result that has the input's sequence in the place of its batch."""
    input, output, steps = subject.input, subject.output, subject.replay.steps
    sequences = input.axes if input.tensor.dtype.kind in "iu" else input.axes[:-1]
    others = [each for axis, each in enumerate(sequences) if axis != batch.axis]
    step = step_that_drops(subject.replay, batch.factors)
    if step is None or not output.axes:
        return None
    if len(step.inputs[0].axes) == 3:  # Tokens, which may be patches with a class token.
        others += step.inputs[0].axes[1:2]
    if not any(is_along(output, [0], each) for each in others):
        return None
    is_dropped = step.fact(facts.Reduces) or (
        step.kind is Kind.VIEW and not step.fact(facts.Reshapes)
    )
    if not is_dropped or not (subject.is_model or (batch.layer and batch.axis == 1)):
        return None
    # A loop along the axis shows that it is time, and a loss that takes the result shows a batch.
    is_looped = sum(each.place is step.place for each in steps) > 1
    later = downstream(subject.trace.tape, output) if batch.is_guess else ()
    is_in_loss = any(each.fact(facts.Scores) for each in (*steps, *later))
    if is_looped or is_in_loss or any(map(_ON_PURPOSE.search, nearest_names(subject.trace, step))):
        return None
    text = (
        f"Was each sample meant to have a result? In {subject.title}, {shape_of(input)} becomes "
        f"{shape_of(output)}, without the batch, though {batch.evidence}."
    )
    fix = None
    if batch.layer and batch.axis == 1:  # The layer's setting is the likelier mistake.
        step, text = batch.layer, f"{text} With batch_first=True, it would take axis 0."
        fix = proposals.with_setting(step, batch_first=True)
    trap = Trap(text, kind="batch-lost", title="The result has no batch axis", fix=fix)
    return Finding(step, trap, grid, np.zeros_like(grid.sees), batch.evidence)
