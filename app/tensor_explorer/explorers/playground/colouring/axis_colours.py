"""Assigns theme colours to the tensor axes of a recorded run (a trace), by graph colouring."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable

from ....scene.text import AXIS_COLOURS
from ....traces.factors import Factors, axis_name


class AxisColours:
    """The theme colour of each axis in a trace, chosen greedily.

    Axes that share a name, or that the code lines up, form a *family*, which has one colour.
    Families in the same tensor get different colours where there are enough.
    """

    def __init__(self, tensors: Iterable[tuple[Factors, ...]]) -> None:
        distinct = [*dict.fromkeys(tensors)]
        axes = dict.fromkeys(axis for tensor in distinct for axis in tensor)
        axes |= dict.fromkeys((factor,) for axis in axes for factor in axis)
        self._parents: dict[Hashable, Hashable] = {}
        for axis in axes:
            if name := axis_name(axis):
                self._union(_identity(axis), name)
        families = {axis: self._root(_identity(axis)) for axis in axes}

        neighbours: dict[Hashable, set[Hashable]] = defaultdict(set)
        places: dict[Hashable, int] = {}
        for tensor in distinct:
            own = [families[axis] for axis in tensor]
            for place, family in enumerate(own):
                neighbours[family].update(own)
                places.setdefault(family, place)

        # Named axes go first, and prefer colours that no other name has.
        self._numbers: dict[Hashable, int] = {}
        names: Counter[int] = Counter()
        for axis in sorted(axes, key=lambda axis: (not axis_name(axis), len(axis) > 1)):
            if (family := families[axis]) in self._numbers:
                continue
            taken = [*map(self._numbers.get, neighbours[family])]
            is_named = len(axis) == 1 and bool(axis[0].name)
            preferred = places.get(family, 0)
            if axis_name(axis):  # A merged axis looks like its outermost factor.
                preferred = self._numbers.get(families[axis[:1]], preferred)
            order = [(preferred + step) % AXIS_COLOURS for step in range(AXIS_COLOURS)]
            number = min(order, key=lambda n: (taken.count(n), names[n] if is_named else 0))
            self._numbers[family] = number
            names[number] += is_named

    def _root(self, key: Hashable) -> Hashable:
        while key in self._parents:
            key = self._parents[key]
        return key

    def _union(self, first: Hashable, second: Hashable) -> None:
        if (one := self._root(first)) != (other := self._root(second)):
            self._parents[one] = other

    def of(self, axis: Factors, place: int = 0) -> str:
        """An axis's colour. An unknown axis is coloured by its name, or else its number `place`."""
        families = map(self._root, (_identity(axis), axis_name(axis)))
        known = (self._numbers[family] for family in families if family in self._numbers)
        return f"axis-{next(known, place % AXIS_COLOURS)}"


def _identity(axis: Factors) -> tuple[int, ...]:
    return tuple(factor.identity for factor in axis)
