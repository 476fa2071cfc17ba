"""Finds padding that changes a result at a real position, or a pooled result."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ....traces import properties as facts
from ....traces.model import Kind, Operand, Step, Trap
from ...traps.history import downstream
from ..grids import changed_values, fill, pools, step_that_drops
from ..model import Grid
from ..positions import Positions, positions_in
from ..replay import Array, Work
from ..subjects import Subject, is_yes_or_no
from ..trails import Leak, Probe, weighs
from .intent import Finding, first_fault
from .padded_cells import Padding, paddings
from .samples import is_batch_norm

_POOLED_COLUMNS = 16


def padding_leak(subject: Subject, grids: Sequence[Grid]) -> Work[Finding | None]:
    padding = next(paddings(subject), None) if subject.replay.baseline else None
    grid = next((each for each in grids if padding and each.input_axis == padding.time), None)
    if padding is None or grid is None:
        return None
    sample = _PaddedSample(subject, padding)
    rows = grid.rows if grid.rows and grid.rows.size == len(sample.is_padding) else None
    is_own = positions_in(subject.output, subject.input.axes[padding.time]) is not None
    if is_own and not rows:
        return None  # After a stride, it is not known which of the result's positions are real.
    if not is_own and subject.input.tensor.dtype.kind in "iu":
        rows = None  # These are another sequence's positions, as a decoder's are.
    # Masks and lengths stay as they are, and so do the statistics of a batch.
    steps, probe = subject.replay.steps, sample.probe(rows)
    routed = _after_routing(steps)
    masks = (step for step in steps if step not in routed and _makes_mask(step, subject))
    frozen = [*filter(is_batch_norm, steps), *masks]
    leak = yield from first_fault(probe, sample.is_allowed, frozen)
    # Zeros still count in a mean or in attention, so let the change pass the steps that make them.
    if leak is None and (zeroing := [*filter(sample.zeroes, steps)]):
        leak = yield from first_fault(
            probe, lambda x: sample.is_allowed(x) or not sample.counts_zeros(x), frozen + zeroing
        )
    if leak and (rows or sample.is_pooled(leak)):
        step, how = leak.cause, "This step reads the padded positions too."
        if any(map(sample.is_zeroed, step.inputs)):
            how = "The padded positions are zero here, but this step still counts them."
    elif loss := _loss_that_counts_padding(subject, padding):
        step, how, leak = loss, "This loss counts the padded positions too.", None
    else:
        return None
    changed = "real positions" if rows and leak else "the result"
    text = (
        f"Was the padding meant to count? In {subject.title}, it changes {changed}, and "
        f"{padding.evidence}. {how}"
    )
    trap = Trap(text, kind="padding-leak", title="Padding changes the result")
    if grid.rows is None:  # It is shown now, and so is worth more columns.
        yield from fill(grid, subject.replay, subject.output, _POOLED_COLUMNS, _POOLED_COLUMNS)
    leaks = grid.sees & sample.is_padding[[*grid.columns]]
    if rows and grid.columns:
        leaks &= ~sample.is_padding[:, None]
    return Finding(step, trap, grid, leaks, padding.evidence, leak)


class _PaddedSample:
    """The sample of a batch that has the most padding."""

    def __init__(self, subject: Subject, padding: Padding) -> None:
        self._subject, self._padding, self._replay = subject, padding, subject.replay
        self._number = int(padding.cells.sum(1).argmax())
        self.is_padding = padding.cells[self._number]

    def probe(self, rows: Positions | None) -> Probe:
        padding, values = self._padding, self._replay.values(self._subject.input)
        own = (np.arange(len(padding.cells)) == self._number)[:, None]
        changed, other = (
            np.where(
                padding.spread(own & cells, values.shape), changed_values(values, values), values
            )
            for cells in (padding.cells, ~padding.cells)
        )
        is_real = ~self.is_padding
        return Probe(
            *(self._replay, self._subject.output, rows, padding.time, changed, other),
            lambda positions, count: is_real[positions * len(is_real) // count],
        )

    def zeroes(self, step: Step) -> bool:
        return (
            _may_mask(step)
            and self.is_zeroed(step.output)
            and not all(
                self.is_zeroed(each)
                for each in step.inputs
                if each.tensor.shape == step.output.tensor.shape and not is_yes_or_no(each)
            )
        )

    def is_allowed(self, leak: Leak) -> bool:
        """Whether the padding does nothing here, or is put up with in a textbook way."""
        recurs, reduces = leak.cause.fact(facts.Recurs), leak.cause.fact(facts.Reduces)
        if recurs and recurs.is_one_way and self.is_padding[0]:
            return True  # Padding on the left is the usual cure for a recurrence's last state.
        if leak.cause.fact(facts.Gathers) and leak.probe.positions(leak.cause.output):
            return True  # The padding is moved to the other end.
        is_text_cnn = leak.cause.fact(facts.Slides) or (
            reduces and reduces.to == "extreme" and any(x.fact(facts.Slides) for x, _ in leak.way)
        )
        if is_text_cnn and not any(each.has_mask for each in paddings(self._subject)):
            return True
        return self.ignores_zeros(leak)

    def counts_zeros(self, leak: Leak) -> bool:
        """Whether the cause reads zeroed padding, or what a convolution has made of it."""
        readers = [leak.cause, *(step for step in leak.frozen if step.fact(facts.Slides))]
        reads_zeros = any(self.is_zeroed(each) for step in readers for each in step.inputs)
        return reads_zeros and not self.ignores_zeros(leak)

    def ignores_zeros(self, leak: Leak) -> bool:
        """Whether the padding is all zeros where it meets the rest, and zeros do nothing there."""
        step = leak.cause
        zeroed = next(filter(self.is_zeroed, step.inputs), None)
        if zeroed is None or weighs(step) or step.fact(facts.Recurs):
            return False
        reduces = step.fact(facts.Reduces)
        if reduces and reduces.to in ("mean", "spread", "log sum"):
            return self._takes_mean_of_mask()
        is_pooling = step.fact(facts.Slides) and len(step.inputs) == 1
        if (
            is_pooling
            or step.fact(facts.Chooses)
            or (reduces and reduces.to in ("extreme", "index"))
        ):
            return bool(self._replay.values(zeroed).min() >= 0)
        return not step.fact(facts.Normalises) and step.kind is not Kind.VIEW

    def _takes_mean_of_mask(self) -> bool:
        """Whether the code takes the share of real positions, with which a mean is put right."""
        means = (
            x for x in self._subject.steps if (by := x.fact(facts.Reduces)) and by.to == "mean"
        )
        return any(is_yes_or_no(step.inputs[0]) for step in means)

    def is_pooled(self, leak: Leak) -> bool:
        """Whether the result has no positions. It may have, with a class token joined on."""
        if pools(step_that_drops(self._replay, self._subject.input.axes[self._padding.time])):
            return True
        moved, size = leak.moved(self._subject.output), len(self.is_padding)
        for axis, length in enumerate(moved.shape):
            count = np.moveaxis(moved, axis, 0).reshape(length, -1).any(1).sum()
            may_be_time = size <= length and (length < 2 * size or axis < moved.ndim - 1)
            if may_be_time and count <= self.is_padding.sum() + 1 < length:
                return False
        return True

    def is_zeroed(self, operand: Operand) -> bool:
        padding, axes = self._padding, self._subject.input.axes
        batch, time = (positions_in(operand, axes[x]) for x in (padding.batch, padding.time))
        if batch is None or time is None or (batch.size, time.size) != padding.cells.shape:
            return False
        values: Array = self._replay.values(operand)
        cells = (batch.of_all(values.shape) == self._number) & self.is_padding[
            time.of_all(values.shape)
        ]
        return values.dtype.kind == "f" and bool(values.any()) and not values[cells].any()


def _after_routing(steps: Sequence[Step]) -> set[Step]:
    """The steps after a choice by scores, as of experts. Their integers must change together."""
    choices = (x for x in steps if x.fact(facts.Chooses) and x.inputs[0].tensor.dtype.kind == "f")
    first = next(choices, None)
    return {*downstream(steps, first.inputs[0])} if first else set()


def _may_mask(step: Step) -> bool:
    """Whether a step is of a sort that applies a mask, as a product or a fill does."""
    return bool(step.fact(facts.Combines) or step.fact(facts.Fills))


def _makes_mask(step: Step, subject: Subject) -> bool:
    made = step.output
    if step.kind is not Kind.COMPUTED or made is subject.output:
        return False
    if made.tensor.dtype.kind in "biu":
        return True
    is_small = made.tensor.layout.size <= subject.input.tensor.layout.size
    # Data that is masked may have just one value left, and is still no mask.
    return is_small and not _may_mask(step) and is_yes_or_no(made)


def _loss_that_counts_padding(subject: Subject, padding: Padding) -> Step | None:
    """The step that reduces a loss for each position to one number, with nothing left out."""
    tape, (samples, length) = subject.trace.tape, padding.cells.shape
    step = next((x for x in downstream(tape, subject.output) if x.fact(facts.Scores)), None)
    if step is None or not (loss := step.fact(facts.Scores)) or len(step.operands) > 2:
        return None
    if not (loss.target.tensor.has_values and loss.prediction.tensor.has_values):
        return None
    time = positions_in(loss.prediction, subject.input.axes[padding.time])
    batch = positions_in(loss.prediction, subject.input.axes[padding.batch])
    # Shifted by one, the targets lack a position of each sample.
    if not (time and batch and batch.size == samples and length - time.size in (0, 1)):
        return None
    targets, predicted = loss.target.tensor.array(), loss.prediction.tensor.array()
    is_masked = (targets == predicted).any() if targets.shape == predicted.shape else False
    if is_masked or (targets == loss.ignored).any():
        return None
    # Classes that are padded too have one filler throughout.
    if targets.dtype.kind in "iu" and np.unique_counts(targets).counts.max() < padding.cells.sum():
        return None
    if not step.output.axes:
        return step
    reader = next((x for x in downstream(tape, step.output) if x.kind is not Kind.VIEW), None)
    return reader if reader and reader.fact(facts.Reduces) and not reader.output.axes else None
