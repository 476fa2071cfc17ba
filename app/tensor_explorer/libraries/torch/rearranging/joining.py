"""Operations that join tensors: `cat`, `stack`, and shorthands such as `hstack`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ....errors.joins import failed_join
from ....traces import links, recorder
from .. import families
from ..machinery import as_non_view, axis_of, check_argument, current_operation, operation
from ..machinery.types import Kind, Tensor, Tensors
from ..views_and_copies.reshaping import meshgrid, view_with_shape
from ..views_and_copies.views import unsqueeze


@operation("cat", "concat", "concatenate", on=["torch"], complex=True)
def cat(tensors: Tensors, dim: int = 0) -> Tensor:
    if not tensors:
        raise ValueError("There are no tensors to join.")
    if any(each.ndim == 0 for each in tensors):
        raise RuntimeError("A 0-d tensor has no axis to join along. Use torch.stack.")
    # For old code's sake, an empty vector may be joined to anything.
    shapes = {number: each._shape for number, each in enumerate(tensors) if each._shape != (0,)}
    first = next(iter(shapes.values()), (0,))
    axis = axis_of(dim, len(first)) if shapes else 0
    for own in shapes.values():
        if len(own) != len(first) or any(n != first[a] for a, n in enumerate(own) if a != axis):
            error = RuntimeError(
                f"To be joined along axis {axis}, shapes must agree on every other axis, and "
                f"{first} and {own} do not."
            )
            raise recorder.attach_notes(error, *failed_join(shapes, axis))
    total = sum(own[axis] for own in shapes.values())
    return families.join(tensors, axis, (*first[:axis], total, *first[axis + 1 :]))


def _check_not_empty(tensors: Tensors) -> None:
    if not tensors:
        raise RuntimeError("There are no tensors to stack.")


def _link_to_inputs(result: Tensor, tensors: Tensors, parts: Tensors, axis: int) -> Tensor:
    """Record which part of the result each tensor fills, even one that is listed twice."""
    shapes = [each._shape for each in tensors], [each._shape for each in parts]
    traced = links.joined(*shapes, axis, result._shape)
    return families.relink(result, Kind.COPY, *zip(tensors, traced, strict=True))


@operation(on=["torch"], complex=True)
def stack(tensors: Tensors, dim: int = 0) -> Tensor:
    _check_not_empty(tensors)
    shape, axis = tensors[0]._shape, axis_of(dim, tensors[0].ndim + 1)
    for tensor in tensors:
        if tensor._shape != shape:
            error = RuntimeError(
                f"stack adds a new axis, so it needs equal shapes, not {shape} and "
                f"{tensor._shape}. To join along an existing axis, use torch.cat."
            )
            shapes = {number: each._shape for number, each in enumerate(tensors)}
            raise recorder.attach_notes(error, *failed_join(shapes))
    parts = tuple(unsqueeze(tensor, axis) for tensor in tensors)
    if axis == len(shape):
        return _link_to_inputs(cat(parts, axis), tensors, parts, axis)
    # PyTorch joins along the old axis and then splits it, which decides the strides.
    stacked = view_with_shape(cat(tensors, axis), (*shape[:axis], len(tensors), *shape[axis:]))
    return _link_to_inputs(as_non_view(stacked), tensors, parts, axis)


def with_ndim(ndim: int, input: Tensor) -> Tensor:
    """Add axes of size 1 until there are `ndim` or more, as `atleast_3d` and the like do."""
    if input.ndim >= ndim:
        return input
    if not input.ndim:
        return view_with_shape(input, (1,) * ndim)
    return with_ndim(ndim, unsqueeze(input, 0 if input.ndim == 1 else -1))


@operation(variants={f"atleast_{ndim}d": ndim for ndim in (1, 2, 3)}, on=["torch"])
def at_least(ndim: int, *tensors: Any) -> Tensor | Tensors:
    given = tensors[0] if len(tensors) == 1 else tensors
    if isinstance(given, Tensor):
        return with_ndim(ndim, given)
    several = check_argument(current_operation(), "tensors", "Tensors", given)
    return tuple(with_ndim(ndim, each) for each in several)


def _cat_after(tensors: Tensors, add_axes: Callable[[Tensor], Tensor], axis: int) -> Tensor:
    _check_not_empty(tensors)
    parts = tuple(map(add_axes, tensors))
    result = cat(parts, axis)
    return _link_to_inputs(result, tensors, parts, min(axis, result.ndim - 1))


@operation(on=["torch"])
def hstack(tensors: Tensors) -> Tensor:
    axis = int(bool(tensors) and tensors[0].ndim > 1)
    return _cat_after(tensors, lambda x: with_ndim(1, x), axis)


@operation(variants={"vstack": 0, "row_stack": 0, "dstack": 2}, on=["torch"])
def stack_along(axis: int, tensors: Tensors) -> Tensor:
    return _cat_after(tensors, lambda x: with_ndim(max(2, axis + 1), x), axis)


@operation(on=["torch"])
def column_stack(tensors: Tensors) -> Tensor:
    return _cat_after(tensors, lambda x: x if x.ndim > 1 else x.reshape(x.numel(), 1), 1)


@operation(on=["torch"])
def cartesian_prod(*tensors: Tensor) -> Tensor:
    if any(each.ndim != 1 for each in tensors):
        raise RuntimeError(f"cartesian_prod takes vectors, not {[x._shape for x in tensors]}.")
    grids = meshgrid(tensors)
    return stack(tuple(grid.flatten() for grid in grids), 1) if grids[1:] else tensors[0]
