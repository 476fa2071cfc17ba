"""Works out a reshape's shape, and whether strides exist that make it a view."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from math import prod

from .errors import TensorError, counted
from .layout import Layout, Shape, contiguous_strides


@dataclass(frozen=True)
class Unmergeable:
    """Why a reshape cannot be a view: no single stride walks these two axes together."""

    layout: Layout
    outer: int
    inner: int

    def __str__(self) -> str:
        strides, size = self.layout.strides, self.layout.shape[self.inner]
        return (
            f"Axes {self.outer} and {self.inner} cannot merge: that needs stride[{self.outer}] = "
            f"stride[{self.inner}] × size[{self.inner}], but {strides[self.outer]} ≠ "
            f"{strides[self.inner]} × {size} = {strides[self.inner] * size}."
        )


def resolve_shape(size: int, wanted: Sequence[int]) -> Shape:
    """Check that a shape holds `size` elements, and fill in its -1."""
    shape = tuple(map(int, wanted))
    if shape and min(shape) < -1:
        raise TensorError(f"The only negative size allowed is -1, but the shape is {shape}.")
    if shape.count(-1) > 1:
        raise TensorError("Only one size can be -1, since only one can be worked out.")
    known = prod(entry for entry in shape if entry != -1)
    if -1 not in shape:
        if known != size:
            raise TensorError(
                f"Shape {shape} holds {counted(known, 'element')}, but a reshape must keep all "
                f"{size:,}."
            )
        return shape
    if known == 0:
        raise TensorError("Beside a size of 0, the -1 could be any size: write it out.")
    if size % known:
        raise TensorError(f"No size fits the -1: {size:,} is not a multiple of {known:,}.")
    return tuple(size // known if entry == -1 else entry for entry in shape)


def view_layout(layout: Layout, wanted: Sequence[int]) -> Layout | Unmergeable:
    """The reshaped layout on the same storage, or the reason why there is none.

    From the right, old axes join into runs that one stride walks. The new axes must divide up
    each run exactly. Axes of size 1 get the strides that PyTorch gives them.
    """
    return _view_layout(layout, tuple(wanted))


@lru_cache(maxsize=1024)
def _view_layout(layout: Layout, wanted: Shape) -> Layout | Unmergeable:
    shape = resolve_shape(layout.size, wanted)
    if layout.size == 0 or layout.ndim == 0:
        kept = layout.strides if shape == layout.shape else contiguous_strides(shape)
        return Layout(shape, kept, layout.offset)

    strides = [0] * len(shape)
    new_axis = len(shape) - 1
    run_stride, run_size, run_start = layout.strides[-1], 1, layout.ndim - 1
    for axis in reversed(range(layout.ndim)):
        run_size *= layout.shape[axis]
        if layout.shape[axis] != 1:
            run_start = axis
        outer = axis - 1
        if axis and (layout.shape[outer] == 1 or layout.strides[outer] == run_size * run_stride):
            continue
        covered = 1
        while new_axis >= 0 and (covered < run_size or shape[new_axis] == 1):
            strides[new_axis] = covered * run_stride
            covered *= shape[new_axis]
            new_axis -= 1
        if covered != run_size:
            return Unmergeable(layout, outer, run_start)
        run_stride, run_size = layout.strides[outer], 1
    return Layout(shape, tuple(strides), layout.offset)
