"""The legacy constructors `torch.Tensor(...)`, `FloatTensor(...)`, `x.new(...)` and `Variable`."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..machinery import arguments, dtypes, entry_point, operation
from ..machinery.devices import CPU
from ..machinery.tensors import Size
from ..machinery.types import Device, DType, Tensor
from ..views_and_copies import views
from .constants_and_ranges import empty
from .factories import Options
from .from_data import as_tensor, is_nested


def _construct(data: tuple[Any, ...], dtype: DType, device: Device | None) -> Tensor:
    """Read the arguments as a shape if they are whole numbers, and else as one list of values."""
    first, options = data[0] if data else 0, Options(dtype=dtype, device=device)
    if isinstance(first, int | np.integer) or (isinstance(first, Size) and not data[1:]):
        sizes = first if isinstance(first, Size) else data or (0,)
        return empty(options, arguments.check_argument("Tensor", "size", "Ints", sizes))
    if data[1:] and all(hasattr(size, "__index__") for size in data):
        return empty(options, arguments.integers(data))
    if data[1:] or not (isinstance(first, Tensor) or is_nested(first)):
        raise TypeError("This takes sizes or one list. For a single value, use torch.tensor.")
    if not isinstance(first, Tensor):
        return as_tensor(first, dtype, device)
    if first.dtype is not dtype:
        raise TypeError(f"This makes {dtype}, and cannot convert {first.dtype}. Use .to(dtype).")
    return views.alias(first)


@operation(variants={x.old_name: x for x in dtypes.DTYPES if not x.is_complex}, on=["torch"])
def _typed_constructor(dtype: DType, *data: Any) -> Tensor:
    return _construct(data, dtype, CPU)


@operation("new", on=["method"])
def _new_method(input: Tensor, *data: Any) -> Tensor:
    return _construct(data, input.dtype, input.device)


def _default_constructor(*data: Any) -> Tensor:
    is_alias = len(data) == 1 and isinstance(data[0], Tensor)
    return _construct(data, data[0].dtype if is_alias else dtypes.default(), CPU)


_tensor_entry_point = entry_point("Tensor", _default_constructor, complex=True)
setattr(Tensor, "__new__", lambda _, *data, **options: _tensor_entry_point(*data, **options))  # noqa: B010
setattr(Tensor, "__init__", lambda *_, **__: None)  # noqa: B010


def _variable(data: Tensor, requires_grad: bool = False) -> Tensor:
    return views.detach(data).requires_grad_(requires_grad)


_variable_entry_point = entry_point("Variable", _variable)


class _AnyTensor(type):
    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance, Tensor)


class Variable(metaclass=_AnyTensor):
    """The wrapper that gradients once needed. It returns a plain tensor."""

    def __new__(cls, *args: Any, **kwargs: Any) -> Any:
        return _variable_entry_point(*args, **kwargs)
