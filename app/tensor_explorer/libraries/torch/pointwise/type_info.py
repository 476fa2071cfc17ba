"""Information about dtypes: finfo, iinfo, can_cast, is_complex and the like, and the default."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ..machinery import arguments, dtypes, modes, operation
from ..machinery.types import DType, Tensor
from ..views_and_copies.copying import named_dtype


class _TypeInfo:
    _repr_fields: tuple[str, ...]
    dtype: str

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _TypeInfo) and self.dtype == other.dtype

    def __repr__(self) -> str:
        numbers = "".join(f"{name}={vars(self)[name]:g}, " for name in self._repr_fields)
        return f"{type(self).__name__}({numbers}dtype={self.dtype})"


class finfo(_TypeInfo):
    _repr_fields = ("resolution", "min", "max", "eps", "smallest_normal", "tiny")

    def __init__(self, type: DType | None = None) -> None:
        real: DType = arguments.dtype(type or dtypes.default()).real
        if not real.is_floating_point:
            raise TypeError(f"finfo describes floats, not {real}. For integers, use iinfo.")
        self.dtype, self.bits = real.name, 8 * real.itemsize
        self.min, self.max = -real.largest, real.largest
        self.eps = 2.0 ** (1 - real.digits)
        self.tiny = self.smallest_normal = float(np.finfo(real.numpy).tiny)
        self.resolution = 10.0 ** -int(-math.log10(self.eps))


class iinfo(_TypeInfo):
    _repr_fields = ("min", "max")

    def __init__(self, type: DType) -> None:
        whole = arguments.dtype(type)
        if whole.category is not dtypes.Category.INTEGER:
            raise TypeError(f"iinfo describes integers, not {whole}. For floats, use finfo.")
        limits = np.iinfo(whole.numpy)
        self.dtype, self.bits, self.min, self.max = whole.name, limits.bits, limits.min, limits.max


finfo.__module__ = iinfo.__module__ = "torch"


@operation(on=["torch"])
def set_default_dtype(d: Any) -> None:
    if not isinstance(d, DType) or not d.is_floating_point:
        raise TypeError(f"The default must be a type of float, such as torch.float64, not {d}.")
    modes.run.default_dtype = d


@operation(on=["torch"])
def set_default_tensor_type(t: Any) -> None:
    set_default_dtype(named_dtype(t) or t)


@operation(on=["torch"], complex=True)
def can_cast(from_: DType, to: DType) -> bool:
    return from_.category <= to.category


_METHODS = ("is_complex", "is_floating_point", "is_nonzero", "is_signed", "numel")


@operation(variants={name: getattr(Tensor, name) for name in _METHODS}, on=["torch"], complex=True)
def call_method(method: Callable[[Tensor], int], input: Tensor) -> int:
    return method(input)
