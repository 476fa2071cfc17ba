"""Records `set_` and `x.data = y`, which give a tensor other memory but are no ordinary calls."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial, wraps
from types import FrameType
from typing import Any

from ...traces import recorder
from ...traces.model import Kind
from ..memory import is_tensor
from ..observer import Observer

_LOADERS = ("torch._utils", "torch.serialization", "torch.storage")


def watched_set(observer: Observer, plain: Callable[..., Any]) -> Callable[..., Any]:
    """Make a `Tensor.set_` that is a step. PyTorch's own tells no function mode."""

    @wraps(plain)
    def set_(tensor: Any, /, *args: Any, **kwargs: Any) -> Any:
        __tracebackhide__ = True
        with observer.looking_away():
            result = plain(tensor, *args, **kwargs)
        if not observer.is_busy:
            _record(observer, "set_", tensor, *args, *kwargs.values())
        return result

    return set_


def intercept(
    observer: Observer, function: Any, name: str, caller: FrameType
) -> Callable[..., Any] | None:
    """What must run a call that is part of replacing a tensor's memory, or None for any other."""
    if name in ("empty", "tensor") and caller.f_globals.get("__name__") in _LOADERS:
        return partial(function)  # Loading starts each tensor empty, for `set_` to fill.
    if name == "__set__" and function.__self__.__name__ == "data":
        return partial(_set_data, observer, function)
    return None


def _set_data(observer: Observer, setter: Any, tensor: Any, data: Any) -> None:
    __tracebackhide__ = True
    shape = None
    with observer.paused():
        shape = observer.registry.tracked(tensor).core.shape
    setter(tensor, data)
    with observer.paused():
        # `model.to` and hand-written updates keep each shape, and have made their steps already.
        if observer.registry.tracked(tensor).core.shape != shape:
            _record(observer, "data", tensor, data)


def _record(observer: Observer, name: str, tensor: Any, *given: object) -> None:
    with observer.paused():
        sources = [observer.registry.tracked(each) for each in given if is_tensor(each)]
        kind = Kind.VIEW if sources else Kind.NEW
        recorder.record(name, kind, sources, observer.registry.tracked(tensor))
