"""Describes a real NumPy array as a `core.Tensor`. Arrays that share memory share a `Storage`."""

from __future__ import annotations

from dataclasses import dataclass
from math import gcd
from typing import Any
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import NDArray

from ...core import MAX_ELEMENTS, Layout, Storage, Tensor
from ...traces.snapshots import IrregularArray

# By the id of the owning array, which a storage keeps alive for as long as it is listed.
_storages: WeakValueDictionary[int, Storage] = WeakValueDictionary()


def owner(array: NDArray[Any]) -> NDArray[Any]:
    """The array that owns the memory. as_strided puts an object of its own in the chain."""
    base: object = array
    while (base := getattr(base, "base", None)) is not None:
        if isinstance(base, np.ndarray):
            array = base
    return array


def address(array: NDArray[Any]) -> int:
    start: int = array.__array_interface__["data"][0]
    return start


def storage_of(array: NDArray[Any]) -> Storage:
    root = owner(array)
    storage = _storages.get(id(root))
    if storage is None:
        if root.dtype.hasobject or not root.dtype.itemsize:
            storage = _Opaque(root.nbytes, root=root)
        else:
            storage = Storage(root.nbytes, np.asarray(root).ravel("K").view(np.uint8))
        _storages[id(root)] = storage
    return storage


@dataclass(eq=False)
class _Opaque(Storage):
    """Memory that holds Python objects, whose bytes mean nothing."""

    root: NDArray[Any] | None = None


def share(storage: Storage) -> None:
    """Register `storage` as the one that `storage_of` returns for arrays on its memory."""
    if storage.data is not None:
        _storages[id(owner(storage.data))] = storage


def _offset(array: NDArray[Any], storage: Storage) -> int:
    if not array.size or storage.data is None or array.flags.owndata:
        return 0
    return address(array) - address(storage.data)


def describe(array: NDArray[Any], storage: Storage) -> Tensor:
    itemsize, offset = array.itemsize, _offset(array, storage)
    # A buffer of np.nditer names a base that it does not lie in.
    is_within = storage.data is not None and 0 <= offset <= storage.nbytes
    # A layout needs an offset and strides of whole elements.
    if is_within and itemsize and not gcd(offset, *array.strides) % itemsize:
        strides = tuple([stride // itemsize for stride in array.strides])
        return Tensor(Layout(array.shape, strides, offset // itemsize), storage, array.dtype)
    if storage.data is not None and itemsize and array.size <= MAX_ELEMENTS:
        copy = Tensor.of(array)
    else:
        copy = Tensor.meta(Layout.contiguous(array.shape), array.dtype)
    return IrregularArray(copy.layout, copy.storage, copy.dtype, storage, array.strides)


def stays_inside(array: NDArray[Any]) -> bool:
    """Whether every element lies in the owner's memory, which as_strided does not check."""
    low, high = np.lib.array_utils.byte_bounds(array)
    first, stop = np.lib.array_utils.byte_bounds(owner(array))
    return not array.size or (first <= low and high <= stop)
