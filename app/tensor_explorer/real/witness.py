"""What the watchers of both libraries share while a program runs."""

from __future__ import annotations

import sys
from dataclasses import dataclass, field
from types import FrameType
from typing import Any, NamedTuple

from ..running.failed_step import Attempt
from ..traces import recorder
from ..traces.model import Note, Place, Turns
from ..traces.recorder import Recording
from .memory import Registry, Watched, is_array
from .sources import PACKAGE, Sources

_MAX_ITEMS = 10_000
_UNRECORDED = Note("simulation", "Some operations could not be recorded, and have no steps.")


class Mishap(NamedTuple):
    """An operation that raised. `explained` is another exception, with the notes on it."""

    error: BaseException
    explained: Exception
    attempt: Attempt
    whereabouts: tuple[Place, Turns]
    variables: dict[str, object]


@dataclass
class Witness:
    """While it `is_busy`, calls are its own or a layer's constructor's, and make no steps."""

    sources: Sources
    recording: Recording = field(default_factory=Recording)
    registry: Registry = field(default_factory=Registry)
    is_busy: bool = False
    mishap: Mishap | None = None

    def working(self) -> _Working:
        return _Working(self)

    def is_own(self, frame: FrameType) -> bool:
        """Whether it runs the user's code, or our hook does so for it."""
        filename = frame.f_code.co_filename
        return filename.startswith(PACKAGE) or self.sources.of(filename) is not None

    def as_seen(self, value: object) -> object:
        if not is_array(value):
            return value
        return self.registry.known(value) or self.registry.watched(value)

    def described(self, value: Any, found: list[Watched], depth: int = 3) -> Any:
        """With a `Watched` for each array or tensor in it. These are added to `found`."""
        if is_array(value):
            found.append(self.registry.watched(value))
            return found[-1]
        kind: Any
        for kind in (tuple, list):
            if depth and issubclass(type(value), kind) and kind.__len__(value) <= _MAX_ITEMS:
                return kind(self.described(x, found, depth - 1) for x in kind.__iter__(value))
        if depth and issubclass(type(value), dict) and dict.__len__(value) <= _MAX_ITEMS:
            return {key: self.described(x, found, depth - 1) for key, x in dict.items(value)}
        return value

    def failed(self, error: BaseException, explained: Exception, attempt: Attempt) -> None:
        locator = self.recording.locator
        variables = locator.current_site().variables
        self.mishap = Mishap(error, explained, attempt, locator.whereabouts(), variables)


class _Working:
    """A fault in the recording must not become one in the program."""

    def __init__(self, witness: Witness) -> None:
        self._witness, self._was_busy = witness, witness.is_busy
        # All code is slower while calls are counted, so the counting pauses.
        self._tracer = sys.gettrace()

    def __enter__(self) -> None:
        self._witness.is_busy = True
        if self._tracer:
            sys.settrace(None)

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> bool:
        self._witness.is_busy = self._was_busy
        if self._tracer:
            sys.settrace(self._tracer)
        if isinstance(error, Exception):
            recorder.remark(_UNRECORDED)
        return isinstance(error, Exception)
