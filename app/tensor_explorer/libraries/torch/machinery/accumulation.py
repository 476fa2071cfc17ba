"""Warns, once in a run, of a forgotten `zero_grad()`: a `.grad` that backward added to.

With an optimizer, several backward passes for one `step()` are usual. So the warning then waits
until the code reads the sum, or a `step()` uses a gradient that an earlier one has used.
"""

from __future__ import annotations

from weakref import WeakKeyDictionary, WeakSet

from ....traces import recorder
from ....traces.model import Note
from .graph import Node


class AccumulationWatcher:
    """Tracks which leaves' gradients are sums of several passes, and which an optimizer used."""

    def __init__(self) -> None:
        self.has_optimizer = False
        self._has_warned = False
        self._names_of_sums: WeakKeyDictionary[Node, str] = WeakKeyDictionary()
        self._used_by_step: WeakSet[Node] = WeakSet()
        self._added_to_after_step: WeakSet[Node] = WeakSet()

    def started_afresh(self, node: Node) -> None:
        self._names_of_sums.pop(node, None)
        self._used_by_step.discard(node)
        self._added_to_after_step.discard(node)

    def added_to(self, node: Node, name: str) -> None:
        self._names_of_sums[node] = name
        if node in self._used_by_step:
            self._added_to_after_step.add(node)
        if not self.has_optimizer:
            self._warn(node)

    def read(self, node: Node | None) -> None:
        if node is not None and node in self._names_of_sums:
            self._warn(node)

    def stepped(self, node: Node | None) -> None:
        if node is not None:
            if node in self._added_to_after_step:
                self._warn(node)
            self._used_by_step.add(node)

    def _warn(self, node: Node) -> None:
        if not self._has_warned:
            self._has_warned = True
            name = self._names_of_sums[node]
            text = (
                f"backward added to {f'{name}.grad' if name else 'a .grad'}, which still held the "
                "gradient of an earlier pass, so it is now the sum of both. Unless that is meant, "
                "clear it first with zero_grad(), .grad.zero_() or .grad = None."
            )
            recorder.add_run_note(Note("trap", text))
