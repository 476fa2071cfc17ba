"""Operations that run along one axis: cumsum and its relatives, softmax, diff and trapezoid."""

from __future__ import annotations

from typing import Any

import numpy as np

from ....traces import links
from .. import families
from ..machinery import (
    axis_of,
    current_operation,
    dtypes,
    operation,
    save_for_backward,
    unspecified,
)
from ..machinery.dtypes import BOOL
from ..machinery.types import Array, DType, Form, Formula, Number, Tensor
from ..rearranging.joining import cat
from .aggregates import sum_dtype


def _accumulate(
    input: Tensor, axis: int, dtype: DType, combine: np.ufunc, gradient: Formula
) -> Tensor:
    if dtype is BOOL and input.ndim and input.numel():
        raise dtypes.no_kernel("running total", BOOL)
    link = links.running(input._shape, axis)
    return families.scan(input, link, dtype, lambda x: combine.accumulate(x, axis), gradient)


def _reverse_scan(values: Array, axis: int, combine: np.ufunc = np.add) -> Array:
    return np.flip(combine.accumulate(np.flip(values, axis), axis), axis) if values.ndim else values


@operation()
def cumsum(input: Tensor, dim: int, *, dtype: DType | None = None) -> Tensor:
    axis = axis_of(dim, input.ndim)
    return _accumulate(
        input, axis, sum_dtype(input, dtype), np.add, lambda g: _reverse_scan(g, axis)
    )


@operation()
def cumprod(input: Tensor, dim: int, *, dtype: DType | None = None) -> Tensor:
    axis, own = axis_of(dim, input.ndim), input.dtype

    def gradient(g: Array, x: Array, out: Array) -> Any:
        # Dividing by an element takes it out of the products, unless it is a zero.
        x = np.atleast_1d(dtypes.widen(x, own))
        zeros_so_far = (x == 0).cumsum(axis)
        is_first_zero = (x == 0) & (zeros_so_far == 1)
        before = _reverse_scan(g * x.cumprod(axis), axis) / x
        at_zero = _reverse_scan(g * np.where(is_first_zero, 1, x).cumprod(axis), axis)
        return np.where(zeros_so_far == 0, before, is_first_zero * at_zero).reshape(g.shape)

    return _accumulate(input, axis, sum_dtype(input, dtype), np.multiply, gradient)


@operation()
def logcumsumexp(input: Tensor, dim: int) -> Tensor:
    axis = axis_of(dim, input.ndim)
    if not input.is_floating_point():
        raise dtypes.no_kernel("logcumsumexp", input.dtype)

    def gradient(g: Array, x: Array, out: Array) -> Any:
        # Logarithms cannot overflow, but need the positive and the negative part of g apart.
        logs = (np.log(np.maximum(part, 0)) - out for part in (g, -g))
        up, down = (np.exp(_reverse_scan(each, axis, np.logaddexp) + x) for each in logs)
        return up - down

    return _accumulate(input, axis, input.dtype, np.logaddexp, gradient)


@operation(variants={"cummax": np.maximum, "cummin": np.minimum})
def cummax_or_cummin(better: np.ufunc, input: Tensor, dim: int) -> Any:
    axis, shape = axis_of(dim, input.ndim), input._shape or (1,)

    def latest_best() -> Any:
        x = input._array().reshape(shape)
        is_best = (x == better.accumulate(x, axis)) | np.isnan(x)
        places = is_best * np.indices(shape, sparse=True)[axis]
        return np.maximum.accumulate(places, axis).reshape(input._shape)

    source = families.Input(input, links.running(input._shape, axis))
    indices = families.primitive(input._shape, dtypes.INT64, latest_best, source)
    result = families.choose(input, axis, indices, adds_in=input.dtype.accumulator)
    save_for_backward(result.values, input)
    return result


