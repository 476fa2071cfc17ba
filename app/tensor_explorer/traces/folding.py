"""Collapses repeated steps (operations), as in a loop's later iterations, into one row."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ..core.errors import counted
from .model import Scope, Step, Trace

MIN_FOLDED = 16
"""Fewer steps than this are quicker to read than to unfold."""
_MAX_SHAPES = 6
_MAX_ENDING = 20
_BEFORE_FAILURE = 5


@dataclass(frozen=True)
class FoldedSteps:
    """A run of steps that is listed as one row.

    It covers the steps with these `numbers`, of which `steps` were kept. During them, `scope` began
    `count` more iterations or calls. `repeats` says that they ran no new code.
    """

    numbers: range
    steps: Sequence[Step] = ()
    repeats: bool = False
    scope: Scope | None = None
    count: int = 0

    @property
    def title(self) -> str:
        if self.scope:
            return counted(self.count, "more call" if self.scope.name else "more turn")
        return counted(len(self.numbers), "more step")

    @property
    def sentence(self) -> str:
        first, last = self.numbers[0], self.numbers[-1]
        steps = f"Steps {first:,} to {last:,}" if last > first else f"Step {first:,}"
        if self.scope:
            what = f"{self.title} of {scope_text(self.scope)}"
            what += "" if self.repeats else ", and other code"
        else:
            what = "more of the same code" if self.repeats and self.steps else "the run goes on"
        if len(self.steps) == len(self.numbers):
            return f"{steps}: {what}."
        return f"{steps}: {what} ({len(self.steps) or 'none'} kept)."

    def opened(self) -> Iterator[Step | FoldedSteps]:
        """The kept steps, with a fold for each stretch between them."""
        expected = self.numbers.start
        for step in self.steps:
            if step.number > expected:
                yield FoldedSteps(range(expected, step.number))
            yield step
            expected = step.number + 1
        if expected < self.numbers.stop:
            yield FoldedSteps(range(expected, self.numbers.stop))


def scope_text(scope: Scope) -> str:
    return scope.name or f"the loop on line {scope.start[0]}"


def repeat_text(step: Step) -> str:
    """Name a step's repeat, such as "turn 7 of the loop on line 3", or give "" in the first."""
    for scope in step.place.scopes:
        # Counts run on from one run of a loop to the next, so only the outermost is an iteration's
        # number.
        if (count := step.iterations.get(scope.start, 0)) > 1:
            return f"{'call' if scope.name else 'turn'} {count:,} of {scope_text(scope)}"
    return ""


def fold_repeats(trace: Trace) -> list[Step | FoldedSteps]:
    """List every step of the run, kept or not, alone or in a fold. The last few stay unfolded."""
    repeats = _find_repeats(trace.steps)
    repeats -= set(_ending(trace, repeats))
    parts: list[Step | FoldedSteps] = []
    before, run = None, []
    for step in [*trace.steps, None]:
        if step and step in repeats:
            run.append(step)
            continue
        shown = [*_start_of_iteration(before, run, step), step] if step else []
        run = [each for each in run if each not in shown]
        start = before.number + 1 if before else 1
        numbers = range(start, shown[0].number if shown else trace.step_count + 1)
        if len(run) == len(numbers) < MIN_FOLDED:
            parts += run
        else:
            is_known = trace.first_missed is None or trace.first_missed >= numbers.stop
            scope_and_count = _repeated_scope(before, run[-1]) if before and run else (None, 0)
            parts.append(
                FoldedSteps(numbers, run, is_known or len(run) == len(numbers), *scope_and_count)
            )
        parts += shown
        before, run = step, []
    return parts


def _find_repeats(steps: Sequence[Step]) -> set[Step]:
    """The steps that repeat an earlier step at the same place, and bring no new trap.

    A new shape is no repeat, as in a network's next stage, unless the shapes there keep changing.
    """
    groups: dict[object, list[Step]] = {}
    for step in steps:
        if step.span:
            groups.setdefault((step.place, step.operation, step.has_trap), []).append(step)
    repeats = set()
    for first, *later in groups.values():
        shown = {step.output.tensor.shape: step for step in reversed([first, *later])}
        if len(shown) > _MAX_SHAPES:
            shown = {
                shape: step for shape, step in shown.items() if step.iterations is first.iterations
            }
        repeats |= {*later} - {*shown.values()}
    return repeats


def _ending(trace: Trace, repeats: set[Step]) -> list[Step]:
    """The steps of the last iteration, if the run ends in repeats, and any that led to an error."""
    steps = trace.steps
    before = next((step for step in reversed(steps) if step not in repeats), None)
    if before is None:
        return []
    scope, _ = _repeated_scope(before, steps[-1])
    ending = []
    for back, step in enumerate(reversed(steps[-_MAX_ENDING:])):
        is_last_iteration = (
            scope and step.iterations.get(scope.start) == steps[-1].iterations[scope.start]
        )
        is_near = back < (_BEFORE_FAILURE if trace.error and not scope else 1)
        if step.number != trace.step_count - back or not (is_last_iteration or is_near):
            break
        ending.append(step)
    return ending


def _start_of_iteration(before: Step | None, run: list[Step], step: Step) -> list[Step]:
    """The last steps of `run`, if they begin the iteration or the call that `step` belongs to."""
    scope = _repeated_scope(before, run[-1])[0] if before and run else None
    if scope is None or scope not in step.place.scopes:
        return []
    for count, earlier in enumerate(reversed(run[-_MAX_ENDING:])):
        if earlier.number != step.number - count - 1:
            break
        if earlier.iterations.get(scope.start) != step.iterations[scope.start]:
            return run[len(run) - count :]
    return []


def _repeated_scope(before: Step, last: Step) -> tuple[Scope | None, int]:
    """The outermost scope around `last` that began again after `before`, and how often."""
    for scope in last.place.scopes:
        earlier = before.iterations.get(scope.start, 0)
        if earlier and (count := last.iterations.get(scope.start, 0) - earlier):
            return scope, count
    return None, 0
