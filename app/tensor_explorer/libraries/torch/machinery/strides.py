"""The strides that PyTorch gives a new tensor. They often follow its inputs' order in memory."""

from __future__ import annotations

from collections.abc import Sequence
from enum import Enum
from functools import lru_cache

from ....core import Layout, Shape


class _Constant(Enum):
    def __repr__(self) -> str:
        return f"torch.{self.name}"

    __str__ = __repr__


class MemoryFormat(_Constant):
    """An order of axes in memory, such as `torch.channels_last`."""

    contiguous_format = "contiguous"
    preserve_format = "preserve"
    channels_last = (1, 3, 2, 0)
    channels_last_3d = (1, 4, 3, 2, 0)

    @property
    def fastest_first(self) -> tuple[int, ...]:
        return self.value if isinstance(self.value, tuple) else ()


class TensorLayout(_Constant):
    """What PyTorch calls a layout: strided or sparse. Only the first is simulated."""

    strided = "strided"


STRIDED = TensorLayout.strided
CONTIGUOUS, PRESERVE = MemoryFormat.contiguous_format, MemoryFormat.preserve_format
_CHANNELS_LAST = {4: MemoryFormat.channels_last, 5: MemoryFormat.channels_last_3d}


def dense_layout(shape: Shape, fastest_first: Sequence[int], smallest_size: int = 0) -> Layout:
    """A layout without gaps, with its axes in the given order in memory."""
    strides, stride = [0] * len(shape), 1
    for axis in fastest_first:
        strides[axis] = stride
        stride *= max(shape[axis], smallest_size)
    return Layout(shape, tuple(strides))


def _is_packed(layout: Layout, fastest_first: Sequence[int]) -> bool:
    wanted = dense_layout(layout.shape, fastest_first).strides
    return all(layout.shape[a] == 1 or layout.strides[a] == wanted[a] for a in fastest_first)


def is_expanded(layout: Layout) -> bool:
    """Whether a stride of 0 makes several elements the same stored one."""
    return any(size > 1 and not layout.strides[axis] for axis, size in enumerate(layout.shape))


def is_dense(layout: Layout) -> bool:
    """Whether a layout is contiguous once its axes are put in some order."""
    by_stride = sorted(range(layout.ndim), key=lambda axis: layout.strides[axis])
    return layout.size == 0 or _is_packed(layout, by_stride)


def has_format(layout: Layout, memory_format: MemoryFormat) -> bool:
    axes = memory_format.fastest_first
    if not axes:
        return layout.is_contiguous
    return len(axes) == layout.ndim and _is_packed(layout, axes)


def suggested_format(layout: Layout) -> MemoryFormat:
    """The format that a layout resembles: channels last if its strides grow in that order."""
    candidate = _CHANNELS_LAST.get(layout.ndim)
    if candidate is None or layout.size == 0 or layout.strides[1] == 0:
        return CONTIGUOUS
    reached = 0
    for axis in candidate.fastest_first:
        if layout.strides[axis] < reached or (axis == 0 and reached == layout.strides[1]):
            return CONTIGUOUS
        reached = layout.strides[axis] * layout.shape[axis]
    return candidate


def in_format(shape: Shape, memory_format: MemoryFormat) -> Layout:
    if memory_format is CONTIGUOUS:
        return Layout.contiguous(shape)
    if memory_format is PRESERVE:
        raise RuntimeError("There is no tensor here whose format could be preserved.")
    if len(shape) != len(memory_format.fastest_first):
        raise RuntimeError(
            f"{memory_format} is for tensors with {len(memory_format.fastest_first)} axes, batch "
            f"and channel first, but the shape is {shape}."
        )
    return dense_layout(shape, memory_format.fastest_first)


def in_format_of(like: Layout, shape: Shape) -> Layout:
    """A layout for `shape` that has its channels last if `like` has."""
    return in_format(shape, suggested_format(like))


@lru_cache(maxsize=256)
def copy_layout(layout: Layout, memory_format: MemoryFormat = PRESERVE) -> Layout:
    if memory_format is not PRESERVE:
        return in_format(layout.shape, memory_format)
    if is_dense(layout):
        return Layout(layout.shape, layout.strides)
    return dense_layout(
        layout.shape, _memory_order(layout.shape, [layout.strides]), smallest_size=1
    )


def pointwise_layout(shape: Shape, operands: Sequence[Layout]) -> Layout:
    """The layout of an element-wise result, as PyTorch's TensorIterator chooses it."""
    if all(operand.shape == shape for operand in operands):
        for memory_format in (CONTIGUOUS, MemoryFormat.channels_last):
            if all(has_format(operand, memory_format) for operand in operands):
                return in_format(shape, memory_format)
        if all(is_dense(each) and each.strides == operands[0].strides for each in operands):
            return Layout(shape, operands[0].strides)
    order = _memory_order(shape, [_stretched(operand, shape) for operand in operands])
    return Layout.contiguous(shape) if order == sorted(order)[::-1] else dense_layout(shape, order)


def _stretched(layout: Layout, shape: Shape) -> tuple[int, ...]:
    added = len(shape) - layout.ndim
    axes = zip(layout.shape, layout.strides, shape[added:], strict=True)
    return (0,) * added + tuple(stride if size == full else 0 for size, stride, full in axes)


def _memory_order(shape: Shape, operands: Sequence[Sequence[int]]) -> list[int]:
    """The axes, fastest first. For any two, the first operand that orders them decides."""

    def is_slower(axis: int, other: int) -> bool | None:
        for strides in operands:
            if strides[axis] and strides[other]:
                if strides[axis] != strides[other]:
                    return strides[axis] > strides[other]
                if shape[axis] > shape[other]:
                    return True
        return None

    # "Undecided" is not transitive, so only this very insertion sort gives PyTorch's order.
    order = list(reversed(range(len(shape))))
    for start in range(1, len(shape)):
        moving = start
        for earlier in reversed(range(start)):
            verdict = is_slower(order[earlier], order[moving])
            if verdict:
                order[earlier], order[moving] = order[moving], order[earlier]
                moving = earlier
            elif verdict is not None:
                break
    return order
