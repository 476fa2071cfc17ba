"""A markdown-it plugin that turns every tool's boxes into the same tokens.

A box is `box_open`, its title, its contents and `box_close`. A folded one is a `<details>`, so it
needs no script. Boxes add nothing to a token's `level`, so a block within one is still a block of
its step. Such a token has `meta["boxed"]`, and also `meta["folded"]` if the box starts closed.
"""

import re
from collections.abc import Iterator
from pathlib import Path

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.rules_core import StateCore
from markdown_it.token import Token
from mdit_py_plugins.admon.index import admonition

from ...model import LessonError
from ..fences import line_of, own_block_type
from .markers import DETAILS, markers_plugin
from .openings import Box, UnsupportedBoxError, callout_box, details_box, fenced_box, mkdocs_box

_TONES = {
    "good": "answer check done solution success",
    "caution": "attention caution important warning",
    "bad": "bug danger error fail failure",
}
_HEADING_TOKENS = 3
_Tokens = list[Token]


def boxes_plugin(markdown: MarkdownIt, path: Path) -> None:
    """`env["warnings"]` gets a line and a message for what may surprise the author."""

    def read(state: StateCore) -> None:
        reader = _BoxReader(path, state.env.setdefault("warnings", []))
        state.tokens = reader.read(state.tokens)

    markdown.use(markers_plugin)
    interrupts = ["paragraph", "reference", "blockquote", "list"]
    markdown.block.ruler.before("table", "admonition", _admonition_rule, {"alt": interrupts})
    markdown.core.ruler.before("inline", "read_boxes", read)


def _admonition_rule(state: StateBlock, first: int, limit: int, silent: bool) -> bool:
    """The admonition plugin's rule, except that two empty lines end no box, as in MkDocs."""
    start = state.bMarks[first] + state.tShift[first]
    if not re.match(r"(!!!|\?\?\?\+?) +\S", state.src[start : state.eMarks[first]]):
        return False
    indents = state.sCount
    state.sCount = [
        state.blkIndent + 99 if not silent and first < row < limit and state.isEmpty(row) else each
        for row, each in enumerate(indents)
    ]
    try:
        return admonition(state, first, limit, silent)
    finally:
        state.sCount = indents


