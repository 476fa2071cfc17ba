"""Fits the words of a map into the width that they have: a box's heading, and a tensor's shape."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from ..picture import CHAR_WIDTH, MIN_FONT
from ..text import TextRun
from .model import MapBox, MapTensor

CHARACTER = MIN_FONT * CHAR_WIDTH
PADDING = 7
Line = Sequence[TextRun]
"""Words that each begin with any space before them."""


class Heading(NamedTuple):
    """The words of a box: `lines` from the left, and `facts` at the right of the first."""

    lines: Sequence[Line]
    facts: str = ""


def width_of(line: Line) -> float:
    return sum(len(word.text) for word in line) * CHARACTER


def pins_width(box: MapBox) -> float:
    return sum(len(pin) * CHARACTER + 2 * PADDING for pin in box.pins)


def heading_of(box: MapBox, width: float, may_wrap: bool) -> Heading:
    """As much as fits of a box's name, class and facts. A class says more than a mere number."""
    room = int((width - 2 * PADDING - pins_width(box)) / CHARACTER + 0.01)
    name, *others = full = title_of(box)
    plain = [name, *others[: bool(box.repeats)]]
    plain[0] = name._replace(text=_ending(name.text, room - sum(len(x.text) for x in plain[1:])))

    def fits(line: Line, facts: str = "") -> bool:
        return sum(len(word.text) for word in line) + len(facts) + 2 * bool(facts) <= room

    if (facts := next((x for x in box.facts or [""] if fits(full, x)), None)) is not None:
        return Heading([full], facts)
    if may_wrap and (facts := next((x for x in box.facts if len(x) <= room), None)):
        return Heading([full if fits(full) else plain, [TextRun(facts, "muted")]])
    is_telling = any(character.isalpha() for character in name.text)
    if box.facts and fits(plain, box.facts[-1]) and (is_telling or not fits(full)):
        return Heading([plain], box.facts[-1])
    return Heading([full if fits(full) else plain])


def heading_width(box: MapBox) -> float:
    """The width at which a box has all its words on one line."""
    facts = "".join(f"  {each}" for each in box.facts[:1])
    return width_of(title_of(box)) + len(facts) * CHARACTER + 2 * PADDING + pins_width(box)


def shape_lines(tensors: Sequence[MapTensor], width: float, most: int) -> list[Line]:
    """Each tensor's shape: with its axes' names if they fit into `most` lines, or else without."""
    lines: list[Line] = []
    for tensor in (x._replace(name=_ending(x.name, int(width / CHARACTER))) for x in tensors):
        named = _wrapped(shape_words(tensor, True), width)
        fits = len(named) <= most and max(map(width_of, named)) <= width + CHARACTER
        lines += named if fits else _wrapped(shape_words(tensor, False), width)
    return lines


@lru_cache(maxsize=512)
def shape_words(tensor: MapTensor, with_names: bool) -> Line:
    """Such as "(B=2, T=5)", or without names "2×5", with each axis in its colour."""
    words = [TextRun(f"{tensor.name} ", "ink", True)] if tensor.name else []
    words += [TextRun(f"{tensor.copies} of ", "muted")] if tensor.copies > 1 else []
    last = len(tensor.shape) - 1
    for place, (size, axis) in enumerate(zip(tensor.shape, tensor.axes, strict=True)):
        text = f"{size}{'×' * (place < last)}"
        if with_names:
            entry = f"{axis.name}={size}" if axis.is_named else size
            end = ", " if place < last else ")" if place else ",)"
            text = f"{'(' * (not place)}{entry}{end}"
        words.append(TextRun(text, axis.colour))
    return words if tensor.shape else [*words, TextRun("()", "muted")]


def _ending(name: str, most: int) -> str:
    """A name without its start if it is too long, since the end of a path says the most."""
    return name if len(name) <= max(most, 2) else f"…{name[1 - max(most, 2) :]}"


def _wrapped(words: Line, width: float) -> list[Line]:
    lines: list[list[TextRun]] = []
    left = 0.0
    for word in words:
        if len(word.text.rstrip()) * CHARACTER > left + 0.01:
            lines.append([])
            left = width
        lines[-1].append(word)
        left -= len(word.text) * CHARACTER
    return [*lines]


def title_of(box: MapBox) -> list[TextRun]:
    """A box's name, its number of repeats and its class, as far as it has them."""
    words = [
        TextRun(box.name, "ink", box.look != "operation"),
        TextRun(f" {box.repeats}", "accent", True),
        TextRun(f" {box.kind}", "muted"),
    ]
    return [words[0], *(word for word in words[1:] if word.text.strip())]
