"""Records what happens to gradients: which pass fills each `.grad`, and what then uses it."""

from __future__ import annotations

import weakref
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from ..events import BackwardPass, GradientUse, Leaf, Optimizer
from ..model import Event, Trace
from ..snapshots import Snapshots
from ..traced import Locator, Traced, requires_grad

_MAX_AT_A_PLACE = {True: 2000, False: 16}
"""How many parameters, and how many other things, a place may add. A loop may make new ones."""
_MAX_HISTORIES = 32


@dataclass(eq=False, slots=True)
class _Watched:
    """A leaf, with the history of its present gradient."""

    tensor: weakref.ref[Traced]
    leaf: Leaf
    uses: dict[object, GradientUse] = field(default_factory=dict)
    passes: int = 0
    steps: int = 0
    seen: set[object] = field(default_factory=set)

    def end_history(self) -> None:
        key = tuple(self.uses)
        if key and key not in self.seen and len(self.seen) < _MAX_HISTORIES:
            self.seen.add(key)
            self.leaf.histories.append([*self.uses.values()])
        self.uses, self.passes, self.steps = {}, 0, 0


class TrainingLog:
    """The leaves and optimizers of one run. A library reports to it."""

    def __init__(self, trace: Trace, locator: Locator, snapshots: Snapshots) -> None:
        self._trace, self._locator, self._snapshots = trace, locator, snapshots
        self._watched: dict[int, _Watched] = {}
        self._optimizers: dict[int, tuple[weakref.ref[object], Optimizer]] = {}
        self._counts: Counter[object] = Counter()
        self.passes = 0
        self.track: Callable[[object], object] = lambda value: value
        """Gives what the recorder follows in place of a real library's tensor."""

    def now(self) -> Event:
        return Event(self._locator.place_and_counts()[0], self._trace.step_count)

    def leaf(self, tensor: Traced, is_parameter: bool = True) -> Leaf:
        watched = self._watch(tensor, is_parameter)
        self._refresh(watched)
        return watched.leaf

    def known_leaf(self, tensor: Traced) -> Leaf | None:
        watched = self._watched.get(id(tensor))
        return watched.leaf if watched and watched.tensor() is tensor else None

    def hold(self, optimizer: object, tensors: Iterable[Traced]) -> Optimizer:
        """Report all the tensors that an optimizer holds, whenever it gets more."""
        known = self._optimizers.get(id(optimizer))
        if known is None or known[0]() is not optimizer:
            now = self.now()
            known = weakref.ref(optimizer), Optimizer(now.place, now.after)
            self._optimizers[id(optimizer)] = known
            self._add(known[1])
        made = known[1]
        made.leaves = [*map(self.leaf, tensors)]
        for leaf in made.leaves:
            if made not in leaf.optimizers:
                leaf.optimizers[_MAX_AT_A_PLACE[False] :] = [made]
        return made

    def step(self, optimizer: object, held: Sequence[Traced], updated: Sequence[Traced]) -> None:
        """Report an optimizer's step, before it changes the `updated` ones among those `held`."""
        now, known = self.now(), self._optimizers.get(id(optimizer))
        is_known = known and known[0]() is optimizer and len(known[1].leaves) == len(held)
        made = known[1] if known and is_known else self.hold(optimizer, held)
        made.steps.setdefault(now.place, now)
        made.has_stopped = not updated
        if updated:
            made.updates_at.add(now.place)
        self.use("step", updated, now)

    def backward(self, starts: Iterable[Traced]) -> Event:
        """Report the start of a backward pass."""
        now = self.now()
        self.passes += 1
        if not self._counts[BackwardPass, now.place]:
            operands = [self._snapshots.operand(*each._traced()) for each in starts]
            self._add(BackwardPass(now.place, now.after, operands))
        return now

    def fill(
        self, tensor: Traced, at: Event, adds: bool, is_parameter: bool, name: Callable[[], str]
    ) -> None:
        """Report that a pass left a gradient in a leaf. If it `adds`, an earlier one is in it."""
        watched = self._watch(tensor, is_parameter)
        if not adds:
            watched.end_history()
        if not watched.seen:
            watched.leaf.name, watched.leaf.is_parameter = name(), is_parameter
            self._refresh(watched)
        watched.passes = min(watched.passes + 1, 3)
        self._note(watched, "backward", at)

    def use(self, what: Any, tensors: Iterable[Traced], at: Event | None = None) -> None:
        """Report any other `GradientUse` of these leaves' gradients."""
        for tensor in tensors:
            watched = self._watched.get(id(tensor))
            if watched and watched.uses and watched.tensor() is tensor:
                self._note(watched, what, at := at or self.now())
                if what == "step":
                    watched.steps = min(watched.steps + 1, 2)
                elif what == "clear":
                    watched.end_history()

    def finish(self) -> None:
        for watched in self._watched.values():
            watched.end_history()
            self._refresh(watched)

    @staticmethod
    def _note(watched: _Watched, what: Any, at: Event) -> None:
        key = what, at.place, watched.passes, watched.steps
        if key not in watched.uses:
            watched.uses[key] = GradientUse(what, at)

    def _watch(self, tensor: Traced, is_parameter: bool) -> _Watched:
        watched = self._watched.get(id(tensor))
        if watched is None or watched.tensor() is not tensor:
            if watched:
                watched.end_history()
            now, size = self.now(), tensor._traced()[0].layout.size
            leaf = Leaf(now.place, now.after, tensor._label, size, is_parameter)
            watched = self._watched[id(tensor)] = _Watched(weakref.ref(tensor), leaf)
            self._add(leaf, is_parameter)
        return watched

    def _refresh(self, watched: _Watched) -> None:
        if (tensor := watched.tensor()) is not None:
            watched.leaf.requires_grad = requires_grad(tensor)
            watched.leaf.size = tensor._traced()[0].layout.size  # A lazy layer's changes.
            if number := self._snapshots.number(tensor._traced()[0]):
                watched.leaf.storage_numbers.add(number)

    def _add(self, event: Event, is_parameter: bool = False) -> None:
        key = type(event), event.place
        self._counts[key] += 1
        if self._counts[key] <= _MAX_AT_A_PLACE[is_parameter]:
            self._trace.events.append(event)
