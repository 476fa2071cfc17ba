"""Says which tokens of a sequence each result reads, in attention and in recurrent layers.

Each answer is a list of relations, for a `Related` link.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import partial
from operator import eq, ge, le
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...core import Shape
from .related import Relation, anywhere

Seen = NDArray[np.bool_] | None
"""The keys that a mask lets through, or None if there is no mask or it has no values."""


class SequenceAxes(NamedTuple):
    """The time axis of a sequence, and its batch axis if it has one."""

    time: int
    batch: int | None

    @staticmethod
    def of(shape: Shape, batch_first: bool) -> SequenceAxes:
        if len(shape) == 2:
            return SequenceAxes(0, None)
        return SequenceAxes(1, 0) if batch_first else SequenceAxes(0, 1)

    def of_weights(self) -> SequenceAxes:
        """The same axes in a layer's attention weights."""
        return SequenceAxes(-2, None if self.batch is None else 0)


def seen_through(mask: NDArray[Any], true_hides: bool) -> Seen:
    """The keys that a mask lets through. One of floats hides a key with minus infinity."""
    return np.asarray(mask != (true_hides if mask.dtype == bool else -np.inf))


def _visible_keys(seen: Seen, key_axis: int, output_axes: Mapping[int, int]) -> Iterator[Relation]:
    """Relate each output to the keys it sees. `output_axes` maps the mask's axes, from the end."""
    if seen is None or not seen.size or seen.shape[-1:] in ((), (1,)):
        return
    for axis, output_axis in output_axes.items():
        if seen.ndim >= -axis:
            others = tuple(each for each in range(-seen.ndim, -1) if each != axis)
            yield Relation(key_axis, output_axis, partial(_is_seen, seen.any(others)))


def _is_seen(table: Any, key: int, row: int) -> bool:
    return bool(table[row % len(table), key])


def _same_batch(input: Shape, output: Shape) -> list[Relation]:
    """Relate the batch and head axes, where an input's entry may serve several of the output's."""

    def along(axis: int) -> Relation:
        if input[axis] == output[axis]:
            return Relation(axis, axis, eq)
        return Relation(axis, axis, lambda own, out: own == out * input[axis] // output[axis])

    return [along(axis) for axis in range(-len(input), -2)]


def in_attention(
    query: Shape, key: Shape, value: Shape, output: Shape, seen: Seen, is_causal: bool
) -> list[list[Relation]]:
    """The relations of the query, the key and the value of scaled dot-product attention."""
    keys = [*_visible_keys(seen, -2, {axis: axis for axis in range(-len(output), -1)})]
    keys += [Relation(-2, -2, le)] * is_causal
    return [
        [*_same_batch(query, output), Relation(-2, -2, eq)],
        [*_same_batch(key, output), *keys],
        [*_same_batch(value, output), *keys, Relation(-1, -1, eq)],
    ]


class LayerRelations(NamedTuple):
    """The relations of an attention layer's arguments. `keys` serves the values too."""

    query: list[Relation]
    keys: list[Relation]
    padding: list[Relation]
    mask: list[Relation]


def in_attention_layer(
    query: Shape,
    mask: Shape,
    given: SequenceAxes,
    made: SequenceAxes,
    seen: Seen,
    unpadded: Seen,
    is_causal: bool,
) -> LayerRelations:
    """Each output token depends on its own query, and on the tokens that it may see."""

    def in_batch(axis: int | None) -> list[Relation]:
        return [] if axis is None or made.batch is None else [Relation(axis, made.batch, eq)]

    # A padding mask without a batch has one row, which serves every token.
    if unpadded is not None and given.batch is None:
        unpadded = unpadded[None]
    visible = [
        *_visible_keys(seen, given.time, {-2: made.time}),
        *_visible_keys(unpadded, given.time, {-2: made.batch or 0}),
        *[Relation(given.time, made.time, le)] * is_causal,
    ]
    # The result's last axis is the query's features, or for the weights the keys' tokens.
    features, keys = [Relation(-1, -1, anywhere)], [Relation(given.time, -1, anywhere)]
    features, keys = (features, []) if made == given else ([], keys)
    rows = [Relation(-2, made.time, eq)]
    if len(mask) == 3 and given.batch is not None and made.batch is not None:
        heads = mask[0] // query[given.batch]
        rows.append(Relation(0, made.batch, lambda own, batch: own // heads == batch))
    return LayerRelations(
        [*in_batch(given.batch), Relation(given.time, made.time, eq), *features],
        [*in_batch(given.batch), *visible, *keys],
        in_batch(0),
        rows,
    )


def in_recurrence(axes: SequenceAxes, width: int, is_mixed: bool) -> list[list[Relation]]:
    """The relations of a recurrent layer's input with its output, for each direction.

    The first `width` features run forward. It `is_mixed` if a layer reads both directions.
    """
    in_batch = [] if axes.batch is None else [Relation(axes.batch, axes.batch, eq)]
    if is_mixed:
        return [[*in_batch, Relation(axes.time, axes.time, anywhere)]]
    forward = [Relation(axes.time, axes.time, le), Relation(0, -1, lambda _, j: j < width)]
    reverse = [Relation(axes.time, axes.time, ge), Relation(0, -1, lambda _, j: j >= width)]
    return [[*in_batch, *way] for way in (forward, reverse)]
