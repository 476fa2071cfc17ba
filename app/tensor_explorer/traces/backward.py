"""Records the gradients of a backward pass as steps, with their names, for any library."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..core import Index, Shape
from . import links, recorder
from .links import Link, LinkSearchLimit
from .model import Kind, Step
from .traced import Traced


class Subject(NamedTuple):
    """The tensor that a gradient is for: the result of a step, or else a leaf.

    `variable` is one that holds it. It `is_stored` if it keeps the gradient in its `.grad`.
    """

    tensor: Traced | None
    variable: str
    operation: str
    step_number: int
    is_stored: bool


class _Cause(NamedTuple):
    step: Step | None
    element: Index | None
    was_ignored: bool


class BackwardSteps:
    """The steps of one backward pass. A node is whatever stands for one tensor of the graph."""

    def __init__(self, starts: Iterable[Traced]) -> None:
        self._recording = recorder.current()
        self._start = self._recording and self._recording.training.backward(starts)
        self._sources: dict[Hashable, list[tuple[Traced, Link | None]]] = defaultdict(list)
        self._causes: dict[Hashable, _Cause] = {}

    def add_input(self, node: Hashable, tensor: Traced, link: Link | None) -> None:
        """Make a tensor an input of the step for a node's gradient."""
        self._sources[node].append((tensor, link))

    def pass_back(self, gradient: Traced, node: Hashable, forward: Link | None) -> None:
        """Say that a result's gradient flows to an input, which `forward` links to the result."""
        self.add_input(node, gradient, forward and links.Inverse(forward))

    def record(
        self, node: Hashable, subject: Subject, gradient: Any, earlier: Traced | None = None
    ) -> int:
        """Name and record a node's gradient. `earlier` is the `.grad` that it was added to."""
        sources, shape = self._sources.pop(node, []), gradient._traced()[0].shape
        if earlier is not None:
            sources.insert(0, (earlier, links.same_order(shape, shape)))
        name = self._name(subject)
        is_attribute = name and subject.is_stored
        label = f"{name}.grad" if is_attribute else f"gradient of {name or self._role(subject)}"
        gradient._label = label
        kind = Kind.WRITE if earlier is gradient else Kind.COMPUTED if sources else Kind.NEW
        inputs, traced = [each for each, _ in sources], [link for _, link in sources]
        number = recorder.record("backward", kind, inputs, gradient, traced)
        recorder.copy_axes_from(
            number, subject.step_number if subject.tensor is None else subject.tensor
        )
        return number

    def fill(self, subject: Subject, adds: bool, is_parameter: bool) -> None:
        """Report that the pass leaves a gradient in a `.grad`. It `adds` to an earlier pass's."""
        if self._recording and self._start and subject.tensor is not None:
            self._recording.training.fill(
                subject.tensor, self._start, adds, is_parameter, lambda: self._name(subject)
            )

    def _name(self, subject: Subject) -> str:
        """What the code can call a tensor: its path within its model, or a variable."""
        if subject.tensor is None or subject.operation:
            return subject.variable
        if self._recording:
            leaf = self._recording.training.known_leaf(subject.tensor)
            if leaf and "." in (path := self._recording.layer_paths().of_leaf(leaf)):
                return path
        return subject.variable or subject.tensor._label

    def _role(self, subject: Subject) -> str:
        operation = subject.operation.strip("_")
        if not (self._recording and operation):
            return operation or "a leaf"
        return self._recording.layer_paths().of_step(subject.step_number, operation)

    def inherit_fault(self, node: Hashable, target: Hashable) -> bool:
        """Report a share for `target` that is not finite. Say whether its cause is known."""
        if node in self._causes:
            self._causes.setdefault(target, self._causes[node])
        return target in self._causes

    def add_fault(
        self, target: Hashable, step_number: int, element: Index | None, was_ignored: bool
    ) -> None:
        """Report that the way back from this `element` of a step's result made such a share."""
        step = recorder.recall(step_number)
        is_own = step is not None and step.number == step_number
        self._causes[target] = _Cause(step, element if is_own else None, was_ignored)

    def has_fault(self, node: Hashable) -> bool:
        return node in self._causes

    def report_fault(self, node: Hashable, leaf: Traced) -> None:
        """Report that a leaf's gradient is not finite in the end. A hook may have mended it."""
        if (cause := self._causes[node]).step:
            recorder.report_non_finite_gradient(leaf, cause.step, *cause[1:])


def no_leaf_reason(operation: str) -> str:
    """Why the `.grad` of an operation's result is None."""
    return (
        f"This tensor is no leaf: it is the result of {operation or 'an operation'}, and "
        "backward keeps gradients only for the tensors that you made with requires_grad=True. "
        "Call requires_grad_() on the finished tensor instead, or retain_grad() on this one "
        "before backward."
    )


def faulty_element(share: NDArray[Any], forward: Link | None, shape: Shape) -> Index | None:
    """An element of a result of this shape, from which the share's first bad element comes back."""
    index = tuple(map(int, np.unravel_index(np.argmin(np.isfinite(share)), share.shape)))
    if forward is None:
        return index if share.shape == shape else None
    try:
        return next(forward.targets(index), None)
    except LinkSearchLimit:
        return None
