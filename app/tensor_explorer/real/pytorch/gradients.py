"""Records real backward passes and optimizer steps, as writes to gradients and parameters.

A `TorchFunctionMode` cannot see inside a backward pass, so only the final gradients are recorded.
"""

from __future__ import annotations

import sys
from collections.abc import Iterator
from types import FrameType
from typing import Any
from weakref import WeakSet

from ...running.failed_step import Attempt
from ...traces import links, recorder
from ...traces.model import Event, Kind
from ...traces.traced import name_of
from ..memory import TrackedTensor
from ..observer import Observer


class GradientRecorder:
    """Records the gradients that `backward` leaves, and the updates that an optimizer makes."""

    def __init__(self, observer: Observer) -> None:
        self._observer = observer
        self._reached: WeakSet[TrackedTensor] = WeakSet()
        self._step_frame: FrameType | None = None

    def backward(self, function: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        observer = self._observer
        leaves: list[Any] = []
        held: dict[int, bool] = {}
        with observer.paused():
            starts = args[0] if isinstance(args[0], list | tuple) else [args[0]]
            leaves = [*_leaves(starts)]
            held = {id(leaf): self._prepare(leaf) for leaf in leaves if leaf.grad is not None}
        observer.is_busy = True
        try:
            result = function(*args, **kwargs)
        except Exception as error:
            with observer.paused():
                attempt = Attempt("backward", observer.track_all(args, []))
                observer.failed(error, RuntimeError(), attempt)
            raise
        finally:
            observer.is_busy = False
        with observer.paused():
            start = observer.recording.training.backward(map(observer.registry.tracked, starts))
            for leaf in leaves:
                if leaf.grad is not None:
                    self._record(leaf, starts, start, held.get(id(leaf)))
        return result

    def before_step(self, optimizer: Any, *_: object) -> None:
        """Prepare for an optimizer's step, which is shown as one write to each parameter."""
        if not self._observer.is_busy:
            self._step_frame = sys._getframe(1)
            with self._observer.paused():
                updated = [parameter for parameter, _ in self._updated(optimizer)]
                self._observer.recording.training.step(optimizer, updated, updated)
                for parameter in updated:
                    recorder.before_write(parameter)

    def is_stepping(self) -> bool:
        """Whether an optimizer's step is on the call stack. No hook reports a step that raised."""
        frame = self._step_frame and sys._getframe()
        while frame and frame is not self._step_frame:
            frame = frame.f_back
        self._step_frame = frame
        return frame is not None

    def after_step(self, optimizer: Any, *_: object) -> None:
        if self._step_frame:
            self._step_frame = None
            with self._observer.paused():
                for parameter, gradient in self._updated(optimizer):
                    link = links.same_order(parameter.core.shape, parameter.core.shape)
                    recorder.record(
                        "step", Kind.WRITE, [parameter, gradient], parameter, [link] * 2
                    )

    def _updated(self, optimizer: Any) -> list[tuple[TrackedTensor, TrackedTensor]]:
        tracked = self._observer.registry.tracked
        parameters = (each for group in optimizer.param_groups for each in group["params"])
        return [(tracked(each), tracked(each.grad)) for each in parameters if each.grad is not None]

    def _name(self, leaf: TrackedTensor) -> str:
        variables = self._observer.recording.tensors_in(recorder.current_site().variables)
        return name_of(leaf, variables, ())

    def _prepare(self, leaf: Any) -> bool:
        """Announce a write to `leaf.grad`. Return whether a recorded pass left it non-zero."""
        registry = self._observer.registry
        recorder.before_write(registry.tracked(leaf.grad))
        return (
            registry.tracked(leaf) in self._reached and not leaf.is_meta and bool(leaf.grad.any())
        )

    def _record(self, leaf: Any, starts: Any, start: Event, held_one: bool | None) -> None:
        """Record a leaf's new gradient. `held_one` is None if it had no `.grad` at all."""
        registry, log = self._observer.registry, self._observer.recording.training
        owner, gradient = registry.tracked(leaf), registry.tracked(leaf.grad)
        name, is_added = self._name(owner), held_one is not None
        self._reached.add(owner)
        is_parameter = isinstance(leaf, sys.modules["torch"].nn.Parameter)
        log.fill(owner, start, bool(held_one), is_parameter, lambda: name)
        gradient._label = f"{name}.grad" if name else "gradient of a leaf"
        inputs = [*[gradient] * is_added, *map(registry.tracked, starts)]
        kind = Kind.WRITE if is_added else Kind.COMPUTED
        recorder.copy_axes_from(recorder.record("backward", kind, inputs, gradient), owner)


def _leaves(starts: Any) -> Iterator[Any]:
    nodes = [each.grad_fn for each in starts if each.grad_fn is not None]
    seen = set(nodes)
    for node in nodes:
        if hasattr(node, "variable"):
            yield node.variable
        for following, _ in node.next_functions:
            if following is not None and following not in seen:
                seen.add(following)
                nodes.append(following)
