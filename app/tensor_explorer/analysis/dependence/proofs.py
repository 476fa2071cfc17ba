"""Shows from links and masks alone that an axis is independent or causal, with no replay.

Every step must keep each element at its position, or be an attention whose mask is known. A proof
holds for all positions at once, which replays can only try one after another.
"""

from __future__ import annotations

from typing import Literal, NamedTuple

import numpy as np

from ...core import Index
from ...traces import properties as facts
from ...traces.links import LookupLink
from ...traces.links.axis_maps import LabelMap
from ...traces.model import Kind, NotReplayable, Operand, Step
from ..traps.history import is_elementwise
from .by_links import joined_elements
from .model import Grid
from .positions import Positions, is_along, places_of, positions_in
from .recomputing import require_repeatable
from .replay import Array, Cells, Replay, Work

MASKED = -1e3
"""A score below this has been masked."""
_STEPS_A_PIECE = 5
_SMALLEST_SCALE = 0.05
"""A masked score stays masked when it is multiplied by this much."""


class Proof(NamedTuple):
    """What the steps show of an axis. A mask shows position `open_key` to earlier ones."""

    pattern: Literal["independent", "causal", "mixed", "not checked"]
    open_key: int | None = None


class _Scores(NamedTuple):
    """The state of a tensor with an element for each query and key, which are its last two axes.

    Masks hide the cells `always` in every matrix, and those `ever` in some. It `is_sure` if nothing
    else may have hidden any, and `are_weights` after a softmax.
    """

    always: Cells
    ever: Cells
    is_sure: bool = True
    are_weights: bool = False

    def hiding(self, cells: Cells) -> _Scores:
        cells = np.atleast_2d(cells)
        leading = tuple(range(cells.ndim - 2))
        always, ever = self.always | cells.all(leading), self.ever | cells.any(leading)
        return self._replace(always=always, ever=ever)


class _Unproven(NotReplayable):
    """Ends a proof early, with what is known."""

    proof = Proof("not checked")


def prove(grid: Grid, replay: Replay, output: Operand) -> Work[Proof]:
    prover = _Prover(replay, grid.input_axis)
    try:
        if replay.reads:
            raise _Unproven
        for number, step in enumerate(replay.steps):
            prover.follow(step)
            if number % _STEPS_A_PIECE == 0:
                yield
        if prover.positions(output) != grid.rows or output.storage_number not in prover.reached:
            raise _Unproven
    except NotReplayable as end:
        return end.proof if isinstance(end, _Unproven) else _Unproven.proof
    return Proof("causal" if prover.looks_back else "independent")


