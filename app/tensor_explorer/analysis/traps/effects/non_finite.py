"""Finds the step that made the first NaN or infinity which reaches a result or a gradient."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from functools import cache
from itertools import pairwise

import numpy as np

from ....traces.events import NonFiniteGradient, Warned
from ....traces.model import Kind, Operand, Step, Trap
from ....traces.properties import Scores
from ....traces.syntax import around
from ....traces.watching.non_finite import is_float, non_finite_in
from ..formatting import index_text, line_of
from ..history import Found, History, is_gradient, values_of
from .reasons import Fault, fault_at, slope_reason


def non_finite_traps(history: History) -> Iterator[Found]:
    search = _Search(history)
    found = [
        (fault, _of_result(fault, end)) for end in search.results() if (fault := search.origin(end))
    ]
    traps = [(fault.step, trap) for fault, trap in found]
    # After a pass that gives NaN, every later one does.
    for event in history.trace.events_of(NonFiniteGradient)[:1]:
        if not search.is_mended(event):
            traps.append(_of_gradient(search, event))
    yield from sorted(traps, key=lambda each: each[0].number)[:1]


def is_superseded(warning: Warned, history: History) -> bool:
    """Whether the search has covered what NumPy warns of: it found that, or it came to nothing."""
    steps = history.at_place.get(warning.place, ())
    return any(x.inputs and is_float(x.output.tensor) and x.output.tensor.has_values for x in steps)


class _Search:
    """Goes back from the results that are not finite, through the operands that are not."""

    def __init__(self, history: History) -> None:
        self.history = history
        self.sort_of = cache(lambda operand: operand.non_finite or non_finite_in(operand.tensor))
        self._visited: set[Step] = set()

    def results(self) -> Iterator[Step]:
        """The steps whose floats are not finite, and go into no further calculation."""
        history, last_gap = self.history, 0
        for earlier, later in pairwise(history.steps):
            last_gap = earlier.number if later.number > earlier.number + 1 else last_gap
        for steps in history.at_place.values():
            floats = [x for x in steps if is_float(x.output.tensor) and not is_gradient(x)]
            ends = [step for step in floats if not self._is_used(step)]
            # What uses a result in one turn of a loop may be missing from the tape in another.
            start = last_gap if len(ends) < len(floats) else 0
            ends = [step for step in ends if step.number > start and self.sort_of(step.output)]
            yield from [step for step in ends if not self._is_dealt_with(step)][:1]

    def _is_used(self, step: Step) -> bool:
        for reader in self.history.uses(step.output.storage_number, step.number):
            if reader.kind is Kind.VIEW:
                if step.kind is not Kind.VIEW and not self.history.is_shown(step):
                    return True
            elif is_float(reader.output.tensor) and not is_gradient(reader):
                return True
        return False

    def _is_dealt_with(self, step: Step) -> bool:
        """Whether the code branches on it, or takes only the order of its infinities."""
        values = values_of(step.output)
        for reader in self.history.uses(step.output.storage_number, step.number):
            if reader.kind is Kind.VIEW or is_gradient(reader) or values is None:
                continue
            answers, bad = values_of(reader.output), ~np.isfinite(values)
            is_test = answers is not None and any(np.array_equal(answers, x) for x in (bad, ~bad))
            if _is_a_condition(reader) if is_test else self.sort_of(step.output) == "inf":
                return True
        return False

    def origin(self, end: Step) -> Fault | None:
        """The earliest step behind `end` that made one, other than as the code wrote it."""
        faults, waiting = [], [] if end in self._visited else [end]
        self._visited.add(end)
        for step in waiting:
            sort = self.sort_of(step.output)
            given = [each for each in step.operands if self.sort_of(each)]
            is_inherited = any(self.sort_of(each) in (sort, "nan") for each in given)
            is_loss = sort == "inf" and step.fact(Scores)
            if sort and (is_loss or not is_inherited) and (fault := fault_at(self.history, step)):
                faults.append(fault)
            for operand in given:
                source = self._source(step, operand)
                if source and source not in self._visited and not is_gradient(source):
                    self._visited.add(source)
                    waiting.append(source)
        return min(faults, key=lambda fault: fault.step.number, default=None)

    def _source(self, step: Step, operand: Operand) -> Step | None:
        source = self.history.writer(operand, step.number)
        if source and (source.kind is Kind.WRITE or self.sort_of(source.output)):
            return source
        # The tape has a gap there, but it has the first such result at each place.
        return next((x for x in self.history.at_place[step.place] if self.sort_of(x.output)), None)

    def behind(self, step: Step) -> Fault | None:
        self._visited.clear()
        return self.origin(step)

    def is_mended(self, event: NonFiniteGradient) -> bool:
        """Whether a write took the bad values out of a gradient, and left the others."""
        for step in self.history.steps:
            if step.number > event.after and step.kind is Kind.WRITE and step.inputs:
                origin, values = self.history.givers(step.output)[0], values_of(step.output)
                is_made_finite = is_gradient(origin) and self.sort_of(step.inputs[0])
                if is_made_finite and not self.sort_of(step.output) and values is not None:
                    return bool(values.any())
        return False


def _is_a_condition(step: Step) -> bool:
    site = step.place.site
    pairs = pairwise([site.node, *around(site)])
    return any(isinstance(y, ast.If | ast.IfExp | ast.While) and y.test is x for x, y in pairs)


def _made(fault: Fault) -> str:
    subject = f"Element {index_text(fault.element)}" if fault.element else "The result"
    return f"{subject} is {fault.value}, since {fault.reason}."


def _title(fault: Fault) -> str:
    return f"The first {'NaN' if fault.value == 'NaN' else 'infinity'} is made here"


def _of_result(fault: Fault, end: Step) -> Trap:
    text = f"Was this case expected? {_made(fault)}"
    if end.span and fault.step.span and end.span.line != fault.step.span.line:
        text += f" It reaches the result on {line_of(end.place)}."
    return Trap(text, kind="first-nan", title=_title(fault), element=fault.element)


def _of_gradient(search: _Search, event: NonFiniteGradient) -> Found:
    step, leaf = event.step, f"{event.leaf.name}.grad" if event.leaf.name else "a gradient"
    unchosen = (
        " That element is masked or not chosen later, which does not help: its gradient of 0 "
        "times this is NaN. Make the input safe before this step."
    ) * event.was_ignored
    if fault := search.behind(step):
        text = f"Was this case expected? {_made(fault)} It spoils {leaf}.{unchosen}"
        return fault.step, Trap(text, kind="first-nan", title=_title(fault), element=fault.element)
    where = f" at element {index_text(event.element)}" if event.element else ""
    reason = slope_reason(search.history, step, event.element)
    text = (
        f"Was this case expected? The gradient that comes back through this step{where} is not "
        f"finite, since {reason}. It spoils {leaf}.{unchosen}"
    )
    title = "The gradient's first NaN or infinity is made here"
    return step, Trap(text, kind="nan-gradient", title=title, element=event.element)
