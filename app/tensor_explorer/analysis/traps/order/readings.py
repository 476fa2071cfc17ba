"""Follows how each axis is to be read: which axes were merged into it, and in which order.

A position on a merged axis is like a number, with a *digit* for each axis that went into it.
`Factor.parts` also lists splits made elsewhere in the run, so the digits are followed from tensor
to tensor here.
"""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator, Sequence
from math import prod
from typing import NamedTuple

from ....traces.factors import Factor, Factors
from ....traces.model import Operand, Step, TensorKey
from ....traces.properties import Joins, Recurs
from ....traces.syntax import last_name

AxisKey = tuple[tuple[int, int], ...]
LIKE_COPIES, NO_ORIGIN = -1, -2
"""Origins for factors that a rule makes up: one that copies should line up with, and any other."""
_LETTERS = "ijklmnpq"


class Digit(NamedTuple):
    """A factor of a merged axis, whose entries are `step` apart.

    It `is_known` if it was an axis of its own, or counts copies, on the way to this tensor.
    """

    factor: Factor
    step: int
    is_known: bool = True

    @property
    def size(self) -> int:
        return self.factor.size


class Reading(NamedTuple):
    """The digits of an axis, the outermost first, and the step and axis that merged them.

    One that `is_loose` is of equal pieces that were joined, and has no factors of its own.
    """

    digits: tuple[Digit, ...] = ()
    maker: Step | None = None
    axis: int = 0
    is_loose: bool = False

    @staticmethod
    def of(
        factors: Sequence[Factor], maker: Step | None = None, axis: int = 0, is_loose: bool = False
    ) -> Reading:
        steps = (prod(x.size for x in factors[n + 1 :]) for n in range(len(factors)))
        return Reading(tuple(map(Digit, factors, steps)), maker, axis, is_loose)

    def text(self, labels: Sequence[str]) -> str:
        """The digits' labels and their sizes, such as "B·T (2·5)"."""
        return f"{'·'.join(labels)} ({'·'.join(str(digit.size) for digit in self.digits)})"


class Whole(NamedTuple):
    """An axis that was split into factors with these `origins`."""

    origins: tuple[int, ...]
    size: int
    names: frozenset[str]
    identity: int | None


def axis_key(axis: Iterable[Factor]) -> AxisKey:
    return tuple((factor.origin, factor.size) for factor in axis)


def nested(axis: Iterable[Factor]) -> Iterator[Factor]:
    """Each factor, followed by its parts."""
    for factor in axis:
        yield factor
        if factor.parts:
            yield from nested(factor.parts)


