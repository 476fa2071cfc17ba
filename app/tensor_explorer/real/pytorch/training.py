"""Reports what a real program does that makes no step of its own: `zero_grad`, `item` and so on.

PyTorch has no hooks for most of it. But its own Python code reads tensors as it goes, which the
function mode sees, so the frame that asks shows what is being done.
"""

from __future__ import annotations

import gc
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from math import inf
from types import FrameType
from typing import Any

from ...traces import links, recorder
from ...traces.backward import no_leaf_reason
from ...traces.events import Leaf
from ...traces.model import Kind
from ...traces.recording import Recorded
from ..memory import TrackedTensor, is_tensor
from ..observer import Observer
from .gradients import GradientRecorder, PendingWrites

_READS = {
    *("item", "tolist", "is_nonzero", "equal", "allclose", "__contains__", "__dlpack__"),
    *("__bool__", "__float__", "__int__", "__index__", "__complex__"),
}
_CLIPPING, _SCALING = "torch.nn.utils.clip_grad", "torch.amp.grad_scaler"
_Run = Callable[..., Any]


@contextmanager
def watching_training(observer: Observer) -> Iterator[TrainingRecorder]:
    training, optimizers = TrainingRecorder(observer), sys.modules["torch.optim.optimizer"]
    recording = observer.recording
    recording.training.track = observer.track
    recording.listeners.append(training.after_record)
    try:
        with (
            optimizers.register_optimizer_step_pre_hook(training.before_step),
            optimizers.register_optimizer_step_post_hook(training.after_step),
        ):
            yield training
    finally:
        recording.listeners.remove(training.after_record)
        with observer.paused():
            training.find_earlier_optimizers()


