"""Finds what a name, such as `x` or `w.grad`, holds at the end of a run, and a step to show it."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from ...traces.model import Kind, Operand, Step, Trace
from .operands import operands_of
from .runs import append_step


class Occurrence(NamedTuple):
    """A tensor at one operation (`step`), where it has that `key`."""

    step: Step
    key: str
    operand: Operand


def _occurrences(trace: Trace, name: str) -> Iterator[Occurrence]:
    """Yield a name's occurrences, latest first, and inputs last: they may predate a write."""
    for is_input in (False, True):
        for step in reversed(trace.steps):
            for key, operand in operands_of(step).items():
                if operand.name == name and key.startswith("input") == is_input:
                    yield Occurrence(step, key, operand)


def why_no_tensor(trace: Trace, name: str) -> str:
    """A sentence on what a name of the code holds at the end in place of a tensor, or else ""."""
    if trace.final is None or trace.final.get(name):
        return ""
    if name in trace.final or trace.namespace.get(name, ...) is None:
        return f"{name} is None."
    if name in trace.namespace:
        return f"{name} is of type {type(trace.namespace[name]).__name__}, not a tensor."
    if name.endswith(".grad"):
        return why_no_tensor(trace, name.removesuffix(".grad"))
    for step, _, _ in _occurrences(trace, name):
        site, is_local = step.place.site, any(scope.name for scope in step.place.scopes)
        if not is_local and name in (site.assigned_name, *site.mentioned):
            return f"{name} has been deleted."
    return ""


def final_occurrence(trace: Trace, name: str) -> Occurrence | None:
    """Where a name's last value is shown. For a function's variable, that is its last step."""
    if why_no_tensor(trace, name):
        return None
    final = (trace.final or {}).get(name)
    shown = (x for x in _occurrences(trace, name) if not final or x.operand.is_same_as(final))
    return next(shown, None)


def add_step_for(trace: Trace, name: str) -> None:
    """Add a step for a name's last value if none shows it, as after `y = x`."""
    final = (trace.final or {}).get(name)
    if final and not final_occurrence(trace, name):
        operands = (x for step in reversed(trace.steps) for x in operands_of(step).values())
        axes = next((x.axes for x in operands if x.key == final.key), ())
        append_step(trace, name, Kind.VIEW, replace(final, axes=axes))
