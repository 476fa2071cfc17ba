"""The `Link` protocol, which maps an operation's input elements to its output's, and wrappers."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial, wraps
from itertools import islice
from typing import ParamSpec, Protocol

from ...core import Index
from .axis_maps import AxisMap

_Arguments = ParamSpec("_Arguments")


class LinkSearchLimit(Exception):
    """Raised when following a link takes too much work, so some elements may be missing."""


class Untraced(LinkSearchLimit):
    """Raised when a link cannot be followed, as when it depends on values that are not held."""


class Link(Protocol):
    """Relates the elements of one input of an operation to those of its output.

    `sources` and `targets` are lazy, so a caller can stop after a few of a million answers.
    `axis_map` says the same of whole axes.
    """

    def axis_map(self) -> AxisMap: ...

    def sources(self, output_index: Index) -> Iterator[Index]: ...

    def targets(self, input_index: Index) -> Iterator[Index]: ...


class _Deferred:
    """A link that is built when it is first used."""

    def __init__(self, build: Callable[[], Link]) -> None:
        self._build = build

    @cached_property
    def _link(self) -> Link:
        return self._build()

    def axis_map(self) -> AxisMap:
        return self._link.axis_map()

    def sources(self, output_index: Index) -> Iterator[Index]:
        return self._link.sources(output_index)

    def targets(self, input_index: Index) -> Iterator[Index]:
        return self._link.targets(input_index)


def deferred(rule: Callable[_Arguments, Link]) -> Callable[_Arguments, Link]:
    """Build a link only when it is first followed, which most never are.

    The arguments are kept until then, so a caller must not change them.
    """

    @wraps(rule)
    def postponed(*args: _Arguments.args, **kwargs: _Arguments.kwargs) -> Link:
        return _Deferred(partial(rule, *args, **kwargs))

    return postponed


@dataclass(frozen=True)
class WithAxisMap:
    """A link with an explicit axis map, in place of the one that its elements would give."""

    link: Link
    stages: AxisMap

    def axis_map(self) -> AxisMap:
        return self.stages

    def sources(self, output_index: Index) -> Iterator[Index]:
        return self.link.sources(output_index)

    def targets(self, input_index: Index) -> Iterator[Index]:
        return self.link.targets(input_index)


@dataclass(frozen=True)
class AxesOnly:
    """A link that knows its axes but not its elements, as when indices have no values."""

    stages: AxisMap

    def axis_map(self) -> AxisMap:
        return self.stages

    def sources(self, output_index: Index) -> Iterator[Index]:
        raise Untraced

    def targets(self, input_index: Index) -> Iterator[Index]:
        raise Untraced


@dataclass(frozen=True)
class Filtered:
    """The part of a link whose output elements pass a test, as in tril.

    If the link goes to `copy_elements`, `keeps` must also work on a tuple of index arrays.
    """

    link: Link
    keeps: Callable[[Index], bool]

    def axis_map(self) -> AxisMap:
        return self.link.axis_map()

    def sources(self, output_index: Index) -> Iterator[Index]:
        return self.link.sources(output_index) if self.keeps(output_index) else iter(())

    def targets(self, input_index: Index) -> Iterator[Index]:
        # Bounded, or a scalar stretched over a large and mostly false mask would be slow.
        return filter(self.keeps, islice(self.link.targets(input_index), 20_000))
