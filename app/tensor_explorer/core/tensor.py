"""`Tensor` and `Storage`: a layout and a dtype, over bytes that other tensors may share."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from .codings import Coding, coding_of
from .errors import TensorError
from .indexing import KeyItem, index_layout
from .layout import Index, Layout
from .reshaping import resolve_shape, view_layout

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray

MAX_ELEMENTS = 20_000_000
"""The most values that are held at once. A larger tensor can still have a layout."""

Bytes: TypeAlias = "NDArray[np.uint8]"


@dataclass(eq=False, slots=True, weakref_slot=True)
class Storage:
    """The bytes behind one or more tensors, as a flat uint8 array.

    `held` is None if only the length is known. A `source` computes the bytes when they are first
    read. `is_shared_externally` says that a second library shares the bytes, so they cannot be
    swapped or dropped. `writes` counts the changes that the libraries have announced.
    """

    nbytes: int
    held: Bytes | None = None
    source: Callable[[], Bytes] | None = None
    is_shared_externally: bool = False
    writes: int = 0

    @property
    def has_values(self) -> bool:
        return self.held is not None or self.source is not None

    @property
    def data(self) -> Bytes | None:
        if self.source is not None:
            self.held, self.source = self.source(), None
        return self.held


@dataclass(eq=False, slots=True)
class Tensor:
    """A layout and a dtype on a storage.

    Treat it as immutable. It is not a frozen dataclass, which would triple the cost of making one.
    """

    layout: Layout
    storage: Storage
    dtype: np.dtype[Any]

    @classmethod
    def of(cls, values: ArrayLike, names: Sequence[str] = ()) -> Tensor:
        """A contiguous tensor with its own copy of the values."""
        array = np.array(values, order="C")
        storage = Storage(array.nbytes, array.reshape(-1).view(np.uint8))
        return cls(Layout.contiguous(array.shape, names), storage, array.dtype)

    @classmethod
    def meta(cls, layout: Layout, dtype: np.dtype[Any]) -> Tensor:
        """A tensor of any size that holds no values."""
        return cls(layout, Storage(layout.reach.stop * dtype.itemsize), dtype)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.layout.shape

    @property
    def has_values(self) -> bool:
        return self.storage.has_values

    @property
    def storage_size(self) -> int:
        """How many elements of this dtype the storage has room for."""
        return self.storage.nbytes // self.dtype.itemsize

    @property
    def coding(self) -> Coding | None:
        return coding_of(self.dtype)

    @property
    def form(self) -> str:
        """A word such as "nested" if only the shape and dtype are real, and otherwise ""."""
        return self.coding.form if self.coding else ""

    @property
    def dtype_name(self) -> str:
        return self.coding.name if self.coding and self.coding.name else str(self.dtype)

    def _flat(self) -> NDArray[Any]:
        if self.storage.data is None:
            raise TensorError("This tensor has a shape and strides, but holds no values.")
        return self.storage.data[: self.storage_size * self.dtype.itemsize].view(self.dtype)

    def _decoded(self, memory: NDArray[Any]) -> NDArray[Any]:
        if (coding := self.coding) is None:
            return memory
        values = np.asarray(coding.decode(memory))
        values = values.view(values.dtype.str)  # Drop the coding from the dtype.
        values.flags.writeable = False
        return values

    def stored(self, positions: int | slice = slice(None)) -> Any:
        """The values at some storage positions, or else at all of them in order."""
        found = self._flat()[positions]
        return self._decoded(np.asarray(found))[()] if self.coding else found

    def memory(self) -> NDArray[Any]:
        """The elements as they are stored, as a writeable NumPy view of the storage."""
        stored, itemsize = self._flat(), self.dtype.itemsize
        if self.layout.size == 0:
            return np.empty(self.shape, self.dtype)
        strides = [stride * itemsize for stride in self.layout.strides]
        return np.ndarray(self.shape, self.dtype, stored, self.layout.offset * itemsize, strides)

    def array(self) -> NDArray[Any]:
        """The elements' values: `memory` itself, or a read-only copy if there is a coding."""
        return self._decoded(self.memory())

    def value(self, index: Index) -> Any:
        return self.stored(self.layout.position(index))

    def with_layout(self, layout: Layout) -> Tensor:
        """Another view of the same storage."""
        return replace(self, layout=layout)

    def __getitem__(self, key: KeyItem | tuple[KeyItem, ...]) -> Tensor:
        return self.with_layout(index_layout(self.layout, key if isinstance(key, tuple) else [key]))

    def permute(self, axes: Sequence[int]) -> Tensor:
        return self.with_layout(self.layout.permute(axes))

    def copy(self) -> Tensor:
        """The same elements in a fresh, contiguous storage."""
        if self.has_values:
            return Tensor.of(self.array(), self.layout.names)
        return Tensor.meta(Layout.contiguous(self.shape, self.layout.names), self.dtype)

    def contiguous(self) -> Tensor:
        return self if self.layout.is_contiguous else self.copy()

    def reshape(self, shape: Sequence[int]) -> Tensor:
        """A view where one exists, and otherwise a copy."""
        viewed = view_layout(self.layout, shape)
        if isinstance(viewed, Layout):
            return self.with_layout(viewed)
        return self.copy().with_layout(Layout.contiguous(resolve_shape(self.layout.size, shape)))
