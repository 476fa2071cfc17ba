"""The Mersenne Twister, whose 32-bit words can be read at any position.

A model's parameters are drawn only if they are read, so hundreds of millions of words may lie
between two reads. The generator is linear over GF(2), which makes a jump of any length cheap.
"""

from __future__ import annotations

from functools import cache
from typing import Any

import numpy as np

from ..machinery.graph import Array

_SIZE, _MIDDLE, _TWIST = 624, 397, 0x9908B0DF
_DEGREE = 19937
_BLOCK = 2**12
"""A state is kept at multiples of this position, so that a read has little to skip."""
_LONGEST_WALK = 2**20


class Twister:
    """The sequence of random words for one seed. Its parts can be read in any order."""

    def __init__(self, seed: int) -> None:
        self._seed = seed % 2**32
        self._engine: Any = None  # NumPy's generators are imported only if a value is read.
        self._position = -1
        self._recent: Array = np.zeros(0, np.uint64)
        self._states: dict[int, Array] = {}

    def words(self, start: int, count: int) -> Array:
        """`count` words from position `start`, as uint64. The last few are cached for rereading."""
        offset = start - self._position + len(self._recent)
        if 0 <= offset <= len(self._recent) - count:
            return self._recent[offset : offset + count]
        if start != self._position:
            skipped = start % _BLOCK
            self._load(self._state_at(start - skipped))
            self._engine.random_raw(skipped, output=False)
        words: Array = self._engine.random_raw(count)
        self._position, self._recent = start + count, words[-4:].copy()
        return words

    def _load(self, state: Array) -> None:
        self._engine = self._engine or np.random.MT19937(0)
        self._engine.state = {"bit_generator": "MT19937", "state": {"key": state, "pos": _SIZE}}

    def _state_at(self, position: int) -> Array:
        """The 624 words before that position, untempered."""
        if position not in self._states:
            if position:
                distance = position & -position
                found = self._jump(self._state_at(position - distance), distance)
            else:
                found = np.random.RandomState(self._seed).get_state(legacy=False)["state"]["key"]
            self._states[position] = found
        return self._states[position]

    def _jump(self, state: Array, distance: int) -> Array:
        """The state `distance` words later, where `distance` is a power of 2."""
        if distance <= _LONGEST_WALK:
            return self._untempered_words(state, distance, 1)[:_SIZE]
        # The far state is a sum of near ones: those whose powers are in x**distance, reduced.
        near = self._untempered_words(state, 0, _DEGREE // _SIZE + 2)
        digits = f"{_power_of_x(distance):b}".encode()[::-1]
        powers = np.flatnonzero(np.frombuffer(digits, np.uint8) == ord("1"))
        windows = np.lib.stride_tricks.sliding_window_view(near, _SIZE)
        summed = np.zeros(_SIZE, np.uint32)
        for few in np.array_split(powers, 64):  # So that they fit in the processor's cache.
            summed ^= np.bitwise_xor.reduce(windows[few])
        return summed

    def _untempered_words(self, state: Array, distance: int, count: int) -> Array:
        """Untempered words, for `count` states in a row from that distance on."""
        self._load(state)
        rounds, rest = divmod(distance, _SIZE)
        self._engine.random_raw(rounds * _SIZE, output=False)
        states = []
        for _ in range(count + 1):
            states.append(self._engine.state["state"]["key"])
            self._engine.random_raw(_SIZE, output=False)
        return np.concatenate(states)[rest:]


# A polynomial over GF(2) is an int, with a bit for each power.


@cache
def _power_of_x(exponent: int) -> int:
    """`x**exponent` modulo the characteristic polynomial. The exponent is a power of 2."""
    if exponent < _DEGREE:
        return 1 << exponent
    power = int(f"{_power_of_x(exponent // 2):b}", 4)  # Squaring spreads the bits out.
    while excess := power >> _DEGREE:
        power ^= _times_characteristic(excess)
    return power


def _times_characteristic(factor: int) -> int:
    """Multiply by the characteristic polynomial, by Horner's rule over the bits of the twist."""
    product = factor
    for bit in range(32):
        product = (product << _SIZE ^ product << _MIDDLE) >> (bit < 31)
        if _TWIST >> bit & 1:
            product ^= factor
    return product
