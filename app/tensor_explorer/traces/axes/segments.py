"""Works out which segments (parts or slices) of an operation's input axes make each output axis."""

from __future__ import annotations

from collections import Counter
from functools import lru_cache
from math import prod
from typing import NamedTuple

from ...core import Layout
from ..links.axis_maps import LabelMap, MapStage, StrideMap


class Segment(NamedTuple):
    """Part of an input axis: `size` entries, `step` apart.

    With no `start` it is a factor of the axis, as after a split. Otherwise it is a slice that
    begins at `start`, or with a negative `start` the same axis at another size.
    """

    axis: int
    size: int
    step: int = 1
    start: int | None = None


OutputSegments = tuple[tuple[Segment, ...], ...]
"""For each axis of the output, its segments from the outermost. A new axis has none."""


def segments_of(stage: MapStage) -> OutputSegments:
    if isinstance(stage, StrideMap):
        return _by_strides(*stage)
    return _by_labels(
        stage.input, tuple(stage.input_labels), stage.output, tuple(stage.output_labels)
    )


@lru_cache(maxsize=1024)
def _by_labels(*sides: tuple[int, ...]) -> OutputSegments:
    stage = LabelMap(*sides)
    axes = {label: axis for axis, label in enumerate(stage.input_labels) if label is not None}

    def segments(size: int, axis: int | None) -> tuple[Segment, ...]:
        if axis is None or stage.input[axis] == 1 != size:  # A broadcast axis counts as a new one.
            return ()
        return (Segment(axis, size, 1, None if size == stage.input[axis] else -1),)

    return tuple(map(segments, stage.output, map(axes.get, stage.output_labels)))


@lru_cache(maxsize=1024)
def _by_strides(input: Layout, output: Layout) -> OutputSegments:
    if (input.shape, input.strides) == (output.shape, output.strides):
        return tuple((Segment(axis, size),) for axis, size in enumerate(input.shape))
    steps = zip(output.shape, output.strides, strict=True)
    by_axis = [_walk(input, size, abs(stride)) for size, stride in steps]
    uses = Counter(segment.axis for segments in by_axis for segment in segments)
    keeps_all = _cells(input) == _cells(output)
    first = next(input.indices_at(output.reach.start), None)

    def classify(segment: Segment) -> Segment | None:
        """Mark a segment as a slice if it is one. Of overlapping windows, only the first counts."""
        whole = input.shape[segment.axis]
        own = [each for segments in by_axis for each in segments if each.axis == segment.axis]
        if keeps_all or prod(each.size for each in own) == whole:
            return None if whole % (segment.size * segment.step) else segment
        if segment is not own[0]:
            return None
        is_alone = uses[segment.axis] == 1 and input.strides[segment.axis] > 0
        return segment._replace(start=first[segment.axis] if first and is_alone else -1)

    checked = [[*map(classify, segments)] for segments in by_axis]
    found = [tuple(filter(None, segments)) if all(segments) else () for segments in checked]
    _place_unwalked(input, output, found, [a for a in range(input.ndim) if a not in uses])
    return tuple(found)


def _cells(layout: Layout) -> int:
    return prod(size for size, stride in zip(layout.shape, layout.strides, strict=True) if stride)


def _walk(input: Layout, size: int, stride: int) -> tuple[Segment, ...]:
    """The segments that `size` steps of this stride go through, or () if they fit no axes."""
    segments: list[Segment] = []
    while size > 1:
        fitting = [
            (abs(own), input.shape[axis] == size, axis)
            for axis, own in enumerate(input.strides)
            if own and stride % own == 0 < stride < abs(own) * input.shape[axis]
        ]
        if not fitting:
            return ()
        own, _, axis = max(fitting)
        step = stride // own
        room = -(-input.shape[axis] // step)
        if size > room and (size % room or input.shape[axis] % step):
            return ()
        segments.insert(0, Segment(axis, min(size, room), step))
        size, stride = size // segments[0].size, stride * room
    return tuple(segments)


def _place_unwalked(
    input: Layout, output: Layout, by_axis: list[tuple[Segment, ...]], left: list[int]
) -> None:
    """Match up the axes of size 1 or stride 0 by their strides and places, in `by_axis`."""

    def rank(layout: Layout, axis: int) -> int:
        return sum(size != 1 for size in layout.shape[:axis])

    pairs = []
    for new, (size, stride) in enumerate(zip(output.shape, output.strides, strict=True)):
        if by_axis[new] or (size > 1 and stride):
            continue
        for old in left:
            is_still = rank(input, old) == rank(output, new)
            has_stride = input.strides[old] == stride
            if input.shape[old] == size:
                fits = has_stride or (is_still and size < 2)
            else:  # A slice of it.
                is_sliced = input.ndim == output.ndim and old == new and size < input.shape[old]
                fits = has_stride and is_sliced
            if fits:
                pairs.append((not has_stride, not is_still, new, old))
    for *_, new, old in sorted(pairs):
        if old in left and not by_axis[new]:
            size = output.shape[new]
            by_axis[new] = (Segment(old, size, 1, None if size == input.shape[old] else -1),)
            left.remove(old)
