"""Finds the text of the user's own code, which may lie in several cells and files."""

from __future__ import annotations

import ast
import linecache
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from ..running.source_map import IterationCounter, SourceMap, SourceText, start_of
from ..traces.files import ProgramFile, ProgramFiles, path_and_title
from ..traces.model import Position, Site, Trace
from .ownership import is_library

PACKAGE = str(Path(__file__).parents[1] / "_")[:-1]
_CELL = re.compile(r"ipykernel_\d+[/\\]|<ipython-input-")
_GENERATED = re.compile(r"<(?!ipython-input|python-input|stdin|doctest|string>)")
_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef)


class _PlainText:
    """The `SourceText` of ordinary Python, which runs as it was written."""

    def __init__(self, source: str) -> None:
        self.source, self._lines = source, source.split("\n")

    def parse(self) -> ast.Module:
        return ast.parse(self.source)

    def column(self, line_number: int, byte_offset: int, *, is_end: bool = False) -> int:
        return len(self._lines[line_number - 1].encode()[:byte_offset].decode())


@dataclass(eq=False)
class SourceFile(ProgramFile):
    """One file or cell of the user's, with the map from its running code to its text."""

    map: SourceMap

    @cached_property
    def functions(self) -> dict[tuple[int, str], Position]:
        """Each function's position, by the first line and the name of its code object."""
        found = {}
        for node in ast.walk(self.map.tree):
            if isinstance(node, (*_SCOPES, ast.Lambda)):
                first = min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))
                found[first - self.offset, getattr(node, "name", "<lambda>")] = start_of(node)
        return found

    @cached_property
    def loops(self) -> dict[int, list[tuple[Position, range]]]:
        """Each loop's position and body lines, by the line where each iteration starts."""
        found: dict[int, list[tuple[Position, range]]] = {}
        for node in ast.walk(self.map.tree):
            if isinstance(node, ast.For | ast.While | ast.comprehension):
                header = start_of(node)[0] - self.offset
                body = range(header, header + 1)
                if not isinstance(node, ast.comprehension):
                    last = node.body[-1].end_lineno or 0
                    body = range(node.body[0].lineno - self.offset, last - self.offset + 1)
                found.setdefault(header, []).append((start_of(node), body))
        return found


@dataclass
class Sources:
    """The user's files and cells in one trace.

    Files in the `included` paths count as the user's. `with_line` is the line of the `with` that
    began the trace, and `folder` is the one that paths are shown from.
    """

    included: Sequence[Path] = ()
    with_line: int = 0
    folder: Path = field(default_factory=Path.cwd)
    counter: IterationCounter = field(default_factory=IterationCounter)
    all: ProgramFiles[SourceFile] = field(default_factory=ProgramFiles)
    by_file: dict[str, SourceFile | None] = field(default_factory=dict)

    def of(self, filename: str) -> SourceFile | None:
        if filename not in self.by_file:
            self.by_file[filename] = None
            self.by_file[filename] = self.read(filename) if self._is_own(filename) else None
        return self.by_file[filename]

    def _is_own(self, filename: str) -> bool:
        if filename.startswith(PACKAGE) or _GENERATED.match(filename):
            return False
        is_included = any(map(Path(filename).resolve().is_relative_to, self.included))
        return is_included or filename.startswith("<") or not is_library(filename)

    def read(self, filename: str) -> SourceFile | None:
        """Add a file's source. Return None if Python has no text for it, as at the `>>>` prompt."""
        text = "".join(linecache.getlines(filename))
        try:
            return self.add(filename, text) if text else None
        except (SyntaxError, ValueError):  # The file has changed since it was imported.
            return None

    def add(self, filename: str, written: str, text: SourceText | None = None) -> SourceFile:
        """Add a file or cell. `text` parses it, if it is the first and is not plain Python."""
        offset = self.all.line_count
        source_map = SourceMap(text or _PlainText("\n" * offset + written), self.counter, offset)
        path, title = path_and_title(filename, self.folder)
        title = "an earlier cell" if _CELL.search(filename) else title
        self.all.append(SourceFile(path, title, written.split("\n"), offset, source_map))
        self.by_file[filename] = self.all[-1]
        return self.all[-1]

    def renumber_lines(self, text: str) -> str:
        return self.all.renumber(text)

    def excerpts(self, trace: Trace) -> list[int]:
        """The lines to list: each function or outermost statement in which a step was made."""
        sites = {id(x): x for s in trace.steps for x in (s.place.site, *s.place.callers)}.values()
        lines = {line for each in sites for line in _excerpt(each, self.with_line)}
        if trace.error and trace.error.line:
            lines.add(trace.error.line)
        return sorted(lines)


def _excerpt(site: Site, with_line: int) -> range:
    node: ast.AST | None = site.node
    lines = range(0)
    while site.syntax and node and not isinstance(node, ast.Module):
        if isinstance(node, ast.stmt):
            lines = range(node.lineno, (node.end_lineno or 0) + 1)
        is_opening = isinstance(node, ast.With) and node.lineno <= with_line <= node.body[0].lineno
        node = None if is_opening or isinstance(node, _SCOPES) else site.syntax.parent_of(node)
    return lines
