"""Finds traps in the order of elements: in reshapes, in merged axes that meet, and in attention."""

from collections.abc import Hashable
from itertools import filterfalse

from ....traces.model import Step, Trap
from ..history import History, is_training
from .directions import embedding_slide_trap, flat_roll_trap
from .flat_axes import buffer_trap, layer_pattern_trap
from .heads import Heads
from .meetings import Meetings
from .pieces import Pieces
from .readings import Readings, nested
from .reshapes import reshape_trap


def order_traps(history: History) -> dict[Step, Trap]:
    readings = Readings()
    meetings, pieces, heads = Meetings(readings), Pieces(readings), Heads(history, readings)
    found: dict[Step, Trap] = {}
    judged: set[Hashable] = set()
    # An update would hand the digits of the gradients on to the weights, which nothing has merged.
    for step in filterfalse(is_training, history.steps):
        trap = pieces.trap(step)
        # A repeat that was taped without its names would be judged on less than the first was.
        is_repeat = step.lacks_variables and step.repeat_key in judged
        if len(step.inputs) == 1 and not is_repeat and not _holds_any(step, heads.misplaced):
            judged.add(step.repeat_key)
            trap = trap or reshape_trap(step, history, readings) or flat_roll_trap(step, history)
            trap = trap or buffer_trap(step, history) or layer_pattern_trap(step, readings)
        elif len(step.inputs) > 1:
            trap = trap or embedding_slide_trap(step, history)
        readings.follow(step, is_scrambled=trap is not None)
        for pair in ((step, trap) if trap else None, meetings.trap(step), heads.trap(step)):
            if pair:
                found.setdefault(*pair)
    return found


def _holds_any(step: Step, origins: set[int]) -> bool:
    return bool(origins) and any(
        x.origin in origins for a in step.inputs[0].axes for x in nested(a)
    )
