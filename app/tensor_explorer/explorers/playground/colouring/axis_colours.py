"""Gives the axes of a run their tones, as one colours a map: neighbours differ where they can."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable

from ....scene.text import AXIS_TONES
from ....traces.factors import Factors, axis_name


class Tones:
    """Axes are of one family, which has one tone, if they have the same name or identity."""

    def __init__(self, tensors: Iterable[tuple[Factors, ...]]) -> None:
        distinct = [*dict.fromkeys(tensors)]
        axes = dict.fromkeys(axis for tensor in distinct for axis in tensor)
        axes |= dict.fromkeys((factor,) for axis in axes for factor in axis)
        self._leaders: dict[Hashable, Hashable] = {}
        for axis in axes:
            if name := axis_name(axis):
                self._join(_identity(axis), name)
        families = {axis: self._leader(_identity(axis)) for axis in axes}

        neighbours: dict[Hashable, set[Hashable]] = defaultdict(set)
        places: dict[Hashable, int] = {}
        for tensor in distinct:
            own = [families[axis] for axis in tensor]
            for place, family in enumerate(own):
                neighbours[family].update(own)
                places.setdefault(family, place)

        # Names choose first, and take the tones that no other name has.
        self._numbers: dict[Hashable, int] = {}
        names: Counter[int] = Counter()
        for axis in sorted(axes, key=lambda axis: (not axis_name(axis), len(axis) > 1)):
            if (family := families[axis]) in self._numbers:
                continue
            taken = [*map(self._numbers.get, neighbours[family])]
            is_named = len(axis) == 1 and bool(axis[0].name)
            wish = places.get(family, 0)
            if axis_name(axis):  # A merged axis looks like its outermost factor.
                wish = self._numbers.get(families[axis[:1]], wish)
            order = [(wish + step) % AXIS_TONES for step in range(AXIS_TONES)]
            number = min(order, key=lambda n: (taken.count(n), names[n] if is_named else 0))
            self._numbers[family] = number
            names[number] += is_named

    def _leader(self, key: Hashable) -> Hashable:
        while key in self._leaders:
            key = self._leaders[key]
        return key

    def _join(self, first: Hashable, second: Hashable) -> None:
        if (one := self._leader(first)) != (other := self._leader(second)):
            self._leaders[one] = other

    def of(self, axis: Factors, place: int = 0) -> str:
        """An axis that the run does not have goes by its name, or else by its `place`."""
        families = map(self._leader, (_identity(axis), axis_name(axis)))
        known = (self._numbers[family] for family in families if family in self._numbers)
        return f"axis-{next(known, place % AXIS_TONES)}"


def _identity(axis: Factors) -> tuple[int, ...]:
    return tuple(factor.identity for factor in axis)
