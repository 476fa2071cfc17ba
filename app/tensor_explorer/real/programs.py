"""Runs and records a notebook's cell, or a file for `explain --real`, on real NumPy and PyTorch."""

from __future__ import annotations

import ast
import builtins
import io
import sys
import warnings
import weakref
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryFile
from types import ModuleType
from typing import Any

from ..running.environment import EINOPS_FUNCTIONS
from ..running.outcome import failure_of, note_warning
from ..running.paste import Paste
from ..running.session import final_text, pop_last_expression, provide_session, show_cell_values
from ..running.source_map import FILENAME
from ..traces import recorder
from ..traces.model import Note, Trace
from .imports import OwnModules
from .memory import is_array
from .numpy_calls import NumpyHook
from .rewriting import HookedCode
from .sources import Sources
from .watching import watching

_IMPLICIT_IMPORTS = {"np": "numpy", "nn": "torch.nn", "F": "torch.nn.functional"}
_IMPLICIT_IMPORTS |= {name: name for name in ("numpy", "torch", "einops")}
_SCRIPT_HOOK = NumpyHook()
"""One hook serves every script, since an included package is compiled with it only once."""


def run_tree(
    tree: ast.Module,
    filename: str,
    namespace: dict[str, Any],
    trace: Trace,
    sources: Sources,
    is_script: bool = False,
) -> object:
    """Run a parsed program while recording it, and return the value of its last expression."""
    __tracebackhide__ = True
    ending = pop_last_expression(tree)
    hook = _SCRIPT_HOOK if is_script else NumpyHook()
    body = HookedCode(tree, filename, "exec", hook)
    final = HookedCode(ending, filename, "eval", hook)
    leaving = None
    try:
        with watching(trace, sources, sys._getframe(), namespace) as hook.observer:
            if is_script:  # Its model may be gone before the checks begin.
                hook.observer.recording.snapshots.keep_weights()
            try:
                exec(body.code, namespace)
                value = trace.last_value = eval(final.code, namespace)
            except SystemExit as request:
                if request.code:
                    raise
                leaving = request  # As in `sys.exit(main())`, which is no failure of the run.
    finally:
        hook.observer = None
        body.restore()
        final.restore()
    if leaving:
        raise leaving
    return value


def run_file(source: str, path: str = "-", included: Sequence[Path] = ()) -> Trace:
    """Run a script like `running.runner.run`, but with the real libraries and no limits."""
    trace, sources = Trace(), Sources(included)
    filename = FILENAME if path == "-" else str(Path(path).absolute())

    def execute(filename: str, text: str, namespace: dict[str, object]) -> None:
        exec(HookedCode(ast.parse(text, filename), filename, "exec", _SCRIPT_HOOK).code, namespace)

    with (
        _capturing_output(trace),
        warnings.catch_warnings(action="default"),
        OwnModules(execute, included),
        _main_module() as namespace,
    ):
        try:
            paste = Paste(source)
            trace.skipped = paste.skipped
            sources.add(filename, paste.source, paste).path = path
            tree = show_cell_values(paste.parse(), paste.cells)
            namespace.update(__file__=path, __builtins__=_builtins_for(tree))
            warnings.showwarning = _note_warning
            value = run_tree(tree, filename, namespace, trace, sources, True)
            trace.last_text = "" if is_array(value) else final_text(value)
        except SystemExit as request:
            trace.error = trace.error if request.code else None
        except Exception as error:
            trace.error = trace.error or failure_of(error, None)
    return trace


@contextmanager
def _capturing_output(trace: Trace) -> Iterator[None]:
    """Keep what a script prints. It may close its streams, or hand on their descriptor."""
    file = TemporaryFile(buffering=0)  # noqa: SIM115
    written = io.FileIO(file.fileno(), "w", closefd=False)
    weakref.finalize(written, file.close)  # A logger may write to it long after the run.
    printed = io.TextIOWrapper(written, "utf-8", "backslashreplace", "\n", write_through=True)
    with redirect_stdout(printed), redirect_stderr(printed):
        yield
    file.seek(0)
    trace.stdout = file.read().decode(errors="replace")


@contextmanager
def _main_module() -> Iterator[dict[str, Any]]:
    """Give a script a `__main__` of its own, in which pickle can find its classes."""
    outer, sys.modules["__main__"] = sys.modules["__main__"], ModuleType("__main__")
    try:
        yield vars(sys.modules["__main__"])
    finally:
        sys.modules["__main__"] = outer


def _note_warning(message: Warning | str, category: type[Warning], *_: Any, **__: Any) -> None:
    """Add a warning to the run as a note. PyTorch's are mostly about itself, not mistakes."""
    if issubclass(category, UserWarning):
        recorder.add_run_note(Note("simulation", f"{category.__name__}: {message}"))
    else:
        note_warning(message, category)


def _builtins_for(tree: ast.Module) -> dict[str, object]:
    """The built-ins for a script, with those of `np`, `torch` and the like that it uses."""
    names, given = {x.id for x in ast.walk(tree) if isinstance(x, ast.Name)}, dict(vars(builtins))
    for name in names & _IMPLICIT_IMPORTS.keys():
        with suppress(ImportError):
            given[name] = import_module(_IMPLICIT_IMPORTS[name])
    given |= {name: getattr(import_module("einops"), name) for name in EINOPS_FUNCTIONS}
    provide_session(given)
    return given
