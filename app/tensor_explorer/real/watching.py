"""The context manager that records the tensor operations of code on real NumPy and PyTorch."""

from __future__ import annotations

import os
import sys
import traceback
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from types import FrameType

from ..analysis.passes import analyse
from ..running.failed_step import add_attempt
from ..running.outcome import failure_of, set_result
from ..traces import recorder
from ..traces.model import Note, Trace
from ..traces.recording import Recording
from .frames import FrameLocator, scope_of
from .non_finite import NonFiniteResults
from .observer import Observer
from .pytorch.attachment import Attachment
from .pytorch.layers import trace_constructor
from .snapshots import RealSnapshots, forget_checksums
from .sources import Sources
from .warning_places import relocating_warnings

_NOT_COPIED_NOTE = Note(
    "simulation",
    "Large tensors are not copied. They show values while the program keeps them unchanged.",
)
_active_observers: list[Observer] = []


@contextmanager
def watching(
    trace: Trace, sources: Sources, entry: FrameType, namespace: dict[str, object] | None = None
) -> Iterator[Observer]:
    """Record into `trace` what frame `entry` runs. Read variables from `namespace`, if given."""
    if _active_observers:
        raise RuntimeError("A trace is being recorded already, and one cannot hold another.")
    observer, snapshots = Observer(sources), RealSnapshots()
    frames = FrameLocator(sources, entry, observer.track)
    observer.recording = Recording(trace, frames, snapshots=snapshots)
    observer.recording.listeners.append(NonFiniteResults(observer.recording).check)
    trace.files, trace.is_real, error = sources.all, True, None

    def returned(value: object) -> None:
        if not observer.is_busy:
            with observer.paused():
                recorder.report_return(observer.track_all(value, []))

    observer.attachment = Attachment(observer)
    _active_observers.append(observer)
    try:
        with recorder.recording(observer.recording):
            try:
                with (
                    relocating_warnings(),
                    observer.attachment,
                    frames.counting(returned, partial(trace_constructor, observer)) as tracers,
                ):
                    observer.tracers = tracers
                    yield observer
            except BaseException as raised:
                error = raised
                raise
            finally:
                with observer.paused():
                    forget_checksums()
                    scope = namespace or scope_of(entry)
                    _finish(observer, frames.variables(scope), sources, error)
                    if snapshots.has_left_in_place:
                        recorder.add_run_note(_NOT_COPIED_NOTE)
                    analyse(trace)
    finally:
        _active_observers.clear()
        observer.registry.clear()
        observer.is_busy = True
        observer.failed_call = observer.attachment = error = None
        frames.close()  # Or a cycle would keep that frame's tensors until the next collection.


@contextmanager
def unwatched(only_giving_way: bool = False) -> Iterator[None]:
    """Set this thread's open trace aside, if it has one, so that another can be recorded."""
    with ExitStack() as undo:
        for observer in [each for each in _active_observers if not each.is_busy]:
            if only_giving_way and not observer.gives_way:
                continue
            undo.enter_context(observer.attachment.aside())
            _active_observers.remove(observer)
            undo.callback(_active_observers.append, observer)
            for frame, _ in traceback.walk_stack(sys._getframe()):
                undo.callback(setattr, frame, "f_trace", frame.f_trace)
                frame.f_trace = frame.f_trace if sys.gettrace() else None
        yield


def _stop_in_child() -> None:
    """Record nothing in a forked process, such as a worker of a DataLoader."""
    for observer in _active_observers:
        observer.looking_away().__enter__()
        observer.attachment.__exit__()
    _active_observers.clear()


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_stop_in_child)


def _finish(
    observer: Observer, scope: dict[str, object], sources: Sources, error: BaseException | None
) -> None:
    recording, failed_call = observer.recording, observer.failed_call
    trace, variables = recording.trace, recording.tensors_in(scope)
    recording.finish(variables)
    if error is not None:
        lines = (
            line + source.offset
            for frame, line in traceback.walk_tb(error.__traceback__)
            if (source := sources.of(frame.f_code.co_filename))
        )
        trace.error = failure_of(error, [None, *lines][-1])
        # einops raises an error of its own in place of the library's.
        if failed_call and any(map(failed_call.raised, (error, error.__context__))):
            trace.error = replace(trace.error, notes=recorder.attached_notes(failed_call.annotated))
            add_attempt(failed_call.attempt, failed_call.annotated, recording, *failed_call[3:])
    recording.calls.finish(scope)
    trace.iterations = sources.counter.counts
    if error is None:
        trace.last_value = observer.track(trace.last_value)
        set_result(recording, variables)
