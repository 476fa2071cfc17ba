"""Makes a step's blocks read as its operation: signs, ghosts, bands, lanes and clashes."""

from collections.abc import Mapping
from math import prod

from ....analysis.labels import sign_of, terms_of, written_as
from ....analysis.operand_names import shortened
from ....scene.model import ARROW, Block, Bracket, Grid, Sign
from ....traces.model import Kind, Step
from ...shared.bands import banded
from ...shared.stretching import stretched
from ..operands import input_key
from .step_structure import Workings

MAX_LABEL = 14
MAX_NUMBER = 6
"""A longer expression for a number goes above an arrow, in smaller type."""
MAX_STRETCHED = 100
"""Past this many elements, ghosts would crowd out the cells that are real."""
MAX_BRACKETS = 2


def as_operation(step: Step, workings: Workings, blocks: Mapping[str, Block]) -> list[Block]:
    """The blocks, which have the keys of `operands_of`, in the order in which they are read."""
    inputs = [block for key, block in blocks.items() if key.startswith("input")]
    rest = [block for key, block in blocks.items() if not key.startswith("input")]
    result = blocks.get("output")
    if result is None:
        _mark_clashes(step, blocks)
    else:
        for number, block in enumerate(inputs):
            _mark_lane(workings, number, block, result)
            if number in workings.stretched:
                inputs[number] = _stretched(block, result)
    return [*_signed(step, inputs, result), *rest]


def _signed(step: Step, inputs: list[Block], result: Block | None) -> list[Block]:
    terms, sign = terms_of(step), sign_of(step)
    gives, label = ARROW if step.kind is Kind.WRITE else "=", ""
    match [term.input for term in terms] if sign else []:
        case [int(first), int(second)]:
            inputs = [inputs[first], inputs[second]]
            inputs[1].sign = Sign(sign)
        case [int(), None] if len(terms[1].text) <= MAX_NUMBER:
            gives = f"{sign} {terms[1].text} {gives}"
        case [None, int()] if len(terms[0].text) <= MAX_NUMBER:
            inputs[0].sign = Sign(f"{terms[0].text} {sign}")
        case [int(), None]:
            gives, label = ARROW, f"{sign} {terms[1].text}"
        case _:
            gives, label = ARROW, written_as(step)
            if len(label) > MAX_LABEL and label.replace(".", "").isidentifier():
                label = label.rpartition(".")[2]
    if result and inputs:
        result.sign = Sign(gives, shortened(label, MAX_LABEL))
    return inputs


def _stretched(block: Block, result: Block) -> Block:
    if isinstance(block, Grid) and prod(result.shape) <= MAX_STRETCHED:
        return stretched(block, result.shape, result.axes, result.selected)
    block.caption = [[f"stretched to {result.shape}"], *block.caption]
    return block


def _mark_lane(workings: Workings, number: int, block: Block, result: Block) -> None:
    lane, is_factor = workings.lanes[number], number in workings.factors
    if is_factor and result.selected is not None:
        for first in [*workings.sources(number, result.selected)][:1]:
            block.look = banded(block.look, first, lane)
    # Beside an input that is read through windows, a kernel's whole axes say nothing. Nor do
    # those of all the weights of a large layer.
    is_busy = sum(map(bool, workings.lanes)) > MAX_BRACKETS
    if not (is_factor or workings.lanes[0]) or len(lane) > MAX_BRACKETS or (is_busy and number):
        return
    stays = block.shape == result.shape and not is_factor
    for axis in lane:
        name, tone = block.axes[axis].name, block.axes[axis].tone
        words = f"along {name}" if stays else f"{name} goes"
        if not stays and not is_factor and len(block.shape) == len(result.shape):
            words = f"{name} shrinks to {result.shape[axis]}"
        block.brackets = [*block.brackets, Bracket(axis, words, tone)]


def _mark_clashes(step: Step, blocks: Mapping[str, Block]) -> None:
    for clash in step.clashes:
        if block := blocks.get(input_key(clash.input)):
            block.brackets = [*block.brackets, Bracket(clash.axis, clash.text, "wrong")]
