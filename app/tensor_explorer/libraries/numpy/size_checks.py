"""Refuses a call that would take too much memory or time, before NumPy starts on it."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...core import MAX_ELEMENTS, Layout, Shape
from ...core.broadcasting import aligned, broadcast_shapes
from ...core.reshaping import view_layout
from ...traces.links import einsum_labels
from ..limits import check_product, check_size

_MAX_AXES = 64
# These cost the same at any size, so they may be given a huge broadcast view.
_FREE = {
    *("T", "mT", "transpose", "permute_dims", "matrix_transpose", "swapaxes", "moveaxis", "flip"),
    *("squeeze", "expand_dims", "broadcast_to", "broadcast_arrays", "diagonal", "view", "split"),
    *("as_strided", "sliding_window_view", "asarray", "index", "reshape", "real", "item"),
    *("shape", "ndim", "size", "may_share_memory", "shares_memory"),
}
# Any other function is taken to broadcast its arrays, as isclose, clip and cross do.
_NEVER_BROADCAST = {
    *("assign", "flat", "put", "place", "putmask", "at", "take", "compress", "extract", "delete"),
    *("insert", "append", "isin", "searchsorted", "digitize", "interp", "average", "reduceat"),
    *("array_equal", "union1d", "intersect1d", "setdiff1d", "setxor1d", "vdot", "lstsq", "solve"),
    *("polyfit", "polyval", "histogram", "gradient", "apply_along_axis", "result_type"),
    *("savez", "savez_compressed", "assert_array_equal", "assert_allclose"),
}


def is_one_shot(value: object) -> bool:
    """Whether a value is an iterator that reading would use up. `x.flat` does not count."""
    return isinstance(value, Iterator) and not isinstance(value, np.flatiter)


def shape_of(value: Any) -> Shape:
    """A value's shape, without making an array, which for nested lists could be huge."""
    if isinstance(value, range):
        return (max(0, -((value.start - value.stop) // value.step)),)
    if isinstance(value, list | tuple):
        return (len(value), *(shape_of(value[0]) if value else ()))
    return value.shape if isinstance(value, np.ndarray) else ()


def _size(value: Any) -> int:
    return prod(shape_of(value))


def _count(shape: Any) -> int:
    return prod(map(int, shape)) if np.iterable(shape) else int(shape)


def _arange(start: Any = 0, stop: Any = None, step: Any = 1, *_: Any, **__: Any) -> int:
    return int(start / step if stop is None else (stop - start) / step)


def pad_margins(ndim: int, pad_width: Any) -> list[tuple[int, int]]:
    """The padding before and after each axis, from any of the forms that `np.pad` takes."""
    margins = np.zeros((ndim, 2), np.int64)
    for axes, width in pad_width.items() if isinstance(pad_width, dict) else [(..., pad_width)]:
        margins[axes] = width
    return [(before, after) for before, after in margins.tolist()]


def _pad(array: Any, pad_width: Any, *_: Any, **__: Any) -> int:
    widths = pad_margins(array.ndim, pad_width)
    return prod(size + sum(pair) for size, pair in zip(array.shape, widths, strict=True))


def _reshape(a: Any, *shape: Any, **options: Any) -> int:
    if a.size <= MAX_ELEMENTS:
        return 0
    wanted: Any = shape[0] if shape and np.iterable(shape[0]) else options.get("shape", shape)
    return 0 if isinstance(view_layout(Layout(a.shape, a.strides), wanted), Layout) else a.size


def _index(a: Any, key: Any) -> int:
    items = key if isinstance(key, tuple) else (key,)
    lists = [np.asarray(item) for item in items if isinstance(item, list | np.ndarray)]
    if not lists:
        return 0
    shapes = [(np.count_nonzero(item),) if item.dtype == bool else item.shape for item in lists]
    # One entry of each list shows what the other axes add.
    probe = [
        entry
        for item in items
        for entry in (
            [0] * (np.ndim(item) if np.asarray(item).dtype == bool else 1)
            if isinstance(item, list | np.ndarray)
            else [item]
        )
    ]
    return prod(map(int, broadcast_shapes(*shapes))) * _size(a[tuple(probe)])


def _product(elements: int, terms: int) -> int:
    check_product(elements, terms)
    return elements


def _matmul(a: Any, b: Any, *_: Any, **__: Any) -> int:
    left, right = shape_of(a), shape_of(b)
    columns = right[-1] if len(right) > 1 else 1
    if left[-1] != right[-2:][0]:
        return 0
    batches = prod(broadcast_shapes(left[:-2], right[:-2]))
    return _product(batches * prod(left[-2:-1]) * columns, left[-1])


def _contraction(a: Any, b: Any, left_axes: Any, right_axes: Any) -> int:
    left = [shape_of(a)[axis] for axis in np.ravel(left_axes)]
    right = [shape_of(b)[axis] for axis in np.ravel(right_axes)]
    return _product(_size(a) * _size(b) // prod(left) ** 2, prod(left)) if left == right else 0


def _tensordot(a: Any, b: Any, axes: Any = 2) -> int:
    return _contraction(a, b, *(axes if np.iterable(axes) else (range(-axes, 0), range(axes))))


def _covariance(m: Any, y: Any = None, rowvar: bool = True, *_: Any, **__: Any) -> int:
    variables, observations = shape_of(m) if rowvar else shape_of(m)[::-1]
    return _product(variables**2, observations)


def _multi_dot(arrays: Any, **_: Any) -> int:
    first, *_middle, last = map(shape_of, arrays)
    return _product(prod(first[:-1]) * prod(last[1:]), min(first[-1], last[0]))


def _convolution(a: Any, v: Any, mode: str = "full") -> int:
    short, long = sorted((_size(a), _size(v)))
    return _product(long - short + 1 if mode == "valid" else long, short)


def _einsum(subscripts: str, *operands: Any, **_: Any) -> int:
    inputs, output = einsum_labels(subscripts, [len(shape_of(each)) for each in operands])
    lengths: dict[object, int] = {}
    for labels, operand in zip(inputs, operands, strict=True):
        for label, size in zip(labels, shape_of(operand), strict=True):
            lengths[label] = max(size, lengths.get(label, 0))
    terms = prod(size for label, size in lengths.items() if label not in output)
    return _product(prod(lengths[label] for label in output), terms)


def _every_pair(*arrays: Any, **options: Any) -> int:
    return 0 if options.get("sparse") else prod(map(_size, arrays))


def _sized(place: int, keyword: str) -> Callable[..., int]:
    """Make the estimate for a function that is given its result's shape as an argument."""

    def size(*args: Any, **kwargs: Any) -> int:
        shape = args[place] if len(args) > place else kwargs.get(keyword)
        return _broadcast_size(_arrays_in(args, kwargs)) if shape is None else _count(shape)

    return size


_RESULT_SIZES: dict[str, Callable[..., int]] = {
    **dict.fromkeys(("zeros", "ones", "empty", "full", "ndarray"), _sized(0, "shape")),
    **dict.fromkeys(("random", "random_sample", "standard_normal"), _sized(0, "size")),
    **dict.fromkeys(("randint", "integers", "normal", "uniform", "binomial"), _sized(2, "size")),
    **dict.fromkeys(("linspace", "logspace", "geomspace"), _sized(2, "num")),
    **dict.fromkeys(("choice", "poisson", "exponential"), _sized(1, "size")),
    **dict.fromkeys(("resize", "fromfunction"), _sized(1, "shape")),
    **dict.fromkeys(("rand", "randn"), lambda *shape: _count(shape)),
    **dict.fromkeys(("eye", "identity", "tri"), lambda N, M=None, *_, **__: N * (M or N)),
    **dict.fromkeys(("outer", "kron", "meshgrid"), _every_pair),
    **dict.fromkeys(("cov", "corrcoef"), _covariance),
    **dict.fromkeys(
        ("concatenate", "stack", "vstack", "hstack", "dstack"),
        lambda arrays, *_, **__: sum(map(_size, arrays)),
    ),
    "arange": _arange,
    "diag": lambda v, k=0: (len(v) + abs(k)) ** 2 if len(shape_of(v)) == 1 else 0,
    "convolve": _convolution,
    "correlate": lambda a, v, mode="valid": _convolution(a, v, mode),
    "diagflat": lambda v, k=0: (_size(v) + abs(k)) ** 2,
    "dot": lambda a, b, *_, **__: _contraction(a, b, -1, -min(len(shape_of(b)), 2)),
    "einsum": _einsum,
    "index": _index,
    "indices": _sized(0, "dimensions"),
    "inner": lambda a, b: _contraction(a, b, -1, -1),
    "matmul": _matmul,
    "matrix_power": lambda a, n: _matmul(a, a) if abs(n) > 1 else 0,
    "multi_dot": _multi_dot,
    "pad": _pad,
    "permutation": lambda x, *_, **__: 0 if shape_of(x) else int(x),
    "repeat": lambda a, repeats, *_, **__: (
        int(_size(a) * np.sum(repeats, dtype=float)) // _size(repeats)
    ),
    "reshape": _reshape,
    "tensordot": _tensordot,
    "tile": lambda A, reps: _size(A) * _count(reps),
    "vander": lambda x, N=None, *_, **__: len(x) * (len(x) if N is None else int(N)),
}


def _broadcast_size(operands: Sequence[Any]) -> int:
    if len(operands) < 2:
        return 0
    shapes = [shape_of(operand) for operand in operands]
    size = prod(map(max, zip(*aligned(*shapes), strict=True)))
    return prod(broadcast_shapes(*shapes)) if size > MAX_ELEMENTS else size


def _arrays_in(args: Sequence[Any], kwargs: dict[str, Any]) -> list[Any]:
    """The arguments that are arrays. A short sequence is more likely a shape or a list of axes."""
    values = [*args, *kwargs.values()]
    return [each for each in values if isinstance(each, np.ndarray) or _size(each) > _MAX_AXES]


def _result_size(name: str, args: list[Any], kwargs: dict[str, Any], operands: int) -> int:
    if operands:
        return _broadcast_size(args[:operands])
    if any(map(is_one_shot, [*args, *kwargs.values()])):
        return 0
    if estimate := _RESULT_SIZES.get(name):
        return estimate(*args, **kwargs)
    if kwargs.get("size") is not None:
        return _count(kwargs["size"])
    if name in _FREE or name in _NEVER_BROADCAST:
        return 0
    return _broadcast_size(_arrays_in(args, kwargs))


def check(name: str, args: list[Any], kwargs: dict[str, Any], operands: int) -> None:
    """Estimate the size of a call's result, and refuse the call if that is too large."""
    size = 0
    # A call that cannot be sized is most likely wrong, and NumPy says best how.
    with suppress(TypeError, ValueError, LookupError, AttributeError, ArithmeticError):
        if name not in _FREE:
            size = max(map(_size, args), default=0)
        size = _result_size(name.rpartition(".")[2], args, kwargs, operands) or size
    check_size(size)


def check_list(nested: Sequence[Any]) -> None:
    check_size(_size(nested))


def check_result(array: NDArray[Any]) -> None:
    """Check a result's size afterwards, for the functions that `check` cannot estimate."""
    if array.base is None:
        check_size(array.size)
