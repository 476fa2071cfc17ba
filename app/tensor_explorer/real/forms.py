"""Reads a real tensor's shape and type, also if it is sparse, nested or otherwise not strided."""

from __future__ import annotations

import sys
from functools import cache, partial
from typing import Any

import numpy as np

from ..core import Shape, codings
from ..core.layout import VaryingSize

_DECODED = ("float8", "complex32")
"""The types that NumPy lacks, and that PyTorch can convert to one that it has."""


def form_of(tensor: Any) -> str:
    """How a tensor holds its elements, as in "sparse_coo", or "" if strides tell where they are."""
    torch = sys.modules["torch"]
    if tensor.is_nested:
        return "jagged nested" if tensor.layout is torch.jagged else "nested"
    if tensor.layout is not torch.strided:
        return str(tensor.layout).removeprefix("torch.").lstrip("_")
    if tensor.is_quantized:
        return "quantized"
    if torch._C._functorch.is_functorch_wrapped_tensor(tensor) or not torch._C._has_storage(tensor):
        return "torch.func"
    if type(tensor) is not torch.Tensor:
        if isinstance(tensor, torch.nn.parameter.UninitializedTensorMixin):
            return "uninitialized"
        if tensor._python_dispatch and not isinstance(tensor, torch._subclasses.FakeTensor):
            return type(tensor).__name__
        if {*map(type, (*tensor.shape, *tensor.stride(), tensor.storage_offset()))} != {int}:
            return "symbolic"
    if torch._is_functional_tensor(tensor):
        return "torch.func"
    coded = codings.coding_of(_dtype(tensor.dtype))
    is_coded_twice = tensor.is_conj() + tensor.is_neg() + bool(coded) > 1
    return "encoded" if is_coded_twice else coded.form if coded else ""


def shape_of(tensor: Any, form: str) -> Shape:
    """A tensor's shape. A symbolic size is left open, since reading it would fix it."""
    if form == "uninitialized":
        return (VaryingSize("unknown"),)
    if form == "nested":
        parts = tensor._nested_tensor_size()
        columns = [{*each} for each in parts.T.tolist()] if parts.ndim else []
        return tensor.size(0), *(VaryingSize("ragged") if len(x) > 1 else x.pop() for x in columns)
    return tuple(
        size if type(size) is int else VaryingSize("ragged" if tensor.is_nested else str(size))
        for size in tensor.shape
    )


def dtype_of(tensor: Any, form: str) -> np.dtype[Any]:
    dtype = _dtype(tensor.dtype)
    if form:
        name = str(tensor.dtype).removeprefix("torch.")
        return codings.Coding(np.asarray, np.asarray, name, form).on(dtype)
    if tensor.is_conj() or tensor.is_neg():
        return (codings.CONJUGATED if tensor.is_conj() else codings.NEGATED).on(dtype)
    return dtype


@cache
def _dtype(dtype: Any) -> np.dtype[Any]:
    name = str(dtype).removeprefix("torch.")
    if name == "bfloat16":
        return codings.BFLOAT16.on(np.float16)
    if name in np.sctypeDict:
        return np.dtype(name)
    form = "" if name.startswith(_DECODED) else "encoded"
    return codings.Coding(partial(_decoded, dtype), np.asarray, name, form).on(f"u{dtype.itemsize}")


def _decoded(dtype: Any, stored: Any) -> Any:
    torch = sys.modules["torch"]
    wider = torch.complex64 if dtype.is_complex else torch.float32
    return torch.from_numpy(np.array(stored)).view(dtype).to(wider).numpy()
