"""Allocates the storage of a result, and puts it on the right device.

A storage has values, computes them on first read, or has only a size, when a read raises NotHeld.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
from numpy import empty, ndarray

from .... import core
from ...limits import NotSimulated
from . import devices, dtypes, modes
from .budget import LARGE, NotHeld
from .composing import tensors_in
from .devices import MetaStorage
from .precision import without_hidden_overflow
from .tensors import wrap
from .types import Array, Device, DType, Layout, Shape, Tensor

_BYTE = np.dtype(np.uint8)


def check_fits(shape: Shape) -> None:
    """Raise NotHeld if an array of this shape would exceed the run's limits on work or memory."""
    modes.run.budget.check(math.prod(shape))


def check_held(*inputs: Tensor | None) -> None:
    """Raise NotHeld if an input has only a shape, before lazy parameters are computed in vain."""
    if not all(each._has_values for each in inputs if each is not None):
        raise NotHeld


def on_meta(*operands: Tensor) -> bool:
    """Whether the result of these operands is a meta tensor."""
    for operand in operands:
        if type(operand._core.storage) is MetaStorage:
            break
    else:
        return False
    if any(operand.ndim and not operand.is_meta for operand in operands):
        raise RuntimeError("One tensor is on the meta device and another on the CPU: use one.")
    return True


def allocate(layout: Layout | Shape, dtype: DType, meta: bool, values: Callable[[], Any]) -> Tensor:
    """Make a tensor on new storage, without values if too costly or if `values` raises NotHeld."""
    if not isinstance(layout, Layout):
        layout = Layout.contiguous(layout)
    size = layout.size
    storage = (MetaStorage if meta else core.Storage)(size * dtype.itemsize)
    result, is_large = wrap(core.Tensor(layout, storage, dtype.stored), dtype), size >= LARGE
    if is_large and storage.nbytes >= 2**63:
        raise RuntimeError(f"Shape {layout.shape} has more bytes than any computer can count.")
    if meta:
        return result
    try:
        if is_large:
            modes.run.budget.check(size, dtype.itemsize)
        stored = _new_memory(layout, dtype, without_hidden_overflow(values) if size else 0)
    except NotHeld:
        return result
    storage.held, result._elements = stored[0], None if dtype.coding else stored
    if is_large:
        modes.run.budget.charge(size)
        modes.run.budget.hold(storage)
    return result


def _new_memory(layout: Layout, dtype: DType, values: Any) -> tuple[Array, Array]:
    """Store values by a layout without gaps. Returns the bytes, and the elements on them."""
    data = empty(layout.size * dtype.itemsize, _BYTE)
    steps = None if layout.is_contiguous else [step * dtype.itemsize for step in layout.strides]
    elements: Array = ndarray(layout.shape, dtype.stored, data, 0, steps)
    if dtype.stored.hasobject:  # NumPy would take the bytes for pointers.
        raise TypeError("A tensor holds numbers or booleans, so it cannot hold Python objects.")
    if dtype.coding:
        values = dtype.coding.encode(dtypes.convert(values, dtype))
    # From one float to another, the assignment does the rounding, which saves a copy.
    elif not (dtype.is_floating_point and type(values) is ndarray and values.dtype.kind == "f"):
        values = dtypes.convert(values, dtype)
    elements[...] = values
    return data, elements


def set_lazy_values(target: Tensor, values: Callable[[], Any]) -> None:
    """Give a whole, new storage values that are computed only if they are read.

    `values` may be called more than once, and must always give the same.
    """
    layout, dtype, storage = target._layout, target.dtype, target._core.storage
    storage.held = storage.source = target._elements = None
    with suppress(NotHeld):
        if not target.is_meta:
            check_fits(layout.shape)
            storage.source = lambda: _new_memory(layout, dtype, values())[0]


def check_one_device(name: str, arguments: list[Any]) -> None:
    """Raise for a mix of CPU and GPU tensors. A 0-d tensor on the CPU is allowed anywhere."""
    tensors = tensors_in(arguments)
    gpu = next((each.device for each in tensors if each._is_on_gpu), None)
    if gpu and any(each.ndim and not each._is_on_gpu for each in tensors):
        raise NotSimulated(
            f"{name} got one tensor on {gpu} and another on the CPU. PyTorch refuses that for "
            "nearly every operation, and the rest are not simulated. Move both to one device."
        )


def set_device(arguments: list[Any], result: Any, follows_first: bool) -> None:
    """Put a call's new results on the device that it names, or else where its inputs are."""
    tensors = tensors_in(arguments)
    named = next((each for each in arguments if isinstance(each, Device)), None)
    if named or not tensors:
        is_on_gpu = devices.resolve_device(named).index is not None
    else:
        is_on_gpu = any(each._is_on_gpu for each in (tensors[:1] if follows_first else tensors))
    given = {each._traced()[0].storage for each in tensors}
    for output in _outputs(result) if is_on_gpu or named else ():
        storage = output._traced()[0].storage
        if storage not in given and not storage.is_shared_externally:
            devices.put_on_gpu(storage, is_on_gpu)
            if output._node is not None:
                output._node.is_on_gpu = is_on_gpu


def _outputs(result: Any) -> list[Tensor]:
    """The tensors in a result, which from `torch.load` can be a dict."""
    if isinstance(result, dict):
        result = [*result.values()]
    if isinstance(result, list | tuple):
        return [output for each in result for output in _outputs(each)]
    return [result] if isinstance(result, Tensor) else []
