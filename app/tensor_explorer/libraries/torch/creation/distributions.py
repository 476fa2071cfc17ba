"""Turns a generator's 32-bit words into random numbers, exactly as PyTorch's CPU kernels do.

Each distribution is a `Draw`. It advances the generator at once, which costs nothing, and returns a
function that computes the values. So a tensor that is never read, or is too large to hold, still
advances the generator as in PyTorch.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from copy import copy
from dataclasses import dataclass
from typing import Any

import numpy as np

from ....core import Layout
from ..machinery import dtypes
from ..machinery.dtypes import FLOAT32, FLOAT64, DType
from ..machinery.graph import Array
from .mersenne_twister import Twister

Values = Callable[[], Any]
Draw = Callable[["Stream", Layout, DType], Values]

_CHUNK = 2**16
"""How many normal values are computed at a time, to keep the intermediate arrays small."""


@dataclass
class Stream:
    """A generator's state. `spare` is the unused half of a pair of normal values."""

    twister: Twister
    position: int = 0
    spare: Values | None = None

    def integers(self, count: int, is_wide: bool = False) -> Values:
        """Reserve `count` random integers of 32 bits, or of 64 if `is_wide`."""
        twister, start, length = self.twister, self.position, count * (1 + is_wide)
        self.position += length

        def values() -> Any:
            words = twister.words(start, length)
            return words[::2] << 32 | words[1::2] if is_wide else words

        return values

    def fractions(self, count: int, dtype: DType = FLOAT64) -> Values:
        """Reserve `count` numbers in [0, 1), with the precision of `dtype`, as float64."""
        integers, steps = self.integers(count, dtype is FLOAT64), 2**dtype.digits
        return lambda: (integers() & steps - 1).view(np.int64) / float(steps)


def working_type(dtype: DType) -> DType:
    """The dtype that a kernel computes in, which is float32 for 16-bit floats."""
    return FLOAT64 if dtype is FLOAT64 else FLOAT32


def _in_memory_order(values: Array, layout: Layout) -> Array:
    """Arrange flat values as a kernel fills a tensor: in the order of its memory."""
    if layout.is_contiguous:
        return values.reshape(layout.shape)
    axes = sorted(range(layout.ndim), key=lambda axis: -layout.strides[axis])
    return values.reshape([layout.shape[axis] for axis in axes]).transpose(np.argsort(axes))


def uniform(low: float = 0, high: float = 1) -> Draw:
    def draw(stream: Stream, layout: Layout, dtype: DType) -> Values:
        working = working_type(dtype)
        fractions = stream.fractions(layout.size, working)

        def values() -> Any:
            start, end = ends = np.array([low, high], working.numpy)
            found = (fractions() * (end - start) + start).astype(working.numpy)
            if dtype is not working:
                found, (start, end) = dtypes.convert(found, dtype), dtypes.convert(ends, dtype)
            found[found == end] = start  # Rounding must not reach the end.
            return _in_memory_order(found, layout)

        return values

    return draw


def normal(mean: float = 0, std: float = 1) -> Draw:
    def draw(stream: Stream, layout: Layout, dtype: DType) -> Values:
        if layout.size >= 16 and layout.is_contiguous:
            values = _normal_blocks(stream, layout.size, dtype, mean, std)
            return lambda: values().reshape(layout.shape)
        standard = _normal_pairs(stream, layout.size)
        return lambda: _in_memory_order(standard() * std + mean, layout)

    return draw


def _normal_blocks(stream: Stream, count: int, dtype: DType, mean: float, std: float) -> Values:
    """Box-Muller on blocks of 16. If some values are left over, the last 16 are drawn anew."""
    working, rest, before = working_type(dtype), count % 16, copy(stream)
    stream.fractions(count if dtype is working else count - rest, working)
    last = stream.fractions(16 if rest else 0, working)
    rounded = working.numpy.type

    def transformed(fractions: Array) -> Any:
        blocks = fractions.reshape(-1, 2, 8)
        radius = np.sqrt(-2 * rounded(np.log(1 - blocks[:, 0])))
        angle = np.float64(rounded(rounded(math.tau) * blocks[:, 1]))
        waves = [radius * rounded(wave(angle)) for wave in (np.cos, np.sin)]
        return np.concatenate(waves, 1, dtype=np.float64).ravel() * rounded(std) + rounded(mean)

    def values() -> Array:
        found, source = np.empty(count, working.numpy), copy(before)
        for start in range(0, count - rest, _CHUNK):
            chunk = found[: count - rest][start : start + _CHUNK]
            chunk[:] = transformed(source.fractions(chunk.size, working)())
        if rest:
            found[-16:] = transformed(last())
        return found

    return values


