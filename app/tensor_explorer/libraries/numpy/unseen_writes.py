"""Finds the arrays that a NumPy call may modify, beyond the one that is recorded as written."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

_ONLY_READ = {"where", "einsum", "assign", "flat"}
_MAY_WRITE_TO_FIRST = {"nan_to_num", "byteswap"}
_HOLD_MEMORY = (
    *(np.ndarray, np.nditer, np.flatiter, np.broadcast, np.void, np.poly1d),
    *(np.lib.Arrayterator, memoryview, bytearray),
)


def possible_targets(name: str, args: list[Any], kwargs: dict[str, Any]) -> list[NDArray[Any]]:
    """The arrays that a call may write to. Any argument after the second may be its `out`."""
    candidates = [] if name in _ONLY_READ else args[2:]
    if name in _MAY_WRITE_TO_FIRST or kwargs.get("overwrite_input"):
        candidates = args[:1]
    if isinstance(kwargs.get("out"), tuple):
        candidates = [*kwargs["out"][1:]]
    return [each for each in candidates if type(each) is np.ndarray and each.flags.writeable]


def holds_memory(value: object) -> bool:
    """Whether a value can write to an array's memory and has no proxy, as an `np.matrix` can."""
    if type(value) is tuple:
        return any(map(holds_memory, value))
    return isinstance(value, _HOLD_MEMORY) and type(value) is not np.ndarray
