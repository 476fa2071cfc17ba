"""Searches an axis for any leak, at every position and whatever the code was meant to do.

A grid tries only some columns. Here each replay changes a whole group of positions, and the groups
are such that every forbidden pair has its cause inside one of them and its effect outside.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from typing import Literal, NamedTuple

import numpy as np

from ...traces.model import Kind, NotReplayable, Step
from . import by_links
from .filling import CLOSED
from .grids import ESCAPES, ROUNDING, STILL, changed_values, last_own_position, telling_first
from .leaks.future import cause_of
from .model import Grid
from .positions import positions_in
from .proofs import Proof, prove
from .replay import Array, Cells, finished
from .subjects import Subject
from .trails import Leak, Probe

Wanted = Literal["independent", "causal"]
# In the units of `Replay.cost`.
_RATHER_PROVED, _MOST_WORK = 300_000, 300_000_000
_MOST_FOLLOWED = 300_000_000
"""To follow a change, the results of all steps are held. This many bytes of them are plenty."""


class Breach(NamedTuple):
    """Says that the result at `row` changes with the input at `columns`.

    The change `passes` between them in that step, and `cause` is the step to blame, as `how` says.
    """

    row: int
    columns: list[int]
    passes: Step
    cause: Step
    how: str


def find_breach(subject: Subject, grid: Grid, wanted: Wanted) -> Breach | None:
    """Find a leak along a grid's axis. Raise `NotReplayable` if there may be one that is unseen."""
    subject = replace(subject)  # A replay of its own, since weights may have changed meanwhile.
    replay, size = subject.replay, subject.input.tensor.shape[grid.input_axis]
    if subject.obstacle:
        raise NotReplayable(subject.obstacle)
    if grid.rows is None:
        raise NotReplayable("the result does not have this axis")
    if grid.rows.size != size if wanted == "independent" else max(grid.rows.size, size) % size:
        raise NotReplayable(f"the result has {grid.rows.size} positions for the input's {size}")
    if grid.pattern in ("independent", "causal") and not grid.columns:
        proof = Proof(grid.pattern)
    else:
        proof = finished(prove(grid, replay, subject.output))
    is_proved = proof.pattern in (wanted, "independent")
    groups = [*(_cuts(size, proof.open_key) if wanted == "causal" else _halves(size))]
    if is_proved and replay.cost * len(groups) > _RATHER_PROVED:
        return None
    try:
        breach = _Search(subject, grid, wanted).first_breach(groups)
    except NotReplayable:
        if is_proved:
            return None
        raise
    if breach or is_proved:
        return breach
    if (
        grid.reason == CLOSED
        or proof.pattern == "mixed"
        or (wanted == "independent" and finished(by_links.joins(grid, replay)))
    ):
        raise NotReplayable(CLOSED)
    return None


def _cuts(size: int, likeliest: int | None) -> Iterator[Cells]:
    """Every position, each with all that follow it. A leak to a neighbour needs its own cut."""
    cuts = dict.fromkeys([likeliest, *telling_first(size), *range(size)])
    return (np.arange(size) >= cut for cut in cuts if cut)


def _halves(size: int) -> Iterator[Cells]:
    """The positions with and without each binary digit, since any two differ in some digit."""
    digits = range((size - 1).bit_length())
    return (np.arange(size) >> digit & 1 == value for digit, value in product(digits, (1, 0)))


