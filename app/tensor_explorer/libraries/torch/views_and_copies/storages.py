"""`x.untyped_storage()` and `x.storage()`: a tensor's storage as bytes, or as elements."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, Self

from ..machinery import NotSimulated, operation, unspecified
from ..machinery.budget import NOT_HELD
from ..machinery.dtypes import UINT8
from ..machinery.types import Device, DType, Layout, Tensor

_MOST_PRINTED = 100_000


class UntypedStorage:
    """A storage as bytes. It reads and writes through a flat tensor on the whole of it."""

    _flat: Tensor

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        raise NotSimulated("A storage on its own is not simulated here. Take a tensor's storage().")

    @classmethod
    def _of(cls, owner: Tensor, dtype: DType = UINT8) -> Self:
        first, end = owner._first_byte, owner._end_byte
        end = owner._core.storage.nbytes if end is None else end
        layout = Layout(((end - first) // dtype.itemsize,), (1,), first // dtype.itemsize)
        whole = object.__new__(cls)
        whole._flat = owner._view(layout, dtype)
        whole._flat._origin = None
        return whole

    @property
    def device(self) -> Device:
        return self._flat.device

    def size(self) -> int:
        unspecified.check_size(self._flat._core.storage)
        return self._flat.numel()

    __len__ = size

    def nbytes(self) -> int:
        return self.size() * self._flat.itemsize

    def element_size(self) -> int:
        return self._flat.itemsize

    def data_ptr(self) -> int:
        return self._flat.data_ptr()

    def tolist(self) -> Any:
        unspecified.check_size(self._flat._core.storage)
        return self._flat.tolist()

    def __iter__(self) -> Iterator[Any]:
        yield from self.tolist()

    def _element(self, position: object) -> Tensor:
        if not isinstance(position, int):
            raise NotSimulated("A storage is indexed here by one position. Slice its tolist().")
        if not -self.size() <= position < self.size():
            raise IndexError(f"There is no position {position} in a storage of {self.size()}.")
        return self._flat._view(Layout((), (), self._flat._layout.offset + position % self.size()))

    def __getitem__(self, position: int) -> Any:
        return self._element(position).item()

    def __setitem__(self, position: int, value: Any) -> None:
        self._element(position).fill_(value)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name in ("dtype", "shape", "numel"):
            raise AttributeError(f"This storage has no attribute {name!r}.")
        raise NotSimulated(f"A storage's {name} is not simulated here. Its tolist() is.")

    def _details(self) -> str:
        return f"device={self.device}"

    def __repr__(self) -> str:
        if self._flat.is_meta:
            body = "..."
        elif self.size() and not self._flat._has_values:
            body = f" {NOT_HELD}"
        elif self.size() > _MOST_PRINTED:
            raise NotSimulated("This storage is too long to print here. Print a part of tolist().")
        else:
            body = " " + "\n ".join(map(str, self))
        kind = f"torch.storage.{type(self).__name__}({self._details()})"
        return f"{body}\n[{kind} of size {self.size()}]"


class TypedStorage(UntypedStorage):
    @property
    def dtype(self) -> DType:
        return self._flat.dtype

    def untyped(self) -> UntypedStorage:
        return UntypedStorage._of(self._flat)

    def _details(self) -> str:
        return f"dtype={self.dtype}, {super()._details()}"


UntypedStorage.__module__ = TypedStorage.__module__ = "torch.storage"


@operation(on=["method"], complex=True)
def untyped_storage(input: Tensor) -> UntypedStorage:
    return UntypedStorage._of(input)


@operation(on=["method"], complex=True)
def storage(input: Tensor) -> TypedStorage:
    return TypedStorage._of(input, input.dtype)


@operation(on=["torch"])
def is_storage(obj: Any) -> bool:
    return isinstance(obj, UntypedStorage)
