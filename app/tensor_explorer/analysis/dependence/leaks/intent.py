"""What the rules for leaks share: the code around a step, and the search past allowed mixing."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterator
from typing import NamedTuple

import numpy as np

from ....traces.model import Step, Trace, Trap
from ..grids import changed_at
from ..model import Grid
from ..replay import Cells, Work
from ..subjects import Subject
from ..trails import Forbidden, Leak, Probe

_MAX_ALLOWED = 8


class Finding(NamedTuple):
    """A trap for a step. `leaks` are the cells of `grid` that should be empty, given `intent`."""

    step: Step
    trap: Trap
    grid: Grid
    leaks: Cells
    intent: str
    leak: Leak | None = None


def words_in(name: str) -> set[str]:
    """The words of a name in lower case, such as causal and conv for CausalConv1d."""
    return {*_spaced(name).split()}


def _spaced(name: str) -> str:
    return " ".join(re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)).lower()


def names_around(trace: Trace, step: Step) -> Iterator[str]:
    """The names of the classes and the functions that a step ran in."""
    yield from (call.layer.kind for call in trace.layer_calls if step.number in call.steps)
    yield from (scope.name for scope in step.place.scopes if scope.name)


def nearest_names(trace: Trace, step: Step) -> list[str]:
    """The names of a step's own function and two innermost layers, each as lower-case words."""
    calls = [call for call in trace.layer_calls if step.number in call.steps][-2:]
    functions = [scope.name for scope in step.place.scopes if scope.name]
    # A function that only calls a Sequential, such as compute_loss, says nothing of its layers.
    is_outside = calls and not any(name.endswith(".forward") for name in functions)
    names = [] if is_outside else functions[-1:]
    for call in calls:
        siblings = call.parent.layer.children if call.parent else {}
        names += [call.layer.kind, *(name for name, x in siblings.items() if x is call.layer)]
    return [*map(_spaced, names)]


def forbidden_cells(grid: Grid, forbidden_for: Callable[[int], Forbidden]) -> Cells:
    """The filled cells of a grid that should be empty, given what each column may not move."""
    rows = np.arange(len(grid.sees))
    return grid.sees & np.stack([forbidden_for(x)(rows, len(rows)) for x in grid.columns], 1)


def probe_of(subject: Subject, grid: Grid, row: int, column: int, forbidden: Forbidden) -> Probe:
    replay, axis = subject.replay, grid.input_axis
    own = row * subject.input.tensor.shape[axis] // len(grid.sees)
    changed, other = changed_at(replay, axis, column), changed_at(replay, axis, own)
    return Probe(replay, subject.output, grid.rows, axis, changed, other, forbidden)


def first_fault(
    probe: Probe, is_allowed: Callable[[Leak], bool], frozen: Collection[Step] = ()
) -> Work[Leak | None]:
    """The earliest leak that is not allowed. Each allowed one is closed, to look behind it."""
    for _ in range(_MAX_ALLOWED):
        leak = yield from probe.follow(frozen)
        if leak is None or not is_allowed(leak):
            return leak
        closed = leak.crossing[-1] if leak.attention else leak.meeting or leak.crossing[-1]
        if closed in frozen:
            break
        frozen = {*frozen, closed}
    return None
