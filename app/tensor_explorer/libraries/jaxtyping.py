"""Stand-ins for jaxtyping and for the type checkers used with it, which check nothing.

The real ones know no simulated tensor. Axis names are read from the annotations as written.
"""

from collections.abc import Callable
from types import ModuleType
from typing import Any, NoReturn

from ..traces import recorder
from ..traces.model import Note
from ..traces.naming.annotations import DTYPE
from .limits import USE_REAL, NotSimulated

_UNCHECKED = Note("simulation", "Type annotations name the axes here, but they are not checked.")


class _Annotation(type):
    """The class of `Float` and of `Float[Tensor, "n"]`."""

    def __getitem__(cls, _: object) -> type:
        return cls

    def __instancecheck__(cls, _: object) -> NoReturn:
        raise NotSimulated(f"isinstance with jaxtyping's types is not simulated. {USE_REAL}")


def _decorator(function: object = None, **_: object) -> object:
    recorder.add_run_note(_UNCHECKED)
    return _decorator if function is None else function


def _member(name: str) -> Any:
    if name == "jaxtyped":
        return _decorator
    if DTYPE.fullmatch(name) or name in ("Array", "ArrayLike", "PyTree", "Scalar", "ScalarLike"):
        return _Annotation(name, (), {})
    if name.startswith("_"):
        raise AttributeError(name)
    raise NotSimulated(f"jaxtyping.{name} is not simulated. {USE_REAL}")


def stand_in(package: str) -> ModuleType:
    """The module for jaxtyping, or one with the decorator of beartype or typeguard."""
    module = ModuleType(package)
    members: dict[str, Callable[..., object]] = {"beartype": _decorator, "typechecked": _decorator}
    vars(module).update({"__getattr__": _member} if package == "jaxtyping" else members)
    return module