def _normal_pairs(stream: Stream, count: int) -> Values:
    """Box-Muller on one pair at a time, in float64. A leftover value goes to `stream.spare`."""
    if not count:
        return lambda: np.zeros(0)
    spare, stream.spare = stream.spare, None
    needed = count - (spare is not None)
    fractions = stream.fractions(needed + needed % 2)
    if needed % 2:
        last_pair = Stream(stream.twister, stream.position - 4).fractions(2)
        stream.spare = lambda: _box_muller(last_pair())[1:]
    return lambda: np.concatenate([spare() if spare else [], _box_muller(fractions())[:needed]])


def _box_muller(fractions: Array) -> Array:
    """Turn pairs of uniform numbers in [0, 1) into pairs of standard normal ones."""
    angle, radius = math.tau * fractions[::2], np.sqrt(-2 * np.log1p(-fractions[1::2]))
    points: Array = radius * np.exp(1j * angle)
    return points.view(np.float64)


def in_both_parts(part: Draw) -> Draw:
    """Complex numbers whose real and imaginary parts both come from one distribution."""

    def draw(stream: Stream, layout: Layout, dtype: DType) -> Values:
        pairs = Layout((*layout.shape, 2), (*(2 * stride for stride in layout.strides), 1))
        values = part(stream, pairs, dtype.real)
        return lambda: values() @ np.array([1, 1j])

    return draw


def exponential(rate: float = 1) -> Draw:
    def draw(stream: Stream, layout: Layout, _: DType) -> Values:
        fractions = stream.fractions(layout.size)
        return lambda: _in_memory_order(-1 / rate * np.log1p(-fractions()), layout)

    return draw


def bernoulli(chances: Values, precision: DType = FLOAT64) -> Draw:
    def draw(stream: Stream, layout: Layout, _: DType) -> Values:
        fractions = stream.fractions(layout.size, precision)

        def values() -> Any:
            limits = chances()  # First, since they may not be held.
            return _in_memory_order(fractions(), layout) < limits

        return values

    return draw


def integers(low: int, high: int, is_wide: bool | None = None) -> Draw:
    """Integers in [low, high). By default a wide range takes 64 bits each, to limit the bias."""
    span = high - low

    def draw(stream: Stream, layout: Layout, _: DType) -> Values:
        words = stream.integers(layout.size, span >= 2**28 if is_wide is None else is_wide)
        if span == 2**64:
            return lambda: _in_memory_order(words().view(np.int64), layout)
        return lambda: _in_memory_order((words() % span).view(np.int64) + low, layout)

    return draw


def permutation(stream: Stream, layout: Layout, _: DType) -> Values:
    """A random permutation by Fisher-Yates: each place swaps with itself or a later one."""
    count = layout.size
    words = stream.integers(max(count - 1, 0))

    def values() -> Any:
        # A loop over millions of swaps is too slow, so this asks where each value came from.
        places = np.arange(count, dtype=np.int64)
        partners = places + np.append(words().view(np.int64), 0) % (count - places)
        partners, turns = np.divmod(np.sort(partners * count + places), count)
        is_last = np.append(partners[1:] != partners[:-1], True)
        # What a place holds when its turn comes is what the last swap with it brought.
        held = places.copy()
        held[partners[is_last]] = turns[is_last]
        while not np.array_equal(held, earlier := held[held]):
            held = earlier
        places[turns] = np.where(np.roll(is_last, 1), partners, held[np.roll(turns, 1)])
        return places

    return values
