"""Running totals along an axis, and their reverse, the differences of neighbours."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from ....traces import links
from ....traces.model import Kind
from ..machinery import dtypes, graph
from ..machinery.allocating import allocate
from ..machinery.composing import composite
from ..machinery.dtypes import BOOL, INT64, DType, Number
from ..machinery.gradients import Pull, derived, reader
from ..machinery.graph import Array
from ..machinery.named_tuples import RETURN_TYPES
from ..machinery.operations import operation
from ..machinery.tensors import Tensor, axis_of, called
from ..memory.copying import clone
from ..placing.rearranging import cat
from .reductions import accumulated, along


def _running(input: Tensor, axis: int, dtype: DType, compute: Callable[[Array], Any]) -> Tensor:
    if dtype is BOOL and input.ndim and input.numel():
        raise dtypes.no_kernel("running total", BOOL)
    link = links.running(input._shape, axis)
    return along(input, dtype, compute)._from(Kind.COMPUTED, [input], [link])


def _from_the_end(values: Array, axis: int, combine: np.ufunc = np.add) -> Array:
    return np.flip(combine.accumulate(np.flip(values, axis), axis), axis) if values.ndim else values


@operation()
def cumsum(input: Tensor, dim: int, *, dtype: DType | None = None) -> Tensor:
    axis = axis_of(dim, input.ndim)
    result = _running(input, axis, accumulated(input, dtype), lambda x: x.cumsum(axis))
    return derived(result, "CumsumBackward0", Pull(lambda g: _from_the_end(g, axis)))


@operation()
def cumprod(input: Tensor, dim: int, *, dtype: DType | None = None) -> Tensor:
    axis, read = axis_of(dim, input.ndim), reader(input)
    result = _running(input, axis, accumulated(input, dtype), lambda x: x.cumprod(axis))

    def rule(g: Array) -> Any:
        """Dividing by an element takes it out of the products, unless it is a zero."""
        x = np.atleast_1d(dtypes.widened(read(), input.dtype))
        zeros_so_far = (x == 0).cumsum(axis)
        is_first_zero = (x == 0) & (zeros_so_far == 1)
        before = _from_the_end(g * x.cumprod(axis), axis) / x
        at_zero = _from_the_end(g * np.where(is_first_zero, 1, x).cumprod(axis), axis)
        return np.where(zeros_so_far == 0, before, is_first_zero * at_zero).reshape(g.shape)

    return derived(result, "CumprodBackward0", Pull(rule, [input, result]))


@operation()
def logcumsumexp(input: Tensor, dim: int) -> Tensor:
    axis = axis_of(dim, input.ndim)
    if not input.is_floating_point():
        raise dtypes.no_kernel("logcumsumexp", input.dtype)
    result = _running(input, axis, input.dtype, lambda x: np.logaddexp.accumulate(x, axis))
    read, read_result = reader(input), reader(result)

    def rule(g: Array) -> Any:
        """In logarithms, which cannot overflow, and so for each sign apart."""
        logs = (np.log(np.maximum(part, 0)) - read_result() for part in (g, -g))
        up, down = (np.exp(_from_the_end(each, axis, np.logaddexp) + read()) for each in logs)
        return up - down

    return derived(result, "LogcumsumexpBackward0", Pull(rule, [input, result]))


def _offer_running_extreme(name: str, better: np.ufunc) -> None:
    @operation(name)
    def running_extreme(input: Tensor, dim: int) -> Any:
        axis, shape = axis_of(dim, input.ndim), input._shape or (1,)

        def latest_best() -> Any:
            x = input._array().reshape(shape)
            is_best = (x == better.accumulate(x, axis)) | np.isnan(x)
            places = is_best * np.indices(shape, sparse=True)[axis]
            return np.maximum.accumulate(places, axis).reshape(input._shape)

        def pick(array: Array) -> Array:
            places = indices._array().reshape(shape)
            return np.take_along_axis(array.reshape(shape), places, axis).reshape(input._shape)

        indices = allocate(input._shape, INT64, input.is_meta, latest_best)
        values = allocate(input._shape, input.dtype, input.is_meta, lambda: pick(input._array()))
        for each in (values, indices):
            each._from(Kind.COMPUTED, [input], [links.running(input._shape, axis)])
        pull = Pull(graph.picking(pick, input._shape, input.dtype.accumulator), [input, indices])
        return RETURN_TYPES[name]((derived(values, f"{name.title()}Backward0", pull), indices))


_offer_running_extreme("cummax", np.maximum)
_offer_running_extreme("cummin", np.minimum)


def _neighbours(input: Tensor, dim: int) -> tuple[Tensor, Tensor]:
    """All but the first along the axis, and all but the last."""
    before = (slice(None),) * axis_of(dim, input.ndim, strict=True)
    return input[(*before, slice(1, None))], input[(*before, slice(-1))]


@operation()
@composite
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
    return called(clone(input), "CopyBackwards") if result is input else result


def _areas(y: Tensor, x: Tensor | None, dx: Number, dim: int) -> Tensor:
    """Twice the area of each trapezoid."""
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


@operation("trapezoid", "trapz", on=["torch"])
@composite
def trapezoid(y: Tensor, x: Tensor | None = None, *, dx: Number = 1, dim: int = -1) -> Tensor:
    if not y._shape[axis_of(dim, y.ndim, strict=True)]:
        return y.detach().sum(dim, dtype=y.dtype)
    area = _areas(y, x, dx, dim).sum(dim) / 2
    return called(area, "MulBackward1" if x is None else "DivBackward1")


@operation(on=["torch"])
@composite
def cumulative_trapezoid(
    y: Tensor, x: Tensor | None = None, *, dx: Number = 1, dim: int = -1
) -> Tensor:
    areas = cumsum(_areas(y, x, dx, dim) / 2, dim)
    return areas if x is None else called(areas, "DivBackward1")
