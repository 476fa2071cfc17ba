"""Finds traps (likely mistakes) in reshapes that mix up or reorder axes, or change the batch."""

import ast
from dataclasses import replace
from itertools import islice
from math import prod

from ....core import Index, Shape
from ....traces.links import Link, same_order
from ....traces.model import Edit, Kind, MisplacedElements, Step, Trap
from ....traces.properties import Joins, Pads, Reshapes
from ....traces.syntax import text_of
from ..fixes import Rewrite, call_of, method_call, parenthesised, permute_call, replace_call
from ..formatting import axis_of, index_along, shape_of, table
from ..history import History
from ..pairs import counts
from ..roles import BATCH, CHANNELS, SIDE, has_name
from .extents import MatchedReshape
from .readings import Readings
from .reshape_plans import (
    Extent,
    ExtentMatch,
    MovePlan,
    cuts,
    patch_plans,
    plan_for,
    simplify,
)

_KEEPS_ORDER = "A reshape moves no axis: it deals the same sequence of elements into new rows."


def reshape_trap(step: Step, history: History, readings: Readings) -> Trap | None:
    fact, size = step.fact(Reshapes), step.output.tensor.layout.size
    if not fact or fact.is_fortran or size < 2 or step.inputs[0].tensor.layout.size != size:
        return None
    if _shifts_rows(step, history):
        return None
    reshape = _Reshape(step, history, readings)
    return reshape.trap_by_wholes() or reshape.trap_by_names() or reshape.trap_by_sizes()


def _shifts_rows(step: Step, history: History) -> bool:
    """Whether it is part of the trick that shifts each row by one more: pad, reshape and slice."""
    for maker in islice(history.ancestors(step.inputs[0]), 4):
        old = [each.tensor.shape for each in maker.inputs]
        if pads := maker.fact(Pads):
            return not any(map(any, pads.margins[:-2])) and sum(map(sum, pads.margins)) == 1
        if join := maker.fact(Joins):
            is_last = join.axis == len(maker.output.axes) - 1 and not join.is_new
            return is_last and len(old) == 2 and sum(shape[-1:] == (1,) for shape in old) == 1
        if maker.kind is not Kind.VIEW:
            break
    return False


