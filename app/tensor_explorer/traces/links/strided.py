"""`StridedLink`, which maps input elements to output elements by strides, and its common forms."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

from ...core import Index, Layout, Shape
from .axis_maps import AxisMap, LabelMap, StrideMap
from .link import Link, WithAxisMap, deferred


@dataclass(frozen=True)
class StridedLink:
    """A link given by nested loops, in which each iteration reads one element and writes one.

    `reads` and `writes` both have the shape of the loops. They map a loop index to a logical
    (row-major) offset in the input and in the output. Most operations fit: reshape, flip, repeat,
    cat, pad, broadcasts, reductions and matmul.
    """

    input_shape: Shape
    output_shape: Shape
    reads: Layout
    writes: Layout

    def axis_map(self) -> AxisMap:
        input, output = Layout.contiguous(self.input_shape), Layout.contiguous(self.output_shape)
        return StrideMap(input, self.reads), StrideMap(self.writes, output)

    def sources(self, output_index: Index) -> Iterator[Index]:
        return _follow(output_index, self.output_shape, self.writes, self.reads, self.input_shape)

    def targets(self, input_index: Index) -> Iterator[Index]:
        return _follow(input_index, self.input_shape, self.reads, self.writes, self.output_shape)


def _follow(
    index: Index, shape: Shape, near: Layout, far: Layout, far_shape: Shape
) -> Iterator[Index]:
    # A loop that moves neither side would only repeat the same pair.
    loops = tuple(
        min(size, 1) if here == there == 0 else size
        for size, here, there in zip(near.shape, near.strides, far.strides, strict=True)
    )
    offset, other = Layout.contiguous(shape).logical_offset(index), Layout.contiguous(far_shape)
    for loop_index in Layout(loops, near.strides, near.offset).indices_at(offset):
        yield other.index_at(far.position(loop_index))


@deferred
def rearranged(input_shape: Shape, reads: Layout, output_shape: Shape) -> Link:
    """Link an output that holds, in logical order, what `reads` picks from a contiguous input."""
    return StridedLink(input_shape, output_shape, reads, Layout.contiguous(reads.shape))


@deferred
def same_order(input_shape: Shape, output_shape: Shape) -> Link:
    """Link a copy or a reshape, which keep the logical order."""
    return rearranged(input_shape, Layout.contiguous(input_shape), output_shape)


def by_labels(
    input_shape: Shape,
    input_labels: Sequence[Hashable],
    output_shape: Shape,
    output_labels: Sequence[Hashable],
) -> Link:
    """Link as einsum does: axes with the same label move together, and a size of 1 is stretched."""
    stage = LabelMap(input_shape, input_labels, output_shape, output_labels)
    return WithAxisMap(_label_loops(stage), (stage,))


@deferred
def _label_loops(stage: LabelMap) -> Link:
    sides = ((stage.input, stage.input_labels), (stage.output, stage.output_labels))
    sizes: dict[Hashable, int] = {}
    for shape, labels in sides:
        sizes |= {label: n for n, label in zip(shape, labels, strict=True) if n != 1}

    def walk(shape: Shape, labels: Sequence[Hashable]) -> Layout:
        axes = list(zip(shape, Layout.contiguous(shape).strides, labels, strict=True))
        strides = (sum(s for n, s, own in axes if own == label and n != 1) for label in sizes)
        return Layout(tuple(sizes.values()), tuple(strides))

    return StridedLink(stage.input, stage.output, walk(*sides[0]), walk(*sides[1]))


@lru_cache(maxsize=256)
def elementwise(input_shape: Shape, output_shape: Shape) -> Link:
    """Link one operand of a broadcast operation."""
    return by_labels(
        input_shape, range(-len(input_shape), 0), output_shape, range(-len(output_shape), 0)
    )


@deferred
def reduced(input_shape: Shape, axes: Sequence[int], output_shape: Shape) -> Link:
    """Link a reduction over non-negative `axes`, whether or not they were kept with size 1."""
    labels = range(len(input_shape))
    kept = [axis for axis in labels if axis not in axes]
    if len(output_shape) == len(input_shape):
        kept = [~axis if axis in axes else axis for axis in labels]
    return by_labels(input_shape, labels, output_shape, kept)
