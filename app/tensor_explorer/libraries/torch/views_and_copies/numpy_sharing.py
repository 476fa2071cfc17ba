"""`from_numpy`, `numpy` and NumPy's array protocol, which share memory with NumPy."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ....traces import recorder
from ... import numpy as numpy_proxy
from ..machinery import NotSimulated, dtypes, entry_point, modes, operation
from ..machinery.arguments import is_array
from ..machinery.tensors import wrap
from ..machinery.types import Kind, Tensor


def as_proxy(array: Any) -> numpy_proxy.ndarray:
    return array if isinstance(array, numpy_proxy.ndarray) else numpy_proxy.adopt(array)


@operation(on=["torch"], complex=True)
def from_numpy(ndarray: Any) -> Tensor:
    if not is_array(ndarray):
        raise TypeError(
            f"from_numpy takes an array, not {type(ndarray).__name__}: try torch.tensor."
        )
    array = np.asarray(ndarray)
    dtype = dtypes.of_numpy(array.dtype)
    if any(stride < 0 or stride % array.itemsize for stride in array.strides):
        raise ValueError(
            f"The array's strides are {array.strides}, but a tensor's must be whole elements and "
            "cannot be negative, as they are after [::-1]. Call .copy() on the array first."
        )
    proxy = as_proxy(ndarray)
    result = wrap(numpy_proxy.as_core(proxy), dtype)
    result._core.storage.is_shared_externally = True
    result._first_byte = result._layout.offset * result.itemsize
    result._end_byte = max(result._layout.reach.stop * result.itemsize, result._first_byte)
    return result._set_origin(Kind.VIEW, [proxy])


def _array_wrap(input: Tensor, array: Any, context: Any = None, as_scalar: Any = False) -> Tensor:
    """Turn a NumPy function's result into a tensor. PyTorch makes bytes of booleans here."""
    return from_numpy(array.astype(np.uint8) if array.dtype == bool else array)


Tensor.__array_wrap__ = entry_point("from_numpy", _array_wrap, complex=True)


def _lend_to_numpy(input: Tensor, force: bool = False) -> None:
    """Check that NumPy can read a tensor, and mark its storage as shared."""
    if input.is_meta:
        raise TypeError("A meta tensor has no values to give to NumPy.")
    if input._is_on_gpu:
        raise (NotSimulated if force else TypeError)(
            f"NumPy cannot read a tensor on {input.device}. Bring it back with cpu() first."
        )
    if input.dtype.coding:
        raise TypeError(f"NumPy has no type for {input.dtype}. Convert with .float() first.")
    if input._core.coding:
        raise (NotSimulated if force else RuntimeError)(
            "NumPy cannot read a view that conj() marked. Use clone() or resolve_conj() first."
        )
    if input.requires_grad and modes.run.grad_enabled and not force:
        raise RuntimeError("This tensor requires gradients: use .detach().numpy().")
    input._array()
    input._core.storage.is_shared_externally = True


@operation("numpy", on=["method"], complex=True)
def to_numpy(input: Tensor, *, force: bool = False) -> numpy_proxy.ndarray:
    _lend_to_numpy(input, force)
    array = numpy_proxy.from_core(input._core)
    recorder.record("numpy", Kind.VIEW, [input], array)
    return array


@operation("__array__", on=["method"], complex=True)
def as_array(input: Tensor, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
    _lend_to_numpy(input)
    return np.array(numpy_proxy.from_core(input._core), dtype, copy=copy)
