"""Reads a lesson file as text, with its line endings, accents and spaces normalised."""

import re
import unicodedata
from pathlib import Path

from ..model import LessonError, LessonWarning
from .decoding import WINDOWS_1252, decode_text

# Control characters, and the two private ones that stand for the site's root and for placeholders.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b\x0e-\x1f\ue000\ue001]")
_NON_ASCII_WORD = re.compile(r"\w{0,20}[^\x00-\x7f]\S{0,20}")


def read_lesson_text(path: Path) -> tuple[str, list[LessonWarning]]:
    """Return the text, and a warning if its encoding may have been guessed wrongly."""
    try:
        text, encoding = decode_text(path.read_bytes(), "strict")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        cause = "this line is in an unknown encoding: save the file as UTF-8"
        raise LessonError(path, line, cause) from error
    text = re.sub(r"\r\n?", "\n", text)
    if found := _UNPRINTABLE.search(text):
        cause = f"delete the invisible character U+{ord(found[0]):04X}, or save the file as UTF-8"
        raise LessonError(path, _line_of(found), cause)
    warnings = []
    if encoding == WINDOWS_1252 and (word := _NON_ASCII_WORD.search(text)):
        cause = (
            f"this file was read as Windows-1252, which gives `{word[0]}`: "
            "save the file as UTF-8 to be sure of its letters"
        )
        warnings.append(LessonWarning(path, _line_of(word), cause))
    return unicodedata.normalize("NFC", text).replace("\u00a0", " ").replace("\ufeff", ""), warnings


def _line_of(found: re.Match[str]) -> int:
    return found.string.count("\n", 0, found.start()) + 1
