"""Operations that only change the layout. Axes of size 1 get the very strides PyTorch gives."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import lru_cache, wraps
from typing import Any

from ....core import Layout, broadcasting
from ....errors import failures
from ....traces import links, recorder
from ....traces.model import Kind
from ..machinery import graph
from ..machinery.arguments import Dims, Ints, Tensors, checked
from ..machinery.gradients import as_view_of, check_writable, tracks, viewing
from ..machinery.operations import entry_point, operation
from ..machinery.tensors import Size, Tensor, axes_of, axis_of, called

Axis = tuple[int, int]
"""A size and a stride."""


def axes(input: Tensor) -> list[Axis]:
    return list(zip(input._shape, input._layout.strides, strict=True))


def with_axes(input: Tensor, new_axes: Iterable[Axis], skipped: int = 0) -> Tensor:
    """A view with these axes, starting `skipped` storage positions further on."""
    return input._view(_layout_of(tuple(new_axes), input._layout.offset + skipped))


@lru_cache(maxsize=1024)
def _layout_of(pairs: tuple[Axis, ...], offset: int) -> Layout:
    return Layout(tuple(size for size, _ in pairs), tuple(stride for _, stride in pairs), offset)


@operation()
def detach(input: Tensor) -> Tensor:
    return input._view(input._layout)


def _get_data(input: Tensor) -> Tensor:
    """Like detach, except that a backward pass does not notice writes to it."""
    data = detach(input)
    data._writes = graph.Version()
    return data


def _place(input: Tensor) -> tuple[object, ...]:
    return input._core.storage, input._layout, input._core.coding


def _set_data(input: Tensor, data: Tensor) -> None:
    data = checked("data", "the new data", "Tensor", data)
    if data.is_meta != input.is_meta or (input.requires_grad and not data.dtype.has_gradients):
        raise RuntimeError(f"A tensor of {data.dtype} on {data.device} cannot take its place.")
    same_kind = (data._shape, data.dtype) == (input._shape, input.dtype)
    if same_kind and _place(data) == _place(input):
        return  # As at the end of `w.data -= step`.
    # PyTorch keeps an input itself for a backward pass, but of a result only the old memory.
    twin, is_followed = input._twin, same_kind and input.is_leaf
    input._writes.count_assignment(is_upheaval=not is_followed)
    input._become(data)
    if twin is not None and is_followed:
        twin._become(data)
        input._twin = twin


setattr(Tensor, "data", property(entry_point("data", _get_data), _set_data))  # noqa: B010


@viewing("AliasBackward0")
def alias(input: Tensor) -> Tensor:
    return detach(input)


@operation(spread=["method"])
@viewing("PermuteBackward0")
def permute(input: Tensor, dims: Ints) -> Tensor:
    return input._view(_permuted(input._layout, tuple(dims)))


@lru_cache(maxsize=1024)
def _permuted(layout: Layout, dims: Ints) -> Layout:
    return layout.permute(axes_of(dims, layout.order) if len(dims) == layout.order else dims)


@operation("transpose", "swapaxes", "swapdims")
def transpose(input: Tensor, dim0: int, dim1: int) -> Tensor:
    return called(permute(input, _swapped(input.ndim, dim0, dim1)), "TransposeBackward0")


@lru_cache(maxsize=256)
def _swapped(order: int, dim0: int, dim1: int) -> Ints:
    first, second = axis_of(dim0, order), axis_of(dim1, order)
    return tuple({first: second, second: first}.get(axis, axis) for axis in range(order))


@operation()
def t(input: Tensor) -> Tensor:
    if input.ndim > 2:
        raise RuntimeError(
            f"t() takes at most 2 axes, and shape {input._shape} has {input.ndim}. Use "
            "transpose(dim0, dim1) or permute."
        )
    return called(transpose(input, 0, -1), "TBackward0")


@operation("T", on=["property"])
@viewing("PermuteBackward0")
def reversed_axes(input: Tensor) -> Tensor:
    return with_axes(input, reversed(axes(input)))


@operation("mT", on=["property"])
def matrix_transpose(input: Tensor) -> Tensor:
    if input.ndim == 1:
        raise RuntimeError("mT swaps the last two axes, and a vector has one. Use [:, None].")
    return transpose(input, -2, -1) if input.ndim else input


@operation("mH", on=["property"])
@operation()
def adjoint(input: Tensor) -> Tensor:
    return matrix_transpose(input).conj()


@operation("H", on=["property"])
def matrix_adjoint(input: Tensor) -> Tensor:
    if input.ndim > 2:
        raise RuntimeError(f"H is for one matrix, not shape {input._shape}. For a batch, use mH.")
    return adjoint(input)


@operation("movedim", "moveaxis")
def movedim(input: Tensor, source: Dims, destination: Dims) -> Tensor:
    if len(source) != len(destination):
        raise RuntimeError(f"Each of the axes {source} needs one destination, not {destination}.")
    for dim in source + destination:
        axis_of(dim, input.ndim)
    moved, places = axes_of(source, input.ndim), axes_of(destination, input.ndim)
    order = [axis for axis in range(input.ndim) if axis not in moved]
    for place, axis in sorted(zip(places, moved, strict=True)):
        order.insert(place, axis)
    return permute(input, tuple(order)) if order else alias(input)


@viewing("SqueezeBackward0")
def _squeezed(input: Tensor, chosen: Sequence[int]) -> Tensor:
    return with_axes(
        input, (pair for a, pair in enumerate(axes(input)) if pair[0] != 1 or a not in chosen)
    )


@operation()
def squeeze(input: Tensor, *dims: Any, dim: int | Ints | None = None) -> Tensor:
    if dims:
        dim = checked("squeeze", "dim", "int | Ints", dims if dims[1:] else dims[0])
    if dim is None:
        return _squeezed(input, range(input.ndim))
    view = _squeezed(input, axes_of((dim,) if isinstance(dim, int) else dim, input.ndim))
    return called(view, "SqueezeBackward1" if isinstance(dim, int) else "SqueezeBackward2")


@operation()
@viewing("UnsqueezeBackward0")
def unsqueeze(input: Tensor, dim: int) -> Tensor:
    pairs, axis = axes(input), axis_of(dim, input.ndim + 1)
    size, stride = pairs[axis] if axis < input.ndim else (1, 1)
    pairs.insert(axis, (1, size * stride))
    return with_axes(input, pairs)


@operation()
@viewing("SelectBackward0")
def select(input: Tensor, dim: int, index: int) -> Tensor:
    pairs, axis = axes(input), axis_of(dim, input.ndim, strict=True)
    size, stride = pairs.pop(axis)
    if not -size <= index < size:
        raise IndexError(f"Index {index} is out of range: axis {axis} has size {size}.")
    return with_axes(input, pairs, index % size * stride)


def check_step(entries: slice) -> None:
    if entries.indices(0)[2] < 0:
        raise ValueError(
            "PyTorch has no negative strides, so a step must be positive. To reverse an axis, "
            "use flip(dim), which copies."
        )


@viewing("SliceBackward0")
def sliced(input: Tensor, axis: int, entries: slice) -> Tensor:
    check_step(entries)
    pairs = axes(input)
    size, stride = pairs[axis]
    start, stop, step = entries.indices(size)
    pairs[axis] = (max(0, -((start - stop) // step)), stride * step)
    return with_axes(input, pairs, start * stride)


@operation()
@viewing("DiagonalBackward0")
def diagonal(input: Tensor, offset: int = 0, dim1: int = 0, dim2: int = 1) -> Tensor:
    first, second = axis_of(dim1, input.ndim), axis_of(dim2, input.ndim)
    if first == second:
        raise RuntimeError(f"A diagonal runs across two different axes, but both are {first}.")
    pairs = axes(input)
    (rows, down), (columns, across) = pairs[first], pairs[second]
    row, column = max(-offset, 0), max(offset, 0)
    length = max(0, min(rows - row, columns - column))
    others = [pair for axis, pair in enumerate(pairs) if axis not in (first, second)]
    skipped = row * down + column * across if length else 0
    return with_axes(input, [*others, (length, down + across)], skipped)


@operation("expand", on=["method"], spread=["method"])
@operation("broadcast_to", spread=["method"])
@viewing("ExpandBackward0")
def expand(input: Tensor, size: Ints) -> Tensor:
    added = len(size) - input.ndim
    kept = dict(enumerate(input._shape, start=added))
    shape = tuple(kept.get(axis, n) if n == -1 else n for axis, n in enumerate(size))
    if min(shape, default=0) < 0:
        raise RuntimeError(f"In {size}, the only negative size allowed is -1, for an old axis.")
    if notes := failures.failed_stretch(input._shape, shape):
        message = f"Shape {input._shape} cannot expand to {shape}: only a size of 1 can stretch."
        raise recorder.explained(RuntimeError(message), *notes)
    old, new = axes(input), []
    following = (0, 0)
    for wanted in reversed(shape):
        own, stride = old.pop() if old else (1, following[0] * following[1])
        following = (wanted, stride if own == wanted else 0)
        new.append(following)
    return with_axes(input, reversed(new))


@operation(on=["method"])
def expand_as(input: Tensor, other: Tensor) -> Tensor:
    return expand(input, other._shape)


def common_shape(*operands: Tensor) -> Ints:
    return broadcast(*[operand._shape for operand in operands])


def broadcast(*shapes: Ints, operation: str = "") -> Ints:
    if len(set(shapes)) == 1:
        return shapes[0]
    if notes := failures.failed_broadcast(*shapes, operation=operation):
        message = f"Shapes {' and '.join(map(str, shapes))} do not broadcast."
        raise recorder.explained(RuntimeError(message), *notes)
    return broadcasting.broadcast_shapes(*shapes)


@operation(on=["torch"])
def broadcast_shapes(*shapes: Dims) -> Size:
    if any(size < 0 for shape in shapes for size in shape):
        raise RuntimeError(f"A shape has no negative sizes, so not {shapes}.")
    return Size(broadcast((), *shapes))


@operation(on=["torch"], spread=["torch"])
def broadcast_tensors(tensors: Tensors) -> Tensors:
    shape = common_shape(*tensors)
    return tuple(each if each._shape == shape else expand(each, shape) for each in tensors)


@operation(on=["method"])
@viewing("UnfoldBackward0", rounds_totals=True)
def unfold(input: Tensor, dimension: int, size: int, step: int) -> Tensor:
    pairs, axis = axes(input), axis_of(dimension, input.ndim)
    length, stride = pairs[axis] if pairs else (1, 1)
    if not 0 <= size <= length:
        raise RuntimeError(f"A window of {size} does not fit axis {axis}, of size {length}.")
    if step <= 0:
        raise RuntimeError(f"The step between windows must be positive, not {step}.")
    if pairs:
        pairs[axis] = ((length - size) // step + 1, stride * step)
    return with_axes(input, [*pairs, (size, stride)])


@operation()
def as_strided(
    input: Tensor, size: Ints, stride: Ints, storage_offset: int | None = None
) -> Tensor:
    layout = Layout(size, stride, input._layout.offset)
    if min(*stride, storage_offset or 0, 0) < 0:
        raise RuntimeError("PyTorch has no negative strides or offsets. To reverse, use flip.")
    if storage_offset is not None:
        layout = replace(layout, offset=storage_offset + input._first_byte // input.itemsize)
    if layout.size and layout.reach.stop > input._core.storage_size:
        raise RuntimeError(
            f"Shape {size} with strides {stride} reaches position {layout.reach.stop - 1}, but "
            f"the storage holds only {input._core.storage_size} elements."
        )
    view = as_view_of(input, input._view(layout))
    if tracks([input]):
        rule = graph.picking(graph.through_storage(input._layout, layout), input._shape)
        edges = input._edges(rule, links.SameCells(input._layout, layout))
        view._node = view._new_node("AsStridedBackward0", edges)
    return view


_IN_PLACE_NAMES = {f"SqueezeBackward{form}": f"SqueezeBackward{form + 3}" for form in range(3)}
_IN_PLACE_NAMES |= {
    f"{name}Backward0": f"{name}Backward1" for name in ("Unsqueeze", "Transpose", "T")
}


def _offer_in_place(function: Callable[..., Tensor]) -> None:
    @operation(f"{function.__name__}_", on=["method"])
    @wraps(function)
    def change_layout(input: Tensor, *args: Any, **kwargs: Any) -> Tensor:
        check_writable(input)
        before, after = detach(input), function(input, *args, **kwargs)
        input._become(after)
        input._writes.bump()
        if (node := after._node) is not None:
            node.name = _IN_PLACE_NAMES.get(node.name, node.name)
            input._set_history(node)
            input._node_date = -1
        return input._from(Kind.VIEW, [before])


for _function in (squeeze, unsqueeze, t, transpose):
    _offer_in_place(_function)
