"""Copies of all of a tensor's values: to a new tensor (`clone`, `to`), or in place (`copy_`)."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from ....traces import links
from .. import families
from ..families import check_broadcasts_to, check_writable, overlaps, store, store_lazily
from ..machinery import (
    NotSimulated,
    check_argument,
    devices,
    dtypes,
    entry_point,
    operation,
    strides,
)
from ..machinery.allocating import allocate
from ..machinery.dtypes import DTYPES
from ..machinery.gradients import connect_inputs, needs_gradient
from ..machinery.operations import FUNCTIONS
from ..machinery.strides import CONTIGUOUS, PRESERVE
from ..machinery.tensors import wrap
from ..machinery.types import Device, DType, Kind, MemoryFormat, Number, Tensor, TensorOrNumber


def _copy(input: Tensor, dtype: DType, memory_format: MemoryFormat | None, meta: bool) -> Tensor:
    layout = strides.copy_layout(input._layout, memory_format or PRESERVE)
    source = families.Input(input, links.same_order(input._shape, input._shape), np.asarray)
    return connect_inputs(allocate(layout, dtype, meta, input._array), Kind.COPY, [source])


@operation(complex=True)
def clone(input: Tensor, *, memory_format: MemoryFormat | None = None) -> Tensor:
    return _copy(input, input.dtype, memory_format, input.is_meta)


@operation(on=["method"], complex=True)
def contiguous(input: Tensor, *, memory_format: MemoryFormat = CONTIGUOUS) -> Tensor:
    if input.is_contiguous(memory_format=memory_format):
        return input
    if memory_format is PRESERVE:
        raise RuntimeError("contiguous() needs a definite format, such as torch.channels_last.")
    return clone(input, memory_format=memory_format)


@operation("to_copy", on=())
def convert(
    input: Tensor,
    dtype: DType | None = None,
    device: Device | None = None,
    non_blocking: bool = False,
    copy: bool = False,
    memory_format: MemoryFormat | None = None,
) -> Tensor:
    """A copy of another type, device or format, or the tensor itself if nothing has to change."""
    dtype = dtype or input.dtype
    place = devices.resolve_device(device) if device else None
    same_format = memory_format in (None, PRESERVE, strides.suggested_format(input._layout))
    if same_format and dtype is input.dtype and not copy and (not place or place == input.device):
        return input
    return _copy(input, dtype, memory_format, place.type == "meta" if place else input.is_meta)


@operation(variants={dtype.cast: dtype for dtype in DTYPES}, on=["method"], complex=True)
def cast(dtype: DType, input: Tensor, *, memory_format: MemoryFormat | None = None) -> Tensor:
    return convert(input, dtype, memory_format=memory_format)


def named_dtype(spelling: object) -> DType | None:
    """The type that an old spelling means, such as torch.FloatTensor or "torch.FloatTensor"."""
    for dtype in DTYPES:
        if spelling in (FUNCTIONS.get(dtype.old_name, ...), f"torch.{dtype.old_name}"):
            return dtype
    return None


@cache
def _conversion_step(step: str) -> Callable[..., Tensor]:
    """`convert` as an entry point whose calls are recorded under the name `step`."""
    return entry_point(step, convert, complex=True)


def _to(input: Tensor, *targets: Any, **options: Any) -> Tensor:
    """`x.to`, which takes a dtype, a device or a tensor to match, all in the same position."""
    for target in targets:
        if isinstance(target, Tensor):
            options |= {"dtype": target.dtype, "device": target.device}
        elif isinstance(target, bool):
            options["copy" if "non_blocking" in options else "non_blocking"] = target
        elif target is not None:
            role = "device" if isinstance(target, Device | str | int) else "dtype"
            if role in options or (role == "device" and target is not targets[0]):
                raise TypeError("to() takes a device and then a dtype, or either one alone.")
            options[role] = target
    return _conversion_step("to")(input, **options)


def _type(input: Tensor, dtype: object = None) -> Tensor | str:
    if dtype is None:
        return f"torch.{input.device.type}.{input.dtype.old_name}".replace("cpu.", "")
    if not isinstance(dtype := named_dtype(dtype) or dtype, DType):
        raise NotSimulated("type() is simulated only with a dtype, such as torch.float32.")
    return _conversion_step("type")(input, dtype=dtype)


def _type_as(input: Tensor, other: Tensor) -> Tensor:
    other = check_argument("type_as", "other", "Tensor", other)
    return _conversion_step("type_as")(input, dtype=other.dtype, device=other.device)


def _cpu(input: Tensor, memory_format: MemoryFormat | None = None) -> Tensor:
    return _conversion_step("cpu")(input, device="cpu", memory_format=memory_format)


def _cuda(input: Tensor, device: Device | int | None = None, non_blocking: bool = False) -> Tensor:
    return _conversion_step("cuda")(input, device="cuda" if device is None else device)


def _deep_copy(input: Tensor, copies: Any) -> Tensor:
    """Copy the whole storage, so that views of one tensor stay views of one tensor."""
    if not input.is_leaf:
        raise RuntimeError(
            "deepcopy takes only leaves, and this tensor has a history. Use detach().clone()."
        )
    old = input._core.storage
    if id(old) not in copies:
        data = None if old.held is None else old.held.copy()
        copies[id(old)] = replace(old, held=data)
        copies.setdefault(id(copies), []).append(old)  # Its id must stay its own.
    copy = wrap(replace(input._core, storage=copies[id(old)]), input.dtype)
    copy.__class__, copy._first_byte = type(input), input._first_byte
    copy._end_byte = input._end_byte
    copy._requires_grad, copy._label = input.requires_grad, input._label
    if input._grad is not None and type(input) is Tensor:
        copy._grad = input._grad.__deepcopy__(copies)
        copy._grad._origin = None
    return families.relink(copy, Kind.COPY, (input, links.same_order(input._shape, input._shape)))


for _method in (_to, _type, _type_as, _cpu, _cuda):
    setattr(Tensor, _method.__name__[1:], _method)
setattr(Tensor, "__deepcopy__", entry_point("deepcopy", _deep_copy, gradient=False, complex=True))  # noqa: B010


def _record_copy(input: Tensor, source: Tensor) -> Tensor:
    link = links.elementwise(source._shape, input._shape)
    return families.write(input, families.Input(source, link, np.asarray))


def _fill_with_number(input: Tensor, value: Number) -> Tensor:
    check_writable(input)
    number = dtypes.convert_checked(value, input.dtype)
    store_lazily(input, lambda: number)
    return families.write(input)


@operation(on=["method"], complex=True, mixes_devices=True)
def copy_(input: Tensor, other: TensorOrNumber, non_blocking: bool = False) -> Tensor:
    if not isinstance(other, Tensor):
        overlaps.check_not_expanded(input)
        return _fill_with_number(input, other)
    check_writable(input, other)
    if other._is_same_memory(input):
        input._writes.bump()
        return _record_copy(input, other)
    overlaps.check_not_expanded(input)
    overlaps.check_no_partial_overlap(input, other)
    check_broadcasts_to(other._shape, input._shape)
    overlaps.check_order_is_irrelevant(input, other)
    store(input, other._array)
    return _record_copy(input, other)


@operation(on=["method"], complex=True)
def fill_(input: Tensor, value: TensorOrNumber) -> Tensor:
    if not isinstance(value, Tensor):
        return _fill_with_number(input, value)
    check_writable(input, value)
    if value.ndim:
        raise RuntimeError(f"fill_ takes one value, not shape {value._shape}. Use copy_.")
    if needs_gradient([value]) and not input.dtype.has_gradients:
        raise NotSimulated("Filling integers with a value that has gradients is not simulated.")
    overlaps.check_not_expanded(input)
    store(input, lambda: value._array().copy())
    return _record_copy(input, value)


@operation(on=["method"], complex=True)
def zero_(input: Tensor) -> Tensor:
    return _fill_with_number(input, 0)
