"""Operations that cut a tensor into views: narrow, split, chunk, unbind and iteration."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import accumulate, pairwise
from typing import Any

from ..machinery import (
    NotSimulated,
    axis_of,
    check_argument,
    current_operation,
    entry_point,
    operation,
)
from ..machinery.dtypes import INT64, Category
from ..machinery.strides import CONTIGUOUS
from ..machinery.types import Ints, Tensor, Tensors
from .copying import clone
from .views import select, slice_axis

_MAX_PIECES = 20_000


def _check_pieces(count: int) -> None:
    if count > _MAX_PIECES:
        raise NotSimulated(f"That makes {count:,} tensors, and the limit here is {_MAX_PIECES:,}.")


def _splittable_axis(input: Tensor, dim: int) -> int:
    if input.ndim == 0:
        raise RuntimeError("A 0-d tensor has no axis to cut along.")
    return axis_of(dim, input.ndim)


def _as_piece(view: Tensor) -> Tensor:
    """Mark a view as one of several from one call. Autograd cannot track a write to those."""
    view._write_error = view._write_error or (
        "This is one of several views from a single call, such as split or unbind. PyTorch cannot "
        "follow gradients through an in-place change to it or to its base. Use clone() first."
    )
    return view


@operation(complex=True)
def narrow(input: Tensor, dim: int, start: Any, length: int) -> Tensor:
    if isinstance(start, Tensor) and (start.ndim or start.dtype.category is not Category.INTEGER):
        raise RuntimeError("A tensor that says where to start must be a 0-d integer.")
    start = check_argument("narrow", "start", "int", start)
    if length < 0:
        raise RuntimeError(f"A length cannot be negative, but it is {length}.")
    axis = _splittable_axis(input, dim)
    size = input._shape[axis]
    if not -size <= start <= size:
        raise IndexError(f"Start {start} is out of range: axis {axis} has size {size}.")
    start += size * (start < 0)
    if start + length > size:
        raise RuntimeError(f"{length} entries from {start} run past the size of the axis, {size}.")
    return slice_axis(input, axis, slice(start, start + length))


@operation()
def narrow_copy(input: Tensor, dim: int, start: int, length: int) -> Tensor:
    if dim >= input.ndim:
        raise RuntimeError(f"Shape {input._shape} has no axis {dim}.")
    return clone(narrow(input, dim, start, length), memory_format=CONTIGUOUS)


@operation()
def split_with_sizes(input: Tensor, split_sizes: Ints, dim: int = 0) -> Tensors:
    size = input._shape[axis := _splittable_axis(input, dim)]
    if sum(split_sizes) != size or min(split_sizes, default=0) < 0:
        raise RuntimeError(f"The sizes {split_sizes} must be counts that add up to {size}.")
    ends = pairwise(accumulate(split_sizes, initial=0))
    return tuple(_as_piece(slice_axis(input, axis, slice(*pair))) for pair in ends)


@operation("split_by_size", on=())
def _split_by_size(input: Tensor, split_size: int, dim: int) -> Tensors:
    size = input._shape[_splittable_axis(input, dim)]
    if split_size < 0 or (size and not split_size):
        raise RuntimeError(f"The size of a piece must be positive, not {split_size}.")
    _check_pieces(size // (split_size or 1))
    starts = range(0, size or 1, split_size or 1)
    return split_with_sizes(input, tuple(min(split_size, size - start) for start in starts), dim)


@operation(on=["method"], complex=True, numpy_keywords=False)
def split(input: Tensor, split_size: int | Ints, dim: int = 0) -> Tensors:
    if isinstance(split_size, int):
        return _split_by_size(input, split_size, dim)
    return split_with_sizes(input, split_size, dim)


@operation("split", on=["torch"], complex=True, numpy_keywords=False)
def split_function(tensor: Tensor, split_size_or_sections: int | Ints, dim: int = 0) -> Tensors:
    """`torch.split`, which names its parameters differently from the method."""
    return split(tensor, split_size_or_sections, dim)


@operation(complex=True)
def chunk(input: Tensor, chunks: int, dim: int = 0) -> Tensors:
    if chunks <= 0:
        raise RuntimeError(f"The number of chunks must be positive, not {chunks}.")
    size = input._shape[_splittable_axis(input, dim)]
    _check_pieces(0 if size else chunks)
    return split(input, -(-size // chunks) if size else (0,) * chunks, dim)


@operation("unbind", on=())
def _unbind_one(input: Tensor, dim: int, entry: int) -> Tensor:
    return _as_piece(select(input, dim, entry))


@operation(complex=True)
def unbind(input: Tensor, dim: int = 0) -> Tensors:
    size = input._shape[axis_of(dim, input.ndim, strict=True)]
    _check_pieces(size)
    return tuple(_unbind_one(input, dim, entry) for entry in range(size))


_next_row = entry_point("select", _unbind_one, complex=True)


def _rows(input: Tensor) -> Iterator[Tensor]:
    return (_next_row(input, 0, entry) for entry in range(input.__len__()))


setattr(Tensor, "__iter__", _rows)  # noqa: B010


@operation(forms=[lambda input, sections, dim=0: True, lambda input, indices, dim=0: True])
def tensor_split(
    input: Tensor, sections: Any = None, dim: int = 0, *, indices: Ints | None = None
) -> Tensors:
    given = indices if sections is None else sections
    if isinstance(given, Tensor):
        if given.dtype is not INT64 or given.ndim > 1:
            raise RuntimeError("A tensor that says where to cut is an int64 number or vector.")
        given = given.tolist()
    cuts = check_argument("tensor_split", "indices_or_sections", "int | Ints", given)
    size = input._shape[axis := _splittable_axis(input, dim)]
    if isinstance(cuts, int):
        if cuts <= 0:
            raise RuntimeError(f"The number of pieces must be positive, not {cuts}.")
        _check_pieces(cuts)
        cuts = [piece * (size // cuts) + min(piece, size % cuts) for piece in range(1, cuts)]
    return tuple(slice_axis(input, axis, slice(*ends)) for ends in pairwise((0, *cuts, size)))


@operation(variants={"vsplit": 0, "hsplit": 1, "dsplit": 2})
def split_along(axis: int, input: Tensor, sections: int | Ints) -> Tensors:
    least = (2, 1, 3)[axis]  # hsplit takes a vector too, and cuts its only axis.
    axis = min(axis, input.ndim - 1)
    if input.ndim < least:
        raise RuntimeError(f"{current_operation()} needs {least} or more axes, not {input._shape}.")
    if isinstance(sections, int) and (not sections or input._shape[axis] % sections):
        raise RuntimeError(
            f"Axis {axis}, of size {input._shape[axis]}, does not cut into {sections} equal "
            "pieces. tensor_split allows unequal ones."
        )
    return tensor_split(input, sections, axis)
