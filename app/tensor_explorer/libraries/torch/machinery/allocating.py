"""New storage for a result: with its values, with a promise of them, or with a shape alone."""

from __future__ import annotations

import math
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
from numpy import empty, ndarray
from numpy.typing import NDArray

from .... import core
from ....core import Layout, Shape
from ....core.tensor import Bytes
from . import dtypes, modes
from .budget import LARGE, NotHeld
from .devices import MetaStorage
from .dtypes import DType
from .precision import without_hidden_overflow
from .tensors import Tensor, wrap

_BYTE = np.dtype(np.uint8)


def check_fits(shape: Shape) -> None:
    """Call before working with an array of this shape. Raises NotHeld if that is too much."""
    modes.run.budget.check(math.prod(shape))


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
    """A tensor on new storage. If `values` raises NotHeld, or there is no room, it has none."""
    if not isinstance(layout, Layout):
        layout = Layout.contiguous(layout)
    size, budget = layout.size, modes.run.budget
    storage = (MetaStorage if meta else core.Storage)(size * dtype.itemsize)
    if storage.nbytes >= 2**63:
        raise RuntimeError(f"Shape {layout.shape} has more bytes than any computer can count.")
    result = wrap(core.Tensor(layout, storage, dtype.stored), dtype)
    if meta:
        return result
    try:
        if size >= LARGE:
            budget.check(size, dtype.itemsize)
        stored = stored_as(layout, dtype, without_hidden_overflow(values) if size else 0)
        storage.held, result._elements = stored[0], None if dtype.coding else stored
    except NotHeld:
        return result
    if size >= LARGE:
        budget.charge(size)
        budget.hold(storage)
    return result


def stored_as(layout: Layout, dtype: DType, values: Any) -> tuple[Bytes, NDArray[Any]]:
    """New bytes for a layout without gaps, and the elements on them."""
    data = empty(layout.size * dtype.itemsize, _BYTE)
    steps = None
    if not layout.is_contiguous:
        steps = [stride * dtype.itemsize for stride in layout.strides]
    elements: NDArray[Any] = ndarray(layout.shape, dtype.stored, data, 0, steps)
    if dtype.stored.hasobject:  # NumPy would take the bytes for pointers.
        raise TypeError("A tensor holds numbers or booleans, so it cannot hold Python objects.")
    if dtype.coding:
        values = dtype.coding.encode(dtypes.converted(values, dtype))
    # From one float to another, the assignment does the rounding, which saves a copy.
    elif not (dtype.is_floating_point and type(values) is ndarray and values.dtype.kind == "f"):
        values = dtypes.converted(values, dtype)
    elements[...] = values
    return data, elements


def promise(target: Tensor, values: Callable[[], Any]) -> None:
    """Give values to a whole, new storage, to be made only if they are read.

    `values` may be called more than once, and must always give the same.
    """
    layout, dtype, storage = target._layout, target.dtype, target._core.storage
    storage.held = storage.source = target._elements = None
    with suppress(NotHeld):
        if not target.is_meta:
            check_fits(layout.shape)
            storage.source = lambda: stored_as(layout, dtype, values())[0]
