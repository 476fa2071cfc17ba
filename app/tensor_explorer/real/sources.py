"""Finds the text of the user's own code, which may lie in several cells and files."""

from __future__ import annotations

import ast
import linecache
import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from ..running.source_map import IterationCounter, PlainText, SourceMap, SourceText, start_of
from ..traces.files import ProgramFile, ProgramFiles, path_and_title
from ..traces.model import Position
from .ownership import is_library

PACKAGE = str(Path(__file__).parents[1] / "_")[:-1]
_CELL = re.compile(r"ipykernel_\d+[/\\]|<ipython-input-")
_GENERATED = re.compile(r"<(?!ipython-input|python-input|stdin|doctest|string>)")
_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef)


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

    Files in the `included` paths count as the user's. Paths are shown from `folder`.
    """

    included: Sequence[Path] = ()
    folder: Path = field(default_factory=Path.cwd)
    counter: IterationCounter = field(default_factory=IterationCounter)
    all: ProgramFiles[SourceFile] = field(default_factory=ProgramFiles)
    by_file: dict[str, SourceFile | None] = field(default_factory=dict)
    _inclusions: dict[str, bool] = field(default_factory=dict)

    def of(self, filename: str) -> SourceFile | None:
        if filename not in self.by_file:
            if self._is_included(filename) and self._is_importing_included():
                return None  # Or each of a package's files would be parsed, though few matter.
            self.by_file[filename] = None
            self.by_file[filename] = self.read(filename) if self._is_own(filename) else None
        return self.by_file[filename]

    def _is_own(self, filename: str) -> bool:
        if filename.startswith(PACKAGE) or _GENERATED.match(filename):
            return False
        return filename.startswith("<") or self._is_included(filename) or not is_library(filename)

    def _is_included(self, filename: str) -> bool:
        if filename not in self._inclusions:
            is_within = any(Path(filename).resolve().is_relative_to(x) for x in self.included)
            self._inclusions[filename] = is_within and is_library(filename)
        return self._inclusions[filename]

    def _is_importing_included(self) -> bool:
        frame = sys._getframe()
        while frame.f_back and frame.f_code.co_name != "<module>":
            frame = frame.f_back
        return self._is_included(frame.f_code.co_filename)

    def read(self, filename: str) -> SourceFile | None:
        """Add a file's source. Return None if Python has no text for it, as at the `>>>` prompt."""
        linecache.checkcache(filename)
        text = "".join(linecache.getlines(filename))
        try:
            return self.add(filename, text) if text else None
        except (SyntaxError, ValueError):  # The file has changed since it was imported.
            return None

    def add(self, filename: str, written: str, text: SourceText | None = None) -> SourceFile:
        """Add a file or cell. `text` parses it, if it is the first and is not plain Python."""
        offset = self.all.line_count
        source_map = SourceMap(text or PlainText(written, offset), self.counter, offset)
        path, title = path_and_title(filename, self.folder)
        if _CELL.search(filename):
            title = "an earlier cell" if offset else "this cell"
        self.all.append(SourceFile(path, title, written.split("\n"), offset, source_map))
        self.by_file[filename] = self.all[-1]
        return self.all[-1]
