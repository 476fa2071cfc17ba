"""Implements `trace()` and `%%tensors`, which record and draw real code's tensor operations."""

from __future__ import annotations

import ast
import sys
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from functools import cached_property
from types import FrameType
from typing import Any

from ..explorers.playground import Playground
from ..real.ownership import package_paths
from ..real.programs import run_tree
from ..real.snapshots import forget_checksums
from ..real.sources import PACKAGE, Sources
from ..real.watching import unwatched, watching
from ..reports.as_text import error_lines, join_blocks, to_text
from ..reports.dependence import dependence_lines
from ..reports.shapes import USUAL_WIDTH, excerpts, findings_text, listing
from ..reports.traps import TrapEntry, trap_entries
from ..running.checks import Checks
from ..running.gate import find_every_trap
from ..scene.model import Scene
from ..traces.model import Trace
from .components import LISTING_WIDTH, Component, component_class

_NO_TORCH = (
    "trace() records PyTorch, which has not been imported. Import it first, or for NumPy use "
    "%%tensors or `tensor-explorer explain --real`."
)


def _report(checks: Checks, with_line: int) -> str:
    """The trace as text: the code with its shapes, or the steps if there is no source to read."""
    trace = checks.trace
    rows = [text for _, text in listing(trace, excerpts(trace, with_line), USUAL_WIDTH)]
    grids = map(trace.files.renumber, dependence_lines(checks.dependences))
    return join_blocks([rows, [findings_text(trace) if rows else to_text(trace)], grids])


class RecordedPlayground(Playground, Component):
    """The step-by-step explorer, showing operations that were recorded from real code."""

    with_line = 0

    def scene(self) -> Scene:
        forget_checksums()
        return super().scene()

    def listing(self) -> Sequence[tuple[int, str]]:
        lines = excerpts(self.trace, self.with_line)
        return listing(self.trace, lines, LISTING_WIDTH, self.current_step)

    def report(self) -> str:
        return _report(self.checks, self.with_line)

    def renumber_lines(self, text: str) -> str:
        return self.trace.files.renumber(text)


class Tracing:
    """The context manager that `trace()` returns. Each `with` block starts a new trace."""

    def __init__(self, include: str | Iterable[str] = ()) -> None:
        self._included = package_paths(include)
        self._trace, self._with_line, self._open = Trace(), 0, ExitStack()
        self._has_ended = False

    def __enter__(self) -> Tracing:
        if "torch" not in sys.modules:
            raise RuntimeError(_NO_TORCH)
        entry = _caller()
        trace, sources = Trace(), Sources(self._included)
        sources.read(entry.f_code.co_filename)
        with ExitStack() as stack:
            stack.enter_context(unwatched(only_giving_way=True))
            stack.enter_context(watching(trace, sources, entry))
            self._open = stack.pop_all()
        self._trace, self._with_line, self._has_ended = trace, entry.f_lineno, False
        for cached in ("_explorer", "_checks"):
            vars(self).pop(cached, None)
        return self

    def __exit__(self, *raised: Any) -> None:
        self._open.__exit__(*raised)
        self._has_ended = True
        if isinstance(raised[1], Exception):
            self._explain()

    def _explain(self) -> None:
        shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
        if shell is not None:
            sys.modules["IPython.display"].display(self)
        elif self._trace.failed_step:
            print(*error_lines(self._trace), sep="\n", file=sys.stderr)

    @cached_property
    def _checks(self) -> Checks:
        checks = Checks(self._trace, "")
        with unwatched():
            forget_checksums()
            checks.work()
        return checks

    @property
    def traps(self) -> list[TrapEntry]:
        """The likely mistakes of the block, each with `file`, `line`, `kind`, `text` and `fix`."""
        if not self._has_ended:
            raise RuntimeError("The traps are known only after the `with` block has ended.")
        find_every_trap(self._checks)
        return trap_entries(self._trace)

    @cached_property
    def _explorer(self) -> RecordedPlayground:
        code = "\n".join(line for file in self._trace.files for line in file.lines)
        explorer: RecordedPlayground = component_class(RecordedPlayground)(
            trace=self._trace, checks=self._checks, code=code
        )
        explorer.with_line = self._with_line
        return explorer

    def __repr__(self) -> str:
        if not self._has_ended:
            return "<a trace whose `with` block has not ended>"
        return _report(self._checks, self._with_line)

    def __panel__(self) -> Any:
        return self._explorer.__panel__()

    def _repr_mimebundle_(self, include: object = None, exclude: object = None) -> Any:
        data, metadata = self._explorer._repr_mimebundle_()
        return data | {"text/plain": repr(self)}, metadata


def _caller() -> FrameType:
    """The user's frame that has the `with`, even if that goes through an `ExitStack`."""
    frame = sys._getframe()
    while frame.f_back and (
        frame.f_code.co_filename.startswith(PACKAGE) or frame.f_globals["__name__"] == "contextlib"
    ):
        frame = frame.f_back
    return frame


def trace_cell(shell: Any, line: str, cell: str) -> object:
    """Run a cell in the notebook's own variables, display its trace, and give its value."""
    __tracebackhide__ = True  # IPython and pytest then leave this frame out.
    if line.strip():
        raise sys.modules["IPython.core.error"].UsageError("%%tensors takes no arguments.")
    # Keep line numbers: count the magic's own line, and the empty ones that IPython drops.
    above = cell[: len(cell) - len(cell.lstrip())].count("\n")
    source = "\n" * (1 + above) + shell.transform_cell(cell)
    filename, tracing = shell.compile.cache(source, shell.execution_count), Tracing()
    tree = ast.parse(source, filename)
    sources = Sources()
    sources.add(filename, source)
    try:
        return run_tree(tree, filename, shell.user_ns, tracing._trace, sources)
    finally:
        tracing._has_ended = True
        sys.modules["IPython.display"].display(tracing)
