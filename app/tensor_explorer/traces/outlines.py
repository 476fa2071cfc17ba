"""What a long run notes beside its kept steps: outlines of other steps, and functions' returns.

They let a call or a turn show its own shapes, though few of its steps were kept.
"""

from __future__ import annotations

from collections import deque

from .model import Outline, Return, Trace

_AT_EACH_END = 1200
_NEAR = 16


class Outlines:
    """Holds the first and the last events of a run, and those near a step that is kept."""

    def __init__(self) -> None:
        self._held: list[Outline | Return] = []
        self._latest: deque[Outline | Return] = deque(maxlen=_AT_EACH_END)
        self._wanted = _AT_EACH_END

    def add(self, event: Outline | Return) -> None:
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
        """After the last steps have been added, which need no outlines."""
        events, kept = [*self._held, *self._latest], {step.number for step in trace.steps}
        returns = (each for each in events if isinstance(each, Return))
        trace.returns = sorted(returns, key=lambda each: each.number)
        trace.outlines = [x for x in events if isinstance(x, Outline) and x.number not in kept]
        alike = {
            (step.place, step.operation, step.kind, step.output.tensor.shape): step
            for step in reversed(trace.steps)
        }
        for each in trace.outlines:
            each.like = alike.get((each.place, each.operation, each.kind, each.shape))