@operation(variants={"softmax": False, "log_softmax": True})
def softmax(is_log: bool, input: Tensor, dim: int, dtype: DType | None = None) -> Tensor:
    axis, kind = axis_of(dim, input.ndim), dtype or input.dtype
    axes = (axis,) if input.ndim else ()
    if not kind.is_floating_point and input.numel():
        raise dtypes.no_kernel(current_operation(), kind)

    def compute(x: Array) -> Any:
        powers = np.exp(shifted := x - x.max(axis, keepdims=True))
        total = powers.sum(axis, keepdims=True)
        return shifted - np.log(total) if is_log else powers / total

    def gradient(g: Array, out: Array) -> Any:
        if is_log:
            return g - np.exp(out) * g.sum(axes, keepdims=True)
        return out * (g - (g * out).sum(axes, keepdims=True))

    return families.scan(input, links.lanes(input._shape, axis), kind, compute, gradient)


@operation(
    variants={"softmax": False, "log_softmax": True}, on=["functional"], numpy_keywords=False
)
def softmax_with_implicit_axis(
    is_log: bool, input: Tensor, dim: int | None = None, dtype: DType | None = None
) -> Tensor:
    implicit = 0 if input.ndim in (0, 1, 3) else 1
    return softmax(is_log, input, implicit if dim is None else dim, dtype)


def _neighbours(input: Tensor, dim: int) -> tuple[Tensor, Tensor]:
    """All but the first along the axis, and all but the last."""
    before = (slice(None),) * axis_of(dim, input.ndim, strict=True)
    return input[(*before, slice(1, None))], input[(*before, slice(-1))]


@operation()
def diff(
    input: Tensor,
    n: int = 1,
    dim: int = -1,
    prepend: Tensor | None = None,
    append: Tensor | None = None,
) -> Tensor:
    if not input.ndim or n < 0:
        raise RuntimeError(f"diff needs an axis and an n of 0 or more, not {input._shape} and {n}.")
    parts = tuple(each for each in (prepend, input, append) if each is not None)
    result = cat(parts, dim) if parts[1:] and n else input
    for _ in range(min(n, result._shape[axis_of(dim, input.ndim)])):
        later, earlier = _neighbours(result, dim)
        result = later ^ earlier if result.dtype is BOOL else later - earlier
    return input.clone() if result is input else result


def _doubled_areas(y: Tensor, x: Tensor | None, dx: Number, dim: int) -> Tensor:
    later, earlier = _neighbours(y, dim)
    if BOOL in (y.dtype, (y if x is None else x).dtype):
        raise RuntimeError("The trapezoid rule does not take booleans. Convert with .float().")
    if x is None:
        return (earlier + later) * dx
    axis = axis_of(dim, y.ndim)
    if x.ndim == 1:
        if len(x) != y._shape[axis]:
            raise RuntimeError(f"x needs a place for each of the {y._shape[axis]} samples.")
        x = x.view(-1, *[1] * (y.ndim - axis - 1))
    return (earlier + later) * diff(x[(None,) * (y.ndim - x.ndim)], dim=dim)


_TRAPEZOID_FORMS: list[Form] = [
    lambda y, x, *, dim=-1: isinstance(x, Tensor),
    lambda y, *, dx=1, dim=-1: not isinstance(dx, bool),
]


@operation("trapezoid", "trapz", on=["torch"], forms=_TRAPEZOID_FORMS)
def trapezoid(y: Tensor, x: Tensor | None = None, *, dx: Number = 1, dim: int = -1) -> Tensor:
    if not y._shape[axis_of(dim, y.ndim, strict=True)]:
        return y.detach().sum(dim, dtype=y.dtype)
    return _doubled_areas(y, x, dx, dim).sum(dim) / 2


@operation(on=["torch"], forms=_TRAPEZOID_FORMS, unspecified=[unspecified.when_ambiguous])
def cumulative_trapezoid(
    y: Tensor, x: Tensor | None = None, *, dx: Number = 1, dim: int = -1
) -> Tensor:
    return cumsum(_doubled_areas(y, x, dx, dim) / 2, dim)