class _Prover:
    """Follows one axis of the input through the steps, while no position sees a later one."""

    def __init__(self, replay: Replay, axis: int) -> None:
        source = replay.source
        self._replay, self._axis, self._size = replay, source.axes[axis], source.tensor.shape[axis]
        self._scores: dict[int, _Scores] = {}
        self.reached = {source.storage_number}
        self.looks_back = False

    def positions(self, operand: Operand) -> Positions:
        found = positions_in(operand, self._axis)
        if found is None or found.size != self._size:
            raise _Unproven
        return found

    def follow(self, step: Step) -> None:
        moving = [x for x in step.operands if x.storage_number in self.reached and _reads(step, x)]
        if not moving:
            return
        if step.fact(facts.Attends) or step.fact(facts.Recurs) or step.fact(facts.Accumulates):
            require_repeatable(step)  # A layer's facts say nothing of the user's code inside it.
            moving = [each for each in moving if not self._looks_back(step, each)]
        pairs = [each for each in moving if each.storage_number in self._scores]
        if self._has_pairs(step.output):
            self._check_pairs(step, moving)
            self._scores[step.output.storage_number] = self._scores_after(step, pairs)
        elif pairs:
            self._check_weighted_sum(step, moving)
        else:
            after = self.positions(step.output)
            for operand in moving:
                before = self.positions(operand)
                if any(before.of(x) != after.of(y) for x, y in self._samples(step, operand)):
                    raise _Unproven
        self.reached.add(step.output.storage_number)

    def _samples(self, step: Step, operand: Operand) -> list[tuple[Index, Index]]:
        """Some elements that a step joins. They stand for all, unless an index picks positions."""
        link = dict(zip(step.inputs, step.links, strict=True)).get(operand)
        has_index = any(x.tensor.dtype.kind in "biu" for x in step.operands if x is not operand)
        along = step.fact(facts.Gathers) or step.fact(facts.Chooses)
        if along:
            is_regular = not is_along(operand, [along.axis], self._axis)
        elif step.written:
            maps = (x for x in step.written.axis_map() if isinstance(x, LabelMap))
            picked = [n for x in maps for n, label in enumerate(x.input_labels) if label is None]
            is_regular = not is_along(step.output, picked, self._axis)
        elif isinstance(link, LookupLink):
            picked = [*{*range(len(operand.axes))} - {*link.sliced}]
            is_regular = not is_along(operand, picked, self._axis)
        else:
            kinds = (facts.Attends, facts.LooksUp, facts.Joins, facts.Normalises)
            is_regular = not has_index or is_elementwise(step) or any(map(step.fact, kinds))
        if not is_regular:
            raise _Unproven
        return joined_elements(step, operand)

    def _is_whole_axis(self, operand: Operand, axis: int) -> bool:
        return self.positions(operand) == Positions.along(operand, axis % len(operand.axes))

    def _looks_back(self, step: Step, operand: Operand) -> bool:
        """Whether a step runs along the axis of this operand. It must then be causal."""
        layers = [each for each in step.properties if isinstance(each, facts.Attends)]
        recurs, running = step.fact(facts.Recurs), step.fact(facts.Accumulates)
        sequence = layers[0] if layers else recurs
        time = sequence.time if sequence else running.axis if running else None
        if not is_along(operand, [time], self._axis):
            return False
        # Queries that look at another sequence stay apart, which the links show.
        if layers and all(
            x.query is operand and x.key.storage_number not in self.reached for x in layers
        ):
            return False
        if time is None or not all(self._is_whole_axis(x, time) for x in (operand, step.output)):
            raise _Unproven
        if recurs and (operand is not step.inputs[0] or not recurs.is_one_way):
            raise _Unproven
        # What is neither a key nor a query is the values, and the queries may be the values too.
        for layer in [each for each in layers if each.key is operand] or layers:
            scores = self._unmasked()
            if layer.mask:
                hidden = self._constant(layer.mask)
                hidden = hidden == layer.true_hides if hidden.dtype == bool else hidden < MASKED
                scores = scores.hiding(hidden)
            elif layer.is_causal:
                scores = scores.hiding(~np.tri(self._size, dtype=bool))
            is_known = layer.padding is None and not (layer.mask and layer.is_causal)
            self._require_causal(scores._replace(is_sure=is_known))
        self.looks_back = True
        return True

    def _unmasked(self) -> _Scores:
        nothing = np.zeros((self._size, self._size), bool)
        return _Scores(nothing, nothing)

    def _require_causal(self, scores: _Scores) -> None:
        shown = np.triu(~scores.always, 1)
        if shown.any():
            is_mixed = scores.is_sure and not scores.always[[0, -1], [-1, 0]].all()
            key = int(shown.any(0).argmax())
            end = _Unproven()
            end.proof = Proof("mixed" if is_mixed else "not checked", key)
            raise end
        if scores.ever.all(-1).any():  # A query that has no key left may see them all.
            raise _Unproven

    def _constant(self, term: Operand | float) -> Array:
        """The values of a mask or a number that the input does not change."""
        if not isinstance(term, Operand):
            return np.asarray(term)
        fits = all(size in (1, self._size) for size in term.tensor.shape[-2:])
        is_given = term.storage_number not in self.reached
        if not (fits and is_given) or (values := self._replay.mask_values(term)) is None:
            raise _Unproven
        return values

    def _has_pairs(self, operand: Operand) -> bool:
        rank = len(operand.axes)
        wanted = [(axis, 1, self._size) for axis in (rank - 2, rank - 1)]
        return len(self._axis) == 1 and places_of(operand, self._axis[0]) == wanted

    def _check_pairs(self, step: Step, moving: list[Operand]) -> None:
        """Require each score to be made from its own query and key alone, or else a softmax."""
        softmax = step.fact(facts.Normalises)
        if (
            softmax
            and softmax.to == "probabilities"
            and softmax.axes == (len(step.output.axes) - 1,)
        ):
            return
        if softmax or step.fact(facts.Attends):
            raise _Unproven
        for operand in moving:
            samples = self._samples(step, operand)
            if operand.storage_number in self._scores:
                is_own = self._has_pairs(operand) and all(x[-2:] == y[-2:] for x, y in samples)
            else:
                before = self.positions(operand)
                is_own = all(before.of(x) in y[-2:] for x, y in samples)
            if not is_own:
                raise _Unproven

    def _scores_after(self, step: Step, pairs: list[Operand]) -> _Scores:
        made = step.output.tensor
        if step.kind is Kind.WRITE and (step.written or made.layout.size != made.storage_size):
            raise _Unproven
        if not pairs:
            return self._unmasked()._replace(is_sure=len(step.inputs) == 2)
        scores, keeps = self._scores[pairs[0].storage_number], step.fact(facts.Keeps)
        if step.kind is Kind.VIEW or step.fact(facts.Reshapes):
            return scores
        if scores.are_weights:
            if keeps:
                return scores
            raise _Unproven
        drops, combines = step.fact(facts.DropsOut), step.fact(facts.Combines)
        if step.fact(facts.Normalises):
            return scores._replace(are_weights=True)
        if keeps and not (drops and drops.share):
            if keeps.scale >= _SMALLEST_SCALE or not scores.ever.any():
                return scores
        elif len(pairs) == 1 and combines and combines.by == "add":
            term = self._constant(combines.right if combines.left is pairs[0] else combines.left)
            if term.max() < -MASKED / 2:
                return scores.hiding(term < MASKED)
        elif len(pairs) == 1 and (fills := step.fact(facts.Fills)):
            is_kept = fills.if_true is pairs[0]
            filler = self._constant(fills.if_false if is_kept else fills.if_true)
            if filler.max() < MASKED:
                return scores.hiding(self._constant(fills.mask).astype(bool) != is_kept)
        if any(self._scores[each.storage_number].are_weights for each in pairs):
            raise _Unproven
        return self._unmasked()._replace(is_sure=False)

    def _check_weighted_sum(self, step: Step, moving: list[Operand]) -> None:
        """Require a step that takes weights to sum the values along the keys."""
        product, after = step.fact(facts.Contracts), self.positions(step.output)
        summed = dict(zip(product.factors, product.summed, strict=True)) if product else {}
        for operand in moving:
            scores = self._scores.get(operand.storage_number)
            if len(summed.get(operand, ())) != 1:
                raise _Unproven
            if scores is None:
                is_right = self._is_whole_axis(operand, summed[operand][0])
            else:
                samples = self._samples(step, operand)
                is_right = scores.are_weights and all(x[-2] == after.of(y) for x, y in samples)
            if not is_right:
                raise _Unproven
        for operand in moving:
            if scores := self._scores.get(operand.storage_number):
                self._require_causal(scores)
        self.looks_back = True


def _reads(step: Step, operand: Operand) -> bool:
    """Whether a step uses an operand's values. `type_as` and `ones_like` do not."""
    keeps = step.fact(facts.Keeps)
    is_model = step.kind in (Kind.NEW, Kind.VIEW) or (keeps and not step.fact(facts.Combines))
    return operand in step.inputs or not is_model
