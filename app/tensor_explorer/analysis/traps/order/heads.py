"""Finds attention that runs across the heads, because they were never moved before the tokens."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from ....traces.factors import Factor, Factors, axis_name
from ....traces.model import Edit, Kind, Operand, Step, Trap
from ....traces.properties import Applies, Attends, Contracts, Keeps, Normalises, Permutes, Reshapes
from ....traces.syntax import last_name, text_of
from ...labels import expressions_of
from ..fixes import call_of, parenthesised, permute_call, replace_node
from ..formatting import shape_of
from ..history import Found, History, is_elementwise
from ..roles import HEADS, TIME, has_code_name
from .readings import Readings, nested

_QUERY = re.compile(r"x?q|quer(y|ies)(_\w+)?", re.I)
_MOST_STEPS = 16


class _Attention(NamedTuple):
    """Built-in or hand-written attention. `scoring` takes q and k, and `mixing` takes v."""

    scoring: Step
    mixing: Step | None
    query: Operand
    key: Operand
    value: Operand | None


class Heads:
    """Checks each attention. `misplaced` has the origins of the heads that it has reported."""

    def __init__(self, history: History, readings: Readings) -> None:
        self._history, self._readings = history, readings
        self.misplaced: set[int] = set()

    def trap(self, step: Step) -> Found | None:
        if step.kind is not Kind.COMPUTED or len(step.output.axes) < 4:
            return None
        attention = self._attention_at(step)
        if attention is None or attention.query.axes[-2][0].origin in self.misplaced:
            return None
        query = attention.query
        given = [x for x in (query, attention.key, attention.value) if x]
        splits = [self._split_of(each) for each in given]
        self.misplaced |= {x.origin for each in given for axis in each.axes[-2:] for x in axis}
        heads = axis_name(query.axes[-2]) or f"the axis of {query.tensor.shape[-2]}"
        text = (
            f"Was attention meant to run along the tokens? Its queries are {shape_of(query)}, and "
            f"it runs along their last axis but one, {heads}. So the heads of one token see each "
            "other, and no token sees another. Move the heads before the tokens."
        )
        edits = self._edits(attention, given, splits)
        meant = edits[0].text if edits else ""
        trap = Trap(
            text,
            kind="attention-across-heads",
            title="Attention runs across the heads",
            meant=meant,
            fix=edits or None,
        )
        return splits[0] or step, trap

    def _attention_at(self, step: Step) -> _Attention | None:
        """The attention that starts at a step, if it runs across heads."""
        if fact := step.fact(Attends):
            if len(fact.query.axes) < 4 or not self._has_heads_last(fact.query):
                return None
            value = next((x for x in step.inputs[2:3] if len(x.axes) > 3), None)
            return _Attention(step, step, fact.query, fact.key, value)
        product = step.fact(Contracts)
        if not product or len(product.factors) != 2:
            return None
        query, key = product.factors
        rank, shape = len(query.axes), step.output.tensor.shape
        if rank < 4 or len(key.axes) != rank or product.summed[0] != (rank - 1,):
            return None
        if shape != (*query.tensor.shape[:-1], shape[-2]) or key.tensor.shape[:-2] != shape[:-2]:
            return None
        if query.tensor.shape[-3] == shape[-2] and not self._is_kept(step, query, -2):
            return None
        if not self._has_heads_last(query):
            return None
        is_weighted = False
        for user, own in self._onward(step):
            applied = user.fact(Applies)
            is_weighted |= bool(user.fact(Normalises) or (applied and applied.function == "exp"))
            if user.fact(Contracts) and is_weighted:
                value = next((x for x in user.inputs if x is not own), None)
                return _Attention(step, user, query, key, value)
        # A snippet may stop at the scores. Then only names tell them from any other product.
        is_named = has_code_name(query.axes[-2], HEADS) or _QUERY.fullmatch(query.name)
        is_last = next(self._history.ahead(step, is_elementwise), None) is None
        is_scores = is_weighted or (is_named and is_last)
        return _Attention(step, None, query, key, None) if is_scores else None

    @staticmethod
    def _is_kept(step: Step, operand: Operand, axis: int) -> bool:
        """Whether the result has an operand's axis in the same place, which an einsum need not."""
        return step.output.axes[axis][0].identity == operand.axes[axis][0].identity

    def _has_heads_last(self, query: Operand) -> bool:
        """Whether the last two axes are the heads and their width, after an axis of tokens."""
        tokens, heads, width = query.axes[-3:]
        if 1 in query.tensor.shape[-3:-1]:
            return False
        if has_code_name(heads, HEADS) and not has_code_name(tokens, HEADS):
            return True
        whole = self._readings.wholes.get(heads[0].origin)
        if whole is None:
            is_named = has_code_name(tokens, TIME) and "H" in heads[0].code_names
            return is_named and not self._is_split_with(tokens, width)
        if has_code_name(heads, TIME) or tokens[0].origin in whole.origins:
            return False
        return self._is_split_with(heads, width)

    def _is_split_with(self, axis: Factors, width: Factors) -> bool:
        """Whether both were split from one axis, with `width` innermost, as heads are."""
        whole = self._readings.wholes.get(axis[0].origin)
        last = whole.origins[-1] if whole else axis[0].origin
        return last != axis[0].origin and any(x.origin == last for x in self._with_wholes(width))

    def _with_wholes(self, axis: Factors) -> Iterator[Factor]:
        """An axis's factors, and those that they were split from, as by a rotary embedding."""
        for factor in nested(axis):
            yield factor
            if (whole := self._readings.wholes.get(factor.origin)) and whole.identity is not None:
                yield factor._replace(origin=whole.identity)

    def _onward(self, step: Step) -> Iterator[tuple[Step, Operand]]:
        """The next steps that take a step's result, or one of the same shape made from it."""
        keys, shape = {step.output.key}, step.output.tensor.shape
        for user in self._history.within(range(step.number + 1, step.number + 2 * _MOST_STEPS)):
            if own := next((x for x in user.inputs if x.key in keys), None):
                yield user, own
                if user.output.tensor.shape == shape and not user.fact(Permutes):
                    keys.add(user.output.key)

    def _split_of(self, operand: Operand) -> Step | None:
        """The reshape that split off a tensor's heads, unless more was done in that layout."""
        earlier = operand
        for _ in range(_MOST_STEPS):
            # Views of one tensor with one shape differ in nothing but their variables.
            alike = (x for x in self._history.givers(earlier) if x.output.key == earlier.key)
            named = (x for x in islice(alike, _MOST_STEPS) if x.output.name == earlier.name != "")
            step = next((x for x in named if x.kind is Kind.VIEW), self._history.maker(earlier))
            if step is None or not step.inputs:
                return None
            earlier = step.inputs[0]
            if step.fact(Reshapes) and len(step.inputs[0].axes) < len(step.output.axes):
                is_plain = len(step.output.axes) == len(operand.axes)
                return step if is_plain and call_of(step) else None
            if not (step.fact(Keeps) or step.fact(Permutes)) and step.kind is not Kind.VIEW:
                return None
        return None

    def _edits(
        self, attention: _Attention, given: Sequence[Operand], splits: Sequence[Step | None]
    ) -> list[Edit]:
        """Transpose q, k and v, and the result too unless the code already does."""
        rank = len(attention.query.axes)
        swap = permute_call(attention.scoring, [*range(rank - 3), rank - 2, rank - 3, rank - 1])
        edits: list[Edit | None] = []
        for operand, split in zip(given, splits, strict=True):
            if split and all(splits):
                edits.append(_appended(split, _with_heads_last(split), swap))
            else:
                edits.append(self._swapped_argument(attention, operand, swap))
        if attention.mixing:
            user = next((x for x, _ in self._onward(attention.mixing) if not x.fact(Keeps)), None)
            if user and user.fact(Reshapes) and (call := call_of(user)):
                subject = parenthesised(user, call.subject) + swap
                subject += ".contiguous()" * user.operation.startswith("view")
                edits.append(replace_node(user, call.subject, subject).edit)
        return [*dict.fromkeys(filter(None, edits))] if all(edits) else []

    def _swapped_argument(self, attention: _Attention, operand: Operand, swap: str) -> Edit | None:
        step = attention.mixing if operand is attention.value else attention.scoring
        maker = self._history.maker(operand)
        if operand is attention.key and not attention.scoring.fact(Attends):  # It comes transposed.
            if not (maker and maker.fact(Permutes)):
                return None
            step, operand = maker, maker.inputs[0]
        if step is None or operand not in step.inputs:
            return None
        node = expressions_of(step).get(step.inputs.index(operand))
        return replace_node(step, node, parenthesised(step, node) + swap).edit if node else None


def _with_heads_last(split: Step) -> str:
    """A reshape's code. If it names the heads before the tokens, those two sizes change places."""
    node = split.place.site.node
    assert isinstance(node, ast.Call)
    text = text_of(split, node)
    sizes = getattr(node.args[-1], "elts", node.args) if node.args else []
    if len(sizes) > 3 and HEADS.fullmatch(last_name(sizes[-3])):
        heads, tokens = (text_of(split, each) for each in sizes[-3:-1])
        before, found, after = text.rpartition(f"{heads}, {tokens}")
        return f"{before}{tokens}, {heads}{after}" if found else text
    return text


def _appended(step: Step, text: str, methods: str) -> Edit | None:
    node = step.place.site.node
    return replace_node(step, node, text + methods).edit if isinstance(node, ast.expr) else None
