"""The files and cells of a program, and which of them each line of a trace is in.

A trace has one numbering of lines, so each file goes on where the one before it ended.
"""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

_MENTION = re.compile(r"\b([Ll]ine) (\d+)\b|\b(lines) (\d+(?:, \d+)+)\b")


@dataclass(eq=False)
class ProgramFile:
    """One file or cell of the user's. In a trace, its first line has the number `offset + 1`.

    `path` is for tools, which open it, and `title` is its name in a sentence.
    """

    path: str
    title: str
    lines: list[str]
    offset: int


_File = TypeVar("_File", bound=ProgramFile)


class ProgramFiles(list[_File]):
    """A program's files, in the order of their lines. The first is the one that was run."""

    @property
    def line_count(self) -> int:
        return self[-1].offset + len(self[-1].lines) if self else 0

    def at(self, line: int) -> _File:
        return next(each for each in reversed(self) if each.offset < line)

    def path_at(self, line: int | None) -> str:
        """The path of the file with this line, or for None that of the first file."""
        return str(self.at(line or 1).path) if self else "-"

    def own_line(self, line: int) -> int:
        """The number that a line of the trace has in its own file."""
        return line - self.at(line).offset if self else line

    def renumber(self, text: str, about: int | None = None) -> str:
        """Replace each "line 12" in a message with the line's number and name in its own file.

        The first file goes without saying, unless the message is `about` a line of another.
        """
        is_elsewhere = about and self.own_line(about) != about

        def own(line: int) -> str:
            if 0 < line <= self.line_count and (self.own_line(line) != line or is_elsewhere):
                return f"{self.own_line(line)} of {self.at(line).title}"
            return str(line)

        def renumbered(mention: re.Match[str]) -> str:
            word, numbers = filter(None, mention.groups())
            return f"{word} {', '.join(own(int(each)) for each in numbers.split(','))}"

        return _MENTION.sub(renumbered, text)


def path_and_title(filename: str, folder: Path) -> tuple[str, str]:
    """A file's path, relative to `folder` if it is in there, and its path from its top package."""
    if filename.startswith("<"):
        return filename, filename
    path = folder / filename
    top = next((x for x in path.parents if not (x / "__init__.py").is_file()), path.parent)
    shown = path.relative_to(folder) if path.is_relative_to(folder) else path
    return str(shown), path.relative_to(top).as_posix()
