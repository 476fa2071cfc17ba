"""Limits the length of a snippet's lists, strings and other containers.

Operators such as `*` are checked before they run. Containers can grow in too many other ways, so
the watchdog also measures those that variables hold, which stops a loop early.
"""

from __future__ import annotations

import gc
from collections import deque
from collections.abc import Iterable
from itertools import islice
from typing import Any

from ...core import MAX_ELEMENTS
from ...libraries.limits import NotSimulated

_TEXTS = (str, bytes, bytearray)
_MEASURED: tuple[Any, ...] = (list, tuple, dict, set, frozenset, deque, *_TEXTS)
_CHARACTERS_TO_AN_ITEM = 8
"""Text takes less room than a list, and a file that was read whole may well be this long."""
_MOST_VISITED = 200
_MOST_OPENED = 20


def check_length(length: int) -> None:
    if length > MAX_ELEMENTS:
        raise NotSimulated(
            f"That is too large: a list, string or range can have {MAX_ELEMENTS:,} items here."
        )


def check_containers(values: Iterable[object]) -> None:
    """Check the lengths of these values, and of what the small ones among them hold."""
    pending = [*islice(values, _MOST_VISITED)]
    for value in islice(pending, _MOST_VISITED):
        kind = type(value)
        base = next((each for each in _MEASURED if issubclass(kind, each)), None)
        length = base.__len__(value) if base else 0  # A subclass's own must not run here.
        check_length(length // _CHARACTERS_TO_AN_ITEM if base in _TEXTS else length)
        if length <= _MOST_OPENED and (base or kind.__module__ == "__main__"):
            pending += gc.get_referents(value)
