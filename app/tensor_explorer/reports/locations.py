"""Gives the lines that a report mentions as they are numbered in the user's own files."""

import re

from ..libraries.limits import NotSimulated
from ..traces.model import Failure, Note, Step, Trace


def note_text(trace: Trace, note: Note, step: Step | None) -> str:
    span = step.span_of(note) if step else None
    return trace.files.renumber(note.text, span.line if span else None)


def note_figure(trace: Trace, note: Note, step: Step | None) -> list[str]:
    """A note's figure. If a row names a line of another file, the columns are lined up anew."""
    span = step.span_of(note) if step else None
    rows = [trace.files.renumber(row, span.line if span else None) for row in note.figure]
    if rows == [*note.figure]:
        return rows
    cells = [re.split(r"(?<=\S)  +", row, maxsplit=1) for row in rows]
    width = max(len(first) for first, *_ in cells)
    return ["  ".join([first.ljust(width), *rest]).rstrip() for first, *rest in cells]


def error_message(trace: Trace, error: Failure) -> str:
    """An error's message. Any but our own is left as it is, since its lines may be of anything."""
    is_ours = error.type == NotSimulated.__name__
    return trace.files.renumber(error.message, error.line) if is_ours else error.message
