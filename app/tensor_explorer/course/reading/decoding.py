"""Turns the bytes of a file into text, for lessons and for the `explain` command."""

import chardet

WINDOWS_1252 = "cp1252"
# With a second 8-bit encoding to choose from, a short file's accents would be guessed wrongly.
_ENCODINGS = "ascii utf-8 utf-8-sig utf-16 utf-16-le utf-16-be utf-32 cp1252"


def decode_text(data: bytes, errors: str, declared: str = "") -> tuple[str, str]:
    """Return the text and the name of its encoding, which is detected unless it is `declared`.

    `errors` is as for `bytes.decode`.
    """
    found = chardet.detect(
        data, include_encodings=_ENCODINGS.split(), max_bytes=len(data) + 1, compat_names=False
    )
    # chardet names none for binary data, nor for a short text with a terminal's colour codes.
    encoding = declared or found["encoding"] or "utf-8"
    return data.decode(encoding, errors), encoding
