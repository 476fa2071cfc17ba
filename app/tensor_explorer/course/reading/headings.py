"""Reads headings, which may end in attributes such as `{#id .class key=value}`."""

import re
from pathlib import Path
from typing import NamedTuple

from markdown_it.token import Token

from ..model import LessonError
from .fences import line_of
from .slugs import IdAllocator

_ATTRIBUTE = r"""(?:[#.][^\s{}]+|-|[\w-]+=(?:"[^"]*"|'[^']*'|[^\s{}"']+))"""
_ATTRIBUTES = re.compile(rf"\s*\{{[:\s]*({_ATTRIBUTE}(?:\s+{_ATTRIBUTE})*)\s*\}}$")
_ID_FIRST = re.compile(r"\{[: ]*#([^}]*)\}$")


class StepHeading(NamedTuple):
    """A step's id, the id as its author wrote it (if at all), and its title."""

    id: str
    written_id: str
    title: str


def title_of(inline: Token) -> str:
    return _split_attributes(_plain_text(inline, render_formulas=True))[0]


def drop_attributes(inline: Token) -> None:
    """Remove the attributes from a heading within a step, which needs no id."""
    if inline.children and (last := inline.children[-1]).type == "text":
        last.content = _split_attributes(last.content)[0]


def step_headings(inlines: list[Token], path: Path) -> list[StepHeading]:
    ids, texts = IdAllocator(path, "step"), [_plain_text(inline) for inline in inlines]
    # An id is made from the classes too. Saved progress holds such ids, so they must not change.
    chosen = {
        place: ids.claim(found[1], line_of(inlines[place]))
        for place, text in enumerate(texts)
        if (found := _ID_FIRST.search(text)) and found[1]
    }
    others = [place for place in range(len(texts)) if place not in chosen]
    chosen.update(zip(others, ids.derive(texts[place] for place in others), strict=True))
    headings = []
    for place, inline in enumerate(inlines):
        title, written_id = _split_attributes(_plain_text(inline, render_formulas=True))
        if "{#" in title or not title.strip():
            cause = "write a step's heading as `## Words` or `## Words {#id}`"
            raise LessonError(path, line_of(inlines[place]), cause)
        headings.append(StepHeading(chosen[place], written_id, title.strip()))
    return headings


def _plain_text(inline: Token, render_formulas: bool = False) -> str:
    """A heading without markup, for menus and tabs.

    Without `render_formulas`, a formula stays TeX, which is what ids are made from.
    """

    def words(part: Token) -> str:
        if part.type == "footnote_ref":
            return str(part.meta.get("text", "") if render_formulas else f"[^{part.meta['label']}]")
        if render_formulas and part.type == "math_inline":
            return str(part.meta["text"])
        return " " if "break" in part.type else part.content

    return "".join(map(words, inline.children or [])).strip()


def _split_attributes(text: str) -> tuple[str, str]:
    """The words of a heading, and the id among its attributes."""
    if found := _ATTRIBUTES.search(text):
        attributes = re.findall(_ATTRIBUTE, found[1])
        # With neither an id nor a class, `{n=3}` is more likely to be part of the words.
        if any(each[0] in "#.-" for each in attributes):
            own_ids = (each[1:] for each in attributes if each[0] == "#")
            return text[: found.start()], next(own_ids, "")
    if found := _ID_FIRST.search(text):
        return text[: found.start()].rstrip(), found[1].strip()
    return text, ""
