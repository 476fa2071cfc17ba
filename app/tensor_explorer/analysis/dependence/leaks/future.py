"""Finds a position that sees a later one, in code that shows it was meant to be causal."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import takewhile
from math import inf
from typing import NamedTuple

import numpy as np

from ....traces import properties as facts
from ....traces.factors import Factors
from ....traces.model import Kind, Operand, Proposal, Step, Trace, Trap
from ....traces.syntax import is_in_method
from ...traps.arguments import along_axis
from ...traps.formatting import index_along, line_of
from ...traps.history import downstream, upstream
from ...traps.roles import TIME
from ..grids import last_own_position
from ..model import Grid
from ..positions import is_along, positions_in
from ..proofs import MASKED
from ..replay import Work
from ..subjects import Subject
from ..trails import Forbidden, Leak, weighs
from . import intent, proposals
from .intent import Finding, words_in
from .samples import is_batch_norm
from .triangles import attentions, diagonal_of, hidden_cells, is_square, triangles


class _Evidence(NamedTuple):
    """Why an axis should be causal. A `recurrence` shows that only for what comes after it."""

    text: str
    recurrence: Step | None = None


def future_leak(subject: Subject, grids: Sequence[Grid]) -> Work[Finding | None]:
    for grid in grids:
        size = subject.input.tensor.shape[grid.input_axis]
        # An input that is stretched in time is a condition, which may be known in advance.
        if not grid.columns or not grid.rows or grid.rows.size >= 2 * size:
            continue
        earlier = partial(_earlier, size)
        leaks = intent.forbidden_cells(grid, earlier)
        if not leaks.any() or not (evidence := next(_evidence(subject, grid.input_axis), None)):
            continue
        # The last column's nearest row, which a leak of any reach has.
        place, row = map(int, np.argwhere(leaks.T)[-1])
        column = grid.columns[place]
        probe = intent.probe_of(subject, grid, row, column, earlier(column))
        is_allowed = partial(_is_allowed, subject.trace, evidence)
        if leak := (yield from intent.first_fault(probe, is_allowed)):
            step, how, fix = cause_of(subject, leak)
            row, place = np.argwhere(leaks)[0]  # The cell that the grid opens on.
            text = (
                f"Was {grid.name} meant to be causal? In {subject.title}, position {row} changes "
                f"with the input at {grid.columns[place]}, though {evidence.text}. {how}"
            )
            trap = Trap(text, kind="future-leak", title="A position sees a later one", fix=fix)
            return Finding(step, trap, grid, leaks, evidence.text, leak)
    return next(filter(None, (_open_mask(subject, x) for x in grids if not x.columns)), None)


def _open_mask(subject: Subject, grid: Grid) -> Finding | None:
    """Without a replay, a triangular mask's own values may show that it lets the future in."""
    masks = [*hidden_cells(subject.replay, subject.input.axes[grid.input_axis])]
    if not masks or any(hidden[0, 1] for *_, hidden in masks):
        return None
    step, how, fix = _wrong_mask(subject, *masks[0][:2])
    text = f"Was {grid.name} meant to be causal? The code has a triangular mask. {how}"
    trap = Trap(text, kind="future-leak", title="A position sees a later one", fix=fix)
    return Finding(step, trap, grid, grid.leaks, "the code has a triangular mask")


def _earlier(size: int, column: int) -> Forbidden:
    return lambda positions, count: last_own_position(positions, count, size) < column


def _evidence(subject: Subject, number: int) -> Iterator[_Evidence]:
    """All that says that an axis of the input is causal, the surest first."""
    steps, axis = subject.replay.steps, subject.input.axes[number]
    is_own = positions_in(subject.output, axis) is not None
    found = [*attentions(steps, axis)]
    products = (x.number for x in steps if x.fact(facts.Contracts) or x.fact(facts.Reduces))
    if found and found[0][1] is None and found[0][0].number < next(products, inf):
        return  # The input is the scores themselves, which have no one axis of time.
    for step, attends in found:
        if attends and attends.is_causal:
            yield _Evidence(f"{line_of(step)} asks for causal attention")
    if is_own and _has_shifted_target(subject, number):
        yield _Evidence("its targets are the input moved by one")
    # A mask for each direction, or a reversal, is a model that looks both ways.
    offsets = [*triangles(subject, axis)]
    has_both = len({offset > 0 for offset in offsets}) > 1 and len(found) > 1
    if has_both or any(_runs_backwards(step, axis) for step in steps):
        return
    if offsets:
        yield _Evidence("the code has a triangular mask")
    for step in steps if is_own else ():
        if _pads_on_the_left(steps, step, axis):
            yield _Evidence(f"{line_of(step)} pads on the left alone")
        if _is_time(step, axis) and (name := _causal_name(subject.trace, step)):
            yield _Evidence(f"{name} is named causal")
    for step in steps if is_own else ():
        if (recurs := step.fact(facts.Recurs)) and is_along(step.inputs[0], [recurs.time], axis):
            yield _Evidence(f"the recurrence on {line_of(step)} runs one way", step)


