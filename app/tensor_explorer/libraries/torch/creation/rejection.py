"""The Poisson and truncated normal distributions, which use rejection sampling.

How far they advance the generator depends on the numbers drawn, so they cannot be computed lazily.
"""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from ....core import Layout
from ..machinery import dtypes, modes, strides
from ..machinery.dtypes import DType
from ..machinery.graph import Array
from .distributions import Stream, Values, normal, uniform


def poisson(stream: Stream, rate: float) -> int:
    if rate < 10:
        count, product = 0, 1.0
        while rate and (product := product * stream.fractions(1)()[0]) > math.exp(-rate):
            count += 1
        return count
    # Hörmann's transformed rejection, with the constants and the letters of his paper.
    b = 0.931 + 2.53 * math.sqrt(rate)
    a = -0.059 + 0.02483 * b
    while True:
        u, v = map(float, stream.fractions(2)() - (0.5, 0))
        margin = 0.5 - abs(u)
        count = math.floor((2 * a / margin + b) * u + rate + 0.43)
        if margin >= 0.07 and v <= 0.9277 - 3.6224 / (b - 2):
            return count
        if count >= 0 and (margin >= 0.013 or v <= margin):
            height = v * (1.1239 + 1.1328 / (b - 3.4)) / (a / margin**2 + b)
            if math.log(height) <= count * math.log(rate) - rate - math.lgamma(count + 1):
                return count


class _ProposalBudget:
    """How many more candidate values a run may draw. It starts at about a second's worth."""

    left = 20_000_000


class TruncatedNormal(NamedTuple):
    """A normal distribution without the values below `low` or above `high`."""

    mean: float
    std: float
    low: float
    high: float

    @property
    def _ends(self) -> tuple[float, float]:
        """The bounds, in standard deviations from the mean."""
        return (self.low - self.mean) / self.std, (self.high - self.mean) / self.std

    @property
    def _peak(self) -> float:
        return sorted([0, *self._ends])[1]

    @property
    def is_plain(self) -> bool:
        """Whether the bounds lie beyond any value that Box-Muller can give."""
        return self._ends[0] < -9 and self._ends[1] > 9

    def draw_exact(self, stream: Stream, layout: Layout, dtype: DType) -> Values | None:
        """Redraw the whole tensor until all values fit, as PyTorch does. None if too much work."""
        below, above = (math.erf(end / math.sqrt(2)) / 2 for end in self._ends)
        propose = self._from_normal if above - below > 0.3 else self._from_uniform
        allowance, cost = modes.run.state(_ProposalBudget), max(layout.size, 5000)
        found: Any = 0
        is_pending = np.ones((), np.bool_)
        while is_pending.any():
            if cost > allowance.left:
                return None
            allowance.left -= cost
            proposed, is_refused = propose(stream, layout, dtype)
            found, is_pending = np.where(is_pending, proposed, found), is_pending & is_refused
            layout = strides.copy_layout(layout)
        return lambda: found

    def _from_normal(self, stream: Stream, layout: Layout, dtype: DType) -> tuple[Array, Array]:
        found = dtypes.convert(normal(self.mean, self.std)(stream, layout, dtype)(), dtype)
        low, high = dtypes.convert([self.low, self.high], dtype)
        return found, (found < low) | (found > high)

    def _from_uniform(self, stream: Stream, layout: Layout, dtype: DType) -> tuple[Array, Array]:
        def rounded(values: Any) -> Array:
            return dtypes.convert(values, dtype)

        found = uniform(self.low, self.high)(stream, layout, dtype)()
        chances = uniform()(stream, strides.copy_layout(layout), dtype)()
        squares = rounded(rounded(rounded(found - self.mean) / self.std) ** 2)
        return found, rounded(np.log(chances)) > rounded(squares / -2 + self._peak**2 / 2)

    def draw_lazy(self, stream: Stream, layout: Layout, dtype: DType) -> Values:
        """Draw lazily from the same distribution, though not the numbers that PyTorch draws."""
        shares, (low, high), peak = stream.fractions(layout.size), self._ends, self._peak

        def values() -> Any:
            # The normal curve's area, tabulated between the bounds, is read backwards.
            grid = np.linspace(max(low, peak - 8), min(high, peak + 8), 4097)
            height = np.exp((peak**2 - grid**2) / 2)
            area = np.cumsum(height) - height / 2
            found = np.interp(area[0] + shares() * (area[-1] - area[0]), area, grid)
            return (self.mean + self.std * found).reshape(layout.shape)

        return values
