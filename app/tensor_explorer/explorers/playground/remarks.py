"""x"""

from collections.abc import Collection, Sequence
from dataclasses import replace

from ...core import Tensor
from ...scene.model import Remark
from ...scene.text import bytes_text
from ...traces.lineage import Lineage
from ...traces.model import Description, Note, Step, Trace
from .controls.cards import position_remarks
from .runs import failure_text
from .step_blocks import StepBlocks
from .traps import trap_remark


def step_remarks(
    trace: Trace, step: Step, lineage: Lineage | None, blocks: StepBlocks, panels: Collection[str]
) -> list[Remark]:
    def of(notes: Sequence[Note]) -> list[Remark]:
        return [_remark(note) for note in notes if _panel_of(note) in panels]

    if "notes" not in panels:
        return of([*step.notes, *trace.notes])
    remarks = [*of(step.notes), *position_remarks(trace, step), *_lost_trail(lineage)]
    facts = " ".join(filter(None, [*blocks.sentences(), _size(step.output.tensor)]))
    return [*remarks, *of(trace.notes), *([Remark([facts])] if facts else [])]


def failure_remarks(trace: Trace, leads: bool) -> list[Remark]:
    if not trace.error:
        return []
    remarks = [Remark([failure_text(trace)], "warning"), *map(_remark, trace.error.notes)]
    return [replace(remark, leads=leads) for remark in remarks]


def _size(tensor: Tensor) -> str:
    size = tensor.layout.size
    if size <= 100_000:
        return ""
    whole, held = size * tensor.dtype.itemsize, tensor.storage.nbytes
    total = f"The result’s {size:,} elements come to {bytes_text(whole)}"
    if held == whole or not tensor.has_values:
        return f"{total}."
    return f"{total}, and its storage holds {bytes_text(held)}."


def _panel_of(note: Note) -> str:
    return "traps" if note.topic == "trap" else "notes"


def _remark(note: Note) -> Remark:
    figure = [[line] for line in note.figure]
    if note.topic == "trap":
        return trap_remark(note)
    if isinstance(note, Description):
        return Remark([note.text], veiled="Click an element to see where it came from.")
    return Remark([note.text], "note" if note.topic == "why" else "plain", figure)


def _lost_trail(lineage: Lineage | None) -> list[Remark]:
    if lineage and lineage.met_gap:
        text = "The element’s trail is cut by steps that were not kept. Select one here instead."
        return [Remark([text], "note")]
    if lineage and lineage.crossed_untraced:
        return [Remark(["The element’s trail ends at a step that is not traced."])]
    if lineage and lineage.cut_short:
        return [Remark(["More elements are involved than have rings."])]
    return []
