"""Writes the text under the playground's picture: the selected element, its sources and targets."""

from ...scene.text import RichText, index_text
from ...traces.lineage import Lineage
from ...traces.model import Kind, Operand, Step
from ..shared.samples import value_suffix
from .drawing.step_blocks import StepBlocks
from .operands import Selection, operands_of, title_of

NOT_DRAWN = "This tensor's elements are not drawn"


def selection_readout(
    selection: Selection, step: Step, lineage: Lineage | None, blocks: StepBlocks
) -> list[RichText]:
    """The lines about the selection, which may be in another operation than the `step` on show."""
    if lineage is None:
        return [["No elements"]]
    selected, index = selection.operand, selection.element
    element = index_text(title_of(selection.step, selection.key), index, blocks.axes(selected))
    if selected.tensor.form:
        return [[NOT_DRAWN]]
    layout = selected.tensor.layout
    place = (
        f"logical offset {layout.logical_offset(index)}, storage position {layout.position(index)}"
    )
    where = "" if selection.step is step else f"at step {selection.step.number:,}, "
    lines: list[RichText] = [[*element, value_suffix(selected.tensor, index)], [where + place]]
    if selected is step.output:
        lines[1:1] = blocks.sum_lines()
    for key, operand in operands_of(step).items():
        if operand is not selected and (found := lineage.indices(operand)):
            name = f"{_relation(selection, step, operand)} {title_of(step, key)}"
            ending = value_suffix(operand.tensor, found[0])
            if len(found) > 1:
                others = f"{len(found) - 1}+" if lineage.cut_short else len(found) - 1
                ending = f" and {others} more"
            lines.append([*index_text(name, found[0], blocks.axes(operand)), ending])
    return lines


def _relation(selection: Selection, step: Step, operand: Operand) -> str:
    """The words that relate an element of `operand` to the selected one, such as "from" or "to"."""
    if operand.storage_number == selection.operand.storage_number:
        return "was" if step.kind is Kind.WRITE and operand in step.inputs else "also at"
    if step is selection.step:
        return "from" if operand in step.inputs else "to"
    return "from" if step.number < selection.step.number else "to"
