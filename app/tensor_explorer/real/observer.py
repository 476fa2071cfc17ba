"""The state that the recorders of real NumPy and real PyTorch share while a program runs."""

from __future__ import annotations

import sys
import threading
from dataclasses import dataclass, field
from types import FrameType, SimpleNamespace
from typing import Any, NamedTuple

from ..running.failed_step import Attempt
from ..traces import recorder
from ..traces.model import Caveat, IterationCounts, Place
from ..traces.naming.values import _own_attributes as own_attributes
from ..traces.naming.values import integer
from ..traces.recording import Recording
from .memory import Registry, TrackedTensor, is_array
from .mode_stacks import DISPATCH_MODES
from .sources import PACKAGE, Sources

_MAX_ITEMS = 10_000
_UNRECORDED = Caveat("simulation", "Some operations could not be recorded, and have no steps.")


class FailedCall(NamedTuple):
    """An operation that raised. It keeps no tensor alive, since the program may catch the error.

    The error is known by its `args` tuple. `annotated` is a second exception, which has the notes.
    """

    args: tuple[object, ...]
    annotated: Exception
    attempt: Attempt
    place_and_counts: tuple[Place, IterationCounts]
    variables: dict[str, object]

    def raised(self, error: BaseException | None) -> bool:
        return error is not None and error.args is self.args


class _ThreadState(threading.local):
    is_busy = True


@dataclass
class Observer:
    """The shared state of one recording of real NumPy or PyTorch.

    While it `is_busy`, calls are the recorder's own or a layer constructor's, and go unrecorded.
    It is always busy in other threads. `tracers` are our trace function and the one it replaced.
    """

    sources: Sources
    recording: Recording = field(default_factory=Recording)
    registry: Registry = field(default_factory=Registry)
    failed_call: FailedCall | None = None
    tracers: tuple[Any, Any] = (None, None)
    attachment: Any = None
    gives_way: bool = False
    """Whether it stands aside for a trace within it, as it does for one in a test."""
    _thread: _ThreadState = field(default_factory=_ThreadState)

    def __post_init__(self) -> None:
        self.is_busy = False

    @property
    def is_busy(self) -> bool:
        return self._thread.is_busy

    @is_busy.setter
    def is_busy(self, value: bool) -> None:
        self._thread.is_busy = value

    def looking_away(self) -> _Away:
        return _Away(self)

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
        kept = _without_real_values(variables)
        # Only `self` is looked into, for its sizes.
        kept["self"] = SimpleNamespace(
            **_without_real_values(own_attributes(variables.get("self")))
        )
        annotated.__traceback__ = annotated.__context__ = annotated.__cause__ = None
        self.failed_call = FailedCall(
            error.args, annotated, attempt, locator.place_and_counts(), kept
        )


def _without_real_values(variables: dict[str, object]) -> dict[str, object]:
    return {
        name: value if type(value) is TrackedTensor else integer(value)
        for name, value in dict.items(variables)
        if type(name) is str
    }


class _Away:
    """Suspends recording in a `with` block."""

    def __init__(self, observer: Observer) -> None:
        self._observer, self._was_busy = observer, observer.is_busy
        # All code is slower while calls are counted, so the counting pauses.
        self._tracer, self._replaced = observer.tracers
        self._is_counting = self._tracer and sys.gettrace() is self._tracer

    def __enter__(self) -> None:
        self._observer.is_busy = True
        if self._is_counting:
            sys.settrace(self._replaced)

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> Any:
        self._observer.is_busy = self._was_busy
        if self._is_counting and sys.gettrace() is self._replaced:
            sys.settrace(self._tracer)


class _Pause(_Away):
    """Hides our own work from the recorders and the program's modes. An error becomes a note."""

    def __enter__(self) -> None:
        super().__enter__()
        self._hidden = None
        if torch := sys.modules.get("torch"):
            self._hidden, self._modes = torch._C.DisableTorchFunction(), DISPATCH_MODES.take_all()
            self._hidden.__enter__()

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> bool:
        if self._hidden:
            self._hidden.__exit__(None, None, None)
            DISPATCH_MODES.put_back(self._modes)
        super().__exit__(kind, error, traceback)
        if isinstance(error, Exception):
            recorder.add_run_note(_UNRECORDED)
        return isinstance(error, Exception)
