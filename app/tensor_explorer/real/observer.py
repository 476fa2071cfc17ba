"""The state that the recorders of real NumPy and real PyTorch share while a program runs."""

from __future__ import annotations

import sys
from dataclasses import dataclass, field
from types import FrameType
from typing import Any, NamedTuple

from ..running.failed_step import Attempt
from ..traces import recorder
from ..traces.model import IterationCounts, Note, Place
from ..traces.recording import Recording
from .memory import Registry, TrackedTensor, is_array
from .sources import PACKAGE, Sources

_MAX_ITEMS = 10_000
_UNRECORDED = Note("simulation", "Some operations could not be recorded, and have no steps.")


class FailedCall(NamedTuple):
    """An operation that raised `error`. `annotated` is a second exception, which has the notes."""

    error: BaseException
    annotated: Exception
    attempt: Attempt
    place_and_counts: tuple[Place, IterationCounts]
    variables: dict[str, object]


@dataclass
class Observer:
    """The shared state of one recording of real NumPy or PyTorch.

    While it `is_busy`, calls are the recorder's own or a layer constructor's, and go unrecorded.
    """

    sources: Sources
    recording: Recording = field(default_factory=Recording)
    registry: Registry = field(default_factory=Registry)
    is_busy: bool = False
    failed_call: FailedCall | None = None

    def paused(self) -> _Pause:
        return _Pause(self)

    def is_own(self, frame: FrameType) -> bool:
        """Whether a frame runs the user's code, or our hook that runs an operation for it."""
        filename = frame.f_code.co_filename
        return filename.startswith(PACKAGE) or self.sources.of(filename) is not None

    def track(self, value: object) -> object:
        return self.registry.tracked(value) if is_array(value) else value

    def track_all(self, value: Any, found: list[TrackedTensor], depth: int = 3) -> Any:
        """Put a `TrackedTensor` in place of each array or tensor in a value, and in `found`."""
        if is_array(value):
            found.append(self.registry.tracked(value))
            return found[-1]
        kind: Any
        for kind in (tuple, list):
            if depth and issubclass(type(value), kind) and kind.__len__(value) <= _MAX_ITEMS:
                return kind(self.track_all(x, found, depth - 1) for x in kind.__iter__(value))
        if depth and issubclass(type(value), dict) and dict.__len__(value) <= _MAX_ITEMS:
            return {key: self.track_all(x, found, depth - 1) for key, x in dict.items(value)}
        return value

    def failed(self, error: BaseException, annotated: Exception, attempt: Attempt) -> None:
        locator = self.recording.locator
        variables = locator.current_site().variables
        self.failed_call = FailedCall(
            error, annotated, attempt, locator.place_and_counts(), variables
        )


class _Pause:
    """Suspends recording during our own work, and turns any error in that work into a note."""

    def __init__(self, observer: Observer) -> None:
        self._observer, self._was_busy = observer, observer.is_busy
        # All code is slower while calls are counted, so the counting pauses.
        self._tracer = sys.gettrace()

    def __enter__(self) -> None:
        self._observer.is_busy = True
        if self._tracer:
            sys.settrace(None)

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> bool:
        self._observer.is_busy = self._was_busy
        if self._tracer:
            sys.settrace(self._tracer)
        if isinstance(error, Exception):
            recorder.add_run_note(_UNRECORDED)
        return isinstance(error, Exception)
