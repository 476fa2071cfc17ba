"""Operations along axes: sums, extremes and softmax."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np

from ....core import Layout, Shape
from ....traces import links
from ....traces.model import Kind
from ..machinery import dtypes, graph, precision
from ..machinery.allocating import allocate
from ..machinery.arguments import Dims, Ints, checked
from ..machinery.dtypes import BOOL, FLOAT32, INT64, UINT8, DType, Number
from ..machinery.gradients import Pull, derived, reader, tracks
from ..machinery.named_tuples import RETURN_TYPES
from ..machinery.operations import operation
from ..machinery.tensors import Tensor, axes_of, axis_of, called
from ..memory import views
from ..pointwise.kernels import BINARY, Array, pull_of

Axes = tuple[int, ...]
_MAX_AXES = 64


def reduced_axes(input: Tensor, dim: Dims | None) -> Axes:
    return axes_of(dim, input.ndim) if dim else tuple(range(len(input._shape)))


@lru_cache(maxsize=256)
def _plan(given: Shape, axes: Axes, keepdim: bool) -> tuple[Shape, Layout, links.Link]:
    """The shape with the reduced axes kept, the result's layout, and the link."""
    if len(given) > _MAX_AXES:
        raise RuntimeError(f"A reduction takes at most {_MAX_AXES} axes, not {len(given)}.")
    kept = tuple(1 if axis in axes else size for axis, size in enumerate(given))
    shape = kept if keepdim else tuple(size for axis, size in enumerate(kept) if axis not in axes)
    return kept, Layout.contiguous(shape), links.reduced(given, axes, shape)


def reduce(
    input: Tensor,
    axes: Axes,
    keepdim: bool,
    dtype: DType,
    compute: Callable[[Array, Axes], Any],
    name: str = "",
    gradient: Callable[..., Any] | None = None,
) -> Tensor:
    """`gradient` is written as a kernel's is. Its `g` and `out` keep the reduced axes."""
    kept, layout, link = _plan(input._shape, axes, keepdim)

    def values() -> Any:
        return np.asarray(compute(input._array(), axes)).reshape(layout.shape)

    result = allocate(layout, dtype, input.is_meta, values)._from(Kind.COMPUTED, [input], [link])
    if gradient is None or not tracks([input]):
        return result
    out = result._view(Layout.contiguous(kept))
    pull = pull_of(gradient, input, (input, out), dtype)
    needs = [result if each is out else each for each in pull.needs]
    return derived(result, name, Pull(lambda g: pull.rule(g.reshape(kept)), needs))


def accumulated(input: Tensor, dtype: DType | None) -> DType:
    if dtype and not dtype.has_gradients and tracks([input]):
        raise RuntimeError(f"A result of {dtype} cannot have gradients. Use detach() first.")
    return dtype or (input.dtype if input.dtype.has_gradients else INT64)


def need_floats(name: str, dtype: DType) -> None:
    if not dtype.has_gradients:
        raise RuntimeError(f"{name} needs floats, not {dtype}. Convert with .float() first.")


@operation("sum")
def total(
    input: Tensor, dim: Dims | None = None, keepdim: bool = False, *, dtype: DType | None = None
) -> Tensor:
    axes, kind = reduced_axes(input, dim), accumulated(input, dtype)

    def compute(values: Array, axes: Axes) -> Any:
        return precision.summed(values, axes, kind)

    name = f"SumBackward{int(dim is not None or keepdim)}"
    return reduce(input, axes, keepdim, kind, compute, name, lambda g: g)


@operation(on=["method"], spread=["method"])
def sum_to_size(input: Tensor, size: Ints) -> Tensor:
    """It undoes a broadcast, as a backward pass does."""
    views.expand(allocate(size, input.dtype, True, list), input._shape)
    if size == input._shape and size:
        return input
    added = input.ndim - len(size)
    axes = tuple(a for a, n in enumerate(input._shape) if a < added or n != size[a - added])
    result = total(input, axes, keepdim=True) if size else total(input)
    link = links.reduced(input._shape, axes, size)
    return (result.view(size) if added and size else result)._from(Kind.COMPUTED, [input], [link])


