"""Judges a repair by who sees whom: its grids must be those of the solution, cell for cell.

Weights and values may differ, so any repair passes. A grid alone is easy to fake, so the tensors
must also keep their shapes, and the model its layers.
"""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...analysis.dependence.model import Dependence, Grid
from ...analysis.dependence.variables import dependence_between, first_value
from ...core import TensorError
from ...explorers.playground import Playground
from ...explorers.playground.dependence.grids import cell_text, row_and_column_axes
from ...explorers.playground.dependence.words import Words, parse_words
from ...explorers.playground.explorer import WAIT_SECONDS
from ...explorers.playground.runs import run_code
from ...scene.text import Axis, plain_text
from ...traces.model import Operand, RecordedLayer, Trace
from ...traces.properties import Attends, Normalises, Reduces
from ..model import Exercise
from .results import describe_value


class Fault(NamedTuple):
    """What is wrong with a repair. Unless it `is_sure`, it is why the grids could not be made."""

    text: str
    is_sure: bool = True


def with_grids_open(playground: Playground, asked: Exercise) -> Playground:
    """Show a learner's run as the grids that are judged, with the question's words."""
    playground.change({"words": asked.settings.get("words", "")})
    trace, pairs = playground.trace, (pair for pair in asked.checked_variables if pair[0])
    if trace.error or not (pair := next(pairs, None)):
        return playground
    playground.checks.work(WAIT_SECONDS, with_fixes=False)
    found, ends = playground.checks.dependences, _ends(trace, *pair)
    # The playground's own grids have its marks, but it may have chosen other tensors to compare.
    if ends and not any(_has_ends(each, ends) for each in found):
        found += filter(None, [dependence_between(trace, *ends)])
    numbers = (
        n for n, each in enumerate(found, 1) if ends and each.grids and _has_ends(each, ends)
    )
    playground.change({"dependence": next(numbers, 0)})
    return playground


def find_fault(
    asked: Exercise, source: str, name: str, trace: Trace, solved: Trace
) -> Fault | None:
    """Compare the grids from `source` to `name` in a learner's run with those in the solution's."""
    wanted = _dependence(solved, source, name)
    if not wanted or not wanted.every_grid:
        raise TensorError(f"the solution has no grids from `{source}` to `{name}`")
    for grid in (each for each in wanted.every_grid if each.pattern == "not checked"):
        raise TensorError(f"the solution's grid of {grid.name} is not checked: {grid.reason}")
    input, output = first_value(trace, source), _last_value(trace, name)
    if input is None:
        return Fault(f"The check looks at a tensor called {source}, and there is none.")
    if output is None:
        return Fault(f"{name} is {describe_value(trace.namespace[name])}, and not a tensor.")
    for title, own, right in ((source, input, wanted.input), (name, output, wanted.output)):
        if (shape := own.tensor.shape) != right.tensor.shape:
            return Fault(f"{title} has shape {shape}, and it should have {right.tensor.shape}.")
    if _has_nan(output) and not _has_nan(wanted.output):
        return Fault(f"{name} holds NaN or infinity, so its grids say nothing.")
    if not (given := dependence_between(trace, input, output, like=wanted)):
        return Fault(f"{name} is not computed from {source} by any operation.")
    if wrong := [*_wrong_grids(given, wanted, parse_words(asked.settings.get("words", "")))]:
        return Fault(" ".join(wrong))
    for grid in (each for each in given.every_grid if each.pattern == "not checked"):
        return Fault(f"The grid of {grid.name} could not be checked: {grid.reason}.", False)
    started = run_code(asked.starter)
    at_first = _dependence(started, source, name)
    before, now = _layers(started, at_first), _layers(trace, given)
    # A layer without weights, such as a ReLU, may well become a function.
    lost = Counter(x.kind for x in before if x.parameters) - Counter(x.kind for x in now)
    if lost and len(now) < min(len(before), len(_layers(solved, wanted))):
        return Fault(
            f"The grids are right, but {name} has lost a layer: {', '.join(lost)}. "
            "Repair or replace a layer, and do not leave it out."
        )
    # In evaluation mode, a solution's BatchNorm only scales and shifts.
    is_kept = _rescales(wanted) or any(x.kind in lost for x in _layers(solved, wanted))
    if is_kept and _rescales(at_first) and not _rescales(given):
        return Fault(
            f"The grids are right, but {name} has lost its softmax or its normalisation. "
            "Repair or replace it, and do not leave it out."
        )
    return None


def _rescales(dependence: Dependence | None) -> bool:
    """Whether a step on the way normalises, or takes a total with which the code can do so."""
    steps = dependence.steps if dependence else ()
    return any(step.fact(kind) for step in steps for kind in (Normalises, Attends, Reduces))


def _last_value(trace: Trace, name: str) -> Operand | None:
    return (trace.final or {}).get(name)


def _ends(trace: Trace, source: str, name: str) -> tuple[Operand, Operand] | None:
    input, output = first_value(trace, source), _last_value(trace, name)
    return (input, output) if input and output else None


def _has_ends(dependence: Dependence, ends: tuple[Operand, Operand]) -> bool:
    return dependence.input.is_same_as(ends[0]) and dependence.output.is_same_as(ends[1])


def _dependence(trace: Trace, source: str, name: str) -> Dependence | None:
    ends = _ends(trace, source, name)
    return dependence_between(trace, *ends) if ends else None


def _has_nan(operand: Operand) -> bool:
    tensor = operand.tensor
    return tensor.has_values and tensor.dtype.kind == "f" and not np.isfinite(tensor.array()).all()


def _layers(trace: Trace, dependence: Dependence | None) -> list[RecordedLayer]:
    """The layers that are called on the way from the input to the result, without containers."""
    numbers = [step.number for step in dependence.replay.main_steps] if dependence else []
    layers = (call.layer for call in trace.layer_calls if any(n in call.steps for n in numbers))
    return [layer for layer in layers if layer.parameters or not layer.children]


def _wrong_grids(given: Dependence, wanted: Dependence, words: Words) -> Iterator[str]:
    """A sentence on each grid that differs, with one of its wrong cells."""
    for own, right in zip(given.every_grid, wanted.every_grid, strict=True):
        is_other = own.pattern != "not checked" and own.text != right.text
        # "Mixed" and "pooled" name no one shape, so they would be no help as a goal.
        has_goal = is_other and right.pattern not in ("mixed", "pooled")
        how = f"should be{right.text.removeprefix(right.name)}" if has_goal else "is still wrong"
        if cell := _wrong_cell(own, right):
            axes = row_and_column_axes(wanted, right, Axis(right.name, "ink"), words)
            said = plain_text(cell_text(right, axes, *cell))
            yield f"The grid of {right.name} {how}: {said}, but should{' not' if cell[2] else ''}."
        elif is_other:
            yield f"The grid of {right.name} {how}."


def _wrong_cell(own: Grid, right: Grid) -> tuple[int, int, bool] | None:
    """A cell that differs, as its row, its column and whether it is filled. Leaks come first."""
    cells = [
        (int(row), column, bool(seen[row]))
        for column, seen in zip(own.columns, own.sees.T, strict=False)
        if column in right.columns
        for row in np.flatnonzero(seen != right.sees[:, right.columns.index(column)])
    ]
    return min(cells, key=lambda cell: (not cell[2], cell), default=None)
