"""Runs and records a notebook's cell, or a file for `explain --real`, on real NumPy and PyTorch."""

from __future__ import annotations

import ast
import builtins
import io
import sys
import warnings
from collections.abc import Sequence
from contextlib import redirect_stderr, redirect_stdout, suppress
from importlib import import_module
from pathlib import Path
from typing import Any

from ..running.environment import EINOPS_FUNCTIONS
from ..running.outcome import failure_of, note_warning
from ..running.paste import Paste
from ..running.session import final_text, pop_last_expression, provide_session, show_cell_values
from ..running.source_map import FILENAME
from ..traces import recorder
from ..traces.model import Note, Trace
from .numpy_calls import NumpyHook
from .rewriting import HookedCode
from .sources import Sources
from .watching import watching

_IMPLICIT_IMPORTS = {"np": "numpy", "F": "torch.nn.functional"}
_IMPLICIT_IMPORTS |= {name: name for name in ("numpy", "torch", "einops")}


def run_tree(
    tree: ast.Module, filename: str, namespace: dict[str, Any], trace: Trace, sources: Sources
) -> object:
    """Run a parsed program while recording it, and return the value of its last expression."""
    __tracebackhide__ = True
    if _imports_torch(tree):
        with suppress(ImportError):  # The code will meet that itself.
            import_module("torch")
    ending = pop_last_expression(tree)
    hook = NumpyHook()
    body = HookedCode(tree, filename, "exec", hook)
    final = HookedCode(ending, filename, "eval", hook)
    try:
        with watching(trace, sources, sys._getframe(), namespace) as hook.observer:
            exec(body.code, namespace)
            value = trace.last_value = eval(final.code, namespace)
    finally:
        hook.observer = None
        body.restore()
        final.restore()
    return value


def _imports_torch(tree: ast.Module) -> bool:
    """Whether the code will import PyTorch, which must be there before the recording starts."""
    imports = (node for node in ast.walk(tree) if isinstance(node, ast.Import | ast.ImportFrom))
    names = (getattr(x, "module", None) or each.name for x in imports for each in x.names)
    return any(name.partition(".")[0] not in (*sys.stdlib_module_names, "numpy") for name in names)


def run_file(source: str, path: str = "-", included: Sequence[Path] = ()) -> Trace:
    """Run a script like `running.runner.run`, but with the real libraries and no limits."""
    trace, sources, printed = Trace(), Sources(included), io.StringIO()
    with (
        redirect_stdout(printed),
        redirect_stderr(printed),
        warnings.catch_warnings(action="default"),
    ):
        try:
            paste = Paste(source)
            trace.skipped = paste.skipped
            sources.add(FILENAME, source, paste).path = path
            tree = show_cell_values(paste.parse(), paste.cells)
            namespace = {
                "__name__": "__main__",
                "__file__": path,
                "__builtins__": _builtins_for(tree),
            }
            warnings.showwarning = _note_warning
            trace.last_text = final_text(run_tree(tree, FILENAME, namespace, trace, sources))
        except SystemExit as request:
            trace.error = trace.error if request.code else None
        except Exception as error:
            trace.error = trace.error or failure_of(error, None)
    trace.stdout = printed.getvalue()
    return trace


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
