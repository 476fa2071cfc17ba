"""Chooses the grids of who sees whom that stand above a model's map."""

from collections.abc import Sequence

from ....running.checks import Checks
from ....scene.model import Matrix
from ....traces.model import Step
from .grids import grids_of


def dependence_within(checks: Checks, steps: Sequence[Step]) -> int:
    """The number of a dependence whose result these steps make, or 0. One with a trap is first."""
    results = {step.output for step in steps}
    found = [(n, each) for n, each in enumerate(checks.dependences, 1) if each.output in results]
    with_trap = (n for n, each in found if any(grid.trap for grid in each.grids))
    return next(with_trap, found[0][0] if found else 0)


def grids_above(checks: Checks, steps: Sequence[Step]) -> list[Matrix] | None:
    """The grids of a model's call. They are empty while awaited, and None if it has none."""
    if number := dependence_within(checks, steps):
        matrices = grids_of(checks, number, 0, (), "").matrices.values()
        return [matrix for matrix in matrices if matrix.states.size] or None
    return None if checks.has_dependences or checks.is_done or checks.trace.error else []
