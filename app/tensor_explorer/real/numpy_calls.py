"""Runs and records the real NumPy operations that `rewriting.py` redirects to its hook."""

from __future__ import annotations

import operator
import sys
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from types import BuiltinMethodType, MethodType
from typing import Any

import numpy as np

from ..libraries.numpy import error_notes
from ..libraries.numpy.calls import TAKE_ARRAYS, creates, write_target
from ..libraries.numpy.copy_links import Pairs
from ..libraries.numpy.methods import (
    ARITHMETIC,
    COMPARISONS,
    UNARY,
    VIEW_ATTRIBUTES,
    WRITING_METHODS,
)
from ..libraries.numpy.modules import UNPREFIXED, WRITING_FUNCTIONS
from ..libraries.numpy.recorded_calls import RecordedCall
from ..libraries.numpy.tracing import NumpyCall
from ..running.failed_step import Attempt
from ..traces import recorder
from ..traces.links import Link
from ..traces.model import Kind
from .memory import TrackedTensor, is_array, is_tensor
from .observer import Observer

_OPERATORS = ARITHMETIC | COMPARISONS | UNARY
_NUMPYS = (np.ndarray, np.generic)
_EINOPS = ("rearrange", "reduce", "repeat", "einsum", "pack", "unpack")


class NumpyHook:
    """The object that rewritten code calls. Without an `observer`, it records nothing."""

    observer: Observer | None = None

    def __reduce__(self) -> tuple[type[NumpyHook], tuple[()]]:
        return NumpyHook, ()  # A function that is sent to another process takes its hook along.

    @property
    def _is_on(self) -> bool:
        return self.observer is not None and not self.observer.is_busy

    def operate(self, sign: str, *operands: Any) -> Any:
        __tracebackhide__ = True
        function = getattr(operator, f"__{sign}__")
        is_numpys = any(isinstance(each, _NUMPYS) for each in operands)
        if not (is_numpys and self._is_on) or any(map(is_tensor, operands)):
            return function(*operands)
        in_place = sign not in _OPERATORS
        name = _OPERATORS[sign[in_place:]]
        count = 0 if name == "matmul" else len(operands)
        return self._run(name, function, operands, {}, count, in_place)

    def attribute(self, owner: Any, name: str) -> Any:
        if type(owner) is np.ndarray and self._is_on:
            if name in VIEW_ATTRIBUTES:
                return self._run(name, operator.attrgetter(name), [owner], {})
            self._measure(owner)
        return getattr(owner, name)

    def indexed(self, owner: Any, updates: bool) -> Any:
        """Wrap an array that is being indexed. `updates` is for a statement like `x[key] += 1`."""
        return _Indexed(self, owner, updates) if type(owner) is np.ndarray else owner

    def callable(self, function: Any) -> Any:
        """What to call in place of `function`. Few are wrapped, since some read their caller."""
        if not self._is_on:
            return function
        if function is len:
            return self._length
        name, owner = "", None
        if isinstance(function, BuiltinMethodType | MethodType):
            name, owner = function.__name__, function.__self__
        if name == "append" and isinstance(owner, list | deque) and self.observer:
            with self.observer.paused():
                recorder.report_append(owner)
        if type(owner) is np.ndarray and self.observer:
            if name == "resize":
                self.observer.registry.forget(owner)
                return function
            return partial(
                self._call, name, getattr(np.ndarray, name), name in WRITING_METHODS, owner
            )
        if isinstance(owner, np.ufunc):
            name = f"{owner.__name__}.{name}"
        elif isinstance(function, np.ufunc):
            name = function.__name__
        elif not isinstance(owner, np.random.Generator | np.random.RandomState):
            return self._of_module(function)
        return partial(self._call, name, function, name.rpartition(".")[2] in WRITING_FUNCTIONS)

    def _of_module(self, function: Any) -> Any:
        torch, einops = sys.modules.get("torch"), sys.modules.get("einops")
        if torch and function is torch.from_numpy:
            return partial(self._call, "from_numpy", function, False)
        if einops and any(function is getattr(einops, name) for name in _EINOPS):
            return partial(self._einops, function)
        kind = type(function)
        if kind.__name__ not in (
            "function",
            "builtin_function_or_method",
            "_ArrayFunctionDispatcher",
        ):
            return function
        module, name = function.__module__ or "", function.__name__
        if module.partition(".")[0] != "numpy":
            return function
        if module not in UNPREFIXED and "._" not in module:
            name = f"{module.removeprefix('numpy.')}.{name}"
        return partial(self._call, name, function, name in WRITING_FUNCTIONS)

    def made(self, result: Any, name: str) -> Any:
        """Pass on the result of any call, and record an array from another library as new."""
        if self._is_on and self.observer and is_array(result):
            with self.observer.paused():
                registry, snapshots = self.observer.registry, self.observer.recording.snapshots
                if not registry.known(result):
                    tracked = registry.tracked(result)
                    if not snapshots.number(tracked.core):  # As `nn.Parameter` only wraps one.
                        recorder.record(name, Kind.NEW, [], tracked)
        return result

    def _length(self, value: Any) -> int:
        if type(value) is np.ndarray:
            self._measure(value)
        return len(value)

    def _measure(self, array: Any) -> None:
        if self.observer:
            with self.observer.paused():
                recorder.report_shape_read(self.observer.track(array))

    def _einops(self, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        """Call einops so that each reshape and transpose that it makes is a step."""
        backends = sys.modules["einops._backends"]
        hook, usual = self, backends._type2backend.get(np.ndarray)

        class Numpy:
            def __getattr__(self, name: str) -> Any:
                return hook.callable(getattr(np, name))

        backend = backends.NumpyBackend()
        backend.np = Numpy()
        backend.reshape = lambda x, shape: hook.callable(x.reshape)(shape)
        backend.transpose = lambda x, axes: hook.callable(x.transpose)(axes)
        backend.reduce = lambda x, name, axes: hook.callable(getattr(x, name))(axis=axes)
        backends._type2backend[np.ndarray] = backend
        try:
            return function(*args, **kwargs)
        finally:
            backends._type2backend[np.ndarray] = usual or backends.NumpyBackend()

    def _call(self, name: str, function: Any, in_place: bool, /, *args: Any, **kwargs: Any) -> Any:
        __tracebackhide__ = True
        is_elementwise = isinstance(function, np.ufunc) and function.signature is None
        return self._run(name, function, args, kwargs, is_elementwise and function.nin, in_place)

    def _run(
        self,
        name: str,
        function: Callable[..., Any],
        args: Sequence[Any],
        kwargs: dict[str, Any],
        operands: int = 0,
        in_place: bool = False,
    ) -> Any:
        __tracebackhide__ = True
        observer = self.observer
        if observer is None or observer.is_busy:
            return function(*args, **kwargs)
        if operands and len(args) > operands:  # A ufunc's `out` may come without its name.
            args, kwargs = args[:operands], kwargs | {"out": tuple(args[operands:])}
        target = write_target(args, kwargs, in_place)
        target = target if isinstance(target, np.ndarray) else None
        with observer.paused():
            if target is not None:
                recorder.before_write(observer.registry.tracked(target))
        observer.is_busy = True
        try:
            result = function(*args, **kwargs)
        except Exception as error:
            with observer.paused():
                duplicate = type(error).__new__(type(error), *error.args)
                with suppress(Exception):
                    error_notes.explain(duplicate, name, [*args], kwargs, operands)
                observer.failed(
                    error,
                    duplicate,
                    Attempt(name, observer.track_all([*args, *kwargs.values()], [])),
                )
            raise
        finally:
            observer.is_busy = False
        with observer.paused():
            _record(observer, function, NumpyCall(name, [*args], kwargs, operands), result, target)
        return result


class _Indexed:
    """Stands in for an array during one `x[key]`, so that the read or write is recorded."""

    def __init__(self, hook: NumpyHook, array: Any, updates: bool) -> None:
        self._hook, self._array, self._updates = hook, array, updates

    def __getitem__(self, key: Any) -> Any:
        part = self._hook._run("index", operator.getitem, [self._array, key], {})
        return _Updated(self._hook, part) if self._updates else part

    def __setitem__(self, key: Any, value: Any) -> None:
        self._hook._run("assign", operator.setitem, [self._array, key, value], {}, in_place=True)


class _Updated:
    """Holds the `x[key]` of `x[key] += 1`, so that the in-place operator is recorded."""

    def __init__(self, hook: NumpyHook, part: Any) -> None:
        self.hook, self.part = hook, part


def _updating(sign: str) -> Callable[[_Updated, Any], Any]:
    return lambda self, other: self.hook.operate(sign, self.part, other)


for _sign in ARITHMETIC:
    setattr(_Updated, f"__i{_sign}__", _updating(f"i{_sign}"))


def _record(
    observer: Observer, function: Any, operation: NumpyCall, result: Any, target: Any
) -> None:
    name, given = operation.name, list[TrackedTensor]()
    observer.track_all([operation.args, operation.kwargs], given, depth=4)
    given += [x for x in map(recorder.traced_for, operation.args) if isinstance(x, TrackedTensor)]
    count = operation.operands or (len(operation.args) if name in TAKE_ARRAYS else 0)
    operation.args[:count] = [
        np.asarray(each) if isinstance(each, list | tuple | range) else each
        for each in operation.args[:count]
    ]

    def linked(
        pairs: Pairs | None, found: list[TrackedTensor]
    ) -> tuple[list[Any], list[Link | None]]:
        if pairs is None:
            return found, []
        known = [(recorder.traced_for(observer.track(value)), link) for value, link in pairs]
        return [each for each, _ in known if each], [link for each, link in known if each]

    def call_for(number: int) -> recorder.CallMaker:
        return partial(RecordedCall, function, operation, number, track=observer.track)

    if target is not None:
        written = observer.registry.tracked(target)
        pairs, cells = operation.write_links(target)
        inputs, links = linked(pairs, [written, *(x for x in given if x is not written)])
        recorder.record(name, Kind.WRITE, inputs, written, links, written=cells, call=call_for(0))
        return
    results = result if isinstance(result, list | tuple) else [result]
    if not any(is_array(each) or isinstance(each, np.generic) for each in results):
        for each in given:
            recorder.report_read(each)
    for number, value in enumerate(results):
        make_call = call_for(number)
        is_number = isinstance(value, np.number | np.bool)
        if not (is_array(value) or (is_number and given)):
            continue
        array = np.asarray(value) if is_number else value
        output = observer.registry.tracked(array)
        if isinstance(value, np.number):
            recorder.let_stand_for(value, output)
        if bases := [each for each in given if each.core.storage is output.core.storage]:
            recorder.record(name, Kind.VIEW, bases[:1], output, call=make_call)
        elif not given or creates(name):
            recorder.record(name, Kind.NEW, [], output, call=make_call)
        else:
            inputs, links = linked(operation.links(array), given)
            recorder.record(name, operation.kind, inputs, output, links, call=make_call)
