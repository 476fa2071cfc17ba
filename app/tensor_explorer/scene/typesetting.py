"""Measures fixed-width text and wraps it into lines, for the headings in a picture."""

import re
from collections.abc import Iterable
from itertools import pairwise
from typing import Literal

from .picture import CHAR_WIDTH, MIN_FONT, Label
from .text import RichText, TextRun

_BREAKS = re.compile(r"(?<=[^,] )|(?<=[)\]])(?=\.)|(?<=, )(?=[\w·]+=)")


def label_width(text: str) -> float:
    """The width of a text in the smallest font."""
    return len(text) * MIN_FONT * CHAR_WIDTH


def text_width(lines: list[list[Label]]) -> float:
    ends = (last.x + len(last.text) * last.size * CHAR_WIDTH for *_, last in lines)
    return max(ends, default=0)


def longest_word(text: str) -> int:
    """The length of the longest part of a text that cannot be broken."""
    return max(len(word.strip()) for word in _BREAKS.split(text))


def wrap_phrases(phrases: Iterable[RichText], size: float, room: float) -> list[list[Label]]:
    """Fill lines with phrases, two spaces apart. A phrase breaks only if it exceeds a line."""
    advance, limit = size * CHAR_WIDTH, max(int(room / (size * CHAR_WIDTH) + 0.01), 1)
    lines: list[list[Label]] = []
    column = limit
    for phrase in phrases:
        runs = [TextRun(part, "muted") if isinstance(part, str) else part for part in phrase]
        if not (whole := "".join(run.text for run in runs)).strip():
            continue
        for start, end in _line_spans(whole, limit):
            if start or column + len(whole) > limit:
                lines.append([])
                column = 0
            at = 0
            for run in runs:
                text, at = run.text[max(start - at, 0) : max(end - at, 0)], at + len(run.text)
                left = limit - column
                text = text if len(text.rstrip()) <= left else text[: max(left - 1, 0)] + "…"
                if left > 0 and text.strip():
                    x = round((column + len(text) - len(text.lstrip())) * advance, 1)
                    weight: Literal["normal", "bold"] = "bold" if run.bold else "normal"
                    lines[-1].append(Label(x, 0, text.strip(), run.colour, size, "left", weight))
                column += len(text)
        column += 2
    return [line for line in lines if line]


def _line_spans(text: str, limit: int) -> list[tuple[int, int]]:
    """The start and end of each line of a text. The third line takes all that remains."""
    starts, end = [0], 0
    if len(text) > limit:
        for word in _BREAKS.split(text):
            if end > starts[-1] and end + len(word.rstrip()) - starts[-1] > limit:
                starts.append(end)
            end += len(word)
    return list(pairwise([*starts[:3], len(text)]))
