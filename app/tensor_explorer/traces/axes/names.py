"""What each strand is called. A name holds for the whole run, also before it is given."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import cache, lru_cache
from math import prod

from ..factors import Claim, Factor, Part, Source
from .strands import Axes, Axis, Strand, Strands, size_of

_ROLE, _LETTER, _WORD = range(3)
_RANKS: dict[Source, int] = {"layer": _ROLE, "einsum": _LETTER}
"""Any other source is the code's own word. Of names of one rank, the first is shown."""


class Names:
    """`tensors` are those seen so far. Axes that stand side by side in one are not the same."""

    def __init__(self, strands: Strands, tensors: Collection[Axes]) -> None:
        self._strands, self._tensors = strands, tensors
        self._given: dict[Strand, dict[str, int]] = {}
        self._stale: set[tuple[Strand, str]] = set()
        """Names that a strand has from another of another size."""
        self._bearers: dict[str, list[Strand]] = defaultdict(list)

    def words(self, strand: Strand) -> set[str]:
        """What the code has called it, or what it is a slice of."""
        own = self._given.get(strand) or self._given.get(self._strands.originals[strand.origin])
        return {name for name, rank in own.items() if rank == _WORD} if own else set()

    def copy(self, source: Strand, target: Strand) -> None:
        original = self._strands.originals[source.origin]
        named = source if source in self._given else original
        for name, rank in self._given.get(named, {}).items():
            self._give(target, name, rank)
            if rank > _ROLE and (named.size != target.size or (named, name) in self._stale):
                self._stale.add((target, name))

    def hear(self, claim: Claim, axis: Axis) -> Axis:
        """Gives the axis, which is a new one if a result's merged factors get one name."""
        rank = _RANKS.get(claim.source, _WORD)
        parts = _sized(claim.parts, size_of(axis))
        if len(parts) == 1 < len(axis):
            if rank < _WORD or claim.input is not None or not parts[0].name:
                return axis
            whole = self._strands.new(size_of(axis))
            self._strands.compose(whole, axis)
            axis = (whole,)
        strands = axis
        if len(axis) == 1 < len(parts):
            strands = self._strands.divide(axis[0], (part.size or 1 for part in parts))
        if [part.size for part in parts] == [strand.size for strand in strands]:
            # In `T * B`, with equal sizes, the order of the names says nothing.
            known = set[str]().union(*map(self.words, strands)) if len(strands) > 1 else ()
            for part, strand in zip(parts, strands, strict=True):
                if part.name and part.name not in known:
                    self._give(strand, part.name, rank)
        return axis

    def _give(self, strand: Strand, name: str, rank: int) -> None:
        own = self._given.setdefault(strand, {})
        self._stale.discard((strand, name))
        if own.get(name, -1) < rank:
            own[name] = rank
            self._bearers[name].append(strand)

    def contradicts(self, claim: Claim, axis: Axis) -> bool:
        """Whether it gives an axis the name of another. An unpacked shape cannot be wrong."""
        if claim.source not in ("size", "comment", "pattern") or len(claim.parts) > 1:
            return False
        name, identity = claim.parts[0].name, self._strands.identity
        bearers = [x for x in self._bearers.get(name, ()) if self._given[x][name] == _WORD]
        own = {identity(strand) for strand in axis}
        if not bearers or size_of(axis) == 1 or own & {*map(identity, bearers)}:
            return False
        # A layer's output takes the place of its input, and so may take its name: C for channels.
        labels = {label for strand in axis for label in self._labels(strand)}
        if any(labels & self._given[bearer].keys() for bearer in bearers):
            return False
        if claim.source == "comment" and all(x.size != size_of(axis) for x in bearers):
            return True
        if not any(map(self.words, axis)):
            return False
        theirs = {*map(identity, bearers)}
        seen = ({*self._identities(sum(tensor, ()))} for tensor in {*self._tensors})
        return any(there & own and there & theirs for there in seen)

    def is_displaced(self, claim: Claim, claims: Sequence[Claim], axes: Axes) -> bool:
        """Whether a size renames an axis, and gives the old name to another, as `view` may."""
        words = [set[str]().union(*map(self.words, axis)) for axis in axes]
        own = words[claim.axis]
        if own & {part.name for part in claim.parts} or size_of(axes[claim.axis]) == 1:
            return False
        return any(part.name in own - words[x.axis] for x in claims for part in x.parts)

    def _identities(self, strands: Axis) -> Iterator[int]:
        """One that has no name of its own stands for its parts, as `nh * hs` does."""
        for strand in strands:
            parts = self._strands.parts.get(strand)
            if parts and not self.words(strand):
                yield from self._identities(parts)
            else:
                yield self._strands.identity(strand)

    def _labels(self, strand: Strand) -> Iterator[str]:
        for each in (strand, self._strands.originals[strand.origin]):
            yield from self._given.get(each, ())

    def settled(self) -> Settled:
        return Settled(self._strands, self._given, self._stale)


@lru_cache(maxsize=256)
def _sized(parts: tuple[Part, ...], size: int) -> Sequence[Part]:
    """With all their sizes, and without those of size 1. There are none if they do not fit."""
    known = prod(part.size or 1 for part in parts)
    unknown = sum(part.size is None for part in parts)
    if unknown > 1 or size % known or (not unknown and known != size):
        return []
    sized = [Part(name, own or size // known) for name, own in parts]
    return sized if len(sized) == 1 else [part for part in sized if part.size != 1]


class Settled:
    """Turns strands into factors, once all has been heard."""

    def __init__(
        self, strands: Strands, given: dict[Strand, dict[str, int]], stale: set[tuple[Strand, str]]
    ) -> None:
        self._strands, self._given = strands, given
        self._true: set[tuple[int, int, str]] = set()
        """Each name with the identity and the size for which the code gave it."""
        self._shared: dict[tuple[int, int], dict[str, int]] = defaultdict(dict)
        for strand, names in given.items():
            shared = self._shared[strands.identity(strand), strand.size]
            shared.update({name: max(rank, shared.get(name, 0)) for name, rank in names.items()})
            fresh = (name for name in names if (strand, name) not in stale)
            self._true |= {(strands.identity(strand), strand.size, name) for name in fresh}
        self.factors = cache(self._factors)

    def _factors(self, axis: Axis) -> tuple[Factor, ...]:
        """A factor with no name of its own shows its parts, if they have names."""
        if len(axis) > 1:
            return tuple(factor for strand in axis for factor in self.factors((strand,)))
        [strand] = axis
        identity, known = self._strands.identity(strand), self._known(strand)
        name, rank = known[0] if known else ("", -1)
        parts = tuple(
            x for part in self._strands.parts.get(strand, ()) for x in self.factors((part,))
        )
        if rank < _WORD and any(part.called for part in parts):
            return parts
        names = self._given.get(strand, {}) | {name: rank}
        called = frozenset(each for each, own in names.items() if own == _WORD)
        # A role, such as height, holds at any size. Any other name stands for one number.
        true = (x for x, own in known if own == _ROLE or (identity, strand.size, x) in self._true)
        shown = tuple(dict.fromkeys(true))
        return (Factor(*strand, identity, next(iter(shown), ""), called, parts, shown),)

    def _known(self, strand: Strand) -> list[tuple[str, int]]:
        """By rank: its own names, those of axes it is lined up with, and of what it is cut from."""
        identity = self._strands.identity(strand)
        names = [
            pair
            for each in (strand, self._strands.originals[strand.origin])
            for given in (self._given.get(each, {}), self._shared.get((identity, each.size), {}))
            for pair in given.items()
        ]
        return sorted(names, key=lambda pair: -pair[1])
