"""Reads the `name: value` lines in a lesson's fenced `explorer` and `exercise` blocks.

Nothing needs quoting, and a value continues in indented lines.
"""

import re
from difflib import get_close_matches
from pathlib import Path
from textwrap import dedent
from typing import NamedTuple

from ..model import LessonError

_YAML_MARKER = re.compile(r"[|>][+-]?")


class BlockField(NamedTuple):
    """One `name: value` field, with the lines on which its name and its value start.

    `marker` is the `|` or `>` that YAML puts before a value of several lines, if there is one.
    """

    name: str
    value: str
    line: int
    value_line: int = 0
    marker: str = ""


def read_fields(text: str, path: Path, first_line: int) -> list[BlockField]:
    found: list[tuple[str, int, list[str]]] = []
    for number, line in enumerate(text.expandtabs(4).split("\n"), start=first_line):
        if match := re.match(r"([A-Za-z][\w-]*)\s*:(.*)", line):
            found.append((match[1].lower(), number, [match[2].strip()]))
        elif found and not line[:1].strip():
            found[-1][2].append(line.rstrip())
        elif line.strip():
            cause = "expected `name: value`, or an indented line that continues a value"
            raise LessonError(path, number, cause)
    return [_make_field(name, line, first, more) for name, line, (first, *more) in found]


def _make_field(name: str, line: int, first: str, more: list[str]) -> BlockField:
    marker = first if _YAML_MARKER.fullmatch(first) else ""
    value = "\n".join([first.removeprefix(marker), dedent("\n".join(more))])
    empty_lines = len(value) - len(value.lstrip("\n"))
    return BlockField(name, value.strip("\n"), line, line + empty_lines, marker)


def field_values(
    fields: list[BlockField], path: Path, known: list[str] | None = None
) -> dict[str, str]:
    """Map names to values. Each name may occur once, and must be in `known` if that is given."""
    values: dict[str, str] = {}
    for name, value, line, *_ in fields:
        if known is not None and name not in known:
            near = get_close_matches(name, known, 1)
            advice = f"did you mean `{near[0]}`?" if near else f"use {', '.join(known)}"
            raise LessonError(path, line, f"there is no field `{name}` here: {advice}")
        if name in values:
            raise LessonError(path, line, f"`{name}` is given twice")
        values[name] = value
    return values
