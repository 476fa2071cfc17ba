"""Collects the names that the code gives to factors (axes or their parts), and resolves them.

Each naming is a claim. It holds for the whole run, even before the line that makes it.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterator, Sequence
from functools import cache, lru_cache
from math import prod

from ..factors import ClaimedFactor, ClaimSource, Factor, NameClaim
from .factor_table import FactorTable, RawAxes, RawAxis, RawFactor, size_of

_ROLE, _LETTER, _CODE_NAME = range(3)
_RANKS: dict[ClaimSource, int] = {"layer": _ROLE, "einsum": _LETTER}
"""Names from any other source are the code's own, and rank highest. In a tie the first is shown."""


class FactorNames:
    """The names given so far to each factor.

    `tensors` has the axes of every tensor seen so far. Two axes of one tensor are never the same.
    """

    def __init__(self, table: FactorTable, tensors: Collection[RawAxes]) -> None:
        self._table, self._tensors = table, tensors
        self._given: dict[RawFactor, dict[str, int]] = {}
        self._inherited: set[tuple[RawFactor, str]] = set()
        """Names that a factor inherited from a factor of another size."""
        self._factors_named: dict[str, list[RawFactor]] = defaultdict(list)
        self._sizes: dict[tuple[Hashable, str], set[int]] = defaultdict(set)
        """The sizes that each name has stood for in each call of a function, or in None."""

    def code_names(self, factor: RawFactor) -> set[str]:
        """The names that the code itself gave to a factor, or to the one it is a slice of."""
        own = self._given.get(factor) or self._given.get(self._table.originals[factor.origin])
        return {name for name, rank in own.items() if rank == _CODE_NAME} if own else set()

    def copy(self, source: RawFactor, target: RawFactor) -> None:
        original = self._table.originals[source.origin]
        named = source if source in self._given else original
        for name, rank in self._given.get(named, {}).items():
            self._give(target, name, rank)
            if rank > _ROLE and (named.size != target.size or (named, name) in self._inherited):
                self._inherited.add((target, name))

    def apply_claim(self, claim: NameClaim, axis: RawAxis, call: Hashable) -> RawAxis:
        """Name an axis as a claim in that `call` of a function says, and return the axis.

        If a result's merged factors get one name, the returned axis is a new factor made of them.
        """
        rank = _RANKS.get(claim.source, _CODE_NAME)
        parts = _with_sizes(claim.parts, size_of(axis))
        if len(parts) == 1 < len(axis):
            if rank < _CODE_NAME or claim.input is not None or not parts[0].name:
                return axis
            whole = self._table.new(size_of(axis))
            self._table.compose(whole, axis)
            axis = (whole,)
        factors = axis
        if len(axis) == 1 < len(parts):
            factors = self._table.divide(axis[0], (part.size or 1 for part in parts))
        if [part.size for part in parts] == [factor.size for factor in factors]:
            # In `T * B`, with equal sizes, the order of the names says nothing.
            known = set[str]().union(*map(self.code_names, factors)) if len(factors) > 1 else ()
            for part, factor in zip(parts, factors, strict=True):
                is_taken = len(factors) > 1 and self._is_another(part.name, factor)
                if part.name and part.name not in known and not is_taken:
                    self._give(factor, part.name, rank)
                if rank == _CODE_NAME:
                    self._sizes[call, part.name].add(factor.size)
        return axis

    def _is_another(self, name: str, factor: RawFactor) -> bool:
        """Whether a factor that has a name already is given that of another of the same size."""
        namesakes = self._factors_named.get(name, ())
        return bool(self.code_names(factor)) and any(x.size == factor.size for x in namesakes)

    def _give(self, factor: RawFactor, name: str, rank: int) -> None:
        own = self._given.setdefault(factor, {})
        self._inherited.discard((factor, name))
        if own.get(name, -1) < rank:
            own[name] = rank
            self._factors_named[name].append(factor)

    def contradicts(self, claim: NameClaim, axis: RawAxis, call: Hashable) -> bool:
        """Whether a claim gives an axis the name of a different one. Unpacked shapes never do."""
        if claim.source not in ("size", "comment", "pattern") or len(claim.parts) > 1:
            return False
        name, identity = claim.parts[0].name, self._table.identity
        namesakes = [
            x for x in self._factors_named.get(name, ()) if self._given[x][name] == _CODE_NAME
        ]
        own = {identity(factor) for factor in axis}
        if not namesakes or size_of(axis) == 1 or own & {*map(identity, namesakes)}:
            return False
        # A layer's output takes the place of its input, and so may take its name: C for channels.
        labels = {label for factor in axis for label in self._labels(factor)}
        if any(labels & self._given[namesake].keys() for namesake in namesakes):
            return False
        # As with variables, a name may stand for another size in another call.
        sizes = self._sizes[call, name] | self._sizes[None, name]
        if claim.source == "comment" and sizes and size_of(axis) not in sizes:
            return True
        is_side = claim.source == "size" and labels & {"height", "width"}
        if not is_side and not any(map(self.code_names, axis)):
            return False
        theirs = {*map(identity, namesakes)}
        seen = ({*self._identities(sum(tensor, ()))} for tensor in {*self._tensors})
        return any(there & own and there & theirs for there in seen)

    def is_displaced(self, claim: NameClaim, claims: Sequence[NameClaim], axes: RawAxes) -> bool:
        """Whether a size renames an axis, and gives the old name to another, as `view` may."""
        code_names = [set[str]().union(*map(self.code_names, axis)) for axis in axes]
        own = code_names[claim.axis]
        if own & {part.name for part in claim.parts} or size_of(axes[claim.axis]) == 1:
            return False
        return any(part.name in own - code_names[x.axis] for x in claims for part in x.parts)

    def _identities(self, factors: RawAxis) -> Iterator[int]:
        """Yield the factors' identities, or those of the parts of an unnamed one like `nh * hs`."""
        for factor in factors:
            parts = self._table.parts.get(factor)
            if parts and not self.code_names(factor):
                yield from self._identities(parts)
            else:
                yield self._table.identity(factor)

    def _labels(self, factor: RawFactor) -> Iterator[str]:
        for each in (factor, self._table.originals[factor.origin]):
            yield from self._given.get(each, ())

    def resolver(self) -> FactorResolver:
        return FactorResolver(self._table, self._given, self._inherited)


