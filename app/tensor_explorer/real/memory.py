"""Describes real arrays and tensors as core tensors, without copying them or keeping them alive."""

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


class Block(Storage):
    """Memory of the program's own, which `root` holds: an array, or one of PyTorch's storages.

    It is read through its address, since `numpy()` would forbid PyTorch to resize it.
    """

    def __init__(self, root: weakref.ref[Any], address: int, nbytes: int) -> None:
        super().__init__(nbytes)
        self.root, self.address = root, address

    @property
    def has_values(self) -> bool:
        root = self.root()
        return root is not None and bool(self.address or not self.nbytes) and self.is_still(root)

    def is_still(self, root: Any) -> bool:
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
    """Its first address and its length. The address is 0 where the bytes cannot be read."""
    if isinstance(root, np.ndarray):
        low, high = np.lib.array_utils.byte_bounds(root)
        return 0 if root.dtype.hasobject else low, high - low
    return root.data_ptr() if root.device.type == "cpu" else 0, root.nbytes()


@dataclass(eq=False)
class Watched:
    """What the recorder knows of one array or tensor."""

    core: Tensor
    library: Library
    _label: str = ""
    facts: object = None
    """What `core` was worked out from."""

    def _traced(self) -> tuple[Tensor, Library]:
        return self.core, self.library


class Registry:
    """Gives each array or tensor one `Watched`, and each run of memory one `Block`."""

    def __init__(self) -> None:
        self._watched: dict[int, tuple[weakref.ref[Any], Watched]] = {}
        self._blocks: dict[int, Block] = {}

    def known(self, value: object) -> Watched | None:
        entry = self._watched.get(id(value))
        return entry[1] if entry and entry[0]() is value else None

    def watched(self, value: Any) -> Watched:
        """As it is now, since an operation such as `unsqueeze_` changes a tensor's layout."""
        known, facts = self.known(value), _facts(value)
        if known and facts is not None and known.facts == facts:
            return known
        core = self._of_tensor(value) if is_tensor(value) else self._of_array(np.asarray(value))
        if not known:
            known = Watched(core, "torch" if is_tensor(value) else "numpy")
            self._watched[id(value)] = _until_gone(value, self._watched), known
        known.core, known.facts = core, facts
        return known

    def forget(self, array: object) -> None:
        """NumPy will not resize an array that has a weak reference."""
        self._watched.pop(id(array), None)
        if block := self._blocks.pop(id(array), None):
            block.root = weakref.ref(set())

    def clear(self) -> None:
        self._watched.clear()
        self._blocks.clear()

    def _block(self, root: Any) -> Block:
        block = self._blocks.get(id(root))
        if block is None or block.root() is not root or not block.is_still(root):
            block = self._blocks[id(root)] = Block(_until_gone(root, self._blocks), *_extent(root))
        return block

    def _of_array(self, array: np.ndarray[Any, Any]) -> Tensor:
        root: Any = memory.owner(array)
        block = self._block_of(root.base) if is_tensor(root.base) else self._block(root)
        return memory.describe(array, block)

    def _block_of(self, tensor: Any) -> Block:
        """A tensor from `from_numpy` has a storage of its own on an array's memory."""
        root = tensor.untyped_storage()
        if not root.resizable():
            start, length = _extent(root)
            for block in [*self._blocks.values()]:
                if 0 < block.address <= start <= block.address + block.nbytes - length:
                    return block
        return self._block(root)

    def _of_tensor(self, tensor: Any) -> Tensor:
        with sys.modules["torch"]._C.DisableTorchFunction():
            dtype, shape = _dtype(tensor.dtype), tuple[int, ...]()
            # A sparse or nested tensor has no strides, and one within vmap has no storage.
            with suppress(RuntimeError, NotImplementedError):
                shape = tuple(map(int, tensor.shape))
                block, offset = self._block_of(tensor), tensor.storage_offset()
                if block.address and tensor.numel():
                    offset = (tensor.data_ptr() - block.address) // dtype.itemsize
                if tensor.is_conj() or tensor.is_neg():
                    dtype = (codings.CONJUGATED if tensor.is_conj() else codings.NEGATED).on(dtype)
                layout = Layout(shape, tensor.stride(), offset)
                if layout.reach.stop * dtype.itemsize <= block.nbytes or not layout.size:
                    return Tensor(layout, block, dtype)
            return Tensor.meta(Layout.contiguous(shape), dtype)


def _facts(value: Any) -> object:
    """They are quick to read. None says that the value has to be described anew."""
    if isinstance(value, np.ndarray):
        return None
    with sys.modules["torch"]._C.DisableTorchFunction():
        try:
            return value.data_ptr(), value.shape, value.stride(), value.dtype
        except RuntimeError:
            return None


def _until_gone(value: Any, table: dict[int, Any]) -> weakref.ref[Any]:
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
    """For the types that only PyTorch can read, such as float8. A quantised one shows its codes."""
    if not dtype.is_floating_point:
        return stored
    torch = sys.modules["torch"]
    return torch.from_numpy(np.array(stored)).view(dtype).float().numpy()
