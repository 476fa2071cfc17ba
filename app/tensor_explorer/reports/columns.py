"""Measures, pads and truncates text in the columns of a terminal."""

import unicodedata
from collections.abc import Sequence

_ELLIPSIS = "..."


def make_printable(text: str) -> str:
    """Expand tabs, and remove what would move a terminal's cursor or take no room in it."""
    shown = (each for each in text.expandtabs(4) if unicodedata.category(each) != "Cf")
    return "".join(each if each.isprintable() else " " for each in shown).rstrip()


def _character_widths(text: str) -> Sequence[int]:
    """How many columns each character takes: 2 for a Chinese one, and 0 for a combining accent."""
    return [
        0 if unicodedata.combining(each) else 1 + (unicodedata.east_asian_width(each) in "WF")
        for each in text
    ]


def text_width(text: str) -> int:
    return sum(_character_widths(text))


def pad(text: str, width: int) -> str:
    return text + " " * (width - text_width(text))


def truncate(text: str, width: int) -> str:
    """Cut the end off a text that is too wide, at a space if one is near."""
    if text_width(text) <= width:
        return text
    room, end = width - len(_ELLIPSIS), 0
    for taken in _character_widths(text):
        if (room := room - taken) < 0:
            break
        end += 1
    space = text.rfind(" ", max(end - 12, 0), end)
    return text[: space + 1 if space > 0 else end] + _ELLIPSIS
