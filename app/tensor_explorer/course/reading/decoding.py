"""Reads text as editors on any system save it, and refuses to guess where it cannot tell."""

import codecs
import re
import unicodedata
from pathlib import Path

from ..model import LessonError

# Western text has its accents one or two at a time. Other alphabets take whole words of such bytes.
_NOT_WESTERN = re.compile(rb"[\x80-\xff]{4}|[\x81\x8d\x8f\x90\x9d]|[\xc2\xc3][\x80-\xbf]|\xe2\x80")
_UNPRINTABLE = re.compile("[\x00-\x08\x0b\x0e-\x1f\ue000\ue001]")


def read_text(path: Path) -> str:
    text = re.sub(r"\r\n?", "\n", _decoded(path, path.read_bytes()))
    if found := _UNPRINTABLE.search(text):
        cause = f"delete the invisible character U+{ord(found[0]):04X}, or save the file as UTF-8"
        raise LessonError(path, text.count("\n", 0, found.start()) + 1, cause)
    return unicodedata.normalize("NFC", text).replace("\u00a0", " ").replace("\ufeff", "")


def _decoded(path: Path, data: bytes) -> str:
    utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        return data.decode("utf-16" if utf16 else "utf-8")
    except UnicodeDecodeError as error:
        if not utf16 and not data.startswith(codecs.BOM_UTF8) and not _NOT_WESTERN.search(data):
            return data.decode("cp1252")
        line = data.count(b"\n", 0, error.start) + 1
        cause = "this line is in an unknown encoding: save the file as UTF-8"
        raise LessonError(path, line, cause) from error
