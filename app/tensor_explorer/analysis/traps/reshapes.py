"""Reshapes that cut across axes, split them in another order, or change the batch."""

import ast
import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice
from math import prod

from ...core import Index, Shape
from ...traces.factors import Factors, Part
from ...traces.links import Link, same_order
from ...traces.model import RESHAPES, Astray, Step, Trap
from .history import History
from .regrouping import Match, Piece, Plan, crossing, cuts, matches, patch_plans, plan_for, simplest
from .rewriting import Rewrite, atom, call_of, method, permuting, rechained, text_of
from .wording import axis_of, shape_of, table, unit

_BATCH = re.compile(r"b|bs|bsz|n_?batch|batch(_?size)?", re.IGNORECASE)
_KEEPS_ORDER = "A reshape moves no axis: it deals the same sequence of elements into new rows."


def reshape_trap(step: Step, history: History) -> Trap | None:
    old, new = step.inputs[0].tensor.shape, step.output.tensor.shape
    if prod(old) != prod(new) or prod(old) < 2 or re.search(r"""["'][FAK]["']""", step.source):
        return None
    # Within einops, only the first reshape can contradict anything, and only by its names.
    is_pattern = any(claim.source == "pattern" and claim.input == 0 for claim in step.claims)
    if not is_pattern and not call_of(step):
        return None
    reshape = _Reshape(step, history)
    return reshape.misnamed() if is_pattern else reshape.misnamed() or reshape.trap()


