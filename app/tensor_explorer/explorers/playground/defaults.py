"""x"""

import numpy as np

from ...core import Index
from ...traces.model import Kind, Step, Trace
from .runs import step_showing_result

SMALL = 100_000


def default_step(trace: Trace, shows_traps: bool) -> int:
    """The one that shows a variable which the code ends in, or the first trap, or the last.

    A failure comes before all. The last picture comes before a step that only happens to be last.
    """
    if trace.failed_step:
        return trace.failed_step.number
    showing = step_showing_result(trace)
    if showing and trace.result and trace.result.name:
        return showing
    pictures = [step for step in trace.steps if step.paint and not trace.error]
    for step in trace.steps if shows_traps else ():
        if any(note.topic == "trap" for note in step.notes):
            return step.number
    return showing or (pictures or trace.steps)[-1].number


def telling_index(step: Step) -> Index:
    """An element of the result to select first: one that a write changed, or the middle one."""
    after = (step.inputs[0] if step.kind is Kind.FAILED else step.output).tensor
    before = step.inputs[0].tensor if step.kind is Kind.WRITE else None
    small = after.layout.size <= SMALL and after.dtype.kind in "buifc"
    if before and small and before.shape == after.shape and before.has_values and after.has_values:
        for index in np.argwhere(before.array() != after.array())[:1]:
            return tuple(index.tolist())
    # The first element stays first under most operations, so it would show little.
    return tuple(size // 2 for size in after.shape)