@operation()
def prod(
    input: Tensor, dim: int | None = None, keepdim: bool = False, *, dtype: DType | None = None
) -> Tensor:
    kind, axes = accumulated(input, dtype), reduced_axes(input, None if dim is None else (dim,))

    def compute(values: Array, axes: Axes) -> Any:
        """PyTorch keeps the running product in the result's own type, and so can overflow."""
        factors = dtypes.converted(values, kind)
        # Each factor's rounding carries over in full, so far fewer do harm than in a sum.
        precision.check_terms(16 * np.max((abs(factors) != 1).sum(axes), initial=0), kind)
        return factors.prod(axes)

    def gradient(g: Array, x: Array, out: Array) -> Any:
        """The product of the others. Dividing would not do where there is a zero."""
        if not (zeros := x == 0).any():
            return g * (out / x)
        rest = np.where(zeros, 1, x).prod(axes, keepdims=True) / np.where(zeros, 1, x)
        return g * np.where(zeros.sum(axes, keepdims=True) > zeros, 0, rest)

    name = f"ProdBackward{int(dim is not None)}"
    return reduce(input, axes, keepdim, kind, compute, name, gradient)


def _count(input: Tensor, axes: Axes) -> np.float64:
    return np.float64(math.prod(input._shape[axis] for axis in axes))


@operation()
def mean(
    input: Tensor, dim: Dims | None = None, keepdim: bool = False, *, dtype: DType | None = None
) -> Tensor:
    kind = dtype or input.dtype
    need_floats("mean", kind)
    axes = reduced_axes(input, dim)
    count, name = _count(input, axes), f"MeanBackward{int(dim is not None or keepdim)}"

    def compute(values: Array, axes: Axes) -> Any:
        return precision.summed(values, axes, kind) / count

    return reduce(input, axes, keepdim, kind, compute, name, lambda g: g / count)


def _offer_spread(name: str, power: float) -> None:
    @operation(name)
    def spread(
        input: Tensor,
        dim: Any = None,
        unbiased: bool = True,
        keepdim: bool = False,
        *,
        correction: Number | None = None,
    ) -> Tensor:
        if isinstance(dim, bool):  # The old form, x.std(False).
            dim, unbiased = None, dim
        dim = checked(name, "dim", "Dims | None", dim)
        need_floats(name, input.dtype)
        axes = reduced_axes(input, dim)
        count = _count(input, axes)
        free = np.maximum(count - (unbiased if correction is None else correction), 0)

        is_whole = input.dtype is FLOAT32 and count == input.numel() > 0

        def centred(values: Array) -> Any:
            wide = values.astype(np.float64)
            if is_whole:  # For a single result, PyTorch takes the mean in float32.
                whole = precision.summed(values, axes, FLOAT32) / count
                return wide - dtypes.converted(whole, FLOAT32)
            return wide - wide.sum(axes, keepdims=True) / count

        def compute(values: Array, axes: Axes) -> Any:
            return ((centred(values) ** 2).sum(axes) / free) ** power

        gradients: dict[str, Callable[..., Any]] = {
            "var": lambda g, x: g * 2 * centred(x) / free,
            "std": lambda g, x, out: np.where(out == 0, 0, g / out) * centred(x) / free,
        }
        grad_fn = f"{name.title()}Backward0"
        return reduce(input, axes, keepdim, input.dtype, compute, grad_fn, gradients[name])


def _offer_logical(name: str) -> None:
    @operation(name)
    def logical(input: Tensor, dim: Dims | None = None, keepdim: bool = False) -> Tensor:
        axes = () if dim == () else reduced_axes(input, dim)
        return reduce(
            input, axes, keepdim, UINT8 if input.dtype is UINT8 else BOOL, getattr(np, name)
        )


def check_not_empty(name: str, input: Tensor, axes: Axes, error: type[Exception]) -> None:
    if any(input._shape[axis] == 0 for axis in axes):
        raise error(f"There is no {name} of no elements, and the shape is {input._shape}.")


def shared_by_ties(axes: Axes, nan_wins: bool) -> Callable[..., Any]:
    """The gradient of a reduction to one of the elements. Those that equal it share equally."""

    def gradient(g: Array, x: Array, out: Array) -> Any:
        wins = (x == out) | (np.isnan(x) & np.isnan(out) & nan_wins)
        return g / wins.sum(axes, keepdims=True) * wins

    return gradient


