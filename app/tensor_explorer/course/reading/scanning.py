"""Searches Markdown source for marks, such as those of a comment, outside its code."""

import re
from collections.abc import Iterator
from itertools import accumulate, pairwise
from typing import NamedTuple

from markdown_it import MarkdownIt
from markdown_it.token import Token

from ..formulas.syntax import match_formula

LINE_PREFIX = r"(?:[ \t>]|[-*+][ \t]|\d+[.)][ \t])*"
"""What may stand before a line's text: indentation, and the marks of quotations and lists."""
_VERBATIM = ("fence", "code_block")
_CODE_OR_ESCAPE = re.compile(r"\\.|(`+)(?!`).*?(?<!`)\1(?!`)|`+|\$", re.DOTALL)


class Mark(NamedTuple):
    """A match outside code. `block` is the span of the paragraph or other block that holds it."""

    match: re.Match[str]
    is_in_formula: bool
    block: tuple[int, int]


def marks_in_source(markdown: MarkdownIt, text: str, pattern: re.Pattern[str]) -> Iterator[Mark]:
    """Yield the matches in a whole document, in order."""
    if not pattern.search(text):
        return
    blocks: list[Token] = []
    markdown.block.parse(text, markdown, {}, blocks)
    offsets = [0, *accumulate(len(line) + 1 for line in text.split("\n"))]
    types = {block.map[0]: block.type for block in blocks if block.map}
    edges = {0, len(offsets) - 1, *(row for block in blocks for row in block.map or ())}
    for first, end in pairwise(sorted(edges)):
        if types.get(first) not in _VERBATIM:
            for mark in marks_in_block(text, pattern, offsets[first], offsets[end]):
                yield (
                    mark._replace(is_in_formula=True) if types.get(first) == "math_block" else mark
                )


def marks_in_block(text: str, pattern: re.Pattern[str], start: int, end: int) -> Iterator[Mark]:
    """Yield the matches in one block's text that start outside code spans and escapes."""
    position = formula_end = start
    while found := pattern.search(text, position, end):
        skipped = _CODE_OR_ESCAPE.search(text, position, end)
        if not skipped or found.start() <= skipped.start():
            yield Mark(found, found.start() < formula_end, (start, end))
            position = found.end()
            continue
        position = skipped.end()
        formula = skipped.start() >= formula_end and match_formula(text[:end], skipped.start())
        if formula and formula.tex is not None:
            formula_end = formula.end
