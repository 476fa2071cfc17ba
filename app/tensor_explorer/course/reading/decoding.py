"""Turns the bytes of a file into text, for lessons and for the `explain` command."""

import json

WINDOWS_1252 = "cp1252"


def decode_text(data: bytes, errors: str, declared: str = "") -> tuple[str, str]:
    """Return the text and the name of its encoding, which is detected unless it is `declared`.

    `errors` is as for `bytes.decode`.
    """
    encoding = declared or json.detect_encoding(data)  # It tells UTF-8, UTF-16 and UTF-32 apart.
    if not declared and encoding == "utf-8" and b"\0" not in data and not _is_mostly_utf_8(data):
        encoding = WINDOWS_1252
    return data.decode(encoding, errors), encoding


def _is_mostly_utf_8(data: bytes) -> bool:
    """Whether no byte is invalid in UTF-8, or fewer are than there are letters beyond ASCII."""
    text = data.decode("utf-8", "ignore")
    invalid = len(data) - len(text.encode())
    return not invalid or invalid < len(text) - len(text.encode("ascii", "ignore"))
