"""Stops `build OUT` when OUT is a folder of lessons, which the user meant as `--lessons`."""

import re
from pathlib import Path

from ...course.reading.files import is_lesson
from ..errors import BuildError
from .ownership import owned_files
from .scorm import DEFAULT_NAME

_OWN_BLOCK = re.compile(rb"^ *(```|~~~)+[ {.]*(explorer|exercise)\b", re.MULTILINE | re.IGNORECASE)


def refuse_lessons_as_destination(out: Path, scorm: bool) -> None:
    """Raise a BuildError that gives the right command, if `out` holds lessons."""
    found = [path for path in sorted(out.glob("*")) if path.is_file() and is_lesson(path)]
    if found and owned_files(out):  # Beside a site, other Markdown is just the owner's notes.
        found = [path for path in found if _has_own_block(path)]
    if not found:
        return
    target, option = (out / DEFAULT_NAME, " --scorm") if scorm else (out / "site", "")
    raise BuildError(
        f"{out} holds lessons, such as {found[0].name}, but the folder after `build` is the one to "
        "write to, so nothing was written. To build these lessons, run:\n"
        f'  tensor-explorer build "{target}" --lessons "{out}"{option}\n'
        "To build the built-in course, name another folder."
    )


def _has_own_block(path: Path) -> bool:
    return bool(_OWN_BLOCK.search(path.read_bytes().replace(b"\0", b"")))  # UTF-16 has the zeros.
