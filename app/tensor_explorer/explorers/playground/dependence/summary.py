"""Builds the line above the playground's steps, such as "B independent · T causal · C mixed"."""

from collections.abc import Sequence

from ....analysis.dependence.model import Dependence, Grid
from ....running.checks import Checks
from ....scene.model import Summary, SummaryLine
from ....scene.text import Axis, RichText, TextRun
from ....traces.model import Kind, Step
from ....traces.properties import Keeps, Permutes, Reshapes
from ..colouring.trace_colours import colours_of


def axis_of(checks: Checks, dependence: Dependence, grid: Grid) -> Axis:
    """A grid's axis, in the colour that the picture gives it in the input."""
    axes = colours_of(tuple(checks.trace.steps)).axes(dependence.input)
    return Axis(grid.name, axes[grid.input_axis].colour)


def grid_title(grid: Grid, axis: Axis) -> list[TextRun]:
    """A grid in a few words."""
    pattern = grid.text.removeprefix(grid.name)
    if grid.trap:
        return [axis.highlight(grid.name), TextRun(pattern, "wrong", True)]
    return [axis.highlight(grid.name), TextRun(pattern, "muted" if grid.reason else "ink")]


def _may_mix(step: Step) -> bool:
    """Whether a step does more than give the same elements another shape or storage."""
    if step.kind is Kind.COPY:
        return not (step.fact(Reshapes) or step.fact(Permutes) or step.fact(Keeps))
    return step.kind is Kind.COMPUTED or step.kind is Kind.WRITE


def summary_line(checks: Checks, opened: int, more: Sequence[Summary]) -> list[SummaryLine]:
    """The line, if the run may have a dependence. It has its room before anything is known."""
    trace = checks.trace
    has_trap = any(grid.trap for each in checks.dependences for grid in each.grids)
    may_have_one = any(map(_may_mix, trace.steps)) and not trace.error
    if not (trace.rerun or trace.is_real) or not (may_have_one or has_trap or opened):
        return []
    entries = []
    for number, dependence in enumerate(checks.dependences, 1):
        titles = [grid_title(x, axis_of(checks, dependence, x)) for x in dependence.grids]
        text: RichText = [part for title in titles for part in (TextRun(" · ", "muted"), *title)][
            1:
        ]
        settings = {"dependence": str(0 if number == opened else number)}
        has_trap = any(grid.trap for grid in dependence.grids)
        entries.append(
            Summary(
                dependence.name_among(checks.dependences),
                text,
                settings,
                number == opened,
                has_trap,
            )
        )
    status = "not checked" if checks.is_done else "checking…"
    if checks.has_dependences:
        status = "nothing to compare in this run"
    return [SummaryLine("Who sees whom", [*entries, *more], "" if entries else status)]
