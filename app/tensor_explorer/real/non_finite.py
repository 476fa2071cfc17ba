"""Looks for NaN and infinity in each real result, which may be gone by the end of the run."""

from __future__ import annotations

import numpy as np

from ..core import Storage, Tensor
from ..traces import recorder
from ..traces.model import Kind, Place
from ..traces.properties import Fills, Scores
from ..traces.recording import Recorded, Recording
from ..traces.watching.non_finite import is_finite, is_float

_BUDGET = 200_000_000
"""The most bytes that are copied to explain how such values arose."""
_SMALL_BYTES = 400_000


def sort_of(tensor: Tensor) -> str:
    """Give "nan" if a tensor holds one, or else "inf" if it holds one, or else ""."""
    if not is_float(tensor) or not tensor.layout.size or not tensor.has_values:
        return ""
    is_repeating = tensor.layout.size > tensor.storage_size
    values = (tensor.stored() if is_repeating else tensor.array()).ravel("K")
    with np.errstate(all="ignore"):
        return "" if is_finite(values) else "nan" if np.isnan(values).any() else "inf"


class NonFiniteResults:
    """Tapes the steps from a place's first NaN or infinity on, with the values that explain it."""

    def __init__(self, recording: Recording) -> None:
        self._recording, self._bytes_left = recording, _BUDGET
        self._found: set[tuple[Place, str]] = set()

    def check(self, made: Recorded) -> None:
        step, recording = made.step, self._recording
        is_new_value = made.kind is not Kind.VIEW and made.written is None
        if made.operation == "backward" or not (step or is_new_value):
            return
        if not (sort := sort_of(made.output._traced()[0])):
            return
        found = recording.locator.place_and_counts()[0], sort
        if is_first := is_new_value and found not in self._found:
            self._found.add(found)
            recording.tape.stay_open(made.number, is_urgent=True)
            step = step or recorder.recall(made.number)
        if step is None or step.number != made.number:
            return
        step.output.non_finite = sort
        live = {step.output: made.output._traced()[0]}
        for operand, traced in zip(step.inputs, made.inputs, strict=True):
            if made.kind is not Kind.WRITE or traced is not made.output:
                live[operand] = traced._traced()[0]
                operand.non_finite = sort_of(live[operand])
        is_inherited = any(each.non_finite in (sort, "nan") for each in step.inputs)
        is_origin = is_first and not step.fact(Fills) and (not is_inherited or step.fact(Scores))
        for operand, tensor in live.items():
            size = tensor.storage.nbytes
            is_wanted = is_origin or size <= _SMALL_BYTES
            is_missing = operand.tensor.storage.held is None and size <= self._bytes_left
            if is_wanted and is_missing and (data := tensor.storage.data) is not None:
                self._bytes_left -= size
                operand.tensor = Tensor(tensor.layout, Storage(size, data.copy()), tensor.dtype)