class _Search:
    """Replays one subject with groups of positions changed."""

    def __init__(self, subject: Subject, grid: Grid, wanted: Wanted) -> None:
        assert grid.rows
        self._subject, self._replay, self._wanted = subject, subject.replay, wanted
        self._axis, self._rows = grid.input_axis, grid.rows
        self._size = subject.input.tensor.shape[self._axis]
        self._values = self._others = self._replay.values(subject.input)
        self._doubt, self._has_moved = "", False

    def first_breach(self, groups: list[Cells]) -> Breach | None:
        replay, values = self._replay, self._values
        replay.skips_dropout = True
        finished(replay.start(only=[self._subject.output]))
        affordable = int(_MOST_WORK / replay.cost)
        for is_bold in (False, True)[: 2 if values.dtype.kind == "f" else 1]:
            self._others, doubt = changed_values(values, values, is_bold), self._doubt
            try:
                for group in groups[:affordable]:
                    if self._leaking_rows(group).any():
                        return self._breach(group)
            except NotReplayable:
                if not is_bold:  # The code need not take values from outside the input's range.
                    raise
            self._doubt = doubt if is_bold else self._doubt
            if affordable < len(groups):
                raise NotReplayable(f"its {len(groups):,} replays are too much work at this size")
        if self._doubt or not self._has_moved:
            raise NotReplayable(self._doubt or STILL)
        return None

    def _changed(self, group: Cells) -> Array:
        cells = group.reshape(-1, *[1] * (self._values.ndim - self._axis - 1))
        return np.where(cells, self._others, self._values)

    def _forbidden(self, group: Cells, positions: Array, count: int) -> Cells:
        if self._wanted == "causal":
            return np.asarray(self._last_allowed(positions, count) < group.argmax())
        return np.asarray(~group[positions * self._size // count])

    def _last_allowed(self, positions: Array, count: int) -> Array:
        """The input's position that each stands for, in a tensor that may have more or fewer."""
        if count > self._size and not count % self._size:
            return np.asarray(positions * self._size // count)
        for step in self._replay.main_steps if count < self._size else ():
            if (start := self._start_of_slice(step, count)) is not None:
                return positions + start
        return last_own_position(positions, count, self._size)

    def _start_of_slice(self, step: Step, count: int) -> int | None:
        """The first position, if a step takes `count` of them in a row from the whole axis."""
        if step.kind is not Kind.VIEW:
            return None
        axis = self._subject.input.axes[self._axis]
        before, after = (positions_in(each, axis) for each in (step.inputs[0], step.output))
        if not (before and after and (before.size, after.size) == (self._size, count)):
            return None
        pairs = by_links.joined_elements(step, step.inputs[0])
        starts = {int(before.of(x) - after.of(y)) for x, y in pairs}
        return starts.pop() if len(starts) == 1 else None

    def _leaking_rows(self, group: Cells) -> Cells:
        replay, output, rows = self._replay, self._subject.output, self._rows
        versions = finished(replay.run(self._changed(group), only=[output]))
        moved = rows.with_any(replay.moved(output, versions))
        self._has_moved |= bool(moved.any())
        moved &= self._forbidden(group, np.arange(rows.size), rows.size)
        if replay.has_escaped(versions):
            self._doubt = ESCAPES
        if replay.rounding and moved.any():
            self._doubt = ROUNDING
            moved &= rows.with_any(replay.moved(output, versions, replay.rounding))
        return moved

    def _breach(self, group: Cells) -> Breach:
        """Narrow a group down to one position, if one is enough, and follow its change."""
        row, every = int(self._leaking_rows(group).argmax()), np.arange(self._size)
        while (count := int(group.sum())) > 1:
            first = group & (every < np.flatnonzero(group)[count // 2])
            halves = (half for half in (first, group & ~first) if self._leaking_rows(half)[row])
            if (half := next(halves, None)) is None:
                break
            group = half
        changed, other = map(self._changed, (group, every == row * self._size // self._rows.size))
        for part in self._beginnings():
            part.replay.skips_dropout = True
            finished(part.replay.start())
            axis = part.input.axes[self._axis]
            rows = self._rows if part is self._subject else positions_in(part.output, axis)
            probe = Probe(
                *(part.replay, part.output, rows, self._axis, changed, other),
                lambda positions, count: self._forbidden(group, positions, count),
            )
            if leak := finished(probe.follow()):
                return Breach(row, np.flatnonzero(group).tolist(), *self._blame(part, leak))
        raise NotReplayable("its results differ from one replay to the next")

    def _blame(self, part: Subject, leak: Leak) -> tuple[Step, Step, str]:
        cause, how, _ = cause_of(part, leak) if self._wanted == "causal" else (leak.cause, "", None)
        return leak.cause, cause, how

    def _beginnings(self) -> Iterator[Subject]:
        """The subject, and before it ever longer beginnings of a large one, to save memory."""
        axis, held, most = self._subject.input.axes[self._axis], 0, _MOST_FOLLOWED
        for step in self._replay.steps:
            held += step.output.tensor.layout.size * step.output.tensor.dtype.itemsize
            found = positions_in(step.output, axis)
            if held > most and found and found.size == self._size:
                most = 2 * held
                yield replace(self._subject, output=step.output)
        yield self._subject
