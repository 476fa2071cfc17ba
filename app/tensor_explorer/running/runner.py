"""Runs a snippet as real Python, and returns the trace of what it did."""

from __future__ import annotations

import ast
import contextvars
import io
import sys
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from typing import Any

import numpy as np

from ..analysis.notes import annotate
from ..core.errors import TensorError
from ..libraries import numpy as numpy_proxy
from ..traces import recorder
from ..traces.axes.following import follow_axes
from ..traces.model import Failure, Note, Trace
from ..traces.naming.comments import hear_comments
from ..traces.recorder import Recording
from . import guards
from .allow_list import is_plain
from .confinement import NOT_PLAIN, confine
from .environment import Environment
from .failed_step import add_failed_step
from .file_guard import FileGuard
from .notebooks import as_paste
from .paste import MAX_CHARACTERS, Paste
from .saved_files import saved_files_declined
from .showing import final_text, provide_session, showing
from .source_map import FILENAME, SourceMap, raising_line
from .watchdog import Printed, Watchdog

_MAX_MESSAGE = 2_000
_PLAIN_MESSAGES: dict[type[BaseException], str] = {
    RecursionError: "Something here is nested too deeply, or contains itself.",
    EOFError: "There is no input to read here: write the values into the code.",
}


def run(
    source: str,
    variables: Mapping[str, object] | None = None,
    seconds: float | None = None,
    is_confined: bool = False,
) -> Trace:
    """Never raises for anything that the snippet does: see `Trace.error`.

    Plain arrays in `variables` reach the snippet as copies. `seconds` replaces the usual limit.
    A run that nobody asked for `is_confined`: it fails with `NOT_PLAIN` unless the code is plain.
    """
    trace = Trace()
    try:
        source = as_paste(source)
    except TensorError as error:
        trace.error = Failure("UnreadableNotebook", str(error), None)
        return trace
    if len(source) > MAX_CHARACTERS:
        message = f"This has {len(source):,} characters, and the limit is {MAX_CHARACTERS:,}."
        trace.error = Failure("SnippetTooLong", message, None)
        return trace
    if is_confined and not is_plain(source, variables or ()):
        trace.error = Failure(NOT_PLAIN, "This code is not plain, so it waits to be run.", None)
        return trace
    given = {name: _offered(value) for name, value in (variables or {}).items()}
    # NumPy keeps its print options and error settings in the context, so each run gets a new one.
    contextvars.Context().run(_run, source, given, trace, Watchdog(seconds), is_confined)
    interpret(trace)
    return trace


def interpret(trace: Trace) -> None:
    """The passes over a finished recording, which name its axes and add its notes."""
    hear_comments(trace)
    follow_axes(trace)
    annotate(trace)


def plain(value: object, _within: tuple[int, ...] = ()) -> Any:
    """A value from a trace as ordinary Python: real arrays, and plain tuples, lists and dicts.

    A tensor that has no values, or too many, stays as it is.
    """
    if isinstance(value, numpy_proxy.ndarray):
        return value._array
    if recorder.is_traced(value):
        with suppress(ValueError, OverflowError):
            return value._traced()[0].array()
    if id(value) in _within:
        return value
    within = (*_within, id(value))
    if isinstance(value, dict):
        return {key: plain(item, within) for key, item in value.items()}
    if isinstance(value, list | tuple):
        items = [plain(item, within) for item in value]
        return items if isinstance(value, list) else tuple(items)
    return value


def _offered(value: object) -> object:
    return numpy_proxy.adopt(value.copy("K")) if type(value) is np.ndarray else value


def _run(
    source: str, given: dict[str, object], trace: Trace, watchdog: Watchdog, is_confined: bool
) -> None:
    environment = Environment(given)
    namespace = {"__name__": "__main__", "__builtins__": environment.builtins, **given}
    files = FileGuard(watchdog)
    with (
        _watched(watchdog) as printed,
        files.watching(),
        saved_files_declined(environment.builtins),
        environment.isolated(watchdog.patience),
    ):
        environment.builtins.update(guards.helpers(watchdog))
        provide_session(environment.builtins)
        try:
            paste = Paste(source)
            trace.skipped = paste.skipped
            tree = paste.parse()
            if is_confined:
                confine(tree, environment.builtins, watchdog)
            _execute(paste, tree, namespace, trace, watchdog)
        except BaseException as error:
            trace.error = _failure(error, watchdog)
            trace.wants_time |= trace.error.type == "TimeoutError"
        trace.namespace = {
            name: value for name, value in namespace.items() if str(name)[:2] != "__"
        }
        # A function refers to its globals, a cycle that would keep every array until a collection.
        namespace.clear()
    trace.stdout, trace.error = printed.getvalue(), files.outcome(trace.error)


