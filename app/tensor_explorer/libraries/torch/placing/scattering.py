"""`scatter`, the reverse of `gather`: each value goes to the place that its index names.

`scattered` is the one primitive. The index family and `put`, in putting.py, are made of it too.
"""

from __future__ import annotations

from contextlib import suppress
from functools import cache
from typing import Any

import numpy as np

from ....traces import links
from ....traces.links import Link
from ....traces.model import Kind
from ...limits import NotSimulated
from ..machinery import dtypes
from ..machinery.allocating import allocate, on_meta
from ..machinery.arguments import TensorOrNumber, checked
from ..machinery.budget import NotHeld
from ..machinery.dtypes import BOOL, DType, Number
from ..machinery.gradients import Pull, derived, reader, standalone, tracks
from ..machinery.graph import Array
from ..machinery.precision import combine_at
from ..machinery.tensors import Tensor, axis_of
from ..memory.overwriting import also_in_place
from .selecting import check_index_fits, check_index_type, entries_of

Key = tuple[Array, ...]
_COMBINE: dict[str, np.ufunc] = {"sum": np.add, "mean": np.add, "prod": np.multiply}
_COMBINE |= {"amax": np.maximum, "amin": np.minimum}


def scattered(
    input: Tensor,
    axis: int,
    index: Tensor,
    source: Tensor,
    name: str,
    reduce: str = "",
    include_self: bool = True,
    error: type[Exception] = RuntimeError,
    adds_in: DType | None = None,
) -> Tensor:
    """`index` and `source` have one shape. Without `reduce`, the last value for a place wins.

    With it, each step is rounded to the type that it `adds_in`, by default the accumulator's.
    """
    if not input.ndim:
        vectors = index.reshape(-1), source.reshape(-1)
        result = scattered(input[None], 0, *vectors, name, reduce, include_self, error, adds_in)
        return standalone(result[0], name)
    shape, dtype = input._shape, input.dtype

    @cache
    def key() -> Key:
        grid = list(np.indices(index._shape, sparse=True))
        grid[axis] = entries_of(index, shape[axis], error).astype(np.intp)
        return tuple(grid)

    def values() -> Array:
        running = (adds_in or dtype.accumulator) if dtype.is_floating_point else dtype
        old, new = (dtypes.converted(each._array(), running) for each in (input, source))
        return _combined(old, key(), new, reduce, include_self, running)

    traced: list[Link | None] = [None] * 3
    if not (meta := on_meta(input, index, source)) and index._has_values:
        with suppress(NotHeld):
            places = links.indexed(shape, key())
            moved = links.Inverse(places) if reduce else links.assigned(places, index._shape)
            kept = links.same_order(shape, shape)
            traced = [kept if reduce and include_self else links.untouched(shape, places)]
            traced += [moved, moved]
    result = allocate(shape, dtype, meta, values)
    result._from(Kind.COMPUTED if reduce else Kind.COPY, [input, index, source], traced)
    read_old, read_new, read_result = reader(input), reader(source), reader(result)

    def weights() -> tuple[Any, Any]:
        """How much the result changes with each old value, and with each new one."""
        if reduce in ("", "sum"):
            return 1, 1
        return _weights(read_old(), key(), read_new(), read_result(), reduce, include_self)

    def by_input(g: Array) -> Array:
        share = np.array(g * weights()[0])
        if not (reduce and include_self):
            share[key()] = 0
        return share

    kept_too = [input, source, result] if name.endswith("ReduceBackward0") else []
    by_source = Pull(lambda g: g[key()] * weights()[1], [index, *kept_too])
    needs = [] if reduce == "sum" and not kept_too else by_source.needs
    return derived(result, name, Pull(by_input, needs), None, by_source)


def _combined(
    old: Array,
    key: Key,
    new: Array,
    reduce: str,
    include_self: bool = True,
    dtype: DType | None = None,
) -> Array:
    result = old.copy()
    if not reduce:
        result[key] = new
        return result
    if not include_self:  # An extreme may start from any of the values that take part.
        result[key] = new if reduce in ("amax", "amin") else _COMBINE[reduce].identity
    result = combine_at(_COMBINE[reduce], result, key, new, dtype or dtypes.of_numpy(old.dtype))
    if reduce != "mean":
        return result
    divide = np.floor_divide if result.dtype.kind in "iu" else np.divide
    counts = _counts(old, key, new, include_self)
    if dtype and dtype.is_floating_point:  # PyTorch counts in that type too, where a count stalls.
        counts = counts.clip(max=2**dtype.digits)
    return np.asarray(divide(result, counts))


