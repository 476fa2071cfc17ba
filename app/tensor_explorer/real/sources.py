"""Finds the text of the user's own code, which may lie in several cells and files.

A trace has one numbering of lines, so each source goes on where the one before it ended.
"""

from __future__ import annotations

import ast
import linecache
import re
import site
import sysconfig
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from ..running.source_map import IterationCounter, SourceMap, SourceText, start_of
from ..traces.model import Position, Site, Trace

PACKAGE = str(Path(__file__).parents[1] / "_")[:-1]
_LIBRARIES = (
    PACKAGE,
    "<frozen",
    *(sysconfig.get_path(name) for name in ("stdlib", "platstdlib", "purelib", "platlib")),
    *site.getsitepackages(),
    site.getusersitepackages(),
)
_CELL = re.compile(r"ipykernel_\d+[/\\]|<ipython-input-")
_MENTION = re.compile(r"\b([Ll]ine) (\d+)\b")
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
class SourceFile:
    """One file or cell of the user's. In a trace, its first line has the number `offset + 1`."""

    title: str
    lines: list[str]
    offset: int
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
    """The user's files and cells in one trace. With `only_added`, just those that were added count.

    `with_line` is the line of the `with` that began the trace.
    """

    only_added: bool = False
    with_line: int = 0
    counter: IterationCounter = field(default_factory=IterationCounter)
    all: list[SourceFile] = field(default_factory=list)
    by_file: dict[str, SourceFile | None] = field(default_factory=dict)

    def of(self, filename: str) -> SourceFile | None:
        if filename not in self.by_file:
            is_own = not self.only_added and not filename.startswith(_LIBRARIES)
            self.by_file[filename] = self.read(filename) if is_own else None
        return self.by_file[filename]

    def read(self, filename: str) -> SourceFile | None:
        """Add a file's source. Return None if Python has no text for it, as at the `>>>` prompt."""
        text = "".join(linecache.getlines(filename))
        try:
            return self.add(filename, text) if text else None
        except (SyntaxError, ValueError):  # The file has changed since it was imported.
            return None

    def add(self, filename: str, written: str, text: SourceText | None = None) -> SourceFile:
        """Add a file or cell. `text` parses it, if it is the first and is not plain Python."""
        offset = sum(len(each.lines) for each in self.all)
        source_map = SourceMap(text or _PlainText("\n" * offset + written), self.counter, offset)
        title = "an earlier cell" if _CELL.search(filename) else Path(filename).name
        self.all.append(SourceFile(title, written.split("\n"), offset, source_map))
        self.by_file[filename] = self.all[-1]
        return self.all[-1]

    def file_at_line(self, line: int) -> SourceFile:
        return next(each for each in reversed(self.all) if each.offset < line)

    def renumber_lines(self, text: str) -> str:
        """Replace each "line 12" in a message with the line's number in the user's own file."""

        def own(mention: re.Match[str]) -> str:
            if not self.all or int(mention[2]) < 1:
                return mention[0]
            source = self.file_at_line(int(mention[2]))
            where = f" of {source.title}" if source.offset else ""
            return f"{mention[1]} {int(mention[2]) - source.offset}{where}"

        return _MENTION.sub(own, text)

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
