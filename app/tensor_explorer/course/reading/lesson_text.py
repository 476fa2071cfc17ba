"""Reads a lesson file as text, with its line endings, accents and spaces normalised."""

import re
import unicodedata
from pathlib import Path

from ..model import LessonError
from .decoding import WINDOWS_1252, decode_text

# Control characters, and the two private ones that stand for the site's root and for placeholders.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b\x0e-\x1f\ue000\ue001]")
# Western text has its accents one or two at a time. Another alphabet, or a line of UTF-8, comes out
# of Windows-1252 as a run of them or as "Ã©".
_MOJIBAKE = re.compile("[^\x00-\x7f]{4}|[ÂÃ][^\x00-\x7fÀ-ÿ]|â€")
_UNKNOWN_ENCODING = "this line is in an unknown encoding: save the file as UTF-8"


def read_lesson_text(path: Path) -> str:
    try:
        text, encoding = decode_text(path.read_bytes(), "strict")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise LessonError(path, line, _UNKNOWN_ENCODING) from error
    text = re.sub(r"\r\n?", "\n", text)
    if encoding == WINDOWS_1252 and (found := _MOJIBAKE.search(text)):
        raise LessonError(path, _line_of(found), _UNKNOWN_ENCODING)
    if found := _UNPRINTABLE.search(text):
        cause = f"delete the invisible character U+{ord(found[0]):04X}, or save the file as UTF-8"
        raise LessonError(path, _line_of(found), cause)
    return unicodedata.normalize("NFC", text).replace("\u00a0", " ").replace("\ufeff", "")


def _line_of(found: re.Match[str]) -> int:
    return found.string.count("\n", 0, found.start()) + 1