class TrainingRecorder:
    """Records backward passes and optimizers' steps, and reports events for the traps."""

    def __init__(self, observer: Observer) -> None:
        self._observer, self._log = observer, observer.recording.training
        self._tracked = observer.registry.tracked
        self._gradients = GradientRecorder(observer)
        self._step_frame: FrameType | None = None
        self._writes = PendingWrites(observer, ())

    def after_record(self, made: Recorded) -> None:
        if made.output._traced()[1] == "torch":
            self._gradients.mark_step(made)

    def intercept(self, function: Any, name: str, args: Any, caller: FrameType) -> _Run | None:
        """See a call that is about to run. If it makes no ordinary step, give what must run it."""
        if self._is_stepping():
            return function  # type: ignore[no-any-return]
        access, module = getattr(function, "__name__", ""), caller.f_globals.get("__name__")
        if name in ("backward", "grad") and access != "__get__":
            return partial(self._gradients.run, function)
        if access in ("__set__", "__delete__"):
            name = function.__self__.__name__ if hasattr(function.__self__, "__name__") else ""
        within = caller.f_code.co_name if str(module).startswith("torch.") else ""
        if name == "detach" and within == "_save_to_state_dict":
            return partial(self._save, function)
        if module == _SCALING:  # It finds its scale by letting gradients overflow.
            self._gradients.checks_values = False
        if report := self._report_for(name, access, within, module == _CLIPPING):
            with self._observer.paused():
                for tensor in filter(is_tensor, args) if name in _READS else args[:1]:
                    report(tensor, caller)
        return None

    def _report_for(self, name: str, access: str, within: str, is_clip: bool) -> _Run | None:
        if is_clip and name in ("grad", "tensor"):
            return self._clip
        if name == "grad":
            is_cleared = access != "__get__" or within == "zero_grad"
            return self._clear if is_cleared else None if within == "_apply" else self._read_grad
        if (name, within) == ("is_leaf", "add_param_group"):
            return self._add_group
        if name == "__format__":
            return self._format
        if name in _READS:
            return self._read
        if name == "__repr__" or (name, within) == ("stride", "_reduce_ex_internal"):
            return self._print
        return None

    def _known(self, tensor: Any) -> TrackedTensor:
        """A tensor's handle where only its identity matters, which is quicker."""
        return self._observer.registry.known(tensor) or self._tracked(tensor)

    def _read(self, tensor: Any, caller: FrameType) -> None:
        recorder.report_read(self._tracked(tensor))

    def _format(self, tensor: Any, caller: FrameType) -> None:
        (self._print if tensor.ndim else self._read)(tensor, caller)

    def _print(self, tensor: Any, caller: FrameType) -> None:
        recorder.report_print(self._tracked(tensor))

    def _clear(self, tensor: Any, caller: FrameType) -> None:
        self._log.use("clear", [self._known(tensor)])

    def _read_grad(self, tensor: Any, caller: FrameType) -> None:
        if tensor.is_leaf or tensor.retains_grad:
            if tensor.grad is not None:
                self._log.use("read", [self._known(tensor)])
        elif self._observer.is_own(caller) and recorder.current_site().source.endswith(".grad"):
            operation = self._gradients.operation_of(tensor)
            recorder.report_missing_gradient(no_leaf_reason(operation), is_leaf=False)

    def _clip(self, given: Any, caller: FrameType | None) -> None:
        """Report one parameter of a clipping, or the 0 that is the norm of no gradients."""
        limit = inf
        while caller and caller.f_globals.get("__name__") == _CLIPPING:
            scope, caller = caller.f_locals, caller.f_back
            limit = float(scope.get("max_norm", scope.get("clip_value", limit)))
        has_gradient = getattr(given, "is_leaf", False) and given.grad is not None
        leaves = [self._tracked(given)] if has_gradient else []
        if limit < inf:
            recorder.report_clip(leaves)
        else:  # The code only wants the norm.
            self._log.use("read", leaves)

    def _save(self, detach: _Run, tensor: Any) -> Any:
        entry = detach(tensor)
        with self._observer.paused():
            recorder.report_saved(self._tracked(entry))
        return entry

    def _add_group(self, parameter: Any, caller: FrameType) -> None:
        optimizer, added = (caller.f_locals[name] for name in ("self", "param_group"))
        if parameter is added["params"][0]:
            held = [*_parameters(optimizer), *added["params"]]
            self._log.hold(optimizer, map(self._tracked, held))

    def find_earlier_optimizers(self) -> None:
        """Find the optimizers that were made before the watch began, and have not stepped in it."""
        leaves = self._observer.recording.trace.events_of(Leaf)
        if not self._log.passes or all(x.optimizers or not x.requires_grad for x in leaves):
            return
        kinds = [sys.modules["torch"].optim.Optimizer]
        for kind in kinds:
            kinds += kind.__subclasses__()
        for each in gc.get_referrers(*kinds):
            if type(each) in kinds and "param_groups" in vars(each):
                held = [*map(self._tracked, _parameters(each))]
                if any(map(self._log.known_leaf, held)):
                    self._log.hold(each, held)

    def before_step(self, optimizer: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        """Prepare for an optimizer's step, which is shown as one write to each parameter."""
        if self._observer.is_busy:
            return None
        if self._is_stepping():  # One optimizer wraps another.
            self._report_step(optimizer)
            return None
        self._step_frame = sys._getframe(1)
        if callable(kwargs.get("closure")):
            return args, kwargs | {"closure": partial(self._closure, optimizer, kwargs["closure"])}
        if len(args) > 1 and callable(args[1]):
            return (args[0], partial(self._closure, optimizer, args[1]), *args[2:]), kwargs
        self._announce(optimizer)
        return None

    def _closure(self, optimizer: Any, closure: _Run, /, *args: Any, **kwargs: Any) -> Any:
        """Run a step's closure, which is the program's own code and makes the gradients."""
        __tracebackhide__ = True
        frame, self._step_frame = self._step_frame, None
        try:
            loss = closure(*args, **kwargs)
        finally:
            self._step_frame = frame
        self._announce(optimizer)
        return loss

    def _report_step(self, optimizer: Any) -> list[TrackedTensor]:
        updated = []
        with self._observer.paused():
            held = _parameters(optimizer)
            updated = [self._tracked(each) for each in held if each.grad is not None]
            self._log.step(optimizer, [*map(self._known, held)], updated)
        return updated

    def _announce(self, optimizer: Any) -> None:
        updated = self._report_step(optimizer)
        with self._observer.paused():
            self._writes = PendingWrites(self._observer, updated)

    def _is_stepping(self) -> bool:
        """Whether an optimizer's step is on the call stack. No hook reports a step that raised."""
        frame = self._step_frame and sys._getframe()
        while frame and frame is not self._step_frame:
            frame = frame.f_back
        self._step_frame = frame
        return frame is not None

    def after_step(self, optimizer: Any, *_: object) -> None:
        if self._step_frame is sys._getframe(1):
            self._step_frame = None
            with self._observer.paused():
                for each in (x for x in _parameters(optimizer) if x.grad is not None):
                    parameter, gradient = self._tracked(each), self._tracked(each.grad)
                    same = [links.same_order(parameter.core.shape, parameter.core.shape)] * 2
                    self._writes.show(parameter)
                    recorder.record("step", Kind.WRITE, [parameter, gradient], parameter, same)


def _parameters(optimizer: Any) -> list[Any]:
    return [each for group in optimizer.param_groups for each in group["params"]]