class _Reshape:
    def __init__(self, step: Step, history: History) -> None:
        self.step, self.history, self.source = step, history, step.inputs[0]
        self.old, self.new = self.source.tensor.shape, step.output.tensor.shape
        self.old_pieces, self.new_pieces = [*self._old_pieces()], [*self._new_pieces()]
        self.crossing = crossing(self.old, self.new)
        self.matches = matches(self.old_pieces, self.new_pieces, self._may_move)
        self.moves = [match for match in self.matches if match.is_moved]

    def misnamed(self) -> Trap | None:
        if any(match.is_by_name for match in self.moves):
            return self._moved(is_certain=not self._has_rival())
        return None

    def trap(self) -> Trap | None:
        if {*cuts(self.old)} <= {*cuts(self.new)} and not self.moves:
            return None
        if {*cuts(self.new)} <= {*cuts(self.old)}:
            return None
        is_named = any(piece.names for piece in self.old_pieces)
        is_toy = not is_named and self.history.is_counting(self.source)
        if sorted(piece.size for piece in self.new_pieces) == self._old_sizes() and self.moves:
            return self._moved(is_certain=not self._has_rival())
        patches = next(patch_plans(self.old, self.new), None)
        if patches and (self._shows_squares(patches) or (self.crossing and not is_toy)):
            return self._patches(patches)
        if is_toy:
            return None
        if self.moves:
            return self._moved(is_certain=not self._has_rival() and not patches)
        if self._changes_batch():
            return self._batch()
        return self._crossed() if self.crossing else None

    def _old_pieces(self) -> Iterator[Piece]:
        """Whole axes, and the factors that were merged into them."""
        ends = cuts(self.old)
        for axis, factors in enumerate(self.source.axes):
            if self.old[axis] == 1:
                continue
            whole = Piece(axis, ends[axis], ends[axis + 1], self.old[axis])
            if len(factors) == 1:
                yield whole._replace(names=factors[0].called)
                yield from self._merged(whole, factors[0].parts)
            else:
                yield whole
                yield from self._merged(whole, factors)

    def _merged(self, whole: Piece, factors: Factors) -> Iterator[Piece]:
        start = whole.start
        for factor in factors:
            piece = Piece(whole.axis, start, start * factor.size, factor.size, factor.called)
            if factor.size > 1 and self.history.stood_alone(factor.origin, self.source):
                yield piece
            else:
                yield from self._merged(piece, factor.parts)
            start *= factor.size

    def _new_pieces(self) -> Iterator[Piece]:
        """As the code asks for them. `T * B` says nothing of their order within the axis."""
        claims = reversed(self.step.claims)
        asked = {x.axis: x.parts for x in claims if x.input is None and x.source != "unpacked"}
        ends = cuts(self.new)
        for axis, size in enumerate(self.new):
            parts = asked.get(axis, ())
            if prod(part.size or 0 for part in parts) != size:
                parts = (Part(parts[0].name if len(parts) == 1 else "", size),)
            for name, own in parts:
                if own and own > 1:
                    names = frozenset(filter(None, [name]))
                    yield Piece(axis, ends[axis], ends[axis + 1], own, names)

    def _old_sizes(self) -> list[int]:
        pieces = self.old_pieces
        return sorted(a.size for a in pieces if not any(a is not b and a.holds(b) for b in pieces))

    @cached_property
    def _written(self) -> Sequence[ast.expr | None]:
        """The expression for each new size."""
        call = call_of(self.step)
        given = call.arguments if call and self.step.operation in ("view", "reshape") else []
        if given and isinstance(given[0], ast.Tuple | ast.List):
            given = given[0].elts
        if len(given) != len(self.new) or any(isinstance(x, ast.Starred) for x in given):
            return [None] * len(self.new)
        return given

    def _is_inferred(self, axis: int) -> bool:
        return isinstance(self._written[axis], ast.UnaryOp)

    def _may_move(self, match: Match) -> bool:
        """Whether equal sizes alone suggest that two pieces are meant to be the same."""
        old, new = match
        shared = {cut for a in self.old_pieces for cut in (a.start, a.end)} & {*cuts(self.new)}
        is_one_run = not any(min(old.start, new.start) < c < max(old.end, new.end) for c in shared)
        is_overruled = old.names and new.names and not self.crossing
        return is_one_run and not is_overruled and not self._is_inferred(new.axis)

    def _has_rival(self) -> bool:
        """Whether an axis that stays could as well be the one that was meant to move."""
        guessed = [match for match in self.matches if not match.is_by_name]
        staying = {m.old.size for m in guessed if not m.is_moved and m.old.start > 1}
        return any(match.is_moved and match.old.size in staying for match in guessed)

    def _shows_squares(self, plan: Plan) -> bool:
        """Whether the rows and columns of patches, and both sides of one, are axes of their own."""
        return {*cuts(plan.moved)[-4:]} <= {*cuts(self.new)} and plan.moved[-1] == plan.moved[-2]

    def _changes_batch(self) -> bool:
        old, new = self.old, self.new
        names = (name for x in self.source.axes[0] for name in (*x.names, *x.called))
        is_batch = any(map(_BATCH.fullmatch, names))
        if (
            new[0] in cuts(old)
            or old[0] in cuts(new)[2:]
            or isinstance(self._written[0], ast.BinOp)
        ):
            return False
        if self._is_inferred(0) and old[-1] % prod(new[1:]) == 0:
            return False  # As in reshape(-1, 4), which lists the boxes of all the pictures.
        return is_batch or len(new) == 2 < len(old)

    def _moved(self, is_certain: bool) -> Trap:
        old, new = min(self.moves, key=lambda match: not match.is_by_name)
        name = min(old.names & new.names or old.names, default="")
        which = name or f"the axis of {old.size}"
        if old.size < self.old[old.axis]:
            title = "A merged axis is split in another order"
            fact = f"{axis_of(self.source, old.axis)} holds {which} in another place"
        else:
            title = f"This reshape cuts across {name or 'an axis'}"
            fact = f"the new axis {new.axis} is not the old {axis_of(self.source, old.axis)}"
        text = f"Was {which} meant to move? {self._change()}, but {fact}. {_KEEPS_ORDER}"
        plan = plan_for(self.old, self.new, self.matches)
        return (
            self._planned(title, text, plan, is_certain) if plan else self._unplanned(title, text)
        )

    def _patches(self, plan: Plan) -> Trap:
        text = (
            f"Were these meant to be square patches? {self._change()}, but each piece is a strip "
            f"of the picture. {_KEEPS_ORDER}"
        )
        # With colours in a flat patch, it is a matter of taste whether they come first or last.
        return self._planned("This reshape cuts strips", text, plan, self._shows_squares(plan))

    def _crossed(self) -> Trap:
        old_axis, new_axis = self.crossing or (0, 0)
        text = (
            f"Were these axes meant to mix? {self._change()}, and the new axis {new_axis} cuts "
            f"across the old {axis_of(self.source, old_axis)}. {_KEEPS_ORDER}"
        )
        return self._unplanned("This reshape cuts across axes", text)

    def _batch(self) -> Trap:
        old, new, call = self.old, self.new, call_of(self.step)
        kept = (old[0], prod(old[1:]))
        text = (
            f"Was each example meant to stay one row? {self._change()}, so a batch of {old[0]} is "
            f"now one of {new[0]}. An example has {kept[1]} elements, and a row {prod(new[1:])}."
        )
        subject = atom(self.step, call.subject) if call else "x"
        is_torch = self.step.output.library == "torch"
        meant = subject + (".flatten(1)" if is_torch else f".reshape(len({subject}), -1)")
        figure, astray = self._astray(same_order(old, kept), kept)
        # Whatever takes the rows expects the wrong width too, so no one edit fixes this.
        return Trap("trap", text, figure, "The batch changes size", meant, None, astray)

    def _change(self) -> str:
        return f"{shape_of(self.source)} became {shape_of(self.step.output)}"

    def _unplanned(self, title: str, text: str) -> Trap:
        text += " To move axes, split them where they are, permute, and then merge."
        axis = (self.crossing or (self.moves[0].old.axis,))[0]
        last = (0,) * (axis + 1) + tuple(size - 1 for size in self.old[axis + 1 :])
        rows = (
            (x, self._landing(x))
            for x in (last, unit(len(self.old), axis, min(self.old[axis] - 1, 1)))
        )
        return Trap("trap", text, table(("element", "lands at"), rows), title)

    def _planned(self, title: str, text: str, plan: Plan, is_certain: bool) -> Trap:
        plan = simplest(plan, self.old, self.new)
        (meant, edit), is_general = self._rewrite(plan)
        figure, astray = self._astray(plan.link(self.old, self.new), self.new)
        # A function or a loop may come here with other sizes.
        is_certain &= is_general or not self.step.place.scopes
        return Trap("trap", text, figure, title, meant, edit if is_certain else None, astray)

    def _rewrite(self, plan: Plan) -> tuple[Rewrite, bool]:
        """Also whether it has the code's own expressions for all its sizes."""
        step, call = self.step, call_of(self.step)
        if call is None:
            return Rewrite(), False
        sizes = [
            text_of(step, x) if x else str(n) for x, n in zip(self._written, self.new, strict=True)
        ]
        name = step.operation if step.operation in RESHAPES else "reshape"
        methods, is_general = permuting(step, plan.order), all(self._written)
        if plan.split == self.old:
            is_general |= plan.moved == self.new
        elif plan.moved == self.new:
            split = (sizes[plan.order.index(axis)] for axis in range(len(sizes)))
            methods = method(name.removesuffix("_as"), split) + methods
        else:
            methods, is_general = method("reshape", plan.split) + methods, False
        if plan.moved != self.new:
            methods += method("reshape", sizes)
        return rechained(step, call, methods), is_general

    def _landing(self, element: Index) -> Index:
        return next(same_order(self.old, self.new).targets(element))

    def _astray(self, meant: Link, shape: Shape) -> tuple[tuple[str, ...], Astray]:
        """Two elements, as near the first as can be, that did not land where they belong."""
        old = self.old
        entries = [(1, axis) for axis in range(len(old))]
        entries += [(entry, axis) for axis, n in enumerate(old) for entry in (n // 2, n - 1)]
        near = dict.fromkeys(unit(len(old), a, entry) for entry, a in entries if entry < old[a])
        places = ((x, self._landing(x), next(meant.targets(x))) for x in near)
        rows = list(islice((row for row in places if row[1] != row[2]), 2))
        kept = {
            new.axis: self.source.axes[a.axis]
            for a, new in self.matches
            if a.size == old[a.axis] == self.new[new.axis]
        }
        axes = tuple(kept.get(n, axis) for n, axis in enumerate(self.step.output.axes))
        astray = Astray(
            0, tuple(row[0] for row in rows), meant, shape, axes if shape == self.new else ()
        )
        return table(("element", "lands at", "belongs at"), rows), astray