class _Reshape(MatchedReshape):
    """Judges a reshape, by the axes that it seems to move, and words its trap."""

    def trap_by_names(self) -> Trap | None:
        if any(match.is_by_name for match in self.moves):
            return self._moved_axis_trap(is_certain=not self.is_ambiguous())
        return None

    def trap_by_wholes(self) -> Trap | None:
        """Flag an axis that is put back from the wrong parts, as windows are without a permute."""
        digits = [pair for axis in range(len(self.old)) for pair in self._pieces(axis)]
        extents, ends = dict(digits), {cut for _, x in digits for cut in (x.start, x.end)}
        wholes = dict.fromkeys(filter(None, map(self.readings.wholes.get, extents)))
        found, free, is_wrong = [], [*self.new_extents], False
        for whole in (each for each in wholes if all(x in extents for x in each.origins)):
            fitting = [new for new in free if new.size == whole.size]
            new = max(fitting, key=lambda each: bool(each.names & whole.names), default=None)
            if new is None:
                continue
            free.remove(new)
            own = [ExtentMatch(extents[origin], new) for origin in whole.origins]
            is_meant = bool(new.names & whole.names) or not {new.start, new.end} <= ends
            is_wrong |= is_meant and any(match.is_moved for match in own)
            found += own
        if not is_wrong or len(free) > len(self.new_extents) - 2:
            return None
        title = "An axis is put back from the wrong parts"
        text = (
            f"Were the pieces meant to go back where they came from? {self._change()}, but the "
            f"parts of the axis that was split are no longer side by side. {_KEEPS_ORDER}"
        )
        self.matches, self.moves = found, [match for match in found if match.is_moved]
        if plan := plan_for(self.old, self.new, found):
            return self._trap_with_plan(title, text, plan, is_certain=True)
        return self._trap_without_plan(title, text)

    def _pieces(self, axis: int) -> list[tuple[int, Extent]]:
        """The digits of an axis, or else the axis itself, each with its origin."""
        start, end = cuts(self.old)[axis : axis + 2]
        whole = self.source.axes[axis][0].origin, Extent(axis, start, end, self.old[axis])
        return [(digit.factor.origin, extent) for digit, extent in self.digits(axis)] or [whole]

    def trap_by_sizes(self) -> Trap | None:
        if {*cuts(self.old)} <= {*cuts(self.new)} and not self.moves:
            return None
        if {*cuts(self.new)} <= {*cuts(self.old)}:
            return None
        is_named = any(extent.words for extent in self.old_extents)
        is_toy = not is_named and self.history.is_arange(self.source)
        if self._is_undone():
            return None
        if self.has_old_sizes() and self.moves:
            return self._moved_axis_trap(is_certain=not self.is_ambiguous())
        is_merged = any(extent.size < self.old[extent.axis] for extent in self.old_extents)
        plans = patch_plans(self.old, self.new) if self.crossing or not is_merged else iter(())
        patches = next(plans, None)
        if patches and (self._shows_squares(patches) or (self.crossing and not is_toy)):
            return self._patches_trap(patches)
        if is_toy:
            return None
        if self.moves:
            return self._moved_axis_trap(is_certain=not self.is_ambiguous() and not patches)
        if self._changes_batch():
            return self._batch_trap()
        if not self.crossing and self._cuts_picture():
            inside = next(n for n, x in enumerate(cuts(self.new)[1:]) if x > cuts(self.old)[-3])
            self.crossing = len(self.old) - 3, inside
        return self._crossing_trap() if self.crossing else None

    def _is_undone(self) -> bool:
        """Whether a grid of positions is read only once later views have merged the new axes.

        For other data, a permute may have been meant to come before the merge.
        """
        step, history, old = self.step, self.history, {*self.source.tensor.layout.strides}
        if step.kind is not Kind.VIEW or not self.crossing or not counts(self.source, history):
            return False
        ends = [x.tensor.layout for _, x in history.ahead(step, lambda x: x.kind is Kind.VIEW)]
        strides = {y for x in ends for size, y in zip(x.shape, x.strides, strict=True) if size > 1}
        return bool(ends) and strides <= old and not history.is_shown(step)

    def _cuts_picture(self) -> bool:
        """Whether new axes run from the channels of a picture into the middle of its rows."""
        roles = zip((-3, -2, -1), (CHANNELS, SIDE, SIDE), strict=True)
        if (
            len(self.old) < 3
            or 1 in self.old[-3:]
            or not all(has_name(self.source.axes[n], x) for n, x in roles)
        ):
            return False
        channels, rows, end = cuts(self.old)[-3:]
        new = cuts(self.new)
        return channels not in new and rows not in new and any(channels < x < end for x in new)

    def _shows_squares(self, plan: MovePlan) -> bool:
        """Whether the new shape has square patches, as in (..., rows, columns, side, side)."""
        return {*cuts(plan.moved)[-4:]} <= {*cuts(self.new)} and plan.moved[-1] == plan.moved[-2]

    def _changes_batch(self) -> bool:
        old, new = self.old, self.new
        if (
            new[0] in {*cuts(old), *(extent.end for extent in self.old_extents)}
            or old[0] in cuts(new)[2:]
            or isinstance(self.written[0], ast.BinOp)
        ):
            return False
        kept = len(new) - 2
        if 0 < kept < len(old) - 1 and new[2:] == old[-kept:] and old[-kept - 1] % new[1] == 0:
            return False  # As (B, heads·T, T) becomes (B·heads, T, T).
        first = self.source.axes[0]
        if all(x.code_names for x in first) and new[0] in cuts(tuple(x.size for x in first)):
            return False  # As (B·K, V) becomes (B, K·V), where B·K was made as one axis.
        if self.is_inferred(0) and old[-1] % prod(new[1:]) == 0:
            return False  # As in reshape(-1, 4), which lists the boxes of all the pictures.
        return any(has_name([x], BATCH) for x in first) or len(new) == 2 < len(old)

    def _moved_axis_trap(self, is_certain: bool) -> Trap:
        old, new = min(self.moves, key=lambda match: not match.is_by_name)
        name = min(old.words & new.words or old.words, key=lambda x: x == "batch", default="")
        which = name or f"the axis of {old.size}"
        if old.size < self.old[old.axis]:
            title = "A merged axis is split in another order"
            fact = f"{axis_of(self.source, old.axis)} holds {which} in another place"
        else:
            title = f"This reshape cuts across {name or 'an axis'}"
            fact = f"the new axis {new.axis} is not the old {axis_of(self.source, old.axis)}"
        text = f"Was {which} meant to move? {self._change()}, but {fact}. {_KEEPS_ORDER}"
        plan = plan_for(self.old, self.new, self.matches)
        if plan is None:
            return self._trap_without_plan(title, text)
        rivals = self.rivals()
        trap = self._trap_with_plan(title, text, plan, is_certain and len(rivals) < 2)
        if trap.fix and not rivals and self._swaps_sides(old.axis):
            resized = self._resized(plan)
            return replace(trap, fix=resized, other_fix=trap.fix) if resized else trap
        if not (rivals and trap.fix):
            return trap
        others = [rivals[0] if match.old is rivals[0].old else match for match in self.matches]
        plan = plan_for(self.old, self.new, others)
        other = self._trap_with_plan(title, text, plan, is_certain).fix if plan else None
        return replace(trap, fix=trap.fix if other else None, other_fix=other)

    def _swaps_sides(self, axis: int) -> bool:
        """Whether a flat grid is split as (W, H). Either its sizes or its axes should swap."""
        names = [digit.factor.names for digit, _ in self.digits(axis)]
        is_grid = len(names) == 2 and all(any(map(SIDE.fullmatch, each)) for each in names)
        return is_grid and len(self.moves) == 2 and self.has_old_sizes() and all(self.written)

    def _resized(self, plan: MovePlan) -> Edit | None:
        """The same reshape, with its sizes in the order that the elements have."""
        plan, call = simplify(plan, self.old, self.new), call_of(self.step)
        sizes = [text_of(self.step, size) for size in self.written if size]
        if call is None or plan.moved != self.new:
            return None
        split = (sizes[plan.order.index(axis)] for axis in range(len(sizes)))
        return replace_call(self.step, call, method_call(self.step.operation, split)).edit

    def _patches_trap(self, plan: MovePlan) -> Trap:
        text = (
            f"Were these meant to be square patches? {self._change()}, but each piece is a strip "
            f"of the picture. {_KEEPS_ORDER}"
        )
        # With colours in a flat patch, it is a matter of taste whether they come first or last.
        return self._trap_with_plan(
            "This reshape cuts strips", text, plan, self._shows_squares(plan)
        )

    def _crossing_trap(self) -> Trap:
        """The trap for a new axis that cuts across an old one, as in (2, 3) to (3, 2)."""
        old_axis, new_axis = self.crossing or (0, 0)
        text = (
            f"Were these axes meant to mix? {self._change()}, and the new axis {new_axis} cuts "
            f"across the old {axis_of(self.source, old_axis)}. {_KEEPS_ORDER}"
        )
        return self._trap_without_plan("This reshape cuts across axes", text)

    def _batch_trap(self) -> Trap:
        old, new, call = self.old, self.new, call_of(self.step)
        kept = (old[0], prod(old[1:]))
        text = (
            f"Was each example meant to stay one row? {self._change()}, so a batch of {old[0]} is "
            f"now one of {new[0]}. An example has {kept[1]} elements, and a row {prod(new[1:])}."
        )
        subject = parenthesised(self.step, call.subject) if call else "x"
        is_torch = self.step.output.library == "torch"
        methods = ".flatten(1)" if is_torch else f".reshape(len({subject}), -1)"
        meant, edit = replace_call(self.step, call, methods) if call else Rewrite()
        figure, misplaced = self._find_misplaced(same_order(old, kept), kept)
        return Trap(
            text,
            figure,
            kind="batch-resized",
            title="The batch changes size",
            meant=meant,
            fix=edit,
            misplaced=misplaced,
        )

    def _change(self) -> str:
        """The change of shape in words, such as "(2, 3) became (3, 2)"."""
        return f"{shape_of(self.source)} became {shape_of(self.step.output)}"

    def _trap_without_plan(self, title: str, text: str) -> Trap:
        text += " To move axes, split them where they are, permute, and then merge."
        axis = (self.crossing or (self.moves[0].old.axis,))[0]
        last = (0,) * (axis + 1) + tuple(size - 1 for size in self.old[axis + 1 :])
        rows = (
            (x, self._landing(x))
            for x in (last, index_along(len(self.old), axis, min(self.old[axis] - 1, 1)))
        )
        return Trap(
            text, table(("element", "lands at"), rows), kind="reshape-scramble", title=title
        )

    def _trap_with_plan(self, title: str, text: str, plan: MovePlan, is_certain: bool) -> Trap:
        plan = simplify(plan, self.old, self.new)
        (meant, edit), is_general = self._rewrite(plan)
        figure, misplaced = self._find_misplaced(plan.link(self.old, self.new), self.new)
        # A function or a loop may come here with other sizes.
        is_certain &= is_general or not self.step.place.scopes
        return Trap(
            text,
            figure,
            kind="reshape-scramble",
            title=title,
            meant=meant,
            fix=edit if is_certain else None,
            misplaced=misplaced,
        )

    def _rewrite(self, plan: MovePlan) -> tuple[Rewrite, bool]:
        """Write a plan as code, and say whether it has the code's own expression for every size."""
        step, call = self.step, call_of(self.step)
        if call is None:
            return Rewrite(), False
        sizes = [
            text_of(step, x) if x else str(n) for x, n in zip(self.written, self.new, strict=True)
        ]
        name = "view" if step.operation.startswith("view") else "reshape"
        methods, is_general = permute_call(step, plan.order), all(self.written)
        if plan.split == self.old:
            is_general |= plan.moved == self.new
        elif plan.moved == self.new:
            split = (sizes[plan.order.index(axis)] for axis in range(len(sizes)))
            methods = method_call(name, split) + methods
        else:
            methods, is_general = method_call("reshape", plan.split) + methods, False
        if plan.moved != self.new:
            methods += method_call("reshape", sizes)
        return replace_call(step, call, methods), is_general

    def _landing(self, element: Index) -> Index:
        """The index that an input element has after the reshape."""
        return next(same_order(self.old, self.new).targets(element))

    def _find_misplaced(
        self, meant: Link, shape: Shape
    ) -> tuple[tuple[str, ...], MisplacedElements]:
        """Find two early elements that did not land where they belong, and make their table."""
        old = self.old
        entries = [(1, axis) for axis in range(len(old))]
        entries += [(entry, axis) for axis, n in enumerate(old) for entry in (n // 2, n - 1)]
        near = dict.fromkeys(
            index_along(len(old), a, entry) for entry, a in entries if entry < old[a]
        )
        places = ((x, self._landing(x), next(meant.targets(x))) for x in near)
        rows = list(islice((row for row in places if row[1] != row[2]), 2))
        kept = {
            new.axis: self.source.axes[a.axis]
            for a, new in self.matches
            if a.size == old[a.axis] == self.new[new.axis]
        }
        axes = tuple(kept.get(n, axis) for n, axis in enumerate(self.step.output.axes))
        misplaced = MisplacedElements(
            0, tuple(row[0] for row in rows), meant, shape, axes if shape == self.new else ()
        )
        return table(("element", "lands at", "belongs at"), rows), misplaced
