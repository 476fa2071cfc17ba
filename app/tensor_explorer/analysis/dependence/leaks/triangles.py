"""Recognises attention along an axis, and the triangular masks that are meant for it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from ....traces import properties as facts
from ....traces.factors import Factors
from ....traces.model import Operand, Step
from ...traps.history import downstream
from ..positions import is_along
from ..proofs import MASKED
from ..replay import Cells, Replay
from ..subjects import Subject
from ..trails import weighs

_NEARBY = 3
"""A mask may be applied, wrongly, this many steps after the softmax."""

Attention = tuple[Step, "facts.Attends[Operand] | None"]


def attentions(steps: Sequence[Step], axis: Factors) -> Iterator[Attention]:
    """The steps that weigh the positions of an axis: attention layers, and softmaxes of scores."""
    for step in filter(weighs, steps):
        layers = [fact for fact in step.properties if isinstance(fact, facts.Attends)]
        yield from ((step, x) for x in layers if is_along(x.key, [x.time], axis))
        if not layers and is_square(step.output) and is_along(step.inputs[0], [-1, -2], axis):
            yield step, None


def is_square(operand: Operand) -> bool:
    shape = operand.tensor.shape
    return len(shape) > 1 and shape[-1] == shape[-2] > 2


def triangles(subject: Subject, axis: Factors) -> Iterator[int]:
    """The diagonal of each triangular mask that reaches attention along an axis, or none at all."""
    found = [*attentions(subject.replay.steps, axis)]
    masks = [attends.mask for _, attends in found if attends and attends.mask]
    if by_hand := [step.number for step, attends in found if attends is None]:
        steps = (step for step in subject.replay.steps if step.number <= by_hand[-1] + _NEARBY)
        masks += [each for step in steps for each in step.operands if is_along(each, [-1], axis)]
    yield from (x for mask in masks if (x := diagonal_of(mask, subject.replay)) is not None)
    tape = subject.trace.tape
    uses = (facts.Attends, facts.Normalises, facts.Contracts, facts.Reduces, facts.Scores)
    for made in (step.output for step in tape if found and step.fact(facts.Triangle)):
        fits = is_square(made) and made.tensor.shape[-1] >= axis[0].size
        if fits and not any(step.fact(use) for step in downstream(tape, made) for use in uses):
            yield 1


def hidden_cells(replay: Replay, axis: Factors) -> Iterator[tuple[Step, Operand, Cells]]:
    """Each step that hides keys with a boolean triangle, with the mask and the cells it hides."""
    for step in replay.steps:
        attends, fills = step.fact(facts.Attends), step.fact(facts.Fills)
        if attends and attends.mask and is_along(attends.key, [attends.time], axis):
            mask, true_hides = attends.mask, attends.true_hides
        elif fills and is_along(step.output, [-1], axis):
            mask, true_hides = (
                fills.mask,
                isinstance(fills.if_true, float) and fills.if_true < MASKED,
            )
            if not true_hides:
                continue
        else:
            continue
        if mask.tensor.dtype.kind == "b" and diagonal_of(mask, replay) is not None:
            matrices = replay.values(mask).reshape(-1, *mask.tensor.shape[-2:])
            yield step, mask, matrices[0] == true_hides


def diagonal_of(operand: Operand, replay: Replay) -> int | None:
    """Where a mask's top right corner begins, if it is a triangle: 1 is just past the diagonal."""
    if not is_square(operand) or (values := replay.mask_values(operand)) is None:
        return None
    size = operand.tensor.shape[-1]
    # Combined with padding, a mask is a whole triangle only for a full sample.
    for matrix in values.reshape(-1, size, size)[:8]:
        corner = matrix == matrix[0, -1]
        offset = size - int(corner[0].sum())
        is_plain = (matrix[~corner] == matrix[-1, 0]).all() and offset < 3
        if is_plain and (corner == np.triu(np.ones_like(corner), offset)).all():
            return offset
    return None
