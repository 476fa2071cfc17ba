"""Matches the axes that go into a reshape with those that come out, by their names and sizes."""

import ast
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import islice
from math import prod

from ....traces.factors import ClaimedFactor, Factor
from ....traces.model import Step
from ....traces.properties import Keeps, Recurs
from ..fixes import call_of
from ..history import History
from ..roles import BATCH, CHANNELS, SIDE, has_name
from .readings import NO_ORIGIN, Digit, Readings
from .reshape_plans import (
    Extent,
    ExtentMatch,
    crossing,
    cuts,
    matches,
)

_TOKENS = re.compile(r"(n_|num_)?(patches|tokens)|seq(uence)?_?(len|length)?", re.I)


class MatchedReshape:
    """One reshape: its old and new axes, and how they match.

    An *extent* is an axis, or one of the axes that were merged into it: see `reshape_plans.py`.
    """

    def __init__(self, step: Step, history: History, readings: Readings) -> None:
        self.readings = readings
        self.step, self.history, self.source = step, history, step.inputs[0]
        self.old, self.new = self.source.tensor.shape, step.output.tensor.shape
        self.old_extents, self.new_extents = [*self._old_extents()], [*self._new_extents()]
        self.crossing = crossing(self.old, self.new)
        self.matches = matches(self.old_extents, self.new_extents, self._may_move, self._rank)
        self.moves = [match for match in self.matches if match.is_moved]

    def _old_extents(self) -> Iterator[Extent]:
        """The input's axes and the parts merged into them, in order."""
        ends = cuts(self.old)
        for axis, factors in enumerate(self.source.axes):
            if self.old[axis] == 1:
                continue
            names = _names_of(factors[0]) if len(factors) == 1 else frozenset()
            yield Extent(axis, ends[axis], ends[axis + 1], self.old[axis], names)
            yield from (extent for digit, extent in self.digits(axis) if digit.is_known)

    def digits(self, axis: int) -> Iterator[tuple[Digit, Extent]]:
        reading, end = self.readings.own(self.source, axis), cuts(self.old)[axis + 1]
        if not reading.digits:
            met = self.readings.of(self.source, axis)
            is_copied = any(x.factor.is_count and x.factor.origin != NO_ORIGIN for x in met.digits)
            # Features that met repeated ones, as rotary angles are, may still be split in any way.
            reading = reading if is_copied and axis else met
        for digit in reading.digits:
            stop, names = end // digit.step, _names_of(digit.factor)
            if count := self.readings.copies.get(digit.factor.origin):
                names = frozenset([count])
            yield digit, Extent(axis, stop // digit.size, stop, digit.size, names)

    def _new_extents(self) -> Iterator[Extent]:
        """The output's axes as the code names them. Both factors of `T * B` span its whole axis."""
        claims = reversed(self.step.claims)
        asked = {x.axis: x.parts for x in claims if x.input is None and x.source != "unpacked"}
        ends = cuts(self.new)
        for axis, size in enumerate(self.new):
            parts = asked.get(axis, ())
            if prod(part.size or 0 for part in parts) != size:
                parts = (ClaimedFactor(parts[0].name if len(parts) == 1 else "", size),)
            for name, own in parts:
                if own and own > 1:
                    names = _with_synonyms(filter(None, [name])) | self._measured(axis)
                    yield Extent(axis, ends[axis], ends[axis + 1], own, names)

    def _measured(self, axis: int) -> frozenset[str]:
        """The names of the axis that a new size was read from, as in `x.size(0)`."""
        for each in self.step.sizes_read:
            key = each.storage_number, each.layout
            if each.axis == axis and (axes := self.readings.axes.get(key)):
                factor, *others = axes[each.their_axis]
                return frozenset() if others else _names_of(factor)
        # A recurrent layer's last states have the batch second, and a classifier needs it first.
        if axis == 0 and len(self.new) == 2 and self.old[1:2] == self.new[:1]:
            makers = islice(self.history.ancestors(self.source), 3)
            maker = next((x for x in makers if not x.fact(Keeps)), None)
            if maker and (fact := maker.fact(Recurs)) and fact.batch is not None:
                batch = maker.inputs[0].axes[fact.batch]
                if batch[0].identity == self.source.axes[1][0].identity:
                    return _names_of(self.source.axes[1][0])
        return frozenset()

    def has_old_sizes(self) -> bool:
        """Whether the new sizes are the old ones, or those merged into them, in some order."""
        old = self.old_extents
        smallest = (a.size for a in old if not any(a is not b and a.holds(b) for b in old))
        return sorted(smallest) == sorted(extent.size for extent in self.new_extents)

    @cached_property
    def written(self) -> Sequence[ast.expr | None]:
        """The expression for each new size."""
        call = call_of(self.step)
        given = call.arguments if call and self.step.operation in ("view", "reshape") else []
        if given and isinstance(given[0], ast.Tuple | ast.List):
            given = given[0].elts
        if len(given) != len(self.new) or any(isinstance(x, ast.Starred) for x in given):
            return [None] * len(self.new)
        return given

    def is_inferred(self, axis: int) -> bool:
        return isinstance(self.written[axis], ast.UnaryOp)

    def _may_move(self, match: ExtentMatch) -> bool:
        """Whether equal sizes alone suggest that two extents are meant to be the same."""
        old, new = match
        shared = {cut for a in self.old_extents for cut in (a.start, a.end)} & {*cuts(self.new)}
        is_one_run = not any(min(old.start, new.start) < c < max(old.end, new.end) for c in shared)
        is_swap = old.size < self.old[old.axis] and self.has_old_sizes()
        is_overruled = old.words and new.words and not (self.crossing or is_swap)
        return is_one_run and not is_overruled and self._is_chosen(match) and not self._is_free(old)

    def _is_free(self, old: Extent) -> bool:
        """Whether a size that equals this one is likely to be chance."""
        if self.has_old_sizes():
            return False
        # Tensors that were joined may be dealt out anew, as in a channel shuffle.
        counts = (x.factor for x, _ in self.digits(old.axis) if x.factor.is_count)
        is_joined = any(count.origin not in self.readings.copies for count in counts)
        if is_joined and old.axis and old.size < self.old[old.axis]:
            return True
        holders = [x.axis for x in self.new_extents if x.holds(old)]
        if any(_divides(self.written[axis]) for axis in holders):
            return True
        # As the height is in `(N, H, W, 4 * anchors)` to `(N, -1, 4)`.
        own = self.source.axes[old.axis]
        is_side = self.old[1:].count(old.size) > 1 and not has_name(own, CHANNELS)
        return (is_side or has_name(own, SIDE)) and any(map(self.is_inferred, holders))

    def _is_chosen(self, match: ExtentMatch) -> bool:
        """Whether a new size says anything. A -1 does if the reshape cuts old axes oddly."""
        new, ends = match.new, cuts(self.old)
        if not self.is_inferred(new.axis):  # One that is worked out may equal another by chance.
            return bool(self.crossing) or not _divides(self.written[new.axis])
        if "batch" in match.old.names and new.end not in ends:
            return True
        sides = [has_name(each, SIDE) for each in self.source.axes[match.old.axis + 1 :]]
        if sides == [True, True] and any(
            x.overlaps(match.old) and any(map(_TOKENS.fullmatch, x.words)) for x in self.new_extents
        ):
            return True  # Tokens are cut from the pixels, and groups from the channels.
        if any(x.words and x.holds(match.old) and x.end not in ends for x in self.new_extents[1:]):
            return not isinstance(self.written[new.axis - 1], ast.BinOp)  # Unlike `T * heads`.
        straddling = (x for x in self.new_extents if x.start not in ends or x is new)
        return new.end not in ends and any(
            x.start < cut < x.end and x.end not in ends for x in straddling for cut in ends[2:]
        )

    def rivals(self) -> list[ExtentMatch]:
        """The other matches that fit a moved axis as well as the one that was taken."""
        guessed = [match for match in self.matches if not match.is_by_name]
        taken = [match.new for match in self.matches]
        return [
            ExtentMatch(match.old, new)
            for match in guessed
            for new in self.new_extents
            if match.is_moved and new.size == match.new.size and new not in taken
            if self._rank(ExtentMatch(match.old, new)) == self._rank(match)
        ]

    def _rank(self, match: ExtentMatch) -> bool:
        """Of two sizes that fit, a -1 is the likelier to stand for an axis that was there."""
        return not self.is_inferred(match.new.axis)

    def is_ambiguous(self) -> bool:
        """Whether an axis that stays could as well be the one that was meant to move."""
        guessed = [match for match in self.matches if not match.is_by_name]
        staying = {m.old.size for m in guessed if not m.is_moved and m.old.start > 1}
        return any(match.is_moved and match.old.size in staying for match in guessed)


def _divides(size: ast.expr | None) -> bool:
    return isinstance(size, ast.BinOp) and isinstance(size.op, ast.FloorDiv)


def _with_synonyms(names: Iterable[str]) -> frozenset[str]:
    own = frozenset(names)
    return own | {"batch"} if any(BATCH.fullmatch(x) and len(x) > 1 for x in own) else own


def _names_of(factor: Factor) -> frozenset[str]:
    """The code's names for a factor, its role as a batch, and a mark of its identity."""
    roles = {"batch"} & {*factor.names} if not factor.code_names else set()
    return _with_synonyms(factor.code_names) | roles | {f"#{factor.identity}"}
