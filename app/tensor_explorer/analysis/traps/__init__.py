"""Code that raises no error, and is probably not what was meant."""

from collections.abc import Iterator

from ...traces.model import RESHAPES, Key, Kind, Step, Trace, Trap
from .broadcasts import broadcast_trap
from .comments import comment_trap
from .history import History
from .reshapes import reshape_trap
from .squeezes import lost_batch
from .weights import weights_trap
from .writes import lost_writes


def find_traps(trace: Trace) -> Iterator[tuple[Step, Trap]]:
    steps = [step for step in trace.steps if step.kind is not Kind.FAILED]
    history = History(steps)
    # After a reshape that swaps two axes' names, the code's right names would all seem wrong.
    misnamed: set[Key] = set()
    for step in steps:
        is_misnamed = bool(misnamed) and any(each.key in misnamed for each in step.inputs)
        trap = None if is_misnamed and step.doubted else _trap_at(step, history, is_misnamed)
        if trap:
            yield step, trap
        if is_misnamed or (trap and step.doubted):
            misnamed.add(step.output.key)
        if step.inputs and not is_misnamed and (found := weights_trap(step, history)):
            yield found
    # Whether a write is lost depends on the variables, which a brief step did not look at.
    yield from lost_writes([step for step in steps if not step.is_brief])


def _trap_at(step: Step, history: History, is_misnamed: bool) -> Trap | None:
    trap = None
    if len(step.inputs) > 1 and not is_misnamed:
        trap = broadcast_trap(step, history)
    elif step.inputs and (step.operation in RESHAPES or step.operation == "unflatten"):
        trap = reshape_trap(step, history)
    elif step.inputs and step.operation in ("squeeze", "squeeze_"):
        trap = lost_batch(step)
    return trap or comment_trap(step, history)
