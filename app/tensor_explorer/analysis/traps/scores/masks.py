"""Finds masks that do not hide what they should from a softmax."""

import ast
from collections.abc import Iterator
from contextlib import suppress
from math import isnan
from typing import Literal, NamedTuple

import numpy as np

from ....traces import properties as facts
from ....traces.model import Operand, Step, Trap
from ...labels import expressions_of
from ..arguments import rewrite_input
from ..fixes import Rewrite, parenthesised, replace_node
from ..formatting import line_of
from ..history import Found, History, is_elementwise, main_input
from .distributions import Softmax, mask_in
from .key_masks import misdirected_mask_trap, weak_mask_trap
from .tensors import (
    HIDING,
    Cells,
    cells_of,
    compact_values,
    hides_zeros,
    is_mask,
    layer_behind,
    step_height,
    varies,
)

_MOST_STEPS = 12


class _Masking(NamedTuple):
    """A step that changes the scores in some `cells`, which are None if the mask has no values."""

    step: Step
    mask: Operand | None
    how: Literal["sets", "adds", "multiplies"]
    value: float
    cells: Cells | None

    @property
    def hides(self) -> bool:
        return self.value <= HIDING or isnan(self.value)


def mask_trap(softmax: Softmax, history: History) -> Found | None:
    if len(softmax.lane) != 1:
        return None
    maskings = [*_maskings(softmax.scores, history)]
    hiding = [each for each in maskings if each.hides]
    lane = softmax.lane[0] - len(softmax.scores.axes)
    layer = layer_behind(softmax.scores, history)
    # A classifier's rows may be masked whole, and a router keeps the weights that it chose.
    is_attention = not (layer and layer.axis in softmax.lane)
    if is_attention and not hiding and (found := _masked_afterwards(softmax, lane, history)):
        return found
    for each in maskings:
        trap = None
        if each.hides and each.mask and each.cells is not None:
            others = [x.cells for x in hiding if x is not each] if is_attention else [None]
            trap = misdirected_mask_trap(each.step, each.mask, each.cells, lane, others, history)
        elif not each.hides and not _is_made_good(each, softmax, lane, bool(hiding), history):
            trap = _weak(each)
        if trap:
            return each.step, trap
    return None


def _maskings(scores: Operand | None, history: History) -> Iterator[_Masking]:
    """The masks that scores have met since they were computed, the latest first."""
    for _ in range(_MOST_STEPS):
        step = history.source(scores)
        if step is None or not is_elementwise(step) or step.fact(facts.Applies):
            return
        masking, scores = _masking(step, history)
        if masking:
            yield masking


def _masking(step: Step, history: History) -> tuple[_Masking | None, Operand | None]:
    """How a step masks scores, if it does, and the scores that it was given."""
    shape = step.output.tensor.shape
    match step.properties[0]:
        case facts.Triangle():
            return _Masking(step, None, "sets", 0.0, None), step.inputs[0]
        case facts.Fills(mask, if_true, if_false):
            is_inverted = _number(if_true) is None
            value, scores = (if_false, if_true) if is_inverted else (if_true, if_false)
            if (number := _number(value)) is None or not isinstance(scores, Operand):
                return None, None
            cells = cells_of(mask, 0)
            cells = cells if is_inverted or cells is None else ~cells
            return _Masking(step, mask, "sets", number, cells), scores
        case facts.Combines(by, Operand() as left, Operand() as right):
            for mask, scores in ((right, left), (left, right)):
                if scores.tensor.shape != shape or not mask.tensor.shape:
                    continue
                if by == "multiply" and is_mask(mask, history):
                    return _Masking(step, mask, "multiplies", 0.0, cells_of(mask, 0)), scores
                sign = 1 if by == "add" else -1 if by == "subtract" and mask is right else 0
                if sign and (masking := _added(step, mask, sign, history)):
                    return masking, scores
            if left.tensor.shape == right.tensor.shape:
                return None, None  # Two kinds of scores are blended.
    return None, main_input(step)


def _added(step: Step, mask: Operand, sign: int, history: History) -> _Masking | None:
    values = compact_values(mask)
    if values is None:  # What cannot be read may well hide.
        value = float(sign) if is_mask(mask, history) else float("nan")
        is_smaller = mask.tensor.shape != step.output.tensor.shape
        return _Masking(step, mask, "adds", value, None) if is_smaller or value == sign else None
    if (height := step_height(mask)) is not None:
        return _Masking(step, mask, "adds", sign * height, values != 0)
    cells = sign * values.astype(float) <= -1e4
    return _Masking(step, mask, "adds", -1e4, cells) if cells.any() else None


def _number(term: Operand | float) -> float | None:
    """The one number that a fill is, even if it is given as a tensor."""
    if not isinstance(term, Operand):
        return term
    values = compact_values(term)
    is_constant = values is not None and (values == values.flat[0]).all()
    return float(values.flat[0]) if is_constant and values is not None else None


