"""Reads `name: value` lines. Nothing needs quoting, and a value goes on in indented lines."""

import re
from difflib import get_close_matches
from pathlib import Path
from textwrap import dedent
from typing import NamedTuple

from .model import LessonError


class Entry(NamedTuple):
    name: str
    value: str
    line: int


def read_fields(text: str, path: Path, first_line: int) -> list[Entry]:
    found: list[tuple[str, int, list[str]]] = []
    for number, line in enumerate(text.expandtabs(4).split("\n"), start=first_line):
        if match := re.match(r"([A-Za-z][\w-]*)\s*:(.*)", line):
            first = match[2].strip()
            # YAML announces indented lines with a bar, which is not part of the value.
            found.append((match[1].lower(), number, ["" if first in ("|", "|-") else first]))
        elif found and not line[:1].strip():
            found[-1][2].append(line.rstrip())
        elif line.strip():
            cause = "expected `name: value`, or an indented line that continues a value"
            raise LessonError(path, number, cause)
    return [
        Entry(name, "\n".join([first, dedent("\n".join(more))]).strip("\n"), line)
        for name, line, (first, *more) in found
    ]


def field_values(
    entries: list[Entry], path: Path, known: list[str] | None = None
) -> dict[str, str]:
    """Each name may stand once, and must be among `known` if that is given."""
    values: dict[str, str] = {}
    for name, value, line in entries:
        if known is not None and name not in known:
            near = get_close_matches(name, known, 1)
            advice = f"did you mean `{near[0]}`?" if near else f"use {', '.join(known)}"
            raise LessonError(path, line, f"there is no field `{name}` here: {advice}")
        if name in values:
            raise LessonError(path, line, f"`{name}` is given twice")
        values[name] = value
    return values
