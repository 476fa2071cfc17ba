"""Makes file-system calls raise `NotSimulated` for a file that `torch.save` kept in memory.

The simulated `torch.save` writes nothing, so the disk would wrongly say that there is no such file.
"""

from __future__ import annotations

import builtins
import io
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from pathlib import Path
from typing import Any

from ...libraries.limits import USE_REAL, NotSimulated, save_listener

_OF_FILES = ("stat", "lstat", "access", "open", "remove", "unlink", "rename", "replace")
_OF_FOLDERS = ("listdir", "scandir")


@contextmanager
def saved_files_declined(run_builtins: dict[str, object]) -> Iterator[None]:
    """Wrap the functions that take a path, from the run's first `torch.save` to its end."""
    places = [(vars(os), name) for name in (*_OF_FILES, *_OF_FOLDERS)]
    places += [(names, "open") for names in (vars(builtins), vars(io), run_builtins)]
    originals = [names[name] for names, name in places]
    saved: set[Path] = set()

    def add(file: str) -> None:
        if not saved:
            for names, name in places:
                names[name] = _declining(names[name], saved, name in _OF_FOLDERS)
        saved.add(_absolute(file))

    save_listener.set(add)  # It ends with the run's context.
    try:
        yield
    finally:
        saved.clear()  # A module that the run imported may hold on to a wrapper.
        for (names, name), original in zip(places, originals, strict=True):
            names[name] = original


def _declining(function: Callable[..., Any], saved: set[Path], lists: bool) -> Callable[..., Any]:
    @wraps(function)
    def checked(*args: Any, **kwargs: Any) -> Any:
        given = args[0] if args else kwargs.get("file", kwargs.get("path", "."))
        path = _absolute(given) if isinstance(given, str | bytes | os.PathLike) else None
        for file in saved:
            if path == (file.parent if lists else file):
                raise NotSimulated(
                    f"torch.save writes no file here, so only torch.load can find {file.name}. "
                    + USE_REAL
                )
        return function(*args, **kwargs)

    return checked


def _absolute(name: Any) -> Path:
    return Path(os.path.abspath(os.fsdecode(name)))  # noqa: PTH100 (`resolve` would ask the disk.)
