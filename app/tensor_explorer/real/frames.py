"""Finds a real operation's source position, call and loop iteration from Python's frames."""

from __future__ import annotations

import ctypes
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from inspect import CO_GENERATOR, CO_OPTIMIZED
from types import FrameType
from typing import Any

from ..running.source_map import place_of
from ..traces.model import NOWHERE, IterationCounts, Place, Position, Site
from ..traces.traced import Locator
from .sources import SourceFile, Sources

TraceFunction = Callable[[FrameType, str, Any], Any]


def scope_of(frame: FrameType) -> dict[str, object]:
    """A frame's global and local variables."""
    own, code = frame.f_locals, frame.f_code
    scope = {**frame.f_globals, **own}
    # Before Python 3.13, a function keeps this copy, and so would keep its deleted tensors alive.
    # With more references than the frame's and our two, it is also the result of `locals()`.
    if sys.version_info < (3, 13) and code.co_flags & CO_OPTIMIZED and sys.getrefcount(own) == 3:
        for name in (*code.co_varnames, *code.co_cellvars, *code.co_freevars):
            own.pop(name, None)
        # This marks the copy as unused, or the next line would bring it up to date.
        ctypes.pythonapi.PyFrame_LocalsToFast(ctypes.py_object(frame), 0)
    return scope


def _both(ours: TraceFunction | None, theirs: TraceFunction | None) -> TraceFunction | None:
    if ours is None or theirs is None:
        return ours or theirs

    def traced(frame: FrameType, event: str, value: object) -> TraceFunction:
        theirs(frame, event, value)
        ours(frame, event, value)
        return traced

    return traced


class FrameLocator(Locator):
    """Tells the recorder where in the user's code a real NumPy or PyTorch operation is running.

    Frames above `entry` do not count. `track` wraps a tensor for the recorder.
    """

    def __init__(
        self, sources: Sources, entry: FrameType, track: Callable[[object], object]
    ) -> None:
        self._sources, self._entry, self._track = sources, entry, track
        self._by_instructions: dict[tuple[object, ...], Place] = {}
        self._by_nodes: dict[tuple[object, ...], Place] = {}
        self._iterations: IterationCounts = {}

    def close(self) -> None:
        del self._entry

    def _own(self) -> list[tuple[FrameType, SourceFile]]:
        """The frames of the user's own code, with their sources, from the innermost."""
        found = []
        frame: FrameType | None = sys._getframe(1)
        while frame is not None:
            if source := self._sources.of(frame.f_code.co_filename):
                found.append((frame, source))
            frame = None if frame is self._entry else frame.f_back
        return found

    def place_and_counts(self) -> tuple[Place, IterationCounts]:
        counter, own = self._sources.counter, self._own()
        if counter.has_changed:
            counter.has_changed, self._iterations = False, counter.counts.copy()
        # A source map holds on to each code that it has met, so that the ids stay apart.
        key = tuple((id(frame.f_code), frame.f_lasti) for frame, _ in own)
        if key not in self._by_instructions:
            sites = [source.map.site_at(frame.f_code, frame.f_lasti) for frame, source in own]
            place = place_of(sites) if sites else NOWHERE
            self._by_instructions[key] = self._by_nodes.setdefault(
                tuple(site.node for site in sites), place
            )
        return self._by_instructions[key], self._iterations

    def current_site(self) -> Site:
        frame = next((frame for frame, _ in self._own()), self._entry)
        variables = self.variables(scope_of(frame))
        return replace(self.place_and_counts()[0].site, variables=variables)

    def scopes(self, count: int) -> list[dict[str, object]]:
        return [scope_of(frame) for frame, _ in self._own()[:count]]

    def variables(self, scope: dict[str, object]) -> dict[str, object]:
        """A scope's variables with their tensors tracked, and without IPython's `_1` and such."""
        return {
            name: self._track(value)
            for name, value in scope.items()
            if str(name).isidentifier() and name.strip("_0123456789")
        }

    @contextmanager
    def counting(
        self,
        returned: Callable[[object], None],
        foreign: Callable[[FrameType], TraceFunction | None],
    ) -> Iterator[tuple[TraceFunction | None, TraceFunction | None]]:
        """Count calls and loop iterations with `sys.settrace`, unless a debugger has it.

        It gives our trace function and the one that it replaces, which is coverage.py's and still
        gets every event. `foreign` is called for each `__init__` in a library.
        """
        sources, entry = self._sources, self._entry
        outer: Any = sys.gettrace()
        if outer and not type(getattr(outer, "__self__", outer)).__module__.startswith("coverage"):
            yield None, None
            return

        def called(frame: FrameType, event: str, _: object) -> Any:
            code = frame.f_code
            source = sources.of(code.co_filename)
            if not source:
                return foreign(frame) if code.co_name == "__init__" else None
            if start := source.functions.get((code.co_firstlineno, code.co_name)):
                self._count(start)
            is_function = start and not code.co_flags & CO_GENERATOR
            return self._within(source, returned if is_function else None)

        def shared(frame: FrameType, event: str, value: object) -> Any:
            theirs = outer and outer(frame, event, value)
            sys.settrace(shared)  # The other has just put itself back.
            return _both(called(frame, event, value), theirs)

        tracer, earlier = shared if outer else called, entry.f_trace if outer else None
        if source := sources.of(entry.f_code.co_filename):
            entry.f_trace = _both(self._within(source, None), earlier)
        sys.settrace(tracer)
        try:
            yield tracer, outer
        finally:
            if sys.gettrace() is tracer:
                sys.settrace(outer)
                entry.f_trace = earlier

    def _count(self, scope: Position) -> None:
        counter = self._sources.counter
        counter.counts[scope], counter.has_changed = counter.counts.get(scope, 0) + 1, True

    def _within(
        self, source: SourceFile, returned: Callable[[object], None] | None
    ) -> TraceFunction:
        """Make a frame's trace function, which counts moves from a loop's header to its body."""
        waiting: list[tuple[Position, range]] = []

        def traced(frame: FrameType, event: str, value: object) -> TraceFunction:
            if event == "return" and returned:
                returned(value)
            elif event == "line":
                line = frame.f_lineno
                waiting.extend(each for each in source.loops.get(line, ()) if each not in waiting)
                for loop in [each for each in waiting if line >= each[1].start]:
                    waiting.remove(loop)
                    if line in loop[1]:
                        self._count(loop[0])
            return traced

        return traced
