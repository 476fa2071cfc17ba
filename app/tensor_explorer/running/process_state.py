"""Undoes what a snippet changed in the interpreter, which all runs share."""

from __future__ import annotations

import gc
import inspect
import logging
import os
import random
import sys
from collections.abc import Callable, Iterator, MutableMapping
from contextlib import ExitStack, contextmanager, suppress
from types import FunctionType, ModuleType
from typing import Any, TypeVar

Owner = TypeVar("Owner")

_LIBRARIES = __name__.partition(".")[0] + ".libraries."
_SETTINGS: list[tuple[Callable[[], Any], Callable[[Any], object]]] = [
    (os.getcwd, os.chdir),
    (random.getstate, random.setstate),
    (sys.gettrace, sys.settrace),
    (sys.getprofile, sys.setprofile),
    (sys.get_int_max_str_digits, sys.set_int_max_str_digits),
    (gc.isenabled, lambda was_enabled: gc.enable() if was_enabled else gc.disable()),
    (lambda: logging.root.manager.disable, logging.disable),
]


class SavedAttributes:
    """Remembers the attributes of modules, classes and functions, and restores them after a run."""

    def __init__(self) -> None:
        self._originals: dict[int, tuple[object, dict[str, Any]]] = {}

    def remember(self, owner: Owner) -> Owner:
        if id(owner) not in self._originals and _outlives_a_run(owner):
            self._originals[id(owner)] = (owner, dict(vars(owner)))
        return owner

    def restore(self) -> None:
        while self._originals:
            owner, original = self._originals.popitem()[1]
            now = dict(vars(owner))
            for name in now.keys() - original.keys():
                # An import sets a submodule on its package, and only ever does so once.
                if not _is_submodule(now[name], owner, name):
                    delattr(owner, name)
            for name, value in original.items():
                if name not in now or now[name] is not value:
                    setattr(owner, name, value)


def _outlives_a_run(owner: object) -> bool:
    if isinstance(owner, type | FunctionType):
        return owner.__module__ != "__main__"
    # The libraries' own objects, such as `torch.cuda`. Tensors and arrays give another module.
    is_ours = type(owner).__module__.startswith(_LIBRARIES) and hasattr(owner, "__dict__")
    return is_ours or isinstance(owner, ModuleType)


def _is_submodule(value: object, owner: object, name: str) -> bool:
    return isinstance(owner, ModuleType) and value is sys.modules.get(
        f"{owner.__name__}.{name}", ...
    )


@contextmanager
def settings_restored() -> Iterator[None]:
    """Restore the settings that calls change, such as `os.chdir`, at the end of a `with` block."""
    with ExitStack() as undo:
        for read, write in _SETTINGS:
            with suppress(OSError):  # The working directory may be gone.
                undo.callback(_put_back, read, write, read())
        for entries in (sys.path, sys.argv):
            undo.callback(entries.__setitem__, slice(None), entries[:])
        undo.callback(_restore_entries, os.environ, dict(os.environ), lambda _: False)
        # What was really imported stays, since extension modules cannot be loaded twice.
        undo.callback(_restore_entries, sys.modules, dict(sys.modules), inspect.ismodule)
        undo.enter_context(_fresh_logging())
        yield


def _put_back(read: Callable[[], Any], write: Callable[[Any], object], original: object) -> None:
    with suppress(OSError):
        if read() == original:
            return
    with suppress(OSError):
        write(original)


def _restore_entries(
    entries: MutableMapping[str, Any], original: dict[str, Any], stays: Callable[[Any], bool]
) -> None:
    for key in entries.keys() - original.keys():
        if not stays(entries[key]):
            del entries[key]
    entries.update({key: old for key, old in original.items() if entries.get(key) is not old})


@contextmanager
def _fresh_logging() -> Iterator[None]:
    """Reset the root logger for a run, or `basicConfig` would do nothing, and restore all after."""
    originals = {logger: _configuration(logger) for logger in _loggers()}
    _configure(logging.root, _configuration(logging.RootLogger(logging.WARNING)))
    try:
        yield
    finally:
        for logger in _loggers():
            _configure(logger, originals.get(logger) or _configuration(logging.Logger("")))


def _loggers() -> list[logging.Logger]:
    named = logging.root.manager.loggerDict.values()
    return [logging.root, *(each for each in named if isinstance(each, logging.Logger))]


def _configuration(logger: logging.Logger) -> dict[str, Any]:
    return {
        "level": logger.level,
        "propagate": logger.propagate,
        "disabled": logger.disabled,
        "handlers": logger.handlers[:],
        "filters": logger.filters[:],
    }


def _configure(logger: logging.Logger, configuration: dict[str, Any]) -> None:
    if _configuration(logger) != configuration:
        vars(logger).update(configuration)
        logger.setLevel(logger.level)  # Clears the cache of which levels are enabled.
