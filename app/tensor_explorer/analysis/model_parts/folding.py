"""Folds the parts of a model that repeat, where one box can stand for them without a false wire."""

from collections.abc import Iterator, Sequence
from math import ceil
from typing import Literal

from ..layer_calls import dotted, repeats
from .flow import wires
from .parts import Part, Tensor

_MAX_PERIOD = 40
_MIN_FOLDED = 12
"""Fewer parts than this are clearer unfolded if they are operations, or if they repeat once."""
_MAX_IN_A_ROW, _GROUPS = 60, 12
_Repeat = Sequence[Part]


def folded(
    parts: Sequence[Part], inputs: Sequence[Tensor], results: Sequence[Tensor]
) -> list[Part]:
    """Fold the parts that repeat. If very many are left, put them into groups."""
    found, wiring = list[Part](), None
    keys = [part.repeat_key for part in parts]
    for stretch, period in repeats(keys, min(_MAX_PERIOD, len(parts))):
        alike = [
            parts[start : start + period] for start in range(stretch.start, stretch.stop, period)
        ]
        if not _is_worth_folding(alike):
            found += parts[stretch]
            continue
        wiring = wiring or _Wiring(parts, inputs, results)
        for run in wiring.runs(alike):
            if _is_worth_folding(run):
                found.append(joined("fold", [*map(_as_one, run)]))
                found[-1].is_parallel = not wiring.feeds(run[0], run[1])
            else:
                found += (part for repeat in run for part in repeat)
    while len(found) > _MAX_IN_A_ROW:
        size = min(ceil(len(found) / _GROUPS), _MAX_IN_A_ROW)
        found = [_as_one(found[start : start + size]) for start in range(0, len(found), size)]
    return found


class _Wiring:
    """Who feeds whom among some parts. An input stands for itself, and None for the result."""

    def __init__(
        self, parts: Sequence[Part], inputs: Sequence[Tensor], results: Sequence[Tensor]
    ) -> None:
        self._sources: dict[object, set[object]] = {part: set() for part in (*parts, None)}
        self._targets: dict[object, set[object]] = {part: set() for part in parts}
        for source, target, tensor in wires(parts, inputs, results):
            self._sources[target].add(source or tensor)
            self._targets.get(source, set()).add(target)

    def feeds(self, first: _Repeat, second: _Repeat) -> bool:
        return any(not self._sources[part].isdisjoint(first) for part in second)

    def runs(self, alike: Sequence[_Repeat]) -> Iterator[list[_Repeat]]:
        """Cut repeats into runs that are wired alike: each into the next, or all side by side."""
        run = [alike[0]]
        for repeat in alike[1:]:
            if not self._goes_on(run, repeat):
                yield run
                run = []
            run.append(repeat)
        yield run

    def _goes_on(self, run: Sequence[_Repeat], repeat: _Repeat) -> bool:
        def around(ends: dict[object, set[object]], own: _Repeat, *near: _Repeat) -> set[object]:
            return set().union(*(ends[part] for part in own)).difference(own, *near)

        last, is_chained = run[-1], self.feeds(run[-1], repeat)
        if run[1:] and is_chained != self.feeds(run[-2], last):
            return False
        sources, before = (
            around(self._sources, repeat, last),
            around(self._sources, last, *run[-2:-1]),
        )
        targets, earlier = around(self._targets, repeat), around(self._targets, last, repeat)
        if not is_chained:
            return (sources, targets) == (before, earlier)
        # Only the first of a chain has a source of its own, and only the last a target.
        return (sources == before if run[1:] else sources <= before) and earlier <= targets


def _is_worth_folding(alike: Sequence[_Repeat]) -> bool:
    first = alike[0]
    if len(alike) < 2 or len(alike) * len(first) >= _MIN_FOLDED:
        return len(alike) >= 2
    is_plain = all(part.is_leaf for part in first) or first[0].name == alike[1][0].name
    return any(part.call for part in first) and len(alike) >= (3 if is_plain else 2)


def _as_one(parts: Sequence[Part]) -> Part:
    return joined("group", parts) if parts[1:] else parts[0]


def unwrapped(layer: Part) -> Part:
    """A layer, or the fold that is all of it, as in a Sequential of twelve blocks."""
    match layer.parts:
        case [Part(sort="fold", parts=[Part(sort="layer"), *_], is_parallel=False) as fold]:
            for part in (fold, *fold.parts):
                part.name = dotted(layer.name, part.name)
            return fold
    return layer


def joined(sort: Literal["fold", "group"], parts: Sequence[Part]) -> Part:
    first, last = parts[0], parts[-1]
    name, kind = _range_name(first.name, last.name), first.kind
    if sort == "group":
        name, kind = f"{first.name} … {last.name}", ""
    elif first.sort == "group":
        name = f"{first.parts[0].name} … {last.parts[-1].name}"
    steps = [step for part in parts for step in part.steps]
    parameters = {key: size for part in parts for key, size in part.parameters.items()}
    return Part(sort, name, steps, parts, kind, None, parameters)


def _range_name(first: str, last: str) -> str:
    """One name for a row of layers, such as "blocks.0–11"."""
    pieces = zip(first.split("."), last.split("."), strict=False)
    return ".".join(one if one == other else f"{one}–{other}" for one, other in pieces)
