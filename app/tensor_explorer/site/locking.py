"""A file lock, which lets only one build at a time write to a folder."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

_SILENT_SECONDS = 1


@contextmanager
def locked(lock_file: Path) -> Iterator[None]:
    """Hold the lock during the block. It ends with its process, so a killed build blocks none."""
    lock_file.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(lock_file)
    try:
        lock.acquire(_SILENT_SECONDS)
    except Timeout:
        print(f"Waiting for another build in {lock_file.parent} ...", file=sys.stderr, flush=True)
        lock.acquire()
    try:
        yield
    finally:
        lock.release()
