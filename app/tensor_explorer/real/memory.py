"""Describes NumPy and PyTorch tensors as `core.Tensor`s, without copying or keeping them alive."""

from __future__ import annotations

import sys
import weakref
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from types import SimpleNamespace
from typing import Any

import numpy as np

from ..core import Layout, Storage, Tensor, codings
from ..core.tensor import Bytes
from ..libraries.numpy import memory
from ..traces.model import Library


def is_tensor(value: object) -> bool:
    torch = sys.modules.get("torch")
    return issubclass(type(value), getattr(torch, "Tensor", ()))


def is_array(value: object) -> bool:
    return issubclass(type(value), np.ndarray) or is_tensor(value)


class RealStorage(Storage):
    """A storage on the program's own memory, which `root` holds: an array or a PyTorch storage.

    It is read through its address, since `numpy()` would forbid PyTorch to resize it.
    """

    def __init__(self, root: weakref.ref[Any], address: int, nbytes: int) -> None:
        super().__init__(nbytes)
        self.root, self.address = root, address

    @property
    def has_values(self) -> bool:
        root = self.root()
        return root is not None and bool(self.address or not self.nbytes) and self.is_unmoved(root)

    def is_unmoved(self, root: Any) -> bool:
        return _extent(root) == (self.address, self.nbytes)

    @property
    def data(self) -> Bytes | None:
        root = self.root()
        if not self.has_values:
            return None
        if not self.nbytes:
            return np.empty(0, np.uint8)
        place = {"data": (self.address, True), "shape": (self.nbytes,), "typestr": "|u1"}
        return np.asarray(SimpleNamespace(__array_interface__=place | {"version": 3}, root=root))


def _extent(root: Any) -> tuple[int, int]:
    """The address and length of some memory. The address is 0 where the bytes cannot be read."""
    if isinstance(root, np.ndarray):
        low, high = np.lib.array_utils.byte_bounds(root)
        return 0 if root.dtype.hasobject else low, high - low
    return root.data_ptr() if root.device.type == "cpu" else 0, root.nbytes()


@dataclass(eq=False)
class TrackedTensor:
    """The recorder's handle on one real array or tensor, which `core` describes."""

    core: Tensor
    library: Library
    _label: str = ""
    facts: object = None
    """The properties that `core` was worked out from."""

    def _traced(self) -> tuple[Tensor, Library]:
        return self.core, self.library


class Registry:
    """Gives each array or tensor one `TrackedTensor`, and each run of memory one `RealStorage`."""

    def __init__(self) -> None:
        self._tracked: dict[int, tuple[weakref.ref[Any], TrackedTensor]] = {}
        self._storages: dict[int, RealStorage] = {}

    def known(self, value: object) -> TrackedTensor | None:
        entry = self._tracked.get(id(value))
        return entry[1] if entry and entry[0]() is value else None

    def tracked(self, value: Any) -> TrackedTensor:
        """Return a value's `TrackedTensor`, updated in case `unsqueeze_` or such has changed it."""
        known, facts = self.known(value), _facts(value)
        if known and facts is not None and known.facts == facts:
            return known
        core = self._of_tensor(value) if is_tensor(value) else self._of_array(np.asarray(value))
        if not known:
            known = TrackedTensor(core, "torch" if is_tensor(value) else "numpy")
            self._tracked[id(value)] = _weak_entry(value, self._tracked), known
        known.core, known.facts = core, facts
        return known

    def forget(self, array: object) -> None:
        """Drop the weak references to an array, since NumPy will not resize one that has any."""
        self._tracked.pop(id(array), None)
        if storage := self._storages.pop(id(array), None):
            storage.root = weakref.ref(set())

    def clear(self) -> None:
        self._tracked.clear()
        self._storages.clear()

    def _storage(self, root: Any) -> RealStorage:
        storage = self._storages.get(id(root))
        if storage is None or storage.root() is not root or not storage.is_unmoved(root):
            storage = self._storages[id(root)] = RealStorage(
                _weak_entry(root, self._storages), *_extent(root)
            )
        return storage

    def _of_array(self, array: np.ndarray[Any, Any]) -> Tensor:
        root: Any = memory.owner(array)
        storage = self._storage_of(root.base) if is_tensor(root.base) else self._storage(root)
        return memory.describe(array, storage)

    def _storage_of(self, tensor: Any) -> RealStorage:
        """Find a tensor's storage. One from `from_numpy` shares that of the array that it is on."""
        root = tensor.untyped_storage()
        if not root.resizable():
            start, length = _extent(root)
            for storage in [*self._storages.values()]:
                if 0 < storage.address <= start <= storage.address + storage.nbytes - length:
                    return storage
        return self._storage(root)

    def _of_tensor(self, tensor: Any) -> Tensor:
        with sys.modules["torch"]._C.DisableTorchFunction():
            dtype, shape = _dtype(tensor.dtype), tuple[int, ...]()
            # A sparse or nested tensor has no strides, and one within vmap has no storage.
            with suppress(RuntimeError, NotImplementedError):
                shape = tuple(map(int, tensor.shape))
                storage, offset = self._storage_of(tensor), tensor.storage_offset()
                if storage.address and tensor.numel():
                    offset = (tensor.data_ptr() - storage.address) // dtype.itemsize
                if tensor.is_conj() or tensor.is_neg():
                    dtype = (codings.CONJUGATED if tensor.is_conj() else codings.NEGATED).on(dtype)
                layout = Layout(shape, tensor.stride(), offset)
                if layout.reach.stop * dtype.itemsize <= storage.nbytes or not layout.size:
                    return Tensor(layout, storage, dtype)
            return Tensor.meta(Layout.contiguous(shape), dtype)


def _facts(value: Any) -> object:
    """The properties that show whether a tensor has changed, or None to describe it anew."""
    if isinstance(value, np.ndarray):
        return None
    with sys.modules["torch"]._C.DisableTorchFunction():
        try:
            return value.data_ptr(), value.shape, value.stride(), value.dtype
        except RuntimeError:
            return None


def _weak_entry(value: Any, table: dict[int, Any]) -> weakref.ref[Any]:
    key = id(value)
    return weakref.ref(value, lambda _: table.pop(key, None))


@cache
def _dtype(dtype: Any) -> np.dtype[Any]:
    name = str(dtype).removeprefix("torch.")
    if name == "bfloat16":
        return codings.BFLOAT16.on(np.float16)
    if name in np.sctypeDict:
        return np.dtype(name)
    decode: Callable[[Any], Any] = partial(_as_floats, dtype)
    return codings.Coding(decode, np.asarray, name).on(f"u{dtype.itemsize}")


def _as_floats(dtype: Any, stored: Any) -> Any:
    """Decode a type that only PyTorch can read, such as float8. A quantised one shows its codes."""
    if not dtype.is_floating_point:
        return stored
    torch = sys.modules["torch"]
    return torch.from_numpy(np.array(stored)).view(dtype).float().numpy()
