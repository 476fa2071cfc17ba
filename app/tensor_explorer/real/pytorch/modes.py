"""The two modes by which PyTorch reports its calls.

The function mode sees calls as the code wrote them. The dispatch mode sees what that one cannot:
the ATen operations within `vmap` and TorchScript. It is on only there, since under it PyTorch
chooses other formulas, which round in other ways, and cannot construct a subclass of Tensor.
"""

from __future__ import annotations

import sys
from typing import Any

from ...traces import recorder
from ..mode_stacks import DISPATCH_MODES, FUNCTION_MODES
from ..observer import Observer
from . import unseen
from .aten import Origins, dispatch_mode, tensors_in
from .calls import CallRecorder
from .counterparts import name_of
from .training import TrainingRecorder

_VIEWS = {"T", "mT", "H", "mH", "real", "imag", "data"}
_MEASURES = {"shape", "size", "__len__"}
_NO_STEPS = {
    *("dim", "numel", "stride", "item", "tolist", "is_contiguous", "is_floating_point", "__set__"),
    *("requires_grad_", "retain_grad", "share_memory_", "detach_", "__deepcopy__", "__repr__"),
}
_NO_ATEN_STEPS = {"detach", "alias", "lift_fresh", "set_", "_local_scalar_dense"}


class Modes:
    """Passes each call of the program's to a recorder."""

    def __init__(self, observer: Observer, training: TrainingRecorder) -> None:
        self._torch, self._observer, self._training = sys.modules["torch"], observer, training
        self._origins, self._last_message = Origins(), ""
        self._function_mode = self._new_function_mode()
        self._dispatch_mode = dispatch_mode(self._on_operation)

    def push(self) -> None:
        self._torch.overrides._push_mode(self._function_mode)

    def by_operations(self, function: Any) -> Any:
        """Wrap a function so that the dispatch mode records what it does."""

        def watched(*args: Any, **kwargs: Any) -> Any:
            __tracebackhide__ = True
            if self._observer.is_busy:
                return function(*args, **kwargs)
            # Entering a dispatch mode would set flags that libraries act on.
            with DISPATCH_MODES.without_own():
                DISPATCH_MODES.put_back([self._dispatch_mode])
                try:
                    return function(*args, **kwargs)
                except RuntimeError as error:
                    # TorchScript drops the message of an error that has passed through Python.
                    if str(error).endswith("\nRuntimeError: \n"):
                        error.args = (f"{str(error)[:-1]}{self._last_message}\n",)
                    raise
                finally:
                    DISPATCH_MODES.take_own()

        return watched

    def reporting_backward(self, plain: Any) -> Any:
        """Wrap an `autograd.backward` that tells no function mode, as PyTorch 2.5's does not."""

        def backward(tensors: Any, grad_tensors: Any = None, *args: Any, **kwargs: Any) -> Any:
            __tracebackhide__ = True
            others = ("retain_graph", "create_graph", "grad_variables", "inputs")
            kwargs |= dict(zip(others, args, strict=False), grad_tensors=grad_tensors)
            with FUNCTION_MODES.without_own():
                return self._on_function(plain, (tensors,), kwargs)

        return plain if "has_torch_function" in plain.__code__.co_names else backward

    def recorder(self, function: Any, name: str) -> CallRecorder:
        return CallRecorder(self._observer, self._origins, function, name)

    def _pop_dispatch_mode(self) -> bool:
        core = self._torch._C
        count = core._len_torch_dispatch_stack()
        is_on_top = count and core._get_dispatch_stack_at(count - 1) is self._dispatch_mode
        return bool(is_on_top and core._pop_torch_dispatch_stack(None))

    def _new_function_mode(self) -> Any:
        native = self._torch._C

        def handle(_: object, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
            __tracebackhide__ = True
            # Within vmap, a tensor is a wrapper that hides an axis.
            if native._functorch.peek_interpreter_stack() is not None:
                return self.by_operations(function)(*args, **kwargs or {})
            was_on = self._pop_dispatch_mode()
            try:
                return self._on_function(function, args, kwargs or {})
            finally:
                if was_on:
                    native._push_on_torch_dispatch_stack(self._dispatch_mode)

        base = self._torch.overrides.TorchFunctionMode
        return type("Watching", (base,), {"__torch_function__": handle})()

    def _on_function(self, function: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        __tracebackhide__ = True
        observer, name = self._observer, name_of(function)
        is_attribute = getattr(function, "__name__", "") == "__get__"
        if observer.is_busy:
            pass
        elif (
            name == "__contains__" and type(args[0]) is self._torch.Tensor and type(args[1]) is int
        ):
            # This is what PyTorch does. As steps, it shows that only a yes or no is taken out.
            with self._function_mode:
                return (args[0] == args[1]).any().item()
        elif run := (
            self._training.intercept(function, name, args, sys._getframe(2))
            or unseen.intercept(observer, function, name, sys._getframe(2))
        ):
            return run(*args, **kwargs)
        elif name in _NO_STEPS:
            pass
        elif name in _MEASURES:
            with observer.paused():
                recorder.report_shape_read(observer.track(args[0]))
        elif name in ("detach", "data") and not observer.is_own(sys._getframe(2)):
            pass  # As `state_dict` does to every parameter.
        elif not is_attribute or name in _VIEWS:
            return self.recorder(function, name).run(args, kwargs)
        return function(*args, **kwargs)

    def _on_operation(self, operation: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        __tracebackhide__ = True
        observer, name = self._observer, name_of(operation)
        # The function mode would take this for a call of the program's.
        with self._torch._C.DisableTorchFunction():
            # Work on tensors that no step has met is PyTorch's own, as in loading a file.
            is_known = any(map(observer.registry.known, tensors_in([args, kwargs])))
            is_mapped = self._torch._C._functorch.maybe_current_level() is not None
            try:
                if observer.is_busy or name in _NO_ATEN_STEPS or not (is_known or is_mapped):
                    return operation(*args, **kwargs)
                return self.recorder(operation, name).run(args, kwargs)
            except Exception as error:
                self._last_message = str(error)
                raise