def _is_made_good(
    masking: _Masking, softmax: Softmax, lane: int, has_hiding: bool, history: History
) -> bool:
    """Whether a change of the scores is no mask at all, or another step hides the same cells."""
    value, cells, step = masking.value, masking.cells, masking.step
    is_bias = 1e-4 < abs(value) < 1e4 and (abs(value) != 1 or masking.how == "sets")
    if is_bias or (cells is not None and not varies(cells, lane)):
        return True
    if value == 1 and cells is not None and np.array_equal(cells, np.eye(cells.shape[-1])):
        return True  # A graph gets its loops.
    if any(use.held.mask or use.how == "total" for use in softmax.uses):
        return True
    if softmax.total and any(mask_in(x, history) for x in _after_exp(softmax, history)):
        return True
    made, scores = history.source(masking.mask), main_input(step)
    if made and scores and any(each.key == scores.key for each in made.inputs):
        return True  # The scores choose the cells themselves, as when NaN is replaced.
    final = compact_values(softmax.scores)
    if not has_hiding or final is None or cells is None:
        return has_hiding
    cells, low = np.broadcast_arrays(cells, final <= HIDING)
    return bool(low[cells].all() or low[~cells].all())


def _after_exp(softmax: Softmax, history: History) -> Iterator[Step]:
    for step in history.trail(softmax.step.inputs[0]):
        if step.fact(facts.Applies):
            return
        yield step


def _weak(masking: _Masking) -> Trap:
    value = masking.value
    does = {
        "sets": f"It sets their scores to {value:g}",
        "adds": f"It only adds {value:g} to some scores",
        "multiplies": "It multiplies their scores by 0",
    }
    text = (
        f"Was this mask meant to hide entries from the softmax? {does[masking.how]}, so they still "
        "get weight. To hide an entry, set its score to -inf."
    )
    return weak_mask_trap(text, _stronger(masking))


def _stronger(masking: _Masking) -> Rewrite:
    step, mask, node = masking.step, masking.mask, masking.step.place.site.node
    where = "torch.where" if step.output.library == "torch" else "np.where"
    combines = step.fact(facts.Combines)
    if mask is None or node is None:
        return Rewrite()
    if combines is None:
        for part in reversed([*ast.iter_child_nodes(node)]):
            part = part.value if isinstance(part, ast.keyword) else part
            with suppress(ValueError, TypeError):
                if isinstance(part, ast.expr) and ast.literal_eval(part) == masking.value:
                    return replace_node(step, part, 'float("-inf")')
    elif masking.how == "multiplies":
        given = {step.inputs[n]: parenthesised(step, x) for n, x in expressions_of(step).items()}
        if isinstance(node, ast.BinOp) and len(given) == 2:
            seen = given.pop(mask)
            return replace_node(
                step, node, f'{where}({seen} != 0, {given.popitem()[1]}, float("-inf"))'
            )
    elif abs(masking.value) == 1 and (zeros_hide := hides_zeros(mask)) is not None:
        low = "-1e9" if combines.by == "add" else "1e9"
        return rewrite_input(
            step, mask, f"{where}({{}} {'==' if zeros_hide else '!='} 0, {low}, 0.0)"
        )
    return Rewrite()


def _masked_afterwards(softmax: Softmax, lane: int, history: History) -> Found | None:
    """Flag weights that are masked after the softmax, and then summed as they are."""
    uses = [use for use in softmax.uses if use.axis in softmax.lane]
    use = next((each for each in uses if each.how == "weighted sum" and each.held.mask), None)
    if use is None or use.held.mask is None or any(each.how == "total" for each in uses):
        return None
    step = use.held.mask
    if isinstance(mask := mask_in(step, history), Operand):
        cells = cells_of(mask, 0)
        is_moved = step.output.tensor.shape != softmax.scores.tensor.shape
        if cells is None or is_moved or not varies(cells, lane) or _is_chosen(mask, step, history):
            return None
    text = (
        "Was this mask meant to come before the softmax? The hidden entries have already taken "
        "their share of the weight. So the rest add up to less than 1 in the sum on "
        f"{line_of(use.step, step)}, and still depend on what is hidden."
    )
    return step, Trap(text, kind="late-mask", title="A mask comes after the softmax")


def _is_chosen(mask: Operand, step: Step, history: History) -> bool:
    """Whether a mask was drawn or picked for each weight, as by dropout or a top k."""
    waiting = [mask]
    for operand in waiting:
        if made := history.source(operand):
            picks = (facts.Draws, facts.Chooses, facts.Normalises, facts.Reduces)
            shapes = [each.tensor.shape for each in (made.output, *made.inputs)]
            if any(map(made.fact, picks)) and step.output.tensor.shape in shapes:
                return True
            waiting += made.operands if len(waiting) < 4 * _MOST_STEPS else ()
    return False