class Readings:
    """The readings of a run's axes, as far as the last step that was given to `follow`."""

    def __init__(self) -> None:
        self.wholes: dict[int, Whole] = {}
        """What each factor was split from, by its origin."""
        self.copies: dict[int, str] = {}
        """The origins of the factors that count copies, each with the variable that gave it."""
        self.axes: dict[TensorKey, Sequence[Factors]] = {}
        self._known: dict[TensorKey, set[int]] = {}
        self._adopted: dict[TensorKey, dict[AxisKey, Reading]] = {}
        self._makers: dict[AxisKey, tuple[Step, int]] = {}
        self._seen: set[int] = set()

    def has_any(self, operand: Operand) -> bool:
        return operand.key in self._known or operand.key in self._adopted

    def own(self, operand: Operand, axis: int) -> Reading:
        """How an axis was merged. It has no digits if it was not."""
        factors = operand.axes[axis]
        if not (known := self._known.get(operand.key)):
            return Reading()
        found = [*_digits(factors, known)]
        if len(found) < 2 or not any(x.origin in known for x in found):
            return Reading()
        reading = Reading.of(found, *self._makers.get(axis_key(found), (None, 0)))
        digits = (x._replace(is_known=x.factor.origin in known) for x in reading.digits)
        return reading._replace(digits=tuple(digits))

    def of(self, operand: Operand, axis: int) -> Reading:
        """The reading that an axis took from one that it met earlier, or else its own."""
        adopted = self._adopted.get(operand.key, {}).get(axis_key(operand.axes[axis]))
        return adopted or self.own(operand, axis)

    def adopt(self, operand: Operand, axis: int, reading: Reading) -> None:
        self._adopted.setdefault(operand.key, {})[axis_key(operand.axes[axis])] = reading

    def forget(self, operand: Operand) -> None:
        """Forget the order in a tensor that a trap has spoilt, so that its users are not blamed."""
        self._known.pop(operand.key, None)
        self._adopted.pop(operand.key, None)

    def follow(self, step: Step, is_scrambled: bool = False) -> None:
        output = step.output
        self.axes[output.key] = output.axes
        if not is_scrambled:
            self._note_splits(step)
            self._note_merges(step)
        keys = {*map(axis_key, output.axes)} if self._adopted else set()
        for operand in step.inputs:
            for key, reading in self._adopted.get(operand.key, {}).items():
                if key in keys:
                    self._adopted.setdefault(output.key, {}).setdefault(key, reading)
        if len(step.inputs) > 1 and (join := step.fact(Joins)) and not join.is_new:
            self._note_pieces(step, join.axis)
        elif len(step.inputs) > 1 and (recurs := step.fact(Recurs)) and not recurs.is_one_way:
            self._note_directions(step, recurs.time)

    def _note_splits(self, step: Step) -> None:
        """Note the axes that are new in a step's result, and what they were split from."""
        output = step.output
        axes = (x for x in output.axes if len(x) == 1 or any(each.is_count for each in x))
        new = {x.origin: x for axis in axes for x in axis if x.origin not in self._seen}
        self._seen.update(new)
        for origin, factor in new.items():
            if factor.is_count and len({each.key for each in step.inputs}) == 1:
                self.copies[origin] = _variable_for(step, factor)
        for axis in step.inputs[0].axes if new and step.inputs else ():
            splits = [(x.parts, x.code_names, x.identity) for x in nested(axis) if x.parts]
            for parts, names, identity in [*splits, (axis, frozenset[str](), None)]:
                origins = tuple(x.origin for x in parts)
                if len(parts) > 1 and all(origin in new for origin in origins):
                    whole = Whole(origins, prod(x.size for x in parts), names, identity)
                    self.wholes |= dict.fromkeys(origins, whole)

    def _note_merges(self, step: Step) -> None:
        output = step.output
        merged = [(n, x) for n, x in enumerate(output.axes) if len(x) > 1 or x[0].parts]
        if not merged:
            return
        given = {x[0].origin for each in step.inputs for x in each.axes if len(x) == 1}
        given.update(*(self._known.get(each.key, ()) for each in step.inputs))
        known: set[int] = set()
        for number, axis in merged:
            inside = [*nested(axis)]
            own = {x.origin for x in inside if x.size > 1 and (x.is_count or x.origin in given)}
            # Parts that are back in their order are just the axis that they came from.
            for parts, origin in [(axis, None), *((x.parts, x.origin) for x in inside if x.parts)]:
                if restored := self._restored(parts):
                    own -= restored
                    own |= {origin} if origin is not None and restored & given else set()
            if len(axis) == 1:
                own.discard(axis[0].origin)
            if own:
                self._makers.setdefault(axis_key(_digits(axis, own)), (step, number))
                known |= own
        if known:
            self._known[output.key] = known

    def _restored(self, parts: Factors) -> set[int]:
        origins = tuple(x.origin for x in parts)
        wholes = ((n, self.wholes[x].origins) for n, x in enumerate(origins) if x in self.wholes)
        return {x for n, own in wholes if origins[n : n + len(own)] == own for x in own}

    def _note_pieces(self, step: Step, axis: int) -> None:
        """Read a join of equal pieces as count · piece, where its factors do not say so."""
        whole, *others = step.output.axes[axis]
        shape, *unequal = {x.tensor.shape for x in step.inputs}
        if others or unequal or len(shape) != len(step.output.axes):
            return
        piece = Factor(whole.size // len(step.inputs), NO_ORIGIN, NO_ORIGIN)
        # The halves of one axis, as in a rotary embedding, are as alike as copies are.
        origin = LIKE_COPIES if step.inputs[0].axes[axis][0].origin == whole.origin else NO_ORIGIN
        count = Factor(len(step.inputs), origin, origin, is_count=True)
        if piece.size > 1:
            self.adopt(step.output, axis, Reading.of([count, piece], step, axis, is_loose=True))

    def _note_directions(self, step: Step, time: int) -> None:
        """A two-way recurrence gives directions·features, and last states as layers·directions."""
        output = step.output
        is_states = output.axes[time][0].identity != step.inputs[0].axes[time][0].identity
        axis = 0 if is_states else len(output.axes) - 1
        half = Factor(output.tensor.shape[axis] // 2, NO_ORIGIN, NO_ORIGIN, "layers" * is_states)
        factors = [half, Factor(2, NO_ORIGIN, NO_ORIGIN, "directions")]
        if half.size > 1 and 2 * half.size == output.tensor.shape[axis]:
            self.adopt(output, axis, Reading.of(factors[:: 1 if is_states else -1], is_loose=True))

    def labels(self, *readings: Reading) -> list[list[str]]:
        """A word for each digit. Those without a name get letters, which the readings share."""
        letters: dict[tuple[str, int], str] = {}
        is_one_tensor = set.intersection(*({x.factor.origin for x in y.digits} for y in readings))

        def label(factor: Factor, digits: Sequence[Digit]) -> str:
            if factor.origin in self.copies:
                return self.copies[factor.origin] or "copy"
            if factor.name or factor.is_count:
                return factor.name or "part"
            rivals = [x for x in digits if x.size == factor.size and not x.factor.is_count]
            own = factor.origin if is_one_tensor else factor.identity
            key = ("factor", own) if len(rivals) > 1 else ("size", factor.size)
            return letters.setdefault(key, _LETTERS[len(letters) % len(_LETTERS)])

        return [[label(x.factor, each.digits) for x in each.digits] for each in readings]


def _digits(axis: Factors, known: set[int]) -> Iterator[Factor]:
    for factor in axis:
        if factor.parts and any(x.origin in known for x in nested(factor.parts)):
            yield from _digits(factor.parts, known)
        elif factor.size > 1:
            yield factor


def _variable_for(step: Step, count: Factor) -> str:
    """The variable or attribute among a call's arguments that gave a count, or ""."""
    call = step.place.site.node
    given = [*call.args, *call.keywords] if isinstance(call, ast.Call) else []
    names = (last_name(node) for each in given for node in ast.walk(each))
    fitting = (name for name in names if count.size in (step.integers or {}).get(name, ()))
    return max(fitting, key=count.code_names.__contains__, default="")
