"""`copy_`, `fill_` and `zero_`, which replace all of a tensor's values."""

from __future__ import annotations

import numpy as np

from ....traces import links
from .. import families
from ..families import overlaps
from ..families.views import check_stretches, check_writable
from ..families.writes import store, store_lazily
from ..machinery import NotSimulated, dtypes, operation, tracks
from ..machinery.types import Number, Tensor, TensorOrNumber


def _from_tensor(input: Tensor, source: Tensor) -> Tensor:
    link = links.elementwise(source._shape, input._shape)
    return families.write(input, families.Input(source, link, np.asarray))


def _from_number(input: Tensor, value: Number) -> Tensor:
    check_writable(input)
    number = dtypes.fitted(value, input.dtype)
    store_lazily(input, lambda: number)
    return families.write(input)


@operation(on=["method"], complex=True, mixes_devices=True)
def copy_(input: Tensor, other: TensorOrNumber, non_blocking: bool = False) -> Tensor:
    if not isinstance(other, Tensor):
        overlaps.check_not_expanded(input)
        return _from_number(input, other)
    check_writable(input, other)
    if other._is_same_memory(input):
        input._writes.bump()
        return _from_tensor(input, other)
    overlaps.check_not_expanded(input)
    overlaps.check_no_partial_overlap(input, other)
    check_stretches(other._shape, input._shape)
    overlaps.check_order_is_irrelevant(input, other)
    store(input, other._array)
    return _from_tensor(input, other)


@operation(on=["method"], complex=True)
def fill_(input: Tensor, value: TensorOrNumber) -> Tensor:
    if not isinstance(value, Tensor):
        return _from_number(input, value)
    check_writable(input, value)
    if value.ndim:
        raise RuntimeError(f"fill_ takes one value, not shape {value._shape}. Use copy_.")
    if tracks([value]) and not input.dtype.has_gradients:
        raise NotSimulated("Filling integers with a value that has gradients is not simulated.")
    overlaps.check_not_expanded(input)
    store(input, lambda: value._array().copy())
    return _from_tensor(input, value)


@operation(on=["method"], complex=True)
def zero_(input: Tensor) -> Tensor:
    return _from_number(input, 0)
