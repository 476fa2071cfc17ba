"""Reductions along axes, such as sum, mean, var, any, max and argmax, and the covariance."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from .. import families
from ..families import RETURN_TYPES, check_broadcasts_to
from ..machinery import (
    axes_of,
    axis_of,
    check_argument,
    dtypes,
    needs_gradient,
    operation,
    precision,
    save_for_backward,
)
from ..machinery.dtypes import BOOL, FLOAT32, INT64, UINT8
from ..machinery.modes import current_operation
from ..machinery.types import Array, Dims, DType, Form, Formula, Ints, Number, Tensor
from ..pointwise.comparisons import maximum, minimum

Reducer = Callable[..., Any]
"""A NumPy function that takes an array and its axes, such as `np.max`."""


def reduced_axes(input: Tensor, dim: Dims | None) -> Ints:
    return axes_of(dim, input.ndim) if dim else tuple(range(len(input._shape)))


def sum_dtype(input: Tensor, dtype: DType | None) -> DType:
    if dtype and not dtype.has_gradients and needs_gradient([input]):
        raise RuntimeError(f"A result of {dtype} cannot have gradients. Use detach() first.")
    return dtype or (input.dtype if input.dtype.has_gradients else INT64)


def check_floats(dtype: DType, name: str = "") -> None:
    if not dtype.has_gradients:
        name = name or current_operation()
        raise RuntimeError(f"{name} needs floats, not {dtype}. Convert with .float() first.")


def _count(input: Tensor, axes: Ints) -> np.float64:
    return np.float64(math.prod(input._shape[axis] for axis in axes))


def _is_axes(value: object) -> bool:
    return not value.ndim if isinstance(value, Tensor) else not isinstance(value, bool)


_SUM_FORMS: list[Form] = [
    lambda input, *, dtype=None: True,
    lambda input, dim, keepdim=False, *, dtype=None: True,
]
_PROD_FORMS: list[Form] = [
    lambda input, *, dtype=None: True,
    lambda input, dim, keepdim=False, *, dtype=None: dim is not None,
]
_VAR_FORMS: list[Form] = [
    lambda input, unbiased=True: isinstance(unbiased, bool),
    lambda input, dim, unbiased=True, keepdim=False: _is_axes(dim),
    lambda input, dim=None, *, correction=None, keepdim=False: _is_axes(dim),
]
_MAX_FORMS: list[Form] = [
    lambda input: True,
    lambda input, other: isinstance(other, Tensor),
    lambda input, dim, keepdim=False: dim is not None and _is_axes(dim),
]


@operation("sum", complex=True, forms=_SUM_FORMS)
def sum_along(
    input: Tensor, dim: Dims | None = None, keepdim: bool = False, *, dtype: DType | None = None
) -> Tensor:
    axes, kind = reduced_axes(input, dim), sum_dtype(input, dtype)
    return families.reduce(
        input, axes, keepdim, kind, lambda x: precision.sum_values(x, axes, kind), lambda g: g
    )


@operation(complex=True, forms=_SUM_FORMS)
def mean(
    input: Tensor, dim: Dims | None = None, keepdim: bool = False, *, dtype: DType | None = None
) -> Tensor:
    check_floats(kind := dtype or input.dtype)
    count = _count(input, axes := reduced_axes(input, dim))

    def compute(x: Array) -> Any:
        return precision.sum_values(x, axes, kind) / count

    return families.reduce(input, axes, keepdim, kind, compute, lambda g: g / count)


@operation()
def nansum(
    input: Tensor, dim: Dims | None = None, keepdim: bool = False, *, dtype: DType | None = None
) -> Tensor:
    return save_for_backward(
        sum_along(input.masked_fill(input.isnan(), 0), dim, keepdim, dtype=dtype), input
    )


@operation()
def nanmean(
    input: Tensor, dim: Dims | None = None, keepdim: bool = False, *, dtype: DType | None = None
) -> Tensor:
    check_floats(input.dtype)
    check_floats(dtype or input.dtype)
    return nansum(input, dim, keepdim, dtype=dtype) / sum_along(~input.isnan(), dim, keepdim)


@operation()
def count_nonzero(input: Tensor, dim: Dims | None = None) -> Tensor:
    return input.ne(0).sum(dim)


@operation(on=["method"], spread=["method"])
def sum_to_size(input: Tensor, size: Ints) -> Tensor:
    """Undo a broadcast, as a backward pass does."""
    check_broadcasts_to(size, input._shape)
    if size == input._shape and size:
        return input
    added = input.ndim - len(size)
    axes = tuple(a for a, n in enumerate(input._shape) if a < added or n != size[a - added])
    result = sum_along(input, axes, keepdim=True) if size else sum_along(input)
    return result.view(size) if added and size else result


@operation(forms=_PROD_FORMS)
def prod(
    input: Tensor, dim: int | None = None, keepdim: bool = False, *, dtype: DType | None = None
) -> Tensor:
    kind, axes = sum_dtype(input, dtype), reduced_axes(input, None if dim is None else (dim,))

    def compute(x: Array) -> Any:
        # PyTorch keeps the running product in the result's own type, and so can overflow.
        factors = dtypes.convert(x, kind)
        # Each factor's rounding carries over in full, so far fewer do harm than in a sum.
        precision.check_terms(16 * np.max((abs(factors) != 1).sum(axes), initial=0), kind)
        return factors.prod(axes)

    def gradient(g: Array, x: Array, out: Array) -> Any:
        """`g` times the product of the other elements. Dividing would fail at a zero."""
        if not (zeros := x == 0).any():
            return g * (out / x)
        rest = np.where(zeros, 1, x).prod(axes, keepdims=True) / np.where(zeros, 1, x)
        return g * np.where(zeros.sum(axes, keepdims=True) > zeros, 0, rest)

    return families.reduce(input, axes, keepdim, kind, compute, gradient)


@operation()
def logsumexp(input: Tensor, dim: Dims, keepdim: bool = False) -> Tensor:
    if not dim and input.ndim:
        raise RuntimeError("logsumexp needs at least one axis to work along.")
    dtype, axes = dtypes.float_type(input.dtype), reduced_axes(input, dim)

    def compute(x: Array) -> Any:
        wide = dtypes.widen(x, dtype)
        peak = wide.max(axes, keepdims=True, initial=-np.inf)
        peak = np.where(np.isinf(peak), 0, peak)
        return np.log(np.exp(wide - peak).sum(axes, keepdims=True)) + peak

    return families.reduce(
        input, axes, keepdim, dtype, compute, lambda g, x, out: g * np.exp(x - out)
    )


def _variance(
    with_mean: bool,
    is_std: bool,
    input: Tensor,
    dim: Any = None,
    unbiased: bool = True,
    keepdim: bool = False,
    *,
    correction: Number | None = None,
) -> Any:
    """Compute var, std, var_mean or std_mean, as the first two arguments choose."""
    if isinstance(dim, bool):  # The old form, x.std(False).
        dim, unbiased = None, dim
    dim = check_argument(current_operation(), "dim", "Dims | None", dim)
    check_floats(input.dtype)
    count = _count(input, axes := reduced_axes(input, dim))
    free = np.maximum(count - (unbiased if correction is None else correction), 0)
    is_whole = input.dtype is FLOAT32 and count == input.numel() > 0

    def centred(x: Array) -> Any:
        wide = x.astype(np.float64)
        if is_whole:  # For a single result, PyTorch takes the mean in float32.
            return wide - dtypes.convert(precision.sum_values(x, axes, FLOAT32) / count, FLOAT32)
        return wide - wide.sum(axes, keepdims=True) / count

    def compute(x: Array) -> Any:
        return ((centred(x) ** 2).sum(axes) / free) ** (0.5 if is_std else 1)

    gradients: list[Formula] = [
        lambda g, x: g * 2 * centred(x) / free,
        lambda g, x, out: np.where(out == 0, 0, g / out) * centred(x) / free,
    ]
    result = families.reduce(input, axes, keepdim, input.dtype, compute, gradients[is_std])
    return (result, mean(input, dim, keepdim)) if with_mean else result


for _name, _is_std in {"var": False, "std": True}.items():
    operation(_name, forms=_VAR_FORMS)(partial(_variance, False, _is_std))
    operation(f"{_name}_mean", on=["torch"], forms=_VAR_FORMS)(partial(_variance, True, _is_std))


@operation(variants={"any": np.any, "all": np.all})
def any_or_all(
    test: Reducer, input: Tensor, dim: Dims | None = None, keepdim: bool = False
) -> Tensor:
    axes = () if dim == () else reduced_axes(input, dim)
    dtype = UINT8 if input.dtype is UINT8 else BOOL
    return families.reduce(input, axes, keepdim, dtype, lambda x: test(x, axes))


def check_not_empty(name: str, input: Tensor, axes: Ints, error: type[Exception]) -> None:
    if any(input._shape[axis] == 0 for axis in axes):
        raise error(f"There is no {name} of no elements, and the shape is {input._shape}.")


def tie_gradient(axes: Ints, nan_wins: bool) -> Formula:
    """The gradient of a reduction to one of the elements. Those that equal it share equally."""

    def gradient(g: Array, x: Array, out: Array) -> Any:
        wins = (x == out) | (np.isnan(x) & np.isnan(out) & nan_wins)
        return g / wins.sum(axes, keepdims=True) * wins

    return gradient


@operation(variants={"amax": np.max, "amin": np.min})
def amax_or_amin(
    find: Reducer, input: Tensor, dim: Dims | None = None, keepdim: bool = False
) -> Tensor:
    for each in dim or ():
        check_not_empty(find.__name__, input, reduced_axes(input, (each,)), IndexError)
    axes = reduced_axes(input, dim)
    check_not_empty(find.__name__, input, axes, RuntimeError)
    gradient = tie_gradient(axes, nan_wins=not dim)
    return families.reduce(input, axes, keepdim, input.dtype, lambda x: find(x, axes), gradient)


def _index_of_extreme(find: Reducer, input: Tensor, dim: int | None, keepdim: bool) -> Tensor:
    axes = reduced_axes(input, None if dim is None else (dim,))
    check_not_empty(find.__name__.removeprefix("arg"), input, axes, IndexError)
    return families.reduce(input, axes, keepdim, INT64, lambda x: find(x, dim if axes else None))


@operation(variants={"argmax": np.argmax, "argmin": np.argmin})
def argmax_or_argmin(
    find: Reducer, input: Tensor, dim: int | None = None, keepdim: bool = False
) -> Tensor:
    if input.dtype is BOOL:
        raise RuntimeError(f"{find.__name__} does not take booleans. Convert with .int() first.")
    return _index_of_extreme(find, input, dim, keepdim)


@operation(variants={"max": True, "min": False}, forms=_MAX_FORMS)
def max_or_min(is_max: bool, input: Tensor, dim: Any = None, keepdim: bool = False) -> Any:
    """The extreme of two tensors, of all elements, or along an axis with its indices."""
    if isinstance(dim, Tensor):
        return (maximum if is_max else minimum)(input, dim)
    if dim is None and not keepdim:
        return amax_or_amin(np.max if is_max else np.min, input)
    name = current_operation()
    if isinstance(dim, tuple | list):
        raise TypeError(f"{name} takes one axis. For several, use a{name}.")
    dim = check_argument(name, "dim", "int", dim)
    indices = _index_of_extreme(np.argmax if is_max else np.argmin, input, dim, keepdim)
    return families.choose(input, axis_of(dim, input.ndim), indices)


@operation()
def aminmax(input: Tensor, *, dim: int | None = None, keepdim: bool = False) -> Any:
    dims = () if dim is None else (dim,)
    extremes = (amax_or_amin(find, input, dims, keepdim) for find in (np.min, np.max))
    return RETURN_TYPES["aminmax"](extremes)


def _check_weights(name: str, weights: Tensor, count: int, are_floats: bool) -> None:
    is_right_type = weights.is_floating_point() == are_floats and weights.dtype is not BOOL
    if weights.ndim > 1 or weights.numel() != count or not is_right_type:
        kind = "floats" if are_floats else "integers"
        raise RuntimeError(f"{name} is a vector of {count} {kind}, one for each observation.")
    if weights._has_values and count and ((weights < 0).any() or not weights.any()):
        raise RuntimeError(f"{name} cannot be negative, or all zero.")


@operation()
def cov(
    input: Tensor,
    *,
    correction: int = 1,
    fweights: Tensor | None = None,
    aweights: Tensor | None = None,
) -> Tensor:
    if input.ndim > 2 or input.dtype is BOOL:
        raise RuntimeError(
            f"cov takes numbers with a row for each variable, not {input.dtype} of {input._shape}."
        )
    rows = input if input.ndim == 2 else input.view(1, -1)
    count, weights = rows._shape[1], None
    for name, given in (("fweights", fweights), ("aweights", aweights)):
        if given is not None:
            _check_weights(name, given, count, are_floats=name == "aweights")
            weights = given if weights is None else weights * given
    if weights is None:
        centred = rows - rows.sum(1, keepdim=True) / count
        return (centred @ centred.T / max(count - correction, 0)).squeeze()
    whole = weights.sum()
    lost = correction if aweights is None else correction * (weights * aweights).sum() / whole
    centred = rows - (rows * weights).sum(1, keepdim=True) / whole
    return (centred @ (centred * weights).T / (whole - lost).clamp(min=0)).squeeze()


@operation()
def corrcoef(input: Tensor) -> Tensor:
    covariance = cov(input)
    if not covariance.ndim:
        return covariance / covariance
    deviations = covariance.diagonal().sqrt()
    return (covariance / deviations[:, None] / deviations).clamp(-1, 1)
