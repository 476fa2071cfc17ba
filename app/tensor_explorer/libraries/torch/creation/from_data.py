"""Tensors from Python data, NumPy arrays or other tensors: `tensor`, `as_tensor` and `asarray`."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np

from ....traces.model import Kind
from ..machinery import NotSimulated, arguments, dtypes, modes, operation
from ..machinery.allocating import check_fits
from ..machinery.budget import Unknown
from ..machinery.types import Device, DType, Number, Shape, Tensor
from ..views_and_copies.copying import clone, convert
from ..views_and_copies.numpy_sharing import as_proxy, from_numpy
from .factories import Options, create, factory


def is_nested(data: Any) -> bool:
    return isinstance(data, Sequence) or (arguments.is_array(data) and data.ndim > 0)


def _flatten(data: Any, shape: Shape) -> list[Any]:
    if not shape:
        return [data]
    if not is_nested(data):
        raise TypeError(f"Every row must be a list, but one is {data!r}.")
    if len(data) != shape[0]:
        raise ValueError(f"Rows must have one length, but there are {shape[0]} and {len(data)}.")
    rows = np.asarray(data) if arguments.is_array(data) else data
    return [leaf for row in rows for leaf in _flatten(row, shape[1:])]


def _number_and_dtype(leaf: Any) -> tuple[Number, DType]:
    if isinstance(leaf, Tensor):
        if leaf.numel() != 1:
            error = ValueError if leaf.is_floating_point() else TypeError
            raise error("A list of tensors does not make a tensor. Join them with torch.stack.")
        return arguments.number(leaf.item()), leaf.dtype
    if isinstance(leaf, np.generic) or arguments.is_array(leaf):
        return leaf.item(), dtypes.of_numpy(leaf.dtype)
    if is_nested(leaf):
        raise TypeError(f"Numbers and lists cannot stand side by side, as {leaf!r} does here.")
    if not isinstance(leaf, int | float | complex | Unknown):
        raise RuntimeError(f"A tensor holds numbers, so it cannot hold {leaf!r}.")
    return arguments.number(leaf), dtypes.of_number(arguments.number(leaf))


@factory("tensor", gradient=False, complex=True)
@factory(method="new_tensor", gradient=False, complex=True, mixes_devices=True)
def _copy_of_data(options: Options, data: Any) -> Tensor:
    if arguments.is_array(data):
        copy = _copy_of_data(options, from_numpy(data))
        return copy._set_origin(Kind.COPY, [as_proxy(data)], copy._links)
    if isinstance(data, Tensor):
        with modes.no_grad():
            copy = convert(data, options.dtype, options.device, copy=True)
        return copy.requires_grad_(options.requires_grad)
    shape: list[int] = []
    first = data
    while is_nested(first):
        if isinstance(first, str):
            raise (ValueError if shape else TypeError)("A tensor holds numbers, not strings.")
        shape.append(len(first))
        first = (np.asarray(first) if arguments.is_array(first) else first)[0] if shape[-1] else 0
    check_fits(tuple(shape))
    leaves = [_number_and_dtype(leaf) for leaf in _flatten(data, tuple(shape))]
    found = {dtype for _, dtype in leaves} or {dtypes.default()}
    dtype = options.dtype or reduce(dtypes.promote_types, found)
    numbers = [number for number, _ in leaves]
    if not dtype.is_complex and any(isinstance(number, complex) for number in numbers):
        raise TypeError(f"A tensor of {dtype} cannot hold complex numbers.")
    if not dtype.has_gradients:
        for number in numbers:
            dtypes.check_range(number, dtype)
    wide = np.float64 if dtype is dtypes.BOOL else dtypes.widest(dtype).numpy
    values = np.array(numbers, wide).reshape(shape)
    return create(tuple(shape), dtype, options, lambda: values)


def tensor(data: Any, dtype: DType | None = None, device: Device | None = None) -> Tensor:
    """`torch.tensor`, for use inside other operations."""
    return _copy_of_data(Options(dtype=dtype, device=device), data)


@operation(on=["torch"], complex=True)
def as_tensor(data: Any, dtype: DType | None = None, device: Device | None = None) -> Tensor:
    if isinstance(data, Tensor):
        return convert(data, dtype, device)
    if arguments.is_array(data):
        shared = from_numpy(data)
        if convert(shared, dtype, device) is shared:
            return shared
    return tensor(data, dtype=dtype, device=device)


@operation(on=["torch"], gradient=False, complex=True)
def asarray(
    obj: Any,
    *,
    dtype: DType | None = None,
    device: Device | None = None,
    copy: bool | None = None,
    requires_grad: bool | None = None,
) -> Tensor:
    is_shareable = isinstance(obj, Tensor) or arguments.is_array(obj)
    if isinstance(obj, bytes | bytearray | memoryview) or (copy is False and not is_shareable):
        raise NotSimulated("asarray is simulated here for tensors, arrays, lists and numbers.")
    source = as_tensor(obj) if is_shareable else tensor(obj, dtype=dtype, device=device)
    result = convert(source, dtype, device)
    if result is source and copy and is_shareable:
        result = clone(source)
    if copy is False and result is not source:
        raise ValueError("Another type or device needs a copy, and copy=False forbids one.")
    if result is not source and source is not obj:
        result._set_origin(Kind.COPY, [as_proxy(obj)], result._links)
    if requires_grad is False and result.requires_grad:
        raise NotSimulated("asarray is not simulated for dropping gradients. Use detach().")
    return result.requires_grad_() if requires_grad else result
