"""Copies of a whole tensor: to another dtype, memory format or device."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from ....traces import links
from ....traces.model import Kind
from ...limits import NotSimulated
from ..machinery import devices, strides
from ..machinery.allocating import allocate
from ..machinery.arguments import checked
from ..machinery.devices import Device
from ..machinery.dtypes import DTYPES, DType
from ..machinery.gradients import UNCHANGED, derived
from ..machinery.operations import FUNCTIONS, entry_point, operation
from ..machinery.strides import CONTIGUOUS, PRESERVE, MemoryFormat
from ..machinery.tensors import Tensor, called, wrap


def _copy(input: Tensor, dtype: DType, memory_format: MemoryFormat, meta: bool) -> Tensor:
    result = allocate(strides.like(input._layout, memory_format), dtype, meta, input._array)
    result._from(Kind.COPY, [input], [links.same_order(input._shape, input._shape)])
    return derived(result, "ToCopyBackward0", UNCHANGED)


@operation()
def clone(input: Tensor, *, memory_format: MemoryFormat | None = None) -> Tensor:
    copy = _copy(input, input.dtype, memory_format or PRESERVE, input.is_meta)
    return called(copy, "CloneBackward0")


def _deep_copy(input: Tensor, copies: Any) -> Tensor:
    """It copies the whole storage, so that views of one tensor stay views of one tensor."""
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
    return copy._from(Kind.COPY, [input], [links.same_order(input._shape, input._shape)])


setattr(Tensor, "__deepcopy__", entry_point("deepcopy", _deep_copy, gradient=False))  # noqa: B010


@operation(on=["method"])
def contiguous(input: Tensor, *, memory_format: MemoryFormat = CONTIGUOUS) -> Tensor:
    if input.is_contiguous(memory_format=memory_format):
        return input
    if memory_format is PRESERVE:
        raise RuntimeError("contiguous() needs a definite format, such as torch.channels_last.")
    return clone(input, memory_format=memory_format)


def convert(
    input: Tensor,
    dtype: DType | None = None,
    device: Device | None = None,
    non_blocking: bool = False,
    copy: bool = False,
    memory_format: MemoryFormat | None = None,
) -> Tensor:
    """The tensor itself if nothing has to change."""
    dtype = dtype or input.dtype
    place = devices.resolved(device) if device else None
    meta = place.type == "meta" if place else input.is_meta
    same_format = memory_format in (None, PRESERVE, strides.suggested_format(input._layout))
    if same_format and dtype is input.dtype and not copy and (not place or place == input.device):
        return input
    return _copy(input, dtype, memory_format or PRESERVE, meta)


def _to(input: Tensor, *targets: Any, **options: Any) -> Any:
    """`to` takes a dtype, a device or a tensor to match, in the same position."""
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
    return entry_point("to", convert)(input, **options)


def _type(input: Tensor, dtype: Any = None) -> Any:
    """It takes a dtype, or an old name for one: torch.FloatTensor or "torch.FloatTensor"."""
    if dtype is None:
        return f"torch.{input.device.type}.{input.dtype.old_name}".replace("cpu.", "")
    for known in DTYPES:
        if dtype in (known, FUNCTIONS.get(known.old_name), f"torch.{known.old_name}"):
            return entry_point("type", convert)(input, known)
    raise NotSimulated("type() is simulated only with a dtype, such as torch.float32.")


def _type_as(input: Tensor, other: Tensor) -> Any:
    other = checked("type_as", "other", "Tensor", other)
    return entry_point("type_as", convert)(input, other.dtype, other.device)


def _cpu(input: Tensor, memory_format: MemoryFormat | None = None) -> Any:
    return entry_point("cpu", convert)(input, device="cpu", memory_format=memory_format)


def _cuda(input: Tensor, device: Device | int | None = None, non_blocking: bool = False) -> Any:
    return entry_point("cuda", convert)(input, device="cuda" if device is None else device)


for _method in (_to, _type, _type_as, _cpu, _cuda):
    setattr(Tensor, _method.__name__[1:], _method)


def _offer_cast(dtype: DType) -> None:
    @operation(dtype.cast, on=["method"])
    def cast(input: Tensor, *, memory_format: MemoryFormat | None = None) -> Tensor:
        return convert(input, dtype, memory_format=memory_format)


for _dtype in DTYPES:
    _offer_cast(_dtype)
