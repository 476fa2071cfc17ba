"""Describes NumPy and PyTorch tensors as `core.Tensor`s, without copying or keeping them alive."""

from __future__ import annotations

import sys
import weakref
from bisect import bisect_left, bisect_right
from collections.abc import Callable
from dataclasses import dataclass
from operator import itemgetter
from types import NoneType, SimpleNamespace
from typing import Any

import numpy as np

from ..core import Layout, Storage, Tensor
from ..core.layout import contiguous_strides
from ..core.tensor import Bytes
from ..libraries.numpy import memory
from ..traces.model import Library
from .forms import dtype_of, form_of, shape_of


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


class OwnReference(weakref.ref[Any]):
    """A weak reference of the recorder's, as opposed to one of the program's."""


@dataclass(eq=False)
class TrackedTensor:
    """The recorder's handle on one real array or tensor, which `core` describes.

    `real` gives that array or tensor, or None once the program has let go of it.
    """

    core: Tensor
    library: Library
    _label: str = ""
    facts: object = None
    """The properties that `core` was worked out from."""
    real: Callable[[], Any] = NoneType
    requires_grad: bool = False

    def _traced(self) -> tuple[Tensor, Library]:
        return self.core, self.library

    def _wants_gradient(self) -> bool:
        if self.library == "torch" and (real := self.real()) is not None:
            with sys.modules["torch"]._C.DisableTorchFunction():
                self.requires_grad = real.requires_grad
        return self.requires_grad


class _AddressIndex:
    """Finds the storage that holds some bytes, by bisection. No entry lies within another."""

    def __init__(self) -> None:
        self._entries: list[tuple[int, int, weakref.ref[RealStorage]]] = []

    def find(self, start: int, length: int) -> RealStorage | None:
        while place := bisect_right(self._entries, start, key=itemgetter(0)):
            _, stop, reference = self._entries[place - 1]
            if (storage := reference()) and storage.has_values:
                return storage if start + length <= stop else None
            del self._entries[place - 1]
        return None

    def add(self, storage: RealStorage) -> None:
        start, stop = storage.address, storage.address + storage.nbytes
        if start and not self.find(start, storage.nbytes):
            first = bisect_left(self._entries, start, key=itemgetter(0))
            last = bisect_right(self._entries, stop, first, key=itemgetter(1))
            self._entries[first:last] = [(start, stop, weakref.ref(storage))]


class Registry:
    """Gives each array or tensor one `TrackedTensor`, and each run of memory one `RealStorage`."""

    def __init__(self) -> None:
        self._tracked: dict[int, TrackedTensor] = {}
        self._storages: dict[int, RealStorage] = {}
        self._index = _AddressIndex()
        self._unindexed = weakref.WeakKeyDictionary[RealStorage, None]()  # The oldest first.

    def known(self, value: object) -> TrackedTensor | None:
        entry = self._tracked.get(id(value))
        return entry if entry and entry.real() is value else None

    def tracked(self, value: Any) -> TrackedTensor:
        """Return a value's `TrackedTensor`, updated in case `set_` or such has changed it."""
        if not is_tensor(value):
            facts = value.shape, value.strides, value.dtype, memory.address(value)
            return self._updated(value, "numpy", facts, self._of_array)
        with sys.modules["torch"]._C.DisableTorchFunction():
            known = self._updated(value, "torch", _facts(value), self._of_tensor)
            known.requires_grad = value.requires_grad
        return known

    def _updated(
        self, value: Any, library: Library, facts: object, describe: Callable[[Any], Tensor]
    ) -> TrackedTensor:
        if not (known := self.known(value)):
            real = _weak_entry(value, self._tracked)
            known = TrackedTensor(describe(value), library, facts=facts, real=real)
            self._tracked[id(value)] = known
        elif known.facts != facts or _is_outdated(known.core):
            known.core, known.facts = describe(value), facts
        return known

    def forget(self, array: object) -> None:
        """Drop the weak references to an array, since NumPy will not resize one that has any."""
        if known := self._tracked.pop(id(array), None):
            known.real = NoneType
        if storage := self._storages.pop(id(array), None):
            storage.root = weakref.ref(set())

    def clear(self) -> None:
        for known in [*self._tracked.values()]:
            known._wants_gradient()
            known.real = NoneType
        self._tracked.clear()
        self._storages.clear()

    def _storage(self, root: Any) -> RealStorage:
        storage = self._storages.get(id(root))
        if storage is None or storage.root() is not root or not storage.is_unmoved(root):
            storage = self._storages[id(root)] = RealStorage(
                _weak_entry(root, self._storages), *_extent(root)
            )
            self._unindexed[storage] = None
        return storage

    def _of_array(self, value: Any) -> Tensor:
        root: Any = memory.owner(array := np.asarray(value))
        if not is_tensor(root.base):
            return memory.describe(array, self._storage(root))
        with sys.modules["torch"]._C.DisableTorchFunction():
            return memory.describe(array, self._storage_of(root.base))

    def _storage_of(self, tensor: Any) -> RealStorage:
        """Find a tensor's storage. One from `from_numpy` shares that of the array that it is on."""
        root = tensor.untyped_storage()
        if root.resizable():
            return self._storage(root)
        for storage in [*self._unindexed]:
            self._index.add(storage)
        self._unindexed.clear()
        return self._index.find(*_extent(root)) or self._storage(root)

    def _of_tensor(self, tensor: Any) -> Tensor:
        form = form_of(tensor)
        shape, dtype = shape_of(tensor, form), dtype_of(tensor, form)
        if form:
            return Tensor.meta(Layout(shape, contiguous_strides(shape)), dtype)
        storage, offset = self._storage_of(tensor), tensor.storage_offset()
        if storage.address and tensor.numel():
            offset = (tensor.data_ptr() - storage.address) // dtype.itemsize
        layout = Layout(shape, tensor.stride(), offset)
        if layout.size and layout.reach.stop * dtype.itemsize > storage.nbytes:
            return Tensor.meta(layout, dtype)  # Its storage has been shrunk, as sharding does.
        return Tensor(layout, storage, dtype)


def _is_outdated(core: Tensor) -> bool:
    """Whether a description is a copy, or is on memory whose first owner has gone."""
    if isinstance(core.storage, RealStorage):
        return core.storage.root() is None
    return core.has_values


def _facts(tensor: Any) -> object:
    """The properties that show whether a tensor has changed."""
    if form := form_of(tensor):
        return form, shape_of(tensor, form), tensor.dtype
    root = tensor.untyped_storage()
    layout = tensor.shape, tensor.stride(), tensor.storage_offset()
    return id(root), _extent(root), layout, tensor.dtype


def _weak_entry(value: Any, table: dict[int, Any]) -> weakref.ref[Any]:
    key = id(value)
    return OwnReference(value, lambda _: table.pop(key, None))
