"""A ceiling on the process's memory during a run, so that a huge allocation fails at once.

It catches what cannot be estimated or interrupted, such as `s.replace("a", s)`. Pyodide's
allocator and Linux each offer such a limit. macOS and Windows offer none.
"""

from __future__ import annotations

import ctypes
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

HEADROOM = 1_000_000_000
"""The bytes that a run may add. The longest allowed list of numbers takes most of this."""
_MOST_IN_ALL = 3 * HEADROOM
"""The bytes that it may add in all, with arrays at their own limit and room to operate on them."""
_STATISTICS = Path("/proc/self/statm")

_highest: int | None = None
"""How far the ceiling may rise, while there is one."""

if sys.platform == "emscripten":
    _IS_OFFERED = True
    ctypes.pythonapi.mallinfo.restype = None

    def _bytes_in_use() -> int:
        """The heap's size if it is small, or else the bytes in use, which are slow to count."""
        if (heap := ctypes.pythonapi.malloc_footprint() % 2**32) < HEADROOM // 4:
            return heap
        statistics = (ctypes.c_size_t * 10)()
        ctypes.pythonapi.mallinfo(statistics)  # WebAssembly returns a struct through a pointer.
        return statistics[7]  # uordblks

    def _set_ceiling(limit: int) -> None:
        ctypes.pythonapi.malloc_set_footprint_limit(ctypes.c_size_t(min(limit, 2**32 - 1)))

elif _IS_OFFERED := _STATISTICS.exists():
    import resource

    _SOFT, _HARD = resource.getrlimit(resource.RLIMIT_DATA)

    def _bytes_in_use() -> int:
        return int(_STATISTICS.read_bytes().split()[5]) * resource.getpagesize()

    def _set_ceiling(limit: int) -> None:
        is_lower = limit < (2**63 if _SOFT == resource.RLIM_INFINITY else _SOFT)
        resource.setrlimit(resource.RLIMIT_DATA, (limit if is_lower else _SOFT, _HARD))


@contextmanager
def limited() -> Iterator[None]:
    """Limit the process's memory during a `with` block."""
    global _highest
    if _IS_OFFERED:
        used = _bytes_in_use()
        _highest = used + _MOST_IN_ALL
        _set_ceiling(used + HEADROOM)
    try:
        yield
    finally:
        lift()


def renew() -> None:
    """Raise the ceiling to the full headroom again, since arrays have a limit of their own."""
    if _highest is not None:
        _set_ceiling(min(_bytes_in_use() + HEADROOM, _highest))


def lift() -> None:
    global _highest
    if _highest is not None:
        _highest = None
        _set_ceiling(2**63)