class _BoxReader:
    """Rewrites the block tokens of one text."""

    def __init__(self, path: Path, warnings: list[tuple[int, str]]) -> None:
        self._path, self._warnings = path, warnings
        self._open: list[tuple[Token, Box | None]] = []
        """Each block that encloses the current token, and the box that it is, if any."""

    def read(self, tokens: _Tokens) -> _Tokens:
        pending, done = list(tokens), list[Token]()
        while pending:
            token = pending.pop(0)
            try:
                done += self._rewrite(token, pending, done[-1] if done else None)
            except UnsupportedBoxError as error:
                raise self._error(token, str(error)) from error
        if unclosed := next((token for token, box in self._open if box), None):
            raise self._unclosed(unclosed)
        return done

    def _error(self, token: Token, cause: str) -> LessonError:
        return LessonError(self._path, line_of(token), cause)

    def _unclosed(self, opening: Token) -> LessonError:
        closing = "</details>" if opening.markup == DETAILS else opening.markup
        cause = f"this box is not closed with {closing} in the list or quotation where it starts"
        return self._error(opening, cause if opening.level else cause.partition(" in the")[0])

    def _rewrite(self, token: Token, pending: _Tokens, previous: Token | None) -> Iterator[Token]:
        """Yield what takes this token's place. A box's title is taken out of `pending`."""
        if token.nesting < 0 or token.type == "marker_close":
            opening, box = self._open.pop()
            if opening.type.removesuffix("open") != token.type.removesuffix("close"):
                raise self._unclosed(next(filter(_is_marker, [opening, *self._openings()[::-1]])))
            if box:
                yield from self._closing(opening, box, previous, pending)
            elif token.type == "marker_close":
                yield from _as_text(token)
            else:
                token.tag, token.level = opening.tag, opening.level
                yield token
            return
        box = self._box_at(token, pending)
        self._place(token, previous)
        if token.nesting > 0 or _is_marker(token):
            self._open.append((token, box))
        if box:
            yield from _opening(token, box)
        elif _is_marker(token):
            cause = f"`{token.markup}{token.info}` starts no box here, so it is shown as text"
            self._warnings.append((line_of(token), cause))
            yield from _as_text(token)
        else:
            yield token

    def _openings(self) -> _Tokens:
        return [token for token, _ in self._open]

    def _box_at(self, token: Token, pending: _Tokens) -> Box | None:
        first = pending[0] if pending else token
        if token.type == "admonition_open":
            if first.type == "admonition_title_open":
                del pending[:_HEADING_TOKENS]
            return mkdocs_box(token.markup, token.info)
        if token.type == "blockquote_open" and first.type == "paragraph_open":
            line, _, rest = (inline := pending[1]).content.partition("\n")
            if (box := callout_box(line)) and rest:
                inline.content, inline.meta["lines"] = rest, inline.meta["lines"][1:]
            elif box:
                del pending[:_HEADING_TOKENS]
            return box
        if not _is_marker(token):
            return None
        if token.markup == DETAILS:
            return details_box(token.info)
        box = fenced_box(token.info, token.content)
        # Elsewhere, a heading in a folded box is hidden with the rest.
        takes_heading = box and (box.folding == "none" or ".callout" in token.info)
        if box and takes_heading and not box.title and first.type == "heading_open":
            box = box._replace(title=pending[1].content)
            del pending[:_HEADING_TOKENS]
        return box

    def _place(self, token: Token, previous: Token | None) -> None:
        """Note the boxes that a token is in, and adapt it to them."""
        boxes = [box for _, box in self._open if box]
        token.level = sum(not box and not _is_marker(each) for each, box in self._open)
        if not boxes:
            return
        token.meta["boxed"] = True
        token.meta["folded"] = any(box.folding == "closed" for box in boxes)
        kind = own_block_type(token)
        if kind in ("explorer", "exercise") and any(box.folding != "none" for box in boxes):
            raise self._error(token, f"an `{kind}` block cannot be inside a folded box")
        if kind == "output" and (token.level or not previous or previous.type != "fence"):
            token.info = "text"
        if token.type == "heading_open" and token.tag in ("h1", "h2"):
            cause = "this heading starts no step, because it is inside a box"
            self._warnings.append((line_of(token), cause))
            token.tag = "h3"

    def _closing(
        self, opening: Token, box: Box, previous: Token | None, pending: _Tokens
    ) -> Iterator[Token]:
        if box.folding == "closed" and not _is_marker(opening):
            is_empty = previous and previous.type == "box_title_close"
            if opening.type == "blockquote_open" and is_empty:
                raise self._error(opening, "start each line that this box hides with `>`")
            if is_empty or (pending and pending[0].type == "code_block" and opening.markup != ">"):
                cause = "put one space after `???`, and indent what this box hides by four"
                raise self._error(opening, cause)
        yield Token("box_close", "div" if box.folding == "none" else "details", -1, block=True)


def _is_marker(token: Token) -> bool:
    return token.type == "marker_open"


def _inline(content: str, source: Token) -> Token:
    """A token for text on the first line of `source`."""
    lines = source.meta["lines"][:1]
    inline = Token("inline", "", 0, map=source.map, content=content, children=[], block=True)
    inline.meta = {"lines": lines}
    return inline


def _opening(source: Token, box: Box) -> Iterator[Token]:
    is_plain = box.folding == "none"
    tones = [tone for tone, kinds in _TONES.items() if box.kind in kinds.split()]
    opening = Token("box_open", "div" if is_plain else "details", 1, map=source.map, block=True)
    opening.attrSet("class", " ".join(["admonition", *tones]))
    if box.folding == "open":
        opening.attrJoin("class", "starts-open")
        opening.attrSet("open", "")
    yield opening
    if box.label:
        tag = "p" if is_plain else "summary"
        yield Token("box_title_open", tag, 1, attrs={"class": "title"}, block=True)
        yield _inline(box.label, source)
        yield Token("box_title_close", tag, -1, block=True)


def _as_text(marker: Token) -> Iterator[Token]:
    yield Token("paragraph_open", "p", 1, block=True)
    yield _inline(f"{marker.markup} {marker.info}\n{marker.content}".strip(), marker)
    yield Token("paragraph_close", "p", -1, block=True)
