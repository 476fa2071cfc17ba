"""The old ways to make a tensor: `torch.Tensor(...)`, `FloatTensor(...)` and `Variable(...)`."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..machinery import arguments, dtypes
from ..machinery.devices import CPU, Device
from ..machinery.dtypes import DTYPES, DType
from ..machinery.operations import entry_point, operation
from ..machinery.tensors import Size, Tensor
from ..memory import views
from .creation import as_tensor, is_nested, unset


def _constructed(data: tuple[Any, ...], dtype: DType, device: Device | None) -> Tensor:
    """The old spelling: whole numbers are a shape, and a list is the values."""
    first = data[0] if data else 0
    if isinstance(first, int | np.integer) or (isinstance(first, Size) and not data[1:]):
        sizes = first if isinstance(first, Size) else data or (0,)
        return unset(arguments.checked("Tensor", "size", "Ints", sizes), dtype, device, False)
    if data[1:] and all(hasattr(size, "__index__") for size in data):
        return unset(arguments.integers(data), dtype, device, False)
    if data[1:] or not (isinstance(first, Tensor) or is_nested(first)):
        raise TypeError("This takes sizes or one list. For a single value, use torch.tensor.")
    if not isinstance(first, Tensor):
        return as_tensor(first, dtype, device)
    if first.dtype is not dtype:
        raise TypeError(f"This makes {dtype}, and cannot convert {first.dtype}. Use .to(dtype).")
    return views.alias(first)


def _offer_constructor(dtype: DType) -> None:
    @operation(dtype.old_name, on=["torch"])
    def constructor(*data: Any) -> Tensor:
        return _constructed(data, dtype, CPU)


for _dtype in DTYPES:
    if not _dtype.is_complex:
        _offer_constructor(_dtype)


@operation("new", on=["method"])
def _constructed_like(input: Tensor, *data: Any) -> Tensor:
    return _constructed(data, input.dtype, input.device)


def _default_constructor(*data: Any) -> Tensor:
    is_alias = len(data) == 1 and isinstance(data[0], Tensor)
    return _constructed(data, data[0].dtype if is_alias else dtypes.default(), CPU)


_construct = entry_point("Tensor", _default_constructor, complex=True)
setattr(Tensor, "__new__", lambda _, *data, **options: _construct(*data, **options))  # noqa: B010
setattr(Tensor, "__init__", lambda *_, **__: None)  # noqa: B010


def _variable(data: Tensor, requires_grad: bool = False) -> Tensor:
    return views.detach(data).requires_grad_(requires_grad)


class _AnyTensor(type):
    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance, Tensor)


class Variable(metaclass=_AnyTensor):
    """From before tensors had gradients of their own. It gives a plain tensor."""

    def __new__(cls, *args: Any, **kwargs: Any) -> Any:
        return entry_point("Variable", _variable)(*args, **kwargs)
