"""Tells what tests do on purpose from what would be a mistake in a program."""

from __future__ import annotations

import ast
import re
from pathlib import Path

from ..real.sources import SourceFile, Sources
from ..reports.traps import FoundTrap
from ..traces.syntax import around, last_name

_USUAL_IN_TESTS = {
    *("unused-result", "eval-missing", "first-nan", "grad-of-non-leaf", "not-in-optimizer"),
    *("backward-without-step", "step-without-gradient", "gradient-cleared-early"),
    *("gradient-cut", "clip-without-gradient"),
}
"""The kinds that a test's own lines commit by trying one part of a program, or an edge case."""
_TEST_FILE = re.compile(r"test_.*|.*_test|conftest")
_EXPECTS_FAILURE = re.compile(r"raises|warns|assert(Raises|Warns)(Regex)?")


def is_idiom(found: FoundTrap, sources: Sources, test_file: Path) -> bool:
    """Whether a trap is usual in a test's own code, or comes where a failure is expected."""
    place = found.step.place if found.step else None
    sites = (place.site, *place.callers) if place else ()
    blocks = (node for site in sites for node in around(site) if isinstance(node, ast.With))
    if any(_EXPECTS_FAILURE.fullmatch(last_name(x.context_expr)) for y in blocks for x in y.items):
        return True
    if found.note.kind not in _USUAL_IN_TESTS or found.span is None:
        return False
    file = sources.all.at(found.span.line)
    path = sources.folder / file.path
    is_test_file = path == test_file or bool(_TEST_FILE.fullmatch(path.stem))
    return is_test_file and not _is_in_model(file, found.span.line)


def _is_in_model(file: SourceFile, line: int) -> bool:
    """Whether a line is in a class that has a `forward`."""
    return any(
        isinstance(node, ast.ClassDef)
        and node.lineno <= line <= (node.end_lineno or 0)
        and any(getattr(each, "name", "") == "forward" for each in node.body)
        for node in ast.walk(file.map.tree)
    )
