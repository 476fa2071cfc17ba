"""Decides which step summaries and function returns a long run keeps beside its steps.

They let a call or a turn show its own shapes, though few of its steps were kept.
"""

from __future__ import annotations

from collections import deque

from .model import FunctionReturn, StepSummary, Trace

_AT_EACH_END = 1200
_NEAR = 16


class Summaries:
    """Holds the first and the last events of a run, and those near a step that is kept."""

    def __init__(self) -> None:
        self._held: list[StepSummary | FunctionReturn] = []
        self._latest: deque[StepSummary | FunctionReturn] = deque(maxlen=_AT_EACH_END)
        self._wanted = _AT_EACH_END

    def add(self, event: StepSummary | FunctionReturn) -> None:
        if self._wanted:
            self._wanted -= 1
            self._held.append(event)
        else:
            self._latest.append(event)

    def hold_near(self) -> None:
        """Hold the events just before now, and those just after."""
        near = [self._latest.pop() for _ in range(min(_NEAR, len(self._latest)))]
        self._held += reversed(near)
        self._wanted = max(self._wanted, _NEAR)

    def finish(self, trace: Trace) -> None:
        """Put the held events in the trace, once its last steps have been added."""
        events, kept = [*self._held, *self._latest], {step.number for step in trace.steps}
        returns = (each for each in events if isinstance(each, FunctionReturn))
        trace.returns = sorted(returns, key=lambda each: each.number)
        trace.summaries = [x for x in events if isinstance(x, StepSummary) and x.number not in kept]
        alike = {
            (step.place, step.operation, step.kind, step.output.tensor.shape): step
            for step in reversed(trace.steps)
        }
        for each in trace.summaries:
            each.like = alike.get((each.place, each.operation, each.kind, each.shape))