def chosen_along(input: Tensor, axis: int, indices: Tensor, name: str) -> Tensor:
    """The element of each lane that `indices` names. The whole lane had a say in that."""
    shape = input._shape or (1,)

    def pick(array: Array) -> Array:
        winners = indices._array().reshape(*shape[:axis], 1, *shape[axis + 1 :])
        return np.take_along_axis(array.reshape(shape), winners, axis).reshape(indices._shape)

    values = allocate(indices._shape, input.dtype, input.is_meta, lambda: pick(input._array()))
    values._from(Kind.COMPUTED, [input], indices._links)
    return derived(values, name, Pull(graph.picking(pick, input._shape), [indices]))


def _offer_extreme(name: str) -> None:
    @operation(f"a{name}")
    def value(input: Tensor, dim: Dims | None = None, keepdim: bool = False) -> Tensor:
        for each in dim or ():
            check_not_empty(name, input, reduced_axes(input, (each,)), IndexError)
        axes = reduced_axes(input, dim)
        check_not_empty(name, input, axes, RuntimeError)

        compute, grad_fn = getattr(np, name), f"A{name}Backward0"
        gradient = shared_by_ties(axes, nan_wins=not dim)
        return reduce(input, axes, keepdim, input.dtype, compute, grad_fn, gradient)

    def position(input: Tensor, dim: int | None, keepdim: bool) -> Tensor:
        axes = reduced_axes(input, None if dim is None else (dim,))
        check_not_empty(name, input, axes, IndexError)
        find = getattr(np, f"arg{name}")
        return reduce(input, axes, keepdim, INT64, lambda x, _: find(x, dim if axes else None))

    @operation(f"arg{name}")
    def arg(input: Tensor, dim: int | None = None, keepdim: bool = False) -> Tensor:
        if input.dtype is BOOL:
            raise RuntimeError(f"arg{name} does not take booleans. Convert with .int() first.")
        return position(input, dim, keepdim)

    @operation(name)
    def extreme(input: Tensor, dim: Any = None, keepdim: bool = False) -> Any:
        if isinstance(dim, Tensor):
            return BINARY[f"{name}imum"](f"{name}imum", input, dim)
        if dim is None and not keepdim:
            return called(value(input), f"{name.title()}Backward1")
        if isinstance(dim, tuple | list):
            raise TypeError(f"{name} takes one axis. For several, use a{name}.")
        dim = checked(name, "dim", "int", dim)
        indices, axis = position(input, dim, keepdim), axis_of(dim, input.ndim)
        values = chosen_along(input, axis, indices, f"{name.title()}Backward0")
        return RETURN_TYPES[name]((values, indices))


_offer_spread("var", 1)
_offer_spread("std", 0.5)
_offer_logical("any")
_offer_logical("all")
_offer_extreme("max")
_offer_extreme("min")


def along(input: Tensor, dtype: DType, compute: Callable[[Array], Any]) -> Tensor:
    def values() -> Any:
        # PyTorch keeps a running total in float64 too, so there is no overflow to hide.
        wide = dtypes.converted(dtypes.converted(input._array(), dtype), dtypes.widest(dtype))
        return compute(np.atleast_1d(wide)).reshape(input._shape)

    return allocate(input._shape, dtype, input.is_meta, values)


def _offer_softmax(name: str, gradient: Callable[..., Any]) -> None:
    @operation(name)
    def softmax(input: Tensor, dim: int, dtype: DType | None = None) -> Tensor:
        axis, kind = axis_of(dim, input.ndim), dtype or input.dtype
        if not kind.is_floating_point and input.numel():
            raise dtypes.no_kernel(name, kind)

        def compute(values: Array) -> Any:
            shifted = values - values.max(axis, keepdims=True)
            powers = np.exp(shifted)
            total = powers.sum(axis, keepdims=True)
            return powers / total if name == "softmax" else shifted - np.log(total)

        link = links.lanes(input._shape, axis)
        result = along(input, kind, compute)._from(Kind.COMPUTED, [input], [link])
        read, axes = reader(result), (axis,) if input.ndim else ()
        pull = Pull(lambda g: gradient(g, read(), lambda x: x.sum(axes, keepdims=True)), [result])
        return derived(result, f"{name.title().replace('_', '')}Backward0", pull)

    @operation(name, on=["functional"])
    def with_implicit_axis(
        input: Tensor, dim: int | None = None, dtype: DType | None = None
    ) -> Tensor:
        implicit = 0 if input.ndim in (0, 1, 3) else 1
        return softmax(input, implicit if dim is None else dim, dtype)


_offer_softmax("softmax", lambda g, out, total: out * (g - total(g * out)))
_offer_softmax("log_softmax", lambda g, out, total: g - np.exp(out) * total(g))