@lru_cache(maxsize=256)
def _with_sizes(parts: tuple[ClaimedFactor, ...], size: int) -> Sequence[ClaimedFactor]:
    """Fill in the unknown size among `parts`, and drop sizes of 1. Return [] if they do not fit."""
    known = prod(part.size or 1 for part in parts)
    unknown = sum(part.size is None for part in parts)
    if unknown > 1 or size % known or (not unknown and known != size):
        return []
    sized = [ClaimedFactor(name, own or size // known) for name, own in parts]
    return sized if len(sized) == 1 else [part for part in sized if part.size != 1]


class FactorResolver:
    """Turns raw factors into finished `Factor`s, once every claim has been applied."""

    def __init__(
        self,
        table: FactorTable,
        given: dict[RawFactor, dict[str, int]],
        inherited: set[tuple[RawFactor, str]],
    ) -> None:
        self._table, self._given = table, given
        self._valid: set[tuple[int, int, str]] = set()
        """Each name with the identity and the size for which the code gave it."""
        self._shared: dict[tuple[int, int], dict[str, int]] = defaultdict(dict)
        for factor, names in given.items():
            shared = self._shared[table.identity(factor), factor.size]
            shared.update({name: max(rank, shared.get(name, 0)) for name, rank in names.items()})
            fresh = (name for name in names if (factor, name) not in inherited)
            self._valid |= {(table.identity(factor), factor.size, name) for name in fresh}
        self.factors = cache(self._factors)

    def _factors(self, axis: RawAxis) -> tuple[Factor, ...]:
        """Finish one axis. A factor without a name is replaced by its parts, if they have names."""
        if len(axis) > 1:
            return tuple(each for factor in axis for each in self.factors((factor,)))
        [factor] = axis
        identity, known = self._table.identity(factor), self._candidates(factor)
        name, rank = known[0] if known else ("", -1)
        parts = tuple(
            x for part in self._table.parts.get(factor, ()) for x in self.factors((part,))
        )
        has_named_parts = factor not in self._table.crossed and any(x.code_names for x in parts)
        if rank < _CODE_NAME and has_named_parts:
            return parts
        names = self._given.get(factor, {}) | {name: rank}
        code_names = frozenset(each for each, own in names.items() if own == _CODE_NAME)
        # A role, such as height, holds at any size. Any other name stands for one number.
        true = (x for x, own in known if own == _ROLE or (identity, factor.size, x) in self._valid)
        shown = tuple(dict.fromkeys(true))
        name, is_count = next(iter(shown), ""), factor.origin in self._table.counts
        return (Factor(*factor, identity, name, code_names, parts, shown, is_count),)

    def _candidates(self, factor: RawFactor) -> list[tuple[str, int]]:
        """Candidate names with their ranks, best first.

        They are the factor's own, those of axes it is lined up with, and those of what it is cut
        from.
        """
        identity = self._table.identity(factor)
        names = [
            pair
            for each in (factor, self._table.originals[factor.origin])
            for given in (self._given.get(each, {}), self._shared.get((identity, each.size), {}))
            for pair in given.items()
        ]
        return sorted(names, key=lambda pair: -pair[1])