def _execute(
    paste: Paste, tree: ast.Module, namespace: dict[str, object], trace: Trace, watchdog: Watchdog
) -> None:
    tree = guards.guarded(showing(tree, paste.cells))
    last = tree.body.pop() if tree.body and isinstance(tree.body[-1], ast.Expr) else None
    ending = (
        last.value if isinstance(last, ast.Expr) else ast.Constant(None, lineno=1, col_offset=0)
    )
    # The snippet's asserts stay in, even where this program's are stripped.
    body = compile(tree, FILENAME, "exec", dont_inherit=True, optimize=0)
    final = compile(ast.Expression(ending), FILENAME, "eval", dont_inherit=True, optimize=0)

    source_map = SourceMap(paste, watchdog.turns)
    recording = Recording(trace, source_map, watchdog.after_operation)
    with recorder.recording(recording):
        watchdog.start()
        try:
            with watchdog.limiting_memory(namespace):
                exec(body, namespace)
                trace.last_value = eval(final, namespace)
                trace.last_text = final_text(trace.last_value)
        except SystemExit as request:
            if request.code:
                raise
        finally:
            variables = recording.tensors_in(namespace)
            recording.finish(variables)
            if isinstance(error := sys.exception(), Exception) and not watchdog.stopped:
                add_failed_step(error, recording, source_map)
            recording.calls.finish(namespace)
            trace.turns = watchdog.turns.counts
        if watchdog.stopped:
            watchdog.tick()  # The snippet caught its stop, and then came to an end.
        set_result(recording, variables)


def set_result(recording: Recording, variables: dict[str, recorder.Traced]) -> None:
    trace = recording.trace
    result = recorder.traced_for(trace.last_value)
    if result is None and isinstance(trace.last_value, np.ndarray | np.generic):
        result = numpy_proxy.adopt(np.asarray(trace.last_value))
    if result is None:
        result = recording.latest
    if result is not None:
        name = next((name for name, value in variables.items() if value is result), result._label)
        trace.result = recording.snapshots.operand(*result._traced(), name)
        trace.shares_storage_with = sorted(recording.sharing(trace.result, variables))


@contextmanager
def _watched(watchdog: Watchdog) -> Iterator[Printed]:
    """Take over the streams and warnings, and put back a recursion limit that was changed."""
    printed = Printed(watchdog)
    stdin, limit = sys.stdin, sys.getrecursionlimit()
    with (
        redirect_stdout(printed),
        redirect_stderr(printed),
        warnings.catch_warnings(action="always"),
    ):
        warnings.showwarning = note_warning
        sys.stdin = io.StringIO()
        try:
            yield printed
        finally:
            sys.stdin = stdin
            sys.setrecursionlimit(limit)


def note_warning(message: Warning | str, category: type[Warning], *_: Any, **__: Any) -> None:
    text = f"{category.__name__}: {message}"[:_MAX_MESSAGE]
    # That a feature will go says nothing against today's result.
    is_harmless = issubclass(category, DeprecationWarning | PendingDeprecationWarning)
    recorder.remark(Note("simulation" if is_harmless else "trap", text))


def _failure(error: BaseException, watchdog: Watchdog) -> Failure:
    if watchdog.stopped:
        return watchdog.stopped
    return failure_of(error, raising_line(error))


def failure_of(error: BaseException, line: int | None) -> Failure:
    if isinstance(error, SyntaxError) and line is None:
        return Failure(type(error).__name__, error.msg, error.lineno or 1)
    # NumPy raises private subclasses, such as _ArrayMemoryError.
    kind = next(kind for kind in type(error).__mro__ if not kind.__name__.startswith("_"))
    message = _PLAIN_MESSAGES.get(kind, "")
    with suppress(BaseException):  # A snippet's own exception may fail to describe itself.
        message = message or str(error).strip()
    return Failure(kind.__name__, message[:_MAX_MESSAGE], line, recorder.explanation(error))
