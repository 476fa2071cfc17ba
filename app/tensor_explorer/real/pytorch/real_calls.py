"""A call of real PyTorch as data, which keeps no tensor alive and can be made again on others."""

from __future__ import annotations

import sys
import warnings
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, reduce
from inspect import Parameter
from operator import or_
from types import SimpleNamespace
from typing import Any

from ... import core
from ...libraries.arguments import mapped
from ...libraries.torch.machinery.arguments import signature_of
from ...libraries.torch.machinery.budget import LARGE
from ..memory import TrackedTensor, is_array
from .counterparts import REFLECTED, name_of

_MAX_ITEMS = _MOST_FLOATS = 10_000
_OTHER_KEYWORDS = {"axis": "dim", "keepdims": "keepdim", "self": "input"}
_LIBRARIES = {"torch", "einops", "builtins", "numpy"}


@dataclass(frozen=True, slots=True)
class Slot:
    """Stands for number `place` of a call's tensors."""

    place: int


class RealCall:
    """A function and its arguments, with a `Slot` for each of the `tensors` among them.

    A layer among the arguments is copied. `obstacle` says why the call must not be made again.
    """

    def __init__(
        self, function: Any, args: Any, kwargs: Any, track: Callable[[Any], TrackedTensor]
    ) -> None:
        self.function, self.tensors, self.obstacle = function, list[TrackedTensor](), ""
        torch = sys.modules["torch"]

        def recorded(value: Any) -> Any:
            if is_array(value):
                self.tensors.append(track(value))
                return Slot(len(self.tensors) - 1)
            if isinstance(value, list | tuple):
                if len(value) > _MAX_ITEMS:
                    self.obstacle = "a list there is too long to keep"
                    return ()
                # Such as a torch.Size, which only C can make.
                is_plain = isinstance(value, list) or hasattr(value, "_make")
                return value if is_plain else tuple(value)
            if isinstance(value, torch.Generator | weakref.ref):
                return None
            if _is_users_code(value) or (_is_layer(value) and _has_inner_hooks(value)):
                self.obstacle = "it calls your own code"
                return None
            return value

        self.takes_layer = bool(args) and _is_layer(args[0])
        # A step's first input is what a layer was given, so the layer's own tensors come last.
        parts = [args[self.takes_layer :], kwargs, args[: self.takes_layer]]
        others, self.kwargs, layer = mapped(recorded, parts, _is_layer)
        self.args = (*layer, *others)
        if _is_users_code(function) or getattr(function, "namespace", "aten") != "aten":
            self.obstacle = "it is an operation of your own"

    def arguments(
        self, tensors: Sequence[object], change: Callable[[Any], Any] = lambda value: value
    ) -> tuple[tuple[Any, ...], dict[str, Any]]:
        """The positional arguments and the keywords, with these in the slots."""
        args, kwargs = mapped(
            lambda value: tensors[value.place] if type(value) is Slot else change(value),
            [self.args, self.kwargs],
            _is_layer,
        )
        return args, kwargs

    def named(self, function: Callable[..., Any], tensors: Sequence[object]) -> SimpleNamespace:
        """The arguments by the names that another function has for them, if it has any."""
        args, kwargs = self.arguments(tensors)
        args = args[::-1] if name_of(self.function) in REFLECTED else args
        signature = signature_of(function)
        known, kinds = signature.parameters, [x.kind for x in signature.parameters.values()]
        count = len(kinds) - kinds.count(Parameter.KEYWORD_ONLY)
        if len(args) > count and Parameter.VAR_POSITIONAL not in kinds:
            is_spread = all(type(each) is int for each in args[count - 1 :])  # As in flip(0, 1).
            args = (*args[: count - 1], args[count - 1 :]) if is_spread else args[:count]
        kwargs = {x if x in known else _OTHER_KEYWORDS.get(x, x): kwargs[x] for x in kwargs}
        bound = signature.bind(*args, **{x: kwargs[x] for x in kwargs if x in known})
        bound.apply_defaults()
        return SimpleNamespace(**bound.arguments)

    def make(self, tensors: Sequence[object]) -> Any:
        """Make the call again on other tensors. Do this within `isolated`."""
        args, kwargs = self.arguments(tensors)
        return self.function(*args, **kwargs)


def is_small(tensor: core.Tensor, count: int) -> bool:
    """Whether that many of a tensor's values are there, and few enough to copy."""
    return count < (LARGE if tensor.dtype.kind in "biu" else _MOST_FLOATS) and tensor.has_values


def _is_layer(value: object) -> bool:
    return issubclass(type(value), sys.modules["torch"].nn.Module)


def _has_inner_hooks(layer: Any) -> bool:
    return any(each._forward_hooks or each._forward_pre_hooks for each in layer.children())


def _is_users_code(value: object) -> bool:
    module = getattr(value, "__module__", None) if callable(value) else None
    return isinstance(module, str) and module.partition(".")[0] not in _LIBRARIES


@contextmanager
def isolated() -> Iterator[None]:
    """Run PyTorch apart from the program: without its modes, its autocast or its warnings."""
    torch = sys.modules["torch"]
    # `catch_warnings` would make Python forget which warnings it has shown.
    filters: Any = warnings.filters
    with (
        torch._C.DisableTorchFunction(),
        torch.utils._python_dispatch._disable_current_modes(),
        torch._C._ForceDispatchKeyGuard(*_first_dispatch_keys()),
    ):
        filters.insert(0, ("ignore", None, Warning, None, 0))
        try:
            yield
        finally:
            filters.remove(("ignore", None, Warning, None, 0))


@contextmanager
def own_draws() -> Iterator[None]:
    """Start the random numbers from one seed, and leave the program's as they were.

    All threads share them, so use this only around what may draw.
    """
    generator = sys.modules["torch"].default_generator
    state = generator.get_state()
    generator.manual_seed(0)
    try:
        yield
    finally:
        generator.set_state(state)


@cache
def _first_dispatch_keys() -> list[Any]:
    """The dispatch keys that a new thread includes, and those that it excludes."""
    native = sys.modules["torch"]._C
    keys = native.DispatchKey.__members__
    included = [keys["BackendSelect"], keys["ADInplaceOrView"]]
    excluded = [key for name, key in keys.items() if name.startswith("Autocast")]
    return [reduce(or_, map(native.DispatchKeySet, each)) for each in (included, excluded)]
