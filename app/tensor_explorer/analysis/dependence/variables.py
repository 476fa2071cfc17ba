"""Works out the grids between two variables of a run, such as `x` and `y`."""

from __future__ import annotations

from ...traces.model import Operand, Trace
from . import grids
from .filling import fill_grids
from .model import Dependence, Grid
from .replay import finished
from .subjects import Subject

_MOST_WORK = 400_000
"""In the units of `Replay.cost`."""
_POOLED_COLUMNS = 16


def first_value(trace: Trace, name: str) -> Operand | None:
    """The first tensor that had a name, so that `x = x.T` does not replace a model's input."""
    operands = (each for step in trace.tape for each in (*step.operands, step.output))
    return next((each for each in operands if each.name == name), None)


def dependence_between(
    trace: Trace, source: Operand, result: Operand, like: Dependence | None = None
) -> Dependence | None:
    """The grids from one tensor to another, or None if that is not computed from the first.

    With `like`, whose tensors have the same shapes, the axes are named and paired as in that one.
    """
    steps = [step for step in trace.tape if step.output is not source]
    made = (step.output for step in reversed(steps) if step.output.is_same_as(result))
    if (output := next(made, None)) is None:
        return None
    subject = Subject(trace, result.name, source, output, steps, [source])
    if not subject.is_connected:
        return None
    replay = subject.replay
    if like:
        every = [Grid(grid.name, grid.input_axis, grid.rows) for grid in like.every_grid]
    else:
        every = grids.empty_grids(replay, output)
    finished(fill_grids(subject, every, _MOST_WORK))
    for grid in (each for each in every if each.pattern == "pooled"):
        finished(grids.fill(grid, replay, output, _POOLED_COLUMNS, _POOLED_COLUMNS))
    return Dependence(subject.title, source, output, replay, every)
