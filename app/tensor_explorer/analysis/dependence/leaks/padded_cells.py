"""Works out which positions of an input are padding, from masks, lengths and `padding_idx`."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from ....traces import properties as facts
from ....traces.model import Operand
from ...traps.history import downstream, upstream
from ..positions import is_along
from ..replay import Cells
from ..subjects import Subject, is_yes_or_no
from .intent import words_in

_LENGTHS = {"len", "lens", "length", "lengths"}
_OF_PADDING = {"pad", "pads", "padding", "padded", "valid", *_LENGTHS}
_OF_OTHER_MASKS = {"loss", "label", "prompt", "response", "action", "type", "done", "mlm", "prefix"}
_MAX_CELLS = 100_000
_NAMING_STEPS = 6


class Padding(NamedTuple):
    """`cells[b, t]` says that position t of sample b is padding. Both are axes of the input."""

    batch: int
    time: int
    cells: Cells
    evidence: str
    has_mask: bool = True
    """Whether a mask or lengths say so, and not only the values."""

    def spread(self, cells: Cells, shape: tuple[int, ...]) -> Cells:
        """A table of samples and positions, stretched to the input's shape."""
        cells = cells.reshape(cells.shape + (1,) * (len(shape) - 2))
        return np.broadcast_to(np.moveaxis(cells, (0, 1), (self.batch, self.time)), shape)


def paddings(subject: Subject) -> Iterator[Padding]:
    """All that says which of the input's positions are padding, the surest first."""
    input = subject.input
    is_ids = input.tensor.dtype.kind in "iu" and len(input.axes) == 2
    for fact in (fact for step in subject.replay.steps for fact in step.properties):
        if isinstance(fact, facts.Attends) and fact.padding and _is_small(fact.padding):
            hidden = np.squeeze(fact.padding.tensor.array())
            hidden = hidden == fact.true_hides if hidden.dtype == bool else hidden < 0
            batch, time = (_axis_along(input, fact.key, x) for x in (fact.batch, fact.time))
            if batch is None or time is None or hidden.all(-1).any() or not hidden.any():
                continue
            if hidden.shape == (input.tensor.shape[batch], input.tensor.shape[time]):
                yield Padding(batch, time, hidden, "the code has a padding mask")
        elif isinstance(fact, facts.LooksUp) and fact.padding_id is not None and is_ids:
            cells = subject.replay.values(input) == fact.padding_id
            placed = _placed(subject, cells, f"padding_idx is {fact.padding_id}")
            yield from (each._replace(has_mask=False) for each in placed)
    seen: set[object] = set()
    for each in (x for step in subject.trace.tape for x in (*step.operands, step.output)):
        if (each.key, each.name) not in seen and _is_small(each):
            seen.add((each.key, each.name))
            yield from _from_lengths(subject, each)
            yield from _from_mask(subject, each)
    yield from _from_values(subject)


def _from_values(subject: Subject) -> Iterator[Padding]:
    """Samples of different lengths that are filled up with zeros, or with one token."""
    values = subject.replay.values(subject.input)
    is_ids = values.dtype.kind in "iu"
    has_lookup = any(step.fact(facts.LooksUp) for step in subject.replay.steps)
    if values.ndim != 3 - is_ids or (is_ids and not has_lookup):
        return
    for filler in dict.fromkeys([0, *values[:, -1], *values[-1]] if is_ids else [0]):
        cells = np.asarray(values == filler if is_ids else ~values.any(-1))
        for found in _placed(subject, cells, f"its shorter samples are filled up with {filler}"):
            counts = found.cells.sum(1)
            # A few equal tokens at the ends may be chance, or mark the ends of sentences.
            if (
                counts.min() <= 1
                and np.ptp(counts) > 1 + bool(filler)
                and counts.sum() > 2 + 2 * bool(filler)
            ):
                yield found._replace(has_mask=False)


def _axis_along(input: Operand, later: Operand, axis: int | None) -> int | None:
    return next((n for n, own in enumerate(input.axes) if is_along(later, [axis], own)), None)


def padded_keys(subject: Subject) -> Iterator[Subject]:
    """The first keys with a padding mask, if theirs is no axis of the input, as for patches."""
    for number, step in enumerate(subject.steps):
        if (
            (attends := step.fact(facts.Attends))
            and attends.padding
            and step in subject.replay.steps
        ):
            if next(paddings(subject), None) is None:
                yield replace(
                    subject, input=attends.key, steps=subject.steps[number:], is_shown=False
                )
            return


def _is_small(operand: Operand) -> bool:
    """Whether a tensor's values are held, and as few as a table of samples and positions has."""
    return operand.tensor.storage.held is not None and 1 < operand.tensor.layout.size < _MAX_CELLS


