"""The links of NumPy's operations that copy elements to new places.

Each function takes the output and then NumPy's own arguments, and pairs each input with its link.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...core import Index, Layout, Shape
from .. import links
from ..index_links import Filtered, Lookup, gathered, indexed, taken
from ..links import Link, StridedLink

Array = NDArray[Any]
Pairs = Sequence[tuple[Any, Link | None]]
Tracer = Callable[..., Pairs | None]


def _converted(out: Array, a: Any, *_: Any, **__: Any) -> Pairs | None:
    """np.array and its kin, of an array or of a list of them."""
    if isinstance(a, list | tuple):
        is_stack = all(isinstance(part, np.ndarray | np.generic) for part in a)
        return _stack(out, a) if is_stack else None
    return [(a, links.same_order(a.shape, out.shape))]


def _ravel(out: Array, a: Array, order: str | None = "C") -> Pairs | None:
    order = (order or "C").upper()
    if order == "A":
        order = "F" if np.isfortran(a) else "C"
    if order == "C":
        return [(a, links.same_order(a.shape, out.shape))]
    if order != "F":
        return None
    return [(a, _Fortran(links.same_order(a.shape[::-1], out.shape[::-1])))]


def _reshape(out: Array, a: Array, *shape: Any, order: str = "C", **_: Any) -> Pairs | None:
    return _ravel(out, a, shape[-1] if shape and isinstance(shape[-1], str) else order)


@dataclass(frozen=True)
class _Fortran:
    """A reshape in Fortran order is an ordinary one with the axes reversed on both sides."""

    reversed_link: Link

    def sources(self, output_index: Index) -> Iterator[Index]:
        return (index[::-1] for index in self.reversed_link.sources(output_index[::-1]))

    def targets(self, input_index: Index) -> Iterator[Index]:
        return (index[::-1] for index in self.reversed_link.targets(input_index[::-1]))


def _blocks(out: Array, parts: Sequence[Any], shapes: Sequence[Shape], axis: int) -> Pairs:
    """Parts that lie side by side along an axis, once given these shapes of the output's order."""
    whole = Layout.contiguous(out.shape)
    pairs, start = [], 0
    for part, shape in zip(parts, shapes, strict=True):
        writes = Layout(shape, whole.strides, start * whole.strides[axis])
        pairs.append(
            (part, StridedLink(np.shape(part), out.shape, Layout.contiguous(shape), writes))
        )
        start += shape[axis]
    return pairs


def _joined(promote: Callable[[Any], Any], axis: int, out: Array, tup: Any) -> Pairs | None:
    if isinstance(tup, np.ndarray):
        return None
    shapes = [np.shape(promote(part)) for part in tup]
    return _blocks(out, tup, shapes, min(axis, out.ndim - 1))


def _concatenate(out: Array, arrays: Any, axis: int | None = 0) -> Pairs | None:
    return _joined(np.ravel if axis is None else np.asarray, axis or 0, out, arrays)


def _stack(out: Array, arrays: Any, axis: int = 0) -> Pairs | None:
    return _joined(partial(np.expand_dims, axis=axis), axis, out, arrays)


