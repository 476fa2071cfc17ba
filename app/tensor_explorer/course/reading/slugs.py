"""Makes the slugs that name lessons, steps and exercises in links and in saved progress."""

import re
from collections.abc import Iterable
from itertools import count
from pathlib import Path
from unicodedata import category, normalize

from ..model import LessonError
from .files import is_lesson


def slug_of(text: str) -> str:
    """Lower the case, and put one `-` for each run of other characters than letters and digits.

    That drops the vowel signs of scripts such as Devanagari, but saved links rely on it.
    """
    return re.sub(r"[\W_]+", "-", text.lower()).strip("-")


def full_slug_of(text: str) -> str:
    """Like `slug_of`, but keeps vowel signs, for names that differ in nothing else."""
    kept = (each if each.isalnum() or category(each)[0] == "M" else " " for each in text.lower())
    return "-".join("".join(kept).split())


def short_lesson_slug(path: Path) -> str:
    return slug_of(normalize("NFC", path.stem)) or "lesson"


def lesson_slug(path: Path) -> str:
    """The file's short slug, or its full one if another lesson has the same short slug."""
    short, full = short_lesson_slug(path), full_slug_of(normalize("NFC", path.stem))
    if full in (short, ""):
        return short
    alike = [each for each in path.parent.iterdir() if short_lesson_slug(each) == short]
    return full if sum(map(is_lesson, alike)) > 1 else short


class IdAllocator:
    """Hands out unique ids to one lesson's steps, or to its exercises."""

    def __init__(self, path: Path, kind: str) -> None:
        self._path, self._kind = path, kind
        self._full_slugs: dict[str, str] = {}

    def claim(self, wanted: str, line: int) -> str:
        """Reserve an id that the author chose, or raise an error if it is taken."""
        short, full = slug_of(wanted) or self._kind, full_slug_of(wanted) or self._kind
        name = short if self._full_slugs.get(short, full) == full else full
        if name in self._full_slugs:
            raise LessonError(self._path, line, f"another {self._kind} already has the id `{name}`")
        self._full_slugs[name] = full
        return name

    def derive(self, headings: Iterable[str]) -> list[str]:
        """Make ids from headings. A repeat gets a number that makes it no other heading's id."""
        wanted = [slug_of(heading) or self._kind for heading in headings]
        names = []
        for name in wanted:
            if name in self._full_slugs:
                numbered = map(f"{name}-{{}}".format, count(2))
                name = next(each for each in numbered if each not in [*self._full_slugs, *wanted])
            self._full_slugs[name] = name
            names.append(name)
        return names
