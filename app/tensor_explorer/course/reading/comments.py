"""Takes HTML comments out of Markdown before it is parsed, so that they can span any blocks."""

import re
from itertools import accumulate, pairwise
from pathlib import Path

from markdown_it import MarkdownIt
from markdown_it.rules_core import StateCore
from markdown_it.token import Token

from ..model import LessonError

_VERBATIM = ("fence", "code_block", "front_matter")
# Escapes and code spans are matched only to be passed over.
_OPENING = re.compile(r"\\.|(`+)(?!`).*?(?<!`)\1(?!`)|`+|(?P<comment><!--)", re.DOTALL)


def comments_plugin(markdown: MarkdownIt, path: Path) -> None:
    """Remove comments before parsing, and give the tokens their line numbers in the file.

    `meta["lines"]` lists the file's line numbers for what remains of each token.
    """

    def remove(state: StateCore) -> None:
        text, lines = state.src, list(range(state.src.count("\n") + 1))
        while (start := _first_comment(markdown, text)) is not None:
            row = text.count("\n", 0, start)
            closing = text.find("-->", start + 2)
            if closing < 0:
                raise LessonError(path, lines[row] + 1, "this comment is not closed with -->")
            before, after = text[:start], text[closing + 3 :]
            last = row + text.count("\n", start, closing)
            indent, (rest, newline, below) = before.rpartition("\n")[2], after.partition("\n")
            if indent.strip(" \t>"):
                text = before + after
                del lines[row + 1 : last + 1]
            elif rest.strip() or not newline:
                text = before + after.lstrip(" \t")
                del lines[row:last]
            else:  # An empty line in its place would end a table or a paragraph.
                text = before.removesuffix(indent) + below
                del lines[row : last + 1]
        state.src, state.env["lines"] = text, lines

    markdown.core.ruler.before("block", "remove_comments", remove)
    markdown.core.ruler.after("block", "restore_lines", _restore_lines)


def _first_comment(markdown: MarkdownIt, text: str) -> int | None:
    """Find where the first comment outside code starts.

    Only the first is certain, since the text after a comment may parse differently without it.
    """
    if "<!--" not in text:
        return None
    blocks: list[Token] = []
    markdown.block.parse(text, markdown, {}, blocks)
    offsets = [0, *accumulate(len(line) + 1 for line in text.split("\n"))]
    verbatim = {block.map[0] for block in blocks if block.map and block.type in _VERBATIM}
    edges = {0, len(offsets) - 1, *(row for block in blocks for row in block.map or ())}
    for first, end in pairwise(sorted(edges)):
        if first not in verbatim:
            for found in _OPENING.finditer(text, offsets[first], offsets[end]):
                if found["comment"]:
                    return found.start()
    return None


def _restore_lines(state: StateCore) -> None:
    for token in state.tokens:
        if token.map and (lines := state.env["lines"][token.map[0] : token.map[1]]):
            token.map, token.meta["lines"] = [lines[0], lines[-1] + 1], lines
