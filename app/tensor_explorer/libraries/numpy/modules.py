"""Builds the `numpy` module that user code imports: a proxy that records calls to real NumPy."""

from __future__ import annotations

import itertools
import sys
from collections.abc import Callable, Iterator, Mapping
from types import ModuleType
from typing import Any, NoReturn

import numpy as np

from ...traces import recorder
from ...traces.model import Note
from ..limits import NotSimulated
from . import int64_indices, memory
from .array import ndarray, no_subclasses
from .calls import ObjectProxy, call, unwrap, wrap_result
from .files import DroppedFiles

WRITING_FUNCTIONS = {
    "copyto",
    "put",
    "place",
    "putmask",
    "put_along_axis",
    "fill_diagonal",
    "shuffle",
    "at",
}
_MAKES_ARRAYS = {"Generator", "RandomState", "vectorize", "ufunc", "ndenumerate"}
UNPREFIXED = {"numpy", "numpy.random", "numpy.lib.stride_tricks"}
_INDEX_TRICKS = {"r_", "c_", "mgrid", "ogrid"}
_SLOW_TO_IMPORT = {"core", "ctypeslib", "f2py", "ma", "polynomial", "test", "testing", "typing"}
_EMPTY = Note("simulation", "np.empty gives zeros here. On your computer it holds leftover values.")


class CallableProxy(ObjectProxy):
    """A proxy for a NumPy function, class or object. Its calls are recorded under `_name`."""

    _name: str

    def __init__(self, real: Any, name: str) -> None:
        vars(self).update(_real=real, _name=name)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        real, name = self._real, self._name
        operands = 0
        if isinstance(real, np.ufunc):
            if len(args) == real.nargs and "out" not in kwargs:
                args, kwargs = args[: real.nin], kwargs | {"out": args[real.nin :]}
            operands = real.nin if real.signature is None else 0
        in_place = name.rpartition(".")[2] in WRITING_FUNCTIONS
        if name == "shuffle" and args and isinstance(args[0], list):
            return real(*args, **kwargs)  # The list itself must change, not an unwrapped copy.
        result = call(name, real, args, kwargs, operands=operands, in_place=in_place)
        return CallableProxy(result, name) if type(result).__name__ in _MAKES_ARRAYS else result

    def __getattr__(self, name: str) -> Any:
        value = getattr(self._real, name)
        if not callable(value) or name.startswith("__"):
            return wrap_result(value)
        return CallableProxy(
            value, f"{self._name}.{name}" if isinstance(self._real, np.ufunc) else name
        )

    def __getitem__(self, key: Any) -> Any:
        return call(self._name, lambda key: self._real[key], [key], {})

    def __iter__(self) -> Iterator[Any]:
        return map(wrap_result, self._real)

    def __instancecheck__(self, instance: object) -> bool:
        return isinstance(unwrap(instance, []), self._real)

    def __subclasscheck__(self, subclass: object) -> bool:
        return issubclass(unwrap(subclass, []), self._real)

    def __mro_entries__(self, bases: object) -> NoReturn:
        raise no_subclasses(self._name)

    def __repr__(self) -> str:
        return repr(self._real)


class _ModuleProxy(ModuleType):
    """A proxy for a NumPy module, which looks each name up in the real one on first use."""

    def __init__(self, real: ModuleType, seeds: Iterator[int], replaced: dict[str, Any]) -> None:
        super().__init__(real.__name__)
        self._real, self._seeds, self._replaced = real, seeds, replaced

    def __getattr__(self, name: str) -> Any:
        if name == "__all__":
            return [each for each in self._real.__all__ if each not in _SLOW_TO_IMPORT]
        value = self._offered(name, getattr(self._real, name))
        setattr(self, name, value)
        return value

    def __dir__(self) -> list[str]:
        return dir(self._real)

    def _offered(self, name: str, real: Any) -> Any:
        if isinstance(real, ModuleType):
            if real.__name__ == "numpy.random":
                real.seed(0)
            return _ModuleProxy(real, self._seeds, self._replaced)
        if real is np.ndarray:
            return ndarray
        if isinstance(real, type) and issubclass(real, np.generic | BaseException):
            return int64_indices.TYPES.get(name, real)
        if name in ("default_rng", "RandomState"):
            return CallableProxy(_seeded(real, self._seeds), name)
        if name in _INDEX_TRICKS or (callable(real) and self.__name__ != "numpy.typing"):
            # np.linalg.trace is not np.trace, and np.strings.index is not indexing.
            is_main = self.__name__ in UNPREFIXED
            label = name if is_main else f"{self.__name__.removeprefix('numpy.')}.{name}"
            return CallableProxy(self._replaced.get(label, real), label)
        return real


def _seeded(make: Callable[..., Any], seeds: Iterator[int]) -> Callable[..., Any]:
    """Wrap a generator's constructor, so that it gives the same values in every run."""
    return lambda seed=None: make(next(seeds) if seed is None else seed)


def _zeroed(zeros: Callable[..., Any]) -> Callable[..., Any]:
    """Make an `empty` that gives zeros, since leftover values would be those of an earlier run."""

    def empty(*args: Any, **kwargs: Any) -> Any:
        recorder.add_run_note(_EMPTY)
        return zeros(*args, **kwargs)

    return empty


def _as_strided(*args: Any, **kwargs: Any) -> Any:
    view = np.lib.stride_tricks.as_strided(*args, **kwargs)
    if view.dtype.hasobject:
        raise NotSimulated("as_strided on Python objects is not simulated here: use numbers.")
    if not memory.stays_inside(view):
        raise NotSimulated(
            f"Shape {view.shape} with strides {view.strides} reaches outside the array's memory. "
            "Real NumPy would show unrelated bytes, or crash. These strides count bytes, "
            f"{view.itemsize} to an element."
        )
    return view


def _without_float_traps(setting: Callable[..., Any]) -> Callable[..., Any]:
    """Wrap `errstate` or `seterr` to decline modes that need flags which WebAssembly lacks."""

    def checked(*args: Any, **kwargs: Any) -> Any:
        if any(mode in ("raise", "call", "log", "print") for mode in (*args, *kwargs.values())):
            raise NotSimulated(
                "A browser does not tell NumPy of floating-point errors, so it cannot act on "
                "them. Test the result with np.isfinite."
            )
        return setting(*args, **kwargs)

    return checked


_REPLACED = {
    "empty": _zeroed(np.zeros),
    "empty_like": _zeroed(np.zeros_like),
    "as_strided": _as_strided,
}
if sys.platform == "emscripten":
    _REPLACED |= {name: _without_float_traps(getattr(np, name)) for name in ("errstate", "seterr")}


def numpy_module(dropped: Mapping[str, object]) -> ModuleType:
    """Make a fresh `numpy`, so that nothing which a snippet sets on it outlives the run."""
    files = DroppedFiles(dropped)
    return _ModuleProxy(np, itertools.count(), _REPLACED | {"load": files.load, "save": files.save})
