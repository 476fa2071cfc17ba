"""Decides which files of a folder are lessons, and warns of documents that are left out."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from ..model import LessonError, LessonWarning
from .decoding import decode_text

_MARKDOWN = (".md", ".markdown")
_OTHER_DOCUMENTS = (".qmd", ".rmd", ".mdx", ".ipynb")
_REPOSITORY_DOCUMENT = re.compile(
    r"(readme|licen[cs]e|copying|notice|authors|citation|changelog|changes|contributing"
    r"|contributors|code[-_]of[-_]conduct|security)($|[-_. ])",
    re.IGNORECASE,
)
_EXPLORER_BLOCK = re.compile(r"(```|~~~)\s*explorer\b", re.IGNORECASE)


def is_lesson(path: Path) -> bool:
    return path.suffix.lower() in _MARKDOWN and not _is_excluded(path) and not path.is_dir()


def may_affect_lessons(path: Path) -> bool:
    """Whether `lesson_files` looks at a file of this name, which need not exist any longer."""
    is_markdown = path.suffix.lower() in _MARKDOWN
    return path.name.endswith(".md.txt") or (is_markdown and not _is_excluded_by_name(path))


def lesson_files(folder: Path) -> list[Path]:
    if not folder.is_dir():
        cause = "this is not a folder" if folder.exists() else "there is no such file or folder"
        raise LessonError(folder, 0, cause)
    for path in folder.glob("*.md.txt"):  # Notepad adds that, and Windows hides it.
        raise LessonError(path, 0, "to make this a lesson, remove .txt from its name")
    files = sorted(filter(is_lesson, folder.iterdir()))
    if not files:
        raise LessonError(folder, 0, "there are no lessons (.md files) in this folder")
    return files


def unpublished_warnings(folder: Path) -> Iterator[LessonWarning]:
    """Warn of documents that an author may take for lessons.

    They are not published, because they may hold solutions.
    """
    for place, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if not _belongs_to_a_tool(Path(place, name)))
        for path in (Path(place, name) for name in sorted(names)):
            if path.suffix.lower() not in (*_MARKDOWN, *_OTHER_DOCUMENTS) or _is_excluded(path):
                continue
            if path.parent != folder:
                cause = "this file is not published, because it is in a sub-folder"
                yield LessonWarning(path, 1, cause)
            elif not is_lesson(path):
                yield unpublished_warning(path)


def unpublished_warning(path: Path) -> LessonWarning:
    is_markdown = path.suffix.lower() in _MARKDOWN
    reason = "its name marks it as no lesson" if is_markdown else "only .md files are lessons"
    return LessonWarning(path, 1, f"this file is not published, because {reason}")


def _is_excluded(path: Path) -> bool:
    """Whether the name is that of an editor's draft or lock file, a README, a licence or such."""
    if _is_excluded_by_name(path):
        return True
    # A lesson may well be called changes.md, and every lesson has an explorer.
    return bool(_REPOSITORY_DOCUMENT.match(path.stem)) and not _has_explorer(path)


def _is_excluded_by_name(path: Path) -> bool:
    return path.name.startswith((".", "_", "~")) or path.stem.lower() == "readme"


def _has_explorer(path: Path) -> bool:
    text = decode_text(path.read_bytes(), "replace")[0] if path.is_file() else ""
    return bool(_EXPLORER_BLOCK.search(text))


def _belongs_to_a_tool(folder: Path) -> bool:
    is_hidden = folder.name.startswith((".", "_")) or folder.name == "node_modules"
    return is_hidden or os.path.exists(folder / "pyvenv.cfg")  # noqa: PTH110 (Path's can raise.)