def _tile(out: Array, A: Array, reps: Any) -> Pairs:
    shape = (1,) * (out.ndim - A.ndim) + A.shape
    loops = [(whole // max(size, 1), size) for whole, size in zip(out.shape, shape, strict=True)]
    strides = [(0, stride) for stride in Layout.contiguous(shape).strides]
    return [(A, links.rearranged(A.shape, Layout(sum(loops, ()), sum(strides, ())), out.shape))]


def _take(out: Array, a: Array, indices: Any, axis: int | None = None) -> Pairs:
    if axis is None:
        offsets = np.asarray(indices, np.intp) % max(a.size, 1)
        return [(a, Lookup(a.shape, out.shape, {}, range(out.ndim), np.array(offsets, np.int64)))]
    return [(a, taken(a.shape, np.asarray(indices, np.int64), axis))]


def _moved(
    function: Callable[..., Any], out: Array, a: Array, how: Any, axis: Any = None
) -> Pairs | None:
    """For repeat, roll and delete: do the same to the entries of the axis."""
    if np.ndim(axis) or not a.ndim:
        return None
    entries = function(np.arange(a.size if axis is None else a.shape[axis]), how)
    return _take(out, a, entries.reshape(out.shape) if axis is None else entries, axis)


def _repeat(out: Array, a: Array, repeats: Any, axis: int | None = None) -> Pairs | None:
    if np.ndim(repeats):
        return _moved(np.repeat, out, a, np.asarray(repeats, np.intp), axis)
    layout = Layout.contiguous(a.shape)
    place = a.ndim if axis is None or not a.ndim else axis % a.ndim + 1
    shape = (*a.shape[:place], int(repeats), *a.shape[place:])
    strides = (*layout.strides[:place], 0, *layout.strides[place:])
    return [(a, links.rearranged(a.shape, Layout(shape, strides), out.shape))]


def _take_along_axis(out: Array, arr: Array, indices: Array, axis: int | None = -1) -> Pairs:
    if axis is None:
        return _take(out, arr, indices)
    return [(arr, gathered(arr.shape, np.broadcast_to(indices, out.shape), axis))]


def _sort(out: Array, a: Array, axis: int | None = -1) -> Pairs | None:
    if a.size > 100_000:
        return None  # Sorting a second time would double a long wait.
    return _take_along_axis(out, a, np.argsort(a, axis, kind="stable"), axis)


def _pad(
    out: Array, array: Array, pad_width: Any, mode: Any = "constant", constant_values: Any = 0
) -> Pairs | None:
    widths = np.broadcast_to(pad_width, (array.ndim, 2)).tolist()
    if mode == "constant":
        return [(array, links.placed(array.shape, out.shape, tuple(pair[0] for pair in widths)))]
    if mode not in ("edge", "reflect", "symmetric", "wrap"):
        return None
    entries = [
        np.pad(np.arange(n), pair, mode) for n, pair in zip(array.shape, widths, strict=True)
    ]
    return [(array, indexed(array.shape, np.ix_(*entries)))]


def _triangle(sign: int, out: Array, m: Array, k: int = 0) -> Pairs:
    link = links.elementwise(m.shape, out.shape)
    return [(m, Filtered(link, lambda index: sign * (index[-1] - index[-2] - k) >= 0))]


def _diag(out: Array, v: Array, k: int = 0) -> Pairs:
    size = len(out)
    writes = Layout(v.shape, (size + 1,), k if k >= 0 else -k * size)
    return [(v, StridedLink(v.shape, out.shape, Layout.contiguous(v.shape), writes))]


def _index(out: Array, a: Array, key: Any) -> Pairs | None:
    return None if a.dtype.names else [(a, indexed(a.shape, key))]


COPIES: dict[str, Tracer] = {
    **dict.fromkeys(("copy", "astype", "array", "asarray", "asanyarray"), _converted),
    **dict.fromkeys(("ascontiguousarray", "asfortranarray", "require"), _converted),
    **dict.fromkeys(("ravel", "flatten"), _ravel),
    **dict.fromkeys(("concatenate", "concat"), _concatenate),
    "append": lambda out, arr, values, axis=None: _concatenate(out, [arr, values], axis),
    "column_stack": partial(
        _joined, lambda part: np.reshape(part, (-1, 1)) if np.ndim(part) < 2 else part, 1
    ),
    "delete": lambda out, arr, obj, axis=None: _moved(np.delete, out, arr, obj, axis),
    "diag": _diag,
    "dstack": partial(_joined, np.atleast_3d, 2),
    "hstack": partial(_joined, np.atleast_1d, 1),
    "index": _index,
    "pad": _pad,
    "repeat": _repeat,
    "reshape": _reshape,
    "roll": lambda out, a, shift, axis=None: _moved(np.roll, out, a, shift, axis),
    "sort": _sort,
    "stack": _stack,
    "take": _take,
    "take_along_axis": _take_along_axis,
    "tile": _tile,
    "tril": partial(_triangle, -1),
    "triu": partial(_triangle, 1),
    "vstack": partial(_joined, np.atleast_2d, 0),
}
