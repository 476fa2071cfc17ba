"""Records `set_`, which gives a tensor other memory and another shape without telling any mode."""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from typing import Any

from ...traces import recorder
from ...traces.model import Kind
from ..memory import is_tensor
from ..observer import Observer


def watched_set(observer: Observer, plain: Callable[..., Any]) -> Callable[..., Any]:
    """Make a `Tensor.set_` that is a step. Loading and unpickling make each tensor with it."""

    @wraps(plain)
    def set_(tensor: Any, /, *args: Any, **kwargs: Any) -> Any:
        __tracebackhide__ = True
        with observer.looking_away():
            result = plain(tensor, *args, **kwargs)
        record_replacement(observer, "set_", tensor, [*args, *kwargs.values()])
        return result

    return set_


def record_replacement(observer: Observer, name: str, tensor: Any, given: list[Any]) -> None:
    """Record that a tensor now lies on other memory: that of a tensor in `given`, or new."""
    if not observer.is_busy:
        with observer.paused():
            sources = [observer.registry.tracked(each) for each in given if is_tensor(each)]
            kind = Kind.VIEW if sources else Kind.NEW
            recorder.record(name, kind, sources, observer.registry.tracked(tensor))
