"""New tensors of evenly spaced numbers."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ...limits import NotSimulated
from ..machinery import arguments, dtypes
from ..machinery.devices import Device
from ..machinery.dtypes import BOOL, INT64, DType, Number
from ..machinery.operations import operation
from ..machinery.tensors import Tensor
from ..machinery.types import TensorOrNumber
from .creation import new

_ARANGE_FORMS: list[arguments.Form] = [
    lambda end, **options: end is not None and not options.keys() & {"start", "step"},
    lambda start, end, step=1, **options: None not in (start, end),
]


@operation(on=["torch"], forms=_ARANGE_FORMS)
def arange(
    start: Number | None = None,
    end: Number | None = None,
    step: Number = 1,
    *,
    dtype: DType | None = None,
    device: Device | None = None,
    requires_grad: bool = False,
) -> Tensor:
    first, stop = (0, start) if end is None else (start or 0, end)
    if stop is None:
        raise TypeError("arange() needs an end.")
    whole = all(isinstance(number, int) for number in (start or 0, first, stop, step))
    dtype = dtype or (INT64 if whole and not isinstance(start, float) else dtypes.default())
    if dtype is BOOL:
        raise dtypes.no_kernel("arange", dtype)
    if not whole and not dtype.is_floating_point:
        raise NotSimulated("An integer arange with float bounds is not simulated. Use integers.")
    if not step or not math.isfinite(stop - first) or (stop - first) * step < 0:
        raise RuntimeError(f"Steps of {step} do not lead from {first} to {stop}.")
    count = int(-((first - stop) // step)) if whole else math.ceil((stop - first) / step)

    def fill(*_: object) -> Any:
        return first + np.arange(count, dtype=np.int64) * step

    return new((count,), dtype, device, requires_grad, fill)


@operation("range", on=["torch"])
def closed_range(
    start: Number,
    end: Number,
    step: Number = 1,
    *,
    dtype: DType | None = None,
    device: Device | None = None,
    requires_grad: bool = False,
) -> Tensor:
    """An old form of arange, which includes the end and gives floats."""
    dtype = dtype or dtypes.default()
    arange(start, end, step, dtype=dtype, device=Device("meta"))  # The same bounds are wrong.
    count = int((end - start) / step + 1)
    return new((count,), dtype, device, requires_grad, lambda *_: start + np.arange(count) * step)


def _ends(*ends: TensorOrNumber) -> list[Number]:
    if any(isinstance(end, Tensor) and end.ndim for end in ends):
        raise RuntimeError("The start and the end must be numbers, or tensors without axes.")
    return [arguments.number(end) for end in ends]


def _spaced(steps: int, start: float, end: float) -> Any:
    """Each half is measured from its own end, so that both ends are exact."""
    step, places = (end - start) / max(steps - 1, 1), np.arange(steps)
    is_early = places < max(steps // 2, 1)
    return np.where(is_early, start + step * places, end - step * (steps - 1 - places))


@operation(on=["torch"])
def linspace(
    start: TensorOrNumber,
    end: TensorOrNumber,
    steps: int,
    *,
    dtype: DType | None = None,
    device: Device | None = None,
    requires_grad: bool = False,
) -> Tensor:
    ends = _ends(start, end)
    dtype = dtype or dtypes.default()
    if dtype is BOOL and steps > 1:
        raise dtypes.no_kernel("linspace", dtype)
    if not dtype.is_floating_point:
        ends = [dtypes.fitted(each, dtype).item() for each in ends]
    return new((steps,), dtype, device, requires_grad, lambda *_: _spaced(steps, *ends))


@operation(on=["torch"])
def logspace(
    start: TensorOrNumber,
    end: TensorOrNumber,
    steps: int,
    base: float = 10,
    *,
    dtype: DType | None = None,
    device: Device | None = None,
    requires_grad: bool = False,
) -> Tensor:
    ends = _ends(start, end)
    if dtype and not dtype.is_floating_point:
        raise NotSimulated("logspace is simulated only for floats. Convert its result.")
    dtype = dtype or dtypes.default()
    return new((steps,), dtype, device, requires_grad, lambda *_: base ** _spaced(steps, *ends))