def _runs_backwards(step: Step, axis: Factors) -> bool:
    if recurs := step.fact(facts.Recurs):
        return not recurs.is_one_way and is_along(step.inputs[0], [recurs.time], axis)
    shifts = step.fact(facts.Shifts)
    if not (shifts and (link := step.links[0]) and is_along(step.inputs[0], shifts.axes, axis)):
        return False
    shape, along = step.output.tensor.shape, shifts.axes[0]
    ends = [
        next(link.sources(index_along(len(shape), along, n)))[along] for n in (0, shape[along] - 1)
    ]
    return ends == [shape[along] - 1, 0]


def _has_shifted_target(subject: Subject, axis: int) -> bool:
    """Whether a loss compares the result with the input's own next elements."""
    tape = subject.trace.tape
    losses = (step.fact(facts.Scores) for step in downstream(tape, subject.output))
    if (loss := next(filter(None, losses), None)) is None:
        return False
    rank = len(subject.input.axes)

    def starts(operand: Operand, shift: int) -> set[tuple[int, int]]:
        """Where a tensor's entry `shift` is, in each storage that it is a view or a copy of."""
        layouts = ((x.storage_number, x.tensor.layout) for x in _rearranged_from(tape, operand))
        return {(n, x.offset + shift * x.strides[axis]) for n, x in layouts if x.ndim == rank}

    return bool(starts(subject.input, 1) & starts(loss.target, 0))


def _rearranged_from(tape: Sequence[Step], operand: Operand) -> Iterator[Operand]:
    """A tensor, and those with the same elements that it is a view or a copy of."""
    yield operand
    for step in reversed(tape):
        if step.output.key == operand.key and step.kind in (Kind.VIEW, Kind.COPY) and step.inputs:
            if step.output.tensor.layout.size != step.inputs[0].tensor.layout.size:
                return
            yield (operand := step.inputs[0])


def _pads_on_the_left(steps: Sequence[Step], step: Step, axis: Factors) -> bool:
    """Whether a step pads only this axis only at its start, for a window to slide along."""
    pads = step.fact(facts.Pads)
    left = (
        [n for n, (before, after) in enumerate(pads.margins) if before > 0 == after] if pads else []
    )
    if len(left) != 1 or not is_along(step.inputs[0], left, axis):
        return False
    later = (each for each in downstream(steps, step.output) if each.kind is not Kind.VIEW)
    slides = step.fact(facts.Slides) or next(later, step).fact(facts.Slides)
    return slides is not None and len(slides.axes) != 2


def _is_time(step: Step, axis: Factors) -> bool:
    """Whether a step takes this axis for its sequence, or the axis has such a name."""
    slides = step.fact(facts.Slides)
    if slides and len(slides.axes) != 2 and is_along(step.inputs[0], slides.axes[:1], axis):
        return True
    if (running := step.fact(facts.Accumulates)) and is_along(step.inputs[0], [running.axis], axis):
        return True
    names = (name for factor in axis for name in factor.code_names)
    words = set[str]().union(*map(words_in, names)) - {"n", "s"}  # These count samples as often.
    return any(map(TIME.fullmatch, words)) or any(attentions([step], axis))


def _causal_name(trace: Trace, step: Step) -> str:
    for name in intent.names_around(trace, step):
        if words_in(name) & {"causal", "non", "not", "anti", "effect", "inference"} == {"causal"}:
            return name
    return ""


