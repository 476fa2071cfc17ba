"""Reads the `# tensor-explorer: ignore` comments, which hide the traps of their line."""

from __future__ import annotations

import io
import re
import tokenize
from collections.abc import Iterator

from ..traces.model import Caveat, Ignore, Trace, Trap
from ..traces.naming.comments import DIRECTIVE

_IGNORE = re.compile(r"ignore(?:\s*\[\s*([\w-]+(?:\s*,\s*[\w-]+)*)[\s,]*\]|(?![\w-]|\s*[\[(=]))")
_LAYOUT = (tokenize.COMMENT, tokenize.NL, tokenize.INDENT, tokenize.DEDENT)


def read_ignores(trace: Trace) -> None:
    """Fill in `trace.ignores`, and add a note for each comment that can hide nothing."""
    for file in trace.files:
        for line, statement, text in _directives("\n".join(file.lines)):
            number = line + file.offset
            if statement and (found := _IGNORE.match(text)):
                # Formatters put a statement's comment on its first line or on its last.
                first, last = statement if line in statement else (line, line)
                lines = range(first + file.offset, last + file.offset + 1)
                kinds = tuple(re.findall(r"[\w-]+", found[1] or ""))
                trace.ignores.append(Ignore(number, lines, kinds))
            else:
                text = (
                    f"The comment on line {number} hides no trap. Write `# tensor-explorer: "
                    "ignore` or `ignore[KIND, KIND]` at the end of the line of code."
                )
                trace.notes.append(Caveat("simulation", text))


def drop_ignored(trace: Trace) -> None:
    """Remove the ignored traps that did not come by way of `Trace.add_trap`, as a library's do."""
    for step in trace.steps if trace.ignores else ():
        step.notes[:] = [
            x for x in step.notes if not (isinstance(x, Trap) and trace.hides(step.span_of(x), x))
        ]
    for trap in [x for x in trace.notes if isinstance(x, Trap)]:
        if trace.hides(trap.span, trap):
            trace.notes.remove(trap)


def _directives(source: str) -> Iterator[tuple[int, tuple[int, int] | None, str]]:
    """Each comment's line, its statement's first and last lines, and its text after the colon."""
    if not DIRECTIVE.search(source):
        return
    first = 0
    waiting: list[tuple[int, str]] = []
    try:
        for token in tokenize.generate_tokens(io.StringIO(source).readline):
            line = token.start[0]
            if token.type == tokenize.COMMENT:
                found = [(line, each[1]) for each in DIRECTIVE.finditer(token.string)]
                if first:
                    waiting += found
                else:
                    yield from ((line, None, text) for _, text in found)
            elif token.type == tokenize.NEWLINE:
                yield from ((number, (first, line), text) for number, text in waiting)
                first, waiting = 0, []
            elif token.type not in _LAYOUT:
                first = first or line
    except (tokenize.TokenError, SyntaxError):  # The run has reported that.
        return
