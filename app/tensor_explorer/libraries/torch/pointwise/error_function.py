"""erf, erfc and erfinv for float64 arrays, since NumPy lacks them."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from ..machinery.types import Array

# From 6 on, erf is 1 to the last bit. Below that, it is a short Taylor series at the nearest knot.
_LAST_KNOT, _KNOTS_PER_UNIT, _TERMS = 6, 256, 7


def _map_elements(function: Callable[[float], float], x: Array) -> Array:
    return np.fromiter(map(function, np.ravel(x)), np.float64, np.size(x)).reshape(np.shape(x))


def erf_slope(x: Array) -> Any:
    return 2 / math.sqrt(math.pi) * np.exp(-x * x)


@cache
def _taylor_coefficients() -> list[Array]:
    """The coefficients of erf at every knot. The recurrence follows from erf'' = -2x erf'."""
    knots = np.arange(_LAST_KNOT * _KNOTS_PER_UNIT + 1) / _KNOTS_PER_UNIT
    terms = [_map_elements(math.erf, knots), erf_slope(knots)]
    for n in range(2, _TERMS):
        terms.append(-2 * (knots * terms[-1] + (n - 2) / (n - 1) * terms[-2]) / n)
    return terms


def erf(x: Array) -> Any:
    size = np.minimum(np.abs(x), _LAST_KNOT)
    nearest = np.rint(np.fmin(size, _LAST_KNOT) * _KNOTS_PER_UNIT)  # A nan takes the last knot.
    knot, distance = nearest.astype(np.intp), size - nearest / _KNOTS_PER_UNIT
    total: Any = 0
    for coefficients in reversed(_taylor_coefficients()):
        total = total * distance + coefficients.take(knot)
    return np.copysign(total, x)


def erfc(x: Array) -> Array:
    """`1 - erf(x)`, by `math.erfc`, since the subtraction would lose the digits of the tail."""
    return _map_elements(math.erfc, x)


def erfinv(x: Array) -> Any:
    """The inverse of erf, by Newton's method on log(erfc), a near parabola, then once on erf."""
    size = np.abs(x)
    root = np.sqrt(-np.log1p(-size))
    for _ in range(6):
        tail = erfc(root)
        root = root + (np.log(tail) - np.log1p(-size)) * tail / erf_slope(root)
    root = np.where(size < 1 / 2, root - (erf(root) - size) / erf_slope(root), root)
    root = np.where(size < 1e-8, size / erf_slope(size), root)
    return np.copysign(np.where(size == 1, np.inf, root), x)
