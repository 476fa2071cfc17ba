"""The wrapper that `torch.compile` puts around a model. Nothing is really compiled."""

from __future__ import annotations

from typing import Any

from ..machinery import NotSimulated
from .module import Module


class OptimizedModule(Module):
    """Passes calls and attributes on to its one child, the model, which is called `_orig_mod`."""

    __module__ = "torch._dynamo.eval_frame"
    _orig_mod: Module

    def __init__(self, mod: Module) -> None:
        super().__init__()
        self._orig_mod = mod
        del self.training  # It is the model's.

    def forward(self, /, *args: Any, **kwargs: Any) -> Any:
        return self._orig_mod(*args, **kwargs)

    def _owner_of(self, name: str) -> Module:
        """Return the model, but raise if a built-in class defines `name`, to keep user code out."""
        model = self._orig_mod
        built_in = (kind for kind in type(model).__mro__ if kind.__module__ != "__main__")
        if any(name in vars(kind) for kind in built_in):
            raise NotSimulated(f"{name} is not simulated on a compiled model. Use the model's own.")
        return model

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            return super().__getattr__(name)
        return getattr(self._owner_of(name), name)

    def __setattr__(self, name: str, value: Any) -> None:
        if name.startswith("_"):
            super().__setattr__(name, value)
        else:
            setattr(self._owner_of(name), name, value)


def compiled(model: Any) -> Any:
    return OptimizedModule(model) if isinstance(model, Module) else model
