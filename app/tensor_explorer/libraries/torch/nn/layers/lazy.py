"""The base of layers that learn their sizes from their first input."""

from __future__ import annotations

from typing import Any

from ...machinery import modes
from ..module import Module
from ..parameter import is_lazy


class LazyModuleMixin(Module):
    """List it first: `class LazyLinear(LazyModuleMixin, Linear)`.

    The layer starts with `UninitializedParameter`s. Its `initialize_parameters` gets the first
    call's arguments, and calls `materialize(shape)` on each. Then it turns into `cls_to_become`.
    """

    cls_to_become: type[Module] | None = None

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._forward_pre_hooks["lazy"] = _initialize

    def initialize_parameters(self, input: Any) -> None:
        raise NotImplementedError(f"{type(self).__name__} needs an initialize_parameters method.")

    def has_uninitialized_params(self) -> bool:
        return any(map(is_lazy, [*self._parameters.values(), *self._buffers.values()]))


def _initialize(layer: LazyModuleMixin, args: Any, kwargs: Any) -> tuple[Any, Any]:
    with modes.quietly(), modes.no_grad():
        layer.initialize_parameters(*args, **kwargs)
    del layer._forward_pre_hooks["lazy"]
    if layer.cls_to_become is not None:
        object.__setattr__(layer, "__class__", layer.cls_to_become)
    return args, kwargs
