"""Tensors of constants and of evenly spaced numbers, such as `zeros`, `eye` and `arange`."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ....traces import recorder
from ....traces.model import Kind, Note
from ..machinery import NotSimulated, arguments, dtypes, modes
from ..machinery.dtypes import BOOL, INT64
from ..machinery.types import Device, Form, Ints, Layout, Number, Tensor, TensorOrNumber
from .factories import Options, create, factory


def _filled(options: Options, size: Ints | Layout, value: Any) -> Tensor:
    return create(size, options.dtype or dtypes.default(), options, lambda: value, is_lazy=True)


@factory("zeros", like="zeros_like", method="new_zeros", spread=True, complex=True)
def zeros(options: Options, size: Ints | Layout) -> Tensor:
    return _filled(options, size, 0)


@factory("ones", like="ones_like", method="new_ones", spread=True, complex=True)
def ones(options: Options, size: Ints | Layout) -> Tensor:
    return _filled(options, size, 1)


@factory("empty", like="empty_like", method="new_empty", spread=True, complex=True)
def empty(options: Options, size: Ints | Layout) -> Tensor:
    result = _filled(options, size, 0)
    if result.numel() and not result.is_meta and modes.run.depth < 2:
        text = "empty gives zeros here. In PyTorch it holds whatever was in that memory before."
        recorder.add_run_note(Note("simulation", text))
    return result


@factory("empty_strided", method="new_empty_strided")
def empty_strided(options: Options, size: Ints, stride: Ints) -> Tensor:
    if len(size) != len(stride) or min((0, *size, *stride)) < 0:
        raise RuntimeError(f"Shape {size} needs a stride for each axis, and none may be negative.")
    layout = Layout(size, stride)
    length = layout.reach.stop if layout.size else 0
    flat = empty(Options(dtype=options.dtype, device=options.device), (length,))
    return flat._view(layout).requires_grad_(options.requires_grad)._set_origin(Kind.NEW, [])


@factory("full", like="full_like", method="new_full", complex=True)
def full(options: Options, size: Ints | Layout, fill_value: Number) -> Tensor:
    options.dtype = options.dtype or dtypes.of_number(fill_value)
    return _filled(options, size, dtypes.convert_checked(fill_value, options.dtype))


@factory("scalar_tensor", complex=True)
def scalar_tensor(options: Options, s: Number) -> Tensor:
    return _filled(options, (), dtypes.convert_scalar(s, options.dtype or dtypes.default()))


@factory("eye", complex=True, forms=[lambda n, m=..., **options: m is not None])
def eye(options: Options, n: int, m: int | None = None) -> Tensor:
    shape = (n, n if m is None else m)
    return create(shape, options.dtype or dtypes.default(), options, lambda: np.eye(*shape))


_ARANGE_FORMS: list[Form] = [
    lambda end, **options: end is not None and not options.keys() & {"start", "step"},
    lambda start, end, step=1, **options: None not in (start, end),
]


@factory("arange", forms=_ARANGE_FORMS)
def arange(
    options: Options, start: Number | None = None, end: Number | None = None, step: Number = 1
) -> Tensor:
    first, stop = (0, start) if end is None else (start or 0, end)
    if stop is None:
        raise TypeError("arange() needs an end.")
    whole = all(isinstance(number, int) for number in (start or 0, first, stop, step))
    dtype = options.dtype or (INT64 if whole and not isinstance(start, float) else dtypes.default())
    if dtype is BOOL:
        raise dtypes.no_kernel("arange", dtype)
    if not whole and not dtype.is_floating_point:
        raise NotSimulated("An integer arange with float bounds is not simulated. Use integers.")
    if not step or not math.isfinite(stop - first) or (stop - first) * step < 0:
        raise RuntimeError(f"Steps of {step} do not lead from {first} to {stop}.")
    count = int(-((first - stop) // step)) if whole else math.ceil((stop - first) / step)
    return create((count,), dtype, options, lambda: first + np.arange(count, dtype=np.int64) * step)


@factory("range")
def closed_range(options: Options, start: Number, end: Number, step: Number = 1) -> Tensor:
    """The deprecated form of arange, which includes the end and gives floats."""
    dtype = options.dtype or dtypes.default()
    arange(Options(dtype=dtype, device=Device("meta")), start, end, step)  # To check the bounds.
    count = int((end - start) / step + 1)
    return create((count,), dtype, options, lambda: start + np.arange(count) * step)


def _as_numbers(*ends: TensorOrNumber) -> list[Number]:
    if any(isinstance(end, Tensor) and end.ndim for end in ends):
        raise RuntimeError("The start and the end must be numbers, or tensors without axes.")
    return [arguments.number(end) for end in ends]


def _evenly_spaced(steps: int, start: float, end: float) -> Any:
    """Evenly spaced numbers. Each half is measured from its own end, so both ends are exact."""
    step, places = (end - start) / max(steps - 1, 1), np.arange(steps)
    is_early = places < max(steps // 2, 1)
    return np.where(is_early, start + step * places, end - step * (steps - 1 - places))


@factory("linspace")
def linspace(options: Options, start: TensorOrNumber, end: TensorOrNumber, steps: int) -> Tensor:
    ends, dtype = _as_numbers(start, end), options.dtype or dtypes.default()
    if dtype is BOOL and steps > 1:
        raise dtypes.no_kernel("linspace", dtype)
    if not dtype.is_floating_point:
        ends = [dtypes.convert_checked(each, dtype).item() for each in ends]
    return create((steps,), dtype, options, lambda: _evenly_spaced(steps, *ends))


@factory("logspace")
def logspace(
    options: Options, start: TensorOrNumber, end: TensorOrNumber, steps: int, base: float = 10
) -> Tensor:
    ends, dtype = _as_numbers(start, end), options.dtype or dtypes.default()
    if not dtype.is_floating_point:
        raise NotSimulated("logspace is simulated only for floats. Convert its result.")
    return create((steps,), dtype, options, lambda: base ** _evenly_spaced(steps, *ends))
