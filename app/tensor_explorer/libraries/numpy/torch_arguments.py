"""Passes simulated torch tensors to real NumPy, in proxies that it treats like real tensors.

NumPy reads most as arrays. But it also tries a tensor's own method, so that `np.sum` raises, and
offers a result to the tensor to wrap, so that `np.exp` gives a tensor back.
"""

from __future__ import annotations

import re
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial, partialmethod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...traces import recorder
from ...traces.model import Kind
from ...traces.recorder import Traced
from ..arguments import mapped
from ..limits import NotSimulated, refusals_ignored
from . import int64_indices
from .array import from_core, ndarray, wrap

_PROXY_NAME = re.compile(r"weakref\.ProxyType|<weakproxy at .*?>")
_BINARY = ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "and", "or")
_FORWARDED = (
    *("getitem", "setitem", "contains", "len", "index", "int", "float", "bool", "neg", "abs"),
    *("invert", "eq", "ne", "lt", "le", "gt", "ge", *_BINARY, *(f"r{op}" for op in _BINARY)),
)


def is_tensor(value: object) -> bool:
    return recorder.is_traced(value) and type(value) is not ndarray


def _read(tensor: Any) -> NDArray[Any]:
    tensor.__array__()  # Raises if the tensor refuses to become an array.
    return from_core(tensor._traced()[0])._array


class _TensorProxy:
    """Stands in for a tensor inside a NumPy call.

    If NumPy made the tensor from one of its results, `wrapped` is that array.
    """

    __array_priority__ = 1000

    def __init__(self, arguments: TensorArguments, tensor: Any, wrapped: ndarray | None) -> None:
        vars(self).update(_arguments=weakref.proxy(arguments), _tensor=tensor, _wrapped=wrapped)

    def __setattr__(self, name: str, value: object) -> None:
        setattr(self._tensor, name, value)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        if copy is False:
            raise ValueError("A tensor cannot promise NumPy to avoid a copy: leave copy=False out.")
        return np.array(_read(self._tensor), dtype, copy=copy)

    def __array_wrap__(self, array: NDArray[Any], *_: object) -> Any:
        result = wrap(int64_indices.widened(array))
        return self._arguments.proxy(self._tensor.__array_wrap__(result), result)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        if not callable(getattr(np.ndarray, name, None)):
            return self._arguments.proxy(getattr(self._tensor, name))
        # NumPy mostly calls a method in a way that fails, so it need not be simulated.
        with suppress(NotSimulated), refusals_ignored():
            getattr(self._tensor, name)
        return partial(self._call, name)

    def __iter__(self) -> Iterator[Any]:
        return map(self._arguments.proxy, self._tensor)

    def __repr__(self) -> str:
        return repr(self._tensor)

    def _call(self, name: str, /, *args: Any, **kwargs: Any) -> Any:
        if "out" in kwargs:
            raise TypeError(
                f"NumPy passes this on to the tensor's own {name}, which does not take NumPy's "
                f"arguments. Call .{name}() on the tensor yourself, or convert it with .numpy()."
            )
        given = mapped(lambda each: each._tensor if isinstance(each, _TensorProxy) else each, args)
        return mapped(self._arguments.proxy, getattr(self._tensor, name)(*given, **kwargs))


for _name in _FORWARDED:
    setattr(_TensorProxy, f"__{_name}__", partialmethod(_TensorProxy._call, f"__{_name}__"))


class TensorArguments:
    """The torch tensors among the arguments of one NumPy call.

    Size checks and tracing see a stand-in array for each tensor. NumPy itself gets a proxy.
    """

    def __init__(self) -> None:
        self._stand_ins: list[tuple[NDArray[Any], Any]] = []
        self._proxies: list[_TensorProxy] = []

    def __bool__(self) -> bool:
        return bool(self._stand_ins)

    def array_for(self, tensor: Any) -> NDArray[Any]:
        """Make a tensor's stand-in array: its values, or zeros of its shape if it is unreadable."""
        try:
            with refusals_ignored():
                array = _read(tensor)
        except (RuntimeError, TypeError, NotSimulated):
            core = tensor._traced()[0]
            array = np.broadcast_to(np.zeros((), core.dtype), core.shape)
        self._stand_ins.append((array, tensor))
        return array

    def proxy(self, value: object, wrapped: ndarray | None = None) -> Any:
        """Wrap a tensor for NumPy, in a weak proxy. Other values stay as they are.

        To C code, PyTorch's tensors are no sequences, which is why `np.concatenate(t)` raises. A
        Python class that can be indexed always is one, but a weak proxy for its object is not.
        """
        if not is_tensor(value):
            return value
        self._proxies.append(_TensorProxy(self, value, wrapped))
        return weakref.proxy(self._proxies[-1])

    def with_proxies(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """Wrap a NumPy function, so that it gets the tensors' proxies in place of their arrays."""

        def put_back(value: Any) -> Any:
            return self.proxy(next((t for array, t in self._stand_ins if array is value), value))

        def call(*args: Any, **kwargs: Any) -> Any:
            try:
                return function(*map(put_back, args), **{k: put_back(kwargs[k]) for k in kwargs})
            except TypeError as error:
                if "unhashable" in str(error):  # A tensor is hashable, but its proxy is not.
                    raise NotSimulated("A tensor as this option is not simulated here.") from None
                error.args = (_PROXY_NAME.sub("Tensor", str(error)),)
                raise

        return call

    def stand_in_of(self, traced: Traced) -> Traced:
        """The stand-in array of one of these tensors. Any other value is returned unchanged."""
        return next((wrap(array) for array, tensor in self._stand_ins if tensor is traced), traced)

    def finish(self, name: str, result: Any, record: Callable[[ndarray], None]) -> Any:
        """Record the call's step, and return its result with the proxies unwrapped.

        `record` is used if NumPy computed on arrays, and did not call the tensor's own method.
        """

        def unwrapped(proxy: Any) -> Any:
            if not isinstance(proxy, _TensorProxy):
                return proxy
            if proxy._wrapped is None:
                self._record_method_result(name, proxy._tensor)
                return proxy._tensor
            for array, tensor in self._stand_ins:
                recorder.record("numpy", Kind.VIEW, [tensor], wrap(array))
            record(proxy._wrapped)
            return proxy._tensor.__array_wrap__(proxy._wrapped)

        return mapped(unwrapped, result)

    def _record_method_result(self, name: str, made: Traced) -> None:
        tensors, storage = [tensor for _, tensor in self._stand_ins], made._traced()[0].storage
        bases = [tensor for tensor in tensors if tensor._traced()[0].storage is storage]
        recorder.record(name, Kind.VIEW if bases else Kind.COMPUTED, bases[:1] or tensors, made)


def check(name: str, args: Sequence[Any], written: object) -> None:
    """Raise NotSimulated for what proxies cannot do: a write to a tensor, `block` or `bmat`."""
    if _holds_tensor(written) or (name in ("block", "bmat") and _holds_tensor(args)):
        raise NotSimulated(
            f"NumPy's {name} on a torch tensor is not simulated here: call .numpy() on the "
            "tensor first, or use torch's own function."
        )


def _holds_tensor(value: object) -> bool:
    return any(map(_holds_tensor, value)) if isinstance(value, list | tuple) else is_tensor(value)


def as_key(key: Any) -> Any:
    """Convert an index as NumPy does, where any tensor of one element is an integer."""
    if isinstance(key, tuple):
        return tuple(map(as_key, key))
    is_integer = is_tensor(key) and key.numel() == 1 and key._traced()[0].dtype.kind in "biu"
    return key.__index__() if is_integer else key