def _counts(old: Array, key: Key, new: Array, include_self: bool) -> Array:
    ones = np.ones(old.shape, np.int64), np.ones(new.shape, np.int64)
    return _combined(ones[0], key, ones[1], "sum", include_self)


def _weights(
    old: Array, key: Key, new: Array, result: Array, reduce: str, include_self: bool
) -> tuple[Any, Any]:
    if reduce == "mean":
        share = 1 / _counts(old, key, new, include_self)
        return share, share[key]
    if reduce == "prod":  # The product of the others. Dividing would not do where there is a zero.
        zeros = _combined((old == 0) * 1, key, (new == 0) * 1, "sum", include_self)
        old_factor, new_factor = (np.where(each == 0, 1, each) for each in (old, new))
        rest = _combined(old_factor, key, new_factor, "prod", include_self)
        by_new = np.where(zeros[key] > (new == 0), 0, rest[key] / new_factor)
        return np.where(zeros > (old == 0), 0, rest / old_factor), by_new
    old_wins, new_wins = (old == result) * 1, (new == result[key]) * 1
    ties = _combined(old_wins, key, new_wins, "sum")
    return old_wins / ties, new_wins / ties[key]


def constant(number: Number, like: Tensor) -> Tensor:
    value = dtypes.fitted(number, like.dtype)
    return allocate((), like.dtype, like.is_meta, lambda: value)


def check_same_type(input: Tensor, source: Tensor) -> None:
    if source.dtype is not input.dtype:
        raise RuntimeError(
            f"The values are {source.dtype}, and the tensor that they go into is {input.dtype}. "
            "These must match: convert one of them."
        )


def check_reduction(input: Tensor, reduce: str) -> None:
    if reduce not in _COMBINE:
        raise RuntimeError(f"reduce is one of {', '.join(_COMBINE)}, not {reduce!r}.")
    if reduce == "mean" and input.dtype is BOOL:
        raise dtypes.no_kernel("mean", BOOL)


def _too_large(gradient: Array) -> None:
    raise RuntimeError(
        "PyTorch has a gradient for the src of a scatter only if it has the shape of the index. "
        "Slice src to that shape first."
    )


def _fitted(
    input: Tensor, dim: int, index: Tensor, source: TensorOrNumber
) -> tuple[int, Tensor, Tensor]:
    """The axis, the index, and as much of the source as the index covers."""
    axis = axis_of(dim, input.ndim)
    if not isinstance(source, Tensor):
        source = constant(source, input).expand(index._shape)
    check_same_type(input, source)
    if not index.numel():
        nothing = (0,) * max(input.ndim, 1)
        return axis, index.reshape(nothing), source.reshape(-1)[:0].reshape(nothing)
    check_index_type(index)
    check_index_fits("scatter", input, axis, index)
    wanted, given = index._shape or (1,), source._shape or (1,)
    if len(given) != len(wanted) or any(n < m for n, m in zip(given, wanted, strict=True)):
        raise RuntimeError(
            f"scatter takes a value from src for each place of the index, and does not broadcast: "
            f"index {index._shape} must fit inside src {source._shape}."
        )
    if given != wanted:
        source = source[tuple(map(slice, wanted))]
        if source._node is not None:
            for edge in source._node.edges:
                edge.rule = _too_large
    return axis, index if index.ndim else index[None], source if source.ndim else source[None]


@also_in_place
def scatter(
    input: Tensor,
    dim: int,
    index: Tensor,
    src: Any = None,
    *,
    value: Number | None = None,
    reduce: str | None = None,
) -> Tensor:
    source = checked("scatter", "src", "TensorOrNumber", value if src is None else src)
    if reduce not in (None, "add", "multiply"):
        raise RuntimeError(f'reduce is "add" or "multiply", not {reduce!r}. See scatter_reduce.')
    if reduce and tracks([input, source]):
        raise NotSimulated("scatter with reduce= has no gradients here. scatter_reduce has.")
    name = f"ScatterBackward{int(not isinstance(source, Tensor))}"
    combine = {None: "", "add": "sum", "multiply": "prod"}[reduce]
    return scattered(input, *_fitted(input, dim, index, source), name, combine)


@also_in_place
def scatter_add(input: Tensor, dim: int, index: Tensor, src: Tensor) -> Tensor:
    return scattered(input, *_fitted(input, dim, index, src), "ScatterAddBackward0", "sum")


@also_in_place
def scatter_reduce(
    input: Tensor, dim: int, index: Tensor, src: Tensor, reduce: str, *, include_self: bool = True
) -> Tensor:
    reduce = {"max": "amax", "min": "amin"}.get(reduce, reduce)
    check_reduction(input, reduce)
    fitted = _fitted(input, dim, index, src)
    return scattered(input, *fitted, "ScatterReduceBackward0", reduce, include_self)