def _is_allowed(trace: Trace, evidence: _Evidence, leak: Leak) -> bool:
    way = [step for step, _ in leak.way]
    for step in way:  # A decoder's look at an encoder that has read the same tensor.
        crosses = [fact for fact in step.properties if isinstance(fact, facts.Attends)][1:]
        if any(leak.moved(fact.key).any() for fact in crosses):
            return True
    if _has_only_empty_rows(leak) or _is_cached(leak) or _is_generating(trace, leak.crossing[0]):
        return True
    if evidence.recurrence is None:
        return False
    start = way.index(leak.crossing[0])
    has_decoder = any(step.fact(facts.Recurs) for step in way[start:])
    return evidence.recurrence not in way[:start] or has_decoder or is_batch_norm(leak.cause)


def _is_cached(leak: Leak) -> bool:
    """Whether the change is in a cache of earlier keys, all of which the new queries may see."""
    if (attention := leak.attention) is None:
        return False
    if attends := attention.fact(facts.Attends):
        queries, keys = (x.tensor.shape[attends.time] for x in (attends.query, attends.key))
    else:
        queries, keys = (1, *attention.output.tensor.shape)[-2:]
    return queries < keys and any(
        step.output.tensor.shape[joins.axis] == keys
        and step.inputs[-1].tensor.shape[joins.axis] == queries
        and not leak.cells(step.inputs[-1]).any()
        for step, _ in leak.way
        if (joins := step.fact(facts.Joins)) and not joins.is_new
    )


def _is_generating(trace: Trace, step: Step) -> bool:
    """Whether code outside a model picks one position, or joins more on, as decoding does."""
    picks = step.kind is Kind.VIEW and len(step.output.axes) < len(step.inputs[0].axes)
    decodes = step.fact(facts.Joins) or (picks and not step.fact(facts.Reshapes))
    return bool(decodes) and (not step.place.callers or _follows_a_model(trace, step))


def _follows_a_model(trace: Trace, step: Step) -> bool:
    """Whether a step comes after some model's call, and is itself part of none."""
    models = [call.steps for call in trace.layer_calls if not call.parent and call.layer.children]
    if is_in_method(step.place, "forward") or any(step.number in steps for steps in models):
        return False
    return any(steps.start < step.number for steps in models)


def _has_only_empty_rows(leak: Leak) -> bool:
    """Whether only queries that are all masked look ahead, as those of padding on the left do."""
    softmax = leak.attention
    if softmax is None or not softmax.fact(facts.Normalises) or not is_square(softmax.output):
        return False
    scores, weights = map(leak.probe.replay.values, (softmax.inputs[0], softmax.output))
    is_empty = (scores < MASKED).all(-1)
    return bool(is_empty.any() and not np.triu(weights, 1)[~is_empty].any())


def cause_of(subject: Subject, leak: Leak) -> tuple[Step, str, Proposal | None]:
    """The step to blame: the one that made a wrong mask, or applied a right one wrongly."""
    way = [step for step, _ in leak.way]
    # Where keys are an input of their own, their scores come before any position is crossed.
    before = reversed(way[: way.index(leak.crossing[0])])
    steps = [*reversed([*takewhile(lambda step: is_square(step.output), before)]), *leak.crossing]
    cause = leak.attention or next(filter(weighs, steps[: -len(leak.crossing)]), None)
    if cause is None or leak.cause.fact(facts.Reshapes):
        does = "takes its statistics over" if leak.cause.fact(facts.Normalises) else "brings in"
        return leak.cause, f"This step {does} later positions.", None
    softmax = cause.fact(facts.Normalises)
    if softmax and not cause.fact(facts.Attends) and softmax.axes != (len(cause.output.axes) - 1,):
        return cause, "This softmax is not along the keys.", along_axis(cause, -1).edit
    operands = ((x, each) for x in steps for each in x.operands)
    masks = (pair for pair in operands if diagonal_of(pair[1], subject.replay) is not None)
    if found := next(masks, None):
        return _wrong_mask(subject, *found)
    return cause, "No mask hides later positions from this attention.", None


def _wrong_mask(subject: Subject, step: Step, mask: Operand) -> tuple[Step, str, Proposal | None]:
    if diagonal_of(mask, subject.replay) == 1:
        how = "The mask that is applied here does not hide later positions."
        return step, how, proposals.inverted(step, mask)
    makers = (x for x in upstream(subject.trace.tape, mask) if x.number < step.number)
    first = [step, *(x for x in makers if diagonal_of(x.output, subject.replay) is not None)][-1]
    how = "This mask's triangle leaves later positions in."
    return first, how, proposals.causal_triangle(first)
