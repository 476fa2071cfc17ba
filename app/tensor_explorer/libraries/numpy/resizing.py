"""Implements `ndarray.resize`, which changes the size in place, for the proxy around an array."""

from __future__ import annotations

import gc
import sys
import traceback
from itertools import islice
from types import FrameType
from typing import Any

import numpy as np

from ...traces import recorder
from ...traces.model import Kind
from . import size_checks
from .array import ndarray, point_at, wrap
from .calls import unwrap

_MOST_VISITED = 100_000
"""The search for references to an array stops after this many objects."""


def resize(self: ndarray, *shape: Any, refcheck: bool = True) -> None:
    """Resize a copy and point the proxy at it, since recorded operations show the old memory."""
    if not shape:
        return
    before = wrap(self._array.view())
    wanted = unwrap(shape[0] if len(shape) == 1 else shape, [])
    size_checks.check("resize", [self._array, wanted], {}, 0)
    is_view = np.prod(wanted) == self._array.size
    is_shared = refcheck and _references(self, sys._getframe(1)) > 1
    # NumPy itself refuses the original, in its own words.
    is_original = is_view or is_shared or self._array.base is not None
    resized = self._array if is_original else self._array.copy("K")
    resized.resize(wanted, refcheck=is_shared)
    point_at(self, resized)
    recorder.record("resize", Kind.VIEW if is_view else Kind.COPY, [before], self)


def _references(array: ndarray, caller: FrameType) -> int:
    """Count user code's references to the array or its views. Python's count would add our own."""
    frames = (frame for frame, _ in traceback.walk_stack(caller))
    scopes = [frame.f_locals for frame in frames if frame.f_globals is caller.f_globals]
    distinct = {id(scope): scope for scope in (caller.f_globals, *scopes)}
    pending = [value for scope in distinct.values() for value in scope.values()]
    opened, count = {id(caller.f_builtins)}, 0
    for value in islice(pending, _MOST_VISITED):
        if type(value) is ndarray:
            count += value._storage is array._storage
        elif recorder.is_traced(value):
            count += value._traced()[0].storage is array._storage
        elif id(value) not in opened and _is_container(value):
            opened.add(id(value))
            pending += gc.get_referents(value)
    return count


def _is_container(value: object) -> bool:
    return isinstance(value, list | tuple | dict) or type(value).__module__ == "__main__"
