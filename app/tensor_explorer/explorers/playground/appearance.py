"""How the tensors of a trace look, so that it holds from one step to the next."""

from collections.abc import Sequence
from functools import cache, cached_property, lru_cache
from typing import Any

import numpy as np

from ...analysis.traps.history import History
from ...core import Tensor
from ...scene.text import Axis, Part
from ...traces.factors import Factors, axis_name
from ...traces.model import Kind, Operand, Step
from .colouring.axis_colours import Tones
from .colouring.colour_by import Tint, entries_in
from .colouring.fills import AxisFills, Fills, ValueFills


def _extremes(tensor: Tensor) -> list[float]:
    """The least and the greatest of a sample of its storage, if that holds numbers."""
    if not tensor.has_values or tensor.dtype.kind not in "buif":
        return []
    values = tensor.stored(slice(None, None, tensor.storage_size // 2000 + 1)).astype(np.float64)
    finite = values[np.isfinite(values)]
    return [float(finite.min()), float(finite.max())] if finite.size else []


def _at_hand(tensor: Tensor) -> list[Tensor]:
    """Values that have yet to be made are not made for the sake of another tensor's colours."""
    return [] if tensor.storage.held is None else [tensor]


class Appearance:
    """An axis keeps its tone, and a copy has the colours of its source."""

    def __init__(self, steps: tuple[Step, ...]) -> None:
        self._steps = steps
        self._tones = Tones(
            operand.axes for step in steps for operand in (*step.inputs, step.output, *step.aliases)
        )
        self._extremes = cache(_extremes)
        self._history = History(steps)
        self.fills = lru_cache(maxsize=32)(self._fills)

    def axes(self, operand: Operand) -> list[Axis]:
        return self.axes_of(operand.axes or [()] * len(operand.tensor.shape))

    def axes_of(self, axes: Sequence[Factors]) -> list[Axis]:
        """Also for a tensor that is not of the run, such as the one that was meant."""
        return [self._axis(place, factors) for place, factors in enumerate(axes)]

    def _axis(self, place: int, factors: Factors) -> Axis:
        name = axis_name(factors)
        parts = tuple(Part(each.name, each.size, self._tones.of((each,))) for each in factors)
        return Axis(name or f"axis {place}", self._tones.of(factors, place), parts=parts)

    @cached_property
    def _kin(self) -> dict[tuple[int, np.dtype[Any]], list[Tensor]]:
        """For each storage, the tensors that share its range of colours."""
        kin: dict[tuple[int, np.dtype[Any]], list[Tensor]] = {}

        def adopt(operand: Operand, shared: list[Tensor] | None = None) -> list[Tensor]:
            key = (operand.storage_number, operand.tensor.dtype)
            return kin.setdefault(key, shared or _at_hand(operand.tensor))

        for step in self._steps:
            sources = [*map(adopt, step.inputs)]
            adopt(step.output, sources[0] if sources and step.kind is Kind.COPY else None)
            for alias in step.aliases:
                adopt(alias)
            if step.kind in (Kind.COPY, Kind.WRITE):
                adopt(step.output).extend(_at_hand(step.output.tensor))
        return kin

    def _fills(self, operand: Operand, tint: Tint | None) -> Fills:
        """By value, unless its elements have the axis to colour by."""
        if tint and (entries := entries_in(operand, tint, self._history)):
            return AxisFills(operand.tensor, tint, entries)
        return ValueFills(operand.tensor, *self._value_range(operand))

    def _value_range(self, operand: Operand) -> tuple[float, float]:
        kin = self._kin[operand.storage_number, operand.tensor.dtype]
        values = [value for tensor in (*kin, operand.tensor) for value in self._extremes(tensor)]
        return min(values, default=0), max(values, default=0)


appearance_of = lru_cache(maxsize=2)(Appearance)
"""One for the run, and one for the run with the steps that an open trap adds."""
