"""Finds the parts of a model in which a run's traps, its first NaN and its error happen."""

from collections.abc import Iterator
from typing import NamedTuple

from ....analysis.model_parts.parts import Part
from ....analysis.model_parts.tree import ModelParts
from ....traces.model import Step, Trace, Trap
from ..controls.trap_list import traps_at


class Pin(NamedTuple):
    """A `word` on a part, which leads to a step and to that step's trap of number `trap`, or 0."""

    word: str
    part: Part
    step: Step
    trap: int = 0


def pins_of(trace: Trace, model: ModelParts, with_traps: bool) -> list[Pin]:
    marked = [("error", trace.failed_step, 0)] if trace.failed_step else []
    for step in (each for each in trace.steps if with_traps and each.has_trap):
        for number, trap in enumerate(traps_at(trace, step), 1):
            if isinstance(trap, Trap) and trap in step.notes:
                marked.append((_word_for(trap), step, number))
    parts = (_part_of(step, trace, model) for _, step, _ in marked)
    pairs = zip(marked, parts, strict=True)
    return [Pin(word, part, step, trap) for (word, step, trap), part in pairs if part]


def _word_for(trap: Trap) -> str:
    if trap.kind != "first-nan":
        return "trap"
    return "NaN" if "NaN" in trap.title else "inf"


def _part_of(step: Step, trace: Trace, model: ModelParts) -> Part | None:
    """The part of a step, or of a constructor's step the first that reads what it made."""
    if part := model.part_of(step):
        return part
    is_built = any(scope.name.endswith(".__init__") for scope in step.place.scopes)
    return next(
        filter(None, map(model.at_step.get, _readers(step, trace) if is_built else ())), None
    )


def _readers(step: Step, trace: Trace) -> Iterator[Step]:
    """The steps that read what a constructor made, such as a mask, or what came of that."""
    storages = {step.output.storage_number}
    for later in trace.tape:
        if later.number > step.number and any(x.storage_number in storages for x in later.operands):
            storages.add(later.output.storage_number)
            yield later
