"""Sums and products that keep the overflow and rounding of PyTorch's narrower arithmetic.

Values are worked out in float64 and rounded once, so that all machines agree. That would hide a
float32 that overflows on the way, and a total that stalls because each addition is rounded. Where
such an effect cannot be kept, the checks here decline: they raise NotSimulated.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...limits import NotSimulated
from . import dtypes, modes
from .dtypes import BFLOAT16, FLOAT16, FLOAT32, DType

Array = NDArray[Any]
# On every processor, PyTorch adds this many terms from left to right.
_IN_ORDER = 4
_MOST_ROUNDS = 50_000


def sum_values(values: Array, axes: tuple[int, ...], dtype: DType) -> Any:
    """Add up along axes. Few terms or huge ones are added in float32, as PyTorch's are."""
    values = dtypes.convert(values, dtype)
    is_short = math.prod([values.shape[axis] for axis in axes]) <= _IN_ORDER
    if dtype.accumulator is FLOAT32 and (is_short or dtypes.is_extreme(values)):
        return values.sum(axes, np.float32)
    return dtypes.convert(values, dtypes.widest(dtype)).sum(axes)


def matmul_values(left: Array, right: Array, dtype: DType) -> Array:
    """`left @ right`. Near overflow each term is rounded to float32, so inf and nan arise."""
    if dtype.accumulator is FLOAT32 and (dtypes.is_extreme(left) or dtypes.is_extreme(right)):
        # Unlike matmul, einsum does not depend on which library of routines NumPy was built with.
        rows, columns = "...i" * (left.ndim > 1), "k" * (right.ndim > 1)
        pattern = f"{rows}j,...j{columns}->...{rows[-1:]}{columns}"
        return np.asarray(np.einsum(pattern, left.astype(np.float32), right.astype(np.float32)))
    wide = dtypes.widest(dtype).numpy
    return np.asarray(left.astype(wide, copy=False) @ right.astype(wide, copy=False))


def combine_at(combine: np.ufunc, totals: Array, key: Any, values: Array, dtype: DType) -> Array:
    """Like `combine.at` on a copy of `totals`, with each step rounded to `dtype`."""
    totals, values = (dtypes.convert(each, dtype) for each in (totals, values))
    totals = totals.copy()
    if dtype is not BFLOAT16:
        combine.at(totals, key, values)
        return totals
    # NumPy cannot add in bfloat16. So all places take their first value, then their second ...
    places = np.arange(totals.size).reshape(totals.shape)[key]
    order = np.argsort(places, axis=None, kind="stable")
    places, values = places.flat[order], np.broadcast_to(values, places.shape).flat[order]
    turns = np.arange(places.size) - np.searchsorted(places, places)
    counts = np.bincount(turns)
    if counts.size > _MOST_ROUNDS:
        raise _too_many_terms(dtype)
    flat = totals.reshape(-1)
    for due in np.split(np.argsort(turns), counts.cumsum()[:-1]):
        flat[places[due]] = dtypes.convert(combine(flat[places[due]], values[due]), dtype)
    return totals


def check_terms(count: int, dtype: DType) -> None:
    """Decline a long total that PyTorch rounds to `dtype` term by term, in an unknown order."""
    if dtype in (FLOAT16, BFLOAT16) and count > 2**dtype.digits:
        raise _too_many_terms(dtype)


def _too_many_terms(dtype: DType) -> NotSimulated:
    return NotSimulated(
        f"PyTorch rounds this to {dtype} after each of its many terms, and the error that builds "
        "up is not simulated here. Convert with .float() first."
    )


def without_hidden_overflow(compute: Callable[[], Any]) -> Any:
    """Return `compute()`, but decline if using float64 for huge values changed the result."""
    run = modes.run
    run.widened_extremes = False
    result = compute()
    if run.widened_extremes:
        with modes.Switch(widens=False):
            _check_same(result, compute(), FLOAT32)
    return result


def check_half_range(formula: Callable[..., Any], *arrays: Array) -> None:
    """Decline if a formula overflows on the way in float16, as a square of 256 does."""
    if any(np.abs(each[np.isfinite(each)]).max(initial=0) >= 256 for each in arrays):
        _check_same(formula(*arrays), formula(*(x.astype(np.float16) for x in arrays)), FLOAT16)


def _check_same(wide: Any, narrow: Any, dtype: DType) -> None:
    """Decline if two results differ by more than rounding to `dtype` explains."""
    wide, narrow = (dtypes.convert(each, dtype).astype(np.float64) for each in (wide, narrow))
    margin = 0.01 * np.abs(wide[np.isfinite(wide)]).max(initial=1e-3)
    if not np.allclose(wide, narrow, rtol=0, atol=margin, equal_nan=True):
        raise NotSimulated(
            f"These values are so large that they overflow {dtype} on the way, and what PyTorch's "
            "kernel then gives is not simulated here. Scale them down, or use .double()."
        )
