"""A subject of a dependence check: one input and one result, with the steps between them."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from ...traces.model import Kind, Operand, Step, Trace
from ...traces.properties import Scores
from ...traces.recorder import MAX_READS
from ...traces.syntax import is_printed
from ..traps.formatting import line_of
from ..traps.history import is_gradient, upstream
from ..traps.scores.tensors import step_height
from .positions import positions_in
from .replay import MAX_MASK, Replay, path_between

MAX_INPUTS = 3


@dataclass(eq=False)
class Subject:
    """One input and one result of a stretch of the tape, `steps`.

    It `is_model` if it is not plain code. `inputs` are all that the stretch was given. Unless it
    `is_shown`, its grids are of interest only if they have a leak. A model's later results, such
    as a last state, may go unused, so that only the `is_main` one must be causal or ignore padding.
    """

    trace: Trace
    title: str
    input: Operand
    output: Operand
    steps: Sequence[Step]
    inputs: Sequence[Operand]
    is_model: bool = True
    is_shown: bool = True
    is_main: bool = True

    @cached_property
    def replay(self) -> Replay:
        steps = [*self.steps[: [step.output for step in self.steps].index(self.output) + 1]]
        numbers = range(steps[0].number - 1, steps[-1].number)
        reads = [each for after, each in self.trace.reads if after in numbers]
        # A NumPy scalar leaves no step when it meets a plain number, as in `x.std() + 1e-5`.
        taken = {each.storage_number for step in steps for each in step.operands}
        reads += [
            step.output
            for step in steps[:-1]
            if step.output.library == "numpy" and not step.output.tensor.shape
            if step.output.storage_number not in taken
        ]
        # A view makes no call in a replay, so an index that is a tensor counts as taken out.
        views = (step for step in steps if step.kind is Kind.VIEW)
        indices = (x for step in views for x in step.operands if x not in step.inputs)
        reads += [x for x in indices if x.tensor.layout.size == 1 and x.tensor.dtype.kind in "biu"]
        # Real NumPy is recorded only in a script or a cell, so `x.numpy()` may be the last step.
        arrays = (x.output for x in steps[:-1] if self.trace.is_real and _leaves_torch(x))
        used = {each.key for step in steps for each in step.operands if each.library == "numpy"}
        reads += [each for each in arrays if each.key not in used]
        printed = {step.output.key for step in steps if is_printed(step.place.site)}
        reads = [each for each in reads if each.key not in printed]
        return Replay(self.trace, steps, self.input, self.output, reads)

    @cached_property
    def obstacle(self) -> str:
        """Why nothing can be said: the result takes in what may come from the input unseen."""
        taken = {each.storage_number for step in self.replay.steps for each in step.operands}
        if any(is_gradient(x) and x.output.storage_number in taken for x in self.trace.tape):
            return "it goes through a gradient"
        reads = self.trace.reads
        if len(reads) >= MAX_READS and reads[-1][0] < self.steps[-1].number:
            return "the code takes out more values than are recorded"
        for step in upstream(self.steps, self.output) if self.trace.is_real else ():
            if step.kind is Kind.NEW and step.call is None:
                return f"{line_of(step)} takes an array from code that is not recorded"
        return ""

    @property
    def is_connected(self) -> bool:
        return any(step.output is self.output for step in self.replay.steps)


def _leaves_torch(step: Step) -> bool:
    return step.output.library == "numpy" and any(x.library == "torch" for x in step.inputs)


def is_yes_or_no(operand: Operand) -> bool:
    """Whether a tensor may be a mask of any sort: it is boolean, or holds 0 and one other value."""
    if operand.tensor.dtype.kind == "b":
        return True
    height = step_height(operand, MAX_MASK)
    return height is not None and height <= 1


def is_data(operand: Operand) -> bool:
    tensor = operand.tensor
    return tensor.dtype.kind in "fciu" and tensor.layout.size > 1 and not is_yes_or_no(operand)


def stretch(tape: Sequence[Step], numbers: range) -> Sequence[Step]:
    start, stop = (
        bisect_left(tape, n, key=lambda step: step.number) for n in (numbers.start, numbers.stop)
    )
    return tape[start:stop]


def last_whole(steps: Sequence[Step], input: Operand, end: Operand) -> Step | None:
    """The last step on the way to `end` whose result has one of the input's leading axes, whole.

    Of a loss it takes the prediction, and of a slice the tensor that was sliced.
    """
    path = path_between(steps, input, [end])
    if loss := next(filter(None, (step.fact(Scores) for step in path)), None):
        path = path_between(path, input, [loss.prediction])
    shape = input.tensor.shape
    count = 2 if len(shape) > 2 or input.tensor.dtype.kind in "iu" else 1
    leading = [axis for axis, size in enumerate(shape[:count]) if size > 1]
    for step in reversed(path):
        made = step.output.tensor
        if _is_slice(step):
            continue
        for axis in leading:
            found = positions_in(step.output, input.axes[axis])
            if found and found.size == shape[axis] == made.shape[found.axis]:
                return step
    return None


def _is_slice(step: Step) -> bool:
    """Whether a step takes part of a tensor. Picking one position counts only in a print."""
    if step.kind is not Kind.VIEW:
        return False
    before, after = step.inputs[0].tensor.layout, step.output.tensor.layout
    return after.size < before.size and (after.ndim == before.ndim or is_printed(step.place.site))
