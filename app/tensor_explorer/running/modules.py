"""Runs the user's imported files as further lines of a snippet, with its libraries and limits.

To try a fix, the files are joined into one text whose lines are numbered as the trace's are.
"""

from __future__ import annotations

import ast
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Protocol

from ..traces.files import ProgramFile, path_and_title
from ..traces.model import Trace
from .instrumentation import instrument
from .source_map import FILENAME, PlainText, SourceMap

_END_OF_FILE = "\n# The end of a file, for Tensor Explorer.\n"


class ImportHook(Protocol):
    """Takes over the imports of the user's own modules, for the length of a `with` block."""

    def __enter__(self) -> None: ...

    def __exit__(self, *raised: object) -> None: ...

    def has(self, package: str) -> bool: ...


HookMaker = Callable[[Callable[[str, str, dict[str, object]], None]], ImportHook]


class Modules:
    """The files that one run imports. `make_hook` is given the function that runs one.

    `script` is the snippet's own file, and `edited` has texts to run in place of others, by path.
    """

    def __init__(
        self, make_hook: HookMaker, script: str, edited: Mapping[str, str] | None = None
    ) -> None:
        self._script = script
        self._make_hook, self._edited, self._folder = make_hook, edited or {}, Path.cwd()

    def for_trial(self, program: str, imported: Sequence[ProgramFile]) -> tuple[str, Modules]:
        """Take an edited `whole_program` apart, into its snippet and its modules."""
        snippet, *texts = program.split(_END_OF_FILE)
        paths = (each.path for each in imported)
        return snippet, Modules(
            self._make_hook, self._script, dict(zip(paths, texts, strict=False))
        )

    def hook(self, trace: Trace, source_map: SourceMap, builtins: dict[str, object]) -> ImportHook:
        def execute(filename: str, text: str, namespace: dict[str, object]) -> None:
            path, title = path_and_title(filename, self._folder)
            text, offset = self._edited.get(path, text), trace.files.line_count + 1
            tree = ast.increment_lineno(ast.parse(text, filename), offset)
            trace.files.append(ProgramFile(path, title, text.split("\n"), offset))
            source_map.extend(PlainText(text, offset))
            namespace["__builtins__"] = builtins
            code = compile(instrument(tree), FILENAME, "exec", dont_inherit=True, optimize=0)
            exec(code, namespace)

        builtins["__file__"] = self._script
        return self._make_hook(execute)


def whole_program(snippet: str, trace: Trace) -> str:
    """A snippet and the files that its run imported, as one text."""
    return _END_OF_FILE.join([snippet, *("\n".join(each.lines) for each in trace.files[1:])])
