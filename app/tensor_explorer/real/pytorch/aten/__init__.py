"""Works out a real call's links (which elements went where) from the ATen operations beneath it.

The program's own call runs under no dispatch mode, since PyTorch then chooses other formulas, which
round in other ways. The call is made a second time on stand-ins, once for each set of shapes.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

from .... import core
from ....core import Shape
from ....traces import links
from ....traces.links import Link
from ....traces.links.link import deferred
from ..real_calls import RealCall
from .graphs import dispatch_mode, tensors_in
from .origins import Found, Origin, dry_run, is_copied

__all__ = ["Origin", "Origins", "dispatch_mode", "tensors_in"]

_MOST_REMEMBERED = 5_000


class Origins:
    """Finds the origins of calls' results, and remembers them for calls with the same shapes."""

    def __init__(self) -> None:
        self._remembered: dict[object, tuple[Found, bool]] = {}

    def of(self, call: RealCall, shapes: Sequence[Shape], targets: Sequence[int]) -> Found:
        """The origin of each result, or None if it is not known.

        A write's results are its `targets`, which are places among the call's tensors.
        """
        key, tensors = _signature(call), [each.core for each in call.tensors]
        if key not in self._remembered:
            outcome = dry_run(call, tensors, shapes, targets)
            if len(self._remembered) >= _MOST_REMEMBERED:
                self._remembered.clear()
            if key is not None:
                self._remembered[key] = outcome
            return outcome[0]
        earlier, needs_values = self._remembered[key]
        if not needs_values:
            return earlier
        # Most steps of a loop are never looked at, so this dry run waits until a link is followed.
        copies = [*map(_kept, tensors)]
        find = cache(lambda: dry_run(call, copies, shapes, targets)[0])
        return [each and _later(each, find, number) for number, each in enumerate(earlier)]


def _kept(tensor: core.Tensor) -> core.Tensor:
    """What a dry run needs of a tensor, safe from later writes."""
    if is_copied(tensor):
        return replace(core.Tensor.of(tensor.memory()), dtype=tensor.dtype)
    return core.Tensor.meta(tensor.layout, tensor.dtype)


def _later(like: Origin, find: Callable[[], Found], result: int) -> Origin:
    """An origin like an earlier one, whose links are found when they are first followed."""

    @deferred
    def link(number: int, earlier: Link) -> Link:
        origin = find()[result]
        found = origin and origin.inputs == like.inputs and [*origin.links, origin.written][number]
        return found or links.AxesOnly(earlier.axis_map())

    *own, written = (x and link(n, x) for n, x in enumerate([*like.links, like.written]))
    return like._replace(links=own, written=written)


def _signature(call: RealCall) -> object:
    """A key of all that a call's links depend on besides values, or None if it has none."""

    def of(value: Any) -> object:
        if isinstance(value, list | tuple):
            return type(value), *map(of, value)
        if isinstance(value, dict):
            return of([*value.items()])
        if isinstance(value, slice):
            return slice, value.start, value.stop, value.step
        if call.takes_layer and hasattr(value, "_modules"):
            return type(value), of([x for x in vars(value).items() if _is_setting(*x)])
        return type(value), value

    types = [(x.core.shape, x.core.dtype, is_copied(x.core)) for x in call.tensors]
    try:
        hash(key := (call.function, of(call.args), of(call.kwargs), *types))
    except TypeError:
        return None
    return key


def _is_setting(name: str, value: object) -> bool:
    return name[0] != "_" or name in ("_parameters", "_modules")