def _from_lengths(subject: Subject, operand: Operand) -> Iterator[Padding]:
    tensor = operand.tensor
    if (
        tensor.dtype.kind in "iu"
        and tensor.layout.size in tensor.shape
        and _LENGTHS & words_in(operand.name)
    ):
        lengths = tensor.array().reshape(-1, 1)
        # Samples that were sorted by these lengths are no longer in their order.
        sorts = (x for x in upstream(subject.trace.tape, subject.input) if x.fact(facts.Chooses))
        if any(step.inputs[0].key == operand.key for step in sorts):
            return
        if lengths.max() in subject.input.tensor.shape and _is_for(subject, operand):
            cells = np.arange(lengths.max()) >= lengths
            yield from _placed(subject, cells, f"{operand.name} gives the real lengths")


def _from_mask(subject: Subject, mask: Operand) -> Iterator[Padding]:
    shape = [size for size in mask.tensor.shape if size > 1]
    if len(shape) != 2 or not {*shape} <= {*subject.input.tensor.shape} or not is_yes_or_no(mask):
        return
    for found in _readings(subject, mask, f"{mask.name or 'a mask'} marks the padding"):
        if _is_filler(subject, found) or (
            _is_named(subject, mask, found) and _is_for(subject, mask)
        ):
            yield found


def _is_named(subject: Subject, mask: Operand, padding: Padding) -> bool:
    """Whether the names around a mask speak of padding, and not of a prompt or a loss."""
    makers = islice(upstream(subject.trace.tape, mask), _NAMING_STEPS)
    names = [mask.name, *(x.name for step in makers for x in (*step.operands, step.output))]
    words = set[str]().union(*map(words_in, names))
    is_on_right = not padding.cells[:, 0].any()
    is_plain_mask = bool(words & {"mask", "masks"}) and (is_on_right or "attention" in words)
    return (is_plain_mask or bool(words & _OF_PADDING)) and not words & _OF_OTHER_MASKS


def _is_for(subject: Subject, operand: Operand) -> bool:
    """Whether a mask or lengths meet this input, or could be meant for no other."""
    later = [*downstream(subject.trace.tape, operand)]
    if {*later} & {*subject.replay.steps}:
        return True
    alike = [x for x in subject.inputs if x.tensor.shape == subject.input.tensor.shape]
    is_used = any(step.fact(facts.Attends) or step.fact(facts.Normalises) for step in later)
    return sum(not is_yes_or_no(each) for each in alike) == 1 and not is_used


def _readings(subject: Subject, mask: Operand, evidence: str) -> Iterator[Padding]:
    """Read a mask as padding, whichever of its two values marks that."""
    values = np.squeeze(mask.tensor.array())
    if values.ndim == 2:
        for cells in (values != values[0, 0], values == values[0, 0]):
            for found in _placed(subject, cells, evidence, mask):
                # Without a full sample, padding on the right looks like its opposite on the left.
                if not found.cells.any(1).all() or _is_filler(subject, found):
                    yield found


def _placed(
    subject: Subject, cells: Cells, evidence: str, mask: Operand | None = None
) -> Iterator[Padding]:
    """Match a table's axes with the input's, if each of its samples has padding at one end."""
    shape, axes = subject.input.tensor.shape, subject.input.axes
    for table, pairs in ((cells, [(0, 1), (1, 0), (0, 2)]), (cells.T, [(1, 0), (0, 1)])):
        changes = np.diff(table.astype(int), axis=1)
        is_at_one_end = (changes >= 0).all() or (changes <= 0).all()
        is_triangle = table.shape[0] == table.shape[1] > 1 and np.ptp(np.diff(table.sum(1))) == 0
        if not is_at_one_end or not table.any() or table.all(1).any() or is_triangle:
            continue
        fitting = [
            (b, t)
            for b, t in pairs
            if max(b, t) < len(shape) and table.shape == (shape[b], shape[t])
        ]
        if (0, 1) in fitting and (0, 2) in fitting:  # There are as many features as positions.
            fitting = [
                x for x in fitting if mask and is_along(mask, range(len(mask.axes)), axes[x[1]])
            ]
            if not fitting:
                return
        yield from (Padding(*each, table, evidence) for each in fitting[:1])


def _is_filler(subject: Subject, padding: Padding) -> bool:
    """Whether the input holds one value throughout the padding, and mostly others elsewhere."""
    values = subject.replay.values(subject.input)
    cells = padding.spread(padding.cells, values.shape)
    first, *others = values[cells]
    return bool(
        others and (values[cells] == first).all() and (values[~cells] != first).mean() > 0.7
    )
