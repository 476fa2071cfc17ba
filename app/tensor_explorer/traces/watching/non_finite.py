"""Finds the first NaN and the first infinity at each place, among the steps that a long run drops.

To test each result would slow a loop down. So the last steps' results are tested together, just
before they leave the ring, and only a test that fails is followed by a closer look.
"""

from __future__ import annotations

import cmath
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...core import Storage, Tensor
from ..last_steps import MAX_LAST_STEPS, Entry, LastSteps
from ..model import Kind, Place

CHECK_EVERY = MAX_LAST_STEPS
_JOINED_BYTES = 16_000
"""Smaller results are joined for one test. For larger ones, the copy would cost more."""
_LAZY_BYTES = 400_000


def non_finite_in(tensor: Tensor) -> str:
    """Give "nan" if a tensor holds one, or else "inf" if it holds one, or else ""."""
    if not is_float(tensor) or not is_at_hand(tensor):
        return ""
    # A view whose elements repeat may be of any size, so its storage stands in for it.
    is_repeating = tensor.layout.size > tensor.storage_size
    return _sort_of(tensor.stored() if is_repeating else tensor.array())


def is_finite(values: NDArray[Any]) -> bool:
    # The sum of squares is the quickest test, but may overflow.
    return cmath.isfinite(np.vdot(values, values)) or bool(np.isfinite(values).all())


def _sort_of(values: NDArray[Any]) -> str:
    return "" if np.isfinite(values).all() else "nan" if np.isnan(values).any() else "inf"


def is_at_hand(tensor: Tensor) -> bool:
    """Whether a tensor's values are held, or few enough to compute if they are put off."""
    storage = tensor.storage
    return storage.held is not None or (storage.has_values and storage.nbytes <= _LAZY_BYTES)


def is_float(tensor: Tensor) -> bool:
    return tensor.dtype.kind in "fc" or tensor.dtype_name == "bfloat16"


class NonFiniteWatch:
    """Remembers which places have given an infinity or a NaN, so that each is found once."""

    def __init__(self, last_steps: LastSteps) -> None:
        self._last_steps = last_steps
        self._found: dict[Place, str] = {}

    def first_new(self) -> int | None:
        """The number of the first of the last steps that is such a finding, if any is."""
        entries, found, view = self._last_steps.entries, self._found, Kind.VIEW
        # A view has no new values, and a write to a part only copies some. See `last_steps.Entry`.
        made = [each for each in entries if (call := each[5])[1] is not view and call[6] is None]
        fresh = [each for each in made if each[1] not in found] if found else made
        masked = [each for each in made if found.get(each[1]) == "inf"] if found else []
        if _are_clean(fresh, ("",)) and _are_clean(masked, ("", "inf")):
            return None
        results = ((each[0], each[1], each[5][3][0][0]) for each in made)
        suspects = [
            number
            for number, place, tensor in results
            if tensor.storage.held is not None and self._is_news(place, tensor)
        ]
        first = None
        # A later write may be what put it there, so look at the values that each step gave.
        for step in self._last_steps.steps(suspects):
            if self._is_news(step.place, step.output.tensor):
                found[step.place] = non_finite_in(step.output.tensor)
                first = first or step.number
        return first

    def _is_news(self, place: Place, tensor: Tensor) -> bool:
        known = self._found.get(place, "")
        return known != "nan" and non_finite_in(tensor) not in ("", known)


def _are_clean(entries: list[Entry], harmless: tuple[str, ...]) -> bool:
    """A quick test, which may fail in vain since it reads small tensors' whole storages."""
    singles: list[Any] = []
    doubles: list[Any] = []
    others: dict[Storage, Tensor] = {}
    single, double = np.dtype(np.float32), np.dtype(np.float64)
    for entry in entries:
        tensor = entry[5][3][0][0]
        storage, dtype = tensor.storage, tensor.dtype
        if (held := storage.held) is None:
            continue
        if dtype is single and storage.nbytes <= _JOINED_BYTES:
            singles.append(held)
        elif dtype is double and storage.nbytes <= _JOINED_BYTES:
            doubles.append(held)
        elif dtype.kind not in "bi":
            others[storage] = tensor
    for parts, dtype in ((singles, single), (doubles, double)):
        data = b"".join(parts)
        if (
            data
            and _sort_of(np.frombuffer(data, dtype, len(data) // dtype.itemsize)) not in harmless
        ):
            return False
    return all(non_finite_in(each) in harmless for each in others.values())
